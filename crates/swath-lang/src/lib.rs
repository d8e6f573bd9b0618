//! The front end of the Swath compiler (internal).
