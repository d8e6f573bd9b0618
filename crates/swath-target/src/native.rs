//! The numbers and names of all targets' own instructions, which a `native` has in its `imm`.

use crate::{Feature, arm, opencl, x86};

/// How the IR's text spells the instruction, with its immediate, that a `native` names.
pub fn native_name(imm: u64) -> String {
    let of_x86 = x86::Native::from_imm(imm).map(|(native, immediate)| (native.to_string(), immediate));
    match of_x86.or_else(|| arm::Native::from_imm(imm).map(|(native, immediate)| (native.to_string(), immediate))) {
        Some((native, 0)) => native,
        Some((native, immediate)) => format!("{native}.{immediate}"),
        None => opencl::builtin_name(imm).map_or_else(|| imm.to_string(), |name| format!("cl_{name}")),
    }
}

/// What all targets that know the instruction `imm` have, if it is one.
pub fn native_family(imm: u64) -> Option<Feature> {
    let of_x86 = x86::Native::from_imm(imm).map(|_| Feature::X86_64);
    of_x86.or(arm::Native::from_imm(imm).map(|_| Feature::Neon)).or(opencl::builtin_name(imm).map(|_| Feature::Opencl))
}

/// Undoes `native_name`.
pub fn native_from_name(text: &str) -> Option<u64> {
    let (name, immediate) = text.split_once('.').unwrap_or((text, "0"));
    let immediate = immediate.parse().ok()?;
    let of_x86 = x86::Native::from_name(name).map(|native| native.imm(immediate));
    let of_arm = || Some(arm::Native::from_name(name)?.imm(immediate));
    opencl::builtin_from_text(text).or(of_x86).or_else(of_arm)
}

/// Gives the instructions of one table their names, and numbers from `$first` on. No two tables' numbers may meet.
macro_rules! numbered {
    ($native:ident from $first:literal) => {
        impl $native {
            /// Finds an instruction by its mnemonic in lower case, on x86 without a leading `v`.
            pub fn from_name(name: &str) -> Option<$native> {
                $native::ALL.iter().copied().find(|native| native.row().name.eq_ignore_ascii_case(name))
            }

            /// The `imm` of a `native` instruction that is this one, with this 8-bit immediate.
            pub const fn imm(self, immediate: u8) -> u64 {
                ($first + self as u64) | (immediate as u64) << 16
            }

            /// Undoes `imm`.
            pub fn from_imm(imm: u64) -> Option<($native, u8)> {
                let index = (imm & 0xffff).checked_sub($first)?;
                Some((*$native::ALL.get(index as usize)?, u8::try_from(imm >> 16).ok()?))
            }
        }

        impl std::fmt::Display for $native {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.row().name.to_ascii_lowercase())
            }
        }
    };
}
pub(crate) use numbered;
