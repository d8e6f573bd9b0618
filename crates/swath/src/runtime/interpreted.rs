//! A kernel that is interpreted.
use super::Fault;
use crate::Signature;
pub struct Interpreted;
impl Interpreted {
    pub fn stack_bytes(&self) -> usize {
        0
    }
    pub fn bytes(&self) -> usize {
        0
    }
    pub unsafe fn run(&self, _: &Signature, _: &mut [u64]) -> Result<(), Fault> {
        Ok(())
    }
}
