//! Tells machine code how much stack its thread has. `stack_check.rs` in `swath-codegen` has the contract.

use super::system;
use std::{cell::Cell, mem::MaybeUninit};
use swath_codegen::STACK_MARGIN_BYTES;

pub extern "C" fn check(budget_limit: usize, need: usize, here: usize, limit: &mut MaybeUninit<usize>) -> u32 {
    let lowest = swath_stack::floor().unwrap_or_else(|| threads_floor(here)).saturating_add(need);
    limit.write(lowest.max(budget_limit));
    (lowest > here).into()
}

/// It is 0 if `here` lies in some other stack, such as a coroutine's.
fn threads_floor(here: usize) -> usize {
    thread_local!(static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) });
    let (low, size) = BOUNDS.get().unwrap_or_else(system::stack_bounds);
    BOUNDS.set(Some((low, size)));
    if here.wrapping_sub(low) < size { low + system::STACK_GUARD_BYTES + STACK_MARGIN_BYTES.min(size / 4) } else { 0 }
}
