//! An embeddable JIT compiler for portable SIMD.
