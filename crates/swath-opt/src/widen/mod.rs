//! The widening engine: runs scalar code on many lanes at once. It serves loops, where a lane is an iteration, and
//! functions applied to vectors.
//!
//! ```text
//! if xs[i] > t { ys[i] = xs[i] - t; }      let x = xs[i..i + 8];
//!                                          write_masked(ys, i, x - splat(t), x > splat(t));
//! ```
//!
//! Effects and control flow are emitted in order. Pure values are built only when something asks for them, and in the
//! form that it asks for: a scalar for lane 0, or lanes of the narrowest type that gives the exact answer. So an index
//! that only addresses memory never becomes a vector.

mod bitmap;
mod check;
mod combine;
mod control;
mod diverging;
mod divide;
mod jumps;
mod lookup;
mod memory;
mod min_plus;
mod narrow;
mod private;
mod walk;

pub use divide::prepare_divisors;
pub use walk::Exit;

use crate::analysis::{Divergence, Local, Role, Scan, Uniformity, is_division};
use crate::copier::{Copier, emit_like};
use jumps::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Elem, Function, Op, Pos, Rule, Type, Value, Values, Variable, map_values};

/// Below this, demand no longer recurses: a long chain would take more stack than the caches hold.
const DEEPEST_DEMAND: u32 = 200;

/// A loop parameter whose lanes come from the lanes before them.
#[derive(Clone, Copy)]
pub struct Chained {
    pub param: Value,
    pub next: Value,
    /// Its value before lane 0, in the last lane of a vector.
    pub carry: Value,
    /// The step, if `next` depends on `param`.
    pub scan: Option<Scan>,
}

/// A form of a value, and the region in which it holds.
///
/// Inside `if i < n`, `min(i, n)` is built as `i`. That value is still there after the `if`, but no longer the answer.
#[derive(Clone, Copy)]
struct Built {
    value: Value,
    scope: Option<u32>,
}

impl Built {
    const NOTHING: Built = Built::given(Value::NONE);

    const fn given(value: Value) -> Built {
        Built { value, scope: None }
    }

    fn here(b: &Builder, value: Value) -> Built {
        Built { value, scope: Some(b.scope()) }
    }

    fn usable(self, b: &Builder) -> Option<Value> {
        let holds = self.scope.is_none_or(|scope| b.is_open(scope));
        (self.value != Value::NONE && holds && b.in_scope(self.value)).then_some(self.value)
    }
}

pub struct Widener<'a> {
    functions: &'a [Function],
    source: &'a Function,
    divergence: &'a Divergence<'a>,
    roles: Option<&'a Local<Role>>,
    /// Where invariants are found. Without it, in a trial, they are made up.
    outside: Option<&'a Copier<'a>>,
    made_up: FxHashMap<Value, Value>,
    pub lanes: u32,
    /// Stands for all positions in library code.
    pos: Option<Pos>,
    scalars: Local<Built>,
    /// For each integer width; other types use the last.
    vectors: Local<[Built; 4]>,
    /// For an `if` whose results are selected on demand: its condition's lanes.
    choices: Local<Value>,
    /// The active lanes, if not all are.
    mask: Option<Value>,
    /// The lanes that exist at all. There is at least one.
    present: Option<Value>,
    /// Floats that are not read are 1, since zeros tend to become subnormals, which are slow.
    pub fills_with_ones: bool,
    /// Lane 0 is the last iteration of a vector and not the first, which suits a loop that walks down through memory.
    pub is_mirrored: bool,
    /// How many values wait for the one that is being built.
    depth: u32,
    /// No lane comes here.
    is_dead: bool,
    targets: Vec<Target>,
    pub chained: SmallVec<[Chained; 2]>,
    /// For each scan's parameter: its next carry, which does not wait for the scan's own lanes.
    pub totals: SmallVec<[(Value, Value); 2]>,
    /// The active lanes of each watched instruction. They are variables, because it may stand in a real branch.
    watched: SmallVec<[(Value, Variable); 2]>,
    pub exit: Option<Exit>,
    /// Reads of `words[i >> k]` that have been made for all lanes, so that their elements are known to exist.
    whole_reads: SmallVec<[Value; 2]>,
    /// Writes that wait until no lane can leave any more, or until it is known which lanes are kept.
    pending: Vec<(Value, Option<Value>)>,
}

