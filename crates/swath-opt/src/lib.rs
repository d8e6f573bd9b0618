//! The passes of the Swath compiler (internal).
