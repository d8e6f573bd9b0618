//! Finds recursion through `#[inline(always)]`.

use super::Lowerer;
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use std::collections::VecDeque;
use swath_ir::{Demand, FuncId};

/// A call by name. One in a closure counts for the function around it.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: FuncId,
    pub to: FuncId,
    pub span: Span,
}

impl Lowerer<'_, '_> {
    pub(super) fn refuse_inline_cycles(&self) -> Result<()> {
        let functions = &self.module.functions;
        let is_always = |index: &usize| functions[*index].attributes.inline == Demand::Always;
        if !(0..functions.len()).any(|index| is_always(&index)) {
            return Ok(());
        }
        let mut callers = vec![Vec::new(); functions.len()];
        let mut callees = vec![0; functions.len()];
        for edge in &self.calls {
            callers[edge.to.0 as usize].push(*edge);
            callees[edge.from.0 as usize] += 1;
        }
        // Peeling off the functions that call nothing leaves those that reach a cycle: in most programs, none.
        let mut leaves: Vec<usize> = (0..functions.len()).filter(|&index| callees[index] == 0).collect();
        while let Some(leaf) = leaves.pop() {
            for caller in callers[leaf].iter().map(|edge| edge.from.0 as usize) {
                callees[caller] -= 1;
                leaves.extend((callees[caller] == 0).then_some(caller));
            }
        }
        let mut suspects = (0..functions.len()).filter(|index| is_always(index) && callees[*index] > 0);
        let Some(cycle) = suspects.find_map(|start| shortest_cycle(start, &callers)) else { return Ok(()) };
        let name = |id: FuncId| &*self.module[id].name;
        let path: Vec<&str> = cycle.iter().map(|edge| name(edge.from)).chain([name(cycle[0].from)]).collect();
        let message = format!("`{}` is `#[inline(always)]`, but it is recursive: {}", path[0], path.join(" -> "));
        let error = mistake(cycle[0].span, message).help("remove the attribute, or turn the recursion into a loop");
        Err(cycle[1..].iter().take(8).fold(error, |error, edge| {
            error.note(edge.span, format!("`{}` calls `{}`", name(edge.from), name(edge.to)))
        }))
    }
}

/// The calls that lead from `start` back to it, in order.
fn shortest_cycle(start: usize, callers: &[Vec<Edge>]) -> Option<Vec<Edge>> {
    let mut onward: Vec<Option<Edge>> = vec![None; callers.len()];
    let mut open = VecDeque::from([start]);
    while onward[start].is_none() {
        for edge in &callers[open.pop_front()?] {
            let caller = edge.from.0 as usize;
            if onward[caller].is_none() {
                onward[caller] = Some(*edge);
                open.push_back(caller);
            }
        }
    }
    let next = |edge: &Edge| onward[edge.to.0 as usize].filter(|_| edge.to.0 as usize != start);
    Some(std::iter::successors(onward[start], next).collect())
}
