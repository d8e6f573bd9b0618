//! Measures the trial of a vector loop: its cost, its longest chain, and the registers that it needs at once.
//!
//! ```text
//! let x = read(xs, i); let y = x * x; write(ys, i, y + x);      a cost of 4, and 2 registers while `x` and `y` both live
//! ```

use super::{INNER_TRIPS, latency, neon, x86};
use swath_ir::{Effect, Function, Op::*, Type, Value};
use swath_target::Target;

#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub cost: u32,
    /// The instructions that it takes up, each counted once.
    pub size: u32,
    /// The most vector registers that its own values need at once.
    pub pressure: u32,
    /// How many of those values are used more than once, and so cannot be operands in memory.
    pub reused: u32,
    /// The cycles of its longest chain of dependent instructions.
    pub latency: u32,
    /// The most registers that an inner loop carries.
    pub inner_chains: u32,
    /// A gather stands in one of the deepest inner loops.
    pub has_nested_gather: bool,
    pub has_gather: bool,
}

impl Estimate {
    /// For half as many lanes.
    pub fn halved(self) -> Estimate {
        let [cost, pressure] = [self.cost, self.pressure].map(|whole| whole.div_ceil(2));
        Estimate { cost, pressure, size: self.size / 2, inner_chains: self.inner_chains.div_ceil(2), ..self }
    }
}

/// The estimate for the body of the vector loop `label`.
pub fn vector(trial: &Function, label: Value, target: &Target) -> Estimate {
    let mut meter = Meter {
        trial,
        target,
        shape: target.shape(),
        estimate: Estimate::default(),
        last_use: vec![0; trial.value_count()],
        ready: vec![0; trial.value_count()],
        order: Vec::with_capacity(trial.value_count()),
        heaviest: 1,
        heaviest_gather: 0,
    };
    meter.region(trial.region(label, 0), 1);
    // A value holds its registers from its definition to its last use, and a parameter through all of its loop.
    let mut changes = vec![0i32; meter.order.len() + 2];
    let mut hold = |value: Value, from: usize, to: usize| {
        let held = meter.registers(value) as i32;
        (changes[from], changes[to.max(from)]) =
            (changes[from] + held, changes[to.max(from)] - if to > from { held } else { 0 });
    };
    for (place, &value) in meter.order.iter().enumerate() {
        let results = if trial.op(value).has_node() { trial.loop_params(value) } else { std::slice::from_ref(&value) };
        for &result in results.iter().filter(|result| meter.last_use[result.index()] > place) {
            hold(result, place, meter.last_use[result.index()]);
        }
    }
    let totals = changes.iter().scan(0, |total, change| {
        *total += change;
        Some(*total)
    });
    let has_nested_gather = meter.heaviest > 1 && meter.heaviest_gather == meter.heaviest;
    Estimate { pressure: totals.max().unwrap_or(0).max(1) as u32, has_nested_gather, ..meter.estimate }
}

/// Whether `value` reads or writes lanes that lie apart.
pub(super) fn is_gather(trial: &Function, value: Value) -> bool {
    match trial.op(value) {
        Build => trial.op(trial.arg(value, 0)) == Read,
        Write => trial.op(trial.arg(value, 2)) == Extract,
        op => matches!(op, ReadEach | WriteEach),
    }
}

/// Whether a shuffle only names some of its operands' registers.
pub(super) fn is_slice(trial: &Function, shuffle: Value) -> bool {
    let lanes = trial.lane_list(shuffle);
    lanes.windows(2).all(|pair| pair[1] == pair[0] + 1) && lanes[0].is_multiple_of(4)
}

struct Meter<'a> {
    trial: &'a Function,
    target: &'a Target,
    shape: swath_target::Shape,
    estimate: Estimate,
    last_use: Vec<usize>,
    /// The cycle at which each value is known.
    ready: Vec<u32>,
    order: Vec<Value>,
    /// How often the deepest instruction is taken to run, and the deepest gather.
    heaviest: u32,
    heaviest_gather: u32,
}

