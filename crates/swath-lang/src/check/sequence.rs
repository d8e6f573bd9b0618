//! What a `for` runs over: ranges, slices and arrays, and those of Rust's adaptors that keep the count known.

use super::Checker;
use crate::Access;
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind};
use crate::tree::{Cut, Kind, Node, Sequence};
use crate::types::{Class, Head, Ty};

/// Each adaptor, and how many arguments it takes after its receiver.
const ADAPTORS: [(&str, usize); 16] = [
    ("iter", 0),
    ("iter_mut", 0),
    ("into_iter", 0),
    ("copied", 0),
    ("cloned", 0),
    ("rev", 0),
    ("enumerate", 0),
    ("step_by", 1),
    ("skip", 1),
    ("take", 1),
    ("zip", 1),
    ("chunks", 1),
    ("chunks_mut", 1),
    ("chunks_exact", 1),
    ("chunks_exact_mut", 1),
    ("windows", 1),
];

pub(super) fn is_adaptor(name: &str) -> bool {
    ADAPTORS.iter().any(|&(known, _)| known == name)
}

impl<'a> Checker<'_, 'a> {
    /// The sequence, and the type of its items.
    pub(super) fn sequence(&mut self, expr: &'a Expr) -> Result<(Sequence<'a>, Ty)> {
        match &expr.kind {
            ExprKind::Range(range) => self.range(range, expr.span),
            ExprKind::Method(path, arguments)
                if let Some(&(name, arity)) = ADAPTORS.iter().find(|(name, _)| *name == self.text(path.name)) =>
            {
                self.require_count(name, arity, arguments.len() - 1, path.name)?;
                self.adaptor(name, arguments)
            }
            ExprKind::Method(path, arguments) if super::ndarray::is_iterator(self.text(path.name)) => {
                let receiver = self.operand(&arguments[0], None)?;
                if let Head::NdArray(_) = self.head(receiver.ty) {
                    return self.nd_sequence(receiver, self.text(path.name), &arguments[1..], expr.span);
                }
                let node = self.method_of(Some(receiver), path, arguments, expr.span)?;
                self.items_of(node)
            }
            _ => self.expr(expr, None).and_then(|node| self.items_of(node)),
        }
    }

    fn items_of(&mut self, node: Node<'a>) -> Result<(Sequence<'a>, Ty)> {
        match self.head(node.ty) {
            Head::Slice { mutable } | Head::Reference { mutable } => self.elements(node, mutable),
            Head::NdArray(access) => self.elements(node, access == Access::Mutable),
            _ => {
                // The loop runs over a copy, which its body cannot change.
                let ty = node.ty;
                let (sequence, item) =
                    self.elements(node.wrap(|it| Kind::Block(Box::default(), Some(it)), ty), false)?;
                Ok((sequence, self.types().inner(item)))
            }
        }
    }

    fn range(&mut self, range: &'a ast::Range, span: Span) -> Result<(Sequence<'a>, Ty)> {
        let start = range.start.as_ref().ok_or_else(|| mistake(span, "a range in `for` needs a start"))?;
        let start = self.operand(start, None)?;
        if !self.session.types.constrain(start.ty, Class::INT) {
            return Err(mistake(
                start.span,
                format!("a range in `for` counts integers, not `{}`", self.show(start.ty)),
            ));
        }
        let ty = start.ty;
        let end = range.end.as_ref().map(|end| self.coerce(end, ty)).transpose()?;
        Ok((Sequence::Range { start, end, inclusive: range.inclusive }, ty))
    }

    fn elements(&mut self, node: Node<'a>, mutable: bool) -> Result<(Sequence<'a>, Ty)> {
        let node = self.dereferenced(node);
        let node = match self.known(&node)? {
            Head::Slice { .. } => self.borrowed(node, mutable, None)?,
            Head::Array if mutable => self.change(&node, true).map(|()| node)?,
            Head::Array => node,
            Head::NdArray(_) => {
                let span = node.span;
                return self.nd_sequence(node, if mutable { "iter_mut" } else { "iter" }, &[], span);
            }
            _ => {
                let help = "`for` takes a range such as `0..n`, a slice or an array";
                return Err(mistake(node.span, format!("cannot loop over `{}`", self.show(node.ty))).help(help));
            }
        };
        let elem = self.element_type(node.ty);
        let is_row = matches!(self.head(elem), Head::Slice { .. });
        let item = if is_row { elem } else { self.make(Head::Reference { mutable }, &[elem]) };
        Ok((Sequence::Elements(node, mutable), item))
    }

    fn adaptor(&mut self, name: &str, arguments: &'a [Expr]) -> Result<(Sequence<'a>, Ty)> {
        let mutable = name.ends_with("_mut");
        let cut = match name.trim_end_matches("_mut") {
            "iter" => return self.operand(&arguments[0], None).and_then(|node| self.elements(node, mutable)),
            "chunks" => Cut::Chunks,
            "chunks_exact" => Cut::ChunksExact,
            "windows" => Cut::Windows,
            _ => return self.transformed(name, arguments),
        };
        let elem = self.session.types.variable(Class::NOT_VECTOR);
        let ty = self.make(Head::Slice { mutable }, &[elem]);
        let receiver = self.operand(&arguments[0], None)?;
        let slice = self.borrowed(receiver, mutable, Some(ty))?;
        Ok((Sequence::Pieces { slice: self.fit(slice, ty)?, size: self.coerce(&arguments[1], Ty::USIZE)?, cut }, ty))
    }

    fn transformed(&mut self, name: &str, arguments: &'a [Expr]) -> Result<(Sequence<'a>, Ty)> {
        let (inner, item) = self.sequence(&arguments[0])?;
        let inner = Box::new(inner);
        Ok(match name {
            "copied" | "cloned" if let Head::Reference { .. } = self.head(item) => (*inner, self.types().inner(item)),
            "rev" if inner.is_endless() => {
                let error = mistake(arguments[0].span, "a range without an end cannot be reversed");
                return Err(error.help("give it an end, as in `a..=u8::MAX`"));
            }
            "rev" => (Sequence::Rev(inner), item),
            "enumerate" => (Sequence::Enumerate(inner), self.make(Head::Tuple, &[Ty::USIZE, item])),
            "step_by" => (Sequence::StepBy(inner, self.coerce(&arguments[1], Ty::USIZE)?), item),
            "skip" => (Sequence::Skip(inner, self.coerce(&arguments[1], Ty::USIZE)?), item),
            "take" => (Sequence::Take(inner, self.coerce(&arguments[1], Ty::USIZE)?), item),
            "zip" => {
                let (other, second) = self.sequence(&arguments[1])?;
                (Sequence::Zip(inner, Box::new(other)), self.make(Head::Tuple, &[item, second]))
            }
            _ => (*inner, item),
        })
    }
}
