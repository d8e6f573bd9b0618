//! The last words that machine code has noted on this thread, on its way to a trap: the details, and then the status.

use std::cell::Cell;
use swath_codegen::Details;
use swath_ir::Explanation;

thread_local! {
    static NOTED: Cell<[usize; Details::MOST_WORDS]> = const { Cell::new([0; _]) };
}

/// # Safety
/// `word` can be read.
pub unsafe fn note(word: *mut usize) -> bool {
    let mut noted = NOTED.get();
    noted.copy_within(1.., 0);
    // SAFETY: by this function's contract.
    noted[Details::MOST_WORDS - 1] = unsafe { word.read() };
    NOTED.set(noted);
    false
}

/// For the trap that has returned `status`. Its numbers are left out if it was not this thread's last to have any.
pub fn explain(details: &Details, status: u32) -> Explanation {
    let [words @ .., last] = NOTED.get();
    details.explain((last as u32 == status).then_some(&words[..]))
}

/// In a library that was loaded at run time, the first use of a thread's variables may allocate them.
pub fn prepare() {
    std::hint::black_box(NOTED.get());
}
