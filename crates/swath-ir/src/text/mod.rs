//! The text form of IR. What is printed parses back, so any dump can become a test.
//!
//! ```text
//! fn @sum(v0: &i32) -> i32 {
//!   v1: i64 = len v0
//!   v2: i32 = const 0
//!   v3: i64 = const 0
//!   v4: i64 = const 1
//!   v5: i32 = for 'a0 (v6: i64, v7: i32) v3, v1, v4, v2 {
//!     v8: i32 = load v0, v6
//!     v9: i32 = add v7, v8
//!     continue 'a0 v9
//!   }
//!   return v5
//! }
//! ```
//!
//! An instruction is its results, its operation, `[flags]`, its immediate, and its operands. Positions are left out.

mod parse;
mod print;

pub use parse::parse;
pub use print::Line;
