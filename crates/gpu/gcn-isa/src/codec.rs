//! Bits to instructions and back. Each layout is written once, as a walk over fields that reads or writes them.

use crate::{ByGeneration, Feature, Flags, Form, Format, Generation, Inst, Isa, Kind, Op, Operand};

#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    pub inst: Inst,
    /// The second half of a dual-issue pair. Both read their sources before either writes.
    pub dual: Option<Inst>,
    pub dwords: usize,
}

/// A bit layout: a [`Format`], with the vector ALU's four told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Of(Format),
    Vop1,
    Vop2,
    Vopc,
}

struct Header {
    /// The top bits of the first dword, and how many they are.
    prefix: (u32, u32),
    /// The lowest bit of the opcode, and its size.
    opcode: (u32, u32),
    /// What the table adds to the opcode.
    bias: u16,
    dwords: usize,
}

impl Layout {
    /// Longer prefixes come before the shorter ones that they begin with.
    const ALL: [Layout; 19] = [
        Layout::Vop1,
        Layout::Vopc,
        Layout::Vop2,
        Layout::Of(Format::Sop1),
        Layout::Of(Format::Sopc),
        Layout::Of(Format::Sopp),
        Layout::Of(Format::Sopk),
        Layout::Of(Format::Sop2),
        Layout::Of(Format::Packed),
        Layout::Of(Format::Matrix),
        Layout::Of(Format::Valu),
        Layout::Of(Format::Export),
        Layout::Of(Format::Smem),
        Layout::Of(Format::Interp),
        Layout::Of(Format::Lds),
        Layout::Of(Format::Buffer),
        Layout::Of(Format::Typed),
        Layout::Of(Format::Flat),
        Layout::Of(Format::Image),
    ];

    fn header(self, generation: Generation) -> Header {
        let generation = generation.major();
        let middle = matches!(generation, 8 | 9);
        let (prefix, opcode, bias, dwords) = match self {
            Layout::Vop1 => ((0x3f, 7), (9, 8), if middle { 320 } else { 384 }, 1),
            Layout::Vopc => ((0x3e, 7), (17, 8), 0, 1),
            Layout::Vop2 => ((0, 1), (25, 6), 256, 1),
            Layout::Of(format) => {
                let (prefix, opcode, dwords) = match format {
                    Format::Sop1 => ((0x17d, 9), (8, 8), 1),
                    Format::Sopc => ((0x17e, 9), (16, 7), 1),
                    Format::Sopp => ((0x17f, 9), (16, 7), 1),
                    Format::Sopk => ((0xb, 4), (23, 5), 1),
                    Format::Sop2 => ((2, 2), (23, 7), 1),
                    Format::Smem if generation == 12 => ((0x3d, 6), (13, 6), 2),
                    Format::Buffer | Format::Typed if generation == 12 => ((0x31, 6), (14, 8), 3),
                    Format::Flat if generation == 12 => ((0x3b, 6), (14, 8), 3),
                    Format::Smem if generation < 8 => ((0x18, 5), (22, 5), 1),
                    Format::Smem => ((if middle { 0x30 } else { 0x3d }, 6), (18, 8), 2),
                    Format::Valu if generation < 8 => ((0x34, 6), (17, 9), 2),
                    Format::Valu => ((if middle { 0x34 } else { 0x35 }, 6), (16, 10), 2),
                    Format::Packed | Format::Matrix => (if middle { (0x1a7, 9) } else { (0xcc, 8) }, (16, 7), 2),
                    Format::Interp => ((if middle { 0x35 } else { 0x32 }, 6), (16, 2), 1),
                    Format::Lds => ((0x36, 6), (if middle { 17 } else { 18 }, 8), 2),
                    Format::Buffer => ((0x38, 6), (18, if middle { 7 } else { 8 }), 2),
                    Format::Typed => ((0x3a, 6), if middle || generation == 11 { (15, 4) } else { (16, 3) }, 2),
                    Format::Flat => ((0x37, 6), (18, 7), 2),
                    Format::Image => ((0x3c, 6), (18, if generation == 11 { 8 } else { 7 }), 2),
                    Format::Export => ((if middle { 0x31 } else { 0x3e }, 6), (0, 0), 2),
                };
                (prefix, opcode, 0, dwords)
            }
        };
        Header { prefix, opcode, bias, dwords }
    }