/// Applies a function of scalars to `lanes` lanes, of which `mask` are active. A scalar argument is shared.
pub fn call(
    b: &mut Builder,
    functions: &[Function],
    callee: &Function,
    args: &[Value],
    lanes: u32,
    mask: Option<Value>,
) -> Values {
    let mut divergence = Divergence::new(callee, Value::NONE);
    for (&param, &arg) in callee.params().iter().zip(args) {
        divergence.set(param, if b.ty(arg).is_vector() { Uniformity::Varying } else { Uniformity::Uniform });
    }
    divergence.narrowest = args
        .iter()
        .map(|&arg| b.ty(arg))
        .filter(|ty| ty.is_vector())
        .map(|ty| Elem::int(ty.lane_bits()))
        .min()
        .unwrap_or(Elem::I8);
    divergence.solve();
    divergence.find_ranges(&[]);
    let mut widener = Widener::new(functions, &divergence, None, None, lanes);
    (widener.pos, widener.mask) = (callee.attributes.library.then_some(b.pos), mask);
    callee.params().iter().zip(args).for_each(|(&param, &arg)| widener.define(b, param, arg));
    widener.body(b, None);
    (0..callee.result_types.len()).map(|k| widener.outcome(b, k, callee.result_types[k].elem())).collect()
}

impl<'a> Widener<'a> {
    pub fn new(
        functions: &'a [Function],
        divergence: &'a Divergence,
        roles: Option<&'a Local<Role>>,
        outside: Option<&'a Copier>,
        lanes: u32,
    ) -> Self {
        Widener {
            functions,
            source: divergence.source,
            divergence,
            roles,
            outside,
            made_up: FxHashMap::default(),
            lanes,
            pos: outside.and_then(|copier| copier.pos),
            scalars: divergence.table(Built::NOTHING),
            vectors: divergence.table([Built::NOTHING; 4]),
            choices: divergence.table(Value::NONE),
            mask: None,
            present: None,
            fills_with_ones: false,
            is_mirrored: false,
            depth: 0,
            is_dead: false,
            targets: Vec::new(),
            chained: SmallVec::new(),
            totals: SmallVec::new(),
            watched: SmallVec::new(),
            exit: None,
            whole_reads: SmallVec::new(),
            pending: Vec::new(),
        }
    }

    /// Says what `old` has become: lanes if it varies, and otherwise the scalar of lane 0.
    pub fn define(&mut self, b: &mut Builder, old: Value, new: Value) {
        self.vectors.set(old, [Built::NOTHING; 4]);
        if self.divergence.of(old) == Uniformity::Varying {
            let new = b.splat(new, self.lanes);
            self.remember(old, self.source.ty(old).elem(), Built::given(new));
        } else {
            self.scalars.set(old, Built::given(new));
        }
    }

    /// Gives a varying value a scalar too: a cursor's place in lane 0.
    pub fn define_scalar(&mut self, old: Value, new: Value) {
        self.scalars.set(old, Built::given(new));
    }

    fn slot(elem: Elem) -> usize {
        if elem.is_int() { elem.bytes().ilog2() as usize } else { 3 }
    }

    fn remember(&mut self, old: Value, elem: Elem, new: Built) {
        let mut known = self.vectors.get(old);
        known[Widener::slot(elem)] = new;
        self.vectors.set(old, known);
    }

    /// Whether `old` has lanes, of any width, that can be used here.
    fn is_built(&self, b: &Builder, old: Value) -> bool {
        self.vectors.get(old).into_iter().any(|form| form.usable(b).is_some())
    }

    fn role(&self, value: Value) -> Role {
        self.roles.map_or(Role::Plain, |roles| roles.get(value))
    }

    fn locate(&self, b: &mut Builder, value: Value) {
        (b.pos, b.flags) = (self.pos.unwrap_or(self.source[value].pos), self.source[value].flags);
    }

