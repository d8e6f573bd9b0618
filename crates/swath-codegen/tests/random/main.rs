//! Random lowered IR, compiled as it stands, against the interpreter.
//!
//! No pass tidies these programs, and they keep far more values alive than there are registers, so they reach what
//! kernels seldom do: every scalar operation on edge values, spills, stack arguments and cycles of moves.
//! Each gets the calling convention of one of the systems, whichever this is. `tools/cross` runs them on ARM.

#![cfg(all(not(target_vendor = "apple"), any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")))]

mod generate;
mod run;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod signatures;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions};
use swath_codegen::{Code, Options, compile};
use swath_ir::{Stage, verify};
use swath_target::{Arch, Feature, System, Target};

const TARGETS: [&str; 9] = [
    "sse4.2",
    "sse4.2,-popcnt,+bmi1",
    "avx",
    "avx2,-bmi1,-fma",
    "avx2,-bmi2,-lzcnt",
    "avx2",
    "avx512",
    "aarch64",
    "armv7",
];

#[test]
fn machine_code_agrees_with_the_interpreter() {
    let count = if std::env::var_os("SWATH_FULL").is_some() { 3000 } else { 100 };
    // `tools/cross` names an emulator, which is slow.
    let count = if std::env::var_os("SWATH_RUNNER").is_some() { count / 6 } else { count };
    let only = std::env::var("SWATH_TARGET").ok();
    // The levels of x86 share their seeds.
    let is_alone = only.as_ref().is_some_and(|only| ["aarch64", "armv7"].contains(&only.as_str()));
    for seed in 0..count {
        let name = only.as_deref().filter(|_| is_alone).unwrap_or(TARGETS[seed as usize % TARGETS.len()]);
        if only.as_ref().is_some_and(|only| only != name) {
            continue;
        }
        let target: Target = name.parse().unwrap();
        let module = generate::module(seed, &target);
        verify(&module, Stage::Lowered).unwrap_or_else(|error| panic!("seed {seed}: {error:?}\n{module}"));
        let mut legal = module.clone();
        // Registers of 32 bits leave too much to expand.
        if target.arch == Arch::Armv7 {
            swath_opt::legalize::run(&mut legal, &target, false, None).unwrap();
        }
        let systems: Vec<System> = System::ALL.iter().copied().filter(|system| system.supports(target.arch)).collect();
        let system = systems[fastrand::Rng::with_seed(seed).usize(..systems.len())];
        let options = Options { system, ..Options::default() };
        let code = compile(&legal, &target, &options).unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
        if target.arch == Arch::X86_64 {
            check_features(&code, &target);
        }
        if target.missing_on_host().iter().next().is_none() {
            let memory = generate::memory(seed);
            let (found, wanted) =
                (run::compiled(&code, system, memory.clone()), run::interpreted(&module, target.features, memory));
            assert!(
                found == wanted,
                "seed {seed} on {target} for {system}:\n{module}\nfound {found:x?}\nwanted {wanted:x?}"
            );
        }
    }
}

fn check_features(code: &Code, target: &Target) {
    for inst in Decoder::new(64, &code.bytes[..code.text_len as usize], DecoderOptions::NONE) {
        assert!(!inst.is_invalid(), "the bytes at {} are no instruction", inst.ip());
        for needed in inst.cpuid_features() {
            use CpuidFeature::*;
            let name = match needed {
                INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64 | CMOV | MULTIBYTENOP | SSE => continue,
                _ => format!("{needed:?}").to_lowercase().replace('_', "."),
            };
            assert!(Feature::from_name(&name).is_some_and(|feature| target.has(feature)), "{target} lacks `{inst}`");
        }
    }
}
