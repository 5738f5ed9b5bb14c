//! Today's IR for old releases of LLVM. The judges are LLVM 14's own verifier and code generator.

use crate::support::Folder;

/// Takes `new.bc` through LLVM 14 to a program, and returns what that prints.
#[track_caller]
fn run_with_14(folder: &Folder) -> String {
    folder.succeeds("compile new.bc --target llvm --llvm-version 14 -o old.ll");
    folder.tool("llvm-as-14 old.ll -o text.bc");
    folder.succeeds("compile new.bc --target llvm --llvm-version 14 -o old.bc");
    folder.tool("llc-14 -O0 -relocation-model=pic -filetype=obj old.bc -o old.o");
    folder.tool("clang++-22 old.o -o old");
    folder.tool("./old")
}

#[track_caller]
fn prints(name: &str, source: &str, expected: &str) {
    let folder = Folder::with(&[(name, source)]);
    for level in ["-O0", "-O2"] {
        folder.tool(&format!("clang-22 {level} -g -fPIC -emit-llvm -c {name} -o new.bc"));
        assert_eq!(run_with_14(&folder), expected, "{level}");
        // LLVM drops debug information that it finds invalid, and goes on.
        assert!(folder.tool("llvm-dis-14 old.bc -o -").contains("!DISubprogram"), "{level}");
    }
}

#[test]
fn everyday_c_runs() {
    let source = r#"
        #include <stdarg.h>
        int printf(const char *, ...);
        struct Big { long a[5]; };
        _Thread_local int own = 3;
        static long pick(int n, ...) { va_list a; va_start(a, n); struct Big b = va_arg(a, struct Big); va_end(a); return b.a[n]; }
        static long first(struct Big b) { return b.a[0]; }
        __attribute__((constructor)) static void start(void) { printf("start "); }
        int main(int n, char **words) {
            long (*volatile indirect)(struct Big) = first;
            int sum = 0;
            for (int i = 1; i < n + 3; i++) { volatile int row[i]; row[i - 1] = i; sum += row[i - 1]; }
            __asm__("incl %0" : "+m"(sum));
            if (__builtin_expect(n > 5, 0)) printf("many");
            printf("%d%d ", __builtin_isnan(n * __builtin_nan("")), __builtin_isnormal(n * 1e-40f));
            printf("%ld %ld %d %d", pick(n, (struct Big){{1, 2}}), indirect((struct Big){{7}}), sum, own);
        }"#;
    prints("k.c", source, "start 10 2 7 7 3");
}

#[test]
fn everyday_cpp_runs() {
    let source = r#"
        extern "C" int printf(const char *, ...);
        namespace far { int away = 2; }
        struct Box { static const int size = 5; int v; Box() : v(printf("made ")) {} };
        const Box box;
        int main() {
            using far::away;
            try { throw 7; } catch (float) { return 1; } catch (int v) { printf("%d %d", v, Box::size + box.v + away); }
        }"#;
    prints("k.cpp", source, "made 7 12");
}

#[test]
fn wide_members_stay_where_they_were() {
    let source = r#"
        int printf(const char *, ...);
        struct Row { char tag; __int128 big; int last; } rows[2] = {{1, 2, 3}, {4, 5, 6}};
        int *inner = &rows[1].last;
        __attribute__((noinline)) int sum(struct Row row) { return row.tag + row.big + row.last; }
        int main(int n, char **words) {
            struct Row copy = rows[n];
            printf("%d %d %d %d", rows[n].last, *inner, sum(copy), ((char *)rows)[48 * n + 16]);
        }"#;
    prints("k.c", source, "6 6 15 5");
}

#[test]
fn the_result_of_an_invoke_is_cast_on_its_edge() {
    let source = r#"
        @text = constant [3 x i8] c"ok\00"
        @maker = global ptr @make
        declare i32 @printf(ptr, ...)
        declare i32 @__gxx_personality_v0(...)
        define ptr @make() { ret ptr @text }
        define i32 @main(i32 %n) personality ptr @__gxx_personality_v0 {
          %f = load ptr, ptr @maker
          %a = invoke ptr %f() to label %join unwind label %pad
        join:
          %p = phi ptr [ %a, %0 ]
          %status = phi i32 [ 0, %0 ]
          %seen = load volatile i16, ptr %p
          call i32 (ptr, ...) @printf(ptr %p)
          ret i32 %status
        pad:
          %e = landingpad { ptr, i32 } cleanup
          ret i32 1
        }"#;
    let folder = Folder::with(&[("k.ll", source)]);
    folder.tool("llvm-as-22 k.ll -o new.bc");
    assert_eq!(run_with_14(&folder), "ok");
}

