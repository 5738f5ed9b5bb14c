//! From LLVM modules to one optimised `kir` function for each kernel: the part that all back ends share.

use lanewise_base::{Result, Trace};
use lanewise_kir::{self as kir, Cfg, EntityRef, FuncId, Function, GlobalId, Interface, Op};
use lanewise_llvm as llvm;
use lanewise_opt as opt;
use rustc_hash::FxHashMap;

use crate::bounds::{self, Site};
use crate::script::{Linkage, Script};
use crate::{Bounds, BuildOptions};

/// A kernel with its calls inlined, alone in a module with the globals that it uses.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub module: kir::Module,
    pub interface: Interface,
    /// False for `-O0` and `-cl-opt-disable`.
    pub optimize: bool,
    pub(crate) sites: Vec<Site>,
}

/// Links the modules and lowers every kernel, which finds all that is wrong with them. `file` names the input.
/// All pointers of the result have 64 bits. A script's kernels are the entries of its parts.
pub fn kernels(modules: &[&llvm::Module], file: &str, options: &BuildOptions) -> Result<Vec<Kernel>> {
    if let &[module] = modules
        && Script::is_in(module)
    {
        let script = Script::new(module, file, options)?;
        return script.parts().into_iter().map(|part| Ok(script.entry(part, Linkage::Table)?.kernel)).collect();
    }
    let lowering = lanewise_lower::Options { file, ..Default::default() };
    let lowered = Trace::get().timed("lower", || lanewise_lower::lower_kernels(modules, &lowering))?;
    lowered.kernels.into_iter().map(|interface| Kernel::build(&lowered.module, interface, options, true)).collect()
}

/// Optimises a function whose calls are inlined, and expands its library functions.
pub fn optimize(func: &mut Function, module: &kir::Module, fully: bool) {
    if fully {
        opt::optimize(func, module);
    } else {
        opt::prepare(func);
    }
    let mut expanded = false;
    while opt::run_pass("math", func, |func| opt::rewrite(func, lanewise_library::expand)) {
        expanded = true;
    }
    if expanded {
        opt::simplify(func);
    }
}

impl Kernel {
    pub fn new(whole: &kir::Module, interface: Interface, options: &BuildOptions) -> Result<Kernel> {
        Kernel::build(whole, interface, options, false)
    }

    fn build(whole: &kir::Module, mut interface: Interface, options: &BuildOptions, widens: bool) -> Result<Kernel> {
        let mut func = Trace::get().timed("inline", || opt::inline_calls(whole, interface.function))?;
        opt::run_pass("lower", &mut func, |_| true);
        if widens {
            crate::pointer_size::use_64_bit_pointers(&mut func, whole, &interface)?;
        }
        let mut module = kir::Module { files: whole.files.clone(), ..Default::default() };
        take_globals(&mut func, whole, &mut module);
        let sites = match options.bounds {
            Bounds::Off => Vec::new(),
            mode => bounds::add_checks(&mut func, &module, &mut interface, mode),
        };
        interface.function = module.functions.push(func);
        Ok(Kernel { module, interface, optimize: options.optimize, sites })
    }

    pub fn function(&self) -> &Function {
        &self.module.functions[FuncId::new(0)]
    }

    /// A copy that is ready for a back end.
    pub fn optimized(&self) -> Kernel {
        self.changed(|func, module| optimize(func, module, self.optimize))
    }

    /// A copy whose function has been through `passes`.
    pub fn changed(&self, passes: impl FnOnce(&mut Function, &kir::Module)) -> Kernel {
        let mut func = self.function().clone();
        passes(&mut func, &self.module);
        let mut module = kir::Module { files: self.module.files.clone(), ..Default::default() };
        take_globals(&mut func, &self.module, &mut module);
        module.functions.push(func);
        Kernel { module, interface: self.interface.clone(), optimize: self.optimize, sites: self.sites.clone() }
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
    let mut next = 0;
    while next < into.globals.len() {
        let mut relocations = std::mem::take(&mut into.globals[GlobalId::new(next)].relocations);
        relocations.iter_mut().for_each(|relocation| relocation.target = copy(relocation.target, into));
        into.globals[GlobalId::new(next)].relocations = relocations;
        next += 1;
    }
}
