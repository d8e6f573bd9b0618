//! Vectors that span registers: splitting them, joining them, and applying an operation to each part.
//!
//! Such a vector is only a list of equal parts, which never reaches the IR. The parts may be smaller than a register,
//! and are put together only when an operation needs that. A constant of any size is one instruction until it is cut.

use super::emit::Emitter;
use super::expand;
use super::isa::Pick;
use super::val::{Parts, Val, map_parts};
use smallvec::{SmallVec, smallvec};
use std::cmp::Ordering;
use swath_ir::{Class, Elem, Flags, Op, Rule, Type};

impl Emitter {
    /// A lanewise operation on any lane count. A test's `ty` is its `mask_type`.
    pub fn lanewise<'e>(&'e self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Val<'e> {
        if ty.lanes() == 1 {
            return self.in_register(op, ty, args, flags);
        }
        let mut all = [args[0]; 3];
        all.iter_mut().zip(args).for_each(|(own, &arg)| *own = arg);
        let args = &mut all[..args.len()];
        if op == Op::Select {
            args[0] = args[0].mask_for(ty.elem());
        } else if matches!(op.rule(), Rule::Convert(..)) {
            let converted = match ty.lane_bits().cmp(&args[0].ty.lane_bits()) {
                Ordering::Less => self.isa.narrowing(op, ty, args[0], flags),
                Ordering::Equal => None,
                Ordering::Greater => self.isa.widening(op, ty, args[0], flags),
            };
            if let Some(converted) = converted {
                return converted;
            }
        }
        let lanes = self.lanes_per_step(op, ty, args);
        let (part_ty, mut is_plain) = (ty.with_lanes(lanes), false);
        self.by_parts(lanes, args, |args| {
            if is_plain {
                return self.unfolded(op, part_ty, args, flags);
            }
            let part = self.in_register(op, part_ty, args, flags);
            // Float arithmetic that stays as it is in one register is not worth a search for better in the others.
            is_plain = matches!(op.rule(), Rule::Same(Class::Float, _)) && lanes < ty.lanes() && part.is_just(op, args);
            part
        })
    }

    pub fn test<'e>(&'e self, op: Op, args: &[Val<'e>], flags: Flags) -> Val<'e> {
        self.lanewise(op, self.mask_type(args[0].ty), args, flags)
    }

    fn in_register<'e>(&'e self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Val<'e> {
        self.isa.lanewise(op, ty, args, flags).unwrap_or_else(|| expand::lanewise(op, ty, args, flags))
    }

    fn lanes_per_step(&self, op: Op, ty: Type, args: &[Val]) -> u32 {
        match op.rule() {
            // Logic works in any register, even where that is too wide for other integer operations.
            _ if matches!(op, Op::And | Op::Or | Op::Xor) => {
                let variables = args.iter().filter(|arg| !arg.is_constant());
                let sizes = variables.map(|arg| arg.part_lanes());
                sizes.fold(self.fitting(ty), if ty.is_bool() { u32::min } else { u32::max })
            }
            Rule::Test(..) => self.fitting(args[0].ty),
            Rule::Convert(..) => self.fitting(ty).min(self.fitting(args[0].ty)),
            _ => self.fitting(ty),
        }
    }

    /// Cuts up to three vectors of one lane count into registers of `lanes` lanes, and joins what `part` makes of each step.
    pub fn by_parts<'e>(
        &'e self,
        lanes: u32,
        args: &[Val<'e>],
        mut part: impl FnMut(&[Val<'e>]) -> Val<'e>,
    ) -> Val<'e> {
        if args.iter().all(|arg| arg.lanes() == lanes && !arg.is_joined()) {
            return part(args);
        }
        let (mut pieces, mut steps) = ([args[0]; 3], Parts::new());
        for step in 0..args[0].lanes() >> lanes.ilog2() {
            for (piece, arg) in pieces.iter_mut().zip(args) {
                // All pieces of a `const` are alike.
                if step == 0 || arg.constant().is_none() {
                    *piece = arg.piece(step * lanes, lanes);
                }
            }
            steps.push(part(&pieces[..args.len()]));
        }
        self.join(&steps)
    }

    /// How many lanes of `ty` one register takes.
    pub fn fitting(&self, ty: Type) -> u32 {
        ty.lanes().min(self.register_lanes(ty.elem()))
    }

    pub fn splat<'e>(&'e self, lanes: u32, scalar: Val<'e>) -> Val<'e> {
        let ty = scalar.ty.with_lanes(lanes);
        match scalar.constant() {
            Some(lane) => self.constant(ty, lane),
            None if lanes == 1 => scalar,
            None if ty.is_bool() => self.raw(Op::Splat, ty, &[scalar]),
            None => {
                let part = self.raw(Op::Splat, ty.with_lanes(self.fitting(ty)), &[scalar]);
                let parts: Parts = smallvec![part; (lanes / part.lanes()) as usize];
                self.join(&parts)
            }
        }
    }

    /// A vector of these scalars, which are not `bool`.
    pub fn build<'e>(&'e self, scalars: &[Val<'e>]) -> Val<'e> {
        self.join(scalars).regrouped(self.fitting(scalars[0].ty.with_lanes(scalars.len() as u32)))
    }

    pub fn iota(&self, ty: Type) -> Val<'_> {
        self.constants(ty, |lane| lane.into())
    }
}

impl<'e> Val<'e> {
    /// The lane count of the parts that this value has now.
    pub fn part_lanes(self) -> u32 {
        self.part(0).lanes()
    }

