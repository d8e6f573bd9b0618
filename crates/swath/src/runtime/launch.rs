//! Stands in for the launcher of a `#[parallel]` loop, and runs the loop's task on threads.
//!
//! Code calls it as it calls a host function, with the number of chunks and then the task's other arguments.

use super::cancel::{Entries, is_cancelled};
use super::{Executable, Fault, FloatMode, Layout, arena::Scope, team};
use crate::{Signature, Threads, Trap, host};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{cell::Cell, slice};
use swath_ir::Pos;

pub struct Launcher {
    pub task: Executable,
    /// Of the loop, and so of the trap that follows a failed launch.
    pub pos: Pos,
    signature: Signature,
    layout: Layout,
}

thread_local! {
    /// Why the last launch on this thread failed, for the trap that follows.
    static FAULT: Cell<Option<Fault>> = const { Cell::new(None) };
}

/// A caller in C need not ask, so one of another kind than `reported` is left over from an earlier call.
pub fn take_fault(reported: Trap) -> Option<Fault> {
    let fault = FAULT.try_with(Cell::take).ok().flatten();
    fault.filter(|fault| reported == if let Fault::Trap(kind, ..) = fault { *kind } else { Trap::HostFailed })
}

impl Launcher {
    /// `task` takes this many pointers and `usize`s, and returns nothing.
    pub fn new(task: Executable, words: usize, pos: Pos) -> Launcher {
        let signature = Signature::of_words(words);
        Launcher { task, pos, layout: Layout::new(&signature), signature }
    }

    /// What machine code calls.
    ///
    /// # Safety
    /// `words` holds the arguments that the compiler has made for this task, whose chunks it has proved independent.
    /// It has room for a word for each kind of trap, which is how a task's trap keeps its kind for a caller in C.
    pub unsafe extern "C" fn entry(&self, words: *mut u64) -> u32 {
        // SAFETY: by this function's contract.
        let outcome = unsafe { self.launch(slice::from_raw_parts(words, self.layout.places.len())) };
        let flags = Trap::IN_CODE.map(|kind| u64::from(matches!(outcome, Err(Fault::Trap(own, ..)) if own == kind)));
        // SAFETY: by this function's contract.
        unsafe { words.cast::<[u64; Trap::IN_CODE.len()]>().write_unaligned(flags) };
        let Err(fault) = outcome else { return 0 };
        let _ = FAULT.try_with(|slot| slot.set(Some(fault)));
        flags.iter().all(|&flag| flag == 0).into()
    }

    /// # Safety
    /// As for `entry`.
    unsafe fn launch(&self, words: &[u64]) -> Result<(), Fault> {
        let run = |chunk: usize| {
            if is_cancelled() {
                return Err(Fault::Trap(Trap::Cancelled, self.pos, Default::default()));
            }
            let mut placed = SmallVec::<[u64; 40]>::from_elem(0, self.layout.results.end);
            let arguments = [chunk as u64].into_iter().chain(words[1..].iter().copied());
            self.layout.places.iter().zip(arguments).for_each(|(&place, word)| placed[place as usize] = word);
            let _scope = self.task.allocates().then(Scope::enter);
            // SAFETY: by this function's contract.
            unsafe { self.task.run(&self.layout, &self.signature, &mut placed) }
        };
        let count = words[0] as usize;
        match (count > 1).then(Threads::current).filter(|threads| threads.helpers() > 0) {
            Some(threads) => spread(threads, count, run),
            None => (0..count).try_for_each(run),
        }
    }
}

/// Fails as the first failing chunk does, whichever thread has run it. All threads take the caller's floating-point
/// mode, and are cancelled with it.
fn spread(threads: Threads, count: usize, run: impl Fn(usize) -> Result<(), Fault> + Sync) -> Result<(), Fault> {
    let (first_failed, failure) = (AtomicUsize::new(count), Mutex::new(None));
    let (mode, entries) = (FloatMode::current(), Entries::current());
    team::share(threads, count, &|chunk| {
        if chunk < first_failed.load(Relaxed)
            // SAFETY: `share` returns only when all chunks are finished.
            && let Err(fault) = unsafe { entries.adopted(|| mode.run(|| run(chunk))) }
        {
            let (cause, mut failure) = (host::take_failure(), failure.lock().unwrap_or_else(PoisonError::into_inner));
            if chunk < first_failed.fetch_min(chunk, Relaxed) {
                *failure = Some((fault, cause));
            }
        }
    });
    let Some((fault, cause)) = failure.into_inner().unwrap_or_else(PoisonError::into_inner) else { return Ok(()) };
    host::set_failure(cause);
    Err(fault)
}
