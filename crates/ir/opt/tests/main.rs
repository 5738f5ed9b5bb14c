//! Passes keep the meaning of random graphs, irreducible ones too, and do what they are there for.

use lanewise_interp::{Memory, call};
use lanewise_kir::{
    Align, Builder, Cfg, Edge, EntityRef, Flags, FuncId, Function, IntCond, Module, Op, Space, Type, parse,
};
use lanewise_opt::{Guessing, MAX_NESTING, Shape, Shapes, inline_calls, optimize, structurize, waiting_loops};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// Blocks mix a slot's bytes and a number, and branch anywhere while they have fuel.
fn random_function(seed: u64) -> Function {
    let mut random = Random(seed);
    let mut func = Function::new("f", &[Type::I32], &[Type::I32]);
    let input = func.params()[0];
    let slot = func.add_slot(8, Align::of(4));
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let memory = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
    let blocks: Vec<_> = (0..2 + random.below(9)).map(|_| b.new_block(&[Type::I32; 2])).collect();
    let fuel = b.i32(random.below(12) as i32);
    b.store_many(memory, &[input, fuel], Align::of(4), Flags::NONE);
    // Early exits put every fourth graph around the depth from which structured code goes flat.
    for exit in 0..if seed.is_multiple_of(4) { 34 + seed / 4 % 10 } else { 0 } {
        let leaves = b.icmp_const(IntCond::Eq, input, exit + 1);
        let [out, onward] = [(); 2].map(|()| b.func.add_block());
        b.branch(leaves, out, onward);
        b.block = out;
        let result = b.mul_const(input, exit + 3);
        b.ret(&[result]);
        b.block = onward;
    }
    b.jump(blocks[0].0, &[input, fuel]);
    for (index, (block, params)) in blocks.iter().enumerate() {
        b.block = *block;
        let (ty, offset) = [(Type::I8, 5), (Type::I16, 2), (Type::I32, 0), (Type::I32, 4)][random.below(4)];
        let address = b.ptr_add_const(memory, offset);
        let old = b.load(ty, address, Align::of(1));
        let old = b.cast(Op::Zext, old, Type::I32);
        let scaled = b.mul_const(params[0], 2 * random.below(50) as u64 + 1);
        let mixed = b.op([Op::Add, Op::Xor, Op::Sub, Op::UMax][random.below(4)], &[scaled, old]);
        let kept = b.cast(Op::Trunc, mixed, ty);
        b.store(address, kept, Align::of(1));
        if index + 1 == blocks.len() || random.below(8) == 0 {
            b.ret(&[mixed]);
            continue;
        }
        let fuel = b.sub_const(params[1], 1);
        let bit = b.and_const(mixed, 1 << random.below(5));
        let has_fuel = b.icmp_const(IntCond::Sgt, fuel, 0);
        let is_set = b.icmp_const(IntCond::Ne, bit, 0);
        let condition = if random.below(3) == 0 { has_fuel } else { b.and(has_fuel, is_set) };
        let anywhere = random.below(blocks.len());
        let onward = index + 1 + random.below((blocks.len() - index - 1).min(3));
        let passed = if random.below(4) == 0 { b.i32(random.below(4) as i32) } else { mixed };
        b.branch(
            condition,
            Edge::new(blocks[anywhere].0, &[mixed, fuel]),
            Edge::new(blocks[onward].0, &[passed, fuel]),
        );
    }
    func
}

fn results(func: &Function) -> Vec<u64> {
    let mut module = Module::default();
    let id = module.functions.push(func.clone());
    [0, 1, 42, 0x1234_5678, 0xffff_fffd]
        .iter()
        .flat_map(|&x| call(&module, id, &[x], &mut Memory::new(64)).unwrap())
        .collect()
}

