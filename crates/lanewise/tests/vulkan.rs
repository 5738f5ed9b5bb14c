//! What Vulkan and lavapipe do not promise: special values, long loops and buffers that are bound twice.

use crate::support::Folder;

const SPECIAL_VALUES: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void k(global const float *x, global float *y) {
    T v = x[get_global_id(0)], w = x[get_global_id(1)], sum = 0;
    y += 24 * (get_global_id(0) + 8 * get_global_id(1));
    for (int i = 0; i < 2; i++) sum += v * i;
    T all[] = { v * 0, v - v, v + 0, 0 - v, v / 0, 0 / v, v * w, v + w, v / w, sum, mad(v, (T)0, w), fma(v, w, (T)0),
        isnan(v), isinf(v), v != v, !(v < w), v < w ? v : w, convert_int_sat(v), fmod(v, w), sinpi(v), log(v), sqrt(v),
        hypot(v, w), atan2(v, w) };
    for (int i = 0; i < 24; i++) y[i] = all[i];
}";

#[test]
fn special_values_come_out_as_on_the_interpreter() {
    let folder = Folder::with(&[("k.cl", SPECIAL_VALUES)]);
    let inputs = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, 1.0, -1.0, 200.0];
    folder.write("x.raw", inputs.map(f32::to_le_bytes).concat());
    for ty in ["float", "double"] {
        let [expected, found] = ["interp", "vulkan"].map(|device| {
            let buffers = "--set x=float:8:x.raw --set y=float:1536 --size 8x8 --save y=y.raw";
            folder.succeeds(&format!("run k.cl --build-options=-DT={ty} --bounds off --device {device} {buffers}"));
            folder.ints("y.raw").into_iter().map(|bits| f32::from_bits(bits as u32)).collect::<Vec<_>>()
        });
        for (index, (want, got)) in expected.into_iter().zip(found).enumerate() {
            let is_close = want.is_normal() && (want - got).abs() <= 1e-6 * want.abs();
            let agrees = want.to_bits() == got.to_bits() || want.is_nan() && got.is_nan() || is_close;
            let operands = [inputs[index / 24 % 8], inputs[index / 192]];
            assert!(agrees, "{ty} formula {} of {operands:?} is {got:?}, not {want:?}", index % 24);
        }
    }
}

/// The text of a valid module, and its reflection without spaces.
fn compiled(source: &str, flags: &str) -> (String, String) {
    compiled_for("vulkan", source, flags)
}

fn compiled_for(target: &str, source: &str, flags: &str) -> (String, String) {
    let folder = Folder::with(&[("k.cl", source)]);
    folder.succeeds(&format!("compile k.cl --target {target} {flags} -o k.spv --reflect k.json"));
    folder.tool("spirv-val --target-env vulkan1.1 k.spv");
    (folder.tool("spirv-dis k.spv"), String::from_utf8(folder.read("k.json")).unwrap().split_whitespace().collect())
}

