//! Where `printf` finds its format, and what it says when output is lost.

use crate::support::Folder;

const DEVICES: [&str; 4] = ["cpu", "interp", "vulkan", "amdgcn-sim:gfx900"];

#[test]
fn a_full_buffer_is_an_error() {
    // A record takes 136 bytes, so 7,710 fit.
    let folder = Folder::with(&[("k.cl", r#"kernel void k() { printf("%v16ld\n", (long16)(1)); }"#)]);
    for device in DEVICES {
        assert_eq!(folder.succeeds(&format!("run k.cl --device {device} --size 7710")).lines().count(), 7710);
        let done = folder.lanewise(&format!("run k.cl --device {device} --size 7711"));
        assert_eq!((done.status, done.out.lines().count()), (Some(1), 7710), "{device}");
        assert!(done.errors.contains("`printf` filled its buffer"), "{}", done.errors);
    }
}

#[test]
fn a_string_that_is_cut_is_an_error() {
    let source = format!(r#"kernel void k(int skip) {{ printf(FORMAT, &"{}"[skip]); }}"#, "x".repeat(300));
    let folder = Folder::with(&[("k.cl", &source)]);
    let run = |format: &str, skip: u32| {
        format!(r#"run k.cl --build-options -DFORMAT=\"{format}\" --set skip={skip} --size 1"#)
    };
    assert_eq!(folder.succeeds(&run("%s", 45)).len(), 255);
    assert_eq!(folder.succeeds(&run("%.3s", 0)), "xxx");
    folder.fails(&run("%s", 0), &["k.cl:1", "cut a string"]);
}

#[test]
fn a_format_may_lie_in_any_constant_memory_or_be_chosen() {
    let source = r#"
        target triple = "spir64"
        @texts = addrspace(2) global { i32, [2 x [4 x i8]] } { i32 0, [2 x [4 x i8]] [[4 x i8] c"no\00\00", [4 x i8] c"go \00"] }
        @number = addrspace(2) constant [4 x i8] c"%d \00"
        @letter = addrspace(2) constant [4 x i8] c"%c \00"
        declare spir_func i32 @printf(ptr addrspace(2), ...)
        define spir_kernel void @k(i32 %n) {
          %text = getelementptr { i32, [2 x [4 x i8]] }, ptr addrspace(2) @texts, i32 0, i32 1, i32 1
          call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) %text)
          %small = icmp ult i32 %n, 10
          %format = select i1 %small, ptr addrspace(2) @number, ptr addrspace(2) @letter
          call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) %format, i32 %n)
          ret void
        }"#;
    let folder = Folder::with(&[("k.ll", source)]);
    folder.succeeds("compile k.ll --target spirv -o k.spv");
    for (file, device) in DEVICES.into_iter().flat_map(|device| [("k.ll", device), ("k.spv", device)]) {
        let run = |n: u32| folder.succeeds(&format!("run {file} --device {device} --set n={n} --size 1"));
        assert_eq!([run(7), run(65)], ["go 7 ", "go A "], "{file} on {device}");
    }
}