    fn of(inst: &Inst, opcode: u16) -> Layout {
        match (inst.op.format(), opcode) {
            (Format::Valu, _) if inst.form == Form::Long => Layout::Of(Format::Valu),
            (Format::Valu, ..256) => Layout::Vopc,
            (Format::Valu, 256..320) => Layout::Vop2,
            (Format::Valu, _) => Layout::Vop1,
            (format, _) => Layout::Of(format),
        }
    }
}

const SDWA: u16 = 0xf9;
const DPP: u16 = 0xfa;

struct Fields {
    bits: u128,
    writing: bool,
    generation: Generation,
}

impl Fields {
    fn major(&self) -> u8 {
        self.generation.major()
    }
    /// Writes `value` or ignores it, and returns what the field holds.
    fn bits(&mut self, low: u32, count: u32, value: u32) -> u32 {
        let mask = (1u128 << count) - 1;
        if self.writing {
            self.bits |= (u128::from(value) & mask) << low;
        }
        (self.bits >> low & mask) as u32
    }

    fn small(&mut self, low: u32, count: u32, value: &mut u8) {
        *value = self.bits(low, count, (*value).into()) as u8;
    }

    fn unsigned(&mut self, low: u32, count: u32, value: &mut i32) {
        *value = self.bits(low, count, *value as u32) as i32;
    }

    fn signed(&mut self, low: u32, count: u32, value: &mut i32) {
        *value = (self.bits(low, count, *value as u32) << (32 - count)) as i32 >> (32 - count);
    }

    fn flags(&mut self, flags: &mut Flags, places: &[(u32, Flags)]) {
        for &(bit, flag) in places {
            *flags |= flag.when(self.bits(bit, 1, flags.has(flag).into()) != 0);
        }
    }

    /// Generation 11 exchanged the numbers of M0 and NULL.
    fn renumber(&self, code: u16) -> u16 {
        if self.major() >= 11 && code & !1 == Operand::M0 { code ^ 1 } else { code }
    }

    fn source(&mut self, low: u32, count: u32, operand: &mut Operand) {
        let code = self.bits(low, count, self.renumber(operand.code).into());
        operand.code = self.renumber(code as u16);
    }

    /// A scalar operand that is left out by naming `off`.
    fn optional(&mut self, low: u32, off: u16, operand: &mut Operand) {
        let mut field = if operand.is_some() { *operand } else { Operand::new(off, 0) };
        self.source(low, 7, &mut field);
        *operand = Operand::new(field.code, (field.code != off).into());
    }

    fn vgpr(&mut self, low: u32, operand: &mut Operand) {
        operand.code = Operand::VGPR + self.bits(low, 8, operand.code.into()) as u16;
    }

    fn tuple(&mut self, low: u32, count: u32, shift: u32, operand: &mut Operand) {
        operand.code = (self.bits(low, count, (operand.code >> shift).into()) << shift) as u16;
    }

    fn scalar_or_vgpr(&mut self, low: u32, kind: Kind, operand: &mut Operand) {
        if matches!(kind, Kind::Scalar | Kind::Mask) { self.source(low, 8, operand) } else { self.vgpr(low, operand) }
    }

    /// Buffer and image instructions have one field for what they load or store.
    fn data(&mut self, low: u32, inst: &mut Inst) {
        let mut data = if inst.src[1].is_some() { inst.src[1] } else { inst.dst[0] };
        self.vgpr(low, &mut data);
        inst.dst[0].code = data.code;
        inst.src[1].code = data.code;
    }

