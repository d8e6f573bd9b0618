//! The command line of Swath, a JIT compiler for portable SIMD.
