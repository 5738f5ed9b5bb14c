//! Every operation at every width against `eval`, with operands in VGPRs and in SGPRs.

use lanewise_kir::{
    AtomicOp, FloatCond, IntCond, Op, Signature, Type, eval, eval_atomic, float_bits, float_value, parse,
};

use crate::{PROCESSORS, compile_kir, random_words, simulate};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const EDGES: usize = 16;
const CASES: usize = EDGES * EDGES + 128;

/// All pairs of edge values, then random ones of every size. Each case is three operands.
fn operands(ty: Type) -> Vec<[u64; 3]> {
    let sign = ty.sign_bit();
    let mask = ty.mask();
    let numbers = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 255.9, -32768.5, 3e9, 9.1e18, f64::INFINITY, f64::NAN];
    let edges: Vec<u64> = match ty.is_float() {
        true => numbers
            .iter()
            .map(|&x| float_bits(ty, x))
            .chain([1, 777, float_bits(ty, f64::INFINITY) - 1, sign | 999])
            .collect(),
        false => [
            0,
            1,
            2,
            3,
            7,
            31,
            33,
            100,
            sign - 1,
            sign,
            sign + 1,
            mask - 6,
            mask - 1,
            mask,
            mask / 3,
            1 << (ty.bits() / 2),
        ]
        .into(),
    };
    let mut words = random_words(ty.bits().into());
    let mut random =
        || words.next().unwrap() & mask >> if ty.is_float() { 0 } else { words.next().unwrap() % u64::from(ty.bits()) };
    let pairs = (0..EDGES * EDGES).map(|x| [edges[x / EDGES], edges[x % EDGES], edges[x * 7 % 13]]).collect::<Vec<_>>();
    pairs.into_iter().chain(std::iter::repeat_with(|| [random(), random(), random()])).take(CASES).collect()
}

/// Whether devices must agree on the result.
fn is_defined(op: Op, from: Type, to: Type, [a, b, _]: [u64; 3]) -> bool {
    match op {
        Op::SDiv | Op::SRem => b != 0 && (a, b) != (from.sign_bit(), from.mask()),
        Op::UDiv | Op::URem => b != 0,
        Op::Shl | Op::LShr | Op::AShr => b < from.bits().into(),
        Op::FToS => float_value(from, a).abs() < to.sign_bit() as f64,
        Op::FToU => (0.0..2.0 * to.sign_bit() as f64).contains(&float_value(from, a)),
        Op::FMin | Op::FMax => float_value(from, a) != 0.0 || float_value(from, b) != 0.0,
        _ => true,
    }
}

fn check(op: Op, spelling: &str, arity: usize, from: Type, to: Type) {
    let cases = operands(from);
    let input: Vec<u8> = cases.iter().flat_map(|&[a, b, c]| [a, b, c, 0]).flat_map(u64::to_le_bytes).collect();
    // With one work-item in each group, the group's id makes the operands uniform.
    for (index, group) in [("global_id", 64), ("group_id", 1)] {
        let loads: String = (0..arity)
            .map(|x| format!("%1{x}: ptr.global = ptradd %4, {}:i64\n%2{x}: {from} = load 8 %1{x}\n", 8 * x))
            .collect();
        let args = (0..arity).map(|x| format!("%2{x}")).collect::<Vec<_>>().join(", ");
        let store = if to.is_bool() { "%7: i8 = zext %6\nstore 8 %5, %7" } else { "store 8 %5, %6" };
        let module = parse(&format!(
            "kernel @k(%0: ptr.global, %1: ptr.global) {{\nb0:\n%2: i64 = {index} 0\n%3: i64 = shl %2, 5:i64\n\
             %4: ptr.global = ptradd %1, %3\n%5: ptr.global = ptradd %0, %3\n{loads}%6: {to} = {spelling} {args}\n{store}\nreturn\n}}\n"
        ));
        let module = module.unwrap();
        for processor in PROCESSORS {
            let context = format!("{spelling} from {from} to {to} by {index} on {processor}");
            let out = simulate(&compile_kir(&module, processor), "k", CASES as u32, group, &input).expect(&context);
            for (&case, found) in cases.iter().zip(out.as_chunks::<8>().0.iter().step_by(4)) {
                let found = u64::from_le_bytes(*found);
                let expected = eval(op, to, &case.map(|bits| (from, bits))[..arity]).unwrap();
                let both_nan = to.is_float() && float_value(to, found).is_nan() && float_value(to, expected).is_nan();
                assert!(
                    found == expected || both_nan || !is_defined(op, from, to, case),
                    "{context}: {case:x?} gives {found:x}, not {expected:x}"
                );
            }
        }
    }
}

fn spelling(op: Op) -> String {
    op.plain_name().unwrap().to_owned()
}

