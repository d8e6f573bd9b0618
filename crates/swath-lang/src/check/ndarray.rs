//! `Array<T, N>` and its views: the type, subscripts, and the functions that are built in. The others are written in
//! Swath, in `library/array.swath`. All are named as in the `ndarray` crate.
//!
//! | written | becomes |
//! | --- | --- |
//! | `a[[i, j]]` | an index by the tuple `(i, j)` |
//! | `a.row(i)`, `a.slice(s![i, ..])` | a slice that takes one place of the first axis, and all of the second |
//! | `Array::ones([n, m])` | `array::ones(Array::zeros([n, m]))` |

use super::call::{Argument, Arguments, count};
use super::{Checker, Instance};
use crate::diagnostic::{Result, mistake};
use crate::interface::MAX_RANK;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Path, Range};
use crate::tree::{Kind, NdOperation, Node, Sequence, Taken};
use crate::types::{Class, Head, Ty};
use crate::{Access, Scalar, library};

/// The methods that give a view. Each has a form that ends in `_mut`.
const VIEWS: [&str; 7] = ["view", "row", "column", "index_axis", "slice", "diag", "as_slice"];
const OTHER_METHODS: [&str; 7] = ["len", "dim", "shape", "raw_dim", "t", "reversed_axes", "permuted_axes"];
/// They stand in the head of a `for`, and have forms that end in `_mut`.
const ITERATORS: [&str; 4] = ["rows", "columns", "outer_iter", "axis_iter"];
const CONSTRUCTORS: [&str; 5] = ["zeros", "ones", "from_elem", "from_shape_fn", "from_shape"];
const MUTABLE_FORMS: [&str; 11] = [
    "view_mut",
    "row_mut",
    "column_mut",
    "index_axis_mut",
    "slice_mut",
    "diag_mut",
    "as_slice_mut",
    "rows_mut",
    "columns_mut",
    "outer_iter_mut",
    "axis_iter_mut",
];

pub(super) fn built_in_names() -> impl Iterator<Item = &'static str> {
    VIEWS.into_iter().chain(OTHER_METHODS).chain(ITERATORS).chain(CONSTRUCTORS).chain(MUTABLE_FORMS)
}

/// Whether it is a built-in method.
pub(super) fn is_built_in(name: &str) -> bool {
    VIEWS.contains(&without_mut(name).0) || OTHER_METHODS.contains(&name) || is_iterator(name)
}

pub(super) fn is_iterator(name: &str) -> bool {
    ITERATORS.contains(&without_mut(name).0)
}

fn without_mut(name: &str) -> (&str, bool) {
    name.strip_suffix("_mut").map_or((name, false), |stem| (stem, true))
}

fn operation<'a>(operation: NdOperation<'a>, operand: Node<'a>, ty: Ty, span: Span) -> Node<'a> {
    Node::new(Kind::NdArray(Box::new(operation), Box::new(operand)), ty, span)
}

