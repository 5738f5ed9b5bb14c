//! Calls machine code in a process of its own, under QEMU if the host is of another kind.

use std::process::Command;

use lanewise_base::{Diagnostic, Result};
use lanewise_native::Processor;
use lanewise_vectorize::abi;

/// The code's address and its four arguments.
const HEAD_BYTES: usize = 40;

struct Platform {
    /// For `clang-22`.
    flags: &'static str,
    /// QEMU, and the oldest model that the code must run on.
    emulator: Option<[&'static str; 2]>,
    /// Where the memory is mapped: high enough to show an address that is cut short or extended by its sign.
    base: u64,
}

fn platform(processor: Processor) -> Platform {
    let (flags, emulator) = match processor {
        Processor::AArch64 => ("--target=aarch64-linux-gnu", ["qemu-aarch64", "cortex-a53"]),
        Processor::Armv7 => ("--target=armv7a-linux-gnueabi -mfloat-abi=softfp -mfpu=neon", ["qemu-arm", "cortex-a8"]),
        _ => ("--target=x86_64-linux-gnu -mstackrealign", ["qemu-x86_64", "max"]),
    };
    let base = if processor == Processor::Armv7 { 0x9000_0000 } else { 1 << 33 };
    Platform { flags, emulator: (!processor.runs_on_host()).then_some(emulator), base }
}

pub struct Runner {
    platform: Platform,
    folder: tempfile::TempDir,
}

/// All the memory of one call.
pub struct Image {
    base: u64,
    bytes: Vec<u8>,
}

impl Image {
    /// Appends `size` bytes that start with `bytes`, and gives their address.
    pub fn place(&mut self, bytes: &[u8], size: u64) -> u64 {
        let start = self.bytes.len().next_multiple_of(abi::SCRATCH_ALIGN as usize);
        self.bytes.resize(start + bytes.len().max(size as usize), 0);
        self.bytes[start..][..bytes.len()].copy_from_slice(bytes);
        self.base + start as u64
    }

    pub fn at(&mut self, address: u64, size: usize) -> &mut [u8] {
        &mut self.bytes[(address - self.base) as usize..][..size]
    }
}

impl Runner {
    pub fn new(processor: Processor) -> Result<Runner> {
        let missing = |what: &str| Diagnostic::environment(format!("cannot {what}"));
        let platform = platform(processor);
        let folder = tempfile::tempdir().map_err(|_| missing("make a folder"))?;
        std::fs::write(folder.path().join("runner.c"), include_str!("runner.c"))
            .map_err(|_| missing("write a file"))?;
        let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
        if let Some([qemu, _]) = platform.emulator
            && (processor == Processor::X86V4 || !succeeds(Command::new(qemu).arg("--version")))
        {
            return Err(missing(&format!("run {} with {qemu}", processor.extension())));
        }
        let flags =
            format!("{} -DBASE={}UL -nostdlib -static -fuse-ld=lld runner.c -o runner", platform.flags, platform.base);
        if !succeeds(Command::new("clang-22").args(flags.split(' ')).current_dir(folder.path())) {
            return Err(missing(&format!("build for {} with clang-22 and lld", processor.name())));
        }
        Ok(Runner { platform, folder })
    }

    pub fn empty_image(&self) -> Image {
        Image { base: self.platform.base, bytes: vec![0; HEAD_BYTES] }
    }

    /// `code` sets its own floating-point mode. It gets `args`, and then the address of a frame.
    pub fn call(&self, image: &mut Image, code: &[u8], frame_bytes: u64, args: [u64; 3]) {
        let head = [image.place(code, 0), args[0], args[1], args[2], image.place(&[], frame_bytes)];
        image.bytes[..HEAD_BYTES].copy_from_slice(&head.map(u64::to_le_bytes).concat());
        let path = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        std::fs::write(&path, &image.bytes).unwrap();
        let program = self.folder.path().join("runner");
        let mut command = Command::new(&program);
        if let Some([qemu, model]) = self.platform.emulator {
            command = Command::new(qemu);
            command.args(["-cpu", model]).arg(program);
        }
        let status = command.stdin(path.reopen().unwrap()).status().unwrap();
        assert!(status.success(), "the code ended with {status}");
        image.bytes = std::fs::read(&path).unwrap();
    }
}
