//! Assembly text, and the code that the simulator cannot run.

use lanewise_amdgcn::{Abi, Syntax, Target};
use object::{Object, ObjectSection};

use crate::{PROCESSORS, compile_llvm, target, tool};

const SHADER: &[u8] = include_bytes!("inputs/shader.ll");

const PROCESSORS_WITH_GRAPHICS: [&str; 6] = ["verde", "tonga", "gfx900", "gfx1010", "gfx1030", "gfx1100"];

fn text_of(source: &str, target: &Target) -> String {
    compile_llvm(source.as_bytes(), target).unwrap().text()
}

#[test]
fn the_text_assembles_to_the_object() {
    let odd_names = br#"@"a table" = addrspace(1) global [2 x ptr addrspace(1)] [ptr addrspace(1) null, ptr addrspace(1) @"a table"]
        define amdgpu_kernel void @no(ptr addrspace(1) %"1: \22x", i8 %y) { store ptr addrspace(1) @"a table", ptr addrspace(1) %"1: \22x"
        ret void }"#;
    let triples = [(Abi::Bare, "amdgcn--"), (Abi::Hsa, "amdgcn-amd-amdhsa"), (Abi::Mesa, "amdgcn-mesa-mesa3d")];
    let sources =
        [(SHADER, 0), (include_bytes!("inputs/caller.ll"), 2), (include_bytes!("inputs/caller.ll"), 1), (odd_names, 1)];
    let processors = PROCESSORS.into_iter().chain(["gfx908", "gfx950", "gfx1151"]);
    for (processor, (source, abi)) in processors.flat_map(|processor| sources.map(|source| (processor, source))) {
        if source == SHADER && !PROCESSORS_WITH_GRAPHICS.contains(&processor) {
            continue;
        }
        let program = compile_llvm(source, &target(processor, triples[abi].0)).unwrap();
        let assembler = format!("llvm-mc-22 -triple={} -mcpu={processor} -filetype=obj -o -", triples[abi].1);
        let [ours, theirs] = [program.relocatable(), tool(&assembler, program.text().as_bytes())].map(|bytes| {
            let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
            let names = [".text", ".rodata", ".data", ".note", ".AMDGPU.config"];
            let contents = |section: object::read::elf::ElfSection64<_>| {
                (
                    section.data().unwrap().to_vec(),
                    section
                        .relocations()
                        .map(|(at, x)| (at, x.flags(), (abi == 1).then(|| x.addend())))
                        .collect::<Vec<_>>(),
                )
            };
            (
                names.map(|name| file.section_by_name(name).map(contents).unwrap_or_default()),
                bytes[7..9].to_vec(),
                bytes[48..52].to_vec(),
            )
        });
        assert_eq!(ours, theirs, "{assembler}\n{}", program.text());
    }
}

#[test]
fn a_target_id_reaches_the_header_as_in_llvms_objects() {
    let source = b"define amdgpu_kernel void @k() { ret void }";
    let ids = [
        ("gfx906:xnack-", "-xnack"),
        ("gfx90a:xnack+:sramecc-", "+xnack,-sramecc"),
        ("gfx9-4-generic:sramecc+", "+sramecc"),
        ("gfx10-1-generic", ""),
        ("gfx11-generic", ""),
        ("gfx12-generic", ""),
    ];
    for (id, features) in ids {
        let program = compile_llvm(source, &target(id, Abi::Hsa)).unwrap();
        let processor = id.split(':').next().unwrap();
        let assembler =
            format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -mattr={features} -filetype=obj -o -");
        let [ours, theirs] = [program.relocatable(), tool(&assembler, program.text().as_bytes())];
        assert_eq!([&ours[7..9], &ours[48..52]], [&theirs[7..9], &theirs[48..52]], "{id}");
    }
    for id in ["gfx1100:xnack-", "gfx900:sramecc+", "gfx906:xnack", "gfx906:xnack+:xnack-", "gfx906:"] {
        assert!(Target::new(id, Abi::Hsa).is_err(), "{id}");
    }
}