    /// Lanes `first..first + count`, where `count` divides `first`.
    pub fn slice(self, first: u32, count: u32) -> Val<'e> {
        let (e, ty, size) = (self.e, self.ty.with_lanes(count), self.part_lanes());
        if count == self.lanes() {
            self
        } else if count > size {
            e.join(&map_parts(first / size..(first + count) / size, |index| self.part(index)))
        } else if size < self.lanes() {
            self.part(first / size).slice(first % size, count)
        } else if let Some(lane) = self.constant() {
            e.constant(ty, lane)
        } else if self.is_constant() {
            e.constants(ty, |lane| self.constant_lane(first + lane))
        } else if let Some(masks) = e.mask_registers.filter(|_| ty.is_bool()) {
            masks.slice(self, first, count)
        } else if let Some(scalar) = self.uniform() {
            if count == 1 { scalar } else { self.recast(ty) }
        } else if count == 1 {
            e.isa.extract(self, first)
        } else if first == 0 {
            self.recast(ty)
        } else {
            let picks: SmallVec<[Pick; 32]> = (first..first + count).map(|lane| Pick::new(0, lane)).collect();
            e.isa.shuffle(ty, &[self], &picks)
        }
    }

    pub fn lane(self, lane: u32) -> Val<'e> {
        self.slice(lane, 1)
    }

    pub fn halves(self) -> (Val<'e>, Val<'e>) {
        let half = self.lanes() / 2;
        (self.slice(0, half), self.slice(half, half))
    }

    /// Puts the parts into one register, which they must fit.
    pub fn whole(self) -> Val<'e> {
        let (e, size) = (self.e, self.part_lanes());
        if size == self.lanes() {
            return self;
        }
        if let Some(scalar) = self.uniform().filter(|_| self.lanes() == e.fitting(self.ty)) {
            return e.splat(self.lanes(), scalar);
        }
        if size == 1 {
            return e.isa.build(self.ty, &self.parts());
        }
        let (low, high) = self.halves();
        let sources = [low.whole(), high.whole()];
        if let Some(masks) = e.mask_registers.filter(|_| self.ty.is_bool()) {
            return masks.concat(sources[0], sources[1]);
        }
        let picks: SmallVec<[Pick; 64]> =
            (0..2).flat_map(|source| (0..low.lanes()).map(move |lane| Pick::new(source, lane))).collect();
        e.isa.shuffle(self.ty, &sources, &picks)
    }

    /// The parts as they are now.
    pub fn parts(self) -> Parts<'e> {
        map_parts(0..self.lanes() / self.part_lanes(), |index| self.part(index))
    }

    /// Registers of `lanes` lanes each.
    pub fn pieces(self, lanes: u32) -> Parts<'e> {
        map_parts(0..self.lanes().div_ceil(lanes), |index| self.piece(index * lanes, lanes))
    }

    /// A slice in one register.
    pub fn piece(self, first: u32, lanes: u32) -> Val<'e> {
        if self.part_lanes() == lanes { self.part(first >> lanes.ilog2()) } else { self.slice(first, lanes).whole() }
    }

    /// As few registers as hold it.
    pub fn registers(self) -> Parts<'e> {
        self.pieces(self.e.fitting(self.ty))
    }

    pub fn regrouped(self, lanes: u32) -> Val<'e> {
        if self.part_lanes() == lanes { self } else { self.e.join(&self.pieces(lanes)) }
    }

    pub fn bitcast(self, ty: Type) -> Val<'e> {
        if ty == self.ty {
            return self;
        }
        if self.is_constant() {
            return self.recast(ty);
        }
        // A part keeps its size, unless it would become a scalar.
        let part_bits = (self.part_lanes() * self.ty.lane_bits()).max(2 * ty.lane_bits()).min(ty.bits());
        let part_ty = ty.with_lanes(part_bits / ty.lane_bits());
        self.e.by_parts(part_bits / self.ty.lane_bits(), &[self], |part| self.e.raw(Op::Bitcast, part_ty, part))
    }

    /// The same register as another type. Lanes that this value lacks are unspecified.
    pub fn recast(self, ty: Type) -> Val<'e> {
        if ty == self.ty {
            self
        } else if self.constant().is_some() && ty.lane_bits() >= self.ty.lane_bits() {
            self.e.constant(ty, self.constant_bits(0, ty.elem()))
        } else if self.is_constant() {
            self.e.constants(ty, |lane| self.constant_bits(lane, ty.elem()))
        } else if ty.bits() == self.ty.bits() && !ty.is_bool() {
            self.e.raw(Op::Bitcast, ty, &[self])
        } else if let Some([inner]) = self.matches(Op::Recast) {
            inner.recast(ty)
        } else {
            self.e.raw(Op::Recast, ty, &[self])
        }
    }

    /// Lane `lane` of this constant's bytes, repeated for ever and seen as lanes of `elem`.
    fn constant_bits(self, lane: u32, elem: Elem) -> u64 {
        let (bits, first) = (self.ty.lane_bits(), lane * elem.bits());
        let shifted = |at: u32| self.constant_lane((first + at) / bits % self.lanes()) >> (first % bits) << at;
        (0..elem.bits()).step_by(bits as usize).fold(0, |all, at| all | shifted(at)) & elem.ones()
    }

    /// Twice the lanes, of which the new ones are unspecified.
    pub fn doubled(self) -> Val<'e> {
        let ty = self.ty.with_lanes(2 * self.lanes());
        if ty.lanes() > self.e.fitting(ty) {
            self.e.join(&[self, self])
        } else if self.lanes() == 1 {
            self.e.splat(2, self)
        } else {
            self.whole().recast(ty)
        }
    }

    /// Applies `op` to each lane as a scalar.
    pub fn lane_by_lane(self, op: Op, other: Val<'e>) -> Val<'e> {
        self.e.note_lane_by_lane();
        self.e.by_parts(1, &[self, other], |args| args[0].binary(op, args[1])).whole()
    }
}
