//! The table of built-in functions: each one's names, how it is typed, and for most the IR operation that it is.

use crate::Scalar;
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::types::Class;
use swath_ir::{MathFn, Op};
use swath_target::Shape;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Typing {
    /// This many scalars or vectors of one element type.
    Lanewise(Class, usize, Output),
    /// An integer, and a count of any integer type.
    Shift,
    /// A mask and two values.
    Choice,
    /// From lanes of one class to as many lanes of a named or inferred type in another.
    Conversion(Class, Class),
    /// From lanes to the same bytes as lanes of a named or inferred type.
    Bytes,
    /// Parameters and a result in terms of one element type `T` of this class, and one lane count `N`.
    Shaped(Class, &'static [Role], Role),
    /// Takes no values, and is spelled out in the checker.
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Same,
    Mask,
    Unsigned,
    /// `(value, overflowed)`.
    Overflowing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Nothing,
    Fixed(Scalar),
    /// `T`
    Element,
    /// `vec<T, N>`
    Vector,
    /// `vec<T, N>`, or a `T` for all lanes.
    Spread,
    /// `vec<T, M>`
    Source,
    Half,
    Double,
    /// `(vec<T, N>, vec<T, N>)`
    Pair,
    /// `vec<bool, N>`
    Active,
    /// `vec<I, N>` for any integer `I`.
    Indexes,
    /// `[I; N]`
    IndexArray,
    /// `[T; N]`
    Array,
    /// `&[T]` or `&mut [T]`
    Slice(bool),
    /// Two such slices.
    Slices(bool),
    /// `&[u8]` or `&mut [u8]`
    Bitmap(bool),
    /// `fn(T, T) -> T`
    Operator,
    /// A slice, an array or a vector of anything.
    Sequence,
}

macro_rules! builtins {
    ($($variant:ident $name:literal $(| $alias:literal)* => $typing:expr $(, $($operation:ident)+)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Builtin { Math(MathFn), $($variant,)* }

        impl Builtin {
            pub fn all() -> impl Iterator<Item = Builtin> {
                [$(Builtin::$variant,)*].into_iter().chain(MathFn::ALL.iter().copied().map(Builtin::Math))
            }

            pub fn from_name(name: &str) -> Option<Builtin> {
                match name {
                    $($name $(| $alias)* => Some(Builtin::$variant),)*
                    "powf" => Some(Builtin::Math(MathFn::Pow)),
                    _ => MathFn::from_name(name).map(Builtin::Math),
                }
            }

            pub fn name(self) -> &'static str {
                match self { Builtin::Math(function) => function.name(), $(Builtin::$variant => $name,)* }
            }

            pub fn typing(self) -> Typing {
                use {Output::*, Role::*, Typing::*};
                const BOOL: Role = Fixed(Scalar::Bool);
                const USIZE: Role = Fixed(Scalar::Usize);
                *match self {
                    Builtin::Math(function) => return Lanewise(Class::FLOAT, function.arity(), Same),
                    $(Builtin::$variant => const { &$typing },)*
                }
            }

            /// Its one operation; or those on signed integers, on unsigned ones or `bool`, and perhaps on floats.
            fn operations(self) -> &'static [Op] {
                match self { Builtin::Math(_) => &[], $(Builtin::$variant => &[$($(Op::$operation),+)?],)* }
            }
        }
    };
}

