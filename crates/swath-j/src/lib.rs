//! The numeric core of the [J](https://www.jsoftware.com) array language, compiled by Swath.
//!
//! ```
//! use swath_j::{Array, Interpreter};
//!
//! let mut j = Interpreter::new();
//! j.set("x", Array::new(&[4], &[1.0, 2.0, 4.0, 9.0])?)?;
//! j.run("mean =: +/ % #")?;
//! let variance = j.run("mean *: x - mean x")?.expect("it is no assignment");
//! assert_eq!(variance.to_string(), "9.5\n");
//! # Ok::<(), swath_j::Error>(())
//! ```
//!
//! On large arrays a chain of scalar verbs, with or without a fold on top, runs as one kernel. This crate uses only the
//! public API of `swath` and `swath-array`.

#![warn(missing_docs)]

mod apply;
mod array;
mod error;
mod fuse;
mod interpreter;
mod scalar;
mod structural;
mod syntax;
mod verb;
mod vocabulary;

pub use array::{Array, Atom, Type};
pub use error::{Error, ErrorKind, Result};
pub use fuse::{Compile, KernelUse};
pub use interpreter::Interpreter;
pub use syntax::Sentences;

/// Runs the manual's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../docs/j.md")]
struct Manual;
