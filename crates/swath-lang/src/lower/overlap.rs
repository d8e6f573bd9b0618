//! The trap for a reference that overlaps another argument of a call.
//!
//! The IR's `call` checks slices against one another. But the scalars behind a reference go in by value, and behind a
//! `&mut` come back as results. In `set_both(&mut xs[1], &mut xs[1..])` the copy of `xs[1]` would come back over what
//! the callee has written through the slice. So each such leaf is checked here against all else that the callee gets.
//!
//! A slice is traced through its `sub_slice`s to its *root*, and then there are three cases.
//!
//! - The same root: the indexes are compared, which folds, and works in a vector loop.
//! - Two of this function's parameters or arrays: no check. Our own caller has made sure that they are apart.
//! - Otherwise, as for a slice that an `if` has chosen, or a closure: a call of an empty function makes the check.

use super::Lowerer;
use super::call::Passed;
use super::ndarray::View;
use super::place::Part;
use crate::Access;
use crate::diagnostic::Result;
use crate::source::Span;
use rustc_hash::FxHashSet;
use swath_ir::{Function, Op, TrapKind, Type, Value};

/// Some of the elements of a slice.
#[derive(Clone, Copy)]
enum Extent {
    Whole(Value),
    Part { slice: Value, offset: Value, length: u64 },
}

impl Extent {
    fn slice(self) -> Value {
        let (Extent::Whole(slice) | Extent::Part { slice, .. }) = self;
        slice
    }
}

impl Lowerer<'_, '_> {
    /// `arguments` are the values of `passed`, with which `function` is about to be called.
    pub(super) fn require_references_apart(
        &mut self,
        function: Value,
        passed: &[Passed],
        arguments: &[Value],
        span: Span,
    ) -> Result<()> {
        for (index, one) in passed.iter().enumerate().filter(|(_, one)| one.is_copied_reference()) {
            // Each pair of copied references is checked once.
            let others =
                passed.iter().zip(arguments).enumerate().filter(|(_, (other, _))| other.argument != one.argument);
            for (_, (other, &value)) in others.filter(|(k, (other, _))| *k > index || !other.is_copied_reference()) {
                if one.access == Access::Mutable || other.access == Access::Mutable || other.leaf.ty.is_mutable() {
                    self.require_apart(one, other, value, span)?;
                }
            }
            if one.access == Access::Mutable {
                self.require_uncaptured(one, function, span)?;
            }
        }
        Ok(())
    }

    /// Whether `view`, whose buffer is passed as `own`, was cut from something larger that another argument may lie in.
    pub(super) fn is_part_of_a_shared_buffer(&self, view: &View, own: &Passed, passed: &[Passed]) -> bool {
        let func = self.b.func();
        let is_whole = func.is_constant(view.offset) || is_own_parameter(func, view.offset);
        let competes = |other: &Passed| {
            let (Part::Value(slice) | Part::Memory { slice, .. }) = other.part else { return false };
            let is_written = own.leaf.ty.is_mutable() || other.leaf.ty.is_mutable() || other.access == Access::Mutable;
            other.argument != own.argument && is_written && may_share(func, view.buffer, slice)
        };
        !is_whole && passed.iter().any(competes)
    }

    /// `value` is what is passed for `other`.
    fn require_apart(&mut self, one: &Passed, other: &Passed, value: Value, span: Span) -> Result<()> {
        if other.leaf.ty == Type::FUNC && one.access == Access::Mutable {
            self.require_uncaptured(one, value, span)?;
        }
        let apart = match (one.part, other.part) {
            (Part::Lane(a, first), Part::Lane(b, second)) if a == b => self.b.binary(Op::Ne, first, second),
            (Part::Variable(a) | Part::Lane(a, _), Part::Variable(b) | Part::Lane(b, _)) if a == b => {
                self.b.bool(false)
            }
            _ => {
                let whole = self.b.ty(value).is_slice().then_some(Extent::Whole(value));
                let (Some(one), Some(other)) = (extent(one), extent(other).or(whole)) else { return Ok(()) };
                let func = self.b.func();
                if root(func, one.slice()) != root(func, other.slice()) {
                    return self.check_by_a_call(one, other, span);
                }
                self.are_apart(one, other)
            }
        };
        self.b.check(apart, TrapKind::OverlappingSlices);
        Ok(())
    }

