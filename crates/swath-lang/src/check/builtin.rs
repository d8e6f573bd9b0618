//! The types of built-ins, from their rows in the table.

use super::Checker;
use super::call::{Argument, Arguments};
use super::infer::Relation;
use crate::Scalar;
use crate::builtin::{Builtin, Output, Role, Typing};
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind};
use crate::tree::{Kind, Node};
use crate::types::{Class, Head, Ty, Tys};
use swath_ir::MathFn;
use swath_target::Feature;

/// The most operands of a built-in that works lane by lane.
const MOST_LANEWISE: usize = 3;

/// A built-in's generic arguments, in either order: `load::<8>`, `bitcast::<u32>`, `iota::<i32, 8>`.
#[derive(Clone, Copy, Default)]
pub(super) struct Given {
    pub elem: Option<Ty>,
    pub count: Option<Ty>,
}

/// The variables that a `Role` is stated in.
struct Unknowns {
    elem: Ty,
    count: Ty,
    /// The lane count of a `Role::Source`.
    source: Option<Ty>,
    /// The vector of `count` lanes of `elem`, once a role has needed it.
    vector: Option<Ty>,
}

impl<'a> Checker<'_, 'a> {
    #[inline]
    pub(super) fn given(&mut self, builtin: Builtin, arguments: &'a [ast::Type]) -> Result<Given> {
        if arguments.is_empty() { Ok(Given::default()) } else { self.read_given(builtin, arguments) }
    }

    fn read_given(&mut self, builtin: Builtin, arguments: &'a [ast::Type]) -> Result<Given> {
        let mut given = Given::default();
        let takes_count = matches!(builtin.typing(), Typing::Shaped(..));
        for argument in arguments {
            let is_inferred = matches!(argument.kind, ast::TypeKind::Inferred);
            let previous = match self.is_constant(argument) {
                _ if is_inferred => None,
                true if takes_count => {
                    given.count.replace(self.constant_argument(argument, Scalar::Usize, &self.instance.clone())?)
                }
                true => Some(Ty::UNIT),
                false => given.elem.replace(self.written(argument)?),
            };
            if previous.is_some() {
                return Err(mistake(
                    argument.span,
                    format!("`{}` does not take this generic argument", builtin.name()),
                ));
            }
        }
        Ok(given)
    }

    /// A built-in that is named and not called. It has the type that a call with the wanted parameters would have.
    pub(super) fn builtin_value(
        &mut self,
        builtin: Builtin,
        given: Given,
        hint: Option<Ty>,
        span: Span,
    ) -> Result<Node<'a>> {
        if !builtin.is_value() {
            return Err(mistake(span, format!("`{}` can only be called", builtin.name())));
        }
        let parameters: Tys = match hint.filter(|&hint| self.head(hint) == Head::Function) {
            Some(hint) => self.types().signature(hint).0,
            None => (0..builtin.arity()).map(|_| self.variable(Class::ANY, span)).collect(),
        };
        if let Some(hint) = hint.filter(|_| parameters.len() != builtin.arity()) {
            let (name, arguments) = (builtin.name(), super::call::count(builtin.arity(), "argument"));
            return Err(mistake(
                span,
                format!("mismatched types: expected `{}`, but `{name}` takes {arguments}", self.show(hint)),
            ));
        }
        let stand_ins = parameters.iter().map(|&ty| Argument::Checked(Node::new(Kind::Discard, ty, span)));
        let call = self.call_builtin(builtin, given, stand_ins.collect::<Vec<_>>().into(), span)?;
        let ty = self.session.types.function(&parameters, call.ty);
        Ok(match call.kind {
            Kind::Call(call) => call.callee,
            _ => Node::new(Kind::BuiltinValue(builtin), ty, span),
        })
    }

    pub(super) fn call_builtin(
        &mut self,
        builtin: Builtin,
        given: Given,
        arguments: Arguments<'a>,
        span: Span,
    ) -> Result<Node<'a>> {
        self.require_count(builtin.name(), builtin.arity(), arguments.len(), span)?;
        if let (Builtin::Reverse, [Argument::Receiver(receiver)]) = (builtin, &arguments.leading[..])
            && matches!(self.head(receiver.ty), Head::Slice { .. } | Head::Array)
        {
            return self.call_prelude("reverse_slice", arguments, span);
        }
        let (nodes, ty) = match builtin.typing() {
            Typing::Static => return self.static_builtin(builtin, given, arguments.written, span),
            Typing::Shaped(class, roles, result) => {
                let unknowns = self.unknowns(builtin, class, given, span)?;
                self.shaped_call(builtin, unknowns, (roles, result), arguments, span)?
            }
            _ => {
                // Nothing is unified with a hint, so one serves all.
                let hints = [self.session.types.variable(Class::SCALAR); MOST_LANEWISE];
                let nodes =
                    self.arguments(arguments, &hints, &mut |checker, _, node| Ok(checker.dereferenced(node)))?;
                if let Some(function) = self.overload(builtin, &nodes.iter().map(|node| node.ty).collect::<Tys>())? {
                    return self.call_overload(function, nodes, span);
                }
                if let (Builtin::Math(MathFn::Pow), Some(elem)) = (builtin, given.elem) {
                    // `u64::pow(2, 40)` says what the base is, whichever function it turns out to mean.
                    self.equate(elem, self.types().lanes(nodes[0].ty).0, nodes[0].span)?;
                }
                let may_be_integer = |node: &Node| self.types().class(self.types().lanes(node.ty).0).meets(Class::INT);
                if builtin == Builtin::Math(MathFn::Pow) && nodes.iter().all(may_be_integer) {
                    return self.call_prelude(
                        "powi",
                        nodes.into_iter().map(Argument::Checked).collect::<Vec<_>>().into(),
                        span,
                    );
                }
                let mut operands = [(Ty::UNIT, span); MOST_LANEWISE];
                operands.iter_mut().zip(&nodes).for_each(|(operand, node)| *operand = (node.ty, node.span));
                let ty = self.lanewise(builtin, given, &operands[..nodes.len()], span)?;
                (nodes, ty)
            }
        };
        Ok(Node::new(Kind::Builtin(builtin, nodes.into()), ty, span))
    }

    fn static_builtin(&mut self, builtin: Builtin, given: Given, arguments: &[Expr], span: Span) -> Result<Node<'a>> {
        match (builtin, arguments) {
            (Builtin::Lanes, _) => {
                let elem = given.elem.and_then(|elem| self.types().scalar(elem));
                let elem = elem.ok_or_else(|| mistake(span, "`lanes` needs a scalar type, as in `lanes::<f32>()`"))?;
                self.generic_uses += 1;
                Ok(Node::new(Kind::Lane(elem.lanes(self.session.shape).into()), Ty::USIZE, span))
            }
            (Builtin::HasFeature, [Expr { kind: ExprKind::Str(name), span: at }]) => {
                let feature = Feature::from_name(name).ok_or_else(|| {
                    mistake(*at, format!("unknown feature `{name}`"))
                        .suggest(name, Feature::ALL.iter().map(|it| it.name()))
                })?;
                Ok(Node::new(Kind::HasFeature(feature), Ty::BOOL, span))
            }
            (Builtin::HasFeature, _) => Err(mistake(span, "`has_feature` takes a name in quotes, such as \"avx2\"")),
            _ => Ok(Node::new(Kind::Builtin(builtin, Box::default()), Ty::UNIT, span)),
        }
    }

    fn require_class(&mut self, builtin: Builtin, ty: Ty, class: Class, span: Span) -> Result<()> {
        let fits = ty == Ty::NEVER || self.session.types.constrain(self.types().lanes(ty).0, class);
        if fits { Ok(()) } else { Err(self.wrong_class(builtin, ty, class, span)) }
    }

    #[cold]
    fn wrong_class(&self, builtin: Builtin, ty: Ty, class: Class, span: Span) -> Box<Mistake> {
        let name = if builtin == Builtin::Cast { "as" } else { builtin.name() };
        let error = mistake(span, format!("`{name}` needs {}, not `{}`", class.describe(), self.show(ty)));
        match self.types().class(ty) {
            Class::BOOL if class.meets(Class::INT) => error.help("turn it into 0 or 1 with `as`"),
            _ => error,
        }
    }

    /// The result of a built-in that takes scalars and vectors alike.
    pub(super) fn lanewise(
        &mut self,
        builtin: Builtin,
        given: Given,
        operands: &[(Ty, Span)],
        span: Span,
    ) -> Result<Ty> {
        if operands.iter().any(|&(ty, _)| ty == Ty::NEVER) {
            return Ok(Ty::NEVER);
        }
        let count = self.common_lanes(operands)?;
        let (class, alike, output) = match builtin.typing() {
            Typing::Lanewise(class, _, output) => (class, operands, output),
            Typing::Shift => {
                self.require_class(builtin, operands[1].0, Class::INT, operands[1].1)?;
                (Class::INT, &operands[..1], Output::Same)
            }
            Typing::Choice => {
                self.require_class(builtin, operands[0].0, Class::BOOL, operands[0].1)?;
                (Class::SCALAR, &operands[1..], Output::Same)
            }
            _ => return self.conversion(builtin, given, operands[0], span),
        };
        let elem = given.elem.unwrap_or(self.types().lanes(alike[0].0).0);
        for &(ty, at) in alike {
            self.require_class(builtin, ty, class, at)?;
            let (own, lanes) = self.types().lanes(ty);
            if !self.session.types.unify(elem, own) {
                let expected = self.shaped(elem, lanes, at);
                return Err(self.mismatch(expected, ty, at));
            }
        }
        self.require_no_half_arithmetic(builtin, elem, span)?;
        let lane = match output {
            Output::Mask => Ty::BOOL,
            Output::Unsigned => self.with_sign(elem, false, span)?,
            Output::Same | Output::Overflowing => elem,
        };
        let result = self.shaped(lane, count, span);
        if output != Output::Overflowing {
            return Ok(result);
        }
        let overflowed = self.shaped(Ty::BOOL, count, span);
        Ok(self.make(Head::Tuple, &[result, overflowed]))
    }

    /// Lowering asks again, for the types that are inferred later.
    #[inline]
    pub(super) fn require_no_half_arithmetic(&self, builtin: Builtin, elem: Ty, span: Span) -> Result<()> {
        let half = self.types().scalar(elem).filter(|scalar| scalar.is_half());
        half.map_or(Ok(()), |half| builtin.require_no_arithmetic(half, span))
    }

    /// The lane count of those operands that are vectors.
    fn common_lanes(&mut self, operands: &[(Ty, Span)]) -> Result<Option<Ty>> {
        let mut common = None;
        for &(ty, span) in operands {
            if let (elem, Some(count)) = self.types().lanes(ty)
                && !self.session.types.unify(*common.get_or_insert(count), count)
            {
                let expected = self.shaped(elem, common, span);
                return Err(self.mismatch(expected, ty, span));
            }
        }
        Ok(common)
    }

    fn conversion(&mut self, builtin: Builtin, given: Given, (operand, at): (Ty, Span), span: Span) -> Result<Ty> {
        let (from, count) = self.types().lanes(operand);
        let (source, result) = match builtin.typing() {
            Typing::Conversion(source, result) => (source, result),
            _ => (Class::NUMBER, Class::NUMBER),
        };
        self.require_class(builtin, operand, source, at)?;
        let to = given.elem.unwrap_or_else(|| self.variable(result, span));
        // The whole type of the result may be named instead of its lanes'.
        if let (elem, Some(_)) = self.types().lanes(to) {
            let own = self.conversion(builtin, Given { elem: Some(elem), count: None }, (operand, at), span)?;
            return self.equate(to, own, span).map(|()| to);
        }
        self.require_class(builtin, to, result, span)?;
        if builtin != Builtin::Bitcast {
            self.relate(Relation::Converts(from, to), span)?;
            return Ok(self.shaped(to, count, span));
        }
        let counts = match count {
            Some(count) => [count, self.variable(Class::ANY, span)],
            None => [self.session.types.constant(1); 2],
        };
        self.relate(Relation::SameSize { elems: [from, to], counts }, span)?;
        Ok(self.shaped(to, count.and(Some(counts[1])), span))
    }

    fn unknowns(&mut self, builtin: Builtin, class: Class, given: Given, span: Span) -> Result<Unknowns> {
        // Not every built-in mentions both, so only the vectors that are made of them must be inferred.
        let elem = given.elem.unwrap_or_else(|| self.session.types.variable(class));
        let count = given.count.unwrap_or_else(|| self.session.types.variable(Class::ANY));
        if self.head(elem) == Head::Vector {
            return Err(mistake(
                span,
                format!("`{}` takes the type of one lane, not `{}`", builtin.name(), self.show(elem)),
            ));
        }
        self.require_class(builtin, elem, class, span)?;
        Ok(Unknowns { elem, count, source: None, vector: None })
    }

    fn shaped_call(
        &mut self,
        builtin: Builtin,
        mut unknowns: Unknowns,
        (roles, result): (&[Role], Role),
        arguments: Arguments<'a>,
        span: Span,
    ) -> Result<(Vec<Node<'a>>, Ty)> {
        let mut parameters = Tys::new();
        for &role in roles {
            parameters.push(self.role_type(role, &mut unknowns, span)?);
        }
        let nodes = self.arguments(arguments, &parameters, &mut |checker, index, node| match roles[index] {
            Role::Sequence => {
                let node = checker.dereferenced(node);
                match checker.known(&node)? {
                    Head::Slice { .. } | Head::Array | Head::Vector => Ok(node),
                    _ => Err(mistake(node.span, format!("`{}` has no length", checker.show(node.ty)))),
                }
            }
            Role::Spread => {
                let node = checker.dereferenced(node);
                let is_vector = checker.head(node.ty) == Head::Vector;
                checker.fit(node, if is_vector { parameters[index] } else { unknowns.elem })
            }
            _ => checker.fit(node, parameters[index]),
        })?;
        self.record_call(false, &nodes);
        if builtin == Builtin::Identity {
            self.must_infer(unknowns.elem, span);
        }
        Ok((nodes, self.role_type(result, &mut unknowns, span)?))
    }

    fn role_type(&mut self, role: Role, unknowns: &mut Unknowns, span: Span) -> Result<Ty> {
        let Unknowns { elem, count, .. } = *unknowns;
        Ok(match role {
            Role::Nothing | Role::Sequence => Ty::UNIT,
            Role::Fixed(scalar) => Ty::scalar(scalar),
            Role::Element => elem,
            Role::Vector | Role::Spread => *unknowns.vector.get_or_insert_with(|| {
                self.must_infer(elem, span);
                self.vector(elem, count, span)
            }),
            Role::Source => {
                let count = *unknowns.source.get_or_insert_with(|| self.session.types.variable(Class::ANY));
                self.vector(elem, count, span)
            }
            Role::Half | Role::Double => {
                let scaled = self.variable(Class::ANY, span);
                let elems = if role == Role::Half { [Scalar::U8, Scalar::U16] } else { [Scalar::U16, Scalar::U8] };
                self.relate(Relation::SameSize { elems: elems.map(Ty::scalar), counts: [count, scaled] }, span)?;
                self.vector(elem, scaled, span)
            }
            Role::Pair | Role::Slices(_) => {
                let each = if let Role::Slices(mutable) = role { Role::Slice(mutable) } else { Role::Vector };
                let each = self.role_type(each, unknowns, span)?;
                self.make(Head::Tuple, &[each, each])
            }
            Role::Active => self.vector(Ty::BOOL, count, span),
            Role::Indexes | Role::IndexArray => {
                let index = self.variable(Class::INT, span);
                if role == Role::Indexes {
                    self.vector(index, count, span)
                } else {
                    self.make(Head::Array, &[index, count])
                }
            }
            Role::Array => self.make(Head::Array, &[elem, count]),
            Role::Slice(mutable) => self.make(Head::Slice { mutable }, &[elem]),
            Role::Bitmap(mutable) => self.make(Head::Slice { mutable }, &[Ty::U8]),
            Role::Operator => self.session.types.function(&[elem, elem], elem),
        })
    }
}
