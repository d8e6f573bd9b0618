//! Rust closures as the bodies of `extern fn`s.
//!
//! Machine code and the interpreter both call one through *words*: a word for each scalar argument, an address and a
//! length for each slice. The result replaces the first.

#![allow(unsafe_code)]

use crate::arguments::for_each_tuple;
use crate::runtime::FloatMode;
use crate::signature::{list, result_text};
use crate::{Element, Error, Result, Scalar, Type};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{cell::Cell, fmt::Display, ptr, slice};
use std::{
    cell::RefCell,
    sync::{Arc, OnceLock},
};
use swath_lang::{Extern, HostType};

/// A closure that can be an `extern fn`. `Marker` is inferred.
///
/// It takes up to 16 scalars, `&[T]` and `&mut [T]`. It returns nothing or a scalar, or a `Result` of either whose
/// error can be displayed.
pub trait HostFunction<Marker>: sealed::Callable<Marker> {}

impl<F: sealed::Callable<Marker>, Marker> HostFunction<Marker> for F {}

mod sealed {
    use super::*;

    pub trait Callable<Marker>: Send + Sync + 'static {
        const PARAMETERS: &[Type];
        const RESULT: Option<Scalar>;
        /// # Safety
        /// `words` holds valid arguments of the types `PARAMETERS`, and no mutable slice among them overlaps another.
        unsafe fn call(&self, words: &[u64]) -> Result<u64, String>;
    }

    pub trait Parameter {
        const TYPE: Type;
        type Borrowed<'a>;
        /// # Safety
        /// The next words are an argument of this type, which may be borrowed for `'a`.
        unsafe fn read<'a>(words: &mut slice::Iter<'_, u64>) -> Self::Borrowed<'a>;
    }

    pub trait Outcome {
        const RESULT: Option<Scalar>;
        fn into_word(self) -> Result<u64, String>;
    }
}
use sealed::{Callable, Outcome, Parameter};

type Erased = dyn Fn(&[u64]) -> Result<u64, String> + Send + Sync;

pub(crate) struct Host {
    pub name: String,
    pub parameters: Box<[Type]>,
    pub result: Option<Scalar>,
    /// Has the contract of `Callable::call`.
    function: Box<Erased>,
}

thread_local! {
    /// Why the last host function on this thread failed, for the trap that follows.
    static FAILURE: Cell<Option<String>> = const { Cell::new(None) };
}

/// What `dbg!` calls. Each thread puts its own lines together.
pub(crate) fn printer() -> &'static Arc<Host> {
    thread_local!(static PRINTER: RefCell<swath_ir::Printer> = RefCell::default());
    let print = |is_text: bool, word: u64| PRINTER.with_borrow_mut(|printer| printer.take(is_text, word));
    static HOST: OnceLock<Arc<Host>> = OnceLock::new();
    HOST.get_or_init(|| Arc::new(Host::new(swath_ir::PRINT, print)))
}

pub(crate) fn take_failure() -> Option<String> {
    FAILURE.try_with(Cell::take).ok().flatten()
}

pub(crate) fn set_failure(cause: Option<String>) {
    let _ = FAILURE.try_with(|failure| failure.set(cause));
}

impl Host {
    pub fn new<Marker, F: Callable<Marker>>(name: &str, function: F) -> Host {
        // SAFETY: only `Host::call` calls this closure, and has the same contract.
        let function = Box::new(move |words: &[u64]| unsafe { function.call(words) });
        Host { name: name.to_owned(), parameters: F::PARAMETERS.into(), result: F::RESULT, function }
    }

    pub fn raw(
        name: &str,
        parameters: &[Type],
        result: Option<Scalar>,
        function: impl Fn(&[u64]) -> Result<u64, String> + Send + Sync + 'static,
    ) -> Host {
        // Code relies on a `bool` being 0 or 1, and on zeros above a narrow value.
        let tidy = move |word| result.map_or(0, |scalar| crate::Value::from_bits(scalar, word).to_bits());
        let function = Box::new(move |words: &[u64]| function(words).map(tidy));
        Host { name: name.to_owned(), parameters: parameters.into(), result, function }
    }

    /// Refuses a declaration with another signature. Code may call a host only after this.
    pub fn check(&self, declared: &Extern) -> Result<()> {
        let same = |(ty, declared): (&Type, &HostType)| Type::of(declared) == Some(*ty);
        let result = declared.result.map(Scalar::of);
        if self.parameters.len() == declared.parameters.len()
            && self.parameters.iter().zip(&declared.parameters).all(same)
            && self.result == result
        {
            return Ok(());
        }
        Err(Error::usage(format!(
            "`{}` is declared as `fn({}) -> {}`, but the host supplied `fn({}) -> {}`",
            self.name,
            list(&declared.parameters),
            result_text(result.as_slice()),
            list(&self.parameters),
            result_text(self.result.as_slice()),
        )))
    }

