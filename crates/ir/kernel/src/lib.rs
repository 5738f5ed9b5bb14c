//! A kernel alone in its module, as devices take it, and the passes that change or read its interface.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod bounds;
mod pointer_size;
mod usage;

use lanewise_kir::{self as kir, Cfg, EntityRef, FuncId, Function, GlobalId, Interface, Op};
use rustc_hash::FxHashMap;

pub use bounds::{Bounds, FAULT_BUFFER_BYTES};
pub use pointer_size::use_64_bit_pointers;
pub use usage::Usage;

/// How much the optimiser does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Optimization {
    /// The least that a back end needs, for `-O0` and `-cl-opt-disable`.
    Minimal,
    #[default]
    Full,
}

/// A kernel with its calls inlined, alone in a module with the globals that it uses.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub module: kir::Module,
    pub interface: Interface,
    /// What a device is to do when it compiles the kernel.
    pub optimization: Optimization,
    /// The accesses whose failure is reported.
    sites: Vec<bounds::Site>,
}

impl Kernel {
    /// The kernel is the only function of `module`.
    pub fn new(module: kir::Module, interface: Interface, optimization: Optimization) -> Kernel {
        Kernel { module, interface, optimization, sites: Vec::new() }
    }

    /// `func` calls nothing, and takes copies of the globals that it reaches in `whole`.
    pub fn isolate(
        mut func: Function,
        whole: &kir::Module,
        interface: Interface,
        optimization: Optimization,
    ) -> Kernel {
        let mut module = kir::Module { files: whole.files.clone(), ..Default::default() };
        take_globals(&mut func, whole, &mut module);
        let function = module.functions.push(func);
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
        Kernel { sites: self.sites.clone(), ..changed }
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
