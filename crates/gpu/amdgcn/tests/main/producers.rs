//! What HIP and Triton write, and only an AMD GPU can run.

use lanewise_amdgcn::Abi;
use lanewise_kir::{Type, float_bits};

use crate::peers::{link, llc};
use crate::{PROCESSORS, compile_llvm, random_bytes, simulate, target};

fn kernel(body: &str) -> String {
    format!(
        r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) "amdgpu-agpr-alloc"="0" {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          {body}
          ret void
        }}"#
    )
}

fn ours(source: &str, processor: &str) -> Vec<u8> {
    compile_llvm(source.as_bytes(), &target(processor, Abi::Hsa)).unwrap().loadable().unwrap()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// A product of 16 × 16 matrices of halves, and where its manual puts their elements.
struct Product {
    processor: &'static str,
    intrinsic: &'static str,
    /// What follows the three matrices.
    modifiers: &'static str,
    lanes: usize,
    halves: usize,
    /// The column of A, and the row of B, for a lane and one of its halves.
    depth: fn(usize, usize) -> usize,
    /// The row of the result for a lane and one of its registers.
    row: fn(usize, usize) -> usize,
}

const PRODUCTS: [Product; 3] = [
    Product {
        processor: "gfx942",
        intrinsic: "mfma.f32.16x16x16f16",
        modifiers: ", i32 0, i32 0, i32 0",
        lanes: 64,
        halves: 4,
        depth: |lane, half| lane / 16 * 4 + half,
        row: |lane, register| lane / 16 * 4 + register,
    },
    Product {
        processor: "gfx1100",
        intrinsic: "wmma.f32.16x16x16.f16.v8f32.v16f16",
        modifiers: "",
        lanes: 32,
        halves: 16,
        depth: |_, half| half,
        row: |lane, register| register * 2 + lane / 16,
    },
    Product {
        processor: "gfx1201",
        intrinsic: "wmma.f32.16x16x16.f16.v8f32.v8f16",
        modifiers: "",
        lanes: 32,
        halves: 8,
        depth: |lane, half| half / 4 * 8 + lane / 16 * 4 + half % 4,
        row: |lane, register| lane / 16 * 8 + register,
    },
];

#[test]
fn matrix_instructions_multiply() {
    let a = |row: usize, k: usize| ((row * 7 + k * 3) % 11) as f64 - 4.0;
    let b = |k: usize, column: usize| ((k * 5 + column * column) % 13) as f64 - 6.0;
    for Product { processor, intrinsic, modifiers, lanes, halves, depth, row } in PRODUCTS {
        let registers = 256 / lanes;
        let factor = format!("<{halves} x half>");
        let sum = format!("<{registers} x float>");
        // The second product adds to the first, which is stored too and so must survive.
        let source = kernel(&format!(
            "%at.a = getelementptr [2 x {factor}], ptr addrspace(1) %in, i32 %id, i32 0
             %at.b = getelementptr [2 x {factor}], ptr addrspace(1) %in, i32 %id, i32 1
             %a = load {factor}, ptr addrspace(1) %at.a, align 4
             %b = load {factor}, ptr addrspace(1) %at.b, align 4
             %once = call {sum} @llvm.amdgcn.{intrinsic}({factor} %a, {factor} %b, {sum} splat (float 1.0){modifiers})
             %twice = call {sum} @llvm.amdgcn.{intrinsic}({factor} %a, {factor} %b, {sum} %once{modifiers})
             %total = fadd {sum} %once, %twice
             %to = getelementptr {sum}, ptr addrspace(1) %out, i32 %id
             store {sum} %total, ptr addrspace(1) %to, align 4"
        ));
        let factors = |lane: usize| {
            let depths = (0..halves).map(move |half| depth(lane, half));
            depths.clone().map(move |k| a(lane % 16, k)).chain(depths.map(move |k| b(k, lane % 16)))
        };
        let input: Vec<u8> =
            (0..lanes).flat_map(factors).flat_map(|x| (float_bits(Type::F16, x) as u16).to_le_bytes()).collect();
        let element = |index: usize| {
            let lane = index / registers;
            let product: f64 = (0..16).map(|k| a(row(lane, index % registers), k) * b(k, lane % 16)).sum();
            ((3.0 * product + 2.0) as f32).to_bits()
        };
        let expected: Vec<u32> = (0..256).map(element).collect();
        for code in [link(&[llc(source.as_bytes(), processor, "obj")]), ours(&source, processor)] {
            let out = simulate(&code, "k", lanes as u32, lanes as u32, &input).expect(processor);
            assert_eq!(words(&out)[..256], expected, "{processor}");
        }
        let error = compile_llvm(source.as_bytes(), &target("gfx1030", Abi::Hsa)).err().unwrap();
        assert!(error.to_string().starts_with("test.ll:8:"), "{error}");
    }
}

#[test]
fn a_lane_picks_from_its_own_row_or_from_the_other() {
    // Lane i of a row picks lane 15 - i.
    let selectors = format!("i32 {}, i32 {}, i1 false, i1 false", 0x89ab_cdef_u32 as i32, 0x0123_4567);
    let source = kernel(&format!(
        "%own = call i32 @llvm.amdgcn.permlane16.i32(i32 0, i32 %id, {selectors})
         %other = call i32 @llvm.amdgcn.permlanex16.i32(i32 0, i32 %id, {selectors})
         %high = shl i32 %other, 8
         %both = or i32 %own, %high
         %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
         store i32 %both, ptr addrspace(1) %to"
    ));
    let expected: Vec<u32> = (0..64).map(|id| id ^ 15 | (id ^ 31) << 8).collect();
    for processor in ["gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        assert_eq!(words(&simulate(&ours(&source, processor), "k", 64, 64, &[0; 256]).unwrap()), expected);
    }
}

#[test]
fn functions_recurse_and_call_each_other() {
    let functions = "
        define internal i32 @fibonacci(i32 %n) {
          %is_small = icmp ult i32 %n, 2
          br i1 %is_small, label %small, label %large
        small:
          ret i32 %n
        large:
          %slot = alloca i32, addrspace(5)
          %less = sub i32 %n, 1
          %first = call i32 @fibonacci(i32 %less)
          store volatile i32 %first, ptr addrspace(5) %slot
          %second = call i32 @before(i32 %less)
          %kept = load volatile i32, ptr addrspace(5) %slot
          %sum = add i32 %kept, %second
          ret i32 %sum
        }
        define internal i32 @before(i32 %n) {
          %less = sub i32 %n, 1
          %result = call i32 @fibonacci(i32 %less)
          ret i32 %result
        }";
    let body = "%n = and i32 %id, 7
        %result = call i32 @fibonacci(i32 %n)
        %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
        store i32 %result, ptr addrspace(1) %to";
    let source = kernel(body) + functions;
    for processor in PROCESSORS {
        let out = simulate(&ours(&source, processor), "k", 40, 40, &[0; 160]).expect(processor);
        assert_eq!(words(&out), [0, 1, 1, 2, 3, 5, 8, 13].repeat(5), "{processor}");
    }
}

#[test]
fn clocks_advance_until_the_program_ends() {
    let source = kernel(
        "%start = call i64 @llvm.readcyclecounter()
         %real.start = call i64 @llvm.readsteadycounter()
         %word = load volatile i32, ptr addrspace(1) %in
         %end = call i64 @llvm.readcyclecounter()
         %real.end = call i64 @llvm.readsteadycounter()
         %advanced = icmp ugt i64 %end, %start
         %real.advanced = icmp ugt i64 %real.end, %real.start
         %both = and i1 %advanced, %real.advanced
         %flag = zext i1 %both to i32
         store i32 %flag, ptr addrspace(1) %out
         %stops = icmp ne i32 %word, 0
         br i1 %stops, label %stop, label %rest
       stop:
         call void @llvm.amdgcn.endpgm()
         unreachable
       rest:
         store i32 7, ptr addrspace(1) %out",
    );
    for processor in &PROCESSORS[1..] {
        let code = ours(&source, processor);
        let run = |input: &[u8]| words(&simulate(&code, "k", 1, 1, input).expect(processor));
        assert_eq!([run(&random_bytes(4)), run(&[0; 4])], [[1], [7]], "{processor}");
    }
}

#[test]
fn assembly_with_instructions_is_refused() {
    let source = kernel(r#"call void asm sideeffect "s_nop 0", ""()"#);
    let error = compile_llvm(source.as_bytes(), &target("gfx942", Abi::Hsa)).err().unwrap();
    assert!(error.to_string().starts_with("test.ll:4:") && error.message().contains("assembly"), "{error}");
}

/// The first RDNA chips go astray on a branch of that length.
#[test]
fn no_branch_on_gfx1010_spans_63_words() {
    let distances = |processor: &str| -> Vec<u32> {
        let of_branch = |sleeps: usize| {
            let source = kernel(&format!(
                "%word = load i32, ptr addrspace(1) %in
                 %skips = icmp eq i32 %word, 0
                 br i1 %skips, label %end, label %long
               long:
                 {}
                 br label %end
               end:",
                "call void @llvm.amdgcn.s.sleep(i32 1)\n".repeat(sleeps)
            ));
            let code = words(&ours(&source, processor));
            // `s_cbranch_scc0` to `s_cbranch_execnz`.
            code.into_iter().find(|word| (0xbf84..=0xbf89).contains(&(word >> 16))).unwrap() & 0xffff
        };
        (60..66).map(of_branch).collect()
    };
    assert!(distances("gfx1030").contains(&63));
    assert!(!distances("gfx1010").contains(&63));
}
