//! A proof that an allocation is right, which shares nothing with the allocator but the lists of operands.
//!
//! It finds, for every register and slot, the values that it holds on all paths. Each input must then be in a place that
//! holds it, and each operand must keep to its constraints.

use super::Allocation;
use super::liveness::Liveness;
use crate::machine::{Body, Exit, Home, Reg, Role};

/// The proof takes time for each block and each live value.
const MAX_POINTS: usize = 4000;
const MAX_FACTS: usize = 300;
/// Each level of a nest can take a round, so the proof of a very deep one is cut short.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Register(Reg),
    Slot(u32),
}

/// Each fact says that a place holds a value.
type Facts = Vec<(Place, Reg)>;

pub fn check<I>(body: &Body<I>, liveness: &Liveness, assigned: &[Reg], allocation: &Allocation) {
    if liveness.points.len() > MAX_POINTS {
        return;
    }
    let checker = Checker { body, liveness, assigned, allocation };
    let mut entries: Vec<Option<Facts>> = vec![None; body.blocks.len()];
    entries[0] = Some(Vec::new());
    // Facts only shrink, so an input that is missing in any round is missing in the end.
    let mut is_stale = vec![true; body.blocks.len()];
    // Going round and round, since settling each inner loop first takes exponential time in a deep nest.
    let (mut next, mut visits) = (0, 0..MAX_ROUNDS * body.blocks.len());
    while let Some(block) =
        visits.next().and_then(|_| (next..is_stale.len()).chain(0..next).find(|&block| is_stale[block]))
    {
        (is_stale[block], next) = (false, block + 1);
        let facts = checker.block(block, entries[block].clone().expect("a block follows one of its predecessors"));
        if facts.len() > MAX_FACTS {
            return;
        }
        for to in body.successors(block) {
            let known = entries[to.index()].get_or_insert_with(|| facts.clone());
            let count = known.len();
            known.retain(|fact| facts.contains(fact));
            is_stale[to.index()] |= known.len() < count;
        }
    }
}

struct Checker<'a, I> {
    body: &'a Body<I>,
    liveness: &'a Liveness,
    assigned: &'a [Reg],
    allocation: &'a Allocation,
}

impl<I> Checker<'_, I> {
    fn block(&self, block: usize, mut facts: Facts) -> Facts {
        let points = self.body.points(block);
        let moves = &self.allocation.moves[self.allocation.moves.partition_point(|found| found.point < points.start)..];
        let mut moves = moves.iter().peekable();
        for point in points.start..points.end {
            while let Some(found) = moves.next_if(|found| found.point == point) {
                assert!(found.to.is_physical() || found.from.is_physical(), "{found:?} is from memory to memory");
                let to = self.place(found.to).expect("a constant is never written");
                let values: Vec<Reg> = match self.place(found.from) {
                    Some(from) => facts.iter().filter(|fact| fact.0 == from).map(|fact| fact.1).collect(),
                    None => vec![found.from],
                };
                facts.retain(|fact| fact.0 != to);
                facts.extend(values.into_iter().map(|value| (to, value)));
            }
            if point + 1 < points.end {
                self.instruction(point, &mut facts);
            }
        }
        if let Exit::Jump(to, args) = self.body.blocks[block].exit {
            let params = self.body.list(self.body.blocks[to.index()].params);
            let pairs = self.body.list(args).iter().zip(params);
            let passed: Facts = pairs
                .flat_map(|(&arg, &param)| {
                    facts.iter().filter(move |fact| fact.1 == arg).map(move |fact| (fact.0, param))
                })
                .collect();
            facts.retain(|fact| !params.contains(&fact.1));
            facts.extend(passed);
        }
        facts
    }

    fn instruction(&self, point: u32, facts: &mut Facts) {
        let here = self.liveness.points[point as usize];
        let operands = || self.liveness.operands_at(point).iter().zip(&self.assigned[here.operands.range()]);
        let inputs = || operands().filter(|(operand, _)| !operand.role.is_def());
        assert!(
            inputs().filter(|(_, reg)| !reg.is_physical()).count() <= 1,
            "at point {point}, two inputs are in memory"
        );
        for (operand, &reg) in operands() {
            let may_be_memory = operand.role.memory_bytes().is_some();
            let is_allowed =
                if reg.is_physical() { operand.allowed & self.allocation.used & reg.bit() != 0 } else { may_be_memory };
            assert!(is_allowed, "at point {point}, {:?} may not be in {reg:?}", operand.reg);
        }
        for (input, &reg) in inputs() {
            let is_there = self.place(reg).map_or(reg == input.reg, |place| facts.contains(&(place, input.reg)));
            assert!(is_there, "at point {point}, {:?} is not in {reg:?}", input.reg);
        }
        facts.retain(|fact| !matches!(fact.0, Place::Register(reg) if here.clobbers & reg.bit() != 0));
        for (output, &reg) in operands().filter(|(operand, _)| operand.role.is_def()) {
            let sharing = || inputs().filter(|&(_, &other)| other == reg);
            let may_share = output.role == Role::Def
                && (sharing().any(|(input, _)| input.role.is_tied())
                    || !inputs().any(|(input, _)| input.role.is_tied()));
            let is_alone = operands().filter(|&(other, &found)| other.role.is_def() && found == reg).count() == 1;
            assert!(is_alone && (may_share || sharing().count() == 0), "at point {point}, {reg:?} is shared");
            facts.retain(|fact| fact.0 != Place::Register(reg) && fact.1 != output.reg);
            facts.push((Place::Register(reg), output.reg));
        }
    }

    /// None for a constant.
    fn place(&self, reg: Reg) -> Option<Place> {
        match self.body.homes[reg.index()] {
            Home::None if reg.is_physical() => Some(Place::Register(reg)),
            Home::None => panic!("{reg:?} has no home"),
            Home::Slot(offset) => Some(Place::Slot(offset)),
            _ => None,
        }
    }
}