#[test]
fn optimising_and_structurizing_keep_the_meaning() {
    for seed in 0..400 {
        let mut func = random_function(seed);
        let expected = results(&func);
        assert_eq!(results(&structurize(&func).unwrap().func), expected, "structurized, seed {seed}");
        optimize(&mut func, &Module::default());
        assert_eq!(results(&func), expected, "optimised, seed {seed}");
        assert!(!func.insts_in(&Cfg::new(&func).order).any(|data| data.op.is_access()), "the slot stays, seed {seed}");
        assert_eq!(results(&structurize(&func).unwrap().func), expected, "both, seed {seed}");
    }
}

#[test]
fn a_run_of_early_exits_longer_than_the_limit_on_nesting_is_structured() {
    let mut func = Function::new("f", &[Type::I32], &[Type::I32]);
    let input = func.params()[0];
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let (exit, result) = b.new_block(&[Type::I32]);
    for number in 0..MAX_NESTING as i32 + 1 {
        let leaves = b.icmp_const(IntCond::Eq, input, number as u64);
        let onward = b.func.add_block();
        let answer = b.i32(number + 5);
        b.branch(leaves, Edge::new(exit, &[answer]), onward);
        b.block = onward;
    }
    b.ret(&[input]);
    b.block = exit;
    b.ret(&result);
    assert_eq!(results(&structurize(&func).unwrap().func), [5, 6, 47, 0x1234_5678, 0xffff_fffd]);
}

#[test]
fn a_loop_that_expects_a_fixed_value_waits_and_one_that_retries_does_not() {
    let waits = |expected: &str| {
        let text = format!(
            "kernel @k(%p: ptr.global) {{
             entry:
               jump again(0:i32)
             again(%seen: i32):
               %new: i32 = add %seen, 1:i32
               %found: i32 = atomic cas relaxed device %p, {expected}, %new
               %lost: i1 = icmp ne %found, {expected}
               branch %lost, again(%found), done
             done:
               return
             }}"
        );
        !waiting_loops(&structurize(&parse(&text).unwrap().functions[FuncId::new(0)]).unwrap()).is_empty()
    };
    assert!(waits("0:i32"));
    assert!(!waits("%seen"));
}

#[test]
fn printed_functions_read_back() {
    for func in (0..50).map(random_function) {
        assert_eq!(results(&parse(&func.to_string()).unwrap().functions[FuncId::new(0)]), results(&func));
    }
}

#[test]
fn recursion_is_refused_with_its_line() {
    let error =
        inline_calls(&parse("func @f() {\nentry:\n  call @f\n  return\n}").unwrap(), FuncId::new(0)).unwrap_err();
    assert!(error.to_string().starts_with("<input>:3: error: unsupported: recursive call of `f`"), "{error}");
}

#[test]
fn shapes_follow_strides_clamps_and_divergent_exits() {
    let text = "func @f(%n: i32) -> i32, i32, i32, i32 {
         entry:
           %id: i32 = global_id 0
           %scaled: i32 = mul %id, 3:i32
           %clamped: i32 = smin %id, %n
           %shared: i32 = add %n, 1:i32
           jump again(0:i32)
         again(%i: i32):
           %next: i32 = add %i, 1:i32
           %more: i1 = icmp ult %next, %id
           branch %more, again(%next), done
         done:
           return %shared, %scaled, %clamped, %next
         }";
    let code = structurize(&parse(text).unwrap().functions[FuncId::new(0)]).unwrap();
    let guessing = Some(Guessing { lanes: 16, restarts: false });
    let shapes =
        Shapes::new(&code, &[], guessing, |data| matches!(data.op, Op::Query(..)).then_some(Shape::CONSECUTIVE));
    let returned =
        code.func.blocks[lanewise_opt::last_block(&code.body)].terminator.uses().map(|value| shapes.of(value));
    let expected = [
        Shape::UNIFORM,
        Shape::Linear { step: 3, guess: false },
        Shape::Linear { step: 1, guess: true },
        Shape::Varying,
    ];
    assert_eq!(returned.collect::<Vec<_>>(), expected);
}
