//! An ordinary call makes no allocation, lock or system call, whether it returns, traps or is cancelled.

use crate::{allocator, function};
use swath::{Canceller, ErrorKind, Kernel, Trap};

/// Does what `what` says: nothing wrong, a bad index, a failed assertion, endless recursion or an endless loop.
const SOURCE: &str = "
    fn deep(n: u32) -> u32 { if n == 0 { 0 } else { deep(n - 1) * 3 + 1 } }
    fn f(ys: &mut [f32], what: u32) -> u32 {
        for i in 0..ys.len() + (what == 1) as usize { ys[i] = (ys[i] * 0.5).sin(); }
        assert!(what != 2, \"what is {}\", what);
        while what == 4 {}
        deep(if what == 3 { u32::MAX } else { 5 })
    }";

const OUTCOMES: [Option<Trap>; 5] =
    [None, Some(Trap::OutOfRange), Some(Trap::AssertionFailed), Some(Trap::StackExhausted), Some(Trap::Cancelled)];

fn kernel() -> Option<Kernel> {
    let options = swath::Options::new().stack_budget(64 << 10).unwrap();
    Some(function(SOURCE).options(options).compile().unwrap()).filter(|kernel| !kernel.target().is_interpreter())
}

/// Whether every call ends as it should.
fn call_in_every_way(kernel: &Kernel, canceller: &Canceller) -> bool {
    (0u32..).zip(OUTCOMES).all(|(what, trap)| {
        if trap == Some(Trap::Cancelled) {
            canceller.cancel();
        }
        let error = canceller.run(|| kernel.call::<u32>((&mut [1.0f32; 40], what))).err();
        canceller.reset();
        let numbers = error.as_ref().and_then(swath::Error::index_and_length);
        error.map(|error| error.kind()) == trap.map(ErrorKind::Trap) && numbers == (what == 1).then_some((40, 40))
    })
}

#[test]
fn an_ordinary_call_allocates_nothing() {
    let (Some(kernel), canceller) = (kernel(), Canceller::new()) else { return };
    let calls = move || {
        kernel.prepare().unwrap();
        let before = allocator::allocations();
        (call_in_every_way(&kernel, &canceller), allocator::allocations() - before)
    };
    assert_eq!(std::thread::spawn(calls).join().unwrap(), (true, 0));
}

/// Several threads call at once, so a lock would be contended, and would make a system call too. The first one that a
/// thread makes ends it, before it can report. An emulator cannot pass on that rule.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn an_ordinary_call_makes_no_system_call() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    const THREADS: usize = 3;
    static PASSED: AtomicUsize = AtomicUsize::new(0);

    let kernel = kernel().unwrap();
    let start = |_| {
        let (kernel, canceller) = (kernel.clone(), Canceller::new());
        std::thread::spawn(move || {
            kernel.prepare().unwrap();
            let mut steps =
                [libc::sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: libc::SECCOMP_RET_KILL_THREAD }];
            let filter = libc::sock_fprog { len: 1, filter: steps.as_mut_ptr() };
            // SAFETY: the system copies the filter. The thread ends at its next system call, and nothing borrows from it.
            unsafe {
                assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize), 0);
                assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const filter), 0);
                PASSED.fetch_add((0..300).all(|_| call_in_every_way(&kernel, &canceller)).into(), SeqCst);
                libc::getppid();
            }
            unreachable!("the filter lets no system call pass");
        })
    };
    for thread in (0..THREADS).map(start).collect::<Vec<_>>() {
        // SAFETY: nothing else joins the thread. Rust's `join` would look for its result.
        unsafe {
            libc::pthread_join(std::os::unix::thread::JoinHandleExt::into_pthread_t(thread), std::ptr::null_mut())
        };
    }
    assert_eq!(PASSED.load(SeqCst), THREADS);
}
