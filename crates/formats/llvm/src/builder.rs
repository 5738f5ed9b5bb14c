//! Appends instructions to a block, and rewrites functions one instruction at a time.

use cranelift_entity::SecondaryMap;
use lanewise_base::Result;
use rustc_hash::FxHashSet;

use crate::*;

/// Its methods trust their operands: the verifier finds what does not fit.
pub struct Builder<'a> {
    pub module: &'a mut Module,
    pub function: &'a mut Function,
    pub block: Block,
    /// The places that new instructions get.
    pub origin: Origin,
    pub location: Option<Md>,
}

/// What becomes of an instruction in [`Module::rewrite`].
pub enum Rewrite {
    Keep,
    Remove,
    /// Its uses get this value, and an unnamed instruction among those just built gets its name.
    Replace(Value),
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a mut Module, function: &'a mut Function, block: Block) -> Builder<'a> {
        Builder { module, function, block, origin: Origin::default(), location: None }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.function, value)
    }

    pub fn push(&mut self, instruction: Instruction) -> Value {
        self.function
            .append(self.block, Instruction { origin: self.origin, location: self.location, ..instruction })
            .into()
    }

    pub fn typed(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.push(Instruction { operands: Operands::from_slice(operands), ..Instruction::new(op, ty, []) })
    }

    /// An operation whose type follows from its operands, or that has no result.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = self.module.result_type(self.function, &op, operands).unwrap_or(Type::VOID);
        self.typed(op, ty, operands)
    }

    pub fn name(&mut self, value: Value, name: impl Into<Text>) -> Value {
        if let Value::Inst(inst) = value {
            self.function[inst].name = name.into();
        }
        value
    }

    pub fn flag(&mut self, value: Value, flags: Flags) -> Value {
        if let Value::Inst(inst) = value {
            self.function[inst].flags |= flags;
        }
        value
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.module.int(ty, value).into()
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.op(Op::Binary(op), &[left, right])
    }

    /// With a constant right operand.
    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        let right = self.int(self.type_of(left), right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.op(Op::ICmp(predicate), &[left, right])
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        let right = self.int(self.type_of(left), right);
        self.compare(predicate, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, &[condition, if_true, if_false])
    }

    /// `value` itself if it has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.typed(Op::Cast(op), to, &[value]) }
    }

    /// Truncates or extends integers.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let bits = |ty| self.module.types.int_bits(self.module.types.scalar(ty));
        let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if bits(to) < bits(self.type_of(value)) { CastOp::Trunc } else { extend }, value, to)
    }

    /// `pointer` as a pointer to `pointee`.
    pub fn pointing_to(&mut self, pointer: Value, pointee: Type) -> Value {
        let space = self.module.types.address_space(self.type_of(pointer)).unwrap_or(0);
        let to = self.module.pointer_to(pointee, space);
        self.cast(CastOp::Bitcast, pointer, to)
    }

    pub fn alloca(&mut self, allocated: Type, align: Align) -> Value {
        let pointer = self.module.pointer_to(allocated, 0);
        let one = self.int(Type::I32, 1);
        self.typed(Op::Alloca { allocated, align }, pointer, &[one])
    }

    /// Builds at the start of the function, where no loop repeats it. Within [`Module::rewrite`], too.
    pub fn at_entry(&mut self, build: impl FnOnce(&mut Self) -> Value) -> Value {
        let known = self.function.blocks[self.block].insts.len();
        let value = build(self);
        let built = self.function.blocks[self.block].insts.split_off(known);
        let entry = self.function.layout[0];
        self.function.blocks[entry].insts.splice(0..0, built);
        value
    }

    pub fn load(&mut self, ty: Type, pointer: Value, align: Align) -> Value {
        self.typed(Op::Load(Access::plain(align)), ty, &[pointer])
    }

    pub fn store(&mut self, value: Value, pointer: Value, align: Align) -> Value {
        self.typed(Op::Store(Access::plain(align)), Type::VOID, &[value, pointer])
    }

    pub fn gep(&mut self, source: Type, pointer: Value, indices: &[Value]) -> Value {
        let address = self.op(Op::gep(source), &[&[pointer], indices].concat());
        self.flag(address, Flags::INBOUNDS)
    }

    pub fn lane(&mut self, vector: Value, index: u32) -> Value {
        let index = self.int(Type::I32, index.into());
        self.op(Op::ExtractElement, &[vector, index])
    }

    pub fn with_lane(&mut self, vector: Value, index: u32, lane: Value) -> Value {
        let index = self.int(Type::I32, index.into());
        self.op(Op::InsertElement, &[vector, lane, index])
    }

    pub fn shuffle(&mut self, first: Value, second: Value, picks: &[Option<u32>]) -> Value {
        let module = &mut *self.module;
        let lane = |pick: &Option<u32>| match pick {
            Some(index) => module.int(Type::I32, (*index).into()),
            None => module.poison(Type::I32),
        };
        let lanes = picks.iter().map(lane).collect();
        let ty = module.types.vector(Type::I32, picks.len() as u32);
        let mask = module.aggregate(ty, lanes);
        self.op(Op::ShuffleVector, &[first, second, mask.into()])
    }

    /// `scalar` in as many lanes as `shape` has.
    pub fn splat(&mut self, shape: Type, scalar: Value) -> Value {
        let ty = self.module.types.shaped_like(shape, self.type_of(scalar));
        match (self.module.types.lanes(shape), scalar) {
            (None, _) => scalar,
            (_, Value::Const(constant)) => self.module.splat(ty, constant).into(),
            (Some(lanes), _) => {
                let empty = self.module.poison(ty).into();
                let first = self.with_lane(empty, 0, scalar);
                self.shuffle(first, empty, &vec![Some(0); lanes as usize])
            }
        }
    }

    pub fn call(&mut self, callee: GlobalId, arguments: &[Value]) -> Value {
        self.push(self.module.call(callee, arguments))
    }

    /// Calls the intrinsic `llvm.NAME`, overloaded on `overloads`, and declares it if need be.
    pub fn intrinsic(&mut self, name: &str, overloads: &[Type], result: Type, arguments: &[Value]) -> Value {
        let name = self.module.intrinsic_name(name, overloads);
        let parameters = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let signature = self.module.types.function(result, parameters);
        let known = self.module.find(&name).filter(|&id| self.module[id].value_type == signature);
        let callee = known.unwrap_or_else(|| self.module.add_function(name, signature));
        self.call(callee, arguments)
    }
}

