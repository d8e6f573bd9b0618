//! The loops of array statements and reductions, which `swath_array` builds. Their order is left to the optimizer.
//!
//! A nest is built twice where only the run time can tell whether an axis of length 1 is repeated, or whether the target
//! overlaps an operand. The usual copy then keeps its strides of 1, and needs no temporary array.

use super::super::element::Element;
use super::array::{Array, Axis};
use super::formula::{Formula, Node};
use super::int::Int;
use super::ufunc::Signature;
use super::value::Value;
use super::{Compiler, Result, State, Stop, raise};
use crate::evaluate::number;
use pyo3::Python;
use pyo3::exceptions::PyValueError;
use std::rc::Rc;
use swath::builder::{Builder, Flags, Val, Var};
use swath_array::{Body, Fold, Indexes, Loops, Schedule};

/// Where the elements, or the totals, go.
enum Target<'a> {
    Array(&'a Array),
    Variable(Var),
}

/// A reduction.
struct Folding {
    ufunc: Signature,
    /// Whether each axis is folded.
    axes: Vec<bool>,
    is_scan: bool,
}

impl Folding {
    fn regroups(&self) -> bool {
        self.ufunc.name == "add" && !self.is_scan
    }
}

fn is_product(node: &Node) -> bool {
    matches!(node, Node::Ufunc(ufunc, _) if ufunc.name == "multiply")
        && node.count(|it| matches!(it, Node::Ufunc(..))) == 1
}

struct Nest<'a, 'py> {
    shape: &'a [Int],
    formula: &'a Formula<'py>,
    target: Target<'a>,
    /// Of the target, along each axis of `shape`.
    strides: Vec<Int>,
    element: Element,
    folding: Option<&'a Folding>,
}

impl<'py> Compiler<'_, '_, 'py> {
    /// `target[...] = value`
    pub(super) fn assign_array(&mut self, target: &Array, value: Value<'py>) -> Result<()> {
        let mut formula = match value.number_type() {
            Some(_) => {
                let stored = Value::number(target.element.strong(), self.convert_to_store(&value, target.element)?);
                self.formula(&stored)?
            }
            None => self.formula(&value)?,
        };
        // The formula is no longer pending, unless a variable holds it too.
        formula.node.walk(&mut |node| self.s.risky.retain(|lazy| !lazy.is(node)));
        let held = if let Value::Lazy(lazy) = &value { Rc::downgrade(lazy) } else { Default::default() };
        drop(value);
        let writes = self.prepare_write(target)?;
        if let Some(lazy) = held.upgrade() {
            formula = self.formula(&Value::Lazy(lazy))?;
        }
        let one = Int::from(1);
        for (own, wanted) in formula
            .shape
            .iter()
            .rev()
            .zip(target.axes.iter().rev().map(|axis| &axis.len).chain(std::iter::repeat(&one)))
        {
            self.require_stretches(own, wanted)?;
        }
        if !writes {
            return Ok(());
        }
        let Some(may_overlap) = self.overlap(target, &formula)? else { return self.map(target, &formula) };
        self.remark("an operand may overlap the target, and then goes through a temporary array");
        self.either(may_overlap, |this, overlaps| {
            if !overlaps {
                return this.map(target, &formula);
            }
            let temporary = this.allocate(target.element, &target.shape())?;
            this.map(&temporary, &formula)?;
            this.formula(&temporary.into()).and_then(|formula| this.map(target, &formula))
        })
    }

