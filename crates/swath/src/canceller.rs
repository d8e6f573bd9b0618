//! The handle with which calls are stopped.

use crate::{Function, runtime::Signal};
use std::sync::Arc;

/// Stops calls from another thread, or from a signal handler. Its clones are the same handle.
///
/// A kernel that is called inside [`Canceller::run`] ends with [`Trap::Cancelled`](crate::Trap::Cancelled) soon after
/// [`Canceller::cancel`]: mostly within microseconds, on all the threads of its `#[parallel]` loops. A call that is about
/// to finish may still do so. Other calls go on, even those of the same kernel.
///
/// ```
/// use swath::{Canceller, ErrorKind, Trap};
///
/// let endless = swath::Module::parse("fn endless() { loop {} }")?.function("endless")?.compile()?;
/// let canceller = Canceller::new();
/// let timer = canceller.clone();
/// std::thread::spawn(move || {
///     std::thread::sleep(std::time::Duration::from_millis(10));
///     timer.cancel();
/// });
/// let error = canceller.run(|| endless.call::<()>(())).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Trap(Trap::Cancelled));
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<Signal>);

impl Canceller {
    /// One that has not been cancelled.
    pub fn new() -> Canceller {
        Canceller::default()
    }

    /// Runs `work`. This handle can stop the kernels that it calls on this thread, through [`Kernel::as_ptr`](crate::Kernel::as_ptr) too.
    ///
    /// Any number of threads may run inside one handle. Where runs are nested, each of their handles stops the call.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        self.0.run(None, work)
    }

    /// Like [`Canceller::run`], but the kernel only pauses when it is cancelled, and calls `confirm` on this thread. If that
    /// returns `false`, the handle is reset and the kernel goes on. If it panics, the kernel stops.
    ///
    /// This is for a host that can decide only on the calling thread, as Python does when it runs its signal handlers.
    pub fn run_confirming<T>(&self, confirm: impl Fn() -> bool, work: impl FnOnce() -> T) -> T {
        self.0.run(Some(&confirm), work)
    }

    /// Stops the calls inside [`Canceller::run`], those that start later included. It does not wait for them, takes no lock
    /// and allocates nothing.
    pub fn cancel(&self) {
        self.0.raise();
    }

    /// Whether it has been cancelled since it was made or last reset.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_raised()
    }

    /// Takes back [`Canceller::cancel`], so that the handle can be used again.
    pub fn reset(&self) {
        self.0.lower();
    }
}

impl Function {
    /// Changes only [`Options::cancellable`](crate::Options::cancellable) among the options.
    #[must_use]
    pub fn cancellable(mut self, is_cancellable: bool) -> Function {
        self.options.is_cancellable = is_cancellable;
        self
    }
}
