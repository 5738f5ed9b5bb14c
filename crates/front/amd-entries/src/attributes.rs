//! What a function's attributes and calling convention say.

use lanewise_amdgcn::{Stage, Target};
use lanewise_base::Result;
use lanewise_llvm::{self as llvm, CallingConvention, Module};

pub fn attribute<'a>(module: &'a Module, function: &llvm::Function, key: &str) -> Option<&'a str> {
    module.attributes[function.attributes].function.string(key)
}

pub fn stage(module: &Module, function: &llvm::Function) -> Option<Stage> {
    Some(match (function.convention, attribute(module, function, "ShaderType")) {
        (CallingConvention::AMDGPU_PS, _) | (CallingConvention::C, Some("0")) => Stage::Pixel,
        (CallingConvention::AMDGPU_VS, _) | (CallingConvention::C, Some("1")) => Stage::Vertex,
        (CallingConvention::AMDGPU_GS, _) | (CallingConvention::C, Some("2")) => Stage::Geometry,
        (CallingConvention::AMDGPU_CS, _) => Stage::Compute,
        (CallingConvention::AMDGPU_HS, _) => Stage::Hull,
        (CallingConvention::AMDGPU_LS, _) => Stage::Local,
        (CallingConvention::AMDGPU_ES, _) => Stage::Export,
        _ => return None,
    })
}

pub fn has_shaders(module: &Module) -> bool {
    module.functions().any(|(_, function)| stage(module, function).is_some())
}

/// The processor that the module was written for, if it says so.
pub fn stated_processor(module: &Module) -> Option<String> {
    let attributed = module.functions().find_map(|(_, function)| attribute(module, function, "target-cpu"));
    attributed.map(str::to_owned).or_else(|| processor_in_triple(module.triple.as_str()))
}

/// `amdgpu9.42` is gfx942, and `amdgpu11` and `amdgpu10.3` are generic targets.
pub fn processor_in_triple(triple: &str) -> Option<String> {
    let version = triple.split('-').next()?.strip_prefix("amdgpu").filter(|version| !version.is_empty())?;
    Some(match version.split_once('.') {
        Some((major, rest)) if rest.len() == 2 => format!("gfx{major}{rest}"),
        _ => format!("gfx{}-generic", version.replace('.', "-")),
    })
}

/// Takes the wave size that the module's functions were written for.
pub fn take_wave_size(module: &Module, target: &mut Target) -> Result<()> {
    for (id, function) in module.functions().filter(|(_, function)| !function.is_declaration()) {
        let features = attribute(module, function, "target-features").unwrap_or_default().split(',');
        for feature in features.filter(|&feature| matches!(feature, "+wavefrontsize32" | "+wavefrontsize64")) {
            target.set_feature(feature).map_err(|error| error.at(module[id].origin.place()))?;
        }
    }
    Ok(())
}
