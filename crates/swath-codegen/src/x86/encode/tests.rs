//! Every row of the scalar table, with many registers and addresses, against iced-x86's decoder.

use super::encode;
use crate::machine::Area;
use crate::machine::Reg;
use crate::x86::inst::{Mem, Plain, Rm};
use crate::x86::opcode::{Form, Immediate, Opcode, Scheme};
use crate::x86::registers::{RSP, number, xmm};
use crate::x86::scalar_table::ROWS;
use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

#[test]
fn every_row_decodes_to_its_name_and_operands() {
    let mut count = 0;
    for &(name, opcode) in ROWS {
        for (size, legacy) in shapes(name, opcode) {
            let limit = match opcode.scheme {
                _ if name.starts_with('K') => 8,
                Scheme::Vector | Scheme::EvexOnly if !legacy => 32,
                _ => 16,
            };
            for seed in 0..limit {
                let numbers = [seed, (seed * 7 + 3) % limit, (seed * 5 + 1) % limit, (seed * 3 + 2) % limit];
                let memories = addresses(seed).filter(|_| opcode.memory_bytes(size as u8).is_some());
                let registers = (!needs_memory(name)).then_some(None);
                for memory in memories.map(Some).chain(registers) {
                    check(name, instance(name, opcode, size, legacy, numbers, memory));
                    count += 1;
                }
            }
        }
    }
    assert!(count > 50_000, "only {count} instructions were checked");
}

/// The sizes that the row is used with, and whether as legacy SSE.
fn shapes(name: &str, opcode: Opcode) -> Vec<(u32, bool)> {
    let sizes: &[u32] = match name {
        "SETO" => &[1],
        "CALL" | "JMP" => &[4],
        "MOVSXD" => &[8],
        "KXNORQ" | "KXORQ" => &[32],
        "VBROADCASTSD" => &[32, 64],
        "MOVAPS" | "MOVUPS" | "MOVUPS_STORE" | "MOVDQU" | "MOVDQU_STORE" | "XORPS" | "VPTERNLOGD" | "VBROADCASTSS" => {
            &[16, 32, 64]
        }
        "PCMPEQD" => &[16, 32],
        _ if opcode.has_byte_form => &[1, 2, 4, 8],
        _ if opcode.is_general() => &[4, 8],
        _ => &[16],
    };
    let has_legacy = !opcode.is_general() && !name.starts_with(['V', 'K']);
    let modern = sizes.iter().map(|&size| (size, false)).filter(|_| !name.starts_with("BLENDV"));
    modern.chain(has_legacy.then_some((16, true))).collect()
}

fn needs_memory(name: &str) -> bool {
    matches!(name, "LEA" | "LDMXCSR" | "STMXCSR" | "KMOVQ_STORE")
        || name.starts_with("MOVSS")
        || name.starts_with("MOVSD")
}

/// Among them are the bases and displacements that have encodings of their own.
fn addresses(seed: u32) -> impl Iterator<Item = Mem> {
    let (base, index) = (Reg(seed % 16), Reg((seed * 3 + 1) % 16));
    let index = if index == RSP { Reg(12) } else { index };
    let displacements = [0, 1, -128, 127, 128, 64 * 127, 64 * 128, -64 * 128, i32::MIN].into_iter();
    let based =
        displacements.flat_map(move |by| [Mem::at(base, by), Mem::at(base, by).indexed(index, 1 << (seed % 4))]);
    based.chain([Mem::at(Reg::NONE, 24).indexed(index, 8), Mem::within(Area::Data, 40)])
}

fn instance(name: &str, opcode: Opcode, size: u32, legacy: bool, numbers: [u32; 4], memory: Option<Mem>) -> Plain {
    let own = |number| match opcode.is_general() {
        true => Reg(number),
        false if name.starts_with('K') => Reg(16 + number),
        false => xmm(number),
    };
    let crosses =
        name.starts_with("CVTSI") || ["MOVD", "MOVQ", "MOVD_STORE", "MOVQ_STORE", "PEXTRW_STORE"].contains(&name);
    let other = if crosses { Reg(numbers[3] % 16) } else { own(numbers[3]) };
    let (result, a, b, none) = (own(numbers[0]), own(numbers[1]), own(numbers[2]), Reg::NONE);
    let rm = memory.map_or(Rm::Reg(other), Rm::Mem);
    let a = if opcode.digit.is_some() { none } else { a };
    let inst = match opcode.form {
        Form::Unary | Form::Shift => Plain::unary(opcode, size, rm).to(result),
        Form::Binary => Plain::binary(opcode, size, a, rm).to(result),
        Form::Ternary | Form::Blend => Plain::ternary(opcode, size, a, b, rm).to(result),
        Form::Store if memory.is_none() => Plain::extract(opcode, size, a).to(other),
        _ => Plain::binary(opcode, size, a, rm),
    };
    let imm = match opcode.immediate {
        Immediate::None => 0,
        Immediate::Byte => 5,
        _ if size == 1 || numbers[0].is_multiple_of(2) => -7,
        _ => 0x1234,
    };
    Plain { legacy, imm, ..inst }
}

