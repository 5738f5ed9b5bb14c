//! Removes the sizes that optimisers leave behind and SPIR-V lacks.
//!
//! First an aggregate that holds such a type becomes its members. Next a vector of an odd length, of odd integers or of
//! pointers becomes its lanes. Then an odd integer becomes limbs: one of
//! the next larger size, or several of 64 bits with the lowest first. The bits above its width are always zero.
//! Needs `expand` and `signatures` to have run. A kernel's parameter of such a type is refused.

mod aggregates;
mod integers;
mod vectors;

use BinaryOp::*;
use IntPredicate::*;

use super::*;

const MAX_LANES: u32 = 1024;
const MAX_BITS: u32 = 1024;

fn odd_bits(types: &Types, ty: Type) -> Option<u32> {
    types.int_bits(ty).filter(|bits| !matches!(bits, 1 | 8 | 16 | 32 | 64))
}

fn is_odd_vector(types: &Types, ty: Type) -> bool {
    let lane = types.scalar(ty);
    let is_odd =
        |lanes| !matches!(lanes, 2 | 3 | 4 | 8 | 16) || odd_bits(types, lane).is_some() || types.is_pointer(lane);
    types.lanes(ty).is_some_and(is_odd)
}

/// Whether a value of this type is or holds an integer or a vector that SPIR-V lacks.
pub fn has_odd_parts(types: &Types, ty: Type) -> bool {
    match types.is_aggregate(ty) {
        true => types[ty].children().any(|member| has_odd_parts(types, member)),
        false => odd_bits(types, ty).is_some() || is_odd_vector(types, ty),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    Aggregates,
    Vectors,
    Integers,
}

const ROUNDS: [Round; 3] = [Round::Aggregates, Round::Vectors, Round::Integers];

struct Splitter<'s, 'r, 'b> {
    r: Rewriter<'r, 'b>,
    round: Round,
    parts: &'s mut FxHashMap<Inst, Vec<Value>>,
}

impl Round {
    fn splits(self, types: &Types, ty: Type) -> bool {
        match self {
            Round::Aggregates => types.is_aggregate(ty) && has_odd_parts(types, ty),
            Round::Vectors => is_odd_vector(types, ty),
            Round::Integers => odd_bits(types, ty).is_some(),
        }
    }

    /// The type and the number of the parts of any vector, or any integer.
    fn shape(self, types: &mut Types, ty: Type) -> (Type, u32) {
        match (self, types.int_bits(ty)) {
            (Round::Integers, Some(bits @ 2..)) => {
                (types.int(bits.next_power_of_two().clamp(8, 64)), bits.div_ceil(64))
            }
            (Round::Integers | Round::Aggregates, _) => (ty, 1),
            _ => (types.scalar(ty), types.lanes(ty).unwrap_or(1)),
        }
    }
}

