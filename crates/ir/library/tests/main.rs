//! Every function, as it is expanded, against `libm` on special and seeded random arguments.

use lanewise_interp::Memory;
use lanewise_kir::{Builder, Flags, Function, Grid, MathFn, Module, Op, Query, Space, Type, float_bits, float_value};
use lanewise_library::accuracy::{allowed_ulps, error_in_ulps};

/// A kernel that replaces each pair of 64-bit slots with the function's result.
fn kernel(function: MathFn, ty: Type) -> Function {
    let mut func = Function::new("test", &[Type::ptr64(Space::Global)], &[]);
    let mut b = Builder::new(&mut func, Function::ENTRY);
    let base = b.func.params()[0];
    let id = b.pure(Op::Query(Query::GlobalId, 0), Flags::NONE, &[], Type::I64);
    let offset = b.mul_const(id, 16);
    let align = lanewise_kir::Align::of(1);
    let first = b.ptr_add(base, offset);
    let second = b.ptr_add_const(first, 8);
    let args = [b.load(ty, first, align), b.load(if function.takes_integer() { Type::I32 } else { ty }, second, align)];
    let call = b.func.add_inst(Op::Math(function), Flags::NONE, &args[..function.arity()], &[ty], b.span);
    let data = b.func.insts[call].clone();
    let result = lanewise_library::expand(&mut b, &data).unwrap()[0];
    b.store(first, result, align);
    b.ret(&[]);
    lanewise_kir::verify_function(&func).unwrap();
    func
}

fn arguments(function: MathFn, ty: Type) -> Vec<[u64; 2]> {
    let mut state = function as u64;
    let mut random = move || {
        state = state.wrapping_add(0x9e3779b97f4a7c15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d049bb133111eb).rotate_left(32)
    };
    let infinity = float_bits(ty, f64::INFINITY);
    let magnitudes = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, f64::NAN].map(|x| float_bits(ty, x)).into_iter().chain([
        1,
        infinity - 1,
        infinity,
        infinity + 1,
    ]);
    let special: Vec<u64> = magnitudes.flat_map(|bits| [bits, bits | ty.sign_bit()]).collect();
    let seconds = match function.arity() {
        1 => vec![0],
        _ if function.takes_integer() => {
            [0, 1, -1, 2, -2, 3, -3, i32::MAX, i32::MIN].map(|n| u64::from(n as u32)).into()
        }
        _ => special.clone(),
    };
    let mut pairs: Vec<[u64; 2]> = special.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])).collect();
    let count = std::env::var("LANEWISE_TEST_SAMPLES").map_or(400, |text| text.parse().unwrap());
    let mut number = |is_integer: bool| {
        let bits = random();
        let range = [0.0, 1.0, 2.0, 12.0, 120.0, 800.0][random() as usize % 6];
        let within = bits as i64 as f64 / i64::MAX as f64 * range;
        if is_integer {
            u64::from(within as i32 as u32)
        } else if range == 0.0 {
            bits & ty.mask()
        } else {
            float_bits(ty, within)
        }
    };
    pairs.extend((0..count).map(|_| [number(false), number(function.takes_integer())]));
    pairs
}

fn check(ty: Type) {
    let mut failures = Vec::new();
    for &function in MathFn::ALL {
        let mut module = Module::default();
        let pairs = arguments(function, ty);
        let id = module.functions.push(kernel(function, ty));
        let mut bytes: Vec<u8> = pairs.as_flattened().iter().flat_map(|bits| bits.to_le_bytes()).collect();
        let mut memory = Memory::new(64);
        let address = memory.add("pairs", &mut bytes).unwrap();
        lanewise_interp::run(&module, id, &Grid::linear(pairs.len() as u64, 1), &[address], &mut memory).unwrap();

        let outcomes = pairs.iter().zip(bytes.chunks(16)).map(|(&[x, y], slot)| {
            let args =
                [float_value(ty, x), if function.takes_integer() { (y as i32).into() } else { float_value(ty, y) }];
            let got = float_value(ty, u64::from_le_bytes(slot[..8].try_into().unwrap()) & ty.mask());
            (error_in_ulps(function, ty, &args[..function.arity()], got), args, got)
        });
        // OpenCL and C prescribe the results at zeros and infinities, and only the right rounding will do there.
        let is_edge = |args: &[f64]| args[..function.arity()].iter().any(|&x| x == 0.0 || x.is_infinite());
        let inexact = outcomes.clone().filter(|(error, args, _)| is_edge(args) && *error > 0.5);
        failures.extend(inexact.map(|(_, args, got)| format!("{} {ty} at {args:?} gives {got:?}", function.name())));
        let (error, args, got) = outcomes.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let line = format!("{} {ty}: {error:.2} ULP at {args:?}, giving {got:?}", function.name());
        println!("{line}");
        failures.extend((error > allowed_ulps(function)).then_some(line));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn halves_are_within_bounds() {
    check(Type::F16);
}

#[test]
fn floats_are_within_bounds() {
    check(Type::F32);
}

#[test]
fn doubles_are_within_bounds() {
    check(Type::F64);
}
