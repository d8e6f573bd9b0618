//! Every encoding that the back end uses, with its syntax. A field in braces is zero in the encoding, except for the
//! condition, which is "always"; `decode` knows the bits of each. Of two rows that match a word, the earlier names it.

use swath_target::arm::Native;

macro_rules! encodings {
    ($($operands:literal { $($name:tt $bits:literal $mnemonic:literal)* })*) => {
        $($(pub const $name: u32 = $bits;)*)*

        #[cfg(any(test, feature = "listing"))]
        pub const ROWS: &[(u32, &str)] = &[$($(($bits, concat!($mnemonic, $operands)),)*)*];
    };
}

macro_rules! natives {
    ($($operands:literal { $($name:ident $bits:literal $mnemonic:literal)* })*) => {
        /// The encoding of a NEON instruction that needs no special treatment.
        pub const fn native(native: Native) -> Option<u32> {
            match native {
                $($(Native::$name => Some($bits),)*)*
                _ => None,
            }
        }

        #[cfg(any(test, feature = "listing"))]
        pub const NATIVE_ROWS: &[(u32, &str)] = &[$($(($bits, concat!($mnemonic, $operands)),)*)*];
    };
}

/// In arithmetic on general registers: set the flags.
pub const SETS_FLAGS: u32 = 1 << 20;
/// In VFP instructions: `f64`.
pub const DOUBLE: u32 = 1 << 8;
/// In most NEON instructions: 128 bits.
pub const QUAD: u32 = 1 << 6;
/// `QUAD`, in a `vdup` from a general register.
pub const DUP_QUAD: u32 = 1 << 21;
/// In `vld1` and `vst1`: two `d` registers.
pub const WHOLE_VECTOR: u32 = 0b1010 << 8;

