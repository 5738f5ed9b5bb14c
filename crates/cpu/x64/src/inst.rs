//! Machine instructions on virtual registers. Each names its operands by the fields that encode them.

use lanewise_kir::{FuncId, GlobalId};
use lanewise_machine::{Flow, Instruction};
use regalloc2::{Operand, OperandKind, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use crate::opcodes::Opcode;

pub const GPR: RegClass = RegClass::Int;
pub const MASK: RegClass = RegClass::Float;
pub const VECTOR: RegClass = RegClass::Vector;

pub const RAX: PReg = PReg::new(0, GPR);
pub const RCX: PReg = PReg::new(1, GPR);
pub const RDX: PReg = PReg::new(2, GPR);
pub const XMM0: PReg = PReg::new(0, VECTOR);
pub const RSP: u8 = 4;
/// `rbp` points to the frame.
pub const FRAME: u8 = 5;
pub const ARGUMENT_REGISTERS: [u8; 6] = [7, 6, 2, 1, 8, 9];
pub const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base<R> {
    Register(R),
    Frame,
    /// The constants after the code.
    Pool,
    /// What the function's caller has passed on the stack.
    Received,
    /// What a call passes on the stack.
    Passed,
    /// A global's entry in the table of addresses.
    Got(GlobalId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<R> {
    pub base: Base<R>,
    /// With its scale.
    pub index: Option<(R, u8)>,
    pub offset: i32,
}

impl<R> Address<R> {
    pub fn of(base: Base<R>, offset: i32) -> Self {
        Address { base, index: None, offset }
    }

    pub fn plus(self, bytes: usize) -> Self {
        Address { offset: self.offset + bytes as i32, ..self }
    }

    pub fn map<T>(self, mut map: impl FnMut(R) -> T) -> Address<T> {
        let base = match self.base {
            Base::Register(register) => Base::Register(map(register)),
            Base::Frame => Base::Frame,
            Base::Pool => Base::Pool,
            Base::Received => Base::Received,
            Base::Passed => Base::Passed,
            Base::Got(global) => Base::Got(global),
        };
        Address { base, index: self.index.map(|(register, scale)| (map(register), scale)), offset: self.offset }
    }
}

/// What the r/m field names.
#[derive(Clone, Copy, Debug)]
pub enum Rm<R> {
    Register(R),
    Memory(Address<R>),
    /// One element of this many bytes, for all lanes.
    Broadcast(Address<R>, u8),
}

/// An input that goes in the r/m field.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// In a register or in its spill slot.
    Any(VReg),
    Fixed(Rm<VReg>),
}

impl From<VReg> for Source {
    fn from(register: VReg) -> Source {
        Source::Fixed(Rm::Register(register))
    }
}

impl From<Address<VReg>> for Source {
    fn from(address: Address<VReg>) -> Source {
        Source::Fixed(Rm::Memory(address))
    }
}

/// One encoded instruction. `R` is the index of an operand, and after allocation a register's number.
#[derive(Clone, Copy, Debug)]
pub struct Step<R> {
    pub opcode: Opcode,
    pub reg: Option<R>,
    pub vvvv: Option<R>,
    pub rm: Option<Rm<R>>,
    /// The `k` register; for `vblendv`, the selector.
    pub mask: Option<R>,
    pub zeroing: bool,
}

impl<R> Step<R> {
    pub fn new(opcode: Opcode) -> Self {
        Step { opcode, reg: None, vvvv: None, rm: None, mask: None, zeroing: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Inst {
    pub operands: SmallVec<[Operand; 6]>,
    pub steps: SmallVec<[Step<u8>; 1]>,
    pub flow: Flow,
    /// The function that it calls, and the registers that do not survive.
    pub call: Option<Box<(FuncId, PRegSet)>>,
}

impl Instruction for Inst {
    fn of_flow(flow: Flow) -> Inst {
        Inst { flow, ..Inst::default() }
    }

    fn flow(&self) -> &Flow {
        &self.flow
    }

    fn operands(&self) -> &[Operand] {
        &self.operands
    }

    fn clobbers(&self) -> PRegSet {
        self.call.as_ref().map_or(PRegSet::empty(), |call| call.1)
    }

    /// The flags are only ever read from an instruction that has no result, or together with that result.
    fn only_defines(&self) -> bool {
        self.operands.iter().any(|operand| operand.kind() == OperandKind::Def)
    }
}

/// The methods fill in the last step.
impl Inst {
    pub fn new(opcode: Opcode) -> Inst {
        Inst::default().then(opcode)
    }

    pub fn then(mut self, opcode: Opcode) -> Inst {
        self.steps.push(Step::new(opcode));
        self
    }

    pub fn step(&mut self) -> &mut Step<u8> {
        self.steps.last_mut().expect("an instruction begins with a step")
    }

    /// A definition that an earlier step has made keeps its place.
    pub fn add(&mut self, operand: Operand) -> u8 {
        let known = self.operands.iter().position(|&known| known == operand && operand.kind() == OperandKind::Def);
        known.unwrap_or_else(|| {
            self.operands.push(operand);
            self.operands.len() - 1
        }) as u8
    }

    /// An operand that no field names.
    pub fn implicit(mut self, operand: Operand) -> Inst {
        self.add(operand);
        self
    }

    /// The definition of `result` in the register that holds `input`.
    pub fn tie(&mut self, result: VReg, input: VReg) -> Operand {
        Operand::reg_reuse_def(result, self.add(Operand::reg_use(input)).into())
    }

    pub fn reg(mut self, operand: Operand) -> Inst {
        self.step().reg = Some(self.add(operand));
        self
    }

    pub fn vvvv(mut self, operand: Operand) -> Inst {
        self.step().vvvv = Some(self.add(operand));
        self
    }

    pub fn rm_register(mut self, operand: Operand) -> Inst {
        self.step().rm = Some(Rm::Register(self.add(operand)));
        self
    }

    pub fn rm(mut self, source: impl Into<Source>) -> Inst {
        let mut add = |register| self.add(Operand::reg_use(register));
        let rm = match source.into() {
            Source::Fixed(Rm::Register(register)) => Rm::Register(add(register)),
            Source::Fixed(Rm::Memory(address)) => Rm::Memory(address.map(add)),
            Source::Fixed(Rm::Broadcast(address, bytes)) => Rm::Broadcast(address.map(add), bytes),
            Source::Any(register) => return self.rm_register(Operand::any_use(register)),
        };
        self.step().rm = Some(rm);
        self
    }

    pub fn mask(mut self, mask: Option<VReg>) -> Inst {
        self.step().mask = mask.map(|mask| self.add(Operand::reg_use(mask)));
        self
    }

    pub fn zeroing(mut self) -> Inst {
        self.step().zeroing = self.step().mask.is_some();
        self
    }
}
