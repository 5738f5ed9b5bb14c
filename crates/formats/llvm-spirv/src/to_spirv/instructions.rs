//! LLVM's own instructions. Each is one of SPIR-V's, with its operands perhaps in another order.

use super::function::{Body, Loop, Words};
use super::*;

impl Body<'_, '_> {
    pub(super) fn instruction(&mut self, block: Block, inst: Inst, instruction: &Instruction) {
        let module = self.w.module;
        let Instruction { op, ty, flags, operands, .. } = instruction;
        if let Op::Call(_) = op {
            return self.call(inst, instruction);
        }
        let first = operands.first().map_or(Type::VOID, |&value| self.type_of(value));
        let known_lane = |index: Option<&Value>| {
            module
                .as_int(*index?)
                .filter(|&lane| Some(lane) < module.types.element_count(first))
                .map(|lane| lane as u32)
        };
        // `order` picks LLVM's operands, and `literals` follow them.
        let (opcode, order, mut literals): (_, &[usize], Words) = match op {
            Op::Ret if operands.is_empty() => (Spv::Return, &[], Words::new()),
            Op::Ret => (Spv::ReturnValue, &[0], Words::new()),
            Op::Br if operands.len() == 1 || operands[1] == operands[2] => {
                (Spv::Branch, &[operands.len() - 1], Words::new())
            }
            Op::Br => (Spv::BranchConditional, &[0, 1, 2], Words::new()),
            Op::Unreachable => (Spv::Unreachable, &[], Words::new()),
            Op::Switch => {
                let mut cases = Words::new();
                for (value, target) in instruction.pairs() {
                    let value = module.as_int(value).unwrap_or(0);
                    cases.push(value as u32);
                    if first == Type::I64 {
                        cases.push((value >> 32) as u32);
                    }
                    cases.push(self.labels[target]);
                }
                (Spv::Switch, &[0, 1], cases)
            }
            Op::Phi => {
                let mut seen = rustc_hash::FxHashSet::default();
                let pairs = instruction.pairs().filter(|(_, from)| seen.insert(*from));
                (Spv::Phi, &[], pairs.flat_map(|(value, from)| [self.value(value), self.labels[from]]).collect())
            }
            Op::Alloca { .. } if module.typed_pointers => (Spv::VariableLengthArrayINTEL, &[0], Words::new()),
            Op::Load(_) => (Spv::Load, &[0], Words::new()),
            Op::Store(_) => (Spv::Store, &[1, 0], Words::new()),
            Op::ExtractValue(indices) => (Spv::CompositeExtract, &[0], indices[..].into()),
            Op::InsertValue(indices) => (Spv::CompositeInsert, &[1, 0], indices[..].into()),
            Op::ExtractElement => match known_lane(operands.last()) {
                Some(lane) => (Spv::CompositeExtract, &[0], Words::from_slice(&[lane])),
                None => (Spv::VectorExtractDynamic, &[0, 1], Words::new()),
            },
            Op::InsertElement => match known_lane(operands.last()) {
                Some(lane) => (Spv::CompositeInsert, &[1, 0], Words::from_slice(&[lane])),
                None => (Spv::VectorInsertDynamic, &[0, 1, 2], Words::new()),
            },
            Op::ShuffleVector => {
                self.w.ty(*ty);
                let picks = operands[2]
                    .as_const()
                    .filter(|_| self.w.out.problem.is_none())
                    .map(|mask| module.shuffle_mask(mask));
                (
                    Spv::VectorShuffle,
                    &[0, 1],
                    picks.into_iter().flatten().map(|pick| pick.unwrap_or(u32::MAX)).collect(),
                )
            }
            Op::GetElementPtr { .. } if operands.len() == 1 => (Spv::CopyObject, &[0], Words::new()),
            _ => {
                let Some(opcode) = self.w.opcode(op, *flags, first, *ty) else {
                    return self.w.out.fail(untranslatable(op.keyword()));
                };
                let source = op.named_type().filter(|_| !module.typed_pointers).map(|source| self.w.step_type(source));
                (opcode, &[], source.into_iter().chain(operands.iter().map(|&value| self.value(value))).collect())
            }
        };
        let mut words: Words = order.iter().map(|&index| self.value(operands[index])).collect();
        if op != &Op::Phi {
            self.locate(instruction);
        }
        match op {
            Op::Load(access) => self.memory_operands(instruction, access, *ty, &mut literals),
            Op::Store(access) => self.memory_operands(instruction, access, first, &mut literals),
            Op::Br => {
                if let Some(Loop { merge, latch, control }) = self.loops[block].clone() {
                    self.emit(Spv::LoopMerge, &[&[self.labels[merge], self.labels[latch]], &control[..]].concat());
                }
            }
            Op::Cast(_) => {
                if let Some(between) = self.w.type_before_cast(op, first, *ty) {
                    literals[0] = self.bitcast(literals[0], between);
                }
            }
            Op::Binary(BinaryOp::FAdd | BinaryOp::FSub) if !flags.has(Flags::CONTRACT) => {
                let is_product = |value: &Value| {
                    value.as_inst().is_some_and(|inst| self.function[inst].op == Op::Binary(BinaryOp::FMul))
                };
                self.w.facts[self.id].forbids_contraction |=
                    !self.w.has(Quirk::ContractsUnlessProductIsAdded) || operands.iter().any(is_product);
            }
            _ => {}
        }
        words.extend_from_slice(&literals);
        if *ty == Type::VOID {
            self.emit(opcode, &words);
        } else {
            self.result(opcode, inst, instruction, &words);
        }
        if let Op::Alloca { align, .. } = op {
            self.w.alignment(self.results[inst], *align);
        }
    }

