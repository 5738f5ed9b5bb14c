//! Builds the `llvm::Module` of a checked program, with opaque pointers, in the plain form of an unoptimised compiler.
//!
//! It starts from the functions and variables that must be there, and adds the others as they are used. Variables live
//! in memory, and branches on constants are left out.

mod calls;
mod data;
mod expressions;
mod function;
mod initializers;
mod kernels;
mod lines;
mod operations;
mod places;
mod statements;
mod types;

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_builtins as builtins;
use lanewise_llvm::{
    self as llvm, Align, CallingConvention, Const, GlobalId, GlobalKind, Linkage, Module, UnnamedAddress,
};
use rustc_hash::FxHashMap;

use self::lines::Lines;
use self::types::RecordShape;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::*;
use crate::types::{RecordId, Space, Ty};
use crate::{Dialect, Keep, Unit};

const SPIR_TRIPLE: &str = "spir64-unknown-unknown";
const SPIR_LAYOUT: &str = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";
/// Scripts are laid out and call one another as on this target: vectors pass unchanged, and `long` has 64 bits.
pub const SCRIPT_TRIPLE: &str = "wasm64";
const SCRIPT_LAYOUT: &str = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128";

/// Which copy of a function is meant. SPIR-V lets nothing call an entry point, so a kernel that is called has two.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Named,
    Callable,
}

enum Job {
    Function(FunctionId, Form),
    Variable(VariableId),
}

struct Emitter<'a> {
    unit: &'a Unit,
    program: &'a Program,
    module: Module,
    layout: llvm::DataLayout,
    lines: Lines,
    records: SecondaryMap<RecordId, Option<Rc<RecordShape>>>,
    functions: FxHashMap<(FunctionId, Form), GlobalId>,
    variables: FxHashMap<VariableId, GlobalId>,
    strings: FxHashMap<Const, GlobalId>,
    /// What has been declared, and is yet to be defined.
    jobs: VecDeque<Job>,
    constants_made: u64,
    /// The first error. Work goes on after it, and the module is thrown away.
    error: Option<(Position, Diagnostic)>,
}

pub fn emit(unit: &Unit, also: &[Item]) -> Result<Module> {
    let mut module = Module::default();
    let (triple, layout) = match unit.dialect {
        Dialect::OpenCl => (SPIR_TRIPLE, SPIR_LAYOUT),
        Dialect::RenderScript => (SCRIPT_TRIPLE, SCRIPT_LAYOUT),
    };
    module.triple = triple.into();
    module.data_layout = layout.into();
    module.source_filename = (*unit.sources.file(0).name).into();
    let mut emitter = Emitter {
        unit,
        program: &unit.program,
        layout: module.layout()?,
        lines: Lines::new(&mut module, unit),
        module,
        records: SecondaryMap::new(),
        functions: FxHashMap::default(),
        variables: FxHashMap::default(),
        strings: FxHashMap::default(),
        jobs: VecDeque::new(),
        constants_made: 0,
        error: None,
    };
    for &item in unit.program.items.iter().filter(|&&item| is_kept(unit, item)).chain(also) {
        match item {
            Item::Function(id) => emitter.function(id, Form::Named),
            Item::Variable(id) => emitter.variable(id),
        };
    }
    while let Some(job) = emitter.jobs.pop_front() {
        match job {
            Job::Function(id, form) => emitter.define_function(id, form),
            Job::Variable(id) => emitter.define_variable(id),
        }
    }
    emitter.state_version();
    match emitter.error {
        Some((at, error)) => Err(unit.located(at, error)),
        None => Ok(emitter.module),
    }
}

impl Function {
    /// C99's `inline` definitions are for their own file only.
    fn is_local(&self) -> bool {
        self.traits.contains(Traits::STATIC)
            || (self.body.is_some() && !self.traits.intersects(Traits::EXPORTED | Traits::KERNEL))
    }
}

fn is_kept(unit: &Unit, item: Item) -> bool {
    let keeps_all = unit.options.keep == Keep::External;
    match item {
        Item::Function(id) => {
            let function = &unit.program.functions[id];
            function.body.is_some() && (function.traits.contains(Traits::KERNEL) || (keeps_all && !function.is_local()))
        }
        Item::Variable(id) => {
            let variable = &unit.program.variables[id];
            // A sampler's uses have become its bits, and it needs no memory.
            let is_sampler = unit.program.types.is_sampler(variable.ty);
            keeps_all && variable.is_defined && variable.storage == Storage::External && !is_sampler
        }
    }
}

impl Unit {
    /// What the module calls a function.
    pub fn symbol_of(&self, function: &Function) -> String {
        let name = self.name(function.name).to_owned();
        let types = &self.program.types;
        let is_entry = function.traits.contains(Traits::KERNEL) && self.dialect == Dialect::OpenCl;
        match types.signature(function.ty) {
            Some(signature) if function.traits.contains(Traits::OVERLOADABLE) && !is_entry => {
                let params = signature.parameters.iter().map(|&ty| types.mangled(ty, &self.names)).collect();
                builtins::mangle(&builtins::Signature { name, params })
            }
            _ => name,
        }
    }
}

