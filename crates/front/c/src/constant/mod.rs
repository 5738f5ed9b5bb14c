//! Constant expressions. Operations on numbers are folded as the tree is built; this evaluates the rest on demand:
//! vectors, addresses, and the contents of constant variables.

pub mod float;
pub mod fold;

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::tree::*;
use crate::types::{Kind, Length, RecordKind, Scalar, Ty};

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Variable(VariableId),
    String(StringId),
    Function(FunctionId),
}

#[derive(Clone, Debug)]
pub enum Data {
    /// Also a pointer to no object, and a sampler.
    Number(u128),
    Lanes(Rc<[u128]>),
    /// With an offset in bytes.
    Address(Base, i64),
    /// By the index of the element or of the field. The others are zero.
    Parts(Rc<BTreeMap<u64, Data>>),
}

impl Data {
    pub fn is_zero(&self) -> bool {
        match self {
            Data::Parts(parts) => parts.values().all(Data::is_zero),
            _ => self.lanes().is_some_and(|lanes| lanes.iter().all(|&bits| bits == 0)),
        }
    }

    fn as_number(&self) -> Option<u128> {
        if let Data::Number(bits) = self { Some(*bits) } else { None }
    }

    /// A number is one lane.
    fn lanes(&self) -> Option<&[u128]> {
        match self {
            Data::Number(bits) => Some(std::slice::from_ref(bits)),
            Data::Lanes(lanes) => Some(lanes),
            _ => None,
        }
    }

    fn moved(self, bytes: i64) -> Option<Data> {
        match self {
            Data::Number(address) => Some(Data::Number((address as u64).wrapping_add_signed(bytes).into())),
            Data::Address(base, offset) => Some(Data::Address(base, offset.wrapping_add(bytes))),
            _ => None,
        }
    }
}

impl Program {
    /// Fails with the first expression that is not constant.
    pub(crate) fn data_of(&self, initializer: &Initializer) -> Result<Data, ExprId> {
        match initializer {
            Initializer::Value(value) => self.evaluate(*value).ok_or(*value),
            Initializer::Parts(parts) => {
                let parts = parts.iter().map(|(&index, part)| Ok((index, self.data_of(part)?)));
                Ok(Data::Parts(Rc::new(parts.collect::<Result<_, ExprId>>()?)))
            }
        }
    }

    /// The first value that is more than numbers written out, and so may read a variable.
    pub(crate) fn first_reader(&self, initializer: &Initializer) -> Option<ExprId> {
        let value = match initializer {
            Initializer::Value(value) => *value,
            Initializer::Parts(parts) => return parts.values().find_map(|part| self.first_reader(part)),
        };
        let is_written_out = match self[value].kind {
            ExprKind::Vector(lanes) => self[lanes].iter().all(|&lane| self.number(lane).is_some()),
            _ => self.number(value).is_some(),
        };
        (!is_written_out).then_some(value)
    }

    pub(crate) fn evaluate_number(&self, id: ExprId) -> Option<u128> {
        self.evaluate(id)?.as_number()
    }

    fn of_lanes(&self, ty: Ty, mut lane: impl FnMut(usize) -> Option<u128>) -> Option<Data> {
        match self.types.vector(ty) {
            Some((_, count)) => (0..count as usize).map(lane).collect::<Option<_>>().map(Data::Lanes),
            None => lane(0).map(Data::Number),
        }
    }

    /// Applies `operation` to the lanes of two operands.
    fn combine(&self, ty: Ty, operands: [ExprId; 2], operation: impl Fn([u128; 2]) -> Option<u128>) -> Option<Data> {
        let left = self.evaluate(operands[0])?;
        let right = self.evaluate(operands[1])?;
        self.of_lanes(ty, |lane| operation([left.lanes()?[lane], right.lanes()?[lane]]))
    }

