//! Opcodes, from volume 2 of Intel's manual, and the variations that an instruction can ask for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Legacy,
    /// Always VEX: masks and bit manipulation.
    Vex,
    /// EVEX on AVX-512, VEX on AVX2, and legacy on SSE4.2, where the result replaces the first operand.
    Simd,
}

pub const NO_PREFIX: u8 = 0;
pub const P66: u8 = 1;
pub const PF3: u8 = 2;
pub const PF2: u8 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    pub family: Family,
    pub prefix: u8,
    /// 1 is 0F, 2 is 0F 38 and 3 is 0F 3A.
    pub map: u8,
    pub byte: u8,
    pub w: bool,
    /// W is set only in the EVEX form.
    pub evex_w: bool,
    /// How often the target's full vector is halved; 2 or more gives 128 bits on both targets.
    pub halvings: u8,
    /// The size of a memory operand, where it is not the vector's: EVEX counts short displacements in it.
    pub memory_bytes: Option<u8>,
    /// What stands in the register field, for an opcode that goes on there.
    pub extension: u8,
    /// The value and its size in bytes.
    pub immediate: (i64, u8),
    pub lock: bool,
    /// Its registers are bytes, which need a REX prefix.
    pub on_bytes: bool,
}

const fn opcode(family: Family, prefix: u8, map: u8, byte: u8) -> Opcode {
    let halvings = if matches!(family, Family::Simd) { 0 } else { 2 };
    let w = false;
    let evex_w = false;
    let lock = false;
    let on_bytes = false;
    Opcode {
        family,
        prefix,
        map,
        byte,
        w,
        evex_w,
        halvings,
        memory_bytes: None,
        extension: 0,
        immediate: (0, 0),
        lock,
        on_bytes,
    }
}

const fn plain(map: u8, byte: u8) -> Opcode {
    opcode(Family::Legacy, NO_PREFIX, map, byte)
}

const fn vex(prefix: u8, map: u8, byte: u8) -> Opcode {
    opcode(Family::Vex, prefix, map, byte)
}

pub const fn simd(prefix: u8, map: u8, byte: u8) -> Opcode {
    opcode(Family::Simd, prefix, map, byte)
}

impl Opcode {
    pub const fn w(self, w: bool) -> Opcode {
        Opcode { w, ..self }
    }

    pub const fn evex_w(self, evex_w: bool) -> Opcode {
        Opcode { evex_w, ..self }
    }

    pub const fn ext(self, extension: u8) -> Opcode {
        Opcode { extension, ..self }
    }

    /// The opcode this many rows further on, such as a conditional one for a condition code.
    pub const fn plus(self, rows: u8) -> Opcode {
        Opcode { byte: self.byte + rows, ..self }
    }

    pub const fn imm(self, value: i64, bytes: u8) -> Opcode {
        Opcode { immediate: (value, bytes), ..self }
    }

    pub const fn imm8(self, value: u8) -> Opcode {
        self.imm(value as i64, 1)
    }

    pub const fn half(self) -> Opcode {
        Opcode { halvings: 1, ..self }
    }

    pub const fn xmm(self) -> Opcode {
        Opcode { halvings: 2, ..self }
    }

    pub const fn memory(self, bytes: u32) -> Opcode {
        Opcode { memory_bytes: Some(bytes as u8), ..self }
    }

    pub const fn locked(self) -> Opcode {
        Opcode { lock: true, ..self }
    }

    /// For a legacy opcode whose byte form is the one before it.
    pub const fn sized(self, bytes: u32) -> Opcode {
        match bytes {
            1 => Opcode { byte: self.byte - 1, on_bytes: true, ..self },
            2 => Opcode { prefix: P66, ..self },
            _ => self.w(bytes == 8),
        }
    }

    /// From the `ps` form of an arithmetic opcode to the one for this float size, on all lanes or on one.
    pub const fn floats(self, bytes: u32, is_wide: bool) -> Opcode {
        let double = bytes == 8;
        let prefix = [[PF3, PF2], [NO_PREFIX, P66]][is_wide as usize][double as usize];
        Opcode { prefix, evex_w: double, ..self }.one_lane_unless(bytes, is_wide)
    }

    pub const fn one_lane_unless(self, bytes: u32, is_wide: bool) -> Opcode {
        if is_wide { self } else { self.xmm().memory(bytes) }
    }
}

/// The rows of the arithmetic group: `ALU.plus(8 * row)` with a register, `ALU_IMMEDIATE.ext(row)` with a number.
pub mod alu {
    pub const ADD: u8 = 0;
    pub const OR: u8 = 1;
    pub const AND: u8 = 4;
    pub const SUB: u8 = 5;
    pub const XOR: u8 = 6;
    pub const CMP: u8 = 7;
}

