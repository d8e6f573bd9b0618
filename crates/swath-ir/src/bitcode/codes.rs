//! The numbers that stand for operations, types, flags and the like. They never change, and are never used again.

use super::{Codec, Reader, Result, Writer};
use crate::{Cause, Condition, Demand, Elem, Flags, FuncId, Op, Reason, Table, TrapKind, Type};
use swath_target::Feature;

/// Gives an enum the encoding of a number for each variant that input IR can hold.
#[macro_export]
macro_rules! codes {
    ($name:ident $what:literal: $($code:literal $variant:ident,)*) => {
        impl $crate::bitcode::Codec for $name {
            fn write(&self, writer: &mut $crate::bitcode::Writer<'_>) {
                #[allow(unreachable_patterns)]
                writer.number(match self {
                    $($name::$variant => $code,)*
                    _ => unreachable!("{self:?} exists only inside the compiler"),
                });
            }

            fn read(reader: &mut $crate::bitcode::Reader<'_>) -> $crate::bitcode::Result<$name> {
                reader.coded($what, |code| match code {
                    $($code => Some($name::$variant),)*
                    _ => None,
                })
            }
        }
    };
}

codes! { Op "operation":
    1 Const, 2 Lanes, 3 Add, 4 Sub, 5 Mul, 6 DivS, 7 DivU, 8 RemS, 9 RemU, 10 And, 11 Or, 12 Xor, 13 Shl, 14 ShrS,
    15 ShrU, 16 RotateLeft, 17 RotateRight, 18 MinS, 19 MinU, 20 MaxS, 21 MaxU, 22 Abs, 23 AddSatS, 24 AddSatU,
    25 SubSatS, 26 SubSatU, 27 MulHighS, 28 MulHighU, 29 AbsDiffS, 30 AbsDiffU, 31 AvgS, 32 AvgU, 33 CountOnes,
    34 LeadingZeros, 35 TrailingZeros, 36 SwapBytes, 37 ReverseBits, 38 Pext, 39 Pdep, 40 AddOverflowsS,
    41 AddOverflowsU, 42 SubOverflowsS, 43 SubOverflowsU, 44 MulOverflowsS, 45 MulOverflowsU, 46 Eq, 47 Ne, 48 LtS,
    49 LtU, 50 LeS, 51 LeU, 52 FAdd, 53 FSub, 54 FMul, 55 FDiv, 56 FNeg, 57 FAbs, 58 CopySign, 59 FMin, 60 FMax,
    61 FMinNum, 62 FMaxNum, 63 Sqrt, 64 MulAdd, 65 Floor, 66 Ceil, 67 Trunc, 68 Round, 69 RoundEven, 70 FEq, 71 FNe,
    72 FLt, 73 FLe, 74 IsNan, 75 IsFinite, 76 Math, 77 ExtendU, 78 ExtendS, 79 Narrow, 80 FloatToS, 81 FloatToU,
    82 SToFloat, 83 UToFloat, 84 FloatToFloat, 85 Bitcast, 86 Select, 87 Splat, 88 Build, 89 Extract, 90 Insert,
    91 Shuffle, 92 Permute, 93 Slide, 94 Compress, 95 Expand, 96 Reduce, 97 Scan, 98 Any, 99 All, 100 CountTrue,
    101 FirstTrue, 102 ToBits, 103 FromBits, 104 FirstN, 105 Table, 106 Local, 107 LocalCopy, 108 Len, 109 SubSlice,
    110 Copy, 111 Load, 112 LoadOr, 113 LoadMasked, 114 Gather, 115 LoadBits, 116 Store, 117 StorePartial,
    118 StoreMasked, 119 StoreCompressed, 120 Scatter, 121 StoreBits, 122 HasFeature, 123 Closure, 124 Identity,
    125 Call, 126 Check, 127 Block, 128 If, 129 Loop, 130 For, 131 Break, 132 Continue, 133 Return, 134 Trap,
    135 Unreachable, 136 Prefetch, 140 HalfToFloat, 141 FloatToHalf, 142 Allocate, 143 Retype, 144 Row,
}