fn check(name: &str, inst: Plain) {
    let mut bytes = Vec::new();
    encode(&mut bytes, &inst);
    let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
    let context = format!("{name}: {inst:?} gave {bytes:02x?}, which is `{decoded}`");
    assert_eq!(decoded.len(), bytes.len(), "{context}");

    let mnemonic =
        format!("{:?}", decoded.mnemonic()).to_uppercase().replace("RNDSCALE", "ROUND").replace("DQU32", "DQU");
    let stem = name.split('_').next().unwrap_or(name);
    assert!(mnemonic == stem || mnemonic.strip_prefix('V') == Some(stem), "{context}");

    let operands = (0..decoded.op_count()).filter_map(|index| operand(&decoded, index, bytes.len()));
    let mut found: Vec<Found> = operands.collect();
    let mut wanted = wanted(&inst);
    // The manual orders the same operands in several ways, and the tests that run code would notice a swap.
    if !matches!(inst.opcode.form, Form::Unary | Form::Shift | Form::Ternary) {
        found.sort();
        wanted.sort();
    }
    assert_eq!(found, wanted, "{context}");

    let last = decoded.op_count() - 1;
    if inst.opcode.immediate != Immediate::None {
        let mask = u64::MAX >> (64 - 8 * inst.size.min(8));
        assert_eq!(decoded.immediate(last) & mask, inst.imm as u64 & mask, "{context}");
    }
    if matches!(inst.rm, Rm::Mem(_)) && !matches!(name, "LEA" | "CALL" | "JMP") {
        assert_eq!(Some(decoded.memory_size().size() as u8), inst.opcode.memory_bytes(inst.size), "{context}");
    }
    let high_bytes = [Register::AH, Register::CH, Register::DH, Register::BH];
    assert!((0..=last).all(|index| !high_bytes.contains(&decoded.op_register(index))), "{context}");
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    Register(u8),
    Memory { base: Option<u8>, index: Option<(u8, u8)>, displacement: i32 },
}

fn operand(decoded: &Instruction, index: u32, len: usize) -> Option<Found> {
    let number =
        |reg: Register| (reg != Register::None && reg != Register::RIP).then(|| reg.full_register().number() as u8);
    let is_implicit_count =
        decoded.op_register(index) == Register::CL && format!("{:?}", decoded.code()).ends_with("_CL");
    match decoded.op_kind(index) {
        OpKind::Register if is_implicit_count && index == 1 => None,
        OpKind::Register => number(decoded.op_register(index)).map(Found::Register),
        OpKind::Memory => Some(Found::Memory {
            base: number(decoded.memory_base()),
            index: number(decoded.memory_index()).map(|index| (index, decoded.memory_index_scale() as u8)),
            displacement: decoded.memory_displacement32() as i32
                - if decoded.is_ip_rel_memory_operand() { len as i32 } else { 0 },
        }),
        _ => None,
    }
}

fn wanted(inst: &Plain) -> Vec<Found> {
    let two_operands = inst.legacy || inst.opcode.scheme == Scheme::General;
    let registers = match inst.opcode.form {
        Form::Binary | Form::Blend if two_operands => vec![inst.result],
        Form::Ternary => vec![inst.result, inst.b],
        _ => vec![inst.result, inst.a, inst.b],
    };
    let some = |reg: Reg| reg.is_some().then(|| number(reg));
    let rm = match inst.rm {
        Rm::Reg(reg) => some(reg).map(Found::Register),
        Rm::Mem(Mem { base, index, scale, displacement, .. }) => {
            Some(Found::Memory { base: some(base), index: some(index).map(|index| (index, scale)), displacement })
        }
    };
    registers.into_iter().filter_map(some).map(Found::Register).chain(rm).collect()
}
