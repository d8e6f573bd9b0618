//! From written types to types.

use super::Checker;
use super::infer::Relation;
use crate::diagnostic::{Result, mistake};
use crate::names::{self, Named, Resolver, Segment};
use crate::session::Session;
use crate::session::with_stack;
use crate::source::Span;
use crate::syntax::ast::{self, Generic, ItemKind, Path, TypeKind};
use crate::types::{Class, Head, Holds, Ty, Types, Tys};
use crate::unit::{Def, Namespace};
use crate::{Access, Scalar};

/// An item, with a type for each of its generics.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Instance<'a> {
    pub def: Def<'a>,
    pub arguments: Tys,
}

/// `SmallVec`'s own `clone` goes through an iterator.
impl Clone for Instance<'_> {
    fn clone(&self) -> Self {
        let arguments = if self.arguments.is_empty() { Tys::new() } else { Tys::from_slice(&self.arguments) };
        Instance { def: self.def, arguments }
    }
}

impl<'a> Instance<'a> {
    pub fn plain(def: Def<'a>) -> Instance<'a> {
        Instance { def, arguments: Tys::new() }
    }

    /// The one that a `Kind::Function` names.
    pub fn named(def: Def<'a>, arguments: Ty, types: &Types<'a>) -> Instance<'a> {
        Instance { def, arguments: Tys::from_slice(types.parts(arguments)) }
    }

    pub fn generics(&self) -> impl Iterator<Item = (&'a str, Generic, Ty)> {
        let named = |(generic, &ty): (&Generic, &Ty)| (self.def.text(generic.name), *generic, ty);
        self.def.item.generics.iter().zip(&self.arguments).map(named)
    }

    #[inline]
    pub(super) fn generic(&self, name: &str) -> Option<(Generic, Ty)> {
        let is_named = |generic: &Generic| generic.name.len() == name.len() && self.def.text(generic.name) == name;
        let index = self.def.item.generics.iter().position(is_named)?;
        Some((self.def.item.generics[index], *self.arguments.get(index)?))
    }

    /// Whether every generic that the text at `span` mentions has been inferred.
    pub(super) fn is_known_in(&self, span: Span, types: &mut Types<'a>) -> bool {
        let mut words = self.def.text(span).split(|c: char| !c.is_alphanumeric() && c != '_');
        words.all(|word| self.generic(word).is_none_or(|(_, ty)| types.is_complete(ty)))
    }

    /// Such as `fold<f32>`.
    pub fn name(&self, types: &Types<'a>) -> String {
        let mut name = self.def.path();
        name.reserve(if self.arguments.is_empty() { 0 } else { 16 });
        for (index, &argument) in self.arguments.iter().enumerate() {
            name += if index == 0 { "<" } else { ", " };
            name += &types.show(argument);
        }
        if self.arguments.is_empty() { name } else { name + ">" }
    }
}

impl<'a> Session<'a> {
    /// The type of a function whose generics are all known.
    pub fn instance_type(&mut self, instance: &Instance<'a>) -> Result<Ty> {
        if let Some(&known) = self.item_types.get(instance) {
            return Ok(known);
        }
        let mut checker = Checker::new(self, instance.clone());
        let ty = checker.read_signature(instance)?;
        checker.finish()?;
        let ty = self.types.resolve(ty);
        self.item_types.insert(instance.clone(), ty);
        Ok(ty)
    }
}

