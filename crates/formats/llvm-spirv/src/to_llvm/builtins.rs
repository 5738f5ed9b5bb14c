//! Instructions that become calls: of OpenCL's functions where it has one, else of `__spirv_...`.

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
    fn arguments(&mut self, instruction: &Words, skipped: usize) -> Result<Vec<Value>> {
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

    fn modifiers(&self, id: u32) -> String {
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
    fn truth_call(&mut self, name: &str, wide: Type, ty: Type, arguments: &[Value]) -> Value {
        let wide = self.module.types.shaped_like(ty, wide);
        let mut number = self.builtin(name, wide, arguments, "s", &[]);
        if self.module.types.lanes(ty).is_some() && !self.has(Quirk::TruthsSkipBytes) {
            let bytes = self.module.types.shaped_like(ty, Type::I8);
            number = self.b().cast(CastOp::Trunc, number, bytes);
        }
        self.b().cast(CastOp::Trunc, number, ty)
    }

    pub(super) fn friendly(&mut self, instruction: &Words) -> Result<Value> {
        let (opcode, mut arguments) = (instruction.opcode, self.arguments(instruction, 0)?);
        let ty = if instruction.result_type == 0 { Type::VOID } else { self.ty(instruction.result_type)? };
        let mask =
            instruction.operands.get(if opcode == Spv::ImageWrite { 3 } else { 2 }).filter(|_| opcode.is_on_image());
        let texels_are_unsigned = mask.is_some_and(|mask| mask & ImageOperands::ZERO_EXTEND.bits() != 0);
        let gives_unsigned = texels_are_unsigned
            || opcode.name().ends_with("ToU")
            || opcode.name().starts_with("UConvert")
            || opcode.name().starts_with("UDot")
            || opcode == Spv::ReadClockKHR;
        let names_result = [
            "Convert",
            "ImageRead",
            "ImageSample",
            "ImageQuerySize",
            "BlockRead",
            "SDot",
            "UDot",
            "ReadClock",
            "MatrixLoad",
        ]
        .iter()
        .any(|part| opcode.name().contains(part));
        let mut suffix = match self.module.types[ty] {
            TypeKind::Target { .. } if names_result && OpenClType::of(&self.module.types, ty).is_none() => {
                format!("_R{}", self.mangled_matrix(ty))
            }
            _ if names_result => format!("_R{}", self.type_name(ty, gives_unsigned)),
            _ => String::new(),
        } + &self.modifiers(instruction.result);
        if opcode == Spv::GenericCastToPtrExplicit {
            suffix = table::right(
                &[(Some(space::GLOBAL), "_ToGlobal"), (Some(space::LOCAL), "_ToLocal")],
                self.module.types.address_space(ty),
            )
            .unwrap_or("_ToPrivate")
            .to_owned();
        }
        if let (Spv::CreatePipeFromPipeStorage, Some(OpenClType::Pipe(access))) =
            (opcode, OpenClType::of(&self.module.types, ty))
        {
            suffix = ["_read", "_write", "_read_write"][access as usize].to_owned();
        }
        let shape = match opcode {
            Spv::ImageWrite if texels_are_unsigned => "ssus",
            Spv::AtomicUMin | Spv::AtomicUMax => "Sssu",
            Spv::GroupUMin | Spv::GroupUMax | Spv::GroupNonUniformUMin | Spv::GroupNonUniformUMax => "ssu",
            Spv::ConvertUToF | Spv::UConvert | Spv::SatConvertUToS => "u",
            Spv::GroupAsyncCopy => "sssuus",
            Spv::BitFieldInsert | Spv::GroupNonUniformRotateKHR => "ssu",
            Spv::BitFieldSExtract => "su",
            Spv::BitFieldUExtract => "u",
            Spv::EnqueueMarker => "sus",
            Spv::GenericPtrMemSemantics => "k",
            Spv::GroupNonUniformBallotBitCount => "ssu",
            Spv::GroupBroadcast => "su",
            Spv::GroupNonUniformBroadcast => "ssu",
            _ if opcode.name().contains("Shuffle") => {
                if opcode.name().starts_with("Group") {
                    "ssu"
                } else {
                    "su"
                }
            }
            _ if opcode.name().starts_with("GroupNonUniformBallot") || opcode.name().ends_with("InverseBallot") => "su",
            _ if opcode.name().starts_with("GroupNonUniform") && arguments.len() == 4 => "sssu",
            _ => "s",
        };
        if opcode.is_atomic() && !opcode.is_on_flag() {
            let held = if ty == Type::VOID { self.type_of(arguments[arguments.len() - 1]) } else { ty };
            arguments[0] = self.seen_as(arguments[0], held);
        }
        if opcode == Spv::GenericPtrMemSemantics {
            arguments[0] = self.seen_as(arguments[0], Type::I8);
        }
        let stem = match opcode {
            Spv::AtomicCompareExchangeWeak if !self.has(Quirk::KeepsDeprecatedInstructions) => {
                Spv::AtomicCompareExchange.name()
            }
            _ => opcode.name(),
        };
        let name = format!("__spirv_{}{suffix}", lanewise_spirv::translator_name(stem));
        if matches!(opcode, Spv::Any | Spv::All) {
            let bytes = self.module.types.shaped_like(self.type_of(arguments[0]), Type::I8);
            arguments[0] = self.b().cast(CastOp::SExt, arguments[0], bytes);
        } else if self.module.types.lanes(ty).is_some() && self.module.types.scalar(ty) == Type::I1 {
            return Ok(self.truth_call(&name, Type::I8, ty, &arguments));
        }
        Ok(self.builtin(&name, ty, &arguments, shape, Self::marks(&name)))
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
        if let (Spv::EnqueueMarker, &[_, _, waits, event]) = (opcode, instruction.operands) {
            let held = self.opaque_type(OpenClType::DeviceEvent);
            self.values(&[waits, event])?.into_iter().for_each(|list| _ = self.seen_as(list, held));
        }
        if self.environment == Environment::Friendly
            && opcode != Spv::EnqueueKernel
            && !opcode.name().starts_with("GetKernel")
            && opcode != Spv::BuildNDRange
        {
            return self.friendly(instruction).map(Some);
        }
        if let (Spv::SampledImage | Spv::VmeImageINTEL, &[image, sampler]) = (opcode, instruction.operands) {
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

    fn scope_word(&self, scope: Option<&Value>) -> Option<&'static str> {
        table::left(&table::GROUP_SCOPES, self.known_scope(*scope?)?)
    }

    pub(super) fn known_scope(&self, scope: Value) -> Option<Scope> {
        Scope::from_u32(self.module.as_int(scope)?.try_into().ok()?)
    }

    fn as_number(&mut self, truth: Value) -> Value {
        match self.module.as_int(truth) {
            Some(known) => self.word(known as u32),
            None => self.b().cast(CastOp::ZExt, truth, Type::I32),
        }
    }

    fn direct(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        let is_written = arguments.first().and_then(|&pipe| OpenClType::of(&self.module.types, self.type_of(pipe)))
            == Some(OpenClType::Pipe(AccessQualifier::WriteOnly as u32));
        let fits = |row: &&table::Direct| {
            let is_operation = row
                .group_operation
                .is_none_or(|number| arguments.get(1).and_then(|&own| self.module.as_int(own)) == Some(number as u64));
            let is_other_form = (row.function.ends_with("_ro") && is_written)
                || (row.function == "*_group_rotate" && arguments.len() > 3);
            row.instruction == opcode && is_operation && !is_other_form
        };
        let row = table::DIRECT.iter().find(fits)?;
        let function = if row.function.contains('*') {
            row.function.replace('*', self.scope_word(arguments.first())?)
        } else {
            row.function.to_owned()
        };
        let skipped = usize::from(row.function.contains('*')) + usize::from(row.group_operation.is_some());
        let convert = |(&value, letter): (&Value, u8)| match letter {
            b'b' => self.as_number(value),
            b'p' => self.pointing_to(value, Type::I8),
            _ => value,
        };
        let arguments: Vec<Value> = arguments
            .get(skipped..)?
            .iter()
            .zip(row.shape.bytes().skip(1).chain(std::iter::repeat(b's')))
            .map(convert)
            .collect();
        let gives_truth = row.shape.starts_with('b');
        let result = self.builtin(
            &function,
            if gives_truth { Type::I32 } else { ty },
            &arguments,
            &row.shape[1..],
            Self::marks(opcode.name()),
        );
        Some(if gives_truth { self.b().compare_with(IntPredicate::Ne, result, 0) } else { result })
    }

    fn group_function(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        let (rest, scope) =
            (opcode.name().strip_prefix("Group")?.trim_end_matches("KHR"), self.scope_word(arguments.first())?);
        if let ("Broadcast", &[_, value, place]) = (rest, arguments) {
            let lanes = self.module.types.lanes(self.type_of(place));
            let places = lanes.map_or(vec![place], |lanes| (0..lanes).map(|lane| self.b().lane(place, lane)).collect());
            return Some(self.builtin(
                &format!("{scope}_group_broadcast"),
                ty,
                &[vec![value], places].concat(),
                if scope == "sub" { "u" } else { "su" },
                Self::marks(opcode.name()),
            ));
        }
        let (is_uniform, rest) = (!rest.starts_with("NonUniform"), rest.trim_start_matches("NonUniform"));
        let operation = table::left(&table::GROUP_ARITHMETIC, rest)
            .or(table::left(&table::GROUP_ARITHMETIC, format!("?{}", rest.get(1..)?)))?;
        let kind = table::GROUP_OPERATIONS.get(self.module.as_int(*arguments.get(1)?)? as usize)?;
        let kind = if is_uniform && rest.starts_with("Bitwise") { format!("{kind}bitwise_") } else { kind.to_string() };
        let function = format!(
            "{scope}_group_{}{kind}{operation}",
            if is_uniform || kind.starts_with("clustered") { "" } else { "non_uniform_" }
        );
        let mut arguments = arguments[2..].to_vec();
        if ty != Type::I1 {
            return Some(self.builtin(
                &function,
                ty,
                &arguments,
                if rest.starts_with('U') { "u" } else { "su" },
                Self::marks(opcode.name()),
            ));
        }
        arguments[0] = self.as_number(*arguments.first()?);
        let result = self.builtin(&function, Type::I32, &arguments, "su", Self::marks(opcode.name()));
        Some(self.b().compare_with(IntPredicate::Ne, result, 0))
    }

    fn generic_bytes(&mut self, pointer: Value) -> Value {
        let (bytes, space) =
            (self.module.pointer_to(Type::I8, space::GENERIC), self.module.types.address_space(self.type_of(pointer)));
        let cast = if space == Some(space::GENERIC) { CastOp::Bitcast } else { CastOp::AddrSpaceCast };
        match pointer {
            Value::Const(constant) if self.type_of(pointer) != bytes && space.is_some() => {
                self.module.expression(Op::Cast(cast), Flags::NONE, bytes, &[constant]).into()
            }
            _ => self.b().cast(cast, pointer, bytes),
        }
    }

    fn enqueue(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        if let (Some(function), [range @ .., invoke, literal, _, _]) =
            (table::left(&table::KERNEL_QUERIES, opcode), arguments)
        {
            let block = [self.generic_bytes(*invoke), self.generic_bytes(*literal)];
            return Some(self.builtin(function, ty, &[range, &block].concat(), "s", &[]));
        }
        let (Spv::EnqueueKernel, &[queue, flags, range, count, waits, event, invoke, literal, _, _, ref sizes @ ..]) =
            (opcode, arguments)
        else {
            return None;
        };
        let is_null = |value: Value| value.as_const().is_some_and(|constant| self.module.constants.is_zero(constant));
        let has_events = !(is_null(count) && is_null(waits) && is_null(event));
        let mut operands = [queue, flags, range, count, waits, event][..if has_events { 6 } else { 3 }].to_vec();
        operands.extend([self.generic_bytes(invoke), self.generic_bytes(literal)]);
        if let Some(&first) = sizes.first() {
            operands.extend([self.word(sizes.len() as u32), first]);
        }
        let forms = [["basic", "basic_events"], ["varargs", "events_varargs"]];
        Some(self.builtin(
            &format!("__enqueue_kernel_{}", forms[usize::from(!sizes.is_empty())][usize::from(has_events)]),
            ty,
            &operands,
            "s",
            &[],
        ))
    }

    fn range(&mut self, ty: Type, sizes: [Value; 3]) -> Value {
        let dimensions = self.module.types.element_count(self.type_of(sizes[0]));
        if self.environment == Environment::Friendly {
            let (name, [offset, global, local]) = (format!("__spirv_BuildNDRange_{}D", dimensions.unwrap_or(1)), sizes);
            let place = self.temporary(ty, "");
            self.builtin(&name, Type::VOID, &[place, global, local, offset], "s", &["sret"]);
            return self.b().load(ty, place, Align::NONE);
        }
        let pass = |value: Value| {
            let Some(_) = dimensions else { return value };
            let (ty, zero) = (self.type_of(value), self.word(0));
            let place = self.temporary(ty, "");
            self.b().store(value, place, Align::NONE);
            self.b().gep(ty, place, &[zero, zero])
        };
        let (sizes, place) = (sizes.map(pass), self.temporary(ty, ""));
        self.builtin(
            &format!("ndrange_{}D", dimensions.unwrap_or(1)),
            Type::VOID,
            &[&[place], &sizes[..]].concat(),
            "sK",
            &["sret"],
        );
        self.b().load(ty, place, Align::NONE)
    }

    fn other_function(&mut self, instruction: &Words, ty: Type, arguments: &[Value]) -> Option<Value> {
        let (opcode, first) = (instruction.opcode, self.type_of(*arguments.first()?));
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
            (_, [_]) if opcode.is_conversion() => {
                let target = self.type_name(
                    ty,
                    opcode.name().ends_with("ToU")
                        || (opcode == Spv::UConvert && !self.modifiers(instruction.result).is_empty()),
                );
                let function = format!(
                    "convert_{target}{}{}",
                    if opcode.name().starts_with("Sat") { "_sat" } else { "" },
                    self.modifiers(instruction.result)
                );
                self.builtin(
                    &function,
                    ty,
                    arguments,
                    if opcode.name().contains("UTo") || opcode == Spv::UConvert { "u" } else { "s" },
                    &[],
                )
            }
            (Spv::BitCount, [_]) => {
                let count = self.builtin("popcount", first, arguments, "s", &[]);
                self.b().resize(count, ty, false)
            }
            (Spv::BuildNDRange, &[global, local, offset]) => self.range(ty, [offset, global, local]),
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
                let (bytes, result) =
                    (self.module.pointer_to(Type::I8, space::GENERIC), self.module.pointer_to(Type::I8, space));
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
            (_, [_, _, ..]) if opcode.name().contains("Dot") && ty == Type::I32 => {
                let (signs, accumulates) = (
                    table::right(&[("S", "ss"), ("U", "uu"), ("SU", "su")], opcode.name().split("Dot").next()?)?,
                    opcode.name().contains("AccSat"),
                );
                let (stem, result) =
                    (if accumulates { "dot_acc_sat" } else { "dot" }, if signs == "uu" { "u" } else { "s" });
                let operands = arguments.get(..2 + usize::from(accumulates))?;
                match self.module.types.lanes(first) {
                    Some(_) => self.builtin(stem, ty, operands, &format!("{signs}{result}"), &[]),
                    None => self.builtin(
                        &format!("{stem}_4x8packed_{signs}_{}", self.type_name(ty, signs == "uu")),
                        ty,
                        operands,
                        &format!("uu{result}"),
                        &[],
                    ),
                }
            }
            _ => return None,
        })
    }

    fn extended(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let set = self.binary.imports.get(&instruction.operands[0]).map_or("", String::as_str);
        if set != "OpenCL.std" {
            return self.debug_call(instruction, set);
        }
        let Some(entry) = grammar::table(set).get(instruction.operands[1]).filter(|entry| {
            instruction.operands.len() >= 2 + entry.operands().len().min(if entry.name == "printf" { 1 } else { 9 })
        }) else {
            return invalid("unknown instruction of OpenCL.std, or too few operands");
        };
        let (name, mut arguments) = (entry.name, self.arguments(instruction, 2)?);
        let shape = match name {
            "nan" => "u",
            "shuffle" => "su",
            "shuffle2" => "ssu",
            "s_upsample" => "su",
            "prefetch" => "ku",
            _ if name.starts_with("vload") => "uks",
            _ if name.starts_with("vstore") => "sus",
            _ => ["s", "u"][usize::from(name.starts_with("u_"))],
        };
        // An untyped pointer's pointee follows from the instruction.
        let (value, types) = (self.type_of(arguments[0]), &mut self.module.types);
        let pointee = match name {
            _ if name.contains("_half") && name.starts_with('v') => Some(Type::HALF),
            "vloadn" => Some(types.scalar(ty)),
            "vstoren" => Some(types.scalar(value)),
            "fract" | "modf" | "sincos" => Some(value),
            "frexp" | "lgamma_r" | "remquo" => Some(types.shaped_like(value, Type::I32)),
            _ => None,
        };
        pointee
            .into_iter()
            .for_each(|pointee| arguments.iter_mut().for_each(|argument| *argument = self.seen_as(*argument, pointee)));
        if self.environment == Environment::Friendly
            || (name == "printf" && self.module.types.address_space(value) != Some(space::CONSTANT))
        {
            let suffix =
                if name.starts_with("vload") || (name == "nan" && self.type_name(ty, false).starts_with("bfloat")) {
                    format!("_R{}", self.type_name(ty, false).replace("bfloat16", "DF16b"))
                } else {
                    String::new()
                };
            return Ok(Some(self.builtin(&format!("__spirv_ocl_{name}{suffix}"), ty, &arguments, shape, &[])));
        }
        let mut function = name
            .trim_start_matches("s_")
            .trim_start_matches("u_")
            .replace("fclamp", "clamp")
            .replace("fmax_common", "max")
            .replace("fmin_common", "min");
        if name.starts_with('v') {
            let (stem, rounds) = (name.trim_end_matches("_r"), name.ends_with("_r"));
            let literal =
                (rounds || (stem.starts_with("vload") && stem.ends_with('n'))).then(|| arguments.pop()).flatten();
            let mode =
                literal.and_then(|literal| Rounding::ALL.get(self.module.as_int(literal)? as usize)).filter(|_| rounds);
            let lanes = self
                .module
                .types
                .lanes(if stem.starts_with("vload") { ty } else { value })
                .map_or(String::new(), |lanes| lanes.to_string());
            function = format!("{}{lanes}{}", stem.trim_end_matches('n'), mode.map_or("", |mode| mode.suffix()));
        }
        Ok(Some(self.builtin(&function, ty, &arguments, shape, &[])))
    }
}
