//! `llvm.memcpy`, `llvm.memset`, `llvm.memmove` and lifetimes.
//!
//! SPIR-V can only copy. [`expand_moves`] runs first, and leaves the moves and fills that are short and of a known
//! length. The rewriter then turns a fill into a copy from a table, and a move into two copies through a buffer.

use super::*;

/// Above this many bytes, a loop is smaller than a table to copy from, and safer than a buffer on the stack.
const MAX_BUFFER: u64 = 1 << 16;

fn is_short(module: &Module, length: Value) -> bool {
    module.as_int(length).is_some_and(|length| length <= MAX_BUFFER)
}

#[derive(Clone, Copy)]
enum Order {
    Upwards,
    Downwards,
}

/// Calls `body` with each index below the function's third parameter, and returns.
fn byte_loop(b: &mut Builder, name: &str, order: Order, body: impl FnOnce(&mut Builder, Value)) {
    let length = Value::Argument(2);
    let from = b.block;
    let ty = b.type_of(length);
    let repeat = b.function.append_block(name);
    let exit = b.function.append_block("split");
    let zero = b.int(ty, 0);
    let is_empty = b.compare_with(IntPredicate::Eq, length, 0);
    b.op(Op::Br, &[is_empty, exit.into(), repeat.into()]);
    b.block = repeat;
    let (start, step, end) = match order {
        Order::Upwards => (zero, 1, length),
        Order::Downwards => (length, -1, zero),
    };
    let phi = b.function.append(repeat, Instruction::new(Op::Phi, ty, [start, from.into()]));
    let next = b.binary_with(BinaryOp::Add, phi.into(), step);
    let index = match order {
        Order::Upwards => phi.into(),
        Order::Downwards => next,
    };
    body(b, index);
    b.function[phi].operands.extend([next, repeat.into()]);
    let goes_on = b.compare(IntPredicate::Ne, next, end);
    b.op(Op::Br, &[goes_on, repeat.into(), exit.into()]);
    b.block = exit;
    b.op(Op::Ret, &[]);
}

/// Calls a function named after the intrinsic `name`, which `body` fills in the first time.
pub(super) fn call_helper(
    b: &mut Builder,
    name: &str,
    result: Type,
    arguments: &[Value],
    body: impl FnOnce(&mut Builder),
) -> Value {
    let parameters = arguments.iter().map(|&argument| b.type_of(argument)).collect();
    let name = format!("spirv.llvm_{}", name.replace('.', "_"));
    let signature = b.module.types.function(result, parameters);
    let known = b.module.find(&name).filter(|&id| b.module[id].value_type == signature);
    let callee = known.unwrap_or_else(|| {
        let id = b.module.add_function(name, signature);
        b.module[id].linkage = Linkage::Internal;
        b.module.edit(id, |module, function| {
            let entry = function.append_block("entry");
            body(&mut Builder::new(module, function, entry));
        });
        id
    });
    b.call(callee, arguments)
}

/// Turns the moves and fills whose length or value is not a constant into calls of loops.
pub fn expand_moves(module: &mut Module, layout: &DataLayout) -> Result<()> {
    if !module
        .globals()
        .any(|(_, global)| global.name.starts_with("llvm.memmove") || global.name.starts_with("llvm.memset"))
    {
        return Ok(());
    }
    module.rewrite(|b, inst| {
        let call = b.function[inst].clone();
        let Some(name) = b.module.callee_name(&call).and_then(|name| name.strip_prefix("llvm.")) else {
            return Ok(Rewrite::Keep);
        };
        let &[to, source, length, .., volatile] = call.arguments() else { return Ok(Rewrite::Keep) };
        let name = name.to_owned();
        let is_move = name.starts_with("memmove");
        let is_simple = is_short(b.module, length) && (is_move || source.as_const().is_some());
        if is_simple || !(is_move || name.starts_with("memset")) {
            return Ok(Rewrite::Keep);
        }
        let flags = Flags::VOLATILE.when(b.module.as_int(volatile) == Some(1));
        let byte = Align::from_bytes(1);
        let step = |b: &mut Builder, index: Value| {
            let mut value = Value::Argument(1);
            if is_move {
                let address = b.gep(Type::I8, value, &[index]);
                value = b.load(Type::I8, address, byte);
                b.flag(value, flags);
            }
            let address = b.gep(Type::I8, Value::Argument(0), &[index]);
            let store = b.store(value, address, byte);
            b.flag(store, flags);
        };
        let name = if flags == Flags::NONE { name } else { name + ".volatile" };
        call_helper(b, &name, Type::VOID, &[to, source, length, volatile], |b| {
            if is_move {
                let size = b.module.types.int(layout.pointer_bits(0));
                let bytes = b.module.pointer_to(Type::I8, space::GENERIC);
                let same_space = b.type_of(Value::Argument(0)) == b.type_of(Value::Argument(1));
                let may_overlap = same_space || [0, 1].iter().any(|&index| b.type_of(Value::Argument(index)) == bytes);
                if may_overlap {
                    let [from, to] = [1, 0].map(|index| {
                        let pointer = if same_space {
                            Value::Argument(index)
                        } else {
                            b.cast(CastOp::AddrSpaceCast, Value::Argument(index), bytes)
                        };
                        b.cast(CastOp::PtrToInt, pointer, size)
                    });
                    let down = b.function.append_block("copy_backwards");
                    let up = b.function.append_block("copy_forward");
                    let is_below = b.compare(IntPredicate::Ult, from, to);
                    b.op(Op::Br, &[is_below, down.into(), up.into()]);
                    b.block = down;
                    byte_loop(b, "copy_backwards_loop", Order::Downwards, step);
                    b.block = up;
                }
            }
            byte_loop(b, if is_move { "copy_forward_loop" } else { "loadstoreloop" }, Order::Upwards, step);
        });
        Ok(Rewrite::Remove)
    })
}

