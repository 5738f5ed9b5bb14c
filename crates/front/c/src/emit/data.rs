//! Constant data as LLVM's constants.

use std::collections::BTreeMap;

use lanewise_base::Diagnostic;
use lanewise_llvm::{self as llvm, CastOp, Const, Constant, Flags, Op};

use super::{Emitter, Form};
use crate::constant::{Base, Data};
use crate::limits;
use crate::sources::Position;
use crate::types::{Kind, Length, RecordId, Ty};

/// An array that is mostly zero is written in pieces once this many elements are left out.
const SPARSE_FROM: u64 = 4096;

/// A constant at an offset, with the bytes that it takes.
struct Piece {
    offset: u64,
    size: u64,
    value: Const,
}

impl Emitter<'_> {
    /// `ty` is an integer, a float or a pointer.
    pub(super) fn number(&mut self, ty: llvm::Type, bits: u128) -> Const {
        let module = &mut self.module;
        match module.types[ty] {
            llvm::TypeKind::Float(_) => module.constants.intern(ty, Constant::Float(bits)),
            llvm::TypeKind::Int(_) => {
                module.constants.int_from_words(&module.types, ty, &[bits as u64, (bits >> 64) as u64], false)
            }
            llvm::TypeKind::Pointer { .. } if bits != 0 => {
                let address = module.int(llvm::Type::I64, bits as i64);
                module.expression(Op::Cast(CastOp::IntToPtr), Flags::NONE, ty, &[address])
            }
            _ => module.zero(ty),
        }
    }

    /// It has the size of `ty`, and that type in memory unless a union or a sparse array is in it.
    pub(super) fn constant(&mut self, ty: Ty, data: &Data, at: Position) -> Const {
        let natural = self.memory_type(ty);
        self.constants_made += 1;
        if self.constants_made > limits::INITIAL_VALUES {
            self.fail(at, Diagnostic::limit(format!("the initialisers have over {} values", limits::INITIAL_VALUES)));
            return self.module.zero(natural);
        }
        match (data, self.program.types.kind(ty)) {
            (Data::Number(_), Kind::Handle(_)) => {
                self.fail(at, Diagnostic::unsupported("a sampler or an event within constant data, or its address"));
                self.module.undef(natural)
            }
            (Data::Number(bits), _) => self.number(natural, *bits),
            (Data::Lanes(lanes), _) => {
                let lane = self.module.types.scalar(natural);
                let lanes = lanes.iter().map(|&bits| self.number(lane, bits)).collect();
                self.module.aggregate(natural, lanes)
            }
            (Data::Address(base, offset), _) => self.address(*base, *offset, natural),
            (Data::Parts(parts), _) if parts.is_empty() => self.module.zero(natural),
            (Data::Parts(parts), Kind::Array(element, Length::Fixed(count))) => self.array(element, count, parts, at),
            (Data::Parts(parts), Kind::Record(id)) => self.record(id, parts, at),
            (Data::Parts(_), _) => unreachable!("only aggregates have parts"),
        }
    }

    fn address(&mut self, base: Base, offset: i64, ty: llvm::Type) -> Const {
        let mut address = match base {
            Base::Variable(id) => {
                let global = self.variable(id);
                self.module[global].address
            }
            Base::Function(id) => {
                let global = self.function(id, Form::Callable);
                self.module[global].address
            }
            Base::String(id) => self.string(id),
        };
        let own = self.module.constants.ty(address);
        if offset != 0 {
            let offset = self.module.int(llvm::Type::I64, offset);
            address = self.module.expression(Op::gep(llvm::Type::I8), Flags::NONE, own, &[address, offset]);
        }
        let cast = if self.module.types.is_pointer(ty) { CastOp::AddrSpaceCast } else { CastOp::PtrToInt };
        if own == ty { address } else { self.module.expression(Op::Cast(cast), Flags::NONE, ty, &[address]) }
    }

    fn array(&mut self, element: Ty, count: u64, parts: &BTreeMap<u64, Data>, at: Position) -> Const {
        let natural = self.memory_type(element);
        let size = self.size(element);
        let values: Vec<(u64, Const)> =
            parts.iter().map(|(&index, part)| (index, self.constant(element, part, at))).collect();
        let is_uniform = values.iter().all(|&(_, value)| self.module.constants.ty(value) == natural);
        if !is_uniform || count - values.len() as u64 > SPARSE_FROM {
            let pieces = values.into_iter().map(|(index, value)| Piece { offset: index * size, size, value });
            return self.in_pieces(pieces.collect(), count * size);
        }
        self.constants_made += count - values.len() as u64;
        let mut elements = vec![self.module.zero(natural); count as usize];
        values.into_iter().for_each(|(index, value)| elements[index as usize] = value);
        let ty = self.module.types.array(natural, count);
        self.module.aggregate(ty, elements)
    }

    fn record(&mut self, id: RecordId, parts: &BTreeMap<u64, Data>, at: Position) -> Const {
        let record = &self.program.types.records[id];
        let shape = self.record_shape(id);
        let field_types = self.module.types.as_struct(shape.ty).map_or(Vec::new(), |body| body.fields.clone());
        let mut natural: Option<Vec<Const>> = Some(field_types.iter().map(|&ty| self.module.zero(ty)).collect());
        let mut pieces = Vec::new();
        let mut packed_bits: BTreeMap<u64, u8> = BTreeMap::new();
        for (&index, part) in parts {
            let field = record.fields[index as usize];
            if let Some(range) = field.bits {
                let Data::Number(bits) = *part else {
                    self.fail(at, Diagnostic::unsupported("an address in a bit-field"));
                    continue;
                };
                for bit in (0..range.width).filter(|bit| bits >> bit & 1 == 1).map(|bit| bit + range.start) {
                    *packed_bits.entry(field.offset + u64::from(bit / 8)).or_default() |= 1 << (bit % 8);
                    natural = None;
                }
                continue;
            }
            let value = self.constant(field.ty, part, at);
            let slot = shape.indices[index as usize]
                .filter(|&slot| field_types[slot as usize] == self.module.constants.ty(value));
            match (slot, &mut natural) {
                (Some(slot), Some(values)) => values[slot as usize] = value,
                _ if self.module.constants.is_zero(value) => continue,
                _ => natural = None,
            }
            pieces.push(Piece { offset: field.offset, size: self.size(field.ty), value });
        }
        if let Some(values) = natural {
            return self.module.aggregate(shape.ty, values);
        }
        let bytes = packed_bits.into_iter().map(|(offset, byte)| Piece {
            offset,
            size: 1,
            value: self.module.int(llvm::Type::I8, byte.into()),
        });
        pieces.extend(bytes);
        pieces.sort_by_key(|piece| (piece.offset, piece.size));
        self.in_pieces(pieces, record.size.unwrap_or(0))
    }

    /// A packed struct of the pieces, with zeros between them. Neighbours of one type make an array.
    fn in_pieces(&mut self, pieces: Vec<Piece>, size: u64) -> Const {
        let type_of = |this: &Self, piece: &Piece| this.module.constants.ty(piece.value);
        let adjoin = |first: &Piece, second: &Piece| {
            first.offset + first.size == second.offset && type_of(self, first) == type_of(self, second)
        };
        let runs: Vec<&[Piece]> = pieces.chunk_by(adjoin).collect();
        let mut values = Vec::new();
        let mut end = 0;
        for run in runs {
            values.extend(self.zeros(run[0].offset - end));
            let ty = self.module.types.array(self.module.constants.ty(run[0].value), run.len() as u64);
            values.push(match run {
                [only] => only.value,
                _ => self.module.aggregate(ty, run.iter().map(|piece| piece.value).collect()),
            });
            end = run[0].offset + run[0].size * run.len() as u64;
        }
        values.extend(self.zeros(size - end));
        let types = values.iter().map(|&value| self.module.constants.ty(value)).collect();
        let ty = self.module.types.tuple(types, true);
        self.module.aggregate(ty, values)
    }

    fn zeros(&mut self, bytes: u64) -> Option<Const> {
        let ty = (bytes > 0).then(|| self.bytes_type(bytes))?;
        Some(self.module.zero(ty))
    }
}
