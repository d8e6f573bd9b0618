//! Reductions: a parameter that flows only through one kind of operation, and through merges, back into itself.
//!
//! ```text
//! if xs[i] > 0 { sum += xs[i]; } else { sum -= 1; }      a reduction by addition
//! sum += xs[i]; out[i] = sum;                            none, since the write sees the sum on its way
//! ```
//!
//! Each lane can then accumulate its own share, under any branches and inner loops, with no further rewriting.

use super::choice;
use crate::analysis::{Plan, has_byte_dots};
use swath_ir::{Effect, Elem, Flags, FuncId, Function, Op, Type, Value};
use swath_target::Target;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combiner {
    Op(Op, Flags),
    /// An `#[associative]` function.
    Call(FuncId),
}

impl Combiner {
    /// Whether lanes may accumulate apart.
    pub fn commutes(self, functions: &[Function]) -> bool {
        match self {
            Combiner::Op(..) => true,
            Combiner::Call(id) => {
                functions[id.0 as usize].attributes.commutative
                    && functions[id.0 as usize].attributes.identity.is_some()
            }
        }
    }

    /// Whether its latency calls for a chain in each register.
    pub fn is_slow(self) -> bool {
        matches!(self, Combiner::Op(Op::FAdd | Op::FMul, _) | Combiner::Call(_))
    }
}

/// The combiner of carried parameter `k`, if it is a reduction, and a float step that lacks `reassoc`, if there is one.
pub fn find(plan: &Plan, functions: &[Function], k: usize) -> Option<(Combiner, Option<Value>)> {
    trace(plan, functions, k, false)
}

/// The combiner `|`, if parameter `k` is a `bool` that can only be raised. The folder turns `d |= true` into `d = true`,
/// and `d |= false` into nothing, so no `|` need be left.
pub fn flag(plan: &Plan, functions: &[Function], k: usize) -> Option<Combiner> {
    let is_bool = plan.source.ty(plan.source.carried(plan.label).0[k]) == Type::BOOL;
    let (combiner, _) = trace(plan, functions, k, true).filter(|_| is_bool)?;
    matches!(combiner, Combiner::Op(Op::Or, _)).then_some(combiner)
}

fn trace(plan: &Plan, functions: &[Function], k: usize, is_flag: bool) -> Option<(Combiner, Option<Value>)> {
    let (source, divergence) = (plan.source, &plan.divergence);
    let (mut members, mut merges) = (divergence.table(false), Vec::new());
    members.set(source.carried(plan.label).0[k], true);
    let (mut found, mut strict, mut escapes) = (is_flag.then_some(Combiner::Op(Op::Or, Flags::NONE)), None, false);
    divergence.walk(divergence.region(), &mut |value| {
        let (inst, args) = (&source[value], source.args(value));
        let mut places = (0..args.len()).filter(|&place| members.get(args[place]));
        let Some(place) = places.next().filter(|_| !(inst.op.effect() == Effect::Ends && divergence.leaves(value)))
        else {
            return;
        };
        let others = places.count();
        let (combiner, result) = match (inst.op, place, others) {
            (Op::Select, 1, 1) => return members.set(value, true),
            (Op::Continue, _, 0) if inst.label() == plan.label => return escapes |= place != k,
            (Op::Break | Op::Continue | Op::Loop | Op::For, _, 0) => {
                let construct = if inst.op.has_node() { value } else { inst.label() };
                let position = if inst.op == Op::For {
                    place.checked_sub(args.len() - source.for_loop(value).inits.len())
                } else {
                    Some(place)
                };
                let Some(position) = position else { return escapes = true };
                let is_for = source.op(construct) == Op::For;
                for (receivers, op) in
                    [(source.results(construct), Op::Break), (source.carried(construct).0, Op::Continue)]
                {
                    if is_for || (op == Op::Break) == (inst.op == Op::Break) {
                        escapes |= op == Op::Continue && !inst.op.has_node() && !members.get(receivers[position]);
                        members.set(receivers[position], true);
                        merges.push((construct, op, position));
                    }
                }
                return;
            }
            (Op::Invoke, _, 0) if can_regroup(&functions[inst.function().0 as usize]) && args.len() == 2 => {
                (Combiner::Call(inst.function()), source.results(value)[0])
            }
            (Op::Sub, 0, 0) => (Combiner::Op(Op::Add, inst.flags), value),
            (Op::FSub, 0, 0) | (Op::MulAdd, 2, 0) => (Combiner::Op(Op::FAdd, inst.flags), value),
            (op, _, 0) if op.associates() || matches!(op, Op::FAdd | Op::FMul) => (Combiner::Op(op, inst.flags), value),
            _ => return escapes = true,
        };
        members.set(result, true);
        if matches!(combiner, Combiner::Op(Op::FAdd | Op::FMul, flags) if !flags.has(Flags::REASSOC)) {
            strict = strict.or(Some(value));
        }
        found = match (found.unwrap_or(combiner), combiner) {
            (Combiner::Op(earlier, some), Combiner::Op(op, flags)) if earlier == op => {
                Some(Combiner::Op(op, some & flags))
            }
            (earlier, _) => {
                escapes |= earlier != combiner;
                Some(earlier)
            }
        };
    });
    merges.push((plan.label, Op::Continue, k));
    let is_closed = |&(construct, op, position): &(Value, Op, usize)| {
        let is_raised = |value: Value| is_flag && source.constant(value).is_some_and(|bits| bits != 0);
        let mut passed = divergence.jumps(construct, op).map(|jump| source.arg(jump, position));
        passed.all(|value| members.get(value) || is_raised(value))
    };
    found.filter(|_| !escapes && merges.iter().all(is_closed)).map(|combiner| (combiner, strict))
}

