//! The type of one operation on values whose types are known, so that the builder can answer each call at once.

use super::builtin::Given;
use super::call::{Argument, Arguments, count};
use super::{Checker, Instance};
use crate::Access;
use crate::builtin::{Builtin, Typing};
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::substitute::Original;
use crate::tree::{Kind, Node};
use crate::types::{Head, Ty};
use crate::unit::Def;

/// An operand, or what is called.
#[derive(Clone, Copy)]
pub(crate) enum Probed<'a> {
    Typed(Ty),
    /// A function whose type follows from where it stands.
    Named(Original<'a>),
}

#[derive(Clone, Copy)]
pub(crate) enum GenericArgument {
    Type(Ty),
    Constant(u64),
}

impl<'a> Checker<'_, 'a> {
    /// The result of a call of `callee`, which messages call `name`. `finish` must follow.
    pub fn probe_call(
        &mut self,
        (name, callee): (&str, Probed<'a>),
        generics: &[GenericArgument],
        operands: &[Probed<'a>],
        span: Span,
    ) -> Result<Ty> {
        let argument = |operand: &Probed<'a>| match *operand {
            Probed::Typed(ty) => Argument::Checked(Node::new(Kind::Discard, ty, span)),
            Probed::Named(function) => Argument::Named(function, span),
        };
        let arguments = Arguments::from(operands.iter().map(argument).collect::<Vec<_>>());
        let callee = match callee {
            Probed::Named(Original::Builtin(builtin)) => {
                let given = self.probe_given(builtin, generics, span)?;
                return Ok(self.call_builtin(builtin, given, arguments, span)?.ty);
            }
            Probed::Named(Original::Function(def)) => {
                let instance = self.probe_instance(def, generics, span)?;
                self.function_value(instance, span)?
            }
            Probed::Typed(ty) if generics.is_empty() => Node::new(Kind::Discard, ty, span),
            Probed::Typed(_) => return Err(mistake(span, "a function value takes no generic arguments")),
        };
        Ok(self.call_named(name, callee, arguments, span)?.ty)
    }

    /// The result of `left op right`. `finish` must follow.
    pub fn probe_operator(&mut self, builtin: Builtin, [left, right]: [Ty; 2], span: Span) -> Result<Ty> {
        if let Some(function) = self.overload(builtin, &[left, right])? {
            let operands = [left, right].map(|ty| Node::new(Kind::Discard, ty, span));
            return Ok(self.call_overload(function, operands.into(), span)?.ty);
        }
        self.operator(builtin, [(left, span), (right, span)], span)
    }

    /// Requires that a value of type `found` can stand where `expected` is wanted.
    pub fn probe_fit(&mut self, found: Ty, expected: Ty, span: Span) -> Result<()> {
        self.fit(Node::new(Kind::Discard, found, span), expected).map(drop)
    }

    pub fn probe_array(&mut self, elem: Ty, length: u64, span: Span) -> Result<Ty> {
        let length = self.session.types.constant(length);
        let ty = self.array_of(Kind::Discard, elem, length, span)?.ty;
        crate::lower::leaves(self.session, ty, span).map(|_| ty)
    }

    pub fn probe_nd_array(&mut self, elem: Ty, rank: u64, access: Access, span: Span) -> Result<Ty> {
        self.require_layout(elem, "an `Array`", span)?;
        super::ndarray::require_rank(rank, span)?;
        let rank = self.session.types.constant(rank);
        Ok(self.make(Head::NdArray(access), &[elem, rank]))
    }

    pub fn probe_struct(&mut self, def: Def<'a>, generics: &[Ty], span: Span) -> Result<Ty> {
        self.type_of_instance(Instance { def, arguments: generics.into() }, span)
    }

    pub(super) fn named_value(&mut self, function: Original<'a>, hint: Ty, span: Span) -> Result<Node<'a>> {
        match function {
            Original::Builtin(builtin) => self.builtin_value(builtin, Given::default(), Some(hint), span),
            Original::Function(def) => {
                let instance = self.instantiate(def, &[], span)?;
                self.function_value(instance, span)
            }
        }
    }

    fn probe_given(&mut self, builtin: Builtin, generics: &[GenericArgument], span: Span) -> Result<Given> {
        let mut given = Given::default();
        for generic in generics {
            let is_taken = match *generic {
                GenericArgument::Type(ty) => given.elem.replace(ty).is_none(),
                GenericArgument::Constant(number) => {
                    let count = self.session.types.constant(number);
                    matches!(builtin.typing(), Typing::Shaped(..)) && given.count.replace(count).is_none()
                }
            };
            if !is_taken {
                return Err(mistake(span, format!("`{}` does not take these generic arguments", builtin.name())));
            }
        }
        Ok(given)
    }

    pub fn probe_instance(&mut self, def: Def<'a>, generics: &[GenericArgument], span: Span) -> Result<Instance<'a>> {
        if generics.is_empty() {
            return self.instantiate(def, &[], span);
        }
        let declared = &def.item.generics;
        if generics.len() != declared.len() {
            let wanted = count(declared.len(), "generic argument");
            return Err(mistake(span, format!("`{}` takes {wanted}, not {}", def.name(), generics.len())));
        }
        let arguments = declared.iter().zip(generics).map(|(declared, given)| match (declared.constant, *given) {
            (None, GenericArgument::Type(ty)) => Ok(ty),
            (Some(_), GenericArgument::Constant(number)) => Ok(self.make(Head::Const(number), &[])),
            (constant, _) => {
                let (name, wanted) = (def.text(declared.name), if constant.is_some() { "number" } else { "type" });
                Err(mistake(span, format!("the generic `{name}` of `{}` takes a {wanted}", def.name())))
            }
        });
        Ok(Instance { def, arguments: arguments.collect::<Result<_>>()? })
    }
}
