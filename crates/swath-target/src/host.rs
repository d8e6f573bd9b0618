//! Finds out what this CPU and operating system can execute.

use crate::Target;

#[cfg(target_arch = "x86_64")]
pub fn detect() -> Option<Target> {
    use crate::{Arch, Feature, Features, x86::model::Model};
    use std::arch::x86_64::__cpuid;
    // The standard library's test includes the operating system's support for the wider registers.
    macro_rules! present {
        ($($name:tt)*) => { [$(($name, std::arch::is_x86_feature_detected!($name))),*] };
    }
    let found = present!("sse4.2" "popcnt" "pclmulqdq" "avx" "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt"
        "avx512f" "avx512bw" "avx512dq" "avx512vl" "avx512cd" "avx512vbmi" "avx512bitalg" "avx512vpopcntdq"
        "avx512vnni" "avxvnni");
    let present = found.iter().filter(|(_, present)| *present).filter_map(|(name, _)| Feature::from_name(name));
    let features = present.fold(Features::NONE, Features::with);
    let model = Model::new(__cpuid(0).ebx, __cpuid(1).eax);
    let target =
        Target { arch: Arch::X86_64, features, tuning: model.tuning(), is_narrowed: model.slows_for_512_bits() };
    features.has(Feature::Sse42).then(|| target.normalized())
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub fn detect() -> Option<Target> {
    let mut target = std::arch::is_aarch64_feature_detected!("neon").then_some(Target::AARCH64)?;
    if std::arch::is_aarch64_feature_detected!("dotprod") {
        target.features = target.features.with(crate::Feature::Dotprod);
    }
    Some(target)
}

#[cfg(all(target_arch = "arm", target_endian = "little", target_os = "linux", target_abi = "eabihf"))]
pub fn detect() -> Option<Target> {
    // The bits of `AT_HWCAP`, from Linux's `arch/arm/include/uapi/asm/hwcap.h`.
    const NEON: usize = 1 << 12;
    const VFPV4: usize = 1 << 16;
    const DIVIDE: usize = 1 << 17;
    const NEEDED: usize = NEON | VFPV4 | DIVIDE;
    (rustix::param::linux_hwcap().0 & NEEDED == NEEDED).then_some(Target::ARMV7)
}

#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little"),
    all(target_arch = "arm", target_endian = "little", target_os = "linux", target_abi = "eabihf")
)))]
pub fn detect() -> Option<Target> {
    None
}