/// Regrouping gives a function operands that it would not see in order, so it must not be able to trap.
fn can_regroup(function: &Function) -> bool {
    let may_trap = |value: Value| matches!(function.op(value), Op::Check | Op::Trap | Op::Invoke);
    function.attributes.associative && !function.contains(function.body(), &mut { may_trap })
}

/// How what one vector of iterations adds to an integer sum is brought to the accumulator's width.
#[derive(Clone, Copy)]
pub enum Widening {
    /// Sums of neighbouring lanes of this narrow type. This many halvings cannot overflow it. Where each doubling of the
    /// width is an instruction, the sums are `stepwise`: their registers are added up after the first.
    Groups { narrow: Elem, signed: bool, halvings: u32, stepwise: bool },
    /// Sums of neighbouring products of factors that fit `i16`. Two products of the least `i16` `can_overflow` an `i32`.
    Products { factors: [Value; 2], can_overflow: bool },
    /// Products of factors that fit bytes, which this `byte_dot` sums.
    Bytes { factors: [Value; 2], op: Op },
    /// Each iteration gives the bit `condition`, at a `place` that moves by one, and may count from the top. The
    /// accumulator is a scalar.
    Bits { condition: Value, place: Value, is_from_top: bool },
    /// Each iteration adds 0 or 1, and the bits of a mask register are counted. The accumulator is a scalar.
    Count,
}

/// `word |= (condition as T) << place`, or `if condition { word |= 1 << place }`, where `word` is a reduction.
pub fn packed_bits(plan: &Plan, k: usize) -> Option<Widening> {
    let (source, divergence, param) = (plan.source, &plan.divergence, plan.source.carried(plan.label).0[k]);
    let last = *divergence.region().last()?;
    divergence.jumps(plan.label, Op::Continue).next().filter(|&jump| jump == last)?;
    let (next, guard) = match choice(source, source.arg(last, k)) {
        Some([condition, next, old]) if old == param => (next, Some(condition)),
        _ => (source.arg(last, k), None),
    };
    let &[a, b] = source.args(next) else { return None };
    let term = if a == param { b } else { (b == param).then_some(a)? };
    let is_from_top = guard.is_some() && source.op(term) == Op::ShrU;
    let (shift, first) = if is_from_top { (Op::ShrU, source.ty(term).elem().sign_bit()) } else { (Op::Shl, 1) };
    let [bit, place] = source.matches(term, shift).filter(|_| source.op(next) != Op::Sub)?;
    let condition = match guard {
        Some(condition) => (source.constant(bit) == Some(first)).then_some(condition)?,
        None => source.matches(bit, Op::ExtendU).filter(|&[bit]| source.ty(bit) == Type::BOOL)?[0],
    };
    matches!(divergence.of(place).stride(), Some(1 | -1)).then_some(Widening::Bits { condition, place, is_from_top })
}