impl<'a> Checker<'_, 'a> {
    /// The type that `path` names. `rank` is the one in its name, as in `Array2`.
    pub(super) fn nd_type(
        &mut self,
        access: Access,
        rank: Option<u32>,
        path: &'a Path,
        scope: &Instance<'a>,
    ) -> Result<Ty> {
        let (arguments, span) = (path.arguments(), path.span());
        if arguments.len() > 1 + usize::from(rank.is_none()) {
            return Err(mistake(span, "the type is `Array<T, N>`, or with the rank in its name `Array2<T>`"));
        }
        let elem = match arguments.first() {
            Some(elem) => self.ty(elem, scope)?,
            None => self.variable(Class::NOT_VECTOR, span),
        };
        self.require_layout(elem, "an `Array`", span)?;
        let rank = match (rank, arguments.get(1)) {
            (Some(rank), _) => self.session.types.constant(rank.into()),
            (None, Some(rank)) => self.constant_argument(rank, Scalar::Usize, scope)?,
            (None, None) => self.variable(Class::ANY, span),
        };
        self.types().value(rank).map_or(Ok(()), |rank| require_rank(rank, span))?;
        Ok(self.make(Head::NdArray(access), &[elem, rank]))
    }

    pub(super) fn with_access(&mut self, array: Ty, access: Access) -> Ty {
        let parts = [self.types().inner(array), self.types().parts(array)[1]];
        self.make(Head::NdArray(access), &parts)
    }

    fn with_rank(&mut self, array: Ty, rank: usize) -> Ty {
        let parts = [self.types().inner(array), self.session.types.constant(rank as u64)];
        self.make(self.head(array), &parts)
    }

    fn rank(&self, array: &Node<'a>) -> Result<usize> {
        let rank = self.types().value(self.types().parts(array.ty)[1]);
        let unknown =
            || mistake(array.span, "the rank of this `Array` must be known here").help("add a type annotation");
        let rank = rank.ok_or_else(unknown)?;
        require_rank(rank, array.span).map(|()| rank as usize)
    }

    /// The type of `dim()`: a tuple of `rank` numbers, or one number.
    fn dim_type(&mut self, rank: usize) -> Ty {
        if rank == 1 { Ty::USIZE } else { self.make(Head::Tuple, &vec![Ty::USIZE; rank]) }
    }

    /// One number for each axis, from `[i, j]`, `(i, j)` or `i`. Returns them as a tuple, and how many they are.
    fn for_each_axis(&mut self, written: &'a Expr) -> Result<(Node<'a>, usize)> {
        if let ExprKind::Array(numbers) | ExprKind::Tuple(numbers) = &written.kind {
            let numbers: Box<[Node]> = numbers.iter().map(|it| self.coerce(it, Ty::USIZE)).collect::<Result<_>>()?;
            let (rank, ty) = (numbers.len(), self.dim_type(numbers.len()));
            return Ok((Node::new(Kind::Record(numbers), ty, written.span), rank));
        }
        let node = self.operand(written, None)?;
        let rank = match self.known(&node)? {
            Head::Array => {
                self.equate(Ty::USIZE, self.types().inner(node.ty), node.span)?;
                let rank = self.types().length(node.ty);
                require_rank(rank, node.span)?;
                let ty = self.dim_type(rank as usize);
                return Ok((operation(NdOperation::Unpack, node, ty, written.span), rank as usize));
            }
            Head::Tuple => self.types().parts(node.ty).len(),
            _ => 1,
        };
        let ty = self.dim_type(rank);
        Ok((self.fit(node, ty)?, rank))
    }

    fn require_axes(&self, array: &Node<'a>, given: usize, span: Span) -> Result<()> {
        match self.rank(array)? {
            rank if rank == given => Ok(()),
            rank => {
                let (shown, wanted) = (self.show(array.ty), count(rank, "subscript"));
                Err(mistake(span, format!("`{shown}` takes {wanted}, one for each axis, and not {given}")))
            }
        }
    }

    pub(super) fn nd_index(&mut self, array: Node<'a>, index: &'a Expr, span: Span) -> Result<Node<'a>> {
        if let ExprKind::Range(_) = index.kind {
            return Err(mistake(index.span, "an `Array` is not indexed by a range").help("write `a.slice(s![i..j])`"));
        }
        let (subscripts, given) = self.for_each_axis(index)?;
        self.require_axes(&array, given, index.span)
            .map_err(|error| error.help("write `a[[i, j]]` for an element, or `a.row(i)` for a row"))?;
        Ok(Node { ty: self.types().inner(array.ty), kind: Kind::Index(Box::new(array), Box::new(subscripts)), span })
    }

    /// `ty::name(arguments)`.
    pub(super) fn nd_constructor(&mut self, ty: Ty, name: Span, arguments: &'a [Expr], span: Span) -> Result<Node<'a>> {
        let text = self.text(name);
        if !CONSTRUCTORS.contains(&text) {
            return Err(mistake(name, format!("`Array` has no function `{text}`")).suggest(text, CONSTRUCTORS));
        }
        self.require_count(text, 1 + usize::from(text.starts_with("from_")), arguments.len(), span)?;
        let (extents, rank) = self.for_each_axis(&arguments[0])?;
        require_rank(rank as u64, extents.span)?;
        let shaped = self.with_rank(ty, rank);
        self.equate(ty, shaped, extents.span)?;
        if text == "from_shape" {
            return self.view_of_slice(ty, extents, &arguments[1], span);
        }
        let (index, ty) = (extents.ty, self.with_access(ty, Access::Owned));
        let zeros = operation(NdOperation::Zeros, extents, ty, span);
        let Some(finish) = library::item("array", text)? else { return Ok(zeros) };
        let instance = self.instantiate(finish, &[], span)?;
        // The third generic of `from_shape_fn` is what its function is given.
        instance.arguments.get(2).into_iter().for_each(|&given| _ = self.session.types.unify(given, index));
        let callee = self.function_value(instance, span)?;
        self.call_named(
            text,
            callee,
            Arguments { leading: vec![Argument::Checked(zeros)], written: &arguments[1..] },
            span,
        )
    }

    /// `Array::from_shape` gives a view that is as mutable as its slice.
    fn view_of_slice(&mut self, ty: Ty, extents: Node<'a>, slice: &'a Expr, span: Span) -> Result<Node<'a>> {
        let elem = self.types().inner(ty);
        let shared = self.make(Head::Slice { mutable: false }, &[elem]);
        let slice = self.expr(slice, Some(shared))?;
        let mutable = match self.head(ty) {
            Head::NdArray(Access::Owned) => self.head(slice.ty) == Head::Slice { mutable: true },
            head => head == Head::NdArray(Access::Mutable),
        };
        let wanted = self.make(Head::Slice { mutable }, &[elem]);
        let (slice, ty) = (self.fit(slice, wanted)?, self.with_access(ty, Access::borrowed(mutable)));
        Ok(operation(NdOperation::Over(slice), extents, ty, span))
    }

    pub(super) fn nd_method(
        &mut self,
        array: Node<'a>,
        name: &str,
        arguments: &'a [Expr],
        span: Span,
    ) -> Result<Node<'a>> {
        let ((stem, is_mut), rank) = (without_mut(name), self.rank(&array)?);
        if is_iterator(name) {
            return Err(mistake(span, format!("`{name}` can stand only in the head of a `for`")));
        }
        let wanted = match stem {
            "index_axis" => 2,
            "row" | "column" | "slice" | "permuted_axes" => 1,
            _ => 0,
        };
        self.require_count(name, wanted, arguments.len(), span)?;
        let keeps_access = stem.ends_with("_axes") && self.head(array.ty) == Head::NdArray(Access::Mutable);
        let view = self.borrowed(array, is_mut || keeps_access, None)?;
        let (operation_on_view, ty) = match stem {
            "view" => (NdOperation::Permute((0..rank).collect()), view.ty),
            "len" => (NdOperation::Count, Ty::USIZE),
            "dim" => (NdOperation::Extents, self.dim_type(rank)),
            "shape" | "raw_dim" => {
                let (dim, length) = (self.dim_type(rank), self.session.types.constant(rank as u64));
                let ty = self.make(Head::Array, &[Ty::USIZE, length]);
                return Ok(operation(NdOperation::Pack, operation(NdOperation::Extents, view, dim, span), ty, span));
            }
            "t" | "reversed_axes" => (NdOperation::Permute((0..rank).rev().collect()), view.ty),
            "permuted_axes" => (NdOperation::Permute(self.permutation(&view, &arguments[0])?), view.ty),
            "diag" => (NdOperation::Diagonal, self.with_rank(view.ty, 1)),
            "as_slice" => {
                let elem = self.types().inner(view.ty);
                (NdOperation::AsSlice, self.make(Head::Slice { mutable: is_mut }, &[elem]))
            }
            _ => {
                let taken = self.taken(&view, stem, arguments, span)?;
                let left = taken.iter().filter(|taken| !matches!(taken, Taken::One(_))).count();
                if left == 0 {
                    return Err(mistake(span, "this leaves no axis").help("write `a[[i, j]]` for an element"));
                }
                (NdOperation::Slice(taken), self.with_rank(view.ty, left))
            }
        };
        Ok(operation(operation_on_view, view, ty, span))
    }

    /// What `slice`, `row`, `column` or `index_axis` takes of each axis.
    fn taken(&mut self, view: &Node<'a>, name: &str, arguments: &'a [Expr], span: Span) -> Result<Vec<Taken<'a>>> {
        let axis = match (name, &arguments[0].kind) {
            ("slice", ExprKind::Macro(s, axes)) if self.text(*s) == "s" => {
                self.require_axes(view, axes.len(), arguments[0].span)?;
                return axes.iter().map(|axis| self.taken_of_axis(axis)).collect();
            }
            ("slice", _) => return Err(mistake(arguments[0].span, "`slice` takes `s![...]`, as in `s![1..n, ..;2]`")),
            ("index_axis", _) => self.axis(view, &arguments[0])?,
            _ => self.axis_of_matrix(view, name, span)?,
        };
        let mut taken: Vec<Taken> = (0..self.rank(view)?).map(|_| Taken::All).collect();
        taken[axis] = Taken::One(self.coerce(&arguments[arguments.len() - 1], Ty::USIZE)?);
        Ok(taken)
    }

    fn taken_of_axis(&mut self, written: &'a Expr) -> Result<Taken<'a>> {
        let (range, step) = match &written.kind {
            ExprKind::Range(Range { start: None, end: None, .. }) => return Ok(Taken::All),
            ExprKind::Range(range) => (range, None),
            ExprKind::Tuple(pair) if let [Expr { kind: ExprKind::Range(range), .. }, step] = &pair[..] => {
                (range, Some(step))
            }
            _ => return self.integer(written).map(Taken::One),
        };
        let [start, end, step] =
            [range.start.as_deref(), range.end.as_deref(), step].map(|it| it.map(|it| self.integer(it)).transpose());
        Ok(Taken::Range { start: start?, end: end?, inclusive: range.inclusive, step: step? })
    }

    fn integer(&mut self, written: &'a Expr) -> Result<Node<'a>> {
        let ty = self.session.types.variable(Class::INT);
        self.coerce(written, ty)
    }

    /// The axis that numbers the rows or the columns, whichever `name` starts with.
    fn axis_of_matrix(&self, view: &Node<'a>, name: &str, span: Span) -> Result<usize> {
        if self.rank(view)? != 2 {
            let error = mistake(span, format!("`{name}` needs two axes, and this is `{}`", self.show(view.ty)));
            return Err(error.help("name the axis, with `index_axis` or `axis_iter`"));
        }
        Ok(usize::from(name.starts_with("column")))
    }

    /// `Axis(k)` or `k`, which is a constant.
    fn axis(&mut self, view: &Node<'a>, written: &'a Expr) -> Result<usize> {
        let number = match &written.kind {
            ExprKind::Call(callee, inner) if self.text(callee.span) == "Axis" && inner.len() == 1 => &inner[0],
            _ => written,
        };
        let node = self.coerce(number, Ty::USIZE)?;
        let axis = self.fold_with_counts(&node)?.ok_or_else(|| mistake(number.span, "an axis must be a constant"))?;
        if axis >= self.rank(view)? as u64 {
            return Err(mistake(number.span, format!("`{}` has no axis {axis}", self.show(view.ty))));
        }
        Ok(axis as usize)
    }

    fn permutation(&mut self, view: &Node<'a>, written: &'a Expr) -> Result<Vec<usize>> {
        let wrong = || mistake(written.span, "`permuted_axes` takes each axis once, as in `[2, 0, 1]`");
        let (ExprKind::Array(axes) | ExprKind::Tuple(axes)) = &written.kind else { return Err(wrong()) };
        let axes: Vec<usize> = axes.iter().map(|axis| self.axis(view, axis)).collect::<Result<_>>()?;
        let rank = self.rank(view)?;
        if axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)) { Ok(axes) } else { Err(wrong()) }
    }

    /// `array.name(arguments)` in the head of a `for`, and the type of its items.
    pub(super) fn nd_sequence(
        &mut self,
        array: Node<'a>,
        name: &str,
        arguments: &'a [Expr],
        span: Span,
    ) -> Result<(Sequence<'a>, Ty)> {
        let ((stem, mutable), rank) = (without_mut(name), self.rank(&array)?);
        self.require_count(name, usize::from(stem == "axis_iter"), arguments.len(), span)?;
        let view = self.borrowed(array, mutable, None)?;
        let axis = match stem {
            "iter" if rank > 1 => {
                let error = mistake(span, format!("a `for` runs along one axis, and this is `{}`", self.show(view.ty)));
                return Err(error.help("loop over `rows()` or `outer_iter()`, and then over each of those"));
            }
            "iter" | "outer_iter" => 0,
            "axis_iter" => self.axis(&view, &arguments[0])?,
            _ => self.axis_of_matrix(&view, name, span)?,
        };
        let item = match rank {
            1 => self.make(Head::Reference { mutable }, &[self.types().inner(view.ty)]),
            _ => self.with_rank(view.ty, rank - 1),
        };
        Ok((Sequence::Along(view, axis), item))
    }
}

pub(super) fn require_rank(rank: u64, span: Span) -> Result<()> {
    if (1..=MAX_RANK.into()).contains(&rank) {
        return Ok(());
    }
    Err(mistake(span, format!("an `Array` has from 1 to {MAX_RANK} axes, not {rank}")))
}
