//! Loop nests for array languages. A language says what one element is, and this crate builds the loops around it.
//! `docs/array-layer.md` is the manual, with a whole small language.
//!
//! | step | type | when |
//! | --- | --- | --- |
//! | say where the elements lie | [`View`] | each call |
//! | merge the axes, and choose the loops | [`Nest`] | each call |
//! | look for a kernel with that [`Plan`] | [`Cache`] | each call |
//! | build the loops into a function | [`Loops`], around a [`Body`] | once for each plan |
//!
//! [`Loops`] needs none of the others, so a compiler can also build nests over sizes that its own function computes.

#![warn(missing_docs)]

mod cache;
mod loops;
mod nest;
mod view;

pub use cache::Cache;
pub use loops::{Axis, Body, Fold, Indexes, Loops, Order, PARTIALS, Schedule};
pub use nest::{Nest, Plan, Work, block_length};
pub use view::{Overlap, Placed, Shape, View, broadcast, memory_order};

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/array-layer.md")]
struct Manual;