pub fn alu_immediate(row: u8, number: i64) -> Opcode {
    let opcode = ALU_IMMEDIATE.ext(row);
    if i8::try_from(number).is_ok() { opcode.plus(2).imm(number, 1) } else { opcode.imm(number, 4) }
}

/// Condition codes. Flipping the lowest bit negates one.
pub mod cc {
    pub const BELOW: u8 = 2;
    pub const ABOVE_OR_EQUAL: u8 = 3;
    pub const EQUAL: u8 = 4;
    pub const NOT_EQUAL: u8 = 5;
    pub const BELOW_OR_EQUAL: u8 = 6;
    pub const ABOVE: u8 = 7;
    pub const PARITY: u8 = 10;
    pub const NO_PARITY: u8 = 11;
    pub const LESS: u8 = 12;
    pub const GREATER_OR_EQUAL: u8 = 13;
    pub const LESS_OR_EQUAL: u8 = 14;
    pub const GREATER: u8 = 15;
}

pub const ALU: Opcode = plain(0, 0x03);
pub const ALU_IMMEDIATE: Opcode = plain(0, 0x81);
pub const ADD_TO_MEMORY: Opcode = plain(0, 0x01);
pub const TEST: Opcode = plain(0, 0x85);
pub const MOV: Opcode = plain(0, 0x8b);
pub const MOV_STORE: Opcode = plain(0, 0x89);
pub const MOV_IMMEDIATE: Opcode = plain(0, 0xc7);
pub const MOVSXD: Opcode = plain(0, 0x63).w(true);
pub const MOVZX_BYTE: Opcode = Opcode { on_bytes: true, ..plain(1, 0xb6) };
pub const MOVZX_WORD: Opcode = plain(1, 0xb7);
/// From `MOVZX_*` to `MOVSX_*`.
pub const SIGN_EXTENDING: u8 = 8;
pub const LEA: Opcode = plain(0, 0x8d);
pub const IMUL: Opcode = plain(1, 0xaf);
pub const IMUL_IMMEDIATE: Opcode = plain(0, 0x69);
pub const NEG: Opcode = plain(0, 0xf7).ext(3);
/// These four work on `rdx:rax`; the signed ones have the next extension.
pub const MUL: Opcode = plain(0, 0xf7).ext(4);
pub const DIV: Opcode = plain(0, 0xf7).ext(6);
pub const SHL: Opcode = plain(0, 0xc1).ext(4);
pub const SHR: Opcode = plain(0, 0xc1).ext(5);
pub const SAR: Opcode = plain(0, 0xc1).ext(7);
pub const ROL: Opcode = plain(0, 0xc1).ext(0);
/// From the shifts by a number to those by `cl`.
pub const BY_CL: u8 = 0x12;
pub const RORX: Opcode = vex(PF2, 3, 0xf0);
pub const BEXTR: Opcode = vex(NO_PREFIX, 2, 0xf7);
pub const ANDN: Opcode = vex(NO_PREFIX, 2, 0xf2);
/// The register is part of the opcode.
pub const BSWAP: Opcode = plain(1, 0xc8);
pub const BSF: Opcode = plain(1, 0xbc);
pub const BSR: Opcode = plain(1, 0xbd);
pub const SHLX: Opcode = vex(P66, 2, 0xf7);
pub const SHRX: Opcode = vex(PF2, 2, 0xf7);
pub const SARX: Opcode = vex(PF3, 2, 0xf7);
pub const POPCNT: Opcode = opcode(Family::Legacy, PF3, 1, 0xb8);
pub const TZCNT: Opcode = opcode(Family::Legacy, PF3, 1, 0xbc);
pub const LZCNT: Opcode = opcode(Family::Legacy, PF3, 1, 0xbd);
pub const CMOV: Opcode = plain(1, 0x40);
pub const SET: Opcode = Opcode { on_bytes: true, ..plain(1, 0x90) };
pub const XCHG: Opcode = plain(0, 0x87);
pub const XADD: Opcode = plain(1, 0xc1).locked();
pub const CMPXCHG: Opcode = plain(1, 0xb1).locked();
pub const MFENCE: Opcode = plain(1, 0xae).ext(6);
pub const SFENCE: Opcode = plain(1, 0xae).ext(7);
pub const PREFETCH: Opcode = plain(1, 0x18).ext(1);

