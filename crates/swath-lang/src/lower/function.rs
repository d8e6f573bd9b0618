//! Functions and closures, and the convention by which they are called.
//!
//! Parameters are the leaves of the source's, after a closure's captures. An array in the result is written to a slice
//! that the caller adds at the end. The scalars and vectors behind a `&mut` go in by value, and come back as results
//! after the function's own.

use super::control::Join;
use super::layout::Leaf;
use super::place::{Allocation, Part, Place};
use super::{Flow, Lowerer, Stop, blank};
use crate::check::{Checker, Instance};
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::substitute::Original;
use crate::syntax::ast;
use crate::tree::{Closure, Kind, Local, LocalId, Node, Pattern, PatternKind};
use crate::types::{Holds, Ty};
use crate::{Extern, HostType};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use swath_ir::{Attributes, Builder, Flags, FuncId, Function, Op, Pos, Type, Value, Values, Variable};

/// As many as fit in 1 KiB, up to which allocators are quickest.
const USUAL_VALUES: usize = 32;

/// The state of one IR function.
#[derive(Default)]
pub(super) struct Frame {
    pub result: Join,
    /// The variables behind `&mut` parameters.
    pub copied_out: Vec<Variable>,
    /// The variable that the function ends by returning. Its arrays are the caller's from the start.
    pub returned: Option<LocalId>,
    /// The open loops and labelled blocks.
    pub targets: Vec<Join>,
    /// How many source blocks are open.
    pub depth: u32,
    pub allocations: FxHashMap<Value, Allocation>,
}

/// The state of one source function, which its closures share.
#[derive(Default)]
pub(super) struct Source<'a> {
    pub locals: Vec<Local<'a>>,
    /// For each local, its place and the depth of its block.
    pub places: Vec<Option<(Place, u32)>>,
    pub job: Option<usize>,
    pub is_library: bool,
    /// What it is a substitute for. In it, those names mean the originals.
    pub originals: Vec<Original<'a>>,
}

