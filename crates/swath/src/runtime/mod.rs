//! Runs what the compiler has made: machine code where that is tested, and input IR anywhere.

#![allow(unsafe_code)]

pub mod arena;
mod cancel;
mod convention;
mod cores;
mod float_mode;
#[cfg(feature = "gdb")]
mod gdb;
mod interpreted;
mod launch;
mod notes;
mod pages;
pub mod pool;
pub mod stack;
mod stack_check;
mod stubs;
mod system;
mod team;

pub use cancel::{Signal, is_cancelled};
pub use convention::Layout;
pub use cores::Cores;
pub use float_mode::{FloatMode, with_default_float_mode};
pub use interpreted::Interpreted;

use crate::host::Host;
use crate::{Error, Function, Result, Signature, Trap};
use launch::Launcher;
use pages::Pages;
use std::{io, slice, sync::Arc};
use swath_codegen::{Code, NOTE, SHOULD_STOP, SMALL_STACK_BYTES, STACK_CHECK, STACK_MARGIN_BYTES};
use swath_ir::{Explanation, FuncId, Pos};

/// Whether machine code can be run here.
pub const HAS_JIT: bool = system::HAS_CODE_PAGES && convention::IS_KNOWN;

/// The checked body of each `extern fn` that a kernel may call.
pub type Hosts = Vec<(FuncId, Arc<Host>)>;

pub enum Executable {
    Native(Native),
    Interpreted(Box<Interpreted>),
    OnDevice(Box<crate::on_device::Program>),
}

pub struct Native {
    /// It comes first, to be dropped before the pages.
    #[cfg(feature = "gdb")]
    _registration: Option<gdb::Registration>,
    /// It points into the pages, so it is dropped first.
    _function_table: system::FunctionTable,
    pages: Pages,
    /// Where in the pages a call starts whose slices are known not to overlap, and where one from C does.
    entry: usize,
    c_entry: Option<usize>,
    /// The size of the stack that it needs for itself, if it needs one.
    own_stack: Option<usize>,
    /// Without its bytes.
    code: Box<Code>,
    /// From `entry` on.
    len: usize,
    allocates: bool,
    /// The code holds their addresses.
    launchers: Box<[Launcher]>,
}

/// Why a call gave no result.
pub enum Fault {
    Trap(Trap, Pos, Explanation),
    Other(Error),
}

/// Succeeds if the system lets this process run code that it has made.
pub fn check_executable_memory() -> Result<()> {
    publish(&[]).map(drop)
}

fn publish(code: &[u8]) -> Result<Pages> {
    Pages::publish(code).map_err(|error| {
        Error::unavailable(match error.kind() {
            io::ErrorKind::PermissionDenied => format!(
                "this system forbids executable memory: {error}; {}, or compile ahead of time with `swath build`, or \
                 choose the target `interp`",
                system::HOW_TO_ALLOW
            ),
            _ => format!("cannot get executable memory: {error}"),
        })
    })
}

impl Executable {
    /// Links `code` to the host functions, which must outlive the result, and makes it executable.
    pub fn load(function: &Function, mut code: Code, host: &dyn Fn(&str) -> *const Host) -> Result<Executable> {
        let mut bytes = std::mem::take(&mut code.bytes);
        let (mut launchers, mut launched) = (Vec::new(), Vec::new());
        for task in std::mem::take(&mut code.tasks) {
            launchers.push(Launcher::new(Executable::load(function, task.code, host)?, task.words, task.pos));
            launched.push(task.launcher);
        }
        let launchers: Box<[Launcher]> = launchers.into();
        for import in &code.imports {
            let slot = match launched.iter().position(|&launcher| launcher == import.function) {
                Some(k) => [Launcher::entry as *const () as usize, (&raw const launchers[k]).expose_provenance()],
                None if import.function == STACK_CHECK => [stack_check::check as *const () as usize, 0],
                None if import.function == NOTE => stubs::note(),
                None if import.function == SHOULD_STOP => stubs::should_stop(),
                None if let Some(entry) = arena::import(&import.name) => [entry as usize, 0],
                None => [Host::entry as *const () as usize, host(&import.name).expose_provenance()],
            };
            let slot = slot.map(usize::to_ne_bytes).concat();
            bytes[import.offset as usize..][..slot.len()].copy_from_slice(&slot);
        }
        let (len, prefix) = (bytes.len(), code.prefix());
        let entry = prefix.len();
        // A call from C would have no `Scope`.
        let allocates = arena::is_used_by(&code);
        let c_entry = code.overlap_checks.as_ref().filter(|_| !allocates).map(|checks| entry - checks.len());
        bytes.splice(..0, prefix);
        let mut pages = publish(&bytes)?;
        let (start, table) = (pages.start().wrapping_add(entry), code.function_table.clone());
        // SAFETY: the pages hold the code from `entry` on, with its table, and outlive the registration.
        let _function_table = unsafe { system::FunctionTable::register(start, table) }
            .map_err(|error| Error::unavailable(format!("cannot register unwind data: {error}")))?;
        let own_stack = (code.stack_bytes > SMALL_STACK_BYTES).then(|| code.stack_bytes as usize + STACK_MARGIN_BYTES);
        #[cfg(feature = "gdb")]
        let _registration = function.options.gdb.then(|| {
            gdb::Registration::new(function, &Code { bytes: bytes.split_off(entry), ..code.clone() }, start.addr())
        });
        if function.options.perf_map {
            // The map has no times in it, so an address can have only one name.
            pages.reserve_for_ever();
            crate::perf::announce(function, start.addr(), &code.functions)?;
        }
        (code.overlap_checks, code.positions, code.inner_loops) = Default::default();
        Ok(Executable::Native(Native {
            #[cfg(feature = "gdb")]
            _registration,
            _function_table,
            pages,
            entry,
            c_entry,
            own_stack,
            code: Box::new(code),
            len,
            allocates,
            launchers,
        }))
    }

