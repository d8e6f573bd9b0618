//! The two ways to run a program, with one host function.

#![allow(unsafe_code)]

/// `call` calls the entry, and checks that it keeps what C says it must, even when it traps.
#[cfg_attr(target_arch = "x86_64", path = "machine/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "machine/aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "machine/armv7.rs")]
mod machine;

use machine::{DEFAULT_MODE, call, float_mode, host_address, is_stack_aligned};
use swath_codegen::Code;
use swath_ir::{Argument, Buffer, FuncId, Module, Pos, Settings, Stop, TrapKind, interpret};
use swath_target::{Features, System};

/// The result and the memory, or the trap.
pub type Outcome = Result<(u64, Vec<u8>), (TrapKind, Pos)>;

fn host(small: u64, large: u64) -> Option<u64> {
    (large % 61 != 7).then(|| large.rotate_left(9) ^ small)
}

fn host_adapter(words: &mut [u64; 2]) -> u32 {
    assert!(is_stack_aligned() && float_mode() == DEFAULT_MODE);
    host(words[0], words[1]).map(|result| words[0] = result).is_none().into()
}

pub fn compiled(code: &Code, system: System, mut memory: Vec<u8>) -> Outcome {
    let mut pages = memmap2::MmapMut::map_anon(code.bytes.len()).unwrap();
    pages.copy_from_slice(&code.bytes);
    for import in &code.imports {
        let address = host_address(system).to_le_bytes();
        pages[import.offset as usize..][..address.len()].copy_from_slice(&address);
    }
    let pages = pages.make_exec().unwrap();
    let mut result = 0;
    match call(system, pages.as_ptr(), memory.as_mut_ptr(), &mut result) {
        0 => Ok((result, memory)),
        status => Err(code.trap(status).map(|trap| (trap.kind, trap.pos)).expect("the status names a trap")),
    }
}

pub fn interpreted(module: &Module, features: Features, mut memory: Vec<u8>) -> Outcome {
    let mut call = |_, args: &mut [Argument]| match args {
        [Argument::Lanes(small), Argument::Lanes(large)] => host(small[0], large[0]).map(|result| vec![result]),
        _ => unreachable!("the host function takes two numbers"),
    };
    let settings = Settings { host: Some(&mut call), ..Settings::new(features) };
    match interpret(module, FuncId(0), vec![Argument::Memory(Buffer::Mutable(&mut memory))], settings) {
        Ok(results) => Ok((results[0][0], memory)),
        Err(Stop::Trap(kind, pos, _)) => Err((kind, pos)),
        Err(other) => panic!("{other:?}\n{module}"),
    }
}