    fn memory_operands(&self, instruction: &Instruction, access: &Access, held: Type, words: &mut Words) {
        let module = self.w.module;
        let mut align = access.align.bytes();
        if align.is_none() && !self.w.has(Quirk::OmitsNaturalAlignment) {
            align = Some(self.w.layout.align(&module.types, held));
        }
        let is_streamed = !instruction.attachments.0.is_empty()
            && module.metadata.attached(&instruction.attachments, "nontemporal").is_some();
        let mut mask = MemoryAccess::NONE;
        mask.set(MemoryAccess::VOLATILE, instruction.flags.has(Flags::VOLATILE));
        mask.set(MemoryAccess::ALIGNED, align.is_some());
        mask.set(MemoryAccess::NONTEMPORAL, is_streamed);
        if !mask.is_empty() {
            words.push(mask.bits());
        }
        words.extend(align.map(|bytes| bytes.min(1 << 31) as u32));
    }

    /// Writes an instruction that has a result, with its name and decorations.
    pub(super) fn result(&mut self, opcode: Spv, inst: Inst, instruction: &Instruction, operands: &[u32]) {
        let ty = self.w.ty(instruction.ty);
        let id = self.value(inst.into());
        self.w.out.emit(Section::Functions, opcode, &[ty, id], operands);
        self.w.out.name(id, instruction.name.as_bytes());
        if !instruction.attachments.0.is_empty() {
            self.w
                .stated_decorations(id, self.w.module.metadata.attached(&instruction.attachments, "spirv.Decorations"));
        }
        if !self.w.has(Quirk::OmitsFloat16)
            && self.w.module.types.scalar(instruction.ty) == Type::HALF
            && opcode != Spv::ExtInst
        {
            self.w.out.capability(Capability::Float16);
        }
        if instruction.flags != Flags::NONE && !self.w.has(Quirk::DropsInstructionFlags) {
            self.flag_decorations(id, opcode, instruction);
        }
    }

    fn flag_decorations(&mut self, id: u32, opcode: Spv, instruction: &Instruction) {
        let is_arithmetic = matches!(instruction.op, Op::Binary(_));
        for (flag, decoration) in [(Flags::NSW, Decoration::NoSignedWrap), (Flags::NUW, Decoration::NoUnsignedWrap)] {
            if instruction.flags.has(flag) && is_arithmetic && self.w.out.offers(decoration.entry()) {
                self.w.out.decorate(id, decoration, &[]);
            }
        }
        let set = table::FAST_MATH.into_iter().filter(|&(flag, _)| instruction.flags.has(flag));
        let mode: FPFastMathMode = set.map(|(_, bit)| bit).collect();
        if mode.is_empty() {
            return;
        }
        // Until version 1.6 only arithmetic can have the decoration.
        if !is_arithmetic {
            let can_have_it = matches!(opcode, Spv::FNegate | Spv::ExtInst) || matches!(instruction.op, Op::FCmp(_));
            if !can_have_it || self.w.options.minor_limit() < 6 || !self.w.has(Quirk::FastMathBeyondArithmetic) {
                return;
            }
            self.w.out.version(6);
        }
        let mode = if mode.contains(FPFastMathMode::FAST) { FPFastMathMode::FAST } else { mode };
        self.w.out.decorate(id, Decoration::FPFastMathMode, &[mode.bits()]);
    }
}
