//! What is slow on a CPU family. Tuning picks between correct sequences and never changes a result.

/// The costs of one CPU family that differ from the usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    pub name: &'static str,
    /// `vmaskmov` to memory is microcoded.
    pub slow_masked_store: bool,
    /// A gather or scatter instruction loses to scalar accesses.
    pub slow_gather: bool,
    /// `pext` and `pdep` take time that grows with the mask's population.
    pub slow_pext: bool,
    /// `vpermps` takes longer than a move of 128-bit blocks and a shuffle inside them.
    pub slow_permute: bool,
    /// A product of 32-bit lanes takes ten cycles, where one of scalars takes three.
    pub slow_vector_multiply: bool,
}

impl Tuning {
    /// Avoids the masked store, whose replacement costs little where it is fast.
    pub const GENERIC: Tuning = Tuning {
        name: "generic",
        slow_masked_store: true,
        slow_gather: false,
        slow_pext: false,
        slow_permute: false,
        slow_vector_multiply: true,
    };
    pub const INTEL: Tuning = Tuning { name: "intel", slow_masked_store: false, ..Tuning::GENERIC };
    /// Haswell and Broadwell, whose gathers are microcoded.
    pub const HASWELL: Tuning = Tuning { name: "haswell", slow_gather: true, ..Tuning::INTEL };
    /// Skylake to Tiger Lake and Rocket Lake, whose gathers the microcode against Gather Data Sampling has slowed.
    pub const SKYLAKE: Tuning = Tuning { name: "skylake", ..Tuning::HASWELL };
    /// CPUs with efficiency cores alone.
    pub const ATOM: Tuning = Tuning { name: "atom", ..Tuning::HASWELL };
    pub const ZEN2: Tuning = Tuning { name: "zen2", slow_pext: true, ..Tuning::ZEN3 };
    pub const ZEN3: Tuning =
        Tuning { name: "zen3", slow_gather: true, slow_permute: true, slow_vector_multiply: false, ..Tuning::GENERIC };

    pub const ALL: &[Tuning] =
        &[Tuning::GENERIC, Tuning::INTEL, Tuning::HASWELL, Tuning::SKYLAKE, Tuning::ATOM, Tuning::ZEN2, Tuning::ZEN3];
}
