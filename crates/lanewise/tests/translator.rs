//! The habits that `llvm-spirv` takes over from the Khronos translator must keep a program's meaning.

use lanewise::{Argument, Buffer, Device, Program};

use crate::support::Folder;

const HEAD: &str = "target triple = \"spir64-unknown-unknown\"\n";

fn folder(name: &str, text: &str) -> Folder {
    let folder = Folder::with(&[(name, text)]);
    folder.succeeds("shims bin");
    folder
}

/// What the kernel `k` leaves in its only argument, in one work-item of a group of 1 by 1 by 1.
fn results(module: &[u8], input: &[u32]) -> Vec<u32> {
    let program = Program::from_ir(&Device::open("interp").unwrap(), module).unwrap();
    let data = Buffer::from_slice(input).unwrap();
    program.launch("k", &[1, 2, 3], Some(&[1, 1, 1]), &[Argument::buffer(&data)]).unwrap();
    data.to_vec().unwrap()
}

/// Runs the module as it is written, and again as `-r` gives it back.
#[track_caller]
fn gives(folder: &Folder, input: &[u32], expected: &[u32]) {
    folder.tool("bin/llvm-spirv -r k.spv -o back.bc");
    assert_eq!(results(&folder.read("k.spv"), input), expected);
    assert_eq!(results(&folder.read("back.bc"), input), expected);
}

#[test]
fn promoted_variables_keep_their_values() {
    let source = "kernel void k(global uint *data) {
        if (get_global_id(1) + get_global_id(2)) return;
        uint steps = 0, most, escapes = 7, *alias = &escapes;
        for (uint n = most = data[0]; n != 1; steps++) {
            if (n % 2) n = 3 * n + 1; else { n /= 2; continue; }
            if (n > most) most = n;
        }
        *alias += steps;
        data[0] = most, data[1] = escapes;
    }";
    let folder = folder("k.cl", source);
    for (clang, flag) in [("clang-14", ""), ("clang-22", "--spirv-mem2reg")] {
        folder.tool(&format!("{clang} -O0 -Xclang -disable-O0-optnone -target spir64 -c -emit-llvm k.cl"));
        folder.tool(&format!("bin/llvm-spirv {flag} k.bc"));
        folder.tool("spirv-val k.spv");
        let text = folder.tool("spirv-dis k.spv");
        assert!(text.contains("OpPhi") && text.matches("OpVariable %_ptr_Function").count() <= 2, "{text}");
        gives(&folder, &[27, 0], &[9232, 7 + 111]);
    }
}

#[test]
fn private_constants_and_fills_are_copied() {
    let body = "@squares = internal constant [4 x i32] [i32 0, i32 1, i32 4, i32 9]
        define spir_kernel void @k(ptr addrspace(1) %data) {
          %index = load i32, ptr addrspace(1) %data
          %square = getelementptr i32, ptr @squares, i32 %index
          %value = load i32, ptr %square
          %rest = getelementptr i32, ptr addrspace(1) %data, i32 1
          call void @llvm.memset.p1.i64(ptr addrspace(1) %rest, i8 1, i64 8, i1 false)
          store i32 %value, ptr addrspace(1) %rest
          ret void
        }";
    let folder = folder("k.ll", &format!("{HEAD}{body}"));
    folder.tool("bin/llvm-spirv k.ll");
    folder.tool("spirv-val k.spv");
    gives(&folder, &[3, 0, 0], &[3, 9, 0x0101_0101]);
}

#[test]
fn an_offset_in_bytes_picks_a_component_of_a_built_in_variable() {
    let body = "@__spirv_BuiltInGlobalSize = external addrspace(7) constant <3 x i64>
        define spir_kernel void @k(ptr addrspace(1) %data) {
          %depth = load i64, ptr addrspace(7) getelementptr (i8, ptr addrspace(7) @__spirv_BuiltInGlobalSize, i64 16)
          store i64 %depth, ptr addrspace(1) %data
          ret void
        }";
    let folder = folder("k.ll", &format!("{HEAD}{body}"));
    folder.tool("bin/llvm-spirv k.ll");
    gives(&folder, &[0, 0], &[3, 0]);
}

