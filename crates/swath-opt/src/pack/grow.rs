//! Grows the graph from a bundle of scalars back through their operands.
//!
//! ```text
//! [a[0] * s + f(x), a[1] * s + y]     an addition of
//! [a[0] * s, a[1] * s]                a product of a window and a splat
//! [f(x), y]                           a gather, as these two are not alike
//! ```
//!
//! Each bundle becomes whatever gains most: an operation, with all that grows from it, or a gather of its scalars. The *gain*
//! assumes that the scalars go away, and that a node which exists already is free. `estimate` has the last word.

use super::graph::{Graph, Kind, Node, NodeId};
use super::lanes::{self, Bundle, Lane};
use super::run::Run;
use crate::analysis::Term;
use crate::analysis::cost::{PLAIN, Prices};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use swath_ir::{Elem, Flags, Op, Pos, Type, Value};

/// How far operands are followed, which bounds the stack.
const MAX_DEPTH: u32 = 256;
/// How many bundles are looked at for each instruction of the run, which keeps the time linear.
const FUEL: usize = 4;
/// The gain of a bundle that depends on itself.
const IMPOSSIBLE: i32 = -(1 << 16);

/// A node, and the cost that it saves.
pub type Grown = (NodeId, i32);

pub struct Grower<'r, 'a, 'l> {
    pub run: &'r Run<'a, 'l>,
    pub prices: Prices<'r>,
    pub graph: Graph,
    /// The position that new nodes get.
    pub pos: Pos,
    pub packs_carried: bool,
    known: FxHashMap<(Elem, Bundle), NodeId>,
    /// The nodes whose operands are being grown.
    open: Vec<NodeId>,
    /// Each slot that has been given a home, in order.
    housed: Vec<usize>,
    fuel: usize,
}

impl<'r, 'a, 'l> Grower<'r, 'a, 'l> {
    pub fn new(run: &'r Run<'a, 'l>, prices: Prices<'r>, packs_carried: bool) -> Self {
        let graph = Graph { homes: vec![None; run.slots()], ..Graph::default() };
        let (known, open, housed, fuel) = (FxHashMap::default(), Vec::new(), Vec::new(), FUEL * run.slots());
        Grower { run, prices, graph, pos: Pos::NONE, packs_carried, known, open, housed, fuel }
    }

    pub fn grow(&mut self, elem: Elem, lanes: &Bundle) -> Grown {
        let key = (elem, lanes.clone());
        if let Some(&id) = self.known.get(&key) {
            return (id, 0);
        }
        let depends_on_itself =
            |lane: &Lane| self.home(lane.without_sign()).is_some_and(|home| self.open.contains(&home.0));
        if lanes.iter().any(depends_on_itself) {
            return (self.gather(elem, lanes).0, IMPOSSIBLE);
        }
        self.fuel = self.fuel.saturating_sub(1);
        let mark = self.graph.nodes.len();
        let is_splat = lanes.iter().all(|&lane| lane == lanes[0]);
        let packed = match self.fuel > 0 && self.open.len() < MAX_DEPTH as usize {
            true if lanes.iter().any(|lane| lane.is_negated()) => self.negate(elem, lanes),
            true if is_splat => self.shuffle_homes(elem, lanes),
            true => (self.shuffle_homes(elem, lanes))
                .or_else(|| self.carry(elem, lanes))
                .or_else(|| self.read(elem, lanes))
                .or_else(|| self.operation(elem, lanes)),
            false => None,
        };
        let grown = packed.filter(|&(_, gain)| gain >= -(self.gather_cost(elem, lanes) as i32)).unwrap_or_else(|| {
            self.forget_from(mark);
            self.gather(elem, lanes)
        });
        self.known.insert(key, grown.0);
        grown
    }

    pub fn add(&mut self, kind: Kind, ty: Type, operands: &[NodeId], cost: u32) -> NodeId {
        self.graph.nodes.push(Node { kind, ty, operands: operands.into(), flags: Flags::NONE, pos: self.pos, cost });
        self.graph.nodes.len() - 1
    }

    /// Drops the node `mark` and all later ones.
    pub fn forget_from(&mut self, mark: NodeId) {
        if self.graph.nodes.len() == mark {
            return;
        }
        self.graph.nodes.truncate(mark);
        self.graph.served.retain(|&(_, window)| window < mark);
        self.known.retain(|_, id| *id < mark);
        while let Some(slot) = self.housed.pop_if(|slot| self.graph.homes[*slot].is_some_and(|home| home.0 >= mark)) {
            self.graph.homes[slot] = None;
        }
    }

    pub fn home(&self, lane: Lane) -> Option<(NodeId, u32)> {
        self.graph.homes[self.run.slot(lane.plain()?)?]
    }

    /// Gives `value` a home unless it has one, and says whether it did.
    pub fn house(&mut self, value: Value, home: (NodeId, u32)) -> bool {
        let slot = self.run.slot(value).filter(|&slot| self.graph.homes[slot].is_none());
        if let Some(slot) = slot {
            self.graph.homes[slot] = Some(home);
            self.housed.push(slot);
        }
        slot.is_some()
    }

    fn gather(&mut self, elem: Elem, lanes: &Bundle) -> Grown {
        let cost = self.gather_cost(elem, lanes);
        (self.add(Kind::Gather(lanes.clone()), Type::vector(elem, lanes.len() as u32), &[], cost), -(cost as i32))
    }

