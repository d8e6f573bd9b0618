//! The end of a check: the defaults that settle what inference has left open, and the checks that need settled types.

use super::Checker;
use super::infer::Relation;
use crate::Scalar;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::syntax::ast::Number;
use crate::types::{Class, Head, MAX_TYPE_SIZE, Ty};
use rustc_hash::FxHashSet;

/// A vector whose lane count is open.
#[derive(Clone, Copy)]
struct OpenVector {
    /// Its count follows from another, it is a mask, and where it ends. Counts are settled in this order.
    turn: (bool, bool, u32),
    count: Ty,
    elem: Scalar,
    span: Span,
}

impl Checker<'_, '_> {
    /// Settles every type, and checks what needed them.
    pub fn finish(&mut self) -> Result<()> {
        self.solve_all()?;
        if !self.open.counts.is_empty() {
            self.default_counts()?;
        }
        self.open.variables.retain(|&(ty, _)| self.session.types.scalar(ty).is_none());
        if !self.open.variables.is_empty() || !self.open.relations.is_empty() {
            self.default_scalars()?;
        }
        if self.open.vectors.iter().any(|&(ty, _)| self.types().is_variable(self.types().parts(ty)[1])) {
            self.default_lanes()?;
        }
        for &(ty, span) in &self.open.variables {
            if !self.session.types.is_complete(ty) {
                let help = "add a type annotation, or name the generic arguments with `::<...>`";
                return Err(mistake(span, "cannot infer a type here").help(help));
            }
        }
        for local in &self.locals {
            self.session.types.resolve(local.ty);
            if self.types().overflowed {
                return Err(too_large(local.span));
            }
        }
        if self.types().overflowed {
            return Err(too_large(self.instance.def.item.name));
        }
        for &(ty, span) in &self.open.vectors {
            self.types().require_lane(self.types().inner(ty), span)?;
            let count = self.types().length(ty);
            if !count.is_power_of_two() || count > 64 {
                return Err(mistake(
                    span,
                    format!("a vector's lane count is a power of two from 1 to 64, not {count}"),
                ));
            }
        }
        self.open.numbers.iter().try_for_each(|&(number, ty, span)| self.check_range(number, ty, span))?;
        std::mem::take(&mut self.open.coverages).into_iter().try_for_each(|coverage| self.check_coverage(coverage))
    }

    fn default_scalar(&mut self, ty: Ty, int: Scalar, float: Scalar) {
        if let Head::Variable(class) = self.head(ty)
            && class.is_within(Class::SCALAR)
            && class != Class::SCALAR
        {
            self.session.types.unify(ty, Ty::scalar(if class.meets(Class::INT) { int } else { float }));
        }
    }

    /// An open integer becomes `i32` and an open float `f64`. What a relation starts from goes first.
    #[inline(never)]
    fn default_scalars(&mut self) -> Result<()> {
        for (relation, span) in std::mem::take(&mut self.open.relations) {
            let (source, like) = match relation {
                Relation::SameSize { elems, counts } if counts[0] == counts[1] => (elems[0], Some(elems[1])),
                Relation::Sign { from, to, .. } => (from, Some(to)),
                Relation::SameSize { elems: [elem, _], .. } | Relation::Lanes { elem, .. } => (elem, None),
                _ => (Ty::UNIT, None),
            };
            let like = like.and_then(|like| self.types().scalar(like));
            let is_narrow = like.is_some_and(|like| like.with_sign(true) == Scalar::I32);
            let int = like.map_or(Scalar::I32, |like| like.with_sign(false));
            self.default_scalar(source, int, if is_narrow { Scalar::F32 } else { Scalar::F64 });
            self.relate(relation, span)?;
        }
        self.solve_all()?;
        for index in 0..self.open.variables.len() {
            self.default_scalar(self.open.variables[index].0, Scalar::I32, Scalar::F64);
        }
        self.solve_all()
    }

    /// An open lane count becomes the preferred one of the numbers that share it.
    #[inline(never)]
    fn default_lanes(&mut self) -> Result<()> {
        let shape = self.session.shape;
        // A count that follows from another waits for that one, and a mask's waits for those of numbers.
        let results = self.open.relations.iter().filter_map(|(relation, _)| match relation {
            &Relation::SameSize { counts: [_, result], .. } | &Relation::Constant { value: result, .. } => {
                Some(self.session.types.resolve(result))
            }
            _ => None,
        });
        let results: FxHashSet<Ty> = results.collect();
        let mut open = Vec::with_capacity(self.open.vectors.len());
        for &(ty, span) in &self.open.vectors {
            let types = &mut self.session.types;
            let count = types.resolve(types.parts(ty)[1]);
            if let Some(elem) = types.scalar(types.inner(ty)).filter(|_| types.is_variable(count)) {
                open.push(OpenVector {
                    turn: (results.contains(&count), elem == Scalar::Bool, span.end),
                    count,
                    elem,
                    span,
                });
            }
        }
        let mut by_count = open.clone();
        by_count.sort_by_key(|open| open.count);
        open.sort_by_key(|open| open.turn);
        let mut tier = (false, false);
        for OpenVector { turn: (is_result, is_mask, _), count, elem: own, span: at } in open {
            if std::mem::replace(&mut tier, (is_result, is_mask)) != tier
                || (is_result && self.types().is_variable(count))
            {
                self.solve_all()?;
            }
            if !self.types().is_variable(count) {
                continue;
            }
            let sharers = by_count[by_count.partition_point(|open| open.count < count)..]
                .iter()
                .take_while(|open| open.count == count);
            let mut numbers = sharers.map(|open| (open.elem, open.span)).filter(|&(elem, _)| elem != Scalar::Bool);
            let (elem, first) = numbers.next().unwrap_or((own, at));
            if let Some((other, span)) = numbers.find(|(other, _)| other.lanes(shape) != elem.lanes(shape)) {
                let (one, another) = (elem.lanes(shape), other.lanes(shape));
                let message =
                    format!("cannot choose a lane count: `{elem}` prefers {one} lanes, and `{other}` {another}");
                let help = format!("fix it with `::<N>`, as in `load::<{{ lanes::<{other}>() }}>(xs, i)`");
                return Err(mistake(span, message).note(first, "the count is left open here").help(help));
            }
            let preferred = self.session.types.constant(elem.lanes(shape).into());
            self.session.types.unify(count, preferred);
        }
        self.solve_all()
    }

    fn check_range(&self, number: Number, ty: Ty, span: Span) -> Result<()> {
        let Some(scalar) = self.types().scalar(ty) else { return Ok(()) };
        let (least, greatest) = if scalar.is_float() { (0, 0) } else { scalar.bounds(self.session.shape) };
        let fits = match number.integer() {
            Some((magnitude, negative)) if !scalar.is_float() => {
                magnitude <= if negative { least.unsigned_abs() } else { greatest }
            }
            _ => scalar.float(number.bits(scalar) as u64).is_finite(),
        };
        if fits {
            return Ok(());
        }
        let error = mistake(span, format!("this literal is out of range for `{scalar}`"));
        Err(if scalar.is_int() { error.help(format!("`{scalar}` holds {least}..={greatest}")) } else { error })
    }
}

#[cold]
pub(super) fn too_large(span: Span) -> Box<Mistake> {
    mistake(span, format!("a type here is too large: the limit is {MAX_TYPE_SIZE} parts"))
}
