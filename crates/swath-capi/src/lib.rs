//! `libswath`, the C interface. It uses only the public `swath` crate.
//!
//! `include/swath.h` is generated from these files, comments included; see `header.rs`. Every exported function has the
//! same safety contract, which the header opens with: each pointer is null or valid, and a handle is not freed or
//! changed while another call uses it. `boundary` turns the nulls, and panics, into errors.

#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;
mod call;
mod canceller;
mod error;
mod function;
#[cfg(test)]
mod header;
mod host;
mod kernel;
mod module;
mod overlap;
mod process;
