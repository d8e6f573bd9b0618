//! A proof that an allocation is right, which shares nothing with the allocator but the lists of operands.
//!
//! Each operand must keep to its constraints. And from each input, every path must lead back, through moves and the
//! arguments of jumps, to the instruction that defines that value in that place. Where structure shows that all paths
//! meet the same write, the search goes straight there, so the proof takes about linear time and covers every function.

use super::Allocation;
use super::liveness::{Liveness, Operand};
use crate::machine::{Body, Exit, Home, Reg, Role, members};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Register(u32),
    Slot(u32),
    Constant(u32),
}

/// The events are numbered in the order of the blocks. That number is their *time*.
#[derive(Clone, Copy)]
enum Event {
    /// A block starts, and defines its parameters.
    Entry,
    Copy {
        from: Place,
    },
    /// A register gets a new value, or with `Reg::NONE` is destroyed.
    Define(Reg),
}

/// That `place` holds `value` in `block`, just before `time`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Claim {
    place: Place,
    value: u32,
    block: usize,
    time: usize,
}

pub fn check<I>(body: &Body<I>, liveness: &Liveness, assigned: &[Reg], allocation: &Allocation) -> Result<(), String> {
    let mut history = History { births: vec![0; body.kinds.len()], ..History::default() };
    let (mut claims, mut moves) = (Vec::new(), allocation.moves.iter().peekable());
    for block in 0..body.blocks.len() {
        body.list(body.blocks[block].params)
            .iter()
            .for_each(|param| history.births[param.index()] = history.events.len());
        history.events.push((Event::Entry, block));
        for point in body.points(block).range() {
            while let Some(found) = moves.next_if(|found| found.point as usize == point) {
                let (to, from) = (place(body, found.to)?, place(body, found.from)?);
                if matches!(to, Place::Constant(_)) || !(found.to.is_physical() || found.from.is_physical()) {
                    return Err(format!("no instruction does {found:?}"));
                }
                history.write(to, Event::Copy { from }, block);
            }
            let here = &liveness.points[point];
            let operands =
                liveness.operands_at(point as u32).iter().zip(assigned[here.operands.range()].iter().copied());
            check_constraints(operands.clone(), allocation).map_err(|fault| format!("at point {point}, {fault}"))?;
            for (input, reg) in operands.clone().filter(|(operand, _)| !operand.role.is_def()) {
                claims.push(Claim { place: place(body, reg)?, value: input.reg.0, block, time: history.events.len() });
            }
            members(here.clobbers)
                .for_each(|reg| history.write(Place::Register(reg.0), Event::Define(Reg::NONE), block));
            for (result, reg) in operands.filter(|(operand, _)| operand.role.is_def()) {
                history.births[result.reg.index()] = history.events.len();
                history.write(Place::Register(reg.0), Event::Define(result.reg), block);
            }
        }
        history.ends.push(history.events.len());
    }
    if let Some(found) = moves.next() {
        return Err(format!("{found:?} is out of order"));
    }
    prove(body, &history, claims)
}

fn place<I>(body: &Body<I>, reg: Reg) -> Result<Place, String> {
    match body.homes[reg.index()] {
        Home::None if reg.is_physical() => Ok(Place::Register(reg.0)),
        Home::None => Err(format!("{reg:?} has no home")),
        Home::Slot(offset) => Ok(Place::Slot(offset)),
        _ => Ok(Place::Constant(reg.0)),
    }
}

