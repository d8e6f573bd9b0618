//! Stopping calls.

use crate::boundary::{attempt, handle, release, required};
use crate::error::swath_error;
use std::ffi::c_void;
use swath::Canceller;

/// Stops calls from another thread, or from a signal handler. Any number of threads may use it at once.
pub struct swath_canceller(Canceller);

/// Makes a canceller that has not been cancelled.
#[unsafe(no_mangle)]
pub extern "C" fn swath_canceller_new() -> *mut swath_canceller {
    handle(swath_canceller(Canceller::new()))
}

/// Calls `work(context)`, which must not leave by `longjmp` or an exception. The kernels that it calls on this thread
/// return SWATH_CANCELLED soon after swath_canceller_cancel, and the threads of their `#[parallel]` loops stop too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_canceller_run(
    canceller: Option<&swath_canceller>,
    work: Option<unsafe extern "C" fn(context: *mut c_void)>,
    context: *mut c_void,
) -> Option<Box<swath_error>> {
    attempt(|| {
        let (canceller, work) = (required(canceller, "canceller")?, required(work, "work")?);
        // SAFETY: by the header's contract.
        canceller.0.run(|| unsafe { work(context) });
        Ok(())
    })
}

/// Stops the calls inside swath_canceller_run, those that start later included. It does not wait for them, and is
/// async-signal-safe.
#[unsafe(no_mangle)]
pub extern "C" fn swath_canceller_cancel(canceller: Option<&swath_canceller>) {
    canceller.inspect(|canceller| canceller.0.cancel());
}

/// Takes back swath_canceller_cancel, so that the canceller can be used again.
#[unsafe(no_mangle)]
pub extern "C" fn swath_canceller_reset(canceller: Option<&swath_canceller>) {
    canceller.inspect(|canceller| canceller.0.reset());
}

/// Frees a canceller. No swath_canceller_run with it may be in progress.
#[unsafe(no_mangle)]
pub extern "C" fn swath_canceller_free(canceller: Option<Box<swath_canceller>>) {
    release(canceller);
}
