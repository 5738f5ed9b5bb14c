use crate::{accepts, compile, refusal};

#[test]
fn an_error_shows_its_line_and_the_macros_that_it_came_through() {
    let source = "#define INNER(x) (x + cuont)\n#define OUTER INNER(1)\nint f(int count) {\n\treturn OUTER;\n}";
    let expected = "\
<source>:4:9: error: `cuont` is not declared
4 |     return OUTER;
  |            ^^^^^
<source>:2:15: note: in the macro `OUTER`
2 | #define OUTER INNER(1)
  |               ^^^^^
<source>:1:23: note: in the macro `INNER`
1 | #define INNER(x) (x + cuont)
  |                       ^^^^^
help: did you mean `count`?";
    assert_eq!(refusal(source, ""), expected);
}

#[test]
fn each_mistake_is_reported_once() {
    let source = "kernel void k(global float *x) {
        flaot a = 1;
        x[0] = missing + 1;
        x[1] = missing + a;
        x[2] = 1
        for (int i = 0; i < ; i++) { x[i] = 0; }
        if (x[0]) { x = 1.5f; } else { x[3] = sqr(x[0]); }
    }
    struct S { int a; flot b; int c; };
    int g(struct S s) { return s.a + s.d; }";
    let report = refusal(source, "");
    let lines: Vec<&str> =
        report.lines().filter(|line| line.contains("error")).map(|line| line.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["2", "3", "5", "6", "7", "7", "9", "10"], "{report}");
}

#[test]
fn misspelt_names_get_suggestions() {
    for (source, meant) in [
        ("flaot4 f();", "float4"),
        ("void f() { get_globl_id(0); }", "get_global_id"),
        ("void f(float4 x) { convert_uchar4_st(x); }", "convert_uchar4_sat"),
        ("void f() { barrier(CLK_LOCAL_MEM_FENSE); }", "CLK_LOCAL_MEM_FENCE"),
        ("struct S { int width; }; int f(struct S s) { return s.widht; }", "width"),
        ("void f() { goto finsh; finish: ; }", "finish"),
        ("void f(globl int *p);", "global"),
        ("#incldue <a.h>", "include"),
    ] {
        let report = refusal(source, "");
        assert!(report.contains(&format!("did you mean `{meant}`?")), "{report}");
    }
}

#[test]
fn what_the_language_forbids_is_an_error() {
    for (source, words) in [
        ("void f(global int *g, local int *l) { l = g; }", "cannot change its address space"),
        ("void f(global int *g) { int *p = g; }", "cannot change its address space"),
        ("void f(constant int *c) { *c = 1; }", "`constant` memory"),
        ("void f(const int c) { c++; }", "it is `const`"),
        ("int outside;", "must be `constant`"),
        ("constant int c;", "needs an initialiser"),
        ("int g(); constant int c = g();", "must be constant"),
        ("void f() { local int x; }", "only a kernel"),
        ("kernel void k() { local int x = 1; }", "cannot have an initialiser"),
        ("kernel void k(int *p) {}", "kernel's pointer"),
        ("kernel int k() { return 1; }", "must return `void`"),
        ("void f(int n) { int a[n]; }", "must be constant"),
        ("void f(void (*g)(void));", "no pointers to functions"),
        ("void f(float4 v, int4 i) { v = i; }", "use `convert_float4`"),
        ("void f(float4 v) { v = v * 2.0; }", "make it a `float`"),
        ("void f(float4 v) { v.xx = 1; }", "a component twice"),
        ("void f(float2 v) { v.z; }", "no components `z`"),
        ("void f(float4 v) { v = (float4)(1, 2, 3); }", "has 4 lanes, not 3"),
        ("void f(int4 v) { if (v) {} }", "use `any` or `all`"),
        ("void f(float x) { as_long(x); }", "do not make a `long`"),
        ("void f(int i, float x) { max(i, x); }", "is ambiguous"),
        ("void f(float4 v, float2 w) { dot(v, w); }", "there is no `dot(float4, float2)`"),
        ("void f(read_only image2d_t i) { write_imagef(i, (int2)0, 0); }", "there is no `write_imagef("),
        ("void f(int x) { ctz(x); }", "another version of OpenCL C"),
        ("void f(int x) { switch (x) { case 1 ... 3: case 2: ; } }", "an earlier `case`"),
        ("void f() { goto in; ({ in: 1; }); }", "a jump cannot enter"),
        ("void f() { break; }", "in no loop"),
        ("void f() {} void f() {}", "defined twice"),
        ("int f(int); float f(int);", "another type"),
        ("void f() { int x; float x; }", "declared twice"),
        ("struct S { int a; struct { int a; }; };", "two members"),
        ("_Static_assert(sizeof(float3) == 12, \"three\");", "fails: three"),
        ("constant int x = 09;", "not a valid number"),
        ("constant char s[] = \"open;", "quote is not closed"),
        ("/* open", "comment is not closed"),
        ("#if 1\n", "no `#endif`"),
        ("#error stop here", "#error stop here"),
    ] {
        let report = refusal(source, "");
        assert!(report.starts_with("<source>:1:") && report.contains(words), "{source}\n{report}");
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (source, name) in [
        ("kernel void k(read_only pipe int p) {}", "pipes"),
        ("void f() { int (^twice)(int); }", "blocks"),
        ("void f() { enqueue_kernel(0); }", "device-side enqueue"),
        ("long double x;", "`long double`"),
        ("_Complex float z;", "`_Complex`"),
        ("void f() { __asm__(\"nop\"); }", "inline assembly"),
        ("void f() { int x __attribute__((cleanup(f))); }", "`cleanup`"),
    ] {
        let report = refusal(source, "-cl-std=CL2.0");
        assert!(report.contains("unsupported: ") && report.contains(name), "{report}");
    }
    accepts("static void unused() { __asm__(\"nop\"); } void f() { __asm__ volatile(\"\" ::: \"memory\"); }", "");
}

#[test]
fn likely_bugs_get_warnings_which_options_hide_or_make_errors() {
    for (source, words) in [
        ("void f(int x) { if (x = 1) {} }", "this condition assigns"),
        ("void f(int x) { x == 1; }", "was `=` meant"),
        ("void f(int x) { if (x); { x++; } }", "ends the `if`"),
        ("int f(int x) { if (x) return 1; }", "without returning"),
        ("int f(int x) { return x / 0; }", "divides by zero"),
        ("int f() { int a[2] = {1, 2}; return a[5]; }", "beyond this array"),
        ("int f() { return 1.5f; }", "1.5 becomes 1"),
        ("uchar f() { return 300; }", "300 becomes 44"),
        ("void f(global float *x) { global int *i = x; }", "is used as a `global int*`"),
        ("void f(global const int *x) { global int *i = x; }", "loses a qualifier"),
        ("constant int a[1] = {1, 2};", "no place to go"),
        ("#define N 1\n#define N 2", "defined again"),
    ] {
        let (_, warnings) = compile(source, "").unwrap();
        assert!(warnings.contains(": warning: ") && warnings.contains(words), "{source}\n{warnings}");
        accepts(source, "-w");
        assert!(refusal(source, "-Werror").contains(words));
    }
    accepts("int f(int x) { if ((x = 1)) return ({ x == 1; }); while (true) {} }\n#define M_PI 3.14", "");
}
