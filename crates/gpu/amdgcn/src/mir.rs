//! Machine code over temporaries.
//!
//! A temporary is one or more consecutive registers, and an operand names any run of them. Each register of a
//! temporary has one definition, with two exceptions: a block parameter is defined by a copy on each incoming edge, and
//! a temporary marked `mutable` anywhere.
//!
//! There are two control-flow graphs. VGPR writes obey EXEC, so VGPRs live along the *logical* edges, those of the
//! source. SGPRs live along the *linear* ones, on which both arms of a divergent `if` run in turn.

use std::fmt::Write;

use lanewise_gcn_isa::{Format, Inst, Isa, Op, Operand};
use smallvec::SmallVec;

use crate::hardware::Hardware;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Scalar,
    Vector,
}

impl File {
    /// The number that the first register of a tuple is a multiple of.
    pub fn alignment(self, isa: Isa, dwords: u8) -> u8 {
        match self {
            File::Scalar => dwords.next_power_of_two().min(4),
            File::Vector => isa.vgpr_alignment(dwords),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub temp: u32,
    pub offset: u8,
    pub dwords: u8,
    pub file: File,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Arg {
    #[default]
    None,
    Reg(Reg),
    /// EXEC, M0, a register that the allocator never uses, or an encoded constant.
    Fixed(Operand),
    /// Only in copies, and in selection's own tables.
    Const(u32),
    Undef,
}

impl Arg {
    pub fn reg(self) -> Option<Reg> {
        if let Arg::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn constant(self) -> Option<u32> {
        match self {
            Arg::Const(bits) => Some(bits),
            Arg::Undef => Some(0),
            _ => None,
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Arg::Reg(Reg { file: File::Vector, .. }))
    }

    pub fn dwords(self) -> u8 {
        match self {
            Arg::None => 0,
            Arg::Reg(reg) => reg.dwords,
            Arg::Fixed(operand) => operand.dwords,
            Arg::Const(_) | Arg::Undef => 1,
        }
    }

    /// `dwords` registers from the `index`th on. A constant is the same in every register.
    pub fn slice(self, index: u8, dwords: u8) -> Arg {
        match self {
            Arg::Reg(reg) => Arg::Reg(Reg { offset: reg.offset + index, dwords, ..reg }),
            Arg::Fixed(operand) => Arg::Fixed(Operand::new(operand.code + u16::from(index), dwords)),
            other => other,
        }
    }

    pub fn part(self, index: u8) -> Arg {
        self.slice(index, 1)
    }

    pub fn parts(self) -> impl Iterator<Item = Arg> {
        (0..self.dwords()).map(move |index| self.part(index))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Temp {
    pub file: File,
    pub dwords: u8,
    /// The operand code that it must get.
    pub pinned: Option<u16>,
    /// A lane mask, for which VCC allows shorter instructions.
    pub prefers_vcc: bool,
    pub mutable: bool,
    pub spillable: bool,
}

/// What an instruction's immediate or literal stands for, until addresses are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reference {
    #[default]
    None,
    Block(u32),
    /// Indexes [`Code::symbols`].
    Symbol(u32, Part),
    /// On `s_getpc_b64`: the whole sequence that gives this symbol's address, and overwrites SCC. It stays one
    /// instruction until [`crate::branches::resolve`], so that no pass can put another inside it.
    Address(u32),
    /// The bytes of the frame, in the stack pointer's unit.
    FrameSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Of the distance from the end of an `s_getpc_b64`, which lies this many bytes before the literal.
    RelativeLow(u8),
    RelativeHigh(u8),
    Absolute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// May be dropped if unused, and moved.
    Pure,
    /// Reads memory: may be dropped, and moved past pure instructions and other loads.
    Load,
    Effect,
    /// One register from another, from a constant or from nothing.
    Copy,
    /// No code: it only defines and uses registers.
    Marker,
    /// An effect that overwrites every register that a callee need not keep.
    Call,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub role: Role,
    /// The operation and its modifiers; the allocator fills in its operands.
    pub inst: Inst,
    /// Any beyond the instruction's own are implicit.
    pub dst: SmallVec<[Arg; 2]>,
    pub src: SmallVec<[Arg; 4]>,
    pub reference: Reference,
}

impl Node {
    pub fn new(role: Role, inst: Inst, dst: &[Arg], src: &[Arg]) -> Node {
        Node { role, inst, dst: SmallVec::from_slice(dst), src: SmallVec::from_slice(src), reference: Reference::None }
    }

    pub fn copy(to: Arg, from: Arg) -> Node {
        Node::new(Role::Copy, Inst::new(Op::v_mov_b32), &[to], &[from])
    }

    pub fn marker(defines: &[Arg], uses: &[Arg]) -> Node {
        Node::new(Role::Marker, Inst::new(Op::s_nop), defines, uses)
    }

    pub fn defs(&self) -> impl Iterator<Item = Reg> {
        self.dst.iter().filter_map(|arg| arg.reg())
    }

    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.src.iter().filter_map(|arg| arg.reg())
    }

    /// It depends on the scalar instruction before it, through SCC. Only spill code, which leaves SCC alone, may come
    /// between the two.
    pub fn follows_previous(&self) -> bool {
        use Op::*;
        matches!(
            self.inst.op,
            s_addc_u32 | s_subb_u32 | s_cselect_b32 | s_cselect_b64 | s_cbranch_scc0 | s_cbranch_scc1
        )
    }

    /// Whether its results must not share registers with its sources.
    pub fn writes_early(&self, isa: Isa) -> bool {
        match self.inst.op {
            Op::v_mad_u64_u32 | Op::v_mad_i64_i32 => isa.has(Hardware::MultiplyAddWritesEarly),
            Op::v_qsad_pk_u16_u8 | Op::v_mqsad_pk_u16_u8 | Op::v_mqsad_u32_u8 | Op::v_interp_p1_f32 => true,
            _ => false,
        }
    }

    pub fn format(&self) -> Format {
        self.inst.op.format()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub nodes: Vec<Node>,
    /// The predecessors in the linear and in the logical graph: index it by [`File`].
    pub predecessors: [SmallVec<[u32; 2]>; 2],
    pub loop_depth: u32,
}

/// How the function reaches its scratch memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// For each work-item.
    pub bytes: u32,
    /// None where the hardware sets scratch up.
    pub resource: Arg,
    /// The stack pointer of a callable function; none when the frame starts at zero.
    pub base: Arg,
    /// The prologue sets scratch up.
    pub available: bool,
}

/// One function. Blocks are in their final order and fall through; the first is the prologue.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub blocks: Vec<Block>,
    pub temps: Vec<Temp>,
    pub symbols: Vec<String>,
    pub frame: Frame,
    pub is_callable: bool,
    pub has_calls: bool,
}

/// The stack pointer, in bytes of one lane where the hardware sets scratch up, and else of a whole wave.
pub const STACK_POINTER: Arg = Arg::Fixed(Operand::new(32, 1));

/// In the `control` of a flat instruction, which encodes none: the address is in global memory.
pub const KNOWN_GLOBAL: u32 = 1;

/// Whether every callee keeps this register. Some keep more.
pub fn survives_calls(code: u16) -> bool {
    match code {
        Operand::VGPR.. => code - Operand::VGPR >= 40 && code & 8 != 0,
        _ => matches!(code, 32..40 | 96..106) || (48..96).contains(&code) && code & 8 == 0,
    }
}

/// Whether some caller expects this register to be kept.
pub fn must_be_restored(code: u16) -> bool {
    (32..106).contains(&code) || survives_calls(code)
}

impl Code {
    pub fn temp(&mut self, file: File, dwords: u8) -> Arg {
        self.temps.push(Temp { file, dwords, pinned: None, prefers_vcc: false, mutable: false, spillable: true });
        Arg::Reg(Reg { temp: self.temps.len() as u32 - 1, offset: 0, dwords, file })
    }

    pub fn info(&mut self, arg: Arg) -> &mut Temp {
        &mut self.temps[arg.reg().expect("a temporary").temp as usize]
    }

    pub fn pinned(&mut self, code: u16, dwords: u8) -> Arg {
        let temp = self.temp(if code >= Operand::VGPR { File::Vector } else { File::Scalar }, dwords);
        *self.info(temp) = Temp { pinned: Some(code), spillable: false, ..*self.info(temp) };
        temp
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.blocks.iter().flat_map(|block| &block.nodes)
    }

    pub fn dump(&self) -> String {
        let show = |arg: &Arg| match *arg {
            Arg::Reg(Reg { temp, offset, dwords, file }) => {
                format!("%{}{temp}[{offset}+{dwords}]", if file == File::Vector { 'v' } else { 's' })
            }
            Arg::Fixed(operand) => format!("#{}", operand.code),
            other => format!("{other:?}"),
        };
        let mut text = String::new();
        for (index, block) in self.blocks.iter().enumerate() {
            _ = writeln!(text, "block {index}, after {:?}:", block.predecessors);
            for node in &block.nodes {
                let [dst, src] =
                    [&node.dst[..], &node.src].map(|args| args.iter().map(show).collect::<Vec<_>>().join(" "));
                _ = writeln!(text, "  {dst} = {:?} {:?} {src} {:?}", node.role, node.inst.op, node.reference);
            }
        }
        text
    }
}

/// Numbers the registers of all temporaries: a *unit* is one register of one temporary.
pub struct Units {
    first: Vec<u32>,
}

impl Units {
    pub fn new(code: &Code) -> Units {
        let ends = code.temps.iter().scan(0, |end, temp| {
            *end += u32::from(temp.dwords);
            Some(*end)
        });
        Units { first: std::iter::once(0).chain(ends).collect() }
    }

    pub fn count(&self) -> usize {
        self.first[self.first.len() - 1] as usize
    }

    pub fn of(&self, reg: Reg) -> std::ops::Range<usize> {
        let start = self.first[reg.temp as usize] as usize + usize::from(reg.offset);
        start..start + usize::from(reg.dwords)
    }

    pub fn of_temp(&self, temp: usize) -> std::ops::Range<usize> {
        self.first[temp] as usize..self.first[temp + 1] as usize
    }
}

/// An instruction with real registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub inst: Inst,
    pub reference: Reference,
}

impl From<Inst> for Line {
    fn from(inst: Inst) -> Line {
        Line { inst, reference: Reference::None }
    }
}

impl Line {
    pub fn target(&self) -> Option<usize> {
        if let Reference::Block(block) = self.reference { Some(block as usize) } else { None }
    }

    pub fn branch(op: Op, block: usize) -> Line {
        Line { inst: Inst::new(op), reference: Reference::Block(block as u32) }
    }
}

/// The operation that gives the same result with its first two sources exchanged.
pub fn swapped(op: Op) -> Option<Op> {
    use Op::*;
    if op.is_compare() {
        // Conditions count through sixteen rows for floats and eight for integers, with a bit each for less and greater.
        let first = if op < v_cmp_f_i16 { v_cmp_f_f16 } else { v_cmp_f_i16 };
        let index = op as usize - first as usize;
        return (op < v_cmp_class_f16).then(|| first.plus(index & !5 | (index & 1) << 2 | index >> 2 & 1));
    }
    const REVERSED: [(Op, Op); 5] = [
        (v_sub_f32, v_subrev_f32),
        (v_sub_f16, v_subrev_f16),
        (v_sub_u32, v_subrev_u32),
        (v_sub_co_u32, v_subrev_co_u32),
        (v_subb_co_u32, v_subbrev_co_u32),
    ];
    match op {
        v_add_f32 | v_mul_f32 | v_min_f32 | v_max_f32 | v_add_f16 | v_mul_f16 | v_min_f16 | v_max_f16 => Some(op),
        v_add_u32 | v_add_co_u32 | v_addc_co_u32 | v_and_b32 | v_or_b32 | v_xor_b32 | v_mul_legacy_f32 => Some(op),
        v_min_i32 | v_max_i32 | v_min_u32 | v_max_u32 | v_fmac_f32 => Some(op),
        v_mul_u32_u24 | v_mul_i32_i24 | v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => Some(op),
        _ => REVERSED.iter().find_map(|&(a, b)| (op == a).then_some(b).or((op == b).then_some(a))),
    }
}
