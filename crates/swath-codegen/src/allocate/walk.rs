//! The walk's state, and what it does at one instruction.

use super::liveness::{Liveness, NEVER, Operand};
use super::slots::Spill;
use super::{Move, Registers};
use crate::machine::{Body, Home, Reg, RegSet, Role, Span, members};

/// How far a chain of partners is followed for a hint.
const MAX_PARTNERS: usize = 8;
/// Added to the distance of a use that the current loop does not repeat.
const FAR: u64 = 1 << 33;

/// Storage that outlives a walk.
#[derive(Default)]
pub struct Storage {
    /// For each operand of an instruction, a physical register, or its own if it stays at home.
    pub assigned: Vec<Reg>,
    pub spills: Vec<Spill>,
    pub values: Vec<Place>,
    /// Which value each register holds at the end of each block, in `snapshots`.
    pub exits: Vec<Span>,
    pub snapshots: Vec<(Reg, Reg)>,
    /// For each block, the last so far that leads to it; for each block that jumps, the one before with its target.
    pub predecessors: Vec<[u32; 2]>,
    /// For each loop, the value that each register holds at its head.
    pub heads: Vec<Holders>,
    /// Pending parallel moves: destination, source, and the value.
    pub pending: Vec<[Reg; 3]>,
    /// A number for each register, which is 0 between uses.
    pub tally: Vec<u32>,
}

/// Where a value is.
#[derive(Clone, Copy)]
pub struct Place {
    pub current: Reg,
    /// Where it was defined. For a parameter that is yet to come, where it had best be.
    pub first: Reg,
    pub is_spilled: bool,
}

#[derive(Clone, Copy)]
pub struct Holders {
    pub values: [Reg; Reg::PHYSICAL_COUNT],
    pub occupied: RegSet,
}

impl Holders {
    pub const EMPTY: Holders = Holders { values: [Reg::NONE; Reg::PHYSICAL_COUNT], occupied: 0 };

    pub fn iter(&self) -> impl Iterator<Item = (Reg, Reg)> {
        members(self.occupied).map(|reg| (reg, self.values[reg.index()]))
    }
}

pub struct Walk<'a, I> {
    pub body: &'a mut Body<I>,
    pub liveness: &'a Liveness,
    pub registers: &'a Registers,
    pub storage: &'a mut Storage,
    pub moves: &'a mut Vec<Move>,
    pub holders: Holders,
    pub used: RegSet,
    pub block: usize,
    pub point: u32,
}

/// Returns the registers that were used.
pub fn walk<I>(
    body: &mut Body<I>,
    liveness: &Liveness,
    registers: &Registers,
    storage: &mut Storage,
    moves: &mut Vec<Move>,
) -> RegSet {
    fn refill<T: Clone>(list: &mut Vec<T>, len: usize, value: T) {
        list.clear();
        list.resize(len, value);
    }
    refill(&mut storage.assigned, liveness.operands.len(), Reg::NONE);
    refill(&mut storage.values, body.kinds.len(), Place { current: Reg::NONE, first: Reg::NONE, is_spilled: false });
    refill(&mut storage.predecessors, body.blocks.len(), [NEVER; 2]);
    refill(&mut storage.tally, body.kinds.len(), 0);
    storage.spills.clear();
    storage.exits.clear();
    storage.snapshots.clear();
    storage.heads.clear();

    let mut walk =
        Walk { body, liveness, registers, storage, moves, holders: Holders::EMPTY, used: 0, block: 0, point: 0 };
    for block in 0..walk.body.blocks.len() {
        let points = walk.body.points(block);
        (walk.block, walk.point) = (block, points.start);
        walk.enter_block();
        while walk.point + 1 < points.end {
            walk.instruction();
            walk.point += 1;
        }
        walk.leave_block();
    }
    walk.used
}

/// `set`, cut down to `preferred` unless that leaves nothing.
pub fn narrowed(set: RegSet, preferred: RegSet) -> RegSet {
    if set & preferred == 0 { set } else { set & preferred }
}

pub fn bit_or_none(reg: Reg) -> RegSet {
    if reg.is_physical() { reg.bit() } else { 0 }
}

