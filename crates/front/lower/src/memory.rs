//! Addresses, loads, stores and atomics.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Align, AtomicOp, Edge, Flags, IntCond, Op, Ordering, Scope, Space, Type, Value, Values};
use lanewise_llvm::{self as llvm, Instruction, RmwOp};

use crate::buffer_pointers::BufferPointer;
use crate::function::Lowering;
use crate::instruction::{Operation, flags_of};
use crate::shape::{Part, repack};

pub fn ordering_of(ordering: llvm::Ordering) -> Ordering {
    match ordering {
        llvm::Ordering::Acquire => Ordering::Acquire,
        llvm::Ordering::Release => Ordering::Release,
        llvm::Ordering::AcqRel => Ordering::AcqRel,
        llvm::Ordering::SeqCst => Ordering::SeqCst,
        _ => Ordering::Relaxed,
    }
}

pub fn atomic_op(op: RmwOp) -> Result<AtomicOp> {
    Ok(match op {
        RmwOp::Xchg => AtomicOp::Swap,
        RmwOp::Max => AtomicOp::SMax,
        RmwOp::Min => AtomicOp::SMin,
        RmwOp::UIncWrap => AtomicOp::IncWrap,
        RmwOp::UDecWrap => AtomicOp::DecWrap,
        _ => AtomicOp::from_name(op.keyword())
            .ok_or_else(|| Diagnostic::unsupported(format!("`atomicrmw {}`", op.keyword())))?,
    })
}

/// What a float atomic does to each lane.
fn float_step(op: AtomicOp) -> Option<Op> {
    match op {
        AtomicOp::FAdd => Some(Op::FAdd),
        AtomicOp::FSub => Some(Op::FSub),
        AtomicOp::FMin => Some(Op::FMin),
        AtomicOp::FMax => Some(Op::FMax),
        _ => None,
    }
}

impl Lowering<'_, '_> {
    pub fn scope(&self, scope: llvm::SyncScope) -> Scope {
        let name = self.module.sync_scope_name(scope);
        match name.strip_suffix(b"-one-as").unwrap_or(name) {
            b"singlethread" => Scope::Item,
            b"wavefront" | b"subgroup" => Scope::Subgroup,
            b"workgroup" => Scope::Group,
            b"agent" | b"device" => Scope::Device,
            _ => Scope::System,
        }
    }

    pub fn access(&mut self, instruction: &Instruction) -> Result<Values> {
        if let Some(pointer) = self.buffer_operand(instruction) {
            return self.access_buffer(instruction, pointer);
        }
        let operands = &instruction.operands[..];
        let ty = instruction.ty;
        let has = |name| {
            !instruction.attachments.0.is_empty()
                && self.module.metadata.attached(&instruction.attachments, name).is_some()
        };
        let flags = flags_of(instruction.flags)
            | Flags::INVARIANT.when(has("invariant.load"))
            | Flags::NON_TEMPORAL.when(has("nontemporal"));
        let unit = self.unit;
        let align = |access: llvm::Access, ty| Align::of(access.align.bytes().unwrap_or_else(|| unit.align(ty)));
        let is_plain = |access: llvm::Access| access.ordering == llvm::Ordering::NotAtomic;
        match instruction.op {
            llvm::Op::Alloca { allocated, align } => {
                let count = operands.first().map_or(Some(1), |&count| self.module.as_int(count));
                let align = align.bytes().unwrap_or_else(|| unit.layout.preferred_align(&self.module.types, allocated));
                let address = match count {
                    Some(count) => self.new_slot(unit.size(allocated).saturating_mul(count), align, ty)?,
                    None => self.variable_array(operands[0], unit.size(allocated), align, ty)?,
                };
                Ok(Values::from_slice(&[address]))
            }
            llvm::Op::Load(access) if is_plain(access) => {
                let pointer = self.get(operands[0])?[0];
                self.load(ty, pointer, align(access, ty), flags)
            }
            llvm::Op::Store(access) if is_plain(access) => {
                let values = self.get(operands[0])?;
                let pointer = self.get(operands[1])?[0];
                let ty = self.type_of(operands[0]);
                self.store(ty, &values, pointer, align(access, ty), flags).map(|()| Values::new())
            }
            llvm::Op::Load(access) => self.atomic(AtomicOp::Load, access, flags, operands, ty),
            llvm::Op::Store(access) => self.atomic(AtomicOp::Store, access, flags, &[operands[1], operands[0]], ty),
            llvm::Op::AtomicRmw(op, access) => match float_step(atomic_op(op)?) {
                Some(step) if self.is_bfloat(ty) || self.module.types.lanes(ty).is_some() => {
                    self.update_by_loop(step, access, operands, ty)
                }
                _ => self.atomic(atomic_op(op)?, access, flags, operands, ty),
            },
            llvm::Op::CmpXchg { access, .. } => {
                let old = self.atomic(AtomicOp::CompareSwap, access, flags, operands, self.type_of(operands[1]))?[0];
                self.with_success(old, operands[1])
            }
            llvm::Op::Fence(ordering, scope) => {
                Ok(self.b.emit(Op::Fence(ordering_of(ordering), self.scope(scope)), Flags::NONE, &[], &[]))
            }
            _ => unreachable!("`{}` is no access", instruction.op.keyword()),
        }
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        access: llvm::Access,
        flags: Flags,
        operands: &[llvm::Value],
        result: llvm::Type,
    ) -> Result<Values> {
        let parts = self.unit.parts(operands.get(1).map_or(result, |&operand| self.type_of(operand)))?;
        if !matches!(parts[..], [part] if part.is_whole() && !part.ty.is_bool()) {
            return Err(Diagnostic::unsupported("an atomic operation on a vector, or on other than 8 to 64 bits"));
        }
        let args = operands.iter().map(|&operand| Ok(self.get(operand)?[0])).collect::<Result<Values>>()?;
        let op = Op::Atomic(op, ordering_of(access.ordering), self.scope(access.scope));
        Ok(self.b.emit(op, flags & Flags::VOLATILE, &args, &self.unit.types(result)?))
    }

