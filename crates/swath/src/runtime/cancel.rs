//! How a running call learns that it is to stop.
//!
//! A thread *enters* a [`Signal`] for as long as its calls are to heed it. Machine code knows nothing of that: its polls
//! read [`PENDING`], the count of entries into signals that are raised. So a call pays nothing to find its signal, and only
//! asks [`should_stop`] while some call in the process is being stopped. All of this takes no lock and no allocation.

use super::FloatMode;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static PENDING: AtomicU32 = AtomicU32::new(0);
static NEVER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The innermost entry of this thread, or of the thread that it is helping.
    static CURRENT: Cell<*const Entry> = const { Cell::new(ptr::null()) };
}

#[derive(Debug, Default)]
pub struct Signal {
    /// 1 while it is raised. Machine code may watch it.
    is_raised: AtomicU32,
    /// Twice the count of entries, plus 1 while they are counted in `PENDING`.
    entries: AtomicU32,
}

/// One thread's stay in a signal.
pub struct Entry {
    signal: *const Signal,
    /// Decides whether the calls really stop. Only the thread that has entered may ask it.
    confirm: Option<*const dyn Fn() -> bool>,
    is_confirmed: AtomicU32,
    /// The address of that thread's `CURRENT`.
    thread: usize,
    outer: *const Entry,
}

impl Signal {
    pub fn raise(&self) {
        self.is_raised.store(1, SeqCst);
        let before = self.entries.fetch_or(1, SeqCst);
        if before & 1 == 0 {
            PENDING.fetch_add(before / 2, SeqCst);
        }
    }

    pub fn lower(&self) {
        self.is_raised.store(0, SeqCst);
        let before = self.entries.fetch_and(!1, SeqCst);
        if before & 1 == 1 {
            PENDING.fetch_sub(before / 2, SeqCst);
        }
        // Another thread may have raised it in between.
        if self.is_raised() {
            self.raise();
        }
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(SeqCst) != 0
    }

    /// Runs `work` inside it.
    pub fn run<T>(&self, confirm: Option<&dyn Fn() -> bool>, work: impl FnOnce() -> T) -> T {
        // SAFETY: only the lifetime changes, and the entry is left before this function returns.
        let confirm =
            confirm.map(|it| unsafe { std::mem::transmute::<&dyn Fn() -> bool, *const dyn Fn() -> bool>(it) });
        let entry =
            Entry { signal: self, confirm, is_confirmed: AtomicU32::new(0), thread: thread(), outer: CURRENT.get() };
        let _leave = Leave(self, CURRENT.replace(&raw const entry));
        if self.entries.fetch_add(2, SeqCst) & 1 == 1 {
            PENDING.fetch_add(1, SeqCst);
        }
        work()
    }
}

struct Leave<'a>(&'a Signal, *const Entry);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        CURRENT.set(self.1);
        if self.0.entries.fetch_sub(2, SeqCst) & 1 == 1 {
            PENDING.fetch_sub(1, SeqCst);
        }
    }
}

fn thread() -> usize {
    CURRENT.with(|current| ptr::from_ref(current).addr())
}

/// The entries of a thread, for the threads that help it with a `#[parallel]` loop.
#[derive(Clone, Copy)]
pub struct Entries(*const Entry);

// SAFETY: other threads only read an entry's atomics and the fields that never change.
unsafe impl Sync for Entries {}

impl Entries {
    pub fn current() -> Entries {
        Entries(CURRENT.get())
    }

    /// Whether their thread must look for a raised signal even while it waits.
    pub fn need_their_thread(self) -> bool {
        self.iter().any(|entry| entry.confirm.is_some())
    }

    /// Runs `work`, which does not unwind, inside these entries.
    ///
    /// # Safety
    /// Their thread does not leave them before this returns.
    pub unsafe fn adopted<T>(self, work: impl FnOnce() -> T) -> T {
        let own = CURRENT.replace(self.0);
        let result = work();
        CURRENT.set(own);
        result
    }

    fn iter<'a>(self) -> impl Iterator<Item = &'a Entry> {
        // SAFETY: an entry outlives its time as `CURRENT`, and its outer ones outlive it.
        std::iter::successors(unsafe { self.0.as_ref() }, |entry| unsafe { entry.outer.as_ref() })
    }
}

impl Entry {
    fn signal(&self) -> &Signal {
        // SAFETY: `Signal::run` borrows it for longer than the entry lives.
        unsafe { &*self.signal }
    }

    /// The word that is not 0 if this thread has to look closer.
    fn watched(&self) -> &AtomicU32 {
        if self.confirm.is_some() && self.thread != thread() { &self.is_confirmed } else { &self.signal().is_raised }
    }

    fn stops(&self) -> bool {
        let is_raised = self.watched().load(SeqCst) != 0;
        let Some(confirm) = self.confirm.filter(|_| is_raised && self.is_confirmed.load(SeqCst) == 0) else {
            return is_raised;
        };
        // It is lowered first, so that it can be raised again while the host decides.
        self.signal().lower();
        let (_restore, inner) = (FloatMode::current().restored_on_drop(), CURRENT.replace(ptr::null()));
        // SAFETY: `Signal::run` borrows it for longer than the entry lives, and this is the thread that it came from.
        let ask = || catch_unwind(AssertUnwindSafe(unsafe { &*confirm })).unwrap_or(true);
        let stops = swath_stack::on_thread(|| FloatMode::DEFAULT.run(ask));
        CURRENT.set(inner);
        if stops {
            self.is_confirmed.store(1, SeqCst);
            self.signal().raise();
        }
        stops
    }
}

/// Whether this thread's call is to stop now.
#[inline]
pub fn is_cancelled() -> bool {
    PENDING.load(SeqCst) != 0 && Entries::current().iter().any(Entry::stops)
}

/// What a poll reads, until `should_stop` has given it something better.
pub fn first_watched() -> usize {
    PENDING.as_ptr().expose_provenance()
}

/// What a poll asks once its word is not 0.
///
/// # Safety
/// `word` holds 0, or the distance from itself to a place where the polling function keeps the address that it watches.
pub unsafe fn should_stop(word: *mut usize) -> bool {
    let mut entries = Entries::current().iter();
    let watched = match (entries.next(), entries.next()) {
        (None, _) => &NEVER,
        (Some(only), None) => only.watched(),
        _ => &PENDING,
    };
    // SAFETY: by this function's contract. The polling function returns before its thread leaves the entry.
    unsafe {
        if let distance @ 1.. = word.read() {
            word.byte_add(distance).write(watched.as_ptr().expose_provenance());
        }
    }
    Entries::current().iter().any(Entry::stops)
}