#[test]
fn names_stay_inert() {
    let compiled = |linkage: &str, variable: &str, kernel: &str| {
        let source = format!(
            r#"@"{variable}" = {linkage} addrspace(1) global i32 5
            define amdgpu_kernel void @"{kernel}"() {{ store volatile i32 1, ptr addrspace(1) @"{variable}" ret void }}"#
        );
        compile_llvm(source.as_bytes(), &target("gfx900", Abi::Hsa))
    };
    let code = |program: lanewise_amdgcn::Program| {
        let bytes =
            tool("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj -o -", program.text().as_bytes());
        object::File::parse(&*bytes).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
    };
    let plain = code(compiled("internal", "g", "k").unwrap());
    for name in
        ["v0", "exec", "a;b", "1f", r"\0As_nop 0", r"\22\0As_nop 0 ;", r"\5C", ".if", ".text", ".Lfunc_end0", "."]
    {
        assert_eq!(code(compiled("internal", name, "k").unwrap()), plain, "{name}");
        for visible in [compiled("", name, "k"), compiled("", "g", name)] {
            assert_eq!(visible.is_err(), name.starts_with(['.', '\\']), "{name}");
            assert!(visible.map(code).ok().is_none_or(|code| code == plain), "{name}");
        }
    }
    for (variable, kernel) in [("k.kd", "k"), (r"k\FF", r"k\FE"), (".str", "local.str")] {
        assert!(compiled("internal", variable, kernel).is_err_and(|error| error.to_string().contains("twice")));
    }
}

#[test]
fn a_pixel_shader_samples_in_whole_quads_and_writes_with_live_lanes() {
    let text = compile_llvm(SHADER, &target("gfx900", Abi::Bare)).unwrap().text();
    let steps = [
        "s_wqm_b64 exec, exec",
        "v_readfirstlane",
        "image_sample",
        "s_cbranch_execnz",
        "s_andn2_b64",
        "s_and_saveexec_b64",
    ];
    assert!(text.split_once("s_wqm_b64").is_some_and(|(before, _)| !before.contains("\tv_")), "{text}");
    let writes = [
        "buffer_store_format_xyzw",
        "idxen offset:8 slc",
        "s_and_saveexec_b64",
        "exp mrt1",
        "done compr vm",
        "s_endpgm",
    ];
    steps.into_iter().chain(writes).fold(&text[..], |rest, step| {
        rest.split_once(step).unwrap_or_else(|| panic!("no {step} in order in {text}")).1
    });
}

#[test]
fn the_old_syntax_has_its_own_order_of_fields() {
    let source = r#"define void @f() "ShaderType"="0" {
        %r = call <4 x float> @llvm.SI.image.load.v2i32(<2 x i32> undef, <8 x i32> undef, i32 3, i32 1, i32 0, i32 1, i32 0, i32 1, i32 0, i32 0)
        %x = extractelement <4 x float> %r, i32 1
        call void @llvm.SI.export(i32 1, i32 0, i32 1, i32 12, i32 0, float %x, float %x, float %x, float %x)
        ret void }
        declare <4 x float> @llvm.SI.image.load.v2i32(<2 x i32>, <8 x i32>, i32, i32, i32, i32, i32, i32, i32, i32)
        declare void @llvm.SI.export(i32, i32, i32, i32, i32, float, float, float, float)"#;
    let text = text_of(source, &Target { syntax: Syntax::Llvm36, ..target("verde", Abi::Bare) });
    assert!(
        text.contains("image_load v[0:1], 3, 1, 0, 1, 0, 0, 0, 1, v[0:1], s[0:7]")
            && text.contains("exp 1, 12, 0, 1, 0, v1,"),
        "{text}"
    );
    assert!(text_of(source, &target("verde", Abi::Bare)).contains("dmask:0x3 unorm slc da"));
}

#[test]
fn accesses_merge_only_as_their_alignment_allows() {
    for (align, stores) in [(1, 8), (2, 4), (4, 1)] {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p, <8 x i8> %x) {{\nstore <8 x i8> %x, ptr addrspace(1) %p, align {align}\nret void\n}}"
        );
        assert_eq!(text_of(&source, &target("verde", Abi::Bare)).matches("buffer_store_").count(), stores);
    }
}

#[test]
fn what_a_processor_lacks_is_a_located_error() {
    let source = b"define void @k(ptr %p) {\n  store i32 1, ptr %p\n  ret void\n}";
    let error = compile_llvm(source, &target("verde", Abi::Hsa)).err().unwrap();
    assert_eq!(error.to_string(), "test.ll:2:3: error: unsupported: an access through a flat pointer on gfx601");
}