#[test]
fn matrices_and_carries_are_computed() {
    let source = r#"OpCapability Addresses OpCapability Kernel OpCapability Matrix OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %void = OpTypeVoid %int = OpTypeInt 32 0 %float = OpTypeFloat 32 %pair = OpTypeStruct %int %int
        %ints = OpTypeVector %int 2 %floats = OpTypeVector %float 2 %matrix = OpTypeMatrix %floats 2
        %all = OpTypeStruct %ints %ints %pair %pair %to_all = OpTypePointer CrossWorkgroup %all
        %to_ints = OpTypePointer CrossWorkgroup %ints %to_pair = OpTypePointer CrossWorkgroup %pair
        %i0 = OpConstant %int 0 %i1 = OpConstant %int 1 %i2 = OpConstant %int 2 %i3 = OpConstant %int 3
        %large = OpConstant %int 4294967295
        %f1 = OpConstant %float 1 %f2 = OpConstant %float 2 %f3 = OpConstant %float 3 %f5 = OpConstant %float 5
        %left = OpConstantComposite %floats %f1 %f2 %right = OpConstantComposite %floats %f3 %f5
        %m = OpConstantComposite %matrix %left %right %signature = OpTypeFunction %void %to_all
        %k = OpFunction %void None %signature %data = OpFunctionParameter %to_all %entry = OpLabel
        %p0 = OpAccessChain %to_ints %data %i0 %p1 = OpAccessChain %to_ints %data %i1
        %p2 = OpAccessChain %to_pair %data %i2 %p3 = OpAccessChain %to_pair %data %i3
        %square = OpMatrixTimesMatrix %matrix %m %m
        %column = OpMatrixTimesVector %floats %square %left %a = OpConvertFToU %ints %column OpStore %p0 %a
        %row = OpVectorTimesMatrix %floats %left %square %b = OpConvertFToU %ints %row OpStore %p1 %b
        %sum = OpIAddCarry %pair %large %i3 OpStore %p2 %sum
        %difference = OpISubBorrow %pair %i1 %i3 %copy = OpCopyObject %pair %difference OpStore %p3 %copy
        OpReturn OpFunctionEnd"#;
    let folder = folder("k.spvasm", source);
    folder.tool("spirv-as --target-env spv1.0 k.spvasm -o k.spv");
    // The square's columns are (7, 12) and (18, 31).
    gives(&folder, &[0; 8], &[43, 74, 31, 80, 2, 1, u32::MAX - 1, 1]);
}

#[test]
fn intels_attributes_and_functions_come_back() {
    let source = include_str!("data/samples/intel.ll");
    let folder = folder("k.ll", source);
    folder.tool("bin/llvm-spirv k.ll");
    let written = folder.tool("bin/llvm-spirv -to-text k.spv -o -");
    assert!(
        !written.contains("FunctionCall") && written.contains("SubgroupAvcImeConvertToMcePayloadINTEL"),
        "{written}"
    );
    folder.tool("bin/llvm-spirv -r k.spv");
    let back = folder.tool("bin/llvm-dis k.bc -o -");
    let words = source.split([' ', '(', '\n']).filter(|word| word.starts_with("\"VC") || word.starts_with("@_Z"));
    for word in words.filter(|word| !word.contains("ime_set_inter_shape")) {
        assert!(back.contains(word), "{word}\n{back}");
    }
}

#[test]
fn a_built_in_with_too_few_arguments_is_refused() {
    let source = "declare spir_func i32 @_Z18__spirv_AtomicIAddi(i32)
        define spir_kernel void @k() {\n call spir_func i32 @_Z18__spirv_AtomicIAddi(i32 1)\n ret void\n}";
    Folder::with(&[("k.ll", source)]).fails("compile k.ll --target spirv -o k.spv", &["k.ll:3:", "too few operands"]);
}

/// The assembly of what the drop-in makes of `k.ll` with `flags`, which has passed the validator as `k.spv`.
#[track_caller]
fn translated(folder: &Folder, flags: &str) -> String {
    folder.tool(&format!("bin/llvm-spirv k.ll {flags} -o k.spv"));
    folder.tool("spirv-val k.spv");
    folder.tool(&format!("bin/llvm-spirv k.ll {flags} --spirv-tools-dis -o -"))
}

