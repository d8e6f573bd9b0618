//! Compiled code, and the safe way to call it.

#![allow(unsafe_code)]

use crate::arguments::Form;
use crate::arrays::Accepted;
use crate::flatten::{self, Parts, Scratch, place};
use crate::results::sealed::Wanted;
use crate::runtime::{Executable, Fault, Layout, arena::Scope, is_cancelled, with_default_float_mode};
use crate::signature::{list, result_text};
use crate::{
    Arg, Arguments, DynamicArray, Error, Function, Module, Result, Results, Signature, Target, Trap, Type, host,
};
use std::{ffi::c_void, fmt, iter, num::NonZeroU64, sync::Arc};

/// A compiled function. Cloning it is cheap, and its code is freed with the last clone.
#[derive(Clone)]
pub struct Kernel(Arc<Loaded>);

struct Loaded {
    executable: Executable,
    layout: Layout,
    /// The signature again, in the form that a call reads fastest.
    parameters: Box<[Type]>,
    results: Box<[Type]>,
    /// Whether the call fits `FEW_WORDS`, has only scalars and slices of any length, and allocates nothing.
    is_simple: bool,
    /// Whether a call needs a `Scope`.
    uses_arena: bool,
    /// One for each parameter.
    accepted: Box<[Accepted]>,
    signature: Signature,
    /// What the code takes, unless that is `signature`.
    flat: Option<Signature>,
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
        let (parameters, results) = (signature.parameters(), signature.results());
        let flat = (!signature.is_plain()).then(|| signature.flat());
        let layout = Layout::new(flat.as_ref().unwrap_or(&signature));
        let uses_arena = executable.allocates() || results.iter().any(|result| !result.ty().is_plain());
        let takes_words = !matches!(executable, Executable::OnDevice(_));
        Kernel(Arc::new(Loaded {
            executable,
            parameters: parameters.iter().map(|parameter| parameter.ty()).collect(),
            results: results.iter().map(|result| result.ty()).collect(),
            is_simple: takes_words
                && flat.is_none()
                && !uses_arena
                && layout.results.end <= FEW_WORDS
                && parameters.iter().all(|p| p.length().is_none()),
            uses_arena,
            accepted: parameters.iter().map(|_| Accepted::default()).collect(),
            layout,
            signature,
            flat,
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
    /// [`Usage`](crate::ErrorKind::Usage) if the types, the layout of a record, the strides of a view, or the length of a
    /// slice that stands for a fixed array, do not fit; nothing has run then.
    /// [`Trap`](crate::ErrorKind::Trap) if the call ends early.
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
        Ok(R::read(&loaded.results, &words[loaded.layout.results.start..], &mut iter::empty()))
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
    /// nor has one that allocates, or has over 100,000 pairs of slices that could overlap.
    ///
    /// A slice is a pointer and a length, or only a pointer if its length is fixed. Each result is a pointer at the
    /// end. The function returns a `u32`: 0, or a code for [`Kernel::trap`]. It traps if a `&mut` slice overlaps
    /// another, or if the thread's stack would run out. It runs on the caller's stack, in the caller's floating-point mode.
    ///
    /// A slice of records, a view and a slice of slices are passed in parts, which "Flat arguments" in the manual of
    /// the command lists.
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

impl Loaded {
    #[inline]
    fn check<R: Results>(&self, arguments: &impl Arguments) -> Result<()> {
        let (mut count, mut fits) = (0, self.gives::<R>());
        arguments.visit_types(&mut |given| {
            fits &= self.parameters.get(count).is_some_and(|wanted| wanted.accepts(given));
            count += 1;
        });
        if fits && count == self.parameters.len() { Ok(()) } else { Err(self.mismatch(arguments, R::WANTED)) }
    }

    #[inline]
    fn gives<R: Results>(&self) -> bool {
        match R::WANTED {
            Wanted::Any => true,
            Wanted::Scalars => self.results.iter().all(|ty| ty.is_plain()),
            Wanted::Types(types, items) => {
                let fits = |k: usize| types[k].is_plain() || self.signature.results()[k].item().check(items[k]).is_ok();
                *types == *self.results && (0..types.len()).all(fits)
            }
        }
    }

    /// The arguments have the right types.
    #[inline(never)]
    fn call_general<R: Results>(&self, mut arguments: impl Arguments, times: u64) -> Result<R> {
        let is_on_device = matches!(self.executable, Executable::OnDevice(_));
        if arguments.has_buffers() && !is_on_device {
            return Err(Error::usage(format!("a device's buffer was passed to a kernel for `{}`", self.target)));
        }
        let is_bitcode = self.module.program().bitcode().is_some();
        let mut scratch = Scratch::new(matches!(self.executable, Executable::Native(_)) && !is_bitcode);
        let mut rows = 0;
        arguments.visit(&mut |argument| rows += if let Form::Rows(_) = argument.form { argument.len } else { 0 });
        scratch.reserve_rows(rows);

        let mut words = smallvec::SmallVec::<[u64; 96]>::new();
        words.resize(self.layout.results.end, 0);
        let (words, mut for_device) = (&mut words[..], Vec::new());
        let mut parts =
            Parts { words, places: self.layout.places.iter(), for_device: is_on_device.then_some(&mut for_device) };
        let (mut parameters, mut fits) = (self.signature.parameters().iter().zip(&self.accepted), Ok(()));
        arguments.visit(&mut |argument| {
            if let (Some((parameter, accepted)), Ok(())) = (parameters.next(), &fits) {
                // SAFETY: the types have been checked.
                fits = unsafe { scratch.flatten(parameter, accepted, argument, &mut parts) };
            }
        });
        fits?;

        // SAFETY: the arguments have been checked, and they and `scratch` live until this function returns.
        let outcome = with_default_float_mode(|| unsafe { self.run_repeatedly(words, &for_device, times) });
        // SAFETY: `arguments` keeps its borrows.
        unsafe { scratch.write_back() };
        if is_bitcode {
            let mut parameters = self.signature.parameters().iter();
            // SAFETY: each argument has been accepted, and this function owns them.
            arguments.visit(&mut |argument| _ = parameters.next().map(|it| unsafe { flatten::tidy(it, argument) }));
        }
        Ok(R::read(&self.results, &words[self.layout.results.start..], &mut outcome?.into_iter()))
    }

    /// Leaves the words of the scalar results where the layout has the first result, and returns the arrays.
    ///
    /// # Safety
    /// As for `run`. A device's arguments are in `for_device`.
    unsafe fn run_repeatedly(&self, words: &mut [u64], for_device: &[Arg], times: u64) -> Result<Vec<DynamicArray>> {
        let results = self.layout.results.clone();
        if let Executable::OnDevice(program) = &self.executable {
            // SAFETY: by this function's contract.
            let given = unsafe { program.call(self.flat(), for_device, times) }.map_err(|fault| self.error(fault))?;
            words[results].copy_from_slice(&given);
            return Ok(Vec::new());
        }
        for time in 1..=times {
            if time % REPEATS_PER_POLL == 0 && is_cancelled() {
                return Err(self.error(Fault::Trap(Trap::Cancelled, swath_ir::Pos::NONE, Default::default())));
            }
            let scope = self.uses_arena.then(Scope::enter);
            // SAFETY: by this function's contract.
            unsafe { self.run(words) }?;
            if let Some(scope) = scope.as_ref().filter(|_| time == times) {
                return flatten::take_arrays(self.signature.results(), &mut words[results], scope);
            }
        }
        Ok(Vec::new())
    }

    /// # Safety
    /// `words` has the size that the layout needs, and holds valid arguments.
    #[inline(always)]
    unsafe fn run(&self, words: &mut [u64]) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe { self.executable.run(&self.layout, self.flat(), words) }.map_err(|fault| self.error(fault))
    }

    #[inline]
    fn flat(&self) -> &Signature {
        self.flat.as_ref().unwrap_or(&self.signature)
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
    fn mismatch(&self, arguments: &impl Arguments, results: Wanted) -> Error {
        let (parameters, mut given) = (self.signature.parameters(), Vec::new());
        arguments.visit_types(&mut |ty| given.push(ty));
        let wrong = parameters.iter().zip(&given).find(|(parameter, given)| !parameter.ty().accepts(**given));
        let problem = match wrong {
            _ if given.len() != parameters.len() => format!("it was called with ({})", list(&given)),
            Some((parameter, given)) => format!("`{}` was given a `{given}`", parameter.name()),
            None if let Wanted::Types(types, items) = results => {
                let wanted: Vec<_> = types.iter().zip(items).map(|(ty, item)| ty.with_item(item)).collect();
                let mut pairs = self.signature.results().iter().zip(items).filter(|(it, _)| !it.ty().is_plain());
                let why = pairs.find_map(|(result, item)| result.item().check(item).err());
                let why = why.map(|why| format!(": {why}")).unwrap_or_default();
                format!("the caller expects it to return `{}`{why}", result_text(&wanted))
            }
            None => "`Values` takes no array; use `Vec<Output>`".into(),
        };
        Error::usage(format!("the kernel is `{}{}`, but {problem}", self.name, self.signature))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({}{} for {})", self.0.name, self.0.signature, self.0.target)
    }
}