pub const KMOV: Opcode = vex(NO_PREFIX, 1, 0x90);
pub const KMOV_STORE: Opcode = vex(NO_PREFIX, 1, 0x91);
pub const KMOV_FROM_GPR: Opcode = vex(NO_PREFIX, 1, 0x92);
pub const KMOV_TO_GPR: Opcode = vex(NO_PREFIX, 1, 0x93);
pub const KORTEST: Opcode = vex(NO_PREFIX, 1, 0x98);
pub const KSHIFTR: Opcode = vex(P66, 3, 0x30).w(true);
/// Those with three operands have VEX.L set.
pub const KAND: Opcode = vex(NO_PREFIX, 1, 0x41).half();
pub const KANDN: Opcode = KAND.plus(1);
pub const KOR: Opcode = KAND.plus(4);
pub const KXOR: Opcode = KAND.plus(6);
pub const KUNPCKBW: Opcode = vex(P66, 1, 0x4b).half();

pub const VMOVUPS: Opcode = simd(NO_PREFIX, 1, 0x10);
pub const VMOVUPS_STORE: Opcode = simd(NO_PREFIX, 1, 0x11);
pub const VMOVAPS: Opcode = simd(NO_PREFIX, 1, 0x28);
pub const VMOVNTPS: Opcode = simd(NO_PREFIX, 1, 0x2b);
pub const VMOVD_FROM_GPR: Opcode = simd(P66, 1, 0x6e).xmm();
pub const VMOVD_TO_GPR: Opcode = simd(P66, 1, 0x7e).xmm();
pub const VPMASKMOVD: Opcode = simd(P66, 2, 0x8c);
pub const VPMASKMOVD_STORE: Opcode = simd(P66, 2, 0x8e);
pub const VMOVMSKPS: Opcode = simd(NO_PREFIX, 1, 0x50);
pub const VTESTPS: Opcode = simd(P66, 2, 0x0e);
pub const PTEST: Opcode = simd(P66, 2, 0x17);
pub const PEXTRD: Opcode = simd(P66, 3, 0x16);
pub const PINSRD: Opcode = simd(P66, 3, 0x22);
/// The one for words is next.
pub const VPBROADCASTB: Opcode = simd(P66, 2, 0x78);
pub const VPBROADCASTD: Opcode = simd(P66, 2, 0x58).memory(4);
pub const VPBROADCASTQ: Opcode = simd(P66, 2, 0x59).memory(8).evex_w(true);
pub const VPBROADCAST_FROM_GPR: Opcode = simd(P66, 2, 0x7c);
/// The one for 64-bit indices is next.
pub const VPGATHER: Opcode = simd(P66, 2, 0x90);
pub const VPMOVZXBW: Opcode = simd(P66, 2, 0x30);
pub const VPMOVZXBD: Opcode = simd(P66, 2, 0x31);
pub const VPMOVZXWD: Opcode = simd(P66, 2, 0x33);
pub const VPMOVSXDQ: Opcode = simd(P66, 2, 0x25);
pub const VPMOVZXDQ: Opcode = simd(P66, 2, 0x35);
pub const VPMOVDB: Opcode = simd(PF3, 2, 0x31);
pub const VPMOVDW: Opcode = simd(PF3, 2, 0x33);
/// W chooses words.
pub const VPMOVM2B: Opcode = simd(PF3, 2, 0x28);
pub const VPMOVM2D: Opcode = simd(PF3, 2, 0x38);
pub const VEXTRACTI128: Opcode = simd(P66, 3, 0x39).imm8(1).memory(16);
pub const VEXTRACTI64X4: Opcode = simd(P66, 3, 0x3b).w(true).imm8(1);
pub const VINSERTI128: Opcode = simd(P66, 3, 0x38).imm8(1).memory(16);
pub const VINSERTI64X4: Opcode = simd(P66, 3, 0x3a).w(true).imm8(1);
pub const VPERMD: Opcode = simd(P66, 2, 0x36);
pub const VPERMT2D: Opcode = simd(P66, 2, 0x7e);
pub const VPERMQ: Opcode = simd(P66, 3, 0x00).w(true);
pub const VSHUFPS: Opcode = simd(NO_PREFIX, 1, 0xc6);
pub const VPERM2I128: Opcode = simd(P66, 3, 0x46);
/// The one for the high words is next.
pub const VUNPCKLPS: Opcode = simd(NO_PREFIX, 1, 0x14);
pub const VPSHUFD: Opcode = simd(P66, 1, 0x70);
pub const VPALIGNR: Opcode = simd(P66, 3, 0x0f);
/// For elements of 1, 2, 4 and 8 bytes: the one for the low halves, and the one for the high.
pub const VPUNPCK: [[Opcode; 2]; 4] = [
    [simd(P66, 1, 0x60), simd(P66, 1, 0x68)],
    [simd(P66, 1, 0x61), simd(P66, 1, 0x69)],
    [simd(P66, 1, 0x62), simd(P66, 1, 0x6a)],
    [simd(P66, 1, 0x6c).evex_w(true), simd(P66, 1, 0x6d).evex_w(true)],
];
pub const VPACKSSWB: Opcode = simd(P66, 1, 0x63);
pub const VPACKSSDW: Opcode = simd(P66, 1, 0x6b);
pub const VPACKUSDW: Opcode = simd(P66, 2, 0x2b);
pub const VPACKUSWB: Opcode = simd(P66, 1, 0x67);
pub const VPSHUFB: Opcode = simd(P66, 2, 0x00);
pub const VPBLENDD: Opcode = simd(P66, 3, 0x02);
pub const VPBLENDM: Opcode = simd(P66, 2, 0x64);
/// W chooses words.
pub const VPBLENDMB: Opcode = simd(P66, 2, 0x66);
pub const VPBLENDW: Opcode = simd(P66, 3, 0x0e);
pub const VBLENDVPS: Opcode = simd(P66, 3, 0x4a);
pub const VPBLENDVB: Opcode = simd(P66, 3, 0x4c);
pub const BLENDPS: Opcode = simd(P66, 3, 0x0c);
/// These two take their selector in `xmm0`.
pub const BLENDVPS: Opcode = simd(P66, 2, 0x14);
pub const PBLENDVB: Opcode = simd(P66, 2, 0x10);