    /// A test for whether `formula` may read an element of `target` other than the one being written.
    fn overlap(&mut self, target: &Array, formula: &Formula<'py>) -> Result<Option<Val>> {
        let mut rivals = Vec::new();
        formula.node.walk(&mut |node| match node {
            Node::Load(array) if array.is_same_view(target) => {}
            Node::Load(array) | Node::Take(array, _) if !array.buffer.origins.is_disjoint(&target.buffer.origins) => {
                rivals.push(array)
            }
            _ => {}
        });
        let mut any = None;
        for rival in rivals {
            let mut meets = self.test("eq", &rival.buffer.tag, &target.buffer.tag)?;
            let spans = [self.span(rival)?, self.span(target)?];
            for (start, end) in [(&spans[0][0], &spans[1][1]), (&spans[1][0], &spans[0][1])] {
                meets = self.test("le", start, end).and_then(|reaches| Ok(self.b.and(meets, reaches)?))?;
            }
            if let Some(are_apart) = self.interleave(rival, target)? {
                meets = self.b.not(are_apart).and_then(|may_meet| self.b.and(meets, may_meet))?;
            }
            any = Some(any.map_or(Ok(meets), |earlier| self.b.or(earlier, meets))?);
        }
        Ok(any)
    }

    /// The first and the last index that it reaches, unless it is empty.
    fn span(&mut self, array: &Array) -> Result<[Int; 2]> {
        let (mut span, zero) =
            ([array.offset.clone(), &array.offset + (array.element.width() as i64 - 1)], Int::from(0));
        for Axis { len, stride } in &array.axes {
            let parts = [self.min(stride, &zero)?, self.max(stride, &zero)?];
            for (end, part) in span.iter_mut().zip(parts) {
                *end = &*end + &self.product(&(len + -1), &part)?;
            }
        }
        Ok(span)
    }

    /// A test for whether two columns of a matrix are different ones: they start less than a step apart.
    fn interleave(&mut self, a: &Array, b: &Array) -> Result<Option<Val>> {
        let ([one], [other]) = (&a.axes[..], &b.axes[..]) else { return Ok(None) };
        if one.stride != other.stride || one.stride.is(1) || a.element.is_complex || b.element.is_complex {
            return Ok(None);
        }
        let (gap, stride) = (self.emit(&(&a.offset - &b.offset))?, self.emit(&one.stride)?);
        let rest = self.b.call("integer::fmod", (gap, stride))?;
        Ok(Some(self.b.ne(rest, 0i64)?))
    }

    /// Writes `formula`, whose shape has been checked, to `target`, which it does not overlap.
    pub(super) fn map(&mut self, target: &Array, formula: &Formula<'py>) -> Result<()> {
        let operations = formula.node.count(|node| matches!(node, Node::Ufunc(..)));
        if operations > 1 {
            self.remark(format!("{operations} array operations are fused into one loop"));
        }
        let (shape, strides) = (&target.shape(), target.axes.iter().map(|axis| axis.stride.clone()).collect());
        self.nest(&Nest {
            shape,
            formula,
            target: Target::Array(target),
            strides,
            element: target.element,
            folding: None,
        })
    }

