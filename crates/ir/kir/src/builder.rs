//! Appends instructions to a block. Pure operations are folded, and numbered within the block, as they are made.

use std::hash::BuildHasher;

use lanewise_base::Span;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use crate::{
    Align, Block, Dominators, Edge, Flags, FloatCond, Function, Inst, IntCond, Op, Terminator, Type, Value, Values,
    float_bits,
};

/// A pure operation with one result.
#[derive(Hash)]
struct Key {
    op: Op,
    ty: Type,
    args: Values,
}

enum Found {
    Value(Value),
    Nothing { hash: u64 },
}

pub struct Builder<'a> {
    pub func: &'a mut Function,
    /// Where instructions go: at the end, before the terminator.
    pub block: Block,
    /// Given to each new instruction.
    pub span: Span,
    /// By the hash of the key, which the instruction itself confirms. Small entries keep a long function in the cache.
    numbering: FxHashMap<u64, (Inst, Block)>,
    dominators: Option<&'a Dominators>,
    /// How many folding rules are active, so that a chain of them cannot overflow the stack.
    pub(crate) fold_depth: u32,
}

macro_rules! binary_helpers {
    ($($name:ident $with_const:ident $op:ident;)*) => {$(
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.op(Op::$op, &[a, b])
        }

        pub fn $with_const(&mut self, a: Value, bits: u64) -> Value {
            self.op_const(Op::$op, a, bits)
        }
    )*};
}

impl<'a> Builder<'a> {
    pub fn new(func: &'a mut Function, block: Block) -> Self {
        Builder { func, block, span: Span::UNKNOWN, numbering: FxHashMap::default(), dominators: None, fold_depth: 0 }
    }