builtins! {
    Add "add" | "wrapping_add" => Lanewise(Class::NUMBER, 2, Same), Add Add FAdd;
    Sub "sub" | "wrapping_sub" => Lanewise(Class::NUMBER, 2, Same), Sub Sub FSub;
    Mul "mul" | "wrapping_mul" => Lanewise(Class::NUMBER, 2, Same), Mul Mul FMul;
    Div "div" | "wrapping_div" => Lanewise(Class::NUMBER, 2, Same), DivS DivU FDiv;
    Rem "rem" | "wrapping_rem" => Lanewise(Class::NUMBER, 2, Same), RemS RemU;
    Neg "neg" | "wrapping_neg" => Lanewise(Class::NUMBER, 1, Same);
    And "and" | "bitand" => Lanewise(Class::BITS, 2, Same), And;
    Or "or" | "bitor" => Lanewise(Class::BITS, 2, Same), Or;
    Xor "xor" | "bitxor" => Lanewise(Class::BITS, 2, Same), Xor;
    Not "not" => Lanewise(Class::BITS, 1, Same);
    Shl "shl" | "wrapping_shl" => Shift, Shl;
    Shr "shr" | "wrapping_shr" => Shift, ShrS ShrU;
    Eq "eq" => Lanewise(Class::SCALAR, 2, Mask), Eq Eq FEq;
    Ne "ne" => Lanewise(Class::SCALAR, 2, Mask), Ne Ne FNe;
    Lt "lt" => Lanewise(Class::NUMBER, 2, Mask), LtS LtU FLt;
    Le "le" => Lanewise(Class::NUMBER, 2, Mask), LeS LeU FLe;
    Gt "gt" => Lanewise(Class::NUMBER, 2, Mask), LtS LtU FLt;
    Ge "ge" => Lanewise(Class::NUMBER, 2, Mask), LeS LeU FLe;
    Identity "identity" => Shaped(Class::SCALAR, &[Operator], Element), Identity;

    Min "min" => Lanewise(Class::NUMBER, 2, Same), MinS MinU FMin;
    Max "max" => Lanewise(Class::NUMBER, 2, Same), MaxS MaxU FMax;
    Clamp "clamp" => Lanewise(Class::NUMBER, 3, Same);
    Abs "abs" | "wrapping_abs" => Lanewise(Class::NUMBER, 1, Same);
    Select "select" => Choice;
    Cast "cast" => Conversion(Class::SCALAR, Class::SCALAR);
    Bitcast "bitcast" => Bytes;
    ToBits "to_bits" => Lanewise(Class::FLOAT, 1, Unsigned);

    SaturatingAdd "saturating_add" => Lanewise(Class::INT, 2, Same), AddSatS AddSatU;
    SaturatingSub "saturating_sub" => Lanewise(Class::INT, 2, Same), SubSatS SubSatU;
    SaturatingCast "saturating_cast" => Conversion(Class::NUMBER, Class::INT);
    MulHigh "mul_high" => Lanewise(Class::INT, 2, Same), MulHighS MulHighU;
    AbsDiff "abs_diff" => Lanewise(Class::INT, 2, Unsigned), AbsDiffS AbsDiffU;
    AvgRound "avg_round" => Lanewise(Class::INT, 2, Same), AvgS AvgU;
    CountOnes "count_ones" => Lanewise(Class::INT, 1, Same), CountOnes;
    LeadingZeros "leading_zeros" => Lanewise(Class::INT, 1, Same), LeadingZeros;
    TrailingZeros "trailing_zeros" => Lanewise(Class::INT, 1, Same), TrailingZeros;
    RotateLeft "rotate_left" => Shift, RotateLeft;
    RotateRight "rotate_right" => Shift, RotateRight;
    SwapBytes "swap_bytes" => Lanewise(Class::INT, 1, Same), SwapBytes;
    ReverseBits "reverse_bits" => Lanewise(Class::INT, 1, Same), ReverseBits;
    Pext "pext" => Lanewise(Class::INT, 2, Same), Pext;
    Pdep "pdep" => Lanewise(Class::INT, 2, Same), Pdep;
    OverflowingAdd "overflowing_add" => Lanewise(Class::INT, 2, Overflowing), AddOverflowsS AddOverflowsU;
    OverflowingSub "overflowing_sub" => Lanewise(Class::INT, 2, Overflowing), SubOverflowsS SubOverflowsU;
    OverflowingMul "overflowing_mul" => Lanewise(Class::INT, 2, Overflowing), MulOverflowsS MulOverflowsU;

    Sqrt "sqrt" => Lanewise(Class::FLOAT, 1, Same), Sqrt;
    MulAdd "mul_add" => Lanewise(Class::FLOAT, 3, Same), MulAdd;
    Floor "floor" => Lanewise(Class::FLOAT, 1, Same), Floor;
    Ceil "ceil" => Lanewise(Class::FLOAT, 1, Same), Ceil;
    Trunc "trunc" => Lanewise(Class::FLOAT, 1, Same), Trunc;
    Round "round" => Lanewise(Class::FLOAT, 1, Same), Round;
    RoundTiesEven "round_ties_even" => Lanewise(Class::FLOAT, 1, Same), RoundEven;
    CopySign "copysign" => Lanewise(Class::FLOAT, 2, Same), CopySign;
    MinNum "min_num" => Lanewise(Class::FLOAT, 2, Same), FMinNum;
    MaxNum "max_num" => Lanewise(Class::FLOAT, 2, Same), FMaxNum;
    IsNan "is_nan" => Lanewise(Class::FLOAT, 1, Mask), IsNan;
    IsFinite "is_finite" => Lanewise(Class::FLOAT, 1, Mask), IsFinite;

    Lanes "lanes" => Static;
    Splat "splat" => Shaped(Class::SCALAR, &[Element], Vector);
    Iota "iota" => Shaped(Class::NUMBER, &[], Vector);
    ToVec "to_vec" => Shaped(Class::SCALAR, &[Array], Vector);
    ToArray "to_array" => Shaped(Class::SCALAR, &[Vector], Array);

    Len "len" => Shaped(Class::SCALAR, &[Sequence], USIZE);
    IsEmpty "is_empty" => Shaped(Class::SCALAR, &[Sequence], BOOL);
    SplitAt "split_at" => Shaped(Class::NOT_VECTOR, &[Slice(false), USIZE], Slices(false));
    SplitAtMut "split_at_mut" => Shaped(Class::NOT_VECTOR, &[Slice(true), USIZE], Slices(true));
    Load "load" => Shaped(Class::SCALAR, &[Slice(false), USIZE], Vector), Load;
    LoadOr "load_or" => Shaped(Class::SCALAR, &[Slice(false), USIZE, Spread], Vector), LoadOr;
    LoadMasked "load_masked" => Shaped(Class::SCALAR, &[Slice(false), USIZE, Active, Spread], Vector), LoadMasked;
    Store "store" => Shaped(Class::SCALAR, &[Slice(true), USIZE, Vector], Nothing), Store;
    StorePartial "store_partial" => Shaped(Class::SCALAR, &[Slice(true), USIZE, Vector], Nothing), StorePartial;
    StoreMasked "store_masked" => Shaped(Class::SCALAR, &[Slice(true), USIZE, Spread, Active], Nothing), StoreMasked;
    StoreCompressed "store_compressed" => Shaped(Class::SCALAR, &[Slice(true), USIZE, Spread, Active], USIZE);
    Gather "gather" => Shaped(Class::SCALAR, &[Slice(false), Indexes], Vector), Gather;
    Scatter "scatter" => Shaped(Class::SCALAR, &[Slice(true), Indexes, Spread], Nothing), Scatter;
    LoadBits "load_bits" => Shaped(Class::BOOL, &[Bitmap(false), USIZE], Active), LoadBits;
    StoreBits "store_bits" => Shaped(Class::BOOL, &[Bitmap(true), USIZE, Active], Nothing), StoreBits;
    Prefetch "prefetch" => Shaped(Class::SCALAR, &[Sequence, USIZE], Nothing);

    Reduce "reduce" => Shaped(Class::SCALAR, &[Vector, Operator], Element), Reduce;
    Scan "scan" => Shaped(Class::SCALAR, &[Vector, Operator], Vector), Scan;
    Permute "permute" => Shaped(Class::SCALAR, &[Source, Indexes], Vector), Permute;
    Shuffle "shuffle" => Shaped(Class::SCALAR, &[Source, Source, IndexArray], Vector);
    Reverse "reverse" => Shaped(Class::SCALAR, &[Vector], Vector);
    Slide "slide" => Shaped(Class::SCALAR, &[Spread, Spread, USIZE], Vector), Slide;
    Interleave "interleave" => Shaped(Class::SCALAR, &[Spread, Spread], Pair);
    Deinterleave "deinterleave" => Shaped(Class::SCALAR, &[Spread, Spread], Pair);
    Concat "concat" => Shaped(Class::SCALAR, &[Spread, Spread], Double);
    Low "low" => Shaped(Class::SCALAR, &[Vector], Half);
    High "high" => Shaped(Class::SCALAR, &[Vector], Half);
    Compress "compress" => Shaped(Class::SCALAR, &[Spread, Active], Vector), Compress;
    Expand "expand" => Shaped(Class::SCALAR, &[Spread, Active], Vector), Expand;

    Any "any" => Shaped(Class::BOOL, &[Active], BOOL), Any;
    All "all" => Shaped(Class::BOOL, &[Active], BOOL), All;
    CountTrue "count_true" => Shaped(Class::BOOL, &[Active], USIZE), CountTrue;
    FirstTrue "first_true" => Shaped(Class::BOOL, &[Active], USIZE), FirstTrue;
    ToBitmask "to_bitmask" => Shaped(Class::BOOL, &[Active], Fixed(Scalar::U64)), ToBits;
    FromBitmask "from_bitmask" => Shaped(Class::BOOL, &[Fixed(Scalar::U64)], Active), FromBits;
    FirstN "first_n" => Shaped(Class::BOOL, &[USIZE], Active), FirstN;

    HasFeature "has_feature" => Static;
    ColdPath "cold_path" => Static;
}

