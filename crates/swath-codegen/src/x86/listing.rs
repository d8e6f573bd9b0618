//! Disassembly in Intel's syntax.

use crate::listing::{Decoded, lines};
use crate::{Code, Line};
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions, OpKind};

pub fn listing(code: &Code) -> Vec<Line> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_rip_relative_addresses(true);
    options.set_memory_size_options(MemorySizeOptions::Default);
    lines(code, |start, bytes| {
        let decoder = Decoder::with_ip(64, bytes, start.into(), DecoderOptions::NONE);
        decoder.into_iter().map(|inst| format(&mut formatter, &inst)).collect()
    })
}

fn format(formatter: &mut IntelFormatter, inst: &Instruction) -> Decoded {
    let target = (inst.op0_kind() == OpKind::NearBranch64).then(|| inst.near_branch64() as u32);
    let mut text = String::new();
    if target.is_some() {
        formatter.format_mnemonic_options(inst, &mut text, iced_x86::FormatMnemonicOptions::NO_PREFIXES);
    } else {
        // A byte that is not extended is a pattern of bits, as in a shuffle.
        let is_pattern = inst.op_kinds().any(|kind| kind == OpKind::Immediate8);
        formatter.options_mut().set_signed_immediate_operands(!is_pattern);
        formatter.format(inst, &mut text);
    }
    Decoded { offset: inst.ip() as u32, len: inst.len() as u32, text, target }
}
