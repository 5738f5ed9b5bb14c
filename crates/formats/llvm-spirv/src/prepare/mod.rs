//! Rewrites a module until each instruction is one of SPIR-V's. Those that LLVM lacks become calls of functions that
//! are listed in [`Operations`].

mod atomics;
mod friendly;
mod images;
mod instructions;
mod intel;
mod intrinsics;
mod legalize;
mod memory;
mod opencl;
mod private_constants;
mod promote;
mod truths;

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::{self as builtins, Scalar};
use lanewise_llvm::*;
use lanewise_spirv::grammar::{self, Entry};
use rustc_hash::FxHashMap;

use crate::enumerants::*;
use crate::quirks::Quirk;
use crate::{Options, Style};
pub use friendly::variable_name;

pub const UNTYPED_POINTERS: &str = "SPV_KHR_untyped_pointers";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Core,
    /// Of `OpenCL.std`.
    Extended,
    /// A load of a built-in variable.
    Variable,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operation {
    pub family: Family,
    /// In its family's table.
    number: u32,
    pub saturates: bool,
    pub rounding: Option<u32>,
}

impl Family {
    fn table(self) -> &'static grammar::Table {
        match self {
            Family::Core => grammar::opcodes(),
            Family::Extended => grammar::table("OpenCL.std"),
            Family::Variable => grammar::table("BuiltIn"),
        }
    }

    pub fn entry(self, name: &str) -> Option<&'static Entry> {
        let promoted = || self.table().named(name.strip_suffix("KHR").filter(|_| self == Family::Variable)?);
        self.table().named(name).or_else(promoted)
    }

    /// For a name that comes from the input, or is put together from parts of one.
    pub fn operation(self, name: &str) -> Option<Operation> {
        Some(Operation { family: self, number: self.entry(name)?.number, saturates: false, rounding: None })
    }
}

impl Operation {
    fn core(opcode: Spv) -> Operation {
        Operation { family: Family::Core, number: opcode as u32, saturates: false, rounding: None }
    }

    pub fn entry(self) -> &'static Entry {
        self.family.table().get(self.number).expect("operations come from the grammar")
    }

    pub fn opcode(self) -> Option<Spv> {
        Spv::from_u32(self.number).filter(|_| self.family == Family::Core)
    }
}

#[derive(Default)]
pub struct Operations {
    pub by_function: SecondaryMap<GlobalId, Option<Operation>>,
    declared: FxHashMap<(Operation, Type), GlobalId>,
    /// What OpenCL calls are known to be, by callee.
    signatures: FxHashMap<GlobalId, std::rc::Rc<builtins::Signature>>,
    /// The zeros that `memset` copies from, by length and value.
    fills: FxHashMap<(u64, u8), GlobalId>,
    /// The operands and types of casts that a use has looked through.
    bypassed: rustc_hash::FxHashSet<(Value, Type)>,
}

impl Operations {
    pub fn is_fill(&self, global: GlobalId) -> bool {
        self.fills.values().any(|&fill| fill == global)
    }
}

/// Builds in place of one instruction.
struct Rewriter<'r, 'b> {
    b: &'r mut Builder<'b>,
    operations: &'r mut Operations,
    options: &'r Options,
    layout: &'r DataLayout,
    /// The instruction that is being replaced.
    old: Instruction,
}

/// `None` where the call is not of the kind that was tried.
type Outcome = Result<Option<Value>>;

impl Rewriter<'_, '_> {
    fn has(&self, quirk: Quirk) -> bool {
        self.options.has(quirk)
    }

