//! What the make and model of a CPU say about its speed.
//!
//! Intel's model numbers are from Linux's `intel-family.h`, and those that have Gather Data Sampling from its table of
//! vulnerable CPUs. The other choices are those of gcc and clang. None has been measured.

use crate::Tuning;

#[derive(Clone, Copy)]
pub enum Model {
    /// Of family 6. Later families have 0.
    Intel {
        model: u32,
    },
    Amd {
        family: u32,
    },
    Other,
}

impl Model {
    /// Takes `ebx` of `cpuid`'s leaf 0, which starts the vendor's name, and `eax` of leaf 1.
    pub fn new(vendor: u32, signature: u32) -> Model {
        let family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
        let model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
        match &vendor.to_le_bytes() {
            b"Genu" => Model::Intel { model: if family == 6 { model } else { 0 } },
            b"Auth" | b"Hygo" => Model::Amd { family },
            _ => Model::Other,
        }
    }

    pub fn tuning(self) -> Tuning {
        match self {
            Model::Intel { model: 0x3c | 0x3f | 0x45 | 0x46 | 0x3d | 0x47 | 0x4f | 0x56 } => Tuning::HASWELL,
            // Skylake, Kaby Lake and Comet Lake.
            Model::Intel { model: 0x4e | 0x5e | 0x55 | 0x8e | 0x9e | 0xa5 | 0xa6 } => Tuning::SKYLAKE,
            // Ice Lake, Tiger Lake and Rocket Lake.
            Model::Intel { model: 0x6a | 0x6c | 0x7d | 0x7e | 0x8c | 0x8d | 0xa7 } => Tuning::SKYLAKE,
            // Gracemont, Crestmont and Darkmont. Earlier ones have no gather.
            Model::Intel { model: 0xbe | 0xaf | 0xb6 | 0xdd } => Tuning::ATOM,
            Model::Intel { .. } => Tuning::INTEL,
            Model::Amd { family: 0x19.. } => Tuning::ZEN3,
            Model::Amd { .. } => Tuning::ZEN2,
            Model::Other => Tuning::GENERIC,
        }
    }

    /// Whether 512-bit instructions lower the clock, for the rest of the program too: on the servers from Skylake to
    /// Ice Lake.
    pub fn slows_for_512_bits(self) -> bool {
        matches!(self, Model::Intel { model: 0x55 | 0x6a | 0x6c })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_give_their_familys_tuning() {
        for (cpu, vendor, signature, tuning, slows) in [
            ("Haswell", b"Genu", 0x0003_06c3, "haswell", false),
            ("Coffee Lake", b"Genu", 0x0009_06ea, "skylake", false),
            ("Cascade Lake", b"Genu", 0x0005_0657, "skylake", true),
            ("Ice Lake SP", b"Genu", 0x0006_06a6, "skylake", true),
            ("Tiger Lake", b"Genu", 0x0008_06c1, "skylake", false),
            ("Alder Lake", b"Genu", 0x0009_0672, "intel", false),
            ("Alder Lake N", b"Genu", 0x000b_06e0, "atom", false),
            ("Sapphire Rapids", b"Genu", 0x0008_06f8, "intel", false),
            ("model 0x55 of family 19", b"Genu", 0x0045_0f50, "intel", false),
            ("Rome", b"Auth", 0x0083_0f10, "zen2", false),
            ("Milan", b"Auth", 0x00a0_0f11, "zen3", false),
            ("Dhyana", b"Hygo", 0x0090_0f01, "zen2", false),
            ("Zhaoxin", b"Cent", 0x0001_07b5, "generic", false),
        ] {
            let model = Model::new(u32::from_le_bytes(*vendor), signature);
            assert_eq!((model.tuning().name, model.slows_for_512_bits()), (tuning, slows), "{cpu}");
        }
    }
}