impl<'a> Checker<'_, 'a> {
    /// The type that is written in the code being checked.
    pub fn written(&mut self, ty: &'a ast::Type) -> Result<Ty> {
        self.ty(ty, &self.instance.clone())
    }

    /// The type of a function.
    pub fn signature(&mut self, instance: &Instance<'a>) -> Result<Ty> {
        if instance.arguments.is_empty() { self.session.instance_type(instance) } else { self.read_signature(instance) }
    }

    fn read_signature(&mut self, instance: &Instance<'a>) -> Result<Ty> {
        let Some(function) = instance.def.function() else { return Ok(Ty::UNIT) };
        self.function_type(function.parameters.iter().map(|(_, ty)| ty), function.result.as_ref(), instance)
    }

    /// `def`, with the `given` arguments for its own generics, or else variables.
    pub fn instantiate(&mut self, def: Def<'a>, given: &'a [ast::Type], span: Span) -> Result<Instance<'a>> {
        if def.item.generics.is_empty() && given.is_empty() {
            return Ok(Instance::plain(def));
        }
        self.instantiate_in(def, given, &self.instance.clone(), span)
    }

    fn instantiate_in(
        &mut self,
        def: Def<'a>,
        given: &'a [ast::Type],
        scope: &Instance<'a>,
        span: Span,
    ) -> Result<Instance<'a>> {
        let generics = &def.item.generics;
        let inherited = def.item.owner.as_ref().map_or(0, |owner| owner.generic_count);
        let skipped = match given.len() {
            0 => generics.len(),
            count if count == generics.len() - inherited => inherited,
            count if count == generics.len() || count == inherited => 0,
            count => {
                let wanted = super::call::count(generics.len() - inherited, "generic argument");
                let error = mistake(span, format!("`{}` takes {wanted}, not {count}", def.name()));
                return Err(error.note(def.item.name, "defined here"));
            }
        };
        let mut arguments = Tys::new();
        for (index, generic) in generics.iter().enumerate() {
            // A function of scalars is lifted to vectors, and never instantiated for them unless asked.
            let lifts = def.function().is_some() && index >= inherited;
            arguments.push(match (index.checked_sub(skipped).and_then(|index| given.get(index)), generic.constant) {
                (None, _) => self.variable(if lifts { Class::NOT_VECTOR } else { Class::ANY }, span),
                (Some(argument), Some(scalar)) => self.constant_argument(argument, scalar, scope)?,
                (Some(argument), None) => self.ty(argument, scope)?,
            });
        }
        Ok(Instance { def, arguments })
    }

    fn function_type(
        &mut self,
        parameters: impl Iterator<Item = &'a ast::Type>,
        result: Option<&'a ast::Type>,
        scope: &Instance<'a>,
    ) -> Result<Ty> {
        let mut parts = smallvec::SmallVec::<[Ty; 8]>::new();
        for parameter in parameters {
            parts.push(self.ty(parameter, scope)?);
        }
        parts.push(result.map_or(Ok(Ty::UNIT), |ty| self.ty(ty, scope))?);
        Ok(self.make(Head::Function, &parts))
    }

    pub(super) fn ty(&mut self, ty: &'a ast::Type, scope: &Instance<'a>) -> Result<Ty> {
        if let TypeKind::Path(path) = &ty.kind
            && let Some(ty) = self.simple_type(path, scope)
        {
            return Ok(ty);
        }
        self.composed_type(ty, scope)
    }

    /// The type generic or the scalar that `path` plainly names. Most types are such.
    fn simple_type(&mut self, path: &Path, scope: &Instance<'a>) -> Option<Ty> {
        let name = Some(scope.def.text(path.name)).filter(|_| path.is_bare())?;
        match scope.generic(name) {
            Some((Generic { constant: None, .. }, ty)) => {
                self.generic_uses += 1;
                Some(ty)
            }
            None if !scope.def.unit.may_declare(name) => Scalar::from_name(name).map(Ty::scalar),
            _ => None,
        }
    }

    #[inline(never)]
    fn composed_type(&mut self, ty: &'a ast::Type, scope: &Instance<'a>) -> Result<Ty> {
        self.session.count_checked(ty.span)?;
        match &ty.kind {
            TypeKind::Inferred => Ok(self.variable(Class::ANY, ty.span)),
            TypeKind::Path(path) => self.path_type(path, scope),
            TypeKind::Constant(_) => Err(mistake(ty.span, "expected a type, found a constant")),
            &TypeKind::Slice { ref elem, mutable } => {
                let (at, elem) = (elem.span, self.ty(elem, scope)?);
                self.slice_type(elem, mutable, at)
            }
            &TypeKind::Reference { ref target, mutable } => {
                // `&mut T` is a reference whatever `T` turns out to be, so that `mem::swap` can swap two `Array`s.
                let is_generic = scope.generic(scope.def.text(target.span)).is_some();
                let target = self.ty(target, scope)?;
                Ok(if is_generic { self.reference(target, mutable) } else { self.borrow_of(target, mutable) })
            }
            TypeKind::Array { elem, length } => {
                let parts = [self.ty(elem, scope)?, self.constant_argument(length, Scalar::Usize, scope)?];
                self.require_storable(parts[0], "an array", elem.span)?;
                Ok(self.make(Head::Array, &parts))
            }
            TypeKind::Tuple(fields) => {
                let fields: Tys = fields.iter().map(|field| self.ty(field, scope)).collect::<Result<_>>()?;
                Ok(self.make(Head::Tuple, &fields))
            }
            TypeKind::Function { parameters, result } => {
                self.function_type(parameters.iter(), result.as_deref(), scope)
            }
        }
    }

    pub fn slice_type(&mut self, elem: Ty, mutable: bool, span: Span) -> Result<Ty> {
        let is_row = matches!(self.head(elem), Head::Slice { .. })
            && self.session.types.constrain(self.types().inner(elem), Class::SCALAR);
        if !is_row {
            self.require_layout(elem, "a slice", span)?;
        }
        Ok(self.make(Head::Slice { mutable }, &[elem]))
    }

    /// `&target`, which for an `Array` is a view.
    pub fn borrow_of(&mut self, target: Ty, mutable: bool) -> Ty {
        match self.head(target) {
            Head::NdArray(_) => self.with_access(target, Access::borrowed(mutable)),
            _ => self.reference(target, mutable),
        }
    }

    /// A reference to a function is that function.
    pub(super) fn reference(&mut self, target: Ty, mutable: bool) -> Ty {
        if self.head(target) == Head::Function { target } else { self.make(Head::Reference { mutable }, &[target]) }
    }

    pub(super) fn require_storable(&self, ty: Ty, container: &str, span: Span) -> Result<()> {
        if self.types().holds(ty, Holds::VIEW) {
            let what = if self.types().holds(ty, Holds::ND_ARRAY) { "an `Array`" } else { "a slice or reference" };
            let error = mistake(span, format!("{what} cannot be stored in {container}"));
            return Err(error.help("pass it as a parameter of its own"));
        }
        Ok(())
    }

    /// Requires that `elem` can be the element of a slice or an `Array`.
    pub(super) fn require_layout(&mut self, elem: Ty, container: &str, span: Span) -> Result<()> {
        self.session.types.constrain(elem, Class::NOT_VECTOR);
        let Some(part) = self.types().without_layout(elem) else { return Ok(()) };
        let message = format!("{container} cannot hold `{}`, which has no layout in memory", self.show(part));
        Err(mistake(span, message).help(match self.head(part) {
            Head::Struct(def) if !def.is_record() => "give the struct `#[repr(C)]`",
            _ => "it holds scalars, `#[repr(C)]` structs, and arrays of those that are not empty",
        }))
    }

    #[inline(never)]
    fn path_type(&mut self, path: &'a Path, scope: &Instance<'a>) -> Result<Ty> {
        let segments = names::segments(scope.def.unit, path);
        if let [Segment { text: "vec", span }] = segments[..]
            && scope.def.unit.named("vec").all(|def| !def.item.is_in(Namespace::Types))
        {
            return self.vector_type(path.arguments(), scope, span);
        }
        let (ty, rest) = match self.generic_type(segments[0], scope)? {
            Some(ty) => (ty, &segments[1..]),
            None => match Resolver::new(self.session.program).resolve(scope.def.unit, &segments, Namespace::Types)? {
                (Named::Item(def), []) => return self.item_type(def, path.arguments(), scope, path.name),
                (named @ Named::NdArray(..), []) => return self.named_type(named, path, scope),
                (named, rest) => (self.named_type(named, path, scope)?, rest),
            },
        };
        if let Some(argument) = path.arguments().first() {
            return Err(mistake(argument.span, format!("`{}` takes no generic arguments", self.show(ty))));
        }
        self.projected(ty, rest)
    }

    /// The type that a generic, or `Self`, stands for.
    pub(super) fn generic_type(&mut self, name: Segment<'_>, scope: &Instance<'a>) -> Result<Option<Ty>> {
        match (scope.generic(name.text), &scope.def.item.owner) {
            (Some((Generic { constant: Some(_), .. }, _)), _) => {
                Err(mistake(name.span, format!("expected a type, found the constant `{}`", name.text)))
            }
            (Some((_, ty)), _) => {
                self.generic_uses += 1;
                Ok(Some(ty))
            }
            (None, Some(owner)) if matches!(name.text, "Self" | "self") => {
                self.deeper(None, name.span, |checker| checker.ty(&owner.ty, scope)).map(Some)
            }
            (None, _) => Ok(None),
        }
    }

    /// The type that a path has led to. Only an `Array` takes the generic arguments.
    pub(super) fn named_type(&mut self, named: Named<'a>, path: &'a Path, scope: &Instance<'a>) -> Result<Ty> {
        match named {
            Named::Scalar(scalar) => Ok(Ty::scalar(scalar)),
            Named::Item(def) => self.item_type(def, &[], scope, path.span()),
            Named::NdArray(access, rank) => self.nd_type(access, rank, path, scope),
            _ => Err(mistake(path.span(), format!("`{}` is not a type", scope.def.text(path.span())))),
        }
    }

    /// Follows `::Signed` and `::Unsigned`.
    pub(super) fn projected(&mut self, mut ty: Ty, segments: &[Segment<'_>]) -> Result<Ty> {
        for segment in segments {
            let (elem, count) = self.types().lanes(ty);
            if !matches!(segment.text, "Signed" | "Unsigned") || !self.session.types.constrain(elem, Class::NUMBER) {
                let error = mistake(segment.span, format!("`{}` has no type `{}`", self.show(ty), segment.text));
                return Err(error.suggest(segment.text, ["Signed", "Unsigned"]));
            }
            let elem = self.with_sign(elem, segment.text == "Signed", segment.span)?;
            ty = self.shaped(elem, count, segment.span);
        }
        Ok(ty)
    }

    fn vector_type(&mut self, arguments: &'a [ast::Type], scope: &Instance<'a>, span: Span) -> Result<Ty> {
        if !matches!(arguments.len(), 1 | 2) {
            return Err(mistake(span, "a vector's type is `vec<T>` or `vec<T, N>`"));
        }
        let elem = self.ty(&arguments[0], scope)?;
        if !self.session.types.constrain(elem, Class::SCALAR) {
            let error = mistake(arguments[0].span, format!("a vector holds scalars, not `{}`", self.show(elem)));
            return Err(error.help("an array can hold any value: `[T; N]`, `&[T; N]`"));
        }
        let count = match arguments.get(1) {
            Some(count) => self.constant_argument(count, Scalar::Usize, scope)?,
            None => {
                let count = self.variable(Class::ANY, span);
                self.relate(Relation::Lanes { elem, count }, span).map(|()| count)?
            }
        };
        Ok(self.vector(elem, count, span))
    }

    /// The type that a struct or an alias is.
    pub fn item_type(&mut self, def: Def<'a>, given: &'a [ast::Type], scope: &Instance<'a>, span: Span) -> Result<Ty> {
        let instance = self.instantiate_in(def, given, scope, span)?;
        self.type_of_instance(instance, span)
    }

    pub(super) fn type_of_instance(&mut self, mut instance: Instance<'a>, span: Span) -> Result<Ty> {
        let def = instance.def;
        instance.arguments.iter_mut().for_each(|argument| *argument = self.session.types.resolve(*argument));
        if let Some(&known) = self.session.item_types.get(&instance) {
            return Ok(known);
        }
        let ty = self.deeper(Some(def), span, |checker| match &def.item.kind {
            ItemKind::Alias(ty) => checker.ty(ty, &instance),
            ItemKind::Struct { fields, is_record } => {
                let mut parts = instance.arguments.clone();
                for (_, field) in fields {
                    parts.push(checker.ty(field, &instance)?);
                    checker.require_storable(parts[parts.len() - 1], "a struct", field.span)?;
                    if *is_record {
                        checker.require_layout(parts[parts.len() - 1], "a `#[repr(C)]` struct", field.span)?;
                    }
                }
                Ok(checker.make(Head::Struct(def), &parts))
            }
            _ => Err(mistake(span, format!("`{}` is not a type", def.name()))),
        })?;
        if self.types().overflowed {
            return Err(super::settle::too_large(span));
        }
        self.session.item_types.insert(instance, ty);
        Ok(ty)
    }

    fn deeper<T>(
        &mut self,
        def: Option<Def<'a>>,
        span: Span,
        define: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.session.enter(def, span)?;
        let defined = with_stack(span, || define(self));
        self.session.leave();
        defined
    }

    /// Whether `span` can see the variables: it lies in the body being checked, and not in an item of that.
    fn is_in_body(&self, span: Span, scope: &Instance<'a>) -> bool {
        let body = self.instance.def.function().and_then(|function| function.body.as_ref());
        scope.def == self.instance.def && body.is_none_or(|body| body.span.holds(span))
    }

    /// Whether a generic argument is a constant rather than a type.
    pub(super) fn is_constant(&mut self, argument: &ast::Type) -> bool {
        let TypeKind::Path(path) = &argument.kind else { return matches!(argument.kind, TypeKind::Constant(_)) };
        let segments = names::segments(self.instance.def.unit, path);
        match self.instance.generic(segments[0].text) {
            Some((generic, _)) => generic.constant.is_some() || self.text(path.name) == "BITS",
            None if path.prefix().is_empty() && Scalar::from_name(segments[0].text).is_some() => false,
            None if path.is_bare() && self.scopes.get(segments[0].text).is_some() => true,
            None => {
                let found =
                    Resolver::quiet(self.session.program).resolve(self.instance.def.unit, &segments, Namespace::Values);
                matches!(found, Ok((Named::Item(_) | Named::Constant(..), _)))
            }
        }
    }

    /// A length or a const argument, of type `scalar`.
    pub(super) fn constant_argument(&mut self, ty: &'a ast::Type, scalar: Scalar, scope: &Instance<'a>) -> Result<Ty> {
        let lane = match &ty.kind {
            TypeKind::Inferred => return Ok(self.variable(Class::ANY, ty.span)),
            TypeKind::Constant(expr) => {
                let value = self.variable(Class::ANY, ty.span);
                let relation = Relation::Constant { expr, instance: scope.clone(), ty: scalar, value };
                return self.relate(relation, ty.span).map(|()| value);
            }
            TypeKind::Path(path) => match scope.generic(scope.def.text(path.span())) {
                Some((generic, value)) if generic.constant == Some(scalar) => return Ok(value),
                _ if let Some(id) =
                    self.scopes.get(scope.def.text(path.span())).filter(|_| self.is_in_body(ty.span, scope)) =>
                {
                    self.equate(Ty::scalar(scalar), self.locals[id].ty, ty.span)?;
                    let message = || format!("`{}` is a variable, and this must be a constant", self.text(ty.span));
                    Some(self.locals[id].known.ok_or_else(|| {
                        mistake(ty.span, message()).help("declare it with `const`, or write its expression here")
                    })?)
                }
                _ => self.session.defined(None, ty.span, |session| {
                    let mut inner = Checker::new(session, scope.clone());
                    let node = inner.path_value(path, Some(Ty::scalar(scalar)))?;
                    let node = inner.fit(node, Ty::scalar(scalar))?;
                    session.fold(&node, &[])
                })?,
            },
            _ => None,
        };
        let lane = lane.ok_or_else(|| mistake(ty.span, "expected a constant, found a type"))?;
        Ok(self.session.types.constant(lane))
    }
}
