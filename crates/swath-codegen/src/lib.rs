//! From lowered, legal IR to machine code.
//!
//! Each function goes through three steps: `lower` selects instructions into basic blocks, `allocate` gives them
//! registers, and `emit` encodes them in the order that `layout` chose. `link` joins the results. Each instruction
//! set's folder implements `Backend`, and the traits that it needs.
//!
//! This crate is internal to Swath and promises no compatibility. It knows neither source syntax nor operations that
//! are not legal.

mod aarch64;
mod allocate;
mod arm;
mod armv7;
mod assembler;
mod backend;
mod calls;
mod code;
mod cold_paths;
mod data;
mod emit;
mod frame;
mod layout;
mod link;
#[cfg(feature = "listing")]
mod listing;
mod lower;
mod machine;
#[cfg(feature = "object")]
mod object_file;
mod overlap;
mod pseudo;
mod stack_check;
mod tasks;
mod unwind;
mod x86;

pub use code::{Code, Detail, Details, Import, Line, Linkage, Symbol, Task, Trap};
pub use cold_paths::{NOTE, SHOULD_STOP};
#[cfg(feature = "object")]
pub use object_file::{UNSUPPORTED_CPU, debugger_file, object_file};
pub use overlap::MAX_SLICE_PAIRS;
pub use stack_check::{SMALL_STACK_BYTES, STACK_CHECK, STACK_MARGIN_BYTES};

use std::sync::Arc;
use swath_ir::{Error, Module};
use swath_target::{Arch, System, Target};

/// Compiles function 0 of `module`, and all that it calls.
pub fn compile(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    let has_tasks = options.linkage == Linkage::Jit && module.functions.iter().any(|f| f.attributes.launches);
    if has_tasks { tasks::compile(module, target, options) } else { compile_whole(module, target, options) }
}

fn compile_whole(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    match target.arch {
        Arch::X86_64 => backend::compile::<x86::X86>(module, target, options),
        Arch::Aarch64 => backend::compile::<aarch64::Aarch64>(module, target, options),
        Arch::Armv7 => backend::compile::<armv7::Armv7>(module, target, options),
        Arch::OpenCl => unreachable!("OpenCL has a back end of its own"),
    }
}

/// Disassembles `code`.
#[cfg(feature = "listing")]
pub fn listing(code: &Code) -> Vec<Line> {
    match code.arch {
        Arch::X86_64 => x86::listing(code),
        Arch::Aarch64 => aarch64::listing(code),
        Arch::Armv7 => armv7::listing(code),
        Arch::OpenCl => unreachable!("OpenCL has a back end of its own"),
    }
}

/// The largest stack frame of one function.
pub const MAX_FRAME_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub linkage: Linkage,
    /// Whose C convention the entry and the host functions have. It must support the target's architecture.
    pub system: System,
    /// How many bytes of stack a call may take, counted from entry, before recursion traps. Above 2 GiB it is 2 GiB.
    pub stack_budget: usize,
    /// Whether the entry checks what a caller in C may have got wrong: overlapping slices, and too small a stack.
    pub distrusts_caller: bool,
    /// Whether the code is to be described by `debugger_file`.
    pub is_for_debugger: bool,
    /// The 8- and 16-bit parameters of host functions that are signed, each by the function's name and its own place.
    /// With `Linkage::Object` these are sign-extended, and the others zero-extended, as C expects.
    pub signed_host_params: Vec<(Arc<str>, usize)>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            linkage: Linkage::Jit,
            system: System::Linux,
            stack_budget: 1 << 20,
            distrusts_caller: false,
            is_for_debugger: false,
            signed_host_params: Vec::new(),
        }
    }
}
