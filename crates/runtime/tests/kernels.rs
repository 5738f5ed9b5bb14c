//! The kernels in `kernels/` give the interpreter's bits on every device, at sizes that leave gangs partly filled.
//!
//! Each takes a buffer to write, a buffer of noise, a null pointer and the width of the launch.

use std::sync::Arc;

use lanewise_compiler::{BuildOptions, Input};
use lanewise_runtime::{Argument, Buffer, Device, Program, Range, open_device};

const BYTES: usize = 1 << 16;
const UNTOUCHED: u8 = 0xcd;

fn run(
    device: &Arc<dyn Device>,
    module: &lanewise_llvm::Module,
    options: &BuildOptions,
    ranges: &[Range],
) -> Vec<(String, Vec<u8>)> {
    let program = Program::new(device.clone(), std::slice::from_ref(module), "", options).unwrap();
    let noise: Vec<u8> = (0..BYTES as u32)
        .map(|i| (i.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(i | 1) >> 24) as u8)
        .collect();
    let launches = program.kernels().iter().flat_map(|kernel| ranges.iter().map(move |range| (kernel, range)));
    let launch = |(kernel, range): (&Arc<lanewise_runtime::Kernel>, &Range)| {
        let [output, input] = [&[UNTOUCHED; BYTES][..], &noise].map(|bytes| Buffer::from_bytes(bytes).unwrap());
        let [a, b, null] = [Some(output.clone()), Some(input), None].map(Argument::Buffer);
        let arguments = [a, b, null, Argument::Bytes((range.size[0] as u32).to_le_bytes().into())];
        kernel
            .bind(range, &arguments)
            .and_then(|launch| launch.run(&mut Vec::new()))
            .unwrap_or_else(|error| panic!("{error}"));
        (format!("{} over {range:?}", kernel.name()), output.to_vec())
    };
    launches.map(launch).collect()
}

fn check(file: &str, options: &str, shapes: &[([u64; 2], Option<[u64; 2]>)]) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels").join(file);
    let options = &BuildOptions::parse(options).unwrap();
    let module = Input::read(&path).and_then(|input| input.load(options, &mut String::new()));
    let module = module.unwrap_or_else(|error| panic!("{error}"));
    let range = |&([x, y], group): &([u64; 2], Option<[u64; 2]>)| Range {
        dimensions: 2,
        size: [x, y, 1],
        offset: [0; 3],
        group: group.map(|[x, y]| [x, y, 1]),
    };
    let ranges: Vec<Range> = shapes.iter().map(range).collect();
    let expected = run(&open_device("interp").unwrap(), &module, options, &ranges);
    for (name, bytes) in &expected {
        assert!(bytes.iter().any(|&byte| byte != UNTOUCHED), "{name} writes nothing");
    }
    let simulators = ["amdgcn-sim:gfx900", "amdgcn-sim:gfx1100"].map(|name| open_device(name).unwrap());
    for device in crate::compiled_devices().into_iter().chain(simulators) {
        for ((name, right), (_, got)) in expected.iter().zip(run(&device, &module, options, &ranges)) {
            let first = right.iter().zip(&got).position(|(a, b)| a != b);
            assert_eq!(first, None, "{name} differs at this byte on {}", device.info().description);
        }
    }
}

const FREE: [([u64; 2], Option<[u64; 2]>); 4] = [([1, 1], None), ([13, 2], None), ([64, 1], None), ([211, 3], None)];

#[test]
fn divergent_control_flow() {
    check("control.cl", "", &FREE);
}

#[test]
fn shapes_of_addresses() {
    check("memory.cl", "", &FREE);
}

#[test]
fn barriers_and_local_memory() {
    check("groups.cl", "", &[([2, 1], Some([1, 1])), ([39, 4], Some([13, 2])), ([256, 1], Some([128, 1]))]);
}

#[test]
fn guesses_about_guesses() {
    check("guesses.cl", "", &FREE);
}

#[test]
fn loops_that_wait_for_other_work_items() {
    // One group, since lavapipe gives up a loop long before a thread that sleeps with the lock may wake.
    check("locks.cl", "", &[([80, 1], Some([80, 1]))]);
}

#[test]
fn walks_along_rows() {
    check("rows.cl", "", &[([35, 2], None), ([64, 1], None)]);
}

#[test]
fn lanes_along_the_second_dimension() {
    check("columns.cl", "", &[([6, 80], Some([3, 20]))]);
}

#[test]
fn accesses_out_of_bounds_read_zero() {
    check("strays.cl", "-lanewise-bounds=zero", &FREE);
}

#[test]
fn checks_that_pass_change_nothing() {
    check("control.cl", "-lanewise-bounds=report", &FREE[3..]);
}
