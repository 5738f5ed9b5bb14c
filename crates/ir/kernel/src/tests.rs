use lanewise_base::Result;
use lanewise_kir::{Param, Space, Type};

use crate::{Bounds, Kernel, Optimization, use_64_bit_pointers};

/// A kernel with two buffers, for SPIR's 32-bit target. `%id` is its global id in x.
fn kernel(body: &str) -> Result<Kernel> {
    let text = format!(
        "target triple = \"spir\"
         @used = addrspace(2) constant i32 1
         declare i32 @_Z13get_global_idj(i32)
         define spir_kernel void @k(ptr addrspace(1) %to, ptr addrspace(1) %from) {{
           %id = call i32 @_Z13get_global_idj(i32 0)
           {body}
           ret void
         }}"
    );
    let lowered = lanewise_lower::lower_kernels(&[&lanewise_llvm_io::read(text.as_bytes())?], &Default::default())?;
    let interface = lowered.kernels[0].clone();
    let mut func = lanewise_opt::inline_calls(&lowered.module, interface.function)?;
    use_64_bit_pointers(&mut func, &lowered.module, &interface)?;
    Ok(Kernel::isolate(func, &lowered.module, interface, Optimization::Full))
}

const COPY: &str = "%source = getelementptr i16, ptr addrspace(1) %from, i32 %id
                    %half = load i16, ptr addrspace(1) %source
                    %target = getelementptr i64, ptr addrspace(1) %to, i32 %id
                    store i16 %half, ptr addrspace(1) %target";

#[test]
fn pointers_grow_unless_they_are_kept_in_memory() {
    let copy = kernel(COPY).unwrap();
    assert_eq!(copy.function().ty(copy.function().params()[0]), Type::ptr64(Space::Global));
    let error = kernel("store ptr addrspace(1) %from, ptr addrspace(1) %to").unwrap_err();
    assert!(error.message().contains("kept in memory"), "{error}");
}

#[test]
fn a_changed_kernel_keeps_only_the_globals_that_it_still_uses() {
    let reader = kernel("%one = load i32, ptr addrspace(2) @used\nstore i32 %one, ptr addrspace(1) %to").unwrap();
    assert_eq!(reader.module.globals.len(), 1);
    assert!(reader.changed(lanewise_opt::optimize).module.globals.is_empty());
}

#[test]
fn usage_tells_what_is_written_and_how_far_apart() {
    let usage = kernel(COPY).unwrap().usage();
    assert_eq!(usage.writes, [true, false]);
    assert_eq!(usage.steps, [Some(8), Some(2)]);
    assert_eq!(usage.dimensions, 1);
}

#[test]
fn a_reported_fault_names_the_access_and_its_buffer() {
    let mut copy = kernel(COPY).unwrap();
    copy.check_bounds(Bounds::Report);
    let added = [Param::Size { argument: 0 }, Param::Size { argument: 1 }, Param::FaultBuffer];
    assert_eq!(copy.interface.params[2..], added);
    let fault = |slots: [u64; 6]| copy.fault(&slots.map(u64::to_le_bytes).concat());
    assert!(fault([0; 6]).is_none());
    assert_eq!(
        fault([2, 24, 16, 3, 0, 0]).unwrap().message(),
        "in `k`, work-item (3, 0, 0): a write of 2 bytes at offset 24 is out of bounds: `to` has 16 bytes"
    );
}
