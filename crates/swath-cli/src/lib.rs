//! The command line of Swath, a JIT compiler for portable SIMD.
pub mod data;
