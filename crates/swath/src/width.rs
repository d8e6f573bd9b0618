//! `usize` and `isize` where the target's width is not this machine's, as when it is interpreted or cross-compiled.
//!
//! A value keeps its number on the way in and out, and one that the other side cannot hold is an error.

use crate::{Error, Result, Scalar, Target};
use swath_ir::{Elem, Table};

/// The target's `usize`.
#[derive(Clone, Copy)]
pub(crate) struct Width(Elem);

impl Width {
    pub fn of(target: Target) -> Width {
        Width(Elem::int(target.machine.shape().usize_bits))
    }

    /// What the target keeps a `scalar` in.
    pub fn elem(self, scalar: Scalar) -> Elem {
        if matches!(scalar, Scalar::Usize | Scalar::Isize) { self.0 } else { scalar.elem() }
    }

    /// A type of this machine that has the values of the target's `scalar`.
    pub fn same_as(self, scalar: Scalar) -> Scalar {
        match (self.differs(scalar), self.0, scalar.is_signed()) {
            (false, ..) => scalar,
            (_, Elem::I32, true) => Scalar::I32,
            (_, Elem::I32, false) => Scalar::U32,
            (.., true) => Scalar::I64,
            (.., false) => Scalar::U64,
        }
    }

    pub fn differs(self, scalar: Scalar) -> bool {
        self.elem(scalar) != scalar.elem()
    }

    /// The target's lane for the value in the low bits of `word`.
    pub fn lane(self, scalar: Scalar, word: u64) -> Result<u64> {
        resize(scalar, word & scalar.elem().ones(), [scalar.elem(), self.elem(scalar)], "the target's")
    }

    /// Undoes `lane`.
    pub fn word(self, scalar: Scalar, lane: u64) -> Result<u64> {
        resize(scalar, lane, [self.elem(scalar), scalar.elem()], "this machine's")
    }

    /// The target's form of a slice of this machine.
    pub fn lanes(self, scalar: Scalar, bytes: &[u8]) -> Result<Table> {
        convert(bytes, [scalar.elem(), self.elem(scalar)], |word| self.lane(scalar, word))
    }

    /// Undoes `lanes`.
    pub fn words(self, scalar: Scalar, bytes: &[u8]) -> Result<Table> {
        convert(bytes, [self.elem(scalar), scalar.elem()], |lane| self.word(scalar, lane))
    }

    /// Refuses a slice that takes half of the target's address space, as no object there does.
    pub fn check_length(self, scalar: Scalar, length: usize) -> Result<()> {
        if (length as u64).saturating_mul(self.elem(scalar).bytes().into()) < self.0.sign_bit() {
            return Ok(());
        }
        Err(Error::usage(format!("{length} elements of `{scalar}` are too many for a {}-bit target", self.0.bits())))
    }
}

fn resize(scalar: Scalar, bits: u64, [from, to]: [Elem; 2], whose: &str) -> Result<u64> {
    let number = |elem: Elem, bits: u64| if scalar.is_signed() { elem.signed(bits).into() } else { i128::from(bits) };
    let resized = number(from, bits) as u64 & to.ones();
    if number(to, resized) == number(from, bits) {
        return Ok(resized);
    }
    Err(Error::usage(format!("{} does not fit {whose} `{scalar}`, which has {} bits", number(from, bits), to.bits())))
}

fn convert(bytes: &[u8], [from, to]: [Elem; 2], each: impl Fn(u64) -> Result<u64>) -> Result<Table> {
    let old = Table { elem: from, bytes: bytes.into() };
    let lanes: Result<Vec<u64>> = (0..).map_while(|index| old.get(index)).map(each).collect();
    Ok(Table::from_lanes(to, lanes?))
}
