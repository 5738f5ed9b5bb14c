//! What the table says of an operation.
//!
//! A signature is `results:sources`, a letter for each operand: `w`, `b`, `q` are integers of 16, 32 and 64 bits;
//! `h`, `f`, `d` floats of those sizes; `3`, `4`, `8`, `X` (16), `Y` (32) that many registers; `m` a lane mask; `s` an
//! operand of a vector instruction that must be scalar; `K` a literal; `A` the result register, read as well.
//! For buffer and flat instructions it describes the data alone. A vector instruction's opcode is that of its long
//! form.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use crate::table::{Op, ROWS};
use crate::{Feature, Generation, Isa};

pub(crate) const NO: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Valu,
    Packed,
    /// MFMA. WMMA has the packed format.
    Matrix,
    Interp,
    Lds,
    Buffer,
    Typed,
    Flat,
    Image,
    Export,
}

impl Format {
    pub fn is_scalar_alu(self) -> bool {
        matches!(self, Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk)
    }

    pub fn is_vector_alu(self) -> bool {
        matches!(self, Format::Valu | Format::Packed | Format::Matrix | Format::Interp)
    }

    pub fn is_vector_memory(self) -> bool {
        matches!(self, Format::Buffer | Format::Typed | Format::Flat | Format::Image)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    None,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Tuple(u8),
    Mask,
    Scalar,
    Literal,
    Accumulator,
}

impl Kind {
    const fn of(letter: u8) -> Kind {
        match letter {
            b'w' => Kind::I16,
            b'b' => Kind::I32,
            b'q' => Kind::I64,
            b'h' => Kind::F16,
            b'f' => Kind::F32,
            b'd' => Kind::F64,
            b'm' => Kind::Mask,
            b's' => Kind::Scalar,
            b'K' => Kind::Literal,
            b'A' => Kind::Accumulator,
            b'X' => Kind::Tuple(16),
            b'Y' => Kind::Tuple(32),
            digit => Kind::Tuple(digit - b'0'),
        }
    }

    pub fn dwords(self, mask_dwords: u8) -> u8 {
        match self {
            Kind::None => 0,
            Kind::I64 | Kind::F64 => 2,
            Kind::Tuple(count) => count,
            Kind::Mask => mask_dwords,
            _ => 1,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::F16 | Kind::F32 | Kind::F64)
    }

    pub fn is_half(self) -> bool {
        matches!(self, Kind::F16 | Kind::I16)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub results: [Kind; 2],
    pub sources: [Kind; 3],
}

impl Signature {
    pub(crate) const fn parse(text: &str) -> Signature {
        let text = text.as_bytes();
        let mut signature = Signature { results: [Kind::None; 2], sources: [Kind::None; 3] };
        let mut colon = 0;
        while text[colon] != b':' {
            signature.results[colon] = Kind::of(text[colon]);
            colon += 1;
        }
        let mut index = colon + 1;
        while index < text.len() {
            signature.sources[index - colon - 1] = Kind::of(text[index]);
            index += 1;
        }
        signature
    }
}

pub(crate) struct Row {
    pub op: Op,
    pub name: &'static str,
    pub format: Format,
    pub signature: Signature,
    pub opcodes: [u16; Generation::COUNT],
    /// `COLUMN=NAME` for each generation that spells it otherwise than the one before.
    pub renamed: &'static str,
}

macro_rules! instructions {
    ($($name:ident $format:ident $signature:literal $opcodes:tt $renamed:literal;)*) => {
        /// Named as in assembly text, so that code reads like the manuals.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u16)]
        pub enum Op { $($name),* }

        pub(crate) static ROWS: &[Row] = &[$(Row {
            op: Op::$name,
            name: stringify!($name),
            format: Format::$format,
            signature: crate::op::Signature::parse($signature),
            opcodes: $opcodes,
            renamed: $renamed,
        }),*];
    };
}
pub(crate) use instructions;

impl Op {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn all() -> impl Iterator<Item = Op> {
        ROWS.iter().map(|row| row.op)
    }

