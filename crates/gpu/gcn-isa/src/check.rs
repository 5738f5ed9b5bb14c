//! Whether an instruction can be encoded and obeys the rules on operands.

use std::ops::RangeInclusive;

use crate::{Feature, Flags, Form, Format, Generation, Inst, Isa, Kind, Op, Operand};

type Verdict = Result<(), &'static str>;

fn require(condition: bool, rule: &'static str) -> Verdict {
    if condition { Ok(()) } else { Err(rule) }
}

impl Op {
    /// How many distinct scalar registers and literals a vector instruction may read.
    pub fn constant_bus(self, isa: Isa) -> usize {
        let wide_shift = matches!(self, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64);
        let limit = if isa.has(Feature::DoubleConstantBus) && !wide_shift { 2 } else { 1 };
        limit - usize::from(matches!(self, Op::v_div_fmas_f32 | Op::v_div_fmas_f64))
    }
}

impl Isa {
    /// The byte offsets that a memory instruction can hold.
    pub fn offsets(self, format: Format, form: Form) -> RangeInclusive<i32> {
        match (format, self.generation) {
            (Format::Smem, _) if !self.has(Feature::ScalarByteOffsets) => 0..=1020,
            (Format::Smem, _) => 0..=0xf_ffff,
            (Format::Lds, _) => 0..=0xffff,
            (Format::Flat, _) if !self.has(Feature::FlatSegments) => 0..=0,
            // The field is there, but the hardware leaves it out of a flat address.
            (Format::Flat, Generation::Rdna1) if form == Form::Plain => 0..=0,
            (Format::Flat, Generation::Rdna1 | Generation::Rdna2) => {
                (if form == Form::Plain { 0 } else { -2048 })..=2047
            }
            (Format::Flat, Generation::Rdna4) if form != Form::Scratch => -0x80_0000..=0x7f_ffff,
            (Format::Flat | Format::Buffer | Format::Typed, Generation::Rdna4) => 0..=0x7f_ffff,
            (Format::Flat, _) => (if form == Form::Plain { 0 } else { -4096 })..=4095,
            _ => 0..=4095,
        }
    }
}

impl Inst {
    /// Names the first rule that the instruction breaks.
    pub fn check(&self, isa: Isa) -> Verdict {
        require(self.op.exists(isa.generation), "the generation lacks this instruction")?;
        let widths = (self.dst.map(|operand| operand.dwords), self.src.map(|operand| operand.dwords));
        require(widths == self.widths(isa), "an operand has the wrong number of registers")?;
        for operand in self.dst.iter().chain(&self.src) {
            let end = operand.registers().end;
            require(end <= 512, "an operand runs past the last VGPR")?;
            let is_aligned = operand.code % u16::from(isa.vgpr_alignment(operand.dwords)) == 0;
            require(!operand.is_vgpr() || is_aligned, "a vector tuple is not aligned")?;
            if operand.is_scalar() {
                let alignment = u16::from(operand.dwords).next_power_of_two().min(4);
                require(operand.code % alignment == 0, "a scalar tuple is not aligned")?;
                require(
                    operand.code >= isa.sgprs() || end <= isa.sgprs().into(),
                    "an operand runs past the last SGPR",
                )?;
            }
            require(
                isa.has(Feature::NullRegister) || *operand != Operand::new(Operand::NULL, operand.dwords.max(1)),
                "no NULL",
            )?;
        }
        let format = self.op.format();
        match format {
            Format::Valu | Format::Packed | Format::Matrix => return self.check_vector(isa),
            Format::Sopp => return Ok(()),
            Format::Smem | Format::Lds | Format::Buffer | Format::Typed | Format::Flat => {
                require(isa.offsets(format, self.form).contains(&self.imm), "the offset does not fit")?;
            }
            _ => {}
        }
        require(format.is_scalar_alu() || !self.has_literal(), "this format takes no literal")?;
        let vector_sources = match format {
            Format::Lds | Format::Export | Format::Interp => 4,
            _ if format.is_vector_memory() => 2,
            _ => 0,
        };
        let right_file = |operand: &Operand, vector| !operand.is_some() || operand.is_vgpr() == vector;
        let sources = self.src.iter().enumerate().all(|(index, source)| right_file(source, index < vector_sources));
        require(sources && right_file(&self.dst[0], vector_sources > 0), "an operand is in the wrong register file")?;
        let has_constant_offset = matches!(format, Format::Buffer | Format::Typed) && self.src[3].code >= 128;
        require(!has_constant_offset || isa.has(Feature::ConstantBufferOffset), "the offset must be a register")?;
        let shares_data = matches!(format, Format::Buffer | Format::Image) && self.src[1].is_some();
        require(!shares_data || !self.dst[0].is_some() || self.dst[0] == self.src[1], "an atomic returns in its data")
    }

    fn check_vector(&self, isa: Isa) -> Verdict {
        let signature = self.op.signature();
        let is_scalar_kind = |kind| matches!(kind, Kind::Scalar | Kind::Mask);
        for (operand, kind) in self.dst.iter().zip(signature.results) {
            require(!operand.is_some() || operand.is_vgpr() != is_scalar_kind(kind), "a result is in the wrong file")?;
        }
        let mut on_bus = 0;
        for (index, (operand, kind)) in self.src.iter().zip(signature.sources).enumerate() {
            require(!(is_scalar_kind(kind) && operand.is_vgpr()), "this source must be scalar")?;
            require(kind != Kind::Accumulator || *operand == self.dst[0], "the accumulator must be the result")?;
            require(kind != Kind::Literal || operand.is_literal(), "this source must be a literal")?;
            let repeated = self.src[..index].contains(operand);
            on_bus += usize::from((operand.is_scalar() || operand.is_literal()) && !repeated);
        }
        require(on_bus <= self.op.constant_bus(isa), "too many scalar operands")?;
        if matches!(self.op, Op::v_readlane_b32 | Op::v_readfirstlane_b32) {
            require(self.src[0].is_vgpr(), "a lane is read from a VGPR")?;
        }
        if self.op.is_matrix_product() {
            require(self.src[0].is_vgpr() && self.src[1].is_vgpr(), "the factors are in VGPRs")?;
        }
        if self.form == Form::Long || self.op.format() != Format::Valu {
            require(self.op.format() != Format::Valu || self.op.has_long_form(isa), "no long form")?;
            return require(isa.has(Feature::LongFormLiteral) || !self.has_literal(), "the long form takes no literal");
        }
        require(self.fits_short_form(isa), "the operands need the long form")
    }

    /// Whether a vector instruction can take 32 bits as it stands.
    pub fn fits_short_form(&self, isa: Isa) -> bool {
        let signature = self.op.signature();
        let second = if signature.sources[1] == Kind::Literal { 2 } else { 1 };
        let lane = signature.sources[second] == Kind::Scalar;
        let mask = if isa.has(Feature::CmpxWritesOnlyExec) && self.op.is_cmpx() { Operand::EXEC } else { Operand::VCC };
        let operands = || self.dst.iter().zip(signature.results).chain(self.src.iter().zip(signature.sources));
        self.op.has_short_form(isa)
            && (self.neg | self.abs | self.omod | self.op_sel == 0 && !self.flags.has(Flags::CLAMP))
            && (!self.src[second].is_some() || self.src[second].is_vgpr() || lane)
            && operands().all(|(operand, kind)| kind != Kind::Mask || operand.code == mask)
            && operands()
                .all(|(operand, kind)| !isa.has(Feature::HalfRegisters) || !kind.is_half() || operand.code < 384)
    }
}
