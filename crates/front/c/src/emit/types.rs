//! C's types as LLVM's, and how they are passed to functions.

use std::rc::Rc;

use lanewise_llvm::{self as llvm, Attribute, AttributeList, AttributeSet};

use super::Emitter;
use crate::token::Symbol;
use crate::types::{Field, Kind, Length, RecordId, RecordKind, Scalar, Ty};

pub struct RecordShape {
    pub ty: llvm::Type,
    /// For each field, its index in `ty`. Bit-fields have none, nor have all but one of a union's fields.
    pub indices: Vec<Option<u32>>,
}

#[derive(Clone, Copy)]
pub enum Passing {
    Value,
    /// A struct of one number or vector, as that. Only scripts do this.
    Unwrapped(Ty),
    /// A struct, by its address.
    Memory,
}

impl Emitter<'_> {
    pub(super) fn size(&self, ty: Ty) -> u64 {
        self.program.types.size(ty).unwrap_or(0)
    }

    fn scalar_type(&mut self, scalar: Scalar) -> llvm::Type {
        match scalar {
            Scalar::Half => llvm::Type::HALF,
            Scalar::Float => llvm::Type::FLOAT,
            Scalar::Double => llvm::Type::DOUBLE,
            Scalar::Int | Scalar::UInt => llvm::Type::I32,
            _ => self.module.types.int(scalar.bits()),
        }
    }

    /// It differs from the type in memory only for `bool`.
    pub(super) fn value_type(&mut self, ty: Ty) -> llvm::Type {
        match ty.id {
            id if id == Ty::BOOL.id => llvm::Type::I1,
            id if id == Ty::VOID.id => llvm::Type::VOID,
            _ => self.memory_type(ty),
        }
    }

    pub(super) fn memory_type(&mut self, ty: Ty) -> llvm::Type {
        match self.program.types.kind(ty) {
            Kind::Void | Kind::Function(_) => llvm::Type::I8,
            Kind::Scalar(scalar) | Kind::Atomic(scalar) => self.scalar_type(scalar),
            Kind::Enum(id) => self.scalar_type(self.program.types.enums[id].scalar),
            Kind::Vector(scalar, lanes) => {
                let lane = self.scalar_type(scalar);
                self.module.types.vector(lane, lanes)
            }
            Kind::Pointer(pointee) => self.module.types.pointer(None, pointee.space.number()),
            Kind::Array(element, length) => {
                let element = self.memory_type(element);
                self.module.types.array(element, if let Length::Fixed(count) = length { count } else { 0 })
            }
            Kind::Record(id) => self.record_shape(id).ty,
            Kind::Handle(handle) => handle.as_target(&mut self.module.types),
        }
    }

    pub(super) fn bytes_type(&mut self, count: u64) -> llvm::Type {
        self.module.types.array(llvm::Type::I8, count)
    }

    /// The struct has padding of its own only where LLVM's would not put its fields right.
    pub(super) fn record_shape(&mut self, id: RecordId) -> Rc<RecordShape> {
        if let Some(known) = &self.records[id] {
            return known.clone();
        }
        let record = &self.program.types.records[id];
        let size = record.size.unwrap_or(0);
        let mut members: Vec<(usize, &Field)> =
            record.fields.iter().enumerate().filter(|(_, field)| field.bits.is_none()).collect();
        let has_bit_fields = members.len() < record.fields.len();
        if record.kind == RecordKind::Union {
            let bulk = |(_, field): &(usize, &Field)| (self.program.types.align(field.ty), self.size(field.ty));
            members = members.into_iter().rev().max_by_key(bulk).into_iter().collect();
        }
        let types: Vec<llvm::Type> = members.iter().map(|(_, field)| self.memory_type(field.ty)).collect();
        let aligns: Vec<u64> = types.iter().map(|&ty| self.layout.align(&self.module.types, ty)).collect();
        let is_misaligned = |(&(_, field), &align): (&(usize, &Field), &u64)| {
            !field.offset.is_multiple_of(align) || align > record.align
        };
        let is_packed = members.iter().zip(&aligns).any(is_misaligned);
        // A copy of the struct need not keep what is mere padding to LLVM.
        let has_hidden_data = has_bit_fields || record.kind == RecordKind::Union;
        let natural =
            |end: u64, align: u64| if is_packed || has_hidden_data { end } else { end.next_multiple_of(align) };

        let mut fields = Vec::new();
        let mut indices = vec![None; record.fields.len()];
        let mut end = 0;
        for ((&(index, field), &ty), &align) in members.iter().zip(&types).zip(&aligns) {
            if natural(end, align) < field.offset {
                fields.push(self.bytes_type(field.offset - end));
            }
            indices[index] = Some(fields.len() as u32);
            fields.push(ty);
            end = field.offset + self.size(field.ty);
        }
        if natural(end, aligns.into_iter().max().unwrap_or(1)) < size {
            fields.push(self.bytes_type(size - end));
        }

        let keyword = if record.kind == RecordKind::Union { "union" } else { "struct" };
        let name = if record.name() == Symbol::EMPTY { "anon" } else { self.unit.name(record.name()) };
        let ty = self.module.types.declare_struct(format!("{keyword}.{name}").into());
        self.module.types.define_struct(ty, fields, is_packed);
        self.records[id].insert(Rc::new(RecordShape { ty, indices })).clone()
    }

    pub(super) fn passing(&self, ty: Ty) -> Passing {
        let types = &self.program.types;
        if !types.is_aggregate(ty) {
            return Passing::Value;
        }
        let mut inner = ty;
        while !self.is_opencl() && types.size(inner) == types.size(ty) {
            inner = match (types.kind(inner), types.record(inner).map(|record| &record.fields[..])) {
                (_, Some([only @ Field { bits: None, .. }])) => only.ty,
                (Kind::Array(element, Length::Fixed(1)), _) => element,
                (Kind::Scalar(Scalar::Bool), _) => Ty::of(Scalar::UChar),
                (Kind::Scalar(_) | Kind::Enum(_) | Kind::Vector(..), _) => {
                    return Passing::Unwrapped(inner.unqualified());
                }
                _ => break,
            };
        }
        Passing::Memory
    }

    fn extension(&self, ty: Ty) -> AttributeSet {
        let small = self.program.types.integer(ty).filter(|scalar| scalar.bits() < 32);
        AttributeSet(
            small
                .map(|scalar| Attribute::Flag(if scalar.is_signed() { "signext" } else { "zeroext" }))
                .into_iter()
                .collect(),
        )
    }

    /// `kind` is `byval` or `sret`.
    fn in_memory(&mut self, kind: &'static str, ty: Ty) -> (llvm::Type, AttributeSet) {
        let attributes =
            vec![Attribute::Type(kind, self.memory_type(ty)), Attribute::Int("align", self.program.types.align(ty))];
        (llvm::Type::PTR, AttributeSet(attributes))
    }

    pub(super) fn parameter(&mut self, ty: Ty) -> (llvm::Type, AttributeSet) {
        match self.passing(ty) {
            Passing::Value => (self.value_type(ty), self.extension(ty)),
            Passing::Unwrapped(inner) => (self.value_type(inner), AttributeSet::default()),
            Passing::Memory => self.in_memory("byval", ty),
        }
    }

    /// The LLVM type of a function, and the attributes that its calls repeat.
    pub(super) fn interface(&mut self, function: Ty) -> (llvm::Type, AttributeList) {
        let signature = self.program.types.signature(function).expect("it is a function");
        let mut parameters = Vec::new();
        let (result, result_attributes) = match self.passing(signature.result) {
            Passing::Memory => {
                parameters.push(self.in_memory("sret", signature.result));
                (llvm::Type::VOID, AttributeSet::default())
            }
            _ => self.parameter(signature.result),
        };
        parameters.extend(signature.parameters.iter().map(|&ty| self.parameter(ty)));
        let (parameters, sets) = parameters.into_iter().unzip();
        let kind = llvm::TypeKind::Function(llvm::Signature { result, parameters, variadic: signature.is_variadic });
        (
            self.module.types.intern(kind),
            AttributeList { result: result_attributes, parameters: sets, ..Default::default() },
        )
    }
}
