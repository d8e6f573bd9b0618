//! A function with a version for each of several x86-64 targets, of which a call gets the best that the CPU can run.
//!
//! The file has one variable, `swath.missing`, with a bit for each feature that the CPU lacks. It starts with all bits
//! set, so the first call finds no version, and asks the CPU:
//!
//! ```text
//! dot:    mov eax, [swath.missing]
//! choose: test eax, NEEDED_BY_AVX2;   jz dot.avx2
//!         test eax, NEEDED_BY_SSE42;  jz dot.sse4.2
//!         inc eax;                    jnz fail
//!         call swath.check_cpu        // sets swath.missing and eax
//!         jmp choose
//! fail:   mov eax, UNSUPPORTED_CPU;   ret
//! ```
//!
//! Threads may race to ask, since all store the same answer. Unlike a pointer to the chosen version, this needs no
//! indirect jump for a system to guard, and unlike ELF's `ifunc` it works in every format and with every C library.

use super::{Reference, Writer, symbol};
use crate::Code;
use crate::unwind::FrameStep::{EpilogueStart, FramePointer, Restored, Saved, StackPointer};
use crate::x86::frame::ENDBR64;
use crate::x86::registers::{RBP, RBX};
use object::write::{StandardSection, SymbolSection};
use object::{RelocationEncoding, RelocationFlags, RelocationKind, SymbolKind, SymbolScope};
use std::cmp::Reverse;
use swath_target::{Feature, Feature::*, System, Target};

/// The status of a call on a CPU that can run none of the versions. No trap has this kind.
pub const UNSUPPORTED_CPU: u32 = 255;

const MISSING: &str = "swath.missing";
const CHECK_CPU: &str = "swath.check_cpu";

/// The registers in which the CPU answers, by their numbers.
const EAX: u8 = 0;
const ECX: u8 = 1;
const EBX: u8 = 3;

#[derive(Clone, Copy)]
enum Question {
    /// This leaf and subleaf of `cpuid`.
    Cpuid(u32, u32),
    /// `xgetbv`, which tells what registers the system keeps when it switches threads. It must follow leaf 1.
    SavedRegisters,
}

/// A feature, and the register and the place of a bit that it needs.
type Bit = (Feature, u8, u8);

/// Each feature needs all of the bits that are listed for it. They are from Intel's manual, under `CPUID` and "XSAVE".
const QUESTIONS: &[(Question, &[Bit])] = &[
    (
        Question::Cpuid(1, 0),
        &[
            (Sse3, ECX, 0),
            (Pclmulqdq, ECX, 1),
            (Ssse3, ECX, 9),
            (Fma, ECX, 12),
            (Sse41, ECX, 19),
            (Sse42, ECX, 20),
            (Popcnt, ECX, 23),
            (Avx, ECX, 28),
            (F16c, ECX, 29),
        ],
    ),
    (
        Question::SavedRegisters,
        &[(Avx, EAX, 1), (Avx, EAX, 2), (Avx512f, EAX, 5), (Avx512f, EAX, 6), (Avx512f, EAX, 7)],
    ),
    (
        Question::Cpuid(7, 0),
        &[
            (Bmi1, EBX, 3),
            (Avx2, EBX, 5),
            (Bmi2, EBX, 8),
            (Avx512f, EBX, 16),
            (Avx512dq, EBX, 17),
            (Avx512cd, EBX, 28),
            (Avx512bw, EBX, 30),
            (Avx512vl, EBX, 31),
            (Avx512vbmi, ECX, 1),
            (Avx512vnni, ECX, 11),
            (Avx512bitalg, ECX, 12),
            (Avx512vpopcntdq, ECX, 14),
        ],
    ),
    (Question::Cpuid(7, 1), &[(Avxvnni, EAX, 4)]),
    (Question::Cpuid(0x8000_0001, 0), &[(Lzcnt, ECX, 5)]),
];

/// Adds each version as `NAME.TARGET`, and the function `name` that chooses among them.
pub fn add_versions(writer: &mut Writer, name: &str, versions: &[(Target, Code)]) {
    let mut versions: Vec<_> =
        versions.iter().map(|(target, code)| (target, code, format!("{name}.{target}"))).collect();
    versions.sort_by_key(|(target, ..)| Reverse(rank(target)));
    versions.iter().for_each(|(_, code, name)| writer.add_code(name, code, SymbolScope::Compilation));

    let mut out = Instructions::default();
    if writer.system == System::Linux {
        out.put(&ENDBR64);
    }
    let variable = out.put_with(&[0x8b, 0x05], 0); // mov eax, [rip + missing]
    let (choose, mut jumps) = (out.0.len(), Vec::new());
    for (target, _, name) in &versions {
        out.put_with(&[0xa9], target.features.iter().map(bit).sum()); // test eax, needed
        jumps.push((out.put_with(&[0x0f, 0x84], 0), name.as_str())); // jz version
    }
    out.put(&[0xff, 0xc0]); // inc eax
    out.skip_if(NOT_ZERO, |out| {
        jumps.push((out.put_with(&[0xe8], 0), CHECK_CPU)); // call check_cpu
        out.put_with(&[0xe9], choose.wrapping_sub(out.0.len() + 5) as u32); // jmp choose
    });
    out.put_with(&[0xb8], UNSUPPORTED_CPU); // mov eax, UNSUPPORTED_CPU
    out.put(&[0xc3]); // ret

    let start = writer.add_bytes(name, &out.0, Vec::new(), SymbolScope::Dynamic);
    refer_to_variable(writer, start + variable);
    jumps.into_iter().for_each(|(field, name)| writer.call(start + field, name));
}

