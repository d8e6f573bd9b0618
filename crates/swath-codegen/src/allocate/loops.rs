//! Which values a loop keeps in registers.
//!
//! The loop's own values come first. The registers that they leave go to the invariants that are used most, constants
//! included, and then to the values that only pass through. All others wait in memory from before the loop.

use super::liveness::Pressure;
use super::state::{Walk, narrowed};
use crate::machine::{Class, Exit, Home, Loop, Reg, RegSet, Role};
use smallvec::SmallVec;

/// How much more a use counts if it cannot be a memory operand.
const LOAD_WEIGHT: u32 = 3;
/// How much more a use counts in a nested loop.
const NESTED_WEIGHT: u32 = 8;

/// What a loop's instructions ask for.
#[derive(Default)]
struct Demand {
    /// For each class, how many invariants it uses.
    invariants: Pressure,
    claimed: RegSet,
    /// Invariant vectors, each with a register that an instruction wants it in, such as the parts of a table.
    pinned: SmallVec<[(Reg, Reg); 8]>,
    /// The claimed registers that no one value can keep through the loop.
    contested: RegSet,
    /// What its calls destroy.
    lost: RegSet,
    /// For each class, how many parameters it has.
    carried: Pressure,
    /// For each class, the most of its own values that live at once.
    pressure: Pressure,
}

