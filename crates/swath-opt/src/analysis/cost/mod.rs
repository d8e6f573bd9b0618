//! Estimates what a loop costs, in instructions, and how many vector registers it needs.
//!
//! ```text
//! for i in 0..n { y[i] = x[i] * s; }      as written: a read, a product and a write      3 for each iteration
//!                                         in 8 lanes: the same, in one register each     3 for 8 iterations
//! ```
//!
//! Arithmetic on indexes, and checks that the stages leave out, count for nothing. `pays` compares the two sides.
//!
//! The vector side is measured on a trial run of the widening engine, so it counts what is really emitted.

mod neon;
mod packs;

pub use packs::{CYCLE, PLAIN, Prices, SLOWER_FORWARDING, STALL, is_better_packed};

use super::divergence::Uniformity;
use super::plan::Plan;
use super::recurrences::{Carried, Kind};
use super::roles::Role;
use super::target::{is_division, lane_in_memory, without_addend};
use swath_ir::{Effect, Elem, Function, Op::*, Type, Value};
use swath_target::Target;

/// How often an inner loop is taken to run.
const INNER_TRIPS: u32 = 8;
/// What a branch on data costs on average, with its mispredictions.
const BRANCH: u32 = 4;

/// What an access to a new cache line costs, beside one to a neighbour.
pub const FAR_ACCESS: u32 = 8;
/// The rows of a register tile. With two registers in each, there are enough chains for two units of latency 5, and the
/// operands still fit 16 registers.
pub const TILE_ROWS: u8 = 6;
/// The rows that run side by side to share an operand, or to overlap their chains.
pub const JAMMED_ROWS: u8 = 4;
/// The rows of a wavefront, each of which has its own pointers and constants.
pub const SKEWED_ROWS: u8 = 4;
/// The instructions that run in a cycle.
const ISSUED: u32 = 3;
/// The cycles from a write to a read of the same bytes, and to one that straddles writes. Measured on Zen 3.
const FORWARDED: u32 = 8;
const STRADDLED: u32 = 24;
/// After this many vectors a write has reached the cache, and no read waits for it.
const IN_FLIGHT: u32 = 8;
/// The iterations of a scalar search that take as long as summing the lanes, as picking the best lane, and as
/// picking it with its position.
const FOLDING: u32 = 6;
const PICKING: u32 = 10;
const PICKING_IN_ORDER: u32 = 24;
/// In a table with shorter rows, each waits longer for the vectors of the row above than scalars take. Measured on Zen 5.
const TABLE_ROW: u32 = 24;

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

/// The rows of a tile for a loop with a constant number of `trips`. In a short one, a partial tile would waste too much.
pub fn tile_rows(trips: Option<u64>) -> u8 {
    let fits = |rows: &u8| trips.is_some_and(|trips| trips < 8 * u64::from(TILE_ROWS) && trips % u64::from(*rows) == 0);
    [TILE_ROWS, 8, 7, 5, 4].into_iter().find(fits).unwrap_or(TILE_ROWS)
}

/// Whether a min-plus scan of `elem` beats a wavefront of scalars.
pub fn scan_beats_wavefront(elem: Elem, target: &Target) -> bool {
    elem.bits() <= 32 || target.has_avx512()
}

/// Whether vectors are enough of a gain. Where a sum `is_ordered`, its chain hides much of what they save.
pub fn pays(vector: u32, scalar: u32, is_ordered: bool) -> bool {
    vector.saturating_mul(if is_ordered { 16 } else { 9 }) <= scalar.saturating_mul(8)
}

/// The `cost` of `lanes` iterations, if they read what was written `delays` iterations earlier and then take `latency`.
pub fn with_delays(cost: u32, latency: u32, lanes: u32, delays: &[u32]) -> u32 {
    let bound = |&delay: &u32| match delay / lanes {
        0 => cost.saturating_add(ISSUED * STRADDLED / 2),
        vectors => ISSUED * (latency + if delay % lanes == 0 { FORWARDED } else { STRADDLED }) / vectors,
    };
    delays.iter().map(bound).fold(cost, u32::max)
}

/// Halves `lanes` if the reads then get whole writes.
pub fn lanes_for_delays(lanes: u32, delays: &[u32]) -> u32 {
    let straddles = |lanes: u32| delays.iter().any(|&delay| delay % lanes != 0 && delay < IN_FLIGHT * lanes);
    if lanes >= 8 && straddles(lanes) && !straddles(lanes / 2) { lanes / 2 } else { lanes }
}

/// The fewest iterations that repay what the stages do at their start and end. A loop that `starts_often` must not set
/// them up for less than the `narrowest` can run.
pub fn least_trips(plan: &Plan, carried: &Carried, starts_often: bool, narrowest: u32) -> u32 {
    if plan.is_inner && carried.kinds.iter().any(Kind::is_min_plus) {
        return TABLE_ROW;
    }
    let picking = carried.extrema.iter().map(|extremum| if extremum.is_timed { PICKING_IN_ORDER } else { PICKING });
    let folds = carried
        .kinds
        .iter()
        .any(|kind| matches!(kind, Kind::Reduction(_) | Kind::Cursor { .. } | Kind::Chained { .. }));
    picking.sum::<u32>().max(if starts_often { narrowest.max(if folds { FOLDING } else { 0 }) } else { 0 })
}

