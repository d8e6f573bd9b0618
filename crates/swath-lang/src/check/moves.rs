//! Refuses the use of an `Array` after it has been moved, since both names would reach the same elements.
//!
//! ```text
//! let mut b = a;      // `a` is moved here
//! b.fill(0);
//! a.sum()             // an error, until `a` is assigned again
//! ```
//!
//! It walks the checked tree in the order of execution, with the variables that some path has moved. A closure only
//! borrows what it captures.

use crate::Access;
use crate::diagnostic::{Result, mistake};
use crate::session::with_stack;
use crate::source::Span;
use crate::tree::{
    Body, Kind, LocalId, Loop, LoopHead, NdOperation, Node, Pattern, PatternKind, Piece, Sequence, Taken,
};
use crate::types::{Head, Holds, Ty, Types};
use std::collections::BTreeMap;

pub(super) fn check<'a>(body: &Body<'a>, types: &Types<'a>) -> Result<()> {
    if !body.locals.iter().any(|local| owns_array(types, local.ty)) {
        return Ok(());
    }
    Walk { body, types, moved: Some(BTreeMap::new()), labels: Vec::new() }.value(&body.root)
}

fn owns_array(types: &Types, ty: Ty) -> bool {
    match types.head(ty) {
        Head::Tuple if types.holds(ty, Holds::ND_ARRAY) => types.parts(ty).iter().any(|&part| owns_array(types, part)),
        head => head == Head::NdArray(Access::Owned),
    }
}

/// The variables that may have been moved, and where. `None` in code that is not reached.
type Moved = Option<BTreeMap<LocalId, Span>>;

fn join(into: &mut Moved, other: Moved) {
    other.into_iter().for_each(|other| into.get_or_insert_default().extend(other));
}

struct Walk<'w, 'a> {
    body: &'w Body<'a>,
    types: &'w Types<'a>,
    moved: Moved,
    /// The open loops and labelled blocks.
    labels: Vec<Label>,
}

#[derive(Default)]
struct Label {
    at_breaks: Moved,
    at_continues: Moved,
}

