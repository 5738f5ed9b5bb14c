//! Device enqueue. Needs each block's function and literal to be plain to see through casts.

use super::*;
use crate::table;

impl Rewriter<'_, '_> {
    pub(super) fn enqueue(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        if let Some(instruction) = table::right(&table::KERNEL_QUERIES, name)
            && let [range @ .., function, literal] = arguments
        {
            let operands = [range, &self.block(*function, *literal)?].concat();
            return Some(self.core(instruction, self.old.ty, &operands));
        }
        let has_events = name.strip_prefix("__enqueue_kernel_")?.contains("events");
        let (head, rest) = arguments.split_at_checked(if has_events { 6 } else { 3 })?;
        let mut operands = head.to_vec();
        if !has_events {
            let event = if self.has(Quirk::TypedPointers) {
                OpenClType::DeviceEvent.as_pointer(&mut self.b.module.types)
            } else {
                OpenClType::DeviceEvent.as_target(&mut self.b.module.types)
            };
            let list = self.b.module.pointer_to(event, space::GENERIC);
            let none = self.b.module.zero(list).into();
            operands.extend([self.word(0), none, none]);
        }
        operands.extend(self.block(*rest.first()?, *rest.get(1)?)?);
        if let &[_, _, count, sizes] = rest {
            let size_type = self.types().pointee(self.b.type_of(sizes)).unwrap_or_else(|| self.size_type());
            for index in 0..self.b.module.as_int(count).filter(|&count| count < 1 << 12)? {
                let index = self.word(index as i64);
                operands.push(self.b.op(Op::gep(size_type), &[sizes, index]));
            }
        }
        Some(self.core(Spv::EnqueueKernel, self.old.ty, &operands))
    }

    /// The function of a block, its literal, and the literal's size and alignment.
    fn block(&mut self, function: Value, literal: Value) -> Option<[Value; 4]> {
        let function = self.b.module[self.b.module.global_behind(self.uncast(function).as_const()?)?].address.into();
        let ty = self.held_type(literal)?;
        let size = self.layout.store_size(self.types(), ty);
        let align = self.layout.preferred_align(self.types(), ty);
        Some([function, self.b.pointing_to(literal, Type::I8), self.word(size as i64), self.word(align as i64)])
    }

    pub(super) fn range(&mut self, dimensions: u64, place: Value, arguments: &[Value]) -> Option<Value> {
        let size = self.size_type();
        let ty = if dimensions == 1 {
            self.b.type_of(*arguments.first()?)
        } else {
            self.b.module.types.array(size, dimensions)
        };
        let read = |&value: &Value| match self.types().is_pointer(self.b.type_of(value)) {
            true => {
                let array = self.b.pointing_to(value, ty);
                self.b.load(ty, array, Align::NONE)
            }
            false => value,
        };
        let values: Vec<Value> = arguments.iter().map(read).collect();
        let zero: Value = self.b.module.zero(ty).into();
        let operands = match values[..] {
            [global] => [global, zero, zero],
            [global, local] => [global, local, zero],
            [offset, global, local] => [global, local, offset],
            _ => return None,
        };
        let range = self.core(Spv::BuildNDRange, self.returned_type()?, &operands);
        Some(self.b.store(range, place, Align::NONE))
    }
}
