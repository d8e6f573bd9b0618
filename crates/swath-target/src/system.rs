//! Operating systems. One decides how C calls a kernel, and the format of an object file. It changes no result.

use crate::target::unknown;
use crate::{Arch, TargetError};
use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

impl System {
    pub const ALL: &[System] = &[System::Linux, System::Windows, System::MacOs];

    /// The system that this is compiled for. Any other than these three counts as Linux, whose conventions most share.
    pub const NATIVE: System = if cfg!(windows) {
        System::Windows
    } else if cfg!(target_vendor = "apple") {
        System::MacOs
    } else {
        System::Linux
    };

    pub const fn name(self) -> &'static str {
        match self {
            System::Linux => "linux",
            System::Windows => "windows",
            System::MacOs => "macos",
        }
    }

    /// Whether Swath knows this system's conventions for `arch`.
    pub const fn supports(self, arch: Arch) -> bool {
        match arch {
            Arch::X86_64 => true,
            Arch::Aarch64 => !matches!(self, System::Windows),
            Arch::Armv7 => matches!(self, System::Linux),
            Arch::OpenCl => false,
        }
    }

    /// The system to assume for code of `arch` when none is named: this one, if it has such CPUs.
    pub const fn default_for(arch: Arch) -> System {
        if System::NATIVE.supports(arch) { System::NATIVE } else { System::Linux }
    }
}

impl FromStr for System {
    type Err = TargetError;

    fn from_str(name: &str) -> Result<System, TargetError> {
        let all = || System::ALL.iter().copied();
        all().find(|system| system.name() == name).ok_or_else(|| unknown("system", name, all().map(System::name)))
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