    /// # Safety
    /// `layout` and `signature` are this code's, and `words` holds valid arguments for them.
    #[inline]
    pub unsafe fn run(&self, layout: &Layout, signature: &Signature, words: &mut [u64]) -> Result<(), Fault> {
        // SAFETY: by this function's contract. The compiler has checked every access against those arguments.
        unsafe {
            match self {
                Executable::Native(native @ Native { own_stack: None, .. }) => native.run(layout, words),
                _ => self.run_on_own_stack(layout, signature, words),
            }
        }
    }

    /// # Safety
    /// As for `run`.
    #[inline(never)]
    unsafe fn run_on_own_stack(&self, layout: &Layout, signature: &Signature, words: &mut [u64]) -> Result<(), Fault> {
        // SAFETY: by this function's contract.
        let outcome = unsafe {
            match self {
                Executable::Native(native) => {
                    stack::with_bytes(native.own_stack.unwrap_or_default(), || native.run(layout, words))
                }
                Executable::Interpreted(interpreted) => {
                    stack::with_room_for(&interpreted.module, || interpreted.run(layout, signature, words))
                }
                Executable::OnDevice(_) => unreachable!("a device takes arguments, not words"),
            }
        };
        outcome.map_err(Fault::Other)?
    }

    /// Does on this thread what its first call, or its first trap, would have to.
    pub fn prepare(&self) -> Result<()> {
        notes::prepare();
        stack_check::check(0, 0, 0, &mut std::mem::MaybeUninit::uninit());
        self.native().and_then(|native| native.own_stack).map_or(Ok(()), |bytes| stack::with_bytes(bytes, || ()))
    }

    fn native(&self) -> Option<&Native> {
        if let Executable::Native(native) = self { Some(native) } else { None }
    }

    /// Whether its machine code must run in an `arena::Scope`.
    pub fn allocates(&self) -> bool {
        self.native().is_some_and(|native| native.allocates)
    }

    pub fn c_entry(&self) -> Option<*const u8> {
        self.native().and_then(|native| Some(native.at(native.c_entry?)))
    }

    pub fn fault(&self, status: u32) -> Option<Fault> {
        self.native()?.fault(status)
    }

    pub fn code(&self) -> &[u8] {
        let Some(native) = self.native() else { return &[] };
        let first = native.c_entry.unwrap_or(native.entry);
        // SAFETY: the pages are readable, hold that many bytes, and never change.
        unsafe { slice::from_raw_parts(native.at(first), native.entry - first + native.len) }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Executable::Native(native) => {
                let tasks: usize = native.launchers.iter().map(|launcher| launcher.task.bytes()).sum();
                let sites = size_of_val(&native.code.traps[..]) + size_of_val(&native.code.details[..]);
                native.pages.bytes() + sites + tasks
            }
            Executable::Interpreted(interpreted) => interpreted.bytes(),
            Executable::OnDevice(program) => program.bytes(),
        }
    }
}

impl Native {
    #[inline]
    fn at(&self, offset: usize) -> *const u8 {
        self.pages.start().wrapping_add(offset)
    }

    /// # Safety
    /// As for `Executable::run`, and the stack has room.
    #[inline]
    unsafe fn run(&self, layout: &Layout, words: &mut [u64]) -> Result<(), Fault> {
        let (start, places) = (words.as_mut_ptr(), &layout.places[layout.places.len() - layout.results.len()..]);
        // SAFETY: by this function's contract, by which `words` also has all the places of `layout`.
        let status = unsafe {
            for (&place, result) in places.iter().zip(layout.results.clone()) {
                start.add(place as usize).write(start.add(result).expose_provenance() as u64);
            }
            layout.call(self.at(self.entry), start)
        };
        match status {
            0 => Ok(()),
            status => Err(self.fault(status).expect("code returns only the statuses of its own traps")),
        }
    }

    #[cold]
    fn fault(&self, status: u32) -> Option<Fault> {
        let trap = self.code.trap(status)?;
        let (kind, is_launch) = (Trap::of(trap.kind), self.launchers.iter().any(|each| each.pos == trap.pos));
        let explanation = trap.details.map(|details| notes::explain(&self.code.details[details as usize], status));
        let own = Fault::Trap(kind, trap.pos, explanation.unwrap_or_default());
        is_launch.then(|| launch::take_fault(kind)).flatten().or(Some(own))
    }
}
