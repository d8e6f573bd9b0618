//! Facts about loops and nests. It imports no pass, and builds no IR.

mod accesses;
mod affine;
mod bounds;
#[cfg(test)]
mod brute_force;
mod calls;
mod cells;
mod chains;
pub mod cost;
mod dependence;
mod divergence;
mod exits;
mod footprints;
mod length;
mod limit;
mod local;
mod loops;
mod nest;
mod obstacle;
pub mod order;
mod packed;
mod plan;
mod polynomial;
pub mod proof;
pub mod recurrences;
mod roles;
mod rows;
mod survey;
mod target;
mod views;
mod walks;

pub use accesses::{
    Access, Reach, array_bytes, has_extent, has_writes, length_of, length_param, may_write, parts_of_a_word,
};
pub use affine::{Affine, index_parts, negated};
pub use bounds::{Bounds, Span};
pub use calls::{LIMIT_IN_LOOP, is_deferred, is_reducer};
pub use cells::{Cell, Watchers, find_cells};
pub use chains::{Chain, Term};
pub use dependence::{Among, Distance, conflicts, distance};
pub use divergence::{Divergence, Uniformity};
pub use exits::{Test, follow_failure, head_tests};
pub use footprints::{Equalities, Footprint};
pub use length::Length;
pub use limit::{LimitCheck, MAX_OFFSET};
pub use local::Local;
pub use loops::{
    constant_trips, find_loops, has_loops, has_parallel_loop, has_unit_step, is_large_nest, is_loop, is_open_for,
    is_parallel, jumps_out, nesting,
};
pub use nest::{Level, Nest};
pub use obstacle::{Obstacle, find_obstacle};
pub use packed::Packed;
pub use plan::{Hoisting, Plan, Site};
pub use polynomial::gcd;
pub use roles::{Assumption, MAX_FIELDS, Role, Scan};
pub use rows::{Handover, handovers, split_after_loops};
pub use survey::Survey;
pub use target::{fusion, has_byte_dots, is_division, is_lane_by_lane, lane_in_memory, square_side, without_addend};
pub use walks::{Walk, Walks};