    fn emit(&mut self, operation: Operation, result: Type, arguments: &[Value]) -> Value {
        let parameters = arguments.iter().map(|&argument| self.b.type_of(argument)).collect();
        let (module, operations) = (&mut *self.b.module, &mut *self.operations);
        let signature = module.types.function(result, parameters);
        let callee = *operations.declared.entry((operation, signature)).or_insert_with(|| {
            let family = ["", "ocl_", "BuiltIn"][operation.family as usize];
            let name = format!("__spirv_{family}{}", lanewise_spirv::translator_name(operation.entry().name));
            let id = module.add_function(format!("_Z{}{name}", name.len()), signature);
            module.edit(id, |_, function| function.convention = CallingConvention::SPIR_FUNC);
            operations.by_function[id] = Some(operation);
            id
        });
        let call = self.b.call(callee, arguments);
        let is_float = self.b.module.types.float_kind(self.b.module.types.scalar(result)).is_some();
        self.b.flag(call, (self.old.flags & Flags::FAST).when(is_float))
    }

    fn core(&mut self, opcode: Spv, result: Type, arguments: &[Value]) -> Value {
        self.emit(Operation::core(opcode), result, arguments)
    }

    /// An instruction of `OpenCL.std` whose result is like its first operand.
    fn extended(&mut self, name: &str, arguments: &[Value]) -> Value {
        let operation = Family::Extended.operation(name).expect("OpenCL.std has this instruction");
        self.emit(operation, self.b.type_of(arguments[0]), arguments)
    }

    fn word(&mut self, value: i64) -> Value {
        self.b.int(Type::I32, value)
    }

    fn scope_word(&mut self, scope: Scope) -> Value {
        self.word(scope as i64)
    }

    fn types(&self) -> &Types {
        &self.b.module.types
    }

    fn size_type(&mut self) -> Type {
        self.b.module.types.int(self.layout.pointer_bits(0))
    }

    fn truth_like(&mut self, ty: Type) -> Type {
        self.b.module.types.shaped_like(ty, Type::I1)
    }

    fn lane_bits(&self, ty: Type) -> i64 {
        self.layout.bits(self.types(), self.types().scalar(ty)) as i64
    }

    fn is_float(&self, ty: Type) -> bool {
        self.types().float_kind(self.types().scalar(ty)).is_some()
    }

    /// A truth value as an integer of type `to`, in which true is `one`.
    fn widen_truth(&mut self, truth: Value, to: Type, one: i64) -> Value {
        if self.b.type_of(truth) == to {
            return truth;
        }
        let (zero, one) = (self.b.int(to, 0), self.b.int(to, one));
        self.b.select(truth, one, zero)
    }

    fn as_truth(&mut self, value: Value) -> Value {
        let ty = self.b.type_of(value);
        match self.b.module.as_int(value) {
            _ if self.types().scalar(ty) == Type::I1 => value,
            Some(known) => self.b.int(Type::I1, (known != 0).into()),
            None => self.b.compare_with(IntPredicate::Ne, value, 0),
        }
    }

    /// What a pointer was before a cast that changed only its pointee.
    fn before_cast(&mut self, pointer: Value) -> Value {
        let Some(Instruction { op: Op::Cast(CastOp::Bitcast), operands, ty, .. }) =
            pointer.as_inst().map(|inst| &self.b.function[inst])
        else {
            return pointer;
        };
        if self.b.type_of(operands[0]) == *ty {
            return pointer;
        }
        self.operations.bypassed.insert((operands[0], *ty));
        operands[0]
    }

    fn malformed(&self) -> Diagnostic {
        let name = self.b.module.callee_name(&self.old).unwrap_or("");
        Diagnostic::invalid(format!("the call of `{name:.100}` does not fit the built-in of that name"))
    }
}

/// The LLVM type for a type in a mangled name, where it says enough.
fn stated_type(module: &mut Module, ty: &builtins::Type) -> Option<Type> {
    let scalar = |module: &mut Module, scalar: Scalar| match scalar {
        Scalar::Half => Type::HALF,
        Scalar::Float => Type::FLOAT,
        Scalar::Double => Type::DOUBLE,
        _ => module.types.int(scalar.bits().max(8)),
    };
    match ty {
        builtins::Type::Scalar(own) => Some(scalar(module, *own)),
        builtins::Type::Vector(own, lanes) => {
            let lane = scalar(module, *own);
            Some(module.types.vector(lane, *lanes))
        }
        builtins::Type::Atomic(inner) => stated_type(module, inner),
        _ => Some(opencl_type(ty)?.as_target(&mut module.types)),
    }
}

