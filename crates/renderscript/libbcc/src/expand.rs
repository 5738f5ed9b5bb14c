//! Adds `K.expand(p, x1, x2, outstep)` for each kernel `K`: a loop over the cells of one row from `x1` up to `x2`.
//!
//! The driver's structure `p` holds the addresses of cell `x1`, and the row's y and z. An accumulator's function takes
//! the accumulator in place of `outstep`. Values have the names that libbcc gives them.

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;
use lanewise_renderscript::{Exports, Kernel, KernelSignature as Sig, MAX_INPUTS};

// The fields of the driver's structure.
const INPUTS: i64 = 0;
const INPUT_STRIDES: i64 = 1;
const OUTPUTS: i64 = 3;
const OUTPUT_STRIDES: i64 = 4;
const CURRENT: i64 = 7;
const USER_DATA: i64 = 8;

pub fn expand_kernels(module: &mut Module) -> Result<()> {
    let exports = Exports::read(module)?;
    let layout = module.layout()?;
    for (slot, kernel) in exports.kernels.iter().enumerate() {
        let is_placeholder = slot == 0 && (kernel.signature.0 == 0 || module.find(&kernel.name).is_none());
        if !is_placeholder {
            expand(module, &layout, kernel, false)?;
        }
    }
    for reduction in &exports.reductions {
        expand(module, &layout, &reduction.accumulator, true)?;
        if reduction.combiner.is_none() {
            default_combiner(module, &layout, &reduction.accumulator, reduction.accumulator_size)?;
        }
    }
    Ok(())
}

fn driver_type(module: &mut Module) -> Type {
    const NAME: &str = "RsExpandKernelDriverInfoPfx";
    if let Some(known) = module.types.find_struct(NAME) {
        return known;
    }
    let bytes = module.pointer_to(Type::I8, 0);
    let int = Type::I32;
    let types = &mut module.types;
    let dimensions = types.declare_struct("RsLaunchDimensions".into());
    let arrays = types.array(int, 4);
    types.define_struct(dimensions, vec![int, int, int, int, int, arrays], false);
    let pointers = types.array(bytes, MAX_INPUTS as u64);
    let strides = types.array(int, MAX_INPUTS as u64);
    let driver = types.declare_struct(NAME.into());
    types.define_struct(
        driver,
        vec![pointers, strides, int, pointers, strides, int, dimensions, dimensions, bytes, int],
        false,
    );
    driver
}

/// A kernel's function, and what its parameters say about the cells behind pointers.
struct Callee {
    id: GlobalId,
    signature: Signature,
    attributes: AttributeList,
}

impl Callee {
    fn find(module: &Module, name: &str) -> Result<Callee> {
        let found = module.find(name).and_then(|id| {
            let attributes = module.attributes[module[id].as_function()?.attributes].clone();
            Some(Callee { id, signature: module.types.signature(module[id].value_type)?.clone(), attributes })
        });
        found
            .ok_or_else(|| Diagnostic::invalid(format!("the metadata names a function `{name}` that the module lacks")))
    }

    fn pointee(&self, module: &Module, index: usize) -> Option<Type> {
        let set = self.attributes.parameter(index);
        set.ty("sret").or(set.ty("byval")).or(module.types.pointee(self.signature.parameters[index]))
    }

    fn mismatch(&self, module: &Module, problem: &str) -> Diagnostic {
        let global = &module[self.id];
        Diagnostic::invalid(format!("the kernel `{}` {problem}", global.name)).at(global.origin.place())
    }

    /// `byval`, `sret` and the like are part of the ABI, so the call repeats them.
    fn call(&self, builder: &mut Builder, arguments: &[Value]) -> Value {
        let mut call = builder.module.call(self.id, arguments);
        let attributes = AttributeList { function: AttributeSet::default(), ..self.attributes.clone() };
        call.op.as_call_mut().expect("a call was just made").attributes = builder.module.attributes.intern(attributes);
        builder.push(call)
    }
}