/// The better target has the later instruction set, or else more features.
fn rank(target: &Target) -> impl Ord + use<> {
    (target.has_avx512(), target.has(Avx2), target.has(Avx), target.features.iter().count())
}

/// The highest bit stands for no feature, so an answer never has all bits set.
fn bit(feature: Feature) -> u32 {
    1 << feature as u32
}

/// Adds the variable, and the function that sets it. That changes only `rax` and `r10`, which hold no argument.
pub fn add_cpu_check(writer: &mut Writer) {
    let data = writer.object.section_id(StandardSection::Data);
    let start = writer.object.append_section_data(data, &u32::MAX.to_le_bytes(), 4);
    writer.object.add_symbol(symbol(MISSING, SymbolKind::Data, SymbolSection::Section(data), start..start + 4));

    let mut out = Instructions::default();
    out.put(&[0x55, 0x48, 0x89, 0xe5]); // push rbp; mov rbp, rsp
    out.put(&[0x53, 0x51, 0x52]); // push rbx; push rcx; push rdx
    out.put(&[0x45, 0x31, 0xd2]); // xor r10d, r10d
    for &(question, bits) in QUESTIONS {
        ask(&mut out, question);
        for &(feature, register, place) in bits {
            out.put(&[0x0f, 0xba, 0xe0 | register, place]); // bt register, place
            out.skip_if(CARRY, |out| _ = out.put_with(&[0x41, 0x81, 0xca], bit(feature))); // or r10d, bit
        }
    }
    out.put(&[0x44, 0x89, 0xd0]); // mov eax, r10d
    let variable = out.put_with(&[0x89, 0x05], 0); // mov [rip + missing], eax
    out.put(&[0x5a, 0x59, 0x5b, 0x5d, 0xc3]); // pop rdx; pop rcx; pop rbx; pop rbp; ret

    let end = out.0.len() as u32;
    let frame = vec![
        (1, StackPointer { depth: 16 }),
        (1, Saved { reg: RBP, depth: 16 }),
        (4, FramePointer { depth: 16 }),
        (5, Saved { reg: RBX, depth: 24 }),
        (end - 2, EpilogueStart),
        (end - 2, Restored(RBX)),
        (end - 1, StackPointer { depth: 8 }),
        (end - 1, Restored(RBP)),
    ];
    let start = writer.add_bytes(CHECK_CPU, &out.0, frame, SymbolScope::Compilation);
    refer_to_variable(writer, start + variable);
}

/// The bits that are asked for are zeros if the CPU does not know the question.
fn ask(out: &mut Instructions, question: Question) {
    const CPUID: [u8; 2] = [0x0f, 0xa2];
    const HAS_XGETBV: u8 = 27;
    match question {
        Question::Cpuid(leaf, subleaf) => {
            out.put_with(&[0xb8], leaf & 0x8000_0000); // mov eax, the leaf that tells the highest of this range
            out.put(&CPUID);
            out.put(&[0x31, 0xdb, 0x31, 0xc9]); // xor ebx, ebx; xor ecx, ecx
            out.put_with(&[0x3d], leaf); // cmp eax, leaf
            out.skip_if(CARRY, |out| {
                out.put_with(&[0xb8], leaf); // mov eax, leaf
                out.put_with(&[0xb9], subleaf); // mov ecx, subleaf
                out.put(&CPUID);
            });
        }
        Question::SavedRegisters => {
            out.put(&[0x31, 0xc0, 0x0f, 0xba, 0xe0 | ECX, HAS_XGETBV]); // xor eax, eax; bt ecx, HAS_XGETBV
            out.skip_if(NO_CARRY, |out| out.put(&[0x31, 0xc9, 0x0f, 0x01, 0xd0])); // xor ecx, ecx; xgetbv
        }
    }
}

fn refer_to_variable(writer: &mut Writer, offset: u64) {
    let (kind, encoding) = (RelocationKind::Relative, RelocationEncoding::X86RipRelative);
    let flags = RelocationFlags::Generic { kind, encoding, size: 32 };
    writer.references.push(Reference { offset, name: MISSING.into(), addend: -4, flags });
}

/// The opcodes of short jumps.
const CARRY: u8 = 0x72;
const NO_CARRY: u8 = 0x73;
const NOT_ZERO: u8 = 0x75;

#[derive(Default)]
struct Instructions(Vec<u8>);

impl Instructions {
    fn put(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    /// An instruction that ends in a field of 32 bits, whose offset this returns.
    fn put_with(&mut self, opcode: &[u8], field: u32) -> u64 {
        self.put(opcode);
        self.put(&field.to_le_bytes());
        self.0.len() as u64 - 4
    }

    fn skip_if(&mut self, jump: u8, skipped: impl FnOnce(&mut Instructions)) {
        self.put(&[jump, 0]);
        let start = self.0.len();
        skipped(self);
        self.0[start - 1] = (self.0.len() - start) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_feature_that_a_cpu_may_lack_is_asked_for() {
        let asked: Vec<Feature> = QUESTIONS.iter().flat_map(|(_, bits)| *bits).map(|&(feature, ..)| feature).collect();
        for &feature in Feature::ALL.iter().filter(|feature| feature.closure().has(X86_64)) {
            assert!(asked.contains(&feature) || Sse2.closure().has(feature), "{}", feature.name());
            assert!((feature as u32) < 31, "{}", feature.name());
        }
    }
}
