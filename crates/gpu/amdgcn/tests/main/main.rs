//! The back end against the interpreter and LLVM's tools, and the simulator against `llc-22`'s code.

mod eras;
mod generated;
mod operations;
mod peers;
mod pressure;
mod producers;
mod runtime;
mod text;

use std::io::Write;
use std::process::{Command, Stdio};

use lanewise_amdgcn::{Abi, Convention, Entry, Parameter, Program, Target};
use lanewise_base::Result;
use lanewise_gcn_sim::{Argument, CodeObject, Launch, Region};
use lanewise_kir::{EntityRef, FuncId, Grid, Module, Space};

const PROCESSORS: [&str; 9] =
    ["verde", "tonga", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"];

fn target(processor: &str, abi: Abi) -> Target {
    Target { verify: true, ..Target::new(processor, abi).unwrap() }
}

/// Runs a command line whose words are between spaces, which must succeed.
fn tool(line: &str, input: &[u8]) -> Vec<u8> {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    let mut child =
        command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect(line);
    let mut pipe = child.stdin.take().unwrap();
    let input = input.to_vec();
    std::thread::spawn(move || pipe.write_all(&input));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn compile_llvm(text: &[u8], target: &Target) -> Result<Program> {
    lanewise_driver::compile_module_for_amdgcn(lanewise_input::read_ir(text)?, "test.ll", target)
}

/// Compiles a module whose first function is a kernel that takes two global pointers.
fn compile_kir(module: &Module, processor: &str) -> Vec<u8> {
    let pointer =
        Parameter { size: 8, align: 8, parts: vec![0], points_to: Some(Space::Global), ..Parameter::default() };
    let entry = Entry::new(FuncId::new(0), Convention::Kernel, vec![pointer; 2]);
    lanewise_amdgcn::compile(module, &[entry], &target(processor, Abi::Hsa), |_| false).unwrap().loadable().unwrap()
}

/// Runs `kernel(out, in)`, where both buffers are as long as `input`, and gives `out`.
fn simulate(code: &[u8], kernel: &str, items: u32, group: u32, input: &[u8]) -> Result<Vec<u8>> {
    let mut out = vec![0; input.len()];
    let mut input = input.to_vec();
    // The output lies across a 4 GiB border, so that a lost carry shows.
    let addresses = [(3u64 << 32) - 64, 7 << 32];
    let arguments = addresses.map(|address| Argument::Bytes(address.to_le_bytes().into()));
    let global_size = [items, 1, 1];
    let group_size = [group, 1, 1];
    let launch = Launch {
        kernel,
        arguments: &arguments,
        dimensions: 1,
        global_size,
        group_size,
        global_offset: [0; 3],
        instruction_limit: 10_000_000,
    };
    let mut regions = [
        Region { address: addresses[0], bytes: &mut out, writable: true },
        Region { address: addresses[1], bytes: &mut input, writable: false },
    ];
    CodeObject::load(code)?.run(&launch, &mut regions)?;
    Ok(out)
}

fn interpret(module: &Module, items: u32, group: u32, input: &[u8]) -> Vec<u8> {
    let mut out = vec![0; input.len()];
    let mut input = input.to_vec();
    let mut memory = lanewise_interp::Memory::new(64);
    let args = [memory.add("out", &mut out).unwrap(), memory.add("in", &mut input).unwrap()];
    lanewise_interp::run(module, FuncId::new(0), &Grid::linear(items.into(), group.into()), &args, &mut memory)
        .unwrap();
    drop(memory);
    out
}

/// SplitMix64.
fn random_words(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    })
}

fn random_bytes(count: usize) -> Vec<u8> {
    random_words(1).flat_map(u64::to_le_bytes).take(count).collect()
}
