//! One row for each instruction, from the ARMv7-A reference manual. Where two rows match a word, the first names it.

use super::Field::*;
use super::{At, Field, Form, Opcode, SizeField};

type Layout = (SizeField, &'static [Field]);

const fn plain(fields: &'static [Field]) -> Layout {
    (SizeField::None, fields)
}

const ARITHMETIC: Layout = plain(&[R(12), R(16), Flexible]);
const COPY: Layout = plain(&[R(12), Flexible]);
const COMPARISON: Layout = plain(&[R(16), Flexible]);
const UNARY: Layout = plain(&[R(12), R(0)]);
const PRODUCT: Layout = plain(&[R(16), R(0), R(8)]);
const PRODUCT_AND_SUM: Layout = plain(&[R(16), R(0), R(8), R(12)]);
const WORD_ACCESS: Layout = plain(&[R(12), WordAddress]);
const HALF_ACCESS: Layout = plain(&[R(12), HalfAddress]);
const EXCLUSIVE_LOAD: Layout = plain(&[R(12), Base]);
const EXCLUSIVE_STORE: Layout = plain(&[R(12), R(0), Base]);
const FLOAT_BINARY: Layout = (SizeField::Float, &[F(At::D), F(At::N), F(At::M)]);
const FLOAT_UNARY: Layout = (SizeField::Float, &[F(At::D), F(At::M)]);
const FLOAT_ACCESS: Layout = (SizeField::Float, &[F(At::D), FloatAddress]);
const TO_DOUBLE: Layout = plain(&[D(At::D), S(At::M)]);
const FROM_DOUBLE: Layout = plain(&[S(At::D), D(At::M)]);
const SPREAD: Layout = plain(&[Q(At::N), R(12)]);
const WHOLE: Layout = plain(&[Q(At::D), Q(At::N), Q(At::M)]);
const WHOLE_UNARY: Layout = plain(&[Q(At::D), Q(At::M)]);
const PAIRS: Layout = plain(&[D(At::D), D(At::N), D(At::M)]);
const LANES: Layout = (SizeField::At(20), WHOLE.1);
const LANES_UNARY: Layout = (SizeField::At(18), WHOLE_UNARY.1);
const LONG: Layout = (SizeField::At(20), &[Q(At::D), D(At::N), D(At::M)]);
const WIDE: Layout = (SizeField::At(20), &[Q(At::D), Q(At::N), D(At::M)]);
const HIGH_HALF: Layout = (SizeField::At(20), &[D(At::D), Q(At::N), Q(At::M)]);
const NARROW: Layout = (SizeField::At(18), &[D(At::D), Q(At::M)]);
const LEFT: Layout = (SizeField::Shift, &[Q(At::D), Q(At::M), LeftCount]);
const RIGHT: Layout = (SizeField::Shift, &[Q(At::D), Q(At::M), RightCount]);
const NARROW_RIGHT: Layout = (SizeField::Shift, &[D(At::D), Q(At::M), RightCount]);
const LOOK_UP: Layout = plain(&[D(At::D), Table(At::N), D(At::M)]);
const ONE_WORD: Layout = plain(&[Lane(At::D, 7), SteppedBase]);
const PLANES_2: Layout = (SizeField::At(6), &[List(2, 2), SteppedBase]);
const PLANES_3: Layout = (SizeField::At(6), &[List(3, 2), SteppedBase]);
const PLANES_4: Layout = (SizeField::At(6), &[List(4, 2), SteppedBase]);

macro_rules! opcodes {
    ($($constant:ident $name:literal $bits:literal $layout:expr;)*) => {
        $(pub const $constant: Opcode =
            Opcode { form: &Form { name: $name, bits: $bits, size: $layout.0, fields: $layout.1 }, bits: $bits };)*

        pub static ALL: &[Opcode] = &[$($constant),*];
    };
}

opcodes! {
    // Control
    B "b*" 0xea00_0000 plain(&[Label]);
    BL "bl" 0xeb00_0000 plain(&[Label]);
    DMB "dmb" 0xf57f_f05b plain(&[Text("ish")]);
    CLREX "clrex" 0xf57f_f01f plain(&[]);
    PUSH_ALL "push" 0xe92d_5ff0 plain(&[Text("{r4, r5, r6, r7, r8, r9, r10, r11, r12, lr}")]);
    POP_ALL "pop" 0xe8bd_9ff0 plain(&[Text("{r4, r5, r6, r7, r8, r9, r10, r11, r12, pc}")]);
    PUSH_LINK "push" 0xe92d_5000 plain(&[Text("{r12, lr}")]);
    POP_LINK "pop" 0xe8bd_9000 plain(&[Text("{r12, pc}")]);
    VPUSH "vpush" 0xed2d_8b10 plain(&[Text("{d8-d15}")]);
    VPOP "vpop" 0xecbd_8b10 plain(&[Text("{d8-d15}")]);

    // Integers
    MUL "mul" 0xe000_0090 PRODUCT;
    MLA "mla" 0xe020_0090 PRODUCT_AND_SUM;
    MLS "mls" 0xe060_0090 PRODUCT_AND_SUM;
    UMULL "umull" 0xe080_0090 plain(&[R(12), R(16), R(0), R(8)]);
    SMMUL "smmul" 0xe750_f010 PRODUCT;
    MOVW "movw" 0xe300_0000 plain(&[R(12), HalfWord]);
    MOVT "movt" 0xe340_0000 plain(&[R(12), HalfWord]);
    CLZ "clz" 0xe16f_0f10 UNARY;
    RBIT "rbit" 0xe6ff_0f30 UNARY;
    REV "rev" 0xe6bf_0f30 UNARY;
    UBFX "ubfx" 0xe7e0_0050 plain(&[R(12), R(0), BitField]);
    SBFX "sbfx" 0xe7a0_0050 plain(&[R(12), R(0), BitField]);
    AND "and!*" 0xe000_0000 ARITHMETIC;
    EOR "eor!*" 0xe020_0000 ARITHMETIC;
    SUB "sub!*" 0xe040_0000 ARITHMETIC;
    RSB "rsb!*" 0xe060_0000 ARITHMETIC;
    ADD "add!*" 0xe080_0000 ARITHMETIC;
    ADC "adc!*" 0xe0a0_0000 ARITHMETIC;
    SBC "sbc!*" 0xe0c0_0000 ARITHMETIC;
    ORR "orr!*" 0xe180_0000 ARITHMETIC;
    BIC "bic!*" 0xe1c0_0000 ARITHMETIC;
    MOV "mov!*" 0xe1a0_0000 COPY;
    MVN "mvn!*" 0xe1e0_0000 COPY;
    CMP "cmp*" 0xe150_0000 COMPARISON;
    CMN "cmn*" 0xe170_0000 COMPARISON;

    // Memory
    LDR "ldr" 0xe510_0000 WORD_ACCESS;
    STR "str" 0xe500_0000 WORD_ACCESS;
    LDRB "ldrb" 0xe550_0000 WORD_ACCESS;
    STRB "strb" 0xe540_0000 WORD_ACCESS;
    LDRH "ldrh" 0xe110_00b0 HALF_ACCESS;
    STRH "strh" 0xe100_00b0 HALF_ACCESS;
    PLD "pld" 0xf550_f000 plain(&[WordAddress]);
    LDREXB "ldrexb" 0xe1d0_0f9f EXCLUSIVE_LOAD;
    LDREXH "ldrexh" 0xe1f0_0f9f EXCLUSIVE_LOAD;
    LDREX "ldrex" 0xe190_0f9f EXCLUSIVE_LOAD;
    LDREXD "ldrexd" 0xe1b0_0f9f plain(&[Text("r0, r1"), Base]);
    STREXB "strexb" 0xe1c0_0f90 EXCLUSIVE_STORE;
    STREXH "strexh" 0xe1e0_0f90 EXCLUSIVE_STORE;
    STREX "strex" 0xe180_0f90 EXCLUSIVE_STORE;
    STREXD "strexd" 0xe1a0_0f92 plain(&[R(12), Text("r2, r3"), Base]);
    VLDR "vldr" 0xed10_0a00 FLOAT_ACCESS;
    VSTR "vstr" 0xed00_0a00 FLOAT_ACCESS;
    VLD1 "vld1.8" 0xf420_0a0f plain(&[List(2, 1), SteppedBase]);
    VST1 "vst1.8" 0xf400_0a0f plain(&[List(2, 1), SteppedBase]);
    VLD1_HALF "vld1.8" 0xf420_070f plain(&[List(1, 1), SteppedBase]);
    VST1_HALF "vst1.8" 0xf400_070f plain(&[List(1, 1), SteppedBase]);
    VLD1_WORD "vld1.32" 0xf4a0_080f ONE_WORD;
    VST1_WORD "vst1.32" 0xf480_080f ONE_WORD;
    VLD2 "vld2.#" 0xf420_090f PLANES_2;
    VLD3 "vld3.#" 0xf420_050f PLANES_3;
    VLD4 "vld4.#" 0xf420_010f PLANES_4;
    VST2 "vst2.#" 0xf400_090f PLANES_2;
    VST3 "vst3.#" 0xf400_050f PLANES_3;
    VST4 "vst4.#" 0xf400_010f PLANES_4;

    // VFP, which is exact
    FADD "vadd.f#" 0xee30_0a00 FLOAT_BINARY;
    FSUB "vsub.f#" 0xee30_0a40 FLOAT_BINARY;
    FMUL "vmul.f#" 0xee20_0a00 FLOAT_BINARY;
    FDIV "vdiv.f#" 0xee80_0a00 FLOAT_BINARY;
    FABS "vabs.f#" 0xeeb0_0ac0 FLOAT_UNARY;
    FNEG "vneg.f#" 0xeeb1_0a40 FLOAT_UNARY;
    FSQRT "vsqrt.f#" 0xeeb1_0ac0 FLOAT_UNARY;
    FMOV "vmov*.f#" 0xeeb0_0a40 FLOAT_UNARY;
    FCMP "vcmp.f#" 0xeeb4_0a40 FLOAT_UNARY;
    TAKE_FLOAT_FLAGS "vmrs" 0xeef1_fa10 plain(&[Text("APSR_nzcv, fpscr")]);
    SINGLE_TO_DOUBLE "vcvt.f64.f32" 0xeeb7_0ac0 TO_DOUBLE;
    SIGNED_TO_DOUBLE "vcvt.f64.s32" 0xeeb8_0bc0 TO_DOUBLE;
    UNSIGNED_TO_DOUBLE "vcvt.f64.u32" 0xeeb8_0b40 TO_DOUBLE;
    DOUBLE_TO_SINGLE "vcvt.f32.f64" 0xeeb7_0bc0 FROM_DOUBLE;
    DOUBLE_TO_SIGNED "vcvt.s32.f64" 0xeebd_0bc0 FROM_DOUBLE;
    DOUBLE_TO_UNSIGNED "vcvt.u32.f64" 0xeebc_0bc0 FROM_DOUBLE;

    // Between the two kinds of register
    JOIN_WORDS "vmov" 0xec40_0b10 plain(&[D(At::M), R(12), R(16)]);
    SPLIT_WORDS "vmov" 0xec50_0b10 plain(&[R(12), R(16), D(At::M)]);
    SET_LANE "vmov.32" 0xee00_0b10 plain(&[Lane(At::N, 21), R(12)]);
    GET_LANE "vmov.32" 0xee10_0b10 plain(&[R(12), Lane(At::N, 21)]);
    VDUP_8 "vdup.8" 0xeee0_0b10 SPREAD;
    VDUP_16 "vdup.16" 0xeea0_0b30 SPREAD;
    VDUP_32 "vdup.32" 0xeea0_0b10 SPREAD;

    // NEON: constants and shuffles
    VMOV_8 "vmov.i8" 0xf280_0e50 plain(&[Q(At::D), SpreadByte(0)]);
    VMOV_16 "vmov.i16" 0xf280_0850 plain(&[Q(At::D), SpreadByte(1)]);
    VMVN_16 "vmvn.i16" 0xf280_0870 plain(&[Q(At::D), SpreadByte(1)]);
    VMOV_32 "vmov.i32" 0xf280_0050 plain(&[Q(At::D), SpreadByte(2)]);
    VMVN_32 "vmvn.i32" 0xf280_0070 plain(&[Q(At::D), SpreadByte(2)]);
    VDUP_LANE "vdup.32" 0xf3b4_0c40 plain(&[Q(At::D), Lane(At::M, 19)]);
    VEXT "vext.8" 0xf2b0_0040 plain(&[Q(At::D), Q(At::N), Q(At::M), FirstByte]);
    VTBL "vtbl.8" 0xf3b0_0900 LOOK_UP;
    VTBX "vtbx.8" 0xf3b0_0940 LOOK_UP;
    VTRN "vtrn.#" 0xf3b2_00c0 LANES_UNARY;
    VUZP "vuzp.#" 0xf3b2_0140 LANES_UNARY;
    VZIP "vzip.#" 0xf3b2_01c0 LANES_UNARY;
    VREV32 "vrev32.#" 0xf3b0_00c0 LANES_UNARY;

    // NEON: integers
    VAND "vand" 0xf200_0150 WHOLE;
    VBIC "vbic" 0xf210_0150 WHOLE;
    VORR "vorr" 0xf220_0150 WHOLE;
    VEOR "veor" 0xf300_0150 WHOLE;
    VBSL "vbsl" 0xf310_0150 WHOLE;
    VBIT "vbit" 0xf320_0150 WHOLE;
    VBIF "vbif" 0xf330_0150 WHOLE;
    VMVN "vmvn" 0xf3b0_05c0 WHOLE_UNARY;
    VCNT "vcnt.8" 0xf3b0_0540 WHOLE_UNARY;
    VPADDL "vpaddl.u#" 0xf3b0_02c0 LANES_UNARY;
    VCLZ "vclz.i#" 0xf3b0_04c0 LANES_UNARY;
    VABS "vabs.s#" 0xf3b1_0340 LANES_UNARY;
    VNEG "vneg.s#" 0xf3b1_03c0 LANES_UNARY;
    VADD "vadd.i#" 0xf200_0840 LANES;
    VSUB "vsub.i#" 0xf300_0840 LANES;
    VMUL "vmul.i#" 0xf200_0950 LANES;
    VMLA "vmla.i#" 0xf200_0940 LANES;
    VMLS "vmls.i#" 0xf300_0940 LANES;
    VQADD "vqadd.?#" 0xf200_0050 LANES;
    VQSUB "vqsub.?#" 0xf200_0250 LANES;
    VRHADD "vrhadd.?#" 0xf200_0140 LANES;
    VMAX "vmax.?#" 0xf200_0640 LANES;
    VMIN "vmin.?#" 0xf200_0650 LANES;
    VABD "vabd.?#" 0xf200_0740 LANES;
    VCGT "vcgt.?#" 0xf200_0340 LANES;
    VCGE "vcge.?#" 0xf200_0350 LANES;
    VCEQ "vceq.i#" 0xf300_0850 LANES;
    VSHL_BY_LANES "vshl.?#" 0xf200_0440 (SizeField::At(20), &[Q(At::D), Q(At::M), Q(At::N)]);
    VPMAX "vpmax.u32" 0xf320_0a00 PAIRS;
    VPADD "vpadd.i32" 0xf220_0b10 PAIRS;
    VSHL "vshl.i#" 0xf280_0550 LEFT;
    VSLI "vsli.#" 0xf380_0550 LEFT;
    VSHR "vshr.?#" 0xf280_0050 RIGHT;
    VRSHR "vrshr.?#" 0xf280_0250 RIGHT;
    VSRA "vsra.?#" 0xf280_0150 RIGHT;
    VRSRA "vrsra.?#" 0xf280_0350 RIGHT;
    VSRI "vsri.#" 0xf380_0450 RIGHT;

    // NEON: integers that change their width
    VMOVL "vmovl.?#" 0xf280_0a10 (SizeField::Shift, &[Q(At::D), D(At::M)]);
    VSHLL "vshll.?#" 0xf280_0a10 (SizeField::Shift, &[Q(At::D), D(At::M), LeftCount]);
    VADDL "vaddl.?#" 0xf280_0000 LONG;
    VSUBL "vsubl.?#" 0xf280_0200 LONG;
    VMULL "vmull.?#" 0xf280_0c00 LONG;
    VMLAL "vmlal.?#" 0xf280_0800 LONG;
    VMLSL "vmlsl.?#" 0xf280_0a00 LONG;
    VADDW "vaddw.?#" 0xf280_0100 WIDE;
    VSUBW "vsubw.?#" 0xf280_0300 WIDE;
    VADDHN "vaddhn.i%" 0xf280_0400 HIGH_HALF;
    VRADDHN "vraddhn.i%" 0xf380_0400 HIGH_HALF;
    VMOVN "vmovn.i%" 0xf3b2_0200 NARROW;
    VQMOVUN "vqmovun.s%" 0xf3b2_0240 NARROW;
    VQMOVN_SIGNED "vqmovn.s%" 0xf3b2_0280 NARROW;
    VQMOVN_UNSIGNED "vqmovn.u%" 0xf3b2_02c0 NARROW;
    VSHRN "vshrn.i%" 0xf280_0810 NARROW_RIGHT;
    VRSHRN "vrshrn.i%" 0xf280_0850 NARROW_RIGHT;
    VQSHRUN "vqshrun.s%" 0xf380_0810 NARROW_RIGHT;
    VQRSHRUN "vqrshrun.s%" 0xf380_0850 NARROW_RIGHT;
    VQSHRN "vqshrn.?%" 0xf280_0910 NARROW_RIGHT;
    VQRSHRN "vqrshrn.?%" 0xf280_0950 NARROW_RIGHT;

    // NEON: floats
    VFADD "vadd.f32" 0xf200_0d40 WHOLE;
    VFSUB "vsub.f32" 0xf220_0d40 WHOLE;
    VFMUL "vmul.f32" 0xf300_0d50 WHOLE;
    VFMLA "vmla.f32" 0xf200_0d50 WHOLE;
    VFCEQ "vceq.f32" 0xf200_0e40 WHOLE;
    VFCGE "vcge.f32" 0xf300_0e40 WHOLE;
    VFCGT "vcgt.f32" 0xf320_0e40 WHOLE;
    VFABS "vabs.f32" 0xf3b9_0740 WHOLE_UNARY;
    VFNEG "vneg.f32" 0xf3b9_07c0 WHOLE_UNARY;
    SIGNED_TO_SINGLES "vcvt.f32.s32" 0xf3bb_0640 WHOLE_UNARY;
    UNSIGNED_TO_SINGLES "vcvt.f32.u32" 0xf3bb_06c0 WHOLE_UNARY;
    SINGLES_TO_SIGNED "vcvt.s32.f32" 0xf3bb_0740 WHOLE_UNARY;
    SINGLES_TO_UNSIGNED "vcvt.u32.f32" 0xf3bb_07c0 WHOLE_UNARY;
}
