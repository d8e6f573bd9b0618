//! Bitcode. A mutation keeps the lengths and the checksum right, so that it gets past them, and a find is a file that the
//! command takes too.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use std::ops::Range;
use swath::Module;
use swath_reader_fuzz::{choices, kernels, seeds};

const HEADER: usize = 20;
/// How much one mutation may add.
const ROOM: usize = 64;

fuzz_target!(init: seeds::plant(files), |input: &[u8]| {
    if let Some(module) = kernels::shown(Module::from_bitcode("main.swbc", input)) {
        kernels::exercise(&module, &mut choices(input));
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let file = mutate(data[..size].to_vec(), &mut fastrand::Rng::with_seed(seed.into()));
    if file.len() > most {
        return size.min(most);
    }
    data[..file.len()].copy_from_slice(&file);
    file.len()
});

fn files() -> Vec<Vec<u8>> {
    let write = |function: swath::Function| function.module().to_bitcode_with(std::slice::from_ref(&function)).ok();
    seeds::functions().filter_map(write).filter(|file| file.len() < 2000).collect()
}

fn mutate(mut file: Vec<u8>, random: &mut fastrand::Rng) -> Vec<u8> {
    let sections = sections(&file);
    let code = sections.iter().find(|content| file[content.start - 8..].starts_with(b"FUNC"));
    match code.filter(|_| random.bool()).or(random.choice(&sections)).filter(|_| random.u8(..20) > 0) {
        Some(content) => {
            let changed = mutated(&file[content.clone()]);
            file[content.start - 4..content.start].copy_from_slice(&word(changed.len()));
            file.splice(content.clone(), changed);
        }
        None => file = mutated(&file),
    }
    if file.len() >= HEADER && random.u8(..100) > 0 {
        let fields = [word(file.len()), crc32fast::hash(&file[HEADER..]).to_le_bytes()];
        file[12..HEADER].copy_from_slice(fields.as_flattened());
    }
    file
}

fn mutated(bytes: &[u8]) -> Vec<u8> {
    let mut buffer = [bytes, &[0; ROOM]].concat();
    let size = fuzzer_mutate(&mut buffer, bytes.len(), bytes.len() + ROOM);
    buffer.truncate(size);
    buffer
}

/// Where the content of each whole section lies. Its tag and its length come just before that.
fn sections(file: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), HEADER + 8);
    while let Some(&[a, b, c, d]) = file.get(start - 4..start) {
        let end = start + u32::from_le_bytes([a, b, c, d]) as usize;
        found.extend((end <= file.len()).then_some(start..end));
        start = end + 8;
    }
    found
}

fn word(number: usize) -> [u8; 4] {
    (number as u32).to_le_bytes()
}
