//! Device enqueue as the functions that clang calls for it.

use super::*;

impl Reader<'_> {
    pub(super) fn enqueue(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        if let Some(function) = table::left(&table::KERNEL_QUERIES, opcode)
            && let [range @ .., invoke, literal, _, _] = arguments
        {
            let block = [self.generic_bytes(*invoke), self.generic_bytes(*literal)];
            return Some(self.builtin(function, ty, &[range, &block].concat(), "s", &[]));
        }
        if opcode != Spv::EnqueueKernel {
            return None;
        }
        let &[queue, flags, range, count, waits, event, invoke, literal, _, _, ref sizes @ ..] = arguments else {
            return None;
        };
        let is_null = |value: Value| value.as_const().is_some_and(|constant| self.module.constants.is_zero(constant));
        let has_events = !(is_null(count) && is_null(waits) && is_null(event));
        let mut operands = [queue, flags, range, count, waits, event][..if has_events { 6 } else { 3 }].to_vec();
        operands.extend([self.generic_bytes(invoke), self.generic_bytes(literal)]);
        if let Some(&first) = sizes.first() {
            operands.extend([self.word(sizes.len() as u32), first]);
        }
        let form = match (sizes.is_empty(), has_events) {
            (true, false) => "basic",
            (true, true) => "basic_events",
            (false, false) => "varargs",
            (false, true) => "events_varargs",
        };
        Some(self.builtin(&format!("__enqueue_kernel_{form}"), ty, &operands, "s", &[]))
    }

    fn generic_bytes(&mut self, pointer: Value) -> Value {
        let bytes = self.module.pointer_to(Type::I8, space::GENERIC);
        let space = self.module.types.address_space(self.type_of(pointer));
        let cast = if space == Some(space::GENERIC) { CastOp::Bitcast } else { CastOp::AddrSpaceCast };
        match pointer {
            Value::Const(constant) if self.type_of(pointer) != bytes && space.is_some() => {
                self.module.expression(Op::Cast(cast), Flags::NONE, bytes, &[constant]).into()
            }
            _ => self.b().cast(cast, pointer, bytes),
        }
    }

    pub(super) fn range(&mut self, ty: Type, destination: Option<Value>, sizes: [Value; 3]) -> Value {
        let dimensions = self.module.types.element_count(self.type_of(sizes[0]));
        if self.environment == Environment::Friendly {
            let name = format!("__spirv_BuildNDRange_{}D", dimensions.unwrap_or(1));
            let [offset, global, local] = sizes;
            let place = destination.unwrap_or_else(|| self.temporary(ty, ""));
            self.builtin(&name, Type::VOID, &[place, global, local, offset], "s", &["sret"]);
            return self.b().load(ty, place, Align::NONE);
        }
        let pass = |value: Value| {
            let Some(_) = dimensions else { return value };
            let ty = self.type_of(value);
            let zero = self.word(0);
            let place = self.temporary(ty, "");
            self.b().store(value, place, Align::NONE);
            self.b().gep(ty, place, &[zero, zero])
        };
        let sizes = sizes.map(pass);
        let place = destination.unwrap_or_else(|| self.temporary(ty, ""));
        self.builtin(
            &format!("ndrange_{}D", dimensions.unwrap_or(1)),
            Type::VOID,
            &[&[place], &sizes[..]].concat(),
            "sK",
            &["sret"],
        );
        self.b().load(ty, place, Align::NONE)
    }
}
