//! From a script to a kernel for each of its parts. Any device runs those as it runs other kernels.

use lanewise_base::Result;
use lanewise_llvm as llvm;
use lanewise_opt as opt;
use lanewise_rs_entries::{Entry, Linkage, Part, Script, allow_suspension, link, log_faults, prepare, split_pointers};
use lanewise_vectorize::Assumptions;

use crate::BuildOptions;
use crate::kernels::{checkpoint, inline};

/// What holds of every launch of an entry with [`Linkage::Table`].
pub const SCRIPT_ASSUMPTIONS: Assumptions = Assumptions {
    local_size: None,
    small_objects: true,
    distinct_buffers: true,
    exceeds_cache: false,
    long_axes: [true, false, false],
    whole_gangs: [false; 3],
    is_zen: false,
    has_short_rows: false,
    strides: [0; _],
};

/// `file` is what messages call the module.
pub fn lower_script(module: &llvm::Module, file: &str, options: &BuildOptions) -> Result<Script> {
    Script::new(module, file, options.bounds, options.optimization)
}

pub fn script_entry(script: &Script, part: Part, linkage: Linkage) -> Result<Entry> {
    run_passes(script, part, linkage).map_err(|error| script.located(part, error))
}

fn run_passes(script: &Script, part: Part, linkage: Linkage) -> Result<Entry> {
    let manner = script.manner(part);
    let mut frame = script.frame(part)?;

    let mut func = inline(&script.module, script.wrapper(part))?;
    prepare(&mut func, &script.module, manner)?;
    // Also with `-O0`: it shows which object each pointer leads to.
    opt::optimize(&mut func, &script.module);
    split_pointers(&mut func, script, manner, &mut frame)?;
    checkpoint("split", &mut func);
    allow_suspension(&mut func, &mut frame)?;
    checkpoint("suspend", &mut func);
    opt::simplify(&mut func);
    let fault_sites = log_faults(&mut func, script, part);
    let links = link(&mut func, linkage, frame.bytes());
    func.is_kernel = true;
    checkpoint("link", &mut func);

    Ok(Entry { kernel: script.kernel_of(func), call_bytes: frame.bytes(), links, fault_sites })
}