    /// The two results of a `cmpxchg`.
    pub fn with_success(&mut self, old: Value, expected: llvm::Value) -> Result<Values> {
        let expected = self.get(expected)?[0];
        Ok(Values::from_slice(&[old, self.b.icmp(IntCond::Eq, old, expected)]))
    }

    /// An atomic update of floats that `kir` has no one type for.
    fn update_by_loop(
        &mut self,
        step: Op,
        access: llvm::Access,
        operands: &[llvm::Value],
        ty: llvm::Type,
    ) -> Result<Values> {
        let parts = self.unit.parts(ty)?;
        let whole = Type::int(parts.iter().map(|part| part.bits).sum())
            .ok_or_else(|| Diagnostic::unsupported("an atomic operation on other than 8 to 64 bits"))?;
        let pointer = self.get(operands[0])?[0];
        let amounts = self.get(operands[1])?;
        let scope = self.scope(access.scope);
        let first =
            self.b.emit(Op::Atomic(AtomicOp::Load, Ordering::Relaxed, scope), Flags::NONE, &[pointer], &[whole]);
        let (header, seen) = self.b.new_block(&[whole]);
        self.b.jump(header, &first);
        self.b.block = header;
        let old = repack(&mut self.b, &seen, &[Part::whole(whole)], &parts);
        let lanes = old.iter().zip(amounts);
        let new: Values = lanes.map(|(&old, amount)| self.float_operation(step, Flags::NONE, &[old, amount])).collect();
        let new = repack(&mut self.b, &new, &parts, &[Part::whole(whole)])[0];
        let swap = Op::Atomic(AtomicOp::CompareSwap, ordering_of(access.ordering), scope);
        let found = self.b.emit(swap, Flags::NONE, &[pointer, seen[0], new], &[whole]);
        let failed = self.b.icmp(IntCond::Ne, found[0], seen[0]);
        let exit = self.b.func.add_block();
        self.b.branch(failed, Edge::new(header, &found), exit);
        self.b.block = exit;
        Ok(old)
    }

    /// The flags of a load through `pointer`.
    pub fn load_flags(&self, pointer: Value, flags: Flags) -> Flags {
        flags
            | Flags::INVARIANT.when(self.b.ty(pointer).space() == Some(Space::Constant) && !flags.has(Flags::VOLATILE))
    }

    fn inside(&mut self, pointer: Value, offset: u64) -> Value {
        let offset = self.b.constant(self.b.ty(pointer).as_int(), offset);
        self.b.op_with(Op::PtrAdd, Flags::INBOUNDS, &[pointer, offset])
    }

    pub fn load(&mut self, ty: llvm::Type, pointer: Value, align: Align, flags: Flags) -> Result<Values> {
        let flags = self.load_flags(pointer, flags);
        let mut results = Values::new();
        for leaf in self.unit.leaves(ty)? {
            let mut stored = Values::new();
            for run in &leaf.runs {
                let address = self.inside(pointer, run.offset);
                stored.extend(self.b.load_many(run.ty, run.count, address, align.at(run.offset), flags));
            }
            results.extend(repack(&mut self.b, &stored, &leaf.stored(), &leaf.parts));
        }
        Ok(results)
    }