#[test]
fn float_controls_are_declared_for_the_widths_that_need_them() {
    let source = "kernel void k(global T *x) { x[0] = x[1] * x[2] - x[3]; }";
    for (flags, widths) in [
        ("-DT=float", "32"),
        ("-DT=double", "64"),
        ("-DT=int", ""),
        ("-DT=float --build-options=-cl-fast-relaxed-math", ""),
    ] {
        let (text, reflection) = compiled(source, flags);
        assert!(reflection.contains(&format!(r#""signed_zero_inf_nan_preserve":[{widths}]"#)), "{flags}: {reflection}");
        assert_eq!(text.contains(&format!("SignedZeroInfNanPreserve {widths}")), !widths.is_empty(), "{flags}");
        assert_eq!(text.contains("SPV_KHR_float_controls"), !widths.is_empty(), "{flags}");
    }
}

#[test]
fn a_binding_is_coherent_if_its_buffer_may_be_written_through_another() {
    let source = "kernel void k(global int *R to, global const int *R from) {
        to[get_local_id(0)] = 1;
        SYNC;
        to[64 + get_local_id(0)] = from[63 - get_local_id(0)];
    }";
    let barrier = "-DSYNC=barrier(CLK_GLOBAL_MEM_FENCE)";
    for (restrict, sync, count) in [("", barrier, 2), ("restrict", barrier, 1), ("", "-DSYNC=", 0)] {
        let (text, _) = compiled(source, &format!("-DR={restrict} {sync}"));
        assert_eq!(text.matches(" Coherent").count(), count, "{restrict} {sync}");
    }
}

#[test]
fn only_atomics_and_addresses_need_int64() {
    for (statement, flags, needs_it) in [
        ("for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) x[i / n] = i % 7;", "", false),
        ("x[get_global_id(0)] = n;", "--build-options=-lanewise-bounds=report", false),
        ("x[0] = (float)x[1] + (double)x[2] / n + mul_hi(x[3], x[4]) + clz(x[5] >> n);", "", false),
        ("atom_add(x, n);", "", true),
        ("if (x) x[0] = 1;", "", true),
    ] {
        let source = format!("kernel void k(global long *x, int n) {{ {statement} }}");
        assert_eq!(compiled(&source, flags).1.contains("\"Int64\""), needs_it, "{statement}");
    }
}

#[test]
fn each_feature_replaces_a_longer_form() {
    let local = "local T tile[8]; tile[get_local_id(0)] = x[0]; barrier(CLK_LOCAL_MEM_FENCE); x[1] = tile[3];";
    for (feature, ty, body, longer, direct) in [
        ("storage8", "char", "x[0] = x[9];", "OpAtomicAnd", "StorageBuffer8BitAccess"),
        ("storage16", "short", "x[0] = x[9];", "OpAtomicAnd", "StorageBuffer16BitAccess"),
        ("storage8+int8", "char", local, "OpAtomicAnd", "Capability Int8"),
        ("storage16+int16", "short", local, "OpAtomicAnd", "Capability Int16"),
        ("vectors", "float4", "x[0] = x[9];", "OpConstant %uint 39", "ArrayStride 16"),
        ("fma", "float", "x[0] = fma(x[1], x[2], x[3]);", "OpFMul", " Fma "),
        ("int64", "long", "x[0] = x[1] * x[2];", "OpUMulExtended", "Capability Int64"),
    ] {
        let source = format!("kernel void k(global T *restrict x) {{ {body} }}");
        let [plain, text] = ["none", feature]
            .map(|features| compiled_for(&format!("vulkan:{features}"), &source, &format!("-DT={ty}")).0);
        assert!(text.contains(direct) && !plain.contains(direct), "{feature}: {text}");
        assert!(plain.contains(longer) && !text.contains(longer), "{feature}: {text}");
    }
    Folder::with(&[("k.cl", "")])
        .fails("compile k.cl --target vulkan:int64+storage -o k.spv", &["Vulkan feature", "storage8"]);
}

#[test]
fn images_are_bound_as_clspv_binds_them() {
    let source =
        "kernel void k(read_only image2d_t from, float by, sampler_t given, write_only image2d_t to, global int *n) {
        const sampler_t own = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        write_imagef(to, (int2)(*n), read_imagef(from, SAMPLER, (float2)(by)));
    }";
    for (sampler, set, literals) in [("given", 0, "[]"), ("own", 1, r#"[{"binding":0,"bits":20,"set":0}]"#)] {
        let (text, reflection) = compiled_for("vulkan:images", source, &format!("-DSAMPLER={sampler}"));
        let arguments = [("sampled_image", "from"), ("sampler", "given"), ("storage_image", "to"), ("buffer", "n")];
        for (binding, (kind, name)) in arguments.into_iter().enumerate() {
            let described = format!(r#""binding":{binding},"kind":"{kind}","name":"{name}","set":{set}"#);
            assert!(reflection.contains(&described), "{described} in {reflection}");
        }
        assert!(reflection.contains(&format!(r#""literal_samplers":{literals}"#)), "{reflection}");
        assert!(["ArgumentSampledImage", "ArgumentSampler", "ArgumentStorageImage"].iter().all(|x| text.contains(x)));
        assert_eq!(text.contains("LiteralSampler"), set == 1);
    }
    let folder = Folder::with(&[("k.cl", &source.replace("from, SAMPLER", "from, by > 0 ? own : given"))]);
    folder.fails("compile k.cl --target vulkan:images -o k.spv", &["k.cl:3:"]);
}

const LOOPS: &str = "
kernel void plain(global uint *o, uint n) { uint s = 0; for (uint i = 0; i < n; i++) s += 1 + (o[1] & i); o[0] = s; }
kernel void nested(global uint *o, uint n) {
    uint s = 0;
    for (uint i = 0; i < n / 100; i++) for (uint j = o[1]; j < 100; j++) s += 1 + (o[1] & j);
    o[0] = s;
}
kernel void in_turn(global uint *o, uint n) {
    uint s = 0;
    for (uint i = 0; i < n / 2; i++) s += 1 + (o[1] & i);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < n / 2; i++) s += 1 + (o[1] & s);
    o[0] = s;
}
kernel void one_item(global uint *o, uint n) {
    if (get_global_id(0) != 13) return;
    for (uint i = 0;; i += 1 + (o[1] & i)) if (i == n) { o[0] = i; return; }
}
kernel void endless(global volatile uint *o, uint n) { for (;;) o[0] = n; }";

#[test]
fn a_loop_that_lavapipe_cuts_short_is_an_error() {
    let folder = Folder::with(&[("k.cl", LOOPS)]);
    let run = |kernel: &str, rounds: i32| {
        format!(
            "run k.cl --device vulkan --bounds off --set o=uint:2 --set n={rounds} --launch {kernel} --size 16 --save o=o.raw"
        )
    };
    for kernel in ["plain", "nested", "in_turn", "one_item"] {
        folder.succeeds(&run(kernel, 60_000));
        assert_eq!(folder.ints("o.raw"), [60_000, 0], "{kernel}");
        folder.fails(&run(kernel, 70_000), &["lavapipe cut the loops", kernel]);
    }
    folder.fails(&run("endless", 1), &["lavapipe cut the loops"]);
    // The check is no part of a module for other hosts: it has the one binding.
    let (text, _) = compiled(LOOPS, "");
    assert!(text.contains("Binding 0") && !text.contains("Binding 1"));
}

#[test]
fn what_nests_deeper_than_lavapipe_follows_is_flattened_or_an_error() {
    let run = "run k.cl --device vulkan --bounds off --set o=int:128 --size 128 --save o=o.raw";
    let nest = |qualifier: &str, opening: fn(i32) -> String| {
        let open: String = (0..90).map(opening).collect();
        let close = "o[i] += 1; }".repeat(90);
        Folder::with(&[(
            "k.cl",
            &format!("kernel void k(global {qualifier} int *o) {{ int i = get_global_id(0); {open}{close} }}"),
        )])
    };
    let branches = nest("volatile", |level| format!("if (i * i > {}) {{ o[i] += 1;\n", level * level));
    branches.succeeds(run);
    assert_eq!(branches.ints("o.raw"), (0..128).map(|i| 2 * i.min(90)).collect::<Vec<_>>());
    nest("", |level| format!("while (o[i] == {level}) {{ o[i] += 1;\n"))
        .fails(run, &["nests over 78 deep", "lavapipe"]);
}

const SCRIPT: &str = "#pragma version(1)
#pragma rs java_package_name(com.example)
int rounds;
int RS_KERNEL count(int in) { int s = 0; for (int i = 0; i < ROUNDS; i++) s += 1 + (in & i); return s; }";

#[test]
fn a_script_heeds_o0_and_has_its_loops_watched() {
    let folder = Folder::with(&[("s.rs", SCRIPT)]);
    for (level, keeps_loop) in [("-O0", true), ("-O2", false)] {
        folder.succeeds(&format!("compile s.rs -DROUNDS=3 --target vulkan {level} -o s.spv"));
        assert_eq!(folder.tool("spirv-dis s.spv").contains("OpLoopMerge"), keeps_loop, "{level}");
    }
    let run = "run s.rs --build-options=-DROUNDS=rounds --device vulkan --set rounds=70000 --in int:4 --out out.raw";
    folder.fails(run, &["lavapipe cut the loops"]);
}
