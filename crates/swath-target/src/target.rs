//! Targets, their names, and the host's own.

use crate::{Feature, Feature::*, Features, Tuning, closest};
use std::{fmt, str::FromStr, sync::OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86_64,
    Aarch64,
    /// Hard-float, with NEON, VFPv4 and hardware division.
    Armv7,
    /// Any OpenCL device.
    OpenCl,
}

impl Arch {
    pub const fn is_arm(self) -> bool {
        matches!(self, Arch::Aarch64 | Arch::Armv7)
    }
}

/// A machine to compile for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub arch: Arch,
    pub features: Features,
    pub tuning: Tuning,
    /// Whether AVX-512 keeps to 256 bits. Unlike a tuning, it changes the lane counts.
    pub is_narrowed: bool,
}

/// All that the front end may know of a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub usize_bits: u32,
    /// The preferred width of an integer vector.
    pub int_vector_bits: u32,
    /// The preferred width of a float vector.
    pub float_vector_bits: u32,
}

impl Shape {
    /// The value of `lanes::<T>()` for an element of `bits` bits.
    pub const fn lanes(self, bits: u32, is_float: bool) -> u32 {
        (if is_float { self.float_vector_bits } else { self.int_vector_bits }) / bits
    }
}

const SSE42: Features = Features::of(&[Sse42, Popcnt]);
const AVX: Features = SSE42.with(Avx).with(Pclmulqdq);
const AVX2: Features = AVX.union(Features::of(&[Avx2, Fma, F16c, Bmi1, Bmi2, Lzcnt]));
const AVX512_GROUP: Features = Features::of(&[Avx512bw, Avx512dq, Avx512vl, Avx512cd]);

impl Target {
    pub const SSE42: Target = Target::new(Arch::X86_64, SSE42);
    pub const AVX: Target = Target::new(Arch::X86_64, AVX);
    pub const AVX2: Target = Target::new(Arch::X86_64, AVX2);
    pub const AVX512: Target = Target::new(Arch::X86_64, AVX2.union(AVX512_GROUP));
    pub const AARCH64: Target = Target::new(Arch::Aarch64, Features::of(&[Aarch64]));
    pub const ARMV7: Target = Target::new(Arch::Armv7, Features::of(&[Armv7, Neon]));
    pub const OPENCL: Target = Target::new(Arch::OpenCl, Features::of(&[Opencl]));

    /// The targets that have a name, weakest first within an architecture.
    pub const NAMED: &[(&str, Target)] = &[
        ("sse4.2", Target::SSE42),
        ("avx", Target::AVX),
        ("avx2", Target::AVX2),
        ("avx512", Target::AVX512),
        ("aarch64", Target::AARCH64),
        ("armv7", Target::ARMV7),
    ];

