//! Why a call can end early, and the numbers that explain it.
//!
//! ```text
//! v3: bool = lt_u v1, v2
//! check out_of_range index v3, v1, v2      out of range: the index is 7, but the length is 5
//! ```
//!
//! The operands after the condition, like all those of a `trap`, are its *details*. They decide nothing, and only the
//! way to the trap reads them. The [`Reason`] says what they mean. A pass that cannot keep them true leaves them out.

mod message;

pub use message::{PRINT, Printer, format_message};

use crate::{Builder, Elem, Function, Inst, Module, Op, TableId, Type, Value, Values};
use std::{fmt, sync::Arc};

/// The most details of one trap.
pub const MAX_DETAILS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrapKind {
    OutOfRange,
    DivisionByZero,
    AssertionFailed,
    OverlappingSlices,
    StackExhausted,
    /// A host function failed or panicked.
    HostFailed,
    /// The host has stopped the call.
    Cancelled,
    OutOfMemory,
}

impl TrapKind {
    pub const ALL: [TrapKind; 8] = {
        use TrapKind::*;
        [
            OutOfRange,
            DivisionByZero,
            AssertionFailed,
            OverlappingSlices,
            StackExhausted,
            HostFailed,
            Cancelled,
            OutOfMemory,
        ]
    };

    pub const fn message(self) -> &'static str {
        match self {
            TrapKind::OutOfRange => "out of range",
            TrapKind::DivisionByZero => "division by zero",
            TrapKind::AssertionFailed => "assertion failed",
            TrapKind::OverlappingSlices => "overlapping slices",
            TrapKind::StackExhausted => "stack exhausted",
            TrapKind::HostFailed => "host function failed",
            TrapKind::Cancelled => "cancelled",
            TrapKind::OutOfMemory => "out of memory",
        }
    }
}

/// What the details of a trap mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reason {
    /// There are none.
    #[default]
    Unknown,
    /// `(index, length)`, for an access to this many elements from that index on.
    Index { width: u8 },
    /// `(index, length)` on this axis of an array.
    Axis(u8),
    /// `(start, end)` of a range that runs backward.
    RangeStart,
    /// `(end, length)` of a range that is too long.
    RangeEnd,
    /// `(found, wanted)`: two lengths that differ.
    Length,
    /// The values for the text in this table, which [`format_message`] describes.
    Message(TableId),
}

/// The immediate of a `check` or `trap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub kind: TrapKind,
    pub reason: Reason,
    /// Not 0 where one check stands for those of many iterations. The first detail is then that of the first iteration,
    /// and grows by this much in each. Which one fails is worked out after the trap, so the check need not know.
    pub stride: i32,
}

impl Reason {
    /// Of a check of one element.
    pub const INDEX: Reason = Reason::Index { width: 1 };

    /// What the text form calls each of the `parts`.
    pub(crate) const NAMES: [&str; 7] = ["", "index", "axis", "range_start", "range_end", "length", "message"];

    /// The variant's number, which bitcode relies on, and its field.
    pub(crate) const fn parts(self) -> (u8, u32) {
        match self {
            Reason::Unknown => (0, 0),
            Reason::Index { width } => (1, width as u32),
            Reason::Axis(axis) => (2, axis as u32),
            Reason::RangeStart => (3, 0),
            Reason::RangeEnd => (4, 0),
            Reason::Length => (5, 0),
            Reason::Message(table) => (6, table.0),
        }
    }

    pub(crate) fn from_parts(number: u8, field: u32) -> Option<Reason> {
        let reason = match number {
            0 => Reason::Unknown,
            1 => Reason::Index { width: field as u8 },
            2 => Reason::Axis(field as u8),
            3 => Reason::RangeStart,
            4 => Reason::RangeEnd,
            5 => Reason::Length,
            _ => Reason::Message(TableId(field)),
        };
        (reason.parts() == (number, field)).then_some(reason)
    }
}

impl From<TrapKind> for Cause {
    fn from(kind: TrapKind) -> Cause {
        Cause { kind, reason: Reason::Unknown, stride: 0 }
    }
}

impl Cause {
    pub const fn out_of_range(reason: Reason) -> Cause {
        Cause { kind: TrapKind::OutOfRange, reason, stride: 0 }
    }

    pub const fn assertion(message: TableId) -> Cause {
        Cause { kind: TrapKind::AssertionFailed, reason: Reason::Message(message), stride: 0 }
    }

