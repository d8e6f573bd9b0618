//! Finds out what kind of thing each parameter of a loop carries from one iteration to the next.
//!
//! | the loop does | `Kind` |
//! | --- | --- |
//! | `k += 2` | `Induction` |
//! | `sum += xs[i]` | `Reduction`, or `Ordered` for floats without `reassoc` |
//! | `sum += xs[i]; out[i] = sum;` | `Chained`, with a scan |
//! | `d = min(d + 1, xs[i]); out[i] = d;` | `Chained`, with a min-plus scan |
//! | `out[i] = xs[i] - last; last = xs[i];` | `Chained` |
//! | `if keep { out[n] = xs[i]; n += 1; }` | `Cursor` |
//! | `if xs[i] > best { best = xs[i]; at = i; }` | `Recorded`, for both |
//! | `h = h * 31 + xs[i]` | none, so the loop stays scalar |

mod cursor;
pub mod extremum;
mod induction;
mod min_plus;
mod partial;
pub mod reduction;

pub use cursor::Room;
pub use extremum::{Extremum, Key};
pub use induction::induction_step;
pub use min_plus::{MinPlus, Step};
pub use partial::{Order, Partials, has_best_value};
pub use reduction::{Combiner, Widening};

use super::divergence::Uniformity;
use super::local::Local;
use super::obstacle::Obstacle;
use super::plan::Plan;
use super::roles::{Role, Scan, ScanStep};
use smallvec::SmallVec;
use swath_ir::{Effect, Flags, Function, Op, Value};

const MAX_CARRIED: usize = 32;

#[derive(Clone, Copy)]
pub enum Kind {
    /// Changes by a constant.
    Induction,
    /// Only accumulates, in any order.
    Reduction(Combiner),
    /// Only accumulates, by `step`, whose operands must stay in order.
    Ordered { step: Value, operand: Value },
    /// The value that the last iteration computed, from itself if there is a scan.
    Chained { next: Value, scan: Option<Scan> },
    /// Where the next kept element is written. It moves on in the lanes of `advance`.
    Cursor { advance: Advance },
    /// Set by the update of this `Extremum`.
    Recorded(usize),
}

#[derive(Clone, Copy)]
pub enum Advance {
    /// In the lanes that take this jump.
    Jump(Value),
    When(Value),
}

pub struct Carried {
    pub kinds: SmallVec<[Kind; 4]>,
    pub extrema: Vec<Extremum>,
    pub rooms: Vec<Room>,
}

/// The one way in which a parameter changes, on a path that ends with `jump`.
#[derive(Clone, Copy)]
pub struct Update {
    pub jump: Value,
    pub value: Value,
    /// How many operands only pass the parameter on.
    pub passes: u32,
}

pub struct Classifier<'p, 'a> {
    pub plan: &'p Plan<'a>,
    /// How often the widened code uses each value.
    pub uses: Local<u32>,
}

impl Kind {
    pub fn is_min_plus(&self) -> bool {
        matches!(self, Kind::Chained { scan: Some(Scan::MinPlus), .. })
    }
}

impl Carried {
    /// Whether a stage can stop before its range's end.
    pub fn gives_up(&self, plan: &Plan) -> bool {
        plan.divergence.has_exit || !self.rooms.is_empty()
    }
}

pub fn classify(plan: &mut Plan, functions: &[Function]) -> Result<Carried, Obstacle> {
    let params = plan.source.carried(plan.label).0;
    let classifier = Classifier::new(plan)?;
    let mut carried = Carried { kinds: SmallVec::new(), extrema: extremum::find(&classifier), rooms: Vec::new() };
    let mut roles: SmallVec<[(Value, Role); 4]> =
        carried.extrema.iter().map(|extremum| (extremum.site, Role::Watched)).collect();
    for k in 0..params.len() {
        let reduction = if plan.inductions[k].is_some() { None } else { reduction::find(plan, functions, k) };
        let kind = match reduction {
            _ if plan.inductions[k].is_some() => Some(Kind::Induction),
            Some((combiner, None)) if combiner.commutes(functions) => Some(Kind::Reduction(combiner)),
            Some(_) => classifier.ordered(k),
            None => carried
                .extrema
                .iter()
                .position(|extremum| extremum.members.iter().any(|member| member.0 == k))
                .map(Kind::Recorded),
        };
        let kind =
            kind.or_else(|| classifier.cursor(k, &mut roles, &mut carried.rooms)).or_else(|| classifier.chained(k));
        carried.kinds.push(kind.ok_or_else(|| classifier.obstacle(k, reduction.and_then(|(_, strict)| strict)))?);
    }
    if let Some(k) = (0..params.len()).find(|&k| !classifier.can_chain(&carried.kinds, k)) {
        return Err(classifier.obstacle(k, None));
    }
    roles.into_iter().for_each(|(value, role)| plan.roles.set(value, role));
    Ok(carried)
}

