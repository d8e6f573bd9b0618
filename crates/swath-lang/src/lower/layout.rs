//! How a source value is spread over IR values.
//!
//! A tuple or struct is its fields' *leaves*, in order. An array has one slice for each leaf of its element, so an array
//! of structs is a struct of arrays. A reference has the leaves of its target.
//!
//! A `#[repr(C)]` struct or a wide integer is split too, except in an array or a slice: that is one slice of words (see `record`). An
//! `Array` is its buffer and its extents, and a view of one also has an offset and strides (see `ndarray`).

use super::Lowerer;
use crate::diagnostic::{Result, mistake};
use crate::interface::MAX_RANK;
use crate::session::{Session, with_stack};
use crate::source::Span;
use crate::types::{Head, Ty};
use crate::{Access, Layout, Scalar};
use smallvec::SmallVec;
use std::ops::Range;
use swath_ir::Type;

const MAX_ARRAY_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    /// The value's type; in an array, that of the scalars or vectors stored.
    pub ty: Type,
    /// Of a wide integer's two words, the low one has the type of the whole.
    pub scalar: Scalar,
    /// In an array: how many scalars its slice holds.
    pub length: Option<u64>,
}

pub(crate) type Leaves = SmallVec<[Leaf; 2]>;

impl Leaf {
    /// How many scalars it takes in memory.
    pub fn size(self) -> u64 {
        self.length.unwrap_or(self.ty.lanes().into())
    }

    /// The type of its IR value. That of an array is `mutable` or not.
    pub fn passed(self, mutable: bool) -> Type {
        if self.length.is_some() { Type::slice(self.ty.elem(), mutable) } else { self.ty }
    }
}

pub(crate) fn leaves(session: &Session<'_>, ty: Ty, span: Span) -> Result<Leaves> {
    if let Some(leaf) = single(session, ty) {
        return Ok(Leaves::from_buf_and_len([leaf; _], 1));
    }
    let mut leaves = Leaves::new();
    collect(session, ty, span, &mut leaves).map(|()| leaves)
}

/// The leaf of a scalar, a vector, a slice or a function.
fn single(session: &Session<'_>, ty: Ty) -> Option<Leaf> {
    let (types, shape) = (&session.types, session.shape);
    let (ty, scalar) = match types.head(ty) {
        Head::Scalar(scalar) => (Type::scalar(scalar.elem(shape)), scalar),
        Head::Vector => {
            types.scalar(types.inner(ty)).map(|it| (Type::vector(it.elem(shape), types.length(ty) as u32), it))?
        }
        Head::Slice { mutable } => match (types.scalar(types.inner(ty)), types.head(types.inner(ty))) {
            (Some(scalar), Head::Scalar(_)) => (Type::slice(scalar.elem(shape), mutable), scalar),
            (_, Head::Slice { mutable: rows_change }) => {
                let scalar = types.scalar(types.inner(types.inner(ty)))?;
                (Type::rows(scalar.elem(shape), mutable && rows_change), scalar)
            }
            _ => types.layout(types.inner(ty), shape).map(|it| (Type::slice(it.word.elem(shape), mutable), it.word))?,
        },
        Head::Function => (Type::FUNC, Scalar::Bool),
        _ => return None,
    };
    Some(Leaf { ty, scalar, length: None })
}