    /// For one check in place of many, whose first detail grows by `stride` from each to the next.
    pub fn repeated(self, stride: i64) -> Option<Cause> {
        let has_limit =
            matches!(self.reason, Reason::Index { .. } | Reason::Axis(_) | Reason::RangeStart | Reason::RangeEnd);
        (has_limit && self.stride == 0).then_some(Cause { stride: stride.try_into().ok()?, ..self })
    }

    /// A byte each for the kind, the reason and a small field. The upper half is the stride, or a message's table.
    pub(crate) fn imm(self) -> u64 {
        let (number, field) = self.reason.parts();
        let (small, large) =
            if let Reason::Message(_) = self.reason { (0, field) } else { (field, self.stride as u32) };
        self.kind as u64 | u64::from(number) << 8 | u64::from(small) << 16 | u64::from(large) << 32
    }

    pub(crate) fn from_imm(imm: u64) -> Option<Cause> {
        let (kind, number, large) = (*TrapKind::ALL.get(imm as u8 as usize)?, (imm >> 8) as u8, (imm >> 32) as u32);
        Some(match Reason::from_parts(number, large) {
            Some(reason @ Reason::Message(_)) => Cause { kind, reason, stride: 0 },
            _ => Cause { kind, reason: Reason::from_parts(number, (imm >> 16) as u8 as u32)?, stride: large as i32 },
        })
    }

    /// Whether it can have details of these types.
    pub(crate) fn accepts(self, details: &[Type], module: &Module) -> bool {
        let are_integers = details.iter().all(|ty| ty.is_scalar() && !ty.is_float());
        are_integers
            && match self.reason {
                Reason::Unknown => details.is_empty(),
                Reason::Message(text) => {
                    let table = module.tables.get(text.0 as usize);
                    details.len() <= MAX_DETAILS && table.is_some_and(|table| table.elem == Elem::I8)
                }
                _ => details.len() == 2,
            }
    }
}

impl Inst {
    /// Of a `check` or `trap`.
    pub fn cause(&self) -> Cause {
        Cause::from_imm(self.imm).expect("the verifier has checked the immediate")
    }

    pub const fn trap_kind(&self) -> TrapKind {
        TrapKind::ALL[self.imm as u8 as usize]
    }
}

impl Function {
    /// The details of a `check` or `trap`.
    #[inline]
    pub fn details(&self, value: Value) -> &[Value] {
        &self.args(value)[usize::from(self.op(value) == Op::Check)..]
    }

    /// What must hold, if `value` is a `check`.
    #[inline]
    pub fn checked(&self, value: Value) -> Option<Value> {
        (self.op(value) == Op::Check).then(|| self.arg(value, 0))
    }
}

impl Builder<'_> {
    /// Traps unless `holds`.
    pub fn check(&mut self, holds: Value, kind: TrapKind) {
        self.check_with(holds, kind.into(), &[]);
    }

    pub fn check_with(&mut self, holds: Value, cause: Cause, details: &[Value]) {
        let mut args = Values::from_slice(&[holds]);
        args.extend_from_slice(details);
        self.emit(Op::Check, Type::VOID, &args, cause.imm());
    }

    /// Traps unless `index < length`.
    pub fn check_index(&mut self, index: Value, length: Value) {
        self.check_range(Op::LtU, index, length, Reason::INDEX);
    }

    /// The same, for one axis of an array.
    pub fn check_axis(&mut self, index: Value, length: Value, axis: u8) {
        self.check_range(Op::LtU, index, length, Reason::Axis(axis));
    }

    /// Traps unless `x` and `y` pass the comparison `test`, with those two as the details.
    pub fn check_range(&mut self, test: Op, x: Value, y: Value, reason: Reason) {
        let holds = self.binary(test, x, y);
        self.check_with(holds, Cause::out_of_range(reason), &[x, y]);
    }

    pub fn trap(&mut self, kind: TrapKind) {
        self.trap_with(kind.into(), &[]);
    }

    pub fn trap_with(&mut self, cause: Cause, details: &[Value]) {
        self.terminate(Op::Trap, details, cause.imm());
    }
}

/// What a trap that has happened says besides its kind. Making one allocates nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    reason: Reason,
    values: [u64; MAX_DETAILS],
    /// How many of `values` are known.
    count: u8,
    text: Option<Arc<[u8]>>,
}