encodings! {
    "" { NOP 0xe320_f000 "nop" }
    "{c} {target}" { B 0xea00_0000 "b" BL 0xeb00_0000 "bl" }
    "{c} {r0}" { BLX 0xe12f_ff30 "blx" }
    "{c} {registers}" { PUSH 0xe92d_0000 "push" POP 0xe8bd_0000 "pop" }
    "{c} {r12}, #{imm16}" { MOVW 0xe300_0000 "movw" MOVT 0xe340_0000 "movt" }

    // The names of a `mov` that shifts.
    "{s}{c} {r12}, {r0}, {count}" {
        _ 0xe1a0_0000 "lsl" _ 0xe1a0_0020 "lsr" _ 0xe1a0_0040 "asr" _ 0xe1a0_0060 "ror"
    }
    "{s}{c} {r12}, {operand}" { MOV 0xe1a0_0000 "mov" MVN 0xe1e0_0000 "mvn" }
    "{s}{c} {r12}, {r16}, {operand}" {
        AND 0xe000_0000 "and" EOR 0xe020_0000 "eor" ORR 0xe180_0000 "orr" BIC 0xe1c0_0000 "bic"
        ADD 0xe080_0000 "add" SUB 0xe040_0000 "sub" RSB 0xe060_0000 "rsb"
        ADC 0xe0a0_0000 "adc" SBC 0xe0c0_0000 "sbc" RSC 0xe0e0_0000 "rsc"
    }
    "{c} {r16}, {operand}" { TST 0xe110_0000 "tst" CMP 0xe150_0000 "cmp" CMN 0xe170_0000 "cmn" }

    "{c} {r16}, {r0}, {r8}" {
        MUL 0xe000_0090 "mul" SMMUL 0xe750_f010 "smmul" SDIV 0xe710_f010 "sdiv" UDIV 0xe730_f010 "udiv"
    }
    "{c} {r16}, {r0}, {r8}, {r12}" { MLA 0xe020_0090 "mla" MLS 0xe060_0090 "mls" }
    "{c} {r12}, {r16}, {r0}, {r8}" { UMULL 0xe080_0090 "umull" SMULL 0xe0c0_0090 "smull" }
    "{c} {r12}, {r0}" {
        CLZ 0xe16f_0f10 "clz" RBIT 0xe6ff_0f30 "rbit" REV 0xe6bf_0f30 "rev" REV16 0xe6bf_0fb0 "rev16"
        SXTB 0xe6af_0070 "sxtb" SXTH 0xe6bf_0070 "sxth" UXTB 0xe6ef_0070 "uxtb" UXTH 0xe6ff_0070 "uxth"
    }
    "{c} {r12}, {r0}, {bit_field}" { UBFX 0xe7e0_0050 "ubfx" SBFX 0xe7a0_0050 "sbfx" }
    "{c} {r12}, {r0}, {r16}" { QADD 0xe100_0050 "qadd" QSUB 0xe120_0050 "qsub" }
    "{c} {r12}, {r16}, {r0}" {
        QADD8 0xe620_0f90 "qadd8" QADD16 0xe620_0f10 "qadd16" QSUB8 0xe620_0ff0 "qsub8" QSUB16 0xe620_0f70 "qsub16"
        UQADD8 0xe660_0f90 "uqadd8" UQADD16 0xe660_0f10 "uqadd16"
        UQSUB8 0xe660_0ff0 "uqsub8" UQSUB16 0xe660_0f70 "uqsub16"
    }

    "{c} {r12}, {word_address}" {
        LDR 0xe510_0000 "ldr" LDRB 0xe550_0000 "ldrb" STR 0xe500_0000 "str" STRB 0xe540_0000 "strb"
    }
    "{c} {r12}, {half_address}" {
        LDRH 0xe110_00b0 "ldrh" LDRSB 0xe110_00d0 "ldrsb" LDRSH 0xe110_00f0 "ldrsh" STRH 0xe100_00b0 "strh"
    }

    // VFP.
    " [{r16}, {r0}]" { PLD 0xf7d0_f000 "pld" }
    " [{r16}, {r0}, lsl #1]" { _ 0xf7d0_f080 "pld" }
    " [{r16}, {r0}, lsl #2]" { _ 0xf7d0_f100 "pld" }
    " [{r16}, {r0}, lsl #3]" { _ 0xf7d0_f180 "pld" }
    "{c} {fd}, {float_address}" { VLDR 0xed10_0a00 "vldr" VSTR 0xed00_0a00 "vstr" }
    "{c} {doubles}" { VPUSH 0xed2d_0b00 "vpush" VPOP 0xecbd_0b00 "vpop" }
    "{c}.{f} {fd}, {fn}, {fm}" {
        VADD 0xee30_0a00 "vadd" VSUB 0xee30_0a40 "vsub" VMUL 0xee20_0a00 "vmul" VDIV 0xee80_0a00 "vdiv"
        VFMA 0xeea0_0a00 "vfma" VFMS 0xeea0_0a40 "vfms" VFNMS 0xee90_0a00 "vfnms" VFNMA 0xee90_0a40 "vfnma"
    }
    "{c}.{f} {fd}, {fm}" {
        VMOV 0xeeb0_0a40 "vmov" VABS 0xeeb0_0ac0 "vabs" VNEG 0xeeb1_0a40 "vneg" VSQRT 0xeeb1_0ac0 "vsqrt"
        VCMP 0xeeb4_0a40 "vcmp"
    }
    "{c}.{f} {fd}, #0.0" { VCMP_ZERO 0xeeb5_0a40 "vcmp" }
    "{c}.{f} {fd}, #{float}" { VMOV_FLOAT 0xeeb0_0a00 "vmov" }
    "" {
        VCVT_TO_DOUBLE 0xeeb7_0ac0 "vcvt{c}.f64.f32 {dd}, {sm}"
        VCVT_TO_SINGLE 0xeeb7_0bc0 "vcvt{c}.f32.f64 {sd}, {dm}"
        VCVT_FROM_SIGNED 0xeeb8_0ac0 "vcvt{c}.{f}.s32 {fd}, {sm}"
        VCVT_FROM_UNSIGNED 0xeeb8_0a40 "vcvt{c}.{f}.u32 {fd}, {sm}"
        VCVT_TO_SIGNED 0xeebd_0ac0 "vcvt{c}.s32.{f} {sd}, {fm}"
        VCVT_TO_UNSIGNED 0xeebc_0ac0 "vcvt{c}.u32.{f} {sd}, {fm}"
        VMRS_FLAGS 0xeef1_fa10 "vmrs{c} APSR_nzcv, fpscr"
        VMRS 0xeef1_0a10 "vmrs{c} {r12}, fpscr"
        VMSR 0xeee1_0a10 "vmsr{c} fpscr, {r12}"
    }

    // Between general registers and the others.
    "" {
        VMOV_TO_SINGLE 0xee00_0a10 "vmov{c} {sn}, {r12}"
        VMOV_FROM_SINGLE 0xee10_0a10 "vmov{c} {r12}, {sn}"
        VMOV_TO_DOUBLE 0xec40_0b10 "vmov{c} {dm}, {r12}, {r16}"
        VMOV_FROM_DOUBLE 0xec50_0b10 "vmov{c} {r12}, {r16}, {dm}"
        VMOV_TO_8 0xee40_0b10 "vmov{c}.8 {dn}[{lane8}], {r12}"
        VMOV_TO_16 0xee00_0b30 "vmov{c}.16 {dn}[{lane16}], {r12}"
        VMOV_TO_32 0xee00_0b10 "vmov{c}.32 {dn}[{lane32}], {r12}"
        VMOV_FROM_8 0xeed0_0b10 "vmov{c}.u8 {r12}, {dn}[{lane8}]"
        VMOV_FROM_16 0xee90_0b30 "vmov{c}.u16 {r12}, {dn}[{lane16}]"
        VMOV_FROM_32 0xee10_0b10 "vmov{c}.32 {r12}, {dn}[{lane32}]"
    }
    " {dup}, {r12}" {
        VDUP_8 0xeec0_0b10 "vdup{c}.8" VDUP_16 0xee80_0b30 "vdup{c}.16" VDUP_32 0xee80_0b10 "vdup{c}.32"
    }

    // NEON, where one `Native` is not one instruction.
    "{elements}, {vector_address}" { VLD 0xf420_0000 "vld" VST 0xf400_0000 "vst" }
    "{every_lane}, {vector_address}" { VLD1_DUP 0xf4a0_0c00 "vld1." }
    "{one_lane}, {vector_address}" { VLD1_LANE 0xf4a0_0000 "vld1." VST1_LANE 0xf480_0000 "vst1." }
    "{size18} {vd}, {vm}" { VTRN 0xf3b2_0080 "vtrn." VUZP 0xf3b2_0100 "vuzp." VZIP 0xf3b2_0180 "vzip." }
    " {dd}, {table}, {dm}" { VTBL 0xf3b0_0800 "vtbl.8" VTBX 0xf3b0_0840 "vtbx.8" }
    "" {
        VMOV_SPLAT 0xf280_0010 "{splat}"
        VDUP_LANE 0xf3b0_0c00 "vdup.{dup_lane}"
        VEXT 0xf2b0_0000 "vext.8 {vd}, {vn}, {vm}, #{first_byte}"
    }
}

