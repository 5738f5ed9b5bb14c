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
    folder.fails("compile k.cl --target amdgcn:gfx90a -o k.hsaco", &["`gfx90a`", "gfx900"]);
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
