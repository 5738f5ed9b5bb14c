//! AMD's intrinsics as ordinary `kir`, so that any device can run a kernel that was written for an AMD GPU.
//!
//! Needs inlined calls. Work-item functions, the launch's sizes, barriers, raw buffers and most arithmetic have a plain
//! meaning. What looks at other lanes or at the machine has none, and stays as it is.

mod arithmetic;
mod buffers;
mod launch;

use lanewise_amdgcn::{Target, intrinsic_name};
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Argument, ArgumentKind, Builder, Cfg, Flags, Function, InstData, Interface, Module, Op, Param};
use lanewise_kir::{Effects, Space, Type, Values};
use lanewise_opt::{prepare, remove_dead_code, rewrite};

/// What only guides the hardware or its compiler. A trap is followed by the work-item's end.
const WITHOUT_EFFECT: [&str; 9] = [
    "s.setprio",
    "s.sleep",
    "s.nop",
    "s.waitcnt",
    "s.barrier.signal",
    "sched.barrier",
    "sched.group.barrier",
    "iglp.opt",
    "trap",
];

/// Without `llvm.amdgcn.` and the type suffixes.
fn name_of(func: &Function, data: &InstData) -> Option<String> {
    let Op::Intrinsic(symbol, _) = data.op else { return None };
    Some(intrinsic_name(&func.symbols[symbol]).trim_start_matches("amdgcn.").to_owned())
}

fn replace(b: &mut Builder, data: &InstData, target: &Target) -> Option<Values> {
    if let Op::Load(_) = data.op {
        return launch::load(b, data, target);
    }
    let name = name_of(b.func, data)?;
    let values = match name.as_str() {
        "s.barrier" | "s.barrier.wait" => b.emit(Op::Barrier, Flags::NONE, &[], &[]),
        name if WITHOUT_EFFECT.contains(&name) => Values::new(),
        // These must go with their last use, even if the module does not declare them pure.
        "implicitarg.ptr" | "dispatch.ptr" | "make.buffer.rsrc" => {
            let Op::Intrinsic(symbol, Effects::Reads | Effects::Writes) = data.op else { return None };
            let types: Vec<_> = data.results().map(|result| b.ty(result)).collect();
            b.emit(Op::Intrinsic(symbol, Effects::None), Flags::NONE, &data.args, &types)
        }
        name if name.starts_with("raw.buffer.") => buffers::access(b, name, data)?,
        name => {
            let value = launch::identifier(b, name, data, target).or_else(|| arithmetic::compute(b, name, data))?;
            Values::from_slice(&[value])
        }
    };
    values.iter().map(|&value| b.ty(value)).eq(data.results().map(|result| b.ty(result))).then_some(values)
}

/// Local variables of unknown size all start where the launch's own local memory does. That becomes a last argument.
fn pass_dynamic_memory(func: &mut Function, module: &Module, interface: &mut Interface) {
    let mut shared = None;
    rewrite(func, |b, data| {
        let Op::GlobalAddr(id) = data.op else { return None };
        let variable = Some(&module.globals[id]).filter(|x| x.external && x.space == Space::Local)?;
        let ty = b.ty(data.result());
        let param = *shared.get_or_insert_with(|| {
            // It comes before the parameters that no argument stands for.
            let place = interface.params.iter().take_while(|&&param| param != Param::PrintBuffer).count();
            interface.params.insert(place, Param::Pointer { argument: interface.arguments.len() });
            interface.arguments.push(Argument {
                name: variable.name.clone(),
                type_name: String::new(),
                base_type_name: String::new(),
                qualifiers: String::new(),
                kind: ArgumentKind::Local,
                size: ty.bytes().into(),
                align: ty.bytes().into(),
            });
            let param = b.func.add_param(Function::ENTRY, ty);
            b.func.blocks[Function::ENTRY].params[place..].rotate_right(1);
            param
        });
        Some(Values::from_slice(&[param]))
    });
}

/// `target` is what the module was written for.
pub fn give_plain_meaning(func: &mut Function, module: &Module, interface: &mut Interface, target: &Target) {
    prepare(func);
    pass_dynamic_memory(func, module, interface);
    rewrite(func, |b, data| replace(b, data, target));
    remove_dead_code(func);
    admit_private_constants(func);
}

/// A struct that is passed `byref` lies in constant memory on the GPU, and in a private variable here. If its address is
/// still in use, a pointer to constants may point to either, as only a generic one can.
fn admit_private_constants(func: &mut Function) {
    let constant = Type::ptr64(Space::Constant);
    let is_such_cast = |data: &InstData| {
        data.op == Op::SpaceCast
            && func.ty(data.args[0]).space() == Some(Space::Private)
            && func.ty(data.result()) == constant
    };
    if func.insts_in(&Cfg::new(func).order).any(is_such_cast) {
        func.change_types(|ty| if ty == constant { Type::ptr64(Space::Generic) } else { ty });
    }
}

/// Fails if the function still needs an AMD GPU, or another object.
pub fn refuse_what_is_not_plain(func: &Function, module: &Module) -> Result<()> {
    for data in func.insts_in(&Cfg::new(func).order) {
        let error = match data.op {
            Op::Intrinsic(symbol, _) => {
                Diagnostic::unsupported(format!("this use of `{}` on another device", func.symbols[symbol]))
                    .help("use the device amdgcn-sim, without --bounds zero")
            }
            Op::Call(callee) => {
                let name = &module.functions[callee].name;
                Diagnostic::unsupported(format!("a call of `{name}`, which is neither defined nor a built-in"))
            }
            Op::GlobalAddr(id) if module.globals[id].external => {
                Diagnostic::invalid(format!("the variable `{}` is declared but never defined", module.globals[id].name))
            }
            _ => continue,
        };
        return Err(error.at(module.place(data.span)));
    }
    Ok(())
}
