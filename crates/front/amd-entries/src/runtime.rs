//! What a module expects of the runtime that will launch it, and what such a runtime does not offer.

use lanewise_amdgcn::{Abi, CodeObjectVersion, Entry, Resource};
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{ArgumentKind, Interface, Values};
use lanewise_llvm::Module;
use lanewise_lower::{Call, CallSite, Library};

/// The version in whose layout the module reads its hidden arguments, if it shows one.
pub fn code_object_version(module: &Module) -> Result<Option<CodeObjectVersion>> {
    let flag =
        ["amdhsa_code_object_version", "amdgpu_code_object_version"].into_iter().find_map(|key| module.flag(key));
    match flag.and_then(|flag| module.as_int(module.metadata.as_const(flag)?.into())) {
        Some(400) => Ok(Some(CodeObjectVersion::V4)),
        Some(500) => Ok(Some(CodeObjectVersion::V5)),
        Some(600) => Ok(Some(CodeObjectVersion::V6)),
        Some(other) => {
            Err(Diagnostic::unsupported(format!("the code object version {other}")).help("use 400, 500 or 600"))
        }
        // Typed pointers ended before version 5 came into use, and the flag came with it.
        None if module.typed_pointers && module.find("llvm.amdgcn.implicitarg.ptr").is_some() => {
            Ok(Some(CodeObjectVersion::V4))
        }
        None => Ok(None),
    }
}

/// The formats of the calls of `printf` that the module's producer has already expanded.
pub fn stated_formats(module: &Module) -> Vec<String> {
    let entries = module.metadata.named("llvm.printf.fmts").iter();
    entries.filter_map(|&entry| module.metadata_str(entry, 0)).map(str::to_owned).collect()
}

pub fn first_free_number(formats: &[String]) -> u32 {
    let numbers = formats.iter().filter_map(|format| format.split(':').next()?.parse::<u16>().ok());
    u32::from(numbers.max().unwrap_or(0)) + 1
}

/// Marks the arguments for which the runtime passes a descriptor.
pub fn mark_resources(entry: &mut Entry, interface: &Interface) {
    for (parameter, argument) in entry.parameters.iter_mut().zip(&interface.arguments) {
        parameter.resource = match argument.kind {
            ArgumentKind::Image { readable, writable } => Some(Resource::Image { readable, writable }),
            ArgumentKind::Sampler => Some(Resource::Sampler),
            _ if argument.qualifiers.split(' ').any(|word| word == "pipe") => Some(Resource::Pipe),
            _ if argument.base_type_name == "queue_t" => Some(Resource::Queue),
            _ => None,
        };
    }
}

/// OpenCL's library, but for the functions whose data Lanewise's own devices lay out otherwise than AMD's runtimes.
pub struct RuntimeLibrary(pub Abi);

impl Library for RuntimeLibrary {
    fn lower(&self, site: &mut CallSite, call: &Call) -> Result<Option<Values>> {
        let image_functions = ["read_image", "write_image", "get_image_"];
        if call.signature.is_some() && image_functions.iter().any(|prefix| call.name.starts_with(prefix)) {
            let error = Diagnostic::unsupported(format!("`{}` in code for an AMD runtime", call.name));
            return Err(error.help("pass the pixels in a buffer, or use the llvm.amdgcn.image intrinsics"));
        }
        if call.symbol == "printf" && self.0 != Abi::Hsa {
            return Err(Diagnostic::unsupported("`printf` outside the ABI amdhsa"));
        }
        site.opencl(call)
    }
}
