//! Which of a function's substitutes replaces a call. The choice never depends on the order of declaration.

use crate::{Error, Flags, FuncId, Module, Pos};
use std::fmt;
use swath_target::{Feature, Features, closest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Substitute {
    pub original: FuncId,
    pub replacement: FuncId,
    pub when: Condition,
    /// Comes from the standard library, and so loses to any of the user's.
    pub library: bool,
    pub pos: Pos,
}

/// The text of a `when`: features that must and must not be present, and flags that the call must carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Condition {
    /// Includes all that the named features imply.
    pub present: Features,
    /// Includes all that imply the named features.
    pub absent: Features,
    pub flags: Flags,
}

impl Condition {
    /// One that no target meets.
    pub const NEVER: Condition = {
        let both = Features::of(&[Feature::Opencl]);
        Condition { present: both, absent: both, flags: Flags::NONE }
    };

    /// Reads `avx2,fma`, `avx,!avx512f` or `opencl,afn`. The empty text always holds.
    pub fn parse(text: &str) -> Result<Condition, String> {
        let mut condition = Condition::default();
        for word in text.split(',').map(str::trim).filter(|_| !text.trim().is_empty()) {
            let name = word.strip_prefix('!').unwrap_or(word).trim_start();
            match (Feature::from_name(name), Flags::from_name(name), word.starts_with('!')) {
                (Some(feature), _, false) => condition.present = condition.present.with(feature),
                (Some(feature), _, true) => condition.absent = condition.absent.union(Features::implying(feature)),
                (_, Some(flags), false) => condition.flags = condition.flags | flags,
                (_, Some(_), true) => return Err(format!("`{word}` is not allowed: a flag can only be required")),
                (None, None, _) => {
                    let known = Feature::ALL.iter().map(|f| f.name()).chain(Flags::NAMED.map(|(name, _)| name));
                    let hint = closest(name, known).map(|meant| format!("; did you mean `{meant}`?"));
                    return Err(format!("unknown feature `{name}`{}", hint.unwrap_or_default()));
                }
            }
        }
        Ok(condition)
    }

    pub fn holds(self, features: Features, flags: Flags) -> bool {
        features.contains(self.present) && !features.intersects(self.absent) && flags.has(self.flags)
    }

    /// Whether `other` holds wherever this does.
    pub fn implies(self, other: Condition) -> bool {
        self.present.contains(other.present) && self.absent.contains(other.absent) && self.flags.has(other.flags)
    }

    pub fn and(self, other: Condition) -> Condition {
        let (present, absent) = (self.present.union(other.present), self.absent.union(other.absent));
        Condition { present, absent, flags: self.flags | other.flags }
    }

    /// Whether any target could meet it.
    pub fn is_possible(self) -> bool {
        let has = |feature| self.present.has(feature);
        let is_arm = has(Feature::Neon) || has(Feature::Armv7);
        let families = [has(Feature::X86_64), is_arm, has(Feature::Opencl)];
        !self.present.intersects(self.absent)
            && families.iter().filter(|&&present| present).count() <= 1
            && !(has(Feature::Aarch64) && has(Feature::Armv7))
    }
}

/// Prints the shortest text that parses back.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (present, absent) = (self.present, self.absent);
        let strongest = present.iter().filter(|&a| !present.iter().any(|b| b != a && b.closure().has(a)));
        let weakest = absent.iter().filter(|&a| !absent.iter().any(|b| b != a && a.closure().has(b)));
        let mut words: Vec<String> = strongest.map(|feature| feature.name().to_owned()).collect();
        words.extend(weakest.map(|feature| format!("!{}", feature.name())));
        words.extend((!self.flags.is_empty()).then(|| self.flags.to_string()));
        f.write_str(&words.join(","))
    }
}

impl Substitute {
    /// Whether this wins where both apply.
    pub fn beats(&self, other: &Substitute) -> bool {
        match (self.library, other.library) {
            (false, true) => true,
            (true, false) => false,
            _ => self.when.implies(other.when) && !other.when.implies(self.when),
        }
    }
}

impl Module {
    pub fn substitutes_of(&self, original: FuncId) -> impl Iterator<Item = &Substitute> + Clone {
        self.substitutes.iter().filter(move |substitute| substitute.original == original)
    }

    /// The substitute that replaces a call of `original` that carries `flags`, if any does.
    pub fn choose_substitute(
        &self,
        original: FuncId,
        features: Features,
        flags: Flags,
    ) -> Result<Option<&Substitute>, Box<Error>> {
        let applying = self.substitutes_of(original).filter(|substitute| substitute.when.holds(features, flags));
        let mut unbeaten = applying.clone().filter(|&candidate| !applying.clone().any(|other| other.beats(candidate)));
        match (unbeaten.next(), unbeaten.next()) {
            (Some(one), Some(other)) => {
                let [original, first, second] = [original, one.replacement, other.replacement].map(|f| &self[f].name);
                let message = format!("`{first}` and `{second}` both substitute `{original}`, and neither wins");
                Err(Error::new(one.pos, message).note(other.pos, format!("`{second}` is declared here")))
            }
            (winner, _) => Ok(winner),
        }
    }
}
