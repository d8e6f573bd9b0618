//! Compiled code, and the safe way to call it.

#![allow(unsafe_code)]

use crate::runtime::{Executable, Fault, Layout, is_cancelled, with_default_float_mode};
use crate::signature::{list, result_text};
use crate::{Arg, Arguments, Error, Function, Module, Result, Results, Scalar, Signature, Target, Trap, Type, host};
use std::{ffi::c_void, fmt, num::NonZeroU64, slice, sync::Arc};

/// A compiled function. Cloning it is cheap, and its code is freed with the last clone.
#[derive(Clone)]
pub struct Kernel(Arc<Loaded>);

struct Loaded {
    executable: Executable,
    layout: Layout,
    /// The signature again, in the form that a call reads fastest.
    parameters: Box<[Type]>,
    results: Box<[Scalar]>,
    /// Whether the call fits `FEW_WORDS`, and no slice has a fixed length.
    is_simple: bool,
    signature: Signature,
    name: String,
    target: Target,
    /// Locates traps, and keeps the host functions alive.
    module: Module,
}

/// Enough for the argument registers, and for ten words of other arguments and results.
const FEW_WORDS: usize = 24;
/// A short kernel has no poll of its own.
const REPEATS_PER_POLL: u64 = 256;

impl Kernel {
    pub(crate) fn new(function: &Function, signature: Signature, executable: Executable) -> Kernel {
        let (parameters, results, layout) = (signature.parameters(), signature.results(), Layout::new(&signature));
        let takes_words = !matches!(executable, Executable::OnDevice(_));
        Kernel(Arc::new(Loaded {
            executable,
            parameters: parameters.iter().map(|parameter| parameter.ty()).collect(),
            results: results.iter().map(|result| result.ty().element()).collect(),
            is_simple: takes_words
                && layout.results.end <= FEW_WORDS
                && parameters.iter().all(|p| p.length().is_none()),
            layout,
            signature,
            name: function.name().to_owned(),
            target: function.options.target,
            module: function.module.clone(),
        }))
    }

    /// Calls it. The types of `arguments` and of `R` are checked against its [`Signature`].
    ///
    /// An ordinary call of machine code makes no allocation, lock or system call, even if it traps; see
    /// [`Kernel::prepare`]. A kernel that recurses or has large local arrays runs on a stack of Swath's own,
    /// so it cannot overflow the thread's.
    ///
    /// The kernel and its host functions run in the default floating-point mode, whatever the thread's is.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the types, or the length of a slice that stands for an array, do not fit;
    /// nothing has run then. [`Trap`](crate::ErrorKind::Trap) if the call ends early.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a stack cannot be had, or a device fails.
    ///
    /// # Examples
    ///
    /// ```
    /// let module = swath::Module::parse("fn pick(xs: &[i64], i: usize) -> (i64, bool) { (xs[i], i == 0) }")?;
    /// let pick = module.function("pick")?.compile()?;
    /// let xs = vec![10i64, 20];
    /// assert_eq!(pick.call::<(i64, bool)>((&xs, 1usize))?, (20, false));
    ///
    /// let error = pick.call::<(i64, bool)>((&xs, 2usize)).unwrap_err();
    /// assert_eq!(error.kind(), swath::ErrorKind::Trap(swath::Trap::OutOfRange));
    /// # Ok::<(), swath::Error>(())
    /// ```
    #[inline]
    pub fn call<R: Results>(&self, mut arguments: impl Arguments) -> Result<R> {
        let loaded = &*self.0;
        loaded.check::<R>(&arguments)?;
        if !loaded.is_simple || arguments.has_buffers() {
            return loaded.call_general(arguments, 1);
        }
        let (mut words, mut places) = ([0; FEW_WORDS], loaded.layout.places.iter());
        arguments.visit(&mut |argument| place(argument, true, &mut words, &mut places));
        // SAFETY: the types have been checked, and `arguments` borrows the slices until this function returns.
        with_default_float_mode(|| unsafe { loaded.run(&mut words) })?;
        Ok(loaded.read(&words))
    }

    /// Calls it `times` times with the same arguments, which are checked only once, and returns the last results. This
    /// is for timing a kernel that takes nanoseconds. On a device, slices are copied there and back only once.
    ///
    /// # Errors
    ///
    /// Those of [`Kernel::call`]. The first trap ends the calls.
    pub fn repeat<R: Results>(&self, times: NonZeroU64, arguments: impl Arguments) -> Result<R> {
        self.0.check::<R>(&arguments)?;
        self.0.call_general(arguments, times.get())
    }

