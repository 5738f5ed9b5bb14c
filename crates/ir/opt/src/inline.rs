//! Inlines calls of defined functions, top down, so the work is linear in the result's size.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Block, Builder, Cfg, Edge, FuncId, Function, Module, Op, SecondaryMap, Terminator};

use crate::Copier;

pub const MAX_INLINED_INSTRUCTIONS: u64 = 2_000_000;

/// A copy of function `id` in which only calls of external functions remain.
pub fn inline_calls(module: &Module, id: FuncId) -> Result<Function> {
    inline_where(module, id, |_, _| true)
}

/// Inlines the calls for which `inlines(caller, callee)` holds. The caller is the function that had the call at first.
pub fn inline_where(module: &Module, id: FuncId, inlines: impl Fn(FuncId, FuncId) -> bool) -> Result<Function> {
    let graph = CallGraph::new(module, id, &inlines)?;
    graph.refuse_excess(module)?;
    let orders = graph.orders;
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
                    Op::Call(callee) if !module.functions[callee].external && inlines(id, callee) => {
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

/// The functions that inlining would copy.
#[derive(Default)]
pub(crate) struct CallGraph {
    /// The root is the last.
    pub callees_first: Vec<FuncId>,
    /// The callee of each call that would be inlined.
    pub inlined: SecondaryMap<FuncId, Vec<FuncId>>,
    /// In instructions and blocks.
    pub own_sizes: SecondaryMap<FuncId, u64>,
    orders: SecondaryMap<FuncId, Vec<Block>>,
}

impl CallGraph {
    /// Refuses recursion.
    pub fn new(module: &Module, root: FuncId, inlines: impl Fn(FuncId, FuncId) -> bool) -> Result<CallGraph> {
        let mut graph = CallGraph::default();
        let mut is_done = SecondaryMap::<FuncId, bool>::new();
        let mut stack = vec![(root, false)];
        while let Some((id, callees_done)) = stack.pop() {
            if is_done[id] {
                continue;
            }
            if callees_done {
                is_done[id] = true;
                graph.callees_first.push(id);
                continue;
            }
            let func = &module.functions[id];
            graph.orders[id] = Cfg::new(func).order;
            graph.own_sizes[id] = graph.orders[id].len() as u64;
            stack.push((id, true));
            for data in func.insts_in(&graph.orders[id]) {
                graph.own_sizes[id] += 1;
                let Op::Call(callee) = data.op else { continue };
                if module.functions[callee].external || !inlines(id, callee) {
                    continue;
                }
                if !is_done[callee] && !graph.orders[callee].is_empty() {
                    let what = format!("recursive call of `{}`", module.functions[callee].name);
                    let error = Diagnostic::unsupported(what).help("rewrite the recursion as a loop");
                    return Err(error.at(module.place(data.span)));
                }
                graph.inlined[id].push(callee);
                stack.push((callee, false));
            }
        }
        Ok(graph)
    }

    fn refuse_excess(&self, module: &Module) -> Result<()> {
        let mut sizes = SecondaryMap::<FuncId, u64>::new();
        for &id in &self.callees_first {
            sizes[id] = self.own_sizes[id] + self.inlined[id].iter().map(|&callee| sizes[callee]).sum::<u64>();
            if sizes[id] > MAX_INLINED_INSTRUCTIONS {
                let func = &module.functions[id];
                let text = format!("`{}` has over {MAX_INLINED_INSTRUCTIONS} instructions after inlining", func.name);
                return Err(Diagnostic::limit(text).at(module.place(func.span)));
            }
        }
        Ok(())
    }
}
