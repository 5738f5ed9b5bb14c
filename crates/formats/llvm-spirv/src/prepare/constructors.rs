//! `llvm.global_ctors` and `llvm.global_dtors`, as kernels with the modes `Initializer` and `Finalizer`.

use super::*;
use crate::options::refusal;
use crate::table::CONSTRUCTOR_LISTS;

pub fn make_constructors_kernels(module: &mut Module, options: &Options) -> Result<()> {
    for (list, mode) in CONSTRUCTOR_LISTS {
        let initializers = module.find(list).into_iter().flat_map(|list| module[list].constants());
        let entries = initializers.flat_map(|list| module.constants[list].operands());
        let with_priority = |&entry: &Const| match module.constants[entry].operands() {
            &[priority, function, ..] => Some((module.constants.as_int(priority)?, module.global_behind(function)?)),
            _ => None,
        };
        let mut functions: Vec<(u64, GlobalId)> = entries.filter_map(with_priority).collect();
        if functions.is_empty() {
            continue;
        }
        if options.minor_limit() < 1 {
            return Err(refusal("Feature requires SPIR-V 1.1 or greater: Initializer/Finalizer Execution Mode"));
        }
        functions.sort_by_key(|&(priority, _)| priority);
        if mode == ExecutionMode::Finalizer {
            functions.reverse();
        }
        let is_kernel =
            |id: GlobalId| module[id].as_function().is_some_and(|own| own.convention == CallingConvention::SPIR_KERNEL);
        let kernel = match functions[..] {
            [(_, only)] if is_kernel(only) => only,
            // SPIR-V does not order several such kernels.
            _ => kernel_that_calls(module, &list["llvm.".len()..], &functions),
        };
        let number = module.int(Type::I32, mode as i64);
        let parts = [module[kernel].address, number].map(|constant| module.metadata.value(constant));
        let mode = module.metadata.tuple(parts);
        module.metadata.named_mut("spirv.ExecutionMode").push(mode);
    }
    Ok(())
}

fn kernel_that_calls(module: &mut Module, name: &str, functions: &[(u64, GlobalId)]) -> GlobalId {
    let signature = module.types.function(Type::VOID, Vec::new());
    let id = module.add_function(name, signature);
    module.edit(id, |module, kernel| {
        kernel.convention = CallingConvention::SPIR_KERNEL;
        let entry = kernel.append_block("");
        let builder = &mut Builder::new(module, kernel, entry);
        for &(_, function) in functions {
            builder.call(function, &[]);
        }
        builder.op(Op::Ret, &[]);
    });
    id
}
