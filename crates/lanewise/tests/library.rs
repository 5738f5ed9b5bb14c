//! The `lanewise` crate's own interface.

use lanewise::{
    Addressing, Allocation, Argument, Buffer, Compiler, Device, ErrorKind, Event, Filter, Image, Kernel, Options,
    Processor, Program, Range, Sampler, Script, Source, Target, TypedBuffer, VulkanFeature, arguments,
};

const SOURCE: &str = "kernel void fill(global int *to, int2 step) {
    to[get_global_id(1) * get_global_size(0) + get_global_id(0)] = step.x * get_global_id(0) + STEP * step.y * get_global_id(1);
}";

#[test]
fn a_wrong_launch_is_an_error_and_the_program_stays_usable() {
    let program = Program::from_source(&Device::open("cpu").unwrap(), SOURCE, "-D STEP=10").unwrap();
    let to = Buffer::zeroed(24).unwrap();
    let arguments = [Argument::buffer(&to), Argument::value(&[1i32, 2])];
    let error = |size: &[usize], arguments| program.launch("fill", size, None, arguments).unwrap_err().to_string();
    assert!(error(&[3, 1 << 16], &arguments).contains("out of bounds"));
    assert!(error(&[3], &arguments[..1]).contains("takes 2 arguments"));
    assert!(error(&[], &arguments).contains("one to three"));
    program.launch("fill", &[3, 2], Some(&[3, 1]), &arguments).unwrap();
    assert_eq!((program.kernels(), to.to_vec::<i32>().unwrap()), (vec!["fill"], vec![0, 1, 2, 20, 21, 22]));
}

#[test]
fn warnings_are_kept() {
    let device = Device::open("cpu").unwrap();
    let program = Program::from_source(&device, "kernel void k(global char *p) { *p = 300; }", "").unwrap();
    assert!(program.warnings().contains("300 becomes 44"), "{}", program.warnings());
}

#[test]
fn bounds_checks_can_be_turned_off() {
    // The stray access only reads, and stays beside the kernel's local memory.
    let source =
        "kernel void k(global int *p, int n) { local int a[4], b[4]; a[0] = b[0] = 1; barrier(1); *p = a[n] + b[0]; }";
    let launch = |options| {
        let program = Program::from_source(&Device::open("cpu").unwrap(), source, options).unwrap();
        program.launch("k", &[1], None, &[Argument::buffer(&Buffer::zeroed(4).unwrap()), Argument::value(&[4i32])])
    };
    assert!(launch("").unwrap_err().to_string().contains("out of bounds"));
    launch("-lanewise-bounds=off").unwrap();
}

fn kernel(device: &Device, source: &str) -> Kernel {
    Program::new(device, &Source::new("k.cl", source), &Options::new().define("TWO", "1 + 1"))
        .unwrap()
        .kernel("k")
        .unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: lanewise::Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{:?}: {error}", error.kind());
}

#[test]
fn the_host_rewrites_a_buffer_between_launches_on_every_device() {
    for device in Device::all() {
        let add = kernel(&device, "kernel void k(global int2 *x, int2 by) { x[get_global_id(0)] += (TWO) * by; }");
        let mut pairs = TypedBuffer::<[i32; 2]>::zeroed(4).unwrap();
        add.launch(4, arguments![&pairs, [1, 2]]).unwrap();
        pairs.write(1, &[[10, 10]]).unwrap();
        add.launch(Range::new([2]).offset([1]).group([2]), arguments![&pairs, [1, 0]]).unwrap();
        pairs.with_slice(|pairs| pairs.swap(0, 1)).unwrap();
        add.launch(1, arguments![&pairs, [0, 1]]).unwrap();
        assert_eq!(pairs.to_vec().unwrap(), [[12, 12], [2, 4], [4, 4], [2, 4]], "{device:?}");
        pairs.fill([5, 6]);
        add.launch(3, arguments![&pairs, [1, 1]]).unwrap();
        let mut last = [[0; 2]; 2];
        pairs.read(2, &mut last).unwrap();
        assert_eq!(last, [[7, 8], [5, 6]], "{device:?}");
    }
}

