//! Instructions that become calls: of OpenCL's functions where it has one, else of `__spirv_...`.
//!
//! Each rule gives `None` for an instruction that is not of its kind, and the next is tried.

use lanewise_builtins::Rounding;
use lanewise_spirv::grammar::Kind;

use super::function::Outcome;
use super::*;

/// The starts of the names of instructions that may become calls. Other instructions are refused.
const FAMILIES: &str = "Atomic Group Subgroup Image SampledImage VmeImage CooperativeMatrix Bit Is Sat Convert Get Enqueue Build \
    Create Read Write Reserve Commit Retain Release Set Capture Generic Control Memory Named Any All Dot SDot UDot SUDot \
    SignBitSet LessOrGreater Ordered Unordered UConvert SConvert FConvert UntypedPrefetch UntypedGroup";

impl Reader<'_> {
    /// The value of a built-in variable, or of its component `index`.
    pub(super) fn variable_value(&mut self, variable: BuiltIn, index: Option<Value>, ty: Type) -> Value {
        let function = table::left(&table::VARIABLES, variable).filter(|_| self.environment != Environment::Friendly);
        let spelling = variable.name();
        let origin = if spelling.ends_with("Mask") { "KHR" } else { "" };
        let (name, shape) =
            function.map_or((format!("__spirv_BuiltIn{spelling}{origin}"), "s"), |name| (name.to_owned(), "u"));
        let marks: &[&str] = if self.has(Quirk::OmitsWillReturn) { &["readnone"] } else { &["readnone", "willreturn"] };
        let Some(lanes) = self.module.types.lanes(ty).filter(|_| table::has_dimensions(variable)) else {
            let index = index.or(table::has_dimensions(variable).then(|| self.word(0))).map(|index| {
                match self.module.as_int(index) {
                    Some(known) => self.word(known as u32),
                    None => self.b().resize(index, Type::I32, false),
                }
            });
            return self.builtin(&name, ty, index.as_slice(), shape, marks);
        };
        (0..lanes).fold(self.module.poison(ty).into(), |vector, lane| {
            let index = self.word(lane);
            let component = self.builtin(&name, self.module.types.scalar(ty), &[index], shape, marks);
            self.b().with_lane(vector, lane, component)
        })
    }

    /// The operands from `skipped` on, with literals as constants.
    pub(super) fn arguments(&mut self, instruction: &Words, skipped: usize) -> Result<Vec<Value>> {
        let operands = self.binary.operands(instruction);
        let value = |operand: &lanewise_spirv::Operand| match operand.kind {
            Kind::Id
                if instruction.opcode == Spv::CooperativeMatrixLengthKHR
                    && self.definition(operand.words[0])?.result_type == 0 =>
            {
                self.element_type(operand.words[0]).map(|ty| self.module.poison(ty).into())
            }
            Kind::Id => self.value(operand.words[0]),
            _ => Ok(self.word(operand.words[0])),
        };
        operands.iter().skip(skipped).map(value).collect()
    }

    pub(super) fn modifiers(&self, id: u32) -> String {
        let rounding = self
            .decorated(id, Decoration::FPRoundingMode)
            .find_map(|words| Rounding::ALL.get(*words.first()? as usize));
        format!(
            "{}{}",
            if self.is_decorated(id, Decoration::SaturatedConversion) { "_sat" } else { "" },
            rounding.map_or("", |mode| mode.suffix())
        )
    }

    pub(super) fn marks(name: &str) -> &'static [&'static str] {
        if name.contains("Group") || name.contains("Barrier") || name.starts_with("Subgroup") {
            &["convergent"]
        } else {
            &[]
        }
    }

    /// A call whose result is true or false in each lane, which `wide` holds as a number.
    pub(super) fn truth_call(&mut self, name: &str, wide: Type, ty: Type, arguments: &[Value]) -> Value {
        let wide = self.module.types.shaped_like(ty, wide);
        let mut number = self.builtin(name, wide, arguments, "s", &[]);
        if self.module.types.lanes(ty).is_some() && !self.has(Quirk::TruthsSkipBytes) {
            let bytes = self.module.types.shaped_like(ty, Type::I8);
            number = self.b().cast(CastOp::Trunc, number, bytes);
        }
        self.b().cast(CastOp::Trunc, number, ty)
    }

    pub(super) fn builtin_instruction(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let opcode = instruction.opcode;
        if opcode == Spv::ExtInst {
            return self.extended(instruction, ty);
        }
        if !FAMILIES.split_whitespace().any(|family| opcode.name().starts_with(family))
            || matches!(opcode, Spv::GroupDecorate | Spv::MemoryModel)
        {
            return Err(unimplemented_opcode(opcode as u32));
        }
        if opcode == Spv::EnqueueMarker
            && let &[_, _, waits, event] = instruction.operands
        {
            let held = self.opaque_type(OpenClType::DeviceEvent);
            for list in self.values(&[waits, event])? {
                self.seen_as(list, held);
            }
        }
        if self.environment == Environment::Friendly
            && opcode != Spv::EnqueueKernel
            && !opcode.name().starts_with("GetKernel")
            && opcode != Spv::BuildNDRange
        {
            return self.friendly(instruction).map(Some);
        }
        if matches!(opcode, Spv::SampledImage | Spv::VmeImageINTEL)
            && let &[image, sampler] = instruction.operands
        {
            self.meanings[instruction.result as usize] = Meaning::Sampled(self.value(image)?, self.value(sampler)?);
            return Ok(None);
        }
        let mut value = if opcode.is_on_image() {
            self.image_instruction(instruction, ty)?
        } else {
            self.motion_estimation(instruction, ty)?
        };
        if value.is_none() {
            let arguments = self.arguments(instruction, 0)?;
            value = match opcode {
                Spv::ControlBarrier | Spv::MemoryBarrier => self.barrier(&arguments),
                _ if opcode.is_atomic() => self.atomic(opcode, ty, &arguments)?,
                _ => (self.direct(opcode, ty, &arguments))
                    .or_else(|| self.block_access(opcode, ty, &arguments))
                    .or_else(|| self.group_function(opcode, ty, &arguments))
                    .or_else(|| self.enqueue(opcode, ty, &arguments))
                    .or_else(|| self.other_function(instruction, ty, &arguments)),
            };
        }
        value.map_or_else(|| self.friendly(instruction), Ok).map(Some)
    }

    fn other_function(&mut self, instruction: &Words, ty: Type, arguments: &[Value]) -> Option<Value> {
        let opcode = instruction.opcode;
        let first = self.type_of(*arguments.first()?);
        if let Some(function) = table::left(&table::RELATIONS, opcode) {
            let wide = if self.module.types.lanes(ty).is_none() {
                Type::I32
            } else {
                table::right(&[(Type::HALF, Type::I16), (Type::DOUBLE, Type::I64)], self.module.types.scalar(first))
                    .unwrap_or(Type::I32)
            };
            return Some(self.truth_call(function, wide, ty, arguments));
        }
        Some(match (opcode, arguments) {
            (Spv::Any | Spv::All, &[truths]) => {
                let numbers = self
                    .module
                    .types
                    .shaped_like(first, if self.has(Quirk::TruthsSkipBytes) { Type::I32 } else { Type::I8 });
                let numbers = self.b().cast(CastOp::SExt, truths, numbers);
                self.truth_call(&opcode.name().to_lowercase(), Type::I32, ty, &[numbers])
            }
            (_, [_]) if opcode.is_conversion() => self.conversion(instruction, ty, arguments),
            (Spv::BitCount, [_]) => {
                let count = self.builtin("popcount", first, arguments, "s", &[]);
                self.b().resize(count, ty, false)
            }
            (Spv::BuildNDRange, &[global, local, offset]) => {
                let destination = self.destination(instruction).ok().flatten();
                self.range(ty, destination, [offset, global, local])
            }
            (Spv::GroupAsyncCopy, [_, rest @ ..]) => {
                self.builtin("async_work_group_strided_copy", ty, rest, "skuus", Self::marks(opcode.name()))
            }
            (Spv::GroupWaitEvents, [_, rest @ ..]) => {
                self.builtin("wait_group_events", ty, rest, "s", Self::marks(opcode.name()))
            }
            (Spv::GenericPtrMemSemantics, [_]) => {
                let flags = self.builtin("get_fence", Type::I32, arguments, "q", &[]);
                self.b().binary_with(BinaryOp::Shl, flags, 8)
            }
            (Spv::GenericCastToPtrExplicit, &[pointer, _]) => {
                let space = self.module.types.address_space(ty)?;
                let bytes = self.module.pointer_to(Type::I8, space::GENERIC);
                let result = self.module.pointer_to(Type::I8, space);
                let pointer = self.b().cast(CastOp::Bitcast, pointer, bytes);
                let cast = self.builtin(
                    &format!("__to_{}", table::left(&table::SPACE_CASTS, space)?),
                    result,
                    &[pointer],
                    "s",
                    &[],
                );
                self.b().cast(CastOp::Bitcast, cast, ty)
            }
            (Spv::ReadClockKHR, &[scope]) => {
                let scope = table::left(&table::CLOCK_SCOPES, self.known_scope(scope)?)?;
                self.builtin(
                    &format!("clock_read_{}{scope}", if self.module.types.lanes(ty).is_some() { "hilo_" } else { "" }),
                    ty,
                    &[],
                    "s",
                    &[],
                )
            }
            (_, [_, _, ..]) if ty == Type::I32 => self.integer_dot(opcode, arguments)?,
            _ => return None,
        })
    }

    fn conversion(&mut self, instruction: &Words, ty: Type, arguments: &[Value]) -> Value {
        let opcode = instruction.opcode;
        let modifiers = self.modifiers(instruction.result);
        let sign = match opcode {
            Spv::ConvertFToU | Spv::ConvertPtrToU | Spv::SatConvertSToU => Sign::Unsigned,
            Spv::UConvert if !modifiers.is_empty() => Sign::Unsigned,
            _ => Sign::Signed,
        };
        let saturation = if matches!(opcode, Spv::SatConvertSToU | Spv::SatConvertUToS) { "_sat" } else { "" };
        let function = format!("convert_{}{saturation}{modifiers}", self.type_name(ty, sign));
        let takes_unsigned = opcode.name().contains("UTo") || opcode == Spv::UConvert;
        self.builtin(&function, ty, arguments, if takes_unsigned { "u" } else { "s" }, &[])
    }

    /// `None` if it is no dot product of integers.
    fn integer_dot(&mut self, opcode: Spv, arguments: &[Value]) -> Option<Value> {
        let (signs, result_letter, result_name) = match opcode {
            Spv::SDot | Spv::SDotAccSat => ("ss", "s", "int"),
            Spv::SUDot | Spv::SUDotAccSat => ("su", "s", "int"),
            Spv::UDot | Spv::UDotAccSat => ("uu", "u", "uint"),
            _ => return None,
        };
        let (stem, operands) = match opcode {
            Spv::SDot | Spv::SUDot | Spv::UDot => ("dot", arguments.get(..2)?),
            _ => ("dot_acc_sat", arguments.get(..3)?),
        };
        if self.module.types.lanes(self.type_of(operands[0])).is_some() {
            return Some(self.builtin(stem, Type::I32, operands, &format!("{signs}{result_letter}"), &[]));
        }
        let function = format!("{stem}_4x8packed_{signs}_{result_name}");
        Some(self.builtin(&function, Type::I32, operands, &format!("uu{result_letter}"), &[]))
    }
}
