//! The integer instructions, the scalar float ones, and the moves.

use super::opcode::{Form::*, general, general_vex, opcodes, vector};

opcodes! {
    MOV = general(Unary, "8B").byte_form();
    MOV_STORE = general(Store, "89").byte_form();
    MOV_IMM = general(Store, "C7 /0 iz").byte_form();
    MOVZX_8 = general(Unary, "0F B6").bytes(1);
    MOVZX_16 = general(Unary, "0F B7").bytes(2);
    MOVSX_8 = general(Unary, "0F BE").bytes(1);
    MOVSX_16 = general(Unary, "0F BF").bytes(2);
    MOVSXD = general(Unary, "63").bytes(4);
    LEA = general(Unary, "8D");
    /// `plus` a condition.
    CMOVO = general(Binary, "0F 40");
    /// `plus` a condition.
    SETO = general(Store, "0F 90 /0");

    ADD = general(Binary, "03").byte_form().commutes();
    OR = general(Binary, "0B").byte_form().commutes();
    ADC = general(Binary, "13").byte_form().commutes();
    SBB = general(Binary, "1B").byte_form();
    AND = general(Binary, "23").byte_form().commutes();
    SUB = general(Binary, "2B").byte_form();
    XOR = general(Binary, "33").byte_form().commutes();
    ADD_TO = general(Update, "01").byte_form();
    OR_TO = general(Update, "09").byte_form();
    AND_TO = general(Update, "21").byte_form();
    SUB_TO = general(Update, "29").byte_form();
    XOR_TO = general(Update, "31").byte_form();
    ADD_IMM = general(Update, "81 /0 is").byte_form();
    OR_IMM = general(Update, "81 /1 is").byte_form();
    ADC_IMM = general(Update, "81 /2 is").byte_form();
    SBB_IMM = general(Update, "81 /3 is").byte_form();
    AND_IMM = general(Update, "81 /4 is").byte_form();
    SUB_IMM = general(Update, "81 /5 is").byte_form();
    XOR_IMM = general(Update, "81 /6 is").byte_form();
    NOT = general(Update, "F7 /2").byte_form();
    NEG = general(Update, "F7 /3").byte_form();
    IMUL = general(Binary, "0F AF").commutes();
    IMUL_IMM = general(Unary, "69 is");
    MUL_WIDE = general(Test, "F7 /4").byte_form();
    IMUL_WIDE = general(Test, "F7 /5").byte_form();
    DIV = general(Test, "F7 /6");
    IDIV = general(Test, "F7 /7");

    CMP = general(Test, "3B").byte_form();
    CMP_IMM = general(Test, "81 /7 is").byte_form();
    TEST = general(Test, "85").byte_form();
    TEST_IMM = general(Test, "F7 /0 iz").byte_form();
    /// In memory, the bit number of these four would reach beyond the operand.
    BT = general(Test, "0F A3").no_memory();
    BTS = general(Update, "0F AB").no_memory();
    BTR = general(Update, "0F B3").no_memory();
    BTC = general(Update, "0F BB").no_memory();
    BT_IMM = general(Test, "0F BA /4 ib");

    ROL_IMM = general(Update, "C1 /0 ib").byte_form();
    SHL_IMM = general(Update, "C1 /4 ib").byte_form();
    SHR_IMM = general(Update, "C1 /5 ib").byte_form();
    SAR_IMM = general(Update, "C1 /7 ib").byte_form();
    ROL = general(UpdateByCl, "D3 /0").byte_form();
    ROR = general(UpdateByCl, "D3 /1").byte_form();
    SHL = general(UpdateByCl, "D3 /4").byte_form();
    SHR = general(UpdateByCl, "D3 /5").byte_form();
    SAR = general(UpdateByCl, "D3 /7").byte_form();

    BSF = general(Unary, "0F BC");
    BSR = general(Unary, "0F BD");
    POPCNT = general(Unary, "F3 0F B8");
    TZCNT = general(Unary, "F3 0F BC");
    LZCNT = general(Unary, "F3 0F BD");
    ANDN = general_vex(Binary, "0F38 F2");
    BLSR = general_vex(Shift, "0F38 F3 /1");
    BLSMSK = general_vex(Shift, "0F38 F3 /2");
    BLSI = general_vex(Shift, "0F38 F3 /3");
    PEXT = general_vex(Binary, "F3 0F38 F5");
    PDEP = general_vex(Binary, "F2 0F38 F5");
    MULX = general_vex(Binary, "F2 0F38 F6");
    RORX = general_vex(Unary, "F2 0F3A F0 ib");
    /// In these five the value is `rm`, and `a` is the count.
    BEXTR = general_vex(Binary, "0F38 F7");
    BZHI = general_vex(Binary, "0F38 F5");
    SHLX = general_vex(Binary, "66 0F38 F7");
    SARX = general_vex(Binary, "F3 0F38 F7");
    SHRX = general_vex(Binary, "F2 0F38 F7");

    CALL = general(Test, "FF /2");
    JMP = general(Test, "FF /4");
    LDMXCSR = vector(Test, "0F AE /2").no_evex().bytes(4);
    STMXCSR = vector(Test, "0F AE /3").no_evex().bytes(4);

    MOVAPS = vector(Unary, "0F 28");
    MOVUPS = vector(Unary, "0F 10");
    MOVUPS_STORE = vector(Store, "0F 11");
    MOVDQU = vector(Unary, "F3 0F 6F");
    MOVDQU_STORE = vector(Store, "F3 0F 7F");
    /// These four are for memory alone.
    MOVSS_LOAD = vector(Unary, "F3 0F 10").bytes(4);
    MOVSD_LOAD = vector(Unary, "F2 0F 10").bytes(8).evex_w1();
    MOVSS_STORE = vector(Store, "F3 0F 11").bytes(4);
    MOVSD_STORE = vector(Store, "F2 0F 11").bytes(8).evex_w1();
    /// These four move between a vector register and a general one, or memory.
    MOVD = vector(Unary, "66 0F 6E").bytes(4);
    MOVQ = vector(Unary, "66 0F 6E").bytes(8).w1();
    MOVD_STORE = vector(Store, "66 0F 7E").bytes(4);
    MOVQ_STORE = vector(Store, "66 0F 7E").bytes(8).w1();
    /// Without its EVEX form, which Bochs, the emulator that tests AVX-512, addresses wrongly.
    PEXTRW_STORE = vector(Store, "66 0F3A 15 ib").no_evex().bytes(2);
    VBROADCASTSS = vector(Unary, "66 0F38 18").bytes(4);
    VBROADCASTSD = vector(Unary, "66 0F38 19").bytes(8).evex_w1();
    KMOVQ = vector(Unary, "0F 90").no_evex().bytes(8).w1();
    KMOVQ_STORE = vector(Store, "0F 91").no_evex().bytes(8).w1();
    KXNORQ = vector(Binary, "0F 46").no_evex().no_memory().w1();
    KXORQ = vector(Binary, "0F 47").no_evex().no_memory().w1();
    PCMPEQD = vector(Binary, "66 0F 76").no_evex().commutes();
    VPTERNLOGD = vector(Ternary, "66 0F3A 25 ib").evex_only().dwords();

    ANDPS = vector(Binary, "0F 54").dwords().commutes();
    XORPS = vector(Binary, "0F 57").dwords().commutes();
    BLENDVPS = vector(Blend, "66 0F38 14").no_evex();
    BLENDVPD = vector(Blend, "66 0F38 15").no_evex();
    VBLENDVPS = vector(Blend, "66 0F3A 4A").no_evex();
    VBLENDVPD = vector(Blend, "66 0F3A 4B").no_evex();

    ADDSS = vector(Binary, "F3 0F 58").bytes(4).commutes();
    ADDSD = vector(Binary, "F2 0F 58").bytes(8).evex_w1().commutes();
    MULSS = vector(Binary, "F3 0F 59").bytes(4).commutes();
    MULSD = vector(Binary, "F2 0F 59").bytes(8).evex_w1().commutes();
    SUBSS = vector(Binary, "F3 0F 5C").bytes(4);
    SUBSD = vector(Binary, "F2 0F 5C").bytes(8).evex_w1();
    DIVSS = vector(Binary, "F3 0F 5E").bytes(4);
    DIVSD = vector(Binary, "F2 0F 5E").bytes(8).evex_w1();
    MINSS = vector(Binary, "F3 0F 5D").bytes(4);
    MINSD = vector(Binary, "F2 0F 5D").bytes(8).evex_w1();
    MAXSS = vector(Binary, "F3 0F 5F").bytes(4);
    MAXSD = vector(Binary, "F2 0F 5F").bytes(8).evex_w1();
    /// In these and the conversions, `a` only supplies the upper lanes.
    SQRTSS = vector(Binary, "F3 0F 51").bytes(4);
    SQRTSD = vector(Binary, "F2 0F 51").bytes(8).evex_w1();
    ROUNDSS = vector(Binary, "66 0F3A 0A ib").bytes(4);
    ROUNDSD = vector(Binary, "66 0F3A 0B ib").bytes(8).evex_w1();
    CVTSS2SD = vector(Binary, "F3 0F 5A").bytes(4);
    CVTSD2SS = vector(Binary, "F2 0F 5A").bytes(8).evex_w1();
    CVTSI2SS = vector(Binary, "F3 0F 2A").bytes(4);
    CVTSI2SD = vector(Binary, "F2 0F 2A").bytes(4);
    CVTSI2SS_64 = vector(Binary, "F3 0F 2A").bytes(8).w1();
    CVTSI2SD_64 = vector(Binary, "F2 0F 2A").bytes(8).w1();
    CMPSS = vector(Binary, "F3 0F C2 ib").no_evex().bytes(4);
    CMPSD = vector(Binary, "F2 0F C2 ib").no_evex().bytes(8);
    UCOMISS = vector(Test, "0F 2E").bytes(4);
    UCOMISD = vector(Test, "66 0F 2E").bytes(8).evex_w1();
    /// `b * a + rm`. Emission picks another order where that saves a move. `plus` 2 negates the addend, and `plus` 4
    /// the product.
    VFMADD213SS = vector(Ternary, "66 0F38 A9").bytes(4);
    VFMADD213SD = vector(Ternary, "66 0F38 A9").bytes(8).w1();
}
