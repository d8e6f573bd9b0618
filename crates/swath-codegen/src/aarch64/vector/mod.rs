//! The encodings of NEON instructions, without their registers. `swath-target` has the opcodes; this fills in the
//! fields.

#[cfg(all(test, feature = "listing"))]
mod tests;

use swath_target::arm::Form;
use swath_target::arm::Native::{self, *};

/// What the manual writes as `.4s` or `.8b`. Where operands differ in width, it is the narrower that counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrangement {
    pub lane_bytes: u32,
    /// The `Q` bit: all 128 bits take part, or of narrow operands the upper 64.
    pub is_whole: bool,
}

impl Arrangement {
    pub const DOUBLES: Arrangement = Arrangement { lane_bytes: 8, is_whole: true };

    const fn q(self) -> u32 {
        (self.is_whole as u32) << 30
    }

    const fn size(self) -> u32 {
        self.lane_bytes.ilog2()
    }

    /// The `imm5` field, in its place.
    const fn lane(self, lane: u32) -> u32 {
        ((2 * lane + 1) * self.lane_bytes) << 16
    }
}

/// For `tbl` and `tbx` the immediate is one less than the number of tables.
pub fn encode(native: Native, lanes: Arrangement, immediate: u8) -> u32 {
    let (row, immediate, width) = (native.row(), u32::from(immediate), 8 * lanes.lane_bytes);
    let fields = match (row.form, native) {
        (Form::Bytes | Form::Quads, _) => 0,
        (_, Fcvtl | Fcvtn) => (lanes.size() - 1) << 22,
        (Form::Float, _) => (lanes.size() & 1) << 22,
        (Form::Same | Form::Long | Form::Wide | Form::Narrow | Form::Pairs | Form::Across, _) => lanes.size() << 22,
        (Form::ShiftLeft | Form::ShiftLong, _) => (width + immediate) << 16,
        (Form::ShiftRight | Form::ShiftNarrow, _) => (2 * width - immediate) << 16,
        (Form::Table, _) => immediate << 13,
        (_, Ext) => immediate << 11,
        (_, Dup) => lanes.lane(immediate),
        (_, Ins) => lanes.lane(immediate % 16) | (immediate / 16 * lanes.lane_bytes) << 11,
        (Form::Special, _) => return row.opcode,
    };
    row.opcode | lanes.q() | fields
}

/// The products whose last operand can be one lane, with the opcodes of those forms.
const BY_ELEMENT: [(Native, u32); 14] = [
    (Fmul, 0x0F00_9000),
    (Fmla, 0x0F00_1000),
    (Fmls, 0x0F00_5000),
    (Mul, 0x0F00_8000),
    (Mla, 0x2F00_0000),
    (Mls, 0x2F00_4000),
    (Sqdmulh, 0x0F00_C000),
    (Sqrdmulh, 0x0F00_D000),
    (Smull, 0x0F00_A000),
    (Umull, 0x2F00_A000),
    (Smlal, 0x0F00_2000),
    (Umlal, 0x2F00_2000),
    (Smlsl, 0x0F00_6000),
    (Umlsl, 0x2F00_6000),
];

/// `native` with `lane` of its last operand in every lane. With 16-bit lanes that must be one of the low registers.
pub fn by_element(native: Native, lanes: Arrangement, lane: u32) -> Option<u32> {
    let &(_, opcode) = BY_ELEMENT.iter().find(|row| row.0 == native && lanes.lane_bytes > 1)?;
    let half_words = lane * lanes.lane_bytes / 2;
    Some(opcode | lanes.q() | lanes.size() << 22 | (half_words >> 2) << 11 | (half_words & 3) << 20)
}

/// `dup` from a general register.
pub const fn splat(lanes: Arrangement) -> u32 {
    0x0E00_0C00 | lanes.q() | lanes.lane(0)
}

/// `ins` from a general register.
pub const fn insert(lanes: Arrangement, lane: u32) -> u32 {
    0x4E00_1C00 | lanes.lane(lane)
}

/// `umov`, to a general register.
pub const fn extract_integer(lanes: Arrangement, lane: u32) -> u32 {
    0x0E00_3C00 | (lanes.lane_bytes / 8) << 30 | lanes.lane(lane)
}

/// `dup`, to a scalar in a vector register.
pub const fn extract_float(lanes: Arrangement, lane: u32) -> u32 {
    0x5E00_0400 | lanes.lane(lane)
}

/// `ld1r`.
pub const fn load_splat(lanes: Arrangement) -> u32 {
    0x0D40_C000 | lanes.q() | lanes.size() << 10
}

/// `ld1` of one lane.
pub const fn load_lane(lanes: Arrangement, lane: u32) -> u32 {
    let offset = lane * lanes.lane_bytes;
    0x0D40_0000 | [0, 0x4000, 0x8000, 0x8400][lanes.size() as usize] | (offset / 8) << 30 | (offset % 8) << 10
}

/// `st2`, `st3` or `st4`.
pub const fn store_records(lanes: Arrangement, fields: u32) -> u32 {
    0x0C00_0000 | lanes.q() | (4 - fields) << 14 | lanes.size() << 10
}

/// `ld2`, `ld3` or `ld4`.
pub const fn load_records(lanes: Arrangement, fields: u32) -> u32 {
    store_records(lanes, fields) | 1 << 22
}