    fn walk(&mut self, layout: Layout, inst: &mut Inst) {
        let Layout::Of(format) = layout else { return self.short_vector(layout, inst) };
        let signature = inst.op.signature();
        match format {
            Format::Sop1 | Format::Sop2 | Format::Sopc => {
                self.source(0, 8, &mut inst.src[0]);
                if format != Format::Sop1 {
                    self.source(8, 8, &mut inst.src[1]);
                }
                if format != Format::Sopc {
                    self.source(16, 7, &mut inst.dst[0]);
                }
            }
            Format::Sopk => {
                let reads = signature.results[0] == Kind::None;
                if signature.sources[0] != Kind::Literal {
                    self.source(16, 7, if reads { &mut inst.src[0] } else { &mut inst.dst[0] });
                }
                self.signed(0, 16, &mut inst.imm);
            }
            Format::Sopp => self.signed(0, 16, &mut inst.imm),
            Format::Smem => self.scalar_memory(inst),
            Format::Valu | Format::Packed => self.long_vector(inst),
            Format::Matrix => {
                self.vgpr(0, &mut inst.dst[0]);
                (0..3).for_each(|index| self.source(32 + 9 * index as u32, 9, &mut inst.src[index]));
                inst.control = self.bits(8, 7, inst.control) | self.bits(61, 3, inst.control >> 7) << 7;
            }
            Format::Interp => {
                if inst.op == Op::v_interp_mov_f32 {
                    inst.control = self.bits(0, 8, inst.control);
                } else {
                    self.vgpr(0, &mut inst.src[0]);
                }
                self.unsigned(8, 8, &mut inst.imm);
                self.vgpr(18, &mut inst.dst[0]);
            }
            Format::Lds => {
                self.unsigned(0, 16, &mut inst.imm);
                self.flags(&mut inst.flags, &[(if matches!(self.major(), 8 | 9) { 16 } else { 17 }, Flags::GDS)]);
                (0..3).for_each(|index| self.vgpr(32 + 8 * index as u32, &mut inst.src[index]));
                self.vgpr(56, &mut inst.dst[0]);
            }
            Format::Buffer | Format::Typed if self.major() == 12 => self.long_buffer(inst),
            Format::Flat if self.major() == 12 => self.long_flat(inst),
            Format::Buffer | Format::Typed => self.buffer(inst),
            Format::Flat => self.flat(inst),
            Format::Image => self.image(inst),
            Format::Export => {
                inst.control = self.bits(0, 4, inst.control);
                self.unsigned(4, 6, &mut inst.imm);
                self.flags(&mut inst.flags, &[(10, Flags::COMPR), (11, Flags::DONE), (12, Flags::VM)]);
                (0..4).for_each(|index| self.vgpr(32 + 8 * index as u32, &mut inst.src[index]));
            }
        }
    }

    fn short_vector(&mut self, layout: Layout, inst: &mut Inst) {
        let signature = inst.op.signature();
        let mut first = match inst.form {
            Form::Sdwa => Operand::new(SDWA, 1),
            Form::Dpp => Operand::new(DPP, 1),
            _ => inst.src[0],
        };
        self.source(0, 9, &mut first);
        let second = if signature.sources[1] == Kind::Literal { 2 } else { 1 };
        if layout != Layout::Vop1 {
            self.scalar_or_vgpr(9, signature.sources[second], &mut inst.src[second]);
        }
        if layout == Layout::Vopc {
            let writes_exec = inst.op.is_cmpx() && Feature::CmpxWritesOnlyExec.is_on(self.generation);
            inst.dst[0].code = if writes_exec { Operand::EXEC } else { Operand::VCC };
        } else if signature.results[0] != Kind::None {
            self.scalar_or_vgpr(17, signature.results[0], &mut inst.dst[0]);
        }
        inst.dst[1].code = Operand::VCC;
        if signature.sources[2] == Kind::Mask {
            inst.src[2].code = Operand::VCC;
        }
        if matches!(first.code, SDWA | DPP) {
            inst.form = if first.code == SDWA { Form::Sdwa } else { Form::Dpp };
            self.vgpr(32, &mut inst.src[0]);
            inst.control = self.bits(40, 24, inst.control >> 8) << 8;
        } else {
            inst.src[0].code = first.code;
        }
    }

