//! The text form of IR. What parses must print and parse back, and what the verifier accepts must compile.

#![no_main]

use swath_ir::{Binding, FuncId, Module, Stage};
use swath_reader_fuzz::{choices, seeds, words};
use swath_target::Target;

const FAMILIES: &[&str] = &[
    "bool i8 i16 i32 i64 f32 f64",
    "boolx2 boolx4 boolx8 boolx64 i8x2 i8x16 i8x64 i16x4 i16x16 i32x4 i32x8 i32x32 i64x2 i64x4 f32x4 f32x8 f64x4",
    "add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotate_left min_s max_u add_sat_s mul_high_u avg_s",
    "eq ne lt_s lt_u le_s le_u add_overflows_s mul_overflows_u",
    "fadd fsub fmul fdiv fmin fmax_num copysign",
    "extend_u extend_s narrow float_to_s s_to_float u_to_float bitcast splat",
    "any all count_true first_true to_bits len",
    "load gather load_bits",
    "store store_partial scatter store_bits",
    "break continue return",
];

libfuzzer_sys::fuzz_target!(init: seeds::plant(listings), |input: &[u8]| read(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    words::mutate(FAMILIES, data, size, most, seed)
});

/// Of input IR, and a few of lowered IR.
fn listings() -> Vec<String> {
    let listing = |(index, function): (usize, swath::Function)| match index % 8 {
        0 => function.ir(),
        _ => function.ir_after("input"),
    };
    let texts = seeds::functions().enumerate().flat_map(listing).map(|listing| listing.to_string());
    texts.filter(|text| text.len() < 2000).collect()
}

fn read(input: &[u8]) {
    let Ok(module) = swath_ir::parse(&String::from_utf8_lossy(input)) else { return };
    let printed = module.to_string();
    if swath_ir::verify(&module, Stage::Input).and_then(|()| swath_ir::verify_links(&module)).is_ok() {
        assert_eq!(swath_ir::parse(&printed).map(|again| again.to_string()).as_ref(), Ok(&printed));
        compile(&module, input);
    } else {
        _ = swath_ir::verify(&module, Stage::Legal);
    }
}

fn compile(module: &Module, input: &[u8]) {
    let target = choices(input).choice(["sse4.2", "avx", "avx2", "avx512", "aarch64"]).expect("there are targets");
    let target: Target = target.parse().expect("it is a target");
    let Some(entry) = module.functions.first().filter(|entry| !entry.attributes.external) else { return };
    // The front end gives an entry point only what a host can pass.
    let takes_plain = entry.param_types().all(|ty| ty.is_scalar() || ty.is_slice());
    if !takes_plain || !entry.result_types.iter().all(|ty| ty.is_scalar()) {
        return;
    }
    let bindings = vec![Binding::Passed; entry.params().len()];
    let (options, log) = (&swath_opt::Options::default(), &mut swath_opt::Log::default());
    if let Ok(lowered) = swath_opt::optimize(module, FuncId(0), &bindings, &target, options, log) {
        _ = swath_codegen::compile(&lowered, &target, &swath_codegen::Options::default());
    }
}
