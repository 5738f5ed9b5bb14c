//! `bcc`: a script's bitcode to an object file for Android's driver.

use std::path::Path;

use lanewise_base::{Diagnostic, Result};
use lanewise_input::Input;
use lanewise_kernel::Optimization;
use lanewise_libbcc::{DriverObject, DriverProcessor};

use super::{Flags, Shim};
use crate::{output, report};

pub const SHIM: Shim = Shim {
    name: "bcc",
    flags: "o= output_path= bclib= mtriple= O= O0 O1 O2 O3 embedRSInfo build-checksum= fPIC unroll-runtime scalarize-load-store",
    main,
};

fn read(input: &Input) -> Result<lanewise_llvm::Module> {
    lanewise_llvm_io::read(&input.bytes).map_err(|error| error.in_file(&input.name()))
}

fn main(flags: &Flags) -> Result<()> {
    let input = flags.input()?;
    let module = read(&input)?;
    let triple = flags.text("mtriple").unwrap_or(module.triple.as_str());
    let processor = match triple.split('-').next().unwrap_or_default() {
        "aarch64" | "arm64" | "renderscript64" => DriverProcessor::AArch64,
        "x86_64" => DriverProcessor::X86_64,
        "renderscript32" => DriverProcessor::Armv7,
        "arm" | "armv7" | "armv7a" | "thumb" | "thumbv7" | "thumbv7a" => DriverProcessor::Armv7,
        _ => {
            let error = Diagnostic::unsupported(format!("code for this processor (`{triple}`)")).in_file(&input.name());
            return Err(error.help("-mtriple takes armv7, aarch64 and x86_64"));
        }
    };
    // Its mathematics is built in, so Android's library need not exist.
    let library = flags.values("bclib").last().map(Path::new).filter(|path| *path != "libclcore.bc" || path.exists());
    let library = library.map(|path| read(&report::read_input(path)?)).transpose()?;
    let checksum = flags.text("build-checksum").map(|text| u32::from_str_radix(text, 16)).transpose();
    let checksum = checksum.map_err(|_| Diagnostic::invalid("-build-checksum needs up to 8 hexadecimal digits"))?;
    let info =
        flags.has("embedRSInfo").then(|| checksum.map_or(String::new(), |sum| format!("buildChecksum: {sum:08x}\n")));
    let optimization = if flags.optimizes()? { Optimization::Full } else { Optimization::Minimal };
    for flag in ["unroll-runtime", "scalarize-load-store"].into_iter().filter(|flag| flags.has(flag)) {
        flags.warn_of_no_effect(flag);
    }
    let request = DriverObject { file: &input.name(), library: library.as_ref(), processor, info };
    let object = lanewise_driver::compile_for_android_driver(&request, module, optimization);
    let object = object.map_err(|error| error.in_file(&input.name()))?;
    let [folder, name] = [("output_path", "."), ("o", "bcc_output")]
        .map(|(flag, unset)| flags.values(flag).last().unwrap_or(unset.as_ref()));
    output::write(&Path::new(folder).join(name).with_added_extension("o"), &object)
}
