//! Swath's front end: parser, type checker, diagnostics, lowering to IR, and the standard library.
//!
//! This crate is internal to Swath and promises no compatibility. It knows neither passes nor encodings, and reads no
//! files. Start at [`Program`].
#![allow(dead_code)]

mod diagnostic;
mod interface;
mod program;
mod scalar;
mod source;

pub use diagnostic::{Diagnostic, Severity};
pub use interface::{
    Argument, Attribute, Declaration, DeclaredParameter, DeclaredSubstitute, Extern, HostType, Lowered, Parameter,
    Request, Signature, Slot,
};
pub use program::{Loader, Program};
pub use scalar::Scalar;
pub use source::{Location, Source};
