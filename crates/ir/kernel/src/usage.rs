//! What a kernel does with its arguments and its range, for callers that must guess the user's meaning.

use lanewise_kir::{
    ArgumentKind, AtomicOp, Cfg, Flags, Function, InstData, Interface, Op, Param, Query, SecondaryMap, Value, ValueDef,
};
use lanewise_opt::{Roots, inline_where, prepare};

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

/// Up to the last in which the kernel asks for an id.
fn dimensions(func: &Function, cfg: &Cfg) -> usize {
    // A bounds check reports every id, from a cold block.
    let blocks: Vec<_> = cfg.order.iter().copied().filter(|&block| !func.blocks[block].is_cold()).collect();
    let axes = func.insts_in(&blocks).filter_map(|data| match data.op {
        Op::Query(Query::GlobalId | Query::LocalId | Query::GroupId, axis) => Some(usize::from(axis)),
        _ => None,
    });
    axes.max().map_or(1, |last| (last + 1).min(3))
}

/// The arguments among which are the pointers that an instruction may write through.
fn written_through(data: &InstData) -> &[Value] {
    match data.op {
        Op::Atomic(AtomicOp::Load, ..) => &[],
        Op::Store(_) | Op::Atomic(..) => &data.args[..1],
        Op::Call(_) if !data.flags.has(Flags::INVARIANT) => &data.args,
        _ => &[],
    }
}

/// A write through a pointer of unknown origin may be to any argument that is not `const`.
fn writes(func: &Function, cfg: &Cfg, roots: &Roots, interface: &Interface) -> Vec<bool> {
    let mut writes = vec![false; interface.arguments.len()];
    let pointers = func.insts_in(&cfg.order).flat_map(written_through).filter(|&&value| func.ty(value).is_ptr());
    for root in pointers.map(|&pointer| roots.of(pointer)) {
        let is_variable =
            func.producer(root).is_some_and(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)));
        let is_unknown = !is_variable && func.def(root) != ValueDef::Param(Function::ENTRY);
        for (param, &value) in interface.params.iter().zip(func.params()) {
            let &Param::Pointer { argument } = param else { continue };
            let declared = &interface.arguments[argument];
            let is_writable =
                matches!(declared.kind, ArgumentKind::Global | ArgumentKind::Image { writable: true, .. });
            let may_be_it = is_unknown && func.ty(root) == func.ty(value) && !declared.qualifiers.contains("const");
            writes[argument] |= is_writable && (value == root || may_be_it);
        }
    }
    writes
}

fn has_floats(func: &Function) -> bool {
    func.insts_in(&Cfg::new(func).order).flat_map(InstData::results).any(|value| func.ty(value).is_float())
}

impl Kernel {
    pub fn usage(&self) -> Usage {
        let functions = &self.module.functions;
        let takes_pointer = |_, id| functions[id].params().iter().any(|&param| functions[id].ty(param).is_ptr());
        let inlined = inline_where(&self.module, self.interface.function, takes_pointer);
        let mut func = inlined.unwrap_or_else(|_| self.function().clone());
        prepare(&mut func);
        let cfg = Cfg::new(&func);
        let roots = Roots::new(&func, &cfg);
        let uses_floats = [&func].into_iter().chain(functions.values().skip(1)).any(has_floats);
        Usage {
            writes: writes(&func, &cfg, &roots, &self.interface),
            steps: steps(&func, &cfg, &roots, &self.interface),
            dimensions: dimensions(&func, &cfg),
            uses_floats,
        }
    }
}
