//! Runs what the compiler has made: machine code where that is tested, and input IR anywhere.

#![allow(unsafe_code)]

mod interpreted;
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), path = "no_pages.rs")]
mod pages;
pub mod stack;

pub use interpreted::Interpreted;

use crate::host::Host;
use crate::{Error, Result, Signature, Trap};
use pages::Pages;
use std::{ptr, sync::Arc};
use swath_codegen::Code;
use swath_ir::{FuncId, Pos};

/// Whether machine code can be run here.
pub const HAS_JIT: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

/// What any thread is trusted to have left, as it would be for a call of a Rust function.
const SMALL_STACK_BYTES: u64 = 16 << 10;
/// What a host function gets on a stack of Swath's own, when the kernel has used up its budget.
const HOST_STACK_BYTES: usize = 8 << 20;

/// The checked body of each `extern fn` that a kernel may call.
pub type Hosts = Vec<(FuncId, Arc<Host>)>;

pub enum Executable {
    Native(Native),
    Interpreted(Box<Interpreted>),
}

pub struct Native {
    pages: Pages,
    /// Takes the arguments as words, and calls the entry.
    adapter: unsafe extern "C" fn(*mut u64) -> u32,
    /// The size of the stack that it needs for itself, if it needs one.
    own_stack: Option<usize>,
    /// Without its bytes.
    code: Code,
    len: usize,
}

/// Why a call gave no result.
pub enum Fault {
    Trap(Trap, Pos),
    Other(Error),
}

impl Executable {
    /// Links `code` to the host functions, which must outlive the result, and makes it executable.
    pub fn load(mut code: Code, host: impl Fn(&str) -> *const Host, stack_budget: usize) -> Result<Executable> {
        let mut bytes = std::mem::take(&mut code.bytes);
        for import in &code.imports {
            let slot = [Host::entry as *const () as usize, host(&import.name).expose_provenance()];
            let slot = slot.map(usize::to_ne_bytes).concat();
            bytes[import.offset as usize..][..slot.len()].copy_from_slice(&slot);
        }
        let refused = |error| Error::unavailable(format!("cannot get executable memory: {error}"));
        let pages = Pages::publish(&bytes).map_err(refused)?;
        let offset = code.adapter.expect("code for the JIT has an adapter");
        // SAFETY: the back end has put a function of this type there, which is called only while `pages` lives.
        let adapter = unsafe {
            std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut u64) -> u32>(pages.start().add(offset as usize))
        };
        let own_stack = match code.stack_bytes {
            Some(..=SMALL_STACK_BYTES) => None,
            Some(bytes) => Some(bytes as usize + HOST_STACK_BYTES),
            None => Some(stack_budget + HOST_STACK_BYTES),
        };
        (code.positions, code.inner_loops) = (Vec::new(), Vec::new());
        Ok(Executable::Native(Native { pages, adapter, own_stack, code, len: bytes.len() }))
    }

    /// # Safety
    /// `words` starts with valid arguments for `signature`, which is this code's, and words for the results follow.
    #[inline]
    pub unsafe fn run(&self, signature: &Signature, words: &mut [u64]) -> Result<(), Fault> {
        // SAFETY: by this function's contract. The compiler has checked every access against those arguments.
        unsafe {
            match self {
                Executable::Native(native @ Native { own_stack: None, .. }) => native.run(words),
                _ => self.run_on_own_stack(signature, words),
            }
        }
    }

    /// # Safety
    /// As for `run`.
    #[inline(never)]
    unsafe fn run_on_own_stack(&self, signature: &Signature, words: &mut [u64]) -> Result<(), Fault> {
        let bytes = match self {
            Executable::Native(native) => native.own_stack.unwrap_or_default(),
            Executable::Interpreted(_) => HOST_STACK_BYTES,
        };
        // SAFETY: by this function's contract.
        let run = || unsafe {
            match self {
                Executable::Native(native) => native.run(words),
                Executable::Interpreted(interpreted) => interpreted.run(signature, words),
            }
        };
        stack::with_bytes(bytes, run).map_err(Fault::Other)?
    }

    fn native(&self) -> Option<&Native> {
        if let Executable::Native(native) = self { Some(native) } else { None }
    }

    pub fn entry(&self) -> Option<*const u8> {
        self.native().map(|native| native.pages.start())
    }

    pub fn fault(&self, status: u32) -> Option<Fault> {
        self.native()?.fault(status)
    }

    pub fn code(&self) -> &[u8] {
        // SAFETY: the pages are readable, hold that many bytes, and never change.
        self.native().map_or(&[], |native| unsafe { &*ptr::slice_from_raw_parts(native.pages.start(), native.len) })
    }

    pub fn bytes(&self) -> usize {
        match self {
            Executable::Native(native) => native.len.next_multiple_of(4096) + size_of_val(&native.code.traps[..]),
            Executable::Interpreted(interpreted) => interpreted.bytes(),
        }
    }
}

impl Native {
    /// # Safety
    /// As for `Executable::run`, and the stack has room.
    #[inline]
    unsafe fn run(&self, words: &mut [u64]) -> Result<(), Fault> {
        // SAFETY: by this function's contract.
        match unsafe { (self.adapter)(words.as_mut_ptr()) } {
            0 => Ok(()),
            status => Err(self.fault(status).expect("code returns only the statuses of its own traps")),
        }
    }

    #[cold]
    fn fault(&self, status: u32) -> Option<Fault> {
        self.code.trap(status).map(|trap| Fault::Trap(Trap::of(trap.kind), trap.pos))
    }
}
