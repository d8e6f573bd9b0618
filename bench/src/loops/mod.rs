//! TSVC-2, PolyBench/C and nests of this project's own, against clang and gcc.
//!
//! Unlike a `Case`, a loop has one size, and may feed on its own results, so its arrays are restored before each sample.

mod data;
mod race;
pub mod shaped;

use anyhow::Result;
use swath::{Module, Signature};

use crate::contenders::{Source, reachable_paragraphs};
use crate::toolchain;
use crate::workload::Workload;
use data::Signs;

pub use race::{Race, time};

/// The functions of `tsvc.swath` that are only called by its loops.
const CALLEES: [&str; 5] = ["shift_add", "add_product", "four", "nothing", "times"];

#[derive(Clone, Copy, PartialEq)]
pub enum Suite {
    Tsvc,
    Polybench,
    Nests,
}

pub struct Loop {
    pub name: String,
    pub suite: Suite,
    /// Its own source, with that of the functions that it calls.
    text: String,
}

/// Those of all suites, in the order of their source.
pub fn all() -> Result<Vec<Loop>> {
    let mut loops = Vec::new();
    for suite in [Suite::Tsvc, Suite::Polybench, Suite::Nests] {
        let file = toolchain::read(suite.file())?;
        for function in Module::parse(&file)?.functions().filter(|function| !CALLEES.contains(&function.name())) {
            let name = function.name().to_owned();
            loops.push(Loop { text: reachable_paragraphs(&file, &name), name, suite });
        }
    }
    Ok(loops)
}

impl Suite {
    pub fn name(self) -> &'static str {
        match self {
            Suite::Tsvc => "tsvc",
            Suite::Polybench => "polybench",
            Suite::Nests => "nests",
        }
    }

    fn file(self) -> &'static str {
        match self {
            Suite::Tsvc => "tsvc.swath",
            Suite::Polybench => "polybench.swath",
            Suite::Nests => "nests.swath",
        }
    }

    fn twins(self) -> &'static str {
        match self {
            Suite::Tsvc => "peers/tsvc.c",
            Suite::Polybench => "peers/polybench.c",
            Suite::Nests => "peers/nests.c",
        }
    }
}

impl Loop {
    pub fn source(&self) -> Source<'_> {
        Source { file: self.suite.file(), function: &self.name, binding: None }
    }

    /// Whether it has a reduction of floats that every compiler may regroup.
    fn regroups(&self) -> bool {
        self.text.contains("reassoc")
    }

    fn signature(&self) -> Result<Signature> {
        Ok(self.source().bound_in(&self.text)?.signature()?)
    }

    pub fn timed_workload(&self) -> Result<Workload> {
        self.workload(Signs::AsTimed)
    }

    fn workload(&self, signs: Signs) -> Result<Workload> {
        let signature = self.signature()?;
        Workload::packed(|arguments| data::add_arguments(arguments, self.suite, &self.name, &signature, signs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suites_are_whole_and_each_loop_has_its_data() {
        let loops = all().unwrap();
        let count = |suite| loops.iter().filter(|member| member.suite == suite).count();
        assert_eq!([Suite::Tsvc, Suite::Polybench, Suite::Nests].map(count), [151, 30, 24]);
        for member in loops {
            assert_eq!(member.workload(Signs::AsTimed).expect(&member.name).calls, 1);
        }
    }
}
