//! Stands in for a convention on the systems where Swath only interprets.

pub const IS_KNOWN: bool = false;
pub const GENERAL: usize = 0;
pub const FLOAT: usize = 0;

pub struct Caller;

impl Caller {
    pub fn new(_parameters: impl Iterator<Item = crate::Scalar>) -> Caller {
        Caller
    }

    /// # Safety
    /// It is never reached, since no code can be loaded here.
    pub unsafe fn call(&self, _entry: *const u8, _words: *mut u64, _stack_words: usize) -> u32 {
        unreachable!()
    }
}
