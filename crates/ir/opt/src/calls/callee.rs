//! Makes the closed copy of a function.

use std::collections::{BTreeMap, BTreeSet};

use lanewise_kir::{
    Align, Builder, Cfg, Flags, FuncId, Function, InstData, Module, Op, ParamAttributes, Space, Terminator, Type,
    Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::CalleeMemory;
use super::site::{Passing, Variable, may_be_private, place_of};
use crate::promote::promote_slots;
use crate::{components, replace_params, rewrite, simplify, use_counts};

const PRIVATE: Type = Type::ptr64(Space::Private);
/// A call checks each written field against all the others.
const MAX_FIELDS: usize = 512;

/// A value in the caller's private memory, `offset` bytes from where the argument number `anchor` points.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub anchor: usize,
    pub offset: i64,
    pub ty: Type,
}

/// What the caller passes for one parameter.
#[derive(Clone, Copy)]
pub enum Input {
    Argument(usize, Type),
    Field(Field),
    /// The result of an operation without arguments: an id, a size or a global's address.
    Answer(Op, Type),
}

#[derive(Clone)]
pub struct Callee {
    pub id: FuncId,
    pub flags: Flags,
    pub inputs: Vec<Input>,
    pub touched: Vec<Field>,
    /// They are returned after the function's own results.
    pub written: Vec<Field>,
    pub result_types: Vec<Type>,
}

/// Passes on the whole kernel must see such an operation.
pub fn needs_its_kernel(op: Op) -> bool {
    matches!(op, Op::Barrier | Op::Collective(..) | Op::Atomic(..) | Op::Fence(..) | Op::Intrinsic(..))
}

fn crossing_type(ty: Type) -> Type {
    if ty.bits() < 32 { Type::I32 } else { ty }
}

/// The value as it crosses a call.
pub fn widened(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    if ty == crossing_type(ty) {
        return value;
    }
    let bits = b.bitcast(value, ty.as_int());
    b.cast(Op::Zext, bits, Type::I32)
}

pub fn narrowed(b: &mut Builder, value: Value, ty: Type) -> Value {
    let bits = if ty == crossing_type(ty) { value } else { b.cast(Op::Trunc, value, ty.as_int()) };
    b.bitcast(bits, ty)
}

/// A function that only calls function `id`, and has a parameter for each of its arguments. Of the private pointers it
/// uses the anchors alone.
pub fn wrapper(module: &Module, id: FuncId, passings: &[Passing]) -> Function {
    let source = &module.functions[id];
    let passed_type = |passing: &Passing| if let Passing::Value(ty) = *passing { ty } else { PRIVATE };
    let mut func = Function::new(&source.name, &Vec::from_iter(passings.iter().map(passed_type)), &source.result_types);
    func.span = source.span;
    let params = func.params().to_vec();
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let mut args = Values::new();
    for (index, (&passing, &declared)) in passings.iter().zip(source.params()).enumerate() {
        let arg = match passing {
            Passing::Value(_) => params[index],
            Passing::Private { anchor, offset } => {
                b.func.param_attributes[index].no_alias = true;
                b.ptr_add_const(params[anchor], offset)
            }
        };
        args.push(b.cast(Op::SpaceCast, arg, source.ty(declared)));
    }
    let results = b.emit(Op::Call(id), Flags::NONE, &args, &source.result_types);
    b.ret(&results);
    func
}

/// `func` is a [`wrapper`] with its calls settled, and optimised. It will have the number `id`.
pub fn close(func: &mut Function, id: FuncId, passings: &[Passing], memory: CalleeMemory) -> Option<Callee> {
    let (touched, written) = fields(func);
    if touched.len() > MAX_FIELDS {
        return None;
    }
    let own_slots = func.slots.len();
    let mut inputs = Inputs::default();
    let starts = replace_params_by_inputs(func, passings, &touched, &mut inputs);
    return_fields(func, &written, &starts);
    rewrite(func, |b, data| {
        matches!(data.op, Op::Query(..) | Op::GlobalAddr(_)).then(|| smallvec![inputs.answer(b, data)])
    });
    promote_slots(func);
    simplify(func);

    let order = Cfg::new(func).order;
    let uses = use_counts(func, &order);
    // What is left of a private pointer is an access at a place that varies, or the pointer as a value.
    let shows_a_pointer =
        |data: &InstData| matches!(data.op, Op::SlotAddr(slot) if slot.as_u32() as usize >= own_slots);
    if func.insts_in(&order).any(shows_a_pointer) {
        return None;
    }
    let (params, inputs): (Vec<Value>, Vec<Input>) = inputs.all.into_iter().filter(|input| uses[input.0] > 0).unzip();
    func.param_attributes = vec![ParamAttributes::default(); params.len()];
    func.blocks[Function::ENTRY].params = params;

    let flags = Flags::INVARIANT.when(!func.insts_in(&order).any(|data| writes_shared_memory(func, data)));
    let result_types = func.result_types.clone();
    is_closed(func, memory).then_some(Callee { id, flags, inputs, touched, written, result_types })
}