fn define(module: &mut Module, name: String, parameters: &[(Type, &str)], body: impl FnOnce(&mut Builder)) {
    let signature = module.types.function(Type::VOID, parameters.iter().map(|(ty, _)| *ty).collect());
    let id = module.add_function(name, signature);
    module.edit(id, |module, function| {
        function
            .parameters
            .iter_mut()
            .zip(parameters)
            .for_each(|(parameter, (_, name))| parameter.name = (*name).into());
        let entry = function.append_block("Begin");
        let mut builder = Builder::new(module, function, entry);
        body(&mut builder);
        builder.op(Op::Ret, &[]);
        function.make_names_unique();
    });
}

fn driver_field(builder: &mut Builder, path: &[i64], name: &str) -> Value {
    let driver = driver_type(builder.module);
    let indices: Vec<Value> = [0].iter().chain(path).map(|&index| builder.int(Type::I32, index)).collect();
    let address = builder.gep(driver, Value::Argument(0), &indices);
    builder.name(address, format!("{name}.gep"));
    let ty = builder.module.indexed_type(driver, &indices).expect("the paths are those of the driver's structure");
    let value = builder.load(ty, address, Align::NONE);
    builder.name(value, name)
}

/// A row of cells. `stride` is an `i32`, in bytes.
#[derive(Clone, Copy)]
struct Row {
    start: Value,
    stride: Value,
}

impl Row {
    fn cell(self, builder: &mut Builder, index: Value, pointer: Type) -> Value {
        let [index, stride] = [index, self.stride].map(|value| match builder.module.as_int(value) {
            Some(known) => builder.int(Type::I64, known as i64),
            None => builder.resize(value, Type::I64, false),
        });
        let offset = builder.binary(BinaryOp::Mul, index, stride);
        let address = builder.gep(Type::I8, self.start, &[offset]);
        builder.cast(CastOp::Bitcast, address, pointer)
    }
}

/// Room for a copy of a cell: a kernel may write to a struct that it is passed by pointer.
fn scratch(builder: &mut Builder, size: Value) -> Value {
    let bytes = builder.module.pointer_to(Type::I8, 0);
    let room = builder.typed(Op::Alloca { allocated: Type::I8, align: Align::from_bytes(32) }, bytes, &[size]);
    builder.name(room, "input_struct_slot")
}

fn copy(builder: &mut Builder, to: Value, from: Value, size: Value, pointer: Type) -> Value {
    let bytes = builder.type_of(to);
    let from = builder.pointing_to(from, Type::I8);
    let volatile = builder.int(Type::I1, 0);
    builder.intrinsic("memcpy", &[bytes, bytes, Type::I32], Type::VOID, &[to, from, size, volatile]);
    builder.cast(CastOp::Bitcast, to, pointer)
}

/// How one argument is made for each cell.
enum Argument {
    Fixed(Value),
    X,
    Address(Row, Type),
    Loaded(Row, Type),
    Copied { row: Row, pointer: Type, room: Value },
}

