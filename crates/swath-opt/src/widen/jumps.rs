//! Widens jumps. Where lanes agree a jump stays one. Where they diverge, it blends its values into variables of the
//! construct that it names, and its lanes wait there.
//!
//! ```text
//! if c { break x; } rest      result = select(mask & c, x, result); then `rest`, under mask & !c
//! ```

use super::Widener;
use crate::analysis::Role;
use smallvec::SmallVec;
use swath_ir::{Builder, Elem, Op, Type, Value, Values, Variable};

/// Where the jumps of one kind to one open construct go.
pub(super) struct Target {
    pub label: Value,
    pub op: Op,
    /// The real construct, or `NONE` if lanes diverge.
    pub new: Value,
    /// Whether each value is lanes, and not a scalar.
    pub widened: SmallVec<[bool; 4]>,
    pub values: SmallVec<[(Variable, Type); 4]>,
    /// The lanes that have jumped.
    pub arrived: Option<(Variable, Type)>,
    /// Stands for the jump's own mask in blending.
    pub blend: Option<Value>,
    /// Those of `values` that the loop keeps up by itself.
    pub counts: SmallVec<[Variable; 1]>,
    /// The only jump, if it ends the widened code. Its values are then built on demand.
    pub last: Option<Value>,
}

impl Widener<'_> {
    pub(super) fn jump(&mut self, b: &mut Builder, jump: Value) {
        let (source, inst) = (self.source, &self.source[jump]);
        if self.role(jump) == Role::Watched {
            let active = self.active(b);
            self.record(b, jump, active);
        }
        self.locate(b, jump);
        match inst.op {
            Op::Unreachable => {}
            _ if self.divergence.leaves(jump) => {
                let lanes = self.active(b);
                self.leave(b, lanes);
            }
            Op::Trap => {
                let active = self.active(b);
                let inactive = b.not(active);
                self.require_lanes(b, jump, inactive);
            }
            op => self.arrive(b, if op == Op::Return { Value::NONE } else { inst.label() }, op, source.args(jump)),
        }
    }

    /// Takes the active lanes to a target, with `args`.
    pub(super) fn arrive(&mut self, b: &mut Builder, label: Value, op: Op, args: &[Value]) {
        let Some(index) = self.targets.iter().rposition(|target| (target.label, target.op) == (label, op)) else {
            return;
        };
        if self.targets[index].last.is_some() {
            return;
        }
        let mut values = Values::new();
        args.iter().for_each(|&arg| values.push(self.operand(b, arg, self.targets[index].widened[values.len()])));
        let target = &self.targets[index];
        if target.new != Value::NONE {
            return if op == Op::Break { b.break_to(target.new, &values) } else { b.continue_to(target.new, &values) };
        }
        let active = self.active(b);
        for (&(variable, ty), value) in
            target.values.iter().zip(values).filter(|(own, _)| !target.counts.contains(&own.0))
        {
            let earlier = b.get(variable).filter(|_| ty.is_vector());
            let blended = earlier.map_or(value, |earlier| b.select(target.blend.unwrap_or(active), value, earlier));
            b.set(variable, blended);
        }
        if let Some((arrived, _)) = target.arrived {
            let all = b.get(arrived).map_or(active, |earlier| b.binary(Op::Or, earlier, active));
            b.set(arrived, all);
        }
    }

    pub(super) fn masked_target(
        &self,
        b: &mut Builder,
        label: Value,
        op: Op,
        types: impl Iterator<Item = (Type, bool)>,
        counts: bool,
    ) -> Target {
        let mut declare = |ty: Type| (b.declare(ty), ty);
        let (widened, values) =
            types.map(|(ty, widened)| (widened, declare(if widened { ty.with_lanes(self.lanes) } else { ty }))).unzip();
        let arrived = counts.then(|| declare(Type::vector(Elem::Bool, self.lanes)));
        Target {
            label,
            op,
            new: Value::NONE,
            widened,
            values,
            arrived,
            blend: None,
            counts: SmallVec::new(),
            last: None,
        }
    }

    /// Gives a value to every variable that a jump in `region` sets, before code that may not run or may run again.
    pub(super) fn initialize(&self, b: &mut Builder, region: &[Value]) -> SmallVec<[Variable; 8]> {
        let source = self.source;
        let is_named = |target: &&Target| {
            let names = |jump: Value| {
                source.op(jump) == target.op && (target.op == Op::Return || source[jump].label() == target.label)
            };
            source.contains(region, &mut { names })
                || (target.op == Op::Break
                    && target.label < region[region.len() - 1]
                    && source.op(target.label) == Op::For)
        };
        let variables =
            self.targets.iter().filter(is_named).flat_map(|target| target.values.iter().chain(&target.arrived));
        let initialize = |&(variable, ty): &(Variable, Type)| {
            let value = b.get(variable).unwrap_or_else(|| b.constant(ty, 0));
            b.set(variable, value);
            variable
        };
        variables.map(initialize).collect()
    }
}
