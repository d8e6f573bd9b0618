//! Floating-point permissions, which sit on each instruction.

use std::{fmt, ops};

/// A set of floating-point permissions, with room for 32. Dropping one is always correct.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const NNAN: Flags = Flags(1);
    pub const NINF: Flags = Flags(1 << 1);
    pub const NSZ: Flags = Flags(1 << 2);
    pub const ARCP: Flags = Flags(1 << 3);
    pub const CONTRACT: Flags = Flags(1 << 4);
    pub const REASSOC: Flags = Flags(1 << 5);
    pub const AFN: Flags = Flags(1 << 6);
    pub const FTZ: Flags = Flags(1 << 7);
    /// Every flag but `ftz`.
    pub const FAST: Flags = Flags(0x7f);

    pub const NAMED: [(&str, Flags); 9] = [
        ("fast", Flags::FAST),
        ("nnan", Flags::NNAN),
        ("ninf", Flags::NINF),
        ("nsz", Flags::NSZ),
        ("arcp", Flags::ARCP),
        ("contract", Flags::CONTRACT),
        ("reassoc", Flags::REASSOC),
        ("afn", Flags::AFN),
        ("ftz", Flags::FTZ),
    ];

    pub fn from_name(name: &str) -> Option<Flags> {
        Flags::NAMED.iter().find(|(known, _)| *known == name).map(|&(_, flags)| flags)
    }

    /// Whether all of `wanted` are in the set.
    pub const fn has(self, wanted: Flags) -> bool {
        self.0 & wanted.0 == wanted.0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn without(self, removed: Flags) -> Flags {
        Flags(self.0 & !removed.0)
    }

    pub const fn bits(self) -> u32 {
        self.0
    }

    pub const fn from_bits(bits: u32) -> Flags {
        Flags(bits)
    }
}

impl ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl ops::BitAnd for Flags {
    type Output = Flags;

    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut left, mut separator) = (*self, "");
        for (name, flags) in Flags::NAMED {
            if left.has(flags) {
                write!(f, "{separator}{name}")?;
                (left, separator) = (left.without(flags), ",");
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{self}]")
    }
}
