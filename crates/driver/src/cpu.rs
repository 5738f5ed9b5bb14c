//! From kernels to machine code that runs boxes of work-items, and from a script to code for Android's driver.

use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_kernel::{Kernel, Optimization};
use lanewise_libbcc::DriverObject;
use lanewise_llvm as llvm;
use lanewise_native::{self as native, CompiledKernel, CpuCode, Processor, Statistics};
use lanewise_rs_c_host::{CompiledPart, script_header};
use lanewise_rs_entries::{Entry, Linkage, Script};
use lanewise_vectorize::{Assumptions, Vectorized};

use crate::kernels::{inline, optimize};
use crate::{SCRIPT_ASSUMPTIONS, optimized, script_entry};

fn vectorize(kernel: &Kernel, processor: Processor, assumed: &Assumptions) -> Result<Vectorized> {
    let target = processor.vectors();
    let run = || lanewise_vectorize::vectorize(kernel.function(), &kernel.module, target, assumed);
    Trace::get().timed("vectorize", run)
}

/// The kernel is optimised.
pub fn compile_for_cpu(kernel: &Kernel, processor: Processor, assumed: &Assumptions) -> Result<CpuCode> {
    let located = |error: Diagnostic| error.at(kernel.module.place(kernel.function().span));
    let Vectorized { func, callees, by_group, lane_axis, scratch_bytes, gang, remarks } =
        vectorize(kernel, processor, assumed)?;
    let back_end = processor.tuned_back_end(assumed.is_zen);
    let code = Trace::get().timed("back end", || back_end.kernel(func, &callees)).map_err(located)?;
    let statistics =
        Statistics { vector_registers: code.vector_registers, spills: code.spills, text_bytes: code.text_bytes() };
    let bytes = native::with_float_mode_entry(processor, &code.bytes);
    let frame_bytes = code.frame_bytes;
    Ok(CpuCode { bytes, frame_bytes, statistics, by_group, lane_axis, scratch_bytes, gang, remarks })
}

/// The code of a shared object, and the C header that calls it.
pub(crate) struct CpuLibrary {
    pub kernels: Vec<CompiledKernel>,
    pub header: String,
}

/// The size of groups in `assumed` is only a wish.
fn for_shared_object(kernel: &Kernel, processors: &[Processor], assumed: &Assumptions) -> Result<CompiledKernel> {
    let kernel = optimized(kernel);
    native::refuse_what_needs_a_runtime(&kernel)?;
    let assumed = Assumptions { local_size: native::group_for(&kernel, assumed.local_size), ..assumed.clone() };
    // If no processor has the sub-groups that the kernel requires, the widest gives the error.
    let is_too_narrow =
        |processor: &Processor| kernel.function().subgroup_width > Some(processor.vectors().lanes.into());
    let first = processors.partition_point(is_too_narrow).min(processors.len() - 1);
    let copy = |&processor| Ok((processor, compile_for_cpu(&kernel, processor, &assumed)?));
    let copies = processors[first..].iter().map(copy).collect::<Result<_>>()?;
    Ok(CompiledKernel { kernel, assumed, copies })
}

pub(crate) fn library_of_kernels(
    kernels: &[Kernel],
    processors: &[Processor],
    group: Option<[u32; 3]>,
) -> Result<CpuLibrary> {
    if kernels.is_empty() {
        return Err(Diagnostic::invalid("there is no kernel to compile"));
    }
    let assumed = Assumptions { local_size: group, ..Assumptions::default() };
    let compile = |kernel| for_shared_object(kernel, processors, &assumed);
    let kernels: Vec<CompiledKernel> = kernels.iter().map(compile).collect::<Result<_>>()?;
    Ok(CpuLibrary { header: native::c_header(&kernels), kernels })
}

/// Every symbol gets the script's `name`, so that a program can use several scripts.
pub(crate) fn library_of_script(script: &Script, name: &str, processors: &[Processor]) -> Result<CpuLibrary> {
    let parts = script.parts();
    let mut entries: Vec<Entry> = Vec::new();
    for &part in &parts {
        let mut entry = script_entry(script, part, Linkage::Table)?;
        entry.kernel.interface.name.insert_str(0, &format!("{name}_"));
        entries.push(entry);
    }
    let compile = |entry: &Entry| for_shared_object(&entry.kernel, processors, &SCRIPT_ASSUMPTIONS);
    let kernels: Vec<CompiledKernel> = entries.iter().map(compile).collect::<Result<_>>()?;
    let compiled = |index: usize| CompiledPart { part: parts[index], entry: &entries[index], code: &kernels[index] };
    let compiled: Vec<CompiledPart> = (0..parts.len()).map(compiled).collect();
    Ok(CpuLibrary { header: script_header(name, &script.reflection, &compiled), kernels })
}

/// The instructions that [`compile_for_cpu`] gave, without the entry that sets the floating-point mode.
pub(crate) fn assembly(kernels: &[CompiledKernel]) -> Result<String> {
    let mut listings = Vec::new();
    for CompiledKernel { kernel, assumed, copies } in kernels {
        for &(processor, _) in copies {
            let Vectorized { func, callees, .. } = vectorize(kernel, processor, assumed)?;
            let back_end = processor.back_end();
            let text = back_end.assembly(&back_end.kernel(func, &callees)?);
            let suffix = if copies.len() > 1 { format!(".{}", processor.name()) } else { String::new() };
            listings.push(format!("{}{suffix}:\n{text}", native::code_symbol(kernel)));
        }
    }
    Ok(listings.join("\n"))
}

/// Android's driver calls plain functions, so nothing is vectorised.
pub fn compile_for_android_driver(
    object: &DriverObject,
    module: llvm::Module,
    optimization: Optimization,
) -> Result<Vec<u8>> {
    object.build(module, |module, function| {
        let mut func = inline(module, function)?;
        optimize(&mut func, module, optimization);
        Ok(func)
    })
}
