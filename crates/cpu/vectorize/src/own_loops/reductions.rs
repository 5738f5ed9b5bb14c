//! Values that go round a loop only to take in one operand after another, by an operation whose order does not matter.

use lanewise_kir::{Combiner, Flags, Function, InstData, Op, Type, Value};
use lanewise_opt::{Node, blocks_of, first_block, last_block};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub struct Reduction {
    pub by: Combiner,
    pub ty: Type,
    /// What the last block passes back.
    pub next: Value,
}

impl Reduction {
    /// Of the header's parameter with this index.
    pub fn of(func: &Function, body: &[Node], place: usize) -> Option<Reduction> {
        let header = first_block(body);
        let latch = last_block(body);
        let param = func.blocks[header].params[place];
        let ty = func.ty(param);
        let next = func.blocks[latch].terminator.edges()[0].args[place];
        let mut partial = FxHashSet::from_iter([param]);
        let mut incoming = FxHashMap::<Value, Vec<Value>>::default();
        let mut by = None;
        for block in blocks_of(body) {
            for &inst in &func.blocks[block].insts {
                let data = &func.insts[inst];
                let places: Vec<usize> = (0..data.args.len()).filter(|&at| partial.contains(&data.args[at])).collect();
                match (data.op, &places[..]) {
                    (_, []) => continue,
                    (Op::Select, [1, 2]) => {}
                    (_, &[at]) => {
                        let own = combiner(data, at)?;
                        (*by.get_or_insert(own) == own).then_some(())?;
                    }
                    _ => return None,
                }
                partial.insert(data.result());
            }
            let terminator = &func.blocks[block].terminator;
            for (side, edge) in terminator.edges().iter().enumerate() {
                for (at, (&to, &arg)) in func.blocks[edge.block].params.iter().zip(&edge.args).enumerate() {
                    match (block == latch, side) {
                        // The last round is not vectorised, and so gives all that leaves the loop.
                        (true, 1) => {}
                        (true, _) => (partial.contains(&arg) == (at == place)).then_some(())?,
                        _ => {
                            partial.extend(partial.contains(&arg).then_some(to));
                            incoming.entry(to).or_default().push(arg);
                        }
                    }
                }
            }
        }
        let is_whole =
            incoming.iter().all(|(to, args)| args.iter().all(|arg| partial.contains(arg) == partial.contains(to)));
        (is_whole && ty.bits() >= 32).then_some(Reduction { by: by?, ty, next })
    }

    /// Whether taking in the first value again changes nothing. Every lane then starts with it, which keeps a NaN.
    pub fn is_idempotent(self) -> bool {
        !matches!(self.by, Combiner::Add | Combiner::Mul | Combiner::Xor | Combiner::FAdd | Combiner::FMul)
    }
}

/// How an instruction takes something into the partial result, which is its operand `at`.
fn combiner(data: &InstData, at: usize) -> Option<Combiner> {
    let op = match (data.op, at) {
        (Op::Sub, 0) => Op::Add,
        (Op::FSub, 0) | (Op::FMulAdd, 2) => Op::FAdd,
        (op, _) => op,
    };
    let by = Combiner::ALL.iter().copied().find(|by| by.op() == op)?;
    (!matches!(by, Combiner::FAdd | Combiner::FMul) || data.flags.has(Flags::REASSOCIATE)).then_some(by)
}
