//! Decides whether a loop's accesses keep their meaning in vectors, where each runs for many iterations before the next
//! runs for any.
//!
//! | loop | verdict |
//! | --- | --- |
//! | `a[i] = a[i + 1]` | any lanes: the read comes first, in both orders |
//! | `a[i] = a[i - 8]` | at most 8 lanes |
//! | `a[i] = x; b[i] = a[i + 1]` | any lanes, once the write waits until the end of the body |
//! | `a[i] = a[i - gap]` | `gap` is tested ahead of the loop |

mod blocks;

use super::accesses::{data_of, may_write};
use super::dependence::{Distance, distance};
use crate::analysis::{Affine, Assumption, MAX_FIELDS, Obstacle, Plan, Role, Site, Uniformity, has_extent};
use smallvec::SmallVec;
use swath_ir::{Effect, ForLoop, Op, Root, Type, Value};

const MAX_PAIRS: usize = 4096;
const MAX_RUN_TIME_TESTS: usize = 24;

pub struct Dependences {
    pub max_lanes: u32,
    /// Running an iteration a second time changes nothing in memory.
    pub is_repeatable: bool,
    pub assumptions: Vec<Assumption>,
    /// For each read of what the loop has written: how many iterations earlier that was.
    pub delays: SmallVec<[u32; 2]>,
}

/// An access, as the lanes of the loop see it.
struct Stream {
    site: Site,
    writes: bool,
    root: Root,
    uniformity: Uniformity,
    address: Affine,
}

impl Stream {
    /// When `later` reaches the element that this reaches.
    fn distance_to(&self, later: &Stream) -> Distance {
        match self.uniformity {
            Uniformity::Affine { stride, steady: true } if later.uniformity == self.uniformity => {
                distance(&self.address, &later.address, stride)
            }
            _ => Distance::Unknown,
        }
    }
}

