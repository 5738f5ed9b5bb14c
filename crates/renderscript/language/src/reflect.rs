//! The types of what a script exports: exact from its source, else as far as the SDK's bitcode shows them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::{self as llvm, DataLayout, GlobalId, Module};

use crate::declared::{Declared, special_struct};
use crate::object_flow::{self, Flow};
use crate::{DataType, Exports, ForEach, Invokable, Kernel, KernelSignature as Signature, MAX_INPUTS, Member};
use crate::{ObjectKind, Reduce, Reduction, Reflection, Scalar, Struct, TypeKind, Variable};

const MAX_DEPTH: u32 = 8;
/// What the SDK calls the function that unpacks an invokable's arguments, before its name.
pub const HELPER_PREFIX: &str = ".helper_";

struct Reader<'a> {
    module: &'a Module,
    layout: DataLayout,
    has_exact_types: bool,
    declared: Declared,
    flow: OnceCell<Flow<'a>>,
}

/// What a type's name or number in the export metadata says of its scalars, or of an object.
fn hinted(hint: &str) -> Option<TypeKind> {
    use Scalar::*;
    let scalars = [Half, Float, Double, Char, Short, Int, Long, UChar, UShort, UInt, ULong, Bool];
    match hint.parse::<usize>() {
        Ok(number @ 18..) => ObjectKind::ALL.get(number - 18).copied().map(TypeKind::Object),
        Ok(number) => scalars.get(number).map(|&scalar| TypeKind::Number(scalar, 1)),
        _ => Scalar::with_components(hint).map(|(scalar, n)| TypeKind::Number(scalar, n)).or(special_struct(hint)),
    }
}

fn pointee(ty: DataType) -> DataType {
    if let TypeKind::Pointer(inner) = ty.kind { *inner } else { DataType::VOID }
}

impl<'a> Reader<'a> {
    fn defined(&self, name: &str) -> Result<GlobalId> {
        let found = self.module.find(name).filter(|&id| !self.module[id].is_declaration());
        found.ok_or_else(|| Diagnostic::invalid(format!("the script exports `{name}`, but does not define it")))
    }

    fn ty(&self, ty: llvm::Type, hint: &str, depth: u32) -> DataType {
        let types = &self.module.types;
        let inner = |ty, hint| Box::new(self.ty(ty, hint, depth + 1));
        let components = types.lanes(ty).unwrap_or(1);
        let kind = match (&types[types.scalar(ty)], hinted(hint)) {
            _ if depth > MAX_DEPTH || components > 4 => None,
            (llvm::TypeKind::Void | llvm::TypeKind::Function(_), _) => return DataType::VOID,
            (llvm::TypeKind::Int(1), _) | (llvm::TypeKind::Int(8), Some(TypeKind::Number(Scalar::Bool, _))) => {
                Some(TypeKind::Number(Scalar::Bool, components))
            }
            (&llvm::TypeKind::Int(bits), hint) => {
                let signed = if let Some(TypeKind::Number(scalar, _)) = hint { scalar.is_signed() } else { bits > 8 };
                Scalar::integer(bits, signed).map(|scalar| TypeKind::Number(scalar, components))
            }
            (llvm::TypeKind::Float(kind), _) => {
                Scalar::from_name(kind.keyword()).map(|scalar| TypeKind::Number(scalar, components))
            }
            (llvm::TypeKind::Pointer { pointee, .. }, _) => Some(TypeKind::Pointer(match pointee {
                Some(pointee) if depth == 0 => inner(*pointee, hint.trim_start_matches('*')),
                _ => DataType::VOID.into(),
            })),
            (&llvm::TypeKind::Array { element, count }, _) => Some(TypeKind::Array(inner(element, hint), count as u32)),
            (llvm::TypeKind::Struct(_), Some(object @ TypeKind::Object(_))) => Some(object),
            (llvm::TypeKind::Struct(body), _) if !body.opaque => Some(self.members(ty, &body.fields, depth)),
            _ => None,
        };
        DataType { kind: kind.unwrap_or(TypeKind::Opaque), bytes: self.layout.size(types, ty) as u32 }
    }

    fn members(&self, ty: llvm::Type, fields: &[llvm::Type], depth: u32) -> TypeKind {
        let name = self.module.types.struct_name(ty).and_then(|name| name.split('.').nth(1)).unwrap_or("");
        let listed = Some(self.module.metadata.named(&format!("%{name}"))).filter(|list| list.len() == fields.len());
        let member = |(index, &field): (usize, &llvm::Type)| {
            let fact = |column| self.module.metadata_str(listed?[index], column);
            Member {
                name: fact(0).map_or(index.to_string(), str::to_owned),
                offset: self.layout.offset(&self.module.types, ty, index as u64) as u32,
                ty: self.ty(field, fact(1).unwrap_or(""), depth + 1),
            }
        };
        let members = || fields.iter().enumerate().map(member).collect();
        special_struct(name)
            .unwrap_or_else(|| TypeKind::Struct(Arc::new(Struct { name: name.into(), members: members() })))
    }

