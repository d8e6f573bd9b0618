//! The encodings of the vector instructions, read from the rows that `swath-target` keeps for them.

use super::opcode::{Access, Form, Immediate, Opcode, Scheme};
use swath_target::x86::{self, Encodings, Memory, Native, Wide};

pub fn opcode(native: Native) -> Opcode {
    let row = native.row();
    let [_, prefix, map, byte] = row.opcode.to_be_bytes();
    let number = |codes: [u8; 3], code: u8| codes.iter().position(|&known| known == code).map_or(0, |k| k as u8 + 1);
    let is_general = row.form == x86::Form::General;
    Opcode {
        form: match row.form {
            x86::Form::Unary => Form::Unary,
            x86::Form::Binary | x86::Form::Commutes | x86::Form::Masks | x86::Form::General => Form::Binary,
            x86::Form::Ternary => Form::Ternary,
            x86::Form::Blend => Form::Blend,
            x86::Form::Shift(_) => Form::Shift,
            x86::Form::Out => Form::Store,
            x86::Form::MaskedOut => Form::MaskedStore,
            x86::Form::Gather => Form::Gather,
            x86::Form::Scatter => Form::Scatter,
        },
        scheme: match row.encodings {
            _ if is_general => Scheme::General,
            Encodings::All | Encodings::Avx => Scheme::Vector,
            Encodings::NoEvex | Encodings::Vex | Encodings::Legacy => Scheme::NoEvex,
            Encodings::Evex => Scheme::EvexOnly,
        },
        prefix: number([0x66, 0xf3, 0xf2], prefix),
        map: number([0x0f, 0x38, 0x3a], map),
        byte,
        digit: if let x86::Form::Shift(digit) = row.form { Some(digit) } else { None },
        immediate: if row.has_immediate { Immediate::Byte } else { Immediate::None },
        w: row.wide == Wide::W1,
        evex_w: row.wide != Wide::W0,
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
        commutes: row.form == x86::Form::Commutes,
        has_byte_form: is_general,
    }
}
