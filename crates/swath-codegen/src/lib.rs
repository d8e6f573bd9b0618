//! The machine-code back ends of the Swath compiler (internal).