    /// The result and the parameters, with their names if those are known.
    fn function(&self, name: &str) -> Result<(DataType, Vec<(String, DataType)>)> {
        let id = self.defined(name)?;
        if let Some(prototype) = self.declared.functions.get(name) {
            return Ok((prototype.result.clone(), prototype.parameters.clone()));
        }
        let signature = self.module.types.signature(self.module[id].value_type).zip(self.module[id].as_function());
        let (signature, function) = signature.ok_or_else(|| Diagnostic::invalid(format!("`{name}` is no function")))?;
        let parameters = function.parameters.iter().map(|one| (one.name.to_string(), self.ty(one.ty, "", 0)));
        Ok((self.ty(signature.result, "", 0), parameters.collect()))
    }

    /// The types of the parameters from `first` on that are not special. A large cell may be passed by its address.
    fn cells(&self, kernel: &Kernel, first: usize) -> Result<(DataType, Vec<DataType>)> {
        let (result, parameters) = self.function(&kernel.name)?;
        let end = parameters.len().checked_sub(kernel.signature.specials().count());
        let cells = end.and_then(|end| parameters.get(first..end)).ok_or_else(|| misfit(&kernel.name))?;
        let is_old_style = first == 0 && !kernel.signature.has(Signature::BY_VALUE);
        let cell = |(_, ty): &(String, DataType)| match &ty.kind {
            // In bitcode, `void *` is a pointer to bytes.
            TypeKind::Pointer(inner) if !self.has_exact_types && inner.bytes == 1 && is_old_style => DataType::VOID,
            TypeKind::Pointer(inner) => (**inner).clone(),
            _ => ty.clone(),
        };
        Ok((result, cells.iter().map(cell).collect()))
    }

    fn kernel(&self, kernel: &Kernel, slot: u32) -> Result<ForEach> {
        let (result, mut inputs) = self.cells(kernel, 0)?;
        let signature = kernel.signature;
        let user_data = signature.has(Signature::USER_DATA).then(|| inputs.pop()).flatten();
        let output = match signature.has(Signature::OUTPUT) {
            false => None,
            true if result.bytes > 0 => Some(result),
            true if inputs.is_empty() => return Err(misfit(&kernel.name)),
            true => Some(inputs.remove(if signature.has(Signature::BY_VALUE) { 0 } else { inputs.len() - 1 })),
        };
        if inputs.len() > MAX_INPUTS || inputs.is_empty() == signature.has(Signature::INPUT) {
            return Err(misfit(&kernel.name));
        }
        Ok(ForEach { name: kernel.name.clone(), slot, signature, inputs, output, user_data })
    }

    fn invokable(&self, exported: &str) -> Result<Invokable> {
        let (_, parameters) = self.function(exported)?;
        let Some(name) = exported.strip_prefix(HELPER_PREFIX) else {
            let mut end = 0u32;
            let member = |(name, ty): (String, DataType)| {
                let offset = end.next_multiple_of(ty.bytes.clamp(1, 32).next_power_of_two());
                end = offset.saturating_add(ty.bytes).min(1 << 30);
                Member { name, offset, ty }
            };
            return Ok(Invokable { name: exported.into(), parameters: parameters.into_iter().map(member).collect() });
        };
        let Some(TypeKind::Struct(body)) = parameters.into_iter().next().map(|(_, ty)| pointee(ty).kind) else {
            return Err(misfit(exported));
        };
        let mut parameters = body.members.clone();
        self.recover_parameters(name, &mut parameters);
        Ok(Invokable { name: name.into(), parameters })
    }

    /// A helper's struct has no names, and may not say what is an object. The function that it calls knows more.
    fn recover_parameters(&self, name: &str, members: &mut [Member]) {
        let Some((id, function)) = self.module.find(name).and_then(|id| Some((id, self.module[id].as_function()?)))
        else {
            return;
        };
        if function.parameters.len() != members.len() {
            return;
        }
        for ((member, parameter), index) in members.iter_mut().zip(&function.parameters).zip(0..) {
            if let Some(own) = parameter.name.as_str().split('.').next().filter(|own| !own.is_empty()) {
                member.name = own.into();
            }
            if matches!(member.ty.kind, TypeKind::Array(_, 1))
                && member.ty.bytes == 4
                && let Some(object) = self.flow().kind_of(object_flow::parameter(id, index as usize))
            {
                member.ty.kind = object;
            }
        }
    }

