//! Turns variables that are only loaded and stored into values, for `--spirv-mem2reg`.
//!
//! A `phi` is made where a load's value is looked for at a join, and those that merge one value are then removed
//! (Braun et al., 2013, with a work list in place of recursion). A variable stays if debug information describes it,
//! or if its function is `optnone`.

use super::*;

struct Promoter<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    predecessors: SecondaryMap<Block, Vec<Block>>,
    /// What each variable holds at the end of a block that stores to it, and at the start of a block.
    at_end: FxHashMap<(Block, Inst), Value>,
    at_start: FxHashMap<(Block, Inst), Value>,
    phis: Vec<(Inst, Block, Inst)>,
    replacements: SecondaryMap<Inst, Option<Value>>,
}

pub fn promote_variables(module: &mut Module) {
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            let is_promoted = promotable(module, function);
            let is_exempt = module.attributes[function.attributes].function.has("optnone");
            if is_exempt || !is_promoted.values().any(|&is_promoted| is_promoted) {
                return;
            }
            let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
            for &from in &function.layout {
                for to in function.successors(from) {
                    predecessors[to].push(from);
                }
            }
            let promoter = Promoter {
                module,
                function,
                predecessors,
                at_end: FxHashMap::default(),
                at_start: FxHashMap::default(),
                phis: Vec::new(),
                replacements: SecondaryMap::new(),
            };
            promoter.run(&is_promoted);
        });
    }
}

fn promotable(module: &Module, function: &Function) -> SecondaryMap<Inst, bool> {
    let mut is_promoted = SecondaryMap::new();
    for &inst in function.layout.first().map_or(&[][..], |&entry| &function.blocks[entry].insts) {
        let Instruction { op, operands, .. } = &function[inst];
        is_promoted[inst] = matches!(op, Op::Alloca { .. }) && module.as_int(operands[0]) == Some(1);
    }
    if !is_promoted.values().any(|&is_variable| is_variable) {
        return is_promoted;
    }
    let described = function.local_metadata.values().flat_map(|local| &local.values);
    for inst in described.filter_map(|value| value.as_inst()) {
        is_promoted[inst] = false;
    }
    for (_, Instruction { op, ty, flags, operands, .. }) in function.instructions() {
        for (index, variable) in operands.iter().enumerate().filter_map(|(index, own)| Some((index, own.as_inst()?))) {
            let accessed = match (op, index) {
                (Op::Load(_), 0) => Some(*ty),
                (Op::Store(_), 1) => Some(module.type_of(function, operands[0])),
                _ => None,
            };
            if flags.has(Flags::VOLATILE) || accessed != function[variable].op.named_type() {
                is_promoted[variable] = false;
            }
        }
    }
    is_promoted
}

impl Promoter<'_> {
    fn run(mut self, is_promoted: &SecondaryMap<Inst, bool>) {
        let variable = |pointer: Value| pointer.as_inst().filter(|&inst| is_promoted[inst]);
        let mut exposed = Vec::new();
        for block in self.function.layout.clone() {
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            insts.retain(|&inst| {
                let Instruction { op, operands, .. } = &self.function[inst];
                match (op, operands.last().and_then(|&pointer| variable(pointer))) {
                    (Op::Store(_), Some(variable)) => drop(self.at_end.insert((block, variable), operands[0])),
                    (Op::Load(_), Some(variable)) => match self.at_end.get(&(block, variable)) {
                        Some(&stored) => self.replace(inst, stored),
                        None => exposed.push((inst, block, variable)),
                    },
                    _ => return !is_promoted[inst],
                }
                false
            });
            self.function.blocks[block].insts = insts;
        }
        for (load, block, variable) in exposed {
            let value = self.value_at_start(block, variable);
            self.replace(load, value);
        }
        let mut next = 0;
        while let Some(&(phi, block, variable)) = self.phis.get(next) {
            for from in self.predecessors[block].clone() {
                let stored = self.at_end.get(&(from, variable)).copied();
                let value = stored.unwrap_or_else(|| self.value_at_start(from, variable));
                self.function[phi].operands.extend([value, from.into()]);
            }
            next += 1;
        }
        while self.remove_trivial_phis() {}
        for &(phi, block, _) in &self.phis {
            self.function.blocks[block].insts.insert(0, phi);
        }
        self.function.map_operands(|value| resolve(&mut self.replacements, value));
    }

    /// Unreachable code may define a value by itself.
    fn replace(&mut self, inst: Inst, value: Value) {
        let value = Some(resolve(&mut self.replacements, value)).filter(|&value| value != inst.into());
        self.replacements[inst] = Some(value.unwrap_or_else(|| self.module.undef(self.function[inst].ty).into()));
    }

    fn value_at_start(&mut self, mut block: Block, variable: Inst) -> Value {
        let ty = self.function[variable].op.named_type().expect("an alloca names its type");
        let mut passed = Vec::new();
        let unset = self.module.undef(ty).into();
        let value = loop {
            if let Some(&known) = self.at_start.get(&(block, variable)) {
                break known;
            }
            // A cycle without an entrance comes back to this.
            self.at_start.insert((block, variable), unset);
            passed.push(block);
            match self.predecessors[block][..] {
                [] => break unset,
                [from] => match self.at_end.get(&(from, variable)) {
                    Some(&stored) => break stored,
                    None => block = from,
                },
                _ => {
                    let phi = Instruction::new(Op::Phi, ty, []).placed_like(&self.function[variable]);
                    let phi = self.function.insts.push(phi);
                    self.phis.push((phi, block, variable));
                    break phi.into();
                }
            }
        };
        self.at_start.extend(passed.into_iter().map(|block| ((block, variable), value)));
        value
    }

    fn remove_trivial_phis(&mut self) -> bool {
        let phis = std::mem::take(&mut self.phis);
        let mut kept = Vec::new();
        // Those nearest the entry were made last.
        for &(phi, block, variable) in phis.iter().rev() {
            let incoming = self.function[phi].pairs().map(|(value, _)| resolve(&mut self.replacements, value));
            let others: Vec<Value> = incoming.filter(|&value| value != phi.into()).collect();
            match others.windows(2).all(|pair| pair[0] == pair[1]) {
                true => self.replace(phi, others.first().copied().unwrap_or(phi.into())),
                false => kept.push((phi, block, variable)),
            }
        }
        self.phis = kept;
        self.phis.len() < phis.len()
    }
}

fn resolve(replacements: &mut SecondaryMap<Inst, Option<Value>>, start: Value) -> Value {
    let chain = std::iter::successors(Some(start), |value| replacements[value.as_inst()?]);
    let end = chain.last().unwrap_or(start);
    let mut value = start;
    while let Some(inst) = value.as_inst().filter(|_| value != end) {
        value = replacements[inst].replace(end).unwrap_or(end);
    }
    end
}
