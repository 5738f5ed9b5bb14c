//! Two like operations on 16 bits as one packed instruction.
//!
//! Lowering leaves the lanes of a vector operation next to each other, so only neighbours are tried. A pair is worth it
//! if at most one of its operands has to be packed first.

use lanewise_gcn_isa::{Inst, Op as Machine, Op::*};
use lanewise_kir::{Flags, InstData, Op, Type, Value};
use smallvec::SmallVec;

use super::operands::Source;
use super::{Selector, Val};
use crate::mir::{Arg, File};

fn packed_operation(op: Op, ty: Type) -> Option<Machine> {
    Some(match (op, ty) {
        (Op::FAdd | Op::FSub, Type::F16) => v_pk_add_f16,
        (Op::FMul, Type::F16) => v_pk_mul_f16,
        (Op::Fma | Op::FMulAdd, Type::F16) => v_pk_fma_f16,
        (Op::FMin, Type::F16) => v_pk_min_f16,
        (Op::FMax, Type::F16) => v_pk_max_f16,
        (Op::Add, Type::I16) => v_pk_add_u16,
        (Op::Sub, Type::I16) => v_pk_sub_u16,
        (Op::Mul, Type::I16) => v_pk_mul_lo_u16,
        _ => return None,
    })
}

/// An operand of one half of a pair.
#[derive(Clone, Copy)]
struct Half {
    value: Value,
    is_negated: bool,
}

type Halves = SmallVec<[Half; 3]>;

impl Selector<'_> {
    /// The packed operation that could do the work of `data`, and its operands.
    fn half_of_pair(&self, data: &InstData) -> Option<(Machine, Halves)> {
        let op = packed_operation(data.op, self.func.ty(data.results().next()?)).filter(|&op| self.has(op))?;
        let mut halves: Halves = data.args.iter().map(|&value| Half { value, is_negated: false }).collect();
        halves[1].is_negated = data.op == Op::FSub;
        if op != v_pk_add_f16 {
            return Some((op, halves));
        }
        let contracts = |inner: &&InstData| inner.op == Op::FMul && (inner.flags & data.flags).has(Flags::CONTRACT);
        for [product, addend] in [[halves[0], halves[1]], [halves[1], halves[0]]] {
            if let Some(inner) = self.absorbable(product.value).filter(contracts) {
                let factors =
                    [Half { value: inner.args[0], ..product }, Half { value: inner.args[1], is_negated: false }];
                return Some((v_pk_fma_f16, factors.into_iter().chain([addend]).collect()));
            }
        }
        Some((op, halves))
    }

    fn share_register(&self, values: [Value; 2]) -> bool {
        let [low, high] = values.map(|value| self.val(value));
        low.lo.reg().is_some() && low.lo == high.lo && (low.shift | high.shift) % 16 == 0
    }

    /// Selects both, if they make a pair.
    pub(super) fn pair(&mut self, low: &InstData, high: &InstData) -> Option<()> {
        let (op, low_halves) = self.half_of_pair(low)?;
        (!high.args.contains(&low.result())).then_some(())?;
        let (_, high_halves) = self.half_of_pair(high).filter(|&(other, _)| other == op)?;
        let operands = || low_halves.iter().zip(&high_halves).map(|(low, high)| [low.value, high.value]);
        let is_constant = |values: [Value; 2]| values.iter().all(|&value| self.func.is_literal(value));
        let unpacked = operands().filter(|&values| !self.share_register(values) && !is_constant(values)).count();
        let is_on_vector_unit = operands().flatten().any(|value| self.val(value).is_vector());
        (unpacked <= 1 && is_on_vector_unit).then_some(())?;

        let mut selections = [0; 2];
        let mut sources: SmallVec<[Source; 3]> = SmallVec::new();
        for (index, values) in operands().enumerate() {
            let (register, shifts) = match self.share_register(values) {
                true => (self.val(values[0]).lo, values.map(|value| self.val(value).shift)),
                false => (self.packed(&values)[0], [0, 16]),
            };
            // An inline constant would not fill both halves.
            let register =
                if matches!(register, Arg::Reg(_)) { register } else { self.tuple(File::Scalar, &[register]) };
            sources.push(register.into());
            (0..2).for_each(|half| selections[half] |= (shifts[half] / 16) << index);
        }
        let negations =
            |halves: &Halves| halves.iter().rev().fold(0, |bits, half| bits << 1 | u8::from(half.is_negated));
        let mut node = self.vector_node(Inst::new(op), &sources);
        node.inst.op_sel = selections[0];
        // The bit of a source that the operation lacks stays set.
        node.inst.op_sel_hi = selections[1] | 7 << sources.len() & 7;
        node.inst.neg = negations(&low_halves);
        node.inst.abs = negations(&high_halves);
        let both = Val { fused: op == v_pk_fma_f16, ..self.emit(node).into() };
        self.define(low.result(), both);
        self.define(high.result(), Val { shift: 16, ..both });
        Some(())
    }
}
