//! Turns flat accesses that plainly reach private memory into private ones.
//!
//! Producers that leave `alloca` in space 0 make every variable flat. Generation 6 has no flat instructions, and on the
//! others they are slower and need FLAT_SCRATCH.

use lanewise_kir::{Function, Op, Space, Type, Value, Values};
use lanewise_opt::rewrite;

/// The private pointer that a flat one was cast from.
fn private_source(func: &Function, pointer: Value) -> Option<Value> {
    let [source] = func.made_by(pointer, Op::SpaceCast)?;
    let spaces = [source, pointer].map(|value| func.ty(value).space());
    (spaces == [Some(Space::Private), Some(Space::Generic)]).then_some(source)
}

pub fn reach_private_memory_directly(func: &mut Function) -> bool {
    rewrite(func, |b, data| {
        let source = private_source(b.func, *data.args.first()?)?;
        match data.op {
            Op::PtrAdd => {
                let offset = b.resize(data.args[1], b.ty(source).as_int(), true);
                let moved = b.ptr_add(source, offset);
                Some(Values::from_slice(&[b.cast(Op::SpaceCast, moved, b.ty(data.result()))]))
            }
            Op::Load(_) | Op::Store(_) => {
                let results: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
                Some(b.emit(data.op, data.flags, &[&[source], &data.args[1..]].concat(), &results))
            }
            _ => None,
        }
    })
}
