//! Pointers to functions. A function's address is its number, and a call tests for each function that it may be.

use lanewise_base::Result;
use lanewise_kir::{Effects, Flags, IntCond, Values};
use lanewise_llvm::{self as llvm, Constant, GlobalId, Instruction, Module};
use rustc_hash::FxHashSet;

use crate::function::Lowering;
use crate::program::Program;

/// The defined functions that the module uses other than by calling them.
pub fn pointed_to_functions(module: &Module) -> Vec<GlobalId> {
    let instructions = module.functions().flat_map(|(_, function)| function.instructions());
    let operands = instructions.flat_map(|(_, inst)| &inst.operands[usize::from(inst.op.as_call().is_some())..]);
    let variables = module.globals().filter(|(_, global)| !global.name.as_str().starts_with("llvm."));
    let mut pending: Vec<llvm::Const> = variables.flat_map(|(_, global)| global.constants()).collect();
    pending.extend(operands.filter_map(|operand| operand.as_const()));
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    while let Some(constant) = pending.pop() {
        match &module.constants[constant] {
            _ if !seen.insert(constant) => {}
            &Constant::Global(id) if module[id].as_function().is_some_and(|x| !x.is_declaration()) => found.push(id),
            other => pending.extend(other.operands()),
        }
    }
    found
}

impl Program<'_> {
    pub fn function_number(&self, id: GlobalId) -> Option<u64> {
        self.pointed_to.iter().position(|&known| known == id).map(|index| index as u64 + 1)
    }
}

impl Lowering<'_, '_> {
    /// A pointer to no function of the call's type traps where the target can, and gives zeros.
    pub(crate) fn call_through_pointer(&mut self, instruction: &Instruction) -> Result<Values> {
        let args = instruction.arguments().iter().map(|&arg| self.get(arg)).collect::<Result<Vec<_>>>()?.concat();
        let pointer = self.get(instruction.operands[0])?[0];
        let types = self.unit.types(instruction.ty)?;
        let (join, results) = self.b.new_block(&types);
        let program = self.program;
        for (&id, number) in program.pointed_to.iter().zip(1..) {
            if self.check_call((self.symbol.0, id), &args, &types).is_ok() {
                let is_it = self.b.icmp_const(IntCond::Eq, pointer, number);
                let [taken, next] = [(); 2].map(|()| self.b.func.add_block());
                self.b.branch(is_it, taken, next);
                self.b.block = taken;
                let values = self.call_function((self.symbol.0, id), &args, &types)?;
                self.b.jump(join, &values);
                self.b.block = next;
            }
        }
        if program.options.keeps_unknown {
            let trap = self.b.func.intrinsic("llvm.trap", Effects::Writes);
            self.b.inst(trap, Flags::NONE, &[], &[]);
        }
        let zeros: Values = types.iter().map(|&ty| self.b.constant(ty, 0)).collect();
        self.b.jump(join, &zeros);
        self.b.block = join;
        Ok(results)
    }
}