impl Module {
    /// Such as `llvm.memcpy.p0.p1.i64`.
    pub fn intrinsic_name(&self, name: &str, overloads: &[Type]) -> String {
        overloads.iter().fold(format!("llvm.{name}"), |name, &ty| name + "." + &self.overload_suffix(ty))
    }

    fn overload_suffix(&self, ty: Type) -> String {
        let kind = &self.types[ty];
        let parts = || kind.children().map(|child| self.overload_suffix(child)).collect::<String>();
        match kind {
            TypeKind::Int(bits) => format!("i{bits}"),
            TypeKind::Float(FloatKind::BFloat) => "bf16".to_owned(),
            TypeKind::Float(FloatKind::PpcFp128) => "ppcf128".to_owned(),
            TypeKind::Float(kind) => format!("f{}", kind.bits()),
            TypeKind::Pointer { space, .. } => format!("p{space}{}", parts()),
            TypeKind::Array { count, .. } => format!("a{count}{}", parts()),
            TypeKind::Vector { count, scalable, .. } => {
                format!("{}v{count}{}", if *scalable { "nx" } else { "" }, parts())
            }
            TypeKind::Struct(StructType { name: Some(name), .. }) => format!("s_{name}s"),
            TypeKind::Struct(_) => format!("sl_{}s", parts()),
            TypeKind::Function(signature) => {
                format!("f_{}{}f", parts(), if signature.variadic { "vararg" } else { "" })
            }
            TypeKind::Target { name, .. } => format!("t{name}t"),
            TypeKind::Metadata => "Metadata".to_owned(),
            TypeKind::X86Mmx => "x86mmx".to_owned(),
            TypeKind::X86Amx => "x86amx".to_owned(),
            TypeKind::Void | TypeKind::Label | TypeKind::Token => "isVoid".to_owned(),
        }
    }

