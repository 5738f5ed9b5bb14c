//! The driver's container, and then the reading, linking and lowering that a build does with its modules.
#![no_main]

#[allow(dead_code, reason = "the driver exports no Rust interface, so its parser is compiled in")]
#[path = "../../crates/opencl/src/binary.rs"]
mod binary;

use lanewise_base::Result;
use lanewise_llvm::Module;

fn read(bytes: &[u8]) -> Result<Module> {
    match bytes.starts_with(&lanewise_spirv::MAGIC.to_le_bytes()) {
        true => lanewise_llvm_spirv::to_llvm(&lanewise_spirv::from_bytes(bytes)?, &lanewise_llvm_spirv::Options::for_drivers()),
        false => lanewise_llvm_io::read(bytes),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(binary) = binary::Binary::from_bytes(bytes) else { return };
    assert!(binary.to_bytes() == bytes);
    if let Ok(modules) = binary.modules.iter().map(|module| read(module)).collect::<Result<Vec<_>>>() {
        _ = lanewise_lower::lower_kernels(&modules.iter().collect::<Vec<_>>(), &Default::default());
    }
});
