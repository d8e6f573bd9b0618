//! How to compile.

use crate::{Error, Result, Target};
use std::sync::atomic::{AtomicU8, Ordering};
use swath_opt::PASSES;

/// The settings of one compilation. All of them are part of a [`Cache`](crate::Cache)'s key.
///
/// ```
/// let options = swath::Options::new().target("interp".parse()?).step_limit(1000);
/// let endless = swath::Module::parse("fn f() { loop {} }")?.function("f")?.options(options).compile()?;
/// assert_eq!(endless.call::<()>(()).unwrap_err().kind(), swath::ErrorKind::Trap(swath::Trap::StepLimit));
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use = "`Options` are a value: their methods return changed ones"]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) stack_budget: u32,
    pub(crate) optimizer: swath_opt::Options,
    pub(crate) step_limit: u64,
    pub(crate) is_cancellable: bool,
    #[cfg(feature = "opencl")]
    pub(crate) device: Option<crate::opencl::Device>,
    pub(crate) perf_map: bool,
    pub(crate) gdb: bool,
}

impl Options {
    /// The stack that a call may use unless [`Options::stack_budget`] says otherwise: 4 MiB.
    pub const DEFAULT_STACK_BUDGET: usize = 4 << 20;
    const LARGEST_STACK_BUDGET: usize = 1 << 30;

    /// Every optimization, for [`Target::native`].
    pub fn new() -> Options {
        Options {
            target: Target::native(),
            stack_budget: Options::DEFAULT_STACK_BUDGET as u32,
            optimizer: swath_opt::Options::default(),
            step_limit: u64::MAX,
            is_cancellable: true,
            #[cfg(feature = "opencl")]
            device: None,
            perf_map: PERF_MAP.is_on(),
            gdb: cfg!(feature = "gdb") && GDB.is_on(),
        }
    }

    /// Chooses the instruction set, or the interpreter.
    pub fn target(self, target: Target) -> Options {
        Options { target, ..self }
    }

    /// Chooses [`Target::opencl`], on this device instead of the [preferred](crate::opencl::Device::preferred) one.
    #[cfg(feature = "opencl")]
    pub fn device(self, device: crate::opencl::Device) -> Options {
        Options { target: Target::opencl(), device: Some(device), ..self }
    }

    /// Sets how many bytes of stack a call may use, counted from its entry, before it traps. At most 1 GiB is allowed.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if `bytes` is more than that.
    pub fn stack_budget(self, bytes: usize) -> Result<Options> {
        if bytes > Options::LARGEST_STACK_BUDGET {
            return Err(Error::usage(format!("a stack budget of {bytes} bytes is over the limit of 1 GiB")));
        }
        Ok(Options { stack_budget: bytes as u32, ..self })
    }

    /// Makes the interpreter trap after this many calls and loop iterations. Machine code has no such limit.
    pub fn step_limit(self, steps: u64) -> Options {
        Options { step_limit: steps, ..self }
    }

    /// With `false`, machine code has no polls, and a [`Canceller`](crate::Canceller) stops it only between the chunks of a
    /// `#[parallel]` loop. That saves a few instructions for each loop.
    pub fn cancellable(self, is_cancellable: bool) -> Options {
        Options { is_cancellable, ..self }
    }

    /// Sets how much work, in scalar instructions, a `#[parallel]` loop must have before other threads get a share. The
    /// default is about a million, and suits threads that must be woken. It can change how a float sum is grouped.
    pub fn thread_threshold(mut self, instructions: u32) -> Options {
        self.optimizer.threaded_work = Some(instructions);
        self
    }

    /// Makes it a compile error if a vector operation would be done one lane at a time.
    pub fn forbid_lane_by_lane(mut self, forbid: bool) -> Options {
        self.optimizer.forbid_lane_by_lane = forbid;
        self
    }

    /// Names the kernel for the `perf` profiler, in `/tmp/perf-PID.map`. It is off unless the environment variable
    /// `SWATH_PERF_MAP` is `1`. A named kernel's memory is freed as usual, but its addresses are never used again.
    pub fn perf_map(self, write: bool) -> Options {
        Options { perf_map: write, ..self }
    }

    /// Tells gdb the kernel's name, frames and lines, for its backtraces and breakpoints. It is off unless the environment
    /// variable `SWATH_GDB` is `1`. The instructions stay the same.
    #[cfg(feature = "gdb")]
    pub fn gdb(self, tell: bool) -> Options {
        Options { gdb: tell, ..self }
    }

    /// Switches off one of [`Options::optional_passes`], to find out which pass causes something.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if there is no such pass.
    pub fn skip_pass(mut self, pass: &str) -> Result<Options> {
        let is_optional = self.optimizer.disable(pass);
        if is_optional { Ok(self) } else { Err(Error::unknown("optional pass", pass, Options::optional_passes())) }
    }

    /// The names of the optimizer's passes, in order. They may change between releases.
    pub fn passes() -> impl Iterator<Item = &'static str> {
        PASSES.iter().map(|pass| pass.name)
    }

    /// The passes without which the code is still correct.
    pub fn optional_passes() -> impl Iterator<Item = &'static str> {
        swath_opt::OPTIONAL.iter().copied()
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::new()
    }
}

static PERF_MAP: Variable = Variable::new("SWATH_PERF_MAP");
static GDB: Variable = Variable::new("SWATH_GDB");

/// An environment variable that switches something on. It is read once, and without a lock that a `fork` could leave locked.
struct Variable {
    name: &'static str,
    state: AtomicU8,
}

impl Variable {
    const UNREAD: u8 = 2;

    const fn new(name: &'static str) -> Variable {
        Variable { name, state: AtomicU8::new(Variable::UNREAD) }
    }

    fn is_on(&self) -> bool {
        if self.state.load(Ordering::Relaxed) == Variable::UNREAD {
            let is_set = std::env::var_os(self.name).is_some_and(|value| !value.is_empty() && value != "0");
            self.state.store(is_set.into(), Ordering::Relaxed);
        }
        self.state.load(Ordering::Relaxed) == 1
    }
}