natives! {
    "{any_size} {vd}, {vn}, {vm}" {
        Add 0xf200_0800 "vadd.i" Sub 0xf300_0800 "vsub.i"
        Sqadd 0xf200_0010 "vqadd.s" Uqadd 0xf300_0010 "vqadd.u" Sqsub 0xf200_0210 "vqsub.s" Uqsub 0xf300_0210 "vqsub.u"
    }
    "{any_size} {vd}, {vm}, {vn}" { Sshl 0xf200_0400 "vshl.s" Ushl 0xf300_0400 "vshl.u" }
    "{size} {vd}, {vn}, {vm}" {
        Mul 0xf200_0910 "vmul.i" Mla 0xf200_0900 "vmla.i" Mls 0xf300_0900 "vmls.i"
        Smin 0xf200_0610 "vmin.s" Umin 0xf300_0610 "vmin.u" Smax 0xf200_0600 "vmax.s" Umax 0xf300_0600 "vmax.u"
        Sabd 0xf200_0700 "vabd.s" Uabd 0xf300_0700 "vabd.u" Saba 0xf200_0710 "vaba.s" Uaba 0xf300_0710 "vaba.u"
        Shadd 0xf200_0000 "vhadd.s" Uhadd 0xf300_0000 "vhadd.u" Shsub 0xf200_0200 "vhsub.s" Uhsub 0xf300_0200 "vhsub.u"
        Srhadd 0xf200_0100 "vrhadd.s" Urhadd 0xf300_0100 "vrhadd.u"
        Cmeq 0xf300_0810 "vceq.i" Cmtst 0xf200_0810 "vtst."
        Cmgt 0xf200_0300 "vcgt.s" Cmhi 0xf300_0300 "vcgt.u" Cmge 0xf200_0310 "vcge.s" Cmhs 0xf300_0310 "vcge.u"
    }
    "{middle_size} {vd}, {vn}, {vm}" { Sqdmulh 0xf200_0b00 "vqdmulh.s" Sqrdmulh 0xf300_0b00 "vqrdmulh.s" }
    "{size} {dd}, {dn}, {dm}" {
        Addp 0xf200_0b10 "vpadd.i"
        Smaxp 0xf200_0a00 "vpmax.s" Umaxp 0xf300_0a00 "vpmax.u" Sminp 0xf200_0a10 "vpmin.s" Uminp 0xf300_0a10 "vpmin.u"
    }
    " {vd}, {vn}, {vm}" {
        And 0xf200_0110 "vand" Bic 0xf210_0110 "vbic" Orr 0xf220_0110 "vorr" Orn 0xf230_0110 "vorn"
        Eor 0xf300_0110 "veor" Bsl 0xf310_0110 "vbsl" Bit 0xf320_0110 "vbit" Bif 0xf330_0110 "vbif"
        Pmul 0xf300_0910 "vmul.p8"
    }
    ".f32 {vd}, {vn}, {vm}" {
        Fadd 0xf200_0d00 "vadd" Fsub 0xf220_0d00 "vsub" Fmul 0xf300_0d10 "vmul" Fabd 0xf320_0d00 "vabd"
        Fmla 0xf200_0c10 "vfma" Fmls 0xf220_0c10 "vfms" Fmax 0xf200_0f00 "vmax" Fmin 0xf220_0f00 "vmin"
        Fcmeq 0xf200_0e00 "vceq" Fcmge 0xf300_0e00 "vcge" Fcmgt 0xf320_0e00 "vcgt"
        Facge 0xf300_0e10 "vacge" Facgt 0xf320_0e10 "vacgt" Frecps 0xf200_0f10 "vrecps" Frsqrts 0xf220_0f10 "vrsqrts"
    }
    ".f32 {dd}, {dn}, {dm}" { Faddp 0xf300_0d00 "vpadd" Fmaxp 0xf300_0f00 "vpmax" Fminp 0xf320_0f00 "vpmin" }

    "{size18} {vd}, {vm}" {
        Neg 0xf3b1_0380 "vneg.s" Abs 0xf3b1_0300 "vabs.s" Sqabs 0xf3b0_0700 "vqabs.s" Sqneg 0xf3b0_0780 "vqneg.s"
        Cls 0xf3b0_0400 "vcls.s" Clz 0xf3b0_0480 "vclz.i"
        Rev64 0xf3b0_0000 "vrev64." Rev32 0xf3b0_0080 "vrev32." Rev16 0xf3b0_0100 "vrev16."
        Saddlp 0xf3b0_0200 "vpaddl.s" Uaddlp 0xf3b0_0280 "vpaddl.u"
        Sadalp 0xf3b0_0600 "vpadal.s" Uadalp 0xf3b0_0680 "vpadal.u"
    }
    " {vd}, {vm}" {
        Mvn 0xf3b0_0580 "vmvn" Cnt 0xf3b0_0500 "vcnt.8" Fabs 0xf3b9_0700 "vabs.f32" Fneg 0xf3b9_0780 "vneg.f32"
        Frecpe 0xf3bb_0500 "vrecpe.f32" Frsqrte 0xf3bb_0580 "vrsqrte.f32"
        Scvtf 0xf3bb_0600 "vcvt.f32.s32" Ucvtf 0xf3bb_0680 "vcvt.f32.u32"
        Fcvtzs 0xf3bb_0700 "vcvt.s32.f32" Fcvtzu 0xf3bb_0780 "vcvt.u32.f32"
    }

    "{shift_size} {vd}, {vm}, #{left}" { Shl 0xf280_0510 "vshl.i" Sli 0xf380_0510 "vsli." }
    "{shift_size} {vd}, {vm}, #{right}" {
        Sshr 0xf280_0010 "vshr.s" Ushr 0xf380_0010 "vshr.u" Srshr 0xf280_0210 "vrshr.s" Urshr 0xf380_0210 "vrshr.u"
        Ssra 0xf280_0110 "vsra.s" Usra 0xf380_0110 "vsra.u" Sri 0xf380_0410 "vsri."
    }
    "{narrowing_shift}" {
        Shrn 0xf280_0810 "vshrn.i" Rshrn 0xf280_0850 "vrshrn.i"
        Sqshrn 0xf280_0910 "vqshrn.s" Uqshrn 0xf380_0910 "vqshrn.u" Sqshrun 0xf380_0810 "vqshrun.s"
        Sqrshrn 0xf280_0950 "vqrshrn.s" Uqrshrn 0xf380_0950 "vqrshrn.u" Sqrshrun 0xf380_0850 "vqrshrun.s"
    }
    "" { Sshll 0xf280_0a10 "{widening_shift}" Ushll 0xf380_0a10 "{widening_shift}" }
    "{size18} {qd}, {dm}, #{size18}" { Shll 0xf3b2_0300 "vshll.i" }

    "{size} {qd}, {dn}, {dm}" {
        Saddl 0xf280_0000 "vaddl.s" Uaddl 0xf380_0000 "vaddl.u" Ssubl 0xf280_0200 "vsubl.s" Usubl 0xf380_0200 "vsubl.u"
        Sabdl 0xf280_0700 "vabdl.s" Uabdl 0xf380_0700 "vabdl.u" Sabal 0xf280_0500 "vabal.s" Uabal 0xf380_0500 "vabal.u"
        Smull 0xf280_0c00 "vmull.s" Umull 0xf380_0c00 "vmull.u" Smlal 0xf280_0800 "vmlal.s" Umlal 0xf380_0800 "vmlal.u"
        Smlsl 0xf280_0a00 "vmlsl.s" Umlsl 0xf380_0a00 "vmlsl.u"
    }
    "{size} {qd}, {qn}, {dm}" {
        Saddw 0xf280_0100 "vaddw.s" Uaddw 0xf380_0100 "vaddw.u" Ssubw 0xf280_0300 "vsubw.s" Usubw 0xf380_0300 "vsubw.u"
    }
    "{wide_size} {dd}, {qn}, {qm}" { Addhn 0xf280_0400 "vaddhn.i" Raddhn 0xf380_0400 "vraddhn.i" }
    "{wide_size18} {dd}, {qm}" {
        Xtn 0xf3b2_0200 "vmovn.i" Sqxtun 0xf3b2_0240 "vqmovun.s" Sqxtn 0xf3b2_0280 "vqmovn.s" Uqxtn 0xf3b2_02c0 "vqmovn.u"
    }
    "" { Fcvtl 0xf3b6_0700 "vcvt.f32.f16 {qd}, {dm}" Fcvtn 0xf3b6_0600 "vcvt.f16.f32 {dd}, {qm}" }
}
