//! The module's block of constants.

use super::*;

/// The word that holds an operation's flags.
pub(super) fn flag_word(op: &Op, mut flags: Flags) -> u64 {
    if flags == Flags::NONE {
        return 0;
    }
    flags |= Flags::NUSW.when(flags.has(Flags::INBOUNDS));
    let bits =
        crate::tables::integer_flags(op).iter().enumerate().map(|(bit, &flag)| u64::from(flags.has(flag)) << bit);
    bits.sum::<u64>() | u64::from((flags & Flags::FAST).bits())
}

impl Writer<'_> {
    /// Its value number.
    #[inline]
    pub(super) fn constant(&mut self, constant: Const) -> u64 {
        self.constants.numbers[constant].unwrap_or_else(|| self.new_constant(constant)).into()
    }

    fn new_constant(&mut self, constant: Const) -> u32 {
        if self.plain_data(constant).is_none() {
            self.module.constants[constant].operands().iter().for_each(|&part| _ = self.constant(part));
        }
        self.constants.number(constant)
    }

    /// The elements of an array or vector of ordinary numbers.
    fn plain_data(&self, constant: Const) -> Option<Vec<u64>> {
        let module = self.module;
        let ty = self.module.constants.ty(constant);
        let Constant::Aggregate(elements) = &module.constants[constant] else { return None };
        let ordinary = [Type::I8, Type::I16, Type::I32, Type::I64, Type::HALF, Type::FLOAT, Type::DOUBLE];
        module
            .types
            .element(ty, 0)
            .filter(|element| ordinary.contains(element) && module.types.as_struct(ty).is_none())?;
        let bits = |&element: &Const| match module.constants[element] {
            Constant::Float(bits) => Some(bits as u64),
            _ => module.constants.as_int(element),
        };
        elements.iter().map(bits).collect()
    }

    pub(super) fn integer_words(&self, constant: Const) -> Vec<u64> {
        match &self.module.constants[constant] {
            Constant::WideInt(words) if !words.is_empty() => {
                words.iter().map(|&word| encode_signed(word as i64)).collect()
            }
            _ => vec![encode_signed(self.module.as_signed(constant.into()).unwrap_or(0))],
        }
    }

    pub(super) fn constant_table(&mut self) {
        let module = self.module;
        let mut current = None;
        self.sink.define_bytes(0);
        for index in module.order.len()..self.constants.order.len() {
            let constant = self.constants.order[index];
            let ty = module.constants.ty(constant);
            if current.replace(ty) != Some(ty) {
                let number = self.ty(ty);
                self.sink.record(1, &[number]); // SETTYPE
            }
            if let Constant::Bytes(bytes) = &module.constants[constant] {
                self.sink.bytes_record(8, &[], bytes);
            } else {
                let (code, record) = self.constant_record(constant, ty);
                self.sink.record(code, &record);
            }
        }
    }

    fn typed_constant(&mut self, constant: Const) -> [u64; 2] {
        [self.ty(self.module.constants.ty(constant)), self.constant(constant)]
    }

    fn constant_record(&mut self, constant: Const, ty: Type) -> (u32, Vec<u64>) {
        let module = self.module;
        match &module.constants[constant] {
            Constant::Poison if self.dialect > Dialect::V7 => (26, vec![]),
            Constant::Int(_) => (4, self.integer_words(constant)),
            Constant::WideInt(_) => (5, self.integer_words(constant)),
            &Constant::Float(bits) => match module.types.float_kind(ty).map_or(0, FloatKind::bits) {
                80 => (6, vec![(bits >> 16) as u64, bits as u64 & 0xffff]),
                128 => (6, vec![bits as u64, (bits >> 64) as u64]),
                _ => (6, vec![bits as u64]),
            },
            Constant::Zero => (2, vec![]),
            Constant::Splat(lane) => self.constant_record(*lane, module.constants.ty(*lane)),
            Constant::Aggregate(elements) => match self.plain_data(constant) {
                Some(data) => (22, data),
                None => (7, elements.iter().map(|&element| self.constant(element)).collect()),
            },
            &Constant::BlockAddress(id, block) => {
                let index =
                    module[id].as_function().and_then(|function| function.layout.iter().position(|&own| own == block));
                (21, [&self.typed_constant(module[id].address)[..], &[index.unwrap_or(0) as u64]].concat())
            }
            Constant::DsoLocalEquivalent(global) => (27, self.typed_constant(*global).into()),
            Constant::NoCfi(global) => (29, self.typed_constant(*global).into()),
            Constant::InlineAsm(assembly) => {
                let flags = [assembly.side_effects, assembly.align_stack, assembly.intel_dialect, assembly.unwinds];
                let mut record =
                    vec![self.ty(assembly.signature), (0..4).map(|bit| u64::from(flags[bit]) << bit).sum()];
                for text in [assembly.text.as_bytes(), assembly.constraints.as_bytes()] {
                    record.extend([text.len() as u64].into_iter().chain(text.iter().map(|&byte| byte.into())));
                }
                if self.dialect == Dialect::V7 { (23, record.split_off(1)) } else { (30, record) }
            }
            Constant::Expr { op, flags, operands } => self.expression(op, *flags, operands),
            // A global comes here only if it has been taken out of the module, and bytes never do.
            Constant::Undef | Constant::Poison | Constant::Global(_) | Constant::Bytes(_) => (3, vec![]),
        }
    }

    fn expression(&mut self, op: &Op, flags: Flags, operands: &[Const]) -> (u32, Vec<u64>) {
        let typed: Vec<u64> = operands.iter().flat_map(|&operand| self.typed_constant(operand)).collect();
        let value = |index: usize| typed[2 * index + 1];
        match op {
            Op::Binary(operation) => (10, vec![*operation as u64 & 15, value(0), value(1), flag_word(op, flags)]),
            Op::Cast(cast) => (11, vec![*cast as u64, typed[0], value(0)]),
            Op::Select => (13, vec![value(0), value(1), value(2)]),
            Op::ExtractElement => (14, typed),
            Op::InsertElement => (15, vec![value(0), value(1), typed[4], value(2)]),
            Op::ShuffleVector => (19, vec![typed[0], value(0), value(1), value(2)]),
            Op::ICmp(predicate) => (17, vec![typed[0], value(0), value(1), *predicate as u64]),
            Op::FCmp(predicate) => (17, vec![typed[0], value(0), value(1), *predicate as u64]),
            Op::GetElementPtr { source, in_range } => {
                let source = self.ty(*source);
                let word = flag_word(op, flags);
                let space = self.module.types.address_space(self.module.constants.ty(operands[0])).unwrap_or(0);
                let (code, head) = match in_range {
                    Some(range) => {
                        let bits = self.layout.index_bits(space).into();
                        (31, vec![source, word, bits, encode_signed(range.0), encode_signed(range.1)])
                    }
                    None if flags.without(Flags::INBOUNDS) != Flags::NONE => (32, vec![source, word]),
                    None => (if word == 0 { 12 } else { 20 }, vec![source]),
                };
                (code, [head, typed].concat())
            }
            // `fneg`. Expressions on aggregates have no record, so they have become instructions by now.
            _ => (25, vec![0, value(0)]),
        }
    }
}
