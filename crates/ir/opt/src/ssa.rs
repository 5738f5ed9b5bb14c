//! Turns variables into SSA values: parameters on the iterated dominance frontier, where the variable is live.
//! Cytron et al. (1991), pruned.

use lanewise_kir::{Block, Cfg, Dominators, Function, SecondaryMap, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub struct Variable {
    ty: Type,
    written_in: SmallVec<[Block; 4]>,
    /// The blocks that read it before they write it.
    read_in: SmallVec<[Block; 4]>,
}

/// Accesses must be noted block by block, in order within each.
impl Variable {
    pub fn new(ty: Type) -> Variable {
        Variable { ty, written_in: SmallVec::new(), read_in: SmallVec::new() }
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    pub fn note_read(&mut self, block: Block) {
        if self.written_in.last() != Some(&block) && self.read_in.last() != Some(&block) {
            self.read_in.push(block);
        }
    }

    pub fn note_write(&mut self, block: Block) {
        if self.written_in.last() != Some(&block) {
            self.written_in.push(block);
        }
    }
}

/// Each variable's value at the point of the walk.
pub struct Current {
    values: Vec<Value>,
    undo: Vec<(usize, Value)>,
}

impl Current {
    pub fn get(&self, variable: usize) -> Value {
        self.values[variable]
    }

    pub fn set(&mut self, variable: usize, value: Value) {
        self.undo.push((variable, std::mem::replace(&mut self.values[variable], value)));
    }
}

/// Adds parameters, and has `visit` rewrite each block's reads and writes, dominators first.
pub fn construct(
    func: &mut Function,
    cfg: &Cfg,
    variables: &[Variable],
    mut visit: impl FnMut(&mut Function, Block, &mut Current),
) {
    let dominators = Dominators::new(cfg);
    let merged = place_params(cfg, &dominators, variables);
    let mut current = Current { values: variables.iter().map(|x| func.undef(x.ty)).collect(), undo: Vec::new() };
    let mut path: Vec<(Block, usize)> = Vec::new();
    for &block in &dominators.preorder {
        while let Some((_, mark)) = path.pop_if(|(open, _)| !dominators.dominates(*open, block)) {
            current.undo.drain(mark..).rev().for_each(|(variable, value)| current.values[variable] = value);
        }
        path.push((block, current.undo.len()));
        let params: Vec<Value> = merged[block].iter().map(|&x| func.add_param(block, variables[x].ty)).collect();
        merged[block].iter().zip(params).for_each(|(&variable, param)| current.set(variable, param));
        visit(func, block, &mut current);
        for edge in func.blocks[block].terminator.edges_mut() {
            edge.args.extend(merged[edge.block].iter().map(|&variable| current.get(variable)));
        }
    }
}

fn place_params(cfg: &Cfg, dominators: &Dominators, variables: &[Variable]) -> SecondaryMap<Block, Vec<usize>> {
    let frontiers = frontiers(cfg, dominators);
    let mut merged = SecondaryMap::<Block, Vec<usize>>::new();
    // Each holds the last variable for which it was true of the block.
    let [mut writes, mut live, mut queued] = [(); 3].map(|()| SecondaryMap::<Block, usize>::with_default(usize::MAX));
    let mut work: Vec<Block> = Vec::new();
    for (index, variable) in variables.iter().enumerate() {
        let dominates_reads =
            |&only: &Block| variable.read_in.iter().all(|&read| read != only && dominators.dominates(only, read));
        if matches!(&variable.written_in[..], [only] if dominates_reads(only)) || variable.written_in.is_empty() {
            continue;
        }
        variable.written_in.iter().for_each(|&block| writes[block] = index);
        work.extend(&variable.read_in);
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut live[block], index) != index {
                work.extend(cfg.predecessors(block).iter().filter(|&&from| writes[from] != index));
            }
        }
        work.extend(&variable.written_in);
        while let Some(block) = work.pop() {
            for &join in &frontiers[block] {
                if live[join] == index && std::mem::replace(&mut queued[join], index) != index {
                    merged[join].push(index);
                    work.push(join);
                }
            }
        }
    }
    merged
}

fn frontiers(cfg: &Cfg, dominators: &Dominators) -> SecondaryMap<Block, SmallVec<[Block; 4]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 4]>>::new();
    for &join in &cfg.order {
        for &from in cfg.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
                runner = dominators.parent(block);
            }
        }
    }
    frontiers
}

/// After blocks were cloned, makes each use of an original value take the original or copy that reaches it.
/// `copies` pairs originals with copies.
pub fn repair(func: &mut Function, copies: &[(Value, Value)]) {
    let mut variables = Vec::new();
    let mut of_original = FxHashMap::default();
    let mut defines = SecondaryMap::<Value, Option<usize>>::new();
    let mut reads = SecondaryMap::<Value, Option<usize>>::new();
    let mut sorted = copies.to_vec();
    sorted.sort_unstable();
    for (original, copy) in sorted {
        let variable = *of_original.entry(original).or_insert_with(|| {
            variables.push(Variable::new(func.ty(original)));
            variables.len() - 1
        });
        defines[original] = Some(variable);
        defines[copy] = Some(variable);
        reads[original] = Some(variable);
    }
    let cfg = Cfg::new(func);
    for &block in &cfg.order {
        let data = &func.blocks[block];
        data.params.iter().filter_map(|&x| defines[x]).for_each(|x| variables[x].note_write(block));
        for inst in func.insts_in(&[block]) {
            inst.args.iter().filter_map(|&x| reads[x]).for_each(|x| variables[x].note_read(block));
            inst.results().filter_map(|x| defines[x]).for_each(|x| variables[x].note_write(block));
        }
        data.terminator.uses().filter_map(|x| reads[x]).for_each(|x| variables[x].note_read(block));
    }
    construct(func, &cfg, &variables, |func, block, current| {
        let define = |current: &mut Current, value: Value| defines[value].map(|x| current.set(x, value));
        let read = |current: &Current, value: Value| reads[value].map_or(value, |x| current.get(x));
        let data = &mut func.blocks[block];
        data.params.iter().for_each(|&param| _ = define(current, param));
        for &inst in &data.insts {
            func.insts[inst].args.iter_mut().for_each(|arg| *arg = read(current, *arg));
            func.insts[inst].results().for_each(|result| _ = define(current, result));
        }
        data.terminator.map_uses(|value| read(current, value));
    });
}
