//! A device that runs AArch64 code under QEMU. Each launch is one file, which a small program maps and calls.

use std::process::Command;
use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::compile_for_cpu;
use lanewise_kernel::Kernel;
use lanewise_kir::{EntityRef, Grid};
use lanewise_native::{CpuCode, Processor};
use lanewise_runtime::{Binding, Buffer, Device, DeviceInfo, Executable, Link};
use lanewise_vectorize::{Assumptions, abi, uses_groups};

const BASE: u64 = 1 << 33;
/// The file starts with the code's address and its four arguments. The code must neither see nor change the runner's
/// floating-point mode.
const RUNNER: &str = r#"
static long call(long number, long a, long b, long c, long d) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = 0, x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
enum { SEEK = 62, EXIT = 93, MAP = 222, FROM_END = 2, ANY_ACCESS = 7, SHARED_FIXED = 0x11, FLUSH_AND_ROUND_UP = 5 << 22 };
void _start(void) {
    long *head = (long *)call(MAP, 1L << 33, call(SEEK, 0, 0, FROM_END, 0), ANY_ACCESS, SHARED_FIXED);
    long mode = FLUSH_AND_ROUND_UP, after, flags;
    __asm__ volatile("msr fpcr, %0; msr fpsr, xzr" : : "r"(mode));
    ((void (*)(long, long, long, long))head[0])(head[1], head[2], head[3], head[4]);
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(after), "=r"(flags));
    call(EXIT, after != mode || flags, 0, 0, 0);
}"#;

pub struct Emulated(DeviceInfo, Arc<tempfile::TempDir>);

struct Loaded {
    kernel: Kernel,
    /// For a kernel that cannot tell its groups.
    code: Option<CpuCode>,
    folder: Arc<tempfile::TempDir>,
}

impl Emulated {
    pub fn new() -> Result<Emulated> {
        let missing = |what: &str| Diagnostic::environment(format!("cannot {what}"));
        let folder = tempfile::tempdir().map_err(|_| missing("make a folder"))?;
        std::fs::write(folder.path().join("runner.c"), RUNNER).map_err(|_| missing("write a file"))?;
        let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
        if !succeeds(Command::new("qemu-aarch64").arg("--version")) {
            return Err(missing("run qemu-aarch64"));
        }
        let flags = "--target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld runner.c -o runner".split(' ');
        if !succeeds(Command::new("clang-22").args(flags).current_dir(folder.path())) {
            return Err(missing("build for AArch64 with clang-22 and lld"));
        }
        let host = DeviceInfo::of_host("aarch64", "AArch64 under QEMU".into());
        Ok(Emulated(DeviceInfo { subgroup_width: Processor::AArch64.vectors().lanes, ..host }, Arc::new(folder)))
    }
}

impl Device for Emulated {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        let kernel = lanewise_driver::optimized(kernel);
        let compile = || compile_for_cpu(&kernel, Processor::AArch64, &Assumptions::default());
        let code = (!uses_groups(kernel.function(), &kernel.module)).then(compile).transpose()?;
        Ok(Box::new(Loaded { kernel, code, folder: self.1.clone() }))
    }
}

/// Appends `size` bytes that start with `bytes`, and gives their address.
fn place(image: &mut Vec<u8>, bytes: &[u8], size: u64) -> u64 {
    let start = image.len().next_multiple_of(abi::SCRATCH_ALIGN as usize);
    image.resize(start + bytes.len().max(size as usize), 0);
    image[start..][..bytes.len()].copy_from_slice(bytes);
    BASE + start as u64
}

/// The address of a buffer's one copy in the image.
fn copy_of(buffer: &Buffer, image: &mut Vec<u8>, copies: &mut Vec<(Buffer, u64)>) -> u64 {
    if let Some((_, address)) = copies.iter().find(|(known, _)| known.as_ptr() == buffer.as_ptr()) {
        return *address;
    }
    let address = place(image, &buffer.to_vec(), 0);
    copies.push((buffer.clone(), address));
    address
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Executable for Loaded {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.launch_linked(grid, params, &[])
    }

    fn launch_linked(&self, grid: &Grid, params: &[Binding], links: &[Link]) -> Result<()> {
        let assumed = Assumptions { local_size: Some(grid.local_size.map(|size| size as u32)), ..Default::default() };
        let compile = || compile_for_cpu(&self.kernel, Processor::AArch64, &assumed);
        let for_groups = self.code.is_none().then(compile).transpose()?;
        let code = self.code.as_ref().or(for_groups.as_ref()).unwrap();
        let mut image = vec![0; 40];
        let globals = || self.kernel.module.globals.values();
        let addresses: Vec<u64> = globals().map(|global| place(&mut image, &global.data, global.size)).collect();
        for (global, start) in globals().zip(&addresses) {
            for pointer in &global.relocations {
                let target = addresses[pointer.target.index()].wrapping_add_signed(pointer.addend);
                image[(start - BASE + pointer.offset) as usize..][..8].copy_from_slice(&target.to_le_bytes());
            }
        }
        let mut copies = Vec::new();
        for link in links {
            let address = copy_of(&link.target, &mut image, &mut copies);
            link.place.write(&address.to_le_bytes());
        }
        let mut scratch_bytes = code.scratch_bytes.next_multiple_of(128);
        let word = |param: &Binding| match param {
            Binding::Bits(bits) => *bits,
            Binding::Buffer(buffer) => copy_of(buffer, &mut image, &mut copies),
            Binding::Local(size) => {
                let end = scratch_bytes + size.next_multiple_of(128);
                std::mem::replace(&mut scratch_bytes, end)
            }
        };
        let args: Vec<u64> = params.iter().map(word).collect();
        let range = [[0; 3], if code.by_group { grid.groups() } else { grid.global_size }];
        let head = [
            place(&mut image, &code.bytes, 0),
            place(&mut image, &bytes_of(&abi::launch_words(grid, &args, &addresses)), 0),
            place(&mut image, &bytes_of(range.as_flattened()), 0),
            place(&mut image, &[], scratch_bytes),
            place(&mut image, &[], code.frame_bytes),
        ];
        image[..40].copy_from_slice(&bytes_of(&head));
        let runner = self.folder.path().join("runner");
        let path = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        std::fs::write(&path, image).unwrap();
        let file = path.reopen().unwrap();
        assert!(
            Command::new("qemu-aarch64")
                .args(["-cpu", "cortex-a53"])
                .arg(runner)
                .stdin(file)
                .status()
                .unwrap()
                .success()
        );
        let image = std::fs::read(&path).unwrap();
        for (buffer, address) in copies {
            buffer.write(&image[(address - BASE) as usize..][..buffer.len()]);
        }
        Ok(())
    }
}