impl<'a> Walk<'_, 'a> {
    /// `node` is looked at where it is.
    fn place(&mut self, node: &Node<'a>) -> Result<()> {
        match &node.kind {
            &Kind::Local(id) => {
                let Some(&at) = self.moved.as_ref().and_then(|moved| moved.get(&id)) else { return Ok(()) };
                let error =
                    mistake(node.span, format!("`{}` is used after it has been moved", self.body.locals[id].name));
                Err(error.note(at, "it is moved here").help("borrow it there with `&`, or copy it with `clone()`"))
            }
            Kind::Field(whole, _) => self.place(whole),
            _ => self.value(node),
        }
    }

    fn value(&mut self, node: &Node<'a>) -> Result<()> {
        with_stack(node.span, || self.value_here(node))
    }

    fn values<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node<'a>>) -> Result<()>
    where
        'a: 'n,
    {
        nodes.into_iter().try_for_each(|node| self.value(node))
    }

    fn value_here(&mut self, node: &Node<'a>) -> Result<()> {
        match &node.kind {
            &Kind::Local(id) => {
                self.place(node)?;
                if let Some(moved) = &mut self.moved
                    && owns_array(self.types, node.ty)
                {
                    moved.insert(id, node.span);
                }
            }
            Kind::Field(inner, _) | Kind::Borrow(inner) => self.place(inner)?,
            Kind::Index(base, index) => self.place(base).and_then(|()| self.value(index))?,
            Kind::NdArray(operation, operand) => self.place(operand).and_then(|()| self.operation(operation))?,
            Kind::Deref(inner) | Kind::Repeat(inner) | Kind::Lifted(inner) | Kind::Count(inner) => self.value(inner)?,
            Kind::Debug(Some(inner), _) | Kind::Exact(inner, _) | Kind::Flagged { inner, .. } => self.value(inner)?,
            Kind::Assert(assertion) => {
                self.values(&assertion.condition)?;
                let passed = self.moved.clone().filter(|_| assertion.condition.is_some());
                for piece in &assertion.message {
                    if let Piece::Value(argument, _) = piece {
                        self.place(argument)?;
                    }
                }
                self.moved = passed;
            }
            Kind::SubSlice { slice, start, end, .. } => {
                self.values([Some(&**slice), start.as_deref(), end.as_deref()].into_iter().flatten())?
            }
            Kind::Record(parts) | Kind::Array(parts) | Kind::Builtin(_, parts) => self.values(parts)?,
            Kind::Update { fields, base } => self.values(fields.iter().map(|field| &field.1).chain(base.as_deref()))?,
            Kind::Chain(first, links) => {
                self.values([&**first].into_iter().chain(links.iter().map(|it| &it.operand)))?
            }
            Kind::Call(call) => self.values([&call.callee].into_iter().chain(&call.arguments))?,
            Kind::Block(statements, tail) => self.values(statements.iter().chain(tail.as_deref()))?,
            Kind::Modify(target, _, value) => self.values([&**value, target])?,
            Kind::Assign(target, value) => self.value(value).and_then(|()| self.assign(target))?,
            Kind::Let(pattern, value) => {
                self.values(value.as_deref())?;
                self.bind(pattern);
            }
            Kind::Closure(closure) => {
                let outer = (self.moved.clone(), std::mem::take(&mut self.labels));
                self.value(&closure.body)?;
                (self.moved, self.labels) = outer;
            }
            Kind::Cases(scrutinee, cases) => {
                let mut after = None;
                self.values(scrutinee.as_deref())?;
                for case in cases {
                    case.pattern.iter().for_each(|pattern| self.bind(pattern));
                    self.values(&case.condition)?;
                    let skipped = self.moved.clone();
                    self.value(&case.body)?;
                    join(&mut after, std::mem::replace(&mut self.moved, skipped));
                }
                self.moved = after;
            }
            Kind::Labelled(inner) => {
                let label = self.labelled(|walk| walk.value(inner))?;
                join(&mut self.moved, label.at_breaks);
            }
            Kind::Loop(it) => self.repeated(it, node.span)?,
            &Kind::Break(depth, ref value) => {
                self.value(value)?;
                join(&mut self.labels[depth].at_breaks, self.moved.take());
            }
            &Kind::Continue(depth) => join(&mut self.labels[depth].at_continues, self.moved.take()),
            Kind::Return(value) => self.value(value).map(|()| self.moved = None)?,
            _ => {}
        }
        Ok(())
    }

    fn labelled(&mut self, inside: impl FnOnce(&mut Self) -> Result<()>) -> Result<Label> {
        self.labels.push(Label::default());
        inside(self).map(|()| self.labels.pop().unwrap_or_default())
    }

    /// A body that moves a variable from outside is walked again, as its next iteration.
    fn repeated(&mut self, it: &Loop<'a>, span: Span) -> Result<()> {
        if let LoopHead::For(_, sequence) = &it.head {
            self.sequence(sequence)?;
        }
        loop {
            let (at_head, mut after) = (self.moved.clone(), None);
            let label = self.labelled(|walk| {
                match &it.head {
                    LoopHead::Forever => return walk.value(&it.body),
                    LoopHead::While(condition) => walk.value(condition)?,
                    LoopHead::For(pattern, _) => walk.bind(pattern),
                }
                after = walk.moved.clone();
                walk.value(&it.body)
            })?;
            join(&mut self.moved, label.at_continues);
            let is_outer = |id: &LocalId| !(span.start..span.end).contains(&self.body.locals[*id].span.start);
            self.moved.iter_mut().for_each(|moved| moved.retain(|id, _| is_outer(id)));
            let is_new = |id| at_head.as_ref().is_some_and(|known| !known.contains_key(id));
            if !self.moved.iter().flat_map(BTreeMap::keys).any(is_new) {
                join(&mut after, label.at_breaks);
                self.moved = after;
                return Ok(());
            }
            join(&mut self.moved, at_head);
        }
    }

    fn assign(&mut self, target: &Node<'a>) -> Result<()> {
        match &target.kind {
            &Kind::Local(id) => self.set(id),
            Kind::Record(targets) => targets.iter().try_for_each(|target| self.assign(target))?,
            _ => self.place(target)?,
        }
        Ok(())
    }

    fn set(&mut self, id: LocalId) {
        self.moved.iter_mut().for_each(|moved| _ = moved.remove(&id));
    }

    fn bind(&mut self, pattern: &Pattern<'a>) {
        match &pattern.kind {
            &PatternKind::Bind(id, _) => self.set(id),
            PatternKind::Parts(parts) => parts.iter().for_each(|(_, part)| self.bind(part)),
            _ => {}
        }
    }

    fn operation(&mut self, operation: &NdOperation<'a>) -> Result<()> {
        match operation {
            NdOperation::Over(slice) => self.value(slice),
            NdOperation::Slice(axes) => axes.iter().try_for_each(|taken| match taken {
                Taken::All => Ok(()),
                Taken::One(index) => self.value(index),
                Taken::Range { start, end, step, .. } => self.values([start, end, step].into_iter().flatten()),
            }),
            _ => Ok(()),
        }
    }

    fn sequence(&mut self, sequence: &Sequence<'a>) -> Result<()> {
        match sequence {
            Sequence::Range { start, end, .. } => self.values([start].into_iter().chain(end)),
            Sequence::Elements(whole, _) | Sequence::Along(whole, _) => self.place(whole),
            Sequence::Pieces { slice, size, .. } => self.values([slice, size]),
            Sequence::Rev(inner) | Sequence::Enumerate(inner) => self.sequence(inner),
            Sequence::Zip(first, second) => self.sequence(first).and_then(|()| self.sequence(second)),
            Sequence::StepBy(inner, count) | Sequence::Skip(inner, count) | Sequence::Take(inner, count) => {
                self.sequence(inner).and_then(|()| self.value(count))
            }
        }
    }
}
