//! A function: arenas of blocks, instructions and values.

use std::hash::{Hash, Hasher};

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use lanewise_base::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Align, Cfg, Effects, Flags, Op, Type, named};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

handles! {
    Block "b";
    Inst "inst";
    Value "%";
    /// Private memory: one copy for each work-item.
    Slot "slot";
    /// The name of a target intrinsic.
    Symbol "symbol";
    /// One number for each lane.
    Table "table";
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueDef {
    /// The bits, zero-extended. With several lanes, each holds them.
    Const(u64),
    Undef,
    Param(Block),
    Result(Inst),
}

#[derive(Debug, Hash)]
pub struct InstData {
    pub op: Op,
    pub flags: Flags,
    pub args: Values,
    pub span: Span,
    first_result: u32,
    result_count: u32,
}

const _: () = assert!(size_of::<InstData>() <= 56);

/// A `SmallVec` clones its elements one by one, and passes clone every instruction that they look at.
impl Clone for InstData {
    #[inline]
    fn clone(&self) -> Self {
        InstData { args: Values::from_slice(&self.args), ..*self }
    }
}

impl InstData {
    pub fn results(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + use<> {
        (self.first_result..self.first_result + self.result_count).map(Value)
    }

    /// The first result.
    pub fn result(&self) -> Value {
        debug_assert!(self.result_count > 0, "{:?} has no result", self.op);
        Value(self.first_result)
    }

    /// It must run even if nothing uses its results.
    pub fn must_run(&self) -> bool {
        self.op.has_effects() || self.flags.has(Flags::VOLATILE)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(block: Block, args: &[Value]) -> Edge {
        Edge { block, args: Values::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Edge {
        Edge::new(block, &[])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the `i1` is true.
    Branch(Value, [Edge; 2]),
    Return(Values),
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            _ => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch(_, edges) => edges,
            _ => &mut [],
        }
    }

    /// The condition or the returned values: what is used here but not passed along an edge.
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch(condition, _) => std::slice::from_ref(condition),
            Terminator::Return(values) => values,
            _ => &[],
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Terminator::Branch(condition, _) => *condition = map(*condition),
            Terminator::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            _ => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

#[derive(Clone, Debug, Default, Hash)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub heat: Heat,
}

impl BlockData {
    /// Rarely run, so best placed out of line.
    pub fn is_cold(&self) -> bool {
        self.heat != Heat::Normal
    }
}

named! {
    /// How often a block runs, from often to never. Only the speed depends on it.
    #[derive(Default)]
    Heat {
        #[default]
        Normal "normal",
        Cold "cold",
        /// Where a work-item goes that fails a check, such as one of bounds. Fast code may leave all that to slow code.
        FailedCheck "failed_check",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotData {
    pub size: u64,
    pub align: Align,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamAttributes {
    /// What is written through this pointer is reached through no other.
    pub no_alias: bool,
    /// Nothing is written through this pointer.
    pub read_only: bool,
}

/// Blocks and instructions that a pass drops stay in the arenas: walk [`crate::Cfg::order`] for the live ones.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// The width of sub-groups that a kernel requires.
    pub subgroup_width: Option<u32>,
    pub span: Span,
    pub param_attributes: Vec<ParamAttributes>,
    pub result_types: Vec<Type>,
    /// Only declared: its entry block holds the parameters and nothing else.
    pub external: bool,
    /// The source asks that calls of it stay calls.
    pub no_inline: bool,
    /// Holds only what its target has, so folding must bring in no new kind of operation.
    pub lowered: bool,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub symbols: PrimaryMap<Symbol, String>,
    pub tables: PrimaryMap<Table, Vec<u64>>,
    values: PrimaryMap<Value, (Type, ValueDef)>,
    constants: FxHashMap<(Type, ValueDef), Value>,
    table_ids: FxHashMap<Vec<u64>, Table>,
}

/// Functions with equal hashes compile to the same code. It names every field, so that a new one cannot be forgotten.
impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Function {
            name,
            is_kernel,
            subgroup_width,
            span,
            param_attributes,
            result_types,
            external,
            no_inline,
            lowered,
            blocks,
            insts,
            slots,
            symbols,
            tables,
            values,
            constants: _,
            table_ids: _,
        } = self;
        (name, is_kernel, subgroup_width, span, param_attributes, result_types, external, no_inline, lowered)
            .hash(state);
        (blocks, insts, slots, symbols, tables, values).hash(state);
    }
}

impl Function {
    /// No edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn new(name: impl Into<String>, params: &[Type], results: &[Type]) -> Function {
        let mut func = Function { name: name.into(), result_types: results.to_vec(), ..Function::default() };
        func.add_block();
        params.iter().for_each(|&ty| _ = func.add_param(Function::ENTRY, ty));
        func
    }

    /// A function with the same name, parameters and results, and no code.
    pub fn hollow_copy(&self) -> Function {
        let params: Vec<Type> = self.params().iter().map(|&param| self.ty(param)).collect();
        Function {
            is_kernel: self.is_kernel,
            subgroup_width: self.subgroup_width,
            lowered: self.lowered,
            span: self.span,
            param_attributes: self.param_attributes.clone(),
            ..Function::new(&self.name, &params, &self.result_types)
        }
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[Function::ENTRY].params
    }

    /// The attributes of `value`, if it is one of the function's parameters.
    pub fn attributes_of(&self, value: Value) -> Option<ParamAttributes> {
        if self.def(value) != ValueDef::Param(Function::ENTRY) {
            return None;
        }
        self.params().iter().position(|&param| param == value).map(|index| self.param_attributes[index])
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push((ty, ValueDef::Param(block)));
        self.blocks[block].params.push(value);
        if block == Function::ENTRY {
            self.param_attributes.push(ParamAttributes::default());
        }
        value
    }

    pub fn add_slot(&mut self, size: u64, align: Align) -> Slot {
        self.slots.push(SlotData { size, align })
    }

    /// Makes an instruction that is in no block yet.
    pub fn add_inst(&mut self, op: Op, flags: Flags, args: &[Value], results: &[Type], span: Span) -> Inst {
        let inst = self.insts.next_key();
        let first_result = self.values.len() as u32;
        results.iter().for_each(|&ty| _ = self.values.push((ty, ValueDef::Result(inst))));
        let args = Values::from_slice(args);
        let result_count = results.len() as u32;
        self.insts.push(InstData { op, flags, args, span, first_result, result_count })
    }

    pub fn intrinsic(&mut self, name: &str, effects: Effects) -> Op {
        let known = self.symbols.iter().find(|(_, known)| *known == name).map(|(symbol, _)| symbol);
        Op::Intrinsic(known.unwrap_or_else(|| self.symbols.push(name.to_owned())), effects)
    }

    pub fn table(&mut self, lanes: Vec<u64>) -> Table {
        *self.table_ids.entry(lanes).or_insert_with_key(|lanes| self.tables.push(lanes.clone()))
    }

    /// Equal constants are the same value. Bits beyond the type's width are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(ty, ValueDef::Const(bits & ty.mask()))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(ty, ValueDef::Undef)
    }

    /// `value` of `source` in this function, if it is a constant or `undef`.
    pub fn import_constant(&mut self, source: &Function, value: Value) -> Option<Value> {
        source.is_literal(value).then(|| self.intern(source.ty(value), source.def(value)))
    }

    fn intern(&mut self, ty: Type, def: ValueDef) -> Value {
        *self.constants.entry((ty, def)).or_insert_with(|| self.values.push((ty, def)))
    }

    /// Changes the type of every value, and leaves the instructions to the caller.
    pub fn change_types(&mut self, change: impl Fn(Type) -> Type) {
        self.values.values_mut().for_each(|(ty, _)| *ty = change(*ty));
        self.constants = self.constants.values().map(|&value| (self.values[value], value)).collect();
    }

    /// A table with room for every value that there is, so that filling it does not make it grow step by step.
    pub fn value_map<T: Clone + Default>(&self) -> SecondaryMap<Value, T> {
        let mut map = SecondaryMap::new();
        map.resize(self.value_count());
        map
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.values.len()).map(Value::new)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    #[inline]
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].1
    }

    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            ValueDef::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    pub fn is_undef(&self, value: Value) -> bool {
        self.def(value) == ValueDef::Undef
    }

    /// A constant or `undef`.
    pub fn is_literal(&self, value: Value) -> bool {
        matches!(self.def(value), ValueDef::Const(_) | ValueDef::Undef)
    }

    #[inline]
    pub fn producer(&self, value: Value) -> Option<&InstData> {
        match self.def(value) {
            ValueDef::Result(inst) => Some(&self.insts[inst]),
            _ => None,
        }
    }

    /// The arguments of the instruction that makes `value`, if its operation is `op`.
    pub fn made_by<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.producer(value).filter(|data| data.op == op)?.args[..].try_into().ok()
    }

    /// `x` and `c`, if `value` is `op x, c` with a constant `c`.
    pub fn made_with_const(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [x, c] = self.made_by(value, op)?;
        Some((x, self.as_const(c)?))
    }

    pub fn result_types_of(&self, inst: Inst) -> SmallVec<[Type; 4]> {
        self.insts[inst].results().map(|value| self.ty(value)).collect()
    }

    /// The instructions of `blocks`, in order.
    pub fn insts_in<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = &'a InstData> {
        blocks.iter().flat_map(|&block| &self.blocks[block].insts).map(|&inst| &self.insts[inst])
    }

    /// Whether some reachable instruction has such an operation.
    pub fn has_op(&self, is_wanted: impl Fn(Op) -> bool) -> bool {
        // The arena also has dropped instructions, but says no without a walk of the graph.
        self.insts.values().any(|data| is_wanted(data.op))
            && self.insts_in(&Cfg::new(self).order).any(|data| is_wanted(data.op))
    }

    /// Every use of a value in `block`, its terminator included.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> {
        let data = &self.blocks[block];
        data.insts.iter().flat_map(|&inst| self.insts[inst].args.iter().copied()).chain(data.terminator.uses())
    }

    /// Rewrites every use in `block`.
    pub fn map_uses_in(&mut self, block: Block, mut map: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block];
        for &inst in &data.insts {
            self.insts[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
        }
        data.terminator.map_uses(map);
    }
}
