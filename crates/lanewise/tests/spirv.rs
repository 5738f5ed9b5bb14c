//! OpenCL SPIR-V, both ways. `scripts/check_spirv.py` runs many more kernels.

use lanewise::{Argument, Buffer, Device, Program};

use crate::support::Folder;

const INPUTS: [u64; 8] = [0, 1, 5, u64::MAX, 1 << 63, 0x1_ffff_ffff, 0x8000_0001_0080_0000, 0x0123_4567_89ab_cdef];

/// A kernel that stores `%r`, which `body` makes of `%a` and `%b`; all are `i64`. `%p` is free memory.
fn kernel(body: &str) -> String {
    format!(
        "target triple = \"spir64-unknown-unknown\"
        declare spir_func i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
          %p = alloca [8 x i64]
          %x = call spir_func i64 @_Z13get_global_idj(i32 0)
          %i = udiv i64 %x, 8
          %j = urem i64 %x, 8
          %pa = getelementptr i64, ptr addrspace(1) %in, i64 %i
          %pb = getelementptr i64, ptr addrspace(1) %in, i64 %j
          %a = load i64, ptr addrspace(1) %pa
          %b = load i64, ptr addrspace(1) %pb
          {body}
          %po = getelementptr i64, ptr addrspace(1) %out, i64 %x
          store i64 %r, ptr addrspace(1) %po
          ret void
        }}"
    )
}

#[track_caller]
fn survives(body: &str, expected: impl Fn(u64, u64) -> u64) {
    let folder = Folder::with(&[("k.ll", &kernel(&body.replace("; ", "\n")))]);
    folder.succeeds("compile k.ll --target spirv -o k.spv");
    folder.tool("spirv-val k.spv");
    let program = Program::from_ir(&Device::open("interp").unwrap(), &folder.read("k.spv")).unwrap();
    let out = Buffer::zeroed(64 * 8).unwrap();
    let input = Buffer::from_slice(&INPUTS).unwrap();
    program.launch("k", &[64], None, &[Argument::buffer(&out), Argument::buffer(&input)]).unwrap();
    let right: Vec<u64> = INPUTS.iter().flat_map(|&a| INPUTS.map(|b| expected(a, b))).collect();
    assert_eq!(out.to_vec::<u64>().unwrap(), right, "{body}");
}

#[test]
fn odd_integers_are_widened() {
    let narrow = |bits: u32, rest: &str| format!("%c = trunc i64 %a to i{bits}; %d = trunc i64 %b to i{bits}; {rest}");
    let signed = |value: u64, bits: u32| ((value << (64 - bits)) as i64) >> (64 - bits);
    survives(&narrow(2, "%e = sub i2 %c, %d; %r = sext i2 %e to i64"), |a, b| signed(a.wrapping_sub(b), 2) as u64);
    survives(&narrow(33, "%e = mul i33 %c, %d; %f = lshr i33 %e, 1; %r = zext i33 %f to i64"), |a, b| {
        a.wrapping_mul(b) << 31 >> 32
    });
    survives(&narrow(24, "%e = icmp slt i24 %c, %d; %r = zext i1 %e to i64"), |a, b| {
        (signed(a, 24) < signed(b, 24)).into()
    });
    let stored = "store i64 %b, ptr %p; store i24 %c, ptr %p; %e = load i56, ptr %p; %r = zext i56 %e to i64";
    survives(&narrow(24, stored), |a, b| a & 0xff_ffff | b & 0xff_ffff_ff00_0000);
}