fn opencl_type(ty: &builtins::Type) -> Option<OpenClType> {
    match ty {
        builtins::Type::Named(name) => OpenClType::of_opencl(
            &name
                .strip_prefix("ocl_")?
                .trim_end_matches("_t")
                .replace("clkevent", "clk_event")
                .replace("reserveid", "reserve_id"),
        ),
        builtins::Type::Pointer(pointer) => match &pointer.pointee {
            builtins::Type::Named(name) => {
                OpenClType::of_struct(&format!("spirv.{}", name.strip_prefix("__spirv_")?.replacen('_', ".", 1)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The struct that stands for `ty`, for modules that have plain pointers in its place.
fn opaque_struct(module: &mut Module, ty: OpenClType) -> Option<Type> {
    let pointer = ty.as_pointer(&mut module.types);
    module.types.pointee(pointer)
}

/// Untyped pointers will do unless some of them stand for images or the like.
fn type_pointers(module: &mut Module, may_stay_untyped: bool) -> Result<()> {
    let mut stated = Vec::new();
    for id in module.order.clone() {
        let count = module[id].as_function().map_or(0, |function| function.parameters.len());
        let described = module.metadata.attached(&module[id].attachments, "kernel_arg_base_type");
        let accesses = module.metadata.attached(&module[id].attachments, "kernel_arg_access_qual");
        for index in 0..described.map_or(0, |_| count) {
            let text = |list: Option<Md>| list.and_then(|list| module.metadata_str(list, index)).unwrap_or("");
            let access =
                crate::table::right(&[("write_only", "_wo"), ("read_write", "_rw")], text(accesses)).unwrap_or("");
            let opencl =
                text(described).strip_suffix("_t").and_then(|name| OpenClType::of_opencl(&format!("{name}{access}")));
            stated.extend(
                opencl.and_then(|opencl| opaque_struct(module, opencl)).map(|pointee| (id, index as u32, pointee)),
            );
        }
        if module[id].name == "__translate_sampler_initializer" {
            stated.extend(
                opaque_struct(module, OpenClType::Sampler).map(|pointee| (id, lanewise_llvm_io::RESULT, pointee)),
            );
        }
        let Some(signature) = builtins::demangle(module[id].name.as_str()) else { continue };
        // A result that is returned through a pointer is not in the name.
        let Some(first) = count.checked_sub(signature.params.len()).filter(|&extra| extra <= 1) else { continue };
        for (index, parameter) in (first as u32..).zip(&signature.params) {
            if let Some(opencl) = opencl_type(parameter) {
                stated.extend(opaque_struct(module, opencl).map(|pointee| (id, index, pointee)));
            } else if let builtins::Type::Pointer(pointer) = parameter {
                stated.extend(stated_type(module, &pointer.pointee).map(|pointee| (id, index, pointee)));
            }
        }
    }
    let stands_for_object = |&(id, index, pointee): &(GlobalId, u32, Type)| {
        let parameter = module[id].as_function().and_then(|function| function.parameters.get(index as usize));
        module.types.struct_name(pointee).is_some()
            && parameter.is_some_and(|parameter| module.types.is_pointer(parameter.ty))
    };
    if may_stay_untyped && !stated.iter().any(stands_for_object) {
        return Ok(());
    }
    lanewise_llvm_io::make_typed(module, &stated, true)
}

/// SPIR-V has no aliases, so functions use what those stand for.
fn resolve_aliases(module: &mut Module) {
    let aliases = module.globals().filter_map(|(_, global)| {
        if let GlobalKind::Alias(target) = global.kind { Some((global.address, target)) } else { None }
    });
    let targets: FxHashMap<Const, Const> = aliases.collect();
    for id in module.order.clone().into_iter().filter(|_| !targets.is_empty()) {
        module.edit(id, |_, function| {
            function.map_operands(|value| {
                value.as_const().and_then(|own| targets.get(&own)).map_or(value, |&target| target.into())
            })
        });
    }
}

fn has_effect(instruction: &Instruction) -> bool {
    !matches!(instruction.op, Op::Cast(_) | Op::GetElementPtr { .. })
}

/// Removes the casts and addresses that only led to built-in variables or to blocks' functions, the casts that were
/// looked through, and the declarations that have been replaced.
fn remove_leftovers(module: &mut Module, operations: &Operations, options: &Options) {
    let mut used: SecondaryMap<GlobalId, bool> = SecondaryMap::new();
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            let mut is_left_over: SecondaryMap<Inst, bool> = SecondaryMap::new();
            let is_replaced =
                |id: GlobalId| module[id].as_function().is_some() || friendly::variable_name(&module[id]).is_some();
            for (inst, instruction) in function.instructions().filter(|(_, instruction)| !has_effect(instruction)) {
                is_left_over[inst] = match instruction.operands[0] {
                    _ if operations.bypassed.contains(&(instruction.operands[0], instruction.ty)) => true,
                    Value::Inst(source) => is_left_over[source],
                    source => {
                        source.as_const().and_then(|source| module.global_behind(source)).is_some_and(is_replaced)
                    }
                };
            }
            for block in function.layout.iter().rev() {
                for &inst in function.blocks[*block].insts.iter().rev() {
                    if !is_left_over[inst] {
                        for operand in &function[inst].operands {
                            operand.as_inst().into_iter().for_each(|source| is_left_over[source] = false);
                            operand
                                .as_const()
                                .and_then(|source| module.global_behind(source))
                                .into_iter()
                                .for_each(|global| used[global] = true);
                        }
                    }
                }
            }
            function.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| !is_left_over[inst]));
        });
    }
    let is_builtin = |id, global: &Global| {
        global.name.starts_with("llvm.")
            || (global.name.starts_with("__spirv_")
                && (!options.has(Quirk::KeepsBuiltinVariables) || variable_name(global).is_none()))
            || operations.signatures.contains_key(&id)
            || global.name.starts_with("_Z")
    };
    module.retain_globals(|id, global| used[id] || !(global.is_declaration() && is_builtin(id, global)));
}

/// Fills in `options.style` if it is unset.
pub fn prepare(module: &mut Module, options: &mut Options) -> Result<Operations> {
    options.style.get_or_insert(Style::of_module(module));
    if module.data_layout.is_empty() && !module.triple.is_empty() && !module.triple.as_str().contains("64") {
        module.data_layout = "e-p:32:32-i64:64".into();
    }
    let (layout, mut operations) = (module.layout()?, Operations::default());
    resolve_aliases(module);
    if options.promotes.unwrap_or(options.has(Quirk::PromotesVariables)) {
        promote::promote_variables(module);
    }
    lanewise_llvm_io::expand_expressions_in_functions(module);
    if !module.typed_pointers {
        type_pointers(module, options.allows(UNTYPED_POINTERS))?;
        lanewise_llvm_io::expand_expressions_in_functions(module);
    }
    memory::expand_moves(module, &layout)?;
    truths::rewrite_truths(module, options)?;
    if !options.has(Quirk::KeepsOddTypes) {
        legalize::legalize(module, &layout, &mut operations, options)?;
    }
    let mut visit = |builder: &mut Builder, inst: Inst, calls: bool| {
        let old = &builder.function[inst];
        if if calls {
            !matches!(old.op, Op::Call(_) | Op::Load(_))
        } else {
            !instructions::needs_rewriting(builder, old)
        } {
            return Ok(Rewrite::Keep);
        }
        let mut rewriter =
            Rewriter { old: old.clone(), b: builder, operations: &mut operations, options, layout: &layout };
        let value = if calls { rewriter.call()? } else { rewriter.instruction()? };
        rewriter.finish(value)
    };
    module.rewrite(|builder, inst| visit(builder, inst, true))?;
    // Helper functions have been added by now, and what the first round built may need this one.
    module.rewrite(|builder, inst| visit(builder, inst, false))?;
    remove_leftovers(module, &operations, options);
    if !options.has(Quirk::KeepsPrivateGlobals) {
        private_constants::copy_into_functions(module, &layout);
    }
    Ok(operations)
}

impl Rewriter<'_, '_> {
    fn finish(&mut self, value: Option<Value>) -> Result<Rewrite> {
        match value {
            None => Ok(Rewrite::Keep),
            Some(_) if self.old.ty == Type::VOID => Ok(Rewrite::Remove),
            Some(value) if self.b.type_of(value) == self.old.ty => Ok(Rewrite::Replace(value)),
            Some(value) if self.types().is_pointer(self.old.ty) && self.types().is_pointer(self.b.type_of(value)) => {
                Ok(Rewrite::Replace(self.b.cast(CastOp::Bitcast, value, self.old.ty)))
            }
            Some(_) => Err(self.malformed()),
        }
    }

    fn call(&mut self) -> Outcome {
        if matches!(self.old.op, Op::Load(_)) {
            return if self.has(Quirk::KeepsBuiltinVariables) { Ok(None) } else { self.variable_load() };
        }
        let module = &*self.b.module;
        let Some(callee) = module.callee(&self.old).filter(|&id| module[id].is_declaration()) else { return Ok(None) };
        let (symbol, arguments) = (module[callee].name.clone(), Operands::from_slice(self.old.arguments()));
        if self.operations.by_function[callee].is_some() {
            return Ok(None);
        }
        if let Some(name) = symbol.as_str().strip_prefix("llvm.") {
            return self.intrinsic(name, &arguments);
        }
        let name = builtins::base_name(symbol.as_str());
        let is_plain_builtin = name.starts_with("__") || name == "printf";
        if !symbol.starts_with("_Z") && !is_plain_builtin {
            return Ok(None);
        }
        let unknown = || builtins::Signature { name: name.to_owned(), params: Vec::new() };
        let signature = self.operations.signatures.entry(callee);
        let signature =
            signature.or_insert_with(|| builtins::demangle(symbol.as_str()).unwrap_or_else(unknown).into()).clone();
        match name.strip_prefix("__spirv_") {
            Some(name) => self.friendly(name, &signature, &arguments),
            None => self.opencl(name, &signature, &arguments),
        }
    }
}

/// The module as the writer sees it, for `llvm-spirv -s`.
pub fn regularize(module: &mut Module, options: &Options) -> Result<()> {
    let mut options = options.clone();
    options.extensions.push((UNTYPED_POINTERS.to_owned(), true));
    let was_opaque = !module.typed_pointers;
    prepare(module, &mut options)?;
    if was_opaque && module.typed_pointers {
        lanewise_llvm_io::make_opaque(module);
    }

    let calls = module
        .functions()
        .flat_map(|(_, function)| function.instructions())
        .filter(|(_, own)| matches!(own.op, Op::Call(_)));
    let odd =
        calls.filter_map(|(_, call)| module.types.lanes(call.ty)).find(|lanes| !matches!(lanes, 2 | 3 | 4 | 8 | 16));
    if let Some(lanes) = odd.filter(|_| !options.allows("SPV_EXT_long_vector")) {
        return Err(crate::options::refusal(format!("Unsupported vector type with {lanes} elements")));
    }
    module.order.clone().into_iter().for_each(|id| module.edit(id, |_, function| function.make_names_unique()));
    lanewise_llvm_io::verify(module)
}
