//! The operating system that an object file is for.

use crate::{Error, Result};
use std::{fmt, str::FromStr};

/// An operating system, which decides an [`Object`](crate::Object)'s format and how C calls its functions.
///
/// ```
/// assert_eq!("macos".parse::<swath::System>()?, swath::System::MacOs);
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum System {
    /// ELF, for x86-64, AArch64 and ARMv7.
    Linux,
    /// COFF, for x86-64.
    Windows,
    /// Mach-O, for x86-64 and AArch64.
    MacOs,
}

impl System {
    pub(super) fn inner(self) -> swath_target::System {
        match self {
            System::Linux => swath_target::System::Linux,
            System::Windows => swath_target::System::Windows,
            System::MacOs => swath_target::System::MacOs,
        }
    }
}

/// Reads `linux`, `windows` or `macos`.
impl FromStr for System {
    type Err = Error;

    fn from_str(name: &str) -> Result<System> {
        Ok(match name.parse().map_err(|error: swath_target::TargetError| Error::usage(error.to_string()))? {
            swath_target::System::Linux => System::Linux,
            swath_target::System::Windows => System::Windows,
            swath_target::System::MacOs => System::MacOs,
        })
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.inner().name())
    }
}
