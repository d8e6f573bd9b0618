//! Decides whether running each access for a whole vector of iterations before the next keeps every value.
//!
//! Constant distances bound the lane count. Others are tested once, ahead of the loop.

use super::clamps::{Clamp, has_extent};
use super::linear::Linear;
use super::plan::{Plan, Site};
use crate::widen::{Obstacle, Role, Shape};
use swath_ir::{Effect, Op, Root, Type, Value};

const MAX_PAIRS: usize = 4096;
const MAX_RUN_TIME_TESTS: usize = 24;
/// The widest record that is read or written whole and then shuffled.
const MAX_FIELDS: i64 = 4;

pub struct Dependences {
    pub max_lanes: u32,
    /// Running an iteration a second time changes nothing in memory.
    pub is_repeatable: bool,
    pub clamps: Vec<Clamp>,
}

struct Access {
    site: Site,
    writes: bool,
    root: Root,
    shape: Shape,
    address: Linear,
}

/// Also gives the accesses their roles.
pub fn analyze(plan: &mut Plan) -> Result<Dependences, Obstacle> {
    let source = plan.source;
    // A bitmap is read when its bit is tested, which needs no place in the order.
    let is_checked =
        plan.sites.iter().all(|site| source.op(site.value) != Op::Check || plan.roles.get(site.value) == Role::Dropped);
    for site in plan.sites.iter().filter(|site| is_checked && !site.is_conditional) {
        if plan.shapes.bit_read(site.value).is_some() && !plan.writes_to(source.arg(site.value, 0)) {
            plan.roles.set(site.value, Role::Dropped);
        }
    }
    let mut accesses = Vec::new();
    for &site in plan.sites.iter().filter(|site| plan.roles.get(site.value) != Role::Dropped) {
        let (value, effect) = (site.value, source.op(site.value).effect());
        let obstacle = |what, cure| Err(Obstacle::new(source[value].pos, what, cure));
        match source.op(value) {
            Op::Read | Op::Write => {
                let (pointer, data) =
                    (source.arg(value, 0), if effect == Effect::Reads { value } else { source.arg(value, 2) });
                if source.ty(data).elem() != source.ty(pointer).elem() {
                    return obstacle("a bitmap is read or written", "use vectors of at least 8 lanes");
                }
                let (root, shape, address) =
                    (source.root(pointer), plan.shapes.address(value), Linear::address(source, value));
                accesses.push(Access { site, writes: effect == Effect::Writes, root, shape, address });
            }
            _ if effect == Effect::Calls
                && source.args(value).iter().any(|&arg| source.ty(arg).is_pointer() && is_written(plan, arg)) =>
            {
                return obstacle("a called function reads memory that the loop writes", "mark it `#[inline(always)]`");
            }
            _ => {}
        }
    }

    let mut found = Dependences { max_lanes: Type::MAX_LANES, is_repeatable: true, clamps: Vec::new() };
    let mut pairs = 0;
    for (index, write) in accesses.iter().enumerate().filter(|(_, access)| access.writes) {
        let obstacle = |what, cure| Obstacle::new(source[write.site.value].pos, what, cure);
        let is_packed = matches!(plan.roles.get(write.site.value), Role::Packed { .. });
        if write.shape.is_uniform() {
            return Err(obstacle(
                "every iteration writes the same element",
                "keep the value in a variable, and store it after the loop",
            ));
        } else if write.site.is_nested && !write.shape.is_steady() {
            return Err(obstacle(
                "an inner loop writes other elements as it goes",
                "the inner loop is considered instead",
            ));
        } else if plan.shapes.has_exit && (write.site.is_nested || is_packed) {
            return Err(obstacle(
                "it can end early, and this write cannot wait for that",
                "search first, and write in a second loop",
            ));
        }
        for (other_index, other) in
            accesses.iter().enumerate().filter(|(k, other)| *k != index && other.root.interferes(write.root))
        {
            pairs += 1;
            if pairs > MAX_PAIRS || found.clamps.len() > MAX_RUN_TIME_TESTS {
                return Err(obstacle("too many accesses may overlap", "write to a slice that the loop does not read"));
            } else if !(other.writes && other_index < index) {
                let (earlier, later) = if index < other_index { (write, other) } else { (other, write) };
                found.order(plan, earlier, later)?;
            }
        }
    }
    for (index, access) in accesses.iter().enumerate() {
        let role = (plan.roles.get(access.site.value) == Role::Plain)
            .then(|| role(plan, &accesses, index, is_checked))
            .flatten();
        if role == Some(Role::Inside) {
            found.clamps.push(Clamp::Inside(access.site.value));
        }
        role.into_iter().for_each(|role| plan.roles.set(access.site.value, role));
    }
    Ok(found)
}