impl<I> Walk<'_, I> {
    /// Changes the holders from those before a loop to those at its head.
    pub fn plan_loop(&mut self, found: Loop, arrivals: &[Reg]) {
        let mut candidates = std::mem::take(&mut self.storage.candidates);
        let demand = self.demand(found, &mut candidates);
        let mut room = self.room(&demand);
        self.rank(&mut candidates);
        let unused = (self.registers.of_class[Class::General as usize] & !self.cheap()).count_ones() as i32;
        let mut homeless = SmallVec::<[Reg; 32]>::new();
        for (_, value) in candidates.drain(..) {
            let weight = std::mem::take(&mut self.storage.tally[value.index()]);
            let is_used = weight > 0;
            let (reg, room) = (self.place(value).current, &mut room[self.body.kinds[value.index()].class as usize]);
            let is_constant = self.place(value).is_constant;
            // Even one iteration would load what cannot be a memory operand.
            let is_worth_loading =
                (!found.brief || weight >= LOAD_WEIGHT) && (!is_constant || (found.is_innermost && demand.lost == 0));
            if *room <= (if self.is_small(value) { unused } else { 0 })
                || (!reg.is_some() && !is_worth_loading)
                || (is_constant && !is_used && !found.is_innermost)
            {
                self.evict(value);
            } else if !reg.is_some()
                || reg.bit() & demand.claimed != 0
                || demand.pinned.iter().any(|pin| pin.0 == value)
            {
                *room -= 1;
                self.release(value);
                homeless.push(value);
            } else {
                *room -= 1;
            }
        }
        self.storage.candidates = candidates;
        self.place_parameters(arrivals, demand.claimed);
        for &value in &homeless[..] {
            let is_own = |&&(owner, reg): &&(Reg, Reg)| owner == value && reg.bit() & self.holders.occupied == 0;
            if let Some(&(_, reg)) = demand.pinned.iter().find(is_own) {
                self.hold(value, reg);
                continue;
            }
            match self.class_of(value) & !self.holders.occupied & !demand.claimed {
                0 => self.spill(value),
                free => {
                    let suitable = narrowed(free, self.liveness.life(value).suitable);
                    self.hold(value, Reg(narrowed(suitable, self.cheap()).trailing_zeros()));
                }
            }
        }
        self.storage.heads.push(self.holders);
        self.at_head = self.holders.occupied;
    }

    fn note_claims(&self, point: u32, demand: &mut Demand) {
        let here = &self.liveness.points[point as usize];
        if here.claimed == 0 {
            return;
        }
        demand.claimed |= here.claimed;
        demand.contested |= here.clobbers;
        demand.lost |= if self.calls.binary_search(&point).is_ok() { here.claimed } else { 0 };
        for operand in self.liveness.operands_at(point) {
            let (value, Some(reg)) = (operand.reg, operand.fixed()) else { continue };
            let is_invariant = self.liveness.life(value).start < self.point && !operand.role.is_tied();
            let can_pin = is_invariant && self.body.kinds[value.index()].class == Class::Vector;
            match demand.pinned.iter().find(|pin| pin.1 == reg) {
                None if can_pin => demand.pinned.push((value, reg)),
                Some(&(owner, _)) if can_pin && owner == value => {}
                _ => demand.contested |= reg.bit(),
            }
        }
    }

    /// Adds the invariants to `candidates`, and leaves the weight of each in the tally.
    fn demand(&mut self, found: Loop, candidates: &mut Vec<(u64, Reg)>) -> Demand {
        let (liveness, body, start) = (self.liveness, &*self.body, self.point);
        let (head, mut demand) = (&body.blocks[self.block], Demand::default());
        let outside = liveness.pressure[start as usize];
        let mut most = outside;
        for index in found.head.index()..found.latch.index() + 1 {
            let (block, points) = (&body.blocks[index], body.points(index));
            if block.in_loop < head.in_loop || (block.cold && !head.cold) {
                continue;
            }
            for pressure in &liveness.pressure[points.range()] {
                most.iter_mut().zip(pressure).for_each(|(most, &count)| *most = count.max(*most));
            }
            let factor = if block.in_loop == head.in_loop { 1 } else { NESTED_WEIGHT };
            // `has_memory` tells whether the instruction has its one memory operand already.
            let mut weigh = |value: Reg, may_be_memory: bool, has_memory: &mut bool| {
                let weight = &mut self.storage.tally[value.index()];
                if *weight == 0 {
                    candidates.push((0, value));
                    demand.invariants[body.kinds[value.index()].class as usize] += 1;
                }
                let is_readable = !matches!(
                    body.homes[value.index()],
                    Home::Integer(_) | Home::DataAddress(_) | Home::FrameAddress(_)
                );
                let is_memory = is_readable && may_be_memory && !std::mem::replace(has_memory, true);
                *weight = weight.saturating_add(factor * if is_memory { 1 } else { LOAD_WEIGHT });
            };
            let mut claimed = 0;
            for here in &liveness.points[points.range()] {
                let mut has_memory = false;
                claimed |= here.claimed;
                for input in &liveness.operands[here.operands.start as usize..here.first_result as usize] {
                    if liveness.life(input.reg).start < start && input.role != Role::Anywhere {
                        weigh(input.reg, input.role.memory_bytes().is_some(), &mut has_memory);
                    }
                }
            }
            if let Exit::Jump(_, args) = block.exit {
                let (invariants, mut has_memory) =
                    (body.list(args).iter().filter(|&&arg| liveness.life(arg).start < start), false);
                invariants.for_each(|&arg| weigh(arg, true, &mut has_memory));
            }
            if claimed != 0 {
                (points.start..points.end).for_each(|point| self.note_claims(point, &mut demand));
            }
        }
        demand.pinned.retain(|pin| pin.1.bit() & demand.contested == 0);
        body.list(head.params).iter().for_each(|param| demand.carried[body.kinds[param.index()].class as usize] += 1);
        demand.pressure = std::array::from_fn(|class| most[class] - outside[class] + demand.carried[class]);
        demand
    }

    /// For each class, how many registers are left for values that the loop does not define.
    fn room(&self, demand: &Demand) -> Pressure {
        let mut rooms = [0; 4];
        for (class, all) in self.registers.of_class.into_iter().enumerate() {
            let room = all.count_ones() as i32 - demand.pressure[class];
            let lost = if all & demand.lost == 0 { 0 } else { demand.carried[class] };
            let safe = (all & !demand.claimed).count_ones() as i32 - lost;
            // An invariant that is left out needs a register for a moment.
            rooms[class] = (room - i32::from(demand.invariants[class] > room)).min(safe);
        }
        rooms
    }

    /// Adds the values that pass through to the invariants, and puts the most wanted first.
    fn rank(&self, candidates: &mut Vec<(u64, Reg)>) {
        let weight = |value: Reg| self.storage.tally[value.index()];
        self.holders.iter().filter(|&(_, value)| weight(value) == 0).for_each(|(_, value)| candidates.push((0, value)));
        for (order, (rank, value)) in candidates.iter_mut().enumerate() {
            // Of equals, a constant is the cheaper to leave out.
            let (is_small, is_at_home) = (self.is_small(*value), weight(*value) > 0 && self.place(*value).has_home);
            *rank = u64::from(is_small) << 63
                | u64::from(!weight(*value)) << 31
                | u64::from(is_at_home) << 30
                | order as u64;
        }
        candidates.sort_unstable_by_key(|&(rank, _)| rank);
    }

    fn is_small(&self, value: Reg) -> bool {
        matches!(self.body.homes[value.index()], Home::Integer(bits) if bits <= self.registers.cheap_integers)
    }
}