fn drop_in(text: &str) -> Folder {
    let folder = Folder::with(&[("k.ll", &format!("{HEAD}{text}"))]);
    folder.succeeds("shims bin");
    folder
}

#[test]
fn constructors_run_in_order_from_one_kernel() {
    let folder = drop_in(
        "@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }]
           [{ i32, ptr, ptr } { i32 9, ptr @late, ptr null }, { i32, ptr, ptr } { i32 1, ptr @early, ptr null }]
         define internal spir_func void @late() { ret void }
         define internal spir_func void @early() { ret void }",
    );
    assert!(translated(&folder, "").contains(" Initializer"));
    let back = folder.succeeds("compile k.spv --target llvm --emit text -o -");
    let call = |name: &str| back.find(&format!("call spir_func void @{name}")).unwrap();
    assert!(back.contains("@llvm.global_ctors") && call("early") < call("late"), "{back}");
}

#[test]
fn integers_and_plain_pointers_become_samplers_and_events() {
    let folder = drop_in(
        "declare spir_func <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i(ptr addrspace(1), i32, <2 x i32>)
         declare spir_func ptr @_Z21async_work_group_copyPU3AS1iPU3AS3Kim9ocl_event(ptr addrspace(1), ptr addrspace(3), i64, ptr)
         define spir_func ptr @f(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %to, ptr addrspace(3) %from) {
           %slot = alloca i32
           store i32 %sampler, ptr %slot
           %held = load i32, ptr %slot
           call spir_func <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i(ptr addrspace(1) %image, i32 %held, <2 x i32> zeroinitializer)
           %event = call spir_func ptr @_Z21async_work_group_copyPU3AS1iPU3AS3Kim9ocl_event(ptr addrspace(1) %to, ptr addrspace(3) %from, i64 4, ptr null)
           ret ptr %event
         }
         define spir_func void @g(ptr addrspace(1) %image, ptr addrspace(1) %to, ptr addrspace(3) %from) {
           call spir_func ptr @f(ptr addrspace(1) %image, i32 20, ptr addrspace(1) %to, ptr addrspace(3) %from)
           ret void
         }",
    );
    let text = translated(&folder, "");
    assert!(text.contains("OpConstantSampler") && text.contains("OpGroupAsyncCopy"), "{text}");
}

#[test]
fn flags_choose_instructions_and_report_and_are_checked() {
    let folder = drop_in(
        "declare spir_func i8 @_Z20__spirv_SpecConstantic(i32, i8)
         define spir_func float @f(float %x) {
           %n = call spir_func i8 @_Z20__spirv_SpecConstantic(i32 3, i8 1)
           %row = alloca float, i8 %n
           %r = call float @llvm.fmuladd.f32(float %x, float %x, float %x)
           ret float %r
         }",
    );
    assert!(translated(&folder, "--spirv-ext-inst=OpenCL.std").contains(" mad "));
    assert!(translated(&folder, "--spirv-ext-inst=none --spirv-use-llvm-backend-target").contains("OpFMul"));
    assert!(folder.tool("bin/llvm-spirv --spirv-print-report k.spv").contains("Capability: Int8"));
    folder.tool("bin/llvm-spirv -r k.spv --spec-const=3:i8:5 -o k.bc");
    assert!(folder.tool("llvm-dis-22 k.bc -o -").contains("alloca [5 x float]"));
    for wrong in ["3:i8:256", "3:i32:1", "4:i8:1"] {
        let mut command = std::process::Command::new(folder.path("bin/llvm-spirv"));
        let done = command.args(["-r", "-spec-const", wrong]).arg(folder.path("k.spv")).output().unwrap();
        assert_eq!(done.status.code(), Some(1), "{wrong}");
    }
}

