//! A script in the interface of Android's RenderScript on Vulkan (RSoV), as the Vulkan back end takes it: variables laid
//! out in one block, each allocation as a parameter, and what each of a kernel's parameters means.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod bind;
mod guard;
mod needs;
mod signature;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{self as kir, Function, Space, Type};
use lanewise_llvm::{self as llvm, DataLayout};
use lanewise_lower::Root;
use lanewise_renderscript::{Exports, Kernel, Reflection};
use lanewise_rs_entries::Manner;
use lanewise_rs_library::Host;
use lanewise_vulkan::{Member, ScriptKernel};

pub use bind::{bind_allocations, refuse_changed_allocations};
pub use guard::guard_accesses;
pub use needs::{Needs, survey};
pub use signature::LoweredKernel;
use signature::{cell_type, describe};

/// A variable that is not in the block, since what it holds has a binding of its own.
struct Holder {
    global: kir::GlobalId,
    holds: Held,
}

#[derive(Clone, Copy)]
enum Held {
    Allocation,
    BoundPointer,
}

/// The variables that are not constants.
#[derive(Default)]
struct Variables {
    /// Those of the block.
    members: Vec<Member>,
    block_bytes: u32,
    holders: Vec<Holder>,
}

/// A script whose kernels are lowered, and not yet optimised.
pub struct RsovScript {
    pub module: kir::Module,
    pub kernels: Vec<LoweredKernel>,
    pub manner: Manner,
    variables: Variables,
    exported_names: Vec<String>,
}

fn defined_kernels<'a>(module: &llvm::Module, exports: &'a Exports) -> Vec<(&'a Kernel, llvm::GlobalId)> {
    let defined = |kernel: &'a Kernel| {
        let id = module.find(&kernel.name).filter(|&id| !module[id].is_declaration())?;
        Some((kernel, id))
    };
    exports.kernels.iter().filter(|kernel| kernel.signature.0 != 0).filter_map(defined).collect()
}

fn is_variable(global: &llvm::Global) -> bool {
    global.as_variable().is_some_and(|variable| !variable.is_constant) && !global.name.as_str().starts_with("llvm.")
}

fn held_by(types: &llvm::Types, ty: llvm::Type) -> Option<Held> {
    if types.is_pointer(ty) {
        return Some(Held::BoundPointer);
    }
    types.struct_name(ty).filter(|name| name.starts_with("struct.rs_allocation")).map(|_| Held::Allocation)
}

fn lay_out_variables(module: &llvm::Module, layout: &DataLayout, lowered: &kir::Module) -> Result<Variables> {
    let mut variables = Variables::default();
    for (_, variable) in module.globals().filter(|(_, global)| is_variable(global)) {
        let found = lowered.globals.iter().find(|(_, global)| global.name == variable.name.as_str());
        let (global, _) = found.ok_or_else(|| Diagnostic::unsupported("a script variable without a name"))?;
        let ty = variable.value_type;
        if let Some(holds) = held_by(&module.types, ty) {
            variables.holders.push(Holder { global, holds });
            continue;
        }
        let offset = u64::from(variables.block_bytes).next_multiple_of(layout.align(&module.types, ty));
        let end = u32::try_from(offset.saturating_add(layout.size(&module.types, ty)));
        variables.block_bytes = end.map_err(|_| Diagnostic::limit("the script's variables take over 4 GiB"))?;
        variables.members.push(Member { global, offset: offset as u32, ty: cell_type(module, ty) });
    }
    Ok(variables)
}