impl<'a> Source<'a> {
    pub fn new(locals: Vec<Local<'a>>) -> Source<'a> {
        Source { places: vec![None; locals.len()], locals, ..Source::default() }
    }
}

impl<'a> Lowerer<'_, 'a> {
    /// Builds another function, and comes back to the present one.
    pub(super) fn build(
        &mut self,
        name: Arc<str>,
        span: Span,
        build: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Result<Function> {
        self.at(span);
        let builder = Box::new(Builder::plain(blank(self.session, name, self.b.pos)));
        let outer = (std::mem::replace(&mut self.b, builder), std::mem::take(&mut self.frame));
        self.b.reserve(USUAL_VALUES);
        let built = build(self);
        let has_arrays = !std::mem::replace(&mut self.frame, outer.1).allocations.is_empty();
        let builder = std::mem::replace(&mut self.b, outer.0);
        if let Err(Stop::Error(error)) = built {
            self.session.instructions += builder.func().value_count();
            return Err(error);
        }
        let mut function = builder.finish();
        if has_arrays && let Some(jump) = function.escaping_local() {
            let at = if function[jump].pos == Pos::NONE { span } else { Span::at(function[jump].pos) };
            return Err(mistake(at, "a slice here may outlive its array").help("declare the array further out"));
        }
        function.attributes.library = self.source.is_library;
        self.session.instructions += function.value_count();
        self.session.require_room(0, span).map(|()| function)
    }

    pub(super) fn lower_instance(&mut self, instance: &Instance<'a>, id: FuncId, job: usize) -> Result<Function> {
        let (def, ty) = (instance.def, self.session.instance_type(instance)?);
        let written = def.function().expect("only functions are instantiated");
        let is_bare = instance.arguments.is_empty() && def.unit.prefix.is_empty() && def.item.owner.is_none();
        let name: Arc<str> = if is_bare { def.name().into() } else { instance.name(self.types()).into() };
        if let Some(result) = &written.result {
            self.require_returnable(self.types().signature(ty).1, result.span)?;
        }
        let mut function = match &written.body {
            Some(body) => {
                let body = Checker::new(self.session, instance.clone()).function(written, body, ty)?;
                let replaced = self.session.substitutes.iter().filter(|rule| rule.replacement == def);
                let originals = replaced.map(|rule| rule.original).collect();
                self.source =
                    Source { job: Some(job), is_library: def.unit.is_library, originals, ..Source::new(body.locals) };
                self.build(name, def.item.name, |lowerer| {
                    lowerer.b.flags = written.flags;
                    lowerer.body(&body.parameters, ty, &body.root)
                })?
            }
            None => self.external(instance, name, id, ty)?,
        };
        let identity = self.algebra(instance, written, ty)?;
        // The operations of these types are operators like any other, and take the flags of their callers.
        let builtin = def.unit.is_library && matches!(def.unit.prefix.as_str(), "array::" | "complex::");
        function.attributes =
            Attributes { identity, builtin, library: def.unit.is_library, ..written.attributes.clone() };
        self.add_substitutes(Original::Function(def), id, ty, &instance.arguments)?;
        Ok(function)
    }

    fn require_returnable(&self, ty: Ty, span: Span) -> Result<()> {
        if self.types().holds(ty, Holds::REFERENCE) {
            return Err(
                mistake(span, "a reference cannot be returned").help("return a slice, an index, or the value itself")
            );
        }
        Ok(())
    }

    /// Checks the attributes that make a function an operator, and returns its identity.
    fn algebra(&mut self, instance: &Instance<'a>, written: &'a ast::Function, ty: Ty) -> Result<Option<u64>> {
        if written.identity.is_none() && !written.attributes.associative && !written.attributes.commutative {
            return Ok(None);
        }
        let (parameters, result) = self.types().signature(ty);
        let scalar = self.types().scalar(self.types().lanes(result).0);
        if parameters[..] != [result, result] || (scalar.is_none() && written.identity.is_some()) {
            let message = "`#[identity]`, `#[associative]` and `#[commutative]` belong on a `fn(T, T) -> T` of numbers";
            return Err(mistake(instance.def.item.name, message));
        }
        // An identity fills the lanes of a vector, and no lane holds a wide integer.
        let identity = written.identity.as_ref().zip(scalar.filter(|scalar| !scalar.is_wide()));
        identity.map(|(expr, scalar)| self.session.evaluate_scalar(expr, instance.clone(), scalar)).transpose()
    }

    fn external(&mut self, instance: &Instance<'a>, name: Arc<str>, id: FuncId, ty: Ty) -> Result<Function> {
        let ((parameters, result), span) = (self.types().signature(ty), instance.def.item.name);
        let published: Vec<HostType> = parameters.iter().map(|&ty| self.types().publish(ty)).collect();
        let scalar = self.types().scalar(result);
        let is_plain = |ty: &HostType| matches!(ty, HostType::Scalar(_) | HostType::Slice { .. });
        if !published.iter().all(is_plain) || (scalar.is_none() && result != Ty::UNIT) {
            return Err(mistake(span, "an `extern fn` takes scalars and slices, and returns a scalar or nothing"));
        }
        if let Some(wide) = parameters.iter().chain([&result]).find_map(|&ty| self.types().wide_part(ty)) {
            let error = mistake(span, format!("an `extern fn` cannot take or return `{wide}`"));
            return Err(error.help("pass its two halves: `x as u64` and `(x >> 64) as u64`"));
        }
        self.externs.push(Extern {
            name: instance.def.name().to_owned(),
            function: id,
            parameters: published,
            result: scalar,
        });
        let name = if instance.def.unit.prefix.is_empty() { name } else { instance.def.name().into() };
        self.build(name, span, |lowerer| {
            for &ty in &parameters {
                lowerer.b.param(lowerer.leaf(ty).ty);
            }
            lowerer.b.set_result_types(scalar.map(|_| lowerer.leaf(result).ty).into_iter().collect());
            Ok(())
        })
    }

    /// The parameters, results and code of a function of type `ty`.
    pub(super) fn body(&mut self, patterns: &[Pattern<'a>], ty: Ty, root: &Node<'a>) -> Flow<()> {
        let (parameters, result) = self.types().signature(ty);
        let mut copied_out = Vec::new();
        for (pattern, &ty) in patterns.iter().zip(&parameters) {
            if let (&PatternKind::Bind(id, None), Some(leaf)) = (&pattern.kind, self.plain_leaf(ty)) {
                let value = self.b.param(leaf.ty);
                self.bind_plain(id, value, leaf);
                continue;
            }
            let is_copied = self.is_mutable_reference(ty);
            let place = self.parameter(ty, is_copied, pattern.span)?;
            for (part, leaf) in place.iter().zip(self.leaves(ty, pattern.span)?) {
                if let Part::Variable(variable) = *part {
                    self.frame.copied_out.push(variable);
                    copied_out.push(leaf.ty);
                }
            }
            self.bind(pattern, &place)?;
        }
        let mut returned = Vec::new();
        for &leaf in &self.leaves(result, root.span)? {
            let destination = leaf.length.map(|length| (self.array_parameter(leaf, true), length));
            self.frame.result.destinations.push(destination);
            returned.extend(destination.is_none().then_some(leaf.ty));
        }
        returned.append(&mut copied_out);
        self.b.set_result_types(returned);
        self.frame.returned = returned_variable(root).filter(|&id| self.source.locals[id].mutable);
        self.return_value(root)
    }

    /// Adds the IR parameters for a value of type `ty`.
    fn parameter(&mut self, ty: Ty, changes: bool, span: Span) -> Result<Place> {
        let parts = self.leaves(ty, span)?.into_iter().map(|leaf| {
            if leaf.length.is_some() {
                return Part::Memory { slice: self.array_parameter(leaf, changes), offset: None, changes };
            }
            let param = self.b.param(leaf.ty);
            self.register(param, leaf, changes)
        });
        Ok(parts.collect())
    }

    /// Cutting the slice to its length tells the passes what that is.
    fn array_parameter(&mut self, leaf: Leaf, changes: bool) -> Value {
        let operands = [self.b.param(leaf.passed(changes)), self.b.usize(0), self.b.usize(leaf.size())];
        self.b.emit(Op::SubSlice, leaf.passed(changes), &operands, 0)
    }

    /// The place of `Frame::returned`, with `values` in it.
    pub(super) fn hold_in_result(&mut self, values: Values, ty: Ty, span: Span) -> Result<Place> {
        let (result, leaves) = (self.frame.result.clone(), self.leaves(ty, span)?);
        result.pack(&mut self.b, values.clone());
        let parts =
            values.into_iter().zip(leaves).zip(result.destinations).map(
                |((value, leaf), destination)| match destination {
                    Some((slice, _)) => Part::Memory { slice, offset: None, changes: true },
                    None => self.register(value, leaf, true),
                },
            );
        Ok(parts.collect())
    }

    /// Always ends in `Stop`.
    pub(super) fn return_value<T>(&mut self, node: &Node<'a>) -> Flow<T> {
        let values = self.moved(node, 0)?;
        self.require_outliving(&values, node.ty, 0, node.value_span())?;
        let mut values = self.frame.result.pack(&mut self.b, values);
        self.frame.copied_out.iter().filter_map(|&variable| self.b.get(variable)).for_each(|value| values.push(value));
        self.b.ret(&values);
        Err(Stop::Diverged)
    }

    pub(super) fn closure(&mut self, closure: &Closure<'a>, ty: Ty, span: Span) -> Flow<Value> {
        self.require_returnable(self.types().signature(ty).1, closure.body.span)?;
        let mut captured = Values::new();
        for &id in &closure.captures {
            let local = Node::new(Kind::Local(id), self.source.locals[id].ty, span);
            let place = self.place(&local, false)?;
            captured.extend(self.read(&place, local.ty, span)?);
        }
        let outer: Vec<_> = closure.captures.iter().map(|&id| self.source.places[id].take()).collect();
        let (name, flags) = (format!("{}::closure", self.b.func().name), self.b.flags);
        let function = self.build(name.into(), span, |lowerer| {
            lowerer.b.flags = flags;
            for &id in &closure.captures {
                let place = lowerer.parameter(lowerer.source.locals[id].ty, false, span)?;
                lowerer.settle(id, place);
            }
            lowerer.body(&closure.parameters, ty, &closure.body)
        })?;
        closure.captures.iter().zip(outer).for_each(|(&id, place)| self.source.places[id] = place);
        let id = self.module.add_function(function);
        Ok(self.b.closure(id, &captured))
    }

    /// A function of type `ty` that applies `function` lane by lane.
    pub(super) fn lifted(&mut self, function: &Node<'a>, ty: Ty) -> Flow<Value> {
        let (inner, (parameters, result), span) = (self.single(function)?, self.types().signature(ty), function.span);
        let flags: Flags = self.b.flags;
        let adaptor = self.build("lifted".into(), span, |lowerer| {
            lowerer.b.flags = flags;
            let inner = lowerer.b.param(Type::FUNC);
            let mut arguments = Values::new();
            for &parameter in &parameters {
                arguments.extend(
                    lowerer.leaves(parameter, span)?.into_iter().map(|leaf| lowerer.b.param(leaf.passed(false))),
                );
            }
            let types: Vec<Type> = lowerer.leaves(result, span)?.iter().map(|leaf| leaf.ty).collect();
            let lanes = arguments.iter().map(|&argument| lowerer.b.ty(argument).lanes()).fold(1, u32::max);
            let results = lowerer.b.call(inner, &arguments, lanes, &types);
            lowerer.b.set_result_types(types);
            lowerer.b.ret(&results);
            Ok(())
        })?;
        let id = self.module.add_function(adaptor);
        Ok(self.b.closure(id, &[inner]))
    }
}

/// The variable that a function's outermost block declares and ends with.
fn returned_variable(root: &Node<'_>) -> Option<LocalId> {
    let Kind::Block(statements, Some(tail)) = &root.kind else { return None };
    let Kind::Local(id) = tail.kind else { return None };
    let is_bound = |pattern: &Pattern| matches!(pattern.kind, PatternKind::Bind(own, None) if own == id);
    statements
        .iter()
        .any(|statement| matches!(&statement.kind, Kind::Let(pattern, Some(_)) if is_bound(pattern)))
        .then_some(id)
}