pub fn legalize(
    module: &mut Module,
    layout: &DataLayout,
    operations: &mut Operations,
    options: &Options,
) -> Result<()> {
    let is_odd = |types: &Types, ty| odd_bits(types, ty).is_some() || is_odd_vector(types, ty);
    if !module.types.iter().any(|(ty, _)| {
        is_odd(&module.types, ty) || module.types.lanes(ty).is_some() && module.types.scalar(ty) == Type::I1
    }) {
        return Ok(());
    }
    for (id, round) in module.order.clone().into_iter().flat_map(|id| ROUNDS.map(|round| (id, round))) {
        module.edit(id, |_, function| remove_unreachable(function));
        let mut parts = FxHashMap::default();
        let mut phis = Vec::new();
        module.rewrite_function(id, &mut |b, inst| {
            let old = &b.function[inst];
            let types = &b.module.types;
            let involved = || old.operands.iter().map(|&operand| b.type_of(operand)).chain([old.ty]);
            let has_truth_lanes = |ty| ty != Type::I1 && types.scalar(ty) == Type::I1;
            let regroups = round == Round::Vectors
                && match old.op {
                    Op::Cast(CastOp::Bitcast) => {
                        involved().any(|ty| has_truth_lanes(ty) || odd_bits(types, ty).is_some())
                    }
                    Op::Load(_) | Op::Store(_) => involved().any(has_truth_lanes),
                    _ => false,
                };
            if !regroups && !involved().any(|ty| round.splits(types, ty)) {
                return Ok(Rewrite::Keep);
            }
            if involved().any(|ty| {
                aggregates::leaf_count(types, ty) > MAX_LANES.into()
                    || types.lanes(ty) > Some(MAX_LANES)
                    || types.int_bits(types.scalar(ty)) > Some(MAX_BITS)
            }) {
                return Err(Diagnostic::limit(format!(
                    "SPIR-V output takes {MAX_LANES} lanes or members and {MAX_BITS} bits at most"
                )));
            }
            let old = old.clone();
            let ty = old.ty;
            let what = b.module.callee_name(&old).unwrap_or(old.op.keyword()).to_owned();
            phis.extend((old.op == Op::Phi).then_some(inst));
            let mut splitter =
                Splitter { r: Rewriter { b, operations, options, layout, old }, round, parts: &mut parts };
            let values = splitter
                .split()
                .ok_or_else(|| Diagnostic::unsupported(format!("`{what}` on a type that SPIR-V lacks")))?;
            if round.splits(splitter.r.types(), ty) {
                parts.insert(inst, values);
                return Ok(Rewrite::Remove);
            }
            Ok(if ty == Type::VOID { Rewrite::Remove } else { Rewrite::Replace(splitter.whole(ty, &values)) })
        })?;
        module.edit(id, |module, function| {
            for phi in phis {
                for (value, from) in function[phi].pairs().collect::<Vec<_>>() {
                    let old = function[phi].clone();
                    let b = &mut Builder::new(module, function, from);
                    let incoming =
                        Splitter { r: Rewriter { b, operations, options, layout, old }, round, parts: &mut parts }
                            .parts(value);
                    let incoming =
                        incoming.ok_or_else(|| Diagnostic::unsupported("a parameter of a type that SPIR-V lacks"))?;
                    for (new, part) in parts[&phi].iter().filter_map(|new| new.as_inst()).zip(incoming) {
                        function[new].operands.extend([part, from.into()]);
                    }
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Leaves the blocks in an order in which definitions come before their uses.
fn remove_unreachable(function: &mut Function) {
    function.layout = function.reverse_postorder();
    let mut is_reached = SecondaryMap::new();
    for &block in &function.layout {
        is_reached[block] = true;
    }
    for phi in function.insts.values_mut().filter(|instruction| instruction.op == Op::Phi) {
        phi.operands =
            phi.pairs().filter(|(_, from)| is_reached[*from]).flat_map(|(value, from)| [value, from.into()]).collect();
    }
}

impl Splitter<'_, '_, '_> {
    /// The parts of a value, whether or not its type has to be split.
    fn parts(&mut self, value: Value) -> Option<Vec<Value>> {
        let ty = self.r.b.type_of(value);
        let b = &mut *self.r.b;
        let (part, count) = self.round.shape(&mut b.module.types, ty);
        match value {
            Value::Const(constant) if self.round == Round::Aggregates => {
                let leaves = aggregates::leaves(&b.module.types, ty);
                let member = |(indices, _): (Vec<u32>, Type)| {
                    indices
                        .into_iter()
                        .try_fold(constant, |whole, index| b.module.constant_element(whole, index.into()))
                        .map(Value::Const)
                };
                leaves.into_iter().map(member).collect()
            }
            _ if part == ty && !self.round.splits(&b.module.types, ty) => Some(vec![value]),
            Value::Const(constant) if self.round == Round::Vectors => {
                (0..count).map(|index| b.module.constant_element(constant, index.into()).map(Value::Const)).collect()
            }
            Value::Const(constant) => {
                let words = match &b.module.constants[constant] {
                    Constant::WideInt(words) => words.to_vec(),
                    _ => b.module.constants.as_int(constant).into_iter().collect(),
                };
                Some(
                    (0..count as usize)
                        .map(|index| b.int(part, words.get(index).map_or(0, |&word| word as i64)))
                        .collect(),
                )
            }
            _ if self.round.splits(&b.module.types, ty) => self.parts.get(&value.as_inst()?).cloned(),
            _ => Some((0..count).map(|index| b.lane(value, index)).collect()),
        }
    }

    fn whole(&mut self, ty: Type, parts: &[Value]) -> Value {
        if self.r.b.type_of(parts[0]) == ty {
            return parts[0];
        }
        (0..)
            .zip(parts)
            .fold(self.r.b.module.undef(ty).into(), |vector, (index, &part)| self.r.b.with_lane(vector, index, part))
    }

    fn split(&mut self) -> Option<Vec<Value>> {
        let Instruction { op, ty, operands, .. } = self.r.old.clone();
        if self.r.b.module.callee_name(&self.r.old).is_some_and(|name| name.starts_with("llvm.dbg.")) {
            return Some(Vec::new());
        }
        let (part, count) = self.round.shape(&mut self.r.b.module.types, ty);
        match op {
            Op::Phi if self.round == Round::Aggregates => {
                let leaves = aggregates::leaves(self.r.types(), ty);
                Some(leaves.into_iter().map(|(_, leaf)| self.r.b.typed(Op::Phi, leaf, &[])).collect())
            }
            Op::Phi => Some((0..count).map(|_| self.r.b.typed(Op::Phi, part, &[])).collect()),
            Op::Freeze => {
                let parts = self.parts(operands[0])?;
                Some(parts.into_iter().map(|part| self.r.b.op(Op::Freeze, &[part])).collect())
            }
            Op::Load(access) | Op::Store(access) if access.ordering != Ordering::NotAtomic => None,
            _ if self.round == Round::Aggregates => self.split_aggregate(&op, ty, &operands),
            _ if self.round == Round::Vectors => self.split_vector(&op, ty, &operands),
            _ => self.split_integer(&op, ty, &operands),
        }
    }

    /// The address of a value of type `ty` that lies `offset` bytes further, and its alignment.
    fn further(&mut self, pointer: Value, offset: u64, ty: Type, align: Align) -> (Value, Align) {
        let bytes = self.r.b.pointing_to(pointer, Type::I8);
        let step = self.r.word(offset as i64);
        let address = if offset == 0 { bytes } else { self.r.b.gep(Type::I8, bytes, &[step]) };
        (
            self.r.b.pointing_to(address, ty),
            Align::from_bytes(1 << (offset | align.bytes().unwrap_or(1)).trailing_zeros()),
        )
    }

    fn load_at(&mut self, pointer: Value, offset: u64, ty: Type, align: Align) -> Value {
        let (address, align) = self.further(pointer, offset, ty, align);
        let load = self.r.b.load(ty, address, align);
        self.r.b.flag(load, self.r.old.flags)
    }

    fn store_at(&mut self, pointer: Value, offset: u64, value: Value, align: Align) {
        let (address, align) = self.further(pointer, offset, self.r.b.type_of(value), align);
        let store = self.r.b.store(value, address, align);
        self.r.b.flag(store, self.r.old.flags);
    }

    fn choose(&mut self, condition: Value, first: Vec<Value>, second: Vec<Value>) -> Vec<Value> {
        first.into_iter().zip(second).map(|(first, second)| self.r.b.select(condition, first, second)).collect()
    }
}
