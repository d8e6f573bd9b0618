//! Disassembly in Intel's syntax. It comes from the bytes alone, so it shows what would run.

use crate::{Code, Line};
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions, OpKind};
use std::collections::BTreeMap;

pub fn listing(code: &Code) -> Vec<Line> {
    let decode = |range: &std::ops::Range<u32>| {
        let bytes = &code.bytes[range.start as usize..range.end as usize];
        Decoder::with_ip(64, bytes, range.start.into(), DecoderOptions::NONE)
    };
    let insts: Vec<Instruction> = code.functions.iter().flat_map(|function| decode(&function.range)).collect();
    let mut labels: BTreeMap<u64, String> = insts.iter().filter_map(target).map(|to| (to, String::new())).collect();
    labels.extend(code.functions.iter().map(|function| (function.range.start.into(), function.name.to_string())));
    let unnamed = labels.values_mut().filter(|name| name.is_empty());
    unnamed.enumerate().for_each(|(number, name)| *name = format!(".L{number}"));

    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_rip_relative_addresses(true);
    options.set_memory_size_options(MemorySizeOptions::Default);
    let line = |inst: &Instruction| {
        let (offset, len) = (inst.ip() as u32, inst.len() as u32);
        let mut text = String::new();
        if let Some(to) = target(inst) {
            formatter.format_mnemonic_options(inst, &mut text, iced_x86::FormatMnemonicOptions::NO_PREFIXES);
            let import = code.imports.iter().find(|import| import.offset == offset + 1);
            text = format!("{text} {}", import.map_or(&*labels[&to], |import| &*import.name));
        } else {
            // A byte that is not extended is a pattern of bits, as in a shuffle.
            let is_pattern = inst.op_kinds().any(|kind| kind == OpKind::Immediate8);
            formatter.options_mut().set_signed_immediate_operands(!is_pattern);
            formatter.format(inst, &mut text);
        }
        let after = code.inner_loops.partition_point(|range| range.start <= offset);
        let in_inner_loop = code.inner_loops[..after].last().is_some_and(|range| range.contains(&offset));
        Line { offset, len, label: labels.get(&inst.ip()).cloned(), text, pos: code.pos_at(offset), in_inner_loop }
    };
    insts.iter().map(line).collect()
}

fn target(inst: &Instruction) -> Option<u64> {
    (inst.op0_kind() == OpKind::NearBranch64).then(|| inst.near_branch64())
}
