//! Blocks of constants, whose records may name later ones.

use cranelift_entity::EntityRef;

use super::*;
use crate::bitcode::decode_signed;
use crate::{MAX_NESTING, tables, verify};

struct Pending {
    ty: Type,
    code: u32,
    words: std::ops::Range<usize>,
}

/// The records of one block, and the constants made of them so far.
struct Pool<'p> {
    records: &'p [Pending],
    words: &'p [u64],
    made: Vec<Option<Const>>,
    depth: u32,
}

/// The operation with this number on operands of type `ty`.
pub(super) fn binary(types: &Types, code: u64, ty: Type) -> Option<Op> {
    let is_float = types.float_kind(types.scalar(ty)).is_some();
    BinaryOp::from_code(code.checked_add(if is_float { 16 } else { 0 })?).map(Op::Binary)
}

pub(super) fn comparison(code: u64) -> Option<Op> {
    IntPredicate::from_code(code).map(Op::ICmp).or(FloatPredicate::from_code(code).map(Op::FCmp))
}

pub(super) fn flags(types: &Types, op: &Op, ty: Type, word: u64) -> Flags {
    if word == 0 {
        return Flags::NONE;
    }
    if verify::takes_fast_math(types, op, ty) {
        // Up to LLVM 5, the lowest bit stood for all.
        return if word & 1 == 1 { Flags::FAST } else { Flags::from_bits_retain(word as u32) & Flags::FAST };
    }
    let flags = tables::integer_flags(op).iter().enumerate();
    let flags = flags.fold(Flags::NONE, |all, (bit, flag)| all | flag.when(word >> bit & 1 == 1));
    flags.without(Flags::NUSW.when(flags.has(Flags::INBOUNDS)))
}

