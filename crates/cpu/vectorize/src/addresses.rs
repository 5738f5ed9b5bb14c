//! Computes addresses in 32 bits. Needs small objects, and keeps the graph and the accesses.
//!
//! An address becomes `root + sext(index) * scale + constant`, with the index in 32 bits. That is
//! exact for any access within bounds, whatever casts the source had: so `p[y * w + x]` needs no test for wrapping,
//! and a gather takes 32-bit offsets.

use lanewise_kir::{Builder, Cfg, Flags, Function, KnownBits, Op, Type, Value, Values};
use lanewise_opt::Shapes;
use smallvec::{SmallVec, smallvec};

/// A larger constant stays in the index.
const MAX_CONSTANT: u64 = 1 << 20;
const MAX_DEPTH: u32 = 6;
const MAX_TERMS: usize = 8;

/// How much of a sum must be right.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Precision {
    AllBits,
    /// So casts between 32 and 64 bits are looked through.
    Low32Bits,
}

/// A sum of values with factors, and a constant.
struct Sum {
    precision: Precision,
    terms: Vec<(Value, u64)>,
    constant: u64,
}

impl Sum {
    fn new(precision: Precision) -> Sum {
        Sum { precision, terms: Vec::new(), constant: 0 }
    }

    /// Adds `value * factor`, and takes the value apart up to `depth` instructions back.
    fn add(&mut self, func: &Function, value: Value, factor: u64, depth: u32) {
        if let Some(constant) = func.as_signed(value) {
            self.constant = self.constant.wrapping_add(factor.wrapping_mul(constant as u64));
        } else if let Some(parts) = self.parts(func, value).filter(|_| depth > 0 && self.terms.len() < MAX_TERMS) {
            for (part, own_factor) in parts {
                self.add(func, part, factor.wrapping_mul(own_factor), depth - 1);
            }
        } else if let Some((_, known)) = self.terms.iter_mut().find(|(term, _)| *term == value) {
            *known = known.wrapping_add(factor);
        } else {
            self.terms.push((value, factor));
        }
    }

    /// The values that `value` is the sum of, with their factors.
    fn parts(&self, func: &Function, value: Value) -> Option<SmallVec<[(Value, u64); 2]>> {
        let data = func.producer(value)?;
        let constant = func.as_const(*data.args.last()?);
        let sees_through_casts = self.precision == Precision::Low32Bits;
        Some(match (data.op, &data.args[..], constant) {
            (Op::Add, &[x, y], _) => smallvec![(x, 1), (y, 1)],
            (Op::Sub, &[x, y], _) => smallvec![(x, 1), (y, u64::MAX)],
            (Op::Or, &[x, y], Some(bits)) if KnownBits::of(func, x).zeros & bits == bits => smallvec![(x, 1), (y, 1)],
            (Op::Mul, &[x, _], Some(factor)) => smallvec![(x, factor)],
            (Op::Shl, &[x, _], Some(count @ ..64)) => smallvec![(x, 1 << count)],
            (Op::Sext | Op::Zext | Op::Trunc, &[x], _) if sees_through_casts && func.ty(x).bits() >= 32 => {
                smallvec![(x, 1)]
            }
            _ => return None,
        })
    }
}

/// The low 32 bits of a value, computed in 32 bits where that is plain.
fn narrow(b: &mut Builder, value: Value, depth: u32) -> Value {
    match b.func.producer(value).filter(|_| depth > 0 && b.ty(value) == Type::I64).cloned() {
        Some(data) if matches!(data.op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor) => {
            let args: Values = data.args.iter().map(|&arg| narrow(b, arg, depth - 1)).collect();
            b.op(data.op, &args)
        }
        _ => b.cast(Op::Trunc, value, Type::I32),
    }
}

fn indexed(b: &mut Builder, pointer: Value, shapes: &Shapes) -> Option<Value> {
    let mut root = pointer;
    let mut bytes = Sum::new(Precision::AllBits);
    while let Some([base, offset]) = b.func.made_by(root, Op::PtrAdd).filter(|_| bytes.terms.len() < MAX_TERMS) {
        bytes.add(b.func, offset, 1, MAX_DEPTH);
        root = base;
    }
    // A pointer made from a number may be far from any object.
    let is_number = b.func.is_literal(root) || b.func.made_by(root, Op::Bitcast).is_some_and(|[x]| !b.ty(x).is_ptr());
    // So may a sum that was too long to take apart.
    let is_partial_sum = b.func.made_by::<2>(root, Op::PtrAdd).is_some();
    if is_number || is_partial_sum || !shapes.is_uniform(root) || (bytes.constant as i64).unsigned_abs() > MAX_CONSTANT
    {
        return None;
    }
    if bytes.terms.is_empty() {
        return None;
    }
    let shift = bytes.terms.iter().map(|term| term.1.trailing_zeros()).fold(3, u32::min);
    let mut sum = Sum::new(Precision::Low32Bits);
    for &(value, factor) in &bytes.terms {
        sum.add(b.func, value, (factor as i64 >> shift) as u64, MAX_DEPTH);
    }
    let peeled = Some(i64::from(sum.constant as i32)).filter(|x| x.unsigned_abs() <= MAX_CONSTANT).unwrap_or(0);
    // What lanes share is summed first, and within that what a loop is least likely to change.
    sum.terms.sort_by_key(|&(value, _)| (!shapes.is_uniform(value), value));
    let mut index = b.constant(Type::I32, sum.constant.wrapping_sub(peeled as u64));
    for (value, factor) in sum.terms {
        let value = narrow(b, value, 3);
        let term = b.mul_const(value, factor);
        index = b.add(index, term);
    }
    let index = b.pure(Op::Sext, Flags::INDEX, &[index], Type::I64);
    let offset = b.shl_const(index, shift.into());
    let pointer = b.ptr_add(root, offset);
    Some(b.ptr_add_const(pointer, bytes.constant as i64 + (peeled << shift)))
}

pub fn index_in_32_bits(func: &mut Function, shapes: &Shapes) -> bool {
    // The accesses stay the same instructions, so that the shapes of their results stay known.
    for block in Cfg::new(func).order {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func.blocks[block].insts) {
            let data = &b.func.insts[inst];
            if let Some(&pointer) = data.args.first().filter(|_| data.op.is_access()) {
                b.span = data.span;
                b.func.insts[inst].args[0] = indexed(&mut b, pointer, shapes).unwrap_or(pointer);
            }
            b.func.blocks[block].insts.push(inst);
        }
    }
    true
}
