//! Which functions can be called between object files. Only whole registers are passed as C passes them.

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::{GlobalId, Module, Type};
use lanewise_renderscript::ObjectKind;

use crate::DriverProcessor;

/// `None` if it is no function.
fn takes_only_words(module: &Module, id: GlobalId) -> Option<bool> {
    let types = &module.types;
    let attributes = &module.attributes[module[id].as_function()?.attributes];
    let signature = types.signature(module[id].value_type)?;
    // The 32-bit bitcode passes an object as its one word.
    let is_handle =
        |ty| types.is_aggregate(ty) && types.element_count(ty) == Some(1) && types.element(ty, 0) == Some(Type::I32);
    let is_word =
        |ty| types.is_pointer(ty) || is_handle(ty) || [Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE].contains(&ty);
    let is_in_memory = |index| ["byval", "sret"].iter().any(|name| attributes.parameter(index).has(name));
    let takes_well = signature.parameters.iter().enumerate().all(|(index, &ty)| is_word(ty) && !is_in_memory(index));
    let result = signature.result;
    let returns_well = result == Type::VOID || is_word(result) || types.int_bits(result).is_some_and(|bits| bits < 32);
    Some(!signature.variadic && takes_well && returns_well)
}

/// Whether a mangled name has a parameter that is an object, and not a pointer to one.
fn takes_an_object(name: &str) -> bool {
    ObjectKind::ALL.iter().any(|kind| {
        let mangled = format!("{}{}", kind.name().len(), kind.name());
        name.match_indices(&mangled).any(|(at, _)| !name[..at].ends_with(['P', 'K']))
    })
}

/// On x86-64 the driver takes objects on the stack, while the bitcode passes their addresses.
pub fn check_convention(modules: &[&Module], name: &str, processor: DriverProcessor) -> Result<()> {
    let is_plain = modules.iter().find_map(|module| takes_only_words(module, module.find(name)?)) == Some(true);
    if is_plain && (processor != DriverProcessor::X86_64 || !takes_an_object(name)) {
        return Ok(());
    }
    let error = Diagnostic::unsupported(format!("the way in which `{name}` takes its parameters or gives its result"));
    Err(error
        .help("only numbers of 32 or 64 bits and pointers pass between object files; -bclib can define a function"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(declaration: &str, name: &str, processor: DriverProcessor) -> bool {
        let module = lanewise_llvm_io::read(declaration.as_bytes()).unwrap();
        check_convention(&[&module], name, processor).is_ok()
    }

    #[test]
    fn only_whole_registers_pass() {
        let on_arm = |declaration| passes(declaration, "f", DriverProcessor::AArch64);
        assert!(on_arm("declare i8 @f(ptr, i32, double)"));
        assert!(!on_arm("declare void @f(i8)"));
        assert!(!on_arm("declare <4 x float> @f()"));
        assert!(!on_arm("declare void @f(ptr byval(i64))"));
        assert!(!on_arm("declare void @f(i32, ...)"));
    }

    #[test]
    fn on_x86_an_object_passes_only_by_a_pointer() {
        let named = |name, processor| passes(&format!("declare void @{name}(ptr)"), name, processor);
        assert!(named("_Z1f13rs_allocation", DriverProcessor::AArch64));
        assert!(!named("_Z1f13rs_allocation", DriverProcessor::X86_64));
        assert!(named("_Z1fP13rs_allocation", DriverProcessor::X86_64));
    }
}
