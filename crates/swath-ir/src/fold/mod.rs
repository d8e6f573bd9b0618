//! Simplifies instructions as they are built: what is never created costs later passes nothing.
//!
//! There are two kinds of rule. A *reduction* answers with a constant or a value that exists. A *rewrite* builds other
//! instructions, and is off for the vector and float code that a legalizer has chosen. Rewriting ends, because each
//! rewrite removes an operation, moves a constant or an invariant outward, narrows a type, or goes to a form that no
//! rule leads back from. It does not raise the number of instructions in a loop, even if the old operands stay alive.

mod compare;
mod convert;
mod facts;
mod float;
mod integer;
mod memory;
mod ranges;
mod select;
mod vector;

pub(crate) use facts::Facts;
pub(crate) use memory::Memory;
pub(crate) use ranges::Ranges;

use crate::eval::Flush;
use crate::{Builder, Class, Effect, Function, Op, Rule, Type, Value, eval};
use smallvec::{SmallVec, smallvec};

impl Builder<'_> {
    pub(crate) fn fold(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        if !self.is_reachable() {
            return self.append(op, ty, args, imm);
        }
        match op.effect() {
            Effect::Pure | Effect::Guarded => {}
            Effect::Reads | Effect::Writes => return self.fold_access(op, ty, args, imm),
            Effect::Traps if op == Op::Check => return self.fold_check(args, imm),
            _ => return self.append(op, ty, args, imm),
        }
        if op == Op::Const {
            return self.constant(ty, imm);
        }
        if !args.is_empty()
            && args.iter().all(|&arg| self.func.is_constant(arg))
            && let Some(constant) = self.evaluate(op, ty, args, imm)
        {
            return constant;
        }
        // A constant goes last, and otherwise the older value first, so that one order is matched and shared.
        let swapped;
        let args = match *args {
            [a, b] if op.commutes() && (self.func.is_constant(a), a) > (self.func.is_constant(b), b) => {
                swapped = [b, a];
                &swapped[..]
            }
            _ => args,
        };
        let simpler = match op.rule() {
            Rule::Same(Class::Float, _) | Rule::Test(Class::Float, _) => self.fold_float(op, ty, args),
            Rule::Same(..) => self.fold_integer(op, ty, args),
            Rule::Test(..) => self.fold_comparison(op, ty, args[0], args[1]),
            Rule::Convert(..) => self.fold_conversion(op, ty, args[0]),
            Rule::Choose => self.fold_select(ty, args[0], args[1], args[2]),
            Rule::Special if op == Op::Offset => self.fold_offset(args[0], args[1]),
            Rule::Special if op == Op::Retype => self.fold_retype(ty, args[0], imm),
            Rule::Special if op == Op::AtAddress => None,
            Rule::Special if op == Op::Distance => self.fold_distance(args[0], args[1]),
            Rule::Special => self.fold_vector(op, ty, args, imm),
        };
        let value = simpler.unwrap_or_else(|| self.share(op, ty, args, imm));
        match self.scratch.facts.truth(value) {
            Some(holds) => self.bool(holds),
            None => value,
        }
    }

    /// The result for operands that are all constants.
    #[inline(never)]
    fn evaluate(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Option<Value> {
        if !self.flushes() {
            return self.evaluate_in(Flush::Never, op, ty, args, imm);
        }
        // Where CPUs differ, the CPU decides.
        let value = self.evaluate_in(Flush::AfterRounding, op, ty, args, imm)?;
        let other = self.evaluate_in(Flush::BeforeRounding, op, ty, args, imm)?;
        let lane = |value, k| self.func.constant_lane(value, k);
        (0..ty.lanes() as usize).all(|k| lane(value, k) == lane(other, k)).then_some(value)
    }

    fn evaluate_in(&mut self, flush: Flush, op: Op, ty: Type, args: &[Value], imm: u64) -> Option<Value> {
        let func = &self.func;
        if op.is_lanewise() && args.iter().all(|&arg| func.op(arg) == Op::Const) {
            let lanes = [0, 1, 2].map(|k| args.get(k).map_or(0, |&arg| func[arg].imm));
            let lane = eval::lane(op, func.ty(args[0]).elem(), ty.elem(), lanes, flush)?;
            return Some(self.constant(ty, lane));
        }
        // Lanes that are all alike stay so.
        if matches!(op, Op::Splat | Op::Shuffle) && args.iter().all(|&arg| arg == args[0] && func.op(arg) == Op::Const)
        {
            return Some(self.constant(ty, func[args[0]].imm));
        }
        let lanes_of =
            |&arg: &Value| (0..func.ty(arg).lanes() as usize).filter_map(|k| func.constant_lane(arg, k)).collect();
        let lanes: SmallVec<[SmallVec<[u64; 16]>; 3]> = args.iter().map(lanes_of).collect();
        let operands: SmallVec<[eval::Operand; 3]> =
            args.iter().zip(&lanes).map(|(&a, l)| (func.ty(a), &l[..])).collect();
        let indexes = if op == Op::Shuffle { &func.lane_pool[imm as usize..] } else { &[] };
        let mut out: SmallVec<[u64; 32]> = smallvec![0; ty.lanes() as usize];
        let known = eval::evaluate(op, ty, imm, &operands, indexes, flush, &mut out);
        drop(operands);
        known.then(|| self.lanes(ty.elem(), &out))
    }

    fn flushes(&self) -> bool {
        self.folding.is_some_and(|folding| folding.flush)
    }

    pub(crate) fn is_legal(&self) -> bool {
        self.folding.is_some_and(|folding| folding.legal)
    }

    /// Whether an operation on `ty` may turn into other operations.
    fn may_rewrite(&self, ty: Type) -> bool {
        !self.is_legal() || (ty.is_scalar() && !ty.is_float())
    }

    /// `(varying, steady)`, if one of the two changes in fewer loops than the other, or is the only constant.
    fn by_variance(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        match self.variance(a).cmp(&self.variance(b)) {
            std::cmp::Ordering::Greater => Some((a, b)),
            std::cmp::Ordering::Less => Some((b, a)),
            std::cmp::Ordering::Equal => None,
        }
    }

    fn variance(&self, value: Value) -> u32 {
        if self.func.is_constant(value) { 0 } else { self.loop_depth(value).saturating_add(1) }
    }

    /// `op(op(x, p), q)` as `(x, p, q)`, where `op(p, q)` would fold or leave the loop that `x` is in.
    fn regrouping(&self, op: Op, a: Value, b: Value) -> Option<[Value; 3]> {
        let (inner, q) = self.by_variance(a, b)?;
        let [first, second] = self.func.matches(inner, op)?;
        let (x, p) = self.by_variance(first, second)?;
        let folds = self.func.is_constant(p) && self.func.is_constant(q);
        let hoists = self.loop_depth(x) > self.loop_depth(p).max(self.loop_depth(q));
        (folds || hoists).then_some([x, p, q])
    }
}

impl Function {
    /// Whether running `value` early, or when it was not going to run, is harmless.
    pub fn is_speculatable(&self, value: Value) -> bool {
        let args = self.args(value);
        let lanes = || u64::from(self.ty(args[0]).lanes());
        match self.op(value) {
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => self.range(args[1]).bounds(false).0 > 0,
            Op::Extract | Op::Insert => self.range(args[1]).max() < lanes(),
            Op::Slide => self.range(args[2]).max() <= lanes(),
            op => op.effect() == Effect::Pure,
        }
    }
}

impl Op {
    /// Whether it takes only a few cycles on a scalar, on any target.
    pub fn is_quick(self) -> bool {
        use Op::*;
        let is_slow =
            matches!(self, DivS | DivU | RemS | RemU | FDiv | Sqrt | MulAdd | Round | Pext | Pdep | ReverseBits);
        self.is_lanewise() && !is_slow && !matches!(self, FloatToS | FloatToU | UToFloat)
    }
}
