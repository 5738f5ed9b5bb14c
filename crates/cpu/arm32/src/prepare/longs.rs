//! Replaces every 64-bit integer and pointer with two words. Vectors become a vector of each.
//!
//! They stay whole only as parameters, in calls, results and atomics, where [`super::Glue`] leads to and from them.

use lanewise_kir::{Align, Builder, Cfg, Flags, Function, InstData, Op, Type, Value, Values};
use lanewise_opt::{Substitution, rewrite};
use smallvec::smallvec;

use super::words::{Words, integer_words, is_long, join, word_types, words};
use super::{Glue, long_arithmetic};

pub fn split(func: &mut Function) -> bool {
    split_block_params(func);
    rewrite(func, |b, data| if data.op.is_pure() { Some(smallvec![pure(b, data)?]) } else { access(b, data) });
    true
}

fn split_block_params(func: &mut Function) {
    let order = Cfg::new(func).order;
    let mut joined = Substitution::default();
    let b = &mut Builder::new(func, Function::ENTRY);
    for &block in &order {
        b.block = block;
        if block != Function::ENTRY {
            let rest = std::mem::take(&mut b.func.blocks[block].insts);
            for param in std::mem::take(&mut b.func.blocks[block].params) {
                let ty = b.ty(param);
                if !is_long(ty) {
                    b.func.blocks[block].params.push(param);
                    continue;
                }
                let own = word_types(ty).map(|word| b.func.add_param(block, word));
                joined.set(param, join(b, own, ty));
            }
            b.func.blocks[block].insts.extend(rest);
        }
        let mut terminator = std::mem::take(&mut b.func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let split =
                |&arg: &Value| if is_long(b.ty(arg)) { Values::from_slice(&words(b, arg)) } else { smallvec![arg] };
            edge.args = edge.args.iter().flat_map(split).collect();
        }
        b.terminate(terminator);
    }
    joined.apply(func, &order);
}

fn pure(b: &mut Builder, data: &InstData) -> Option<Value> {
    let to = b.ty(data.result());
    let from = data.args.first().map_or(to, |&arg| b.ty(arg));
    if !is_long(from) && !is_long(to) {
        return None;
    }
    let types = word_types(to);
    let halves: Words = match (data.op, Glue::of(b.func, data.op)) {
        (_, Some(glue @ (Glue::Low | Glue::High))) => return Some(words(b, data.args[0])[glue as usize]),
        (Op::Lanes(_) | Op::Intrinsic(..), _) => return None,
        (Op::SlotAddr(_) | Op::GlobalAddr(_), _) => [b.pure(data.op, Flags::NONE, &[], types[0]), b.i32(0)],
        (Op::Bitcast | Op::SpaceCast, _) => {
            let [low, high] = words(b, data.args[0]);
            [b.bitcast(low, types[0]), high]
        }
        (Op::Select | Op::Splat | Op::Shuffle(_), _) => {
            let args: Vec<Words> =
                data.args.iter().map(|&arg| if is_long(b.ty(arg)) { words(b, arg) } else { [arg; 2] }).collect();
            [0, 1].map(|index| {
                b.pure(data.op, Flags::NONE, &args.iter().map(|arg| arg[index]).collect::<Values>(), types[index])
            })
        }
        (Op::Zext | Op::Sext, _) => {
            let low = b.cast(data.op, data.args[0], Type::I32);
            [low, if data.op == Op::Sext { b.ashr_const(low, 31) } else { b.constant(types[1], 0) }]
        }
        (Op::Trunc, _) => {
            let [low, _] = words(b, data.args[0]);
            return Some(b.cast(Op::Trunc, low, to));
        }
        (Op::SToF | Op::UToF, _) => return Some(long_arithmetic::to_float(b, data.op, data.args[0], to)),
        (Op::Icmp(condition), _) => {
            let operands = [0, 1].map(|index| integer_words(b, data.args[index]));
            return Some(long_arithmetic::compare(b, condition, operands));
        }
        _ => long_arithmetic::binary(b, data)?,
    };
    Some(join(b, halves, to))
}

/// Memory has the low word first, so 64-bit lanes are two planes.
fn access(b: &mut Builder, data: &InstData) -> Option<Values> {
    let pointer = *data.args.first().filter(|&&first| b.ty(first).is_ptr() && !matches!(data.op, Op::Call(_)))?;
    let address = if is_long(b.ty(pointer)) { words(b, pointer)[0] } else { pointer };
    let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
    let ty = types.first().copied().or_else(|| Some(b.ty(*data.args.get(1)?))).unwrap_or(Type::I32);
    let mut args: Values = data.args.clone();
    args[0] = address;
    if matches!(data.op, Op::Gather(_)) && is_long(b.ty(args[1])) {
        args[1] = words(b, args[1])[0];
    }
    let word = Type::I32.with_lanes(ty.lanes);
    let loaded = match data.op {
        _ if !is_long(ty) => return Some(b.emit(data.op, data.flags, &args, &types)),
        Op::Load(align) => b.emit(Op::Load(align.min(Align::of(4))), data.flags, &args, &vec![word; 2 * types.len()]),
        Op::LoadLanes => b.emit(Op::LoadPlanes, data.flags, &[address], &[word; 2]),
        Op::Gather(_) => {
            let mut gather = |offset| {
                let base = b.ptr_add_const(address, offset);
                b.emit(data.op, data.flags, &[base, args[1], args[2]], &[word])[0]
            };
            smallvec![gather(0), gather(4)]
        }
        Op::Store(_) | Op::StoreLanes => {
            let (op, values) =
                if data.op == Op::StoreLanes { (Op::StorePlanes, &args[1..2]) } else { (data.op, &args[1..]) };
            let stored: Values =
                [address].into_iter().chain(values.iter().flat_map(|&value| integer_words(b, value))).collect();
            b.emit(op, data.flags, &stored, &[])
        }
        _ => return Some(b.emit(data.op, data.flags, &args, &types)),
    };
    Some(loaded.chunks(2).map(|pair| join(b, [pair[0], pair[1]], ty)).collect())
}