    pub fn store(
        &mut self,
        ty: llvm::Type,
        mut values: &[Value],
        pointer: Value,
        align: Align,
        flags: Flags,
    ) -> Result<()> {
        for leaf in self.unit.leaves(ty)? {
            let own;
            (own, values) = values.split_at(leaf.parts.len());
            let mut stored = repack(&mut self.b, own, &leaf.parts, &leaf.stored()).into_iter();
            for run in &leaf.runs {
                let address = self.inside(pointer, run.offset);
                let values = stored.by_ref().take(run.count);
                self.b.store_many(address, &values.collect::<Values>(), align.at(run.offset), flags);
            }
        }
        Ok(())
    }

    /// `getelementptr`
    pub fn element_address(&mut self, source: llvm::Type, operation: Operation) -> Result<Values> {
        let module = self.module;
        let unit = self.unit;
        let operands = operation.operands;
        let in_bounds = operation.flags.has(llvm::Flags::INBOUNDS);
        // For each index: its parts, and the bytes of one step or else the offset of the field that it names.
        let mut steps = Vec::new();
        let mut ty = source;
        for (position, &index) in operands[1..].iter().enumerate() {
            let parts = self.lane_parts(self.type_of(index))?;
            let is_field = position > 0 && module.types.as_struct(ty).is_some();
            let field = index.as_const().and_then(|index| module.constants.as_splat_int(index)).filter(|_| is_field);
            let offset = field.map(|field| unit.layout.offset(&module.types, ty, field));
            if position > 0 {
                let element = module.types.element(ty, field.unwrap_or(0));
                ty = element.ok_or_else(|| Diagnostic::invalid("an index into a type that has no elements"))?;
            }
            steps.push((parts, unit.size(ty), offset));
        }
        let buffer_pointer = unit.buffer_pointer(operation.ty);
        if buffer_pointer == Some(BufferPointer::Resource) {
            return Err(Diagnostic::invalid("an index from a pointer of address space 8, which has no offset"));
        }
        // The first part of a pointer into a buffer is an integer offset.
        let advance = |this: &mut Self, pointer: Value, bytes: Value| match buffer_pointer {
            Some(_) => this.b.add(pointer, bytes),
            None => this.b.op_with(Op::PtrAdd, Flags::INBOUNDS.when(in_bounds), &[pointer, bytes]),
        };
        self.lanewise(operands, |this, lane| {
            let mut pointer = lane[0][0];
            let mut fixed = 0u64;
            let int = this.b.ty(pointer).as_int();

            for ((parts, size, field), index) in steps.iter().zip(&lane[1..]) {
                let index = this.index(index, parts, int, true);
                match field.or_else(|| Some(this.b.func.as_const(index)?.wrapping_mul(*size))) {
                    Some(bytes) => fixed = fixed.wrapping_add(bytes),
                    None => {
                        let size = this.b.constant(int, *size);
                        let bytes = this.b.op_with(Op::Mul, Flags::NSW.when(in_bounds), &[index, size]);
                        pointer = advance(this, pointer, bytes);
                    }
                }
            }
            let fixed = this.b.constant(int, fixed);
            Ok([advance(this, pointer, fixed)].into_iter().chain(lane[0][1..].iter().copied()).collect())
        })
    }
}

impl Lowering<'_, '_> {
    /// The slot's true size is chosen after optimisation. Until then nothing is outside it.
    fn variable_array(&mut self, count: llvm::Value, each: u64, align: u64, pointer: llvm::Type) -> Result<Value> {
        const MOST_BYTES: u64 = 1 << 30;
        let Some(mark) = self.program.options.mark_variable_array else {
            return Err(Diagnostic::unsupported("an array whose length is not a constant"));
        };
        let address = self.new_slot(MOST_BYTES, align.max(4), pointer)?;
        let count = self.get(count)?[0];
        let bytes = lanewise_library::build(&mut self.b, |site| {
            let most = site.constant(Type::I64, MOST_BYTES);
            let count = site.num(count).resize(Type::I64, false).umin(most);
            let each = site.constant(Type::I64, each.min(MOST_BYTES));
            (count * each).umin(most).resize(Type::I32, false).value
        });
        mark(&mut self.b, address, bytes);
        Ok(address)
    }
}
