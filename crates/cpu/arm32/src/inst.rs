//! Machine instructions on virtual registers. One may have several steps, which the allocator sees as a whole.

use lanewise_kir::{FuncId, GlobalId};
use lanewise_machine::{Flow, Instruction};
use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use crate::isa::opcodes::{ADD, SUB};
use crate::isa::{Field, Opcode};

pub const GENERAL: RegClass = RegClass::Int;
pub const VECTOR: RegClass = RegClass::Vector;

/// It points to the frame.
pub const FRAME: u8 = 11;
/// It holds nothing from one [`Inst`] to the next.
pub const SCRATCH: u8 = 12;
pub const SP: u8 = 13;
pub const LR: u8 = 14;
pub const PC: u8 = 15;
/// How many `q` registers have `s` registers in them.
const WITH_SINGLES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Read(VReg),
    Write(VReg),
    Physical(u8),
}

/// A register for a field of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arg {
    role: Role,
    /// Which half or word of a vector register, if the field names one.
    piece: u8,
}

pub fn read(register: VReg) -> Arg {
    Arg { role: Role::Read(register), piece: 0 }
}

/// Also for reading what an earlier step has written.
pub fn write(register: VReg) -> Arg {
    Arg { role: Role::Write(register), piece: 0 }
}

pub const fn physical(number: u8) -> Arg {
    Arg { role: Role::Physical(number), piece: 0 }
}

impl Arg {
    pub fn piece(self, piece: usize) -> Arg {
        Arg { piece: piece as u8, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    /// With its physical registers.
    pub opcode: Opcode,
    /// For each of the others: the field, the index of the operand, and the piece.
    pub registers: SmallVec<[(Field, u8, u8); 3]>,
}

/// What the emitter puts before an instruction's steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Prelude {
    #[default]
    None,
    /// [`SCRATCH`] gets the address of the constant at this offset of the pool.
    Pool(i32),
    /// [`SCRATCH`] gets a global's address.
    Global(GlobalId),
    /// [`SCRATCH`] gets the address of the parameters on the stack.
    Received,
    Call(FuncId),
}

#[derive(Clone, Debug, Default)]
pub struct Inst {
    pub operands: SmallVec<[Operand; 4]>,
    pub prelude: Prelude,
    pub steps: SmallVec<[Step; 1]>,
    pub flow: Flow,
    pub clobbers: Option<Box<PRegSet>>,
    /// It reads nothing and makes one result, which is always the same.
    pub is_constant: bool,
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
        self.clobbers.as_deref().copied().unwrap_or(PRegSet::empty())
    }

    /// One that leaves flags for another has no result.
    fn only_defines(&self) -> bool {
        self.operands.iter().any(|operand| operand.kind() == OperandKind::Def)
    }
}

impl Inst {
    pub fn new(opcode: Opcode, args: &[Arg]) -> Inst {
        Inst::default().then(opcode, args)
    }

    /// One in which `result` starts out as `input`.
    pub fn tying(result: VReg, input: VReg) -> Inst {
        Inst::default().with(Operand::reg_use(input)).with(Operand::reg_reuse_def(result, 0))
    }

    /// Adds an operand with a constraint of its own. Later steps may name it.
    pub fn with(mut self, operand: Operand) -> Inst {
        self.operands.push(operand);
        self
    }

    pub fn then(mut self, mut opcode: Opcode, args: &[Arg]) -> Inst {
        let mut registers = SmallVec::new();
        for (field, &Arg { role, piece }) in opcode.form.registers().into_iter().zip(args) {
            let operand = match role {
                Role::Read(register) => Operand::reg_use(register),
                Role::Write(register) => Operand::reg_def(register),
                Role::Physical(number) => {
                    opcode = opcode.register(field, number, piece);
                    continue;
                }
            };
            registers.push((field, self.index_of(operand, field.resolved(opcode.bits)), piece));
        }
        self.steps.push(Step { opcode, registers });
        self
    }

    /// For steps that write a result before they have read all inputs.
    pub fn writing_early(mut self) -> Inst {
        for operand in self.operands.iter_mut().filter(|operand| operand.kind() == OperandKind::Def) {
            *operand = Operand::new(operand.vreg(), operand.constraint(), OperandKind::Def, OperandPos::Early);
        }
        self
    }

    fn index_of(&mut self, wanted: Operand, field: Field) -> u8 {
        let is_same = |known: &Operand| (known.vreg(), known.kind()) == (wanted.vreg(), wanted.kind());
        let index = self.operands.iter().position(is_same).unwrap_or_else(|| {
            self.operands.push(wanted);
            self.operands.len() - 1
        });
        if let Field::S(_) = field {
            let known = self.operands[index];
            debug_assert!(!matches!(known.constraint(), OperandConstraint::Reuse(_)), "a tie cannot be limited");
            self.operands[index] =
                Operand::new(known.vreg(), OperandConstraint::Limit(WITH_SINGLES), known.kind(), known.pos());
        }
        index as u8
    }

    /// Appends the steps that leave `base + offset` in `sum`.
    pub fn adding(self, sum: Arg, base: Arg, offset: i32) -> Inst {
        let opcode = if offset < 0 { SUB } else { ADD };
        let mut left = offset.unsigned_abs();
        let mut inst = self;
        let mut source = base;
        loop {
            let part = left & 0xff << (left.trailing_zeros() & 30);
            inst = inst.then(opcode.number(part).expect("it is a rotated byte"), &[sum, source]);
            source = sum;
            left -= part;
            if left == 0 {
                return inst;
            }
        }
    }

    /// Appends a load or a store of `registers` at `base + offset`.
    pub fn accessing(self, opcode: Opcode, registers: &[Arg], base: Arg, offset: i32) -> Inst {
        let (inst, opcode, base) = match opcode.offset(offset) {
            Some(near) => (self, near, base),
            None => {
                let scratch = physical(SCRATCH);
                (self.adding(scratch, base, offset), opcode.offset(0).expect("every access has this form"), scratch)
            }
        };
        inst.then(opcode, &[registers, &[base]].concat())
    }
}