    fn reduction(&self, parts: &Reduction) -> Result<Reduce> {
        for (name, count) in [(&parts.initializer, 1), (&parts.combiner, 2), (&parts.out_converter, 2)] {
            let Some(name) = name else { continue };
            let (_, parameters) = self.function(name)?;
            if parameters.len() != count || !parameters.iter().all(|(_, ty)| matches!(ty.kind, TypeKind::Pointer(_))) {
                return Err(Diagnostic::invalid(format!("in `{}`, `{name}` must take {count} pointers", parts.name)));
            }
        }
        let (_, inputs) = self.cells(&parts.accumulator, 1)?;
        if !(1..=MAX_INPUTS).contains(&inputs.len()) {
            return Err(misfit(&parts.accumulator.name));
        }
        let (_, mut last) = self.function(parts.out_converter.as_ref().unwrap_or(&parts.accumulator.name))?;
        Ok(Reduce { name: parts.name.clone(), inputs, result: pointee(last.swap_remove(0).1), parts: parts.clone() })
    }

    fn flow(&self) -> &Flow<'a> {
        self.flow.get_or_init(|| Flow::new(self.module))
    }

    fn cell_types(&self, reflection: &Reflection) -> BTreeMap<(String, String), DataType> {
        let mut inputs: Vec<&DataType> = reflection.kernels.iter().flat_map(|kernel| &kernel.inputs).collect();
        inputs.dedup();
        let launched = inputs.first().copied().filter(|_| inputs.len() == 1 && self.has_exact_types);
        let variables = reflection
            .variables
            .iter()
            .filter_map(|Variable { name, ty, .. }| Some((name, name, ty, (self.module.find(name)?, None))));
        // Bitcode wraps an invokable in a helper that takes one struct.
        let invokables = reflection.invokables.iter().filter(|_| self.has_exact_types);
        let parameters = invokables.flat_map(|Invokable { name, parameters, .. }| {
            parameters.iter().enumerate().filter_map(move |(index, member)| {
                Some((name, &member.name, &member.ty, object_flow::parameter(self.module.find(name)?, index)))
            })
        });
        (variables.chain(parameters))
            .filter(|(_, _, ty, _)| ty.kind == TypeKind::Object(ObjectKind::Allocation))
            .filter_map(|(owner, name, _, holder)| {
                Some(((owner.clone(), name.clone()), self.flow().cells_of(holder, launched)?))
            })
            .collect()
    }

    fn variable(&self, (name, hint): &(String, String)) -> Result<Variable> {
        let id = self.defined(name)?;
        let variable = self.module[id].as_variable().ok_or_else(|| misfit(name))?;
        let plain = self.ty(self.module[id].value_type, hint, 0);
        let exact = self.declared.variables.get(name).filter(|ty| ty.bytes <= plain.bytes).cloned();
        Ok(Variable { name: name.clone(), ty: exact.unwrap_or(plain), offset: 0, is_const: variable.is_constant })
    }
}

fn misfit(name: &str) -> Diagnostic {
    Diagnostic::invalid(format!("the type of `{name}` does not fit what the script exports it as"))
}

impl Reflection {
    /// Leaves the state block and the variables' offsets to the compiler.
    pub fn read(module: &Module, exports: &Exports) -> Result<Reflection> {
        let declared = Declared::read(module)?;
        let has_exact_types = declared.is_some();
        let declared = declared.unwrap_or_default();
        let reader = Reader { module, layout: module.layout()?, has_exact_types, declared, flow: OnceCell::new() };
        let kernels = exports.kernels.iter().zip(0..).filter(|(kernel, _)| kernel.signature.0 != 0);
        let mut reflection = Reflection {
            cell_types: BTreeMap::new(),
            java_package: exports.pragmas.iter().rfind(|x| x.0 == "java_package_name").map(|x| x.1.clone()),
            is_relaxed: exports.is_relaxed(),
            has_exact_types,
            pointer_bytes: reader.layout.pointer_bits(0) / 8,
            variables: exports.variables.iter().map(|variable| reader.variable(variable)).collect::<Result<_>>()?,
            kernels: kernels.map(|(kernel, slot)| reader.kernel(kernel, slot)).collect::<Result<_>>()?,
            invokables: exports.invokables.iter().map(|name| reader.invokable(name)).collect::<Result<_>>()?,
            reductions: exports.reductions.iter().map(|parts| reader.reduction(parts)).collect::<Result<_>>()?,
            has_init: reader.function("init").is_ok_and(|(_, parameters)| parameters.is_empty()),
            state: Vec::new(),
        };
        reflection.cell_types = reader.cell_types(&reflection);
        Ok(reflection)
    }
}
