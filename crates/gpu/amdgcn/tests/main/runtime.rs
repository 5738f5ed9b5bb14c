//! What an HSA runtime learns from the metadata: hidden arguments, whole groups and `printf`.

use lanewise_amdgcn::Abi;
use lanewise_gcn_sim::{Argument, CodeObject, Launch, Region};

use crate::{compile_llvm, simulate, target, tool};

fn module(version: u32, attributes: &str, body: &str) -> String {
    format!(
        r#"target triple = "amdgcn-amd-amdhsa"
        declare i64 @_Z13get_global_idj(i32)
        declare i64 @_Z14get_num_groupsj(i32)
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {attributes} {{
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          {body}
          ret void
        }}
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 1, !"amdhsa_code_object_version", i32 {version}}}"#
    )
}

fn notes(object: &[u8]) -> String {
    String::from_utf8(tool("llvm-readelf-22 -n -", object)).unwrap()
}

fn ours(source: &str, processor: &str) -> Vec<u8> {
    compile_llvm(source.as_bytes(), &target(processor, Abi::Hsa)).unwrap().relocatable()
}

fn llcs(source: &str, processor: &str) -> Vec<u8> {
    tool(&format!("llc-22 -mcpu={processor} -filetype=obj"), source.as_bytes())
}

/// The offset, size and kind of each.
fn hidden_arguments(object: &[u8]) -> Vec<(u32, u32, String)> {
    let notes = notes(object);
    let words: Vec<&str> = notes.split_whitespace().collect();
    let fields =
        words.windows(6).filter(|x| x[0] == ".offset:" && x[5].starts_with("hidden_") && x[5] != "hidden_none");
    fields.map(|x| (x[1].parse().unwrap(), x[3].parse().unwrap(), x[5].to_owned())).collect()
}

const ESCAPE: &str = "store ptr addrspace(4) %hidden, ptr addrspace(1) %out";

#[test]
fn unseen_code_gets_the_hidden_arguments_that_llc_gives_it() {
    for (version, processor) in [(400, "tonga"), (400, "gfx1030"), (500, "tonga"), (600, "gfx1100")] {
        for attributes in ["", r#""amdgpu-no-hostcall-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-queue-ptr""#] {
            let source = module(version, attributes, ESCAPE);
            let [ours, llcs] = [ours, llcs].map(|compile| compile(&source, processor));
            let mut declared = hidden_arguments(&ours);
            // `llc` declares this only if it sees a variable of unknown size.
            declared.retain(|x| x.2 != "hidden_dynamic_lds_size");
            assert_eq!(declared, hidden_arguments(&llcs), "{version} {processor} {attributes}");
            assert_eq!(ours[7..9], llcs[7..9], "the ABI's version");
            let text = compile_llvm(source.as_bytes(), &target(processor, Abi::Hsa)).unwrap().text();
            let assembler = format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj -o -");
            assert_eq!(notes(&tool(&assembler, text.as_bytes())), notes(&ours));
        }
    }
}

#[test]
fn a_service_is_declared_just_where_it_is_read() {
    for (version, always) in [(400, 3), (500, 13)] {
        let all = hidden_arguments(&llcs(&module(version, "", ESCAPE), "gfx900"));
        assert!(all.len() > always + 3);
        for service in &all[always..] {
            let offset = service.0 - 16;
            let body = format!(
                "%at = getelementptr i8, ptr addrspace(4) %hidden, i64 {offset}
                %x = load i64, ptr addrspace(4) %at\nstore i64 %x, ptr addrspace(1) %out"
            );
            let declared = hidden_arguments(&ours(&module(version, "", &body), "gfx900"));
            assert_eq!(declared, [&all[..always], std::slice::from_ref(service)].concat());
        }
    }
    let error = compile_llvm(module(300, "", "").as_bytes(), &target("gfx900", Abi::Hsa)).err().unwrap();
    assert!(error.message().contains("code object version 300"), "{error}");
}