impl Emitter<'_> {
    fn is_opencl(&self) -> bool {
        self.unit.dialect == Dialect::OpenCl
    }

    fn fail(&mut self, at: Position, error: Diagnostic) {
        self.error.get_or_insert((at, error));
    }

    fn plain_convention(&self) -> CallingConvention {
        if self.is_opencl() { CallingConvention::SPIR_FUNC } else { CallingConvention::C }
    }

    fn function(&mut self, id: FunctionId, form: Form) -> GlobalId {
        let function = &self.program.functions[id];
        let is_kernel = function.traits.contains(Traits::KERNEL) && self.is_opencl();
        let form = if is_kernel && function.body.is_some() { form } else { Form::Named };
        if let Some(&known) = self.functions.get(&(id, form)) {
            return known;
        }
        let name = self.unit.symbol_of(function) + if form == Form::Callable { ".body" } else { "" };
        let (signature, mut attributes) = self.interface(function.ty);
        let is_entry = is_kernel && form == Form::Named;
        // The source may declare or define a built-in function after a call has chosen the library's.
        let global = match self.module.find(&name) {
            Some(other) if self.module[other].value_type == signature => other,
            other => {
                if other.is_some() {
                    self.fail(function.at, Diagnostic::invalid(format!("two functions have the symbol `{name}`")));
                }
                self.module.add_function(name, signature)
            }
        };
        attributes.function = self.function_attributes(function.traits, is_entry);
        let attributes = self.module.attributes.intern(attributes);
        let convention = if is_entry { CallingConvention::SPIR_KERNEL } else { self.plain_convention() };
        let declaration = self.module[global].as_function_mut().expect("it has a function's type");
        declaration.attributes = attributes;
        declaration.convention = convention;
        if function.body.is_some() {
            self.module[global].linkage = match function.traits.contains(Traits::WEAK) {
                _ if function.is_local() || form == Form::Callable => Linkage::Internal,
                true => Linkage::Weak,
                false => Linkage::External,
            };
            self.jobs.push_back(Job::Function(id, form));
        }
        self.functions.insert((id, form), global);
        global
    }

    fn function_attributes(&self, traits: Traits, is_entry: bool) -> llvm::AttributeSet {
        let flags = [
            ("alwaysinline", traits & (Traits::ALWAYS_INLINE | Traits::NO_INLINE) == Traits::ALWAYS_INLINE),
            ("convergent", self.is_opencl()),
            ("noinline", traits.contains(Traits::NO_INLINE)),
            ("nounwind", true),
        ];
        let mut set: Vec<_> =
            flags.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| llvm::Attribute::Flag(name)).collect();
        if is_entry && self.unit.options.standard < 200 {
            set.push(llvm::Attribute::String("uniform-work-group-size".into(), "true".into()));
        }
        llvm::AttributeSet(set)
    }

    fn variable_align(&self, variable: &Variable) -> u64 {
        self.program.types.align(variable.ty).max(variable.align.bytes().unwrap_or(1))
    }

    /// One that is not automatic.
    fn variable(&mut self, id: VariableId) -> GlobalId {
        if let Some(&known) = self.variables.get(&id) {
            return known;
        }
        let variable = &self.program.variables[id];
        let own_name = if variable.name == Symbol::EMPTY { ".literal" } else { self.unit.name(variable.name) };
        let name = match variable.storage {
            Storage::Within(function) => {
                format!("{}.{own_name}", self.unit.name(self.program.functions[function].name))
            }
            _ => own_name.to_owned(),
        };
        let ty = self.memory_type(variable.ty);
        let is_constant = variable.ty.is_read_only() && !variable.ty.is_volatile() && variable.ty.space != Space::Local;
        let kind = GlobalKind::Variable(llvm::Variable { is_constant, ..Default::default() });
        let global = self.module.add_global(name, ty, variable.ty.space.number(), kind);
        self.module[global].align = Align::from_bytes(self.variable_align(variable));
        if variable.is_defined {
            self.module[global].linkage = match variable.storage {
                Storage::External if variable.is_weak => Linkage::Weak,
                Storage::External => Linkage::External,
                _ => Linkage::Internal,
            };
            self.jobs.push_back(Job::Variable(id));
        }
        self.variables.insert(id, global);
        global
    }

    fn define_variable(&mut self, id: VariableId) {
        let variable = &self.program.variables[id];
        let global = self.variables[&id];
        let ty = self.module[global].value_type;
        let value = match &variable.data {
            Some(data) => self.constant(variable.ty, data, variable.at),
            None if variable.ty.space == Space::Local => self.module.undef(ty),
            None => self.module.zero(ty),
        };
        if self.program.types.size(variable.ty).is_none() {
            self.fail(variable.at, Diagnostic::invalid("this array is never given a length"));
        }
        self.module[global].value_type = self.module.constants.ty(value);
        if let GlobalKind::Variable(variable) = &mut self.module[global].kind {
            variable.initializer = Some(value);
        }
    }

    /// Memory that holds `value` and that nothing else names.
    fn private_constant(&mut self, name: &str, value: Const, align: u64) -> GlobalId {
        let space = if self.is_opencl() { Space::Constant } else { Space::Private };
        let variable = llvm::Variable { initializer: Some(value), is_constant: true, ..Default::default() };
        let global = self.module.add_global(
            name,
            self.module.constants.ty(value),
            space.number(),
            GlobalKind::Variable(variable),
        );
        self.module[global].linkage = Linkage::Private;
        self.module[global].unnamed_address = UnnamedAddress::Global;
        self.module[global].align = Align::from_bytes(align);
        global
    }

    fn string(&mut self, id: StringId) -> Const {
        let (scalar, units) = &self.program.strings[id];
        let element = self.memory_type(Ty::of(*scalar));
        let ty = self.module.types.array(element, units.len() as u64);
        let elements = units.iter().map(|&unit| self.module.int(element, unit.into())).collect();
        let value = self.module.aggregate(ty, elements);
        let global =
            self.strings.get(&value).copied().unwrap_or_else(|| self.private_constant(".str", value, scalar.bytes()));
        self.strings.insert(value, global);
        self.module[global].address
    }
}
