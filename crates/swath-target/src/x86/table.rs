//! One row for each instruction: name, form, opcode, W bit, memory size, encodings, and `imm` if it has an immediate.

#![allow(clippy::mistyped_literal_suffixes, reason = "an opcode that ends in `_16` is no `i16`")]

use super::{Encodings, Form, Memory, Row, Wide};

macro_rules! instructions {
    ($($name:ident $form:expr, $opcode:literal $wide:ident $memory:expr, $encodings:ident $($imm:ident)?;)*) => {
        /// An x86 instruction, named by its mnemonic. A suffix with a capital tells apart the forms of one mnemonic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Native { $($name,)* }

        static ROWS: &[Row] = {
            use {Form::*, Memory::*};
            &[$(Row {
                name: stringify!($name),
                form: $form,
                opcode: $opcode,
                wide: Wide::$wide,
                memory: $memory,
                encodings: Encodings::$encodings,
                has_immediate: !stringify!($($imm)?).is_empty(),
            },)*]
        };

        impl Native {
            pub const ALL: &[Native] = &[$(Native::$name,)*];

            pub const fn row(self) -> &'static Row {
                &ROWS[self as usize]
            }
        }
    };
}

instructions! {
    // Moves. A name that ends in `Out` or `In` is the same mnemonic in another direction.
    Movdqu Unary, 0xF3_0F_6F W0 Full, All;
    MovdquOut Out, 0xF3_0F_7F W0 Full, All;
    Movdqu8 Unary, 0xF2_0F_6F W0 Full, Evex;
    Movdqu8Out Out, 0xF2_0F_7F W0 Full, Evex;
    Movdqu16 Unary, 0xF2_0F_6F W1 Full, Evex;
    Movdqu16Out Out, 0xF2_0F_7F W1 Full, Evex;
    Movdqu64 Unary, 0xF3_0F_6F W1 Full, Evex;
    Movdqu64Out Out, 0xF3_0F_7F W1 Full, Evex;
    Movd Unary, 0x66_0F_6E W0 Bytes(4), All;
    MovdOut Out, 0x66_0F_7E W0 Bytes(4), All;
    Movq Unary, 0x66_0F_6E W1 Bytes(8), All;
    MovqOut Out, 0x66_0F_7E W1 Bytes(8), All;
    MovqIn Unary, 0xF3_0F_7E We Bytes(8), All;
    Maskmovps Binary, 0x66_38_2C W0 Full, Vex;
    MaskmovpsOut MaskedOut, 0x66_38_2E W0 Full, Vex;
    Maskmovpd Binary, 0x66_38_2D W0 Full, Vex;
    MaskmovpdOut MaskedOut, 0x66_38_2F W0 Full, Vex;
    Pgatherdd Gather, 0x66_38_90 W0 Bytes(4), Avx;
    Pgatherdq Gather, 0x66_38_90 W1 Bytes(8), Avx;
    Pgatherqd Gather, 0x66_38_91 W0 Bytes(4), Avx;
    Pgatherqq Gather, 0x66_38_91 W1 Bytes(8), Avx;
    Pscatterdd Scatter, 0x66_38_A0 W0 Bytes(4), Evex;
    Pscatterdq Scatter, 0x66_38_A0 W1 Bytes(8), Evex;
    Pscatterqd Scatter, 0x66_38_A1 W0 Bytes(4), Evex;
    Pscatterqq Scatter, 0x66_38_A1 W1 Bytes(8), Evex;

    // Single lanes.
    Pinsrb Binary, 0x66_3A_20 W0 Bytes(1), All imm;
    Pinsrw Binary, 0x66_0F_C4 W0 Bytes(2), All imm;
    Pinsrd Binary, 0x66_3A_22 W0 Bytes(4), All imm;
    Pinsrq Binary, 0x66_3A_22 W1 Bytes(8), All imm;
    Insertps Binary, 0x66_3A_21 W0 Bytes(4), All imm;
    Pextrb Out, 0x66_3A_14 W0 Bytes(1), All imm;
    Pextrw Out, 0x66_3A_15 W0 Bytes(2), All imm;
    Pextrd Out, 0x66_3A_16 W0 Bytes(4), All imm;
    Pextrq Out, 0x66_3A_16 W1 Bytes(8), All imm;
    Pbroadcastb Unary, 0x66_38_78 W0 Bytes(1), Avx;
    Pbroadcastw Unary, 0x66_38_79 W0 Bytes(2), Avx;
    Pbroadcastd Unary, 0x66_38_58 W0 Bytes(4), Avx;
    Pbroadcastq Unary, 0x66_38_59 We Bytes(8), Avx;
    PbroadcastbIn Unary, 0x66_38_7A W0 Reg, Evex;
    PbroadcastwIn Unary, 0x66_38_7B W0 Reg, Evex;
    PbroadcastdIn Unary, 0x66_38_7C W0 Reg, Evex;
    PbroadcastqIn Unary, 0x66_38_7C W1 Reg, Evex;
    Broadcastss Unary, 0x66_38_18 W0 Bytes(4), Avx;
    Broadcastsd Unary, 0x66_38_19 We Bytes(8), Avx;
    Movddup Unary, 0xF2_0F_12 We Bytes(8), All;

    // Integer arithmetic.
    Paddb Commutes, 0x66_0F_FC W0 Full, All;
    Paddw Commutes, 0x66_0F_FD W0 Full, All;
    Paddd Commutes, 0x66_0F_FE W0 Full4, All;
    Paddq Commutes, 0x66_0F_D4 We Full8, All;
    Psubb Binary, 0x66_0F_F8 W0 Full, All;
    Psubw Binary, 0x66_0F_F9 W0 Full, All;
    Psubd Binary, 0x66_0F_FA W0 Full4, All;
    Psubq Binary, 0x66_0F_FB We Full8, All;
    Paddsb Commutes, 0x66_0F_EC W0 Full, All;
    Paddsw Commutes, 0x66_0F_ED W0 Full, All;
    Paddusb Commutes, 0x66_0F_DC W0 Full, All;
    Paddusw Commutes, 0x66_0F_DD W0 Full, All;
    Psubsb Binary, 0x66_0F_E8 W0 Full, All;
    Psubsw Binary, 0x66_0F_E9 W0 Full, All;
    Psubusb Binary, 0x66_0F_D8 W0 Full, All;
    Psubusw Binary, 0x66_0F_D9 W0 Full, All;
    Pmullw Commutes, 0x66_0F_D5 W0 Full, All;
    Pmulld Commutes, 0x66_38_40 W0 Full4, All;
    Pmullq Commutes, 0x66_38_40 W1 Full8, Evex;
    Pmulhw Commutes, 0x66_0F_E5 W0 Full, All;
    Pmulhuw Commutes, 0x66_0F_E4 W0 Full, All;
    Pmulhrsw Commutes, 0x66_38_0B W0 Full, All;
    Pmuldq Commutes, 0x66_38_28 We Full8, All;
    Pmuludq Commutes, 0x66_0F_F4 We Full8, All;
    Pmaddwd Commutes, 0x66_0F_F5 W0 Full, All;
    Pmaddubsw Binary, 0x66_38_04 W0 Full, All;
    Pdpbusd Ternary, 0x66_38_50 W0 Full4, Evex;
    PdpbusdVex Ternary, 0x66_38_50 W0 Full, Vex;
    Psadbw Commutes, 0x66_0F_F6 W0 Full, All;
    Pavgb Commutes, 0x66_0F_E0 W0 Full, All;
    Pavgw Commutes, 0x66_0F_E3 W0 Full, All;
    Pabsb Unary, 0x66_38_1C W0 Full, All;
    Pabsw Unary, 0x66_38_1D W0 Full, All;
    Pabsd Unary, 0x66_38_1E W0 Full4, All;
    Pabsq Unary, 0x66_38_1F W1 Full8, Evex;
    Pminsb Commutes, 0x66_38_38 W0 Full, All;
    Pminsw Commutes, 0x66_0F_EA W0 Full, All;
    Pminsd Commutes, 0x66_38_39 W0 Full4, All;
    Pminsq Commutes, 0x66_38_39 W1 Full8, Evex;
    Pminub Commutes, 0x66_0F_DA W0 Full, All;
    Pminuw Commutes, 0x66_38_3A W0 Full, All;
    Pminud Commutes, 0x66_38_3B W0 Full4, All;
    Pminuq Commutes, 0x66_38_3B W1 Full8, Evex;
    Pmaxsb Commutes, 0x66_38_3C W0 Full, All;
    Pmaxsw Commutes, 0x66_0F_EE W0 Full, All;
    Pmaxsd Commutes, 0x66_38_3D W0 Full4, All;
    Pmaxsq Commutes, 0x66_38_3D W1 Full8, Evex;
    Pmaxub Commutes, 0x66_0F_DE W0 Full, All;
    Pmaxuw Commutes, 0x66_38_3E W0 Full, All;
    Pmaxud Commutes, 0x66_38_3F W0 Full4, All;
    Pmaxuq Commutes, 0x66_38_3F W1 Full8, Evex;
    Plzcntd Unary, 0x66_38_44 W0 Full4, Evex;
    Plzcntq Unary, 0x66_38_44 W1 Full8, Evex;
    Popcntb Unary, 0x66_38_54 W0 Full, Evex;
    Popcntw Unary, 0x66_38_54 W1 Full, Evex;
    Popcntd Unary, 0x66_38_55 W0 Full4, Evex;
    Popcntq Unary, 0x66_38_55 W1 Full8, Evex;
    Pclmulqdq Binary, 0x66_3A_44 W0 Full, NoEvex imm;
    Crc32 General, 0xF2_38_F1 W0 Full, Legacy;
    Div Double(6), 0x00_00_F7 W0 Full, Legacy;
    Bzhi General, 0x00_38_F5 W0 Full, Vex;
    Bextr General, 0x00_38_F7 W0 Full, Vex;

    // Logic.
    Pand Commutes, 0x66_0F_DB W0 Full4, All;
    Pandn Binary, 0x66_0F_DF W0 Full4, All;
    Por Commutes, 0x66_0F_EB W0 Full4, All;
    Pxor Commutes, 0x66_0F_EF W0 Full4, All;
    Pandq Commutes, 0x66_0F_DB W1 Full8, Evex;
    Pandnq Binary, 0x66_0F_DF W1 Full8, Evex;
    Porq Commutes, 0x66_0F_EB W1 Full8, Evex;
    Pxorq Commutes, 0x66_0F_EF W1 Full8, Evex;
    Andps Commutes, 0x00_0F_54 W0 Full4, All;
    Andnps Binary, 0x00_0F_55 W0 Full4, All;
    Orps Commutes, 0x00_0F_56 W0 Full4, All;
    Xorps Commutes, 0x00_0F_57 W0 Full4, All;
    Pternlogd Ternary, 0x66_3A_25 W0 Full4, Evex imm;
    Pternlogq Ternary, 0x66_3A_25 W1 Full8, Evex imm;

    // Shifts: by an immediate, by the low 64 bits of a register, and by each lane's own count.
    PsllwImm Shift(6), 0x66_0F_71 W0 Reg, All imm;
    PslldImm Shift(6), 0x66_0F_72 W0 Reg, All imm;
    PsllqImm Shift(6), 0x66_0F_73 We Reg, All imm;
    PsrlwImm Shift(2), 0x66_0F_71 W0 Reg, All imm;
    PsrldImm Shift(2), 0x66_0F_72 W0 Reg, All imm;
    PsrlqImm Shift(2), 0x66_0F_73 We Reg, All imm;
    PsrawImm Shift(4), 0x66_0F_71 W0 Reg, All imm;
    PsradImm Shift(4), 0x66_0F_72 W0 Reg, All imm;
    PsraqImm Shift(4), 0x66_0F_72 W1 Reg, Evex imm;
    ProldImm Shift(1), 0x66_0F_72 W0 Reg, Evex imm;
    ProlqImm Shift(1), 0x66_0F_72 W1 Reg, Evex imm;
    Pslldq Shift(7), 0x66_0F_73 W0 Reg, All imm;
    Psrldq Shift(3), 0x66_0F_73 W0 Reg, All imm;
    Psllw Binary, 0x66_0F_F1 W0 Bytes(16), All;
    Pslld Binary, 0x66_0F_F2 W0 Bytes(16), All;
    Psllq Binary, 0x66_0F_F3 We Bytes(16), All;
    Psrlw Binary, 0x66_0F_D1 W0 Bytes(16), All;
    Psrld Binary, 0x66_0F_D2 W0 Bytes(16), All;
    Psrlq Binary, 0x66_0F_D3 We Bytes(16), All;
    Psraw Binary, 0x66_0F_E1 W0 Bytes(16), All;
    Psrad Binary, 0x66_0F_E2 W0 Bytes(16), All;
    Psraq Binary, 0x66_0F_E2 W1 Bytes(16), Evex;
    Psllvw Binary, 0x66_38_12 W1 Full, Evex;
    Psllvd Binary, 0x66_38_47 W0 Full4, Avx;
    Psllvq Binary, 0x66_38_47 W1 Full8, Avx;
    Psrlvw Binary, 0x66_38_10 W1 Full, Evex;
    Psrlvd Binary, 0x66_38_45 W0 Full4, Avx;
    Psrlvq Binary, 0x66_38_45 W1 Full8, Avx;
    Psravw Binary, 0x66_38_11 W1 Full, Evex;
    Psravd Binary, 0x66_38_46 W0 Full4, Avx;
    Psravq Binary, 0x66_38_46 W1 Full8, Evex;
    Prolvd Binary, 0x66_38_15 W0 Full4, Evex;
    Prolvq Binary, 0x66_38_15 W1 Full8, Evex;
    Prorvd Binary, 0x66_38_14 W0 Full4, Evex;
    Prorvq Binary, 0x66_38_14 W1 Full8, Evex;

    // Comparisons that give lanes, and what uses those lanes.
    Pcmpeqb Commutes, 0x66_0F_74 W0 Full, NoEvex;
    Pcmpeqw Commutes, 0x66_0F_75 W0 Full, NoEvex;
    Pcmpeqd Commutes, 0x66_0F_76 W0 Full, NoEvex;
    Pcmpeqq Commutes, 0x66_38_29 W0 Full, NoEvex;
    Pcmpgtb Binary, 0x66_0F_64 W0 Full, NoEvex;
    Pcmpgtw Binary, 0x66_0F_65 W0 Full, NoEvex;
    Pcmpgtd Binary, 0x66_0F_66 W0 Full, NoEvex;
    Pcmpgtq Binary, 0x66_38_37 W0 Full, NoEvex;
    Cmpps Binary, 0x00_0F_C2 W0 Full, NoEvex imm;
    Cmppd Binary, 0x66_0F_C2 W0 Full, NoEvex imm;
    Pblendvb Blend, 0x66_3A_4C W0 Full, Vex;
    Blendvps Blend, 0x66_3A_4A W0 Full, Vex;
    Blendvpd Blend, 0x66_3A_4B W0 Full, Vex;
    PblendvbSse Blend, 0x66_38_10 W0 Full, Legacy;
    BlendvpsSse Blend, 0x66_38_14 W0 Full, Legacy;
    BlendvpdSse Blend, 0x66_38_15 W0 Full, Legacy;
    Pmovmskb Unary, 0x66_0F_D7 W0 Reg, NoEvex;
    Movmskps Unary, 0x00_0F_50 W0 Reg, NoEvex;
    Movmskpd Unary, 0x66_0F_50 W0 Reg, NoEvex;

    // Comparisons that give a mask register, and what uses one.
    Pcmpb Binary, 0x66_3A_3F W0 Full, Evex imm;
    Pcmpw Binary, 0x66_3A_3F W1 Full, Evex imm;
    Pcmpd Binary, 0x66_3A_1F W0 Full4, Evex imm;
    Pcmpq Binary, 0x66_3A_1F W1 Full8, Evex imm;
    Pcmpub Binary, 0x66_3A_3E W0 Full, Evex imm;
    Pcmpuw Binary, 0x66_3A_3E W1 Full, Evex imm;
    Pcmpud Binary, 0x66_3A_1E W0 Full4, Evex imm;
    Pcmpuq Binary, 0x66_3A_1E W1 Full8, Evex imm;
    CmppsMask Binary, 0x00_0F_C2 W0 Full4, Evex imm;
    CmppdMask Binary, 0x66_0F_C2 W1 Full8, Evex imm;
    Ptestmb Commutes, 0x66_38_26 W0 Full, Evex;
    Ptestmw Commutes, 0x66_38_26 W1 Full, Evex;
    Ptestmd Commutes, 0x66_38_27 W0 Full4, Evex;
    Ptestmq Commutes, 0x66_38_27 W1 Full8, Evex;
    Ptestnmb Commutes, 0xF3_38_26 W0 Full, Evex;
    Ptestnmw Commutes, 0xF3_38_26 W1 Full, Evex;
    Ptestnmd Commutes, 0xF3_38_27 W0 Full4, Evex;
    Ptestnmq Commutes, 0xF3_38_27 W1 Full8, Evex;
    Pblendmb Binary, 0x66_38_66 W0 Full, Evex;
    Pblendmw Binary, 0x66_38_66 W1 Full, Evex;
    Pblendmd Binary, 0x66_38_64 W0 Full4, Evex;
    Pblendmq Binary, 0x66_38_64 W1 Full8, Evex;
    Pmovm2b Unary, 0xF3_38_28 W0 Reg, Evex;
    Pmovm2w Unary, 0xF3_38_28 W1 Reg, Evex;
    Pmovm2d Unary, 0xF3_38_38 W0 Reg, Evex;
    Pmovm2q Unary, 0xF3_38_38 W1 Reg, Evex;
    Pcompressd Out, 0x66_38_8B W0 Reg, Evex;
    Pcompressq Out, 0x66_38_8B W1 Reg, Evex;
    Pexpandd Unary, 0x66_38_89 W0 Reg, Evex;
    Pexpandq Unary, 0x66_38_89 W1 Reg, Evex;
    Kandq Masks, 0x00_0F_41 W1 Reg, Vex;
    Kandnq Masks, 0x00_0F_42 W1 Reg, Vex;
    Korq Masks, 0x00_0F_45 W1 Reg, Vex;
    Kxorq Masks, 0x00_0F_47 W1 Reg, Vex;
    Kunpckbw Masks, 0x66_0F_4B W0 Reg, Vex;
    Kunpckwd Masks, 0x00_0F_4B W0 Reg, Vex;
    Kunpckdq Masks, 0x00_0F_4B W1 Reg, Vex;
    Knotq Unary, 0x00_0F_44 W1 Reg, Vex;
    Kshiftrq Unary, 0x66_3A_31 W1 Reg, Vex imm;
    KmovqIn Unary, 0xF2_0F_92 W1 Reg, Vex;
    KmovbOut Unary, 0x66_0F_93 W0 Reg, Vex;
    KmovwOut Unary, 0x00_0F_93 W0 Reg, Vex;
    KmovdOut Unary, 0xF2_0F_93 W0 Reg, Vex;
    KmovqOut Unary, 0xF2_0F_93 W1 Reg, Vex;

    // Float arithmetic.
    Addps Commutes, 0x00_0F_58 W0 Full4, All;
    Addpd Commutes, 0x66_0F_58 We Full8, All;
    Subps Binary, 0x00_0F_5C W0 Full4, All;
    Subpd Binary, 0x66_0F_5C We Full8, All;
    Mulps Commutes, 0x00_0F_59 W0 Full4, All;
    Mulpd Commutes, 0x66_0F_59 We Full8, All;
    Divps Binary, 0x00_0F_5E W0 Full4, All;
    Divpd Binary, 0x66_0F_5E We Full8, All;
    Minps Binary, 0x00_0F_5D W0 Full4, All;
    Minpd Binary, 0x66_0F_5D We Full8, All;
    Maxps Binary, 0x00_0F_5F W0 Full4, All;
    Maxpd Binary, 0x66_0F_5F We Full8, All;
    Minss Binary, 0xF3_0F_5D W0 Bytes(4), All;
    Minsd Binary, 0xF2_0F_5D We Bytes(8), All;
    Maxss Binary, 0xF3_0F_5F W0 Bytes(4), All;
    Maxsd Binary, 0xF2_0F_5F We Bytes(8), All;
    Sqrtps Unary, 0x00_0F_51 W0 Full4, All;
    Sqrtpd Unary, 0x66_0F_51 We Full8, All;
    Roundps Unary, 0x66_3A_08 W0 Full4, All imm;
    Roundpd Unary, 0x66_3A_09 We Full8, All imm;
    Rcpps Unary, 0x00_0F_53 W0 Full, NoEvex;
    Rsqrtps Unary, 0x00_0F_52 W0 Full, NoEvex;
    Rsqrt14ps Unary, 0x66_38_4E W0 Full4, Evex;
    Fmadd213ps Ternary, 0x66_38_A8 W0 Full4, Avx;
    Fmadd213pd Ternary, 0x66_38_A8 W1 Full8, Avx;

    // Conversions.
    Pmovsxbw Unary, 0x66_38_20 W0 Half, All;
    Pmovsxbd Unary, 0x66_38_21 W0 Quarter, All;
    Pmovsxbq Unary, 0x66_38_22 W0 Eighth, All;
    Pmovsxwd Unary, 0x66_38_23 W0 Half, All;
    Pmovsxwq Unary, 0x66_38_24 W0 Quarter, All;
    Pmovsxdq Unary, 0x66_38_25 W0 Half, All;
    Pmovzxbw Unary, 0x66_38_30 W0 Half, All;
    Pmovzxbd Unary, 0x66_38_31 W0 Quarter, All;
    Pmovzxbq Unary, 0x66_38_32 W0 Eighth, All;
    Pmovzxwd Unary, 0x66_38_33 W0 Half, All;
    Pmovzxwq Unary, 0x66_38_34 W0 Quarter, All;
    Pmovzxdq Unary, 0x66_38_35 W0 Half, All;
    Pmovwb Out, 0xF3_38_30 W0 Half, Evex;
    Pmovdb Out, 0xF3_38_31 W0 Quarter, Evex;
    Pmovqb Out, 0xF3_38_32 W0 Eighth, Evex;
    Pmovdw Out, 0xF3_38_33 W0 Half, Evex;
    Pmovqw Out, 0xF3_38_34 W0 Quarter, Evex;
    Pmovqd Out, 0xF3_38_35 W0 Half, Evex;
    Pmovswb Out, 0xF3_38_20 W0 Half, Evex;
    Pmovsdb Out, 0xF3_38_21 W0 Quarter, Evex;
    Pmovsqb Out, 0xF3_38_22 W0 Eighth, Evex;
    Pmovsdw Out, 0xF3_38_23 W0 Half, Evex;
    Pmovsqw Out, 0xF3_38_24 W0 Quarter, Evex;
    Pmovsqd Out, 0xF3_38_25 W0 Half, Evex;
    Pmovuswb Out, 0xF3_38_10 W0 Half, Evex;
    Pmovusdb Out, 0xF3_38_11 W0 Quarter, Evex;
    Pmovusqb Out, 0xF3_38_12 W0 Eighth, Evex;
    Pmovusdw Out, 0xF3_38_13 W0 Half, Evex;
    Pmovusqw Out, 0xF3_38_14 W0 Quarter, Evex;
    Pmovusqd Out, 0xF3_38_15 W0 Half, Evex;
    Packsswb Binary, 0x66_0F_63 W0 Full, All;
    Packssdw Binary, 0x66_0F_6B W0 Full4, All;
    Packuswb Binary, 0x66_0F_67 W0 Full, All;
    Packusdw Binary, 0x66_38_2B W0 Full4, All;
    Cvtdq2ps Unary, 0x00_0F_5B W0 Full4, All;
    Cvtdq2pd Unary, 0xF3_0F_E6 W0 Half, All;
    Cvtps2pd Unary, 0x00_0F_5A W0 Half, All;
    Cvtpd2ps Unary, 0x66_0F_5A We Full8, All;
    Cvtph2ps Unary, 0x66_38_13 W0 Half, Avx;
    Cvtps2ph Out, 0x66_3A_1D W0 Half, Avx imm;
    Cvttps2dq Unary, 0xF3_0F_5B W0 Full4, All;
    Cvttpd2dq Unary, 0x66_0F_E6 We Full8, All;
    Cvttss2si Unary, 0xF3_0F_2C W1 Bytes(4), All;
    Cvttsd2si Unary, 0xF2_0F_2C W1 Bytes(8), All;
    Cvtudq2ps Unary, 0xF2_0F_7A W0 Full4, Evex;
    Cvtudq2pd Unary, 0xF3_0F_7A W0 Half, Evex;
    Cvtqq2ps Unary, 0x00_0F_5B W1 Full8, Evex;
    Cvtqq2pd Unary, 0xF3_0F_E6 W1 Full8, Evex;
    Cvtuqq2ps Unary, 0xF2_0F_7A W1 Full8, Evex;
    Cvtuqq2pd Unary, 0xF3_0F_7A W1 Full8, Evex;
    Cvttps2udq Unary, 0x00_0F_78 W0 Full4, Evex;
    Cvttpd2udq Unary, 0x00_0F_78 W1 Full8, Evex;
    Cvttps2qq Unary, 0x66_0F_7A W0 Half, Evex;
    Cvttpd2qq Unary, 0x66_0F_7A W1 Full8, Evex;
    Cvttps2uqq Unary, 0x66_0F_78 W0 Half, Evex;
    Cvttpd2uqq Unary, 0x66_0F_78 W1 Full8, Evex;

    // Shuffles inside each 128 bits.
    Pshufb Binary, 0x66_38_00 W0 Full, All;
    Pshufd Unary, 0x66_0F_70 W0 Full4, All imm;
    Shufps Binary, 0x00_0F_C6 W0 Full4, All imm;
    Permilps Binary, 0x66_38_0C W0 Full4, Avx;
    PermilpsImm Unary, 0x66_3A_04 W0 Full4, Avx imm;
    Palignr Binary, 0x66_3A_0F W0 Full, All imm;
    Punpcklbw Binary, 0x66_0F_60 W0 Full, All;
    Punpcklwd Binary, 0x66_0F_61 W0 Full, All;
    Punpckldq Binary, 0x66_0F_62 W0 Full4, All;
    Punpcklqdq Binary, 0x66_0F_6C We Full8, All;
    Punpckhbw Binary, 0x66_0F_68 W0 Full, All;
    Punpckhwd Binary, 0x66_0F_69 W0 Full, All;
    Punpckhdq Binary, 0x66_0F_6A W0 Full4, All;
    Punpckhqdq Binary, 0x66_0F_6D We Full8, All;
    Unpcklps Binary, 0x00_0F_14 W0 Full4, All;
    Unpckhps Binary, 0x00_0F_15 W0 Full4, All;
    Unpcklpd Binary, 0x66_0F_14 We Full8, All;
    Unpckhpd Binary, 0x66_0F_15 We Full8, All;
    Pblendw Binary, 0x66_3A_0E W0 Full, NoEvex imm;
    Pblendd Binary, 0x66_3A_02 W0 Full, Vex imm;
    Blendps Binary, 0x66_3A_0C W0 Full, NoEvex imm;

    // Shuffles across a whole register.
    Extractf128 Out, 0x66_3A_19 W0 Bytes(16), Avx imm;
    Extracti128 Out, 0x66_3A_39 W0 Bytes(16), Avx imm;
    Extracti64x4 Out, 0x66_3A_3B W1 Bytes(32), Evex imm;
    Insertf128 Binary, 0x66_3A_18 W0 Bytes(16), Avx imm;
    Inserti128 Binary, 0x66_3A_38 W0 Bytes(16), Avx imm;
    Inserti64x4 Binary, 0x66_3A_3A W1 Bytes(32), Evex imm;
    Perm2f128 Binary, 0x66_3A_06 W0 Full, Vex imm;
    Perm2i128 Binary, 0x66_3A_46 W0 Full, Vex imm;
    Shufi64x2 Binary, 0x66_3A_43 W1 Full8, Evex imm;
    Alignd Binary, 0x66_3A_03 W0 Full4, Evex imm;
    PermqImm Unary, 0x66_3A_00 W1 Full8, Avx imm;
    Permb Binary, 0x66_38_8D W0 Full, Evex;
    Permw Binary, 0x66_38_8D W1 Full, Evex;
    Permd Binary, 0x66_38_36 W0 Full4, Avx;
    Permq Binary, 0x66_38_36 W1 Full8, Evex;
    Permps Binary, 0x66_38_16 W0 Full4, Avx;
    Permt2b Ternary, 0x66_38_7D W0 Full, Evex;
    Permt2w Ternary, 0x66_38_7D W1 Full, Evex;
    Permt2d Ternary, 0x66_38_7E W0 Full4, Evex;
    Permt2q Ternary, 0x66_38_7E W1 Full8, Evex;
}