/// Each of these has the opcode for bytes and the one for words.
pub mod packed {
    use super::{Opcode, P66, simd};

    const fn pair(bytes: (u8, u8), words: (u8, u8)) -> [Opcode; 2] {
        [simd(P66, bytes.0, bytes.1), simd(P66, words.0, words.1)]
    }

    pub const ADD: [Opcode; 2] = pair((1, 0xfc), (1, 0xfd));
    pub const SUB: [Opcode; 2] = pair((1, 0xf8), (1, 0xf9));
    pub const ADDS: [Opcode; 2] = pair((1, 0xec), (1, 0xed));
    pub const ADDUS: [Opcode; 2] = pair((1, 0xdc), (1, 0xdd));
    pub const SUBS: [Opcode; 2] = pair((1, 0xe8), (1, 0xe9));
    pub const SUBUS: [Opcode; 2] = pair((1, 0xd8), (1, 0xd9));
    pub const MINS: [Opcode; 2] = pair((2, 0x38), (1, 0xea));
    pub const MINU: [Opcode; 2] = pair((1, 0xda), (2, 0x3a));
    pub const MAXS: [Opcode; 2] = pair((2, 0x3c), (1, 0xee));
    pub const MAXU: [Opcode; 2] = pair((1, 0xde), (2, 0x3e));
    pub const AVG: [Opcode; 2] = pair((1, 0xe0), (1, 0xe3));
    pub const ABS: [Opcode; 2] = pair((2, 0x1c), (2, 0x1d));
}

pub const VPMULLW: Opcode = simd(P66, 1, 0xd5);
pub const VPMULHUW: Opcode = simd(P66, 1, 0xe4);
pub const VPMULHW: Opcode = simd(P66, 1, 0xe5);
pub const VPMADDWD: Opcode = simd(P66, 1, 0xf5);
pub const VPMADDUBSW: Opcode = simd(P66, 2, 0x04);
/// With the extensions of [`VPSHIFT_IMMEDIATE`].
pub const VPSHIFT_WORDS: Opcode = simd(P66, 1, 0x71);