    /// Lane 0 of a value that is uniform or affine.
    pub fn scalar(&mut self, b: &mut Builder, value: Value) -> Value {
        if !b.is_reachable() {
            return b.constant(self.source.ty(value), 0);
        }
        let source = self.source;
        if let Some(known) = self.scalars.get(value).usable(b) {
            return known;
        }
        if self.divergence.of(value) == Uniformity::Invariant {
            return match self.outside {
                Some(copier) => copier.get(value),
                None if source.is_constant(value) => emit_like(b, source, value, source.ty(value), &[]),
                None => *self.made_up.entry(value).or_insert_with(|| b.param(source.ty(value))),
            };
        }
        let mut args = map_values(source.args(value), |&arg| self.scalar(b, arg));
        self.locate(b, value);
        if is_division(source.op(value)) {
            args[1] = nonzero(b, args[1]);
        }
        let new = emit_like(b, source, value, source.ty(value), &args);
        self.scalars.set(value, Built::here(b, new));
        new
    }

    pub fn vector(&mut self, b: &mut Builder, value: Value) -> Value {
        self.lanes_as(b, value, self.source.ty(value).elem())
    }

    /// The lanes of `value`. For an integer `elem` may be narrower than its type, and then they are the low bits.
    pub fn lanes_as(&mut self, b: &mut Builder, value: Value, elem: Elem) -> Value {
        // After a check that always fails nothing is in scope, and nothing that is built is kept.
        if !b.is_reachable() {
            return b.constant(Type::vector(elem, self.lanes), 0);
        }
        let own = self.source.ty(value).elem();
        let forms = self.vectors.get(value);
        let known = |elem| forms[Widener::slot(elem)].usable(b);
        if let Some(known) = known(elem) {
            return known;
        }
        let new = match (self.divergence.of(value), known(own)) {
            (Uniformity::Invariant, _) if let Some(lane) = self.source.constant(value) => {
                return b.constant(Type::vector(elem, self.lanes), lane);
            }
            (Uniformity::Varying, Some(whole)) if !self.is_recomputed(value) => b.resize(whole, elem, false),
            (Uniformity::Varying, _) => {
                self.depth += 1;
                if self.depth == DEEPEST_DEMAND {
                    self.compute_operands(b, value);
                }
                let new = self.compute(b, value, elem);
                self.depth -= 1;
                new
            }
            (uniformity, _) => {
                let first = self.scalar(b, value);
                let first = b.resize(first, elem, false);
                let first = b.splat(first, self.lanes);
                let Uniformity::Affine { stride, .. } = uniformity else { return first };
                let steps = iota(b, elem, self.lanes, stride);
                let steps = self.oriented(b, steps, 1);
                b.binary(Op::Add, first, steps)
            }
        };
        self.remember(value, elem, Built::here(b, new));
        new
    }

    /// Builds the arithmetic that `value` needs from the bottom up, at its own width.
    fn compute_operands(&mut self, b: &mut Builder, value: Value) {
        let (source, mut waiting) = (self.source, vec![value]);
        while let Some(&user) = waiting.last().filter(|_| b.is_reachable()) {
            let is_missing = |&&arg: &&Value| {
                self.varies(arg)
                    && source.op(arg).is_lanewise()
                    && self.chained.iter().all(|chained| chained.next != arg)
                    && !self.is_built(b, arg)
            };
            match source.args(user).iter().find(is_missing) {
                Some(&arg) => waiting.push(arg),
                None if user == value => return,
                None => {
                    waiting.pop();
                    self.vector(b, user);
                }
            }
        }
    }

    /// Whether a narrow form is better made from the operands than from the wide form.
    fn is_recomputed(&self, value: Value) -> bool {
        matches!(self.source.op(value), Op::ExtendS | Op::ExtendU)
    }

    fn compute(&mut self, b: &mut Builder, value: Value, elem: Elem) -> Value {
        let (source, inst) = (self.source, &self.source[value]);
        let whole = if let Some(&chained) =
            self.chained.iter().find(|c| c.param == value || (c.next == value && c.scan.is_some()))
        {
            self.chain(b, chained, value)
        } else if inst.op == Op::Result {
            return self.chosen(b, value, elem);
        } else if inst.op.effect() == Effect::Reads {
            // The analysis has allowed it away from its place, for a chained parameter or as a bitmap.
            let mask = std::mem::replace(&mut self.mask, self.present);
            self.access(b, value);
            self.mask = mask;
            self.vector(b, value)
        } else if let Some(narrow) = self.shortcut(b, value, elem) {
            return narrow;
        } else {
            let args = map_values(source.args(value), |&arg| self.vector(b, arg));
            self.apply(b, value, inst.op, inst.ty.elem(), &args)
        };
        self.remember(value, inst.ty.elem(), Built::here(b, whole));
        b.resize(whole, elem, false)
    }