/// The condition and the two arms of a `select`, or of the `if` that `value` is a result of.
fn choice(source: &Function, value: Value) -> Option<[Value; 3]> {
    if source.op(value) != Op::Result {
        return source.matches(value, Op::Select);
    }
    let (label, position) = (source[value].owner(), source[value].position());
    if source.op(label) != Op::If || !source.node(label).is_diamond {
        return None;
    }
    let arm = |side: usize| Some(source.arg(*source.region(label, side).last()?, position));
    Some([source.arg(label, 0), arm(0)?, arm(1)?])
}

pub fn needs_reassoc(source: &Function, step: Value) -> Obstacle {
    Obstacle::new(
        source[step].pos,
        "a float sum or product must keep its order",
        "allow regrouping with `#[fp(reassoc)]`",
    )
}

impl<'p, 'a> Classifier<'p, 'a> {
    pub fn new(plan: &'p Plan<'a>) -> Result<Self, Obstacle> {
        let (source, divergence) = (plan.source, &plan.divergence);
        if plan.inductions.len() > MAX_CARRIED {
            return Err(Obstacle::new(
                source[plan.label].pos,
                "it carries too many variables",
                "split it into several loops",
            ));
        }
        let mut uses = divergence.table(0);
        divergence.walk(divergence.region(), &mut |value| {
            if !(source.op(value).effect() == Effect::Ends && divergence.leaves(value)) {
                source
                    .args(value)
                    .iter()
                    .filter(|&&arg| arg > plan.label)
                    .for_each(|&arg| uses.set(arg, uses.get(arg) + 1));
            }
        });
        Ok(Classifier { plan, uses })
    }

    pub fn param(&self, k: usize) -> Value {
        self.plan.source.carried(self.plan.label).0[k]
    }

    /// The next value of parameter `k`, if the loop continues in one place only.
    pub fn next(&self, k: usize) -> Option<Value> {
        let mut jumps = self.plan.divergence.jumps(self.plan.label, Op::Continue);
        let (jump, region) = (jumps.next().filter(|_| jumps.next().is_none())?, self.plan.divergence.region());
        (jump == region[region.len() - 1]).then(|| self.plan.source.arg(jump, k))
    }

    pub fn sole_update(&self, k: usize) -> Option<Update> {
        let (source, divergence, param) = (self.plan.source, &self.plan.divergence, self.param(k));
        let (mut construct, mut op, mut position, mut passes) = (self.plan.label, Op::Continue, k, 0);
        loop {
            let jumps = divergence.jumps(construct, op);
            let mut changing = jumps.clone().filter(|&jump| source.arg(jump, position) != param);
            let jump = changing.next().filter(|_| changing.next().is_none())?;
            let value = source.arg(jump, position);
            passes += jumps.count() as u32 - 1;
            let is_merge = source.op(value) == Op::Result
                && value > self.plan.label
                && matches!(source.op(source[value].owner()), Op::If | Op::Block);
            let passes_on = || {
                divergence
                    .jumps(source[value].owner(), Op::Break)
                    .any(|jump| source.arg(jump, source[value].position()) == param)
            };
            if !(is_merge && self.uses.get(value) == 1 && passes_on()) {
                return Some(Update { jump, value, passes });
            }
            (construct, op, position) = (source[value].owner(), Op::Break, source[value].position());
        }
    }

    pub fn obstacle(&self, k: usize, strict: Option<Value>) -> Obstacle {
        let source = self.plan.source;
        let step = self.sole_update(k).map(|update| update.value).filter(|&value| value > self.plan.label);
        let is_strict_sum = |&step: &Value| {
            matches!(source.op(step), Op::FAdd | Op::FSub | Op::FMul)
                && source.args(step).contains(&self.param(k))
                && !source[step].flags.has(Flags::REASSOC)
        };
        match strict.or(step.filter(is_strict_sum)) {
            Some(step) => needs_reassoc(source, step),
            None => Obstacle::new(
                source[step.unwrap_or(self.plan.label)].pos,
                "each iteration needs the result of the one before",
                "accumulate with one associative operation, or mark the function `#[associative]`",
            ),
        }
    }

    pub fn ordered(&self, k: usize) -> Option<Kind> {
        let (source, param, next) = (self.plan.source, self.param(k), self.next(k)?);
        let step = if source.op(next) == Op::Result { source[next].owner() } else { next };
        // An inner loop that carries two values has two operands too.
        let is_operation = source.op(step).effect() != Effect::Nests;
        let &[a, b] = source.args(step) else { return None };
        let is_whole =
            self.uses.get(param) == 1 && (a == param || b == param) && self.plan.divergence.region().contains(&step);
        (is_operation && is_whole && !self.plan.divergence.has_exit)
            .then_some(Kind::Ordered { step, operand: if a == param { b } else { a } })
    }