#[test]
fn integer_operations() {
    for &op in Op::PLAIN {
        let Signature::Int(arity) = op.signature() else { continue };
        for ty in INTEGERS.into_iter().filter(|&ty| op != Op::ByteSwap || ty != Type::I8) {
            check(op, &spelling(op), arity.into(), ty, ty);
        }
    }
}

#[test]
fn float_operations() {
    for &op in Op::PLAIN.iter().filter(|op| !matches!(op, Op::FMulAdd | Op::RcpEstimate | Op::RsqrtEstimate)) {
        let Signature::Float(arity) = op.signature() else { continue };
        FLOATS.into_iter().for_each(|ty| check(op, &spelling(op), arity.into(), ty, ty));
    }
}

#[test]
fn comparisons() {
    for (&condition, ty) in
        IntCond::ALL.iter().flat_map(|condition| [Type::I8, Type::I32, Type::I64].map(|ty| (condition, ty)))
    {
        check(Op::Icmp(condition), &format!("icmp {}", condition.name()), 2, ty, Type::I1);
    }
    for (&condition, ty) in FloatCond::ALL.iter().zip(FLOATS.into_iter().cycle()) {
        check(Op::Fcmp(condition), &format!("fcmp {}", condition.name()), 2, ty, Type::I1);
    }
}

#[test]
fn conversions() {
    for (float, integer) in
        FLOATS.into_iter().flat_map(|float| [Type::I8, Type::I32, Type::I64].map(|integer| (float, integer)))
    {
        [Op::FToS, Op::FToU, Op::FToSSat, Op::FToUSat]
            .into_iter()
            .for_each(|op| check(op, &spelling(op), 1, float, integer));
        [Op::SToF, Op::UToF].into_iter().for_each(|op| check(op, &spelling(op), 1, integer, float));
    }
    for (from, to) in FLOATS.into_iter().flat_map(|from| FLOATS.map(|to| (from, to))).filter(|(from, to)| from != to) {
        check(Op::FConvert, "fconvert", 1, from, to);
    }
}

/// Each work-item has a cell of its own, so the order of lanes does not matter.
#[test]
fn atomics() {
    for &op in &AtomicOp::ALL[2..] {
        let types = if op >= AtomicOp::FAdd {
            [Type::F32, Type::F64].to_vec()
        } else {
            [Type::I16, Type::I32, Type::I64].to_vec()
        };
        for (ty, is_local) in types.into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
            let cases = &operands(ty)[..256];
            let input: Vec<u8> = cases.iter().flat_map(|&[a, b, c]| [a, b, c, 0]).flat_map(u64::to_le_bytes).collect();
            let (space, base) = if is_local {
                ("local", "%9: ptr.local = global_addr @cells")
            } else {
                ("global", "%9: ptr.global = ptradd %0, 16:i64")
            };
            let arity = if op == AtomicOp::CompareSwap { 2 } else { 1 };
            let offset = 8 - ty.bytes();
            let module = parse(&format!(
                "global @cells local size 8192 align 8\nkernel @k(%0: ptr.global, %1: ptr.global) {{\nb0:\n%2: i64 = local_id 0\n\
                 %3: i64 = shl %2, 5:i64\n%4: ptr.global = ptradd %1, %3\n%5: ptr.global = ptradd %0, %3\n{base}\n\
                 %10: ptr.{space} = ptradd %9, %3\n%11: ptr.{space} = ptradd %10, {offset}:i64\n%12: {ty} = load 8 %4\n\
                 %13: ptr.global = ptradd %4, 8:i64\n%14: {ty} = load 8 %13\n%15: ptr.global = ptradd %4, 16:i64\n%16: {ty} = load 8 %15\n\
                 store 2 %11, %12\n%17: {ty} = atomic {} seq_cst group %11, {}\nstore 8 %5, %17\n%18: {ty} = load 2 %11\n\
                 %19: ptr.global = ptradd %5, 8:i64\nstore 8 %19, %18\nreturn\n}}\n",
                op.name(),
                ["%14", "%14, %16"][arity - 1],
            ));
            let module = module.unwrap();
            for processor in PROCESSORS {
                let context = format!("{} on {ty} in {space} memory on {processor}", op.name());
                let out = simulate(&compile_kir(&module, processor), "k", 256, 256, &input).expect(&context);
                for (case, found) in cases.iter().zip(out.as_chunks::<8>().0.chunks(4)) {
                    let old = u64::from_le_bytes(found[0]);
                    let new = u64::from_le_bytes(found[1]);
                    let expected = eval_atomic(op, ty, case[0], &case[1..=arity]);
                    let is_alike = ty.is_float()
                        && [new, expected].map(|x| format!("{}", float_value(ty, x) + 0.0)).is_sorted_by(|a, b| a == b);
                    assert!(
                        old == case[0] && (new == expected || is_alike),
                        "{context}: {case:x?} gives {old:x} and {new:x}"
                    );
                }
            }
        }
    }
}
