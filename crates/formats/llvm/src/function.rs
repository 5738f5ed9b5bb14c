//! Functions and the values inside them.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;

use crate::{AttributesId, CallingConvention, Const, Inst, Instruction, Md, Text, Type, handle};

handle!(Block);
handle!(LocalMd);

/// An operand. Globals are constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Inst(Inst),
    /// The function's parameter with this index.
    Argument(u32),
    Const(Const),
    Block(Block),
    /// `metadata !1`, as an argument
    Metadata(Md),
    /// `metadata i32 %x`, as an argument
    LocalMetadata(LocalMd),
}

impl Value {
    pub fn as_inst(self) -> Option<Inst> {
        if let Value::Inst(inst) = self { Some(inst) } else { None }
    }

    pub fn as_const(self) -> Option<Const> {
        if let Value::Const(constant) = self { Some(constant) } else { None }
    }

    pub fn as_block(self) -> Option<Block> {
        if let Value::Block(block) = self { Some(block) } else { None }
    }

    pub fn as_metadata(self) -> Option<Md> {
        if let Value::Metadata(node) = self { Some(node) } else { None }
    }
}

impl From<Const> for Value {
    fn from(constant: Const) -> Value {
        Value::Const(constant)
    }
}

impl From<Inst> for Value {
    fn from(inst: Inst) -> Value {
        Value::Inst(inst)
    }
}

impl From<Block> for Value {
    fn from(block: Block) -> Value {
        Value::Block(block)
    }
}

/// Metadata that wraps values of a function: one value, or a `!DIArgList` of any number.
#[derive(Clone, Debug)]
pub struct LocalMetadata {
    pub is_list: bool,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub name: Text,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub name: Text,
    /// In order; the last is the terminator.
    pub insts: Vec<Inst>,
}

/// A declaration has parameters but an empty `layout`. What `layout` does not reach is not in the function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub convention: CallingConvention,
    pub attributes: AttributesId,
    pub parameters: Vec<Parameter>,
    /// The blocks in order; the first is the entry.
    pub layout: Vec<Block>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: PrimaryMap<Inst, Instruction>,
    pub local_metadata: PrimaryMap<LocalMd, LocalMetadata>,
    pub collector: Text,
    pub prefix: Option<Const>,
    pub prologue: Option<Const>,
    pub personality: Option<Const>,
}

impl Index<Inst> for Function {
    type Output = Instruction;

    #[inline]
    fn index(&self, inst: Inst) -> &Instruction {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut Instruction {
        &mut self.insts[inst]
    }
}

impl Function {
    pub fn is_declaration(&self) -> bool {
        self.layout.is_empty()
    }

    /// Every instruction, in layout order.
    pub fn instructions(&self) -> impl Iterator<Item = (Inst, &Instruction)> {
        self.layout.iter().flat_map(|&block| &self.blocks[block].insts).map(|&inst| (inst, &self.insts[inst]))
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.blocks[block].insts.last().into_iter().flat_map(|&last| self.insts[last].successors())
    }

    /// A new block at the end of the layout.
    pub fn append_block(&mut self, name: impl Into<Text>) -> Block {
        let block = self.blocks.push(BlockData { name: name.into(), insts: Vec::new() });
        self.layout.push(block);
        block
    }

    pub fn append(&mut self, block: Block, instruction: Instruction) -> Inst {
        let inst = self.insts.push(instruction);
        self.blocks[block].insts.push(inst);
        inst
    }

    /// Replaces every operand, those wrapped in metadata too.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let direct = self.insts.values_mut().flat_map(|instruction| &mut instruction.operands);
        let wrapped = self.local_metadata.values_mut().flat_map(|local| &mut local.values);
        direct.chain(wrapped).for_each(|operand| *operand = map(*operand));
    }

    /// The blocks that the entry reaches, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        let mut seen = vec![false; self.blocks.len()];
        let mut order = Vec::with_capacity(self.layout.len());
        let mut stack: Vec<(Block, bool)> = self.layout.first().map(|&entry| (entry, false)).into_iter().collect();
        while let Some((block, finished)) = stack.pop() {
            if finished {
                order.push(block);
            } else if !std::mem::replace(&mut seen[block.0 as usize], true) {
                stack.push((block, true));
                stack.extend(self.successors(block).map(|next| (next, false)));
            }
        }
        order.reverse();
        order
    }
}
