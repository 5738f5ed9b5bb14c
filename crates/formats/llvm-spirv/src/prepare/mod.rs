//! Rewrites a module until each instruction is one of SPIR-V's, so that the writer has nothing to decide.
//!
//! Takes any valid module. Leaves one in which the instructions that LLVM lacks are calls of the functions in
//! [`Operations`], and OpenCL's built-ins and LLVM's intrinsics are gone. [`prepare`] is the list of passes.

mod atomics;
mod constructors;
mod enqueue;
mod expand;
mod friendly;
mod groups;
mod images;
mod instructions;
mod intel;
mod intrinsics;
mod leftovers;
mod legalize;
mod memory;
mod opencl;
mod pointers;
mod private_constants;
mod promote;
mod samplers;
mod signatures;
mod truths;

use std::sync::LazyLock;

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
pub use legalize::has_odd_parts;
pub use pointers::{PIPE_STORAGE, pipe_storage};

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
    pub fn table(self) -> &'static grammar::Table {
        static TABLES: LazyLock<[&grammar::Table; 3]> =
            LazyLock::new(|| ["Op", "OpenCL.std", "BuiltIn"].map(grammar::table));
        TABLES[self as usize]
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

    /// What the first operand must point to, for the instructions that access memory through it.
    fn accessed_type(&self, opcode: Spv, result: Type, arguments: &[Value]) -> Option<Type> {
        Some(match opcode {
            Spv::AtomicFlagTestAndSet | Spv::AtomicFlagClear => Type::I32,
            Spv::AtomicStore => self.b.type_of(*arguments.last()?),
            Spv::GenericCastToPtrExplicit => self.types().pointee(result)?,
            Spv::Store => self.b.type_of(*arguments.get(1)?),
            _ if opcode == Spv::Load || opcode.is_atomic() => result,
            _ => return None,
        })
    }

    fn emit(&mut self, operation: Operation, result: Type, arguments: &[Value]) -> Value {
        let mut arguments = Operands::from_slice(arguments);
        let accessed = operation.opcode().and_then(|opcode| self.accessed_type(opcode, result, &arguments));
        if let Some((pointer, ty)) = arguments.first_mut().zip(accessed)
            && self.types().is_pointer(self.b.type_of(*pointer))
        {
            *pointer = self.b.pointing_to(*pointer, ty);
        }
        let parameters = arguments.iter().map(|&argument| self.b.type_of(argument)).collect();
        let module = &mut *self.b.module;
        let operations = &mut *self.operations;
        let signature = module.types.function(result, parameters);
        let callee = *operations.declared.entry((operation, signature)).or_insert_with(|| {
            let family = match operation.family {
                Family::Core => "",
                Family::Extended => "ocl_",
                Family::Variable => "BuiltIn",
            };
            let name = format!("__spirv_{family}{}", lanewise_spirv::translator_name(operation.entry().name));
            let id = module.add_function(format!("_Z{}{name}", name.len()), signature);
            module.edit(id, |_, function| function.convention = CallingConvention::SPIR_FUNC);
            operations.by_function[id] = Some(operation);
            id
        });
        let call = self.b.call(callee, &arguments);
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
        let zero = self.b.int(to, 0);
        let one = self.b.int(to, one);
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

/// Fills in `options.style` if it is unset.
pub fn prepare(module: &mut Module, options: &mut Options) -> Result<Operations> {
    options.style.get_or_insert(Style::of_module(module));
    if module.data_layout.is_empty() && !module.triple.is_empty() && !module.triple.as_str().contains("64") {
        module.data_layout = "e-p:32:32-i64:64".into();
    }
    let layout = module.layout()?;
    let mut operations = Operations::default();
    resolve_aliases(module);
    constructors::make_constructors_kernels(module, options)?;
    if options.promotes.unwrap_or(options.has(Quirk::PromotesVariables)) {
        promote::promote_variables(module);
    }
    lanewise_llvm_io::expand_expressions_in_functions(module);
    samplers::type_samplers(module)?;
    if options.has(Quirk::KeepsOddTypes) {
        expand::extend_saturations(module)?;
    } else {
        signatures::pass_odd_types_in_memory(module)?;
    }
    expand::expand_operations(module, &layout, options)?;
    if !module.typed_pointers {
        pointers::type_pointers(module, options)?;
        lanewise_llvm_io::expand_expressions_in_functions(module);
    }
    memory::expand_moves(module, &layout)?;
    truths::rewrite_truths(module)?;
    if !options.has(Quirk::KeepsOddTypes) {
        legalize::legalize(module, &layout, &mut operations, options)?;
    }
    let mut replace = |builder: &mut Builder, inst: Inst, rule: fn(&mut Rewriter) -> Outcome| {
        let old = builder.function[inst].clone();
        let mut rewriter = Rewriter { old, b: builder, operations: &mut operations, options, layout: &layout };
        let value = rule(&mut rewriter)?;
        rewriter.finish(value)
    };
    // One function goes through both rounds while it is in the cache. Helpers that are added meanwhile come last.
    let mut next = 0;
    while let Some(&id) = module.order.get(next) {
        next += 1;

        module.rewrite_function(id, &mut |builder, inst| match builder.function[inst].op {
            Op::Call(_) => replace(builder, inst, |rewriter| rewriter.call()),
            Op::Load(_) if !options.has(Quirk::KeepsBuiltinVariables) => {
                replace(builder, inst, |rewriter| rewriter.variable_load())
            }
            _ => Ok(Rewrite::Keep),
        })?;
        // What the first round has built may need this one.
        module.rewrite_function(id, &mut |builder, inst| {
            if !instructions::needs_rewriting(builder, &builder.function[inst]) {
                return Ok(Rewrite::Keep);
            }
            replace(builder, inst, |rewriter| rewriter.instruction())
        })?;
    }
    leftovers::remove_leftovers(module, &operations, options);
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
        let module = &*self.b.module;
        let Some(callee) = module.callee(&self.old).filter(|&id| module[id].is_declaration()) else { return Ok(None) };
        let symbol = module[callee].name.clone();
        let arguments = Operands::from_slice(self.old.arguments());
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
        .filter(|(_, own)| matches!(own.op, Op::Call(_) | Op::Cast(_)));
    let odd =
        calls.filter_map(|(_, call)| module.types.lanes(call.ty)).find(|lanes| !matches!(lanes, 2 | 3 | 4 | 8 | 16));
    if let Some(lanes) = odd.filter(|_| !options.allows("SPV_EXT_long_vector")) {
        return Err(crate::options::refusal(format!("Unsupported vector type with {lanes} elements")));
    }
    for id in module.order.clone() {
        module.edit(id, |_, function| function.make_names_unique());
    }
    lanewise_llvm_io::verify(module)
}
