//! An embeddable JIT compiler for portable SIMD.
//!
//! Parse a [`Module`], take a [`Function`] from it, bind what is known, and compile a [`Kernel`]:
//!
//! ```
//! let module = swath::Module::parse(
//!     "fn fold<T>(xs: &[T], op: fn(T, T) -> T) -> T {
//!         let mut acc = splat(identity(op));
//!         for i in (0..xs.len()).step_by(lanes::<T>()) {
//!             acc = op(acc, load_or(xs, i, identity(op)));
//!         }
//!         reduce(acc, op)
//!     }",
//! )?;
//! let xs: &[f32] = &[1.5, 7.0, -2.0];
//! let kernel = module.function("fold")?.bind("op", "max")?.infer(&xs)?.compile()?;
//! let largest: f32 = kernel.call(xs)?;
//! assert_eq!(largest, 7.0);
//! # Ok::<(), swath::Error>(())
//! ```
//!
//! Argument types are checked, every access is checked, and a trap is an [`Error`] with a source position. Kernels are
//! `Send + Sync`, and free their code when the last clone is dropped.
//!
//! | to | use |
//! | --- | --- |
//! | pass arrays of any rank, and structs | [`View`], [`Array`], [`record!`] |
//! | choose the CPU, or the interpreter | [`Target`], [`Options`] |
//! | compile each kernel once | [`Cache`] |
//! | generate kernels without writing source | [`builder`] |
//! | choose the threads of `#[parallel]` loops | [`Threads`] |
//! | run on a GPU | [`Target::opencl`], and the module `opencl` |
//! | let kernels call Rust | [`Module::define`] |
//! | see what the compiler did | [`Function::explain`], [`Function::ir`], [`Function::assembly`] |
//! | ship kernels without their source | [`Module::to_bitcode`], [`Module::from_bitcode`] |
//! | link ahead of time | [`Object`] |
//!
//! Machine code runs on Linux (x86-64, AArch64 and ARMv7), macOS and Windows (x86-64). Elsewhere [`Target::native`] is
//! the interpreter.
//!
//! # Features
//!
//! | feature | gives | default |
//! | --- | --- | --- |
//! | `listing` | [`Function::assembly`], with a disassembler | on |
//! | `ndarray` | the arrays of the crate `ndarray` as arguments | off |
//! | `object` | [`Object`] | on |
//! | `opencl` | the target `opencl`, whose driver is loaded at run time | off |
//!
//! # Compatibility
//!
//! What is documented here stays as it is, and bitcode stays readable. A release may add items, and fields and variants
//! to what is `#[non_exhaustive]`. It may also change the wording of messages and listings, the names of passes, and the
//! machine code. The traits are sealed: only this crate implements them.

#![deny(missing_docs, missing_debug_implementations)]

mod arguments;
mod arrays;
mod binding;
mod bitcode;
pub mod builder;
mod cache;
mod canceller;
mod error;
mod flatten;
mod function;
mod host;
mod inspect;
mod kernel;
mod module;
#[cfg(feature = "object")]
mod object;
#[cfg_attr(not(feature = "opencl"), path = "no_device.rs")]
mod on_device;
#[cfg(feature = "opencl")]
pub mod opencl;
mod options;
mod perf;
mod pipeline;
mod results;
mod runtime;
mod scalar;
mod signature;
mod target;
mod threads;
mod ty;
mod width;

pub use arguments::{Arg, Arguments};
pub use arrays::{Array, Complex, DynamicArray, Field, Item, ItemType, Record, Strides, View, ViewMut};
pub use binding::Binding;
pub use cache::Cache;
pub use canceller::Canceller;
pub use error::{Diagnostic, Error, ErrorKind, Location, Result, Trap};
pub use function::{Attribute, Function};
#[doc(no_inline)]
pub use half::{bf16, f16};
pub use host::HostFunction;
pub use inspect::{Line, Listing};
pub use kernel::Kernel;
pub use module::{Module, Substitute};
#[cfg(feature = "object")]
pub use object::{Object, System};
pub use options::Options;
pub use results::{Output, Results, Values};
pub use runtime::with_default_float_mode;
pub use scalar::{Element, Scalar, Value};
pub use signature::{Parameter, Signature};
pub use target::Target;
pub use threads::Threads;
pub use ty::Type;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../docs/builder.md")]
struct BuilderGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/bitcode.md")]
struct BitcodeManual;

#[cfg(all(doctest, feature = "opencl"))]
#[doc = include_str!("../docs/opencl.md")]
struct OpenClGuide;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
