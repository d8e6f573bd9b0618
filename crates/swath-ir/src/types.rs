//! The types of values. Integers have no sign: operations have one.

use std::fmt;

/// What one lane, or one element of a slice, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Elem {
    /// 0 or 1. In memory it takes a byte, and any byte but 0 reads as 1.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Elem {
    pub const ALL: [Elem; 7] = [Elem::Bool, Elem::I8, Elem::I16, Elem::I32, Elem::I64, Elem::F32, Elem::F64];

    /// The narrowest integer of at least `bits` bits.
    #[inline]
    pub const fn int(bits: u32) -> Elem {
        match bits {
            ..=8 => Elem::I8,
            9..=16 => Elem::I16,
            17..=32 => Elem::I32,
            _ => Elem::I64,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        [1, 8, 16, 32, 64, 32, 64][self as usize]
    }

    /// The size in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// A lane with every bit set. Lanes are kept zero-extended in a `u64`.
    #[inline]
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Reads a lane as a signed number.
    #[inline]
    pub const fn signed(self, lane: u64) -> i64 {
        let unused = 64 - self.bits();
        (lane << unused) as i64 >> unused
    }

    /// The lane of this float type that is nearest to `number`.
    pub const fn float_lane(self, number: f64) -> u64 {
        if matches!(self, Elem::F32) { (number as f32).to_bits() as u64 } else { number.to_bits() }
    }

    /// Reads a lane of this float type, exactly.
    pub const fn float(self, lane: u64) -> f64 {
        if matches!(self, Elem::F32) { f32::from_bits(lane as u32) as f64 } else { f64::from_bits(lane) }
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Elem::I8 | Elem::I16 | Elem::I32 | Elem::I64)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Elem::F32 | Elem::F64)
    }

    pub const fn name(self) -> &'static str {
        ["bool", "i8", "i16", "i32", "i64", "f32", "f64"][self as usize]
    }
}

/// Lanes of an element (a scalar is one lane), a slice, a pointer, a function value, or nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    elem: Elem,
    /// The logarithm of the lane count, or one of the constants below.
    form: u8,
}

const SLICE: u8 = 16;
const SLICE_MUT: u8 = 17;
const POINTER: u8 = 18;
const POINTER_MUT: u8 = 19;
const FUNC: u8 = 20;
const VOID: u8 = 21;
const ROWS: u8 = 22;
const ROWS_MUT: u8 = 23;
const OWNED: u8 = 24;

/// How the forms without lanes are spelled, before their element. Of two that start alike, the longer comes first.
const PREFIXES: [(&str, u8); 7] = [
    ("&mut.rows.", ROWS_MUT),
    ("&mut.", SLICE_MUT),
    ("&own.", OWNED),
    ("&rows.", ROWS),
    ("&", SLICE),
    ("*mut.", POINTER_MUT),
    ("*", POINTER),
];

impl Type {
    /// The most lanes in input IR.
    pub const MAX_INPUT_LANES: u32 = 64;
    /// The most lanes in lowered IR: the vectorizer unrolls by choosing a type that spans several registers.
    pub const MAX_LANES: u32 = 256;

    pub const BOOL: Type = Type::scalar(Elem::Bool);
    pub const I8: Type = Type::scalar(Elem::I8);
    pub const I16: Type = Type::scalar(Elem::I16);
    pub const I32: Type = Type::scalar(Elem::I32);
    pub const I64: Type = Type::scalar(Elem::I64);
    pub const F32: Type = Type::scalar(Elem::F32);
    pub const F64: Type = Type::scalar(Elem::F64);
    /// A function value. Its signature is checked when a call of it is resolved.
    pub const FUNC: Type = Type { elem: Elem::Bool, form: FUNC };
    pub const VOID: Type = Type { elem: Elem::Bool, form: VOID };

    #[inline]
    pub const fn scalar(elem: Elem) -> Type {
        Type { elem, form: 0 }
    }

    #[inline]
    pub const fn vector(elem: Elem, lanes: u32) -> Type {
        debug_assert!(lanes.is_power_of_two() && lanes <= Type::MAX_LANES);
        Type { elem, form: lanes.trailing_zeros() as u8 }
    }

    /// An opaque, checked view of memory. Input IR only.
    pub const fn slice(elem: Elem, mutable: bool) -> Type {
        Type { elem, form: SLICE + mutable as u8 }
    }

