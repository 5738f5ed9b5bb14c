//! Seeded kernels in the shapes that two optimisations look for, against the interpreter.

use std::fmt::Write;

use lanewise_amdgcn::Abi;
use lanewise_driver::BuildOptions;

use crate::{compile_llvm, interpret, random_bytes, random_words, simulate, target};

const ITEMS: u32 = 64;
/// Each work-item has this many bytes of input and of output.
const SHARE: usize = 32;

struct Dice(Box<dyn Iterator<Item = u64>>);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.next().unwrap() as usize % end
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// `body` finds the work-item's shares at `%from` and `%to`. Gives the assembly text for each processor.
fn agrees(body: &str, processors: &[&str]) -> Vec<String> {
    let source = format!(
        r#"target triple = "amdgcn-amd-amdhsa"
        @tile = internal addrspace(3) global [{ITEMS} x [{SHARE} x i8]] poison, align 16
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %from = getelementptr [{SHARE} x i8], ptr addrspace(1) %in, i32 %id
          %to = getelementptr [{SHARE} x i8], ptr addrspace(1) %out, i32 %id
          {body}
          ret void
        }}"#
    );
    let input = random_bytes(ITEMS as usize * SHARE);
    let module = lanewise_input::read_ir(source.as_bytes()).unwrap();
    let kernels = lanewise_driver::kernels(&[&module], "test.ll", &BuildOptions::default()).unwrap();
    let expected = interpret(&kernels[0].module, ITEMS, ITEMS, &input);
    let check = |processor: &&str| {
        let program = compile_llvm(source.as_bytes(), &target(processor, Abi::Hsa)).unwrap();
        let found = simulate(&program.loadable().unwrap(), "k", ITEMS, ITEMS, &input).expect(processor);
        assert!(found == expected, "wrong results on {processor} for\n{source}");
        program.text()
    };
    processors.iter().map(check).collect()
}

/// Operations on pairs that are loaded, uniform, constant or shuffled. The halves stay finite.
fn pair_arithmetic(dice: &mut Dice, element: &str) -> String {
    let ty = format!("<2 x {element}>");
    let is_float = element == "half";
    let mut text = String::new();
    for (value, (base, offset)) in [("from", 0), ("from", 4), ("in", 8)].into_iter().enumerate() {
        // Small floats of either sign, and integers as they come.
        let kept = if is_float { 0xbbff_u16 as i16 } else { -1 };
        writeln!(
            text,
            "%at{value} = getelementptr i8, ptr addrspace(1) %{base}, i32 {offset}
             %word{value} = load <2 x i16>, ptr addrspace(1) %at{value}
             %bits{value} = and <2 x i16> %word{value}, splat (i16 {kept})
             %v{value} = bitcast <2 x i16> %bits{value} to {ty}"
        )
        .unwrap();
    }
    let constants = match is_float {
        true => ["splat (half 0xH3C00)", "<half 0xH3800, half 0xHB555>"],
        false => ["splat (i16 3)", "<i16 -7, i16 1234>"],
    };
    for value in 3..11 {
        let [a, b, c] = [(); 3].map(|()| format!("%v{}", dice.below(value)));
        let b = if dice.below(5) == 0 { dice.choose(&constants).to_owned() } else { b };
        let expression = match dice.below(6) {
            0 => format!("shufflevector {ty} {a}, {ty} {b}, <2 x i32> <i32 {}, i32 {}>", dice.below(4), dice.below(4)),
            1 if is_float => format!("call {ty} @llvm.fma.v2f16({ty} {a}, {ty} {b}, {ty} {c})"),
            1 => format!("lshr {ty} {a}, splat (i16 5)"),
            _ if is_float => format!("{} {ty} {a}, {b}", dice.choose(&["fadd", "fsub", "fmul"])),
            _ => format!("{} {ty} {a}, {b}", dice.choose(&["add", "sub", "mul"])),
        };
        writeln!(
            text,
            "%v{value} = {expression}
             %to{value} = getelementptr i32, ptr addrspace(1) %to, i32 {}
             store {ty} %v{value}, ptr addrspace(1) %to{value}",
            value - 3
        )
        .unwrap();
    }
    text
}

#[test]
fn pairs_of_16_bits_are_computed_together() {
    let mut packed = 0;
    for seed in 0..40 {
        let mut dice = Dice(Box::new(random_words(seed)));
        let body = pair_arithmetic(&mut dice, ["half", "i16"][seed as usize % 2]);
        let texts = agrees(&body, &["gfx900", "gfx942", "gfx1100", "gfx1201"]);
        packed += texts[3].matches("v_pk_").count();
    }
    assert!(packed > 120, "{packed}");
}

/// A flat pointer walks through a loop, and may jump to a second place. Each place is in one of three memories.
fn pointer_walk(places: [&str; 2], jump_round: usize) -> String {
    let [first, second] = places;
    format!(
        "%own = alloca [{SHARE} x i8], align 16, addrspace(5)
         %cell = getelementptr [{SHARE} x i8], ptr addrspace(3) @tile, i32 %id
         %data = load <8 x i32>, ptr addrspace(1) %from, align 4
         store <8 x i32> %data, ptr addrspace(5) %own, align 16
         %other = mul <8 x i32> %data, %data
         store <8 x i32> %other, ptr addrspace(3) %cell, align 16
         %private = addrspacecast ptr addrspace(5) %own to ptr
         %local = addrspacecast ptr addrspace(3) %cell to ptr
         %global = addrspacecast ptr addrspace(1) %from to ptr
         %rounds = and i32 %id, 7
         br label %loop
       loop:
         %round = phi i32 [0, %entry], [%next, %loop]
         %pointer = phi ptr [%{first}, %entry], [%chosen, %loop]
         %word = load i32, ptr %pointer
         %place = getelementptr i32, ptr addrspace(1) %to, i32 %round
         store i32 %word, ptr addrspace(1) %place
         %further = getelementptr i32, ptr %pointer, i32 1
         %jumps = icmp eq i32 %round, {jump_round}
         %chosen = select i1 %jumps, ptr %{second}, ptr %further
         %next = add i32 %round, 1
         %goes_on = icmp ult i32 %round, %rounds
         br i1 %goes_on, label %loop, label %end
       end:"
    )
}

#[test]
fn a_pointer_stays_flat_just_where_its_memory_varies() {
    let mut dice = Dice(Box::new(random_words(1)));
    let memories = ["private", "local", "global"];
    for (first, second) in memories.into_iter().flat_map(|first| memories.map(|second| (first, second))) {
        for text in agrees(&pointer_walk([first, second], dice.below(6)), &["gfx900", "gfx942", "gfx1201"]) {
            assert_eq!(text.contains("flat_load"), first != second, "{text}");
        }
    }
}
