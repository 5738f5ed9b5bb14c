//! The last round: an instruction on odd integers becomes instructions on their limbs. Needs odd vectors to be gone.

use super::*;

/// How a cast reads its operand, or an instruction its index.
fn operand_sign(op: &Op) -> Sign {
    match op {
        Op::Cast(CastOp::SExt | CastOp::SiToFp) | Op::GetElementPtr { .. } => Sign::Signed,
        _ => Sign::Unsigned,
    }
}

impl Splitter<'_, '_, '_> {
    pub(super) fn split_integer(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Vec<Value>> {
        let (limb, count) = self.round.shape(&mut self.r.b.module.types, ty);
        let bits = self.r.types().int_bits(ty);
        let limbs = match *op {
            Op::Binary(operation) => {
                let (left_sign, right_sign) = match operation {
                    SDiv | SRem => (Sign::Signed, Sign::Signed),
                    AShr => (Sign::Signed, Sign::Unsigned),
                    _ => (Sign::Unsigned, Sign::Unsigned),
                };
                let left = self.limbs(operands[0], left_sign)?;
                let right = self.limbs(operands[1], right_sign)?;
                self.binary(operation, left, &right)?
            }
            Op::ICmp(predicate) => return Some(vec![self.compare(predicate, operands[0], operands[1])?]),
            Op::Select => {
                let first = self.parts(operands[1])?;
                let second = self.parts(operands[2])?;
                return Some(self.choose(operands[0], first, second));
            }
            Op::Cast(cast @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
                let signed = cast == CastOp::SExt;
                let source = self.limbs(operands[0], operand_sign(op))?;
                let mut limbs: Vec<Value> =
                    source.into_iter().take(count as usize).map(|value| self.r.b.resize(value, limb, signed)).collect();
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
            Op::Cast(CastOp::IntToPtr) => {
                let address = self.parts(operands[0])?[0];
                vec![self.r.b.cast(CastOp::IntToPtr, address, ty)]
            }
            Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr) => {
                let mut limbs = vec![self.r.b.int(limb, 0); count as usize];
                limbs[0] = self.r.b.cast(CastOp::PtrToInt, operands[0], limb);
                limbs
            }
            Op::Cast(cast) if count == 1 && cast != CastOp::Bitcast => {
                let &[value] = &self.limbs(operands[0], operand_sign(op))?[..] else { return None };
                vec![self.r.b.cast(cast, value, limb)]
            }
            Op::Load(access) => {
                let mut limbs = vec![self.r.b.int(limb, 0); count as usize];
                for (at, size) in Self::pieces(bits?) {
                    let piece = self.r.b.module.types.int(size);
                    let value = self.load_at(operands[0], u64::from(at / 8), piece, access.align);
                    let value = self.r.b.resize(value, limb, false);
                    let value = self.r.b.binary_with(Shl, value, (at % 64).into());
                    let place = &mut limbs[at as usize / 64];
                    *place = self.r.b.binary(Or, *place, value);
                }
                limbs
            }
            Op::Store(access) => {
                let limbs = self.parts(operands[0])?;
                for (at, size) in Self::pieces(self.r.types().int_bits(self.r.b.type_of(operands[0]))?) {
                    let piece = self.r.b.module.types.int(size);
                    let value = self.r.b.binary_with(LShr, limbs[at as usize / 64], (at % 64).into());
                    let value = self.r.b.resize(value, piece, false);
                    self.store_at(operands[1], u64::from(at / 8), value, access.align);
                }
                return Some(Vec::new());
            }
            Op::Switch | Op::GetElementPtr { .. } | Op::ExtractElement | Op::InsertElement => {
                let widen = |&value: &Value| {
                    let limbs = self.limbs(value, operand_sign(op))?;
                    (limbs.len() == 1 || *op != Op::Switch).then(|| limbs[0])
                };
                let operands: Vec<Value> = operands.iter().map(widen).collect::<Option<_>>()?;
                return Some(vec![self.r.b.typed(op.clone(), ty, &operands)]);
            }

            _ => return None,
        };
        Some(match bits {
            Some(bits) => self.trimmed(limbs, bits),
            None => limbs,
        })
    }

    /// Clears the bits above `bits`.
    fn trimmed(&mut self, mut limbs: Vec<Value>, bits: u32) -> Vec<Value> {
        let top = limbs.len() - 1;
        let used = (bits - 1) % 64 + 1;
        if i64::from(used) != self.r.lane_bits(self.r.b.type_of(limbs[top])) {
            limbs[top] = self.r.b.binary_with(And, limbs[top], (u64::MAX >> (64 - used)) as i64);
        }
        limbs
    }

    /// The limbs of `value`; a signed one has its sign in the bits above its width.
    fn limbs(&mut self, value: Value, sign: Sign) -> Option<Vec<Value>> {
        let mut limbs = self.parts(value)?;
        let bits = self.r.lane_bits(self.r.b.type_of(value));
        let top = limbs.last_mut()?;
        let spare = self.r.lane_bits(self.r.b.type_of(*top)) - ((bits - 1) % 64 + 1);
        if sign == Sign::Signed && spare != 0 {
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
            *limb = result;
            value = self.r.widen_truth(carries, Type::I64, 1);
        }
    }

    fn shift(&mut self, operation: BinaryOp, mut limbs: Vec<Value>, amount: Value) -> Vec<Value> {
        let count = limbs.len();
        let b = &mut *self.r.b;
        let fill = if operation == AShr { b.binary_with(AShr, limbs[count - 1], 63) } else { b.int(Type::I64, 0) };
        if operation == Shl {
            limbs.reverse();
        }
        let whole = b.binary_with(LShr, amount, 6);
        let at = |index: usize| limbs.get(index).copied().unwrap_or(fill);
        let pick = |index: usize| {
            (1..count).fold(at(index), |found, step| {
                let is_this = b.compare_with(Eq, whole, step as i64);
                b.select(is_this, at(index + step), found)
            })
        };
        let moved: Vec<Value> = (0..=count).map(pick).collect();
        let funnel = |pair: &[Value]| b.funnel(if operation == Shl { Shl } else { LShr }, [pair[0], pair[1]], amount);
        let shifted = moved.windows(2).map(funnel);
        if operation == Shl { shifted.rev().collect() } else { shifted.collect() }
    }

    fn binary(&mut self, operation: BinaryOp, mut left: Vec<Value>, right: &[Value]) -> Option<Vec<Value>> {
        match operation {
            _ if left.len() == 1 => left[0] = self.r.b.binary(operation, left[0], right[0]),
            And | Or | Xor => {
                for (limb, &other) in left.iter_mut().zip(right) {
                    *limb = self.r.b.binary(operation, *limb, other);
                }
            }
            Add | Sub => {
                for (at, &limb) in right.iter().enumerate() {
                    self.carry_into(&mut left, at, limb, operation);
                }
            }
            Shl | LShr | AShr => return Some(self.shift(operation, left, right[0])),
            Mul => {
                let mut product = vec![self.r.b.int(Type::I64, 0); left.len()];
                for (i, j) in (0..left.len()).flat_map(|i| (0..right.len() - i).map(move |j| (i, j))) {
                    let low = self.r.b.binary(Mul, left[i], right[j]);
                    let high = self.r.extended("u_mul_hi", &[left[i], right[j]]);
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
        let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
        let left = self.limbs(left, sign)?;
        let right = self.limbs(right, sign)?;
        let unsigned = IntPredicate::from_code(predicate as u64 - 4 * u64::from(is_signed))?;
        let at = |index: usize| if index + 1 == left.len() { predicate } else { unsigned };
        let b = &mut *self.r.b;
        let lowest = b.compare(at(0), left[0], right[0]);
        Some((1..left.len()).fold(lowest, |lower, index| {
            let same = b.compare(Eq, left[index], right[index]);
            let own = b.compare(at(index), left[index], right[index]);
            b.select(same, lower, own)
        }))
    }

    /// The offsets and sizes of the accesses that cover an integer of `bits` bits.
    fn pieces(bits: u32) -> Vec<(u32, u32)> {
        let piece = |at: u32| (bits.next_multiple_of(8) - at).checked_ilog2().map(|log| (at, 1 << log.min(6)));
        std::iter::successors(piece(0), |(at, size)| piece(at + size)).collect()
    }
}
