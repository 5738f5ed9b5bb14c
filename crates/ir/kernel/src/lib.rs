//! A kernel alone in its module, as devices take it, and the passes that change or read its interface.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod bounds;
mod generic;
mod images;
mod partial_groups;
mod pointer_size;
mod usage;
mod variables;

use std::hash::{Hash, Hasher};

use lanewise_kir::{self as kir, Argument, ArgumentKind, Cfg, EntityRef, FuncId, Function, GlobalId, Interface, Op};
use lanewise_kir::{Param, Space, Type, Value};
use rustc_hash::FxHashMap;

pub use bounds::{Bounds, FAULT_BUFFER_BYTES};
pub use images::ImageFact;
pub use partial_groups::{Part, parts_of};
pub use pointer_size::use_64_bit_pointers;
pub use usage::Usage;
pub use variables::{Variables, name_variables_apart};

/// How much the optimiser does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Optimization {
    /// The least that a back end needs, for `-O0` and `-cl-opt-disable`.
    Minimal,
    #[default]
    Full,
}

/// A kernel as the first function of a module that has only what it uses. Its calls are inlined, but for those that
/// [`lanewise_opt::CallKeeper`] has kept for the CPU.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub module: kir::Module,
    pub interface: Interface,
    /// What a device is to do when it compiles the kernel.
    pub optimization: Optimization,
    /// A hash of the source's text, or zero. Any edit is then a new kernel to a cache, as programs that time builds expect.
    pub text_hash: u64,
    /// The accesses whose failure is reported.
    sites: Vec<bounds::Site>,
}

/// Of all that decides its code.
impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.module, &self.interface.params, self.optimization, self.text_hash).hash(state);
    }
}

impl Kernel {
    /// The kernel is the only function of `module`.
    pub fn new(module: kir::Module, interface: Interface, optimization: Optimization) -> Kernel {
        Kernel { module, interface, optimization, text_hash: 0, sites: Vec::new() }
    }

    /// `func` takes copies of the globals and the functions that it reaches in `whole`.
    pub fn isolate(
        mut func: Function,
        whole: &kir::Module,
        interface: Interface,
        optimization: Optimization,
    ) -> Kernel {
        let mut module = kir::Module { files: whole.files.clone(), ..Default::default() };
        take_globals(&mut func, whole, &mut module);
        let function = module.functions.push(func);
        take_callees(whole, &mut module);
        Kernel::new(module, Interface { function, ..interface }, optimization)
    }

    pub fn function(&self) -> &Function {
        &self.module.functions[FuncId::new(0)]
    }

    /// A copy whose function has been through `passes`.
    pub fn changed(&self, passes: impl FnOnce(&mut Function, &kir::Module)) -> Kernel {
        let mut func = self.function().clone();
        passes(&mut func, &self.module);
        let changed = Kernel::isolate(func, &self.module, self.interface.clone(), self.optimization);
        Kernel { text_hash: self.text_hash, sites: self.sites.clone(), ..changed }
    }

    /// Whether it may reach global memory through a pointer that is not made from one of its arguments or variables.
    /// Optimise it first: a pointer that is read from a private variable counts too.
    pub fn finds_pointers(&self) -> bool {
        let func = self.function();
        let is_in_value =
            |(param, &value): (&Param, _)| matches!(param, Param::Field { .. }) && may_be_global(func.ty(value));
        self.interface.params.iter().zip(func.params()).any(is_in_value)
            || self.module.functions.values().any(makes_pointers)
    }

    /// One that the run time passes after the source's. Gives its index.
    fn add_argument(&mut self, name: &str, kind: ArgumentKind, size: u64) -> usize {
        let [type_name, base_type_name, qualifiers] = [(); 3].map(|()| String::new());
        let argument = Argument { name: name.into(), type_name, base_type_name, qualifiers, kind, size, align: 8 };
        self.interface.arguments.push(argument);
        self.interface.arguments.len() - 1
    }

    /// It goes to [`Kernel::argument_param_count`].
    fn add_param(&mut self, param: Param, ty: Type) -> Value {
        let place = self.argument_param_count();
        self.interface.params.insert(place, param);
        let func = &mut self.module.functions[self.interface.function];
        let value = func.add_param(Function::ENTRY, ty);
        func.blocks[Function::ENTRY].params[place..].rotate_right(1);
        func.param_attributes[place..].rotate_right(1);
        value
    }

    /// The parameters that hold arguments come before those that the compiler adds.
    pub fn argument_param_count(&self) -> usize {
        let holds_argument = |param: &&Param| matches!(param, Param::Field { .. } | Param::Pointer { .. });
        self.interface.params.iter().take_while(holds_argument).count()
    }
}

fn may_be_global(ty: Type) -> bool {
    matches!(ty.space(), Some(Space::Global | Space::Constant | Space::Generic))
}

/// Whether it reads a pointer from memory, or makes one of an integer.
fn makes_pointers(func: &Function) -> bool {
    let is_global = |value| may_be_global(func.ty(value));
    func.insts_in(&Cfg::new(func).order).any(|data| match data.op {
        Op::Bitcast => func.ty(data.args[0]).is_int() && is_global(data.result()),
        op => op.is_access() && data.results().any(is_global),
    })
}

/// Copies the functions that those of `into` reach, and renumbers them. They name no globals.
fn take_callees(from: &kir::Module, into: &mut kir::Module) {
    let mut copies = FxHashMap::default();
    let mut next = FuncId::new(0);
    while into.functions.is_valid(next) {
        let mut func = std::mem::take(&mut into.functions[next]);
        for inst in Cfg::new(&func).order.into_iter().flat_map(|block| &func.blocks[block].insts) {
            if let Op::Call(id) = &mut func.insts[*inst].op {
                *id = *copies.entry(*id).or_insert_with(|| into.functions.push(from.functions[*id].clone()));
            }
        }
        into.functions[next] = func;
        next = FuncId::new(next.index() + 1);
    }
}

/// Copies the globals that `func` reaches, and renumbers them.
fn take_globals(func: &mut Function, from: &kir::Module, into: &mut kir::Module) {
    let mut copies = FxHashMap::default();
    let mut copy = |id: GlobalId, into: &mut kir::Module| {
        *copies.entry(id).or_insert_with(|| into.globals.push(from.globals[id].clone()))
    };
    let cfg = Cfg::new(func);
    for (block, data) in func.blocks.iter_mut() {
        if !cfg.is_reachable(block) {
            data.insts.clear();
        }
        for &inst in &data.insts {
            if let Op::GlobalAddr(id) = &mut func.insts[inst].op {
                *id = copy(*id, into);
            }
        }
    }
    // A copy may point to further globals, which join the end of the list.
    let mut next = 0;
    while next < into.globals.len() {
        let mut relocations = std::mem::take(&mut into.globals[GlobalId::new(next)].relocations);
        relocations.iter_mut().for_each(|relocation| relocation.target = copy(relocation.target, into));
        into.globals[GlobalId::new(next)].relocations = relocations;
        next += 1;
    }
}

#[cfg(test)]
mod tests;
