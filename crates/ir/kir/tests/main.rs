use lanewise_kir::{Builder, Function, IntCond, KnownBits, Op, Signature, Type, Value, eval, parse};

const EVERY_FORM: &str = r"global @table constant size 16 align 8 readonly = 0102, 8 ptr.constant @odd\20name 4
global @odd\20name local size 64 align 4
kernel @k(%0: ptr.global noalias readonly, %1: f32) {
  slot0 size 12 align 4
b0:
  %2: i32 = local_id 1
  %3: ptr.constant = global_addr @table
  %4: f32, %5: f32 = load 8 +invariant %3
  %7: i1 = fcmp ult %4, -0.0:f32
  %8: i32x4 = lanes [0, 1, 2, 3]
  %9: i32 = atomic add acq_rel device %0, %2
  %10: f32 = call @outside %5
  branch %7, b1(%10), b2
b1(%12: f32): cold
  intrinsic @llvm.trap writes
  unreachable
b2:
  return
}
func @outside(%0: f32) -> f32
";

#[test]
fn text_survives_a_round_trip() {
    let once = parse(EVERY_FORM).unwrap().to_string();
    assert_eq!(parse(&once).unwrap().to_string(), once);
    let without_numbers = |text: &str| {
        text.split('%').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit())).collect::<String>()
    };
    assert_eq!(without_numbers(&once), without_numbers(EVERY_FORM));
}

#[test]
fn the_verifier_names_what_is_wrong() {
    for (body, fault) in [
        ("%a: i32 = add %x, 1:i64\nreturn", "wrong types"),
        ("jump next\nnext(%a: i32):\nreturn", "does not fit"),
        ("branch %x, a, a\na:\nreturn", "not an i1"),
        ("return %x", "wrong results"),
        ("branch 1:i1, a, b\na:\n%a: i32 = clz %x\njump b\nb:\n%b: i32 = clz %a\nreturn", "is not defined"),
    ] {
        let error = parse(&format!("func @f(%x: i32) {{\nentry:\n{body}\n}}")).unwrap_err();
        assert!(error.message().contains(fault), "{body}: {error}");
    }
}

fn value_of(func: &Function, value: Value, input: u64) -> u64 {
    let Some(data) = func.producer(value) else { return func.as_const(value).unwrap_or(input) };
    let args: Vec<_> = data.args.iter().map(|&arg| (func.ty(arg), value_of(func, arg, input))).collect();
    eval(data.op, func.ty(value), &args).unwrap()
}

/// Builds chains of operations with folding, and follows each with `eval` alone.
#[test]
fn folding_and_known_bits_agree_with_eval() {
    const INPUTS: [u64; 6] = [0, 1, 0x80, 0x7fff_ffff, 0x8000_0000, 0xdead_beef];
    let binary: Vec<Op> = Op::PLAIN.iter().copied().filter(|op| op.signature() == Signature::Int(2)).collect();
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for _ in 0..6000 {
        let mut func = Function::new("f", &[Type::I32], &[]);
        let mut known = vec![(func.params()[0], INPUTS)];
        let b = &mut Builder::new(&mut func, Function::ENTRY);
        for _ in 0..6 {
            let (x, xs) = known[known.len() - 1];
            let (y, ys) = known[below(known.len())];
            let ty = b.ty(x);
            let to = [Type::I1, Type::I8, Type::I32, Type::I64][below(4)];
            let bits = [0, 1, 3, 8, 24, 32, 0xff, 0xff00, ty.sign_bit(), u64::MAX][below(10)] & ty.mask();
            let (op, result) = match below(5) {
                0 if to.bits() < ty.bits() => (Op::Trunc, to),
                0 => ([Op::Zext, Op::Sext][below(2)], to),
                1 => (Op::Icmp(IntCond::ALL[below(10)]), Type::I1),
                2 => ([Op::And, Op::Or, Op::Shl, Op::LShr][below(4)], ty),
                _ => (binary[below(binary.len())], ty),
            };
            let is_partial = matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::SDiv | Op::UDiv | Op::SRem | Op::URem);
            let bits = if is_partial && (bits == 0 || bits >= ty.bits().into()) { 1 } else { bits };
            if is_partial && ty.is_bool() {
                continue;
            }
            let (y, ys) =
                if b.ty(y) == ty && !is_partial && below(2) == 0 { (y, ys) } else { (b.constant(ty, bits), [bits; 6]) };
            let arity = if op.signature() == Signature::Cast { 1 } else { 2 };
            let value = b.pure(op, Default::default(), &[x, y][..arity], result);
            let right: [u64; 6] =
                std::array::from_fn(|i| eval(op, result, &[(ty, xs[i]), (ty, ys[i])][..arity]).unwrap());
            assert_eq!(INPUTS.map(|input| value_of(b.func, value, input)), right, "{op:?} in\n{}", b.func);
            let bits = KnownBits::of(b.func, value);
            assert!(
                right.iter().all(|right| right & bits.zeros == 0 && right & bits.ones == bits.ones),
                "{op:?} in\n{}",
                b.func
            );
            known.push((value, right));
        }
    }
}