    fn long_vector(&mut self, inst: &mut Inst) {
        let signature = inst.op.signature();
        self.scalar_or_vgpr(0, signature.results[0], &mut inst.dst[0]);
        for index in 0..3 {
            if signature.sources[index] != Kind::Accumulator {
                self.source(32 + 9 * index as u32, 9, &mut inst.src[index]);
            }
        }
        self.small(61, 3, &mut inst.neg);
        let carries = signature.results[1] == Kind::Mask;
        if self.major() >= 8 || !carries {
            self.flags(&mut inst.flags, &[(if self.major() < 8 { 11 } else { 15 }, Flags::CLAMP)]);
        }
        if inst.op.format() == Format::Packed {
            self.small(8, 3, &mut inst.abs);
            self.small(11, 3, &mut inst.op_sel);
            let high = u32::from(inst.op_sel_hi);
            inst.op_sel_hi = (self.bits(59, 2, high) | self.bits(14, 1, high >> 2) << 2) as u8;
            return;
        }
        inst.form = Form::Long;
        self.small(59, 2, &mut inst.omod);
        if carries {
            return self.source(8, 7, &mut inst.dst[1]);
        }
        self.small(8, 3, &mut inst.abs);
        if Feature::OperandSelect.is_on(self.generation) {
            self.small(11, 4, &mut inst.op_sel);
        }
    }

    fn scalar_memory(&mut self, inst: &mut Inst) {
        let generation = self.major();
        let (result, base) = if generation < 8 { (15, 9) } else { (6, 0) };
        self.source(result, 7, &mut inst.dst[0]);
        if inst.op.signature().sources[0] == Kind::None {
            return;
        }
        self.tuple(base, 6, 1, &mut inst.src[0]);
        match generation {
            ..=7 => {}
            8..=10 => self.flags(&mut inst.flags, &[(16, Flags::GLC)]),
            11 => self.flags(&mut inst.flags, &[(14, Flags::GLC), (13, Flags::DLC)]),
            _ => {}
        }
        if generation >= 10 {
            self.signed(32, if generation == 12 { 24 } else { 21 }, &mut inst.imm);
            return self.optional(57, Operand::NULL, &mut inst.src[1]);
        }
        let both = generation == 9 && self.bits(14, 1, (inst.src[1].is_some() && inst.imm != 0).into()) != 0;
        let immediate = self.bits(if generation < 8 { 8 } else { 17 }, 1, (both || !inst.src[1].is_some()).into()) != 0;
        if both || !immediate {
            self.source(if both { 57 } else { 32 * u32::from(generation >= 8) }, 8 - u32::from(both), &mut inst.src[1]);
            inst.src[1].dwords = 1;
        }
        if immediate && generation < 8 {
            inst.imm = 4 * self.bits(0, 8, inst.imm as u32 / 4) as i32;
        } else if immediate {
            self.signed(32, 21, &mut inst.imm);
        }
    }

    fn buffer(&mut self, inst: &mut Inst) {
        let typed = inst.op.format() == Format::Typed;
        self.unsigned(0, 12, &mut inst.imm);
        if self.major() >= 11 {
            self.flags(&mut inst.flags, &[(12, Flags::SLC), (13, Flags::DLC), (14, Flags::GLC), (53, Flags::TFE)]);
            self.flags(&mut inst.flags, &[(54, Flags::OFFEN), (55, Flags::IDXEN)]);
        } else {
            self.flags(&mut inst.flags, &[(12, Flags::OFFEN), (13, Flags::IDXEN), (14, Flags::GLC), (55, Flags::TFE)]);
            match self.major() {
                8 | 9 => self.flags(&mut inst.flags, &[(if typed { 54 } else { 17 }, Flags::SLC)]),
                10 => self.flags(&mut inst.flags, &[(54, Flags::SLC), (15, Flags::DLC)]),
                _ => self.flags(&mut inst.flags, &[(54, Flags::SLC), (15, Flags::ADDR64)]),
            }
        }
        if Feature::ScopeFlags.is_on(self.generation) {
            self.flags(&mut inst.flags, &[(if typed { 53 } else { 15 }, Flags::SC1)]);
        }
        if typed {
            inst.control = self.bits(19, 7, inst.control);
        }
        self.vgpr(32, &mut inst.src[0]);
        self.data(40, inst);
        self.tuple(48, 5, 2, &mut inst.src[2]);
        self.source(56, 8, &mut inst.src[3]);
    }