impl Builtin {
    pub fn arity(self) -> usize {
        match self.typing() {
            Typing::Lanewise(_, arity, _) => arity,
            Typing::Shift => 2,
            Typing::Choice => 3,
            Typing::Conversion(..) | Typing::Bytes => 1,
            Typing::Shaped(_, parameters, _) => parameters.len(),
            Typing::Static => usize::from(self == Builtin::HasFeature),
        }
    }

    /// Whether it can be a function value, and so be substituted. The others need more than values as arguments.
    pub fn is_value(self) -> bool {
        use Builtin::*;
        !matches!(
            self,
            Lanes | HasFeature | ColdPath | Shuffle | SplitAt | SplitAtMut | ToVec | ToArray | Len | IsEmpty | Prefetch
        )
    }

    /// The one operation that it is on lanes of `ty`, if it is one.
    pub fn operation(self, ty: Scalar) -> Option<Op> {
        match *self.operations() {
            [only] => Some(only),
            ref several => several.get(if ty.is_float() { 2 } else { usize::from(!ty.is_signed()) }).copied(),
        }
    }

    /// Whether `operation` takes the operands in the opposite order.
    pub fn swaps_operands(self) -> bool {
        matches!(self, Builtin::Gt | Builtin::Ge)
    }

    /// The lane that `identity` gives for it.
    pub fn identity(self, ty: Scalar, shape: Shape) -> Option<u64> {
        match self {
            Builtin::Add => Some(0),
            _ if ty.is_half() => Some(ty.float_lane(f64::from_bits(self.identity(Scalar::F64, shape)?))),
            _ => self.operation(ty)?.identity(ty.elem(shape)),
        }
    }

