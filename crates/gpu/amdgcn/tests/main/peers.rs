//! The simulator must run `llc-22`'s code rightly and notice when that is damaged. Our code must link with it.

use lanewise_amdgcn::Abi;
use lanewise_driver::BuildOptions;
use lanewise_input::Input;

use crate::{PROCESSORS, compile_llvm, interpret, random_bytes, simulate, target, tool};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/main/inputs/mixed.cl");

pub fn link(objects: &[Vec<u8>]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new("ld.lld-22");
    for (index, object) in objects.iter().enumerate() {
        std::fs::write(folder.path().join(index.to_string()), object).unwrap();
        command.arg(index.to_string());
    }
    assert!(command.args(["-shared", "-o", "linked"]).current_dir(&folder).status().unwrap().success());
    std::fs::read(folder.path().join("linked")).unwrap()
}

fn optimized_ir(processor: &str) -> Vec<u8> {
    let flags = "-nogpulib -O2 -cl-std=CL1.2 -mcode-object-version=5 -S -emit-llvm -x cl - -o -";
    tool(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={processor} {flags}"), &std::fs::read(SOURCE).unwrap())
}

pub fn llc(ir: &[u8], processor: &str, form: &str) -> Vec<u8> {
    tool(&format!("llc-22 -O2 -mtriple=amdgcn-amd-amdhsa -mcpu={processor} -filetype={form}"), ir)
}

#[test]
fn llcs_code_and_ours_give_the_interpreters_results() {
    let options = BuildOptions::default();
    let input = random_bytes(128 * 16);
    let module = Input::read(SOURCE.as_ref()).unwrap().load(&options.source, &mut Default::default()).unwrap();
    let kernels = lanewise_driver::kernels(&[&module], SOURCE, &options).unwrap();
    assert_eq!(kernels.len(), 4);
    let expected: Vec<_> =
        kernels.iter().map(|kernel| interpret(&lanewise_driver::optimized(kernel).module, 128, 64, &input)).collect();
    for processor in PROCESSORS {
        let ir = optimized_ir(processor);
        let ours = compile_llvm(&ir, &target(processor, Abi::Hsa)).unwrap();
        let objects = [
            ("llc's", link(&[llc(&ir, processor, "obj")])),
            ("our", ours.loadable().unwrap()),
            ("our linked", link(&[ours.relocatable()])),
        ];
        for ((maker, code), (kernel, expected)) in
            objects.iter().flat_map(|object| kernels.iter().zip(&expected).map(move |x| (object, x)))
        {
            let context = format!("{maker} `{}` on {processor}", kernel.interface.name);
            assert!(&simulate(code, &kernel.interface.name, 128, 64, &input).expect(&context) == expected, "{context}");
        }
    }
}

/// Why `kernel` fails once the first line after `anchor` that starts with `doomed` is gone from `llc`'s text.
fn fault_without(ir: &[u8], processor: &str, kernel: &str, anchor: &str, doomed: &str) -> String {
    let mut text = String::from_utf8(llc(ir, processor, "asm")).unwrap();
    let run = |text: &str| {
        let object = tool(
            &format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj -o -"),
            text.as_bytes(),
        );
        simulate(&link(&[object]), kernel, 128, 64, &random_bytes(128 * 16))
    };
    run(&text).unwrap();
    let from = text.find(anchor).unwrap();
    text.insert(from + text[from..].find(doomed).unwrap(), ';');
    run(&text).unwrap_err().message().to_owned()
}

#[test]
fn a_deleted_wait_is_noticed() {
    for (processor, wait) in PROCESSORS.into_iter().zip(["s_waitcnt vmcnt", "s_waitcnt lgkmcnt"].into_iter().cycle()) {
        let wait = if processor == "gfx1201" { "s_wait_loadcnt" } else { wait };
        let fault = fault_without(&optimized_ir(processor), processor, "integers", "\nintegers:", wait);
        assert!(fault.contains("before the s_waitcnt"), "{fault}");
    }
}

#[test]
fn a_deleted_hazard_guard_is_noticed() {
    let kernel = |declaration: &str, body: &str| {
        format!(
            "{declaration}\ndefine amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{\n\
             %x = load volatile float, ptr addrspace(1) %in\n{body}\nstore float %y, ptr addrspace(1) %out\nret void\n}}"
        )
    };
    let scales = kernel(
        "declare float @llvm.amdgcn.div.fmas.f32(float, float, float, i1)",
        "%c = fcmp olt float %x, 1.0\n%y = call float @llvm.amdgcn.div.fmas.f32(float %x, float %x, float %x, i1 %c)",
    );
    for processor in &PROCESSORS[..3] {
        assert!(fault_without(scales.as_bytes(), processor, "k", "v_cmp", "s_nop").contains("hazard: v_div_fmas"));
    }
    let inverts = kernel(
        "declare float @llvm.amdgcn.rcp.f32(float)",
        "%r = call float @llvm.amdgcn.rcp.f32(float %x)\n%y = fadd float %r, %x",
    );
    assert!(
        fault_without(inverts.as_bytes(), "gfx1100", "k", "v_rcp", "s_waitcnt_depctr")
            .contains("hazard: a transcendental")
    );
    assert!(fault_without(inverts.as_bytes(), "gfx942", "k", "v_rcp", "s_nop").contains("a transcendental's result"));
    let multiplies = kernel(
        "",
        "%p = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %x, float %x, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
         %y = extractelement <4 x float> %p, i32 0",
    );
    let multiplies = multiplies.replace("%in) {", r#"%in) "amdgpu-agpr-alloc"="0" {"#);
    assert!(fault_without(multiplies.as_bytes(), "gfx90a", "k", "v_mfma", "s_nop").contains("result of an MFMA"));
}

#[test]
fn an_access_out_of_bounds_is_noticed() {
    let code = link(&[llc(&optimized_ir("gfx900"), "gfx900", "obj")]);
    let fault = simulate(&code, "floats", 128, 64, &random_bytes(128 * 16 - 1)).unwrap_err();
    assert!(fault.message().contains("lane 63: out of bounds: 16 bytes at offset 2032"), "{fault}");
}

#[test]
fn calls_work_between_our_code_and_llcs() {
    let leaf = b"define hidden i32 @leaf(i32 %x) {\n%y = mul i32 %x, 3\nret i32 %y\n}";
    let sources: [&[u8]; 3] = [include_bytes!("inputs/caller.ll"), include_bytes!("inputs/callee.ll"), leaf];
    let input = random_bytes(128 * 16);
    let word = |index: usize| i32::from_le_bytes(input.as_chunks().0[index]);
    let record = |id: usize| {
        let sum = (3 * i32::from(word(id) as i8) + (word(id) >> 16 & 0xffff)).wrapping_add(word(id));
        [&sum.to_le_bytes()[..], &word(id + id % 32).to_le_bytes(), &i64::from(word(id)).pow(2).to_le_bytes()].concat()
    };
    let expected: Vec<u8> = (0..128).flat_map(record).collect();
    for processor in PROCESSORS {
        let ours = sources.map(|source| compile_llvm(source, &target(processor, Abi::Hsa)).unwrap().relocatable());
        let theirs = sources.map(|source| {
            llc(
                &[source, b"\n!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}"]
                    .concat(),
                processor,
                "obj",
            )
        });
        for choice in [[&ours, &ours, &ours], [&ours, &theirs, &ours], [&theirs, &ours, &theirs]] {
            let code = link(&[0, 1, 2].map(|index| choice[index][index].clone()));
            assert!(
                simulate(&code, "k", 128, 128, &input).expect(processor) == expected,
                "wrong results on {processor}"
            );
        }
    }
}

/// The interpreter has no lanes, so here `llc`'s code gives the expected results.
#[test]
fn lane_operations_flat_pointers_and_resources_work_as_in_llcs_code() {
    let source = include_bytes!("inputs/lanes.ll");
    let input = random_bytes(64 * 32);
    for processor in &PROCESSORS[1..] {
        let ours = compile_llvm(source, &target(processor, Abi::Hsa)).unwrap().loadable().unwrap();
        let [ours, theirs] = [ours, link(&[llc(source, processor, "obj")])]
            .map(|code| simulate(&code, "k", 64, 64, &input).expect(processor));
        assert_eq!(theirs[4..8], input[20..24]);
        assert_eq!(ours, theirs, "{processor}");
    }
}

/// LLVM chooses packed and mixed instructions here, and switches denormals on for the division.
#[test]
fn halves_work_as_in_llcs_code() {
    let source = br#"declare i32 @llvm.amdgcn.workitem.id.x()
        declare float @llvm.fma.f32(float, float, float)
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) "denormal-fp-math-f32"="preserve-sign" {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %from = getelementptr i64, ptr addrspace(1) %in, i32 %id
          %bytes = load <2 x i8>, ptr addrspace(1) %from, align 8
          %small = sitofp <2 x i8> %bytes to <2 x half>
          %scaled = fmul <2 x half> %small, <half 0xH3555, half 0xH4248>
          %pair = fadd <2 x half> %scaled, %small
          %wide = fpext <2 x half> %pair to <2 x float>
          %low = extractelement <2 x float> %wide, i32 0
          %high = extractelement <2 x float> %wide, i32 1
          %sum = call float @llvm.fma.f32(float %low, float %high, float 0.125)
          %quotient = fdiv float 3.0, %sum
          %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
          %next = getelementptr i32, ptr addrspace(1) %to, i32 1
          store <2 x half> %pair, ptr addrspace(1) %to
          store float %quotient, ptr addrspace(1) %next
          ret void
        }"#;
    let input = random_bytes(64 * 8);
    let run = |code: Vec<u8>| simulate(&code, "k", 64, 64, &input).unwrap();
    let results = PROCESSORS
        .map(|processor| run(compile_llvm(source, &target(processor, Abi::Hsa)).unwrap().loadable().unwrap()));
    assert!(results.iter().all(|result| result == &results[0]));
    // On verde, llc keeps the product in single precision.
    for processor in &PROCESSORS[1..] {
        assert_eq!(run(link(&[llc(source, processor, "obj")])), results[0], "{processor}");
    }
}
