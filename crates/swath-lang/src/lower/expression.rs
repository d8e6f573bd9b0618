//! Expressions: the dispatch, operators and assignment.

use super::builtin::Operand;
use super::place::{Part, Place, one};
use super::{Flow, Lowerer, Stop};
use crate::builtin::Builtin;
use crate::session::with_stack;
use crate::source::Span;
use crate::syntax::ast::{Number, Operator};
use crate::tree::{Child, Kind, Link, Node, PatternKind};
use crate::types::{Head, Ty};
use smallvec::smallvec;
use swath_ir::{Flags, Op, Reason, Type, Value, Values};

impl<'a> Lowerer<'_, 'a> {
    /// The leaves of `node`'s value.
    pub(super) fn value(&mut self, node: &Node<'a>) -> Flow<Values> {
        self.session.require_room(self.b.func().value_count(), node.span)?;
        self.session.descend(node.span)?;
        let values = with_stack(node.span, || self.dispatch(node));
        self.session.ascend();
        if values.is_ok() && !self.b.is_reachable() { Err(Stop::Diverged) } else { values }
    }

    /// The value of a scalar, a vector, a slice or a function.
    pub(super) fn single(&mut self, node: &Node<'a>) -> Flow<Value> {
        self.at(node.span);
        match node.kind {
            Kind::Local(id) if let Some(value) = self.plain_variable(id, node.ty) => Ok(value),
            Kind::Number(number) => Ok(self.number(number, node.ty)),
            _ => Ok(self.value(node)?[0]),
        }
    }

    fn number(&mut self, number: Number, ty: Ty) -> Value {
        let leaf = self.leaf(ty);
        self.b.constant(leaf.ty, number.bits(leaf.scalar) as u64 & leaf.ty.elem().ones())
    }

    /// Like `value`, for a use that is over before anything can change.
    pub(super) fn viewed(&mut self, node: &Node<'a>) -> Flow<Values> {
        if !matches!(node.kind, Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_)) {
            return self.value(node);
        }
        let place = self.place(node, false)?;
        Ok(self.view(&place, node.ty, node.span)?)
    }

    fn dispatch(&mut self, node: &Node<'a>) -> Flow<Values> {
        let Node { ty, span, .. } = *node;
        self.at(span);
        let single = match &node.kind {
            &Kind::Number(number) if let Head::Wide(wide) = self.types().head(ty) => {
                return Ok(self.wide_constant(number.bits(wide)));
            }
            &Kind::Number(number) => self.number(number, ty),
            &Kind::Lane(lane) => self.b.constant(self.leaf(ty).ty, lane),
            &Kind::HasFeature(feature) => self.b.emit(Op::HasFeature, Type::BOOL, &[], feature as u64),
            &Kind::Function(def, arguments) => self.function_value(def, arguments, span)?.1,
            &Kind::BuiltinValue(builtin) => self.builtin_value(builtin, ty, span)?,
            Kind::Lifted(function) => self.lifted(function, ty)?,
            Kind::Count(inner) => return self.count(inner, ty),
            Kind::Closure(closure) => self.closure(closure, ty, span)?,
            Kind::Chain(first, links) => return Ok(self.chain(first, links)?.leaves()),
            Kind::Exact(slice, array) => {
                let (slice, wanted) = (self.single(slice)?, self.b.usize(self.types().length(*array)));
                self.at(span);
                let (found, start) = (self.element_count(slice, ty), self.b.usize(0));
                self.b.check_range(Op::Eq, found, wanted, Reason::Length);
                self.elements_between(slice, ty, [start, wanted])
            }
            Kind::SubSlice { slice, start, end, inclusive } => self.sub_slice(slice, [start, end], *inclusive, span)?,
            Kind::NdArray(operation, operand) => return self.nd_operation(operation, operand, ty, span),
            Kind::Borrow(array) if let Head::NdArray(_) = self.types().head(ty) => {
                return Ok(self.nd_view(array)?.leaves());
            }
            Kind::Borrow(array) if let Head::Slice { mutable } = self.types().head(ty) => {
                let place = self.place(array, mutable)?;
                self.view(&place, array.ty, span)?[0]
            }
            &Kind::Local(id) if let Some(value) = self.plain_variable(id, ty) => value,
            Kind::Index(slice, index)
                if let (&Kind::Local(id), Head::Slice { .. }) = (&slice.kind, self.types().head(slice.ty))
                    && !self.source.locals[id].mutable
                    && let Head::Scalar(_) = self.types().head(ty) =>
            {
                let operands = [self.single(slice)?, self.single(index)?];
                self.at(span);
                self.b.emit(Op::Load, self.leaf(ty).ty, &operands, 0)
            }
            Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) | Kind::Borrow(_) => {
                self.refuse_mutable_reference(ty, span)?;
                let place = self.place(node, false)?;
                return Ok(self.read(&place, ty, span)?);
            }
            &Kind::Const(def) => return Ok(self.named_constant(def, ty, span)?),
            Kind::Record(fields) => {
                let mut values = Values::new();
                for field in fields {
                    values.extend_from_slice(&self.value(field)?);
                }
                return Ok(values);
            }
            Kind::Update { fields, base } => return self.structure(fields, base.as_deref(), ty),
            Kind::Bytes(_) | Kind::Array(_) => return self.array(node),
            Kind::Repeat(element) => return self.repeat(element, ty, span),
            Kind::Builtin(builtin, arguments) => return self.builtin_call(*builtin, arguments, ty, span),
            Kind::Debug(value, text) => return self.debug(value.as_deref(), text, span),
            Kind::Call(call) => return self.call(call, ty, span),
            Kind::Block(statements, tail) => return self.block(statements, tail.as_deref()),
            Kind::Labelled(body) => return self.labelled(body, ty),
            &Kind::Flagged { flags, strict, ref inner } => return self.flagged(flags, strict, inner),
            Kind::Cases(scrutinee, cases) => return self.cases(scrutinee.as_deref(), cases, ty, span),
            Kind::Loop(written) => return self.any_loop(written, ty, span),
            _ => return self.statement(node).map(|()| Values::new()),
        };
        Ok(one(single))
    }

    fn statement(&mut self, node: &Node<'a>) -> Flow<()> {
        match &node.kind {
            Kind::Let(pattern, None) => self.declare(pattern)?,
            Kind::Let(pattern, Some(value))
                if matches!(pattern.kind, PatternKind::Wildcard) && !self.is_mutable_reference(value.ty) =>
            {
                drop(self.viewed(value)?)
            }
            Kind::Let(pattern, Some(value))
                if let PatternKind::Bind(id, None) = pattern.kind
                    && self.types().is_plain(value.ty) =>
            {
                let first = self.single(value)?;
                self.bind_plain(id, first, self.leaf(self.source.locals[id].ty));
            }
            Kind::Let(pattern, Some(value)) => {
                let place = self.place(value, false)?;
                self.bind(pattern, &place)?;
            }
            Kind::Assign(target, value) => {
                self.refuse_mutable_reference(target.ty, node.span)?;
                let values = if let Kind::Local(_) = target.kind { self.viewed(value)? } else { self.value(value)? };
                self.assign(target, &values)?;
            }
            Kind::Modify(target, builtin, value) => {
                let right = self.operand(value)?;
                let place = self.place(target, true)?;
                let left = Operand::of(&self.view(&place, target.ty, target.span)?, target.ty);
                self.at(node.span);
                let result = self.operator(*builtin, [left, right], target.ty, node.span)?;
                self.at(target.span);
                self.write(&place, &result.leaves(), target.ty, target.span)?;
            }
            Kind::Assert(assertion) => self.assertion(assertion, node.span)?,
            Kind::Break(target, value) => self.leave(*target, value)?,
            &Kind::Continue(target) => self.b.continue_to(self.frame.targets[target].label, &[]),
            Kind::Return(value) => self.return_value(value)?,
            _ => {}
        }
        Ok(())
    }

    fn assign(&mut self, target: &Node<'a>, values: &[Value]) -> Flow<()> {
        match &target.kind {
            Kind::Discard => Ok(()),
            Kind::Record(fields) => fields
                .iter()
                .enumerate()
                .try_for_each(|(k, it)| self.assign(it, &values[self.field_leaves(target.ty, k)])),
            _ => {
                let mut root = target;
                while let Kind::Field(base, _) = &root.kind {
                    root = base;
                }
                if let Kind::Local(id) = root.kind
                    && let Some((_, depth)) = self.source.places[id]
                {
                    self.require_outliving(values, target.ty, depth, target.span)?;
                }
                let place = self.place(target, true)?;
                Ok(self.write(&place, values, target.ty, target.span)?)
            }
        }
    }

    fn flagged(&mut self, flags: Flags, strict: bool, inner: &Node<'a>) -> Flow<Values> {
        let outer = self.b.flags;
        self.b.flags = if strict { flags } else { outer | flags };
        let values = self.value(inner);
        self.b.flags = outer;
        values
    }

    fn chain(&mut self, first: &Node<'a>, links: &[Link<'a>]) -> Flow<Operand> {
        let has_lanes = matches!(self.types().head(first.ty), Head::Scalar(_) | Head::Wide(_) | Head::Vector);
        let (mut left, links) = match links {
            [link, rest @ ..] if !has_lanes => (Operand::new(self.compare_whole(first, link)?, link.ty), rest),
            _ => (self.operand(first)?, links),
        };
        for &Link { operator, at, ref operand, ty } in links {
            left = match operator {
                Operator::Builtin(builtin) => {
                    let right = self.operand(operand)?;
                    self.at(at);
                    self.operator(builtin, [left, right], ty, at)?
                }
                _ => Operand::of(&self.short_circuit(left.value, operator == Operator::OrOr, operand, at)?, ty),
            };
        }
        Ok(left)
    }

    /// `==` or `!=` on tuples, structs, arrays or slices.
    fn compare_whole(&mut self, left: &Node<'a>, link: &Link<'a>) -> Flow<Value> {
        let (left, right) = (self.value(left)?, self.viewed(&link.operand)?);
        self.at(link.at);
        let equal = self.all_equal(&left, &right, link.operand.ty, link.at)?;
        Ok(if link.operator == Operator::Builtin(Builtin::Eq) { equal } else { self.b.not(equal) })
    }

    /// `left || right` if a true `left` `decides`, else `left && right`.
    fn short_circuit(&mut self, left: Value, decides: bool, right: &Node<'a>, at: Span) -> Flow<Values> {
        self.at(at);
        let decided = self.b.bool(decides);
        self.b.begin_if(left);
        if decides {
            self.b.begin_else(&[decided]);
        }
        let mut values = self.region(|lowerer| lowerer.value(right))?;
        if !decides {
            self.b.begin_else(&values);
            values = smallvec![decided];
        }
        Ok(self.b.end(&values))
    }

    fn sub_slice(
        &mut self,
        slice: &Node<'a>,
        bounds: [&Option<Child<'a>>; 2],
        inclusive: bool,
        span: Span,
    ) -> Flow<Value> {
        let (ty, slice) = (slice.ty, self.single(slice)?);
        let start = match bounds[0] {
            Some(start) => self.single(start)?,
            None => self.b.usize(0),
        };
        let end = match bounds[1] {
            Some(end) => self.single(end)?,
            None => self.element_count(slice, ty),
        };
        self.at(span);
        let end = if inclusive { self.b.binary_imm(Op::AddSatU, end, 1) } else { end };
        Ok(self.elements_between(slice, ty, [start, end]))
    }

    /// A place that holds one value.
    pub(super) fn temporary(value: Value) -> Place {
        Part::Value(value).alone()
    }
}
