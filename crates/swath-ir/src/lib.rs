//! Swath's intermediate representation: SSA with structured control flow, and the meaning of each operation.
//!
//! This crate is internal to Swath and promises no compatibility. It knows neither source syntax nor instruction sets.

mod address;
pub mod bitcode;
mod builder;
mod escapes;
pub mod eval;
mod flags;
mod fold;
mod function;
mod half;
mod interpret;
mod links;
mod module;
mod op;
mod polls;
mod range;
mod room;
mod substitute;
mod text;
mod trap;
mod types;
mod uses;
mod verify;

pub use address::{Extent, Root};
pub use builder::{Builder, Counting, Folding, Fusion, Values, Variable, map_values};
pub use flags::Flags;
pub use function::{Attributes, Demand, ForLoop, Function, Hints, Inst, Intrinsic, List, Node, Pos, Value};
pub use half::Half;
pub use interpret::{Argument, Buffer, Host, Settings, Stop, interpret, interpret_metered};
pub use links::verify_links;
pub use module::{Binding, Error, FuncId, MathKey, Module, Table, TableId};
pub use op::{Class, Effect, Level, MathFn, Op, Retyped, Rule};
pub use range::Range;
pub use room::Room;
pub use substitute::{Condition, Substitute};
pub use text::{Line, parse};
pub use trap::{Cause, Explanation, MAX_DETAILS, PRINT, Printer, Reason, TrapKind, format_message};
pub use types::{Elem, Type};
pub use uses::Uses;
pub use verify::{Stage, verify, verify_function};
