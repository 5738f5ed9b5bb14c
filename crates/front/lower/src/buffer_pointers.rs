//! AMD's pointers into buffers. One of address space 8 is a resource's four words, and one of space 7 is an offset and
//! then those. An access through the latter becomes a `raw.buffer` intrinsic.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{AtomicOp, Effects, Flags, Op, Ordering, Scope, Type, Value, Values};
use lanewise_llvm::{self as llvm, Instruction};

use crate::Numbering;
use crate::function::Lowering;
use crate::shape::{Unit, repack};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BufferPointer {
    Resource,
    WithOffset,
}

impl BufferPointer {
    pub fn words(self) -> usize {
        if self == BufferPointer::Resource { 4 } else { 5 }
    }
}

/// In an intrinsic's cache policy.
const VOLATILE: i32 = i32::MIN;

impl Unit<'_> {
    /// For a pointer or a vector of them.
    pub fn buffer_pointer(&self, ty: llvm::Type) -> Option<BufferPointer> {
        match (self.numbering, self.module.types.address_space(self.module.types.scalar(ty))?) {
            (Numbering::Amd, 7) => Some(BufferPointer::WithOffset),
            (Numbering::Amd, 8) => Some(BufferPointer::Resource),
            _ => None,
        }
    }
}

fn atomic_name(op: AtomicOp) -> Option<&'static str> {
    Some(match op {
        AtomicOp::CompareSwap => "cmpswap",
        AtomicOp::IncWrap => "inc",
        AtomicOp::DecWrap => "dec",
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Nand | AtomicOp::FSub => return None,
        _ => op.name(),
    })
}

impl Lowering<'_, '_> {
    /// An `addrspacecast` in which a buffer pointer takes part.
    pub fn cast_buffer_pointer(&mut self, operand: llvm::Value, to: llvm::Type) -> Result<Values> {
        let kinds = [self.type_of(operand), to].map(|ty| self.unit.buffer_pointer(ty));
        if kinds != [Some(BufferPointer::Resource), Some(BufferPointer::WithOffset)] {
            return Err(Diagnostic::unsupported("a cast of a buffer pointer, but from address space 8 to 7"));
        }
        self.lanewise(&[operand], |this, lane| Ok([&[this.b.i32(0)], lane[0]].concat().into()))
    }

    fn buffer_intrinsic(&mut self, name: &str, data: &[Value], place: Place, results: &[Type]) -> Values {
        let offset = self.b.add_const(place.pointer[0], place.extra);
        let controls = [offset, self.b.i32(0), self.b.i32(place.policy)];
        let effects = if name == "load" && place.policy == 0 { Effects::Reads } else { Effects::Writes };
        let op = self.b.func.intrinsic(&format!("llvm.amdgcn.raw.buffer.{name}"), effects);
        self.b.emit(op, Flags::NONE, &[data, &place.pointer[1..], &controls].concat(), results)
    }

    fn load_from_buffer(&mut self, ty: llvm::Type, start: Place) -> Result<Values> {
        let mut results = Values::new();
        for leaf in self.unit.leaves(ty)? {
            let mut stored = Values::new();
            for run in &leaf.runs {
                let place = Place { extra: run.offset, ..start };
                stored.extend(self.buffer_intrinsic("load", &[], place, &vec![run.ty; run.count]));
            }
            results.extend(repack(&mut self.b, &stored, &leaf.stored(), &leaf.parts));
        }
        Ok(results)
    }

    fn store_to_buffer(&mut self, value: llvm::Value, start: Place) -> Result<Values> {
        let values = self.get(value)?;
        let mut rest = &values[..];
        for leaf in self.unit.leaves(self.type_of(value))? {
            let own = rest.split_off(..leaf.parts.len()).expect("the leaves hold all the parts");
            let mut stored = repack(&mut self.b, own, &leaf.parts, &leaf.stored()).into_iter();
            for run in &leaf.runs {
                let data: Values = stored.by_ref().take(run.count).collect();
                self.buffer_intrinsic("store", &data, Place { extra: run.offset, ..start }, &[]);
            }
        }
        Ok(Values::new())
    }

    fn update_in_buffer(&mut self, op: AtomicOp, operands: &[llvm::Value], place: Place) -> Result<Values> {
        let name = atomic_name(op)
            .ok_or_else(|| Diagnostic::unsupported(format!("the atomic operation `{}` on a buffer", op.name())))?;
        // The new value comes before the expected one.
        let data = operands.iter().rev().map(|&operand| self.get(operand)).collect::<Result<Vec<_>>>()?.concat();
        let types = self.unit.types(self.type_of(operands[0]))?;
        Ok(self.buffer_intrinsic(&format!("atomic.{name}"), &data, place, &types))
    }

    /// The operand through which `instruction` reaches a buffer, if it does.
    pub fn buffer_operand(&self, instruction: &Instruction) -> Option<llvm::Value> {
        let pointer = match instruction.op {
            llvm::Op::Store(_) => instruction.operands[1],
            llvm::Op::Load(_) | llvm::Op::AtomicRmw(..) | llvm::Op::CmpXchg { .. } => instruction.operands[0],
            _ => return None,
        };
        self.unit.buffer_pointer(self.type_of(pointer)).map(|_| pointer)
    }

    pub fn access_buffer(&mut self, instruction: &Instruction, pointer: llvm::Value) -> Result<Values> {
        if self.unit.buffer_pointer(self.type_of(pointer)) != Some(BufferPointer::WithOffset) {
            return Err(Diagnostic::invalid("an access through a pointer of address space 8, which has no offset"));
        }
        let (llvm::Op::Load(access)
        | llvm::Op::Store(access)
        | llvm::Op::AtomicRmw(_, access)
        | llvm::Op::CmpXchg { access, .. }) = instruction.op
        else {
            unreachable!("only these have a buffer operand")
        };
        let is_shared = access.ordering != llvm::Ordering::NotAtomic || instruction.flags.has(llvm::Flags::VOLATILE);
        let pointer = self.get(pointer)?;
        let place = Place { pointer: &pointer, extra: 0, policy: if is_shared { VOLATILE } else { 0 } };
        let operands = &instruction.operands;
        let ordering = crate::memory::ordering_of(access.ordering);
        let scope = self.scope(access.scope);
        self.fence_unless_relaxed(ordering, scope);
        let values = match instruction.op {
            llvm::Op::Load(_) => self.load_from_buffer(instruction.ty, place),
            llvm::Op::Store(_) => self.store_to_buffer(operands[0], place),
            llvm::Op::AtomicRmw(op, _) => self.update_in_buffer(crate::memory::atomic_op(op)?, &operands[1..], place),
            _ => {
                let old = self.update_in_buffer(AtomicOp::CompareSwap, &operands[1..], place)?[0];
                self.with_success(old, operands[1])
            }
        };
        self.fence_unless_relaxed(ordering, scope);
        values
    }

    fn fence_unless_relaxed(&mut self, ordering: Ordering, scope: Scope) {
        if ordering != Ordering::Relaxed {
            self.b.inst(Op::Fence(ordering, scope), Flags::NONE, &[], &[]);
        }
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    pointer: &'a [Value],
    /// Bytes beyond the pointer.
    extra: u64,
    policy: i32,
}
