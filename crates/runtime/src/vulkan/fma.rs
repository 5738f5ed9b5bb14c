//! Whether a device's `Fma` rounds once. Vulkan does not say, but promises the same precision wherever the instruction
//! may not be contracted, so one test speaks for all.

use std::sync::Arc;

use lanewise_base::Result;
use lanewise_driver::BuildOptions;
use lanewise_kir::{EntityRef, FuncId, Grid, Interface, Param, Type, float_bits};
use lanewise_vulkan::{Capability, Features};

use super::{Gpu, Loaded};
use crate::{Binding, Buffer, Executable};

pub fn is_fused(gpu: &Arc<Gpu>) -> bool {
    *gpu.fuses_fma.get_or_init(|| {
        let has_doubles = gpu.require(Capability::Float64).is_ok();
        let passes = |ty, digits| rounds_once(gpu, ty, digits).unwrap_or(false);
        passes(Type::F32, f32::MANTISSA_DIGITS) && (!has_doubles || passes(Type::F64, f64::MANTISSA_DIGITS))
    })
}

/// With ε in the last place, (1 + ε)² - (1 + 2ε) is ε², and zero if the product is rounded.
fn rounds_once(gpu: &Arc<Gpu>, ty: Type, digits: u32) -> Result<bool> {
    let module = lanewise_kir::parse(&format!(
        "kernel @probe(%0: ptr.global) {{
         b0:
           %1: {ty} = load 8 %0
           %2: ptr.global = ptradd %0, 8:i64
           %3: {ty} = load 8 %2
           %4: {ty} = fma %1, %1, %3
           store 8 %0, %4
           return
         }}"
    ))?;
    let interface = Interface {
        name: "probe".into(),
        function: FuncId::new(0),
        arguments: Vec::new(),
        params: vec![Param::FaultBuffer],
        required_group: None,
        attributes: String::new(),
        print_formats: Vec::new(),
    };
    let kernel = lanewise_driver::kernel_from_kir(&module, interface, &BuildOptions::default())?;
    let epsilon = 0.5f64.powi(digits as i32 - 1);
    let bytes = |number| float_bits(ty, number).to_le_bytes();
    let buffer = Buffer::from_bytes([1.0 + epsilon, -1.0 - 2.0 * epsilon].map(bytes).as_flattened())?;
    Loaded::new(gpu, &kernel, Features::FMA)?.launch(&Grid::linear(1, 1), &[Binding::Buffer(buffer.clone())])?;
    Ok(buffer.to_vec().starts_with(&bytes(epsilon * epsilon)))
}
