//! The walk, and what it does at one instruction.

use super::liveness::{NEVER, Operand, Point, refill};
use super::state::{Holders, Place, Walk, bit_or_none, narrowed};
use super::{Allocator, Move, Registers};
use crate::machine::{Body, Home, Reg, RegSet, Role, Span, members};
use std::cell::Cell;

/// How far a chain of partners is followed for a hint.
const MAX_PARTNERS: usize = 8;
/// Added to the distance of a use that the current loop does not repeat.
const FAR: u64 = 1 << 33;

pub fn walk<I>(allocator: &mut Allocator, body: &mut Body<I>, registers: &Registers) {
    let Allocator { liveness, reach, storage, places, assigned, allocation } = allocator;
    places.clear();
    places.extend(liveness.lives.iter().zip(&body.homes).map(|(life, home)| Place {
        current: Reg::NONE,
        bit: 0,
        end: life.end,
        first: Reg::NONE,
        is_constant: home.is_constant(),
        has_home: home.is_constant(),
        next_use: Cell::new(life.uses.start),
    }));
    refill(assigned, liveness.operands.len(), Reg::NONE);
    refill(&mut storage.predecessors, body.blocks.len(), [NEVER; 2]);
    refill(&mut storage.tally, body.kinds.len(), 0);
    storage.spills.clear();
    storage.exits.clear();
    storage.snapshots.clear();
    storage.heads.clear();
    allocation.moves.clear();

    let mut walk = Walk {
        body,
        liveness,
        registers,
        storage,
        places,
        assigned,
        moves: &mut allocation.moves,
        holders: Holders::EMPTY,
        used: 0,
        block: 0,
        point: 0,
        exit: 0,
        reach: &[],
        last_range: Span::default(),
        at_head: 0,
        calls: &liveness.calls,
    };
    for block in 0..walk.body.blocks.len() {
        let points = walk.body.points(block);
        (walk.block, walk.point, walk.exit, walk.reach) = (block, points.start, points.end - 1, reach.of(block));
        walk.last_range = walk.reach[walk.reach.len() - 1];
        walk.at_head = walk.head().map_or(0, |head| head.occupied);
        walk.enter_block();
        for here in &liveness.points[walk.point as usize..walk.exit as usize] {
            walk.instruction(here);
            walk.point += 1;
        }
        walk.leave_block();
    }
    allocation.used = walk.used;
}

