//! The `lanewise` crate's own interface.

use lanewise::{Argument, Buffer, Device, Program};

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
