//! J scripts. They may loop for ever, so each is interrupted after a moment, and must then stop.

#![no_main]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::{thread, time::Duration};
use swath::Target;
use swath_j::{Compile, Interpreter, Sentences};
use swath_reader_fuzz::{choices, seeds};

const LARGEST_ARRAY: usize = 32 << 10;
/// An array without atoms may have any number of empty lines.
const MOST_SHOWN: usize = 1000;

static INTERRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(Duration::from_millis(50));
            INTERRUPT.store(true, Relaxed);
        }
    });
    Arc::default()
});

libfuzzer_sys::fuzz_target!(init: seeds::plant(scripts), |input: &[u8]| run(input));

fn scripts() -> Vec<String> {
    ["cases", "corners", "everyday"]
        .map(|name| seeds::field(&format!("crates/swath-j/tests/j/{name}.jsonl"), "j"))
        .concat()
}

fn run(input: &[u8]) {
    let compile = if choices(input).u8(..64) == 0 { Compile::Always } else { Compile::Auto };
    let (mut j, mut sentences) = (Interpreter::with(compile, Target::native()), Sentences::default());
    j.limit_arrays(LARGEST_ARRAY);
    j.interrupt_on(INTERRUPT.clone());
    INTERRUPT.store(false, Relaxed);
    let complete: Vec<String> =
        String::from_utf8_lossy(input).lines().filter_map(|line| sentences.push(line)).collect();
    for sentence in complete.into_iter().chain(sentences.finish()) {
        let (outcome, kernels) = j.explain(&sentence);
        for kernel in kernels.iter().map(ToString::to_string) {
            assert!(!kernel.contains("because error") && !kernel.contains("out of range"), "{kernel}");
        }
        if let Ok(Some(value)) = outcome {
            assert!(value.atoms().all(|atom| !atom.to_f64().is_nan()), "J has no NaN");
            if value.shape().iter().map(|&length| length.max(1)).product::<usize>() <= MOST_SHOWN {
                _ = value.to_string();
            }
        }
    }
}