    pub(crate) fn evaluate(&self, id: ExprId) -> Option<Data> {
        let Expr { kind, ty, .. } = self[id];
        let lane_type = |id: ExprId| self.types.lane(self[id].ty).unwrap_or(Scalar::ULong);
        let holds = |condition: ExprId| Some(self.evaluate_number(condition)? != 0);
        match kind {
            ExprKind::Number(bits) => Some(Data::Number(bits.get())),
            ExprKind::Load(place) => self.contents(place),
            ExprKind::Address(place) => self.address(place),
            ExprKind::Member(..) => self.contents(id),
            ExprKind::Swizzle(..) | ExprKind::Lane(..) => self.picked(id, |vector| self.evaluate(vector)),
            ExprKind::Convert(_) if ty.is_void() => None,
            ExprKind::Convert(value) => match self.evaluate(value)? {
                Data::Address(..) if ty.id == Ty::BOOL.id => Some(Data::Number(1)),
                address @ Data::Address(..) => {
                    (self.types.size(ty) == Some(8) && lane_type(id).is_integer()).then_some(address)
                }
                data => {
                    self.of_lanes(ty, |lane| Some(fold::convert(lane_type(value), lane_type(id), data.lanes()?[lane])))
                }
            },
            ExprKind::Reinterpret(value) => {
                let size = lane_type(value).bytes() as usize;
                let data = self.evaluate(value)?;
                let mut bytes: Vec<u8> =
                    data.lanes()?.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect();
                bytes.resize(self.types.size(ty)? as usize, 0);
                let to = lane_type(id);
                let mut lanes = bytes.chunks(to.bytes() as usize);
                self.of_lanes(ty, |_| {
                    Some(to.wrap(lanes.next()?.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte))))
                })
            }
            ExprKind::Splat(value) => {
                let bits = self.evaluate_number(value)?;
                self.of_lanes(ty, |_| Some(bits))
            }
            ExprKind::Vector(parts) => {
                let mut lanes = Vec::new();
                for &part in &self[parts] {
                    lanes.extend_from_slice(self.evaluate(part)?.lanes()?);
                }
                self.of_lanes(ty, |lane| Some(lanes.get(lane).copied().unwrap_or(0)))
            }
            ExprKind::Unary(op, value) => {
                let data = self.evaluate(value)?;
                self.of_lanes(ty, |lane| Some(fold::unary(op, lane_type(id), data.lanes()?[lane])))
            }
            ExprKind::Binary(op, left, right) | ExprKind::Contractible(op, left, right) => {
                self.arithmetic(op, ty, [left, right])
            }
            ExprKind::Compare(comparison, left, right) => {
                let truth = if self.types.vector(ty).is_some() { u128::MAX } else { 1 };
                self.combine(ty, [left, right], |bits| {
                    Some(truth * u128::from(fold::compare(comparison, lane_type(left), bits)))
                })
            }
            ExprKind::Logical(op, left, right) => {
                let first = holds(left)?;
                Some(Data::Number(if first == (op == LogicalOp::Or) { first } else { holds(right)? }.into()))
            }
            ExprKind::Conditional(condition, first, second) => match self.evaluate(condition)? {
                Data::Lanes(signs) => {
                    let arms = [self.evaluate(first)?, self.evaluate(second)?];
                    let top = lane_type(condition).bits() - 1;
                    self.of_lanes(ty, |lane| Some(arms[usize::from(signs[lane] >> top & 1 == 0)].lanes()?[lane]))
                }
                truth => self.evaluate(if truth.as_number()? != 0 { first } else { second }),
            },
            ExprKind::Offset(pointer, index) => {
                let step = self.types.size(self.types.pointee(ty)?).unwrap_or(1);
                self.evaluate(pointer)?.moved((self.evaluate_number(index)? as i64).wrapping_mul(step as i64))
            }
            ExprKind::Sequence(first, second) => self.evaluate(first).and_then(|_| self.evaluate(second)),
            _ => None,
        }
    }

    fn arithmetic(&self, op: BinaryOp, ty: Ty, [left, right]: [ExprId; 2]) -> Option<Data> {
        let scalar = self.types.lane(ty)?;
        match (op, self.evaluate(left)?, self.evaluate(right)?) {
            (BinaryOp::Subtract, Data::Address(base, from), Data::Address(other, to)) if base == other => {
                Some(Data::Number(scalar.wrap(from.wrapping_sub(to) as u128)))
            }
            (BinaryOp::Add, address @ Data::Address(..), Data::Number(bytes)) => address.moved(bytes as i64),
            (BinaryOp::Subtract, address @ Data::Address(..), Data::Number(bytes)) => {
                address.moved(bytes.wrapping_neg() as i64)
            }
            (_, left, right) => {
                self.of_lanes(ty, |lane| fold::binary(op, scalar, [left.lanes()?[lane], right.lanes()?[lane]]))
            }
        }
    }

    fn picked(&self, id: ExprId, whole: impl Fn(ExprId) -> Option<Data>) -> Option<Data> {
        match self[id].kind {
            ExprKind::Swizzle(vector, picks) => {
                let data = whole(vector)?;
                let lanes = data.lanes()?;
                self.of_lanes(self[id].ty, |lane| {
                    Some(lanes.get(picks.get(lane as u32) as usize).copied().unwrap_or(0))
                })
            }
            ExprKind::Lane(vector, index) => {
                let index = usize::try_from(self.evaluate_number(index)?).ok()?;
                whole(vector)?.lanes()?.get(index).copied().map(Data::Number)
            }
            _ => None,
        }
    }

    fn address(&self, place: ExprId) -> Option<Data> {
        match self[place].kind {
            ExprKind::Variable(id) | ExprKind::Literal(id) if self.variables[id].storage != Storage::Automatic => {
                Some(Data::Address(Base::Variable(id), 0))
            }
            ExprKind::String(id) => Some(Data::Address(Base::String(id), 0)),
            ExprKind::Function(id) => Some(Data::Address(Base::Function(id), 0)),
            ExprKind::Dereference(pointer) => self.evaluate(pointer),
            ExprKind::Member(whole, index) => {
                self.address(whole)?.moved(self.part(self[whole].ty, index.into()).1 as i64)
            }
            _ => None,
        }
    }

    /// What a place holds, if it holds that at all times.
    fn contents(&self, place: ExprId) -> Option<Data> {
        let Expr { kind, ty, .. } = self[place];
        match kind {
            _ if ty.is_volatile() => None,
            ExprKind::Variable(id) => {
                let variable = &self.variables[id];
                variable.data.clone().filter(|_| variable.ty.is_read_only() && !variable.is_weak)
            }
            ExprKind::Literal(id) => self.variables[id].data.clone(),
            ExprKind::Swizzle(..) | ExprKind::Lane(..) => self.picked(place, |vector| self.contents(vector)),
            ExprKind::Member(whole, index) => {
                let data = if self[whole].is_place { self.contents(whole) } else { self.evaluate(whole) };
                let Data::Parts(parts) = data? else { return None };
                let record = self.types.record(self[whole].ty)?;
                let is_plain = record.kind == RecordKind::Struct && record.fields[index as usize].bits.is_none();
                is_plain.then(|| parts.get(&index.into()).cloned().or_else(|| self.zero(ty)))?
            }
            ExprKind::Dereference(pointer) => {
                let ExprKind::Offset(start, index) = self[pointer].kind else { return None };
                let ExprKind::Address(array) = self[start].kind else { return None };
                let Kind::Array(element, Length::Fixed(count)) = self.types.kind(self[array].ty) else { return None };
                let index = u64::try_from(self.evaluate_number(index)?).ok().filter(|&index| index < count)?;
                (element.id == ty.id).then_some(())?;
                if let ExprKind::String(id) = self[array].kind {
                    return Some(Data::Number(self.types.scalar(ty)?.wrap(self.strings[id].1[index as usize].into())));
                }
                let Data::Parts(parts) = self.contents(array)? else { return None };
                parts.get(&index).cloned().or_else(|| self.zero(ty))
            }
            _ => None,
        }
    }

    fn zero(&self, ty: Ty) -> Option<Data> {
        if self.types.is_aggregate(ty) { Some(Data::Parts(Rc::default())) } else { self.of_lanes(ty, |_| Some(0)) }
    }
}