fn collect(session: &Session<'_>, ty: Ty, span: Span, leaves: &mut Leaves) -> Result<()> {
    let types = &session.types;
    match types.head(ty) {
        Head::Wide(wide) => {
            leaves.extend([wide, Scalar::U64].map(|scalar| Leaf { ty: Type::I64, scalar, length: None }))
        }
        Head::Reference { .. } => collect(session, types.inner(ty), span, leaves)?,
        Head::Tuple | Head::Struct(_) => {
            with_stack(span, || types.fields(ty).iter().try_for_each(|&it| collect(session, it, span, leaves)))?
        }
        Head::Array => {
            let first = leaves.len();
            if types.is_stored_as_words(types.inner(ty)) {
                let Layout { word, words, .. } = layout(session, types.inner(ty), span)?;
                leaves.push(Leaf { ty: Type::scalar(word.elem(session.shape)), scalar: word, length: Some(words) });
            } else {
                with_stack(span, || collect(session, types.inner(ty), span, leaves))?;
            }
            for leaf in &mut leaves[first..] {
                if !leaf.ty.has_lanes() {
                    return Err(mistake(span, format!("an array cannot hold `{}`", types.show(types.inner(ty)))));
                }
                let length = leaf.size().saturating_mul(types.length(ty));
                if length.saturating_mul(leaf.ty.elem().bytes().into()) > MAX_ARRAY_BYTES {
                    return Err(mistake(
                        span,
                        format!("`{}` is too large: the limit for an array is 64 MiB", types.show(ty)),
                    ));
                }
                leaf.length = Some(length);
            }
        }
        Head::NdArray(access) => {
            let word = layout(session, types.inner(ty), span)?.word;
            let buffer = match access {
                Access::Owned => Type::owned(word.elem(session.shape)),
                _ => Type::slice(word.elem(session.shape), access == Access::Mutable),
            };
            leaves.push(Leaf { ty: buffer, scalar: word, length: None });
            let number =
                Leaf { ty: Type::scalar(Scalar::Usize.elem(session.shape)), scalar: Scalar::Usize, length: None };
            leaves.extend(std::iter::repeat_n(number, numbers(access, types.length(ty))));
        }
        _ => single(session, ty).into_iter().for_each(|leaf| leaves.push(leaf)),
    }
    Ok(())
}

/// How many numbers follow the buffer of an `Array` or a view. The checker refuses a higher rank where it is used.
fn numbers(access: Access, rank: u64) -> usize {
    let rank = rank.min(MAX_RANK.into()) as usize;
    if access == Access::Owned { rank } else { 1 + 2 * rank }
}

pub(super) fn layout(session: &Session<'_>, ty: Ty, span: Span) -> Result<Layout> {
    session.types.layout(ty, session.shape).ok_or_else(|| {
        let error = mistake(span, format!("`{}` has no layout in memory", session.types.show(ty)));
        error.help("scalars, `#[repr(C)]` structs, and arrays of those have one, up to 64 MiB")
    })
}

impl Lowerer<'_, '_> {
    pub(super) fn leaves(&self, ty: Ty, span: Span) -> Result<Leaves> {
        leaves(self.session, ty, span)
    }

    /// The one leaf of a scalar, a vector, a slice or a function. Most values are such, and need no `Place`.
    #[inline]
    pub(super) fn plain_leaf(&self, ty: Ty) -> Option<Leaf> {
        single(self.session, ty)
    }

    /// The first leaf of `ty`, or a void one.
    #[inline]
    pub(super) fn leaf(&self, ty: Ty) -> Leaf {
        self.plain_leaf(ty).unwrap_or_else(|| self.first_leaf(ty))
    }

    fn first_leaf(&self, ty: Ty) -> Leaf {
        let none = Leaf { ty: Type::VOID, scalar: Scalar::Bool, length: None };
        self.leaves(ty, Span::NONE).ok().and_then(|leaves| leaves.first().copied()).unwrap_or(none)
    }

    /// Which leaves of a tuple or struct belong to its field `index`.
    pub(super) fn field_leaves(&self, ty: Ty, index: usize) -> Range<usize> {
        let fields = self.types().fields(ty);
        let start = fields[..index].iter().map(|&field| self.leaf_count(field)).sum();
        start..start + self.leaf_count(fields[index])
    }

    pub(super) fn leaf_count(&self, ty: Ty) -> usize {
        match self.types().head(ty) {
            Head::Array if self.types().is_stored_as_words(self.types().inner(ty)) => 1,
            Head::NdArray(access) => 1 + numbers(access, self.types().length(ty)),
            Head::Reference { .. } | Head::Array => self.leaf_count(self.types().inner(ty)),
            Head::Tuple | Head::Struct(_) => self.types().fields(ty).iter().map(|&field| self.leaf_count(field)).sum(),
            Head::Never => 0,
            Head::Wide(_) => 2,
            _ => 1,
        }
    }

    pub(super) fn is_mutable_reference(&self, ty: Ty) -> bool {
        self.types().head(ty) == Head::Reference { mutable: true }
    }
}