fn is_written(plan: &Plan, pointer: Value) -> bool {
    let source = plan.source;
    plan.sites.iter().any(|site| {
        source.op(site.value) == Op::Write && source.root(source.arg(site.value, 0)).interferes(source.root(pointer))
    })
}

impl Dependences {
    fn order(&mut self, plan: &Plan, earlier: &Access, later: &Access) -> Result<(), Obstacle> {
        let obstacle = |what, cure| Err(Obstacle::new(plan.source[later.site.value].pos, what, cure));
        let [first, second] = [earlier, later].map(|access| access.site.value);
        if !earlier.shape.is_steady() || !later.shape.is_steady() {
            return obstacle(
                "iterations may reach the same element, and one writes it",
                "write to a slice that the loop does not otherwise use",
            );
        }
        // In an inner loop each of the two comes before the other.
        let both_ways = earlier.site.is_nested && later.site.is_nested;
        let stride = earlier.shape.stride().filter(|_| earlier.shape.stride() == later.shape.stride());
        match (stride, later.address.minus(&earlier.address)) {
            (Some(stride), Some(gap)) if gap % stride != 0 => return Ok(()),
            (Some(stride), Some(gap)) => {
                let ahead =
                    if both_ways { gap.wrapping_div(stride).saturating_abs() } else { gap.wrapping_div(stride) };
                if ahead == 1 {
                    return obstacle(
                        "an iteration needs memory from the one before it",
                        "carry the value in a variable",
                    );
                } else if ahead > 0 {
                    self.max_lanes = self.max_lanes.min(1 << ahead.ilog2().min(30));
                }
                self.is_repeatable &= gap == 0 && earlier.writes && !earlier.site.is_conditional;
            }
            (Some(_), None) => {
                self.clamps.push(Clamp::Behind { earlier: first, later: second, both_ways });
                self.is_repeatable = false;
            }
            (None, _) => self.clamps.push(Clamp::Apart(first, second)),
        }
        if plan.shapes.has_exit && earlier.writes && !later.writes {
            return obstacle("it can end early, and reads what it has just written", "keep the value in a variable");
        }
        Ok(())
    }
}

/// `is_checked` says that no check is left in the stages.
fn role(plan: &Plan, accesses: &[Access], index: usize, is_checked: bool) -> Option<Role> {
    let (source, access) = (plan.source, &accesses[index]);
    let stride = access.shape.stride()?;
    if access.site.is_conditional && stride.abs() <= 1 {
        let can_tell = access.shape.is_steady() && has_extent(source, source.arg(access.site.value, 0));
        return (can_tell && plan.starts_in_range(access.site, access.address.clone(), access.shape))
            .then_some(Role::Inside);
    } else if access.site.is_conditional || !(2..=MAX_FIELDS).contains(&stride) {
        return None;
    }
    // Each unconditional access to the same record, by its place relative to this one.
    let place = |other: &Access| {
        other
            .address
            .minus(&access.address)
            .filter(|gap| gap.abs() < stride && !other.site.is_conditional && other.writes == access.writes)
    };
    let near = index.saturating_sub(32)..accesses.len().min(index + 32);
    let members = || near.clone().filter_map(|k| Some((k, place(&accesses[k])?)));
    let before = -members().map(|(_, gap)| gap).min()?;
    if !access.writes {
        // A read may reach for its neighbours only if their checks have been made.
        let after = members().map(|(_, gap)| gap).filter(|gap| before + gap < stride).max()?;
        return Some(if is_checked {
            Role::Strided { before: before as u8, after: after as u8 }
        } else {
            Role::Strided { before: 0, after: 0 }
        });
    }
    // The fields are written together, at the last one, so nothing else may touch the slice between them.
    let (first, last) = (members().next()?.0, members().next_back()?.0);
    let is_whole = (0..stride).all(|field| members().any(|(_, gap)| before + gap == field));
    let touching = accesses
        .iter()
        .enumerate()
        .filter(|(k, other)| other.root.interferes(access.root) && (other.writes || (first..=last).contains(k)));
    (is_whole && touching.count() as i64 == stride)
        .then_some(Role::Field { field: before as u8, group: accesses[first].site.value })
}
