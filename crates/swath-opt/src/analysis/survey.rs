//! What one walk of a function tells about its `#[parallel]` loops: where each value stands, and what holds there.
//!
//! ```text
//! assert!(n <= pitch);
//! #[parallel] for i in 0..rows { if i > 0 { a[i] = 0; } }      at the write: n <= pitch, i > 0, and i < a.len()
//! ```

use smallvec::SmallVec;
use swath_ir::{Effect, Function, Op, Root, Uses, Value};

pub struct Survey<'a> {
    pub source: &'a Function,
    pub uses: Uses,
    /// For each value: the construct that it stands in, and its newest entry in `trail`.
    places: Vec<(Value, u32)>,
    /// Conditions, each with its truth and the entry before it on the same path. The first is a dummy.
    trail: Vec<(Value, bool, u32)>,
}

/// How many conditions inside a loop, and how many ahead of it, a proof is given.
const WINDOW: usize = 24;

impl<'a> Survey<'a> {
    pub fn new(source: &'a Function) -> Survey<'a> {
        let (places, trail) = (vec![(Value::NONE, 0); source.value_count()], vec![(Value::NONE, true, 0)]);
        let mut survey = Survey { source, uses: Uses::new(source), places, trail };
        survey.region(source.body(), Value::NONE, 0);
        survey
    }

    fn region(&mut self, region: &[Value], parent: Value, mut newest: u32) {
        let source = self.source;
        for &value in region {
            self.places[value.index()] = (parent, newest);
            let op = source.op(value);
            if op == Op::Check {
                newest = self.extend(source.arg(value, 0), true, newest);
            } else if op.has_node() {
                source.results(value).iter().for_each(|result| self.places[result.index()].0 = parent);
                source.loop_params(value).iter().for_each(|param| self.places[param.index()].0 = value);
            }
            let (before, mut reaching) = (newest, SmallVec::<[u32; 2]>::new());
            for (side, inner) in source.regions(value).enumerate() {
                let entry = if op == Op::If { self.extend(source.arg(value, 0), side == 0, before) } else { before };
                self.region(inner, value, entry);
                let is_reached = op == Op::If && self.uses.jumps(value).any(|jump| self.side(value, jump) == side);
                reaching.extend(is_reached.then_some(entry));
            }
            if let &[entry] = &reaching[..] {
                newest = entry;
            }
        }
    }

    fn extend(&mut self, condition: Value, holds: bool, before: u32) -> u32 {
        self.trail.push((condition, holds, before));
        self.trail.len() as u32 - 1
    }

    pub fn is_inside(&self, value: Value, construct: Value) -> bool {
        let parent = |value: &Value| Some(self.places[value.index()].0).filter(|&parent| parent != Value::NONE);
        std::iter::successors(parent(&value), parent).any(|parent| parent == construct)
    }

    /// Which region of the `if` called `label` holds `jump`.
    pub fn side(&self, label: Value, jump: Value) -> usize {
        usize::from(Some(&jump) > self.source.region(label, 0).last())
    }

    /// Whether `value`, which comes before `construct`, can be used just ahead of it.
    pub fn is_in_scope(&self, value: Value, construct: Value) -> bool {
        let parent = self.places[value.index()].0;
        parent == Value::NONE || self.is_inside(construct, parent)
    }

    fn path(&self, value: Value) -> impl Iterator<Item = u32> {
        let entries = std::iter::successors(Some(self.places[value.index()].1), |&k| Some(self.trail[k as usize].2));
        entries.take_while(|&entry| entry > 0)
    }

    /// What is known to hold at `value`, which stands in the loop `label`, oldest first.
    pub fn conditions(&self, value: Value, label: Value) -> Vec<(Value, bool)> {
        let ahead = self.places[label.index()].1;
        let mut inside: Vec<u32> = self.path(value).take_while(|&entry| entry > ahead).collect();
        // The oldest are the checks of a row's slice, and the newest those of the access itself.
        if inside.len() > WINDOW {
            inside.drain(WINDOW / 2..inside.len() - WINDOW / 2);
        }
        inside.extend(self.path(label).take(WINDOW));
        inside.iter().rev().map(|&entry| (self.trail[entry as usize].0, self.trail[entry as usize].1)).collect()
    }

    /// Whether all that is known at `earlier` is known at `later` too.
    pub fn is_no_better_known(&self, earlier: Value, later: Value) -> bool {
        let own = self.places[earlier.index()].1;
        own == 0 || self.path(later).take_while(|&entry| entry >= own).any(|entry| entry == own)
    }

    /// The objects that `pointer` may point into. Constant ones are left out.
    pub fn objects(&self, pointer: Value) -> SmallVec<[Value; 2]> {
        let source = self.source;
        let (mut objects, mut seen, mut next) = (SmallVec::new(), vec![source.base(pointer)], 0);
        while let Some(&base) = seen.get(next) {
            let (inst, mut origins) = (&source[base], SmallVec::<[Value; 4]>::new());
            match source.root(base) {
                Root::Constant => {}
                Root::Object(object) | Root::Fields(object, _) => objects.push(object),
                Root::Unknown if inst.op == Op::Result && source.op(inst.owner()) == Op::Invoke => {
                    // It may also be an `Array` that the call has allocated.
                    objects.push(inst.owner());
                    origins.extend(source.args(inst.owner()).iter().copied().filter(|&x| source.ty(x).is_pointer()));
                }
                Root::Unknown if inst.op.effect() == Effect::Bound => {
                    let (label, is_for) = (inst.owner(), source.op(inst.owner()) == Op::For);
                    let position = inst.position() - usize::from(is_for && inst.op == Op::Param);
                    let is_carried = is_for || inst.op == Op::Param;
                    origins.extend(is_carried.then(|| source.carried(label).1[position]));
                    let brings = |&jump: &Value| {
                        if source.op(jump) == Op::Continue { is_carried } else { inst.op == Op::Result }
                    };
                    origins.extend(self.uses.jumps(label).filter(brings).map(|jump| source.arg(jump, position)));
                }
                Root::Unknown => {
                    origins.extend(source.args(base).iter().copied().filter(|&x| source.ty(x).is_pointer()))
                }
            }
            for origin in origins.into_iter().map(|origin| source.base(origin)) {
                seen.extend((!seen.contains(&origin)).then_some(origin));
            }
            next += 1;
        }
        objects
    }
}