    /// The low `elem` bits of `value`, or its mask, if there is a better way than applying its operation.
    fn shortcut(&mut self, b: &mut Builder, value: Value, elem: Elem) -> Option<Value> {
        if elem.is_float() {
            return None;
        }
        self.test_bit(b, value, elem).or_else(|| self.packed(b, value, elem)).or_else(|| self.narrowed(b, value, elem))
    }

    /// Emits `op` for `value`, with lanes of `elem` as the result.
    fn apply(&mut self, b: &mut Builder, value: Value, op: Op, elem: Elem, args: &[Value]) -> Value {
        self.locate(b, value);
        if is_division(op) {
            let divisor = self.source.arg(value, 1);
            if self.divergence.of(divisor) == Uniformity::Invariant
                && elem.bits() <= 32
                && !b.func().is_constant(args[1])
            {
                let divisor = self.scalar(b, divisor);
                let divisor = b.resize(divisor, elem, false);
                return divide::divide_by_invariant(b, op, args[0], divisor);
            }
            let divisor = nonzero(b, args[1]);
            return b.binary(op, args[0], divisor);
        }
        let elem = if matches!(op.rule(), Rule::Test(..)) { Elem::Bool } else { elem };
        b.emit(op, Type::vector(elem, self.lanes), args, 0)
    }

    fn chain(&mut self, b: &mut Builder, chained: Chained, value: Value) -> Value {
        let last = self.lanes - 1;
        let scan = match chained.scan.filter(|_| value == chained.next) {
            Some(Scan::Step(scan)) => scan,
            Some(Scan::MinPlus) => return self.min_plus(b, chained),
            None => {
                let next = self.vector(b, chained.next);
                return b.shuffle(chained.carry, next, last..last + self.lanes);
            }
        };
        let (mut operand, mut op) = (self.vector(b, scan.operand), self.source.op(scan.step));
        let condition = scan.condition.map(|(condition, holds)| (self.vector(b, condition), holds));
        self.locate(b, scan.step);
        match op {
            Op::Sub => (op, operand) = (Op::Add, b.neg(operand)),
            Op::FSub => (op, operand) = (Op::FAdd, b.unary(Op::FNeg, operand)),
            _ => {}
        }
        let ty = b.ty(operand);
        for (condition, holds) in condition.into_iter().chain(self.present.map(|present| (present, true))) {
            let identity = b.constant(ty, op.identity(ty.elem()).unwrap_or_default());
            operand =
                if holds { b.select(condition, operand, identity) } else { b.select(condition, identity, operand) };
        }
        let scanned = b.emit(Op::ScanBy, ty, &[operand], op as u64);
        let total = b.shuffle(scanned, scanned, (0..self.lanes).map(|_| last));
        self.totals.push((chained.param, b.binary(op, chained.carry, total)));
        b.binary(op, chained.carry, scanned)
    }
}

/// `0, stride, 2 * stride, ...`
pub fn iota(b: &mut Builder, elem: Elem, lanes: u32, stride: i64) -> Value {
    b.lanes(elem, &(0..i64::from(lanes)).map(|k| k.wrapping_mul(stride) as u64).collect::<SmallVec<[u64; 64]>>())
}

/// The lanes of `parts` in a row. Their count is a power of two.
fn joined(b: &mut Builder, mut parts: Values) -> Value {
    while parts.len() > 1 {
        parts = parts.chunks(2).map(|pair| b.shuffle(pair[0], pair[1], 0..2 * b.ty(pair[0]).lanes())).collect();
    }
    parts[0]
}

/// A divisor that is safe in inactive lanes too. In active ones a check has ruled out 0.
fn nonzero(b: &mut Builder, divisor: Value) -> Value {
    b.binary_imm(Op::MaxU, divisor, 1)
}

/// The low halves of each `side` lanes of two vectors, taken in turns, and the high halves.
fn interleaved(b: &mut Builder, [x, y]: [Value; 2], side: u32) -> [Value; 2] {
    let lanes = b.ty(x).lanes();
    [0, side / 2].map(|first| {
        b.shuffle(x, y, (0..lanes).map(|lane| lane / side * side + first + lane % side / 2 + lane % 2 * lanes))
    })
}