impl Rewriter<'_, '_> {
    fn argument_align(&self, index: usize) -> i64 {
        let stated = self
            .old
            .op
            .as_call()
            .and_then(|call| self.b.module.attributes[call.attributes].parameter(index).int("align"));
        // Up to LLVM 6 one operand gave the alignment of both.
        let old = self
            .old
            .arguments()
            .get(3)
            .filter(|_| self.old.arguments().len() == 5)
            .and_then(|&align| self.b.module.as_int(align));
        stated.or(old).unwrap_or(0) as i64
    }

    fn copy(&mut self, to: Value, from: Value, length: Value, aligns: [i64; 2]) -> Value {
        let volatile = self.old.arguments().last().and_then(|&flag| self.b.module.as_int(flag)).unwrap_or(0);
        let separate = aligns[0] != aligns[1] && self.has(Quirk::UsesVersion14Forms) && self.options.minor_limit() >= 4;
        let mut operands = vec![to, from, length];
        for align in if separate { aligns.to_vec() } else { vec![aligns[0].min(aligns[1])] } {
            let mut access = MemoryAccess::NONE;
            access.set(MemoryAccess::VOLATILE, volatile != 0);
            access.set(MemoryAccess::ALIGNED, align != 0);
            operands.push(self.word(access.bits().into()));
            if align != 0 {
                operands.push(self.word(align));
            }
        }
        self.core(Spv::CopyMemorySized, Type::VOID, &operands)
    }

    pub(super) fn memory_intrinsic(&mut self, family: &str, arguments: &[Value]) -> Option<Value> {
        let &[to, source, length, ..] = arguments else { return None };
        let known = self.b.module.as_int(length);
        let aligns = [self.argument_align(0), self.argument_align(1)];
        if known == Some(0) {
            return Some(to);
        }
        if family == "memcpy" {
            let [to, source] = [to, source]
                .map(|own| if self.has(Quirk::CopiesThroughUncastPointers) { self.before_cast(own) } else { own });
            return Some(self.copy(to, source, length, aligns));
        }
        let count = known?;
        let array = self.b.module.types.array(Type::I8, known?);
        if family == "memset" {
            let space = if self.has(Quirk::FillsFromPrivateMemory) { space::PRIVATE } else { space::CONSTANT };
            let byte = self.b.module.as_int(source).unwrap_or(0) as u8;
            let module = &mut *self.b.module;
            let table = *self.operations.fills.entry((count, byte)).or_insert_with(|| {
                let bytes = if byte == 0 { Constant::Zero } else { Constant::Bytes(vec![byte; count as usize].into()) };
                let variable = Variable {
                    initializer: Some(module.constants.intern(array, bytes)),
                    is_constant: true,
                    ..Variable::default()
                };
                let id = module.add_global("", array, space, GlobalKind::Variable(variable));
                module[id].linkage = Linkage::Internal;
                id
            });
            let global = &mut self.b.module[table];
            global.align = Align(global.align.0.max(Align::from_bytes(aligns[0] as u64).0));
            let from = self.b.pointing_to(self.b.module[table].address.into(), Type::I8);
            return Some(self.copy(to, from, length, [aligns[0]; 2]));
        }
        // The ranges may overlap, so the bytes go through a buffer.
        let ty = self
            .held_type(source)
            .filter(|&ty| self.layout.size(self.types(), ty) == count && self.has(Quirk::MovesThroughTypedBuffer))
            .unwrap_or(array);
        let buffer = self.b.alloca(ty, Align::from_bytes(aligns[1] as u64));
        let align = aligns[1];
        self.lifetime(Spv::LifetimeStart, buffer, count);
        let bytes =
            if self.has(Quirk::MovesThroughTypedBuffer) { self.b.pointing_to(buffer, Type::I8) } else { buffer };
        self.copy(bytes, source, length, [align; 2]);
        let bytes =
            if self.has(Quirk::MovesThroughTypedBuffer) { self.b.pointing_to(buffer, Type::I8) } else { buffer };
        self.copy(to, bytes, length, aligns);
        Some(self.lifetime(Spv::LifetimeStop, buffer, count))
    }

    pub(super) fn lifetime(&mut self, opcode: Spv, pointer: Value, size: u64) -> Value {
        if self.types().address_space(self.b.type_of(pointer)) != Some(space::PRIVATE) || !self.b.module.typed_pointers
        {
            return pointer;
        }
        // Only a pointer to bytes may come with a size.
        let (pointer, size) = if self.has(Quirk::SizedLifetimes) {
            (self.b.pointing_to(pointer, Type::I8), u32::try_from(size).unwrap_or(0))
        } else {
            let variable = self.uncast(pointer);
            let is_private = self.types().address_space(self.b.type_of(variable)) == Some(space::PRIVATE);
            (if is_private { variable } else { pointer }, 0)
        };
        let size = self.word(size.into());
        self.core(opcode, Type::VOID, &[pointer, size])
    }
}
