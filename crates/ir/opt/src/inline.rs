//! Inlines every call of a defined function, top down, so the work is linear in the result's size.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Block, Builder, Cfg, Edge, FuncId, Function, Module, Op, SecondaryMap, Terminator};

use crate::Copier;

pub const MAX_INLINED_INSTRUCTIONS: u64 = 2_000_000;

/// A copy of function `id` in which only calls of external functions remain.
pub fn inline_calls(module: &Module, id: FuncId) -> Result<Function> {
    let orders = measure(module, id)?;
    let mut func = module.functions[id].hollow_copy();
    let mut b = Builder::new(&mut func, Function::ENTRY);
    let mut work = vec![(id, Function::ENTRY, None)];
    while let Some((id, entry, continuation)) = work.pop() {
        let source = &module.functions[id];
        let mut copier = Copier::new(source);
        let mut copies = SecondaryMap::<Block, Block>::with_default(entry);
        copier.bind_all(source.params().iter().copied(), &b.func.blocks[entry].params);
        for &block in &orders[id][1..] {
            let params = source.blocks[block].params.iter().copied();
            let (copy, new_params) = b.new_block(&copier.types(params.clone()));
            copier.bind_all(params, &new_params);
            copies[block] = copy;
            b.func.blocks[copy].heat = source.blocks[block].heat;
        }
        for &block in &orders[id] {
            b.block = copies[block];
            for data in source.insts_in(&[block]) {
                match data.op {
                    Op::Call(callee) if !module.functions[callee].external => {
                        let (body, _) = b.new_block(&copier.types(data.args.iter().copied()));
                        let (after, results) = b.new_block(&copier.types(data.results()));
                        let args = copier.values(b.func, &data.args);
                        b.jump(body, &args);
                        b.block = after;
                        copier.bind_all(data.results(), &results);
                        work.push((callee, body, Some(after)));
                    }
                    _ => copier.inst(&mut b, data),
                }
            }
            let mut terminator = source.blocks[block].terminator.clone();
            terminator.map_uses(|value| copier.value(b.func, value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.block = copies[edge.block]);
            b.terminate(match (terminator, continuation) {
                (Terminator::Return(args), Some(block)) => Terminator::Jump(Edge { block, args }),
                (terminator, _) => terminator,
            });
        }
    }
    Ok(func)
}

/// Refuses recursion and excess before any copying. Gives the block order of each function that `root` reaches.
fn measure(module: &Module, root: FuncId) -> Result<SecondaryMap<FuncId, Vec<Block>>> {
    let mut orders = SecondaryMap::<FuncId, Vec<Block>>::new();
    let mut sizes = SecondaryMap::<FuncId, Option<u64>>::new();
    let mut stack = vec![(root, false)];
    while let Some((id, callees_done)) = stack.pop() {
        let func = &module.functions[id];
        if sizes[id].is_some() {
            continue;
        }
        if !callees_done {
            orders[id] = Cfg::new(func).order;
            stack.push((id, true));
        }
        let mut size = orders[id].len() as u64;
        for data in func.insts_in(&orders[id]) {
            size += 1;
            let Op::Call(callee) = data.op else { continue };
            match sizes[callee] {
                Some(inner) => size += inner,
                None if orders[callee].is_empty() => stack.push((callee, false)),
                None => {
                    let what = format!("recursive call of `{}`", module.functions[callee].name);
                    let error = Diagnostic::unsupported(what).help("rewrite the recursion as a loop");
                    return Err(error.at(module.place(data.span)));
                }
            }
        }
        if size > MAX_INLINED_INSTRUCTIONS {
            let text = format!("`{}` has over {MAX_INLINED_INSTRUCTIONS} instructions after inlining", func.name);
            return Err(Diagnostic::limit(text).at(module.place(func.span)));
        }
        sizes[id] = callees_done.then_some(size);
    }
    Ok(orders)
}