#[test]
fn wide_integers_are_split() {
    let wide = |rest: &str| {
        format!(
            "%c = sext i64 %a to i128; %d = zext i64 %b to i128; %n = and i128 %d, 127; {rest}; %h = lshr i128 %e, 40; %r = trunc i128 %h to i64"
        )
    };
    let expect =
        |operation: fn(i128, i128) -> i128| move |a: u64, b: u64| (operation((a as i64).into(), b.into()) >> 40) as u64;
    survives(&wide("%e = mul i128 %c, %d"), expect(i128::wrapping_mul));
    survives(&wide("%e = sub i128 %d, %c"), expect(|c, d| d - c));
    survives(&wide("%e = shl i128 %c, %n"), expect(|c, d| c << (d & 127)));
    survives(&wide("%s = shl i128 %c, 64; %e = ashr i128 %s, %n"), expect(|c, d| c << 64 >> (d & 127)));
    survives(&wide("%e = call i128 @llvm.smin.i128(i128 %c, i128 %d)"), expect(i128::min));
}

#[test]
fn odd_vectors_and_intrinsics_are_expanded() {
    let six = "%c = trunc i64 %a to i48; %d = bitcast i48 %c to <6 x i8>; %e = freeze <6 x i8> %d; \
        %f = call i8 @llvm.vector.reduce.add.v6i8(<6 x i8> %e); %r = zext i8 %f to i64";
    survives(six, |a, _| a.to_le_bytes()[..6].iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte)).into());
    let mask = "%c = bitcast i64 %a to <4 x i16>; %d = icmp ne <4 x i16> %c, zeroinitializer; %e = bitcast <4 x i1> %d to i4; %r = zext i4 %e to i64";
    survives(mask, |a, _| (0..4).map(|lane| u64::from((a >> (16 * lane)) as u16 != 0) << lane).sum());
    survives("%r = call i64 @llvm.fshl.i64(i64 %a, i64 %a, i64 %b)", |a, b| a.rotate_left(b as u32 % 64));
    survives("%c = call i64 @llvm.bswap.i64(i64 %a); %r = call i64 @llvm.ctlz.i64(i64 %c, i1 false)", |a, _| {
        a.swap_bytes().leading_zeros().into()
    });
    let overflow = "%c = call {i64, i1} @llvm.smul.with.overflow.i64(i64 %a, i64 %b); %d = extractvalue {i64, i1} %c, 1; %r = zext i1 %d to i64";
    survives(overflow, |a, b| (a as i64).checked_mul(b as i64).is_none().into());
    let moved = "store i64 %a, ptr %p; %q = getelementptr i8, ptr %p, i64 1; %n = and i64 %b, 7; \
        call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %p, i64 %n, i1 false); %r = load i64, ptr %p";
    survives(moved, |a, b| {
        let mut bytes = a.to_le_bytes();
        bytes.copy_within(..b as usize & 7, 1);
        u64::from_le_bytes(bytes)
    });
}

#[test]
fn truth_values_work_as_numbers() {
    let check = |rest: &str, table: [u64; 4]| {
        let body = format!("%c = trunc i64 %a to i1; %d = trunc i64 %b to i1; {rest}; %r = zext i1 %e to i64");
        survives(&body, |a, b| table[(a % 2 * 2 + b % 2) as usize]);
    };
    let binary = [
        ("smin", [0, 1, 1, 1]),
        ("smax", [0, 0, 0, 1]),
        ("umin", [0, 0, 0, 1]),
        ("umax", [0, 1, 1, 1]),
        ("sadd.sat", [0, 1, 1, 1]),
        ("usub.sat", [0, 0, 1, 0]),
        ("ctlz", [1, 1, 0, 0]),
        ("abs", [0, 0, 1, 1]),
    ];
    for (name, table) in binary {
        let second = if matches!(name, "ctlz" | "abs") { "false" } else { "%d" };
        check(&format!("%e = call i1 @llvm.{name}.i1(i1 %c, i1 {second})"), table);
    }
    for (name, table) in [("sadd", [0, 0, 0, 1]), ("ssub", [0, 1, 0, 0]), ("umul", [0; 4]), ("smul", [0, 0, 0, 1])] {
        let call = format!("%s = call {{i1, i1}} @llvm.{name}.with.overflow.i1(i1 %c, i1 %d)");
        check(&format!("{call}; %e = extractvalue {{i1, i1}} %s, 1"), table);
    }
    check("%e = call i1 @llvm.fshr.i1(i1 %c, i1 %d, i1 %c)", [0, 1, 0, 1]);
    check(
        "%v = insertelement <2 x i1> <i1 0, i1 1>, i1 1, i1 %c; %e = extractelement <2 x i1> %v, i1 %d",
        [1, 1, 0, 1],
    );
    let switch = "switch i1 %c, label %no [i1 1, label %yes]; no:; br label %end; yes:; br label %end; end:";
    check(&format!("{switch}; %e = phi i1 [%d, %no], [0, %yes]"), [0, 1, 0, 0]);
    let behind = "store i64 %a, ptr %p; %q = getelementptr i64, ptr %p, i64 1; store i64 %b, ptr %q; \
        %c = trunc i64 %a to i1; %s = getelementptr i64, ptr %q, i1 %c; %r = load i64, ptr %s";
    survives(behind, |a, b| if a % 2 == 1 { a } else { b });
    let stored = "%c = trunc i64 %a to i32; %m = bitcast i32 %c to <32 x i1>; store i64 %b, ptr %p; \
        store <32 x i1> %m, ptr %p; %r = load i64, ptr %p";
    survives(stored, |a, b| a & 0xffff_ffff | b >> 32 << 32);
}