    /// A slice of slices. Input IR only.
    pub const fn rows(elem: Elem, mutable: bool) -> Type {
        Type { elem, form: ROWS + mutable as u8 }
    }

    /// A mutable slice that is all of what one `allocate` gave, and so may outlive any region. Input IR only.
    pub const fn owned(elem: Elem) -> Type {
        Type { elem, form: OWNED }
    }

    /// An address. Lowered IR only. Nothing writes the memory behind a parameter that is not `mutable`.
    pub const fn pointer(elem: Elem, mutable: bool) -> Type {
        Type { elem, form: POINTER + mutable as u8 }
    }

    #[inline]
    pub const fn elem(self) -> Elem {
        self.elem
    }

    /// The lane count; 1 for all that is not a vector.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.has_lanes() { 1 << self.form } else { 1 }
    }

    /// Whether this is a scalar or a vector.
    #[inline]
    pub const fn has_lanes(self) -> bool {
        self.form < SLICE
    }

    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.form == 0
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.form > 0 && self.has_lanes()
    }

    /// Whether it is any kind of slice: plain, owned, or of rows.
    pub const fn is_slice(self) -> bool {
        matches!(self.form, SLICE | SLICE_MUT | ROWS | ROWS_MUT | OWNED)
    }

    pub const fn is_rows(self) -> bool {
        matches!(self.form, ROWS | ROWS_MUT)
    }

    pub const fn is_owned(self) -> bool {
        self.form == OWNED
    }

    #[inline]
    pub const fn is_pointer(self) -> bool {
        matches!(self.form, POINTER | POINTER_MUT)
    }

    pub const fn is_mutable(self) -> bool {
        matches!(self.form, SLICE_MUT | POINTER_MUT | ROWS_MUT | OWNED)
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        self.has_lanes() && self.elem.is_int()
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self.has_lanes() && self.elem.is_float()
    }

    #[inline]
    pub const fn is_bool(self) -> bool {
        self.has_lanes() && matches!(self.elem, Elem::Bool)
    }

    #[inline]
    pub const fn lane_bits(self) -> u32 {
        self.elem.bits()
    }

    /// The size of all lanes together.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// The type of one lane, or of one element of a slice.
    #[inline]
    pub const fn lane(self) -> Type {
        Type::scalar(self.elem)
    }

    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Type {
        Type::vector(self.elem, lanes)
    }

    #[inline]
    pub const fn with_elem(self, elem: Elem) -> Type {
        Type { elem, form: self.form }
    }

    /// As many lanes of `bool`.
    #[inline]
    pub const fn mask(self) -> Type {
        self.with_elem(Elem::Bool)
    }

    /// As many integer lanes of the same width.
    #[inline]
    pub const fn as_int(self) -> Type {
        self.with_elem(Elem::int(self.lane_bits()))
    }

    /// Whether a value of type `given` may stand where this type is wanted: a mutable view serves as a shared one,
    /// and an owned slice as either.
    pub fn accepts(self, given: Type) -> bool {
        let is_weaker = matches!(
            (self.form, given.form),
            (SLICE, SLICE_MUT | OWNED) | (SLICE_MUT, OWNED) | (POINTER, POINTER_MUT) | (ROWS, ROWS_MUT)
        );
        self == given || (self.elem == given.elem && is_weaker)
    }

    /// A number that differs for each type.
    pub(crate) const fn code(self) -> u16 {
        (self.elem as u16) << 8 | self.form as u16
    }

    pub fn from_name(name: &str) -> Option<Type> {
        let elem = |name: &str| Elem::ALL.into_iter().find(|elem| elem.name() == name);
        for (prefix, form) in PREFIXES {
            if let Some(rest) = name.strip_prefix(prefix) {
                return Some(Type { elem: elem(rest)?, form });
            }
        }
        match name.split_once('x') {
            Some((lane, count)) => {
                let lanes = count.parse().ok().filter(|&n: &u32| n.is_power_of_two() && n <= Type::MAX_LANES)?;
                Some(Type::vector(elem(lane)?, lanes))
            }
            None if name == "fn" => Some(Type::FUNC),
            None => elem(name).map(Type::scalar),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elem = self.elem.name();
        match self.form {
            0 => f.write_str(elem),
            _ if let Some((prefix, _)) = PREFIXES.iter().find(|(_, form)| *form == self.form) => {
                write!(f, "{prefix}{elem}")
            }
            FUNC => f.write_str("fn"),
            VOID => f.write_str("void"),
            _ => write!(f, "{elem}x{}", self.lanes()),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
