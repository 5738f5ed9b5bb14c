//! `compile --target amdgcn`, the `llc` shim and the simulator as a device.

use std::process::Command;

use crate::support::Folder;

const SQUARES: &str = "kernel void squares(global int *to, local int *shared, int n) {
    shared[get_local_id(0)] = get_global_id(0) * get_global_id(0) + n;
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
}";
const FILL: &str =
    "define amdgpu_kernel void @fill(ptr addrspace(1) %to) {\n  store i32 7, ptr addrspace(1) %to\n  ret void\n}";

#[test]
fn compile_writes_a_loadable_object_or_text() {
    let folder = Folder::with(&[("k.cl", SQUARES)]);
    folder.succeeds("compile k.cl --target amdgcn:gfx1030 -o k.hsaco");
    // A shared object for machine 224.
    assert_eq!(folder.read("k.hsaco")[16..20], [3, 0, 224, 0]);
    let text = folder.succeeds("compile k.cl --target amdgcn:fiji -o -");
    assert!(
        ["amdhsa--gfx803", ".amdhsa_kernel squares", "dynamic_shared_pointer", "s_barrier"]
            .iter()
            .all(|x| text.contains(x))
    );
    folder.fails("compile k.cl --target amdgcn:fiji --build-options=-lanewise-bounds=zero -o out", &["bounds checks"]);
    folder.fails("compile k.cl --target amdgcn:gfx1250 -o k.hsaco", &["`gfx1250`", "gfx1201"]);
}

#[test]
fn llc_follows_its_flags() {
    let folder = Folder::with(&[("k.ll", FILL)]);
    folder.succeeds("shims bin");
    let llc = |words: &str| {
        let done =
            Command::new(folder.path("bin/llc")).current_dir(folder.path("")).args(words.split(' ')).output().unwrap();
        (done.status.code(), String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned())
    };
    let says = |words: &str, status: i32, part: &str| {
        let (found, text) = llc(words);
        assert!(found == Some(status) && text.contains(part), "{words}: {text}");
    };
    says("k.ll -march=amdgcn -mcpu=tonga -O0 -o -", 0, "flat_store_dword");
    says("k.ll -march=amdgcn -mcpu=tonga -mattr=-flat-for-global -verify-machineinstrs -o -", 0, "buffer_store_dword");
    says("k.ll -march=amdgcn -mcpu=verde -o -", 0, "s[0:1], 0x9");
    says("k.ll -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -mattr=+wavefrontsize64 -o -", 0, ".amdhsa_wavefront_size32 0");
    says("k.ll -march=amdgcn -mcpu=gfx1030 -mattr=+wavefrontsize46", 1, "did you mean `wavefrontsize");
    says("k.ll -march=amdgcn -mattr=+xnack,+nonsense", 1, "there is no target feature `nonsense`");
    says("k.ll -march=amdgcn -mattr=-promote-alloca", 0, "-mattr=-promote-alloca has no effect");
    says("k.ll -march=amdgcn -mcpu=gfx1100 -mattr=-wavefrontsize32", 1, "-wavefrontsize32 on gfx1100");
    says("k.ll -mtriple=amdgcn-amd-amdhas", 0, "`amdhas` in the triple is unknown");
    says("k.ll -march=amdgcn -O=7", 1, "-O takes 0, 1, 2 or 3");
    says("k.ll -march=amdgcn -relocation-model=ropi", 1, "the relocation model `ropi`");
    says("k.ll -march=amdgcn -verify-machineinstrs=perhaps", 1, "true or false");
    says("k.ll -march=amdgcn -asm-verbose -o -", 0, "; NumSgprs");
    assert!(!llc("k.ll -march=amdgcn -asm-verbose=0 -relocation-model=pic -o -").1.contains(';'));
    folder.write("wide.ll", FILL.replace(" {", r#" "target-features"="+dpp,+wavefrontsize64" {"#));
    says("wide.ll -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -o -", 0, ".amdhsa_wavefront_size32 0");
    says("k.ll -march=x86-64", 1, "the architecture `x86-64`");
    says("k.ll -march=r600 -mcpu=redwood", 1, "the AMD processor `redwood`");
    says("k.ll -march=amdgcn -filetype=obj", 0, "");
    assert_eq!(folder.read("k.o")[16..20], [1, 0, 224, 0]);
}

#[test]
fn the_simulator_is_a_device() {
    let folder = Folder::with(&[("k.cl", SQUARES)]);
    let run = "run k.cl --bounds off --device amdgcn-sim:verde --set n=10 --set shared=8";
    folder.succeeds(&format!("{run} --set to=int:4 --size 4 --group 2 --save to=to.raw"));
    assert_eq!(folder.ints("to.raw"), [11, 10, 19, 14]);
    folder.fails(&format!("{run} --set to=int:3 --size 4 --group 2"), &["buffer_store_dword", "out of bounds"]);
}

#[test]
fn a_wait_does_not_move_the_address_of_a_table() {
    let source = "constant int tens[4] = {10, 20, 30, 40}, ones[4] = {1, 2, 3, 4};
        kernel void k(global int *out, int m) { int i = get_global_id(0); out[i] = ones[i >> 2 & 3] + tens[i & 3] + m; }";
    let folder = Folder::with(&[("k.cl", source)]);
    let expected: Vec<i32> = (0..16).map(|i| 1000 + (i / 4 + 1) + 10 * (i % 4 + 1)).collect();
    for processor in ["verde", "tonga", "gfx900", "gfx1030", "gfx1100", "gfx1201"] {
        for bounds in ["off", "report"] {
            let launch = "--set out=int:16 --set m=1000 --size 16 --save out=sums.raw";
            folder.succeeds(&format!("run k.cl --device amdgcn-sim:{processor} --bounds {bounds} {launch}"));
            assert_eq!(folder.ints("sums.raw"), expected, "{processor}, bounds {bounds}");
        }
    }
}

#[test]
fn opencl_c_is_described_as_rocm_expects() {
    let described = r#"kernel void k(global int *out, read_only image2d_t picture, sampler_t sampler) {
        printf("%d\n", (int)get_num_groups(0));
    }"#;
    let sampling =
        "kernel void k(global int4 *out, read_only image2d_t picture) {\n  *out = read_imagei(picture, (int2)0);\n}";
    let folder = Folder::with(&[("k.cl", described), ("sampling.cl", sampling)]);
    folder.succeeds("compile k.cl --target amdgcn:gfx1100 -o k.hsaco");
    let notes = folder.tool("llvm-readelf-22 -n k.hsaco");
    let kinds: Vec<&str> = notes.lines().filter_map(|line| Some(line.split_once(".value_kind:")?.1.trim())).collect();
    assert_eq!(kinds[..4], ["global_buffer", "image", "sampler", "hidden_block_count_x"]);
    assert_eq!(kinds.last(), Some(&"hidden_printf_buffer"));
    assert!(notes.contains(".uniform_work_group_size: 1") && notes.contains(r"1:1:4:%d\n"), "{notes}");
    folder.fails("compile sampling.cl --target amdgcn:gfx1100 -o out", &["sampling.cl:2:", "`read_imagei`"]);
}
