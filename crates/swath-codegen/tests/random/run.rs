//! The two ways to run a program, with one host function.

#![allow(unsafe_code)]

use std::arch::asm;
use swath_codegen::Code;
use swath_ir::{Argument, Buffer, FuncId, Module, Pos, Settings, Stop, TrapKind, interpret};
use swath_target::Features;

/// The result and the memory, or the trap.
pub type Outcome = Result<(u64, Vec<u8>), (TrapKind, Pos)>;

fn host(small: u64, large: u64) -> Option<u64> {
    (large % 61 != 7).then(|| large.rotate_left(9) ^ small)
}

extern "C" fn host_adapter(_context: usize, words: &mut [u64; 2]) -> u32 {
    const DEFAULT_MODE: u32 = 0x1f80;
    let stack: usize;
    // SAFETY: It only reads the stack pointer.
    unsafe { asm!("mov {}, rsp", out(reg) stack) };
    assert!(stack.is_multiple_of(16) && float_mode() == DEFAULT_MODE);
    host(words[0], words[1]).map(|result| words[0] = result).is_none().into()
}

pub fn compiled(code: &Code, mut memory: Vec<u8>) -> Outcome {
    let mut pages = memmap2::MmapMut::map_anon(code.bytes.len()).unwrap();
    pages.copy_from_slice(&code.bytes);
    for import in &code.imports {
        pages[import.offset as usize..][..8].copy_from_slice(&(host_adapter as *const () as usize).to_le_bytes());
    }
    let pages = pages.make_exec().unwrap();
    let mut result = 0;
    match call(pages.as_ptr(), memory.as_mut_ptr(), &mut result) {
        0 => Ok((result, memory)),
        status => Err(code.trap(status).map(|trap| (trap.kind, trap.pos)).expect("the status names a trap")),
    }
}

/// Calls the entry, and checks that it keeps what C says it must, even when it traps.
fn call(entry: *const u8, memory: *mut u8, result: &mut u64) -> u32 {
    const KEPT: [u64; 5] = [0x1111, 0x2222, 0x3333, 0x4444, 0x5555];
    let (mut status, [mut rbx, mut r12, mut r13, mut r14, mut r15], mode) = (0u32, KEPT, float_mode());
    // SAFETY: The generator gives the entry this signature, and keeps it inside the memory. `rbx` cannot be an operand,
    // so it is saved on the stack, twice to keep that aligned.
    unsafe {
        asm!(
            "push rbx", "push rbx", "mov rbx, rdx", "call rcx", "mov rdx, rbx", "pop rbx", "pop rbx",
            in("rcx") entry, in("rdi") memory, in("rsi") result, inout("rdx") rbx, inout("eax") status,
            inout("r12") r12, inout("r13") r13, inout("r14") r14, inout("r15") r15,
            clobber_abi("C"),
        );
    }
    assert_eq!(([rbx, r12, r13, r14, r15], float_mode()), (KEPT, mode));
    status
}

/// MXCSR without its record of exceptions.
fn float_mode() -> u32 {
    let mut mode = 0u32;
    // SAFETY: It writes the four bytes of `mode`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &mut mode) };
    mode & !0x3f
}

pub fn interpreted(module: &Module, mut memory: Vec<u8>) -> Outcome {
    let mut call = |_, args: &mut [Argument]| match args {
        [Argument::Lanes(small), Argument::Lanes(large)] => host(small[0], large[0]).map(|result| vec![result]),
        _ => unreachable!("the host function takes two numbers"),
    };
    let settings = Settings { host: Some(&mut call), ..Settings::new(Features::NONE) };
    match interpret(module, FuncId(0), vec![Argument::Memory(Buffer::Mutable(&mut memory))], settings) {
        Ok(results) => Ok((results[0][0], memory)),
        Err(Stop::Trap(kind, pos)) => Err((kind, pos)),
        Err(other) => panic!("{other:?}\n{module}"),
    }
}
