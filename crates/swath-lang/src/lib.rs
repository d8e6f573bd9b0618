//! Swath's front end: parser, type checker, diagnostics, lowering to IR, and the standard library.
//!
//! This crate is internal to Swath and promises no compatibility. It knows neither passes nor encodings, and reads no
//! files. Start at [`Program`].

mod associated;
mod bitcode;
pub mod build;
mod builtin;
mod check;
mod constant;
mod diagnostic;
mod hints;
mod interface;
mod library;
mod lower;
mod math;
mod memory;
mod mentions;
mod names;
mod origin;
mod program;
mod scalar;
mod session;
mod signature;
mod source;
mod substitute;
mod syntax;
mod tree;
mod types;
mod unit;

pub use bitcode::{Preset, Wanted};
pub use diagnostic::{Diagnostic, Severity};
pub use interface::{
    Access, Argument, Attribute, Declaration, DeclaredParameter, DeclaredSubstitute, Extern, HostType, Lowered,
    Parameter, Request, Returned, Signature, Slot,
};
pub use memory::Layout;
pub use origin::Origin;
pub use program::{Loader, Program};
pub use scalar::Scalar;
pub use session::STACK_BYTES;
pub use source::{Location, Source};
