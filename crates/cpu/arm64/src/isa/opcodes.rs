//! One row for each instruction. Where two rows match a word, the first names it.

use super::{Form, Opcode, Unit, layouts};

macro_rules! opcodes {
    ($($constant:ident $name:literal $bits:literal $layout:ident $unit:ident;)*) => {
        $(pub const $constant: Opcode =
            Opcode { form: &Form { name: $name, bits: $bits, layout: layouts::$layout, unit: Unit::$unit }, bits: $bits };)*

        pub static ALL: &[Opcode] = &[$($constant),*];
    };
}

opcodes! {
    // Control
    NOP "nop" 0xd503_201f NOTHING Control;
    RET "ret" 0xd65f_03c0 NOTHING Control;
    DMB "dmb" 0xd503_3bbf BARRIER Control;
    B "b" 0x1400_0000 JUMP Control;
    BL "bl" 0x9400_0000 JUMP Control;
    B_IF "b" 0x5400_0000 JUMP_IF Control;
    CBZ "cbz" 0x3400_0000 JUMP_BY_VALUE Control;
    CBNZ "cbnz" 0x3500_0000 JUMP_BY_VALUE Control;
    TBZ "tbz" 0x3600_0000 JUMP_BY_BIT Control;
    TBNZ "tbnz" 0x3700_0000 JUMP_BY_BIT Control;
    ADR "adr" 0x1000_0000 HERE Control;
    ADRP "adrp" 0x9000_0000 HERE Control;

    // Integers
    ADD_IMMEDIATE "add" 0x1100_0000 WITH_NUMBER Integer;
    SUB_IMMEDIATE "sub" 0x5100_0000 WITH_NUMBER Integer;
    CMP_IMMEDIATE "cmp" 0x7100_001f AGAINST_NUMBER Compare;
    CMN_IMMEDIATE "cmn" 0x3100_001f AGAINST_NUMBER Compare;
    AND_IMMEDIATE "and" 0x1200_0000 WITH_PATTERN Integer;
    ORR_IMMEDIATE "orr" 0x3200_0000 WITH_PATTERN Integer;
    EOR_IMMEDIATE "eor" 0x5200_0000 WITH_PATTERN Integer;
    TST_IMMEDIATE "tst" 0x7200_001f AGAINST_PATTERN Compare;
    MOV "mov" 0x2a00_03e0 COPY Integer;
    NEG "neg" 0x4b00_03e0 OF_SHIFTED Integer;
    MVN "mvn" 0x2a20_03e0 OF_SHIFTED Integer;
    CMP "cmp" 0x6b00_001f AGAINST_SHIFTED Compare;
    ADD "add" 0x0b00_0000 WITH_SHIFTED Integer;
    SUB "sub" 0x4b00_0000 WITH_SHIFTED Integer;
    AND "and" 0x0a00_0000 WITH_SHIFTED Integer;
    ORR "orr" 0x2a00_0000 WITH_SHIFTED Integer;
    EOR "eor" 0x4a00_0000 WITH_SHIFTED Integer;
    ADD_EXTENDED "add" 0x0b20_0000 WITH_EXTENDED Integer;
    MOVN "movn" 0x1280_0000 PIECE Integer;
    MOVZ "movz" 0x5280_0000 PIECE Integer;
    MOVK "movk" 0x7280_0000 PIECE Integer;
    SBFM "sbfm" 0x1300_0000 BIT_FIELD Integer;
    UBFM "ubfm" 0x5300_0000 BIT_FIELD Integer;
    LSL "lsl" 0x1ac0_2000 BINARY Integer;
    LSR "lsr" 0x1ac0_2400 BINARY Integer;
    ASR "asr" 0x1ac0_2800 BINARY Integer;
    ROR "ror" 0x1ac0_2c00 BINARY Integer;
    UDIV "udiv" 0x1ac0_0800 BINARY Divider;
    SDIV "sdiv" 0x1ac0_0c00 BINARY Divider;
    RBIT "rbit" 0x5ac0_0000 UNARY Integer;
    CLZ "clz" 0x5ac0_1000 UNARY Integer;
    REV_WORD "rev" 0x5ac0_0800 UNARY_WORD Integer;
    REV_LONG "rev" 0xdac0_0c00 UNARY_LONG Integer;
    MUL "mul" 0x1b00_7c00 BINARY Multiplier;
    MADD "madd" 0x1b00_0000 TERNARY Multiplier;
    MSUB "msub" 0x1b00_8000 TERNARY Multiplier;
    SMULL "smull" 0x9b20_7c00 LONG_OF_WORDS Multiplier;
    UMULL "umull" 0x9ba0_7c00 LONG_OF_WORDS Multiplier;
    SMULH "smulh" 0x9b40_7c00 BINARY_LONG Multiplier;
    UMULH "umulh" 0x9bc0_7c00 BINARY_LONG Multiplier;
    CSEL "csel" 0x1a80_0000 CHOICE Choice;
    CSINC "csinc" 0x1a80_0400 CHOICE Choice;
    CSNEG "csneg" 0x5a80_0400 CHOICE Choice;

    // One float
    FMUL "fmul" 0x1e20_0800 FLOAT_BINARY Float;
    FDIV "fdiv" 0x1e20_1800 FLOAT_BINARY Divider;
    FADD "fadd" 0x1e20_2800 FLOAT_BINARY Float;
    FSUB "fsub" 0x1e20_3800 FLOAT_BINARY Float;
    FMAXNM "fmaxnm" 0x1e20_6800 FLOAT_BINARY Float;
    FMINNM "fminnm" 0x1e20_7800 FLOAT_BINARY Float;
    FABS "fabs" 0x1e20_c000 FLOAT_UNARY Float;
    FNEG "fneg" 0x1e21_4000 FLOAT_UNARY Float;
    FSQRT "fsqrt" 0x1e21_c000 FLOAT_UNARY Divider;
    FRINTN "frintn" 0x1e24_4000 FLOAT_UNARY Float;
    FRINTP "frintp" 0x1e24_c000 FLOAT_UNARY Float;
    FRINTM "frintm" 0x1e25_4000 FLOAT_UNARY Float;
    FRINTZ "frintz" 0x1e25_c000 FLOAT_UNARY Float;
    FMADD "fmadd" 0x1f00_0000 FLOAT_TERNARY Float;
    FMSUB "fmsub" 0x1f00_8000 FLOAT_TERNARY Float;
    FCMP "fcmp" 0x1e20_2000 FLOAT_AGAINST FloatCompare;
    FCSEL "fcsel" 0x1e20_0c00 FLOAT_CHOICE Choice;
    FCVT "fcvt" 0x1e22_4000 FLOAT_CONVERSION Float;
    FCVTZS "fcvtzs" 0x1e38_0000 TO_GENERAL Float;
    FCVTZU "fcvtzu" 0x1e39_0000 TO_GENERAL Float;
    SCVTF "scvtf" 0x1e22_0000 FROM_GENERAL Float;
    UCVTF "ucvtf" 0x1e23_0000 FROM_GENERAL Float;

    // Loads and stores
    LDR "ldr" 0x3940_0000 ACCESS Load;
    STR "str" 0x3900_0000 ACCESS Store;
    PRFM "prfm" 0xf980_0000 HINT Load;
    LDRS "ldrs" 0x3980_0000 ACCESS_TO_LONG Load;
    LDR_VECTOR "ldr" 0x3d40_0000 VECTOR_ACCESS Load;
    STR_VECTOR "str" 0x3d00_0000 VECTOR_ACCESS Store;
    LDR_LITERAL "ldr" 0x9c00_0000 LITERAL Load;
    LDP "ldp" 0x2840_0000 PAIR Load;
    STP "stp" 0x2800_0000 PAIR Store;
    LDP_VECTOR "ldp" 0x2c40_0000 VECTOR_PAIR Load;
    STP_VECTOR "stp" 0x2c00_0000 VECTOR_PAIR Store;
    LDAR "ldar" 0x08df_fc00 ORDERED Control;
    STLR "stlr" 0x089f_fc00 ORDERED Control;
    LDXR "ldxr" 0x085f_7c00 ORDERED Control;
    LDAXR "ldaxr" 0x085f_fc00 ORDERED Control;
    STXR "stxr" 0x0800_7c00 EXCLUSIVE_STORE Control;
    STLXR "stlxr" 0x0800_fc00 EXCLUSIVE_STORE Control;
    LD1_LANE "ld1" 0x0d40_0000 ONE_LANE Load;
    ST1_LANE "st1" 0x0d00_0000 ONE_LANE Store;
    LD1R "ld1r" 0x4d40_c000 EVERY_LANE Load;
    LD2 "ld2" 0x4c40_8000 PLANES_2 Load;
    LD3 "ld3" 0x4c40_4000 PLANES_3 Load;
    LD4 "ld4" 0x4c40_0000 PLANES_4 Load;
    ST2 "st2" 0x4c00_8000 PLANES_2 Store;
    ST3 "st3" 0x4c00_4000 PLANES_3 Store;
    ST4 "st4" 0x4c00_0000 PLANES_4 Store;

    // Moving lanes
    MOVI_BYTES "movi" 0x4f00_e400 FILL_BYTES Vector;
    MOVI_HALVES "movi" 0x4f00_8400 FILL_HALVES Vector;
    MOVI_WORDS "movi" 0x4f00_0400 FILL_WORDS Vector;
    DUP_LANE "dup" 0x4e00_0400 SPREAD_LANE Vector;
    DUP_GENERAL "dup" 0x4e00_0c00 SPREAD_GENERAL Vector;
    INS_GENERAL "ins" 0x4e00_1c00 LANE_FROM_GENERAL Vector;
    INS_LANE "ins" 0x6e00_0400 LANE_FROM_LANE Vector;
    UMOV_WORD "umov" 0x0e00_3c00 LANE_TO_WORD Vector;
    UMOV_LONG "umov" 0x4e00_3c00 LANE_TO_LONG Vector;
    SMOV_LONG "smov" 0x4e00_2c00 LANE_TO_LONG Vector;
    EXT "ext" 0x6e00_0000 EXTRACT Vector;
    TBL "tbl" 0x4e00_0000 LOOKUP Vector;
    TBX "tbx" 0x4e00_1000 LOOKUP Vector;
    UZP1 "uzp1" 0x4e00_1800 LANES_BINARY Vector;
    UZP2 "uzp2" 0x4e00_5800 LANES_BINARY Vector;
    TRN1 "trn1" 0x4e00_2800 LANES_BINARY Vector;
    TRN2 "trn2" 0x4e00_6800 LANES_BINARY Vector;
    ZIP1 "zip1" 0x4e00_3800 LANES_BINARY Vector;
    ZIP2 "zip2" 0x4e00_7800 LANES_BINARY Vector;
    REV64 "rev64" 0x4e20_0800 LANES_UNARY Vector;
    REV32 "rev32" 0x6e20_0800 LANES_UNARY Vector;
    REV16 "rev16" 0x4e20_1800 LANES_UNARY Vector;

    // Integer lanes
    VAND "and" 0x4e20_1c00 BYTES_BINARY Vector;
    VBIC "bic" 0x4e60_1c00 BYTES_BINARY Vector;
    VORR "orr" 0x4ea0_1c00 BYTES_BINARY Vector;
    VORN "orn" 0x4ee0_1c00 BYTES_BINARY Vector;
    VEOR "eor" 0x6e20_1c00 BYTES_BINARY Vector;
    BSL "bsl" 0x6e60_1c00 BYTES_BINARY Vector;
    BIT "bit" 0x6ea0_1c00 BYTES_BINARY Vector;
    BIF "bif" 0x6ee0_1c00 BYTES_BINARY Vector;
    VNOT "mvn" 0x6e20_5800 BYTES_UNARY Vector;
    VRBIT "rbit" 0x6e60_5800 BYTES_UNARY Vector;
    CNT "cnt" 0x4e20_5800 BYTES_UNARY Vector;
    VADD "add" 0x4e20_8400 LANES_BINARY Vector;
    VSUB "sub" 0x6e20_8400 LANES_BINARY Vector;
    VMUL "mul" 0x4e20_9c00 LANES_BINARY Float;
    MLA "mla" 0x4e20_9400 LANES_BINARY Float;
    MLS "mls" 0x6e20_9400 LANES_BINARY Float;
    SMAX "smax" 0x4e20_6400 LANES_BINARY Vector;
    UMAX "umax" 0x6e20_6400 LANES_BINARY Vector;
    SMIN "smin" 0x4e20_6c00 LANES_BINARY Vector;
    UMIN "umin" 0x6e20_6c00 LANES_BINARY Vector;
    SQADD "sqadd" 0x4e20_0c00 LANES_BINARY Vector;
    UQADD "uqadd" 0x6e20_0c00 LANES_BINARY Vector;
    SQSUB "sqsub" 0x4e20_2c00 LANES_BINARY Vector;
    UQSUB "uqsub" 0x6e20_2c00 LANES_BINARY Vector;
    URHADD "urhadd" 0x6e20_1400 LANES_BINARY Vector;
    SABD "sabd" 0x4e20_7400 LANES_BINARY Vector;
    UABD "uabd" 0x6e20_7400 LANES_BINARY Vector;
    SSHL "sshl" 0x4e20_4400 LANES_BINARY Vector;
    USHL "ushl" 0x6e20_4400 LANES_BINARY Vector;
    UMAXP "umaxp" 0x6e20_a400 LANES_BINARY Vector;
    CMEQ "cmeq" 0x6e20_8c00 LANES_BINARY Vector;
    CMTST "cmtst" 0x4e20_8c00 LANES_BINARY Vector;
    CMGT "cmgt" 0x4e20_3400 LANES_BINARY Vector;
    CMHI "cmhi" 0x6e20_3400 LANES_BINARY Vector;
    CMGE "cmge" 0x4e20_3c00 LANES_BINARY Vector;
    CMHS "cmhs" 0x6e20_3c00 LANES_BINARY Vector;
    CMEQ_ZERO "cmeq" 0x4e20_9800 LANES_AGAINST_ZERO Vector;
    CMLT_ZERO "cmlt" 0x4e20_a800 LANES_AGAINST_ZERO Vector;
    VABS "abs" 0x4e20_b800 LANES_UNARY Vector;
    VNEG "neg" 0x6e20_b800 LANES_UNARY Vector;
    VCLZ "clz" 0x6e20_4800 LANES_UNARY Vector;
    UADDLP "uaddlp" 0x6e20_2800 PAIRWISE Vector;
    ADDV "addv" 0x4e31_b800 ACROSS Float;
    MUL_FACTOR "mul" 0x4f00_8000 BY_FACTOR Float;
    MLA_FACTOR "mla" 0x6f00_0000 BY_FACTOR Float;
    MLS_FACTOR "mls" 0x6f00_4000 BY_FACTOR Float;
    SHL "shl" 0x4f00_5400 SHIFT_LEFT Vector;
    SLI "sli" 0x6f00_5400 SHIFT_LEFT Vector;
    SRI "sri" 0x6f00_4400 SHIFT_RIGHT Vector;
    SSHR "sshr" 0x4f00_0400 SHIFT_RIGHT Vector;
    USHR "ushr" 0x6f00_0400 SHIFT_RIGHT Vector;
    SSRA "ssra" 0x4f00_1400 SHIFT_RIGHT Vector;
    USRA "usra" 0x6f00_1400 SHIFT_RIGHT Vector;
    SRSHR "srshr" 0x4f00_2400 SHIFT_RIGHT Vector;
    URSHR "urshr" 0x6f00_2400 SHIFT_RIGHT Vector;
    SRSRA "srsra" 0x4f00_3400 SHIFT_RIGHT Vector;
    URSRA "ursra" 0x6f00_3400 SHIFT_RIGHT Vector;

    // Widening
    SSHLL "sshll" 0x0f00_a400 WIDENING_SHIFT Vector;
    USHLL "ushll" 0x2f00_a400 WIDENING_SHIFT Vector;
    SADDL "saddl" 0x0e20_0000 WIDENING_BOTH Vector;
    UADDL "uaddl" 0x2e20_0000 WIDENING_BOTH Vector;
    SSUBL "ssubl" 0x0e20_2000 WIDENING_BOTH Vector;
    USUBL "usubl" 0x2e20_2000 WIDENING_BOTH Vector;
    SADDW "saddw" 0x0e20_1000 WIDENING_SECOND Vector;
    UADDW "uaddw" 0x2e20_1000 WIDENING_SECOND Vector;
    SSUBW "ssubw" 0x0e20_3000 WIDENING_SECOND Vector;
    USUBW "usubw" 0x2e20_3000 WIDENING_SECOND Vector;
    VSMULL "smull" 0x0e20_c000 WIDENING_BOTH Float;
    VUMULL "umull" 0x2e20_c000 WIDENING_BOTH Float;
    SMLAL "smlal" 0x0e20_8000 WIDENING_BOTH Float;
    UMLAL "umlal" 0x2e20_8000 WIDENING_BOTH Float;
    SMLSL "smlsl" 0x0e20_a000 WIDENING_BOTH Float;
    UMLSL "umlsl" 0x2e20_a000 WIDENING_BOTH Float;
    SMULL_FACTOR "smull" 0x0f00_a000 WIDENING_BY_FACTOR Float;
    UMULL_FACTOR "umull" 0x2f00_a000 WIDENING_BY_FACTOR Float;
    SMLAL_FACTOR "smlal" 0x0f00_2000 WIDENING_BY_FACTOR Float;
    UMLAL_FACTOR "umlal" 0x2f00_2000 WIDENING_BY_FACTOR Float;
    SMLSL_FACTOR "smlsl" 0x0f00_6000 WIDENING_BY_FACTOR Float;
    UMLSL_FACTOR "umlsl" 0x2f00_6000 WIDENING_BY_FACTOR Float;

    // Narrowing
    XTN "xtn" 0x0e21_2800 NARROWING Vector;
    SQXTN "sqxtn" 0x0e21_4800 NARROWING Float;
    UQXTN "uqxtn" 0x2e21_4800 NARROWING Float;
    SQXTUN "sqxtun" 0x2e21_2800 NARROWING Float;
    ADDHN "addhn" 0x0e20_4000 NARROWING_BINARY Vector;
    RADDHN "raddhn" 0x2e20_4000 NARROWING_BINARY Float;
    SHRN "shrn" 0x0f00_8400 NARROWING_SHIFT Vector;
    RSHRN "rshrn" 0x0f00_8c00 NARROWING_SHIFT Vector;
    SQSHRN "sqshrn" 0x0f00_9400 NARROWING_SHIFT Float;
    SQRSHRN "sqrshrn" 0x0f00_9c00 NARROWING_SHIFT Float;
    UQSHRN "uqshrn" 0x2f00_9400 NARROWING_SHIFT Float;
    UQRSHRN "uqrshrn" 0x2f00_9c00 NARROWING_SHIFT Float;
    SQSHRUN "sqshrun" 0x2f00_8400 NARROWING_SHIFT Float;
    SQRSHRUN "sqrshrun" 0x2f00_8c00 NARROWING_SHIFT Float;

    // Float lanes
    VFADD "fadd" 0x4e20_d400 FLOATS_BINARY Float;
    VFSUB "fsub" 0x4ea0_d400 FLOATS_BINARY Float;
    VFMUL "fmul" 0x6e20_dc00 FLOATS_BINARY Float;
    VFDIV "fdiv" 0x6e20_fc00 FLOATS_BINARY Divider;
    FMLA "fmla" 0x4e20_cc00 FLOATS_BINARY Float;
    FMLS "fmls" 0x4ea0_cc00 FLOATS_BINARY Float;
    VFMAXNM "fmaxnm" 0x4e20_c400 FLOATS_BINARY Float;
    VFMINNM "fminnm" 0x4ea0_c400 FLOATS_BINARY Float;
    FCMEQ "fcmeq" 0x4e20_e400 FLOATS_BINARY Vector;
    FCMGE "fcmge" 0x6e20_e400 FLOATS_BINARY Vector;
    FCMGT "fcmgt" 0x6ea0_e400 FLOATS_BINARY Vector;
    FMUL_FACTOR "fmul" 0x4f80_9000 FLOATS_BY_FACTOR Float;
    FMLA_FACTOR "fmla" 0x4f80_1000 FLOATS_BY_FACTOR Float;
    FMLS_FACTOR "fmls" 0x4f80_5000 FLOATS_BY_FACTOR Float;
    VFABS "fabs" 0x4ea0_f800 FLOATS_UNARY Float;
    VFNEG "fneg" 0x6ea0_f800 FLOATS_UNARY Float;
    VFSQRT "fsqrt" 0x6ea1_f800 FLOATS_UNARY Divider;
    VFRINTN "frintn" 0x4e21_8800 FLOATS_UNARY Float;
    VFRINTM "frintm" 0x4e21_9800 FLOATS_UNARY Float;
    VFRINTP "frintp" 0x4ea1_8800 FLOATS_UNARY Float;
    VFRINTZ "frintz" 0x4ea1_9800 FLOATS_UNARY Float;
    VFCVTZS "fcvtzs" 0x4ea1_b800 FLOATS_UNARY Float;
    VFCVTZU "fcvtzu" 0x6ea1_b800 FLOATS_UNARY Float;
    VFCVTNS "fcvtns" 0x4e21_a800 FLOATS_UNARY Float;
    VFCVTMS "fcvtms" 0x4e21_b800 FLOATS_UNARY Float;
    VSCVTF "scvtf" 0x4e21_d800 FLOATS_UNARY Float;
    VUCVTF "ucvtf" 0x6e21_d800 FLOATS_UNARY Float;
    FCVTN "fcvtn" 0x0e21_6800 FLOATS_NARROWING Float;
    FCVTL "fcvtl" 0x0e21_7800 FLOATS_WIDENING Float;
}
