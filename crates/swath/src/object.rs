//! Object files.

/// An object file.
pub struct Object;