/// Those that the function accesses through its parameters, and those that it writes.
fn fields(func: &Function) -> (Vec<Field>, Vec<Field>) {
    let (mut touched, mut written) = (BTreeSet::new(), BTreeSet::new());
    let order = Cfg::new(func).order;
    for data in func.insts_in(&order).filter(|data| matches!(data.op, Op::Load(_) | Op::Store(_))) {
        let Some((Variable::Param(param), start)) = place_of(func, data.args[0]) else { continue };
        let anchor = func.params().iter().position(|&known| known == param).expect("it is a parameter");
        let (ty, count) = components(func, data);
        let fields = (0..count as i64).map(|index| Field { anchor, offset: start + index * i64::from(ty.bytes()), ty });
        touched.extend(fields.clone());
        written.extend(fields.filter(|_| data.op.has_effects()));
    }
    (touched.into_iter().collect(), written.into_iter().collect())
}

/// The new parameters.
#[derive(Default)]
struct Inputs {
    all: Vec<(Value, Input)>,
    answers: FxHashMap<(Op, Type), Value>,
}

impl Inputs {
    fn add(&mut self, b: &mut Builder, input: Input, ty: Type) -> Value {
        let param = b.func.add_param(Function::ENTRY, crossing_type(ty));
        self.all.push((param, input));
        narrowed(b, param, ty)
    }

    /// An answer is never narrow, so it is its parameter and serves every block.
    fn answer(&mut self, b: &mut Builder, data: &InstData) -> Value {
        let ty = b.ty(data.result());
        let known = self.answers.get(&(data.op, ty)).copied();
        let param = known.unwrap_or_else(|| self.add(b, Input::Answer(data.op, ty), ty));
        self.answers.insert((data.op, ty), param);
        param
    }
}

/// Each private pointer comes to point into a new slot, which starts with the caller's fields. Gives those pointers.
fn replace_params_by_inputs(
    func: &mut Function,
    passings: &[Passing],
    touched: &[Field],
    inputs: &mut Inputs,
) -> BTreeMap<usize, Value> {
    let mut starts = BTreeMap::new();
    replace_params(func, |b, index, _| {
        if let Passing::Value(ty) = passings[index] {
            return Some(inputs.add(b, Input::Argument(index, ty), ty));
        }
        let own = || touched.iter().filter(|field| field.anchor == index);
        let low = own().map(|field| field.offset).min().unwrap_or(0);
        let high = own().map(|field| field.offset + i64::from(field.ty.bytes())).max().unwrap_or(0);
        let slot = b.func.add_slot(high.abs_diff(low), Align::of(1));
        let base = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], PRIVATE);
        let start = b.ptr_add_const(base, -low);
        for &field in own() {
            let value = inputs.add(b, Input::Field(field), field.ty);
            let address = b.ptr_add_const(start, field.offset);
            b.store(address, value, Align::of(1));
        }
        starts.insert(index, start);
        Some(start)
    });
    starts
}

fn return_fields(func: &mut Function, written: &[Field], starts: &BTreeMap<usize, Value>) {
    for block in Cfg::new(func).order {
        let Terminator::Return(mut values) = func.blocks[block].terminator.clone() else { continue };
        let b = &mut Builder::new(func, block);
        for field in written {
            let address = b.ptr_add_const(starts[&field.anchor], field.offset);
            values.push(b.load(field.ty, address, Align::of(1)));
        }
        let values: Values = values.into_iter().map(|value| widened(b, value)).collect();
        b.ret(&values);
    }
    let types = func.result_types.iter().copied().chain(written.iter().map(|field| field.ty));
    func.result_types = types.map(crossing_type).collect();
}

fn writes_shared_memory(func: &Function, data: &InstData) -> bool {
    match data.op {
        Op::Call(_) => !data.flags.has(Flags::INVARIANT),
        Op::Store(_) => func.ty(data.args[0]).space() != Some(Space::Private),
        _ => false,
    }
}

fn is_closed(func: &Function, memory: CalleeMemory) -> bool {
    let may_hold = |ty: Type| !ty.is_ptr() || (memory == CalleeMemory::Unchecked && ty.bits() == 64);
    let may_cross = |ty: Type| may_hold(ty) && !may_be_private(ty);
    let is_allowed = |data: &InstData| {
        // Such a pointer might be to a variable of the caller's, of which the callee has a copy.
        let finds_private_pointer = matches!(data.op, Op::Load(_) | Op::Bitcast)
            && data.results().any(|result| may_be_private(func.ty(result)));
        let is_for_kernel = needs_its_kernel(data.op) || matches!(data.op, Op::InSpace(_));
        let holds_all = data.args.iter().copied().chain(data.results()).all(|value| may_hold(func.ty(value)));
        holds_all && !is_for_kernel && !finds_private_pointer && !data.flags.has(Flags::VOLATILE)
    };
    func.params().iter().map(|&param| func.ty(param)).chain(func.result_types.iter().copied()).all(may_cross)
        && func.insts_in(&Cfg::new(func).order).all(is_allowed)
}
