//! Gives the primitives of RenderScript's library their meaning in RSoV's interface. An allocation's handle is one more
//! than its number, its data is a parameter, and its descriptor follows from its sizes.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Builder, Effects, Flags, Function, GlobalId, InstData, IntCond, Module, Op, Query, Type, Value, Values,
};
use lanewise_library::{Num, build};
use lanewise_lower::script::{CALL_HANDLE, Primitive};
use lanewise_opt::{rewrite, simplify, split_offset};
use lanewise_renderscript::abi::{Call, Field};
use lanewise_vulkan::ALLOCATION_SIZE;

use crate::script::choices;
use crate::{BuildOptions, optimize};

/// A variable that holds an allocation or a bound pointer.
pub struct Holder {
    pub global: GlobalId,
    pub is_pointer: bool,
}

/// A YUV allocation is taken to be NV21.
fn field_of(handle: Num, field: u64) -> Option<Num> {
    let size = |column: i32| {
        let args = [(handle - 1).max(0).value, handle.like(column).value];
        handle.site.make(|b| {
            let op = b.func.intrinsic(ALLOCATION_SIZE, Effects::None);
            b.pure(op, Flags::NONE, &args, Type::I32)
        })
    };
    let (row, rows) = (|| size(0) * size(1), || size(2).umax(1) * size(3).umax(1));
    let fields: [(Field, &dyn Fn() -> _); 11] = [
        (Field::ElementBytes, &|| size(0)),
        (Field::DimX, &|| size(1)),
        (Field::DimY, &|| size(2)),
        (Field::DimZ, &|| size(3)),
        (Field::RowBytes, &row),
        (Field::Rows, &rows),
        (Field::Bytes, &|| row() * rows()),
        (Field::PlaneV, &|| row() * rows()),
        (Field::PlaneU, &|| row() * rows() + 1),
        (Field::ChromaRowBytes, &|| (size(1) + 1) & !1),
        (Field::ChromaStep, &|| handle.like(2)),
    ];
    fields.iter().find(|known| known.0 as u64 == field).map(|known| known.1().unless(handle.eq(0), 0))
}

/// What a load from the call block gives: the launch's size, or a seed that is always the same.
fn launch_fact(b: &mut Builder, load: &InstData) -> Option<Value> {
    let address =
        b.func.producer(load.args[0]).filter(|data| Primitive::of(b.func, data) == Some(Primitive::Inside))?;
    let offset =
        b.func.as_const(address.args[1]).filter(|_| b.func.as_signed(address.args[0]) == Some(CALL_HANDLE.into()))?;
    match (0..3).find(|axis| offset as usize == Call::Dims.offset() + 4 * usize::from(*axis)) {
        Some(axis) => Some(b.pure(Op::Query(Query::GlobalSize, axis), Flags::NONE, &[], Type::I32)),
        None => (offset as usize == Call::Seed.offset()).then(|| b.i32(0)),
    }
}

/// Adds a parameter for each holder's data, and makes the function ready for the back end.
pub fn bind_allocations(
    func: &mut Function,
    module: &Module,
    holders: &[Holder],
    pointer: Type,
    options: &BuildOptions,
) -> Result<()> {
    if !options.optimize {
        let mut plain = func.clone();
        lanewise_opt::prepare(&mut plain);
        // Sometimes only the optimiser can show which variable a handle comes from.
        if bind(&mut plain, module, holders, pointer, options).is_ok() {
            *func = plain;
            return Ok(());
        }
    }
    lanewise_opt::optimize(func, module);
    bind(func, module, holders, pointer, options)
}

fn bind(func: &mut Function, module: &Module, holders: &[Holder], pointer: Type, options: &BuildOptions) -> Result<()> {
    let params: Vec<Value> = holders.iter().map(|_| func.add_param(Function::ENTRY, pointer)).collect();
    let holder_at = |func: &Function, address| {
        let (base, offset) = split_offset(func, address);
        Some((
            holders.iter().position(|x| func.producer(base).is_some_and(|data| data.op == Op::GlobalAddr(x.global)))?,
            offset,
        ))
    };
    rewrite(func, |b, data| {
        let address = *data.args.first().filter(|_| matches!(data.op, Op::Load(_)))?;
        let Some((index, offset)) = holder_at(b.func, address) else {
            return launch_fact(b, data).map(|value| Values::from_slice(&[value]));
        };
        let ty = b.ty(data.result());
        let value = match holders[index].is_pointer {
            true => Some(params[index]).filter(|_| ty.bits() == pointer.bits()).map(|param| b.bitcast(param, ty))?,
            false => b.constant(ty, if offset == 0 { index as u64 + 1 } else { 0 }),
        };
        let zero = b.constant(ty, 0);
        Some((0..data.results().len()).map(|part| if part == 0 { value } else { zero }).collect())
    });
    simplify(func);
    let handles = choices(func, |data| Primitive::of(func, data).map(|_| data.args[0]));
    let mut fault = None;
    rewrite(func, |b, data| {
        let mut refuse = |what: &str| {
            fault.get_or_insert_with(|| {
                Diagnostic::unsupported(format!("in a Vulkan module, {what}")).at(module.place(data.span))
            });
            None
        };
        let primitive = Primitive::of(b.func, data)?;
        let (handle, number) = (data.args[0], |&leaf| b.func.as_const(leaf).filter(|&x| x <= holders.len() as u64));
        let Some(numbers) =
            handles.get(&handle).and_then(|leaves| leaves.iter().map(number).collect::<Option<Vec<_>>>())
        else {
            return refuse("messages, clocks, and allocations that are not plainly those of variables");
        };
        let value = match primitive {
            Primitive::Field => {
                let field = b.func.as_const(data.args[1])?;
                build(b, |site| field_of(site.num(handle), field).map(|value| value.value))
            }
            Primitive::Inside | Primitive::Pointer => {
                let mut all = numbers
                    .into_iter()
                    .filter(|&number| number > 0)
                    .map(|number| (number, params[number as usize - 1]));
                all.next().map(|(_, first)| {
                    let base = all.fold(first, |other, (number, own)| {
                        let is_it = b.icmp_const(IntCond::Eq, handle, number);
                        b.select(is_it, own, other)
                    });
                    b.ptr_add(base, data.args[1])
                })
            }
            _ => None,
        };
        value
            .map(|value| Values::from_slice(&[value]))
            .or_else(|| refuse("questions about an object other than its size"))
    });
    fault.map_or(Ok(()), Err)?;
    optimize(func, module, options.optimize);
    let uses_holder = |data: &&InstData| {
        data.args.iter().any(|&arg| {
            func.producer(arg).is_some_and(|x| holders.iter().any(|holder| x.op == Op::GlobalAddr(holder.global)))
        })
    };
    match func.insts_in(&lanewise_kir::Cfg::new(func).order).find(uses_holder) {
        Some(data) => Err(Diagnostic::unsupported(
            "in a Vulkan module, an allocation that a kernel changes, or reaches by its variable's address",
        )
        .at(module.place(data.span))),
        None => Ok(()),
    }
}