    /// The instruction sets, and `opencl`.
    fn choices() -> impl Iterator<Item = &'static (&'static str, Target)> {
        Target::NAMED.iter().chain(&[("opencl", Target::OPENCL)])
    }

    const fn new(arch: Arch, features: Features) -> Target {
        Target { arch, features, tuning: Tuning::GENERIC, is_narrowed: false }
    }

    /// Targets that give the same code are equal, and so share their kernels and their name.
    pub(crate) fn normalized(self) -> Target {
        Target { is_narrowed: self.is_narrowed && self.has_avx512(), ..self }
    }

    /// The best target that this CPU and operating system can execute, if there is one.
    pub fn host() -> Option<Target> {
        static HOST: OnceLock<Option<Target>> = OnceLock::new();
        *HOST.get_or_init(crate::host::detect)
    }

    /// The host, or on a machine with no back end a weak target, whose shape the interpreter can use.
    pub fn native() -> Target {
        Target::host().unwrap_or(if usize::BITS == 32 { Target::ARMV7 } else { Target::SSE42 })
    }

    /// Every target that a name stands for, and AVX-512 at its other width.
    pub fn every() -> impl Iterator<Item = Target> {
        Target::choices().map(|&(_, target)| target).chain([Target { is_narrowed: true, ..Target::AVX512 }])
    }

    /// The same target with `feature` switched the other way, if there is such a target.
    pub fn toggled(self, feature: Feature) -> Option<Target> {
        self.switch(&format!("{}{}", if self.has(feature) { '-' } else { '+' }, feature.name()))
            .ok()
            .map(Target::normalized)
    }

    pub const fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// Whether the back end uses AVX-512, which it does only with all of F, BW, DQ, VL and CD.
    pub const fn has_avx512(&self) -> bool {
        self.features.contains(AVX512_GROUP)
    }

    /// Whether the back end uses this later addition to AVX-512.
    pub const fn has_avx512_with(&self, extension: Feature) -> bool {
        self.has_avx512() && self.has(extension)
    }

    /// The features of this target that the host lacks.
    pub fn missing_on_host(&self) -> Features {
        self.features.difference(Target::host().map_or(Features::NONE, |host| host.features))
    }

    pub const fn shape(&self) -> Shape {
        let (int_vector_bits, float_vector_bits) = match (self.has_avx512(), self.has(Avx2), self.has(Avx)) {
            (true, ..) if !self.is_narrowed => (512, 512),
            (_, true, _) => (256, 256),
            (.., true) => (128, 256),
            _ => (128, 128),
        };
        let usize_bits = if matches!(self.arch, Arch::Armv7) { 32 } else { 64 };
        Shape { usize_bits, int_vector_bits, float_vector_bits }
    }

    pub const fn vector_registers(&self) -> u32 {
        if self.has_avx512() || matches!(self.arch, Arch::Aarch64) { 32 } else { 16 }
    }

    /// The general registers that are left for values.
    pub const fn general_registers(&self) -> u32 {
        match self.arch {
            Arch::Aarch64 => 26,
            Arch::Armv7 => 12,
            _ => 14,
        }
    }

    fn switch(mut self, switch: &str) -> Result<Target, TargetError> {
        if self.arch == Arch::Aarch64 && switch.strip_prefix(['+', '-']).unwrap_or(switch) == Dotprod.name() {
            self.features =
                if switch.starts_with('-') { self.features.without(Dotprod) } else { self.features.with(Dotprod) };
            return Ok(self);
        } else if self.arch != Arch::X86_64 {
            let choices = if self.arch == Arch::Aarch64 { "only `dotprod`" } else { "no features or tunings" };
            let is_present = |name| Feature::from_name(name).is_some_and(|feature| self.has(feature));
            return match switch == "tune=generic" || is_present(switch.strip_prefix('+').unwrap_or(switch)) {
                true => Ok(self),
                false => Err(TargetError(format!("`{switch}` does not apply: `{self}` has {choices} to choose"))),
            };
        }
        if let Some(name) = switch.strip_prefix("tune=") {
            let found = Tuning::ALL.iter().find(|tuning| tuning.name == name);
            self.tuning = *found.ok_or_else(|| unknown("tuning", name, Tuning::ALL.iter().map(|t| t.name)))?;
            return Ok(self);
        }
        if let Some(bits) = switch.strip_prefix("width=") {
            self.is_narrowed = match bits {
                "256" => true,
                "512" => false,
                _ => return Err(TargetError(format!("`{switch}`: the widest vector can have 256 or 512 bits"))),
            };
            return Ok(self);
        }
        let name = switch.strip_prefix(['+', '-']).unwrap_or(switch);
        let usable = || Feature::ALL.iter().copied().filter(|feature| feature.closure().has(X86_64));
        let feature = usable().find(|feature| feature.name() == name);
        let feature = feature.ok_or_else(|| unknown("x86-64 feature", name, usable().map(Feature::name)))?;
        self.features =
            if switch.starts_with('-') { self.features.without(feature) } else { self.features.with(feature) };
        if !self.has(Sse42) {
            return Err(TargetError(format!("`{name}` cannot be switched off: Swath needs at least SSE4.2")));
        }
        Ok(self)
    }
}

