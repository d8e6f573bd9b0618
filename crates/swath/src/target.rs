//! What a kernel is compiled for.

use crate::width::Width;
use crate::{Error, Result, Scalar, runtime};
use std::{fmt, str::FromStr};
use swath_ir::{Condition, Flags};

/// An instruction set with its features and tuning, or the interpreter standing in for one.
///
/// A target is read from the name that the command line uses:
///
/// ```
/// let target: swath::Target = "avx2,-bmi1".parse()?;
/// assert!(target.satisfies("fma,!bmi1")?);
/// assert_eq!(target.interpreted().to_string(), "interp:avx2,-bmi1");
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    pub(crate) machine: swath_target::Target,
    is_interpreter: bool,
}

impl Target {
    /// The best target that this machine can execute. Where Swath cannot run machine code, it is the interpreter.
    pub fn native() -> Target {
        Target { machine: swath_target::Target::native(), is_interpreter: native_obstacle().is_some() }
    }

    /// Where [`Target::native`] is the interpreter, a sentence that says so and why, for showing to users.
    pub fn native_warning() -> Option<String> {
        native_obstacle().map(|obstacle| format!("kernels are interpreted, about a thousand times slower: {obstacle}"))
    }

    /// The instruction sets that have a name, weakest first, whether or not this machine can execute them.
    pub fn all() -> impl Iterator<Item = Target> {
        swath_target::Target::NAMED.iter().map(|&(_, machine)| Target { machine, is_interpreter: false })
    }

    /// OpenCL devices, such as GPUs. It needs the crate's feature `opencl`.
    pub fn opencl() -> Target {
        Target { machine: swath_target::Target::OPENCL, is_interpreter: false }
    }

    pub(crate) fn is_opencl(self) -> bool {
        self == Target::opencl()
    }

    /// The interpreter, with the lane counts and features of this target.
    #[must_use]
    pub fn interpreted(self) -> Target {
        Target { is_interpreter: true, ..self }
    }

    /// Whether kernels are interpreted instead of compiled to machine code.
    pub fn is_interpreter(self) -> bool {
        self.is_interpreter
    }

    /// The names for which `has_feature` is true.
    pub fn features(self) -> impl Iterator<Item = &'static str> {
        self.machine.features.iter().map(swath_target::Feature::name)
    }

    /// The value of `lanes::<T>()` for this `T`.
    pub fn lanes(self, scalar: Scalar) -> usize {
        self.machine.shape().lanes(Width::of(self).elem(scalar).bytes() * 8, scalar.elem().is_float()) as usize
    }

    /// Whether the target has the features that a `when` condition, such as `avx,!avx512f`, asks for. Floating-point
    /// flags in the condition are taken as granted.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the condition names an unknown feature.
    pub fn satisfies(self, condition: &str) -> Result<bool> {
        let condition = Condition::parse(condition).map_err(Error::usage)?;
        Ok(condition.holds(self.machine.features, Flags::from_bits(u32::MAX)))
    }

    /// Succeeds if this machine can run the target's code, and otherwise says what it lacks: a feature, a device, or
    /// permission to make memory executable.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable), with what is lacking.
    pub fn check_executable(self) -> Result<()> {
        if self.is_opencl() {
            return crate::on_device::check_available(&crate::Options::new());
        }
        self.check_cpu()?;
        if self.is_interpreter { Ok(()) } else { runtime::check_executable_memory() }
    }

    pub(crate) fn check_cpu(self) -> Result<()> {
        let missing = self.machine.missing_on_host();
        let obstacle = match () {
            _ if self.is_interpreter => return Ok(()),
            _ if let Some(obstacle) = native_obstacle() => obstacle.to_owned(),
            _ if swath_target::Target::host().is_some_and(|host| host.arch != self.machine.arch) => {
                format!("this machine is {}", std::env::consts::ARCH)
            }
            _ if missing.iter().next().is_some() => format!("this CPU lacks {missing}"),
            _ => return Ok(()),
        };
        let interpreter = self.interpreted();
        Err(Error::unavailable(format!("cannot run `{self}` code: {obstacle}; `{interpreter}` interprets it")))
    }
}

/// Why this machine can run no machine code at all.
fn native_obstacle() -> Option<&'static str> {
    if !runtime::HAS_JIT {
        Some("Swath runs machine code only on Linux (x86-64, AArch64, ARMv7), macOS and Windows (x86-64)")
    } else if swath_target::Target::host().is_some() {
        None
    } else if cfg!(target_arch = "x86_64") {
        Some("this CPU lacks SSE4.2")
    } else {
        Some("this CPU lacks NEON, VFPv4 or integer division")
    }
}

impl Default for Target {
    fn default() -> Target {
        Target::native()
    }
}

/// Reads `native`, `avx2`, `avx2,-bmi1,tune=zen2`, `interp` or `interp:avx512`.
impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Target> {
        let base = name.split([',', ':']).next().unwrap_or_default();
        let rest = &name[base.len()..];
        let machine = match (base, rest.strip_prefix(':')) {
            ("interp", Some(machine)) => machine.parse(),
            ("interp", None) => format!("native{rest}").parse(),
            _ => name.parse::<swath_target::Target>(),
        };
        let machine = machine.map_err(|error| Error::usage(error.to_string()))?;
        let is_interpreter = base == "interp" || (base == "native" && Target::native().is_interpreter);
        Ok(Target { machine, is_interpreter })
    }
}

/// Prints a name that parses back to the same target on any machine.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", if self.is_interpreter { "interp:" } else { "" }, self.machine))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
