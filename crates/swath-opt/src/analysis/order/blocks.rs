//! Finds the accesses that walk down neighbouring columns of a matrix, as the jammed rows of a transposition do.
//!
//! ```text
//! for j in 0..n { out[j * n + i] = a[j]; out[j * n + i + 1] = b[j]; }      with `f64`, a block of two columns
//! ```
//!
//! The reads of a block are made at the first of them, and the writes at the last.

use super::Stream;
use crate::analysis::{MAX_FIELDS, Plan, Role, square_side};
use smallvec::SmallVec;
use swath_ir::Value;

/// Gives the accesses of each block their role. The loop has no check, exit or inner loop.
pub(super) fn find(plan: &mut Plan, accesses: &[Stream]) {
    let source = plan.source;
    let is_free = |plan: &Plan, access: &Stream| {
        let is_far = access.uniformity.stride().is_none_or(|stride| stride.abs() > MAX_FIELDS);
        is_far && !access.site.is_conditional && plan.roles.get(access.site.value) == Role::Plain
    };
    for first in accesses {
        let elem = source.ty(source.arg(first.site.value, 0)).elem();
        let Some(side) = square_side(elem).filter(|_| is_free(plan, first)) else { continue };
        let column = |gap: u32| {
            let is_there = |other: &Stream| {
                other.writes == first.writes && other.address.minus(&first.address) == Some(gap.into())
            };
            accesses.iter().position(|other| is_there(other) && is_free(plan, other))
        };
        let Some(members) = (0..side).map(column).collect::<Option<SmallVec<[usize; 4]>>>() else { continue };
        let due = if first.writes { members.iter().max() } else { members.iter().min() };
        let Some(&due) = due.filter(|&&due| can_gather(plan, accesses, &members, due)) else { continue };
        let mut columns = [Value::NONE; 4];
        members.iter().zip(&mut columns).for_each(|(&member, column)| *column = accesses[member].site.value);
        for &member in &members {
            plan.roles
                .set(accesses[member].site.value, Role::Block { columns, side: side as u8, is_due: member == due });
        }
    }
}

/// Whether each of `members` may move to the place `due`.
fn can_gather(plan: &Plan, accesses: &[Stream], members: &[usize], due: usize) -> bool {
    let is_independent = plan.source.node(plan.label).hints.independent;
    members.iter().all(|&member| {
        let own = &accesses[member];
        let is_rival = |&(k, other): &(usize, &Stream)| {
            !members.contains(&k) && (own.writes || other.writes) && other.root.interferes(own.root)
        };
        // Only where iterations are independent is it enough to keep the order within each.
        accesses.iter().enumerate().filter(is_rival).all(|(k, other)| {
            let is_passed = (member.min(due)..=member.max(due)).contains(&k);
            is_independent && (!is_passed || other.address.minus(&own.address).is_some_and(|gap| gap != 0))
        })
    })
}
