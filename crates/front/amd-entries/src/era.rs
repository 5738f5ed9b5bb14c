//! For which target, and in which era of AMD's, a module was written. Few modules say so.

use lanewise_amdgcn::{Syntax, Target};
use lanewise_llvm::{self as llvm, Attribute, CallingConvention, GlobalId, Module};
use lanewise_lower::Numbering;

use crate::attributes::stage;

const VECTORS: &str =
    "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64";
const OLD_POINTERS: &str = "e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-p5:32:32";
const NEW_POINTERS: &str =
    "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-A5";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// For another target, such as OpenCL C or SPIR-V. It keeps its own layout, and exports only its kernels.
    Foreign,
    /// From before callable functions, when one that returned nothing was a kernel.
    BeforeCalls,
    WithCalls,
}

impl Era {
    pub fn of(module: &Module, target: &Target) -> Era {
        if is_for_another_target(module) {
            Era::Foreign
        } else if is_from_before_calls(module, target) {
            Era::BeforeCalls
        } else {
            Era::WithCalls
        }
    }

    pub fn numbering(self, module: &Module) -> Numbering {
        match self {
            Era::Foreign => Numbering::of(module),
            Era::BeforeCalls => Numbering::proven_for_amd(module).unwrap_or(Numbering::OldAmd),
            Era::WithCalls => Numbering::proven_for_amd(module).unwrap_or(Numbering::Amd),
        }
    }

    /// What replaces the module's own layout, which may be stale.
    pub fn data_layout(self, numbering: Numbering) -> Option<String> {
        let pointers = if numbering == Numbering::OldAmd { OLD_POINTERS } else { NEW_POINTERS };
        (self != Era::Foreign).then(|| format!("{pointers}-{VECTORS}"))
    }
}

fn is_for_another_target(module: &Module) -> bool {
    match module.triple.as_str().split('-').next().unwrap_or_default() {
        "" => module.functions().any(|(_, function)| function.convention == CallingConvention::SPIR_KERNEL),
        architecture => architecture != "r600" && !lanewise_lower::is_amd_architecture(architecture),
    }
}

/// The target's own syntax may say what the module does not.
fn is_from_before_calls(module: &Module, target: &Target) -> bool {
    let is_marked = |(_, function): (_, &llvm::Function)| function.convention.0 >= CallingConvention::AMDGPU_VS.0;
    lanewise_lower::predates_amd_calls(module) || target.syntax == Syntax::Llvm36 && !module.functions().any(is_marked)
}

/// On a shader's parameter, `byval` was once the way to ask for SGPRs.
pub fn modernize_shaders(module: &mut Module) {
    let shaders = module.functions().filter(|(_, function)| stage(module, function).is_some());
    let shaders: Vec<GlobalId> = shaders.map(|(id, _)| id).collect();
    for id in shaders {
        module.edit(id, |module, function| {
            function.attributes = module.attributes.changed(function.attributes, |list| {
                for set in &mut list.parameters {
                    if set.remove("byval").is_some() {
                        set.insert(Attribute::Flag("inreg"));
                    }
                }
            });
        });
    }
}