pub const VPAND: Opcode = simd(P66, 1, 0xdb);
pub const VPANDN: Opcode = simd(P66, 1, 0xdf);
pub const VPOR: Opcode = simd(P66, 1, 0xeb);
pub const VPXOR: Opcode = simd(P66, 1, 0xef);
pub const VPTERNLOG: Opcode = simd(P66, 3, 0x25);
pub const VPADDD: Opcode = simd(P66, 1, 0xfe);
pub const VPADDQ: Opcode = simd(P66, 1, 0xd4);
/// The one for 64 bits is next.
pub const VPSUBD: Opcode = simd(P66, 1, 0xfa);
pub const VPMULL: Opcode = simd(P66, 2, 0x40);
pub const VPMULUDQ: Opcode = simd(P66, 1, 0xf4).evex_w(true);
pub const VPMULDQ: Opcode = simd(P66, 2, 0x28).evex_w(true);
pub const VPMINS: Opcode = simd(P66, 2, 0x39);
pub const VPMINU: Opcode = simd(P66, 2, 0x3b);
pub const VPMAXS: Opcode = simd(P66, 2, 0x3d);
pub const VPMAXU: Opcode = simd(P66, 2, 0x3f);
/// The one for 64 bits is next.
pub const VPABSD: Opcode = simd(P66, 2, 0x1e);
pub const VPLZCNT: Opcode = simd(P66, 2, 0x44);
pub const VPSRLV: Opcode = simd(P66, 2, 0x45);
pub const VPSRAV: Opcode = simd(P66, 2, 0x46);
pub const VPSLLV: Opcode = simd(P66, 2, 0x47);
pub const VPROLV: Opcode = simd(P66, 2, 0x15);
/// With extension 1 it rotates, 2 shifts right, 4 keeps the sign and 6 shifts left. For 64 bits, 2 and 6 are next.
pub const VPSHIFT_IMMEDIATE: Opcode = simd(P66, 1, 0x72);
/// All lanes by the number in the low 64 bits. The logical ones for 64-bit lanes are next.
pub const PSRLD: Opcode = simd(P66, 1, 0xd2);
pub const PSRAD: Opcode = simd(P66, 1, 0xe2);
pub const PSLLD: Opcode = simd(P66, 1, 0xf2);
/// W chooses words.
pub const VPCMPB: Opcode = simd(P66, 3, 0x3f);
pub const VPCMPUB: Opcode = simd(P66, 3, 0x3e);
/// The ones for 16 and 32 bits are next.
pub const VPCMPEQB: Opcode = simd(P66, 1, 0x74);
pub const VPCMPGTB: Opcode = simd(P66, 1, 0x64);
pub const VPCMP: Opcode = simd(P66, 3, 0x1f);
pub const VPCMPU: Opcode = simd(P66, 3, 0x1e);
pub const VPCMPEQD: Opcode = simd(P66, 1, 0x76);
pub const VPCMPGTD: Opcode = simd(P66, 1, 0x66);
pub const VPCMPEQQ: Opcode = simd(P66, 2, 0x29);
pub const VPCMPGTQ: Opcode = simd(P66, 2, 0x37);
pub const VPTESTM: Opcode = simd(P66, 2, 0x27);

pub const VSQRT: Opcode = simd(NO_PREFIX, 1, 0x51);
pub const VRSQRT: Opcode = simd(NO_PREFIX, 1, 0x52);
pub const VRCP: Opcode = simd(NO_PREFIX, 1, 0x53);
pub const VADD: Opcode = simd(NO_PREFIX, 1, 0x58);
pub const VMUL: Opcode = simd(NO_PREFIX, 1, 0x59);
pub const VSUB: Opcode = simd(NO_PREFIX, 1, 0x5c);
pub const VMIN: Opcode = simd(NO_PREFIX, 1, 0x5d);
pub const VDIV: Opcode = simd(NO_PREFIX, 1, 0x5e);
pub const VMAX: Opcode = simd(NO_PREFIX, 1, 0x5f);
pub const VCMP: Opcode = simd(NO_PREFIX, 1, 0xc2);
pub const VUCOMIS: Opcode = simd(NO_PREFIX, 1, 0x2e);
/// For each of these, W chooses doubles and the form for one lane is next.
pub const VRCP14: Opcode = simd(P66, 2, 0x4c);
pub const VRSQRT14: Opcode = simd(P66, 2, 0x4e);
pub const VFMADD132: Opcode = simd(P66, 2, 0x98);
pub const VFMADD213: Opcode = simd(P66, 2, 0xa8);
pub const VFMADD231: Opcode = simd(P66, 2, 0xb8);
/// Then the ones for `pd`, `ss` and `sd`.
pub const VROUND: Opcode = simd(P66, 3, 0x08);
pub const VCVTPH2PS: Opcode = simd(P66, 2, 0x13);
pub const VCVTPS2PH: Opcode = simd(P66, 3, 0x1d).imm8(0);
/// These take their prefix from `floats`: of the float that they read, or else of the one that they make.
pub const VCVT_FLOAT: Opcode = simd(NO_PREFIX, 1, 0x5a);
pub const VCVTPS2DQ: Opcode = simd(P66, 1, 0x5b);
pub const VCVTSI2S: Opcode = simd(NO_PREFIX, 1, 0x2a);
pub const VCVTTS2SI: Opcode = simd(NO_PREFIX, 1, 0x2c);
