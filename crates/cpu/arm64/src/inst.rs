//! Machine instructions on virtual registers.

use lanewise_kir::Effects;
use lanewise_machine::{Flow, Instruction, Symbol};
use regalloc2::{Operand, OperandKind, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use crate::isa::{At, Extend, Opcode, Size, Unit};

pub const GENERAL: RegClass = RegClass::Int;
/// Also holds single floats, in its first lane.
pub const VECTOR: RegClass = RegClass::Vector;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base<R> {
    Register(R),
    Frame,
    /// The constants after the code.
    Pool,
    /// The arguments that the function got on the stack.
    Received,
    /// Those that it passes there.
    Passed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Index<R> {
    pub register: R,
    pub extend: Extend,
    /// 0, or what the size of the access is a power of.
    pub shift: u32,
}

/// It has an index or an offset, which may be any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address<R> {
    pub base: Base<R>,
    pub index: Option<Index<R>>,
    pub offset: i64,
}

impl<R> Address<R> {
    pub fn of(base: Base<R>, offset: i64) -> Self {
        Address { base, index: None, offset }
    }

    pub fn map<T>(self, mut map: impl FnMut(R) -> T) -> Address<T> {
        let base = match self.base {
            Base::Register(register) => Base::Register(map(register)),
            Base::Frame => Base::Frame,
            Base::Pool => Base::Pool,
            Base::Received => Base::Received,
            Base::Passed => Base::Passed,
        };
        let index =
            self.index.map(|Index { register, extend, shift }| Index { register: map(register), extend, shift });
        Address { base, index, offset: self.offset }
    }
}

/// What a step refers to, apart from registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    None,
    /// With the size of what it accesses. An addition gives the address itself.
    Memory(Address<u8>, Size),
    Symbol(Symbol),
}

/// One encoded instruction. It names registers by the indices of their operands.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub opcode: Opcode,
    pub registers: SmallVec<[(At, u8); 4]>,
    pub reference: Reference,
}

/// Steps that stay together until registers are allocated. The flags never live from one of these to the next.
#[derive(Clone, Debug)]
pub struct Inst {
    pub operands: SmallVec<[Operand; 4]>,
    pub steps: SmallVec<[Step; 1]>,
    /// With a branch, the last step is the one that goes to the first successor.
    pub flow: Flow,
    pub effects: Effects,
    pub clobbers: PRegSet,
}

impl Instruction for Inst {
    fn of_flow(flow: Flow) -> Inst {
        Inst { flow, effects: Effects::Writes, ..Inst::empty() }
    }

    fn flow(&self) -> &Flow {
        &self.flow
    }

    fn operands(&self) -> &[Operand] {
        &self.operands
    }

    fn clobbers(&self) -> PRegSet {
        self.clobbers
    }
}

/// The methods that build one fill in its last step.
impl Inst {
    pub fn empty() -> Inst {
        let (operands, steps) = Default::default();
        Inst { operands, steps, flow: Flow::Next, effects: Effects::None, clobbers: PRegSet::empty() }
    }

    pub fn new(opcode: Opcode) -> Inst {
        Inst::empty().then(opcode)
    }

    pub fn then(mut self, opcode: Opcode) -> Inst {
        self.steps.push(Step { opcode, registers: SmallVec::new(), reference: Reference::None });
        self
    }

    fn step(&mut self) -> &mut Step {
        self.steps.last_mut().expect("an instruction begins with a step")
    }

    /// A definition that an earlier step has made keeps its place. So does a vector that is read twice, which would
    /// otherwise be copied if the instruction changes it.
    fn add(&mut self, operand: Operand) -> u8 {
        let is_shared = operand.kind() == OperandKind::Def || operand.class() == VECTOR;
        let known = self.operands.iter().position(|&known| known == operand && is_shared);
        known.unwrap_or_else(|| {
            self.operands.push(operand);
            self.operands.len() - 1
        }) as u8
    }

    pub fn with(mut self, at: At, operand: Operand) -> Inst {
        let index = self.add(operand);
        self.step().registers.push((at, index));
        self
    }

    /// An operand that no field names.
    pub fn implicit(mut self, operand: Operand) -> Inst {
        self.add(operand);
        self
    }

    pub fn reading(self, at: At, register: VReg) -> Inst {
        self.with(at, Operand::reg_use(register))
    }

    /// In the order in which assembly names them.
    pub fn sources(self, registers: &[VReg]) -> Inst {
        [At::N, At::M, At::A].into_iter().zip(registers).fold(self, |inst, (at, &register)| inst.reading(at, register))
    }

    pub fn giving(self, result: VReg) -> Inst {
        self.with(At::D, Operand::reg_def(result))
    }

    /// Gives `result` in the register that holds `changed`.
    pub fn changing(mut self, changed: VReg, result: VReg) -> Inst {
        let input = self.add(Operand::reg_use(changed));
        self.with(At::D, Operand::reg_reuse_def(result, input.into()))
    }

    /// Likewise, for a step that also names `changed` as its first source.
    pub fn stepping(self, changed: VReg, result: VReg) -> Inst {
        let mut inst = self.changing(changed, result);
        let input = inst.operands.len() as u8 - 2;
        inst.step().registers.push((At::N, input));
        inst
    }

    pub fn at(mut self, address: Address<VReg>, size: Size) -> Inst {
        let address = address.map(|register| self.add(Operand::reg_use(register)));
        self.step().reference = Reference::Memory(address, size);
        let effects = match self.step().opcode.form.unit {
            Unit::Store => Effects::Writes,
            Unit::Load if address.base != Base::Pool => Effects::Reads,
            _ => Effects::None,
        };
        self.with_effects(effects)
    }

    pub fn naming(mut self, symbol: Symbol) -> Inst {
        self.step().reference = Reference::Symbol(symbol);
        self
    }

    /// It has at least these.
    pub fn with_effects(self, effects: Effects) -> Inst {
        Inst { effects: self.effects.max(effects), ..self }
    }

    fn registers(&self, kind: OperandKind) -> impl Iterator<Item = VReg> + Clone {
        self.operands.iter().filter(move |operand| operand.kind() == kind).map(|operand| operand.vreg())
    }

    pub fn results(&self) -> impl Iterator<Item = VReg> + Clone {
        self.registers(OperandKind::Def)
    }

    /// With what a jump passes.
    pub fn inputs(&self) -> impl Iterator<Item = VReg> + Clone {
        let passed = if let Flow::Jump(args) = &self.flow { &args[..] } else { &[] };
        self.registers(OperandKind::Use).chain(passed.iter().copied())
    }

    pub fn rename_inputs(&mut self, rename: impl Fn(VReg) -> VReg) {
        for operand in self.operands.iter_mut().filter(|operand| operand.kind() == OperandKind::Use) {
            *operand = Operand::new(rename(operand.vreg()), operand.constraint(), operand.kind(), operand.pos());
        }
        if let Flow::Jump(args) = &mut self.flow {
            args.iter_mut().for_each(|arg| *arg = rename(*arg));
        }
    }
}
