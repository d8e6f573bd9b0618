//! Checks with an independent decoder that code needs no feature that its target lacks.

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Instruction, Mnemonic};
use swath_target::{Feature, Target};

pub fn check_features(text: &[u8], target: &Target) -> Result<(), String> {
    let allows = |needed: &CpuidFeature| {
        use CpuidFeature::*;
        let name = match needed {
            INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64 | CMOV | MULTIBYTENOP | SSE => return true,
            SSE4_1 => "sse4.1".to_string(),
            SSE4_2 => "sse4.2".to_string(),
            other => format!("{other:?}").to_lowercase().replace('_', ""),
        };
        Feature::from_name(&name).is_some_and(|feature| target.has(feature))
    };
    let is_too_wide = |inst: &Instruction| target.is_narrowed && (0..5).any(|k| inst.op_register(k).is_zmm());
    let mut instructions = Decoder::new(64, text, DecoderOptions::NONE).into_iter();
    match instructions.find(|inst| inst.is_invalid() || is_too_wide(inst) || !inst.cpuid_features().iter().all(allows))
    {
        Some(inst) => Err(format!("`{inst}` at {:#x} needs {:?}", inst.ip(), inst.cpuid_features())),
        None => Ok(()),
    }
}

/// Whether the code has an instruction whose result Bochs gets wrong, as `tools/run-avx512 --help` lists.
pub fn meets_emulator_fault(text: &[u8]) -> bool {
    let mut instructions = Decoder::new(64, text, DecoderOptions::NONE).into_iter();
    instructions.any(|inst| matches!(inst.mnemonic(), Mnemonic::Vcvttpd2uqq | Mnemonic::Vcvtudq2ps))
}

pub fn listing(text: &[u8]) -> String {
    Decoder::new(64, text, DecoderOptions::NONE).into_iter().map(|inst| format!("{:4x}  {inst}\n", inst.ip())).collect()
}