impl RsovScript {
    /// `file` is what messages call the module.
    pub fn lower(module: &llvm::Module, file: &str) -> Result<RsovScript> {
        let exports = Exports::read(module)?;
        let layout = module.layout()?;
        let defined = defined_kernels(module, &exports);
        if defined.is_empty() {
            return Err(Diagnostic::invalid("the script has no kernel, and a Vulkan module needs an entry point"));
        }
        let mut roots: Vec<Root> = defined.iter().map(|&(_, id)| Root::Function(0, id)).collect();
        roots.extend(module.globals().filter(|(_, global)| is_variable(global)).map(|(id, _)| Root::Variable(0, id)));
        let lowered = lanewise_lower::lower(&[module], &roots, &Host::Rsov.lowering(file))?;
        // Without typed pointers, only debug information has the sizes of cells that go by their address.
        let reflection =
            if module.typed_pointers { Reflection::default() } else { Reflection::read(module, &exports)? };
        let variables = lay_out_variables(module, &layout, &lowered.module)?;

        let mut kernels = Vec::new();
        for (&(kernel, id), &function) in defined.iter().zip(&lowered.functions) {
            let place = lowered.module.place(lowered.module.functions[function].span);
            let reflected = reflection.kernels.iter().find(|known| known.name == kernel.name);
            kernels.push(describe(module, &layout, kernel, id, function, reflected).map_err(|error| error.at(place))?);
        }
        let pointer = match layout.pointer_bits(0) {
            32 => Type::ptr32(Space::Generic),
            _ => Type::ptr64(Space::Generic),
        };
        let manner = Manner { pointer, is_parallel: true, is_relaxed: exports.is_relaxed(), reports_faults: false };
        let exported_names = exports.variables.iter().map(|(name, _)| name.clone()).collect();
        Ok(RsovScript { module: lowered.module, kernels, manner, variables, exported_names })
    }

    /// The back end's input. `functions` are those of the kernels, in order, with their allocations bound.
    pub fn with_functions(self, functions: Vec<Function>) -> lanewise_vulkan::Script {
        let RsovScript { mut module, kernels, variables, exported_names, .. } = self;
        let Variables { members, block_bytes, holders } = variables;
        let offset_of = |name: &String| {
            let member = members.iter().find(|member| module.globals[member.global].name == *name);
            member.map_or(-1, |member| member.offset.into())
        };
        let exported_offsets = exported_names.iter().map(offset_of).collect();
        let allocations = holders.iter().map(|holder| module.globals[holder.global].name.clone()).collect();
        // The back end takes any other variable as a constant, and no code reads these any more.
        for holder in &holders {
            module.globals[holder.global].read_only = true;
        }
        let kernel = |(LoweredKernel { params, returns, .. }, func)| ScriptKernel { func, params, returns };
        let kernels = kernels.into_iter().zip(functions).map(kernel).collect();
        lanewise_vulkan::Script { module, members, variable_bytes: block_bytes, exported_offsets, allocations, kernels }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use lanewise_vulkan::{Cell, ScriptParam};

    const SCRIPT: &str = r#"
target datalayout = "e-p:32:32-i64:64-v128:64:128-n32-S64"
target triple = "armv7-none-linux-gnueabi"
%struct.rs_allocation = type { i32* }
@flag = global i8 5, align 1
@table = common global %struct.rs_allocation zeroinitializer, align 4
@step = global i32 7, align 4
define void @init() { ret void }
define i32 @add(i32 %in, i32 %x) {
  %step = load i32, i32* @step
  %sum = add i32 %in, %step
  ret i32 %sum
}
!\23rs_export_var = !{!0, !1, !2}
!\23rs_export_foreach_name = !{!3, !4}
!\23rs_export_foreach = !{!5, !6}
!0 = !{!"flag", !"3"}
!1 = !{!"table", !"20"}
!2 = !{!"step", !"5"}
!3 = !{!"root"}
!4 = !{!"add"}
!5 = !{!"0"}
!6 = !{!"43"}
"#;

    fn lower(text: &str) -> Result<RsovScript> {
        RsovScript::lower(&lanewise_llvm_io::read(text.as_bytes())?, "test.ll")
    }

    #[test]
    fn numbers_lie_in_the_block_and_allocations_outside_it() {
        let script = lower(SCRIPT).unwrap();
        assert!(matches!(
            script.kernels[0].params[..],
            [ScriptParam::Input(Cell::Value(_)), ScriptParam::Coordinate(0)]
        ));
        let laid_out = script.with_functions(Vec::new());
        assert_eq!(laid_out.exported_offsets, [0, -1, 4]);
        assert_eq!(laid_out.variable_bytes, 8);
        assert_eq!(laid_out.allocations, ["table"]);
    }

    #[test]
    fn a_script_without_a_kernel_is_refused() {
        let error = lower(&SCRIPT.replace("define i32 @add", "define i32 @other")).err().unwrap();
        assert!(error.message().contains("no kernel"), "{error}");
    }
}
