//! What a kernel does with its arguments and its range, for callers that must guess the user's meaning.

use lanewise_kir::{
    ArgumentKind, AtomicOp, Cfg, Function, InstData, Interface, Op, Param, Query, SecondaryMap, Value, ValueDef,
};
use lanewise_opt::{Roots, prepare};

use crate::Kernel;

pub struct Usage {
    /// For each argument, whether the kernel may write what it points to.
    pub writes: Vec<bool>,
    /// For each argument, the bytes between what neighbouring work-items access, where all accesses agree on that.
    pub steps: Vec<Option<u64>>,
    /// Up to the last in which the kernel asks for an id.
    pub dimensions: usize,
    pub uses_floats: bool,
}

/// How much a result grows from one work-item to the next along a row, apart from clamping.
fn growth(func: &Function, data: &InstData, known: &SecondaryMap<Value, i64>) -> Option<i64> {
    let of = |index: usize| known[data.args[index]];
    let constant = |index: usize| func.as_signed(data.args[index]);
    let agreed = |a: i64, b: i64| if a == 0 { Some(b) } else { (b == 0 || b == a).then_some(a) };
    match data.op {
        Op::Query(Query::GlobalId | Query::LocalId, 0) => Some(1),
        Op::Zext | Op::Sext | Op::Trunc | Op::SpaceCast | Op::Bitcast => Some(of(0)),
        Op::Add | Op::Or | Op::PtrAdd => of(0).checked_add(of(1)),
        Op::Sub => of(0).checked_sub(of(1)),
        Op::Mul => [(0, 1), (1, 0)].into_iter().find_map(|(a, b)| of(a).checked_mul(constant(b)?)),
        Op::Shl => of(0).checked_mul(1i64.checked_shl(constant(1)?.try_into().ok()?)?),
        Op::AShr | Op::LShr => of(0).checked_shr(constant(1)?.try_into().ok()?),
        Op::SMin | Op::SMax | Op::UMin | Op::UMax => agreed(of(0), of(1)),
        Op::Select => agreed(of(1), of(2)),
        _ => None,
    }
}

fn steps(func: &Function, cfg: &Cfg, roots: &Roots, interface: &Interface) -> Vec<Option<u64>> {
    let mut known = SecondaryMap::<Value, i64>::new();
    let mut seen = SecondaryMap::<Value, Vec<u64>>::new();
    for data in func.insts_in(&cfg.order) {
        if data.op.is_access() && known[data.args[0]] != 0 {
            seen[roots.of(data.args[0])].push(known[data.args[0]].unsigned_abs());
        } else if let Some(growth) = growth(func, data, &known) {
            known[data.result()] = growth;
        }
    }
    let mut steps = vec![None; interface.arguments.len()];
    for (param, &value) in interface.params.iter().zip(func.params()) {
        if let (&Param::Pointer { argument }, [first, rest @ ..]) = (param, &seen[value][..]) {
            steps[argument] = rest.iter().all(|step| step == first).then_some(*first);
        }
    }
    steps
}

impl Kernel {
    pub fn usage(&self) -> Usage {
        let mut func = self.function().clone();
        prepare(&mut func);
        let (cfg, arguments) = (Cfg::new(&func), &self.interface.arguments);
        let roots = Roots::new(&func, &cfg);
        let mut usage = Usage {
            writes: vec![false; arguments.len()],
            steps: steps(&func, &cfg, &roots, &self.interface),
            dimensions: 1,
            uses_floats: false,
        };
        let insts = cfg.order.iter().flat_map(|&block| func.blocks[block].insts.iter().map(move |&inst| (block, inst)));
        for (block, data) in insts.map(|(block, inst)| (block, &func.insts[inst])) {
            usage.uses_floats |= data.results().any(|result| func.ty(result).is_float());
            // A bounds check reports every id, from a cold block.
            if let Op::Query(Query::GlobalId | Query::LocalId | Query::GroupId, axis) = data.op
                && !func.blocks[block].is_cold()
            {
                usage.dimensions = usage.dimensions.max(usize::from(axis) + 1).min(3);
            }
            if !matches!(data.op, Op::Store(_) | Op::Atomic(..)) || matches!(data.op, Op::Atomic(AtomicOp::Load, ..)) {
                continue;
            }
            let root = roots.of(data.args[0]);
            let is_variable =
                func.producer(root).is_some_and(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)));
            let is_unknown = !is_variable && func.def(root) != ValueDef::Param(Function::ENTRY);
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