impl Meter<'_> {
    fn region(&mut self, region: &[Value], weight: u32) {
        let trial = self.trial;
        for &value in region {
            for &arg in trial.args(value) {
                self.estimate.reused +=
                    u32::from(trial.op(arg) == Read && self.last_use[arg.index()] > 0 && trial.ty(arg).is_vector());
                self.last_use[arg.index()] = self.order.len();
            }
            self.order.push(value);
            let (op, cost) = (trial.op(value), self.cost(value));
            self.estimate.cost = self.estimate.cost.saturating_add(cost.saturating_mul(weight));
            let start = trial.args(value).iter().map(|arg| self.ready[arg.index()]).max().unwrap_or(0);
            let results = if op.has_node() { trial.results(value) } else { std::slice::from_ref(&value) };
            results.iter().for_each(|result| self.ready[result.index()] = start + latency(op));
            self.estimate.latency = self.estimate.latency.max(start);
            self.estimate.size += cost.min(16);
            let is_gather = is_gather(trial, value);
            self.estimate.has_gather |= is_gather;
            self.heaviest = self.heaviest.max(weight);
            self.heaviest_gather = self.heaviest_gather.max(if is_gather { weight } else { 0 });
            if op == For {
                let chains = trial.carried(value).0.iter().map(|&param| self.registers(param)).sum();
                self.estimate.inner_chains = self.estimate.inner_chains.max(chains);
            }
            if !op.has_node() {
                continue;
            }
            for (side, inner) in trial.regions(value).enumerate() {
                let before = (self.order.len(), self.estimate.cost, self.heaviest_gather);
                // The slowest lane sets the trip count of a loop in which lanes diverge.
                self.region(
                    inner,
                    weight.saturating_mul(if op == For {
                        INNER_TRIPS
                    } else if op == Loop {
                        INNER_TRIPS * 3 / 2
                    } else {
                        1
                    }),
                );
                if op == If && side == 0 && trial.node(value).hints.cold {
                    self.order.truncate(before.0);
                    self.last_use.iter_mut().for_each(|place| *place = (*place).min(before.0));
                    (self.estimate.cost, self.heaviest_gather) = (before.1, before.2);
                }
            }
        }
    }

    fn registers_of(&self, ty: Type) -> u32 {
        let register = if ty.is_float() { self.shape.float_vector_bits } else { self.shape.int_vector_bits };
        if ty.is_vector() { (ty.bits() >> register.ilog2()).max(1) } else { 0 }
    }

    fn registers(&self, value: Value) -> u32 {
        let (trial, ty) = (self.trial, self.trial.ty(value));
        match trial.args(value).first() {
            // All copies of an unrolled body share it.
            _ if trial.op(value) == Splat => 0,
            _ if !ty.is_bool() => self.registers_of(ty),
            _ if self.target.has_avx512() || ty.is_scalar() => 0,
            Some(&operand) if !trial.ty(operand).is_bool() => self.registers_of(trial.ty(operand)).max(1),
            _ => 1,
        }
    }

    fn cost(&self, value: Value) -> u32 {
        let (trial, op, args) = (self.trial, self.trial.op(value), self.trial.args(value));
        let mut ty = trial.ty(value);
        for other in args.iter().rev().map(|&arg| trial.ty(arg)).filter(|ty| ty.is_vector()) {
            if !ty.is_vector() || other.bits() > ty.bits() {
                ty = other;
            }
        }
        if !ty.is_vector() || matches!(op.effect(), Effect::Ends | Effect::Nests) {
            return u32::from(!matches!(op, Add | Offset | Break | Continue | Block));
        }
        if self.target.arch.is_arm() {
            return neon::cost(trial, value, ty, self.registers_of(ty), self.target);
        }
        x86::cost(trial, value, ty, &|ty| self.registers_of(ty), self.target)
    }
}