    fn cache_fields(&mut self, flags: &mut Flags) {
        self.flags(flags, &[(50, Flags::SCOPE_SE), (51, Flags::SCOPE_DEV)]);
        self.flags(flags, &[(52, Flags::GLC), (53, Flags::SLC), (54, Flags::DLC)]);
    }

    /// Of three dwords.
    fn long_buffer(&mut self, inst: &mut Inst) {
        self.source(0, 7, &mut inst.src[3]);
        self.flags(&mut inst.flags, &[(22, Flags::TFE), (62, Flags::OFFEN), (63, Flags::IDXEN)]);
        self.data(32, inst);
        self.source(41, 7, &mut inst.src[2]);
        self.cache_fields(&mut inst.flags);
        if inst.op.format() == Format::Typed {
            inst.control = self.bits(55, 7, inst.control);
        } else {
            self.bits(55, 7, 1);
        }
        self.vgpr(64, &mut inst.src[0]);
        self.unsigned(72, 24, &mut inst.imm);
    }

    /// Of three dwords.
    fn long_flat(&mut self, inst: &mut Inst) {
        self.optional(0, Operand::NULL, &mut inst.src[2]);
        self.segment(24, inst);
        self.vgpr(32, &mut inst.dst[0]);
        if inst.form == Form::Scratch {
            inst.src[0].dwords = self.bits(49, 1, inst.src[0].dwords.into()) as u8;
        }
        self.cache_fields(&mut inst.flags);
        self.vgpr(55, &mut inst.src[1]);
        self.vgpr(64, &mut inst.src[0]);
        self.signed(72, 24, &mut inst.imm);
    }

    fn segment(&mut self, low: u32, inst: &mut Inst) {
        let segments = [Form::Plain, Form::Scratch, Form::Global, Form::Plain];
        let segment = segments.iter().position(|&form| form == inst.form).unwrap_or(0);
        inst.form = segments[self.bits(low, 2, segment as u32) as usize];
    }

    fn flat(&mut self, inst: &mut Inst) {
        let generation = self.major();
        match generation {
            ..=9 => self.flags(&mut inst.flags, &[(16, Flags::GLC), (17, Flags::SLC)]),
            10 => self.flags(&mut inst.flags, &[(12, Flags::DLC), (16, Flags::GLC), (17, Flags::SLC)]),
            _ => self.flags(&mut inst.flags, &[(13, Flags::DLC), (14, Flags::GLC), (15, Flags::SLC)]),
        }
        self.vgpr(32, &mut inst.src[0]);
        self.vgpr(40, &mut inst.src[1]);
        self.vgpr(56, &mut inst.dst[0]);
        if !Feature::FlatSegments.is_on(self.generation) {
            return;
        }
        if Feature::ScopeFlags.is_on(self.generation) {
            self.flags(&mut inst.flags, &[(25, Flags::SC1)]);
        }
        self.segment(if generation < 11 { 14 } else { 16 }, inst);
        self.signed(0, if generation == 10 { 12 } else { 13 }, &mut inst.imm);
        if generation > 9 || inst.form != Form::Plain {
            self.optional(48, if generation == 9 { 0x7f } else { Operand::NULL }, &mut inst.src[2]);
        }
        if inst.form == Form::Scratch {
            let addressed = if Feature::ScratchAddressModes.is_on(self.generation) {
                self.bits(if generation == 9 { 13 } else { 55 }, 1, inst.src[0].dwords.into()) != 0
            } else {
                !inst.src[2].is_some()
            };
            inst.src[0].dwords = addressed.into();
        }
    }

