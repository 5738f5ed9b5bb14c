//! Removes the sizes that optimisers leave behind and SPIR-V lacks.
//!
//! First a vector of an odd length, or of odd integers, becomes its lanes. Then an odd integer becomes limbs: one of
//! the next larger size, or several of 64 bits with the lowest first. The bits above its width are always zero.
//! Parameters, results and members of aggregates keep their types, so the writer refuses those.

use BinaryOp::*;
use IntPredicate::*;

use super::intrinsics::bit_operation;
use super::*;

const MAX_LANES: u32 = 1024;
const MAX_BITS: u32 = 1024;

fn odd_bits(types: &Types, ty: Type) -> Option<u32> {
    types.int_bits(ty).filter(|bits| !matches!(bits, 1 | 8 | 16 | 32 | 64))
}

fn is_odd_vector(types: &Types, ty: Type) -> bool {
    types
        .lanes(ty)
        .is_some_and(|lanes| !matches!(lanes, 2 | 3 | 4 | 8 | 16) || odd_bits(types, types.scalar(ty)).is_some())
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    Vectors,
    Integers,
}

struct Splitter<'s, 'r, 'b> {
    r: Rewriter<'r, 'b>,
    round: Round,
    parts: &'s mut FxHashMap<Inst, Vec<Value>>,
}

impl Round {
    fn splits(self, types: &Types, ty: Type) -> bool {
        if self == Round::Vectors { is_odd_vector(types, ty) } else { odd_bits(types, ty).is_some() }
    }