#[test]
fn a_misfit_is_an_error_of_its_kind() {
    use ErrorKind::{Environment, Invalid, Limit, Unsupported};
    let device = Device::open("cpu").unwrap();
    let k = kernel(&device, "\nkernel void k(global float4 *x, float by, read_only image2d_t image) { *x *= by; }");
    assert_eq!(Vec::from_iter(k.parameters().iter().map(|each| each.name)), ["x", "by", "image"]);
    let floats = TypedBuffer::<f32>::zeroed(4).unwrap();
    let ints = TypedBuffer::<i32>::zeroed(4).unwrap();
    let image = Image::<f32>::zeroed([1, 1]).unwrap();
    k.launch(1, arguments![&floats, 1f32, &image]).unwrap();
    k.launch(1, arguments![ints.as_bytes(), 1f32, &image]).unwrap();
    assert_refused(k.launch(1, arguments![&ints, 1f32, &image]), Invalid, "of `float`, not of `int`");
    assert_refused(k.launch(1, arguments![&floats, 1, &image]), Invalid, "of `float`, not of `int`");
    assert_refused(k.launch(1, arguments![&floats, [1f32; 2], &image]), Invalid, "a value of 4 bytes");
    assert_refused(k.launch(1, arguments![&floats, 1f32, &floats]), Invalid, "an image");
    assert_refused(k.launch(1, arguments![&image, 1f32, &image]), Invalid, "a buffer");
    assert_refused(k.launch(Range::new([2]).offset([usize::MAX]), &[]), Invalid, "64 bits");
    let error = k.launch(1, &[]).unwrap_err();
    assert_eq!((error.place().file, error.place().line), (Some("k.cl"), Some(2)));

    assert_refused(floats.write(3, &[0.0; 2]), Invalid, "do not fit");
    assert_refused(floats.read(usize::MAX, &mut [0.0]), Invalid, "do not fit");
    assert_refused(TypedBuffer::<f32>::zeroed(usize::MAX), Limit, "more than memory");
    assert_refused(Image::<[u8; 3]>::zeroed([1, 1]), Invalid, "no pixel");
    assert_refused(Image::<u8>::zeroed([1 << 40, 1 << 40]), Limit, "2 GiB");
    assert_refused(Image::from_slice([2, 2], &[0u8]), Invalid, "4 pixels");
    assert_refused(Source::file("missing.cl"), Environment, "cannot read");
    assert_refused("-fwrong".parse::<Options>(), Invalid, "-fwrong");
    let recursive = "int f(int n) { return n ? f(n - 1) : 0; } kernel void k(global int *x) { *x = f(*x); }";
    let launched =
        Program::from_source(&device, recursive, "").and_then(|k| k.launch("k", &[1], None, arguments![&ints]));
    assert_refused(launched, Unsupported, "recurs");
}

#[test]
fn threads_share_a_kernel() {
    let count = kernel(&Device::open("cpu").unwrap(), "kernel void k(global int *x, int by) { atomic_add(x, by); }");
    std::thread::scope(|scope| {
        for by in 1..5 {
            let total = TypedBuffer::<i32>::zeroed(1).unwrap();
            let count = &count;
            scope.spawn(move || {
                count.launch([100, 10], arguments![&total, by]).unwrap();
                assert_eq!(total.to_vec().unwrap(), [1000 * by]);
            });
        }
    });
}

#[test]
fn each_sampler_is_that_of_its_literal() {
    let source = "kernel void k(global float *out, read_only image1d_t in, sampler_t sampler) {
        *out = read_imagef(in, sampler, 1.375f).x;
    }";
    let read = kernel(&Device::open("cpu").unwrap(), source);
    let image = Image::from_slice([4], &[1f32, 2.0, 3.0, 4.0]).unwrap();
    let out = TypedBuffer::<f32>::zeroed(1).unwrap();
    use Addressing::{Clamp, ClampToEdge, MirroredRepeat, Repeat};
    for (addressing, right) in [(ClampToEdge, 4.0), (Clamp, 0.0), (Repeat, 2.0), (MirroredRepeat, 3.0)] {
        read.launch(1, arguments![&out, &image, Sampler { addressing, normalized: true, ..Sampler::default() }])
            .unwrap();
        assert_eq!(out.to_vec().unwrap(), [right], "{addressing:?}");
    }
}