#[test]
fn an_intrinsic_that_the_release_lacks_is_refused() {
    let calls = [
        ("llvm.readsteadycounter", "i64", ""),
        ("llvm.x86.vsha512msg2", "<4 x i64>", "<4 x i64> poison, <4 x i64> poison"),
        ("llvm.x86.sse.rcp.ps", "<2 x float>", "<2 x float> poison"),
        ("llvm.nvvm.prmt.f4e", "i32", "i32 1, i32 2, i32 3"),
        ("llvm.stacksave.p5", "ptr addrspace(5)", ""),
        ("llvm.amdgcn.readfirstlane.p0", "ptr", "ptr %p"),
    ];
    for (name, result, arguments) in calls {
        let source = format!("define void @f(ptr %p) {{\n  %r = call {result} @{name}({arguments})\n  ret void\n}}");
        Folder::with(&[("k.ll", &source)])
            .fails("compile k.ll --target llvm --llvm-version 14 -o out.bc", &["k.ll:2:3", name]);
    }
}

#[test]
fn a_target_that_the_release_lacks_is_refused() {
    for (triple, release) in [("loongarch64-unknown-linux-gnu", 14), ("m68k-unknown-linux-gnu", 7)] {
        Folder::with(&[("k.ll", &format!("target triple = \"{triple}\"\n@g = global ptr null"))])
            .fails(&format!("compile k.ll --target llvm --llvm-version {release} -o out.bc"), &[triple]);
    }
}

#[test]
fn a_targets_intrinsics_get_their_old_types() {
    let source = r#"
        target triple = "aarch64-unknown-linux-gnu"
        define i64 @f(ptr %p) {
          %pair = call { <4 x i32>, <4 x i32> } @llvm.aarch64.neon.ld2.v4i32.p0(ptr %p)
          %v = extractvalue { <4 x i32>, <4 x i32> } %pair, 1
          call void @llvm.aarch64.neon.st2.v4i32.p0(<4 x i32> %v, <4 x i32> %v, ptr %p)
          %byte = call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i8) %p)
          %half = call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i16) %p)
          %sum = add i64 %byte, %half
          ret i64 %sum
        }"#;
    let folder = Folder::with(&[("k.ll", source)]);
    for release in [7, 14] {
        folder.succeeds(&format!("compile k.ll --target llvm --llvm-version {release} -o old.bc"));
        let code = folder.tool("llc-14 old.bc -o -");
        assert!(["ld2", "st2", "ldxrb", "ldxrh"].iter().all(|mnemonic| code.contains(mnemonic)), "{code}");
    }
}

#[test]
fn assembly_that_jumps_runs() {
    let source = r#"
        int printf(const char *, ...);
        
        int main(int n, char **words) {
            __asm__ goto("cmp $1, %0; je %l1" : : "r"(n) : "cc" : one);
            return 1;
        one:
            printf("%d", 5 + n);
        }"#;
    prints("k.c", source, "6");
}

#[test]
fn what_only_the_text_of_14_can_say_is_refused_in_bitcode() {
    let folder = Folder::with(&[("k.ll", "define void @f() {\n  %p = alloca i8, addrspace(5)\n  ret void\n}")]);
    folder.fails("compile k.ll --target llvm --llvm-version 14 -o out.bc", &["k.ll:2:3", "`alloca`"]);
    folder.succeeds("compile k.ll --target llvm --llvm-version 14 -o old.ll");
    folder.tool("llvm-as-14 old.ll");
}

/// LLVM 14 reads what is written for 7, and runs it. The text shows that the forms are those which 7 demands.
#[test]
fn what_release_7_would_fail_on_is_said_otherwise() {
    let source = r#"
        target triple = "x86_64-unknown-linux-gnu"
        @cell = global i32 40
        define i32 @main(i32 %n) "probe-stack"="inline-asm" "target-cpu"="x86-64-v2" {
          %pair = cmpxchg ptr @cell, i32 0, i32 1 release acquire
          %old = extractvalue { i32, i1 } %pair, 0
          %sum = call i32 asm inteldialect "lea ${0:q}, [${1:q} + $$2]", "=r,r"(i32 %old)
          %wrong = sub i32 %sum, 42
          ret i32 %wrong
        }"#;
    let folder = Folder::with(&[("k.ll", source)]);
    folder.succeeds("compile k.ll --target llvm --llvm-version 7 -o old.bc");
    folder.tool("lli-14 old.bc");
    let text = folder.succeeds("compile k.ll --target llvm --llvm-version 7 --emit text -o -");
    assert!(["acq_rel acquire", "lea $0, [$1 + $$2]", "+sse4.2"].iter().all(|part| text.contains(part)), "{text}");
    assert!(!text.contains("probe-stack"), "{text}");
}
