//! Kernel source. A form feed begins the text of every `mod` that the part before it names.

#![no_main]

use swath::Module;
use swath_reader_fuzz::{choices, kernels, seeds, words};

const FAMILIES: &[&str] = &[
    "bool i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64",
    "+ - * / % & | ^ << >>",
    "= += -= *= /= %= &= |= ^= <<= >>=",
    "== != < <= > >=",
    "&& ||",
    ".. ..=",
    "true false",
    "break continue return",
    "MIN MAX BITS",
    "vectorize parallel unroll",
    "always never",
    "rev iter iter_mut enumerate",
    "step_by skip take chunks chunks_exact windows",
    "min max add sub mul div rem and or xor shl shr saturating_add saturating_sub mul_high abs_diff avg_round pext",
    "abs neg not count_ones leading_zeros trailing_zeros swap_bytes reverse_bits sqrt floor round exp ln sin",
    "reverse low high any all count_true first_true to_bitmask to_array splat",
    "reduce scan permute compress expand concat interleave deinterleave",
    "load gather load_bits",
    "store store_partial scatter store_bits",
    "store_masked store_compressed",
    "fast reassoc contract afn ftz nnan strict",
];

libfuzzer_sys::fuzz_target!(init: seeds::plant(seeds::sources), |input: &[u8]| read(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    words::mutate(FAMILIES, data, size, most, seed)
});

fn read(input: &[u8]) {
    let (text, choices) = (String::from_utf8_lossy(input), &mut choices(input));
    let (main, other) = text.split_once('\x0c').unwrap_or((&text, ""));
    let Some(module) = kernels::shown(Module::parse_with("main.swath", main, |_| Ok(other.to_owned()))) else { return };
    kernels::exercise(&module, choices);
    if choices.u8(..16) == 0
        && let Some(bitcode) = kernels::shown(module.to_bitcode())
    {
        Module::from_bitcode("main.swbc", &bitcode).expect("what is written can be read");
    }
}