    /// Traps if `one` lies in a slice that the function value `closure` has captured.
    fn require_uncaptured(&mut self, one: &Passed, closure: Value, span: Span) -> Result<()> {
        extent(one).map_or(Ok(()), |one| self.check_by_a_call(one, Extent::Whole(closure), span))
    }

    /// Whether two extents with the same root share no element. The first is never empty.
    fn are_apart(&mut self, one: Extent, other: Extent) -> Value {
        let (start, other_start) = (self.start_in_root(one), self.start_in_root(other));
        if let (Extent::Part { length: 1, .. }, Extent::Part { length: 1, .. }) = (one, other) {
            return self.b.binary(Op::Ne, start, other_start);
        }
        let (length, other_length) = (self.extent_length(one), self.extent_length(other));
        let (end, other_end) =
            (self.b.binary(Op::Add, start, length), self.b.binary(Op::Add, other_start, other_length));
        let (last_start, first_end) =
            (self.b.binary(Op::MaxU, start, other_start), self.b.binary(Op::MinU, end, other_end));
        self.b.binary(Op::LeU, first_end, last_start)
    }

    fn start_in_root(&mut self, extent: Extent) -> Value {
        let mut start = if let Extent::Part { offset, .. } = extent { offset } else { self.b.usize(0) };
        let mut slice = extent.slice();
        while let Some([outer, from, _]) = self.b.func().matches(slice, Op::SubSlice) {
            (slice, start) = (outer, self.b.binary(Op::Add, start, from));
        }
        start
    }

    fn extent_length(&mut self, extent: Extent) -> Value {
        match extent {
            Extent::Whole(slice) => self.length(slice),
            Extent::Part { length, .. } => self.b.usize(length),
        }
    }

    /// Passes both to a function that does nothing, if they may overlap. One of them can be written.
    fn check_by_a_call(&mut self, one: Extent, other: Extent, span: Span) -> Result<()> {
        if !may_share(self.b.func(), one.slice(), other.slice()) {
            return Ok(());
        }
        let arguments = [one, other].map(|extent| match extent {
            Extent::Whole(value) => value,
            Extent::Part { slice, offset, length } => self.part_of_slice(slice, offset, length),
        });
        let types = arguments.map(|argument| self.b.ty(argument));
        let mut nothing = self.build("overlap check".into(), span, |lowerer| {
            types.iter().for_each(|&ty| _ = lowerer.b.param(ty));
            lowerer.b.ret(&[]);
            Ok(())
        })?;
        nothing.attributes.library = true;
        let id = self.module.add_function(nothing);
        let function = self.named(id, false);
        self.b.call(function, &arguments, 1, &[]);
        Ok(())
    }
}

/// Where a leaf lies, if that is inside an array or a slice.
fn extent(passed: &Passed) -> Option<Extent> {
    let Part::Memory { slice, offset: Some(offset), .. } = passed.part else { return None };
    Some(Extent::Part { slice, offset, length: passed.leaf.size() })
}

fn root(func: &Function, mut slice: Value) -> Value {
    while let Some([outer, ..]) = func.matches::<3>(slice, Op::SubSlice) {
        slice = outer;
    }
    slice
}

/// The root of `slice`, also through other types of element, and from a row to its rows.
fn object(func: &Function, mut slice: Value) -> Value {
    while matches!(func.op(slice), Op::SubSlice | Op::Retype | Op::Row) {
        slice = func.arg(slice, 0);
    }
    slice
}

fn is_own_parameter(func: &Function, value: Value) -> bool {
    func.op(value) == Op::Param && func[value].owner() == Value::NONE
}

/// Whether `slice` may overlap `other`, which is a slice or a function value, given that one of them is mutable.
fn may_share(func: &Function, slice: Value, other: Value) -> bool {
    let is_object = |root: Value| {
        is_own_parameter(func, root) || matches!(func.op(root), Op::Local | Op::LocalCopy | Op::Table | Op::Allocate)
    };
    let (own, elem) = (object(func, slice), func.ty(object(func, slice)).elem());
    let (mut open, mut seen) = (vec![other], FxHashSet::default());
    while let Some(value) = open.pop() {
        let (root, ty) = (object(func, value), func.ty(object(func, value)));
        if func.op(value) == Op::Closure {
            open.extend(func.args(value).iter().filter(|&&capture| seen.insert(capture)));
        } else if (ty == Type::FUNC || (ty.is_slice() && ty.elem() == elem))
            && (root == own || !is_object(root) || !is_object(own))
        {
            return true;
        }
    }
    false
}
