//! Widens constructs. Where lanes agree, one stays as it is. Where they diverge, each path runs under a mask.
//!
//! ```text
//! if flag { a } else { b }           `flag` is uniform      if flag { a in lanes } else { b in lanes }
//! if xs[i] > 0 { a } else { b }      the lanes diverge      let m = xs[i..i + 8] > 0; select(m, a under m, b under !m)
//! ```

use super::Widener;
use super::jumps::Target;
use crate::analysis::{Role, is_loop};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Elem, Hints, Op, Root, Type, Value, Values};

/// A diverging branch with more instructions than this is skipped when no lane takes it.
const WORTH_SKIPPING: usize = 24;
/// So is one that writes and makes this many accesses in all, in a stage of this many lanes. The test is then cheap beside
/// the memory that it spares, and with so many lanes it seldom changes from one vector to the next.
const STREAMS_WORTH_SKIPPING: usize = 3;
const LANES_WORTH_SKIPPING: u32 = 32;
/// More would take the registers that unrolling needs.
const MAX_READS_AHEAD: usize = 3;

impl Widener<'_> {
    pub(super) fn construct(&mut self, b: &mut Builder, label: Value) {
        let (source, flow, entry) = (self.source, self.divergence.flow(label), self.mask);
        let is_loop = is_loop(source, label);
        if is_loop || !flow.diverges {
            self.take_exit(b, false);
        }
        if !flow.diverges {
            if is_loop {
                self.read_ahead(b, label);
            }
            let types: SmallVec<[Type; 4]> =
                source.results(label).iter().map(|&result| self.new_type(result)).collect();
            let results =
                if is_loop { self.if_any(b, &types, |this, b| this.uniform(b, label)) } else { self.uniform(b, label) };
            self.define_all(b, source.results(label), &results);
            (self.mask, self.is_dead) = (entry, false);
            return;
        }
        let falls_through = |region: &[Value]| {
            source.op(region[region.len() - 1]) == Op::Break && source[region[region.len() - 1]].label() == label
        };
        let is_simple = source.op(label) == Op::If
            && !flow.is_escaped
            && self.divergence.regions(label).all(|region| falls_through(region) && !self.is_skippable(label, region))
            && flow.breaks as usize == self.divergence.regions(label).count();
        if !is_simple {
            let types = source.results(label).iter().map(|&result| (source.ty(result), true));
            let target = self.masked_target(b, label, Op::Break, types, flow.is_escaped);
            self.targets.push(target);
        }
        match source.op(label) {
            Op::If => self.branches(b, label, is_simple),
            Op::Block => self.region(b, source.region(label, 0)),
            _ => self.diverging_loop(b, label),
        }
        (self.mask, self.is_dead) = (entry, flow.breaks == 0 && source.op(label) != Op::For);
        let Some(target) = self.targets.pop_if(|_| !is_simple) else { return };
        for (&result, &(variable, ty)) in source.results(label).iter().zip(&target.values) {
            let value = b.get(variable).unwrap_or_else(|| b.constant(ty, 0));
            self.define(b, result, value);
        }
        if let Some((arrived, _)) = target.arrived {
            self.mask = b.get(arrived);
            self.is_dead |= self.mask.is_none();
        }
    }

    /// Reads ahead of an inner loop the first few elements that all its iterations would read again.
    fn read_ahead(&mut self, b: &mut Builder, label: Value) {
        let (source, mut reads) = (self.source, Values::new());
        self.divergence.walk(source.region(label, 0), &mut |value| {
            let is_safe = source.op(value) == Op::Read && self.role(value) == Role::Inside;
            if is_safe && self.varies(value) && source.root(source.arg(value, 0)) == Root::Constant {
                reads.push(value);
            }
        });
        reads.iter().take(MAX_READS_AHEAD).for_each(|&read| self.access(b, read));
    }

    fn new_type(&self, value: Value) -> Type {
        if self.varies(value) { self.source.ty(value).with_lanes(self.lanes) } else { self.source.ty(value) }
    }

    fn uniform(&mut self, b: &mut Builder, label: Value) -> Values {
        let (source, (params, first), entry) = (self.source, self.source.carried(label), self.mask);
        let fixed: Values = source.args(label)[..source.args(label).len() - first.len()]
            .iter()
            .map(|&arg| self.scalar(b, arg))
            .collect();
        // A `for` gives its parameters as its results, so the two have one type.
        let is_for = source.op(label) == Op::For;
        let carries: SmallVec<[bool; 4]> = (0..params.len())
            .map(|k| self.varies(params[k]) || (is_for && self.varies(source.results(label)[k])))
            .collect();
        let first: Values =
            first.iter().zip(&carries).map(|(&first, &widened)| self.operand(b, first, widened)).collect();
        let hints = Hints { tuned: true, ..source.node(label).hints };
        self.locate(b, label);
        let known = if source.op(label) == Op::If { b.func().constant(fixed[0]) } else { None };
        let (new, new_params) = match source.op(label) {
            Op::If if known.is_none() => (b.begin_if_hinted(fixed[0], hints), Values::new()),
            Op::For => b.begin_for([fixed[0], fixed[1], fixed[2]], &first, &[], hints),
            Op::Loop => b.begin_loop(&first, &[], hints),
            _ => (b.begin_block(), Values::new()),
        };
        for (&param, mut new) in source.loop_params(label).iter().zip(new_params) {
            if !self.varies(param) && b.ty(new).is_vector() {
                new = b.extract(new, 0);
            }
            self.define(b, param, new);
        }
        let gives = source.results(label).iter().map(|&result| self.varies(result)).collect();
        for (op, widened) in [(Op::Break, gives), (Op::Continue, carries)] {
            self.targets.push(Target {
                label,
                op,
                new,
                widened,
                values: SmallVec::new(),
                arrived: None,
                blend: None,
                counts: SmallVec::new(),
                last: None,
            });
        }
        for (side, region) in source.regions(label).enumerate().filter(|&(side, _)| known != Some(side as u64)) {
            if side == 1 && known.is_none() {
                b.begin_else(&[]);
            }
            self.mask = entry;
            self.region(b, region);
            self.close_dead_end(b, new, label);
        }
        self.targets.truncate(self.targets.len() - 2);
        b.end(&[])
    }

    /// A real region whose source ended in a trap, under a mask that may be empty, still has to be left.
    fn close_dead_end(&mut self, b: &mut Builder, new: Value, label: Value) {
        if b.is_reachable() {
            let zeros: Values =
                self.source.results(label).iter().map(|&result| b.constant(self.new_type(result), 0)).collect();
            b.break_to(new, &zeros);
        }
    }

    fn is_skippable(&self, label: Value, region: &[Value]) -> bool {
        let source = self.source;
        let is_cold = source.node(label).hints.cold && std::ptr::eq(region, source.region(label, 0));
        let is_heavy = || {
            source.size(region) > WORTH_SKIPPING
                || source.contains(region, &mut |value| source.op(value).effect() == Effect::Calls)
        };
        let streams_much = || {
            let (mut streams, mut writes) = (0, false);
            source.walk(region, &mut |value| {
                let is_access = matches!(source.op(value), Op::Read | Op::Write) && self.role(value) != Role::Dropped;
                streams += usize::from(is_access && !self.divergence.address(value).is_uniform());
                writes |= source.op(value) == Op::Write;
            });
            writes && streams >= STREAMS_WORTH_SKIPPING
        };
        let spares_memory = self.lanes >= LANES_WORTH_SKIPPING && streams_much();
        // What an exit, a waiting write or a watcher records must stay in scope.
        let is_recorded =
            || source.contains(region, &mut |value| matches!(self.role(value), Role::Watched | Role::Packed { .. }));
        (is_cold || spares_memory || is_heavy()) && !self.divergence.has_exit && !is_recorded()
    }

    fn branches(&mut self, b: &mut Builder, label: Value, is_simple: bool) {
        let (source, flow, entry) = (self.source, self.divergence.flow(label), self.mask);
        let condition = self.vector(b, source.arg(label, 0));
        self.choices.set(label, if is_simple { condition } else { Value::NONE });
        // With the skippable branch last, the blending is skipped with it.
        let writes = || {
            source
                .regions(label)
                .any(|region| source.contains(region, &mut |value| source.op(value).effect() == Effect::Writes))
        };
        let swaps = !is_simple && self.is_skippable(label, source.region(label, 0)) && !writes();
        for side in if swaps { [1, 0] } else { [0, 1] } {
            self.locate(b, label);
            self.mask = entry;
            let (region, holds) = (source.region(label, side), if side == 0 { condition } else { b.not(condition) });
            let taken = self.within(b, holds);
            if flow.exits[side] {
                self.leave(b, taken);
                continue;
            }
            // The iteration counts only if no lane leaves, and then all take the other branch.
            self.mask = if flow.exits[1 - side] { entry } else { Some(taken) };
            if is_simple || !self.is_skippable(label, region) {
                self.region(b, region);
                continue;
            }
            self.initialize(b, region);
            let any = b.emit(Op::Any, Type::BOOL, &[taken], 0);
            b.begin_if_hinted(any, Hints { cold: side == 0 && source.node(label).hints.cold, ..Hints::default() });
            self.region(b, region);
            b.end(&[]);
        }
    }

    /// A result of a simple `if`.
    pub(super) fn chosen(&mut self, b: &mut Builder, result: Value, elem: Elem) -> Value {
        let (source, divergence) = (self.source, self.divergence);
        let (label, position) = (source[result].owner(), source[result].position());
        let arms: Values = divergence
            .regions(label)
            .map(|region| self.lanes_as(b, source.arg(region[region.len() - 1], position), elem))
            .collect();
        self.locate(b, label);
        b.select(self.choices.get(label), arms[0], arms[arms.len() - 1])
    }
}