/// Reads `avx2`, `avx2,-bmi1`, `avx512,width=256` or `native,tune=zen2`.
impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Target, TargetError> {
        let mut parts = text.split(',').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let base = match Target::choices().find(|(known, _)| *known == name) {
            Some(&(_, target)) => target,
            None if name == "native" => Target::native(),
            None => {
                let names = ["native", "interp"].into_iter().chain(Target::choices().map(|(name, _)| *name));
                return Err(unknown("target", name, names));
            }
        };
        parts.try_fold(base, Target::switch).map(Target::normalized)
    }
}

/// Prints a name that parses back to the same target.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distance = |base: &Target| {
            self.features.difference(base.features).union(base.features.difference(self.features)).iter().count()
        };
        let related = Target::choices().filter(|(_, base)| base.arch == self.arch);
        let (name, base) = related.min_by_key(|(_, base)| distance(base)).ok_or(fmt::Error)?;
        f.write_str(name)?;
        base.features.difference(self.features).iter().try_for_each(|off| write!(f, ",-{}", off.name()))?;
        self.features.difference(base.features).iter().try_for_each(|on| write!(f, ",+{}", on.name()))?;
        if self.is_narrowed {
            f.write_str(",width=256")?;
        }
        if self.tuning != base.tuning {
            write!(f, ",tune={}", self.tuning.name)?;
        }
        Ok(())
    }
}

/// A target name that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetError(pub String);

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TargetError {}

pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> TargetError {
    let known: Vec<&str> = known.collect();
    TargetError(match closest(name, known.iter().copied()) {
        Some(meant) => format!("unknown {what} `{name}`; did you mean `{meant}`?"),
        None => format!("unknown {what} `{name}`; the choices are {}", known.join(", ")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_parse_back() {
        for name in [
            "sse4.2",
            "avx2,-bmi1",
            "avx,+fma",
            "avx512,tune=intel",
            "avx2,-fma,tune=zen2",
            "aarch64",
            "aarch64,+dotprod",
            "armv7",
        ] {
            assert_eq!(name.parse::<Target>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn switching_a_feature_off_takes_its_dependents() {
        let target: Target = "avx512,-avx2".parse().unwrap();
        assert!(!target.has(Avx512f) && target.has(Fma));
        assert_eq!(target.shape().lanes(32, false), 4);
        assert_eq!(target.shape().lanes(32, true), 8);
    }

    #[test]
    fn the_width_limits_only_avx512() {
        let parse = |name: &str| name.parse::<Target>().unwrap();
        let narrowed = parse("avx512,tune=skylake,width=256");
        assert_eq!((narrowed.shape(), narrowed.vector_registers()), (Target::AVX2.shape(), 32));
        assert_eq!(narrowed.to_string(), "avx512,width=256,tune=skylake");
        assert_eq!(parse("avx512,width=256,width=512"), Target::AVX512);
        assert_eq!((parse("avx2,width=256"), parse("avx2,width=512")), (Target::AVX2, Target::AVX2));
    }

    #[test]
    fn mistakes_are_named() {
        let error = |name: &str| name.parse::<Target>().unwrap_err().0;
        assert!(error("avx3").contains("did you mean `avx`"));
        assert!(error("avx2,-bmi").contains("did you mean `bmi1`"));
        assert!(error("avx2,+-fma").contains("unknown x86-64 feature `-fma`"));
        assert!(error("avx2,+neon").contains("unknown x86-64 feature `neon`"));
        assert!(error("armv7,-neon").contains("`armv7` has no features"));
        assert!(error("avx2,-sse2").contains("at least SSE4.2"));
        assert!(error("avx512,width=128").contains("256 or 512"));
        assert!(error("avx2,tune=pentium").contains("generic, intel"));
    }
}