/// The cost of one iteration as it was written.
pub fn scalar(plan: &Plan, functions: &[Function], region: &[Value]) -> u32 {
    let (source, divergence) = (plan.source, &plan.divergence);
    let cost = |&value: &Value| {
        let inner =
            || divergence.regions(value).map(|inner| scalar(plan, functions, inner)).fold(0, u32::saturating_add);
        match source.op(value) {
            _ if plan.roles.get(value) == Role::Dropped
                || matches!(divergence.of(value), Uniformity::Affine { .. }) =>
            {
                0
            }
            // The pass `strength` makes one addition of an index that has a stride.
            Mul if source.args(value).iter().all(|&arg| divergence.of(arg).is_steady()) => 0,
            If if divergence.of(source.arg(value, 0)) == Uniformity::Varying
                && divergence.flow(value).exits == [false; 2] =>
            {
                BRANCH + inner() * 3 / 4
            }
            If if divergence.regions(value).last().is_some_and(|otherwise| otherwise.len() == 1)
                && !source.node(value).hints.cold =>
            {
                1 + inner()
            }
            If => 1 + inner() / divergence.regions(value).count().max(1) as u32,
            Block => inner(),
            For | Loop => (inner() + 1).saturating_mul(INNER_TRIPS).min(1 << 24),
            Invoke => 4 + functions[source[value].function().0 as usize].value_count() as u32,
            op if is_division(op) => {
                if source.is_constant(source.arg(value, 1)) {
                    4
                } else {
                    16
                }
            }
            FDiv | Sqrt => 8,
            Select | FMin | FMax | FloatToS | FloatToU => 2,
            op => u32::from(op.effect() != Effect::Ends),
        }
    };
    region.iter().map(cost).fold(0, u32::saturating_add).min(1 << 24)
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

fn latency(op: swath_ir::Op) -> u32 {
    match op {
        FDiv | Sqrt => 12,
        MulAdd | Mul | MulHighS | MulHighU => 4,
        FAdd | FSub | FMul | SToFloat | FloatToS | FloatToFloat => 3,
        Bitcast | If => 0,
        _ => 1,
    }
}

/// Whether `value` reads or writes lanes that lie apart.
fn is_gather(trial: &Function, value: Value) -> bool {
    match trial.op(value) {
        Build => trial.op(trial.arg(value, 0)) == Read,
        Write => trial.op(trial.arg(value, 2)) == Extract,
        op => matches!(op, ReadEach | WriteEach),
    }
}

/// Whether a shuffle only names some of its operands' registers.
fn is_slice(trial: &Function, shuffle: Value) -> bool {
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
        let (registers, lanes, elem, is_modern) =
            (self.registers_of(ty), ty.lanes(), ty.elem(), self.target.has_avx512());
        let is_uniform = |value: Value| matches!(trial.op(value), Const | Splat);
        let is_wide = |value: Value| trial.ty(value).elem() == Elem::I64;
        let rereads_indexes = || lane_in_memory(trial, without_addend(trial, args[1]).0, 0).is_some();
        let each = match op {
            // Lane by lane, an extract and an insert take as long as about eight units of `scalar`.
            ReadEach if !self.target.tuning.slow_gather && elem.bits() >= 32 => return lanes,
            ReadEach if trial.constant(args[2]).is_some() && rereads_indexes() => return lanes * 3,
            ReadEach => return lanes * 8,
            WriteEach if !is_modern && trial.constant(args[3]).is_some() && rereads_indexes() => return lanes * 3,
            WriteEach if !is_modern || self.target.tuning.slow_gather => return lanes * 8,
            WriteEach | Pext | Pdep => return lanes * 4,
            Build if is_gather(trial, value) => return lanes * 3 / 2,
            Extract | Build => return if op == Build { lanes } else { 2 },
            _ if is_division(op) && (!trial.is_constant(args[1]) || elem == Elem::I64) => {
                return lanes * if trial.is_constant(args[1]) || elem != Elem::I64 { 5 } else { 18 };
            }
            ReadMasked | WriteMasked
                if trial[value].imm == 0
                    && !is_modern
                    && trial.ty(args[if op == ReadMasked { 3 } else { 2 }]).lane_bits() < 32 =>
            {
                // A read then waits for its lanes to come back from the stack.
                return lanes * if op == ReadMasked { 8 } else { 4 };
            }
            WriteMasked if trial[value].imm == 0 && self.target.tuning.slow_masked_store => 12,
            WriteMasked | ReadMasked => 3,
            WriteCompressed => {
                if elem.bits() < 32 {
                    30
                } else {
                    12
                }
            }
            Shuffle if is_slice(trial, value) => 0,
            Permute => return self.registers_of(trial.ty(value)) * (trial.ty(args[0]).bits() / 64).max(1),
            Shuffle => return self.registers_of(trial.ty(value)) * 3,
            _ if is_division(op) => 7,
            MulHighS | MulHighU => {
                if elem == Elem::I64 {
                    14
                } else {
                    4
                }
            }
            Mul if elem == Elem::I8 || (elem == Elem::I64 && !is_modern) => 5,
            Shl | ShrS | ShrU | RotateLeft | RotateRight
                if !is_uniform(args[1]) && (elem.bits() < 32 || !self.target.has(swath_target::Feature::Avx2)) =>
            {
                8
            }
            CountOnes | ReverseBits | ScanBy => 7,
            LeadingZeros | TrailingZeros | MulOverflowsS | MulOverflowsU => 12,
            FloatToS | FloatToU | SToFloat | UToFloat if (is_wide(value) || is_wide(args[0])) && !is_modern => 10,
            FDiv | Sqrt => 8,
            FMin | FMax | FMinNum | FMaxNum | FloatToS | FloatToU | Round => 4,
            RotateLeft | RotateRight | Narrow | Splat => 2,
            _ => 1,
        };
        each * registers.max(1)
    }
}