impl Explanation {
    /// `text` is the content of a message's table. `values` are the details, zero-extended, or none if they were lost.
    pub fn new(cause: Cause, text: Option<Arc<[u8]>>, values: &[u64]) -> Explanation {
        let mut own = Explanation { reason: cause.reason, text, count: values.len() as u8, ..Explanation::default() };
        own.values[..values.len()].copy_from_slice(values);
        match (cause.reason, values) {
            (Reason::Message(_), _) | (Reason::Length, [_, _, ..]) => {}
            (_, &[first, limit, ..]) if let Some(failing) = first_failing(cause, first, limit) => {
                own.values[0] = failing
            }
            _ => return Explanation::default(),
        }
        own
    }

    /// For the `check` or `trap` `inst` of `module`.
    pub fn of(inst: &Inst, module: &Module, values: &[u64]) -> Explanation {
        Explanation::new(inst.cause(), module.message(inst.cause()), values)
    }

    pub fn is_empty(&self) -> bool {
        self.reason == Reason::Unknown
    }

    /// The index, or the end of a range, that lay outside, and the length.
    pub fn index_and_length(&self) -> Option<(u64, u64)> {
        let has_both = matches!(self.reason, Reason::Index { .. } | Reason::Axis(_) | Reason::RangeEnd);
        has_both.then_some((self.values[0], self.values[1]))
    }
}

impl Module {
    /// The text of a cause that has one.
    pub fn message(&self, cause: Cause) -> Option<Arc<[u8]>> {
        if let Reason::Message(table) = cause.reason { Some(self[table].bytes.clone()) } else { None }
    }
}

/// The first of `first`, `first + stride` and so on that does not keep to `limit`. Of an access to several elements, it
/// is the first element outside. So for 8 lanes at 0, 8, 16 and so on, in a slice of 20, it is 20.
fn first_failing(cause: Cause, first: u64, limit: u64) -> Option<u64> {
    let width = match cause.reason {
        Reason::Index { width } => width.into(),
        Reason::Axis(_) => 1,
        _ => 0,
    };
    // Exactly the values below this pass.
    let (passing, pace) = (limit.saturating_add(1).saturating_sub(width), u64::from(cause.stride.unsigned_abs()));
    let failing = match cause.stride {
        _ if first >= passing => first,
        0 => return None,
        1.. => first.checked_add((passing - first).checked_next_multiple_of(pace)?)?,
        ..0 => (first % pace).wrapping_sub(pace),
    };
    Some(failing.max(limit))
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (x, y) = (Position(self.values[0]), Position(self.values[1]));
        match self.reason {
            Reason::Unknown => Ok(()),
            Reason::Index { .. } => write!(f, "the index is {x}, but the length is {y}"),
            Reason::Axis(axis) => write!(f, "the index on axis {axis} is {x}, but the length is {y}"),
            Reason::RangeStart => write!(f, "the range starts at {x}, but ends at {y}"),
            Reason::RangeEnd => write!(f, "the range ends at {x}, but the length is {y}"),
            Reason::Length => write!(f, "the length is {x}, but must be {y}"),
            Reason::Message(_) => {
                format_message(f, self.text.as_deref().unwrap_or_default(), &self.values[..self.count.into()])
            }
        }
    }
}

/// An index. One that has wrapped around below 0 is shown as the negative number too.
struct Position(u64);

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A 32-bit `usize` may have been extended in either way.
        let narrow = self.0 as isize;
        let is_narrow = self.0 == narrow as u64 || self.0 == narrow as usize as u64;
        match if is_narrow { (narrow as usize as u64, narrow as i64) } else { (self.0, self.0.cast_signed()) } {
            (index, signed @ -0xffff_ffff..0) => write!(f, "{index} ({signed})"),
            (index, _) => write!(f, "{index}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_failing_element_is_the_one_that_a_loop_would_meet() {
        for (first, length, width, stride) in (0..12u64).flat_map(|first| {
            (0..12u64).flat_map(move |length| {
                (1..5u8).flat_map(move |width| [-3, -1, 1, 2, 5].map(|stride| (first, length, width, stride)))
            })
        }) {
            let starts = std::iter::successors(Some(first), |start| Some(start.wrapping_add_signed(stride)));
            let mut elements = starts.flat_map(|start| (0..width.into()).map(move |lane| start.wrapping_add(lane)));
            let cause = Cause::out_of_range(Reason::Index { width }).repeated(stride).unwrap();
            assert_eq!(first_failing(cause, first, length), elements.find(|&index| index >= length));
            assert_eq!(Cause::from_imm(cause.imm()), Some(cause));
        }
    }
}