    /// The region that `jump` ends, unless that is in an inner loop.
    pub fn region_of(&self, region: &'a [Value], jump: Value) -> Option<&'a [Value]> {
        let source = self.plan.source;
        if region.last() == Some(&jump) {
            return Some(region);
        }
        let branches = region.iter().filter(|&&value| matches!(source.op(value), Op::If | Op::Block));
        branches.flat_map(|&value| source.regions(value)).find_map(|inner| self.region_of(inner, jump))
    }

    fn chained(&self, k: usize) -> Option<Kind> {
        let (source, param, next) = (self.plan.source, self.param(k), self.next(k)?);
        let (step, condition) = match source.matches(next, Op::Select) {
            Some([condition, step, other]) if other == param => (step, Some((condition, true))),
            Some([condition, other, step]) if other == param => (step, Some((condition, false))),
            _ => (next, None),
        };
        let (op, is_reassociable) = (source.op(step), source[step].flags.has(Flags::REASSOC));
        let regroups = (op.associates() && !source.ty(step).is_bool())
            || op == Op::Sub
            || (matches!(op, Op::FAdd | Op::FSub | Op::FMul) && is_reassociable);
        let operand = match *source.args(step) {
            [a, b] if regroups && a == param => Some(b),
            [a, b] if regroups && b == param && op.commutes() => Some(a),
            _ => None,
        };
        let scan = operand.map(|operand| Scan::Step(ScanStep { step, operand, condition }));
        let scan = scan.or_else(|| MinPlus::find(source, param, next).map(|_| Scan::MinPlus));
        source.ty(param).is_scalar().then_some(Kind::Chained { next, scan })
    }

    /// Whether the lanes that a chained parameter is made from do not need it, and can be had before it is first used.
    fn can_chain(&self, kinds: &[Kind], k: usize) -> bool {
        let (plan, source, param) = (self.plan, self.plan.source, self.param(k));
        let inputs = |k: usize| -> SmallVec<[Value; 2]> {
            match kinds[k] {
                Kind::Chained { next, scan: Some(Scan::MinPlus) } => {
                    MinPlus::find(source, self.param(k), next).iter().flat_map(MinPlus::inputs).collect()
                }
                Kind::Chained { scan: Some(Scan::Step(scan)), .. } => {
                    [scan.operand].into_iter().chain(scan.condition.map(|(condition, _)| condition)).collect()
                }
                Kind::Chained { next, scan: None } => [next].into_iter().collect(),
                _ => SmallVec::new(),
            }
        };
        let mut work = inputs(k);
        if work.is_empty() {
            return true;
        }
        let (mut depends, mut first_need) = (plan.divergence.table(false), Value::NONE);
        source.carried(plan.label).0.iter().zip(kinds).for_each(|(&other, kind)| {
            depends.set(other, matches!(kind, Kind::Chained { .. }) && (other == param || kinds.len() > 1))
        });
        plan.divergence.walk(plan.divergence.region(), &mut |value| {
            if source.args(value).iter().any(|&arg| depends.get(arg)) {
                depends.set(value, true);
                let is_lazy = matches!(source.op(value).effect(), Effect::Pure | Effect::Guarded)
                    && plan.roles.get(value) != Role::Watched
                    && source.op(value) != Op::Select;
                first_need = if is_lazy { first_need } else { first_need.min(value) };
            }
        });
        let has_checks = plan.keeps_a_check();
        let can_be_early = |read: Value| {
            let is_certain = plan.sites.iter().any(|site| site.value == read && !site.is_conditional);
            source.op(read) == Op::Read
                && is_certain
                && !has_checks
                && plan.divergence.address(read).is_steady()
                && plan.divergence.address(read).stride() != Some(0)
                && plan.is_ahead_of_writes(read)
        };
        let mut seen = plan.divergence.table(false);
        while let Some(value) = work.pop() {
            if value == param {
                return false;
            } else if plan.divergence.of(value) == Uniformity::Invariant || seen.get(value) {
                continue;
            }
            seen.set(value, true);
            match source.op(value).effect() {
                Effect::Pure | Effect::Guarded => work.extend_from_slice(source.args(value)),
                _ if source.op(value) == Op::Param => {
                    work.extend(source[value].position().checked_sub(1).map(inputs).unwrap_or_default())
                }
                _ if value < first_need || can_be_early(value) => {}
                _ => return false,
            }
        }
        true
    }
}