    /// Also reuses values from dominating blocks. The graph must stay as `dominators` describes it.
    pub fn with_dominators(func: &'a mut Function, dominators: &'a Dominators) -> Self {
        let count = dominators.preorder.iter().map(|&block| func.blocks[block].insts.len()).sum();
        let numbering = FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
        Builder { dominators: Some(dominators), numbering, ..Builder::new(func, Function::ENTRY) }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::I1, value.into())
    }

    pub fn i32(&mut self, value: i32) -> Value {
        self.constant(Type::I32, value as u64)
    }

    pub fn i64(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value as u64)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, float_bits(ty, value))
    }

    /// Appends an instruction as it is, without folding.
    pub fn inst(&mut self, op: Op, flags: Flags, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.func.add_inst(op, flags, args, results, self.span);
        self.func.blocks[self.block].insts.push(inst);
        inst
    }

    /// Appends any instruction, folded if it is pure, and returns its results.
    pub fn emit(&mut self, op: Op, flags: Flags, args: &[Value], results: &[Type]) -> Values {
        if let (true, &[ty]) = (op.is_pure(), results) {
            return smallvec![self.pure(op, flags, args, ty)];
        }
        let inst = self.inst(op, flags, args, results);
        self.func.insts[inst].results().collect()
    }

    /// A pure operation with one result of type `ty`.
    pub fn pure(&mut self, op: Op, flags: Flags, args: &[Value], ty: Type) -> Value {
        let mut key = Key { op, ty, args: Values::from_slice(args) };
        let hash = match self.find(&mut key, flags) {
            Found::Value(value) => return value,
            Found::Nothing { hash } => hash,
        };
        let inst = self.inst(key.op, flags, &key.args, &[ty]);
        self.numbering.insert(hash, (inst, self.block));
        self.func.insts[inst].result()
    }

    /// Appends an existing pure instruction with one result, unless a simpler or earlier value can stand for it.
    pub fn reinsert(&mut self, inst: Inst) -> Value {
        let data = &self.func.insts[inst];
        let result = data.result();
        let flags = data.flags;
        let mut key = Key { op: data.op, ty: self.func.ty(result), args: Values::from_slice(&data.args) };
        self.span = data.span;
        let hash = match self.find(&mut key, flags) {
            Found::Value(value) => return value,
            Found::Nothing { hash } => hash,
        };
        let data = &mut self.func.insts[inst];
        data.op = key.op;
        data.args = key.args;
        self.func.blocks[self.block].insts.push(inst);
        self.numbering.insert(hash, (inst, self.block));
        result
    }

    fn find(&mut self, key: &mut Key, flags: Flags) -> Found {
        self.order_operands(&mut key.op, &mut key.args);
        if let Some(value) = self.fold(key.op, flags, &key.args, key.ty) {
            debug_assert_eq!(self.ty(value), key.ty, "folding {:?} changed its type", key.op);
            return Found::Value(value);
        }
        let hash = FxBuildHasher.hash_one(&*key);
        let is_usable = |&&(inst, block): &&(Inst, Block)| {
            let data = &self.func.insts[inst];
            let is_twin = data.op == key.op && data.args == key.args && self.ty(data.result()) == key.ty;
            is_twin && (block == self.block || self.dominators.is_some_and(|tree| tree.dominates(block, self.block)))
        };
        let Some(&(inst, _)) = self.numbering.get(&hash).filter(is_usable) else { return Found::Nothing { hash } };
        let data = &mut self.func.insts[inst];
        data.flags = data.flags & flags;
        Found::Value(data.result())
    }

    /// Constants go last, and otherwise the older value first, so that twins look alike.
    fn order_operands(&self, op: &mut Op, args: &mut [Value]) {
        let swapped = match *op {
            Op::Icmp(condition) => Op::Icmp(condition.swapped()),
            Op::Fcmp(condition) => Op::Fcmp(condition.swapped()),
            other if other.commutes() => other,
            _ => return,
        };
        let rank = |value| (self.func.is_literal(value), value);
        if rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
            *op = swapped;
        }
    }

    /// A pure operation whose result type follows from its arguments.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.op_with(op, Flags::NONE, args)
    }

    pub fn op_with(&mut self, op: Op, flags: Flags, args: &[Value]) -> Value {
        let ty = match op {
            Op::Icmp(_) | Op::Fcmp(_) => self.ty(args[0]).with_scalar(Type::I1),
            Op::Select => self.ty(args[1]),
            Op::AnyLane => Type::I1,
            Op::MaskBits => Type::I32,
            _ => self.ty(args[0]),
        };
        self.pure(op, flags, args, ty)
    }

    /// `op a, bits`, with a constant of `a`'s type.
    pub fn op_const(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let constant = self.constant(self.ty(a), bits);
        self.op(op, &[a, constant])
    }

    binary_helpers! {
        add add_const Add;
        sub sub_const Sub;
        mul mul_const Mul;
        and and_const And;
        or or_const Or;
        xor xor_const Xor;
        shl shl_const Shl;
        lshr lshr_const LShr;
        ashr ashr_const AShr;
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.xor_const(value, u64::MAX)
    }

    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        self.sub(zero, value)
    }

    pub fn icmp(&mut self, condition: IntCond, a: Value, b: Value) -> Value {
        self.op(Op::Icmp(condition), &[a, b])
    }

    pub fn icmp_const(&mut self, condition: IntCond, a: Value, bits: u64) -> Value {
        self.op_const(Op::Icmp(condition), a, bits)
    }

    pub fn fcmp(&mut self, condition: FloatCond, a: Value, b: Value) -> Value {
        self.op(Op::Fcmp(condition), &[a, b])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, &[condition, if_true, if_false])
    }

    /// The result keeps `value`'s lanes. A cast to the same type gives `value`.
    pub fn cast(&mut self, op: Op, value: Value, to: Type) -> Value {
        self.pure(op, Flags::NONE, &[value], self.ty(value).with_scalar(to))
    }

    pub fn bitcast(&mut self, value: Value, to: Type) -> Value {
        self.cast(Op::Bitcast, value, to)
    }

    /// Extends or truncates an integer.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let extend = if signed { Op::Sext } else { Op::Zext };
        self.cast(if to.bits() < self.ty(value).bits() { Op::Trunc } else { extend }, value, to)
    }

    pub fn splat(&mut self, value: Value, lanes: u8) -> Value {
        self.pure(Op::Splat, Flags::NONE, &[value], self.ty(value).with_lanes(lanes))
    }

    /// A constant of type `ty` with `lane(i)` in lane `i`.
    pub fn lanes(&mut self, ty: Type, lane: impl Fn(u64) -> u64) -> Value {
        let table = self.func.table((0..ty.lanes.into()).map(|i| lane(i) & ty.mask()).collect());
        self.pure(Op::Lanes(table), Flags::NONE, &[], ty)
    }

    /// `offset` is any integer type, and signed.
    pub fn ptr_add(&mut self, pointer: Value, offset: Value) -> Value {
        let offset = self.resize(offset, self.ty(pointer).as_int(), true);
        self.op(Op::PtrAdd, &[pointer, offset])
    }

    pub fn ptr_add_const(&mut self, pointer: Value, offset: i64) -> Value {
        let offset = self.constant(self.ty(pointer).as_int(), offset as u64);
        self.op(Op::PtrAdd, &[pointer, offset])
    }

    pub fn load(&mut self, ty: Type, pointer: Value, align: Align) -> Value {
        self.load_many(ty, 1, pointer, align, Flags::NONE)[0]
    }

    pub fn load_many(&mut self, ty: Type, count: usize, pointer: Value, align: Align, flags: Flags) -> Values {
        let types: SmallVec<[Type; 16]> = smallvec![ty; count];
        self.emit(Op::Load(align), flags, &[pointer], &types)
    }

    pub fn store(&mut self, pointer: Value, value: Value, align: Align) {
        self.store_many(pointer, &[value], align, Flags::NONE);
    }

    pub fn store_many(&mut self, pointer: Value, values: &[Value], align: Align, flags: Flags) {
        let mut args: Values = smallvec![pointer];
        args.extend_from_slice(values);
        self.inst(Op::Store(align), flags, &args, &[]);
    }

    /// A new block and its parameters.
    pub fn new_block(&mut self, params: &[Type]) -> (Block, Values) {
        let block = self.func.add_block();
        (block, params.iter().map(|&ty| self.func.add_param(block, ty)).collect())
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.func.blocks[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(target, args)));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.terminate(Terminator::Return(Values::from_slice(values)));
    }

    /// Ends the block with a balanced tree of branches. The cases' numbers are distinct and zero-extended.
    pub fn switch(&mut self, value: Value, cases: &mut [(u64, Edge)], default: &Edge) {
        cases.sort_by_key(|case| case.0);
        self.switch_sorted(value, cases, default);
    }

    fn switch_sorted(&mut self, value: Value, cases: &[(u64, Edge)], default: &Edge) {
        match cases {
            [] => self.terminate(Terminator::Jump(default.clone())),
            [(number, edge), rest @ ..] if rest.len() < 3 => {
                let equal = self.icmp_const(IntCond::Eq, value, *number);
                let next = self.func.add_block();
                self.branch(equal, edge.clone(), next);
                self.block = next;
                self.switch_sorted(value, rest, default);
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let is_low = self.icmp_const(IntCond::Ult, value, high[0].0);
                let blocks = [self.func.add_block(), self.func.add_block()];
                self.branch(is_low, blocks[0], blocks[1]);
                for (block, half) in blocks.into_iter().zip([low, high]) {
                    self.block = block;
                    self.switch_sorted(value, half, default);
                }
            }
        }
    }

    /// Runs `then` only where `condition` holds. Gives its values there, and `otherwise` elsewhere.
    pub fn if_then(&mut self, condition: Value, otherwise: &[Value], then: impl FnOnce(&mut Self) -> Values) -> Values {
        let types: Vec<Type> = otherwise.iter().map(|&value| self.ty(value)).collect();
        let arm = self.func.add_block();
        let (join, results) = self.new_block(&types);
        self.branch(condition, arm, Edge::new(join, otherwise));
        self.block = arm;
        let values = then(self);
        self.jump(join, &values);
        self.block = join;
        results
    }

    /// Runs `body` on the loop's values until it says false, at least once. Gives the last values.
    pub fn do_while(&mut self, first: &[Value], body: impl FnOnce(&mut Self, &[Value]) -> (Value, Values)) -> Values {
        let types: Vec<Type> = first.iter().map(|&value| self.ty(value)).collect();
        let (header, current) = self.new_block(&types);
        self.jump(header, first);
        self.block = header;
        let (again, next) = body(self, &current);
        let exit = self.func.add_block();
        self.branch(again, Edge::new(header, &next), exit);
        self.block = exit;
        next
    }
}
