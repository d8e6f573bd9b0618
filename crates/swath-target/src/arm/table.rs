//! One row for each instruction: name, form, AArch64 opcode, where it exists, and whether it accumulates.

use super::{Form, Row};

macro_rules! instructions {
    (@on_armv7 Both) => { true };
    (@on_armv7 Aarch64) => { false };
    ($($(#[$doc:meta])* $name:ident $form:ident $opcode:literal $exists:ident $($accumulates:ident)?;)*) => {
        /// A NEON instruction, named by its AArch64 mnemonic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Native { $($(#[$doc])* $name,)* }

        static ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            form: Form::$form,
            opcode: $opcode,
            on_armv7: instructions!(@on_armv7 $exists),
            accumulates: !stringify!($($accumulates)?).is_empty(),
        },)*];

        impl Native {
            pub const ALL: &[Native] = &[$(Native::$name,)*];

            pub const fn row(self) -> &'static Row {
                &ROWS[self as usize]
            }
        }
    };
}

instructions! {
    // Integer arithmetic.
    Add Same 0x0E20_8400 Both;
    Sub Same 0x2E20_8400 Both;
    Mul Same 0x0E20_9C00 Both;
    Mla Same 0x0E20_9400 Both accumulates;
    Mls Same 0x2E20_9400 Both accumulates;
    Neg Same 0x2E20_B800 Both;
    Abs Same 0x0E20_B800 Both;
    Sqadd Same 0x0E20_0C00 Both;
    Uqadd Same 0x2E20_0C00 Both;
    Sqsub Same 0x0E20_2C00 Both;
    Uqsub Same 0x2E20_2C00 Both;
    Sqabs Same 0x0E20_7800 Both;
    Sqneg Same 0x2E20_7800 Both;
    Smin Same 0x0E20_6C00 Both;
    Umin Same 0x2E20_6C00 Both;
    Smax Same 0x0E20_6400 Both;
    Umax Same 0x2E20_6400 Both;
    Sabd Same 0x0E20_7400 Both;
    Uabd Same 0x2E20_7400 Both;
    Saba Same 0x0E20_7C00 Both accumulates;
    Uaba Same 0x2E20_7C00 Both accumulates;
    Shadd Same 0x0E20_0400 Both;
    Uhadd Same 0x2E20_0400 Both;
    Srhadd Same 0x0E20_1400 Both;
    Urhadd Same 0x2E20_1400 Both;
    Shsub Same 0x0E20_2400 Both;
    Uhsub Same 0x2E20_2400 Both;
    Sqdmulh Same 0x0E20_B400 Both;
    Sqrdmulh Same 0x2E20_B400 Both;
    Pmul Bytes 0x2E20_9C00 Both;

    // Comparisons.
    Cmeq Same 0x2E20_8C00 Both;
    Cmgt Same 0x0E20_3400 Both;
    Cmge Same 0x0E20_3C00 Both;
    Cmhi Same 0x2E20_3400 Both;
    Cmhs Same 0x2E20_3C00 Both;
    Cmtst Same 0x0E20_8C00 Both;

    // Logic, and single bits.
    And Bytes 0x0E20_1C00 Both;
    Bic Bytes 0x0E60_1C00 Both;
    Orr Bytes 0x0EA0_1C00 Both;
    Orn Bytes 0x0EE0_1C00 Both;
    Eor Bytes 0x2E20_1C00 Both;
    Mvn Bytes 0x2E20_5800 Both;
    Bsl Bytes 0x2E60_1C00 Both accumulates;
    Bit Bytes 0x2EA0_1C00 Both accumulates;
    Bif Bytes 0x2EE0_1C00 Both accumulates;
    Cls Same 0x0E20_4800 Both;
    Clz Same 0x2E20_4800 Both;
    Cnt Bytes 0x0E20_5800 Both;
    Rbit Bytes 0x2E60_5800 Aarch64;

    // Shifts. `sshl` and `ushl` shift left by the signed low byte of each lane of their second operand.
    Sshl Same 0x0E20_4400 Both;
    Ushl Same 0x2E20_4400 Both;
    Shl ShiftLeft 0x0F00_5400 Both;
    Sli ShiftLeft 0x2F00_5400 Both accumulates;
    Sri ShiftRight 0x2F00_4400 Both accumulates;
    Sshr ShiftRight 0x0F00_0400 Both;
    Ushr ShiftRight 0x2F00_0400 Both;
    Srshr ShiftRight 0x0F00_2400 Both;
    Urshr ShiftRight 0x2F00_2400 Both;
    Ssra ShiftRight 0x0F00_1400 Both accumulates;
    Usra ShiftRight 0x2F00_1400 Both accumulates;

    // Widening. `shll` shifts by its operand's width.
    Sshll ShiftLong 0x0F00_A400 Both;
    Ushll ShiftLong 0x2F00_A400 Both;
    Shll Long 0x2E21_3800 Both;
    Saddl Long 0x0E20_0000 Both;
    Uaddl Long 0x2E20_0000 Both;
    Ssubl Long 0x0E20_2000 Both;
    Usubl Long 0x2E20_2000 Both;
    Sabdl Long 0x0E20_7000 Both;
    Uabdl Long 0x2E20_7000 Both;
    Smull Long 0x0E20_C000 Both;
    Umull Long 0x2E20_C000 Both;
    Sabal Long 0x0E20_5000 Both accumulates;
    Uabal Long 0x2E20_5000 Both accumulates;
    Smlal Long 0x0E20_8000 Both accumulates;
    Umlal Long 0x2E20_8000 Both accumulates;
    Smlsl Long 0x0E20_A000 Both accumulates;
    Umlsl Long 0x2E20_A000 Both accumulates;
    Saddw Wide 0x0E20_1000 Both;
    Uaddw Wide 0x2E20_1000 Both;
    Ssubw Wide 0x0E20_3000 Both;
    Usubw Wide 0x2E20_3000 Both;

    // Narrowing.
    Xtn Narrow 0x0E21_2800 Both;
    Sqxtn Narrow 0x0E21_4800 Both;
    Uqxtn Narrow 0x2E21_4800 Both;
    Sqxtun Narrow 0x2E21_2800 Both;
    Addhn Narrow 0x0E20_4000 Both;
    Raddhn Narrow 0x2E20_4000 Both;
    Shrn ShiftNarrow 0x0F00_8400 Both;
    Rshrn ShiftNarrow 0x0F00_8C00 Both;
    Sqshrn ShiftNarrow 0x0F00_9400 Both;
    Uqshrn ShiftNarrow 0x2F00_9400 Both;
    Sqshrun ShiftNarrow 0x2F00_8400 Both;
    Sqrshrn ShiftNarrow 0x0F00_9C00 Both;
    Uqrshrn ShiftNarrow 0x2F00_9C00 Both;
    Sqrshrun ShiftNarrow 0x2F00_8C00 Both;

    // Neighbours, of the first operand followed by the second. On ARMv7 those of form `Same` and `Float` take only 64
    // bits.
    Addp Same 0x0E20_BC00 Both;
    Smaxp Same 0x0E20_A400 Both;
    Umaxp Same 0x2E20_A400 Both;
    Sminp Same 0x0E20_AC00 Both;
    Uminp Same 0x2E20_AC00 Both;
    Faddp Float 0x2E20_D400 Both;
    Fmaxp Float 0x2E20_F400 Both;
    Fminp Float 0x2EA0_F400 Both;
    Saddlp Pairs 0x0E20_2800 Both;
    Uaddlp Pairs 0x2E20_2800 Both;
    Sadalp Pairs 0x0E20_6800 Both accumulates;
    Uadalp Pairs 0x2E20_6800 Both accumulates;
    /// They need `dotprod`.
    Sdot Quads 0x0E80_9400 Aarch64 accumulates;
    Udot Quads 0x2E80_9400 Aarch64 accumulates;

    // All lanes.
    Addv Across 0x0E31_B800 Aarch64;
    Smaxv Across 0x0E30_A800 Aarch64;
    Umaxv Across 0x2E30_A800 Aarch64;
    Sminv Across 0x0E31_A800 Aarch64;
    Uminv Across 0x2E31_A800 Aarch64;
    Fmaxv Bytes 0x6E30_F800 Aarch64;
    Fminv Bytes 0x6EB0_F800 Aarch64;
    Fmaxnmv Bytes 0x6E30_C800 Aarch64;
    Fminnmv Bytes 0x6EB0_C800 Aarch64;

    // Floats. `fminnm` and `fmaxnm` skip only a quiet NaN.
    Fadd Float 0x0E20_D400 Both;
    Fsub Float 0x0EA0_D400 Both;
    Fmul Float 0x2E20_DC00 Both;
    Fdiv Float 0x2E20_FC00 Aarch64;
    Fmla Float 0x0E20_CC00 Both accumulates;
    Fmls Float 0x0EA0_CC00 Both accumulates;
    Fabd Float 0x2EA0_D400 Both;
    Fabs Float 0x0EA0_F800 Both;
    Fneg Float 0x2EA0_F800 Both;
    Fsqrt Float 0x2EA1_F800 Aarch64;
    Fmin Float 0x0EA0_F400 Both;
    Fmax Float 0x0E20_F400 Both;
    Fminnm Float 0x0EA0_C400 Aarch64;
    Fmaxnm Float 0x0E20_C400 Aarch64;
    Fcmeq Float 0x0E20_E400 Both;
    Fcmgt Float 0x2EA0_E400 Both;
    Fcmge Float 0x2E20_E400 Both;
    Facgt Float 0x2EA0_EC00 Both;
    Facge Float 0x2E20_EC00 Both;
    Frecpe Float 0x0EA1_D800 Both;
    Frecps Float 0x0E20_FC00 Both;
    Frsqrte Float 0x2EA1_D800 Both;
    Frsqrts Float 0x0EA0_FC00 Both;
    Frintm Float 0x0E21_9800 Aarch64;
    Frintp Float 0x0EA1_8800 Aarch64;
    Frintz Float 0x0EA1_9800 Aarch64;
    Frinta Float 0x2E21_8800 Aarch64;
    Frintn Float 0x0E21_8800 Aarch64;

    // Conversions. Those to integers saturate, and give 0 for NaN.
    Scvtf Float 0x0E21_D800 Both;
    Ucvtf Float 0x2E21_D800 Both;
    Fcvtzs Float 0x0EA1_B800 Both;
    Fcvtzu Float 0x2EA1_B800 Both;
    Fcvtms Float 0x0E21_B800 Aarch64;
    Fcvtps Float 0x0EA1_A800 Aarch64;
    Fcvtas Float 0x0E21_C800 Aarch64;
    Fcvtns Float 0x0E21_A800 Aarch64;
    Fcvtmu Float 0x2E21_B800 Aarch64;
    Fcvtpu Float 0x2EA1_A800 Aarch64;
    Fcvtau Float 0x2E21_C800 Aarch64;
    Fcvtnu Float 0x2E21_A800 Aarch64;
    /// To `f64`, or from the bits of `f16`. ARMv7 has only the latter, as of `fcvtn`.
    Fcvtl Long 0x0E21_7800 Both;
    Fcvtn Narrow 0x0E21_6800 Both;

    // Moves of lanes. All but the reversals need operands of exactly 64 or 128 bits, and lanes of 64 bits only on
    // AArch64.
    Zip1 Same 0x0E00_3800 Both;
    Zip2 Same 0x0E00_7800 Both;
    Uzp1 Same 0x0E00_1800 Both;
    Uzp2 Same 0x0E00_5800 Both;
    Trn1 Same 0x0E00_2800 Both;
    Trn2 Same 0x0E00_6800 Both;
    Rev16 Same 0x0E20_1800 Both;
    Rev32 Same 0x2E20_0800 Both;
    Rev64 Same 0x0E20_0800 Both;
    Tbl Table 0x0E00_0000 Both;
    Tbx Table 0x0E00_1000 Both accumulates;
    /// `(a, b)` of exactly 64 or 128 bits: the bytes of `a` followed by `b`, from the immediate on.
    Ext Special 0x2E00_0000 Both;
    /// `(v)`: the lane that the immediate names, in every lane.
    Dup Special 0x0E00_0400 Both;
    /// `(v, source)`: `v` with the lane `immediate % 16` replaced by a scalar, or by lane `immediate / 16` of a vector.
    Ins Special 0x6E00_0400 Both accumulates;
    /// `(records)`: the field of a `read_records` that the immediate names. The load itself defines it.
    Field Special 0x0000_0000 Both;
    /// `(v)`: the upper 64 bits, as a narrow vector. A widening instruction reads them in place.
    High Special 0x5E18_0400 Both;
    /// `(low, high)`: two vectors of 64 bits as one. A narrowing instruction writes `high` in place.
    Join Special 0x6E18_0400 Both accumulates;
}
