//! The addresses of objects, and loads and stores: of whole objects, of bit-fields and of a vector's components.

use lanewise_llvm::{self as llvm, Align, BinaryOp, CastOp, Flags, Op, Value};

use super::Form;
use super::function::Body;
use crate::tree::{Expr, ExprId, ExprKind, Picks, Storage};
use crate::types::{BitRange, Kind, Ty};

#[derive(Clone, Copy)]
pub struct Address {
    pub pointer: Value,
    /// In bytes.
    pub align: u64,
}

#[derive(Clone, Copy)]
enum Part {
    Whole,
    Bits(BitRange),
    /// Of a vector of this type.
    Lanes(Ty, Picks),
    Lane(Ty, Value),
}

/// What an expression names, once its address has been worked out.
#[derive(Clone, Copy)]
pub struct Place {
    address: Address,
    ty: Ty,
    part: Part,
}

/// The alignment `offset` bytes after something that has `align`.
fn align_after(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

fn volatility(ty: Ty) -> Flags {
    Flags::VOLATILE.when(ty.is_volatile())
}

impl Body<'_, '_> {
    /// Of a place that is a whole object, or of a value that is an aggregate.
    pub fn address(&mut self, id: ExprId) -> Address {
        let Expr { kind, ty, at, .. } = self.program[id];
        match kind {
            ExprKind::Variable(variable) | ExprKind::Literal(variable) => {
                let declared = &self.program.variables[variable];
                if declared.storage != Storage::Automatic {
                    let global = self.e.variable(variable);
                    return Address {
                        pointer: self.e.module[global].address.into(),
                        align: self.e.variable_align(declared),
                    };
                }
                if matches!(kind, ExprKind::Literal(_)) {
                    self.declare(variable);
                }
                self.slot(variable)
            }
            ExprKind::String(string) => {
                Address { pointer: self.e.string(string).into(), align: self.program.types.align(ty) }
            }
            ExprKind::Function(function) => {
                let global = self.e.function(function, Form::Callable);
                Address { pointer: self.e.module[global].address.into(), align: 1 }
            }
            ExprKind::Dereference(pointer) => self.pointee(pointer),
            ExprKind::Member(whole, index) => {
                let start = self.address(whole);
                self.at = at;
                self.part_address(start, self.program[whole].ty, index.into())
            }
            _ => self.aggregate(id),
        }
    }

    /// What a pointer points to. Where it is plainly taken from an object, that object's alignment counts.
    pub fn pointee(&mut self, pointer: ExprId) -> Address {
        let types = &self.program.types;
        let Expr { kind, ty, at, .. } = self.program[pointer];
        let pointee = types.pointee(ty).expect("it is a pointer");
        match kind {
            ExprKind::Address(place) => self.address(place),
            ExprKind::Offset(base, index) => {
                let start = self.pointee(base);
                let steps = self.value(index);
                let element = types.fixed_part(pointee);
                let stride =
                    types.size(element).unwrap_or(1).wrapping_mul(self.program.number(index).unwrap_or(1) as u64);
                let align = align_after(start.align, stride);
                self.at = at;
                let array = match self.program[base].kind {
                    ExprKind::Address(array) if self.program[array].ty.id != pointee.id => Some(self.program[array].ty),
                    _ => None,
                };
                let pointer = match array.filter(|&array| types.size(array).is_some()) {
                    Some(array) => self.element_pointer(array, start.pointer, steps),
                    None => {
                        let element = self.e.memory_type(element);
                        self.b().gep(element, start.pointer, &[steps])
                    }
                };
                Address { pointer, align }
            }
            _ => Address { pointer: self.value(pointer), align: types.align(pointee) },
        }
    }

    fn element_pointer(&mut self, array: Ty, start: Value, index: Value) -> Value {
        let array = self.e.memory_type(array);
        let zero = self.e.module.int(llvm::Type::I64, 0).into();
        self.b().gep(array, start, &[zero, index])
    }

    /// Of an element or a field. A bit-field's is that of its first byte.
    pub fn part_address(&mut self, whole: Address, ty: Ty, index: u64) -> Address {
        let (_, offset) = self.program.part(ty, index);
        let pointer = match self.program.types.kind(ty) {
            Kind::Record(id) => {
                let shape = self.e.record_shape(id);
                let mut b = self.b();
                match shape.indices[index as usize] {
                    Some(slot) => {
                        let indices = [0, slot.into()].map(|index| b.int(llvm::Type::I32, index));
                        b.gep(shape.ty, whole.pointer, &indices)
                    }
                    None if offset == 0 => whole.pointer,
                    None => {
                        let offset = b.int(llvm::Type::I64, offset as i64);
                        b.gep(llvm::Type::I8, whole.pointer, &[offset])
                    }
                }
            }
            _ => {
                let index = self.e.module.int(llvm::Type::I64, index as i64).into();
                self.element_pointer(ty, whole.pointer, index)
            }
        };
        Address { pointer, align: align_after(whole.align, offset) }
    }

    pub fn part_place(&mut self, whole: Address, ty: Ty, index: u64) -> Place {
        let bits = self.program.types.record(ty).and_then(|record| record.fields[index as usize].bits);
        let address = self.part_address(whole, ty, index);
        Place { address, ty: self.program.part(ty, index).0, part: bits.map_or(Part::Whole, Part::Bits) }
    }

    pub fn place(&mut self, id: ExprId) -> Place {
        let Expr { kind, ty, .. } = self.program[id];
        let (address, part) = match kind {
            ExprKind::Swizzle(vector, picks) => (self.address(vector), Part::Lanes(self.program[vector].ty, picks)),
            ExprKind::Lane(vector, index) => {
                (self.address(vector), Part::Lane(self.program[vector].ty, self.value(index)))
            }
            _ => (self.address(id), self.program.bit_field(id).map_or(Part::Whole, Part::Bits)),
        };
        Place { address, ty, part }
    }

    fn load_as(&mut self, stored: llvm::Type, from: Address, ty: Ty) -> Value {
        let mut b = self.b();
        let value = b.load(stored, from.pointer, Align::from_bytes(from.align));
        b.flag(value, volatility(ty))
    }

    fn store_as_is(&mut self, value: Value, to: Address, ty: Ty) {
        let mut b = self.b();
        let store = b.store(value, to.pointer, Align::from_bytes(to.align));
        b.flag(store, volatility(ty));
    }

    /// A vector of three is loaded and stored as one of four, so that neighbours in an array leave no gaps.
    pub fn load(&mut self, from: Address, ty: Ty) -> Value {
        if let Some((scalar, 3)) = self.program.types.vector(ty) {
            let lane = self.e.memory_type(Ty::of(scalar));
            let four = self.e.module.types.vector(lane, 4);
            let value = self.load_as(four, from, ty);
            return self.resize_vector(value, 3);
        }
        let stored = self.e.memory_type(ty);
        let value = self.load_as(stored, from, ty);
        if ty.id == Ty::BOOL.id { self.b().cast(CastOp::Trunc, value, llvm::Type::I1) } else { value }
    }

    pub fn store(&mut self, value: Value, to: Address, ty: Ty) {
        let value = match self.program.types.vector(ty) {
            Some((_, 3)) => self.resize_vector(value, 4),
            _ if ty.id == Ty::BOOL.id => self.b().cast(CastOp::ZExt, value, llvm::Type::I8),
            _ => value,
        };
        self.store_as_is(value, to, ty);
    }

    pub fn read(&mut self, Place { address, ty, part }: Place) -> Value {
        match part {
            Part::Whole => self.load(address, ty),
            Part::Bits(range) => {
                let stored = self.e.module.types.int(8 * range.bytes());
                let bytes = self.load_as(stored, address, ty);
                self.extract_bits(bytes, range, ty)
            }
            Part::Lanes(vector, picks) => {
                let whole = self.load_vector(address, vector);
                self.swizzle(whole, picks, ty)
            }
            Part::Lane(vector, index) => {
                let whole = self.load_vector(address, vector);
                self.b().op(Op::ExtractElement, &[whole, index])
            }
        }
    }

    fn load_vector(&mut self, from: Address, ty: Ty) -> Value {
        let stored = self.e.memory_type(ty);
        self.load_as(stored, from, ty)
    }

    /// Returns what the place holds afterwards, which a bit-field may have cut.
    pub fn write(&mut self, value: Value, Place { address, ty, part }: Place) -> Value {
        match part {
            Part::Whole => self.store(value, address, ty),
            Part::Bits(range) => {
                let stored = self.e.module.types.int(8 * range.bytes());
                let old = self.load_as(stored, address, ty);
                let new = self.insert_bits(old, range, value);
                self.store_as_is(new, address, ty);
                return self.extract_bits(new, range, ty);
            }
            Part::Lanes(vector, picks) => {
                let old = self.load_vector(address, vector);
                let new = self.insert_lanes(old, picks, value);
                self.store_as_is(new, address, vector);
            }
            Part::Lane(vector, index) => {
                let old = self.load_vector(address, vector);
                let new = self.b().op(Op::InsertElement, &[old, value, index]);
                self.store_as_is(new, address, vector);
            }
        }
        value
    }

    fn extract_bits(&mut self, bytes: Value, range: BitRange, ty: Ty) -> Value {
        let is_signed = self.program.types.scalar(ty).is_some_and(|scalar| scalar.is_signed());
        let to = self.e.value_type(ty);
        let unused = 8 * range.bytes() - range.width;
        let mut b = self.b();
        let at_top = b.binary_with(BinaryOp::Shl, bytes, (unused - range.start).into());
        let field = b.binary_with(if is_signed { BinaryOp::AShr } else { BinaryOp::LShr }, at_top, unused.into());
        b.resize(field, to, is_signed)
    }

    fn insert_bits(&mut self, bytes: Value, range: BitRange, value: Value) -> Value {
        let unused = 8 * range.bytes() - range.width;
        let mut b = self.b();
        let stored = b.type_of(bytes);
        let ones = b.int(stored, -1);
        let [field, mask] = [value, ones].map(|bits| {
            let bits = b.resize(bits, stored, false);
            let at_top = b.binary_with(BinaryOp::Shl, bits, unused.into());
            b.binary_with(BinaryOp::LShr, at_top, (unused - range.start).into())
        });
        let others = b.binary(BinaryOp::Xor, mask, ones);
        let kept = b.binary(BinaryOp::And, bytes, others);
        b.binary(BinaryOp::Or, kept, field)
    }

    fn bytes_operand(&mut self, ty: Ty) -> Value {
        self.e.module.int(llvm::Type::I64, self.e.size(ty) as i64).into()
    }

    /// `ty` is volatile if either side is.
    pub fn copy(&mut self, to: Address, from: Address, ty: Ty) {
        let bytes = self.bytes_operand(ty);
        self.memory_intrinsic("memcpy", to, from, bytes, volatility(ty));
    }

    pub fn clear(&mut self, to: Address, ty: Ty) {
        let bytes = self.bytes_operand(ty);
        self.clear_bytes(to, bytes);
    }

    pub fn clear_bytes(&mut self, to: Address, bytes: Value) {
        let zero = self.e.module.int(llvm::Type::I8, 0).into();
        self.memory_intrinsic("memset", to, Address { pointer: zero, align: 1 }, bytes, Flags::NONE);
    }

    /// For `memset`, the pointer of `from` is the byte.
    pub fn memory_intrinsic(&mut self, name: &str, to: Address, from: Address, bytes: Value, flags: Flags) {
        let mut b = self.b();
        let pointers = [to, from].map(|side| b.type_of(side.pointer));
        let overloads: Vec<_> =
            pointers.into_iter().filter(|&ty| ty != llvm::Type::I8).chain([llvm::Type::I64]).collect();
        let is_volatile = b.int(llvm::Type::I1, flags.has(Flags::VOLATILE).into());
        let call = b.intrinsic(name, &overloads, llvm::Type::VOID, &[to.pointer, from.pointer, bytes, is_volatile]);
        let aligned = |side: &Address| llvm::AttributeSet(vec![llvm::Attribute::Int("align", side.align)]);
        let parameters = [to, from].iter().take(overloads.len() - 1).map(aligned).collect();
        self.set_call_attributes(call, llvm::AttributeList { parameters, ..Default::default() });
    }
}
