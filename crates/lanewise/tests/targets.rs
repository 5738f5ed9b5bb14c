//! The targets `cpu` and `vulkan`, and `inspect`.

use std::process::Command;

use crate::support::Folder;

const KERNELS: &str = "
constant int low[] = {10, 20}, high[] = {300, 400};
constant int *constant tables[] = {low, high};
kernel void scale(global int *out, global const int *in, int2 terms, short factor) {
    size_t i = get_global_id(0);
    out[i] = in[in[i] % 7] * factor + terms.y + tables[i & 1][i >> 1 & 1];
}
kernel void reverse(global int *data, local int *shared) {
    shared[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
}";

const HOST: &str = r#"
#include <assert.h>
#include "k.h"
static _Alignas(4096) char scratch[LANEWISE_SCRATCH_scale + LANEWISE_SCRATCH_reverse + 128];
int main(void) {
    int in[120], out[121] = {0}, terms[2] = {0, 5}, added[] = {10, 300, 20, 400};
    lanewise_launch launch = {1, {120}, {0}, 0, 7, scratch, sizeof scratch};
    for (int i = 0; i < 120; i++) in[i] = 3 * i;
    for (; launch.part < 7; launch.part++) assert(!lanewise_run_scale(&launch, out, in, terms, -2));
    for (int i = 0; i < 120; i++) assert(out[i] == in[in[i] % 7] * -2 + 5 + added[i % 4]);
    assert(out[120] == 0);
    launch.part = launch.parts = 0;
    assert(lanewise_run_reverse(&launch, in, 1 << 20) == LANEWISE_BAD_SCRATCH);
    assert(!lanewise_run_reverse(&launch, in, 24 * sizeof(int)));
    for (int i = 0; i < 120; i++) assert(in[i] == 3 * (i / 24 * 24 + 23 - i % 24));
    launch.size[0] = 100;
    return lanewise_run_reverse(&launch, in, 96) != LANEWISE_BAD_RANGE;
}"#;

/// How to build and run a C program for a processor.
pub struct Platform {
    processor: &'static str,
    pub triple: &'static str,
    pub runner: &'static str,
}

const X86_64: Platform =
    Platform { processor: "x86-64-v2", triple: "x86_64-linux-gnu", runner: "qemu-x86_64 -cpu Nehalem" };
pub const AARCH64: Platform = Platform {
    processor: "aarch64",
    triple: "aarch64-linux-gnu",
    runner: "qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu",
};
pub const ARMV7: Platform = Platform {
    processor: "armv7",
    triple: "armv7a-linux-gnueabi",
    runner: "qemu-arm -cpu cortex-a8 -L /usr/arm-linux-gnueabi",
};

#[test]
fn a_c_program_calls_a_shared_object_through_its_header() {
    let folder = Folder::with(&[("k.cl", KERNELS), ("host.c", HOST)]);
    let host = Platform { processor: "x86-64-v3", runner: "env", ..X86_64 };
    let every = Platform { processor: "x86-64", ..host };
    for Platform { processor, triple, runner } in [host, every, X86_64, AARCH64, ARMV7] {
        folder.succeeds(&format!("compile k.cl --target cpu:{processor} --group 24 -o libk.so --header k.h"));
        folder.tool(&format!("clang-22 --target={triple} -fuse-ld=lld -Wall -Wextra -Werror host.c ./libk.so -o host"));
        folder.tool(&format!("{runner} ./host"));
    }
}

/// Its kernel tells which copy runs.
const PICKY_HOST: &str = r#"
#include <stdio.h>
#include "k.h"
#include "s.h"
static _Alignas(4096) char scratch[LANEWISE_SCRATCH_width + LANEWISE_SCRATCH_wide + 1];
int main(void) {
    int lanes[64] = {0};
    lanewise_launch launch = {1, {64}, {0}, 0, 0, scratch, sizeof scratch};
    int wide = lanewise_run_wide(&launch, lanes);
    int width = lanewise_run_width(&launch, lanes);
    lanewise_script *script = lanewise_s_new();
    printf("%d %d %d %d", width == LANEWISE_BAD_PROCESSOR ? -1 : lanes[63], wide == LANEWISE_OK, lanewise_s_runs(),
           script ? *lanewise_s_variable_started(script) : -1);
}"#;

#[test]
fn a_library_picks_its_instructions_or_says_that_the_machine_lacks_them() {
    let kernels = "kernel void width(global int *x) { x[get_global_id(0)] = get_max_sub_group_size(); }
        __attribute__((intel_reqd_sub_group_size(WIDE))) kernel void wide(global int *x) { x[get_global_id(0)] = -2; }";
    let script = "#pragma version(1)\n#pragma rs java_package_name(t)\nint started; void init() { started = 7; }";
    let folder = Folder::with(&[("k.cl", kernels), ("s.rs", script), ("host.c", PICKY_HOST)]);
    let x86 = |model| format!("qemu-x86_64 -cpu {model}");
    let arm = |model| format!("qemu-arm -cpu {model} -L /usr/arm-linux-gnueabi");
    let refused = "-1 0 0 -1";
    for (processor, wide, triple, machines) in [
        (
            "x86-64",
            8,
            X86_64.triple,
            vec![(x86("core2duo"), refused), (x86("SandyBridge"), "4 0 1 7"), (x86("Haswell"), "8 1 1 7")],
        ),
        (
            "x86-64-v3",
            8,
            X86_64.triple,
            vec![(x86("Haswell,-bmi2"), refused), (x86("Haswell,-xsave"), refused), (x86("Haswell"), "8 1 1 7")],
        ),
        ("x86-64-v4", 8, X86_64.triple, vec![(x86("Haswell"), refused)]),
        ("armv7", 4, ARMV7.triple, vec![(arm("cortex-r5f"), refused), (arm("cortex-a8"), "4 1 1 7")]),
    ] {
        folder.succeeds(&format!("compile k.cl -DWIDE={wide} --target cpu:{processor} -o libk.so --header k.h"));
        folder.succeeds(&format!("compile s.rs --target cpu:{processor} -o libs.so --header s.h"));
        folder.tool(&format!("clang-22 --target={triple} -fuse-ld=lld host.c ./libk.so ./libs.so -o host"));
        for (runner, expected) in machines {
            assert_eq!(folder.tool(&format!("{runner} ./host")), expected, "{processor} on {runner}");
        }
    }
}

#[test]
fn a_c_program_runs_two_scripts_through_their_headers() {
    let folder = Folder::with(&[
        ("photo.rs", include_str!("android/app/photo.rs")),
        ("sums.rscript", include_str!("android/app/sums.rscript")),
        ("host.c", include_str!("data/scripts.c")),
    ]);
    folder.succeeds("compile photo.rs --target cpu -o libphoto.so --header photo.h");
    folder.succeeds("compile sums.rscript --target cpu:x86-64-v2 -o libsums.so --header sums.h");
    folder.tool("clang-22 -x c++ -Wall -Wextra -Werror -Wno-unused-function -fsyntax-only -include sums.h /dev/null");
    let build = "-std=c11 -pedantic -Wall -Wextra -Werror -pthread host.c ./libphoto.so ./libsums.so -o host";
    folder.tool(&format!("clang-22 {build}"));
    folder.tool("./host");

    folder.succeeds("compile photo.rs --target cpu:armv7 -o libphoto.so --header photo.h");
    folder.succeeds("compile sums.rscript --target cpu:armv7 -o libsums.so --header sums.h");
    folder.tool(&format!("clang-22 --target={} -fuse-ld=lld {build}", ARMV7.triple));
    folder.tool(&format!("{} ./host", ARMV7.runner));
}

/// The module as the SDK's 32-bit form of it would begin. A `Driver` has its width 17 words sooner there.
fn for_32_bits(module: &str) -> String {
    let body: Vec<&str> = module.lines().filter(|line| !line.starts_with("target ")).collect();
    let head =
        "target datalayout = \"e-p:32:32-i64:64-v128:64:128-n32-S64\"\ntarget triple = \"armv7-none-linux-gnueabi\"";
    format!("{head}\n{}", body.join("\n").replace("%fields, i32 51", "%fields, i32 34"))
}

#[test]
fn bcc_writes_objects_that_run_as_androids_driver_calls_them() {
    let folder = Folder::with(&[
        ("k.ll", include_str!("data/kernels.ll")),
        ("driver.c", include_str!("data/driver.c")),
        ("passing.ll", include_str!("data/passing.ll")),
        ("passing.c", include_str!("data/passing.c")),
        ("linked.ll", include_str!("data/linked.ll")),
        ("core.ll", "define <2 x i32> @swap(<2 x i32> %v) {\n%w = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 1, i32 0>\nret <2 x i32> %w\n}"),
        ("main.c", "extern int total; extern const char info[] __asm__(\".rs.info\"); void init(void); int puts(const char *);
                    int twice(int x) { return 2 * x; } int main(void) { init(); puts(info); return total != 2 * 22 + 255; }"),
    ]);
    folder.succeeds("shims bin");
    for Platform { processor, triple, runner: emulator } in [X86_64, AARCH64, ARMV7] {
        if processor == ARMV7.processor {
            for name in ["k.ll", "linked.ll", "core.ll", "passing.ll"] {
                folder.write(name, for_32_bits(&String::from_utf8(folder.read(name)).unwrap()));
            }
        }
        folder.tool(&format!("bin/bcc -o passing -mtriple {triple} passing.ll"));
        folder.tool(&format!("bin/bcc -o k -output_path . -bclib libclcore.bc -mtriple {triple} k.ll"));
        folder.tool(&format!("bin/bcc -o linked -bclib core.ll -mtriple {triple} -embedRSInfo linked.ll"));
        let run = |files: &str| {
            folder.tool(&format!("clang-22 --target={triple} -fuse-ld=lld {files} -o program"));
            folder.tool(&format!("{emulator} ./program"))
        };
        run("driver.c k.o");
        run("passing.c passing.o");
        assert!(run("main.c linked.o").starts_with("exportVarCount: 1\ntotal\nexportFuncCount: 0\n"));
    }
    for (flags, words) in [
        ("-mtriple aarch64 k.ll", "64-bit bitcode"),
        ("-mtriple i686 k.ll", "this processor"),
        ("linked.ll", "`swap` takes"),
    ] {
        let done =
            Command::new(folder.path("bin/bcc")).args(flags.split(' ')).current_dir(folder.path("")).output().unwrap();
        assert!(done.status.code() == Some(1) && String::from_utf8_lossy(&done.stderr).contains(words), "{done:?}");
    }
}

#[test]
fn assembly_has_the_registers_of_its_processor() {
    let plain = "kernel void multiply(global int *data, int factor) { data[get_global_id(0)] *= factor; }";
    let folder = Folder::with(&[("k.cl", &format!("{KERNELS}{plain}"))]);
    let registers =
        [("x86-64-v2", "xmm"), ("x86-64-v3", "ymm"), ("x86-64-v4", "zmm"), ("aarch64", ".4s"), ("armv7", "vdup.")];
    for (index, (processor, own)) in registers.into_iter().enumerate() {
        let text = folder.succeeds(&format!("compile k.cl --target cpu:{processor} -o -"));
        assert!(text.contains(own) && !text.contains("(bad)") && !text.contains(".word"), "{text}");
        assert!(registers[index + 1..].iter().all(|(_, other)| !text.contains(other)), "{text}");
    }
}

#[test]
fn inspect_points_at_a_gather() {
    let text = Folder::with(&[("k.cl", KERNELS)]).succeeds("inspect k.cl");
    assert!(
        text.contains("kernel scale(int* out, int* in, int2 terms, short factor)")
            && text.contains("k.cl:6:14: gather"),
        "{text}"
    );
    assert_eq!(text.matches("cpu:armv7: gangs of").count(), text.matches("kernel ").count(), "{text}");
}

#[test]
fn a_vulkan_module_is_valid_and_describes_itself() {
    let folder = Folder::with(&[("k.cl", KERNELS)]);
    folder.succeeds("compile k.cl --target vulkan -o k.spv --reflect k.json");
    folder.tool("spirv-val --target-env vulkan1.1 k.spv");
    let json: String = String::from_utf8(folder.read("k.json")).unwrap().split_whitespace().collect();
    for part in [
        r#""version":1"#,
        r#""name":"terms","offset":16,"size":8"#,
        r#""binding":1,"kind":"buffer","name":"in""#,
        r#""spec_id":3"#,
    ] {
        assert!(json.contains(part), "{part} in {json}");
    }
}

#[test]
fn the_validation_layers_are_silent() {
    let folder = Folder::with(&[("k.cl", KERNELS)]);
    let done = folder.lanewise(
        "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LOADER_DEBUG=layer run k.cl --device vulkan --set data=int:128 \
         --set shared=int:32 --launch reverse --size 128 --group 32",
    );
    assert!(done.status == Some(0) && done.errors.contains("VK_LAYER_KHRONOS_validation"), "{}", done.errors);
    assert_eq!(done.out, "");
}

#[test]
fn a_missing_vulkan_driver_is_named() {
    let words = "VK_ICD_FILENAMES=none.json run k.cl --device vulkan --launch reverse";
    Folder::with(&[("k.cl", KERNELS)]).fails(words, &["no Vulkan 1.1 device", "install"]);
}

#[test]
fn neither_rows_nor_the_order_of_ids_cost_a_gather() {
    let source = "kernel void columns(global float *x, int n) { x[get_global_id(0) * n + get_global_id(1)] *= 2; }
                  kernel void rows(global float *x, global const float *all, int n) {
                      for (int k = 0; k < n; k++) x[get_global_id(0)] += all[get_global_id(0) * n + k];
                  }";
    let report = Folder::with(&[("k.cl", source)]).succeeds("inspect k.cl");
    let (columns, rows) = report.split_once("kernel rows").unwrap();
    assert!(columns.contains("along dimension 1") && !columns.contains("gather"), "{report}");
    assert!(rows.contains("transposed"), "{report}");
}
