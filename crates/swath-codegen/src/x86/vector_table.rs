//! The encodings of the vector instructions, read from the rows that `swath-target` keeps for them.

use super::opcode::{Access, Form, Immediate, Opcode, Scheme};
use swath_target::x86::{self, Encodings, Memory, Native, Row, Wide};

#[inline]
pub fn opcode(native: Native) -> Opcode {
    static OPCODES: [Opcode; Native::ALL.len()] = {
        let mut opcodes = [of_row(Native::ALL[0].row()); Native::ALL.len()];
        let mut index = 0;
        while index < opcodes.len() {
            opcodes[index] = of_row(Native::ALL[index].row());
            index += 1;
        }
        opcodes
    };
    OPCODES[native as usize]
}

const fn of_row(row: &Row) -> Opcode {
    let [_, prefix, map, byte] = row.opcode.to_be_bytes();
    let is_general = matches!(row.form, x86::Form::General | x86::Form::Double(_));
    Opcode {
        form: match row.form {
            x86::Form::Unary => Form::Unary,
            x86::Form::Binary | x86::Form::Commutes | x86::Form::Masks | x86::Form::General => Form::Binary,
            x86::Form::Ternary => Form::Ternary,
            x86::Form::Blend => Form::Blend,
            x86::Form::Shift(_) => Form::Shift,
            x86::Form::Out => Form::Store,
            x86::Form::MaskedOut => Form::MaskedStore,
            x86::Form::Double(_) => Form::Test,
            x86::Form::Gather => Form::Gather,
            x86::Form::Scatter => Form::Scatter,
        },
        scheme: match row.encodings {
            Encodings::Vex if is_general => Scheme::GeneralVex,
            _ if is_general => Scheme::General,
            Encodings::All | Encodings::Avx => Scheme::Vector,
            Encodings::NoEvex | Encodings::Vex | Encodings::Legacy => Scheme::NoEvex,
            Encodings::Evex => Scheme::EvexOnly,
        },
        prefix: match prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        },
        map: match map {
            0x0f => 1,
            0x38 => 2,
            0x3a => 3,
            _ => 0,
        },
        byte,
        digit: if let x86::Form::Shift(digit) | x86::Form::Double(digit) = row.form { Some(digit) } else { None },
        immediate: if row.has_immediate { Immediate::Byte } else { Immediate::None },
        w: matches!(row.wide, Wide::W1),
        evex_w: !matches!(row.wide, Wide::W0),
        access: match row.memory {
            Memory::Reg => Access::Never,
            Memory::Full | Memory::Full4 | Memory::Full8 => Access::Part(1),
            Memory::Half => Access::Part(2),
            Memory::Quarter => Access::Part(4),
            Memory::Eighth => Access::Part(8),
            Memory::Bytes(bytes) => Access::Bytes(bytes),
        },
        broadcast: match row.memory {
            Memory::Full4 => 4,
            Memory::Full8 => 8,
            _ => 0,
        },
        commutes: matches!(row.form, x86::Form::Commutes),
        has_byte_form: is_general && matches!(row.encodings, Encodings::Legacy),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Reg;
    use crate::x86::encode::encode;
    use crate::x86::inst::{Mem, Plain, Rm};
    use crate::x86::registers::{RAX, xmm};
    use iced_x86::{Decoder, DecoderOptions, EncodingKind, Instruction};

    const DISPLACEMENT: i32 = 64;

    /// What iced-x86 makes of `native` in one encoding, if that is an instruction.
    fn decode(native: Native, kind: EncodingKind, size: u32, rm: Rm) -> Option<Instruction> {
        let (mut opcode, is_evex) = (opcode(native), kind == EncodingKind::EVEX);
        opcode.scheme = if is_evex { Scheme::EvexOnly } else { opcode.scheme };
        let mut inst = Plain::ternary(opcode, size, xmm(2), xmm(3), rm).to(xmm(1));
        inst.legacy = kind == EncodingKind::Legacy;
        match (opcode.form, rm) {
            (Form::Gather | Form::Scatter, Rm::Mem(mem)) => {
                (inst.rm, inst.mask) = (mem.indexed(xmm(5), 4).into(), if is_evex { Reg(17) } else { xmm(4) });
            }
            (Form::Store, Rm::Mem(_)) => inst.result = Reg::NONE,
            _ => {}
        }
        let mut bytes = Vec::new();
        encode(&mut bytes, &inst);
        let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        (!decoded.is_invalid() && decoded.len() == bytes.len() && decoded.encoding() == kind).then_some(decoded)
    }

    /// Whether a mnemonic is the row's name. Some have another name under EVEX, or by their operands' size.
    fn is_named(native: Native, decoded: &Instruction) -> bool {
        let name = format!("{native:?}");
        let stem = name[1..].find(char::is_uppercase).map_or(&name[..], |end| &name[..=end]).to_lowercase();
        let found = format!("{:?}", decoded.mnemonic()).to_lowercase();
        let found = found.strip_prefix('v').unwrap_or(&found).replace("32x4", "128").replace("rndscale", "round");
        [stem.clone(), format!("{stem}d"), format!("{stem}32")].contains(&found)
    }

    #[test]
    fn every_row_decodes_to_its_name_and_memory_size() {
        for &native in Native::ALL {
            let (row, code) = (native.row(), opcode(native));
            let sizes: &[u32] = if code.is_general() { &[4, 8] } else { &[16, 32, 64] };
            let kinds = [
                (row.encodings.has_legacy(), EncodingKind::Legacy, &sizes[..1]),
                (row.encodings.has_vex(), EncodingKind::VEX, &sizes[..2]),
                (row.encodings.has_evex(), EncodingKind::EVEX, sizes),
            ];
            for (_, kind, sizes) in kinds.into_iter().filter(|(exists, ..)| *exists) {
                let mem = Mem::at(RAX, DISPLACEMENT);
                let mut operands = vec![if code.access == Access::Never { Rm::Reg(xmm(6)) } else { mem.into() }];
                operands.extend(
                    (kind == EncodingKind::EVEX && code.broadcast > 0)
                        .then_some(Rm::Mem(Mem { broadcast: true, ..mem })),
                );
                for rm in operands {
                    // The widest `movddup` reads more, and is not used.
                    let sizes = sizes.iter().filter(|&&size| native != Native::Movddup || size == 16);
                    let decoded: Vec<_> =
                        sizes.filter_map(|&size| Some((size, decode(native, kind, size, rm)?))).collect();
                    assert!(!decoded.is_empty(), "{native} has no {kind:?} form with {rm:?}");
                    for (size, decoded) in decoded {
                        assert!(is_named(native, &decoded), "{native} is `{decoded}`");
                        let Rm::Mem(mem) = rm else { continue };
                        let bytes = if mem.broadcast { Some(code.broadcast) } else { code.memory_bytes(size as u8) };
                        assert_eq!(bytes, Some(decoded.memory_size().size() as u8), "`{decoded}`");
                        assert_eq!(decoded.memory_displacement32(), DISPLACEMENT as u32, "`{decoded}`");
                    }
                }
            }
        }
    }
}