codes! { Elem "element type": 0 Bool, 1 I8, 2 I16, 3 I32, 4 I64, 5 F32, 6 F64, }

codes! { Demand "demand": 0 Auto, 1 Always, 2 Never, }

/// The kind of trap that each number stands for.
const TRAPS: [TrapKind; 7] = {
    use TrapKind::*;
    [OutOfRange, DivisionByZero, AssertionFailed, OverlappingSlices, StackExhausted, HostFailed, OutOfMemory]
};

/// One number for the kind and the reason, which is the kind's alone if there is no reason. Else the reason's field follows.
impl Codec for Cause {
    fn write(&self, writer: &mut Writer<'_>) {
        let kind = TRAPS.iter().position(|&kind| kind == self.kind).expect("input IR has only these traps");
        let (reason, field) = self.reason.parts();
        writer.number(kind as u64 + 16 * u64::from(reason));
        if reason != 0 {
            writer.put(&field);
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Cause> {
        let split = |code: u64| Some((*TRAPS.get(code as usize % 16)?, u8::try_from(code / 16).ok()?));
        let (kind, reason) = reader.coded("trap", split)?;
        let reason = Reason::from_parts(reason, if reason != 0 { reader.get()? } else { 0 });
        Ok(Cause { kind, reason: reason.ok_or("the reason for a trap is not known")?, stride: 0 })
    }
}

/// The flag that each bit stands for, from the lowest.
const FLAGS: [Flags; 8] =
    [Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::REASSOC, Flags::AFN, Flags::FTZ];

/// A number of any length. A flag is a permission, so one that is not known is dropped.
impl Codec for Flags {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.number(FLAGS.iter().enumerate().map(|(bit, &flag)| u64::from(self.has(flag)) << bit).sum());
    }

    fn read(reader: &mut Reader<'_>) -> Result<Flags> {
        let (mut flags, mut groups) = (Flags::NONE, FLAGS.chunks(7));
        loop {
            let (byte, group) = (reader.byte()?, groups.next().unwrap_or_default());
            let present = group.iter().enumerate().filter(|(bit, _)| byte >> bit & 1 != 0);
            flags = present.fold(flags, |flags, (_, &flag)| flags | flag);
            if byte < 0x80 {
                return Ok(flags);
            }
        }
    }
}

const NOTHING: u64 = 0;
const FUNCTION: u64 = 1;
const SLICE: u64 = 2;
const SLICE_MUT: u64 = 3;
/// One lane. Each number after it doubles the count.
const SCALAR: u64 = 4;
const ROWS: u64 = 32;
const ROWS_MUT: u64 = 33;
const OWNED: u64 = 34;

/// A form, and if that has elements, their type.
impl Codec for Type {
    fn write(&self, writer: &mut Writer<'_>) {
        match *self {
            Type::VOID => writer.number(NOTHING),
            Type::FUNC => writer.number(FUNCTION),
            ty if ty.is_owned() => writer.number(OWNED).put(&ty.elem()),
            ty if ty.is_rows() => writer.number(if ty.is_mutable() { ROWS_MUT } else { ROWS }).put(&ty.elem()),
            ty if ty.is_slice() => writer.number(if ty.is_mutable() { SLICE_MUT } else { SLICE }).put(&ty.elem()),
            ty => writer.number(SCALAR + u64::from(ty.lanes().ilog2())).put(&ty.elem()),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<Type> {
        let widest = SCALAR + u64::from(Type::MAX_INPUT_LANES.ilog2());
        let known = |form: u64| (form <= widest || (ROWS..=OWNED).contains(&form)).then_some(form);
        Ok(match reader.coded("form of a type", known)? {
            OWNED => Type::owned(reader.get()?),
            form @ (ROWS | ROWS_MUT) => Type::rows(reader.get()?, form == ROWS_MUT),
            NOTHING => Type::VOID,
            FUNCTION => Type::FUNC,
            form @ (SLICE | SLICE_MUT) => Type::slice(reader.get()?, form == SLICE_MUT),
            form => Type::vector(reader.get()?, 1 << (form - SCALAR)),
        })
    }
}

/// The text of a `when`. No target here has a feature that is not known, and no call carries such a flag.
impl Codec for Condition {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.put(&self.to_string());
    }

    fn read(reader: &mut Reader<'_>) -> Result<Condition> {
        let is_known = |name: &str| Feature::from_name(name).is_some() || Flags::from_name(name).is_some();
        let mut words = reader.text()?.split_terminator(',');
        words.try_fold(Condition::default(), |condition, word| match word.strip_prefix('!') {
            Some(name) if !is_known(name) => Ok(condition),
            None if !is_known(word) => Ok(condition.and(Condition::NEVER)),
            _ => Ok(condition.and(Condition::parse(word)?)),
        })
    }
}

impl Codec for Table {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.put(&self.elem).bytes(&self.bytes);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Table> {
        let (elem, bytes): (Elem, _) = (reader.get()?, reader.bytes()?);
        match elem {
            _ if !bytes.len().is_multiple_of(elem.bytes() as usize) => Err("a table ends within an element".into()),
            Elem::Bool if bytes.iter().any(|&byte| byte > 1) => Err("a table of `bool` holds another number".into()),
            _ => Ok(Table { elem, bytes: bytes.into() }),
        }
    }
}

impl Codec for FuncId {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.put(&self.0);
    }