    /// Gets this thread ready for calls in real time, such as those of an audio callback.
    ///
    /// After it, an *ordinary* call on this thread makes no allocation, takes no lock and makes no system call, whether it
    /// returns, traps or is cancelled. A call is ordinary if it runs machine code with at most 32 arguments of the right
    /// types, and reaches no `#[parallel]` loop, `extern fn`, `dbg!` or allocation. A trap's [`Error`] allocates only when
    /// it is printed or asked for its location.
    ///
    /// Without it the same holds, except that a thread's first call may have to map a stack for a kernel that recurses or
    /// has large local arrays, and that in a library which was loaded at run time the system may allocate the thread's
    /// variables at its first trap.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a stack cannot be had.
    pub fn prepare(&self) -> Result<()> {
        self.0.executable.prepare()
    }

    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }

    /// What it was compiled for.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// Its address as a C function, which is valid while a clone of the kernel lives. An interpreted kernel has none,
    /// nor has one with over 100,000 pairs of slices that could overlap.
    ///
    /// A slice is a pointer and a length, or only a pointer if its length is fixed. Each result is a pointer at the
    /// end. The function returns a `u32`: 0, or a code for [`Kernel::trap`]. It traps if a `&mut` slice overlaps
    /// another, or if the thread's stack would run out. It runs on the caller's stack, in the caller's floating-point mode.
    pub fn as_ptr(&self) -> Option<*const c_void> {
        self.0.executable.c_entry().map(<*const u8>::cast)
    }

    /// The error that a nonzero return value of [`Kernel::as_ptr`]'s function stands for.
    pub fn trap(&self, code: u32) -> Option<Error> {
        self.0.executable.fault(code).map(|fault| self.0.error(fault))
    }

    /// Its machine code and constants, which are empty for an interpreted kernel. Equal input gives equal bytes,
    /// except for the addresses of host functions and of Swath's own runtime.
    pub fn code(&self) -> &[u8] {
        self.0.executable.code()
    }

    /// About how much memory it holds on to.
    pub(crate) fn bytes(&self) -> usize {
        self.0.executable.bytes() + size_of::<Loaded>()
    }
}

/// Writes `argument` to the next one or two of `places`.
#[inline(always)]
fn place(argument: &Arg<'_>, with_length: bool, words: &mut [u64], places: &mut slice::Iter<'_, u32>) {
    let mut write = |word| places.next().map(|&place| words[place as usize] = word);
    write(argument.word);
    if with_length && argument.ty.is_slice() {
        write(argument.len as u64);
    }
}

impl Loaded {
    #[inline]
    fn check<R: Results>(&self, arguments: &impl Arguments) -> Result<()> {
        let (mut count, mut fits) = (0, R::TYPES.is_none_or(|types| *types == *self.results));
        arguments.visit_types(&mut |given| {
            fits &= self.parameters.get(count).is_some_and(|wanted| wanted.accepts(given));
            count += 1;
        });
        if fits && count == self.parameters.len() { Ok(()) } else { Err(self.mismatch(arguments, R::TYPES)) }
    }

    /// The arguments have the right types.
    #[inline(never)]
    fn call_general<R: Results>(&self, mut arguments: impl Arguments, times: u64) -> Result<R> {
        let mut words = smallvec::SmallVec::<[u64; 96]>::from_elem(0, self.layout.results.end);
        let (mut parameters, mut places) = (self.signature.parameters().iter(), self.layout.places.iter());
        let mut misfit = None;
        arguments.visit(&mut |argument| {
            let Some(parameter) = parameters.next() else { return };
            if parameter.length().is_some_and(|length| length != argument.len) {
                misfit = Some(Error::usage(format!("`{parameter}` was given {} elements", argument.len)));
            }
            place(argument, parameter.length().is_none(), &mut words, &mut places);
        });
        if let Some(error) = misfit {
            return Err(error);
        }
        if let Executable::OnDevice(program) = &self.executable {
            let mut all = Vec::new();
            arguments.visit(&mut |argument| all.push(argument.detached()));
            // SAFETY: the types and lengths have been checked, and `arguments` keeps its borrows until this returns.
            let results = with_default_float_mode(|| unsafe { program.call(&self.signature, &all, times) });
            let results = results.map_err(|fault| self.error(fault))?;
            return Ok(R::read(&self.results, &results));
        } else if arguments.has_buffers() {
            return Err(Error::usage(format!("a device's buffer was passed to a kernel for `{}`", self.target)));
        }
        let words = &mut words[..];
        let mut run = |time: u64| match time % REPEATS_PER_POLL == REPEATS_PER_POLL - 1 && is_cancelled() {
            true => Err(self.error(Fault::Trap(Trap::Cancelled, swath_ir::Pos::NONE, Default::default()))),
            // SAFETY: the types and lengths have been checked, and `arguments` borrows the slices until this returns.
            false => unsafe { self.run(words) },
        };
        with_default_float_mode(|| (0..times).try_for_each(&mut run))?;
        Ok(self.read(words))
    }

    /// # Safety
    /// `words` has the size that the layout needs, and holds valid arguments.
    #[inline(always)]
    unsafe fn run(&self, words: &mut [u64]) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe { self.executable.run(&self.layout, &self.signature, words) }.map_err(|fault| self.error(fault))
    }

    #[inline]
    fn read<R: Results>(&self, words: &[u64]) -> R {
        R::read(&self.results, &words[self.layout.results.start..])
    }

    #[cold]
    fn error(&self, fault: Fault) -> Error {
        match fault {
            Fault::Trap(kind, pos, explanation) => {
                let cause = if kind == Trap::HostFailed { host::take_failure() } else { None };
                Error::trap(kind, (&self.module, pos), explanation, cause)
            }
            Fault::Other(error) => error,
        }
    }

    #[cold]
    fn mismatch(&self, arguments: &impl Arguments, results: Option<&[Scalar]>) -> Error {
        let (parameters, mut given) = (self.signature.parameters(), Vec::new());
        arguments.visit_types(&mut |ty| given.push(ty));
        let wrong = parameters.iter().zip(&given).find(|(parameter, given)| !parameter.ty().accepts(**given));
        let problem = match wrong {
            _ if given.len() != parameters.len() => format!("it was called with ({})", list(&given)),
            Some((parameter, given)) => format!("`{}` was given a `{given}`", parameter.name()),
            None => format!("the caller expects it to return `{}`", result_text(results.unwrap_or_default())),
        };
        Error::usage(format!("the kernel is `{}{}`, but {problem}", self.name, self.signature))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({}{} for {})", self.0.name, self.0.signature, self.0.target)
    }
}
