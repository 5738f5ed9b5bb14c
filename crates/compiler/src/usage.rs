//! What a kernel does with its arguments and its range, for callers that must guess the user's meaning.

use lanewise_kir::{ArgumentKind, AtomicOp, Cfg, Op, Param, Query, ValueDef};
use lanewise_opt::{Roots, prepare};

use crate::Kernel;

pub struct Usage {
    /// For each argument, whether the kernel may write what it points to.
    pub writes: Vec<bool>,
    /// Whether the kernel asks for an id in the second or third dimension.
    pub is_multidimensional: bool,
    pub uses_floats: bool,
}

impl Kernel {
    pub fn usage(&self) -> Usage {
        let mut func = self.function().clone();
        prepare(&mut func);
        let (cfg, arguments) = (Cfg::new(&func), &self.interface.arguments);
        let roots = Roots::new(&func, &cfg);
        let mut usage = Usage { writes: vec![false; arguments.len()], is_multidimensional: false, uses_floats: false };
        let insts = cfg.order.iter().flat_map(|&block| func.blocks[block].insts.iter().map(move |&inst| (block, inst)));
        for (block, data) in insts.map(|(block, inst)| (block, &func.insts[inst])) {
            usage.uses_floats |= data.results().any(|result| func.ty(result).is_float());
            // A bounds check reports every id, from a cold block.
            let asks_id = matches!(data.op, Op::Query(Query::GlobalId | Query::LocalId | Query::GroupId, 1..));
            usage.is_multidimensional |= asks_id && !func.blocks[block].cold;
            if !matches!(data.op, Op::Store(_) | Op::Atomic(..)) || matches!(data.op, Op::Atomic(AtomicOp::Load, ..)) {
                continue;
            }
            let root = roots.of(data.args[0]);
            let is_variable =
                func.producer(root).is_some_and(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)));
            let is_unknown = !is_variable && func.def(root) != ValueDef::Param(lanewise_kir::Function::ENTRY);
            for (param, &value) in self.interface.params.iter().zip(func.params()) {
                let &Param::Pointer { argument } = param else { continue };
                let is_writable = matches!(
                    arguments[argument].kind,
                    ArgumentKind::Global | ArgumentKind::Image { writable: true, .. }
                );
                let may_be_it =
                    is_unknown && func.ty(root) == func.ty(value) && !arguments[argument].qualifiers.contains("const");
                usage.writes[argument] |= is_writable && (value == root || may_be_it);
            }
        }
        usage
    }
}
