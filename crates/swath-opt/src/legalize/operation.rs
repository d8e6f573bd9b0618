//! Sends each instruction that has no regions to the code that makes it legal.

use super::isa::Pick;
use super::val::{Parts, Val, map_parts};
use super::walk::{Emulation, Walk};
use crate::analysis::{Packed, lane_in_memory, without_addend};
use smallvec::SmallVec;
use swath_ir::{Elem, Op, Rule, Type, Value};

impl<'e> Walk<'e> {
    pub fn operation(&mut self, value: Value) {
        let (old, e, inst) = (self.old, self.e, &self.old[value]);
        if inst.op == Op::Const {
            self.values[value.index()] = e.constant(inst.ty, inst.imm).id;
            return;
        }
        e.begin_operation(inst.flags);
        if inst.op == Op::Write && self.write_records(value) {
            return;
        }
        if inst.op == Op::Shuffle {
            self.shuffle(value);
        } else {
            let mut args = map_parts(old.args(value), |&arg| self.get(arg));
            let is_scalar = !inst.ty.is_vector() && args.iter().all(|arg| !arg.ty.is_vector());
            let result = match inst.op {
                _ if !inst.op.is_lanewise() => self.special(value, &mut args),
                _ if is_scalar => self.packed(value).unwrap_or_else(|| e.lanewise(inst.op, inst.ty, &args, inst.flags)),
                _ => e.isa.idiom(self, value).unwrap_or_else(|| self.lanewise(value, &mut args)),
            };
            self.values[value.index()] = result.id;
        }
        self.note_access(value);
        // The compiler's own index arithmetic is of no interest.
        let (effort, is_index) = (e.take_effort(), inst.op == Op::SubSatU && inst.ty == e.usize);
        if effort.lane_by_lane {
            self.emulated.push(Emulation { value, per_register: None });
        } else if self.wants_remarks && !is_index && effort.instructions > self.registers_in(value) {
            let per_register = Some(effort.instructions.div_ceil(self.registers_in(value)));
            self.emulated.push(Emulation { value, per_register });
        }
    }