#[test]
fn sizes_and_apertures_are_found_in_every_version() {
    let body = "%id = call i64 @_Z13get_global_idj(i32 0)
        %groups = call i64 @_Z14get_num_groupsj(i32 0)
        %sum = add i64 %id, %groups
        %slot = alloca i64, addrspace(5)
        %own = addrspacecast ptr addrspace(5) %slot to ptr
        %never = icmp eq i64 %id, 999
        %flat = select i1 %never, ptr null, ptr %own
        store volatile i64 %sum, ptr %flat
        %back = load volatile i64, ptr addrspace(5) %slot
        %to = getelementptr i64, ptr addrspace(1) %out, i64 %id
        store i64 %back, ptr addrspace(1) %to";
    let expected: Vec<u8> = (3..3 + 48u64).flat_map(u64::to_le_bytes).collect();
    for version in [400, 500, 600] {
        let program = compile_llvm(module(version, "", body).as_bytes(), &target("tonga", Abi::Hsa)).unwrap();
        assert_eq!(simulate(&program.loadable().unwrap(), "k", 48, 16, &expected).unwrap(), expected, "{version}");
    }
}

#[test]
fn whole_groups_are_demanded_where_the_code_assumes_them() {
    let count = "%n = call i64 @_Z14get_num_groupsj(i32 0)\nstore i64 %n, ptr addrspace(1) %out";
    let [promise, denial] = ["true", "false"].map(|value| format!(r#""uniform-work-group-size"="{value}""#));
    for (attributes, body, demanded) in
        [("", "", false), (&promise[..], "", true), (&denial, "", false), (&denial, count, true)]
    {
        let notes = notes(&ours(&module(500, attributes, body), "gfx900"));
        assert_eq!(notes.contains(".uniform_work_group_size: 1"), demanded, "{attributes} {body}");
    }
}

const PRINT: &str = r#"target triple = "amdgcn-amd-amdhsa"
@format = addrspace(4) constant [21 x i8] c"%d: %s %v2hhd %v3hd\0A\00"
@word = addrspace(4) constant [5 x i8] c"four\00"
declare i32 @printf(ptr addrspace(4), ...)
define amdgpu_kernel void @k(i32 %n) {
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %n, ptr addrspace(4) @word, <2 x i8> <i8 -1, i8 2>, <3 x i16> <i16 3, i16 0, i16 4>)
  ret void
}"#;

#[test]
fn printf_fills_rocms_buffer_as_far_as_it_has_room() {
    let entry = |object: &[u8]| notes(object).lines().find(|line| line.contains("%v3hd")).unwrap().to_owned();
    assert_eq!(entry(&ours(PRINT, "gfx900")), entry(&llcs(PRINT, "gfx900")));

    let mut code =
        CodeObject::load(&compile_llvm(PRINT.as_bytes(), &target("gfx900", Abi::Hsa)).unwrap().loadable().unwrap())
            .unwrap();
    // The simulator's runtime offers no such buffer, so it goes as an ordinary argument.
    let buffer = code.kernels[0].parameters.iter_mut().find(|x| x.kind == "hidden_printf_buffer").unwrap();
    buffer.kind = "global_buffer".into();
    let address = 1u64 << 32;
    let arguments = [Argument::Bytes(7u32.to_le_bytes().into()), Argument::Bytes(address.to_le_bytes().into())];
    let launch = Launch {
        kernel: "k",
        arguments: &arguments,
        dimensions: 1,
        global_size: [5, 1, 1],
        group_size: [5, 1, 1],
        global_offset: [0; 3],
        instruction_limit: 10_000,
    };
    let mut bytes = [0; 80];
    bytes[4] = 80;
    code.run(&launch, &mut [Region { address, bytes: &mut bytes, writable: true }]).unwrap();
    let record = [1, 7, i32::from_le_bytes(*b"four"), 0, -1, 2, 3, 4];
    let expected: Vec<u8> =
        [&[64, 80][..], &record, &record, &[0, 0]].concat().into_iter().flat_map(i32::to_le_bytes).collect();
    assert_eq!(bytes[..], expected);

    let error = compile_llvm(PRINT.as_bytes(), &target("gfx900", Abi::Mesa)).err().unwrap();
    assert!(error.to_string().starts_with("test.ll:6:") && error.message().contains("printf"), "{error}");
}
