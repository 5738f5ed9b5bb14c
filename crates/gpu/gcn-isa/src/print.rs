//! Assembly text.

use std::fmt::{self, Write};

use crate::inst::INLINE_FLOATS;
use crate::{Feature, Flags, Form, Format, Inst, Isa, Kind, Op, Operand, Waits};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// What today's `llvm-mc` reads.
    #[default]
    Current,
    /// As LLVM 3.6 printed: the fields of images and exports are bare numbers.
    Llvm36,
}

pub const IMAGE_DIMENSIONS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

struct Line<'a> {
    out: &'a mut String,
    inst: &'a Inst,
    isa: Isa,
    /// Stands for the literal or the branch offset.
    symbol: Option<&'a str>,
    operands: usize,
}

impl Inst {
    /// Appends the instruction, with `symbol` in place of its literal or branch offset.
    pub fn print(&self, isa: Isa, syntax: Syntax, symbol: Option<&str>, out: &mut String) {
        Line { out, inst: self, isa, symbol, operands: 0 }.instruction(syntax).expect("a string takes any text");
    }

    pub fn text(&self, isa: Isa) -> String {
        let mut text = String::new();
        self.print(isa, Syntax::Current, None, &mut text);
        text
    }
}

impl Line<'_> {
    fn next(&mut self) -> &mut String {
        self.out.push_str(if self.operands == 0 { " " } else { ", " });
        self.operands += 1;
        self.out
    }

    fn number(&mut self, value: impl fmt::Display) -> fmt::Result {
        write!(self.next(), "{value}")
    }

    fn bare(&mut self, operand: Operand) -> fmt::Result {
        let Operand { code, dwords } = operand;
        let named = |name: &str, first: u16, out: &mut String| match (dwords, code - first) {
            (1, 0) => write!(out, "{name}_lo"),
            (1, _) => write!(out, "{name}_hi"),
            _ => write!(out, "{name}"),
        };
        let run = |file: &str, first: u16, out: &mut String| match dwords {
            1 => write!(out, "{file}{first}"),
            _ => write!(out, "{file}[{first}:{}]", first + u16::from(dwords) - 1),
        };
        match code {
            _ if !operand.is_some() => write!(self.out, "off"),
            Operand::VGPR.. => run("v", code - Operand::VGPR, self.out),
            _ if code < self.isa.sgprs() => run("s", code, self.out),
            ..106 => named("flat_scratch", code & !1, self.out),
            106 | 107 => named("vcc", Operand::VCC, self.out),
            Operand::TTMP..Operand::M0 => run("ttmp", code - Operand::TTMP, self.out),
            Operand::M0 => write!(self.out, "m0"),
            Operand::NULL => write!(self.out, "null"),
            126 | 127 => named("exec", Operand::EXEC, self.out),
            128..=192 => write!(self.out, "{}", code - 128),
            193..=208 => write!(self.out, "-{}", code - 192),
            Operand::SHARED_BASE => write!(self.out, "src_shared_base"),
            Operand::PRIVATE_BASE => write!(self.out, "src_private_base"),
            240..=248 => write!(self.out, "{}", INLINE_FLOATS[usize::from(code) - 240].3),
            Operand::SCC => write!(self.out, "src_scc"),
            Operand::LITERAL => match self.symbol {
                Some(symbol) => write!(self.out, "{symbol}"),
                None => write!(self.out, "{:#x}", self.inst.literal),
            },
            _ => write!(self.out, "<operand {code}>"),
        }
    }

    fn operand(&mut self, operand: Operand) -> fmt::Result {
        self.next();
        self.bare(operand)
    }

    fn present(&mut self, operands: &[Operand]) -> fmt::Result {
        operands.iter().filter(|operand| operand.is_some()).try_for_each(|&operand| self.operand(operand))
    }

    fn flags(&mut self, names: &[(Flags, &str)]) -> fmt::Result {
        let flags = self.inst.flags;
        names.iter().filter(|(flag, _)| flags.has(*flag)).try_for_each(|(_, name)| write!(self.out, " {name}"))
    }

    fn cache_flags(&mut self) -> fmt::Result {
        if self.isa.has(Feature::ScopeField) {
            self.cache_fields()
        } else if self.isa.has(Feature::ScopeFlags) && self.inst.op.format() != Format::Smem {
            self.flags(&[(Flags::GLC, "sc0"), (Flags::SLC, "nt"), (Flags::SC1, "sc1")])
        } else {
            self.flags(&[(Flags::GLC, "glc"), (Flags::SLC, "slc"), (Flags::DLC, "dlc")])
        }
    }

    fn cache_fields(&mut self) -> fmt::Result {
        let inst = self.inst;
        let number = |bits: &[Flags]| bits.iter().rev().fold(0, |sum, &bit| 2 * sum + usize::from(inst.flags.has(bit)));
        let scope = ["", "SE", "DEV", "SYS"][number(&[Flags::SCOPE_SE, Flags::SCOPE_DEV])];
        let (kind, hints) = if inst.op.is_atomic() {
            ("ATOMIC", ["", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "?", "CASCADE_NT", "?"])
        } else if inst.dst[0].is_some() {
            ("LOAD", ["", "NT", "HT", if scope == "SYS" { "BYPASS" } else { "LU" }, "NT_RT", "RT_NT", "NT_HT", "?"])
        } else {
            (
                "STORE",
                ["", "NT", "HT", if scope == "SYS" { "BYPASS" } else { "WB" }, "NT_RT", "RT_NT", "NT_HT", "NT_WB"],
            )
        };
        let hint = hints[number(&[Flags::GLC, Flags::SLC, Flags::DLC])];
        if !hint.is_empty() {
            write!(self.out, " th:TH_{kind}_{hint}")?;
        }
        if scope.is_empty() { Ok(()) } else { write!(self.out, " scope:SCOPE_{scope}") }
    }

    fn field(&mut self, name: &str, value: i32) -> fmt::Result {
        if value == 0 { Ok(()) } else { write!(self.out, " {name}:{value}") }
    }

    fn instruction(&mut self, syntax: Syntax) -> fmt::Result {
        let inst = self.inst;
        let format = inst.op.format();
        let name = inst.op.spelling(self.isa.generation);
        match inst.form {
            Form::Global => write!(self.out, "global{}", name.trim_start_matches("flat").trim_start_matches("global"))?,
            Form::Scratch => write!(self.out, "scratch{}", &name["flat".len()..])?,
            _ => self.out.push_str(name),
        }
        let [result, _] = inst.dst;
        let [address, data, resource, last] = inst.src;
        let either = if data.is_some() { data } else { result };
        match format {
            // Its message is a number in the source's field.
            Format::Sop1 if matches!(inst.op, Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64) => {
                self.operand(result)?;
                self.number(address.code)
            }
            Format::Sop1 | Format::Sop2 | Format::Sopc => self.present(&[result, address, data]),
            Format::Sopk if matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32) => {
                self.number(inst.imm as u16)?;
                self.operand(address)
            }
            Format::Sopk => {
                self.present(&[result, address])?;
                write!(self.next(), "{:#x}", inst.imm as u16)
            }
            Format::Sopp => self.program_control(),
            Format::Smem => {
                self.present(&[result, address, data])?;
                if data.is_some() {
                    self.field("offset", inst.imm)?;
                } else if address.is_some() {
                    let offset = if self.isa.has(Feature::ScalarByteOffsets) { inst.imm } else { inst.imm / 4 };
                    write!(self.next(), "{:#x}", offset)?;
                }
                self.cache_flags()
            }
            Format::Valu | Format::Packed => self.vector(),
            Format::Matrix => {
                self.present(&[result, address, data, resource])?;
                self.field("cbsz", inst.control as i32 & 7)?;
                self.field("abid", inst.control as i32 >> 3 & 15)?;
                self.field("blgp", inst.control as i32 >> 7)
            }
            Format::Interp => {
                self.present(&[result, address])?;
                if inst.op == Op::v_interp_mov_f32 {
                    self.number(["p10", "p20", "p0", "<vertex>"][inst.control.min(3) as usize])?;
                }
                write!(self.next(), "attr{}.{}", inst.imm >> 2, ["x", "y", "z", "w"][inst.imm as usize & 3])
            }
            Format::Lds => {
                self.present(&[result, address, data, resource])?;
                if inst.op.name().starts_with("ds_read2") || inst.op.name().starts_with("ds_write2") {
                    self.field("offset0", inst.imm & 255)?;
                    self.field("offset1", inst.imm >> 8)?;
                } else {
                    self.field("offset", inst.imm)?;
                }
                self.flags(&[(Flags::GDS, "gds")])
            }
            Format::Buffer | Format::Flat if !either.is_some() => self.cache_flags(),
            Format::Buffer | Format::Typed => {
                [either, address, resource, last].into_iter().try_for_each(|operand| self.operand(operand))?;
                if format == Format::Typed {
                    write!(self.out, " format:{}", inst.control)?;
                }
                self.flags(&[(Flags::IDXEN, "idxen"), (Flags::OFFEN, "offen"), (Flags::ADDR64, "addr64")])?;
                self.field("offset", inst.imm)?;
                self.cache_flags()?;
                self.flags(&[(Flags::TFE, "tfe")])
            }
            Format::Flat => {
                self.present(&[result])?;
                self.operand(address)?;
                self.present(&[data])?;
                if inst.form != Form::Plain {
                    self.operand(resource)?;
                }
                self.field("offset", inst.imm)?;
                self.cache_flags()
            }
            Format::Image => self.image(either, syntax),
            Format::Export => self.export(syntax),
        }
    }

    fn program_control(&mut self) -> fmt::Result {
        let Inst { op, imm, .. } = *self.inst;
        match (op, self.symbol) {
            (_, Some(label)) => self.number(label),
            (Op::s_endpgm | Op::s_barrier | Op::s_code_end | Op::s_icache_inv, _) => Ok(()),
            (Op::s_waitcnt, _) => {
                let waits = Waits::decode(imm, self.isa.generation);
                let none = Waits::none(self.isa.generation);
                let counts = [("vm", waits.vm, none.vm), ("exp", waits.exp, none.exp), ("lgkm", waits.lgkm, none.lgkm)];
                if waits == none || waits.encode(self.isa.generation) as u16 != imm as u16 {
                    return self.number(imm as u16);
                }
                let mut awaited = counts.into_iter().filter(|(_, count, none)| count != none);
                awaited.try_for_each(|(name, count, _)| write!(self.out, " {name}cnt({count})"))
            }
            (Op::s_waitcnt_depctr, _) => write!(self.next(), "{:#x}", imm as u16),
            _ => self.number(imm as u16),
        }
    }

    fn vector(&mut self) -> fmt::Result {
        let inst = self.inst;
        let signature = inst.op.signature();
        let packed = inst.op.format() == Format::Packed;
        match inst.form {
            Form::Sdwa => self.out.push_str("_sdwa"),
            Form::Dpp => self.out.push_str("_dpp"),
            _ if !inst.op.has_short_form(self.isa) || !inst.op.has_long_form(self.isa) => {}
            Form::Long => self.out.push_str("_e64"),
            _ => self.out.push_str("_e32"),
        }
        let names_halves = self.isa.has(Feature::HalfRegisterNames);
        let half = |kind: Kind, operand: Operand, bit: usize| match inst.op_sel >> bit & 1 {
            _ if !names_halves || packed || !kind.is_half() || !operand.is_vgpr() => "",
            0 => ".l",
            _ => ".h",
        };
        if !self.isa.has(Feature::CmpxWritesOnlyExec) || !inst.op.is_cmpx() {
            self.present(&inst.dst)?;
            self.out.push_str(half(signature.results[0], inst.dst[0], 3));
        }
        for (index, (&operand, kind)) in inst.src.iter().zip(signature.sources).enumerate() {
            if !operand.is_some() || kind == Kind::Accumulator {
                continue;
            }
            let [neg, abs] = [inst.neg, inst.abs].map(|bits| !packed && bits >> index & 1 != 0);
            let (open, close) = match (neg, abs) {
                (true, true) => ("-|", "|"),
                (false, true) => ("|", "|"),
                (true, false) if operand.registers().is_empty() => ("neg(", ")"),
                (true, false) => ("-", ""),
                (false, false) => ("", ""),
            };
            self.next().push_str(open);
            self.bare(operand)?;
            write!(self.out, "{}{close}", half(kind, operand, index))?;
        }
        if packed {
            let count = inst.src.iter().filter(|source| source.is_some()).count();
            let lists =
                [("op_sel", inst.op_sel, 0), ("op_sel_hi", inst.op_sel_hi, if inst.op.is_mixed() { 0 } else { 7 })];
            for (name, bits, usual) in lists.into_iter().chain([("neg_lo", inst.neg, 0), ("neg_hi", inst.abs, 0)]) {
                if bits != usual {
                    let list: Vec<_> = (0..count).map(|index| (bits >> index & 1).to_string()).collect();
                    write!(self.out, " {name}:[{}]", list.join(","))?;
                }
            }
        }
        if inst.op.is_row_permutation() && inst.op_sel != 0 {
            write!(self.out, " op_sel:[{},{}]", inst.op_sel & 1, inst.op_sel >> 1)?;
        }
        self.flags(&[(Flags::CLAMP, "clamp")])?;
        self.out.push_str(["", " mul:2", " mul:4", " div:2"][usize::from(inst.omod)]);
        match inst.form {
            Form::Dpp => self.lane_permutation(),
            Form::Sdwa => self.byte_selection(),
            _ => Ok(()),
        }
    }

    fn byte_selection(&mut self) -> fmt::Result {
        let inst = self.inst;
        let parts = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD", "?"];
        let part = |low: u32| parts[(inst.control >> low & 7) as usize];
        if !inst.op.is_compare() {
            let unused = ["PAD", "SEXT", "PRESERVE", "?"][(inst.control >> 11 & 3) as usize];
            write!(self.out, " dst_sel:{} dst_unused:UNUSED_{unused}", part(8))?;
        }
        write!(self.out, " src0_sel:{}", part(16))?;
        if inst.src[1].is_some() { write!(self.out, " src1_sel:{}", part(24)) } else { Ok(()) }
    }

    fn lane_permutation(&mut self) -> fmt::Result {
        let word = self.inst.control;
        let pattern = word >> 8 & 0x1ff;
        let count = word >> 8 & 15;
        let lane = |index: u32| pattern >> (2 * index) & 3;
        match pattern {
            ..=0xff => write!(self.out, " quad_perm:[{},{},{},{}]", lane(0), lane(1), lane(2), lane(3)),
            0x101..=0x10f => write!(self.out, " row_shl:{count}"),
            0x111..=0x11f => write!(self.out, " row_shr:{count}"),
            0x121..0x130 => write!(self.out, " row_ror:{count}"),
            0x130..0x140 => write!(self.out, " wave_{}:1", ["shl", "rol", "shr", "ror"][count as usize / 4]),
            0x140 => write!(self.out, " row_mirror"),
            0x141 => write!(self.out, " row_half_mirror"),
            0x142 => write!(self.out, " row_bcast:15"),
            0x143 => write!(self.out, " row_bcast:31"),
            0x150..0x160 => write!(self.out, " row_share:{count}"),
            0x160..0x170 => write!(self.out, " row_xmask:{count}"),
            _ => write!(self.out, " <pattern {pattern}>"),
        }?;
        write!(self.out, " row_mask:{:#x} bank_mask:{:#x}", word >> 28, word >> 24 & 15)?;
        self.field("bound_ctrl", (word >> 19 & 1) as i32)
    }

    fn bits(&mut self, flags: &[Flags]) -> fmt::Result {
        flags.iter().try_for_each(|&flag| self.number(u8::from(self.inst.flags.has(flag))))
    }

    fn image(&mut self, data: Operand, syntax: Syntax) -> fmt::Result {
        let inst = self.inst;
        self.operand(data)?;
        if syntax == Syntax::Llvm36 {
            self.number(inst.control)?;
            self.bits(&[Flags::UNORM, Flags::GLC, Flags::DA, Flags::R128, Flags::TFE, Flags::LWE, Flags::SLC])?;
            return self.present(&[inst.src[0], inst.src[2], inst.src[3]]);
        }
        self.present(&[inst.src[0], inst.src[2], inst.src[3]])?;
        write!(self.out, " dmask:{:#x}", inst.control)?;
        if self.isa.has(Feature::ImageDimensions) {
            write!(self.out, " dim:SQ_RSRC_IMG_{}", IMAGE_DIMENSIONS[inst.imm as usize])?;
        }
        self.flags(&[(Flags::UNORM, "unorm")])?;
        self.cache_flags()?;
        self.flags(&[(Flags::R128, "r128"), (Flags::A16, "a16"), (Flags::TFE, "tfe"), (Flags::LWE, "lwe")])?;
        self.flags(&[(Flags::DA, "da"), (Flags::D16, "d16")])
    }

    fn export(&mut self, syntax: Syntax) -> fmt::Result {
        let inst = self.inst;
        let compressed = inst.flags.has(Flags::COMPR);
        if syntax == Syntax::Llvm36 {
            self.number(inst.control)?;
            self.number(inst.imm)?;
            self.bits(&[Flags::COMPR, Flags::DONE, Flags::VM])?;
            let register = |source: Operand| if source.is_some() { source } else { Operand::vgpr(0, 1) };
            return inst.src.into_iter().try_for_each(|source| self.operand(register(source)));
        }
        match inst.imm {
            ..8 => write!(self.out, " mrt{}", inst.imm),
            8 => write!(self.out, " mrtz"),
            9 => write!(self.out, " null"),
            12..=16 => write!(self.out, " pos{}", inst.imm - 12),
            20 => write!(self.out, " prim"),
            32.. => write!(self.out, " param{}", inst.imm - 32),
            target => write!(self.out, " <target {target}>"),
        }?;
        for channel in 0..4 {
            let source = inst.src[if compressed { channel / 2 } else { channel }];
            self.operand(if inst.control >> channel & 1 != 0 { source } else { Operand::NONE })?;
        }
        self.flags(&[(Flags::DONE, "done"), (Flags::COMPR, "compr"), (Flags::VM, "vm")])
    }
}