impl<I> Walk<'_, I> {
    fn instruction(&mut self) {
        let here = &self.liveness.points[self.point as usize];
        let (operands, first) = (self.liveness.operands_at(self.point), here.operands.start as usize);
        if here.claimed != 0 {
            self.meet_claims(operands);
        }
        let inputs = || operands.iter().zip(first..).filter(|(operand, _)| !operand.role.is_def());
        let mut locked =
            inputs().fold(here.claimed, |set, (input, _)| set | bit_or_none(self.place(input.reg).current));
        let (mut tied, mut read, mut fetched) = (0, 0, 0);
        let mut has_memory = false;
        for (input, index) in inputs() {
            let was_at_home = !self.place(input.reg).current.is_some();
            let reg = input.fixed().unwrap_or_else(|| self.fetch(input, locked, !has_memory));
            has_memory |= !reg.is_physical();
            self.storage.assigned[index] = reg;
            let bit = bit_or_none(reg);
            (locked, read) = (locked | bit, read | bit);
            tied |= if input.role.is_tied() { bit } else { 0 };
            fetched |= if was_at_home { bit } else { 0 };
        }
        let mut taken = 0;
        for (output, index) in operands.iter().zip(first..).filter(|(operand, _)| operand.role == Role::EarlyDef) {
            taken |= self.define(output, index, locked | taken, 0);
        }
        for (input, _) in inputs() {
            // Overwriting what was just fetched is better than copying it.
            let is_consumed = bit_or_none(self.place(input.reg).current) & tied & fetched != 0;
            if (is_consumed && self.body.homes[input.reg.index()].is_constant()) || !self.is_worth_holding(input.reg) {
                self.release(input.reg);
            }
        }
        let forbidden = if tied == 0 { 0 } else { read & !tied };
        for (output, index) in operands.iter().zip(first..).filter(|(operand, _)| operand.role == Role::Def) {
            taken |= self.define(output, index, forbidden | taken, tied);
        }
        for output in operands.iter().filter(|operand| operand.role.is_def()) {
            if self.liveness.life(output.reg).end <= self.point {
                self.release(output.reg);
            }
        }
    }

    /// Puts fixed inputs in their registers, and gets all that is still needed out of the claimed ones.
    fn meet_claims(&mut self, operands: &[Operand]) {
        let here = self.liveness.points[self.point as usize];
        let (mut destroyed, busy) = (here.clobbers, self.holders.occupied | here.claimed);
        self.used |= here.claimed;
        for operand in operands {
            let Some(fixed) = operand.fixed() else { continue };
            let from = if operand.role.is_def() { Reg::NONE } else { self.source(operand.reg) };
            destroyed |= if from == fixed { 0 } else { fixed.bit() };
            self.storage.pending.extend(from.is_some().then_some([fixed, from, operand.reg]));
        }
        let mut displaced = smallvec::SmallVec::<[_; 16]>::new();
        for reg in members(destroyed & self.holders.occupied) {
            let value = self.holders.values[reg.index()];
            let is_input = operands.iter().any(|operand| operand.reg == value && operand.fixed().is_none());
            let next = if is_input { self.point } else { self.liveness.next_use(value, self.point + 1, self.block) };
            displaced.extend((next != NEVER).then_some((next, reg.0, value.0)));
            self.release(value);
        }
        displaced.sort_unstable();
        for (next, from, value) in displaced {
            let (from, value) = (Reg(from), Reg(value));
            let free = self.class_of(value) & !busy & !self.holders.occupied;
            if free == 0 || (self.has_home(value) && next != self.point) {
                self.spill(value);
            } else {
                let to = self.best(value, free, 0);
                self.storage.pending.push([to, from, value]);
                self.hold(value, to);
            }
        }
        self.move_in_parallel(self.point, busy | self.holders.occupied);
    }

    /// Gets an input into a register that it allows, unless it can stay at home.
    fn fetch(&mut self, input: &Operand, locked: RegSet, may_stay: bool) -> Reg {
        let (value, from) = (input.reg, self.source(input.reg));
        if bit_or_none(from) & input.allowed != 0 {
            return from;
        }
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

    fn define(&mut self, output: &Operand, index: usize, forbidden: RegSet, tied: RegSet) -> RegSet {
        let reg = output.fixed().unwrap_or_else(|| self.take(output.reg, output.allowed & !forbidden, tied));
        self.hold(output.reg, reg);
        (self.storage.assigned[index], self.storage.values[output.reg.index()].first) = (reg, reg);
        reg.bit()
    }

    /// One of `allowed` for `value`, freed if need be.
    fn take(&mut self, value: Reg, allowed: RegSet, tied: RegSet) -> Reg {
        let free = allowed & !self.holders.occupied;
        if free != 0 {
            return self.best(value, free, tied);
        }
        let victim = members(allowed).max_by_key(|reg| self.distance(self.holders.values[reg.index()]));
        let victim = victim.expect("an instruction has fewer operands than the machine has registers");
        let evicted = self.holders.values[victim.index()];
        self.spill(evicted);
        self.release(evicted);
        victim
    }

    /// The best of `free`, which is not empty. A register in `tied` saves a copy.
    pub fn best(&self, value: Reg, free: RegSet, tied: RegSet) -> Reg {
        let mut set = narrowed(free, self.liveness.life(value).suitable);
        if !set.is_power_of_two() {
            if !self.has_home(value) && self.liveness.crosses_call(value, self.point + 1) {
                set = narrowed(set, !self.liveness.call_clobbers);
            }
            set = narrowed(set, tied);
        }
        if !set.is_power_of_two() {
            set = narrowed(set, self.hint(value));
            set = narrowed(set, self.cheap());
            // The loop will want its own registers back.
            set = narrowed(set, !self.head().map_or(0, |head| head.occupied));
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
    fn distance(&self, value: Reg) -> u64 {
        let next = self.liveness.next_use(value, self.point, self.block);
        let next =
            if next == self.point { self.liveness.next_use(value, next + 1, self.block).min(NEVER - 1) } else { next };
        let Some(there) = self.liveness.points.get(next as usize) else { return u64::MAX };
        let (block, target) = (&self.body.blocks[self.block], &self.body.blocks[there.block as usize]);
        let mut distance = u64::from(next - self.point);
        if let Some(inner) = block.in_loop.map(|id| self.body.loops[id as usize]) {
            let (start, end) = (self.body.points(inner.head.index()).start, self.body.points(inner.latch.index()).end);
            let is_invariant = self.liveness.life(value).start < start;
            let first_use = self.liveness.uses_from(value, start).first().copied().unwrap_or(NEVER);
            let is_in_loop = next + 1 < end && target.in_loop >= block.in_loop;
            if is_invariant && !is_in_loop && first_use < self.point && self.is_resident(value) {
                distance = u64::from(end - self.point + first_use - start);
            } else if !is_in_loop && (is_invariant || next >= end) {
                distance += FAR;
            }
        }
        distance += if target.cold && !block.cold { FAR } else { 0 };
        // What needs no store is half as dear.
        distance << u32::from(self.has_home(value))
    }

    /// Whether an input should keep its register after this instruction.
    fn is_worth_holding(&self, value: Reg) -> bool {
        if self.body.homes[value.index()].is_constant() {
            return self.is_resident(value) || self.is_used_again_in_block(value);
        }
        self.liveness.next_use(value, self.point + 1, self.block) != NEVER
    }

    fn is_used_again_in_block(&self, value: Reg) -> bool {
        let next = self.liveness.uses_from(value, self.point + 1).first();
        next.is_some_and(|&next| next + 1 < self.body.points(self.block).end)
    }

    /// Whether the current loop starts with `value` in the register that it has now.
    pub fn is_resident(&self, value: Reg) -> bool {
        let reg = self.place(value).current;
        self.head().is_some_and(|head| bit_or_none(reg) & head.occupied != 0 && head.values[reg.index()] == value)
    }

    pub fn head(&self) -> Option<&Holders> {
        self.storage.heads.get(self.body.blocks[self.block].in_loop? as usize)
    }

    /// The registers that cost no further push and pop.
    pub fn cheap(&self) -> RegSet {
        !self.registers.callee_saved | self.used
    }

    pub fn class_of(&self, value: Reg) -> RegSet {
        self.registers.of_class[self.body.kinds[value.index()].class as usize]
    }

    pub fn place(&self, value: Reg) -> &Place {
        &self.storage.values[value.index()]
    }

    /// The register of `value`, or itself if it is only at home.
    pub fn source(&self, value: Reg) -> Reg {
        Some(self.place(value).current).filter(|reg| reg.is_some()).unwrap_or(value)
    }

    pub fn has_home(&self, value: Reg) -> bool {
        self.place(value).is_spilled || self.body.homes[value.index()].is_constant()
    }

    pub fn hold(&mut self, value: Reg, reg: Reg) {
        debug_assert!(self.holders.occupied & reg.bit() == 0);
        (self.holders.values[reg.index()], self.storage.values[value.index()].current) = (value, reg);
        self.holders.occupied |= reg.bit();
        self.used |= reg.bit();
    }

    pub fn release(&mut self, value: Reg) {
        let reg = std::mem::replace(&mut self.storage.values[value.index()].current, Reg::NONE);
        self.holders.occupied &= !bit_or_none(reg);
    }

    /// Sees to it that `value`, which was defined in a register, has been at home ever since.
    pub fn spill(&mut self, value: Reg) {
        if !self.has_home(value) {
            let (life, place) = (self.liveness.life(value), &mut self.storage.values[value.index()]);
            place.is_spilled = true;
            self.storage.spills.push(Spill { value, from: place.first, start: life.start, end: life.end });
        }
    }
}