/// Also gives the accesses their roles.
pub fn analyze(plan: &mut Plan) -> Result<Dependences, Obstacle> {
    let source = plan.source;
    // A bitmap is read when its bit is tested, which needs no place in the order.
    let is_checked = !plan.keeps_a_check();
    for site in plan.sites.iter().filter(|site| is_checked && !site.is_conditional) {
        if plan.divergence.bit_read(site.value).is_some() && !plan.writes_to(source.arg(site.value, 0)) {
            plan.roles.set(site.value, Role::Dropped);
        }
    }
    let mut accesses = Vec::new();
    for &site in plan.sites.iter().filter(|site| plan.roles.get(site.value) != Role::Dropped) {
        let (value, effect) = (site.value, source.op(site.value).effect());
        let obstacle = |what, cure| Err(Obstacle::new(source[value].pos, what, cure));
        match source.op(value) {
            Op::Read | Op::Write
                if plan.divergence.is_private(value)
                    && source.ty(data_of(source, value)) == source.ty(source.arg(value, 0)).lane() => {}
            Op::Read | Op::Write => {
                let (pointer, data) = (source.arg(value, 0), data_of(source, value));
                if source.ty(data).elem() != source.ty(pointer).elem() {
                    return obstacle("a bitmap is read or written", "use vectors of at least 8 lanes");
                }
                let (root, uniformity, address) =
                    (source.root(pointer), plan.divergence.address(value), Affine::address(source, value));
                accesses.push(Stream { site, writes: effect == Effect::Writes, root, uniformity, address });
            }
            _ if effect == Effect::Calls
                && source.args(value).iter().any(|&arg| source.ty(arg).is_pointer() && is_written(plan, arg)) =>
            {
                return obstacle("a called function reads memory that the loop writes", "mark it `#[inline(always)]`");
            }
            _ => {}
        }
    }

    let mut found = Dependences {
        max_lanes: Type::MAX_LANES,
        is_repeatable: true,
        assumptions: Vec::new(),
        delays: SmallVec::new(),
    };
    let (mut pairs, is_independent) = (0, source.node(plan.label).hints.independent);
    if !is_independent && accesses.len().pow(2) <= MAX_PAIRS {
        delay_writes(plan, &mut accesses);
    }
    for (index, write) in accesses.iter().enumerate().filter(|(_, access)| access.writes) {
        let obstacle = |what, cure| Obstacle::new(source[write.site.value].pos, what, cure);
        let is_packed = matches!(plan.roles.get(write.site.value), Role::Packed { .. });
        if write.uniformity.is_uniform() {
            return Err(obstacle(
                "every iteration writes the same element",
                "keep the value in a variable, and store it after the loop",
            ));
        } else if write.site.is_nested && !write.uniformity.is_steady() && !is_independent {
            return Err(obstacle(
                "an inner loop writes other elements as it goes",
                "the inner loop is considered instead",
            ));
        } else if plan.divergence.has_exit && (write.site.is_nested || is_packed) {
            return Err(obstacle(
                "it can end early, and this write cannot wait for that",
                "search first, and write in a second loop",
            ));
        }
        for (other_index, other) in
            accesses.iter().enumerate().filter(|(k, other)| *k != index && other.root.interferes(write.root))
        {
            pairs += 1;
            if pairs > MAX_PAIRS || found.assumptions.len() > MAX_RUN_TIME_TESTS {
                return Err(obstacle("too many accesses may overlap", "write to a slice that the loop does not read"));
            } else if is_independent && !plan.divergence.has_exit {
                found.is_repeatable &= other.writes
                    || (index < other_index && write.address == other.address && !write.site.is_conditional);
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
            found.assumptions.push(Assumption::Inside(access.site.value));
        }
        role.into_iter().for_each(|role| plan.roles.set(access.site.value, role));
    }
    if is_checked && plan.nesting == 0 && !plan.divergence.has_exit && accesses.len().pow(2) <= MAX_PAIRS {
        blocks::find(plan, &accesses);
    }
    Ok(found)
}

/// Moves the writes to an object to the end of the body, where a later access is to an element that they reach only in a
/// later iteration. Those that lead go first, since the others overwrite them.
fn delay_writes(plan: &mut Plan, accesses: &mut Vec<Stream>) {
    let mut roots: SmallVec<[Root; 4]> =
        accesses.iter().filter(|access| access.writes).map(|access| access.root).collect();
    roots.dedup();
    for root in roots {
        let own = || accesses.iter().enumerate().filter(|(_, access)| access.root.interferes(root));
        let writes = || own().filter(|(_, access)| access.writes);
        let after = || {
            writes().flat_map(|(place, write)| {
                own().filter(move |(k, _)| *k > place).map(move |(_, later)| (later, write.distance_to(later)))
            })
        };
        let is_plain = |write: &Stream| {
            let is_unit = matches!(write.uniformity.stride(), Some(1 | -1));
            is_unit
                && write.root == root
                && !write.site.is_conditional
                && plan.roles.get(write.site.value) == Role::Plain
        };
        let can_pass = |(later, distance): (&Stream, Distance)| matches!(distance, Distance::After(count) if later.writes || count < 0);
        if !after().any(|(_, distance)| matches!(distance, Distance::After(..0)))
            || !writes().all(|(_, write)| is_plain(write))
            || !after().all(can_pass)
        {
            continue;
        }
        let (mut late, others): (Vec<Stream>, Vec<Stream>) =
            accesses.drain(..).partition(|access| access.writes && access.root == root);
        let (first, stride) = (late[0].address.clone(), late[0].uniformity.stride().unwrap_or(1));
        late.sort_by_key(|write| first.minus(&write.address).map(|gap| gap * stride));
        late.iter()
            .enumerate()
            .for_each(|(rank, write)| plan.roles.set(write.site.value, Role::Late { rank: rank as u8 }));
        *accesses = others.into_iter().chain(late).collect();
    }
}

fn is_written(plan: &Plan, pointer: Value) -> bool {
    let source = plan.source;
    plan.sites.iter().any(|site| source.op(site.value) == Op::Write && may_write(source, site.value, pointer))
}

impl Dependences {
    fn order(&mut self, plan: &Plan, earlier: &Stream, later: &Stream) -> Result<(), Obstacle> {
        let obstacle = |what, cure| Err(Obstacle::new(plan.source[later.site.value].pos, what, cure));
        let [first, second] = [earlier, later].map(|access| access.site.value);
        if !earlier.uniformity.is_steady() || !later.uniformity.is_steady() {
            return match earlier.address == later.address && earlier.writes != later.writes {
                true => obstacle(
                    "iterations may reach the same element, as in a histogram",
                    "none: lanes that met would lose an update",
                ),
                false => obstacle(
                    "iterations may reach the same element, and one writes it",
                    "write to a slice that the loop does not otherwise use",
                ),
            };
        }
        // In an inner loop each of the two comes before the other.
        let both_ways = earlier.site.is_nested && later.site.is_nested;
        match earlier.distance_to(later) {
            Distance::Never => return Ok(()),
            Distance::After(count) => {
                // How many iterations later the access that comes first in the body reaches the other's element.
                let behind = if both_ways { count.abs() } else { -count };
                let (source, sink) = if count > 0 { (earlier, later) } else { (later, earlier) };
                let is_fed = count != 0 && source.writes && !sink.writes;
                if behind == 1 && is_fed {
                    return obstacle(
                        "an iteration needs memory from the one before it",
                        "carry the value in a variable",
                    );
                } else if behind == 1 {
                    return obstacle(
                        "an iteration reaches an element before the next one writes it, and vectors would swap the two",
                        "make that access first in the body",
                    );
                } else if behind > 0 {
                    self.max_lanes = self.max_lanes.min(1 << behind.ilog2().min(30));
                }
                self.delays.extend(is_fed.then_some(count.unsigned_abs() as u32));
                self.is_repeatable &= count == 0 && earlier.writes && !earlier.site.is_conditional;
            }
            Distance::Unknown if earlier.uniformity == later.uniformity => {
                self.assumptions.push(Assumption::Behind { earlier: first, later: second, both_ways });
                self.is_repeatable = false;
            }
            Distance::Unknown if surely_meet(plan, earlier, later) => {
                return obstacle(
                    "two accesses that move apart or cross reach the same element",
                    "write to a slice that the loop does not read",
                );
            }
            Distance::Unknown => self.assumptions.push(Assumption::Apart(first, second)),
        }
        if plan.divergence.has_exit && earlier.writes && !later.writes {
            return obstacle("it can end early, and reads what it has just written", "keep the value in a variable");
        }
        Ok(())
    }
}

/// Whether one access starts or ends where the other does, so that a test for overlap could never pass.
fn surely_meet(plan: &Plan, one: &Stream, other: &Stream) -> bool {
    let ForLoop { counter, end, .. } = plan.source.for_loop(plan.label);
    let last = Affine::of(plan.source, end) + -1;
    let ends = |access: &Stream| {
        [plan.at_start(&access.address), access.address.with(counter, &last)].map(|end| end.as_intended(plan.source))
    };
    ends(one).iter().any(|end| ends(other).contains(end))
}

/// `is_checked` says that no check is left in the stages.
fn role(plan: &Plan, accesses: &[Stream], index: usize, is_checked: bool) -> Option<Role> {
    let (source, access) = (plan.source, &accesses[index]);
    let stride = access.uniformity.stride()?;
    let is_record = (2..=MAX_FIELDS).contains(&stride);
    if access.site.is_conditional && (stride.abs() <= 1 || (is_record && !access.writes)) {
        let can_tell = access.uniformity.is_steady() && has_extent(source, source.arg(access.site.value, 0));
        return (can_tell && plan.starts_in_range(access.site, access.address.clone(), access.uniformity))
            .then_some(Role::Inside);
    } else if access.site.is_conditional || !is_record {
        return None;
    } else if access.writes {
        return field(accesses, index, stride);
    }
    let near = &accesses[index.saturating_sub(32)..accesses.len().min(index + 32)];
    let gaps = || {
        let reads = near.iter().filter(|other| !other.writes && !other.site.is_conditional);
        reads.filter_map(|other| other.address.minus(&access.address)).filter(|gap| gap.unsigned_abs() < stride as u64)
    };
    let before = -gaps().min()?;
    let after = gaps().filter(|gap| before + gap < stride).max()?;
    // A read may reach for its neighbours only if their checks have been made.
    let (before, after) = if is_checked { (before as u8, after as u8) } else { (0, 0) };
    Some(Role::Strided { before, after })
}

/// The role of the write `index`, if its whole record can be written at once. All writes to a record answer alike.
fn field(accesses: &[Stream], index: usize, stride: i64) -> Option<Role> {
    let interfering = || accesses.iter().enumerate().filter(|(_, other)| other.root.interferes(accesses[index].root));
    let writes: SmallVec<[usize; 4]> = interfering().filter(|(_, other)| other.writes).map(|(k, _)| k).collect();
    let (first, last) = (*writes.first()?, *writes.last()?);
    // Slices that may overlap, but are not known to, would be found from different writes.
    if interfering().any(|(_, other)| other.root != accesses[index].root) {
        return None;
    }
    let is_whole = writes.len() as i64 == stride;
    // The record is found from its first write, so that it is the same for all.
    let place = |other: &Stream| other.address.minus(&accesses[first].address);
    let candidates = || {
        let usable = interfering().filter(|&(k, other)| !other.site.is_conditional && k <= last);
        usable.filter(|(_, other)| other.writes || !is_whole).filter_map(|(_, other)| Some((other, place(other)?)))
    };
    let start = candidates().map(|(_, gap)| gap).filter(|&gap| gap > -stride).min()?;
    let mut fields = [Value::NONE; MAX_FIELDS as usize];
    let mut written = 0;
    for (gap, field) in (start..start + stride).zip(&mut fields) {
        let (best, _) = candidates().filter(|&(_, own)| own == gap).max_by_key(|(other, _)| other.writes)?;
        (*field, written) = (best.site.value, written + usize::from(best.writes));
    }
    // The fields are written at the last one, so no read on the way there may want what waits.
    let is_unaffected = |k: usize, read: &Stream| {
        let mut waiting = writes.iter().filter(|&&write| write < k && k < last);
        waiting.all(|&write| read.address.minus(&accesses[write].address).is_some_and(|gap| gap % stride != 0))
    };
    (written == writes.len() && interfering().all(|(k, other)| other.writes || is_unaffected(k, other)))
        .then_some(Role::Field { fields, is_last: index == last })
}