impl<I> Walk<'_, I> {
    #[inline(never)]
    fn instruction(&mut self, here: &Point) {
        let (first, first_result) = (here.operands.start as usize, here.first_result as usize);
        let operands = &self.liveness.operands[here.operands.range()];
        let (inputs, results) = operands.split_at(first_result - first);
        if here.claimed != 0 {
            self.meet_claims(here, operands);
        }
        let (mut tied, mut read, mut fetched, mut has_memory) = (0, 0, 0, false);
        for (index, input) in inputs.iter().enumerate() {
            let Place { current: mut reg, mut bit, .. } = *self.place(input.reg);
            if input.role == Role::Anywhere {
                reg = self.source(input.reg);
            } else if bit & input.allowed == 0 {
                let was_at_home = bit == 0;
                reg = input
                    .fixed()
                    .unwrap_or_else(|| self.fetch(input, here.claimed | read | self.holding(inputs), !has_memory));
                bit = bit_or_none(reg);
                has_memory |= bit == 0;
                fetched |= if was_at_home { bit } else { 0 };
            }
            self.assigned[first + index] = reg;
            read |= bit;
            tied |= if input.role.is_tied() { bit } else { 0 };
        }
        let (mut taken, mut early) = (0, 0);
        while let Some(result) = results.get(early).filter(|result| result.role == Role::EarlyDef) {
            taken |= self.define(result, first_result + early, here.claimed | read | self.holding(inputs) | taken, 0);
            early += 1;
        }
        for input in inputs {
            self.release_unless_needed(input.reg, tied & fetched);
        }
        let forbidden = if tied == 0 { 0 } else { read & !tied };
        for (index, result) in results.iter().enumerate().skip(early) {
            taken |= self.define(result, first_result + index, forbidden | taken, tied);
        }
        for result in results {
            if self.place(result.reg).end <= self.point {
                self.release(result.reg);
            }
        }
    }

    /// The registers that hold any of `inputs`.
    fn holding(&self, inputs: &[Operand]) -> RegSet {
        inputs.iter().fold(0, |set, input| set | self.place(input.reg).bit)
    }

    /// Overwriting a constant that was just `fetched` is better than copying it.
    fn release_unless_needed(&mut self, input: Reg, fetched: RegSet) {
        let place = self.place(input);
        let is_needed = match place.bit {
            0 => return,
            bit if place.is_constant => {
                bit & fetched == 0 && (self.is_resident(input) || self.is_used_again_in_block(input))
            }
            _ => self.is_live(input, self.point + 1),
        };
        if !is_needed {
            self.release(input);
        }
    }

    /// Puts fixed inputs in their registers, and gets all that is still needed out of the claimed ones.
    #[inline(never)]
    fn meet_claims(&mut self, here: &Point, operands: &[Operand]) {
        let (mut destroyed, busy) = (here.clobbers, self.holders.occupied | here.claimed);
        self.used |= here.claimed;
        for operand in operands {
            let Some(fixed) = operand.fixed() else { continue };
            let from = if operand.role.is_def() { Reg::NONE } else { self.source(operand.reg) };
            destroyed |= if from == fixed { 0 } else { fixed.bit() };
            if from.is_some() {
                self.storage.pending.push([fixed, from, operand.reg]);
            }
        }
        let mut displaced = smallvec::SmallVec::<[_; 16]>::new();
        for reg in members(destroyed & self.holders.occupied) {
            let value = self.holders.values[reg.index()];
            let is_input = operands.iter().any(|operand| operand.reg == value && operand.fixed().is_none());
            let next = if is_input { self.point } else { self.later_use(value) };
            if next != NEVER {
                displaced.push((next, reg.0, value.0));
            }
            self.release(value);
        }
        displaced.sort_unstable();
        for (next, from, value) in displaced {
            let (from, value) = (Reg(from), Reg(value));
            let free = self.class_of(value) & !busy & !self.holders.occupied;
            if free == 0 || (self.place(value).has_home && next != self.point) {
                self.spill(value);
            } else {
                let to = self.best(value, free, 0);
                self.storage.pending.push([to, from, value]);
                self.hold(value, to);
            }
        }
        self.move_in_parallel(self.point, busy | self.holders.occupied);
        self.calls = self.calls.strip_prefix(&[self.point]).unwrap_or(self.calls);
    }

    /// Gets an input into a register that it allows, unless it can stay at home.
    fn fetch(&mut self, input: &Operand, locked: RegSet, may_stay: bool) -> Reg {
        let (value, from) = (input.reg, self.source(input.reg));
        let allowed = input.allowed & !locked;
        if let Some(bytes) = input.role.memory_bytes().filter(|_| may_stay && !from.is_physical()) {
            let is_crowded = allowed & !self.holders.occupied & self.cheap() == 0;
            let stays = match self.body.homes[value.index()] {
                Home::Vector(index) => is_crowded || self.body.vectors[index as usize] != [0; 64],
                Home::Integer(bits) => is_crowded && bits > u32::MAX.into(),
                Home::DataAddress(_) | Home::FrameAddress(_) => false,
                Home::None | Home::Slot(_) | Home::Argument(_) => {
                    bytes <= self.body.kinds[value.index()].bytes && (is_crowded || !self.is_used_again_in_block(value))
                }
            };
            if stays {
                return value;
            }
        }
        let to = self.take(value, allowed, 0);
        self.moves.push(Move { point: self.point, to, from, kind: self.body.kinds[value.index()] });
        self.release(value);
        self.hold(value, to);
        to
    }

    #[inline]
    fn define(&mut self, result: &Operand, index: usize, forbidden: RegSet, tied: RegSet) -> RegSet {
        let reg = result.fixed().unwrap_or_else(|| self.take(result.reg, result.allowed & !forbidden, tied));
        self.hold(result.reg, reg);
        (self.assigned[index], self.places[result.reg.index()].first) = (reg, reg);
        reg.bit()
    }

    /// One of `allowed` for `value`, freed if need be.
    #[inline]
    fn take(&mut self, value: Reg, allowed: RegSet, tied: RegSet) -> Reg {
        match allowed & !self.holders.occupied {
            0 => self.free_one_of(allowed),
            free if free & (free - 1) == 0 => Reg(free.trailing_zeros()),
            free => self.best(value, free, tied),
        }
    }

    fn free_one_of(&mut self, allowed: RegSet) -> Reg {
        assert_ne!(allowed, 0, "an instruction has fewer operands than the machine has registers");
        let (mut victim, mut furthest) = (Reg::NONE, 0);
        for reg in members(allowed) {
            let distance = self.distance(self.holders.values[reg.index()]);
            if distance >= furthest {
                (victim, furthest) = (reg, distance);
            }
        }
        self.evict(self.holders.values[victim.index()]);
        victim
    }

    /// The best of `free`, which is not empty. A register in `tied` saves a copy.
    pub fn best(&self, value: Reg, free: RegSet, tied: RegSet) -> Reg {
        let life = self.liveness.life(value);
        let mut set = narrowed(free, life.suitable);
        if self.next_call(self.point + 1) < life.end && !self.place(value).has_home {
            set = narrowed(set, !self.liveness.call_clobbers);
        }
        set = narrowed(set, tied);
        if set & (set - 1) != 0 {
            set = narrowed(set, self.hint(value));
            set = narrowed(set, self.cheap());
            // The loop will want its own registers back.
            set = narrowed(set, !self.at_head);
            set = narrowed(set, !self.liveness.claimed);
        }
        Reg(set.trailing_zeros())
    }

    /// The register that `value` will be wanted in, if that is known.
    pub fn hint(&self, mut value: Reg) -> RegSet {
        for _ in 0..MAX_PARTNERS {
            let life = self.liveness.life(value);
            if !life.partner.is_some() {
                return bit_or_none(life.wish);
            }
            value = life.partner;
            if self.place(value).first.is_some() {
                return bit_or_none(self.place(value).first);
            }
        }
        0
    }

    /// How little it hurts to evict `value` now.
    #[inline]
    fn distance(&self, value: Reg) -> u64 {
        let next = self.later_use(value);
        let distance = match next {
            NEVER => return u64::MAX,
            _ if next < self.exit => u64::from(next - self.point),
            _ => self.distance_past_block(value, next),
        };
        // What needs no store is half as dear.
        distance << u32::from(self.place(value).has_home)
    }

    #[inline(never)]
    fn distance_past_block(&self, value: Reg, next: u32) -> u64 {
        let there = &self.liveness.points[next as usize];
        let (block, target) = (&self.body.blocks[self.block], &self.body.blocks[there.block as usize]);
        let mut distance = u64::from(next - self.point);
        if let Some(inner) = block.in_loop.map(|id| self.body.loops[id as usize]) {
            let (start, end) = (self.body.points(inner.head.index()).start, self.body.points(inner.latch.index()).end);
            let is_invariant = self.liveness.life(value).start < start;

            let is_in_loop = next + 1 < end && target.in_loop >= block.in_loop;
            if is_invariant
                && !is_in_loop
                && self.is_resident(value)
                && let first_use = self.liveness.use_from(value, start)
                && first_use < self.point
            {
                distance = u64::from(end - self.point + first_use - start);
            } else if !is_in_loop && (is_invariant || next >= end) {
                distance += FAR;
            }
        }
        distance + if target.cold && !block.cold { FAR } else { 0 }
    }
}