fn check_constraints<'a>(
    operands: impl Iterator<Item = (&'a Operand, Reg)> + Clone,
    allocation: &Allocation,
) -> Result<(), String> {
    let inputs = || operands.clone().filter(|(operand, _)| !operand.role.is_def());
    if inputs().filter(|(input, reg)| !reg.is_physical() && input.role != Role::Anywhere).count() > 1 {
        return Err("two inputs are in memory".into());
    }
    for (operand, reg) in operands.clone() {
        let may_be_memory = operand.role.memory_bytes().is_some() || operand.role == Role::Anywhere;
        if !(if reg.is_physical() { operand.allowed & allocation.used & reg.bit() != 0 } else { may_be_memory }) {
            return Err(format!("{:?} may not be in {reg:?}", operand.reg));
        }
        if operand.role.is_def() {
            let sharing = || inputs().filter(|&(_, other)| other == reg);
            let is_tied = |(input, _): (&Operand, Reg)| input.role.is_tied();
            let may_share = operand.role == Role::Def && (sharing().any(is_tied) || !inputs().any(is_tied));
            let is_alone = operands.clone().filter(|&(other, found)| other.role.is_def() && found == reg).count() == 1;
            if !is_alone || !(may_share || sharing().count() == 0) {
                return Err(format!("{reg:?} is shared"));
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct History {
    /// Each with its block.
    events: Vec<(Event, usize)>,
    /// The times at which each place is written.
    writes: FxHashMap<Place, Vec<usize>>,
    /// The time at which each value is defined; 0 for a constant.
    births: Vec<usize>,
    /// The time after each block.
    ends: Vec<usize>,
}

impl History {
    fn write(&mut self, place: Place, event: Event, block: usize) {
        self.writes.entry(place).or_default().push(self.events.len());
        self.events.push((event, block));
    }
}

fn prove<I>(body: &Body<I>, history: &History, mut claims: Vec<Claim>) -> Result<(), String> {
    let (graph, mut seen) = (Graph::new(body), FxHashSet::default());
    while let Some(claim @ Claim { place, value, block, time }) = claims.pop() {
        if place == Place::Constant(value) || !seen.insert(claim) {
            continue;
        }
        let fault = || Err(format!("{:?} is not in {place:?} in block {block}", Reg(value)));
        let writes = history.writes.get(&place).map_or(&[][..], Vec::as_slice);
        let (earlier, later) = writes.split_at(writes.partition_point(|&write| write < time));
        let birth = history.births[value as usize];
        let Some(&last_write) = earlier.last().filter(|_| birth < time) else { return fault() };
        let latest = last_write.max(birth);
        let (event, source) = history.events[latest];
        let at_end_of = |block: usize, value| Claim { place, value, block, time: history.ends[block] };
        let is_rewritten = |last: usize| later.first().is_some_and(|&write| write < history.ends[last]);
        if block >= graph.dominated_until[source] || graph.last_of_loop(source, block).is_some_and(is_rewritten) {
            claims.extend(graph.predecessors[block].iter().map(|&from| at_end_of(from, value)));
            continue;
        }
        match event {
            Event::Entry => {
                let index = graph.positions[value as usize];
                for &from in &graph.predecessors[source] {
                    let Exit::Jump(_, args) = body.blocks[from].exit else { return fault() };
                    claims.push(at_end_of(from, body.list(args)[index].0));
                }
            }
            Event::Copy { from } => claims.push(Claim { place: from, value, block: source, time: latest }),
            Event::Define(defined) if defined.0 == value && latest == last_write => {}
            Event::Define(_) => return fault(),
        }
    }
    Ok(())
}

/// The blocks' structure, worked out anew from their exits.
struct Graph {
    predecessors: Vec<Vec<usize>>,
    /// For each block, the first later one that an edge from an earlier one leads to. It dominates all before that.
    dominated_until: Vec<usize>,
    /// For each block, the head and the latch of the innermost loop among whose blocks it stands, other than as head.
    around: Vec<Option<(usize, usize)>>,
    /// For each parameter, which of its block's it is.
    positions: Vec<usize>,
}

impl Graph {
    fn new<I>(body: &Body<I>) -> Graph {
        let count = body.blocks.len();
        let (mut predecessors, mut positions) = (vec![Vec::new(); count], vec![0; body.kinds.len()]);
        for block in 0..count {
            body.successors(block).iter().for_each(|to| predecessors[to.index()].push(block));
            let params = body.list(body.blocks[block].params);
            params.iter().enumerate().for_each(|(position, param)| positions[param.index()] = position);
        }
        let (mut dominated_until, mut around, mut ahead, mut open) =
            (Vec::new(), Vec::new(), BTreeSet::new(), Vec::new());
        for (block, sources) in predecessors.iter().enumerate() {
            ahead.remove(&block);
            dominated_until.push(ahead.first().copied().unwrap_or(count));
            ahead.extend(body.successors(block).iter().map(|to| to.index()).filter(|&to| to > block));
            while open.pop_if(|&mut (_, latch)| latch < block).is_some() {}
            around.push(open.last().copied());
            open.extend(sources.last().filter(|&&latch| latch >= block).map(|&latch| (block, latch)));
        }
        Graph { predecessors, dominated_until, around, positions }
    }

    /// The latch of the outermost loop that holds `block` and starts after `source`. Of the blocks after `block`, a
    /// path from `source` to it can pass only those up to there.
    fn last_of_loop(&self, source: usize, block: usize) -> Option<usize> {
        let own = self.predecessors[block].last().filter(|&&latch| latch >= block).map(|&latch| (block, latch));
        let loops = own.into_iter().chain(std::iter::successors(self.around[block], |&(head, _)| self.around[head]));
        loops.take_while(|&(head, _)| head > source).last().map(|(_, latch)| latch)
    }
}

#[cfg(test)]
mod tests;
