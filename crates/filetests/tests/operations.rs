//! Every pure operation on edge values, on each device, against `eval`.

use lanewise_driver::BuildOptions;
use lanewise_filetests::{NamedDevice, devices};
use lanewise_kernel::Kernel;
use lanewise_kir::{
    Align, Builder, Flags, FloatCond, Function, Grid, IntCond, Interface, Module, Op, Query, Signature,
};
use lanewise_kir::{Space, Type, Value, eval, float_bits, float_value};
use lanewise_runtime::{Binding, Buffer, Device};

const INTS: [Type; 5] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const DIVISORS: [i64; 9] = [2, 3, 7, 10, 64, 125, -1, -4, -7];

/// An operation on loaded values, or with a constant as its second argument.
#[derive(Clone, Copy, Debug)]
struct Case {
    op: Op,
    arity: usize,
    result: Type,
    constant: Option<u64>,
}

/// The AMD back end has a test of its own, for every generation.
fn compiled_devices() -> Vec<std::sync::Arc<dyn Device>> {
    let is_wanted = |named: &NamedDevice| named.name != "interp" && !named.name.starts_with("amdgcn");
    devices().into_iter().filter(is_wanted).filter_map(|named| named.device.ok()).collect()
}

fn edge_values(ty: Type, has_specials: bool) -> Vec<u64> {
    if ty.is_int() {
        let values =
            [0, 1, 2, 7, 31, 100, u64::MAX, u64::MAX - 6, ty.sign_bit(), ty.sign_bit() - 1, 0x9e37_79b9_7f4a_7c15];
        return values.map(|value| value & ty.mask()).to_vec();
    }
    let ordinary = [0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 0.1, 255.9, -129.3, 60_000.0, 1.000_488_281_3];
    let specials = [-0.0, 3e9, -3e9, 1e19, 1e-40, 3e-6, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let signalling_nan = float_bits(ty, f64::INFINITY) | 1;
    let specials = specials.map(|value| float_bits(ty, value)).into_iter().chain([signalling_nan]);
    ordinary.map(|value| float_bits(ty, value)).into_iter().chain(specials.filter(|_| has_specials)).collect()
}

fn cases(ty: Type) -> Vec<Case> {
    let case = |op, arity: u8, result| Case { op, arity: arity.into(), result, constant: None };
    let mut cases = Vec::new();
    for &op in Op::PLAIN.iter().filter(|op| !op.eval_may_differ() && **op != Op::FMulAdd) {
        match op.signature() {
            Signature::Int(arity) if ty.is_int() => cases.push(case(op, arity, ty)),
            Signature::Float(arity) if ty.is_float() => cases.push(case(op, arity, ty)),
            _ => {}
        }
    }
    for to in INTS.into_iter().chain(FLOATS).filter(|&to| to != ty) {
        let casts: &[Op] = match (ty.is_float(), to.is_float()) {
            (true, true) => &[Op::FConvert],
            (true, false) => &[Op::FToS, Op::FToU, Op::FToSSat, Op::FToUSat],
            (false, true) => &[Op::SToF, Op::UToF],
            (false, false) if to.bits() < ty.bits() => &[Op::Trunc],
            (false, false) => &[Op::Zext, Op::Sext],
        };
        cases.extend(casts.iter().map(|&op| case(op, 1, to)));
    }
    if ty.is_float() {
        cases.extend(FloatCond::ALL.iter().map(|&condition| case(Op::Fcmp(condition), 2, Type::I1)));
    } else {
        cases.extend(IntCond::ALL.iter().map(|&condition| case(Op::Icmp(condition), 2, Type::I1)));
        let with = |op, number: i64| Case { constant: Some(number as u64 & ty.mask()), ..case(op, 2, ty) };
        cases.extend([Op::SDiv, Op::UDiv, Op::SRem, Op::URem].into_iter().flat_map(|op| DIVISORS.map(|d| with(op, d))));
        cases
            .extend([Op::Shl, Op::LShr, Op::AShr, Op::Rotl].into_iter().flat_map(|op| [3, 8, 32].map(|n| with(op, n))));
    }
    cases
}

/// Whether `kir` says what the result is.
fn is_defined(case: Case, ty: Type, args: &[u64]) -> bool {
    let number = || float_value(ty, args[0]).trunc();
    let limit = case.result.sign_bit() as f64;
    match case.op {
        Op::UDiv | Op::URem => args[1] != 0,
        Op::SDiv | Op::SRem => args[1] != 0 && (args[0], args[1]) != (ty.sign_bit(), ty.mask()),
        Op::Shl | Op::LShr | Op::AShr => args[1] < ty.bits().into(),
        Op::FToS => (-limit..limit).contains(&number()),
        Op::FToU => (0.0..2.0 * limit).contains(&number()),
        Op::FMin | Op::FMax => args.iter().any(|&bits| float_value(ty, bits) != 0.0),
        _ => true,
    }
}

fn element(b: &mut Builder, base: Value, row: usize, rows: u64, index: Value) -> Value {
    let index = b.add_const(index, row as u64 * rows);
    let offset = b.shl_const(index, 3);
    b.ptr_add(base, offset)
}

/// Row `i` of the output is case `i` of rows 0 to 2 of the input. Along y, every value is uniform in a gang.
fn kernel(ty: Type, cases: &[Case], count: u64, axis: u8) -> Kernel {
    let mut func = Function::new("operations", &[Type::ptr64(Space::Global); 2], &[]);
    func.is_kernel = true;
    let output = func.params()[0];
    let input = func.params()[1];
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let id = b.pure(Op::Query(Query::GlobalId, axis), Flags::NONE, &[], Type::I64);
    let loaded = [0, 1, 2].map(|row| {
        let address = element(b, input, row, count, id);
        let bits = b.load(Type::I64, address, Align::of(8));
        let bits = b.cast(Op::Trunc, bits, ty.as_int());
        b.bitcast(bits, ty)
    });
    for (row, case) in cases.iter().enumerate() {
        let args = [loaded[0], case.constant.map_or(loaded[1], |bits| b.constant(ty, bits)), loaded[2]];
        let result = b.pure(case.op, Flags::NONE, &args[..case.arity], case.result);
        let bits = b.bitcast(result, case.result.as_int());
        let bits = b.cast(Op::Zext, bits, Type::I64);
        let address = element(b, output, row, count, id);
        b.store(address, bits, Align::of(8));
    }
    b.ret(&[]);
    let mut module = Module::default();
    let name = func.name.clone();
    let function = module.functions.push(func);
    let params = vec![lanewise_kir::Param::PrintBuffer, lanewise_kir::Param::FaultBuffer];
    let (arguments, attributes, print_formats) = Default::default();
    let interface = Interface { name, function, arguments, params, required_group: None, attributes, print_formats };
    lanewise_driver::kernel_from_kir(&module, interface, &BuildOptions::default()).unwrap()
}

fn check(device: &dyn Device, ty: Type, axis: u8) {
    // Vulkan promises neither denormals nor signed zeros, infinities and NaNs.
    let values = edge_values(ty, !device.info().is_gpu);
    let cases = cases(ty);
    let n = values.len();
    let rows =
        [0, 1, 2].map(|row| (0..n * n).map(|i| values[[i % n, i / n, (i * 7 + i / n) % n][row]]).collect::<Vec<_>>());
    check_rows(device, ty, axis, &cases, &rows);
}

fn check_rows(device: &dyn Device, ty: Type, axis: u8, cases: &[Case], rows: &[Vec<u64>; 3]) {
    let count = rows[0].len();
    let input =
        Buffer::from_bytes(&rows.iter().flatten().flat_map(|bits| bits.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let output = Buffer::zeroed(8 * count * cases.len()).unwrap();
    let mut grid = Grid::linear(1, 1);
    grid.dimensions = 2;
    grid.global_size[usize::from(axis)] = count as u64;
    let loaded = device.load(&kernel(ty, cases, count as u64, axis)).unwrap();
    loaded.launch(&grid, &[Binding::Buffer(output.clone()), Binding::Buffer(input)]).unwrap();

    let results = output.to_vec();
    let mut wrong = Vec::new();
    for (&case, results) in cases.iter().zip(results.as_chunks::<8>().0.chunks(count)) {
        let fault = results.iter().enumerate().find_map(|(i, &got)| {
            let args = &[rows[0][i], case.constant.unwrap_or(rows[1][i]), rows[2][i]][..case.arity];
            let typed: Vec<_> = args.iter().map(|&bits| (ty, bits)).collect();
            let got = u64::from_le_bytes(got);
            let right = eval(case.op, case.result, &typed).unwrap();
            let [a, b] = [got, right]
                .map(|bits| if case.result.is_float() { float_value(case.result, bits) } else { bits as f64 });
            let is_alike = case.result.is_float()
                && (a.is_nan() && b.is_nan() || device.info().is_gpu && (a == b || !b.is_finite()));
            (got != right && !is_alike && is_defined(case, ty, args))
                .then(|| format!("{case:?} of {args:x?}: {got:x}, not {right:x}"))
        });
        wrong.extend(fault);
    }
    assert!(wrong.is_empty(), "{ty} on {}, axis {axis}: {wrong:#?}", device.info().description);
}

#[test]
fn operations_on_varying_values_match_eval() {
    compiled_devices().iter().for_each(|device| INTS.into_iter().chain(FLOATS).for_each(|ty| check(&**device, ty, 0)));
}

#[test]
fn operations_on_uniform_values_match_eval() {
    let on_cpu = compiled_devices().into_iter().filter(|device| !device.info().is_gpu);
    on_cpu.for_each(|device| INTS.into_iter().chain(FLOATS).for_each(|ty| check(&*device, ty, 1)));
}

/// Processors that lack these instructions get long sequences, which must round as exactly.
#[test]
fn fused_sums_and_halves_round_correctly() {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
    };
    let case = |op, arity, result| Case { op, arity, result, constant: None };
    for (ty, fraction_bits) in [(Type::F16, 10), (Type::F32, 23), (Type::F64, 52)] {
        let mut rows = [const { Vec::new() }; 3];
        for index in 0..60_000 {
            // Short fractions make ties, and a sum near the product's negative makes cancellations.
            let [x, y, z] = [(); 3].map(|()| random() & ty.mask() & u64::MAX << (random() % (fraction_bits + 1)));
            let product = eval(Op::FMul, ty, &[(ty, x), (ty, y)]).unwrap() ^ ty.sign_bit();
            let moved = (random() % 128).wrapping_sub(64) << fraction_bits;
            let z = [z, product, product ^ z >> (ty.bits() - 9), product.wrapping_add(moved) ^ z >> 12, z >> 11];
            rows.iter_mut().zip([x, y, z[index % 5] & ty.mask()]).for_each(|(row, bits)| row.push(bits));
        }
        let other = if ty == Type::F16 { Type::F32 } else { Type::F16 };
        for device in compiled_devices().iter().filter(|device| !device.info().is_gpu) {
            check_rows(&**device, ty, 0, &[case(Op::Fma, 3, ty), case(Op::FConvert, 1, other)], &rows);
        }
    }
}

/// Vulkan's are built from shorter ones.
#[test]
fn quotients_and_conversions_of_64_bits_are_exact() {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
    };
    // Runs of ones make a guessed digit too large.
    let mut operand = || {
        let bits = [random(), random() | random() | random(), !(random() >> (random() % 64))][random() as usize % 3];
        bits >> (random() % 128).saturating_sub(64)
    };
    let rows = [(); 3].map(|()| (0..20_000).map(|_| operand()).collect::<Vec<_>>());
    let case = |op, arity, result| Case { op, arity, result, constant: None };
    let divisions = [Op::UDiv, Op::SDiv, Op::URem, Op::SRem].map(|op| case(op, 2, Type::I64));
    let conversions = [Op::SToF, Op::UToF].map(|op| [Type::F32, Type::F64].map(|ty| case(op, 1, ty)));
    for device in compiled_devices().iter().filter(|device| device.info().is_gpu) {
        check_rows(&**device, Type::I64, 0, &[&divisions, conversions.as_flattened()].concat(), &rows);
        check_rows(&**device, Type::F64, 0, &[case(Op::FDiv, 2, Type::F64)], &rows);
    }
}

#[test]
fn doubles_round_with_all_their_digits() {
    let steps = [-0.5, -0.25, 0.0, 0.25, 0.5, 1.5].into_iter().chain([0.5f64.next_down(), 0.5f64.next_up()]);
    let sizes = steps.flat_map(|step| (-2..55).map(|power| 2f64.powi(power)).chain([0.0]).map(move |x| x + step));
    let values: Vec<u64> = sizes.flat_map(|size| [size, -size].map(f64::to_bits)).collect();
    let cases = [Op::Floor, Op::Ceil, Op::FTrunc, Op::Rint];
    let cases = cases.map(|op| Case { op, arity: 1, result: Type::F64, constant: None });
    for device in compiled_devices() {
        check_rows(&*device, Type::F64, 0, &cases, &[(); 3].map(|()| values.clone()));
    }
}
