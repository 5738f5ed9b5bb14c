//! On Vulkan, a script's kernel runs from the module that `compile` ships, unless that would change what it does.

use lanewise_driver::{BuildOptions, compile_script_for_vulkan};
use lanewise_input::Input;
use lanewise_renderscript::abi::Field;
use lanewise_runtime::script::{Cells, Descriptor, Instance, Route};
use lanewise_runtime::{Buffer, open_device};
use lanewise_vulkan::{Capability, Driver};

const PRELUDE: &str = "#pragma version(1)
#pragma rs java_package_name(example)
rs_allocation table, unset;
int *bound;
static int weights[3], neighbour, calls;
static const short squares[4] = {0, 1, 4, 9};
void init() {
    for (int i = 0; i < 3; i++) weights[i] = 10 + i;
    neighbour = 77;
}
";
/// Some are outside every array and allocation of the script.
const INPUT: [i32; 6] = [0, 2, 3, -1, 1, 4];

struct Run {
    route: Route,
    /// The output, the table, and the script's variables.
    bytes: [Vec<u8>; 3],
}

fn parse(kernel: &str) -> lanewise_llvm::Module {
    let input = Input { path: "/<test>/shipped.rs".into(), bytes: format!("{PRELUDE}{kernel}").into() };
    input.load(&Default::default(), &mut Default::default()).unwrap()
}

fn allocation(instance: &mut Instance, numbers: &[i32]) -> (u32, Buffer) {
    let data = Buffer::from_bytes(&numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let descriptor = Descriptor::default().with(Field::ElementBytes, 4).sized([numbers.len() as u32, 0, 0]).unwrap();
    (instance.objects.add(descriptor, Some(data.clone())).unwrap(), data)
}

/// Launches the only kernel twice, for the cells before `end`, or for all if that is 0.
fn run(device: &str, kernel: &str, end: u32) -> Run {
    let options = BuildOptions::default();
    let module = parse(kernel);
    let mut instance = Instance::new(open_device(device).unwrap(), &module, "shipped.rs", &options).unwrap();
    instance.init().unwrap();

    let (handle, table) = allocation(&mut instance, &[100, 200, 300]);
    let set = |name, bytes: &[u8]| {
        let offset = instance.script.offset_of(name).unwrap();
        instance.state.slice(offset as usize, bytes.len()).unwrap().write(bytes);
    };
    set("table", &handle.to_le_bytes());
    set("bound", &(u64::from(handle) << 32).to_le_bytes());
    let (input, _) = allocation(&mut instance, &INPUT);
    let (output, results) = allocation(&mut instance, &[-5; 6]);
    let cells = Cells { inputs: vec![input], output, end: [end, 0, 0], ..Cells::default() };
    instance.launch(0, &cells).unwrap();
    let route = instance.launch(0, &cells).unwrap();
    Run { route, bytes: [results.to_vec(), table.to_vec(), instance.state.to_vec()] }
}

/// The route on Vulkan, where the results must be the interpreter's.
fn route(kernel: &str, end: u32) -> Route {
    let on_vulkan = run("vulkan", kernel, end);
    assert_eq!(on_vulkan.bytes, run("interp", kernel, end).bytes, "{kernel}");
    on_vulkan.route
}

fn returning(body: &str) -> String {
    format!("int RS_KERNEL k(int in, rs_kernel_context context) {{ {body} }}")
}

#[test]
fn the_shipped_module_checks_arrays_and_allocations_and_keeps_variables() {
    let kernels = [
        returning("return weights[in] + squares[in] + neighbour;"),
        returning("int own[3] = {1, 2, 3}; own[in] = 9; return own[0] + own[2] + own[in + 1];"),
        returning("return rsGetElementAt_int(table, in) + *(const int *)rsGetElementAt(table, in);"),
        returning("rsSetElementAt_int(table, in, in); rsAtomicInc(&calls); return rsGetDimX(context);"),
        returning("int steps = 0; for (int left = in + 9; left > 1; left /= 2) steps++; return steps;"),
        "uchar4 RS_KERNEL k(short2 in) { return (uchar4){in.x, in.y, 3, 4}; }".into(),
        "void root(const int *in, int *out, uint32_t x) { *out += *in + x; }".into(),
    ];
    for kernel in kernels {
        assert_eq!(route(&kernel, 0), Route::ShippedModule, "{kernel}");
    }
}

#[test]
fn the_entry_runs_what_the_shipped_module_would_do_otherwise() {
    let cases = [
        (returning("return in;"), 4, "leaves out some cells"),
        (returning("return bound[in];"), 0, "bound pointer"),
        (returning("return rsRand(1000);"), 0, "random numbers"),
        (returning("rsDebug(\"in\", in); return in;"), 0, "prints"),
        (returning("return rsGetDimY(context);"), 0, "axis that its allocations lack"),
        (returning("return rsIsObject(unset);"), 0, "compares or keeps"),
        (returning("return rsAllocationGetDimX(in > 1 ? table : unset);"), 0, "not set"),
        (returning("return rsUptimeMillis() >= 0;"), 0, "clocks"),
        ("uchar3 RS_KERNEL k(int in) { return in; }".into(), 0, "vector of three"),
        ("void root(const int *in, int *out) { *out = in[1]; }".into(), 0, "cannot check"),
    ];
    for (kernel, end, expected) in cases {
        let route = route(&kernel, end);
        assert!(matches!(&route, Route::Entry(why) if why.contains(expected)), "{kernel}: {route:?}");
    }
}

#[test]
fn a_check_needs_no_64_bit_integers() {
    let module = parse(&returning("return weights[in + 1];"));
    let compiled = compile_script_for_vulkan(&module, "shipped.rs", Default::default(), Driver::Any).unwrap();
    assert!(!compiled.shader.capabilities.contains(&Capability::Int64));
}