impl Reader<'_> {
    pub(super) fn integer(&mut self, ty: Type, words: &[u64]) -> Const {
        let words: smallvec::SmallVec<[u64; 2]> = words.iter().map(|&word| decode_signed(word) as u64).collect();
        self.module.constants.int_from_words(&self.module.types, ty, &words, false)
    }

    pub(super) fn constants(&mut self, scope: Scope) -> Option<()> {
        let mut ty = Type::I32;
        let mut records = Vec::new();
        let mut words = Vec::new();
        self.records(scope, |reader, code, record| {
            if code == 1 {
                ty = reader
                    .ty(*record.first()?)
                    .filter(|&ty| ty == Type::TOKEN || is_element(&reader.module.types, ty))?;
            } else {
                records.push(Pending { ty, code, words: words.len()..words.len() + record.len() });
                words.extend_from_slice(record);
            }
            Some(())
        })?;
        let mut pool = Pool { records: &records, words: &words, made: vec![None; records.len()], depth: 0 };
        for index in 0..records.len() {
            self.pooled(&mut pool, (self.values.len() + index) as u64)?;
        }
        self.values.extend(pool.made.into_iter().flatten().map(Value::Const));
        Some(())
    }

    /// The constant with this value number.
    fn pooled(&mut self, pool: &mut Pool, number: u64) -> Option<Const> {
        let Some(index) = (number as usize).checked_sub(self.values.len()) else {
            return self.values[number as usize].as_const();
        };
        if pool.made.get(index)?.is_none() {
            if pool.depth == MAX_NESTING {
                return self.refuse(crate::too_deep());
            }
            pool.depth += 1;
            let Pending { ty, code, words } = &pool.records[index];
            let all_words = pool.words;
            let constant = self.constant(pool, *ty, *code, &all_words[words.clone()]);
            pool.made[index] = Some(constant.filter(|&constant| self.module.constants.ty(constant) == *ty)?);
            pool.depth -= 1;
        }
        pool.made[index]
    }

    fn number(&mut self, ty: Type, bits: u128) -> Option<Const> {
        match self.module.types[ty] {
            TypeKind::Float(kind) => {
                Some(self.module.constants.intern(ty, Constant::Float(bits & u128::MAX >> (128 - kind.bits()))))
            }
            TypeKind::Int(_) => {
                Some(self.module.constants.int_from_words(&self.module.types, ty, &[bits as u64], false))
            }
            _ => None,
        }
    }

    fn aggregate(&mut self, ty: Type, elements: Vec<Const>) -> Option<Const> {
        verify::elements_fit(&self.module, ty, &elements).then(|| self.module.aggregate(ty, elements))
    }

    fn constant(&mut self, pool: &mut Pool, ty: Type, code: u32, record: &[u64]) -> Option<Const> {
        let words = &mut Words(record);
        let lane = self.module.types.scalar(ty);
        let constant = match code {
            2 => return Some(self.module.zero(ty)),
            3 => Constant::Undef,
            26 => Constant::Poison,
            // INTEGER, WIDE_INTEGER and FLOAT, which for a vector give every lane
            4..=6 => {
                let first = u128::from(words.next()?);
                let second = u128::from(words.or_zero());
                let scalar = match (code, &self.module.types[lane]) {
                    (4 | 5, TypeKind::Int(_)) => self.integer(lane, record),
                    (6, TypeKind::Float(FloatKind::X86Fp80)) => self.number(lane, first << 16 | second & 0xffff)?,
                    (6, TypeKind::Float(_)) => self.number(lane, second << 64 | first)?,
                    _ => return None,
                };
                return (self.module.types.lanes(ty) <= Some(1 << 16)).then(|| self.module.splat(ty, scalar));
            }
            7 => {
                let elements = record.iter().map(|&number| self.pooled(pool, number)).collect::<Option<_>>()?;
                return self.aggregate(ty, elements);
            }
            // STRING, CSTRING, DATA
            8 | 9 | 22 => {
                let element = self.module.types.element(ty, 0)?;
                let data = record.iter().chain((code == 9).then_some(&0));
                let count = record.len() as u64 + u64::from(code == 9);
                if self.module.types[ty] == (TypeKind::Array { element: Type::I8, count })
                    && record.iter().any(|&word| word != 0)
                {
                    Constant::Bytes(data.map(|&word| word as u8).collect())
                } else {
                    let elements = data.map(|&word| self.number(element, word.into())).collect::<Option<_>>()?;
                    return self.aggregate(ty, elements);
                }
            }
            18 | 23 | 28 | 30 => {
                let signature = if code == 30 { self.ty(words.next()?)? } else { self.module.types.pointee(ty)? };
                let flags = words.next()?;
                let [side_effects, align_stack, intel_dialect, unwinds] = [0, 1, 2, 3].map(|bit| flags >> bit & 1 == 1);
                let text = words.counted_text()?;
                let constraints = words.counted_text()?;
                let assembly =
                    InlineAsm { signature, text, constraints, side_effects, align_stack, intel_dialect, unwinds };
                Constant::InlineAsm(Box::new(assembly))
            }
            21 => {
                let function = self.pooled(pool, *record.get(1)?)?;
                Constant::BlockAddress(
                    self.module.global_behind(function)?,
                    Block::new(*record.get(2)? as usize & 0x7fff_ffff),
                )
            }
            27 => Constant::DsoLocalEquivalent(self.pooled(pool, *record.get(1)?)?),
            29 => Constant::NoCfi(self.pooled(pool, *record.get(1)?)?),
            33 | 34 => return self.refuse(Diagnostic::unsupported("a `ptrauth` constant")),
            _ => return self.expression(pool, ty, code, record),
        };
        Some(self.module.constants.intern(ty, constant))
    }

    fn expression(&mut self, pool: &mut Pool, ty: Type, code: u32, record: &[u64]) -> Option<Const> {
        let types = &self.module.types;
        let (mut op, flag_word, numbers) = match (code, record) {
            (10, &[op, left, right, ref rest @ ..]) => {
                (binary(types, op, ty)?, Words(rest).or_zero(), vec![left, right])
            }
            (11, &[op, _, value]) => (Op::Cast(CastOp::from_code(op)?), 0, vec![value]),
            (13, &[condition, first, second]) => (Op::Select, 0, vec![condition, first, second]),
            (14, &[_, vector, .., index]) => (Op::ExtractElement, 0, vec![vector, index]),
            (15, &[vector, element, .., index]) => (Op::InsertElement, 0, vec![vector, element, index]),
            (16 | 19, &[.., first, second, mask]) => (Op::ShuffleVector, 0, vec![first, second, mask]),
            (17, &[_, left, right, predicate]) => (comparison(predicate)?, 0, vec![left, right]),
            (25, &[0, value]) => (Op::FNeg, 0, vec![value]),
            (12 | 20 | 24 | 31 | 32, _) => {
                let words = &mut Words(record);
                let source = if code >= 24 || record.len() % 2 == 1 { self.ty(words.next()?)? } else { Type::VOID };
                let flags = match code {
                    12 | 20 => u64::from(code == 20),
                    24 => words.next()? & 1,
                    _ => words.next()?,
                };
                let mut in_range = None;
                if code == 31 {
                    words.next().filter(|&bits| bits <= 64)?;
                    in_range = Some(Box::new((decode_signed(words.next()?), decode_signed(words.next()?))));
                }
                (Op::GetElementPtr { source, in_range }, flags, words.0.iter().skip(1).step_by(2).copied().collect())
            }
            _ => return None,
        };
        let operands: Vec<Const> =
            numbers.into_iter().map(|number| self.pooled(pool, number)).collect::<Option<_>>()?;
        let module = &mut self.module;
        let values = operands.iter().map(|&operand| operand.into()).collect::<Operands>();
        if let Op::GetElementPtr { source: source @ Type::VOID, .. } = &mut op {
            *source = module.types.pointee(module.types.scalar(module.constants.ty(*operands.first()?)))?;
        }
        crate::upgrade::bitcast_between_spaces(module, &self.function, &mut op, &values, ty);
        let flags = flags(&module.types, &op, ty, flag_word);
        (matches!(op, Op::Cast(_)) || module.result_type(&self.function, &op, &values) == Some(ty)).then_some(())?;
        verify::check_operation(module, &self.function, &op, flags, ty, &values).ok()?;
        Some(module.expression(op, flags, ty, &operands))
    }
}