#[test]
fn every_target_that_has_a_type_compiles() {
    use Processor::*;
    use VulkanFeature::*;
    let source = Source::new("k.cl", "kernel void k(global char *p) {\n  p[get_local_id(0)] = 300;\n}");
    let processors = [X86_64, X86_64V2, X86_64V3, X86_64V4, AArch64, Armv7].map(Target::Cpu);
    let features = vec![Int8, Int16, Int64, Storage8, Storage16, Vectors, Fma, Images];
    let others = [
        Target::Llvm,
        Target::Spirv,
        Target::Vulkan(vec![]),
        Target::Vulkan(features),
        Target::Amdgcn("gfx900".into()),
    ];
    for target in processors.iter().chain(&others) {
        let compiled = Compiler::for_target(target).unwrap().text().compile_source(&source).unwrap();
        assert!(str::from_utf8(compiled.code()).unwrap().lines().count() > 5, "{target}");
        assert_eq!(compiled.header().is_some(), matches!(target, Target::Cpu(_)));
        let [warning] = compiled.warning_list()[..] else { panic!("{}", compiled.warnings()) };
        assert!(warning.message.contains("300") && warning.place.line == Some(2), "{warning:?}");
    }
    let old = Compiler::new("llvm").unwrap().llvm_version(7).unwrap().text().compile_source(&source).unwrap();
    assert!(str::from_utf8(old.code()).unwrap().contains("i8 addrspace(1)*"));
    let grouped = Compiler::new("cpu").unwrap().group([3, 5]).unwrap().compile_source(&source).unwrap();
    assert!(grouped.header().unwrap().contains("{3, 5, 1}"));
    let strict = Compiler::new("spirv").unwrap().with_options(&Options::new().deny_warnings()).unwrap();
    assert_refused(strict.compile_source(&source), ErrorKind::Invalid, "300");
}

const SCRIPT: &str = r#"#pragma version(1)
#pragma rs java_package_name(t)
const int fixed = 1;
int calls;
float2 step;
int *bins;
rs_sampler sampler;
float sampled;
void init() { calls = 10; }
void note(char small, double large, rs_allocation from) {
    calls += small + large;
    sampled = rsSample(from, sampler, 0.5f).x;
    rsDebug("calls", calls);
    rsSendToClient(5, &small, 1);
}
void RS_KERNEL count(uint32_t x) { rsAtomicInc(&bins[x % 2]); }
float RS_KERNEL combine(int a, float2 b, uint32_t y) { return a + dot(b, step) + 100 * y; }"#;

#[test]
fn a_script_takes_values_objects_and_ranges() {
    let device = Device::open("cpu").unwrap();
    let mut script = Script::new(&device, &Source::new("t.rs", SCRIPT), &Options::new()).unwrap();
    script.set("sampler", Sampler { filter: Filter::Linear, ..Sampler::default() }).unwrap();
    script.invoke("note", arguments![2i8, 3f64, &Allocation::from_slice([2], &[0u8, 255]).unwrap()]).unwrap();
    assert_eq!((script.get::<i32>("calls").unwrap(), script.get::<f32>("sampled").unwrap()), (15, 0.5));
    let [Event::Debug(line), message] = &script.take_events()[..] else { panic!("two events are due") };
    assert!(line.starts_with("calls 15") && *message == Event::Message { id: 5, data: vec![2] }, "{line}");

    let bins = Allocation::<i32>::zeroed([2]).unwrap();
    script.set("bins", &bins).unwrap();
    script.launch_part("count", [2]..[7], &[]).unwrap();
    script.launch("count", arguments![&Allocation::<u8>::zeroed([1, 4]).unwrap()]).unwrap();
    assert_eq!(bins.to_vec().unwrap(), [7, 2]);

    let a = Allocation::from_slice([2, 2], &[1, 2, 3, 4]).unwrap();
    let b = Allocation::from_slice([2, 2], &[[1f32, 2.0]; 4]).unwrap();
    let out = Allocation::<f32>::zeroed([2, 2]).unwrap();
    script.set("step", [10f32, 20.0]).unwrap();
    script.launch_part("combine", [1, 0]..[2, 2], arguments![&a, &b, &out]).unwrap();
    assert_eq!(out.to_vec().unwrap(), [0.0, 52.0, 0.0, 154.0]);

    use ErrorKind::Invalid;
    assert_refused(script.set("fixed", 2), Invalid, "constant");
    assert_refused(script.set("calls", 2f32), Invalid, "`int`, not `float`");
    assert_refused(script.set("bins", 2u64), Invalid, "`int*`");
    assert_refused(script.set("bins", &out), Invalid, "`int*`");
    assert_refused(script.get::<i64>("calls"), Invalid, "`int`, not `long`");
    assert_refused(script.launch("combine", arguments![&out, &b, &out]), Invalid, "`int`, not `float`");
    assert_refused(script.launch("combine", arguments![&bins, &b, &out]), Invalid, "of 2 and of 2x2");
    assert_refused(script.launch("combine", arguments![&a, &b]), Invalid, "3 allocations");
    assert_refused(script.invoke("nothing", &[]), Invalid, "no invokable");
    let kernels = Source::new("k.cl", "kernel void k() {}");
    assert_refused(Script::new(&device, &kernels, &Options::new()), Invalid, "no RenderScript");
}