    /// One read for a word that is put together from bytes.
    fn packed(&self, value: Value) -> Option<Val<'e>> {
        let (old, e) = (self.old, self.e);
        let word = Packed::find(old, value).filter(|word| word.elem().bits() <= e.usize.bits())?;
        let [pointer, index] = [0, 1].map(|k| self.get(old.arg(word.reads[0], k)));
        Some(e.for_free(|| {
            let whole = pointer.read(index, Type::scalar(word.elem()));
            (if word.is_big_endian { whole.unary(Op::SwapBytes) } else { whole }).extend_u(old.ty(value).elem())
        }))
    }

    /// How many registers the widest operand or result of an instruction takes.
    fn registers_in(&self, value: Value) -> u32 {
        let values = self.old.args(value).iter().chain([&value]).filter(|&&value| self.old.ty(value).is_vector());
        let count = |&value: &Value| match self.old.ty(value) {
            ty if ty.is_bool() && self.old.op(value) != Op::Shuffle => ty.lanes() / self.get(value).part_lanes(),
            ty => ty.lanes() / self.e.fitting(ty),
        };
        values.map(count).max().unwrap_or(1)
    }

    fn lanewise(&self, value: Value, args: &mut [Val<'e>]) -> Val<'e> {
        let (old, e, inst) = (self.old, self.e, &self.old[value]);
        let first = old.arg(value, 0);
        match inst.op.rule() {
            _ if old.ty(old.args(value)[args.len() - 1]).is_bool() && inst.ty.is_bool() => self.mask_logic(value, args),
            Rule::Test(..) => e.test(inst.op, args, inst.flags),
            Rule::Convert(..) if old.ty(first).is_bool() => {
                args[0].select(e.constant(inst.ty, if inst.op == Op::ExtendU { 1 } else { u64::MAX }), 0)
            }
            Rule::Convert(..) => {
                let is_read = old.op(first) == Op::Read && e.isa.converts_from_memory();
                if is_read && self.demands[first.index()].elem == Some(inst.ty.elem()) {
                    args[0] = e.val(self.companions[first.index()]);
                }
                if inst.op == Op::Narrow {
                    e.know_range(args[0], old.range(first));
                }
                e.lanewise(inst.op, inst.ty, args, inst.flags)
            }
            _ => {
                if crate::analysis::is_division(inst.op) {
                    e.know_range(args[0], old.range(first));
                }
                e.lanewise(inst.op, inst.ty, args, inst.flags)
            }
        }
    }

    /// An operation on masks alone. It works at the width that its use wants, if an operand has that already.
    fn mask_logic(&self, value: Value, args: &mut [Val<'e>]) -> Val<'e> {
        if let Some(test) = self.interval_test(value) {
            return test;
        }
        let (op, wanted) = (self.old.op(value), self.demands[value.index()].elem);
        let widths = args.iter().filter_map(|arg| arg.mask_elem());
        let elem = widths.min_by_key(|elem| (wanted.map(Elem::bits) != Some(elem.bits()), elem.bits()));
        let elem = elem.or(wanted).unwrap_or(self.e.usual_mask_elem(args[0].lanes()));
        args.iter_mut().for_each(|arg| *arg = arg.mask_for(elem));
        match op {
            Op::Select => (args[0] & args[1]) | (!args[0] & args[2]),
            Op::Eq => !(args[0] ^ args[1]),
            Op::Ne => args[0] ^ args[1],
            _ => args[0].binary(op, args[1]),
        }
    }

    /// `low < x & x < high` with constant bounds, or `x < low | high < x`, as one sum and one signed comparison.
    fn interval_test(&self, value: Value) -> Option<Val<'e>> {
        let (old, op) = (self.old, self.old.op(value));
        let &[a, b] = old.args(value) else { return None };
        let test = old.op(a);
        if !matches!((op, test), (Op::And | Op::Or, Op::LtS | Op::LtU)) {
            return None;
        }
        let bounds = |above: Value, below: Value| {
            let ([low, x], [same, high]) = (old.matches(above, test)?, old.matches(below, test)?);
            Some((x, old.constant(low)?, old.constant(high)?)).filter(|_| x == same)
        };
        let (x, low, high) = bounds(a, b).or(bounds(b, a))?;
        let (x, elem) = (self.get(x), old.ty(x).elem());
        let [low, high] =
            [low, high].map(|lane| if test == Op::LtS { elem.signed(lane).into() } else { i128::from(lane) });
        let (first, count) = if op == Op::And { (low + 1, high - low - 1) } else { (high, low - high + 1) };
        let inside =
            || (x + elem.sign_bit().wrapping_sub(first as u64)).lt_s(elem.sign_bit().wrapping_add(count as u64));
        (1..=elem.ones().into()).contains(&count).then(|| if op == Op::And { inside() } else { !inside() })
    }

    /// Operations that move lanes of `bool` work on integers: 0 and 1 in memory, and 0 and all ones in registers.
    fn special(&mut self, value: Value, args: &mut Parts<'e>) -> Val<'e> {
        use Op::*;
        let (old, e, inst) = (self.old, self.e, &self.old[value]);
        let data: &[usize] = match inst.op {
            Extract | Permute | Compress | Expand | ScanBy => &[0],
            Insert => &[0, 2],
            Slide => &[0, 1],
            ReadMasked | ReadEach => &[3],
            Write | WriteMasked | WriteCompressed | WriteEach => &[2],
            Build if inst.ty.is_bool() => {
                let elem = e.usual_mask_elem(inst.ty.lanes());
                return e.build(&args.iter().map(|arg| arg.extend_s(elem)).collect::<Parts>()).lanes_as_mask();
            }
            Read if inst.ty.is_bool() && inst.ty.is_vector() => {
                return args[0].read(args[1], inst.ty.with_elem(Elem::I8)).differs(0);
            }
            _ => &[],
        };
        let is_plain_write = inst.op == Write && args[2].lanes() == 1;
        if is_plain_write || !data.first().is_some_and(|&k| old.ty(old.arg(value, k)).is_bool()) {
            return self.special_on_numbers(value, inst.ty, args);
        }
        let in_memory = args[0].ty.is_pointer();
        let elem = if in_memory { Elem::I8 } else { self.lane_elem(args[0]) };
        for &k in data {
            let lanes = args[k].mask_lanes(elem);
            args[k] = if in_memory { -lanes } else { lanes };
        }
        let ty = if inst.ty == Type::VOID { inst.ty } else { inst.ty.with_elem(elem) };
        match self.special_on_numbers(value, ty, args) {
            nothing if ty == Type::VOID => nothing,
            lanes if in_memory => lanes.differs(0),
            lanes => lanes.lanes_as_mask(),
        }
    }

    /// The integers that stand for the lanes of a mask while they are moved.
    fn lane_elem(&self, mask: Val) -> Elem {
        mask.mask_elem().filter(|_| mask.lanes() > 1).unwrap_or(self.e.usual_mask_elem(mask.lanes()))
    }

    fn special_on_numbers(&mut self, value: Value, ty: Type, args: &Parts<'e>) -> Val<'e> {
        use Op::*;
        let (old, e, inst) = (self.old, self.e, &self.old[value]);
        match inst.op {
            Lanes => e.constants(ty, |lane| old.lane_list(value)[lane as usize]),
            Bitcast => args[0].bitcast(ty),
            Splat => match old.matches(old.arg(value, 0), Extract) {
                Some([source, lane]) if !ty.is_bool() && old.constant(lane).is_some() => {
                    let lane = old[lane].imm as u32 % old.ty(source).lanes();
                    self.gather_lanes(ty, &vec![(source, lane); ty.lanes() as usize])
                }
                _ => e.splat(ty.lanes(), args[0]),
            },
            Build => e.build(args),
            Extract => args[0].extract(args[1]),
            Insert => args[0].insert(args[1], args[2]),
            Permute => args[0].permute(args[1]),
            Slide => args[0].slide(args[1], args[2]),
            Compress => args[0].compress(args[1]),
            Expand => args[0].expand(args[1]),
            ReduceBy if ty.is_bool() => match inst.combiner() {
                op @ (And | Or) => args[0].fold_mask(op),
                _ => args[0].mask_lanes(self.lane_elem(args[0])).reduce(Xor, inst.flags).lanes_as_mask(),
            },
            ReduceBy => args[0].reduce(inst.combiner(), inst.flags),
            ScanBy => {
                let (scanned, total) = args[0].scan(inst.combiner(), inst.flags);
                self.companions[value.index()] = total.id;
                scanned
            }
            GroupSumU | GroupSumS => args[0].group_sum(inst.op, ty.elem()),
            ByteDotS | ByteDotU | ByteDotUS => super::bytes::dot(inst.op, ty, args[0], args[1]),
            PairDot => args[0].pair_dot(args[1]),
            Any => args[0].fold_mask(Or),
            All => args[0].fold_mask(And),
            CountTrue => match self.demands[old.arg(value, 0).index()].compresses {
                Some(elem) if elem != Elem::Bool => args[0].packed_count(elem),
                _ => args[0].count_true(),
            },
            FirstTrue => args[0].first_true(),
            ToBits => args[0].mask_bits(),
            FromBits => e.mask_of_bits(ty.lanes(), args[0]),
            FirstN => e.first_n(ty.lanes(), args[0]),
            Read if ty.is_vector() => {
                if let Some(to) = self.demands[value.index()].elem.filter(|_| e.isa.converts_from_memory()) {
                    let lanes = e.fitting(ty.with_elem(if ty.is_float() { to } else { Elem::int(to.bits()) }));
                    self.companions[value.index()] = args[0].read_in_parts(args[1], ty, lanes).id;
                    e.take_effort();
                }
                args[0].read(args[1], ty)
            }
            ReadMasked => args[0].read_masked(args[1], args[2], args[3]),
            ReadEach => args[0].read_each(args[1], args[2], args[3], &|lane| self.reread_index(value, lane)),
            Write | WriteMasked | WriteCompressed | WriteEach => {
                match inst.op {
                    Write => args[0].write(args[1], args[2]),
                    WriteMasked => args[0].write_masked(args[1], args[2], args[3], inst.imm == 1),
                    WriteCompressed => args[0].write_compressed(args[1], args[2], args[3], inst.imm == 1),
                    _ => args[0].write_each(args[1], args[2], args[3], &|lane| self.reread_index(value, lane)),
                }
                e.val(Value::NONE)
            }
            Native => e.isa.intrinsic(ty, args, inst.imm),
            _ => e.raw_imm(inst.op, ty, args, inst.imm),
        }
    }

    /// One index of a `read_each` or `write_each`, from the memory that the indexes came from, if they did.
    fn reread_index(&self, access: Value, lane: u32) -> Option<Val<'e>> {
        let (old, (indexes, addend)) = (self.old, without_addend(self.old, self.old.arg(access, 1)));
        let (read, lane, signed) = lane_in_memory(old, indexes, lane)?;
        let [pointer, place] = [0, 1].map(|k| self.get(old.arg(read, k)));
        let index = pointer.read(place + u64::from(lane), old.ty(read).lane()).resize(old.ty(indexes).elem(), signed);
        Some(addend.map_or(index, |addend| index + self.get(addend)))
    }

    /// Follows each lane back through the shuffles that nothing else uses, so that a chain of them is done as one.
    fn shuffle(&mut self, value: Value) {
        if let Some(whole) = self.of_whole_registers(value) {
            self.values[value.index()] = whole.id;
            return;
        }
        let (old, start) = (self.old, self.origins.len());
        let count = old.ty(old.arg(value, 0)).lanes();
        for &index in old.lane_list(value) {
            let (source, lane) = (old.arg(value, usize::from(index >= count.into())), index as u32 & (count - 1));
            let is_traced = old.op(source) == Op::Shuffle && !self.demands[source.index()].is_needed;
            let traced = || self.origins[self.values[source.index()].index() + lane as usize];
            self.origins.push(if is_traced { traced() } else { (source, lane) });
        }
        self.values[value.index()] = Value(start as u32);
        if self.demands[value.index()].is_needed {
            let mut origins = std::mem::take(&mut self.origins);
            self.values[value.index()] = self.gather_lanes(old.ty(value), &origins[start..]).id;
            origins.truncate(start);
            self.origins = origins;
        }
    }

    /// A shortcut for a shuffle that only names registers, as those do that halve and double an accumulator.
    fn of_whole_registers(&self, value: Value) -> Option<Val<'e>> {
        let (old, ty, lanes) = (self.old, self.old.ty(value), self.old.lane_list(value));
        let (size, count, first) = (self.e.fitting(ty), old.ty(old.arg(value, 0)).lanes(), lanes[0] as u32);
        let is_built = |value: Value| old.op(value) != Op::Shuffle || self.demands[value.index()].is_needed;
        let is_run = || first.is_multiple_of(size) && lanes.iter().zip(lanes[0]..).all(|(&lane, next)| lane == next);
        let applies = size > 1 && size <= count && !ty.is_bool() && is_built(value);
        (applies && old.args(value).iter().all(|&arg| is_built(arg)) && is_run()).then(|| {
            let register =
                |start: u32| self.get(old.arg(value, usize::from(start >= count))).piece(start % count, size);
            self.e.join(&map_parts(0..ty.lanes() / size, |index| register(first + index * size)))
        })
    }

    /// A vector of these lanes of old values.
    pub fn gather_lanes(&mut self, ty: Type, origins: &[(Value, u32)]) -> Val<'e> {
        if let Some(field) = self.read_field(ty, origins) {
            return field;
        }
        let (old, e, (first, lane)) = (self.old, self.e, origins[0]);
        let is_total = old.op(first) == Op::ScanBy && lane == old.ty(first).lanes() - 1 && !ty.is_bool();
        if is_total && origins.iter().all(|&origin| origin == origins[0]) {
            let total = e.val(self.companions[first.index()]);
            return e.shuffle(&[total], ty.lanes(), |lane| Pick::new(0, lane % total.lanes()));
        }
        let is_reversal = || origins.iter().rev().copied().eq((0..old.ty(first).lanes()).map(|lane| (first, lane)));
        if ty.is_bool()
            && is_reversal()
            && let Some(reversed) = self.get(first).reversed_for_free()
        {
            return reversed;
        }
        // Halving a mask, as an accumulator of flags does, only names its registers.
        let is_run = || origins.iter().copied().eq((lane..lane + ty.lanes()).map(|lane| (first, lane)));
        let is_whole = || lane.is_multiple_of(ty.lanes()) && ty.lanes() >= self.get(first).part_lanes();
        if ty.is_bool() && ty.is_vector() && is_run() && is_whole() {
            return self.get(first).slice(lane, ty.lanes());
        }
        let mut sources: SmallVec<[Value; 8]> = SmallVec::new();
        let picks = origins.iter().map(|&(source, lane)| {
            let index = sources.iter().rposition(|&known| known == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            });
            Pick::new(index, lane)
        });
        let picks: SmallVec<[Pick; 64]> = picks.collect();
        let mut sources: Parts = sources.iter().map(|&source| self.get(source)).collect();
        if ty.is_bool() {
            let elem = self.lane_elem(sources[0]);
            sources.iter_mut().for_each(|source| *source = source.mask_lanes(elem));
        }
        let lanes = e.shuffle(&sources, ty.lanes(), |lane| picks[lane as usize]);
        if ty.is_bool() { lanes.lanes_as_mask() } else { lanes }
    }
}
