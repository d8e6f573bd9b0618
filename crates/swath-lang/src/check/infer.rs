//! Coercions, and the relations between types that unification cannot state.

use super::counts::Count;
use super::exhaustive::Coverage;
use super::settle::too_large;
use super::{Checker, Instance};
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::syntax::ast::{Expr, Number};
use crate::tree::{Kind, Node};
use crate::types::{Class, Head, Ty};
use crate::{Access, Scalar};

/// What must be looked at again when the walk is over.
#[derive(Default)]
pub(super) struct Open<'a> {
    pub variables: Vec<(Ty, Span)>,
    pub vectors: Vec<(Ty, Span)>,
    pub relations: Vec<(Relation<'a>, Span)>,
    pub numbers: Vec<(Number, Ty, Span)>,
    pub counts: Vec<Count>,
    pub coverages: Vec<Coverage>,
    /// While a generic callee's signature is read: the place that names it, which answers for what is open in it.
    pub site: Option<Span>,
}

impl Open<'_> {
    /// Makes room for the body of a small function.
    pub fn reserve(&mut self) {
        (self.variables, self.numbers) = (Vec::with_capacity(32), Vec::with_capacity(16));
    }
}

pub(super) enum Relation<'a> {
    /// The operand's `counts[0]` lanes of `elems[0]` take as many bytes as the result's `counts[1]` of `elems[1]`.
    SameSize { elems: [Ty; 2], counts: [Ty; 2] },
    /// `to` is the integer of `from`'s width with this sign.
    Sign { from: Ty, signed: bool, to: Ty },
    /// `count` is `lanes::<elem>()`.
    Lanes { elem: Ty, count: Ty },
    /// `value` is what `expr` gives, once the generics in it are known.
    Constant { expr: &'a Expr, instance: Instance<'a>, ty: Scalar, value: Ty },
    /// `as` can convert the first to the second.
    Converts(Ty, Ty),
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn variable(&mut self, class: Class, span: Span) -> Ty {
        let ty = self.session.types.variable(class);
        self.must_infer(ty, span);
        ty
    }

    pub(super) fn must_infer(&mut self, ty: Ty, span: Span) {
        self.open.variables.push((ty, self.open.site.unwrap_or(span)));
    }

    pub(super) fn vector(&mut self, elem: Ty, count: Ty, span: Span) -> Ty {
        let ty = self.make(Head::Vector, &[elem, count]);
        self.open.vectors.push((ty, self.open.site.unwrap_or(span)));
        ty
    }

    /// `elem` in `count` lanes, or with no count by itself.
    pub(super) fn shaped(&mut self, elem: Ty, count: Option<Ty>, span: Span) -> Ty {
        count.map_or(elem, |count| self.vector(elem, count, span))
    }

    pub(super) fn relate(&mut self, relation: Relation<'a>, span: Span) -> Result<()> {
        let span = self.open.site.unwrap_or(span);
        if !self.solve(&relation, span)? {
            self.open.relations.push((relation, span));
        }
        Ok(())
    }

    pub(super) fn with_sign(&mut self, from: Ty, signed: bool, span: Span) -> Result<Ty> {
        let to = self.variable(Class::INT, span);
        self.relate(Relation::Sign { from, signed, to }, span).map(|()| to)
    }

    /// Checks `expr` where a value of type `ty` must stand.
    pub(super) fn coerce(&mut self, expr: &'a Expr, ty: Ty) -> Result<Node<'a>> {
        let node = self.expr(expr, Some(ty))?;
        self.fit(node, ty)
    }

    pub(super) fn fit(&mut self, node: Node<'a>, ty: Ty) -> Result<Node<'a>> {
        let node = self.adapt(node, ty)?;
        if node.ty != ty && node.ty != Ty::NEVER {
            self.equate(ty, node.ty, node.value_span())?;
        }
        Ok(node)
    }

    pub fn equate(&mut self, expected: Ty, found: Ty, span: Span) -> Result<()> {
        if self.session.types.unify(expected, found) { Ok(()) } else { Err(self.mismatch(expected, found, span)) }
    }

    /// Applies the conversions that need no spelling, as far as they bring `node` closer to `ty`.
    #[inline]
    pub(super) fn adapt(&mut self, node: Node<'a>, ty: Ty) -> Result<Node<'a>> {
        match self.head(node.ty) {
            Head::Reference { .. }
            | Head::Slice { mutable: true }
            | Head::NdArray(Access::Mutable)
            | Head::Function => self.adapt_view(node, ty),
            _ => Ok(node),
        }
    }

    fn adapt_view(&mut self, mut node: Node<'a>, ty: Ty) -> Result<Node<'a>> {
        use Head::*;
        match (self.head(node.ty), self.head(ty)) {
            (Reference { mutable: true }, Reference { mutable: true } | Variable(Class::ANY)) => {
                self.record_write(&node)
            }
            (Reference { .. }, Variable(Class::ANY)) => {}
            (found @ Slice { mutable: true }, wanted @ Slice { mutable: false })
            | (found @ Reference { mutable: true }, wanted @ Reference { mutable: false }) => {
                let weakened = self.make(wanted, &[self.types().inner(node.ty)]);
                if found != (Slice { mutable: true }) {
                    return Ok(self.dereferenced(node).wrap(Kind::Borrow, weakened));
                }
                node.ty = weakened;
                // Rows that are reached through `&` are shared too.
                if let row @ Slice { mutable: false } = self.head(self.types().inner(ty))
                    && self.head(self.types().inner(weakened)) == (Slice { mutable: true })
                {
                    let row = self.make(row, &[self.types().inner(self.types().inner(weakened))]);
                    node.ty = self.make(wanted, &[row]);
                }
            }
            (NdArray(_), NdArray(Access::Shared)) => node.ty = self.with_access(node.ty, Access::Shared),
            (Reference { .. }, NdArray(access)) if access != Access::Owned => {
                let target = self.dereferenced(node);
                return self.borrowed(target, access == Access::Mutable, None);
            }
            (Reference { .. }, Reference { .. }) => {}
            (Reference { .. }, Slice { mutable }) => {
                let target = self.dereferenced(node);
                return if self.head(target.ty) == Array { self.slice_of(target, mutable) } else { Ok(target) };
            }
            (Reference { .. }, _) => return Ok(self.dereferenced(node)),
            (Function, Function) => return self.lifted_value(node, ty),
            _ => {}
        }
        Ok(node)
    }

    #[cold]
    pub(super) fn mismatch(&self, expected: Ty, found: Ty, span: Span) -> Box<Mistake> {
        if self.types().overflowed {
            return too_large(span);
        }
        let describe = |ty| match self.head(ty) {
            Head::Variable(Class::NOT_VECTOR) => "a type that is no vector".to_owned(),
            Head::Variable(class) if class != Class::ANY => class.describe().to_owned(),
            _ => format!("`{}`", self.show(ty)),
        };
        let error =
            mistake(span, format!("mismatched types: expected {}, found {}", describe(expected), describe(found)));
        let ((wanted_elem, wanted_lanes), (elem, lanes)) = (self.types().lanes(expected), self.types().lanes(found));
        let is_scalar = |ty| self.types().class(ty).is_within(Class::SCALAR);
        let (wanted, given) = (self.types().scalar(wanted_elem), self.types().scalar(elem));
        match (self.head(expected), self.head(found)) {
            (Head::Scalar(Scalar::Bool), Head::Vector) if given == wanted => {
                error.help("a mask is no condition: use `any`, `all` or `select`, and join masks with `&` and `|`")
            }
            (Head::Vector, Head::Array) => error.help("make a vector of it with `to_vec`"),
            (Head::Struct(_), Head::Struct(_)) if self.show(expected) == self.show(found) => {
                error.help("one has a vector in each field, because a function was applied lane by lane")
            }
            (Head::Vector, _) if is_scalar(found) => error.help("make a vector of it with `splat`"),
            (_, Head::Vector) if is_scalar(expected) => error
                .help("take a scalar from the vector with `reduce` or `[k]`, or make the scalar a vector with `splat`"),
            (Head::Variable(Class::INT), _) if self.types().class(found) == Class::FLOAT => error
                .help("a variable that starts as an integer literal is never a float: write `0.0`, or give its type"),
            (Head::Scalar(Scalar::Bool), _) if is_scalar(found) => error.help("compare it: `x != 0`"),
            (Head::NdArray(Access::Owned), Head::NdArray(_)) => error.help("copy the view with `to_owned()`"),
            (Head::NdArray(access), Head::NdArray(Access::Owned)) => {
                error.help(format!("borrow it with `{}`", access.prefix().trim_end()))
            }
            (Head::Slice { mutable } | Head::Reference { mutable }, Head::Array | Head::Struct(_)) => {
                error.help(if mutable { "borrow it with `&mut`" } else { "borrow it with `&`" })
            }
            _ => match wanted
                .filter(|_| is_scalar(elem) && wanted != given && wanted_lanes.is_some() == lanes.is_some())
            {
                Some(wanted) => error.help(format!("nothing converts by itself: write `as {wanted}`")),
                None => error,
            },
        }
    }

    /// Draws the conclusions of `relation`, and returns whether it is settled.
    fn solve(&mut self, relation: &Relation<'a>, span: Span) -> Result<bool> {
        let shape = self.session.shape;
        let scalar = |ty| self.types().scalar(ty);
        let (unknown, value) = match *relation {
            Relation::SameSize { elems, counts } => return self.solve_sizes(elems, counts, span),
            Relation::Sign { from, signed, to } => {
                let Some(from) = scalar(from) else { return Ok(false) };
                (to, Ty::scalar(from.with_sign(signed)))
            }
            Relation::Lanes { elem, count } => {
                let Some(elem) = scalar(elem) else { return Ok(false) };
                (count, self.session.types.constant(elem.lanes(shape).into()))
            }
            Relation::Constant { expr, ref instance, ty, value } => {
                if !instance.is_known_in(expr.span, &mut self.session.types) {
                    return Ok(false);
                }
                let lane = self.session.evaluate_scalar(expr, instance.clone(), ty)?;
                (value, self.session.types.constant(lane))
            }
            Relation::Converts(_, to) if !self.types().class(to).meets(Class::BOOL) => return Ok(true),
            Relation::Converts(from, to) => {
                let Some((from, to)) = scalar(from).zip(scalar(to)) else { return Ok(false) };
                if to == Scalar::Bool && from != to {
                    return Err(mistake(span, format!("cannot cast `{from}` to `bool`")).help("compare it: `x != 0`"));
                }
                return Ok(true);
            }
        };
        self.equate(unknown, value, span).map(|()| true)
    }

    fn solve_sizes(&mut self, elems: [Ty; 2], counts: [Ty; 2], span: Span) -> Result<bool> {
        let bytes = |ty| self.types().scalar(ty).map(|scalar| u64::from(scalar.bytes(self.session.shape)));
        let [Some(first), Some(second)] = elems.map(bytes) else { return Ok(false) };
        let (total, unit, unknown) = match counts.map(|count| self.types().value(count)) {
            [Some(count), _] => (count.saturating_mul(first), second, counts[1]),
            [None, Some(count)] => (count.saturating_mul(second), first, counts[0]),
            [None, None] => return Ok(false),
        };
        if counts[0] == counts[1] && first != second {
            let [from, to] = elems.map(|elem| self.show(elem));
            return Err(mistake(span, format!("cannot `bitcast` `{from}` to `{to}`: their sizes differ")));
        }
        if total < unit {
            return Err(mistake(span, "the result would have less than one lane, and a vector has from 1 to 64"));
        }
        let count = self.session.types.constant(total / unit);
        if !self.session.types.unify(unknown, count) {
            let (found, wanted) = (total / unit, self.show(unknown));
            return Err(mistake(
                span,
                format!("mismatched sizes: this gives {found} lanes, but {wanted} are expected"),
            ));
        }
        Ok(true)
    }

    /// Tries the latest relations again. Trying all, at every call, would take quadratic time.
    pub(super) fn solve_recent(&mut self) -> Result<()> {
        if self.open.relations.is_empty() {
            return Ok(());
        }
        let recent = self.open.relations.split_off(self.open.relations.len().saturating_sub(16));
        recent.into_iter().try_for_each(|(relation, span)| self.relate(relation, span))
    }

    #[inline]
    pub fn solve_all(&mut self) -> Result<()> {
        if self.open.relations.is_empty() { Ok(()) } else { self.sweep_relations() }
    }

    fn sweep_relations(&mut self) -> Result<()> {
        loop {
            let before = self.open.relations.len();
            for (relation, span) in std::mem::take(&mut self.open.relations) {
                self.relate(relation, span)?;
            }
            // Sweeping each way in turn settles a chain in two sweeps, whichever end of it is known.
            self.open.relations.reverse();
            if self.open.relations.len() == before {
                self.open.relations.sort_by_key(|(_, span)| span.end);
                return Ok(());
            }
        }
    }
}
