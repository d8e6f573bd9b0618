//! Calls, by the convention that `function` describes.

use super::layout::Leaf;
use super::ndarray::View;
use super::place::{Part, Place};
use super::recursion::Edge;
use super::{Flow, Lowerer};
use crate::Access;
use crate::check::Instance;
use crate::diagnostic::{Result, mistake};
use crate::library;
use crate::source::Span;
use crate::substitute::Original;
use crate::tree::{Call, Kind, Node};
use crate::types::{Head, Ty};
use crate::unit::Def;
use smallvec::SmallVec;
use swath_ir::{FuncId, Inst, Op, Type, Value, Values};

/// One leaf of an argument.
#[derive(Clone, Copy)]
pub(super) struct Passed {
    pub part: Part,
    pub leaf: Leaf,
    /// A slice or a view counts as a value.
    pub access: Access,
    /// The place of its argument. The leaves of one argument never overlap.
    pub argument: usize,
}

impl Passed {
    /// Whether it stands behind a reference, and yet the callee gets its value.
    pub fn is_copied_reference(&self) -> bool {
        self.access != Access::Owned && self.leaf.length.is_none()
    }
}

impl<'a> Lowerer<'_, 'a> {
    /// A user's or the library's function, as a value.
    pub(super) fn function_value(&mut self, def: Def<'a>, arguments: Ty, span: Span) -> Result<(FuncId, Value)> {
        let is_original = self.source.originals.contains(&Original::Function(def));
        let id = self.instance(Instance::named(def, arguments, self.types()), span)?;
        Ok((id, self.named(id, is_original)))
    }

    /// The function `id` as a value, to which no substitute applies if it `is_original`.
    pub(super) fn named(&mut self, id: FuncId, is_original: bool) -> Value {
        let imm = Inst::function_imm(id) | if is_original { Inst::ORIGINAL } else { 0 };
        self.b.emit(Op::Closure, Type::FUNC, &[], imm)
    }

    pub(super) fn call(&mut self, call: &Call<'a>, result: Ty, span: Span) -> Flow<Values> {
        let function = match call.callee.kind {
            Kind::Function(def, arguments) => {
                self.at(span);
                let (id, value) = self.function_value(def, arguments, span)?;
                self.calls.extend(self.source.job.map(|job| Edge { from: self.jobs[job].id, to: id, span }));
                value
            }
            _ => self.single(&call.callee)?,
        };
        let (parameters, lanes) =
            (self.types().signature(call.callee.ty).0, call.lanes.and_then(|it| self.types().value(it)));
        let lanes = lanes.unwrap_or(1) as u32;
        if parameters.iter().chain([&result]).all(|&ty| self.types().is_plain(ty)) {
            let mut arguments = Values::new();
            for (argument, &parameter) in call.arguments.iter().zip(&parameters) {
                let value = self.single(argument)?;
                arguments.push(self.spread(value, parameter));
            }
            self.at(span);
            return Ok(self.b.call(function, &arguments, lanes, &[self.leaf(result).ty]));
        }
        // An array goes without a copy, unless something could change it before the callee is done with it.
        let is_quiet = !call.has_writes;
        let mut passed: SmallVec<[Passed; 8]> = SmallVec::new();
        let mut views = SmallVec::<[_; 4]>::new();
        for (index, (argument, &parameter)) in call.arguments.iter().zip(&parameters).enumerate() {
            let place = self.argument(argument, parameter, is_quiet)?;
            let (access, leaves) = (self.access(argument.ty), self.leaves(parameter, argument.span)?);
            if matches!(self.types().head(parameter), Head::NdArray(Access::Shared | Access::Mutable)) {
                views.push((passed.len()..passed.len() + place.len(), self.types().inner(parameter)));
            }
            passed.extend(place.into_iter().zip(leaves).map(|(part, leaf)| Passed {
                part,
                leaf,
                access,
                argument: index,
            }));
        }
        self.at(span);
        for (leaves, elem) in views {
            let values: Values = passed[leaves.clone()].iter().map(|it| self.get(it.part, it.leaf)).collect();
            let view = View::from_leaves(&values, elem);
            if self.is_part_of_a_shared_buffer(&view, &passed[leaves.start], &passed) {
                let values = self.narrowed(view, span)?.leaves();
                passed[leaves].iter_mut().zip(values).for_each(|(passed, value)| passed.part = Part::Value(value));
            }
        }
        Ok(self.invoke(function, &passed, lanes, result, span)?)
    }

    /// Calls `file::name` of the library, with as many of `generics` as it has. Vector results mean lane by lane.
    pub(super) fn call_library(
        &mut self,
        [file, name]: [&str; 2],
        generics: &[Ty],
        arguments: &[Value],
        results: &[Type],
        span: Span,
    ) -> Result<Values> {
        let def = library::unit(file)?.and_then(|unit| unit.named(name).next());
        let def = def.ok_or_else(|| mistake(span, format!("the library has no `{file}::{name}`")))?;
        let id = self.instance(Instance { def, arguments: generics[..def.item.generics.len()].into() }, span)?;
        let function = self.named(id, false);
        Ok(self.b.call(function, arguments, results[0].lanes(), results))
    }

    pub(super) fn access(&self, ty: Ty) -> Access {
        match self.types().head(ty) {
            Head::Reference { mutable } => Access::borrowed(mutable),
            _ => Access::Owned,
        }
    }

    /// `value`, in every lane if it is a scalar and `parameter` is a vector.
    fn spread(&mut self, value: Value, parameter: Ty) -> Value {
        match self.types().head(parameter) {
            Head::Vector => self.b.splat(value, self.types().length(parameter) as u32),
            _ => value,
        }
    }

    fn argument(&mut self, argument: &Node<'a>, parameter: Ty, is_quiet: bool) -> Flow<Place> {
        if let Head::Reference { mutable } = self.types().head(argument.ty) {
            return self.place(argument, mutable);
        }
        let values = if is_quiet { self.viewed(argument)? } else { self.value(argument)? };
        Ok(values.into_iter().map(|value| Part::Value(self.spread(value, parameter))).collect())
    }

    /// Calls `function`, copies back what it has changed, and returns the leaves of its result.
    pub(super) fn invoke(
        &mut self,
        function: Value,
        passed: &[Passed],
        lanes: u32,
        result: Ty,
        span: Span,
    ) -> Result<Values> {
        let is_copied = |passed: &&Passed| passed.access == Access::Mutable && passed.is_copied_reference();
        let mut arguments: Values = passed.iter().map(|passed| self.get(passed.part, passed.leaf)).collect();
        self.require_references_apart(function, passed, &arguments, span)?;
        let leaves = self.leaves(result, span)?;
        let destinations: SmallVec<[Option<Value>; 2]> =
            leaves.iter().map(|&leaf| leaf.length.map(|_| self.allocate_zeroed(leaf))).collect();
        arguments.extend(destinations.iter().flatten().copied());
        let returned = leaves.iter().filter(|leaf| leaf.length.is_none());
        let types: SmallVec<[Type; 8]> =
            returned.chain(passed.iter().filter(is_copied).map(|it| &it.leaf)).map(|leaf| leaf.ty).collect();

        let mut results = self.b.call(function, &arguments, lanes, &types).into_iter();
        let own: Values =
            destinations.into_iter().filter_map(|destination| destination.or_else(|| results.next())).collect();
        passed
            .iter()
            .filter(is_copied)
            .zip(results)
            .for_each(|(passed, value)| self.put(passed.part, value, passed.leaf));
        Ok(own)
    }
}
