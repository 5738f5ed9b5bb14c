//! Which numbering of the address spaces a module gets, and flat pointers into scratch.

use lanewise_amdgcn::Abi;

use crate::{PROCESSORS, compile_llvm, random_bytes, simulate, target};

/// Reverses each four words through a private array. `P` is the buffers' type of pointer.
const REVERSE: &str = "define amdgpu_kernel void @k(P %out, P %in) {
  %array = alloca [4 x i32], align 16
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = and i32 %id, -4
  %from = getelementptr i32, P %in, i32 %first
  %four = load <4 x i32>, P %from, align 4
  store <4 x i32> %four, ptr %array
  %low = and i32 %id, 3
  %index = xor i32 %low, 3
  %cell = getelementptr i32, ptr %array, i32 %index
  %word = load i32, ptr %cell
  %to = getelementptr i32, P %out, i32 %id
  store i32 %word, P %to
  ret void
}";

fn reverses(source: &str, processor: &str) {
    let input = random_bytes(256);
    let expected: Vec<u8> = input.chunks(16).flat_map(|four| four.chunks(4).rev().flatten().copied()).collect();
    let code = compile_llvm(source.as_bytes(), &target(processor, Abi::Hsa)).unwrap().loadable().unwrap();
    assert!(simulate(&code, "k", 64, 64, &input).expect(processor) == expected, "{processor}");
}

#[test]
fn an_alloca_in_space_0_leaves_the_buffers_flat() {
    PROCESSORS[1..].iter().for_each(|processor| reverses(&REVERSE.replace('P', "ptr"), processor));
    // Generation 6 has no flat instructions, and needs none for the array.
    reverses(&REVERSE.replace('P', "ptr addrspace(1)"), "verde");
}

#[test]
fn a_wide_flat_access_that_may_reach_scratch_is_split() {
    let choice = "%real = alloca [4 x i32], align 16\n%odd = icmp eq ptr %in, null\n%array = select i1 %odd, ptr %out, ptr %real";
    let source = REVERSE.replace('P', "ptr").replace("%array = alloca [4 x i32], align 16", choice);
    for (processor, is_split) in [("kaveri", true), ("tonga", true), ("gfx900", false)] {
        reverses(&source, processor);
        let text = compile_llvm(source.as_bytes(), &target(processor, Abi::Hsa)).unwrap().text();
        assert_eq!(!text.contains("flat_store_dwordx"), is_split, "{text}");
    }
    let atomic = b"define amdgpu_kernel void @k(ptr %p) {\nstore atomic i64 1, ptr %p monotonic, align 8\nret void\n}";
    assert!(compile_llvm(atomic, &target("tonga", Abi::Hsa)).unwrap().text().contains("flat_store_dwordx2"));
}

#[test]
fn the_old_numbering_needs_proof() {
    let kernel = |head: &str, space: &str, body: &str| {
        let source = format!(
            "{head}\ndefine amdgpu_kernel void @k(i32 {space}* %p, i32 addrspace(1)* %out) {{
            %unused = alloca i32\n{body}
            %x = load volatile i32, i32 {space}* %p\nstore i32 %x, i32 addrspace(1)* %out\nret void\n}}"
        );
        compile_llvm(source.as_bytes(), &target("gfx900", Abi::Hsa)).unwrap().text()
    };
    assert!(kernel("", "", "").contains(r#".address_space: !str "generic""#));
    assert!(kernel("", "addrspace(4)", "").contains(r#".address_space: !str "constant""#));
    assert!(kernel(r#"target datalayout = "e-p:32:32""#, "", "").contains("buffer_load_dword"));
    assert!(kernel("", "addrspace(2)", "").contains(r#".address_space: !str "constant""#));
    assert!(
        kernel("", "addrspace(4)", "store i32 1, i32 addrspace(4)* %p").contains(r#".address_space: !str "generic""#)
    );
}
