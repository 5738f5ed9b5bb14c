//! The caller's side of a call that stays.

use lanewise_kir::{Align, Builder, Flags, Function, InstData, Op, Slot, Space, Type, Value, ValueDef, Values};

use super::callee::{Callee, Field, Input, narrowed, widened};

/// How an argument reaches the callee. Each choice for a function's arguments gives another copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As this type, which for a generic pointer is that of its own memory.
    Value(Type),
    /// A private pointer, `offset` bytes from where the argument number `anchor` points.
    Private { anchor: usize, offset: i64 },
}

/// Private memory that nothing else of this kind overlaps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    Slot(Slot),
    /// In a function that is being closed: what that parameter points to. Its callers answer for the bounds.
    Param(Value),
}

pub struct Site<'a> {
    data: &'a InstData,
    /// Of the private pointers.
    places: Vec<Option<(Variable, i64)>>,
    pub passings: Vec<Passing>,
}

/// `None` unless the pointer is a fixed place in a private variable.
pub fn place_of(func: &Function, mut pointer: Value) -> Option<(Variable, i64)> {
    let mut offset = 0i64;
    while func.def(pointer) != ValueDef::Param(Function::ENTRY) {
        let data = func.producer(pointer)?;
        match data.op {
            Op::SlotAddr(slot) => return Some((Variable::Slot(slot), offset)),
            Op::PtrAdd => offset = offset.checked_add(i32::try_from(func.as_signed(data.args[1])?).ok()?.into())?,
            Op::SpaceCast => {}
            _ => return None,
        }
        pointer = data.args[0];
    }
    (func.ty(pointer).space() == Some(Space::Private) && !func.is_kernel).then_some((Variable::Param(pointer), offset))
}

pub fn may_be_private(ty: Type) -> bool {
    matches!(ty.space(), Some(Space::Private | Space::Generic))
}

/// The type of the value, or of the pointer that it was cast from. `None` if it may point to private memory.
fn shared_type(func: &Function, mut value: Value) -> Option<Type> {
    while func.ty(value).space() == Some(Space::Generic) {
        value = func.producer(value).filter(|data| matches!(data.op, Op::PtrAdd | Op::SpaceCast))?.args[0];
    }
    Some(func.ty(value)).filter(|&ty| !may_be_private(ty))
}

impl<'a> Site<'a> {
    /// At first, each private pointer is taken to have its memory to itself.
    pub fn new(func: &Function, data: &'a InstData) -> Option<Site<'a>> {
        let mut site = Site { data, places: Vec::new(), passings: Vec::new() };
        for (index, &arg) in data.args.iter().enumerate() {
            let shared = shared_type(func, arg);
            site.places.push(if shared.is_some() { None } else { Some(place_of(func, arg)?) });
            site.passings.push(shared.map_or(Passing::Private { anchor: index, offset: 0 }, Passing::Value));
        }
        Some(site)
    }

    /// The variable that holds the field, and the field's bytes in it.
    fn bytes_of(&self, field: &Field) -> (Variable, std::ops::Range<i64>) {
        let (variable, offset) = self.places[field.anchor].expect("an anchor is a private pointer");
        let start = offset + field.offset;
        (variable, start..start + i64::from(field.ty.bytes()))
    }

    /// Whether the callee writes through one pointer what it also reaches through another.
    pub fn has_overlap(&self, callee: &Callee) -> bool {
        let meet = |a: &Field, b: &Field| {
            let [(first, x), (second, y)] = [a, b].map(|field| self.bytes_of(field));
            a.anchor != b.anchor && first == second && x.start < y.end && y.start < x.end
        };
        callee.written.iter().any(|written| callee.touched.iter().any(|other| meet(written, other)))
    }

    /// Gives all pointers into one variable one anchor, so that the callee knows how they overlap.
    pub fn share_variables(&mut self) {
        for (index, &place) in self.places.iter().enumerate() {
            let Some((variable, offset)) = place else { continue };
            let first = |(anchor, place): (usize, &Option<(Variable, i64)>)| {
                let (_, start) = place.filter(|place| place.0 == variable)?;
                Some(Passing::Private { anchor, offset: offset - start })
            };
            self.passings[index] = self.places.iter().enumerate().find_map(first).expect("it finds itself");
        }
    }

    /// The caller accesses every field, also those that the callee would have left alone this time.
    pub fn is_inside_variables(&self, func: &Function, callee: &Callee) -> bool {
        callee.touched.iter().all(|field| match self.bytes_of(field) {
            (Variable::Slot(slot), bytes) => bytes.start >= 0 && bytes.end as u64 <= func.slots[slot].size,
            (Variable::Param(_), _) => true,
        })
    }

    fn address(&self, b: &mut Builder, field: &Field) -> (Value, Align) {
        let (variable, bytes) = self.bytes_of(field);
        let (base, align) = match variable {
            Variable::Slot(slot) => {
                let base = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
                (base, b.func.slots[slot].align.at(bytes.start as u64))
            }
            Variable::Param(param) => (param, Align::of(1)),
        };
        (b.ptr_add_const(base, bytes.start), align)
    }

    fn input(&self, b: &mut Builder, input: &Input) -> Value {
        let value = match *input {
            Input::Argument(index, ty) => b.cast(Op::SpaceCast, self.data.args[index], ty),
            Input::Answer(op, ty) => b.pure(op, Flags::NONE, &[], ty),
            Input::Field(field) => {
                let (address, align) = self.address(b, &field);
                b.load(field.ty, address, align)
            }
        };
        widened(b, value)
    }

    /// Gives what stands for the results of the call that it replaces.
    pub fn call(&self, b: &mut Builder, callee: &Callee) -> Values {
        let args: Values = callee.inputs.iter().map(|input| self.input(b, input)).collect();
        let own_types = self.data.results().map(|result| b.ty(result));
        let types: Vec<Type> = own_types.chain(callee.written.iter().map(|field| field.ty)).collect();
        let returned = b.emit(Op::Call(callee.id), callee.flags, &args, &callee.result_types);
        let mut results: Values = returned.into_iter().zip(types).map(|(value, ty)| narrowed(b, value, ty)).collect();
        for (value, field) in results.drain(self.data.results().len()..).zip(&callee.written) {
            let (address, align) = self.address(b, field);
            b.store(address, value, align);
        }
        results
    }
}
