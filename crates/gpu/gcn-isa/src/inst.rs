//! One machine instruction, with real registers.

use crate::{Feature, Format, Generation, Isa, Kind, Op};

/// A register, a run of registers or a constant, by its number in a source field. M0 and NULL have the numbers of
/// generation 10 here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    pub code: u16,
    /// Zero when the operand is absent.
    pub dwords: u8,
}

/// The float constants from code 240 on, as `f16`, `f32` and `f64` bits and as text.
pub(crate) const INLINE_FLOATS: [(u16, u32, u64, &str); 9] = [
    (0x3800, 0x3f00_0000, 0x3fe0 << 48, "0.5"),
    (0xb800, 0xbf00_0000, 0xbfe0 << 48, "-0.5"),
    (0x3c00, 0x3f80_0000, 0x3ff0 << 48, "1.0"),
    (0xbc00, 0xbf80_0000, 0xbff0 << 48, "-1.0"),
    (0x4000, 0x4000_0000, 0x4000 << 48, "2.0"),
    (0xc000, 0xc000_0000, 0xc000 << 48, "-2.0"),
    (0x4400, 0x4080_0000, 0x4010 << 48, "4.0"),
    (0xc400, 0xc080_0000, 0xc010 << 48, "-4.0"),
    (0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882, "0.15915494309189532"),
];

impl Operand {
    pub const NONE: Operand = Operand { code: 0, dwords: 0 };
    pub const VCC: u16 = 106;
    /// The first of the trap handler's sixteen registers.
    pub const TTMP: u16 = 108;
    pub const M0: u16 = 124;
    pub const NULL: u16 = 125;
    pub const EXEC: u16 = 126;
    pub const SHARED_BASE: u16 = 235;
    pub const PRIVATE_BASE: u16 = 237;
    pub const SCC: u16 = 253;
    pub const LITERAL: u16 = 255;
    pub const VGPR: u16 = 256;

    pub const fn new(code: u16, dwords: u8) -> Operand {
        Operand { code, dwords }
    }

    pub const fn vgpr(index: u16, dwords: u8) -> Operand {
        Operand { code: Operand::VGPR + index, dwords }
    }

    /// The low half of FLAT_SCRATCH, on the generations where it is an operand.
    pub fn flat_scratch(generation: Generation) -> u16 {
        if generation == Generation::Gfx7 { 104 } else { 102 }
    }

    /// The code of the constant that an operand of this kind reads as `bits`, if there is one.
    pub fn inline_code(bits: u64, kind: Kind, isa: Isa) -> Option<u16> {
        let wide = matches!(kind, Kind::I64 | Kind::F64);
        let integer = match kind {
            _ if wide => bits as i64,
            Kind::I16 | Kind::F16 => i64::from(bits as i16),
            _ => i64::from(bits as i32),
        };
        match integer {
            0..=64 => return Some(128 + integer as u16),
            -16..0 => return Some((192 - integer) as u16),
            _ => {}
        }
        let floats = &INLINE_FLOATS[..if isa.has(Feature::InlineInverseTwoPi) { 9 } else { 8 }];
        let index = floats.iter().position(|&(half, single, double, _)| match kind {
            Kind::I16 => false,
            Kind::F16 => half == bits as u16,
            _ if wide => double == bits,
            _ => single == bits as u32,
        });
        index.map(|index| 240 + index as u16)
    }

    /// What an operand of this kind reads, if this is an inline constant.
    pub fn inline_value(self, kind: Kind) -> Option<u64> {
        match self.code {
            128..=192 => Some(u64::from(self.code) - 128),
            193..=208 => Some((192 - i64::from(self.code)) as u64),
            240..=248 => {
                let (half, single, double, _) = INLINE_FLOATS[usize::from(self.code) - 240];
                Some(match kind {
                    Kind::F16 => half.into(),
                    _ if self.dwords == 2 => double,
                    _ => single.into(),
                })
            }
            _ => None,
        }
    }

    pub fn is_some(self) -> bool {
        self.dwords != 0
    }

    pub fn is_vgpr(self) -> bool {
        self.is_some() && self.code >= Operand::VGPR
    }

    /// An SGPR or a named scalar register other than NULL.
    pub fn is_scalar(self) -> bool {
        self.is_some() && self.code < 128 && self.code != Operand::NULL
    }

    pub fn is_literal(self) -> bool {
        self.is_some() && self.code == Operand::LITERAL
    }

    /// The codes of the registers that it names: none for a constant.
    pub fn registers(self) -> std::ops::Range<usize> {
        let count = if self.is_vgpr() || self.is_scalar() { self.dwords } else { 0 };
        usize::from(self.code)..usize::from(self.code) + usize::from(count)
    }

    pub fn overlaps(self, other: Operand) -> bool {
        let a = self.registers();
        let b = other.registers();
        a.start.max(b.start) < a.end.min(b.end)
    }
}

/// Which of an operation's encodings is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The only one; the 32-bit one of a vector instruction; the flat segment of a flat one.
    #[default]
    Plain,
    /// VOP3.
    Long,
    Sdwa,
    Dpp,
    Global,
    Scratch,
}

bitflags::bitflags! {
    /// The one-bit modifiers, by their names in assembly. With [`Feature::ScopeFlags`], `GLC` is `sc0` and `SLC` is
    /// `nt`. With [`Feature::ScopeField`], `GLC`, `SLC` and `DLC` are the bits of `th`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        const GLC = 1 << 0;
        const SLC = 1 << 1;
        const DLC = 1 << 2;
        const OFFEN = 1 << 3;
        const IDXEN = 1 << 4;
        const ADDR64 = 1 << 5;
        const TFE = 1 << 6;
        const LWE = 1 << 7;
        const GDS = 1 << 8;
        const UNORM = 1 << 9;
        const DA = 1 << 10;
        const R128 = 1 << 11;
        const A16 = 1 << 12;
        const D16 = 1 << 13;
        const CLAMP = 1 << 14;
        const DONE = 1 << 15;
        const COMPR = 1 << 16;
        const VM = 1 << 17;
        const SC1 = 1 << 18;
        /// The two bits of `scope`. Together they mean the system.
        const SCOPE_SE = 1 << 19;
        const SCOPE_DEV = 1 << 20;
    }
}

