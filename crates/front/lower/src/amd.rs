//! What the AMD target must know of a module: its era, and the shapes of its functions' parameters.

use lanewise_base::Result;
use lanewise_llvm::{self as llvm, CallingConvention, CastOp, Module, Op};

use crate::shape::Unit;
use crate::{Numbering, Options};

#[derive(Clone, Copy, Debug)]
pub struct RocmPrinting {
    /// Where the buffer's address lies among the hidden arguments.
    pub buffer_offset: u32,
    /// The first number that the module's own formats leave free.
    pub first_format: u32,
}

/// For the first word of a triple. After LLVM 22 it names the processor too, as in `amdgpu9.42`.
pub fn is_amd_architecture(name: &str) -> bool {
    name == "amdgcn" || name.starts_with("amdgpu")
}

/// Whether the module is from before callable functions, when one without a calling convention was a kernel.
pub fn predates_amd_calls(module: &Module) -> bool {
    let functions = || module.functions().map(|(_, function)| function);
    let has_shader_types = functions().any(|x| module.attributes[x.attributes].function.string("ShaderType").is_some());
    let has_old_intrinsics = module.globals().any(|(_, global)| global.name.as_str().starts_with("llvm.r600.read."));
    let has_new_conventions = functions().any(|function| function.convention.0 >= CallingConvention::AMDGPU_VS.0);
    (module.has_implicit_types || has_shader_types || has_old_intrinsics) && !has_new_conventions
}

fn instructions(module: &Module) -> impl Iterator<Item = (&llvm::Function, &llvm::Instruction)> {
    module.functions().flat_map(|(_, function)| function.instructions().map(move |(_, inst)| (function, inst)))
}

fn has_alloca_in(module: &Module, space: u32) -> bool {
    let mut allocas = instructions(module).filter(|(_, inst)| matches!(inst.op, Op::Alloca { .. }));
    allocas.any(|(_, inst)| module.types.address_space(inst.ty) == Some(space))
}

/// Whether the module does what has a meaning only if space 2 is constant memory and space 4 is flat.
fn uses_old_spaces(module: &Module) -> bool {
    let is_old_input = |(_, global): (_, &llvm::Global)| {
        let result = module.types.signature(global.value_type).map(|signature| signature.result);
        global.name.as_str().starts_with("llvm.amdgcn.")
            && result.and_then(|ty| module.types.address_space(ty)) == Some(2)
    };
    let takes_4_for_flat = |(function, inst): (&llvm::Function, &llvm::Instruction)| {
        let space = |index: usize| module.types.address_space(module.type_of(function, inst.operands[index]));
        match inst.op {
            Op::Store(_) => space(1) == Some(4),
            Op::Cast(CastOp::AddrSpaceCast) => {
                matches!((space(0), module.types.address_space(inst.ty)), (Some(3), Some(4)) | (Some(4), Some(3)))
            }
            _ => false,
        }
    };
    // Each of the two is merely odd in a newer module. No producer of those combines it with a stack in space 0.
    let names_space_2 = || module.types.iter().any(|(ty, _)| module.types.address_space(ty) == Some(2));
    module.globals().any(is_old_input)
        || has_alloca_in(module, 0) && (names_space_2() || instructions(module).any(takes_4_for_flat))
}

impl Numbering {
    /// Few inputs state their layout, and some state a stale one. An `alloca` in space 0 proves nothing, since
    /// producers write it to this day.
    pub fn proven_for_amd(module: &Module) -> Option<Numbering> {
        let layout = module.data_layout.as_str();
        if layout.split('-').any(|part| part == "A5") || has_alloca_in(module, 5) {
            return Some(Numbering::Amd);
        }
        let is_old = layout.starts_with("e-p:32:32")
            || predates_amd_calls(module)
            || module.typed_pointers && uses_old_spaces(module);
        is_old.then_some(Numbering::OldAmd)
    }
}

/// Answers questions about types as [`crate::lower`] would with the same options.
pub struct TypeShapes<'m>(Unit<'m>);

impl<'m> TypeShapes<'m> {
    pub fn new(module: &'m llvm::Module, options: &Options) -> Result<TypeShapes<'m>> {
        Unit::new(module, options).map(TypeShapes)
    }

    pub fn part_count(&self, ty: llvm::Type) -> Result<usize> {
        Ok(self.0.parts(ty)?.len())
    }

    pub fn size_and_alignment(&self, ty: llvm::Type) -> (u64, u64) {
        (self.0.size(ty), self.0.align(ty))
    }
}