    /// `ufunc.reduce`, or `ufunc.accumulate`, of the marked `axes`. It works in `working`, and gives `element`s.
    pub(super) fn reduce(
        &mut self,
        (ufunc, is_scan): (&str, bool),
        formula: &Formula<'py>,
        axes: Vec<bool>,
        [working, element]: [Element; 2],
    ) -> Result<Value<'py>> {
        let example = Value::number(working.strong(), self.whole(working, 0)?);
        let folding = Folding { ufunc: self.signature(ufunc, &[example.clone(), example])?, axes, is_scan };
        let lens = || formula.shape.iter().zip(&folding.axes);
        for (len, _) in lens().filter(|(_, is_folded)| **is_folded && !is_scan && ufunc.ends_with("imum")) {
            if len.is(0) {
                return raise::<PyValueError, _>(format!(
                    "zero-size array to reduction operation {ufunc} which has no identity"
                ));
            }
            self.require_not_negative(
                &(len + -1),
                &format!("zero-size array to reduction operation {ufunc} which has no identity"),
            )?;
        }
        if formula.node.count(|node| matches!(node, Node::Ufunc(..))) > 0 {
            self.remark("the operand is fused into the reduction");
        }
        let kept: Vec<Int> =
            lens().filter(|(_, is_folded)| is_scan || !**is_folded).map(|(len, _)| len.clone()).collect();
        let nest = |target, strides| Nest {
            shape: &formula.shape,
            formula,
            target,
            strides,
            element,
            folding: Some(&folding),
        };
        if kept.is_empty() {
            let total = self.whole(element, 0).and_then(|zero| Ok(self.b.variable(zero)?))?;
            self.nest(&nest(Target::Variable(total), vec![0.into(); formula.shape.len()]))?;
            return Ok(Value::number(element.strong(), self.b.get(total)?));
        }
        let result = self.allocate(element, &kept)?;
        let mut own = result.axes.iter().map(|axis| axis.stride.clone());
        let strides = folding
            .axes
            .iter()
            .map(|&is_folded| (is_scan || !is_folded).then(|| own.next()).flatten().unwrap_or_default());
        self.nest(&nest(Target::Array(&result), strides.collect()))?;
        Ok(result.into())
    }

    fn nest(&mut self, nest: &Nest<'_, 'py>) -> Result<()> {
        let mut views = Vec::new();
        nest.formula.node.walk(&mut |node| match node {
            Node::Load(array) => views.push((array.offset.clone(), array.axes.clone())),
            Node::Position(len) => views.push((0.into(), vec![Axis { len: len.clone(), stride: 1.into() }])),
            _ => {}
        });
        let mut doubtful: Vec<(Int, &Int)> = Vec::new();
        for (axis, wanted) in views.iter().flat_map(|view| view.1.iter().rev().zip(nest.shape.iter().rev())) {
            let pair = (axis.len.clone(), wanted);
            if axis.len != *wanted && !axis.len.is(1) && self.may_be_one(&axis.len) && !doubtful.contains(&pair) {
                doubtful.push(pair);
            }
        }
        self.note_loops(nest.shape);
        let tests: Vec<Val> =
            doubtful.iter().map(|(own, wanted)| self.test("ne", own, wanted)).collect::<Result<_>>()?;
        let Some((&first, others)) = tests.split_first() else { return self.loops(nest, &views, false) };
        let is_repeated = others.iter().try_fold(first, |any, &test| self.b.or(any, test))?;
        self.either(is_repeated, |this, is_repeated| this.loops(nest, &views, is_repeated))
    }

    /// If `may_repeat`, any axis whose length is not that of the nest may have a length of 1.
    fn loops(&mut self, nest: &Nest<'_, 'py>, views: &[(Int, Vec<Axis>)], may_repeat: bool) -> Result<()> {
        // For each axis: its length, whether it is folded, and the strides of the target and of each view.
        let mut axes: Vec<(Int, bool, Vec<Int>)> = Vec::new();
        for (number, len) in nest.shape.iter().enumerate() {
            let (is_folded, mut strides) =
                (nest.folding.is_some_and(|it| it.axes[number]), vec![nest.strides[number].clone()]);
            for (_, own) in views {
                strides.push(match (number + own.len()).checked_sub(nest.shape.len()).map(|number| &own[number]) {
                    Some(axis) if axis.len != *len && axis.len.is(1) => 0.into(),
                    Some(axis) if axis.len != *len && may_repeat => self
                        .test("eq", &axis.len, len)
                        .and_then(|is_whole| self.select_int(is_whole, &axis.stride, &0.into()))?,
                    axis => axis.map_or(0.into(), |axis| axis.stride.clone()),
                });
            }
            let spans: Vec<Int> = strides.iter().map(|stride| self.product(stride, len)).collect::<Result<_>>()?;
            match axes.pop_if(|outer| outer.1 == is_folded && outer.2 == spans) {
                Some((outer, ..)) => axes.push((self.product(&outer, len)?, is_folded, strides)),
                None if len.is(1) && !is_folded => {}
                None => axes.push((len.clone(), is_folded, strides)),
            }
        }
        let mut emitted = Vec::new();
        for (len, is_folded, strides) in axes {
            let mut strides: Vec<Val> = strides.iter().map(|stride| self.emit_index(stride)).collect::<Result<_>>()?;
            emitted.push(swath_array::Axis {
                len: self.emit_index(&len)?,
                is_folded,
                result_stride: strides.remove(0),
                strides,
            });
        }
        let zero = self.b.constant(0usize)?;
        let loops = Loops {
            axes: emitted,
            result_offset: if let Target::Array(array) = nest.target { self.emit_index(&array.offset)? } else { zero },
            offsets: views.iter().map(|view| self.emit_index(&view.0)).collect::<Result<_>>()?,
            schedule: Schedule { is_scan: nest.folding.is_some_and(|it| it.is_scan), ..Schedule::default() },
            block: zero,
            strip: None,
        };
        let mut emitter = Emitter { nest, s: self.s, py: self.py, failure: None };
        let built =
            if nest.folding.is_some() { loops.fold(self.b, &mut emitter) } else { loops.map(self.b, &mut emitter) };
        emitter.failure.map_or(Ok(built?), Err)
    }
}

