//! Instruction selection, in one forward pass.
//!
//! Every instruction is selected. A later one may redo an earlier one's work inside itself, as a memory operand, an
//! address or a mask; a backward pass then drops what nothing uses.

use std::ops::DerefMut;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Block, Edge, Function, InstData, SecondaryMap, Terminator, Type, Value};
use regalloc2::{RegClass, VReg};

use crate::{Flow, Instruction, Parts, Selection};

/// `regalloc2` numbers registers in 21 bits.
const MAX_REGISTERS: usize = 2_000_000;
/// Offsets into the frame must fit in a displacement.
const MAX_SLOT_BYTES: u64 = 1 << 30;

/// A back end's selector. It holds a [`Selection`], and dereferences to it.
pub trait Select<'a>: DerefMut<Target = Selection<'a, Self::Inst>> + Sized {
    type Inst: Instruction;

    /// Names the processor in errors.
    const PROCESSOR: &'static str;
    /// A constant is made again after this many instructions without a use, so that it never holds a register for long.
    const CONSTANT_LIFETIME: usize;

    /// New registers for a value of this type.
    fn fresh_parts(&mut self, ty: Type) -> Parts;

    /// The registers that hold a value. A constant is put in some.
    fn registers(&mut self, value: Value) -> Parts;

    /// Pushes what defines the [`Selection::parts`] of the function's parameters, which are fresh.
    fn receive_params(&mut self);

    /// Pushes the machine instructions for one of `kir`, and sets the parts of its results. `None` if there are none.
    fn instruction(&mut self, data: &'a InstData) -> Option<()>;

    /// Pushes the end of a block, whose flow is [`Flow::Branch`].
    fn branch(&mut self, condition: Value);

    /// Pushes the end of a block, whose flow is [`Flow::Return`]. An unreachable end has no values.
    fn leave(&mut self, values: &[Value]);

    /// Selects a block's instructions.
    fn body(&mut self, block: Block) -> Result<()> {
        let func = self.func;
        func.blocks[block].insts.iter().try_for_each(|&inst| self.select_one(&func.insts[inst]))
    }

    /// [`Select::instruction`] as a group of its own.
    fn select_one(&mut self, data: &'a InstData) -> Result<()> {
        let func = self.func;
        if self.program.register_count > MAX_REGISTERS {
            return Err(Diagnostic::limit(format!("`{}` needs over {MAX_REGISTERS} machine instructions", func.name)));
        }
        if self.instruction(data).is_none() {
            let op = func.display_op(data.op);
            let of_type = data.results().next().map(|result| format!(" of {}", func.ty(result))).unwrap_or_default();
            return Err(Diagnostic::unsupported(format!("`{op}`{of_type} in `{}` on {}", func.name, Self::PROCESSOR)));
        }
        let epoch = self.epoch;
        data.results().for_each(|result| self.made_in[result] = epoch);
        self.epoch += u32::from(data.must_run());
        self.end_group(data.must_run());
        Ok(())
    }

    fn fresh(&mut self, class: RegClass) -> VReg {
        self.program.register_count += 1;
        VReg::new(self.program.register_count - 1, class)
    }

    fn push(&mut self, inst: Self::Inst) {
        self.program.insts.push(inst);
    }

    /// Pushes the instruction that `make` builds around a new register.
    fn define(&mut self, class: RegClass, make: impl FnOnce(VReg) -> Self::Inst) -> VReg {
        let result = self.fresh(class);
        self.push(make(result));
        result
    }

    /// The register that has lately held these bytes, or else the one that `make` fills.
    fn cached(&mut self, class: RegClass, bytes: Vec<u8>, make: impl FnOnce(&mut Self, &[u8]) -> VReg) -> VReg {
        let key = (class, bytes);
        let now = self.program.insts.len();
        let known = self.recent.get(&key).filter(|known| now - known.1 <= Self::CONSTANT_LIFETIME).map(|known| known.0);
        let register = known.unwrap_or_else(|| make(self, &key.1));
        self.recent.insert(key, (register, now));
        register
    }
}

/// Selects the whole function. [`Selection::finish`] then gives the program.
pub fn select<'a>(selector: &mut impl Select<'a>) -> Result<()> {
    let func = selector.func;
    let order = selector.cfg.order.clone();
    let mut is_join = SecondaryMap::<Block, bool>::new();
    order.iter().for_each(|&block| is_join[block] = selector.cfg.predecessors(block).len() > 1);
    let needs_block = |from: Block, edge: &Edge| {
        let branches = matches!(func.blocks[from].terminator, Terminator::Branch(..));
        branches && (!edge.args.is_empty() || is_join[edge.block])
    };
    let mut numbers = SecondaryMap::<Block, usize>::new();
    let mut count = 0;
    for &block in &order {
        numbers[block] = count;
        count += 1 + func.blocks[block].terminator.edges().iter().filter(|edge| needs_block(block, edge)).count();
    }
    for &block in &order {
        let data = &func.blocks[block];
        let mut edge_blocks = numbers[block] + 1..;
        let edges = data.terminator.edges();
        let number =
            |edge| if needs_block(block, edge) { edge_blocks.next().unwrap_or(0) } else { numbers[edge.block] };
        let successors: Vec<usize> = edges.iter().map(number).collect();
        selector.begin_block(&successors, data.is_cold());
        take_params(selector, block);
        selector.body(block)?;
        end_block(selector, &data.terminator);
        for edge in edges.iter().filter(|edge| needs_block(block, edge)) {
            selector.begin_block(&[numbers[edge.block]], data.is_cold() || func.blocks[edge.block].is_cold());
            end_block(selector, &Terminator::Jump(edge.clone()));
        }
    }
    if selector.program.slot_bytes > MAX_SLOT_BYTES {
        return Err(Diagnostic::limit(format!("`{}` needs over 1 GiB of private memory", func.name)));
    }
    Ok(())
}

fn take_params<'a>(selector: &mut impl Select<'a>, block: Block) {
    let func = selector.func;
    let mut registers = Vec::new();
    for &param in &func.blocks[block].params {
        let parts = selector.fresh_parts(func.ty(param));
        registers.extend_from_slice(&parts);
        selector.parts[param] = parts;
        selector.made_in[param] = selector.epoch;
    }
    if block == Function::ENTRY {
        selector.receive_params();
        selector.end_group(true);
    } else {
        selector.program.blocks.last_mut().expect("a block was begun").params = registers;
    }
}

fn end_block<'a, S: Select<'a>>(selector: &mut S, terminator: &Terminator) {
    match terminator {
        Terminator::Jump(edge) => {
            let args = edge.args.iter().flat_map(|&arg| selector.registers(arg)).collect();
            selector.push(S::Inst::of_flow(Flow::Jump(args)));
        }
        Terminator::Branch(condition, _) => selector.branch(*condition),
        Terminator::Return(values) => selector.leave(values),
        Terminator::Unreachable => selector.leave(&[]),
    }
    selector.end_group(true);
}
