//! Tools that passes share for replacing and copying code.

use lanewise_kir::{
    Block, Builder, Cfg, Edge, Function, InstData, Op, SecondaryMap, Slot, Terminator, Type, Value, Values,
};
use rustc_hash::FxHashMap;

/// Values that stand for others.
#[derive(Default)]
pub struct Substitution(SecondaryMap<Value, Option<Value>>);

impl Substitution {
    pub fn set(&mut self, old: Value, new: Value) {
        if old != new {
            self.0[old] = Some(new);
        }
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            value = next;
        }
        value
    }

    pub fn apply(&self, func: &mut Function, blocks: &[Block]) {
        blocks.iter().for_each(|&block| func.map_uses_in(block, |value| self.get(value)));
    }
}

/// Offers each instruction to `replace`, definitions before uses. It may build code, blocks too, and give the values
/// that stand for the results; or give `None` to keep the instruction. Says whether anything was replaced.
pub fn rewrite(func: &mut Function, mut replace: impl FnMut(&mut Builder, &InstData) -> Option<Values>) -> bool {
    let order = Cfg::new(func).order;
    let mut substitution = Substitution::default();
    let mut changed = false;
    let mut b = Builder::new(func, Function::ENTRY);
    for block in order {
        b.block = block;
        let mut terminator = std::mem::take(&mut b.func.blocks[block].terminator);
        for inst in std::mem::take(&mut b.func.blocks[block].insts) {
            b.func.insts[inst].args.iter_mut().for_each(|arg| *arg = substitution.get(*arg));
            let data = b.func.insts[inst].clone();
            b.span = data.span;
            match replace(&mut b, &data) {
                Some(values) => {
                    debug_assert_eq!(values.len(), data.results().len());
                    data.results().zip(values).for_each(|(old, new)| substitution.set(old, new));
                    changed = true;
                }
                None => b.func.blocks[b.block].insts.push(inst),
            }
        }
        terminator.map_uses(|value| substitution.get(value));
        b.terminate(terminator);
    }
    changed
}

/// Offers each parameter, with its index, to `replace`. That may build, at the start of the entry block, a value to
/// stand for it in the rest of the function.
pub fn replace_params(func: &mut Function, mut replace: impl FnMut(&mut Builder, usize, Value) -> Option<Value>) {
    let params = func.params().to_vec();
    let rest = std::mem::take(&mut func.blocks[Function::ENTRY].insts);
    let mut b = Builder::new(func, Function::ENTRY);
    let pairs =
        params.into_iter().enumerate().filter_map(|(index, param)| Some((param, replace(&mut b, index, param)?)));
    let replaced: FxHashMap<Value, Value> = pairs.collect();
    let added = std::mem::replace(&mut func.blocks[Function::ENTRY].insts, rest);
    for block in Cfg::new(func).order {
        func.map_uses_in(block, |value| *replaced.get(&value).unwrap_or(&value));
    }
    func.blocks[Function::ENTRY].insts.splice(0..0, added);
}

/// Copies blocks within one function, and returns the copies. Edges still lead to the original blocks.
/// `copy_of` gains each value's copy. Definitions must come before their uses in `blocks`.
pub fn clone_blocks(func: &mut Function, blocks: &[Block], copy_of: &mut FxHashMap<Value, Value>) -> Vec<Block> {
    let clone_block = |&block: &Block| {
        let mut data = func.blocks[block].clone();
        let copy = func.add_block();
        for param in &mut data.params {
            let new = func.add_param(copy, func.ty(*param));
            copy_of.insert(std::mem::replace(param, new), new);
        }
        for inst in &mut data.insts {
            let old = func.insts[*inst].clone();
            let args: Values = old.args.iter().map(|arg| *copy_of.get(arg).unwrap_or(arg)).collect();
            *inst = func.add_inst(old.op, old.flags, &args, &func.result_types_of(*inst), old.span);
            copy_of.extend(old.results().zip(func.insts[*inst].results()));
        }
        data.terminator.map_uses(|value| *copy_of.get(&value).unwrap_or(&value));
        func.blocks[copy] = data;
        copy
    };
    blocks.iter().map(clone_block).collect()
}

/// Makes `from`'s edges to `old` lead to `new`.
pub fn redirect(func: &mut Function, from: Block, old: Block, new: Block) {
    let edges = func.blocks[from].terminator.edges_mut();
    edges.iter_mut().filter(|edge| edge.block == old).for_each(|edge| edge.block = new);
}

/// A new block that takes `target`'s parameters and passes them on to it.
pub fn add_forwarder(func: &mut Function, target: Block) -> Block {
    let block = func.add_block();
    let args = func.blocks[target].params.clone().into_iter().map(|x| func.add_param(block, func.ty(x))).collect();
    func.blocks[block].terminator = Terminator::Jump(Edge { block: target, args });
    block
}

/// Copies code from one function into another.
pub struct Copier<'a> {
    pub source: &'a Function,
    values: SecondaryMap<Value, Option<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Function) -> Self {
        Copier { source, values: SecondaryMap::new(), slots: SecondaryMap::new() }
    }

    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old] = Some(new);
    }

    pub fn bind_all(&mut self, old: impl IntoIterator<Item = Value>, new: &[Value]) {
        old.into_iter().zip(new).for_each(|(old, &new)| self.bind(old, new));
    }

    pub fn bound(&self, old: Value) -> Option<Value> {
        self.values[old]
    }

    pub fn value(&self, into: &mut Function, old: Value) -> Value {
        self.values[old].or_else(|| into.import_constant(self.source, old)).expect("definitions come before uses")
    }

    pub fn values(&self, into: &mut Function, old: &[Value]) -> Values {
        old.iter().map(|&value| self.value(into, value)).collect()
    }

    pub fn types(&self, old: impl IntoIterator<Item = Value>) -> smallvec::SmallVec<[Type; 8]> {
        old.into_iter().map(|value| self.source.ty(value)).collect()
    }

    /// Appends a copy of the instruction, without folding, and binds its results.
    pub fn inst(&mut self, b: &mut Builder, data: &InstData) {
        let op = match data.op {
            Op::SlotAddr(slot) => {
                Op::SlotAddr(*self.slots[slot].get_or_insert_with(|| b.func.slots.push(self.source.slots[slot])))
            }
            Op::Intrinsic(symbol, effects) => b.func.intrinsic(&self.source.symbols[symbol], effects),
            Op::Lanes(table) => Op::Lanes(b.func.table(self.source.tables[table].clone())),
            Op::Shuffle(table) => Op::Shuffle(b.func.table(self.source.tables[table].clone())),
            op => op,
        };
        let args = self.values(b.func, &data.args);
        if data.span.is_known() {
            b.span = data.span;
        }
        let inst = b.inst(op, data.flags, &args, &self.types(data.results()));
        data.results().zip(b.func.insts[inst].results()).for_each(|(old, new)| self.bind(old, new));
    }
}