/// A better way than extending each lane, and the accumulator's lane type. The plan's ranges take the sum to be 0.
pub fn widening(plan: &Plan, k: usize, target: &Target) -> Option<(Widening, Elem)> {
    // NEON has no sums of products or of eight bytes, but widens as it multiplies, and as it adds neighbours.
    let stepwise = target.arch.is_arm();
    let (source, divergence, param) = (plan.source, &plan.divergence, plan.source.carried(plan.label).0[k]);
    let next = source.arg(
        divergence.jumps(plan.label, Op::Continue).next().filter(|_| divergence.flow(plan.label).continues == 1)?,
        k,
    );
    let (own, (low, high)) = (source.ty(param).elem(), divergence.range(next).bounds(true));
    if (low, high) == (0, 1) && target.has_avx512() && divergence.narrowest == Elem::I8 {
        return Some((Widening::Count, own));
    }
    let mut term =
        source.matches(next, Op::Add).and_then(|[a, b]| if a == param { Some(b) } else { (b == param).then_some(a) });
    if has_byte_dots(target)
        && own >= Elem::I32
        && divergence.narrowest == Elem::I8
        && let Some(bytes) = term.and_then(|term| product_of_bytes(plan, term))
    {
        return Some((bytes, own));
    }
    if let Some(extension) = term.filter(|&term| matches!(source.op(term), Op::ExtendS | Op::ExtendU)) {
        term = Some(source.arg(extension, 0)).filter(|&inner| divergence.range(inner).bounds(true) == (low, high));
    }
    if let Some([x, y]) = term.and_then(|term| source.matches(term, Op::Mul))
        && !stepwise
        && source.ty(x).lane_bits() >= 32
        && [x, y].iter().all(|&factor| divergence.range(factor).fits(16, true))
        && (own == Elem::I32 || high <= 1 << 30)
        && divergence.narrowest <= Elem::I16
    {
        return Some((Widening::Products { factors: [x, y], can_overflow: own == Elem::I64 && high == 1 << 30 }, own));
    }
    let (narrow, signed) = divergence.fit(&[next], None);
    let room = (narrow.ones() >> 1) / high.max(-low).clamp(1, u64::MAX.into()) as u64;
    // Bytes sum to 64 bits in one instruction.
    let wide = if narrow == Elem::I8 && !signed && !stepwise { Elem::I64 } else { own };
    let halvings = room.checked_ilog2().unwrap_or(0);
    // x86 extends signed words as it loads them, more cheaply than it sums neighbours.
    let pays = stepwise || narrow < Elem::I32 || !signed || halvings > 0;
    (narrow < own && pays).then_some((Widening::Groups { narrow, signed, halvings, stepwise }, wide))
}

/// Reads `term` as the exact product of two bytes, each of either sign.
fn product_of_bytes(plan: &Plan, term: Value) -> Option<Widening> {
    let (source, op) = (plan.source, plan.source.op(term));
    let product = if matches!(op, Op::ExtendS | Op::ExtendU) { source.arg(term, 0) } else { term };
    let mut factors = source.matches(product, Op::Mul)?;
    let is_signed = |factor: Value| {
        let (low, high) = plan.divergence.range(factor).bounds(true);
        (low >= 0 && high <= 255).then_some(false).or((low >= -128 && high <= 127).then_some(true))
    };
    let signs = [is_signed(factors[0])?, is_signed(factors[1])?];
    if signs == [true, false] {
        factors.reverse();
    }
    let (dot, can_be_negative) = match signs {
        [true, true] => (Op::ByteDotS, true),
        [false, false] => (Op::ByteDotU, false),
        _ => (Op::ByteDotUS, true),
    };
    // Any such product fits 16 bits, if those are read with its sign.
    let is_exact = match source.ty(product).lane_bits() {
        ..16 => false,
        16 => op == if can_be_negative { Op::ExtendS } else { Op::ExtendU },
        _ => op != Op::ExtendU || !can_be_negative,
    };
    is_exact.then_some(Widening::Bytes { factors, op: dot })
}
