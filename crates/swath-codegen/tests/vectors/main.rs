//! Every vector operation, type and lane count, executed on every target and compared with the interpreter.
//!
//! A run takes a seeded sample; `SWATH_FULL=1` takes everything. `SWATH_CASE` keeps the cases whose name holds its
//! text, and `SWATH_TARGET` keeps one target. Code for a target that this CPU lacks is compiled and decoded, and
//! with `SWATH_EMULATE=1` run under `tools/run-avx512`. ARM code runs under qemu.
//! `SWATH_SHOW=1` prints each case's IR and code.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod decode;
mod fusion;
mod guarded;
mod harness;
mod inputs;
mod job;
mod lanewise;
mod memory;
mod movement;
mod qemu;