    fn image(&mut self, inst: &mut Inst) {
        inst.control = self.bits(8, 4, inst.control);
        let flags = &mut inst.flags;
        if self.major() >= 11 {
            self.unsigned(2, 3, &mut inst.imm);
            self.flags(flags, &[(7, Flags::UNORM), (12, Flags::SLC), (13, Flags::DLC), (14, Flags::GLC)]);
            self.flags(flags, &[(15, Flags::R128), (16, Flags::A16), (17, Flags::D16)]);
            self.flags(flags, &[(53, Flags::TFE), (54, Flags::LWE)]);
        } else {
            self.flags(flags, &[(12, Flags::UNORM), (13, Flags::GLC), (16, Flags::TFE), (17, Flags::LWE)]);
            self.flags(flags, &[(25, Flags::SLC), (63, Flags::D16)]);
            match self.major() {
                9 => self.flags(flags, &[(14, Flags::DA), (15, Flags::A16)]),
                10 => {
                    self.flags(flags, &[(7, Flags::DLC), (15, Flags::R128), (62, Flags::A16)]);
                    self.unsigned(3, 3, &mut inst.imm);
                }
                _ => self.flags(flags, &[(14, Flags::DA), (15, Flags::R128)]),
            }
        }
        self.vgpr(32, &mut inst.src[0]);
        self.data(40, inst);
        self.tuple(48, 5, 2, &mut inst.src[2]);
        self.tuple(if self.major() >= 11 { 58 } else { 53 }, 5, 2, &mut inst.src[3]);
    }
}

impl Inst {
    /// Appends the instruction, which must have passed [`Inst::check`].
    pub fn encode(&self, isa: Isa, out: &mut Vec<u8>) {
        let generation = isa.generation;
        let opcode = self.op.opcode(generation).unwrap_or_else(|| panic!("no {:?} on {generation:?}", self.op));
        let layout = Layout::of(self, opcode);
        let header = layout.header(generation);
        let mut fields = Fields { bits: 0, writing: true, generation };
        fields.bits(32 - header.prefix.1, header.prefix.1, header.prefix.0);
        fields.bits(header.opcode.0, header.opcode.1, (opcode - header.bias).into());
        if generation.major() == 10 && layout == Layout::Of(Format::Typed) {
            fields.bits(53, 1, (opcode >> 3).into());
        }
        fields.walk(layout, &mut self.clone());
        let dwords = header.dwords + usize::from(matches!(self.form, Form::Sdwa | Form::Dpp));
        out.extend_from_slice(&fields.bits.to_le_bytes()[..4 * dwords]);
        if self.has_literal() {
            out.extend_from_slice(&self.literal.to_le_bytes());
        }
    }

    pub fn dwords(&self, isa: Isa) -> usize {
        let layout = Layout::of(self, self.op.opcode(isa.generation).unwrap_or(0));
        let extended = matches!(self.form, Form::Sdwa | Form::Dpp) || self.has_literal();
        layout.header(isa.generation).dwords + usize::from(extended)
    }

    /// The instruction at the start of `code`, unless it is cut short or the table lacks it.
    pub fn decode(isa: Isa, code: &[u8]) -> Option<Decoded> {
        let generation = isa.generation;
        let dword = |index: usize| Some(u32::from_le_bytes(*code.get(4 * index..)?.first_chunk()?));
        let first = dword(0)?;
        let bits = (0..3).fold(0, |bits, index| bits | u128::from(dword(index).unwrap_or(0)) << (32 * index));
        let mut fields = Fields { bits, writing: false, generation };
        let mut decoded = if isa.has(Feature::DualIssue) && first >> 26 == 0x32 {
            dual_issue(&mut fields, isa)?
        } else {
            // Some layouts share a prefix, and only the opcode tells them apart.
            let (layout, header, op) = Layout::ALL.into_iter().find_map(|layout| {
                let header = layout.header(generation);
                (first >> (32 - header.prefix.1) == header.prefix.0).then_some(())?;
                let mut opcode = fields.bits(header.opcode.0, header.opcode.1, 0) as u16 + header.bias;
                if generation.major() == 10 && layout == Layout::Of(Format::Typed) {
                    opcode |= (fields.bits(53, 1, 0) as u16) << 3;
                }
                let format = if let Layout::Of(format) = layout { format } else { Format::Valu };
                Some((layout, header, Op::of_opcode(generation, format, opcode)?))
            })?;
            // The accumulation registers have no operand codes here.
            if op.format() == Format::Matrix && fields.bits(15, 1, 0) | fields.bits(59, 2, 0) != 0 {
                return None;
            }
            let mut inst = Inst::new(op);
            fields.walk(layout, &mut inst);
            inst.complete(isa);
            let dwords = header.dwords + usize::from(matches!(inst.form, Form::Sdwa | Form::Dpp));
            Decoded { inst, dual: None, dwords }
        };
        if decoded.inst.has_literal() || decoded.dual.is_some_and(|dual| dual.has_literal()) {
            let literal = dword(decoded.dwords)?;
            std::iter::once(&mut decoded.inst).chain(&mut decoded.dual).for_each(|inst| inst.literal = literal);
            decoded.dwords += 1;
        }
        (4 * decoded.dwords <= code.len()).then_some(decoded)
    }

