//! What the host brings to a launch: vast buffers, and its own floating-point mode.

use std::sync::Arc;

use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_native::Processor;
use lanewise_runtime::{Argument, Buffer, Cpu, Device, Program, Range, open_device};

fn processors() -> impl Iterator<Item = Arc<dyn Device>> {
    let runnable = Processor::ALL.into_iter().filter(|processor| processor.runs_on_host());
    runnable.map(|processor| Arc::new(Cpu::using(processor).unwrap()) as _)
}

pub fn load(source: &str) -> lanewise_llvm::Module {
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    Input::read(file.path()).unwrap().load(&Default::default(), &mut Default::default()).unwrap()
}

/// Builds the module and runs its kernel `k`.
fn launch(device: Arc<dyn Device>, module: &lanewise_llvm::Module, size: u64, buffers: &[&Buffer]) {
    let build = || Program::new(device, std::slice::from_ref(module), "", &BuildOptions::default());
    let program = lanewise_runtime::on_large_stack(build).unwrap();
    let range = Range { dimensions: 1, size: [size, 1, 1], offset: [0; 3], group: None };
    let arguments: Vec<_> = buffers.iter().map(|&buffer| Argument::Buffer(Some(buffer.clone()))).collect();
    program.kernel("k").unwrap().bind(&range, &arguments).unwrap().run(&mut Vec::new()).unwrap();
}

fn buffer_of(words: impl IntoIterator<Item = u32>) -> Buffer {
    Buffer::from_bytes(&words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap()
}

#[test]
fn narrow_gathers_reach_past_two_gibibytes() {
    // Only the pages that are written cost memory.
    let vast = Buffer::zeroed((1 << 32) + 8).unwrap();
    let indices: Vec<u32> = (0..64).map(|item| i32::MAX as u32 - 37 * item).collect();
    for (ty, size, skipped) in [("uchar", 1, 3), ("ushort", 2, 1)] {
        for (&index, item) in indices.iter().zip(1..) {
            vast.slice((index as usize + skipped) * size, size).unwrap().write(&[item, 0]);
        }
        let module = load(&format!(
            "kernel void k(global uint *out, global const {ty} *vast, global const int *at) {{
                 uint i = get_global_id(0), h = i;
                 for (int j = 0; j < 40; j++) h = h * h + j; // Enough work for lanes to pay.
                 out[i] = (vast + {skipped})[at[i]] + (h == 12345);
             }}"
        ));
        for device in processors() {
            let out = buffer_of([0; 64]);
            launch(device, &module, 64, &[&out, &vast, &buffer_of(indices.clone())]);
            assert_eq!(out.to_vec(), buffer_of(1..=64).to_vec(), "{ty}");
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn kernels_neither_see_nor_change_the_hosts_float_mode() {
    /// Rounds up, flushes denormals, and traps on every exception.
    const HOSTILE: u32 = 0xc040;
    fn swap_mode(mut mode: u32) -> u32 {
        let new = mode;
        // SAFETY: between the two swaps this thread computes with floats only inside the code under test.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut mode, in(reg) &new) };
        mode
    }

    let module = load("kernel void k(global float *x) { float a = 1, b = 25; x[get_global_id(0)] /= 3 + a / b; }");
    let numbers = || (0..4096).map(|item| if item % 2 == 0 { 1e-39 } else { item as f32 });
    let right = buffer_of(numbers().map(|x| (x / (3.0 + 1.0 / 25.0)).to_bits())).to_vec();
    for device in processors().chain([open_device("interp").unwrap()]) {
        let x = buffer_of(numbers().map(f32::to_bits));
        let before = swap_mode(HOSTILE);
        launch(device, &module, 4096, &[&x]);
        assert_eq!(swap_mode(before), HOSTILE);
        assert!(x.to_vec() == right);
    }
}