    /// The number of words that the arguments take.
    fn word_count(&self) -> usize {
        self.parameters.iter().map(|ty| 1 + usize::from(ty.is_slice())).sum()
    }

    /// The result's word, or `None` if the function failed. It never unwinds.
    ///
    /// The function runs on the thread's own stack, and cannot change the floating-point mode of the kernel.
    ///
    /// # Safety
    /// As for `Callable::call`.
    pub unsafe fn call(&self, words: &[u64]) -> Option<u64> {
        let _restore = FloatMode::current().restored_on_drop();
        let outcome = swath_stack::on_thread(|| catch_unwind(AssertUnwindSafe(|| (self.function)(words))));
        let cause = match outcome {
            Ok(Ok(word)) => return Some(word),
            Ok(Err(error)) => format!("`{}` returned an error: {error}", self.name),
            Err(payload) => {
                let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
                format!("`{}` panicked: {}", self.name, text.unwrap_or("(no message)"))
            }
        };
        set_failure(Some(cause));
        None
    }

    /// What machine code calls.
    ///
    /// # Safety
    /// As for `Callable::call`. If the function has a result, `words` has room for it.
    pub unsafe extern "C" fn entry(&self, words: *mut u64) -> u32 {
        // SAFETY: by this function's contract.
        unsafe {
            match self.call(slice::from_raw_parts(words, self.word_count())) {
                None => return 1,
                Some(word) if self.result.is_some() => words.write(word),
                Some(_) => {}
            }
        }
        0
    }
}

fn next(words: &mut slice::Iter<'_, u64>) -> u64 {
    words.next().copied().unwrap_or_default()
}

/// An empty slice may have any address in a kernel, but not in Rust.
fn next_slice<T>(words: &mut slice::Iter<'_, u64>) -> *mut [T] {
    let (address, len) = (next(words) as usize, next(words) as usize);
    let start = if len == 0 { ptr::dangling_mut() } else { ptr::with_exposed_provenance_mut(address) };
    ptr::slice_from_raw_parts_mut(start, len)
}

impl<T: Element> Parameter for T {
    const TYPE: Type = Type::Scalar(T::SCALAR);
    type Borrowed<'a> = T;

    unsafe fn read<'a>(words: &mut slice::Iter<'_, u64>) -> Self::Borrowed<'a> {
        T::from_word(next(words))
    }
}

impl<T: Element> Parameter for &[T] {
    const TYPE: Type = Type::Slice(T::SCALAR);
    type Borrowed<'a> = &'a [T];

    unsafe fn read<'a>(words: &mut slice::Iter<'_, u64>) -> Self::Borrowed<'a> {
        // SAFETY: by this function's contract.
        unsafe { &*next_slice(words) }
    }
}

impl<T: Element> Parameter for &mut [T] {
    const TYPE: Type = Type::SliceMut(T::SCALAR);
    type Borrowed<'a> = &'a mut [T];

    unsafe fn read<'a>(words: &mut slice::Iter<'_, u64>) -> Self::Borrowed<'a> {
        // SAFETY: by this function's contract.
        unsafe { &mut *next_slice(words) }
    }
}

impl Outcome for () {
    const RESULT: Option<Scalar> = None;

    fn into_word(self) -> Result<u64, String> {
        Ok(0)
    }
}

impl<T: Element> Outcome for T {
    const RESULT: Option<Scalar> = Some(T::SCALAR);

    fn into_word(self) -> Result<u64, String> {
        Ok(self.into().to_bits())
    }
}

impl<T: Outcome, E: Display> Outcome for Result<T, E> {
    const RESULT: Option<Scalar> = T::RESULT;

    fn into_word(self) -> Result<u64, String> {
        self.map_err(|error| error.to_string())?.into_word()
    }
}

macro_rules! callable {
    ($($name:ident $index:tt)*) => {
        // The first `Fn` lets the types be inferred. The second keeps the closure from holding on to a slice.
        impl<Closure, Out: Outcome, $($name: Parameter),*> Callable<fn($($name),*) -> Out> for Closure
        where
            Closure: Fn($($name),*) -> Out + Fn($($name::Borrowed<'_>),*) -> Out + Send + Sync + 'static,
        {
            const PARAMETERS: &[Type] = &[$($name::TYPE),*];
            const RESULT: Option<Scalar> = Out::RESULT;

            #[allow(unused_unsafe, unused_variables, unused_mut, clippy::unused_unit)]
            unsafe fn call(&self, words: &[u64]) -> Result<u64, String> {
                fn apply<Out, $($name),*>(closure: impl Fn($($name),*) -> Out, arguments: ($($name,)*)) -> Out {
                    closure($(arguments.$index),*)
                }
                let mut words = words.iter();
                // SAFETY: by this function's contract. The borrows end with the call.
                let arguments = unsafe { ($($name::read(&mut words),)*) };
                apply(self, arguments).into_word()
            }
        }
    };
}

for_each_tuple!(callable);
