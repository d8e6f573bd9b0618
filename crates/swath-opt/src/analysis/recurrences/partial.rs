//! Reductions whose range can be cut into parts that run apart, and whose partial results are then combined in order.
//!
//! ```text
//! sum += xs[i];                                  each part starts at 0, and the parts' sums are added
//! if xs[i] > best { best = xs[i]; at = i; }      each starts at the first values, and a later part wins only if better
//! ```

use super::extremum::{self, Extremum, Key};
use super::reduction::{self, Combiner};
use super::{Classifier, Kind, Update};
use crate::analysis::{Hoisting, Obstacle, Plan};
use swath_ir::{Function, Op, Value, Values};

pub struct Partials {
    /// For each carried parameter; `None` for a member of an extremum.
    pub combiners: Vec<Option<(Combiner, Order)>>,
    pub extrema: Vec<Extremum>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    EarlierFirst,
    LaterFirst,
}

impl Partials {
    pub fn find(functions: &[Function], source: &Function, label: Value) -> Result<Partials, Obstacle> {
        let plan = Plan::new(functions, source, label, Hoisting::Nothing);
        let classifier = Classifier::new(&plan)?;
        // A part that finds nothing gives its first values back, and only a strict test is sure to pass over those.
        let mut extrema = extrema_within(functions, &classifier);
        extrema.retain(|extremum| extremum.key.is_some_and(|key| key.is_strict));
        let describe = |k: usize| match reduction::find(&plan, functions, k) {
            Some((_, Some(step))) => Err(super::needs_reassoc(source, step)),
            Some((combiner, None)) if combiner.commutes(functions) => Ok(Some((combiner, Order::EarlierFirst))),
            Some((combiner @ Combiner::Call(id), None)) => match classifier.ordered(k) {
                Some(Kind::Ordered { step, operand }) if functions[id.0 as usize].attributes.identity.is_some() => {
                    let is_appended = source.arg(step, 1) == operand;
                    Ok(Some((combiner, if is_appended { Order::EarlierFirst } else { Order::LaterFirst })))
                }
                _ => Err(Obstacle::new(
                    source[label].pos,
                    "its `#[associative]` function cannot start afresh in each thread",
                    "give the function an `#[identity(...)]`, and call it once in each iteration or mark it `#[commutative]`",
                )),
            },
            _ if extrema.iter().any(|extremum| extremum.members.iter().any(|member| member.0 == k)) => Ok(None),
            _ => match reduction::flag(&plan, functions, k) {
                Some(combiner) => Ok(Some((combiner, Order::EarlierFirst))),
                None => Err(classifier.obstacle(k, None)),
            },
        };
        Ok(Partials { combiners: (0..plan.inductions.len()).map(describe).collect::<Result<_, _>>()?, extrema })
    }

    /// Whether parameter `k` starts each part with its first value, since it has no neutral one.
    pub fn starts_as_first(&self, k: usize) -> bool {
        self.combiners[k].is_none()
    }
}

/// The extrema of a loop, and those of its inner loops that it only passes on from one run to the next.
fn extrema_within(functions: &[Function], classifier: &Classifier) -> Vec<Extremum> {
    let (source, mut extrema) = (classifier.plan.source, extremum::find(classifier));
    let updates: Vec<Option<Update>> =
        (0..classifier.plan.inductions.len()).map(|k| classifier.sole_update(k)).collect();
    let results = updates.iter().flatten().map(|update| update.value).filter(|&value| source.op(value) == Op::Result);
    let mut inner_loops: Values = results
        .map(|result| source[result].owner())
        .filter(|&owner| source.op(owner) == Op::For && owner > classifier.plan.label)
        .collect();
    inner_loops.sort_unstable();
    inner_loops.dedup();
    for inner in inner_loops {
        let plan = Plan::new(functions, source, inner, Hoisting::Nothing);
        let Some(inner_classifier) = Classifier::new(&plan).ok().filter(|_| !plan.divergence.has_exit) else {
            continue;
        };
        let outer_place = |place: usize| {
            let (init, result) = (source.for_loop(inner).inits[place], source.results(inner)[place]);
            let passes_through = |k: usize, update: Update| {
                update.value == result
                    && classifier.param(k) == init
                    && classifier.uses.get(init) == update.passes + 1
                    && classifier.uses.get(result) == 1
            };
            (0..updates.len()).find(|&k| updates[k].is_some_and(|update| passes_through(k, update)))
        };
        for extremum in extrema_within(functions, &inner_classifier) {
            let members = extremum.members.iter().map(|&(place, value)| Some((outer_place(place)?, value))).collect();
            let key = extremum.key.and_then(|key| Some(Key { place: outer_place(key.place)?, ..key }));
            extrema.extend(Option::map(members, |members| Extremum { members, key, ..extremum }));
        }
    }
    extrema
}

/// Whether the loop, or one inside it, keeps a best value by a test.
pub fn has_best_value(source: &Function, label: Value) -> bool {
    let plan = Plan::new(&[], source, label, Hoisting::Nothing);
    Classifier::new(&plan)
        .is_ok_and(|classifier| extrema_within(&[], &classifier).iter().any(|extremum| extremum.key.is_some()))
}
