//! `lanewise run`: files, arguments, mistakes, bounds and the cache.

use crate::support::Folder;

const ADD: &str = "kernel void add(global const int *in, global int *sum, int n) {
    sum[get_global_id(0)] = in[get_global_id(0)] + n;
}";
const COUNT: &str = "kernel void count(global int *to) { to[get_global_id(0)] = get_global_id(0); }\n";

fn pixels(file: &[u8]) -> Vec<u8> {
    image::load_from_memory(file).unwrap().into_bytes()
}

fn with_examples() -> Folder {
    let folder = Folder::with(&[]);
    for name in ["swirl.cl", "swirl.ll", "harbour.png"] {
        folder.write(name, std::fs::read(format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    }
    folder
}

#[test]
fn the_example_needs_no_other_program_and_matches_its_ir() {
    let folder = with_examples();
    folder.succeeds("PATH=/nowhere run swirl.ll --in harbour.png --out ir.png");
    folder.succeeds("PATH=/nowhere run swirl.cl --in harbour.png --out source.png --bounds off");
    folder.succeeds("LANEWISE_TRACE=skip=next_use run swirl.ll --in harbour.png --out one-pass.png");
    assert!(folder.read("one-pass.png") == folder.read("ir.png"));
    folder.succeeds("compile swirl.ll --target spirv -o swirl.spv");
    folder.succeeds("run swirl.spv --in harbour.png --out spirv.png");
    assert!(
        pixels(&folder.read("spirv.png")).iter().zip(pixels(&folder.read("ir.png"))).all(|(a, b)| a.abs_diff(b) <= 1)
    );
    let [before, ir, source] = ["harbour.png", "ir.png", "source.png"].map(|name| pixels(&folder.read(name)));
    assert!(ir.iter().zip(&source).all(|(a, b)| a.abs_diff(*b) <= 1));
    assert!(ir.iter().zip(&before).filter(|(a, b)| a.abs_diff(**b) > 30).count() > before.len() / 10);
}

#[test]
fn launches_share_allocations_and_arrays_keep_their_shape() {
    let folder = Folder::with(&[("k.cl", &format!("{COUNT}{ADD}"))]);
    folder.succeeds("run k.cl --alloc a=int:5x3 --launch count --out a --save a=a.npy");
    let header = String::from_utf8_lossy(&folder.read("a.npy")).replace(' ', "");
    assert!(header.contains("'<i4'") && header.contains("(3,5"), "{header}");
    folder.succeeds("run k.cl --set n=-2 --launch add --in a.npy --out b.npy --set in=a.npy --set sum=in --save in=before.raw --launch add --repeat 3 --save in=c.raw");
    assert_eq!(folder.ints("b.npy").last(), Some(&12));
    assert_eq!(folder.ints("before.raw"), (0..15).collect::<Vec<_>>());
    assert_eq!(folder.ints("c.raw"), (-6..9).collect::<Vec<_>>());
}

#[test]
fn values_are_flattened_and_local_memory_gets_a_size() {
    let source = "typedef struct { char a; float3 b; long c[2]; } S;
        kernel void k(global int3 *to, S s, local int *room, uchar2 v) {
            room[get_local_id(0)] = s.c[get_local_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            to[get_global_id(0)] = (int3)(s.a + v.y, s.b.z * 2, room[1 - get_local_id(0)]);
        }";
    let folder = Folder::with(&[("k.cl", source)]);
    for device in ["cpu", "interp"] {
        let values = "--set s=-1,0,0,2.5,7,0x10 --set room=int:2 --set v=0,255";
        folder.succeeds(&format!("run k.cl --device {device} {values} --size 2 --group 2 --out to.raw"));
        assert_eq!(folder.ints("to.raw"), [254, 5, 16, 254, 5, 7]);
    }
}

#[test]
fn images_are_sampled_and_written() {
    let source = "kernel void k(read_only image2d_t from, global int *to) {
            const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
            const sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
            const sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
            to[0] = read_imagef(from, border, (float2)(1.0f, 1.0f)).x;
            to[1] = read_imagef(from, border, (float2)(2.0f, 0.5f)).x;
            to[2] = read_imagef(from, edge, (int2)(-5, 9)).x;
            to[3] = read_imagef(from, repeat, (float2)(3.0f, 0.25f)).x;
            to[4] = read_imagef(from, mirror, (float2)(1.25f, -0.25f)).x;
            to[5] = read_imagef(from, (int2)(0)).w + 10 * get_image_height(from);
        }
        kernel void paint(write_only image2d_t picture) { write_imagef(picture, (int2)(0), (float4)(-1, 0.2f, 1, 7)); }";
    let folder = Folder::with(&[("k.cl", source)]);
    folder.write("from.raw", [8f32, 16.0, 32.0, 64.0].map(f32::to_le_bytes).as_flattened());
    for device in ["cpu", "interp"] {
        let first = "--set to=int:6 --launch k --in float:2x2:from.raw --size 1 --save to=to.raw";
        folder.succeeds(&format!("run k.cl --device {device} {first} --launch paint --size 1 --out p.png"));
        assert_eq!(folder.ints("to.raw"), [30, 8, 32, 12, 16, 21]);
        assert_eq!(pixels(&folder.read("p.png")), [0, 51, 255, 255]);
    }
}

#[test]
fn printf_formats_like_c() {
    let source = r#"void tell(int n) { printf("%5d|%-4s|%#x|%.2f|%c%%\n", n, n < 0 ? "ab" : "xyz", 255u, 0.125f, 'z'); }
        kernel void k() { tell(-7); printf("%v3hhd %v2hlf %lu %e%s\n", (char3)(1, -2, 3), (float2)(0.5f), ~0ul, 1e100, "!"); }"#;
    let folder = Folder::with(&[("k.cl", source)]);
    for device in ["cpu", "interp"] {
        let out = folder.succeeds(&format!("run k.cl --device {device} --size 1"));
        assert_eq!(out, "   -7|ab  |0xff|0.12|z%\n1,-2,3 0.500000,0.500000 18446744073709551615 1.000000e+100!\n");
    }
}

#[test]
fn mistakes_name_their_cause_and_place() {
    let folder = Folder::with(&[
        ("add.cl", ADD),
        ("two.cl", &format!("{COUNT}{ADD}")),
        ("syntax.cl", "kernel void k(global int *p) {\n    *p = 1 +;\n}"),
        (
            "recursive.cl",
            "int f(int n) {\n    return n ? n * f(n - 1) : 1;\n}\nkernel void k(global int *p) { *p = f(*p); }",
        ),
        ("undefined.cl", "int f(int n);\nkernel void k(global int *p) {\n    *p = f(2);\n}"),
        (
            "quad.ll",
            "define spir_kernel void @k(ptr addrspace(1) %p) {\n  %x = load fp128, ptr addrspace(1) %p\n  ret void\n}",
        ),
        ("text.png", "no picture"),
    ]);
    let fails = |words: &str, parts: &[&str]| folder.fails(&format!("run {words} --out out.npy"), parts);
    fails("syntax.cl --size 1", &["syntax.cl:2:13", "expected an expression"]);
    fails("two.cl --launch sub", &["two.cl", "no kernel `sub`", "count, add"]);
    fails("two.cl --size 1", &["`--launch`", "count, add"]);
    fails("add.cl --in int:4", &["add.cl:1", "argument `n`", "--set n="]);
    fails("recursive.cl --size 1", &["recursive.cl:2", "recurs"]);
    fails("undefined.cl --size 1", &["undefined.cl:3:10", "`f`"]);
    fails("quad.ll --size 1", &["quad.ll:2", "unsupported", "fp128"]);
    fails("add.cl --in int:4 --set n=2147483648", &["`2147483648` is no `int`"]);
    fails("add.cl --in int:4 --set n=1,2", &["expected 1 number"]);
    fails("add.cl --in int:4 --set m=1", &["no kernel has a parameter `m`", "in, n, sum"]);
    fails("add.cl --in float:4 --set n=1", &["`in` points to `int`", "`float`"]);
    fails("add.cl --in int:6 --set n=1 --group 4", &["groups of 4 do not divide 6"]);
    fails("add.cl --in int:99999999999999 --set n=1", &["do not fit in memory"]);
    fails("add.cl --in text.png --set n=1", &["text.png", "neither a picture"]);
    fails("add.cl --in int:4:add.cl --set n=1", &["add.cl", "need 16 bytes of data, and there is more"]);
    fails("add.cl --in absent.npy --set n=1", &["absent.npy"]);
    fails("add.cl --device abacus", &["no device `abacus`", "interp"]);
}

#[test]
fn bounds_are_reported_or_made_harmless() {
    let source = "constant int table[3] = {5, 6, 7};
        kernel void k(global const int *in, global int *to, int n) {
            int own[4] = {1, 2, 3, 4};
            int i = get_global_id(0);
            own[i * n] += 10;
            to[i + n] = in[i] + table[i] + own[i];
        }
        kernel void search(global const int *in, global int *to) { while (in[*to] != 1) ++*to; }
        kernel void either(global int *a, global int *b, int n) { (n & 1 ? a : b)[n] = 1; }";
    let folder = Folder::with(&[("k.cl", source)]);
    for device in ["cpu", "interp"] {
        let run = |words: &str| format!("run k.cl --device {device} {words}");
        let fails = |words: &str, parts: &[&str]| folder.fails(&run(words), parts);
        fails(
            "--set n=0 --launch k --in int:2 --size 3 --out out.raw",
            &["k.cl:6", "(2, 0, 0)", "read of 4 bytes at offset 8", "`in` has 8"],
        );
        fails("--set n=-1 --launch k --in int:1 --out out.raw", &["k.cl:6", "write of 4 bytes at offset -4", "`to`"]);
        fails("--set n=2 --set to=int:9 --launch k --in int:3", &["k.cl:5", "a private variable has 16 bytes"]);
        fails("--set n=0 --launch k --in int:4 --out out.raw", &["k.cl:6", "`table` has 12 bytes"]);
        fails("--launch search --in int:50 --size 1 --out out.raw", &["k.cl:8", "offset 200"]);
        fails("--set n=99999 --set a=int:4 --set b=int:4 --launch either", &["k.cl:9", "in no buffer"]);
        folder.succeeds(&run("--set n=3 --set a=int:4 --set b=int:1 --launch either --size 1"));
        folder.succeeds(&run("--bounds zero --set n=1 --launch k --in int:1 --size 6 --out to.raw"));
        assert_eq!(folder.ints("to.raw"), [0, 16, 18, 20, 14, 0]);
    }
}

#[test]
fn source_as_people_save_it_gives_the_same_result() {
    let folder = Folder::with(&[("odd.CL", &format!("\u{feff}// größe\r\n{}", COUNT.replace(' ', "\r\n\t")))]);
    folder.succeeds("run odd.CL --size 3 --out to.raw");
    assert_eq!(folder.ints("to.raw"), [0, 1, 2]);
}

#[test]
fn kernels_for_32_bit_pointers_run_unless_they_store_one() {
    let kept = "kernel void k(global int *a) {\n global int *own[2] = {a, a + 1};\n *own[*a] = 1; }";
    let walk = "kernel void k(global int *to) { for (global int *p = to + 2; p >= to; p--) *p = (p - to) * sizeof p; }";
    let folder = Folder::with(&[("kept.cl", kept), ("walk.cl", walk)]);
    for level in ["-O0", "-O2"] {
        let mut clang = std::process::Command::new("clang-14");
        clang.args(["-target", "spir", "-S", "-emit-llvm", level, "kept.cl", "walk.cl"]).current_dir(folder.path(""));
        assert!(clang.status().unwrap().success());
        folder.succeeds("run walk.ll --set 0=int:3 --size 1 --save 0=to.raw");
        assert_eq!(folder.ints("to.raw"), [0, 4, 8]);
        folder.fails("run kept.ll --in int:2", &["kept.ll:", "a 32-bit pointer that is kept in memory"]);
    }
}

#[test]
fn the_nearest_header_counts_and_is_read_afresh() {
    let source = "#include \"n.h\"\nkernel void k(global int *to) { *to = N; }";
    let folder = Folder::with(&[("k.cl", source), ("late/n.h", "#define N 1")]);
    let run = || {
        folder.succeeds("run k.cl --build-options -Ilate --size 1 --out to.raw");
        folder.ints("to.raw")[0]
    };
    assert_eq!(run(), 1);
    folder.write("late/n.h", "#define N 2");
    assert_eq!(run(), 2);
    folder.write("n.h", "#define N 3");
    assert_eq!(run(), 3);
}

#[test]
fn every_error_of_a_source_is_shown() {
    let folder = Folder::with(&[("k.cl", "kernel void k(global int *to) {\n  *to = one;\n  to = tow;\n}")]);
    folder.fails("run k.cl --size 1", &["k.cl:2:9: error: `one`", "k.cl:3:8: error: `tow`", "3 |   to = tow;"]);
}

#[test]
fn one_stray_read_in_a_loop_is_found_among_full_gangs() {
    let source = "kernel void k(global int *to, global const int *from, int n) {
        int i = get_global_id(0), sum = 0;
        for (int k = 0; k < n; k++) sum += from[i + k];
        to[i] = sum;
    }";
    let folder = Folder::with(&[("k.cl", source)]);
    let run = "run k.cl --in int:300 --size 256 --out to.raw --set n=";
    folder.succeeds(&format!("{run}45"));
    folder.fails(&format!("{run}46"), &["k.cl:3:", "work-item (255, 0, 0)", "at offset 1200"]);
}
