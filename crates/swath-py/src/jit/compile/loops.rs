//! `for` and `while`, and what a `for` can run over.

use super::super::syntax::{Expr, LoopHead, Statement, StatementKind};
use super::super::variant::FEW;
use super::expression::Truth;
use super::int::{ANY, Int};
use super::join::Join;
use super::value::Value;
use super::{Compiler, Result, Stop, derived, raise, refuse};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use smallvec::smallvec;
use std::rc::Rc;
use swath::builder::{For, Loop, Var};

/// Each has a count, and a way to make item number `k`.
pub enum Sequence<'py> {
    Range {
        start: Int,
        stop: Int,
        step: Int,
        is_parallel: bool,
    },
    /// Of an array, a list or a tuple.
    Elements(Value<'py>),
    Numbered(Rc<Sequence<'py>>, Int),
    Zipped(Vec<Rc<Sequence<'py>>>),
    Reversed(Rc<Sequence<'py>>),
    /// `np.ndindex`
    Subscripts(Vec<Int>),
}

pub struct OpenLoop<'py> {
    join: Join<'py>,
    names: Vec<usize>,
    label: Loop,
    /// Whether a `break` has run, if the loop has an `else`.
    is_broken: Option<Var>,
    has_exit: bool,
}

/// Whether a `break` or a `continue` in `block` belongs to the loop around it.
fn has_jump(block: &[Statement]) -> bool {
    block.iter().any(|statement| match &statement.kind {
        StatementKind::Break | StatementKind::Continue => true,
        StatementKind::If(_, blocks) => blocks.iter().any(|block| has_jump(block)),
        StatementKind::Loop(_, [_, otherwise]) => has_jump(otherwise),
        _ => false,
    })
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn any_loop(
        &mut self,
        statement: &Statement<'py>,
        head: &LoopHead<'py>,
        [body, otherwise]: &[Vec<Statement<'py>>; 2],
    ) -> Result<()> {
        let mut sequence = None;
        if let LoopHead::For(target, written) = head {
            let value = self.expr(written)?;
            if let Some(items) = value.as_items().filter(|items| items.is_empty() || !has_jump(body)) {
                return self.unrolled(statement, target, items, body).and_then(|()| self.block(otherwise));
            }
            self.enter(statement.id);
            let own = self.sequence(value)?;
            if matches!(&*own, Sequence::Range { start, stop, step, .. } if step.is(1) && self.is_at_most(stop, start))
            {
                return self.block(otherwise);
            }
            sequence = Some(own);
        }
        let (site, line, before) = (self.site(statement.id), self.s.line, self.frame().locals.clone());
        let join = self.open_join(site, true, self.variables(&statement.joined))?;
        let is_broken = (!otherwise.is_empty()).then(|| self.b.variable(false)).transpose()?;
        let outer = (self.s.is_in_parallel_loop, self.frame().shared_totals.len());
        let mut open =
            self.scoped(|this| this.iteration(statement, (head, sequence.as_deref()), body, join, is_broken))?;
        self.b.end()?;
        self.at(line);
        self.frame_mut().shared_totals.truncate(outer.1);
        (self.frame_mut().locals, self.s.is_in_parallel_loop) = (before, outer.0);
        self.s.is_reached = open.has_exit;
        self.s.depth -= 1;
        let values = self.joined(&mut open.join)?;
        self.set_variables(statement, values);
        let Some(is_broken) = is_broken.filter(|_| open.has_exit) else { return Ok(()) };
        let is_done = self.b.not(is_broken)?;
        let arm = |this: &mut Self, is_done: bool| this.block(if is_done { otherwise } else { &[] }).map(|()| None);
        self.branch(derived(site, 0), is_done, Some(statement), arm).map(drop)
    }

    /// The items of a tuple may have different types.
    fn unrolled(
        &mut self,
        statement: &Statement<'py>,
        target: &Expr<'py>,
        items: &[Value<'py>],
        body: &[Statement<'py>],
    ) -> Result<()> {
        let outer = self.frame().site;
        let built = items.iter().zip(0..).try_for_each(|(item, number)| {
            self.frame_mut().site = derived(derived(outer, statement.id), number);
            if self.s.is_reached { self.assign(target, item.clone()).and_then(|()| self.block(body)) } else { Ok(()) }
        });
        self.frame_mut().site = outer;
        built
    }

    /// Opens the builder's loop, and builds its inside.
    fn iteration(
        &mut self,
        statement: &Statement<'py>,
        (head, sequence): (&LoopHead<'py>, Option<&Sequence<'py>>),
        body: &[Statement<'py>],
        mut join: Join<'py>,
        is_broken: Option<Var>,
    ) -> Result<OpenLoop<'py>> {
        let counted = match sequence {
            Some(sequence) => Some(self.begin_counting(statement, sequence).map_err(Stop::fatal)?),
            None => {
                self.s.notes.depth = u32::MAX;
                self.b.begin_loop().map(|()| None)?
            }
        };
        let values = self.joined(&mut join)?;
        self.s.depth += 1;
        self.set_variables(statement, values);
        let (names, label) = (statement.joined.clone(), self.b.innermost_loop()?);
        self.frame_mut().loops.push(OpenLoop { join, names, label, is_broken, has_exit: counted.is_some() });
        self.recovering(|this| match (head, sequence.zip(counted.as_ref())) {
            (LoopHead::For(target, _), Some((sequence, (counter, _)))) => {
                let item = match sequence {
                    Sequence::Range { step, .. } if step.is(1) => Value::Int(counter.clone()),
                    _ => this.sequence_item(sequence, counter)?,
                };
                this.assign(target, item)
            }
            (LoopHead::While(test) | LoopHead::For(test, _), _) => this.leave_unless(test),
        })?;
        self.block(body)?;
        if self.s.is_reached {
            if let (Some(Sequence::Elements(Value::List(list))), Some((_, count))) = (sequence, &counted) {
                let is_same = self.list_len(list).and_then(|len| self.test("eq", &len, count))?;
                self.check::<PyRuntimeError>(is_same, "a list has changed its length in a `for` over it: use `while`")?;
            }
            self.reach_head()?;
        }
        Ok(self.frame_mut().loops.pop().expect("it has been pushed"))
    }

    fn leave_unless(&mut self, test: &Expr<'py>) -> Result<()> {
        let truth = self.condition(test)?;
        if matches!(truth, Truth::Known(true)) {
            return Ok(());
        }
        let holds = self.emit_truth(truth)?;
        self.b.not(holds).and_then(|fails| self.b.begin_if(fails))?;
        // The test may have changed a list.
        let has_list = |it: &Option<Value>| matches!(it, Some(Value::List(_) | Value::MaybeNone(..)));
        if self.frame().locals.iter().any(has_list) {
            self.scoped(Self::reach_head)?;
        }
        self.b.break_loop().and_then(|()| self.b.end())?;
        self.assume_test(holds, true);
        self.frame_mut().loops.last_mut().into_iter().for_each(|open| open.has_exit = true);
        Ok(())
    }

    /// Returns the counter and its end. A range with a step of 1 counts by itself, and all else from 0.
    fn begin_counting(&mut self, statement: &Statement<'py>, sequence: &Sequence<'py>) -> Result<(Int, Int)> {
        let (start, stop) = match sequence {
            Sequence::Range { start, stop, step, .. } if step.is(1) => (start.clone(), stop.clone()),
            _ => (0.into(), self.count(sequence)?),
        };
        self.note_loops(&[if self.is_at_most(&(-FEW).into(), &start) { stop.clone() } else { i64::MAX.into() }]);
        let mut range = match self.is_at_most(&0.into(), &start) {
            true => {
                let end = self.max(&stop, &0.into())?;
                For::range(self.emit_index(&start)?, self.emit_index(&end)?)
            }
            false => For::range(self.emit(&start)?, self.emit(&stop)?),
        };
        if matches!(sequence, Sequence::Range { is_parallel: true, .. }) && !self.s.is_in_parallel_loop {
            self.frame_mut().shared_totals.extend(&statement.joined);
            self.s.is_in_parallel_loop = true;
            if !self.s.lessons.is_serial {
                (range, self.s.has_parallel_loop) = (range.parallel(), true);
            }
        }
        let counter = self.b.begin_for(range).and_then(|counter| self.b.cast(counter, swath::Scalar::I64))?;
        let least = self.range(&start)[0];
        let range = [least, least.max(self.range(&stop)[1] - 1)];
        Ok((self.bounded(counter, range, [smallvec![start], smallvec![&stop + -1]]), stop))
    }

    /// Comes ahead of nested loops with these counts. See `Notes::depth`.
    pub(super) fn note_loops(&mut self, counts: &[Int]) {
        let is_bounded = |count: &Int| self.s.sizes.iter().any(|size| self.is_at_most(count, &(size + FEW)));
        if self.s.notes.depth != u32::MAX {
            let depth = if counts.iter().all(is_bounded) { self.s.depth + counts.len() as u32 } else { u32::MAX };
            self.s.notes.depth = self.s.notes.depth.max(depth);
        }
    }

    fn reach_head(&mut self) -> Result<()> {
        let mut open = self.frame_mut().loops.pop().expect("a loop is open");
        let arrived = self.arrive(&mut open.join, self.variables(&open.names));
        self.frame_mut().loops.push(open);
        arrived
    }

    /// `break` or `continue`.
    pub(super) fn jump(&mut self, is_break: bool) -> Result<()> {
        self.reach_head()?;
        let open = self.frame_mut().loops.last_mut().expect("a loop is open");
        open.has_exit |= is_break;
        let (label, is_broken) = (open.label, open.is_broken.filter(|_| is_break));
        is_broken.map(|is_broken| self.b.set(is_broken, true)).transpose()?;
        if is_break {
            self.b.break_from(label)?
        } else {
            self.b.continue_at(label)?
        };
        Err(Stop::Unreached)
    }

    pub(super) fn sequence(&mut self, value: Value<'py>) -> Result<Rc<Sequence<'py>>> {
        match self.settled(value)? {
            Value::Sequence(sequence) => Ok(sequence),
            value @ (Value::List(_) | Value::Items(_)) => Ok(Rc::new(Sequence::Elements(value))),
            Value::Array(array) if !array.axes.is_empty() => Ok(Rc::new(Sequence::Elements(Value::Array(array)))),
            value @ Value::Object(_) if value.number_type().is_none() => refuse(
                format!("a `for` over a {} is not supported", value.describe()),
                "use a range, an array, a list or a tuple",
            ),
            value => raise::<PyTypeError, _>(format!("'{}' object is not iterable", value.describe())),
        }
    }

    /// It is never negative.
    pub(super) fn count(&mut self, sequence: &Sequence<'py>) -> Result<Int> {
        match sequence {
            Sequence::Range { start, stop, step, .. } => {
                let (span, zero) = (self.checked("subtract", stop, start)?, Int::from(0));
                let (span, size) = if self.is_less(&zero, step) {
                    (span, step.clone())
                } else if self.is_less(step, &zero) {
                    (&span * -1, step * -1)
                } else {
                    let (is_moving, is_forward) = (self.test("ne", step, &zero)?, self.test("gt", step, &zero)?);
                    self.check::<PyValueError>(is_moving, "range() arg 3 must not be zero")?;
                    (self.select_int(is_forward, &span, &(&span * -1))?, self.max(step, &(step * -1))?)
                };
                self.steps_in(&span, &size).and_then(|count| self.max(&count, &zero))
            }
            Sequence::Elements(value) => self.len(value),
            Sequence::Numbered(inner, _) | Sequence::Reversed(inner) => self.count(inner),
            Sequence::Zipped(all) => {
                let counts: Vec<Int> = all.iter().map(|inner| self.count(inner)).collect::<Result<_>>()?;
                counts[1..].iter().try_fold(counts[0].clone(), |least, count| self.min(&least, count))
            }
            Sequence::Subscripts(shape) => {
                shape.iter().try_fold(Int::from(1), |count, len| self.checked("multiply", &count, len))
            }
        }
    }

    /// `number` is below the count.
    pub(super) fn sequence_item(&mut self, sequence: &Sequence<'py>, number: &Int) -> Result<Value<'py>> {
        Ok(match sequence {
            Sequence::Range { start, stop, step, .. } => {
                let item = start + &self.product_within(number, step, ANY)?;
                if self.is_less(&0.into(), step) {
                    self.assume(&item, &(stop + -1));
                } else if self.is_less(step, &0.into()) {
                    self.assume(&(stop + 1), &item);
                }
                Value::Int(item)
            }
            Sequence::Elements(value) => self.get_item(value.clone(), Value::Int(number.clone()))?,
            Sequence::Numbered(inner, first) => {
                let pair = vec![Value::Int(self.checked("add", first, number)?), self.sequence_item(inner, number)?];
                self.tuple(pair)
            }
            Sequence::Zipped(all) => {
                let items = all.iter().map(|inner| self.sequence_item(inner, number)).collect::<Result<_>>()?;
                self.tuple(items)
            }
            Sequence::Reversed(inner) => {
                self.count(inner).and_then(|count| self.sequence_item(inner, &(&(&count - number) + -1)))?
            }
            Sequence::Subscripts(shape) => {
                let (mut left, mut subscripts) = (number.clone(), vec![Value::int(0); shape.len()]);
                for (axis, len) in shape.iter().enumerate().rev() {
                    subscripts[axis] =
                        Value::Int(if axis == 0 { left.clone() } else { self.divide_ints(true, &left, len)? });
                    left = if axis == 0 { left } else { self.divide_ints(false, &left, len)? };
                }
                self.tuple(subscripts)
            }
        })
    }
}
