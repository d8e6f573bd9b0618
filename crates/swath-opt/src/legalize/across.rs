//! Operations that combine lanes: reductions, scans, and sums of neighbours.

use super::isa::Pick;
use super::val::{Parts, Val};
use swath_ir::{Elem, Flags, Op, Type};

/// Shuffles that stay inside this many bits are the cheap ones on every target.
const BLOCK_BITS: u32 = 128;

impl<'e> Val<'e> {
    /// `reduce_by`, in exactly the order that it defines.
    pub fn reduce(self, op: Op, flags: Flags) -> Val<'e> {
        let combine = |a: Val<'e>, b| self.e.lanewise(op, a.ty, &[a, b], flags);
        let mut v = self;
        while v.lanes() > 1 {
            let is_one_register = v.lanes() == self.e.fitting(v.ty) && !v.is_joined();
            if let Some(result) = is_one_register.then(|| self.e.isa.reduce(op, v, flags)).flatten() {
                return result;
            } else if v.lanes() == 2 {
                break;
            }
            let (low, high) = v.halves();
            v = combine(low, high);
        }
        match v.lanes() {
            1 => v,
            // One move to a general register is cheaper than two.
            _ if v.ty.is_int() && (v.width() < 64 || op == Op::Add) => combine(v, v.rearranged(|_| 1)).lane(0),
            _ => combine(v.lane(0), v.lane(1)),
        }
    }

    /// `scan_by`, and a register with its last lane in every lane.
    ///
    /// Each register is scanned alone, and then gets the total of those before it. The totals do not wait for that, so
    /// the chain through them has one operation for each register.
    pub fn scan(self, op: Op, flags: Flags) -> (Val<'e>, Val<'e>) {
        let combine = |a: Val<'e>, b| self.e.lanewise(op, a.ty, &[a, b], flags);
        let (mut parts, mut carry) = (Parts::new(), None);
        for part in self.registers() {
            let (scanned, total) = part.scan_register(op, &combine);
            parts.push(carry.map_or(scanned, |carry| combine(carry, scanned)));
            carry = Some(carry.map_or(total, |carry| combine(carry, total)));
        }
        (self.e.join(&parts), carry.unwrap_or(self))
    }

    fn scan_register(self, op: Op, combine: &impl Fn(Val<'e>, Val<'e>) -> Val<'e>) -> (Val<'e>, Val<'e>) {
        let (e, lanes) = (self.e, self.lanes());
        let block = (BLOCK_BITS / self.ty.lane_bits()).min(lanes);
        let identity = self.with(op.identity(self.elem()).expect("a scan's operation has an identity"));
        // Combining a lane with itself changes nothing in these, which saves a blend.
        let absorbs = matches!(op, Op::MinS | Op::MinU | Op::MaxS | Op::MaxU | Op::And | Op::Or | Op::FMin | Op::FMax);
        let mut v = self;
        for distance in (0..block.ilog2()).map(|step| 1 << step) {
            let earlier = |lane: u32| match lane % block >= distance {
                true => Pick::new(0, lane - distance),
                false => Pick::new(usize::from(!absorbs), lane),
            };
            v = combine(e.shuffle(&[v, identity], lanes, earlier), v);
        }
        let mut total = v.rearranged(|lane| lane | (block - 1));
        for size in (block.ilog2()..lanes.ilog2()).map(|step| 1 << step) {
            let other = total.rearranged(|lane| lane ^ size);
            v = combine(e.shuffle(&[other, identity], lanes, |lane| Pick::new(usize::from(lane & size == 0), lane)), v);
            total = combine(total, other);
        }
        (v, total)
    }

    /// `group_sum_u` or `group_sum_s`, to lanes of `elem`.
    pub fn group_sum(self, op: Op, elem: Elem) -> Val<'e> {
        if elem == self.elem() {
            return self;
        }
        self.e.by_parts(self.e.fitting(self.ty), &[self], |args| {
            let (v, ty) = (args[0], Type::vector(elem, args[0].ty.bits() / elem.bits()));
            self.e.isa.across(op, ty, args).unwrap_or_else(|| {
                let halves = v.group_sum(op, Elem::int(elem.bits() / 2));
                let (even, odd) = halves.even_and_odd(op == Op::GroupSumS);
                even + odd
            })
        })
    }

    pub fn pair_dot(self, other: Val<'e>) -> Val<'e> {
        self.e.by_parts(self.e.fitting(self.ty), &[self, other], |args| {
            let ty = Type::vector(Elem::I32, args[0].lanes() / 2);
            self.e.isa.across(Op::PairDot, ty, args).unwrap_or_else(|| {
                let (a, b) = (args[0].even_and_odd(true), args[1].even_and_odd(true));
                a.0 * b.0 + a.1 * b.1
            })
        })
    }

    /// The even lanes and the odd ones, each extended to twice the width.
    pub fn even_and_odd(self, signed: bool) -> (Val<'e>, Val<'e>) {
        let (pairs, width) = (self.view(Elem::int(2 * self.ty.lane_bits())), self.width());
        if signed {
            ((pairs << width).shr_s(width), pairs.shr_s(width))
        } else {
            (pairs & self.elem().ones(), pairs.shr_u(width))
        }
    }
}