struct Emitter<'a, 'py> {
    nest: &'a Nest<'a, 'py>,
    s: &'a mut State<'py>,
    py: Python<'py>,
    /// `swath_array` passes on only the builder's errors, so the compiler's wait here.
    failure: Option<Stop>,
}

impl<'py> Emitter<'_, 'py> {
    fn build(
        &mut self,
        b: &mut Builder,
        build: impl FnOnce(&mut Compiler<'_, '_, 'py>) -> Result<Val>,
    ) -> swath::Result<Val> {
        Compiler { b, s: self.s, py: self.py }.scoped(build).or_else(|stop| {
            self.failure.get_or_insert(stop.fatal());
            b.constant(false)
        })
    }
}

impl Body for Emitter<'_, '_> {
    fn element(&mut self, b: &mut Builder, at: &Indexes) -> swath::Result<Val> {
        let Nest { formula, element, folding, .. } = self.nest;
        // A product may be fused with the sum that takes it.
        let outer = b.set_flags(Flags::NONE);
        b.set_flags(if folding.is_some_and(Folding::regroups) && is_product(&formula.node) {
            outer | Flags::CONTRACT
        } else {
            outer
        });
        let built = self.build(b, |this| {
            let value = this.element(&formula.node, &mut at.views.iter())?;
            this.convert(&value, folding.map_or(*element, |it| it.ufunc.output))
        });
        b.set_flags(outer);
        built
    }

    fn store(&mut self, b: &mut Builder, index: Val, value: Val) -> swath::Result<()> {
        let Nest { target, element, folding, .. } = self.nest;
        let store = |this: &mut Compiler| {
            let value = this.cast(value, folding.map_or(*element, |it| it.ufunc.output), *element)?;
            match target {
                Target::Array(array) => this.store(array, index, value)?,
                &Target::Variable(total) => this.b.set(total, value)?,
            }
            Ok(value)
        };
        self.build(b, store).map(drop)
    }
}

impl Fold for Emitter<'_, '_> {
    fn identity(&mut self, b: &mut Builder) -> swath::Result<Val> {
        let Signature { name, output, .. } = self.nest.folding.expect("only a reduction folds").ufunc.clone();
        match name.as_str() {
            "minimum" | "maximum" => b.constant(number::identity(&name, output.part)),
            _ => self.build(b, |this| this.whole(output, (name == "multiply").into())),
        }
    }

    fn combine(&mut self, b: &mut Builder, total: Val, element: Val) -> swath::Result<Val> {
        let folding @ Folding { ufunc, .. } = self.nest.folding.expect("only a reduction folds");
        let outer = b.set_flags(Flags::NONE);
        b.set_flags(if folding.regroups() { outer | Flags::REASSOC | Flags::CONTRACT } else { outer });
        let next = self
            .build(b, |this| this.apply(ufunc, &[total, element].map(|val| Value::number(ufunc.output.strong(), val))));
        b.set_flags(outer);
        next
    }
}
