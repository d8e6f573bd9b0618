//! The passes of the Swath compiler (internal).
pub mod legalize;