#[test]
fn scopes_of_aliasing_become_metadata() {
    let source = r#"OpCapability Kernel; OpCapability Addresses; OpCapability Linkage; OpCapability MemoryAccessAliasingINTEL
        OpExtension "SPV_INTEL_memory_access_aliasing"; OpMemoryModel Physical64 OpenCL
        %domain = OpAliasDomainDeclINTEL; %scope = OpAliasScopeDeclINTEL %domain; %list = OpAliasScopeListDeclINTEL %scope
        %void = OpTypeVoid; %int = OpTypeInt 32 0; %p = OpTypePointer CrossWorkgroup %int; %t = OpTypeFunction %void %p %p
        %f = OpFunction %void None %t; %a = OpFunctionParameter %p; %b = OpFunctionParameter %p; %l = OpLabel
        %v = OpLoad %int %a Aligned|AliasScopeINTELMask 4 %list; OpStore %b %v NoAliasINTELMask %list; OpReturn; OpFunctionEnd"#;
    let folder = Folder::with(&[("k.spvasm", &source.replace("; ", "\n"))]);
    folder.tool("spirv-as --target-env spv1.0 k.spvasm -o k.spv");
    folder.succeeds("compile k.spv --target llvm -o k.ll");
    let text = String::from_utf8(folder.read("k.ll")).unwrap();
    let list = |kind: &str| text.split_once(kind).map(|(_, rest)| rest.lines().next().unwrap());
    assert!(list("!alias.scope ").is_some() && list("!alias.scope ") == list("!noalias "), "{text}");
    folder.tool("llvm-as-22 k.ll");
}

#[test]
fn debug_information_passes_the_validator() {
    // No pointer here is to a struct, which the specification allows and older validators refuse.
    let source = "
        typedef struct Node { global int *next; int bits; float8 wide; char rest[3]; } Node;
        static int depth(Node node) { return node.next ? node.bits : 0; }
        kernel void k(global int *out) { Node node = {0, out[1]}; out[0] = depth(node); }";
    let folder = Folder::with(&[("k.cl", source)]);
    for level in ["-O0", "-O2"] {
        folder.tool(&format!("clang-22 -target spir64 -cl-std=CL2.0 -g {level} -emit-llvm -c k.cl -o k.bc"));
        folder.succeeds("compile k.bc --target spirv -o k.spv");
        folder.tool("spirv-val k.spv");
        folder.succeeds("compile k.spv --target llvm -o back.bc");
        assert!(folder.tool("llvm-dis-22 back.bc -o -").contains("DW_TAG_member, name: \"next\""), "{level}");
    }
}

#[test]
fn release_7_writes_no_untyped_pointers_and_reads_those_of_others() {
    let body = "define spir_kernel void @k(ptr addrspace(1) %data) {
          %pair = alloca [2 x i32]
          %second = getelementptr [2 x i32], ptr %pair, i32 0, i32 1
          store volatile i32 42, ptr %second
          %value = load volatile i32, ptr %second
          store i32 %value, ptr addrspace(1) %data
          ret void
        }";
    let folder = folder("k.ll", &format!("{HEAD}{body}"));
    let is_untyped = || folder.tool("bin/llvm-spirv -to-text k.spv -o -").contains("TypeUntypedPointerKHR");
    folder.tool("bin/llvm-as k.ll");
    folder.tool("env LANEWISE_LLVM=7 bin/llvm-spirv k.bc");
    assert!(!is_untyped());

    folder.tool("bin/llvm-spirv --spirv-ext=+SPV_KHR_untyped_pointers k.bc");
    assert!(is_untyped());
    folder.tool("env LANEWISE_LLVM=7 bin/llvm-spirv -r k.spv -o back.bc");
    assert!(folder.tool("llvm-dis-14 back.bc -o -").contains("addrspace(1)*"));
    assert_eq!(results(&folder.read("back.bc"), &[0]), [42]);
}

#[test]
fn a_generic_variable_is_a_private_one() {
    let body = "define spir_kernel void @k(ptr addrspace(1) %data) {
          %variable = alloca i32, addrspace(4)
          store volatile i32 42, ptr addrspace(4) %variable
          %value = load volatile i32, ptr addrspace(4) %variable
          store i32 %value, ptr addrspace(1) %data
          ret void
        }";
    let folder = folder("k.ll", &format!("{HEAD}{body}"));
    folder.tool("bin/llvm-as k.ll");
    folder.tool("bin/llvm-spirv k.bc");
    folder.tool("spirv-val k.spv");
    gives(&folder, &[0], &[42]);
    folder.succeeds("compile k.ll --target spirv -o k.spv");
    folder.tool("spirv-val k.spv");
    gives(&folder, &[0], &[42]);
}
