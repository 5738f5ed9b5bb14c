//! Gives a kernel that was written for 32-bit pointers 64-bit ones, so that it can reach the host's buffers.
//!
//! Needs inlined calls, and leaves no 32-bit pointer. Sizes and layouts stay as they are. So a pointer that is still kept
//! in memory after promotion, or that is made from an integer, cannot grow and is an error.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Cfg, Function, Interface, Module, Op, Param, Scalar, Type, Values};
use lanewise_opt as opt;

fn is_narrow(ty: Type) -> bool {
    matches!(ty.scalar, Scalar::Ptr32(_))
}

pub fn use_64_bit_pointers(func: &mut Function, module: &Module, interface: &Interface) -> Result<()> {
    if !func.values().any(|value| is_narrow(func.ty(value))) {
        return Ok(());
    }
    opt::prepare(func);
    refuse_fixed_pointers(func, module, interface)?;
    func.change_types(|ty| ty.space().map_or(ty, Type::ptr64));
    repair_operands(func);
    Ok(())
}

fn refuse_fixed_pointers(func: &Function, module: &Module, interface: &Interface) -> Result<()> {
    let refuse = |what: &str, span| {
        let error = Diagnostic::unsupported(format!("a 32-bit pointer that is {what}")).at(module.place(span));
        Err(error.help("compile the kernel for a 64-bit target, such as spir64"))
    };
    let mut params = interface.params.iter().zip(func.params());
    if params.any(|(param, &value)| matches!(param, Param::Field { .. }) && is_narrow(func.ty(value))) {
        return refuse("inside an argument", func.span);
    }
    for data in func.insts_in(&Cfg::new(func).order) {
        let mut values = data.args.iter().copied().skip(1).chain(data.results());
        if (data.op.is_access() || data.op == Op::Bitcast) && values.any(|value| is_narrow(func.ty(value))) {
            return refuse(if data.op == Op::Bitcast { "made from an integer" } else { "kept in memory" }, data.span);
        }
    }
    Ok(())
}

/// Offsets grow with their pointers, and an address that is read as a number keeps its 32 bits.
fn repair_operands(func: &mut Function) {
    opt::rewrite(func, |b, data| {
        let first = *data.args.first()?;
        let value = match data.op {
            Op::PtrAdd if b.ty(data.args[1]) == Type::I32 => {
                let offset = b.resize(data.args[1], Type::I64, true);
                b.op_with(Op::PtrAdd, data.flags, &[first, offset])
            }
            Op::Bitcast if b.ty(first).bits() > b.ty(data.result()).bits() => {
                let address = b.bitcast(first, Type::I64);
                let low = b.resize(address, Type::I32, false);
                b.bitcast(low, b.ty(data.result()))
            }
            Op::SpaceCast if b.ty(first) == b.ty(data.result()) => first,
            _ => return None,
        };
        Some(Values::from_slice(&[value]))
    });
}
