//! The first values of automatic variables.

use lanewise_llvm::{self as llvm, Align, BinaryOp, Op};

use super::function::Body;
use super::places::Address;
use crate::constant::Data;
use crate::tree::{ExprId, Initializer, VariableId};
use crate::types::{Kind, Length, Qualifiers, RecordKind, Ty};

/// Constant data with up to this many values that are not zero is stored; more is copied from a table.
const STORED_VALUES: usize = 6;

/// How many values are not zero, if that is at most `most`.
fn count_up_to(data: &Data, most: usize) -> Option<usize> {
    match data {
        Data::Parts(parts) => parts.values().try_fold(0, |sum, part| Some(sum + count_up_to(part, most - sum)?)),
        _ if data.is_zero() => Some(0),
        _ => (most > 0).then_some(1),
    }
}

impl Body<'_, '_> {
    pub fn declare(&mut self, id: VariableId) {
        let variable = &self.program.variables[id];
        let ty = variable.ty;
        if let Some(count) = variable.count {
            return self.make_room(id, count);
        }
        let slot = self.slot(id);
        let is_aggregate = self.program.types.is_aggregate(ty);
        match (&variable.data, &variable.initializer) {
            (Some(data), _)
                if is_aggregate
                    && (self.e.size(ty) <= 32 || count_up_to(data, STORED_VALUES).is_none())
                    && !data.is_zero() =>
            {
                let value = self.e.constant(ty, data, variable.at);
                let name = format!("__const.{}.{}", self.name, self.e.unit.name(variable.name));
                let table = self.e.private_constant(&name, value, slot.align);
                self.copy(slot, Address { pointer: self.e.module[table].address.into(), ..slot }, ty);
            }
            (Some(data), _) if is_aggregate => {
                self.clear(slot, ty);
                self.store_data(data, slot, ty);
            }
            (Some(data), _) => {
                let value = self.constant_value(data, ty);
                self.store(value, slot, ty);
            }
            (_, Some(initializer)) => {
                if !self.covers(initializer, ty) {
                    self.clear(slot, ty);
                }
                self.initialize(initializer, slot, ty);
            }
            _ if self.e.is_opencl() => {}
            _ if is_aggregate => self.clear(slot, ty),
            _ => {
                let zero = self.e.value_type(ty);
                let zero = self.e.module.zero(zero).into();
                self.store(zero, slot, ty);
            }
        }
    }

    /// For an array of variable size. The room lasts until the function returns.
    fn make_room(&mut self, id: VariableId, count: ExprId) {
        let variable = &self.program.variables[id];
        let element = self.program.types.fixed_part(variable.ty);
        let align = self.e.variable_align(variable);
        let op = Op::Alloca { allocated: self.e.memory_type(element), align: Align::from_bytes(align) };
        let count = self.value(count);
        let size = self.e.size(element);
        let name = self.e.unit.name(variable.name);
        let mut b = self.b();
        let pointer = b.typed(op, llvm::Type::PTR, &[count]);
        let slot = Address { pointer: b.name(pointer, name), align };
        let bytes = b.binary_with(BinaryOp::Mul, count, size as i64);
        self.clear_bytes(slot, bytes);
        self.slots.insert(id, slot);
    }

    /// Stores the values of an aggregate that are not zero.
    fn store_data(&mut self, data: &Data, whole: Address, ty: Ty) {
        let Data::Parts(parts) = data else { return };
        for (&index, part) in parts.iter().filter(|(_, part)| !part.is_zero()) {
            let (part_type, _) = self.program.part(ty, index);
            if self.program.types.is_aggregate(part_type) {
                let address = self.part_address(whole, ty, index);
                self.store_data(part, address, part_type);
            } else {
                let value = self.constant_value(part, part_type);
                let place = self.part_place(whole, ty, index);
                self.write(value, place);
            }
        }
    }

    /// Whether an initialiser leaves nothing to be zero. Bit-fields share their bytes, so those are cleared first.
    fn covers(&self, initializer: &Initializer, ty: Ty) -> bool {
        let Initializer::Parts(parts) = initializer else { return true };
        let count = match (self.program.types.kind(ty), self.program.types.record(ty)) {
            (Kind::Array(_, Length::Fixed(count)), _) => count,
            (_, Some(record))
                if record.kind == RecordKind::Struct && record.fields.iter().all(|field| field.bits.is_none()) =>
            {
                record.fields.len() as u64
            }
            _ => return false,
        };
        parts.len() as u64 == count
            && parts.iter().all(|(&index, part)| self.covers(part, self.program.part(ty, index).0))
    }

    fn initialize(&mut self, initializer: &Initializer, to: Address, ty: Ty) {
        let parts = match initializer {
            Initializer::Value(value) => return self.evaluate_into(*value, to, ty),
            Initializer::Parts(parts) => parts,
        };
        for (&index, part) in parts {
            let (part_type, _) = self.program.part(ty, index);
            match *part {
                Initializer::Value(value) if !self.program.types.is_aggregate(part_type) => {
                    let value = self.value(value);
                    let place = self.part_place(to, ty, index);
                    self.write(value, place);
                }
                _ => {
                    let address = self.part_address(to, ty, index);
                    self.initialize(part, address, part_type);
                }
            }
        }
    }

    /// Puts a value into private memory of the type `ty`, which it does not depend on.
    pub fn evaluate_into(&mut self, id: ExprId, to: Address, ty: Ty) {
        let at = self.at;
        if !self.program.types.is_aggregate(ty) {
            let value = self.value(id);
            self.at = at;
            return self.store(value, to, ty);
        }
        let from = self.aggregate(id);
        self.at = at;
        self.copy(to, from, ty.with(self.volatility_of(id)));
    }

    /// Of the memory that an aggregate is read from.
    pub fn volatility_of(&self, id: ExprId) -> Qualifiers {
        match self.program[id].kind {
            crate::tree::ExprKind::Load(place) => self.program[place].ty.qualifiers & Qualifiers::VOLATILE,
            _ => Qualifiers::empty(),
        }
    }
}