    /// Requires that it takes `half`, which is a type for storage: it can be moved, compared and converted.
    pub fn require_no_arithmetic(self, half: Scalar, span: Span) -> Result<()> {
        use Builtin::*;
        match self {
            Eq | Ne | Lt | Le | Gt | Ge | IsNan | IsFinite | Min | Max | MinNum | MaxNum | Clamp | Neg | Abs
            | CopySign | Select | Cast | SaturatingCast | Bitcast | ToBits => Ok(()),
            _ => Err(mistake(span, format!("`{half}` is for storage, and has no `{}`", self.name()))
                .help(format!("compute in `f32`: convert with `as f32`, and the result with `as {half}`"))),
        }
    }
}

/// The operation of `as`, unless the bits stay as they are. `bool` to a float takes the way through an integer.
pub(crate) fn conversion(from: Scalar, to: Scalar, shape: Shape) -> Option<Op> {
    let (old, new) = (from.elem(shape), to.elem(shape));
    Some(match (from.is_float(), to.is_float()) {
        _ if old == new => return None,
        (true, true) => Op::FloatToFloat,
        (true, false) if to.is_signed() => Op::FloatToS,
        (true, false) => Op::FloatToU,
        (false, true) if from.is_signed() => Op::SToFloat,
        (false, true) => Op::UToFloat,
        _ if new.bits() < old.bits() => Op::Narrow,
        _ if from.is_signed() => Op::ExtendS,
        _ => Op::ExtendU,
    })
}
