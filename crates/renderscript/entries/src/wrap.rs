//! The function around each part of a script: it takes arguments from the call block and the cells, and stores results.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{self as kir, Align, Builder, Flags, FuncId, Function, Op, Query, Type, Value};
use lanewise_library::{Num, build};
use lanewise_renderscript::abi::{Call, FRAME_HANDLE, Field, REDUCTION_LANES};
use lanewise_renderscript::{
    DataType, ForEach, HELPER_PREFIX, Invokable, KernelSignature as Signature, Reduce, Reflection,
};
use lanewise_rs_library::Machine;
use rustc_hash::FxHashMap;

use crate::Part;

/// The largest alignment of a type: that of `double4`.
const ANY_ALIGN: u64 = 32;

/// A function that the script exports, or that a reduction names.
pub struct Callee {
    pub id: FuncId,
    /// For each of LLVM's parameters.
    pub parameters: Vec<Passing>,
}

/// How a function takes a value.
pub enum Passing {
    /// As scalars of these types.
    Parts(Vec<Type>),
    AddressOfCopy,
}

pub type Callees = FxHashMap<String, Callee>;

enum Argument<'a> {
    Value(Num<'a>),
    /// What lies at an address that needs no check.
    At(Num<'a>, u32),
}

struct Wrapper<'s, 'a> {
    m: Machine<'a>,
    module: &'s kir::Module,
    callees: &'s Callees,
}

/// The name of the function that a part's entry is named after.
pub fn function_of(part: Part, reflection: &Reflection) -> &str {
    match part {
        Part::Init => "init",
        Part::Invoke(index) => &reflection.invokables[index].name,
        Part::Kernel(index) => &reflection.kernels[index].name,
        Part::Accumulate(index) | Part::Finish(index) => &reflection.reductions[index].name,
    }
}

/// Fails if the part's function takes other parameters than its reflection says.
pub fn wrap(
    part: Part,
    reflection: &Reflection,
    module: &kir::Module,
    callees: &Callees,
    pointer: Type,
) -> Result<Function> {
    let name = function_of(part, reflection);
    let (suffix, defining) = match part {
        Part::Accumulate(index) => (".accumulate", reflection.reductions[index].parts.accumulator.name.as_str()),
        Part::Finish(index) => (".finish", reflection.reductions[index].parts.accumulator.name.as_str()),
        _ => ("", name),
    };
    let mut func = Function::new(format!("{name}{suffix}"), &[], &[]);
    func.span = callees.get(defining).map_or(func.span, |callee| module.functions[callee.id].span);
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    b.span = b.func.span;
    let fits = build(b, |site| {
        let wrapper = Wrapper { m: Machine { site, pointer }, module, callees };
        match part {
            Part::Init => wrapper.call("init", Vec::new()).map(drop),
            Part::Invoke(index) => wrapper.invoke(&reflection.invokables[index]),
            Part::Kernel(index) => wrapper.kernel(&reflection.kernels[index]),
            Part::Accumulate(index) => wrapper.accumulate(&reflection.reductions[index]),
            Part::Finish(index) => wrapper.finish(&reflection.reductions[index]),
        }
    });
    b.ret(&[]);
    let misfit = || Diagnostic::unsupported(format!("the way in which `{name}` takes its parameters"));
    fits.ok_or_else(|| misfit().at(module.place(func.span))).map(|()| func)
}

/// The type in memory, where an `i1` is a byte.
fn stored(ty: Type) -> Type {
    if ty.is_bool() { Type::I8 } else { ty }
}

fn cell_align(bytes: u32) -> Align {
    Align::of(bytes.into()).min(Align::of(4))
}

/// How many values of one type make up a cell exactly, with the padding after three.
fn plain_count(types: &[Type], bytes: u32) -> Option<usize> {
    let count = types.len().next_power_of_two();
    (types.iter().all(|&ty| ty == types[0]) && stored(types[0]).bytes() * count as u32 == bytes).then_some(count)
}

impl<'a> Wrapper<'_, 'a> {
    /// The address of a new variable of zeros.
    fn variable(&self, bytes: u32) -> Num<'a> {
        self.m.site.make(|b| {
            let slot = b.func.add_slot(bytes.into(), Align::of(ANY_ALIGN));
            let args = [
                b.pure(Op::SlotAddr(slot), Flags::NONE, &[], self.m.pointer),
                b.constant(Type::I8, 0),
                b.i32(bytes as i32),
            ];
            b.inst(Op::MemSet(cell_align(bytes)), Flags::NONE, &args, &[]);
            args[0]
        })
    }

    fn copy(&self, to: Num<'a>, from: Num<'a>, bytes: u32) {
        let args = [to.value, from.value, self.m.int(bytes).value];
        self.m.site.with(|b| b.inst(Op::MemCopy(cell_align(bytes)), Flags::NONE, &args, &[]));
    }

    /// A variable that can hold a value and also its parts, with the address of each part.
    fn spread(&self, types: &[Type], bytes: u32) -> (Num<'a>, Vec<Num<'a>>) {
        let place = |end: &mut u32, ty: &Type| {
            *end = end.next_multiple_of(ty.bytes()) + ty.bytes();
            Some(*end - ty.bytes())
        };
        let offsets: Vec<u32> = types.iter().scan(0, place).collect();
        let variable = self.variable(bytes.max(offsets.last().unwrap_or(&0) + 8));
        (variable, offsets.into_iter().map(|offset| variable.offset_by(offset.into())).collect())
    }

    fn load(&self, address: Num<'a>, types: &[Type], bytes: u32) -> Vec<Num<'a>> {
        let site = self.m.site;
        let values = match types.first().and_then(|_| plain_count(types, bytes)) {
            Some(count) => site.nums(
                &site.with(|b| b.load_many(stored(types[0]), count, address.value, cell_align(bytes), Flags::NONE)),
            ),
            None => {
                let (variable, places) = self.spread(types, bytes);
                self.copy(variable, address, bytes);
                places.iter().zip(types).map(|(place, &ty)| place.load(stored(ty), Flags::NONE)).collect()
            }
        };
        values.into_iter().zip(types).map(|(value, ty)| if ty.is_bool() { value.ne(0) } else { value }).collect()
    }

    fn store(&self, address: Num<'a>, values: &[Num<'a>], bytes: u32) {
        let values: Vec<Num> = values.iter().map(|x| if x.ty().is_bool() { x.to(Type::I8) } else { *x }).collect();
        let types: Vec<Type> = values.iter().map(|value| value.ty()).collect();
        if let Some(count) = plain_count(&types, bytes) {
            let padding = self.m.site.constant(types[0], 0);
            let padded: Vec<Value> = (0..count).map(|index| values.get(index).unwrap_or(&padding).value).collect();
            return self.m.site.with(|b| b.store_many(address.value, &padded, cell_align(bytes), Flags::NONE));
        }
        let (variable, places) = self.spread(&types, bytes);
        places.iter().zip(values).for_each(|(place, value)| place.store(value));
        self.copy(address, variable, bytes);
    }

    /// `None` if the arguments do not fit.
    fn call(&self, name: &str, arguments: Vec<Argument<'a>>) -> Option<Vec<Num<'a>>> {
        let callee = self.callees.get(name).filter(|callee| callee.parameters.len() == arguments.len())?;
        let pass = |(argument, passing): (Argument<'a>, &Passing)| match (argument, passing) {
            (Argument::Value(value), _) => vec![value],
            (Argument::At(address, bytes), Passing::AddressOfCopy) => {
                let variable = self.variable(bytes);
                self.copy(variable, address, bytes);
                vec![variable]
            }
            (Argument::At(address, bytes), Passing::Parts(types)) => self.load(address, types, bytes),
        };
        let args: Vec<Num> = arguments.into_iter().zip(&callee.parameters).flat_map(pass).collect();
        let func = &self.module.functions[callee.id];
        let values = args.iter().map(|arg| arg.value).collect::<Vec<_>>();
        let param_types = func.params().iter().map(|&param| func.ty(param));
        if !args.iter().map(|arg| arg.ty()).eq(param_types) {
            return None;
        }
        let results = self.m.site.with(|b| b.emit(Op::Call(callee.id), Flags::NONE, &values, &func.result_types));
        Some(self.m.site.nums(&results))
    }

    fn query(&self, query: Query, axis: usize) -> Num<'a> {
        self.m.site.make(|b| b.pure(Op::Query(query, axis as u8), Flags::NONE, &[], Type::I32))
    }

    fn invoke(&self, invokable: &Invokable) -> Option<()> {
        let m = self.m;
        let helper = format!("{HELPER_PREFIX}{}", invokable.name);
        let start = Call::Arguments.offset() as u32;
        if self.callees.contains_key(&helper) {
            return self.call(&helper, vec![Argument::Value(m.pointer(m.int(FRAME_HANDLE), m.int(start)))]).map(drop);
        }
        let arguments = invokable.parameters.iter();
        let at = |offset: u32| m.call_word(Call::Arguments, 0).offset_by(offset.into());
        self.call(&invokable.name, arguments.map(|one| Argument::At(at(one.offset), one.ty.bytes)).collect()).map(drop)
    }

    /// The handle and the offset of a cell of an input or of the output.
    fn cell(&self, word: Call, index: usize, ty: &DataType, position: [Num<'a>; 3]) -> (Num<'a>, Num<'a>) {
        let m = self.m;
        let handle = self.m.read(word, index);
        let cell_bytes = if ty.bytes == 0 { m.field(handle, Field::ElementBytes) } else { m.int(ty.bytes) };
        (handle, m.cell_offset(handle, &position, cell_bytes))
    }

    fn inputs(&self, types: &[DataType], position: [Num<'a>; 3]) -> impl Iterator<Item = Argument<'a>> {
        types.iter().enumerate().map(move |(index, ty)| {
            let (handle, offset) = self.cell(Call::Inputs, index, ty, position);
            Argument::At(self.m.inside(handle, offset), ty.bytes)
        })
    }

    /// The functions that take a context ask the call block instead.
    fn specials(&self, signature: Signature, position: [Num<'a>; 3]) -> impl Iterator<Item = Argument<'a>> {
        let axis = |special| [Signature::X, Signature::Y, Signature::Z].iter().position(|&axis| axis == special);
        let null = self.m.site.constant(self.m.pointer, 0);
        signature.specials().map(move |special| Argument::Value(axis(special).map_or(null, |axis| position[axis])))
    }

    fn kernel(&self, kernel: &ForEach) -> Option<()> {
        let m = self.m;
        let signature = kernel.signature;
        let position = [0, 1, 2].map(|axis| self.query(Query::GlobalId, axis) + m.read(Call::Start, axis));
        let output = kernel.output.as_ref().map(|ty| (self.cell(Call::Output, 0, ty, position), ty.bytes));
        if !signature.has(Signature::BY_VALUE) {
            let inputs =
                kernel.inputs.iter().enumerate().map(|(index, ty)| self.cell(Call::Inputs, index, ty, position));
            let user_data =
                signature.has(Signature::USER_DATA).then(|| (m.read(Call::UserData, 1), m.read(Call::UserData, 0)));
            let places = inputs.chain(output.map(|(place, _)| place)).chain(user_data);
            let pointers = places.map(|(handle, offset)| Argument::Value(m.pointer(handle, offset)));
            return self.call(&kernel.name, pointers.chain(self.specials(signature, position)).collect()).map(drop);
        }
        let returns_nothing = self.module.functions[self.callees.get(&kernel.name)?.id].result_types.is_empty();
        let returned = output.filter(|_| returns_nothing).map(|(_, bytes)| self.variable(bytes));
        let arguments = returned.map(Argument::Value).into_iter().chain(self.inputs(&kernel.inputs, position));
        let results = self.call(&kernel.name, arguments.chain(self.specials(signature, position)).collect())?;
        match (output, returned) {
            (Some(((handle, offset), bytes)), Some(variable)) => self.copy(m.inside(handle, offset), variable, bytes),
            (Some(((handle, offset), bytes)), None) => self.store(m.inside(handle, offset), &results, bytes),
            (None, _) => {}
        }
        Some(())
    }

    /// The rows of the range are cut into runs of one cell for each lane. Each row of work-items takes its share of the
    /// runs, so that neighbouring work-items read neighbouring cells.
    fn accumulate(&self, reduce: &Reduce) -> Option<()> {
        let m = self.m;
        let parts = &reduce.parts;
        let sum = self.variable(parts.accumulator_size);
        parts.initializer.iter().try_for_each(|name| self.call(name, vec![Argument::Value(sum)]).map(drop))?;
        let [start, end] = [Call::Start, Call::End].map(|word| [0, 1, 2].map(|axis| m.read(word, axis)));
        let across = (end[0] - start[0] + (REDUCTION_LANES - 1)) / REDUCTION_LANES;
        let height = end[1] - start[1];
        let lane = self.query(Query::GlobalId, 0);
        let share = self.query(Query::GlobalId, 1);
        let shares = self.query(Query::GlobalSize, 1);
        let runs = across * height * (end[2] - start[2]);
        let each = (runs + shares - 1) / shares;
        let first = each * share;
        let mut fits = None;
        let row = first / across;
        let count = (runs - first).min(each);
        let corner = [(first - row * across) * REDUCTION_LANES, row.binary(Op::URem, height), row / height];
        count.gt(0).guard(|| {
            let first_run = [count, start[0] + corner[0], start[1] + corner[1], start[2] + corner[2]];
            m.site.repeat(first_run, |[left, x, y, z]| {
                let position = [x + lane, y, z];
                position[0].ult(end[0]).guard(|| {
                    let arguments = [Argument::Value(sum)].into_iter().chain(self.inputs(&reduce.inputs, position));
                    let arguments = arguments.chain(self.specials(parts.accumulator.signature, position));
                    fits = self.call(&parts.accumulator.name, arguments.collect());
                });
                let ends_row = (x + REDUCTION_LANES).uge(end[0]);
                let ends_slice = ends_row & (y + 1).eq(end[1]);
                let next_y = ends_slice.select(start[1], y + ends_row.to(Type::I32));
                let goes_on = left.ne(1);
                let next_left = left - 1;
                let next_x = ends_row.select(start[0], x + REDUCTION_LANES);
                let next_z = z + ends_slice.to(Type::I32);
                (goes_on, [next_left, next_x, next_y, next_z])
            });
        });
        let offset = (share * REDUCTION_LANES + lane) * parts.accumulator_size;
        self.copy(m.inside(m.read(Call::Accumulators, 0), offset), sum, parts.accumulator_size);
        fits.map(drop)
    }

    fn finish(&self, reduce: &Reduce) -> Option<()> {
        let m = self.m;
        let parts = &reduce.parts;
        let mut fits = None;
        let all = m.read(Call::Accumulators, 0);
        let bytes = parts.accumulator_size;
        let sum = self.variable(bytes);
        self.copy(sum, m.inside(all, m.int(0)), bytes);
        m.for_each(m.read(Call::AccumulatorCount, 0) - 1, |index| {
            let offset = (index + 1) * bytes;
            fits = match &parts.combiner {
                Some(name) => self.call(name, vec![Argument::Value(sum), Argument::Value(m.pointer(all, offset))]),
                None => self.call(
                    &parts.accumulator.name,
                    vec![Argument::Value(sum), Argument::At(m.inside(all, offset), bytes)],
                ),
            };
        });
        let result = parts.out_converter.as_ref().map_or(Some(sum), |name| {
            let result = self.variable(reduce.result.bytes);
            self.call(name, vec![Argument::Value(result), Argument::Value(sum)]).map(|_| result)
        })?;
        self.copy(m.inside(m.read(Call::Output, 0), m.int(0)), result, reduce.result.bytes);
        fits.map(drop)
    }
}
