//! Which values a loop keeps in registers.
//!
//! The loop's own values come first. The registers that they leave go to the invariants that are used most, constants
//! included, and then to the values that only pass through. All others wait in memory from before the loop.

use super::walk::{Walk, narrowed};
use crate::machine::{Class, Home, Loop, Reg, RegSet};
use smallvec::SmallVec;

/// How much more a use counts if it cannot be a memory operand.
const LOAD_WEIGHT: u32 = 3;
/// How much more a use counts in a nested loop.
const NESTED_WEIGHT: u32 = 8;

/// What a loop's instructions ask for.
#[derive(Default)]
struct Demand {
    /// The invariants, most wanted first.
    invariants: SmallVec<[Reg; 32]>,
    claimed: RegSet,
    /// Invariant vectors, each with a register that an instruction wants it in, such as the parts of a table.
    pinned: SmallVec<[(Reg, Reg); 8]>,
    /// The claimed registers that no one value can keep through the loop.
    contested: RegSet,
    /// What its calls destroy.
    lost: RegSet,
    /// For each class, the most of its own values that live at once.
    pressure: [i32; 3],
}

impl<I> Walk<'_, I> {
    /// Changes the holders from those before a loop to those at its head.
    pub fn plan_loop(&mut self, found: Loop, arrivals: &[Reg]) {
        let demand = self.demand(found);
        let params = self.body.list(self.body.blocks[self.block].params);
        let mut room = [0, 1, 2].map(|class| {
            let all = self.registers.of_class[class];
            let is_of_class = |value: &&Reg| self.body.kinds[value.index()].class as usize == class;
            let carried = params.iter().filter(is_of_class).count() as i32;
            let room = all.count_ones() as i32 - demand.pressure[class];
            let safe = (all & !demand.claimed).count_ones() as i32 - if all & demand.lost == 0 { 0 } else { carried };
            // An invariant that is left out needs a register for a moment.
            let wanted = demand.invariants.iter().filter(is_of_class).count() as i32;
            (room - i32::from(wanted > room)).min(safe)
        });

        let passing =
            self.holders.iter().map(|(_, value)| value).filter(|value| self.storage.tally[value.index()] == 0);
        let mut candidates: SmallVec<[Reg; 64]> = demand.invariants.iter().copied().chain(passing).collect();
        let is_small = |this: &Self, value: Reg| matches!(this.body.homes[value.index()], Home::Integer(bits) if bits <= this.registers.cheap_integers);
        candidates.sort_by_key(|&value| is_small(self, value));
        let unused = (self.registers.of_class[Class::General as usize] & !self.cheap()).count_ones() as i32;
        let mut homeless = SmallVec::<[Reg; 32]>::new();
        for value in candidates {
            let weight = std::mem::take(&mut self.storage.tally[value.index()]);
            let is_used = weight > 0;
            let (reg, room) = (self.place(value).current, &mut room[self.body.kinds[value.index()].class as usize]);
            let is_constant = self.body.homes[value.index()].is_constant();
            // Even one iteration would load what cannot be a memory operand.
            let is_worth_loading =
                (!found.brief || weight >= LOAD_WEIGHT) && (!is_constant || (found.is_innermost && demand.lost == 0));
            if *room <= (if is_small(self, value) { unused } else { 0 })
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
        self.place_parameters(arrivals, demand.claimed);
        for value in homeless {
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
    }

    fn evict(&mut self, value: Reg) {
        self.spill(value);
        self.release(value);
    }

    fn note_claims(&self, point: u32, demand: &mut Demand) {
        demand.contested |= self.liveness.points[point as usize].clobbers;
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

    /// Leaves each invariant's weight in the tally.
    fn demand(&mut self, found: Loop) -> Demand {
        let (liveness, id) = (self.liveness, self.body.blocks[self.block].in_loop);
        let mut demand = Demand::default();
        let mut most = liveness.pressure[self.point as usize];
        for index in found.head.index()..=found.latch.index() {
            let block = &self.body.blocks[index];
            if block.in_loop < id || (block.cold && !self.body.blocks[self.block].cold) {
                continue;
            }
            for point in self.body.points(index).range() {
                let here = &liveness.points[point];
                most = [0, 1, 2].map(|class| most[class].max(liveness.pressure[point][class]));
                demand.claimed |= here.claimed;
                demand.lost |= if here.next_call == point as u32 { here.claimed } else { 0 };
                if here.claimed != 0 {
                    self.note_claims(point as u32, &mut demand);
                }
                let mut has_memory = false;
                for operand in liveness.operands_at(point as u32) {
                    if liveness.life(operand.reg).start < self.point {
                        let weight = &mut self.storage.tally[operand.reg.index()];
                        demand.invariants.extend((*weight == 0).then_some(operand.reg));
                        let is_readable = !matches!(
                            self.body.homes[operand.reg.index()],
                            Home::Integer(_) | Home::DataAddress(_) | Home::FrameAddress(_)
                        );
                        let is_memory = is_readable
                            && operand.role.memory_bytes().is_some()
                            && !std::mem::replace(&mut has_memory, true);
                        let saved = if is_memory { 1 } else { LOAD_WEIGHT };
                        *weight =
                            weight.saturating_add(if block.in_loop == id { saved } else { saved * NESTED_WEIGHT });
                    }
                }
            }
        }
        demand.pinned.retain(|pin| pin.1.bit() & demand.contested == 0);
        let outside = liveness.pressure[self.point as usize];
        demand.pressure = [0, 1, 2].map(|class| most[class] - outside[class]);
        for param in self.body.list(self.body.blocks[self.block].params) {
            demand.pressure[self.body.kinds[param.index()].class as usize] += 1;
        }
        // Of equals, a constant is the cheaper to leave out.
        let rank = |value: &Reg| (std::cmp::Reverse(self.storage.tally[value.index()]), self.has_home(*value));
        demand.invariants.sort_by_key(rank);
        demand
    }
}
