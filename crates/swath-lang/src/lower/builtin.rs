//! Built-ins that work lane by lane, and the functions that stand for a built-in that is a value or has a substitute.

use super::place::one;
use super::{Flow, Lowerer};
use crate::Scalar;
use crate::builtin::{Builtin, Typing, conversion};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::substitute::Original;
use crate::tree::Node;
use crate::types::{Head, Ty, Tys};
use smallvec::{SmallVec, smallvec};
use swath_ir::{Attributes, Flags, FuncId, MathFn, Op, TrapKind, Type, Value, Values};

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: Value,
    /// The second leaf of a wide integer.
    pub high: Value,
    pub ty: Ty,
}

impl Operand {
    pub fn new(value: Value, ty: Ty) -> Operand {
        Operand { value, high: Value::NONE, ty }
    }

    pub fn of(leaves: &[Value], ty: Ty) -> Operand {
        Operand { value: leaves[0], high: leaves.get(1).copied().unwrap_or(Value::NONE), ty }
    }

    pub fn is_wide(self) -> bool {
        self.high != Value::NONE
    }

    pub fn leaves(self) -> Values {
        if self.is_wide() { smallvec![self.value, self.high] } else { one(self.value) }
    }
}

pub(super) fn values_of(operands: &[Operand]) -> Values {
    let mut values = Values::new();
    for operand in operands {
        values.push(operand.value);
        if operand.is_wide() {
            values.push(operand.high);
        }
    }
    values
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn builtin_call(
        &mut self,
        builtin: Builtin,
        arguments: &[Node<'a>],
        result: Ty,
        span: Span,
    ) -> Flow<Values> {
        if !builtin.is_value() {
            return self.special_builtin(builtin, arguments, result, span);
        }
        let mut operands = SmallVec::<[Operand; 4]>::new();
        for argument in arguments {
            operands.push(self.operand(argument)?);
        }
        self.at(span);
        Ok(self.builtin(builtin, &operands, result, span)?)
    }

    pub(super) fn operand(&mut self, node: &Node<'a>) -> Flow<Operand> {
        Ok(match self.types().is_wide(node.ty) {
            true => Operand::of(&self.value(node)?, node.ty),
            false => Operand::new(self.single(node)?, node.ty),
        })
    }

    /// `builtin` for a binary operator. Most are one instruction on two values of the same type.
    pub(super) fn operator(
        &mut self,
        builtin: Builtin,
        operands: [Operand; 2],
        result: Ty,
        span: Span,
    ) -> Result<Operand> {
        let [left, right] = operands.map(|operand| operand.value);
        if self.session.substitutes.is_empty()
            && self.b.ty(left) == self.b.ty(right)
            && let Head::Scalar(scalar) = self.types().head(self.types().lanes(operands[0].ty).0)
            && !scalar.is_half()
            && builtin.operation(scalar).is_some()
        {
            return Ok(Operand::new(self.operate(builtin, scalar, &[left, right]), result));
        }
        Ok(Operand::of(&self.builtin(builtin, &operands, result, span)?, result))
    }

    /// Applies `builtin`, through a call if some substitute fits these operands.
    fn builtin(&mut self, builtin: Builtin, operands: &[Operand], result: Ty, span: Span) -> Result<Values> {
        if self.session.has_substitute(builtin) && !self.means_original(builtin) {
            let whole = self.broadcast_types(builtin, operands);
            if let Some(results) = self.substituted(builtin, operands, &whole, result, span)? {
                return Ok(results);
            }
            return self.by_lanes(builtin, operands, result, span);
        }
        self.instructions(builtin, operands, result, span)
    }

    fn means_original(&self, builtin: Builtin) -> bool {
        self.source.is_library || self.source.originals.contains(&Original::Builtin(builtin))
    }

    /// The types of `operands`, with scalars that stand beside a vector as vectors.
    fn broadcast_types(&mut self, builtin: Builtin, operands: &[Operand]) -> Tys {
        let spreads = matches!(builtin.typing(), Typing::Lanewise(..) | Typing::Choice);
        let count = operands.iter().find_map(|operand| self.types().lanes(operand.ty).1).filter(|_| spreads);
        let spread = |operand: &Operand| match (count, self.session.types.lanes(operand.ty).0) {
            (Some(count), elem) => self.session.types.make(Head::Vector, &[elem, count]),
            (None, _) => operand.ty,
        };
        operands.iter().map(spread).collect()
    }

    /// Applies `builtin` with any substitute for scalars lifted to its vectors.
    fn by_lanes(&mut self, builtin: Builtin, operands: &[Operand], result: Ty, span: Span) -> Result<Values> {
        if !matches!(builtin.typing(), Typing::Shaped(..) | Typing::Bytes)
            && operands.iter().any(|it| self.b.ty(it.value).is_vector())
        {
            let scalars: Tys = operands.iter().map(|operand| self.types().lanes(operand.ty).0).collect();
            if let Some(results) = self.substituted(builtin, operands, &scalars, result, span)? {
                return Ok(results);
            }
        }
        self.instructions(builtin, operands, result, span)
    }

    /// Calls the stand-in that takes `parameters`, if a substitute fits it.
    fn substituted(
        &mut self,
        builtin: Builtin,
        operands: &[Operand],
        parameters: &[Ty],
        result: Ty,
        span: Span,
    ) -> Result<Option<Values>> {
        let is_lifted =
            operands.iter().zip(parameters).any(|(it, &ty)| self.b.ty(it.value).lanes() > self.leaf(ty).ty.lanes());
        let mut own = result;
        if is_lifted && self.types().head(result) == Head::Tuple {
            let fields: Tys = self.types().parts(result).iter().map(|&field| self.types().lanes(field).0).collect();
            own = self.session.types.make(Head::Tuple, &fields);
        } else if is_lifted {
            own = self.types().lanes(result).0;
        }
        let ty = self.session.types.function(parameters, own);
        let ty = self.session.types.resolve(ty);
        let rules: Vec<_> =
            self.session.substitutes.iter().filter(|it| it.original == Original::Builtin(builtin)).copied().collect();
        if !rules.iter().any(|rule| self.session.instance_of_type(rule.replacement, ty, &[]).is_some()) {
            return Ok(None);
        }
        let id = self.stand_in(builtin, ty, span)?;
        let types: SmallVec<[Type; 2]> = self.leaves(result, span)?.iter().map(|leaf| leaf.ty).collect();
        let spread = |(operand, &ty): (&Operand, &Ty)| match self.leaf(ty).ty.lanes() {
            1 => operand.leaves(),
            lanes => one(self.b.splat(operand.value, lanes)),
        };
        let arguments: Values = operands.iter().zip(parameters).flat_map(spread).collect();
        let function = self.named(id, false);
        Ok(Some(self.b.call(function, &arguments, if is_lifted { types[0].lanes() } else { 1 }, &types)))
    }

    pub(super) fn builtin_value(&mut self, builtin: Builtin, ty: Ty, span: Span) -> Result<Value> {
        let id = self.stand_in(builtin, ty, span)?;
        Ok(self.named(id, self.means_original(builtin)))
    }

    /// `inner`, which is a bit count or a function that gives one, with `ty` as its type.
    pub(super) fn count(&mut self, inner: &Node<'a>, ty: Ty) -> Flow<Values> {
        let value = self.single(inner)?;
        if self.types().head(ty) != Head::Function {
            return Ok(self.resized_count(value, ty));
        }
        let (parameters, result) = self.types().signature(ty);
        let own: SmallVec<[Type; 2]> = self.leaves(parameters[0], inner.span)?.iter().map(|leaf| leaf.ty).collect();
        if self.leaves(result, inner.span)?.iter().map(|leaf| leaf.ty).eq(own.iter().copied()) {
            return Ok(one(value));
        }
        let mut adaptor = self.build("bit count".into(), inner.span, |lowerer| {
            let function = lowerer.b.param(Type::FUNC);
            let operand: Values = own.iter().map(|&ty| lowerer.b.param(ty)).collect();
            let count = lowerer.b.call(function, &operand, 1, &own)[0];
            let count = lowerer.resized_count(count, result);
            lowerer.b.set_result_types(count.iter().map(|&leaf| lowerer.b.ty(leaf)).collect());
            lowerer.b.ret(&count);
            Ok(())
        })?;
        adaptor.attributes.library = true;
        let id = self.module.add_function(adaptor);
        Ok(one(self.b.closure(id, &[value])))
    }

    fn resized_count(&mut self, count: Value, ty: Ty) -> Values {
        let low = self.b.resize(count, self.leaf(ty).ty.elem(), false);
        if self.types().is_wide(ty) { smallvec![low, self.b.constant(Type::I64, 0)] } else { one(low) }
    }

    /// The function of type `ty` that does what `builtin` does.
    pub(super) fn stand_in(&mut self, builtin: Builtin, ty: Ty, span: Span) -> Result<FuncId> {
        let ty = self.session.types.resolve(ty);
        if let Some(&known) = self.stand_ins.get(&(builtin, ty)) {
            return Ok(known);
        }
        let (parameters, result) = self.types().signature(ty);
        let has_substitute = self.session.has_substitute(builtin);
        let mut function = self.build(builtin.name().into(), span, |lowerer| {
            let operand = |&ty: &Ty| {
                let value = lowerer.b.param(lowerer.leaf(ty).ty);
                let high = if lowerer.types().is_wide(ty) { lowerer.b.param(Type::I64) } else { Value::NONE };
                Operand { value, high, ty }
            };
            let operands: SmallVec<[Operand; 4]> = parameters.iter().map(operand).collect();
            let results = match has_substitute {
                true => lowerer.by_lanes(builtin, &operands, result, span)?,
                false => lowerer.instructions(builtin, &operands, result, span)?,
            };
            lowerer.b.set_result_types(results.iter().map(|&result| lowerer.b.ty(result)).collect());
            lowerer.b.ret(&results);
            Ok(())
        })?;
        let is_operator = parameters[..] == [result, result] && !self.types().is_wide(result);
        let identity = builtin.identity(self.leaf(result).scalar, self.session.shape).filter(|_| is_operator);
        function.attributes = Attributes { identity, builtin: true, library: true, ..Attributes::default() };
        let id = self.module.add_function(function);
        self.stand_ins.insert((builtin, ty), id);
        self.add_substitutes(Original::Builtin(builtin), id, ty, &[])?;
        Ok(id)
    }

    /// What `builtin` means, whatever its substitutes.
    pub(super) fn instructions(
        &mut self,
        builtin: Builtin,
        operands: &[Operand],
        result: Ty,
        span: Span,
    ) -> Result<Values> {
        let is_half = |ty: Ty| self.types().scalar(self.types().lanes(ty).0).is_some_and(Scalar::is_half);
        let only_moves = matches!(builtin.typing(), Typing::Shaped(..) | Typing::Bytes) || builtin == Builtin::ToBits;
        match operands {
            [first, ..] if is_half(first.ty) && !only_moves => self.on_halves(builtin, operands, result, span),
            &[x] if builtin == Builtin::Cast && is_half(result) => {
                self.nearest_half(x, self.leaf(result).scalar, span).map(one)
            }
            _ if self.types().is_wide(result) || operands.iter().any(|operand| operand.is_wide()) => {
                self.on_wide(builtin, operands, result, span)
            }
            _ => Ok(self.on_lanes(builtin, operands, result)),
        }
    }

    fn on_lanes(&mut self, builtin: Builtin, operands: &[Operand], result: Ty) -> Values {
        let (typing, to) = (builtin.typing(), self.leaf(result));
        if let Typing::Shaped(_, roles, _) = typing {
            return self.vector_builtin(builtin, roles, operands, to);
        }
        let (from, mut values) = (self.leaf(operands[0].ty), values_of(operands));
        match builtin {
            Builtin::Bitcast | Builtin::ToBits => return one(self.b.bitcast(values[0], to.ty)),
            Builtin::Clamp => self.require_ordered(values[1], values[2], from.scalar),
            _ if matches!(typing, Typing::Shift) => values[1] = self.b.resize(values[1], from.ty.elem(), false),
            _ => {}
        }
        values.iter_mut().for_each(|value| *value = self.b.splat(*value, to.ty.lanes()));
        let (x, ty) = (values[0], from.scalar);
        one(match builtin {
            Builtin::Select => self.b.select(x, values[1], values[2]),
            Builtin::Cast => self.cast(x, ty, to.scalar),
            Builtin::SaturatingCast => self.saturating_cast(x, ty, to.scalar),
            Builtin::Neg if ty.is_float() => self.b.unary(Op::FNeg, x),
            Builtin::Neg => self.b.neg(x),
            Builtin::Not => self.b.not(x),
            Builtin::Abs if ty.is_float() => self.b.unary(Op::FAbs, x),
            Builtin::Abs if ty.is_signed() => self.b.unary(Op::Abs, x),
            Builtin::Abs => x,
            Builtin::Clamp => {
                let raised = self.bounded(Builtin::Max, ty, x, operands[1].value);
                self.bounded(Builtin::Min, ty, raised, operands[2].value)
            }
            Builtin::Rem if ty.is_float() => self.b.emit(Op::Math, to.ty, &values, MathFn::Rem as u64),
            Builtin::Math(function) => self.b.emit(Op::Math, to.ty, &values, function as u64),
            Builtin::OverflowingAdd | Builtin::OverflowingSub | Builtin::OverflowingMul => {
                let wrapping = match builtin {
                    Builtin::OverflowingAdd => Op::Add,
                    Builtin::OverflowingSub => Op::Sub,
                    _ => Op::Mul,
                };
                return smallvec![self.b.apply(wrapping, &values), self.operate(builtin, ty, &values)];
            }
            _ => self.operate(builtin, ty, &values),
        })
    }

    /// The one instruction that `builtin` is on lanes of `ty`.
    pub(super) fn operate(&mut self, builtin: Builtin, ty: Scalar, values: &[Value]) -> Value {
        let op = builtin.operation(ty).expect("the checker has matched the built-in to its class");
        if builtin.swaps_operands() { self.b.binary(op, values[1], values[0]) } else { self.b.apply(op, values) }
    }

    /// Whether `mask` holds in all its lanes, of which there may be one.
    pub(super) fn all(&mut self, mask: Value) -> Value {
        if self.b.ty(mask).is_vector() { self.b.emit(Op::All, Type::BOOL, &[mask], 0) } else { mask }
    }

    /// One half of `clamp`, for which `extreme` is `max` or `min`. As in Rust, a value that is in range stays as it is,
    /// though `max(-0.0, 0.0)` is 0.0. So a bound that may be zero takes a comparison.
    fn bounded(&mut self, extreme: Builtin, ty: Scalar, x: Value, bound: Value) -> Value {
        let elem = self.b.ty(x).elem();
        let is_nonzero = |lane: u64| (elem.float(lane) as f32).is_normal();
        let may_tie = ty.is_float() && !self.b.func().constant(bound).is_some_and(is_nonzero);
        let bound = self.b.splat(bound, self.b.ty(x).lanes());
        if !may_tie || self.b.flags.has(Flags::NSZ) {
            return self.operate(extreme, ty, &[x, bound]);
        }
        let is_beyond = self.operate(if extreme == Builtin::Max { Builtin::Lt } else { Builtin::Gt }, ty, &[x, bound]);
        self.b.select(is_beyond, bound, x)
    }

    fn require_ordered(&mut self, low: Value, high: Value, ty: Scalar) {
        let lanes = self.b.ty(low).lanes().max(self.b.ty(high).lanes());
        let bounds = [low, high].map(|bound| self.b.splat(bound, lanes));
        let ordered = self.operate(Builtin::Le, ty, &bounds);
        let holds = self.all(ordered);
        self.b.check(holds, TrapKind::AssertionFailed);
    }

    fn cast(&mut self, x: Value, from: Scalar, to: Scalar) -> Value {
        if from == Scalar::Bool && to.is_float() {
            let bit = self.cast(x, from, Scalar::I32);
            return self.cast(bit, Scalar::I32, to);
        }
        let shape = self.session.shape;
        conversion(from, to, shape).map_or(x, |op| self.b.convert(op, x, to.elem(shape)))
    }

    fn saturating_cast(&mut self, mut x: Value, from: Scalar, to: Scalar) -> Value {
        let (own, wanted) = (from.bounds(self.session.shape), to.bounds(self.session.shape));
        for (builtin, bound, binds) in
            [(Builtin::Max, wanted.0, wanted.0 > own.0), (Builtin::Min, wanted.1 as i128, wanted.1 < own.1)]
        {
            if binds && from.is_int() {
                let bound = self.b.constant(self.b.ty(x), bound as u64);
                x = self.operate(builtin, from, &[x, bound]);
            }
        }
        self.cast(x, from, to)
    }
}