fn expand(module: &mut Module, layout: &DataLayout, kernel: &Kernel, accumulates: bool) -> Result<()> {
    let name = format!("{}.expand", kernel.name);
    if module.find(&name).is_some() {
        return Ok(());
    }
    let callee = Callee::find(module, &kernel.name)?;
    let signature = kernel.signature;
    let parameters = &callee.signature.parameters;
    let result = callee.signature.result;
    let by_value = accumulates || signature.has(Sig::BY_VALUE);
    let has_output = signature.has(Sig::OUTPUT) && !accumulates;
    let ordinary = parameters.len().checked_sub(signature.specials().count());
    let leading = usize::from(accumulates || (by_value && has_output && result == Type::VOID));
    let pointers = [Sig::INPUT, Sig::OUTPUT, Sig::USER_DATA].into_iter().filter(|&part| signature.has(part));
    let is_pointer = |&ty: &Type| module.types.address_space(ty) == Some(0);
    let Some(ordinary) = ordinary.filter(|&count| {
        let fits = |(part, ty): (u32, &Type)| if part == Sig::CONTEXT { is_pointer(ty) } else { *ty == Type::I32 };
        let needed = if by_value { leading } else { pointers.clone().count() };
        (count == needed || (by_value && count > needed))
            && parameters[..needed].iter().all(is_pointer)
            && signature.specials().zip(&parameters[count..]).all(fits)
    }) else {
        return Err(callee.mismatch(module, &format!("does not have the parameters of its signature {}", signature.0)));
    };
    if ordinary - leading > MAX_INPUTS {
        return Err(callee.mismatch(module, &format!("has more than {MAX_INPUTS} inputs")));
    }
    let driver = driver_type(module);
    let last = match (accumulates, by_value) {
        (true, _) => (parameters[0], "accum"),
        (_, true) => (Type::I32, "arg_outstep"),
        _ => (Type::I32, "outstep"),
    };
    let own = [(module.pointer_to(driver, 0), "p"), (Type::I32, "x1"), (Type::I32, "x2"), last];
    define(module, name, &own, |builder| {
        // The size of a cell, or the driver's word for it where an opaque pointer hides the type.
        let stride = |builder: &mut Builder, cell: Option<Type>, path: &[i64]| match cell {
            Some(ty) => builder.int(Type::I32, layout.size(&builder.module.types, ty) as i64),
            None => driver_field(builder, path, "step"),
        };
        let mut arguments = Vec::new();
        let mut output = None;
        if accumulates {
            arguments.push(Argument::Fixed(Value::Argument(3)));
        } else if by_value && has_output {
            let start = driver_field(builder, &[OUTPUTS, 0], "out_buf");
            let cell = if leading == 1 { callee.pointee(builder.module, 0) } else { Some(result) };
            let row = Row { start, stride: stride(builder, cell, &[OUTPUT_STRIDES, 0]) };
            if leading == 1 { arguments.push(Argument::Address(row, parameters[0])) } else { output = Some(row) }
        } else if !by_value {
            arguments.extend(pointers.zip(parameters).map(|(part, &pointer)| match part {
                Sig::INPUT => {
                    let stride = driver_field(builder, &[INPUT_STRIDES, 0], "instep_addr");
                    Argument::Address(Row { start: driver_field(builder, &[INPUTS, 0], "input_buf"), stride }, pointer)
                }
                Sig::OUTPUT => {
                    let start = driver_field(builder, &[OUTPUTS, 0], "out_buf");
                    Argument::Address(Row { start, stride: Value::Argument(3) }, pointer)
                }
                _ => {
                    let data = driver_field(builder, &[USER_DATA], "UsrData");
                    Argument::Fixed(builder.cast(CastOp::Bitcast, data, pointer))
                }
            }));
        }
        let special = |(part, &ty): (u32, &Type)| match part {
            Sig::CONTEXT => Argument::Fixed(builder.cast(CastOp::Bitcast, Value::Argument(0), ty)),
            Sig::X => Argument::X,
            Sig::Y => Argument::Fixed(driver_field(builder, &[CURRENT, 1], "Y")),
            _ => Argument::Fixed(driver_field(builder, &[CURRENT, 2], "Z")),
        };
        let specials: Vec<Argument> = signature.specials().zip(&parameters[ordinary..]).map(special).collect();
        for (slot, index) in (0..).zip(arguments.len()..ordinary) {
            let ty = parameters[index];
            let start = driver_field(builder, &[INPUTS, slot], "input_buf");
            let by_pointer = builder.module.types.is_pointer(ty);
            let cell = if by_pointer { callee.pointee(builder.module, index) } else { Some(ty) };
            let row = Row { start, stride: stride(builder, cell, &[INPUT_STRIDES, slot]) };
            arguments.push(match by_pointer {
                true => Argument::Copied { row, pointer: ty, room: scratch(builder, row.stride) },
                false => Argument::Loaded(row, ty),
            });
        }
        arguments.extend(specials);
        for_each_x(builder, |builder, x| call_on_cell(builder, &callee, &arguments, output, x));
    });
    Ok(())
}