impl Flags {
    pub const NONE: Flags = Flags::empty();

    pub fn has(self, other: Flags) -> bool {
        self.intersects(other)
    }

    pub fn without(self, other: Flags) -> Flags {
        self.difference(other)
    }

    pub fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::NONE }
    }
}

/// | Format | `src` | `imm` | `control` |
/// |---|---|---|---|
/// | ALU | in printed order, with VCC and an accumulator spelled out | the 16-bit immediate | the DPP or SDWA word |
/// | `Matrix` | A, B, C | | `cbsz` in 3 bits, `abid` in 4, `blgp` in 3 |
/// | `Smem` | base, offset | offset in bytes | |
/// | `Lds` | address, data, data | offset, or two offsets of 8 bits | |
/// | `Buffer`, `Typed` | address, data, resource, offset | offset | the data format |
/// | `Flat` | address, data, scalar base | offset | |
/// | `Image` | address, data, resource, sampler | dimension | channel mask |
/// | `Export` | the four values | target | channel mask |
/// | `Interp` | coordinate, accumulator | 4 × attribute + channel | the vertex of `v_interp_mov_f32` |
///
/// An atomic of the buffer and image formats returns its result in its data registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub form: Form,
    pub dst: [Operand; 2],
    pub src: [Operand; 4],
    pub literal: u32,
    pub imm: i32,
    pub control: u32,
    pub flags: Flags,
    /// A bit for each source. In a packed instruction `abs` holds the negation of the high halves.
    pub neg: u8,
    pub abs: u8,
    /// A bit for each source, and bit 3 for the result: take the high half.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub omod: u8,
}

impl Inst {
    pub const fn new(op: Op) -> Inst {
        Inst {
            op,
            form: Form::Plain,
            dst: [Operand::NONE; 2],
            src: [Operand::NONE; 4],
            literal: 0,
            imm: 0,
            control: 0,
            flags: Flags::NONE,
            neg: 0,
            abs: 0,
            op_sel: 0,
            op_sel_hi: 0,
            omod: 0,
        }
    }

    pub const fn with_imm(op: Op, imm: i32) -> Inst {
        Inst { imm, ..Inst::new(op) }
    }

    pub fn has_literal(&self) -> bool {
        self.src.iter().any(|source| source.is_literal())
    }

    /// The number of registers of each result and source. Operands that the encoding may leave out (a scalar base or
    /// offset, a scratch address) and the address of an image, whose size it does not record, count as they are.
    pub fn widths(&self, isa: Isa) -> ([u8; 2], [u8; 4]) {
        let signature = self.op.signature();
        let dst = signature.results.map(|kind| kind.dwords(isa.mask_dwords()));
        let width = |kind: Kind| if kind == Kind::Accumulator { dst[0] } else { kind.dwords(isa.mask_dwords()) };
        let [a, b, c] = signature.sources.map(width);
        let has = |flag| u8::from(self.flags.has(flag));
        let given = |index: usize| u8::from(self.src[index].is_some());
        let returns = self.op.format().is_vector_memory() && self.flags.has(Flags::GLC) && self.op.is_atomic();
        match self.op.format() {
            Format::Smem if a > 0 => (dst, [a, given(1), 0, 0]),
            Format::Buffer | Format::Typed if dst[0] + a > 0 => {
                let name = self.op.name();
                let unpacked = isa.has(Feature::UnpackedD16) && name.contains("format_d16");
                let channels = name.rsplit('_').next().map_or(0, str::len) as u8;
                let [loaded, stored] = [dst[0], a].map(|width| if unpacked && width > 0 { channels } else { width });
                let address = has(Flags::OFFEN) + has(Flags::IDXEN) + 2 * has(Flags::ADDR64);
                ([if returns { a } else { loaded + has(Flags::TFE) }, 0], [address, stored, 4, 1])
            }
            Format::Flat if dst[0] + a > 0 => {
                let result = if returns { a >> u8::from(self.op.name().contains("cmpswap")) } else { dst[0] };
                let (address, base) = match self.form {
                    Form::Scratch => (given(0), given(2)),
                    Form::Global => (2 - given(2), 2 * given(2)),
                    _ => (2, 0),
                };
                ([result, 0], [address, a, base, 0])
            }
            Format::Image => {
                let name = self.op.name();
                let channels = if name.contains("gather4") { 4 } else { (self.control.count_ones() as u8).max(1) };
                let packed = self.flags.has(Flags::D16) && isa.has(Feature::PackedD16);
                let data = if packed { channels.div_ceil(2) } else { channels } + has(Flags::TFE);
                let writes = self.op.is_atomic() || name.starts_with("image_store");
                let result = if returns || !writes { data } else { 0 };
                let stored = if writes { data } else { 0 };
                ([result, 0], [self.src[0].dwords.max(1), stored, 8, if self.op.samples() { 4 } else { 0 }])
            }
            Format::Export if self.flags.has(Flags::COMPR) => {
                (dst, [u8::from(self.control & 3 != 0), u8::from(self.control & 12 != 0), 0, 0])
            }
            Format::Export => (dst, [0, 1, 2, 3].map(|channel| (self.control >> channel & 1) as u8)),
            _ => (dst, [a, b, c, 0]),
        }
    }
}
