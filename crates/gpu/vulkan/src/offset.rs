//! The distance of an access from its object's start, in 32 bits.

use lanewise_kir::{Builder, InstData, Op, Type, Value, Values};

/// How far back arithmetic is redone in 32 bits.
const NARROWING_DEPTH: u32 = 8;
/// How far back a factor is looked for.
const SCALING_DEPTH: u32 = 4;

/// A sum of bytes.
#[derive(Clone)]
pub struct Offset {
    pub steps: Values,
    pub constant: u64,
}

impl Offset {
    pub fn plus(&self, bytes: u64) -> Offset {
        Offset { steps: self.steps.clone(), constant: self.constant + bytes }
    }

    pub fn bytes(&self, b: &mut Builder) -> Value {
        let sum = sum_in_32_bits(b, &self.steps);
        b.add_const(sum, self.constant)
    }

    /// In elements of `size` bytes, rounded down. The size is taken out of the sum's terms where each has it.
    pub fn index(&self, b: &mut Builder, size: u32) -> Value {
        let shift = size.ilog2().into();
        let scale = |&step: &Value| (b.ty(step) == Type::I64).then(|| exactly(b, step, shift, SCALING_DEPTH))?;
        if let Some(steps) = self.steps.iter().map(scale).collect::<Option<Values>>() {
            let sum = sum_in_32_bits(b, &steps);
            return b.add_const(sum, self.constant >> shift);
        }
        let bytes = self.bytes(b);
        match exactly(b, bytes, shift, SCALING_DEPTH) {
            // Terms of 32 bits may have lost upper bits that cancel only in the sum's own width.
            Some(index) => b.and_const(index, u64::from(u32::MAX) >> shift),
            None => b.lshr_const(bytes, shift),
        }
    }
}

fn sum_in_32_bits(b: &mut Builder, steps: &[Value]) -> Value {
    steps.iter().fold(b.i32(0), |sum, &step| {
        let step = narrow_offset(b, step);
        b.add(sum, step)
    })
}

/// `value / 2^shift` but for its top `shift` bits, if each term has that factor.
fn exactly(b: &mut Builder, value: Value, shift: u64, depth: u32) -> Option<Value> {
    let has_factor = |number: u64| u64::from(number.trailing_zeros()) >= shift;
    if shift == 0 {
        return Some(value);
    }
    if let Some(number) = b.func.as_signed(value) {
        return has_factor(number as u64).then(|| b.constant(b.ty(value), (number >> shift) as u64));
    }
    if let Some((x, count)) = b.func.made_with_const(value, Op::Shl) {
        return count.checked_sub(shift).map(|rest| b.shl_const(x, rest));
    }
    if let Some((x, factor)) = b.func.made_with_const(value, Op::Mul) {
        return has_factor(factor).then(|| b.op_const(Op::Mul, x, factor >> shift));
    }
    let terms = b.func.made_by::<2>(value, Op::Add).filter(|_| depth > 0)?;
    let [x, y] = terms.map(|term| exactly(b, term, shift, depth - 1));
    Some(b.add(x?, y?))
}

/// The low 32 bits of what is added to a pointer, computed without 64-bit integers where that is plain.
pub fn narrow_offset(b: &mut Builder, offset: Value) -> Value {
    narrow(b, offset, NARROWING_DEPTH)
}

fn narrow(b: &mut Builder, value: Value, depth: u32) -> Value {
    let data = b.func.producer(value).filter(|_| depth > 0 && b.ty(value) == Type::I64).cloned();
    let is_plain = |data: &InstData| match data.op {
        Op::Shl => b.func.as_const(data.args[1]).is_some_and(|count| count < 32),
        op => matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor),
    };
    match data.filter(is_plain) {
        Some(data) => {
            let args: Values = data.args.iter().map(|&arg| narrow(b, arg, depth - 1)).collect();
            b.op(data.op, &args)
        }
        None => b.cast(Op::Trunc, value, Type::I32),
    }
}
