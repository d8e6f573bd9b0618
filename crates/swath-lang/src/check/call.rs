//! Calls of functions, lifted to vectors where they need to be.

use super::Checker;
use super::path::Meaning;
use crate::Access;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::names::{self, Named};
use crate::source::Span;
use crate::substitute::Original;
use crate::syntax::ast::{Expr, ExprKind, Path, Range};
use crate::tree::{Call, Kind, Node, SOME_ARRAY};
use crate::types::{Class, Head, Holds, Ty, Tys};
use crate::unit::{Def, Namespace};
use smallvec::SmallVec;

pub(super) enum Argument<'a> {
    Written(&'a Expr),
    Checked(Node<'a>),
    /// What stands before the dot, which is borrowed if the function wants that.
    Receiver(Node<'a>),
    /// A function that the builder has named.
    Named(Original<'a>, Span),
}

/// A function among the arguments, which is checked after the others.
#[derive(Clone, Copy)]
enum Postponed<'a> {
    Written(&'a Expr),
    Named(Original<'a>, Span),
}

/// The arguments of a call. Most have only written ones, and so take no memory.
pub(super) struct Arguments<'a> {
    pub leading: Vec<Argument<'a>>,
    pub written: &'a [Expr],
}

impl Arguments<'_> {
    pub fn len(&self) -> usize {
        self.leading.len() + self.written.len()
    }
}

impl<'a> From<Vec<Argument<'a>>> for Arguments<'a> {
    fn from(leading: Vec<Argument<'a>>) -> Arguments<'a> {
        Arguments { leading, written: &[] }
    }
}

/// Such as `1 argument` or `2 arguments`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cold]
fn miscounted(name: &str, wanted: usize, given: usize, span: Span) -> Box<Mistake> {
    let verb = if given == 1 { "was" } else { "were" };
    mistake(span, format!("`{name}` takes {}, but {given} {verb} given", count(wanted, "argument")))
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn call(&mut self, callee: &'a Expr, arguments: &'a [Expr], span: Span) -> Result<Node<'a>> {
        let meaning = match &callee.kind {
            ExprKind::Path(path) => self.meaning(path, true)?,
            _ => Meaning::Value(self.operand(callee, None)?),
        };
        self.apply(meaning, Arguments { leading: Vec::new(), written: arguments }, span)
    }

    pub(super) fn method(&mut self, path: &'a Path, written: &'a [Expr], whole: Span) -> Result<Node<'a>> {
        let (name, span) = (self.text(path.name), path.name.to(whole));
        if let ("contains", [Expr { kind: ExprKind::Range(range), .. }, item]) = (name, written) {
            return self.range_contains(range, item, span);
        }
        if let ("unwrap" | "expect", ExprKind::Method(inner, operands)) = (name, &written[0].kind)
            && let ("try_into", [slice]) = (self.text(inner.name), &operands[..])
        {
            let (slice, length) = (self.operand(slice, None)?, self.variable(Class::ANY, span));
            return self.exactly(slice, length, whole);
        }
        let receiver = if written[0].is_untyped_number() { None } else { Some(self.operand(&written[0], None)?) };
        self.method_of(receiver, path, written, span)
    }

    /// `receiver` is the first of `written`, if that has been checked.
    pub(super) fn method_of(
        &mut self,
        receiver: Option<Node<'a>>,
        path: &'a Path,
        written: &'a [Expr],
        span: Span,
    ) -> Result<Node<'a>> {
        let name = self.text(path.name);
        let (mut arguments, mut member) = (Arguments { leading: Vec::new(), written }, None);
        if let Some(receiver) = receiver {
            match self.head(receiver.ty) {
                Head::Struct(def) => member = def.member(name),
                Head::NdArray(_) if super::ndarray::is_built_in(name) => {
                    return self.nd_method(receiver, name, &written[1..], span);
                }
                Head::NdArray(_) => member = crate::library::item("array", name)?,
                _ => {}
            }
            if name == "clone" && written.len() == 1 && member.is_none() {
                let is_slice = matches!(self.head(receiver.ty), Head::Slice { .. });
                let receiver = if is_slice { self.array_behind(receiver, span)? } else { receiver };
                return Ok(Node { ty: receiver.ty, kind: Kind::Block(Box::default(), Some(Box::new(receiver))), span });
            }
            arguments = Arguments { leading: vec![Argument::Receiver(receiver)], written: &written[1..] };
        }
        let meaning = match member {
            Some(member) => Meaning::Value(self.item(member, path)?),
            None if super::sequence::is_adaptor(name) => self.meaning(path, false).map_err(|_| {
                mistake(path.name, format!("`{name}` can stand only in the head of a `for`")).help("write the loop out")
            })?,
            None => self.meaning(path, false)?,
        };
        self.apply(meaning, arguments, span)
    }

    /// The array of `length` elements that `slice` is. It traps unless the lengths agree.
    fn exactly(&mut self, slice: Node<'a>, length: Ty, span: Span) -> Result<Node<'a>> {
        if !matches!(self.known(&slice)?, Head::Slice { .. }) {
            let message = format!("`try_into` turns a slice into an array, and this is `{}`", self.show(slice.ty));
            return Err(mistake(slice.span, message));
        }
        let (ty, array) = (slice.ty, self.make(Head::Array, &[self.types().inner(slice.ty), length]));
        Ok(Node::new(Kind::Exact(Box::new(slice), array), ty, span).wrap(Kind::Deref, array))
    }

    fn range_contains(&mut self, range: &'a Range, item: &'a Expr, span: Span) -> Result<Node<'a>> {
        let (Some(start), Some(end)) = (&range.start, &range.end) else {
            return Err(mistake(span, "`contains` needs a range with both ends"));
        };
        let inclusive = Argument::Checked(Node::new(Kind::Lane(range.inclusive.into()), Ty::BOOL, span));
        self.call_prelude(
            "range_contains",
            vec![Argument::Written(start), Argument::Written(end), inclusive, Argument::Written(item)].into(),
            span,
        )
    }

    fn apply(&mut self, meaning: Meaning<'a>, arguments: Arguments<'a>, span: Span) -> Result<Node<'a>> {
        match meaning {
            Meaning::Builtin(builtin, given) => {
                self.call_builtin(builtin, given, arguments, span).map(|call| self.with_open_count(call))
            }
            Meaning::Value(callee) => self.call_value(callee, arguments, span).map(|call| self.with_open_count(call)),
            Meaning::NdConstructor(ty, name) => self.nd_constructor(ty, name, arguments.written, span),
            Meaning::Constructor(ty) if let Head::Struct(def) = self.head(ty) => {
                let fields: Tys = self.types().fields(ty).into();
                self.require_count(def.name(), fields.len(), arguments.len(), span)?;
                let nodes = self.arguments(arguments, &fields, &mut |checker, index, node| {
                    checker.require_storable(node.ty, "a struct", node.span)?;
                    checker.fit(node, fields[index])
                })?;
                Ok(Node::new(Kind::Record(nodes.into()), ty, span))
            }
            Meaning::Constructor(ty) => Err(mistake(span, format!("`{}` is a type, not a function", self.show(ty)))),
        }
    }

    /// Calls a function of the library's prelude, whatever the user's file means by its name.
    pub(super) fn call_prelude(&mut self, name: &str, arguments: Arguments<'a>, span: Span) -> Result<Node<'a>> {
        let Some(Named::Item(def)) = names::standard(name, Namespace::Values)? else {
            return Err(mistake(span, format!("the library has no `{name}`")));
        };
        self.call_def(def, arguments, span)
    }

    pub(super) fn call_def(&mut self, def: Def<'a>, arguments: Arguments<'a>, span: Span) -> Result<Node<'a>> {
        let instance = self.instantiate(def, &[], span)?;
        let callee = self.function_value(instance, span)?;
        self.call_named(def.name(), callee, arguments, span)
    }

    #[inline]
    pub(super) fn require_count(&self, name: &str, wanted: usize, given: usize, span: Span) -> Result<()> {
        if wanted == given { Ok(()) } else { Err(miscounted(name, wanted, given, span)) }
    }

    /// Checks arguments with the types of their parameters as hints, and has `accept` relate each to its parameter.
    /// Functions go last, when the other arguments have told the most about their types.
    pub(super) fn arguments(
        &mut self,
        arguments: Arguments<'a>,
        parameters: &[Ty],
        accept: &mut dyn FnMut(&mut Self, usize, Node<'a>) -> Result<Node<'a>>,
    ) -> Result<Vec<Node<'a>>> {
        let (mut nodes, mut functions) = (Vec::with_capacity(arguments.len()), SmallVec::<[_; 2]>::new());
        let Arguments { leading, written } = arguments;
        let (mut leading, mut written) = (leading.into_iter(), written.iter());
        for (index, &parameter) in parameters.iter().enumerate() {
            let Some(argument) = leading.next().or_else(|| written.next().map(Argument::Written)) else { break };
            let node = match (argument, self.head(parameter)) {
                (Argument::Written(expr), Head::Function)
                    if matches!(expr.kind, ExprKind::Closure { .. } | ExprKind::Path(_)) =>
                {
                    functions.push((index, Postponed::Written(expr)));
                    nodes.push(Node::unit(expr.span));
                    continue;
                }
                (Argument::Named(function, span), _) => {
                    functions.push((index, Postponed::Named(function, span)));
                    nodes.push(Node::unit(span));
                    continue;
                }
                (Argument::Written(expr), _) => self.expr(expr, Some(parameter))?,
                (Argument::Receiver(node), Head::Slice { mutable } | Head::Reference { mutable }) => {
                    self.borrowed(node, mutable, Some(parameter))?
                }
                (Argument::Receiver(node), Head::NdArray(access)) if access != Access::Owned => {
                    self.borrowed(node, access == Access::Mutable, None)?
                }
                (Argument::Checked(node) | Argument::Receiver(node), _) => node,
            };
            nodes.push(accept(self, index, node)?);
        }
        for &(index, function) in &functions {
            self.solve_recent()?;
            let node = match function {
                Postponed::Written(expr) => self.expr(expr, Some(parameters[index]))?,
                Postponed::Named(function, span) => self.named_value(function, parameters[index], span)?,
            };
            nodes[index] = accept(self, index, node)?;
        }
        Ok(nodes)
    }

    fn call_value(&mut self, callee: Node<'a>, arguments: Arguments<'a>, span: Span) -> Result<Node<'a>> {
        self.call_named(self.text(callee.span), callee, arguments, span)
    }

    pub(super) fn call_named(
        &mut self,
        name: &str,
        callee: Node<'a>,
        arguments: Arguments<'a>,
        span: Span,
    ) -> Result<Node<'a>> {
        if self.known(&callee)? != Head::Function {
            let error = mistake(callee.span, format!("`{name}` is `{}`, not a function", self.show(callee.ty)));
            return Err(match callee.kind {
                Kind::Local(id) => error.note(self.locals[id].span, "this variable hides any function of that name"),
                _ => error,
            });
        }
        let (parameters, result) = self.types().signature(callee.ty);
        let reads_bytes = matches!(callee.kind, Kind::Function(def, _)
            if def.unit.is_library && matches!(def.name(), "from_le_bytes" | "from_be_bytes"));
        let defined =
            if let Kind::Function(def, _) = callee.kind { Some(def).filter(|def| !def.unit.is_library) } else { None };
        self.require_count(name, parameters.len(), arguments.len(), span)
            .map_err(|error| defined.iter().fold(error, |error, def| error.note(def.item.name, "defined here")))?;

        let writes = self.writes.len();
        let (mut lanes, mut has_vector, mut broadcast) = (None, false, None);
        let arguments = self.arguments(arguments, &parameters, &mut |checker, index, node| {
            let parameter = parameters[index];
            let node = match checker.head(node.ty) {
                Head::Slice { .. } if reads_bytes => {
                    let (length, at) = (checker.types().parts(parameter)[1], node.span);
                    checker.exactly(node, length, at)?
                }
                _ => checker.adapt(node, parameter)?,
            };
            has_vector |= checker.head(node.ty) == Head::Vector;
            if checker.head(parameter) == Head::Vector && checker.types().class(node.ty).is_within(Class::SCALAR) {
                broadcast = Some((parameter, node.ty, node.span));
                checker.equate(checker.types().inner(parameter), node.ty, node.span)?;
            } else if node.ty != Ty::NEVER {
                checker.unify_lifting(parameter, node.ty, &mut lanes, node.value_span())?;
            }
            Ok(node)
        })?;
        if let Some((parameter, found, at)) = broadcast.filter(|_| !has_vector) {
            return Err(self.mismatch(parameter, found, at));
        }
        let result = lanes.map_or(Ok(result), |count| self.lifted_result(&parameters, result, count, span));
        self.learn_from_call(&callee, &arguments, result.is_err());
        let result = result?;
        self.record_call(!matches!(callee.kind, Kind::Function(..)), &arguments);
        let has_writes = self.writes.len() > writes;
        let call = Call { callee, arguments: arguments.into(), lanes, has_writes };
        Ok(Node::new(Kind::Call(Box::new(call)), result, span))
    }

    /// Records that a call may change an array, if it has a way to one.
    pub(super) fn record_call(&mut self, may_capture: bool, arguments: &[Node<'a>]) {
        if may_capture || arguments.iter().any(|argument| self.types().holds(argument.ty, Holds::WRITER)) {
            self.writes.push(SOME_ARRAY);
        }
    }

    /// Unifies an argument with its parameter, except that a vector may stand for a scalar. All such have `lanes`.
    fn unify_lifting(&mut self, parameter: Ty, argument: Ty, lanes: &mut Option<Ty>, span: Span) -> Result<()> {
        let class = self.types().class(parameter);
        match (self.head(parameter), self.types().lanes(argument)) {
            (_, (_, Some(count))) if class.meets(Class::SCALAR) && !class.meets(Class::VECTOR) => {
                self.session.types.constrain(parameter, Class::SCALAR);
                let lifted = self.vector(parameter, *lanes.get_or_insert(count), span);
                self.equate(lifted, argument, span)
            }
            (head @ (Head::Tuple | Head::Struct(_) | Head::Reference { mutable: false }), _)
                if self.types().holds(argument, Holds::VECTOR) =>
            {
                let (wanted, given): (Tys, Tys) =
                    (self.types().parts(parameter).into(), self.types().parts(argument).into());
                if self.head(argument) != head || wanted.len() != given.len() {
                    return Err(self.mismatch(parameter, argument, span));
                }
                wanted.iter().zip(given).try_for_each(|(&wanted, given)| self.unify_lifting(wanted, given, lanes, span))
            }
            _ => self.equate(parameter, argument, span),
        }
    }

    fn lifted_result(&mut self, parameters: &[Ty], result: Ty, count: Ty, span: Span) -> Result<Ty> {
        let obstacle = parameters
            .iter()
            .find(|&&parameter| self.types().holds(parameter, Holds::VECTOR.or(Holds::MUTABLE_REFERENCE)));
        let refuse = |checker: &Self, verb: &str, ty: Ty| {
            let message =
                format!("this function cannot be applied lane by lane, because it {verb} `{}`", checker.show(ty));
            Err(mistake(span, message).help("such a function takes scalars and slices, and returns scalars"))
        };
        match (obstacle, self.head(result)) {
            (Some(&parameter), _) => refuse(self, "takes", parameter),
            // The result is such a struct with a vector in each field, whether or not the source could spell its type.
            (_, head @ (Head::Tuple | Head::Struct(_))) => {
                let fields: Tys = self.types().parts(result).into();
                let fields =
                    fields.iter().map(|&field| self.lifted_result(&[], field, count, span)).collect::<Result<Tys>>()?;
                Ok(self.make(head, &fields))
            }
            _ if self.session.types.constrain(result, Class::SCALAR) => Ok(self.vector(result, count, span)),
            _ => refuse(self, "returns", result),
        }
    }

    /// `function`, lifted if it takes scalars and one of vectors is wanted.
    pub(super) fn lifted_value(&mut self, function: Node<'a>, wanted: Ty) -> Result<Node<'a>> {
        let class = |ty: &Ty| self.types().class(*ty);
        if !self.types().parts(wanted).iter().any(|part| class(part) == Class::VECTOR) {
            return Ok(function);
        }
        let ((own, result), (given, _)) = (self.types().signature(function.ty), self.types().signature(wanted));
        let lifts = |(own, given)| class(given) == Class::VECTOR && !class(own).meets(Class::VECTOR);
        if own.len() != given.len() || !own.iter().zip(&given).any(lifts) {
            return Ok(function);
        }
        let mut lanes = None;
        own.iter()
            .zip(&given)
            .try_for_each(|(&own, &given)| self.unify_lifting(own, given, &mut lanes, function.span))?;
        let Some(count) = lanes else { return Ok(function) };
        let result = self.lifted_result(&own, result, count, function.span)?;
        let ty = self.session.types.function(&given, result);
        Ok(function.wrap(Kind::Lifted, ty))
    }
}
