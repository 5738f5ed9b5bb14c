//! What the module holds for later stages and for other tools.

use lanewise_llvm_io::Form;

use crate::compile;

fn text_of(source: &str, flags: &str) -> String {
    let (mut module, _) = compile(source, flags).unwrap_or_else(|error| panic!("{error}"));
    String::from_utf8(lanewise_llvm_io::write(&mut module, Form::Text, None).unwrap()).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn arguments_are_described_as_they_were_declared() {
    let source = "typedef float4 Pixel; typedef struct { int a; } Pair; typedef write_only image2d_t Target;
        kernel __attribute__((reqd_work_group_size(8, 4, 1))) void k(global Pixel *restrict a, const local volatile unsigned *b,
            constant struct { int x; } *c, Pair d, Target e, sampler_t f, const signed char g) {}";
    let expected = [
        "!{i32 1, i32 3, i32 2, i32 0, i32 1, i32 0, i32 0}",
        r#"!{!"none", !"none", !"none", !"none", !"write_only", !"none", !"none"}"#,
        r#"!{!"Pixel*", !"uint*", !"struct (unnamed)*", !"Pair", !"image2d_t", !"sampler_t", !"char"}"#,
        r#"!{!"float4*", !"uint*", "#,
        r#"!{!"restrict", !"const volatile", !"const", !"", !"", !"", !""}"#,
        "!{i32 8, i32 4, i32 1}",
        "ptr addrspace(1) noalias %a",
    ];
    assert_has(&text_of(source, ""), &expected);
}

#[test]
fn overloads_are_chosen_and_mangled_as_in_spir() {
    let source = "void f(global uint *g, local float *l, float4 v, uchar c, half h, read_only image3d_t i) {
        atomic_add(g, 1); vload4(0, l); fmax(v, 1); pow(v.x, 2); abs(c); max(c + 1, 2); sin(h); mad24(c, 2, 3);
        convert_uchar4_sat_rte(v); read_imageui(i, CLK_FILTER_NEAREST, v); (min)(1u, 2u); }";
    let expected = [
        "@_Z10atomic_addPU3AS1Vjj(",
        "@_Z6vload4mPU3AS3Kf(",
        "@_Z4fmaxDv4_ff(",
        "@_Z3powff(",
        "@_Z3absh(",
        "@_Z3maxii(",
        "@_Z3sinDh(",
        "@_Z5mad24iii(",
        "@_Z22convert_uchar4_sat_rteDv4_f(",
        "@_Z12read_imageui14ocl_image3d_ro11ocl_samplerDv4_f(",
        "@_Z3minjj(",
    ];
    assert_has(&text_of(source, ""), &expected);
}

#[test]
fn a_plain_function_hides_the_built_in_ones_from_the_calls_that_it_can_take() {
    let source = "int min(int a, int b) { return a; } void f(float x, int4 v) { min(x, x); min(v, v); }";
    let text = text_of(source, "");
    assert_has(&text, &["call spir_func i32 @min(", "@_Z3minDv4_iS_("]);
    assert!(!text.contains("_Z3minff"), "{text}");
}

#[test]
fn options_and_pragmas_reach_the_instructions() {
    let source = "float f(float a, float b) { return a * b + a / b + 0.1; }";
    assert_has(&text_of(source, ""), &["@llvm.fmuladd.f32", "!fpmath", "fadd double"]);
    assert_has(&text_of(source, "-cl-fast-relaxed-math -cl-single-precision-constant"), &["fadd fast float"]);
    let exact = text_of(&format!("#pragma OPENCL FP_CONTRACT OFF\n{source}"), "-cl-fp32-correctly-rounded-divide-sqrt");
    assert!(!exact.contains("fmuladd") && !exact.contains("fpmath"), "{exact}");

    let loops =
        "#define N 2\nvoid f(int n) {\n#pragma unroll 2 * N\nfor (;n;) n--;\n_Pragma(\"nounroll\") while (n) n--; }";
    assert_has(&text_of(loops, ""), &[r#"!{!"llvm.loop.unroll.count", i32 4}"#, r#"!{!"llvm.loop.unroll.disable"}"#]);
}

#[test]
fn only_what_is_reached_is_written() {
    let source = "void missing(); static void unused() {} inline void used() {} void visible() {}
        kernel void inner() { used(); if (sizeof(int) == 8) missing(); }
        kernel void outer() { inner(); }";
    let text = text_of(source, "");
    assert_has(
        &text,
        &["define internal spir_func void @used", "define spir_func void @visible", "call spir_func void @inner.body"],
    );
    assert!(!text.contains("missing") && !text.contains("unused"), "{text}");
}