    /// Gives freshly read operands their widths, and spells out what the encoding implies.
    fn complete(&mut self, isa: Isa) {
        let signature = self.op.signature();
        for (index, kind) in signature.sources.into_iter().enumerate() {
            match kind {
                Kind::Literal => self.src[index].code = Operand::LITERAL,
                Kind::Accumulator => self.src[index].code = self.dst[0].code,
                _ => {}
            }
        }
        if self.form == Form::Sdwa {
            self.unpack_sdwa(isa);
        } else if isa.has(Feature::HalfRegisters) && self.op.format() == Format::Valu && self.form != Form::Long {
            // The top bit of a 16-bit operand's VGPR number picks the high half.
            let results = [(3, signature.results[0], &mut self.dst[0])];
            let sources = self.src.iter_mut().zip(signature.sources).enumerate();
            for (bit, kind, operand) in sources.map(|(bit, (operand, kind))| (bit, kind, operand)).chain(results) {
                if kind.is_half() && operand.code >= Operand::VGPR + 128 {
                    operand.code -= 128;
                    self.op_sel |= 1 << bit;
                }
            }
        }
        let (results, sources) = self.widths(isa);
        for (operand, dwords) in self.dst.iter_mut().zip(results).chain(self.src.iter_mut().zip(sources)) {
            *operand = if dwords == 0 { Operand::NONE } else { Operand::new(operand.code, dwords) };
        }
    }

    /// Moves the parts of an SDWA word that other forms have too into their usual fields.
    fn unpack_sdwa(&mut self, isa: Isa) {
        let word = self.control;
        let bit = |index: u32| (word >> index & 1) as u8;
        self.neg = bit(20) | bit(28) << 1;
        self.abs = bit(21) | bit(29) << 1;
        for (index, scalar) in [bit(23), bit(31)].into_iter().enumerate() {
            if scalar != 0 {
                self.src[index].code %= Operand::VGPR;
            }
        }
        if !self.op.is_compare() {
            self.flags |= Flags::CLAMP.when(bit(13) != 0);
            self.omod = (word >> 14 & 3) as u8;
        } else if isa.has(Feature::SdwaScalarResult) && bit(15) != 0 {
            self.dst[0].code = (word >> 8 & 127) as u16;
        }
    }
}

fn dual_issue(fields: &mut Fields, isa: Isa) -> Option<Decoded> {
    use Op::*;
    const FIRST: [Op; 12] = [
        v_fmac_f32,
        v_fmaak_f32,
        v_fmamk_f32,
        v_mul_f32,
        v_add_f32,
        v_sub_f32,
        v_subrev_f32,
        v_mul_legacy_f32,
        v_mov_b32,
        v_cndmask_b32,
        v_max_f32,
        v_min_f32,
    ];
    let first_result = fields.bits(56, 8, 0);
    let second_result = fields.bits(49, 7, 0) << 1 | !first_result & 1;
    let halves = [(fields.bits(22, 4, 0), 0, first_result), (fields.bits(17, 5, 0), 32, second_result)];
    let [first, second] = halves.map(|(opcode, low, result)| {
        let opcode = opcode as usize;
        let op = FIRST.get(opcode).or_else(|| [v_add_u32, v_lshlrev_b32, v_and_b32].get(opcode.checked_sub(16)?))?;
        let mut inst = Inst::new(*op);
        inst.dst[0] = Operand::vgpr(result as u16, 1);
        inst.src[2].code = Operand::VCC;
        fields.source(low, 9, &mut inst.src[0]);
        fields.vgpr(low + 9, &mut inst.src[if *op == v_fmamk_f32 { 2 } else { 1 }]);
        inst.complete(isa);
        Some(inst)
    });
    Some(Decoded { inst: first?, dual: Some(second?), dwords: 2 })
}
