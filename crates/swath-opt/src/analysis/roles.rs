//! What the analysis of a loop tells the code that rebuilds it: a role for each instruction, and what may be assumed.

use swath_ir::Value;

/// The widest record that is read or written whole and then shuffled.
pub const MAX_FIELDS: i64 = 4;

/// What the analysis of a loop has found out about one of its instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// Done ahead of the loop, or known to hold in the widened iterations.
    Dropped,
    /// A conditional access whose inactive lanes lie inside the object too.
    Inside,
    /// A strided read. The elements this far before and after it are read in each iteration too.
    Strided { before: u8, after: u8 },
    /// A strided write to a record that is written whole. Each of its `fields` has a write, or else a read whose lanes
    /// go back. All wait for the one that `is_last`.
    Field { fields: [Value; MAX_FIELDS as usize], is_last: bool },
    /// One of the reads, or of the writes, that reach `side` neighbouring `columns` of a matrix, while the lanes walk down
    /// its rows. The one that `is_due` makes them all.
    Block { columns: [Value; 4], side: u8, is_due: bool },
    /// A write at a cursor, which moves on if the write happens, or else where `keep` holds. If it
    /// `has_room`, the loop tests the room in its slice.
    Packed { keep: Value, has_room: bool },
    /// A write that waits until the end of the body, and for those of a lower rank.
    Late { rank: u8 },
    /// A `select` or jump whose active lanes the loop wants to know.
    Watched,
}

/// How the next value of a parameter follows from the parameter itself.
#[derive(Clone, Copy)]
pub enum Scan {
    Step(ScanStep),
    /// By sums and minima: see `MinPlus`.
    MinPlus,
}

/// `next = if condition { op(param, operand) } else { param }`, with the instruction `step` for the `op`.
#[derive(Clone, Copy)]
pub struct ScanStep {
    pub step: Value,
    pub operand: Value,
    pub condition: Option<(Value, bool)>,
}

#[derive(Clone, Copy)]
pub enum Assumption {
    /// `(index >> shift) + margin < bound`, which `subject` needs.
    Below { subject: Value, index: Value, bound: Value, margin: i64, shift: u64 },
    /// `index` is too small for `subject` to see it wrap.
    Small { subject: Value, index: Value },
    /// `greatest`, the most that the index of `subject` can be, is below `bound`.
    Covered { subject: Value, greatest: u64, bound: Value },
    /// `index < bound` in all iterations, where `index` moves by a stride that is known only at run time.
    Scaled { subject: Value, index: Value, bound: Value },
    /// An access lies inside its object, whether it is reached or not.
    Inside(Value),
    /// The operand of an extension has not wrapped.
    Unwrapped(Value),
    /// Two accesses with one stride: the later never meets what the earlier reaches fewer than a vector of iterations
    /// on. If `both_ways`, nor the other way round.
    Behind { earlier: Value, later: Value, both_ways: bool },
    /// Two accesses reach no element in common.
    Apart(Value, Value),
    /// The distance fits 32 bits.
    Short,
}

impl Assumption {
    /// The instruction that it makes needless.
    pub fn subject(&self) -> Option<Value> {
        match *self {
            Assumption::Below { subject, .. }
            | Assumption::Small { subject, .. }
            | Assumption::Covered { subject, .. }
            | Assumption::Scaled { subject, .. } => Some(subject),
            _ => None,
        }
    }
}