    /// Offers each instruction of every function to `visit`, whose builder inserts in front of it.
    /// Blocks come in layout order, so an operand may be an instruction that is yet to be replaced. `visit` may add
    /// blocks, which it is not offered, and leave the builder in the one that takes the rest of the old block.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Builder, Inst) -> Result<Rewrite>) -> Result<()> {
        self.order.clone().into_iter().try_for_each(|id| self.rewrite_function(id, &mut visit))
    }

    pub fn rewrite_function(
        &mut self,
        id: GlobalId,
        visit: &mut dyn FnMut(&mut Builder, Inst) -> Result<Rewrite>,
    ) -> Result<()> {
        if self[id].is_declaration() {
            return Ok(());
        }
        self.edit(id, |module, function| {
            let mut replacements: SecondaryMap<Inst, Option<Value>> = SecondaryMap::new();
            let resolve = |replacements: &SecondaryMap<Inst, Option<Value>>, mut value: Value| {
                while let Some(next) = value.as_inst().and_then(|inst| replacements[inst]) {
                    value = next;
                }
                value
            };
            let old_count = function.insts.next_key();
            let mut replaced = false;
            let mut insts = Vec::new();
            let mut layout = Vec::with_capacity(function.layout.len());
            for block in function.layout.clone() {
                let known_blocks = function.layout.len();
                insts.clear();
                insts.append(&mut function.blocks[block].insts);
                let mut builder = Builder::new(module, function, block);
                for &inst in &insts {
                    let instruction = &mut builder.function[inst];
                    if replaced {
                        instruction.operands.iter_mut().for_each(|operand| *operand = resolve(&replacements, *operand));
                    }
                    builder.origin = instruction.origin;
                    builder.location = instruction.location;
                    match visit(&mut builder, inst).map_err(|error| error.at(builder.origin.place()))? {
                        Rewrite::Keep => builder.function.blocks[builder.block].insts.push(inst),
                        Rewrite::Remove => {}
                        // Unreachable code may define a value by itself.
                        Rewrite::Replace(value) if resolve(&replacements, value) == inst.into() => {
                            replacements[inst] = Some(builder.module.undef(builder.function[inst].ty).into());
                            replaced = true;
                        }
                        Rewrite::Replace(value) => {
                            let function = &mut *builder.function;
                            if let Some(new) =
                                value.as_inst().filter(|&new| new >= old_count && function[new].name.is_empty())
                            {
                                function[new].name = std::mem::take(&mut function[inst].name);
                            }
                            replacements[inst] = Some(value);
                            replaced = true;
                        }
                    }
                }
                let last = builder.block;
                if last != block {
                    function.redirect_phis(block, last);
                }
                layout.push(block);
                layout.extend(function.layout.drain(known_blocks..));
            }
            function.layout = layout;
            if replaced {
                function.map_operands(|value| resolve(&replacements, value));
            }
            Ok(())
        })
    }
}

impl Function {
    /// Tells the successors of `new` that it has taken the place of `old` as their predecessor.
    fn redirect_phis(&mut self, old: Block, new: Block) {
        for next in self.successors(new).collect::<Vec<_>>() {
            for &inst in &self.blocks[next].insts {
                let instruction = &mut self.insts[inst];
                if instruction.op != Op::Phi {
                    break;
                }
                instruction.operands.iter_mut().filter(|from| **from == old.into()).for_each(|from| *from = new.into());
            }
        }
    }

    fn has_unique_names(&self) -> bool {
        let mut taken = FxHashSet::with_capacity_and_hasher(self.insts.len() + self.blocks.len(), Default::default());
        let mut claim = |name| Text::is_empty(name) || taken.insert(name.as_bytes());
        self.parameters.iter().all(|parameter| claim(&parameter.name))
            && self.layout.iter().all(|&block| claim(&self.blocks[block].name))
            && self
                .instructions()
                .all(|(_, own)| if own.ty == Type::VOID { own.name.is_empty() } else { claim(&own.name) })
    }

    /// Numbers repeated names as LLVM does, and takes the names off what has no result.
    pub fn make_names_unique(&mut self) {
        if self.has_unique_names() {
            return;
        }
        let mut taken = FxHashSet::default();
        let mut counter = 0;
        let mut claim = |name: &mut Text| {
            let wanted = name.clone();
            while !name.is_empty() && !taken.insert(name.clone()) {
                counter += 1;
                *name = wanted.with_suffix(counter);
            }
        };
        self.parameters.iter_mut().for_each(|parameter| claim(&mut parameter.name));
        for &block in &self.layout {
            claim(&mut self.blocks[block].name);
            for &inst in &self.blocks[block].insts {
                let instruction = &mut self.insts[inst];
                if instruction.ty == Type::VOID {
                    instruction.name = Text::default()
                } else {
                    claim(&mut instruction.name)
                }
            }
        }
    }
}