#[test]
fn variables_may_point_into_variables() {
    // The comparison of pointers raises `llvm-spirv`'s version to 1.4, whose entry points list every variable.
    let source = "constant int slots[4] = {4, 5, 6, 7};
        typedef struct { constant int *at; constant char *name; } Row;
        constant Row rows[2] = {{&slots[2], \"lane\"}, {slots, &\"lane\"[1]}};
        kernel void k(global int *to) { int i = get_global_id(0); to[i] = *rows[i].at + *rows[i].name + (rows[i].at == 0); }";
    let folder = Folder::with(&[("k.cl", source)]);
    folder.succeeds("shims bin");
    folder.tool("clang-22 -O2 -target spir64 -c -emit-llvm k.cl -o k.bc");
    folder.tool("bin/llvm-spirv k.bc -o shim.spv");
    folder.succeeds("compile k.bc --target spirv -o k.spv");
    let expected = [6 + i32::from(b'l'), 4 + i32::from(b'a')];
    for module in ["shim.spv", "k.spv"] {
        folder.tool(&format!("spirv-val {module}"));
        assert!(!folder.tool(&format!("spirv-dis {module}")).contains("OpConstantComposite %_arr_struct"));
        folder.succeeds(&format!("run {module} --size 2 --out to.raw"));
        assert_eq!(folder.ints("to.raw"), expected);
    }
    folder.tool("bin/llvm-spirv --spirv-ext=+SPV_KHR_untyped_pointers k.bc -o untyped.spv");
    folder.succeeds("run untyped.spv --set 0=char:8 --size 2 --save 0=untyped.raw");
    assert_eq!(folder.ints("untyped.raw"), expected);
}

/// The `%result` that a kernel in SPIR-V's assembly makes.
#[track_caller]
fn assembled_result(globals: &str, body: &str) -> i32 {
    let source = format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpCapability Int64
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        {globals}
        %k = OpFunction %void None %signature
        %to = OpFunctionParameter %pointer
        %entry = OpLabel
        {body}
        OpStore %to %result
        OpReturn
        OpFunctionEnd"#
    );
    let folder = Folder::with(&[("k.spvasm", &source)]);
    folder.tool("spirv-as --target-env spv1.0 k.spvasm -o k.spv");
    folder.tool("spirv-val k.spv");
    folder.succeeds("run k.spv --size 1 --out to.raw");
    folder.ints("to.raw")[0]
}

#[test]
fn a_count_of_bits_may_have_another_width() {
    let globals = "%long = OpTypeInt 64 0\n%bits = OpConstant %long 0xff00000007";
    assert_eq!(assembled_result(globals, "%result = OpBitCount %int %bits"), 11);
}

#[test]
fn an_initializer_may_compute_with_floats() {
    let globals = "%float = OpTypeFloat 32
        %seven = OpConstant %int 7
        %divisor = OpConstant %float 3
        %converted = OpSpecConstantOp %float ConvertUToF %seven
        %negated = OpSpecConstantOp %float FNegate %converted
        %modulus = OpSpecConstantOp %float FMod %negated %divisor
        %bits = OpSpecConstantOp %int Bitcast %modulus
        %constant = OpTypePointer UniformConstant %int
        %variable = OpVariable %constant UniformConstant %bits";
    assert_eq!(assembled_result(globals, "%result = OpLoad %int %variable"), 2f32.to_bits() as i32);
}

#[test]
fn optimised_kernels_are_valid_and_come_back() {
    let folder = Folder::with(&[]);
    folder.for_each_benchmark(|| {
        folder.tool("clang-22 -O2 -target spir64 -c -emit-llvm k.cl -o k.bc");
        folder.succeeds("compile k.bc --target spirv -o k.spv");
        folder.tool("spirv-val k.spv");
        folder.succeeds("compile k.spv --target llvm -o back.bc");
        assert!(folder.tool("opt-22 -passes=verify -S back.bc").contains("define spir_kernel"));
    });
}

#[test]
fn both_text_forms_hold_the_same_words() {
    let folder = Folder::with(&[("k.cl", include_str!("../../../bench/kernels/black_scholes.cl"))]);
    folder.succeeds("shims bin");
    folder.succeeds("compile k.cl --target spirv -o k.spv");
    folder.succeeds("compile k.cl --target spirv -o k.spvasm");
    folder.tool("spirv-as --preserve-numeric-ids k.spvasm -o assembled.spv");
    assert_eq!(folder.read("assembled.spv")[20..], folder.read("k.spv")[20..]);
    folder.tool("bin/llvm-spirv -to-text k.spv");
    folder.tool("bin/llvm-spirv -to-binary k.spt -o again.spv");
    assert_eq!(folder.read("again.spv"), folder.read("k.spv"));
}

#[test]
fn the_era_travels_with_the_module() {
    let typed = "target triple = \"spir\"\ndeclare spir_func i32 @_Z13islessgreaterff(float, float)
        define spir_func i32 @f(float* %p, float %x) {\n%r = call spir_func i32 @_Z13islessgreaterff(float %x, float %x)\nret i32 %r\n}";
    for (source, back) in
        [(typed.to_owned(), "@_Z13islessgreaterff(float %x"), (typed.replace("float*", "ptr"), "fcmp one float %x")]
    {
        let folder = Folder::with(&[("k.ll", &source)]);
        folder.succeeds("shims bin");
        ["bin/llvm-as k.ll", "bin/llvm-spirv k.bc", "bin/llvm-spirv -r k.spv"]
            .into_iter()
            .for_each(|step| drop(folder.tool(step)));
        assert!(folder.tool("bin/llvm-dis k.bc -o -").contains(back));
    }
}

#[test]
fn damaged_modules_name_a_word_and_never_panic() {
    let folder = Folder::with(&[("k.cl", include_str!("../../../bench/kernels/reduce.cl"))]);
    folder.succeeds("compile k.cl --target spirv -o k.spv");
    let bytes = folder.read("k.spv");
    let options = lanewise_llvm_spirv::Options::for_drivers();
    folder.write("cut.spv", &bytes[..bytes.len() - 4]);
    folder.fails("compile cut.spv --target llvm -o out.ll", &["cut.spv: word ", "a function has no end"]);
    let words = lanewise_spirv::from_bytes(&bytes).unwrap();
    for (at, change) in (0..words.len()).step_by(3).flat_map(|at| [(at, 1), (at, 6)]) {
        let mut damaged = words.clone();
        damaged[at] ^= change;
        if let Err(error) = lanewise_llvm_spirv::to_llvm(&damaged, &options) {
            assert!(error.place().is_known(), "{error}");
        }
    }
}
