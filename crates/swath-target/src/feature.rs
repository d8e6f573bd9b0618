//! CPU features, and which imply which.

use std::fmt;

macro_rules! features {
    ($($variant:ident $name:literal [$($implied:ident)*],)*) => {
        /// Something that `has_feature` can ask about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Feature { $($variant,)* }

        impl Feature {
            pub const ALL: &[Feature] = &[$(Feature::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Feature::$variant => $name,)* }
            }

            /// This feature and all that come with it.
            pub const fn closure(self) -> Features {
                match self {
                    $(Feature::$variant => Features(1 << Feature::$variant as u32 $(| Feature::$implied.closure().0)*),)*
                }
            }
        }
    };
}

features! {
    X86_64 "x86_64" [],
    Sse2 "sse2" [X86_64],
    Sse3 "sse3" [Sse2],
    Ssse3 "ssse3" [Sse3],
    Sse41 "sse4.1" [Ssse3],
    Sse42 "sse4.2" [Sse41],
    Popcnt "popcnt" [X86_64],
    Pclmulqdq "pclmulqdq" [Sse2],
    Avx "avx" [Sse42],
    Avx2 "avx2" [Avx],
    Fma "fma" [Avx],
    F16c "f16c" [Avx],
    Bmi1 "bmi1" [X86_64],
    Bmi2 "bmi2" [X86_64],
    Lzcnt "lzcnt" [X86_64],
    Avx512f "avx512f" [Avx2 Fma F16c],
    Avx512bw "avx512bw" [Avx512f],
    Avx512dq "avx512dq" [Avx512f],
    Avx512vl "avx512vl" [Avx512f],
    Avx512cd "avx512cd" [Avx512f],
    Avx512vbmi "avx512vbmi" [Avx512bw],
    Avx512bitalg "avx512bitalg" [Avx512bw],
    Avx512vpopcntdq "avx512vpopcntdq" [Avx512f],
    Avx512vnni "avx512vnni" [Avx512f],
    Avxvnni "avxvnni" [Avx2],
    Aarch64 "aarch64" [Neon],
    Dotprod "dotprod" [Aarch64],
    Armv7 "armv7" [],
    Neon "neon" [],
    Opencl "opencl" [],
}

impl Feature {
    pub fn from_name(name: &str) -> Option<Feature> {
        Feature::ALL.iter().copied().find(|feature| feature.name() == name)
    }
}

/// A set of features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(u64);

impl Features {
    pub const NONE: Features = Features(0);

    /// The listed features and all that they imply.
    pub const fn of(features: &[Feature]) -> Features {
        match features {
            [] => Features::NONE,
            [first, rest @ ..] => Features::of(rest).with(*first),
        }
    }

    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    /// Adds `feature` and all that it implies.
    pub const fn with(self, feature: Feature) -> Features {
        Features(self.0 | feature.closure().0)
    }

    /// Removes `feature` and all that imply it.
    pub fn without(self, feature: Feature) -> Features {
        Features(self.0 & !Features::implying(feature).0)
    }

    /// The features that cannot be present without `feature`, itself included.
    pub fn implying(feature: Feature) -> Features {
        let dependents = Feature::ALL.iter().filter(|other| other.closure().has(feature));
        Features(dependents.fold(0, |bits, &other| bits | 1 << other as u32))
    }

    pub const fn union(self, other: Features) -> Features {
        Features(self.0 | other.0)
    }

    pub const fn difference(self, other: Features) -> Features {
        Features(self.0 & !other.0)
    }

    pub const fn contains(self, other: Features) -> bool {
        self.0 & other.0 == other.0
    }

    pub const fn intersects(self, other: Features) -> bool {
        self.0 & other.0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Feature::name).collect::<Vec<_>>().join(","))
    }
}