    pub fn named(name: &str) -> Option<Op> {
        static BY_NAME: LazyLock<HashMap<&str, Op>> = LazyLock::new(|| ROWS.iter().map(|x| (x.name, x.op)).collect());
        BY_NAME.get(name).copied()
    }

    /// The operation `count` rows further on. Comparisons follow each other in the order of their conditions.
    pub fn plus(self, count: usize) -> Op {
        ROWS[self as usize + count].op
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn spelling(self, generation: Generation) -> &'static str {
        let mut changes = self.row().renamed.split(' ').filter_map(|entry| entry.split_once('='));
        let latest = changes.rfind(|(column, _)| column.parse().is_ok_and(|column: u8| column <= generation as u8));
        latest.map_or(self.name(), |(_, name)| name)
    }

    pub fn format(self) -> Format {
        self.row().format
    }

    pub fn signature(self) -> &'static Signature {
        &self.row().signature
    }

    pub fn opcode(self, generation: Generation) -> Option<u16> {
        Some(self.row().opcodes[generation as usize]).filter(|&code| code != NO)
    }

    pub fn exists(self, generation: Generation) -> bool {
        self.opcode(generation).is_some()
    }

    pub(crate) fn of_opcode(generation: Generation, format: Format, opcode: u16) -> Option<Op> {
        static BY_CODE: [OnceLock<HashMap<(Format, u16), Op>>; Generation::COUNT] = [const { OnceLock::new() }; _];
        let index = || Op::all().filter_map(|op| Some(((op.format(), op.opcode(generation)?), op))).collect();
        BY_CODE[generation as usize].get_or_init(index).get(&(format, opcode)).copied()
    }

    pub fn is_compare(self) -> bool {
        self.signature().results[0] == Kind::Mask
    }

    /// A comparison that writes EXEC.
    pub fn is_cmpx(self) -> bool {
        self.is_compare() && self.name().starts_with("v_cmpx")
    }

    /// A multiply-add in which `op_sel_hi` says which sources are `f16`.
    pub fn is_mixed(self) -> bool {
        (Op::v_fma_mix_f32..=Op::v_fma_mixhi_f16).contains(&self)
    }

    pub fn is_dot_product(self) -> bool {
        (Op::v_dot2_i32_i16..=Op::v_dot2_f32_f16).contains(&self)
    }

    /// Its `op_sel` says whether it reads lanes that are off, and whether it then gives zero.
    pub fn is_row_permutation(self) -> bool {
        matches!(self, Op::v_permlane16_b32 | Op::v_permlanex16_b32)
    }

    pub fn is_atomic(self) -> bool {
        self.name().contains("_atomic_")
    }

    pub fn is_branch(self) -> bool {
        (Op::s_branch..=Op::s_cbranch_execnz).contains(&self)
    }

    /// Whether an image instruction takes a sampler.
    pub fn samples(self) -> bool {
        self == Op::image_get_lod || (Op::image_sample..Op::exp).contains(&self)
    }

    pub fn has_short_form(self, Isa { generation, .. }: Isa) -> bool {
        let long_only =
            |code| if matches!(generation.major(), 8 | 9) { code >= 448 } else { matches!(code, 320..384 | 512..) };
        self.format() == Format::Valu && self.opcode(generation).is_some_and(|code| !long_only(code))
    }

    pub fn has_long_form(self, isa: Isa) -> bool {
        let short_only = match self {
            Op::v_readfirstlane_b32 | Op::v_permlane64_b32 => true,
            Op::v_readlane_b32 | Op::v_writelane_b32 => !isa.has(Feature::LongLaneAccess),
            _ => self.signature().sources.contains(&Kind::Literal),
        };
        self.format() == Format::Valu && !short_only
    }
}
