//! `llc`, for AMD GPUs.

use lanewise_amd_entries::{processor_in_triple, stated_processor};
use lanewise_amdgcn::{Abi, Effect, Syntax, Target};
use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_llvm::Module;

use super::{Flags, Shim};
use crate::output;

pub const SHIM: Shim = Shim {
    name: "llc",
    flags: "o= march= mtriple= mcpu= mattr= O= O0 O1 O2 O3 filetype= verify-machineinstrs relocation-model= asm-verbose",
    main,
};

fn target(flags: &Flags, module: &Module) -> Result<Target> {
    let triple = flags.text("mtriple").unwrap_or(module.triple.as_str());
    let architecture = flags.text("march").unwrap_or_else(|| triple.split('-').next().unwrap_or_default());
    if !matches!(architecture, "amdgcn" | "r600") && !architecture.starts_with("amdgpu") {
        return Err(
            Diagnostic::unsupported(format!("the architecture `{architecture}`")).help("this llc takes -march=amdgcn")
        );
    }
    let abi = match triple.split('-').find(|part| matches!(*part, "amdhsa" | "mesa3d" | "amdpal")) {
        Some("amdhsa") => Abi::Hsa,
        Some("mesa3d") => Abi::Mesa,
        Some(_) => return Err(Diagnostic::unsupported("the ABI amdpal")),
        None => Abi::Bare,
    };
    // A misspelt system means the bare ABI, whose arguments lie elsewhere.
    let parts =
        ["", "amd", "amdhsa", "mesa", "mesa3d", "unknown", "none", "amdgiz", "amdgizcl", "opencl", "hcc", "elf"];
    if let Some(part) = flags.text("mtriple").and_then(|triple| triple.split('-').skip(1).find(|x| !parts.contains(x)))
        && abi == Abi::Bare
    {
        crate::report::warn(&format!("llc: warning: `{part}` in the triple is unknown, so the ABI is amdgcn--\n"));
    }
    let stated = processor_in_triple(triple).or_else(|| stated_processor(module));
    let default = if architecture == "r600" {
        "r600"
    } else if abi == Abi::Hsa {
        "kaveri"
    } else {
        "tahiti"
    };
    let mut target = Target::new(flags.text("mcpu").or(stated.as_deref()).unwrap_or(default), abi)?;
    // Only LLVM 3.6 and older reached these processors under the name r600.
    if architecture == "r600" {
        target.syntax = Syntax::Llvm36;
    }
    lanewise_amd_entries::take_wave_size(module, &mut target)?;
    for list in flags.values("mattr").map(|list| list.to_string_lossy()) {
        for feature in list.split(',').filter(|feature| !feature.is_empty()) {
            if target.set_feature(feature)? == Effect::None {
                flags.warn_of_no_effect(&format!("mattr={feature}"));
            }
        }
    }
    target.optimize = flags.optimizes()?;
    target.verify = flags.has("verify-machineinstrs");
    Ok(target)
}

fn without_comments(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with(';')).collect()
}

fn main(flags: &Flags) -> Result<()> {
    let extension = match flags.text("filetype").unwrap_or("asm") {
        "asm" => Some("s"),
        "obj" => Some("o"),
        "null" => None,
        other => return Err(Diagnostic::invalid(format!("-filetype is asm, obj or null, not `{other}`"))),
    };
    // The code is always independent of its position, which suits each of these.
    let models = ["default", "static", "pic", "dynamic-no-pic"];
    if let Some(model) = flags.text("relocation-model").filter(|model| !models.contains(model)) {
        return Err(Diagnostic::unsupported(format!("the relocation model `{model}`")).help("use pic or static"));
    }
    let input = flags.input()?;
    let compile = || {
        let mut module = Trace::get().timed("read", || lanewise_llvm_io::read(&input.bytes))?;
        let target = target(flags, &module)?;
        // The flags override the module's own target, but SPIR's address spaces keep their meaning.
        if !module.triple.as_str().starts_with("spir") {
            module.triple = "amdgcn".into();
        }
        lanewise_driver::compile_module_for_amdgcn(module, &input.name(), &target)
    };
    let program = compile().map_err(|error| error.in_file(&input.name()))?;
    let Some(extension) = extension else { return Ok(()) };
    let write = || match (extension, flags.switch("asm-verbose")) {
        ("s", Some(false)) => without_comments(&program.text()).into_bytes(),
        ("s", _) => program.text().into_bytes(),
        _ => program.relocatable(),
    };
    let bytes = Trace::get().timed("write", write);
    output::write(&flags.output(|path| path.with_extension(extension)), &bytes)
}