    fn gather_cost(&self, elem: Elem, lanes: &Bundle) -> u32 {
        let (run, source) = (self.run, self.run.source);
        let terms = || lanes.iter().filter_map(|lane| if let Lane::Term(term) = lane { Some(*term) } else { None });
        let insert = |term: Term| {
            let work = if matches!(term, Term::Plus(_)) { 0 } else { PLAIN };
            work + self.prices.insert(elem, source.op(term.value()) == Op::Read)
        };
        let vector_of = |lane: &Lane| match source.matches(lane.plain()?, Op::Extract) {
            Some([vector, place]) => source.is_constant(place).then_some(vector),
            None => run.layout.packed_results.get(&lane.plain()?).copied(),
        };
        let cost = match terms().next() {
            None => return PLAIN / 2,
            Some(_)
                if vector_of(&lanes[0]).is_some()
                    && lanes.iter().all(|lane| vector_of(lane) == vector_of(&lanes[0])) =>
            {
                PLAIN
            }
            // A splat from memory is one instruction, with the read.
            Some(first) if lanes.iter().all(|&lane| lane == lanes[0]) => match source.op(first.value()) {
                Op::Read if elem != Elem::Bool => PLAIN / 2,
                _ => insert(first),
            },
            Some(_) => terms().map(insert).sum(),
        };
        // The builder moves it out of the loop.
        let is_hoisted = elem != Elem::Bool && terms().all(|term| run.is_invariant(term.value()));
        if is_hoisted { cost / super::estimate::trips(run) } else { cost }
    }

    fn negate(&mut self, elem: Elem, lanes: &Bundle) -> Option<Grown> {
        let (operand, gain) = self.grow(elem, &lanes.iter().map(|lane| lane.without_sign()).collect());
        let signs = lanes.iter().rev().fold(0, |signs, lane| signs << 1 | u64::from(lane.is_negated()));
        let ty = Type::vector(elem, lanes.len() as u32);
        let cost = PLAIN * self.prices.registers(ty) * if elem.is_float() { 1 } else { 2 };
        Some((self.add(Kind::Negate(signs), ty, &[operand], cost), gain - cost as i32))
    }

    /// Scalars that all have homes come from those.
    fn shuffle_homes(&mut self, elem: Elem, lanes: &Bundle) -> Option<Grown> {
        let is_vector = |home: &(NodeId, u32)| !matches!(self.graph.nodes[home.0].kind, Kind::Reduce(_));
        let picks: SmallVec<[_; 8]> =
            lanes.iter().map(|&lane| self.home(lane).filter(is_vector)).collect::<Option<_>>()?;
        self.pick(elem, &picks)
    }

    /// Parameters of the loop become one parameter. Its next value is grown once the seed is complete.
    fn carry(&mut self, elem: Elem, lanes: &Bundle) -> Option<Grown> {
        let run = self.run;
        let position = |lane: &Lane| {
            let (param, is_free) = (lane.plain()?, self.home(*lane).is_none());
            run.position(param).filter(|_| is_free && run.slot(param).is_some_and(|slot| !run.is_index(slot)))
        };
        let positions: SmallVec<[usize; 8]> = lanes.iter().map(position).collect::<Option<_>>()?;
        let repeats = (1..positions.len()).any(|k| positions[..k].contains(&positions[k]));
        if !self.packs_carried || repeats || elem == Elem::Bool {
            return None;
        }
        let ends =
            (0..lanes.len() as u32).map(|lane| self.prices.insert(elem, false) + self.prices.extract(elem, lane));
        let cost = ends.sum::<u32>() / super::estimate::trips(run);
        let id = self.add(Kind::Carried(positions.clone()), Type::vector(elem, lanes.len() as u32), &[], cost);
        positions.iter().zip(0..).for_each(|(&position, lane)| _ = self.house(run.carried[position], (id, lane)));
        Some((id, -(cost as i32)))
    }

    /// Grows the next value of each carried vector from the node `first` on, and returns the gain.
    pub fn close_loops(&mut self, first: NodeId) -> i32 {
        let (mut id, mut gain) = (first, 0);
        while let Some(node) = self.graph.nodes.get(id) {
            if let Kind::Carried(positions) = &node.kind {
                let lanes = positions.iter().map(|&position| Lane::of(self.run, self.run.next[position])).collect();
                let next = self.grow(node.ty.elem(), &lanes);
                self.graph.nodes[id].operands = smallvec![next.0];
                gain += next.1;
            }
            id += 1;
        }
        gain
    }

    fn operation(&mut self, elem: Elem, lanes: &Bundle) -> Option<Grown> {
        let (run, prices) = (self.run, self.prices);
        let common = lanes::common(run, &self.graph, elem, lanes)?;
        let ty = Type::vector(elem, lanes.len() as u32);
        let (last_elem, last) = &common.operands[common.operands.len() - 1];
        let is_uniform = last.iter().all(|&lane| lane == last[0]);
        let cost = prices.vector(common.op, [ty.with_elem(*last_elem), ty], common.flags, is_uniform)?;
        let id = self.add(Kind::Lanewise(common.op), ty, &[], cost);
        (self.graph.nodes[id].flags, self.graph.nodes[id].pos) =
            (common.flags, run.source[common.members[0].0.value()].pos);
        let mut gain = -(cost as i32);
        for &(term, lane) in &common.members {
            let value = term.value();
            if term == Term::Plus(value) && self.house(value, (id, lane)) {
                let is_extracted = run.slot(value).is_some_and(|slot| run.is_used_outside(slot));
                gain += prices.scalar(run.source.op(value), elem) as i32;
                gain -= if is_extracted { prices.extract(elem, lane) as i32 } else { 0 };
            }
        }
        self.open.push(id);
        for (elem, lanes) in &common.operands {
            let operand = self.grow(*elem, lanes);
            self.graph.nodes[id].operands.push(operand.0);
            gain += operand.1;
        }
        self.open.pop();
        Some((id, gain))
    }
}