fn for_each_x(builder: &mut Builder, body: impl FnOnce(&mut Builder, Value)) {
    let first = Value::Argument(1);
    let end = Value::Argument(2);
    let entry = builder.block;
    let repeat = builder.function.append_block("Loop");
    let exit = builder.function.append_block("Exit");
    let branch = |builder: &mut Builder, x| {
        let more = builder.compare(IntPredicate::Ult, x, end);
        builder.op(Op::Br, &[more, repeat.into(), exit.into()]);
    };
    branch(builder, first);
    builder.block = repeat;
    let phi = builder.function.append(repeat, Instruction::new(Op::Phi, Type::I32, [first, entry.into()]).named("X"));
    body(builder, phi.into());
    let next = builder.binary_with(BinaryOp::Add, phi.into(), 1);
    builder.flag(next, Flags::NUW);
    builder.function[phi].operands.extend([next, repeat.into()]);
    branch(builder, next);
    builder.block = exit;
}

fn call_on_cell(builder: &mut Builder, callee: &Callee, arguments: &[Argument], output: Option<Row>, x: Value) {
    let index = builder.binary(BinaryOp::Sub, x, Value::Argument(1));
    let value = |argument: &Argument| match *argument {
        Argument::Fixed(value) => value,
        Argument::X => x,
        Argument::Address(row, pointer) => row.cell(builder, index, pointer),
        Argument::Loaded(row, ty) => {
            let pointer = builder.module.pointer_to(ty, 0);
            let address = row.cell(builder, index, pointer);
            let input = builder.load(ty, address, Align::NONE);
            builder.name(input, "input")
        }
        Argument::Copied { row, pointer, room } => {
            let address = row.cell(builder, index, builder.type_of(room));
            copy(builder, room, address, row.stride, pointer)
        }
    };
    let values: Vec<Value> = arguments.iter().map(value).collect();
    let result = callee.call(builder, &values);
    if let Some(row) = output {
        builder.name(result, "call.result");
        let pointer = builder.module.pointer_to(callee.signature.result, 0);
        let address = row.cell(builder, index, pointer);
        builder.store(result, address, Align::NONE);
    }
}

/// `A.combiner(accum, other)` passes the value of `other` to the accumulator function `A`.
fn default_combiner(module: &mut Module, layout: &DataLayout, accumulator: &Kernel, size: u32) -> Result<()> {
    let name = format!("{}.combiner", accumulator.name);
    let callee = Callee::find(module, &accumulator.name)?;
    if module.find(&name).is_some() {
        return Ok(());
    }
    let fits = |input| module.types.is_pointer(input) || layout.store_size(&module.types, input) <= size.into();
    let (pointer, input) = match callee.signature.parameters[..] {
        [pointer, input] if accumulator.signature.specials().count() == 0 && fits(input) => (pointer, input),
        _ => return Err(callee.mismatch(module, "needs a combiner, as its one input is not of the accumulator's type")),
    };
    define(module, name, &[(pointer, "accum"), (pointer, "other")], |builder| {
        let other = if builder.module.types.is_pointer(input) {
            let size = builder.int(Type::I32, size.into());
            let room = scratch(builder, size);
            copy(builder, room, Value::Argument(1), size, input)
        } else {
            let address = builder.pointing_to(Value::Argument(1), input);
            builder.load(input, address, Align::from_bytes(1))
        };
        callee.call(builder, &[Value::Argument(0), other]);
    });
    Ok(())
}