    fn read(reader: &mut Reader<'_>) -> Result<FuncId> {
        reader.get().map(FuncId)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Effect, Level};

    fn bytes_of(content: &impl Codec) -> Vec<u8> {
        let mut writer = Writer::new(None);
        writer.put(content);
        writer.bytes
    }

    fn read<T: Codec>(bytes: &[u8]) -> Result<T> {
        let mut reader = Reader::new(bytes);
        reader.get().and_then(|content| reader.finish().map(|()| content))
    }

    #[test]
    fn the_operations_of_input_have_the_codes_of_the_specification() {
        let specification = include_str!("../../docs/bitcode.md");
        let coded: Vec<(u64, Op)> = (0..1000).filter_map(|code| Some((code, read(&bytes_of(&code)).ok()?))).collect();
        for &op in Op::ALL {
            let codes: Vec<u64> = coded.iter().filter(|row| row.1 == op).map(|row| row.0).collect();
            assert_eq!(
                codes.len(),
                usize::from(op.level() != Level::Lowered && op.effect() != Effect::Bound),
                "{op:?}"
            );
            assert!(codes.iter().all(|code| specification.contains(&format!(" {code} `{}`", op.name()))), "{op:?}");
        }
    }

    #[test]
    fn every_flag_is_kept_and_an_unknown_one_is_dropped() {
        for (name, flags) in Flags::NAMED {
            assert_eq!(read(&bytes_of(&flags)), Ok(flags), "{name}");
        }
        let wide: Vec<u8> = [0x80 | 0x20].into_iter().chain([0xfe; 40]).chain([0x01]).collect();
        assert_eq!(read(&wide), Ok(Flags::REASSOC));
    }

    #[test]
    fn an_unknown_feature_is_absent() {
        let condition = |text: &str| read::<Condition>(&bytes_of(&text.to_owned())).unwrap();
        assert_eq!(condition("avx2,!avx10,afn"), Condition::parse("avx2,afn").unwrap());
        assert!(!condition("avx2,avx10").is_possible());
        assert!(!read::<Condition>(&bytes_of(&condition("sve"))).unwrap().is_possible());
    }

    #[test]
    fn a_number_has_at_most_64_bits() {
        assert_eq!(read(&bytes_of(&u64::MAX)), Ok(u64::MAX));
        assert!(read::<u64>(&[0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x02]).is_err());
    }
}