    /// The type and the number of the parts of any vector, or any integer.
    fn shape(self, types: &mut Types, ty: Type) -> (Type, u32) {
        match (self, types.int_bits(ty)) {
            (Round::Integers, Some(bits @ 2..)) => {
                (types.int(bits.next_power_of_two().clamp(8, 64)), bits.div_ceil(64))
            }
            (Round::Integers, _) => (ty, 1),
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
    for (id, round) in module.order.clone().into_iter().flat_map(|id| [(id, Round::Vectors), (id, Round::Integers)]) {
        module.edit(id, |_, function| remove_unreachable(function));
        let (mut parts, mut phis) = (FxHashMap::default(), Vec::new());
        module.rewrite_function(id, &mut |b, inst| {
            let (old, types) = (&b.function[inst], &b.module.types);
            let involved = || old.operands.iter().map(|&operand| b.type_of(operand)).chain([old.ty]);
            let moves_truths = old.op == Op::Cast(CastOp::Bitcast)
                && round == Round::Vectors
                && involved().any(|ty| types.scalar(ty) == Type::I1);
            if !moves_truths && !involved().any(|ty| round.splits(types, ty)) {
                return Ok(Rewrite::Keep);
            }
            if involved()
                .any(|ty| types.lanes(ty) > Some(MAX_LANES) || types.int_bits(types.scalar(ty)) > Some(MAX_BITS))
            {
                return Err(Diagnostic::limit(format!(
                    "SPIR-V output takes {MAX_LANES} lanes and {MAX_BITS} bits at most"
                )));
            }
            let old = old.clone();
            let (ty, what) = (old.ty, b.module.callee_name(&old).unwrap_or(old.op.keyword()).to_owned());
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
                    let (old, b) = (function[phi].clone(), &mut Builder::new(module, function, from));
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
    function.layout.iter().for_each(|&block| is_reached[block] = true);
    for phi in function.insts.values_mut().filter(|instruction| instruction.op == Op::Phi) {
        phi.operands =
            phi.pairs().filter(|(_, from)| is_reached[*from]).flat_map(|(value, from)| [value, from.into()]).collect();
    }
}

impl Splitter<'_, '_, '_> {
    /// The parts of a value, whether or not its type has to be split.
    fn parts(&mut self, value: Value) -> Option<Vec<Value>> {
        let (ty, b) = (self.r.b.type_of(value), &mut *self.r.b);
        let (part, count) = self.round.shape(&mut b.module.types, ty);
        match value {
            _ if part == ty => Some(vec![value]),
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
            Op::Phi => Some((0..count).map(|_| self.r.b.typed(Op::Phi, part, &[])).collect()),
            Op::Freeze => self.parts(operands[0]),
            Op::Load(access) | Op::Store(access) if access.ordering != Ordering::NotAtomic => None,
            _ if self.round == Round::Vectors => self.split_vector(&op, ty, &operands),
            _ => self.split_integer(&op, ty, &operands),
        }
    }

    /// The address of a value of type `ty` that lies `offset` bytes further, and its alignment.
    fn further(&mut self, pointer: Value, offset: u64, ty: Type, align: Align) -> (Value, Align) {
        let (bytes, step) = (self.r.b.pointing_to(pointer, Type::I8), self.r.word(offset as i64));
        let address = if offset == 0 { bytes } else { self.r.b.gep(Type::I8, bytes, &[step]) };
        (
            self.r.b.pointing_to(address, ty),
            Align::from_bytes(1 << (offset | align.bytes().unwrap_or(1)).trailing_zeros()),
        )
    }

    fn split_vector(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Vec<Value>> {
        let (lane, count) = self.round.shape(&mut self.r.b.module.types, ty);
        let whole_bytes = |bits: i64| (bits % 8 == 0).then_some(bits as u64 / 8);
        Some(match op {
            Op::Load(access) => {
                let size = whole_bytes(self.r.lane_bits(ty))?;
                let load = |index: u32| {
                    let (address, align) = self.further(operands[0], u64::from(index) * size, lane, access.align);
                    self.r.b.load(lane, address, align)
                };
                (0..count).map(load).collect()
            }
            Op::Store(access) => {
                let size = whole_bytes(self.r.lane_bits(self.r.b.type_of(operands[0])))?;
                for (index, value) in (0..).zip(self.parts(operands[0])?) {
                    let (address, align) =
                        self.further(operands[1], index * size, self.r.b.type_of(value), access.align);
                    self.r.b.store(value, address, align);
                }
                Vec::new()
            }
            Op::ShuffleVector => {
                let (lanes, unset) =
                    ([self.parts(operands[0])?, self.parts(operands[1])?].concat(), self.r.b.module.undef(lane).into());
                self.r
                    .b
                    .module
                    .shuffle_mask(operands[2].as_const()?)
                    .into_iter()
                    .map(|pick| pick.map_or(unset, |pick| lanes[pick as usize]))
                    .collect()
            }
            Op::ExtractElement | Op::InsertElement => {
                let (mut lanes, index) = (self.parts(operands[0])?, operands[operands.len() - 1]);
                let mut choose = |at: usize, chosen: Value, otherwise: Value| match self.r.b.module.as_int(index) {
                    Some(known) => [otherwise, chosen][usize::from(known == at as u64)],
                    None => {
                        let is_here = self.r.b.compare_with(Eq, index, at as i64);
                        self.r.b.select(is_here, chosen, otherwise)
                    }
                };
                if *op == Op::ExtractElement {
                    return Some(vec![
                        lanes.iter().enumerate().skip(1).fold(lanes[0], |found, (at, &lane)| choose(at, lane, found)),
                    ]);
                }
                lanes.iter_mut().enumerate().for_each(|(at, lane)| *lane = choose(at, operands[1], *lane));
                lanes
            }
            Op::Cast(CastOp::Bitcast) => {
                let (from, to) = (self.r.lane_bits(self.r.b.type_of(operands[0])), self.r.lane_bits(ty));
                let (lanes, b) = (self.parts(operands[0])?, &mut *self.r.b);
                let [from_int, to_int, wide] = [from, to, from.max(to)].map(|bits| b.module.types.int(bits as u32));
                let lanes: Vec<Value> =
                    lanes.into_iter().map(|value| b.cast(CastOp::Bitcast, value, from_int)).collect();
                let gather = |index: i64| {
                    let piece = |source: i64| {
                        let (value, distance) =
                            (b.resize(lanes[source as usize], wide, false), source * from - index * to);
                        let value = if distance == 0 {
                            value
                        } else {
                            b.binary_with(if distance > 0 { Shl } else { LShr }, value, distance.abs())
                        };
                        b.resize(value, to_int, false)
                    };
                    let pieces: Vec<Value> = (index * to / from..=(index * to + to - 1) / from).map(piece).collect();
                    let bits = pieces[1..].iter().fold(pieces[0], |all, &piece| b.binary(Or, all, piece));
                    b.cast(CastOp::Bitcast, bits, lane)
                };
                (0..count.into()).map(gather).collect()
            }
            Op::Call(_) => {
                let name = self.r.b.module.callee_name(&self.r.old)?.strip_prefix("llvm.")?.to_owned();
                let arguments: Vec<Vec<Value>> =
                    operands[1..].iter().map(|&value| self.parts(value)).collect::<Option<_>>()?;
                if let Some(operation) = name.strip_prefix("vector.reduce.") {
                    let start = (arguments.len() == 2).then(|| arguments[0][0]);
                    return Some(vec![self.r.reduce(
                        operation.split('.').next()?,
                        start,
                        arguments.last()?.clone(),
                    )?]);
                }
                let stem = name
                    .split('.')
                    .take_while(|part| !part.contains(|c: char| c.is_ascii_digit()) || part.starts_with(['e', 'l']))
                    .collect::<Vec<_>>()
                    .join(".");
                let call = |index: usize| {
                    self.r.b.intrinsic(
                        &stem,
                        &[lane],
                        lane,
                        &arguments.iter().map(|lanes| lanes[index % lanes.len()]).collect::<Vec<_>>(),
                    )
                };
                (0..count as usize).map(call).collect()
            }
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::FNeg => {
                let inputs: Vec<Vec<Value>> = operands.iter().map(|&value| self.parts(value)).collect::<Option<_>>()?;
                let apply = |index: usize| {
                    self.r.b.typed(
                        op.clone(),
                        lane,
                        &inputs.iter().map(|lanes| lanes[index % lanes.len()]).collect::<Vec<_>>(),
                    )
                };
                (0..count as usize).map(apply).collect()
            }
            _ => return None,
        })
    }

    /// Clears the bits above `bits`.
    fn trimmed(&mut self, mut limbs: Vec<Value>, bits: u32) -> Vec<Value> {
        let (top, used) = (limbs.len() - 1, (bits - 1) % 64 + 1);
        if i64::from(used) != self.r.lane_bits(self.r.b.type_of(limbs[top])) {
            limbs[top] = self.r.b.binary_with(And, limbs[top], (u64::MAX >> (64 - used)) as i64);
        }
        limbs
    }

    /// The limbs of `value`; if `signed`, with its sign in the bits above its width.
    fn limbs(&mut self, value: Value, signed: bool) -> Option<Vec<Value>> {
        let (mut limbs, bits) = (self.parts(value)?, self.r.lane_bits(self.r.b.type_of(value)));
        let top = limbs.last_mut()?;
        let spare = self.r.lane_bits(self.r.b.type_of(*top)) - ((bits - 1) % 64 + 1);
        if signed && spare != 0 {
            let raised = self.r.b.binary_with(Shl, *top, spare);
            *top = self.r.b.binary_with(AShr, raised, spare);
        }
        Some(limbs)
    }

    /// Adds `value` to the limbs from `at` upwards, or subtracts it.
    fn carry_into(&mut self, limbs: &mut [Value], at: usize, mut value: Value, operation: BinaryOp) {
        for limb in &mut limbs[at..] {
            let result = self.r.b.binary(operation, *limb, value);
            let carries = if operation == Add {
                self.r.b.compare(Ult, result, value)
            } else {
                self.r.b.compare(Ult, *limb, value)
            };
            (*limb, value) = (result, self.r.widen_truth(carries, Type::I64, 1));
        }
    }

    fn shift(&mut self, operation: BinaryOp, mut limbs: Vec<Value>, amount: Value) -> Vec<Value> {
        let (count, b) = (limbs.len(), &mut *self.r.b);
        let fill = if operation == AShr { b.binary_with(AShr, limbs[count - 1], 63) } else { b.int(Type::I64, 0) };
        if operation == Shl {
            limbs.reverse();
        }
        let (whole, at) = (b.binary_with(LShr, amount, 6), |index: usize| limbs.get(index).copied().unwrap_or(fill));
        let pick = |index: usize| {
            (1..count).fold(at(index), |found, step| {
                let is_this = b.compare_with(Eq, whole, step as i64);
                b.select(is_this, at(index + step), found)
            })
        };
        let moved: Vec<Value> = (0..=count).map(pick).collect();
        let funnel = |pair: &[Value]| match operation {
            Shl => bit_operation(b, "fshl", 64, &[pair[0], pair[1], amount]),
            _ => bit_operation(b, "fshr", 64, &[pair[1], pair[0], amount]),
        };
        let shifted = moved.windows(2).map(funnel);
        if operation == Shl { shifted.rev().collect() } else { shifted.collect() }
    }

    fn binary(&mut self, operation: BinaryOp, mut left: Vec<Value>, right: &[Value]) -> Option<Vec<Value>> {
        match operation {
            _ if left.len() == 1 => left[0] = self.r.b.binary(operation, left[0], right[0]),
            And | Or | Xor => {
                left.iter_mut().zip(right).for_each(|(limb, &other)| *limb = self.r.b.binary(operation, *limb, other))
            }
            Add | Sub => {
                right.iter().enumerate().for_each(|(at, &limb)| self.carry_into(&mut left, at, limb, operation))
            }
            Shl | LShr | AShr => return Some(self.shift(operation, left, right[0])),
            Mul => {
                let mut product = vec![self.r.b.int(Type::I64, 0); left.len()];
                for (i, j) in (0..left.len()).flat_map(|i| (0..right.len() - i).map(move |j| (i, j))) {
                    let (low, high) =
                        (self.r.b.binary(Mul, left[i], right[j]), self.r.extended("u_mul_hi", &[left[i], right[j]]));
                    self.carry_into(&mut product, i + j, low, Add);
                    self.carry_into(&mut product, i + j + 1, high, Add);
                }
                return Some(product);
            }
            _ => return None,
        }
        Some(left)
    }

    fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let is_signed = predicate as u8 >= Sgt as u8;
        let (left, right) = (self.limbs(left, is_signed)?, self.limbs(right, is_signed)?);
        let unsigned = IntPredicate::from_code(predicate as u64 - 4 * u64::from(is_signed))?;
        let at = |index: usize| if index + 1 == left.len() { predicate } else { unsigned };
        let b = &mut *self.r.b;
        let lowest = b.compare(at(0), left[0], right[0]);
        Some((1..left.len()).fold(lowest, |lower, index| {
            let (same, own) =
                (b.compare(Eq, left[index], right[index]), b.compare(at(index), left[index], right[index]));
            b.select(same, lower, own)
        }))
    }

    fn choose(&mut self, condition: Value, first: Vec<Value>, second: Vec<Value>) -> Vec<Value> {
        first.into_iter().zip(second).map(|(first, second)| self.r.b.select(condition, first, second)).collect()
    }

    /// The offsets and sizes of the accesses that cover an integer of `bits` bits.
    fn pieces(bits: u32) -> Vec<(u32, u32)> {
        let piece = |at: u32| (bits.next_multiple_of(8) - at).checked_ilog2().map(|log| (at, 1 << log.min(6)));
        std::iter::successors(piece(0), |(at, size)| piece(at + size)).collect()
    }

    fn split_integer(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Vec<Value>> {
        let ((limb, count), bits) = (self.round.shape(&mut self.r.b.module.types, ty), self.r.types().int_bits(ty));
        let limbs = match *op {
            Op::Binary(operation) => {
                let left = self.limbs(operands[0], matches!(operation, AShr | SDiv | SRem))?;
                let right = self.limbs(operands[1], matches!(operation, SDiv | SRem))?;
                self.binary(operation, left, &right)?
            }
            Op::ICmp(predicate) => return Some(vec![self.compare(predicate, operands[0], operands[1])?]),
            Op::Select => {
                let (first, second) = (self.parts(operands[1])?, self.parts(operands[2])?);
                return Some(self.choose(operands[0], first, second));
            }
            Op::Cast(cast @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
                let (signed, b) = (cast == CastOp::SExt, self.limbs(operands[0], cast == CastOp::SExt)?);
                let mut limbs: Vec<Value> =
                    b.into_iter().take(count as usize).map(|value| self.r.b.resize(value, limb, signed)).collect();
                if limbs.len() < count as usize {
                    let fill = if signed {
                        self.r.b.binary_with(AShr, limbs[limbs.len() - 1], 63)
                    } else {
                        self.r.b.int(limb, 0)
                    };
                    limbs.resize(count as usize, fill);
                }
                limbs
            }
            Op::Cast(cast) if count == 1 && cast != CastOp::Bitcast => {
                let &[value] = &self.limbs(operands[0], cast == CastOp::SiToFp)?[..] else { return None };
                vec![self.r.b.cast(cast, value, limb)]
            }
            Op::Load(access) => {
                let mut limbs = vec![self.r.b.int(limb, 0); count as usize];
                for (at, size) in Self::pieces(bits?) {
                    let piece = self.r.b.module.types.int(size);
                    let (address, align) = self.further(operands[0], u64::from(at / 8), piece, access.align);
                    let value = self.r.b.load(piece, address, align);
                    let value = self.r.b.resize(value, limb, false);
                    let (value, place) =
                        (self.r.b.binary_with(Shl, value, (at % 64).into()), &mut limbs[at as usize / 64]);
                    *place = self.r.b.binary(Or, *place, value);
                }
                limbs
            }
            Op::Store(access) => {
                let limbs = self.parts(operands[0])?;
                for (at, size) in Self::pieces(self.r.types().int_bits(self.r.b.type_of(operands[0]))?) {
                    let (piece, value) = (
                        self.r.b.module.types.int(size),
                        self.r.b.binary_with(LShr, limbs[at as usize / 64], (at % 64).into()),
                    );
                    let (value, (address, align)) = (
                        self.r.b.resize(value, piece, false),
                        self.further(operands[1], u64::from(at / 8), piece, access.align),
                    );
                    self.r.b.store(value, address, align);
                }
                return Some(Vec::new());
            }
            Op::Switch | Op::GetElementPtr { .. } | Op::ExtractElement | Op::InsertElement => {
                let widen = |&value: &Value| {
                    let limbs = self.limbs(value, matches!(op, Op::GetElementPtr { .. }))?;
                    (limbs.len() == 1 || *op != Op::Switch).then(|| limbs[0])
                };
                let operands: Vec<Value> = operands.iter().map(widen).collect::<Option<_>>()?;
                return Some(vec![self.r.b.typed(op.clone(), ty, &operands)]);
            }
            Op::Call(_) => self.integer_intrinsic(bits?, &operands[1..])?,
            _ => return None,
        };
        Some(match bits {
            Some(bits) => self.trimmed(limbs, bits),
            None => limbs,
        })
    }

    fn integer_intrinsic(&mut self, bits: u32, arguments: &[Value]) -> Option<Vec<Value>> {
        let name = self.r.b.module.callee_name(&self.r.old)?.strip_prefix("llvm.")?.split('.').next()?.to_owned();
        let own = self.parts(*arguments.first()?)?;
        let ty = self.r.b.type_of(own[0]);
        if let Some(predicate) = IntPredicate::from_keyword(&name.replace("max", "gt").replace("min", "lt")) {
            let (first, other) =
                (self.compare(predicate, arguments[0], *arguments.get(1)?)?, self.parts(arguments[1])?);
            return Some(self.choose(first, own, other));
        }
        Some(vec![match (name.as_str(), &own[..]) {
            ("abs", _) => {
                let (zero, zeros) = (self.r.b.int(self.r.old.ty, 0), vec![self.r.b.int(ty, 0); own.len()]);
                let (negative, negated) = (self.compare(Slt, arguments[0], zero)?, self.binary(Sub, zeros, &own)?);
                return Some(self.choose(negative, negated, own));
            }
            ("ctpop", &[value]) => self.r.core(Spv::BitCount, ty, &[value]),
            ("ctlz", &[value]) => {
                let (zeros, spare) = (self.r.extended("clz", &[value]), self.r.lane_bits(ty) - i64::from(bits));
                self.r.b.binary_with(Sub, zeros, spare)
            }
            ("cttz", &[value]) => {
                let stopped = self.r.b.binary_with(Or, value, 1 << bits);
                self.r.extended("ctz", &[stopped])
            }
            ("bswap" | "bitreverse" | "fshl" | "fshr", [_]) => {
                let values: Vec<Value> =
                    arguments.iter().map(|&value| Some(self.parts(value)?[0])).collect::<Option<_>>()?;
                (values.len() == if name.starts_with('f') { 3 } else { 1 })
                    .then(|| bit_operation(self.r.b, &name, bits.into(), &values))?
            }
            _ => return None,
        }])
    }
}
