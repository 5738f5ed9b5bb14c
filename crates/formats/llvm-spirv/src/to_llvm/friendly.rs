//! Instructions as calls of `__spirv_...`, which take the instruction's operands as they are.

use super::*;

impl Reader<'_> {
    pub(super) fn friendly(&mut self, instruction: &Words) -> Result<Value> {
        let opcode = instruction.opcode;
        let mut arguments = self.arguments(instruction, 0)?;
        let ty = if instruction.result_type == 0 { Type::VOID } else { self.ty(instruction.result_type)? };
        let mask =
            instruction.operands.get(if opcode == Spv::ImageWrite { 3 } else { 2 }).filter(|_| opcode.is_on_image());
        let texels_are_unsigned = mask.is_some_and(|mask| mask & ImageOperands::ZERO_EXTEND.bits() != 0);
        let texels = if texels_are_unsigned { Sign::Unsigned } else { Sign::Signed };
        let suffix = self.friendly_suffix(instruction, ty, texels);
        let shape = Self::friendly_shape(opcode, texels, arguments.len());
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
        } else if self.module.types.lanes(ty).is_some() && table::left(&table::RELATIONS, opcode).is_some() {
            return Ok(self.truth_call(&name, Type::I8, ty, &arguments));
        }
        Ok(self.builtin(&name, ty, &arguments, shape, Self::marks(&name)))
    }

    /// What follows the instruction's name: the result's type where the arguments do not tell it, and the modifiers.
    fn friendly_suffix(&self, instruction: &Words, ty: Type, texels: Sign) -> String {
        let opcode = instruction.opcode;
        let opencl = OpenClType::of(&self.module.types, ty);
        match (opcode, opencl) {
            (Spv::GenericCastToPtrExplicit, _) => {
                let suffix = match self.module.types.address_space(ty) {
                    Some(space::GLOBAL) => "_ToGlobal",
                    Some(space::LOCAL) => "_ToLocal",
                    _ => "_ToPrivate",
                };
                return suffix.to_owned();
            }
            (Spv::CreatePipeFromPipeStorage, Some(OpenClType::Pipe(access))) => {
                return ["_read", "_write", "_read_write"][access as usize].to_owned();
            }
            _ => {}
        }
        let modifiers = self.modifiers(instruction.result);
        let parts = [
            "Convert",
            "ImageRead",
            "ImageSample",
            "ImageQuerySize",
            "BlockRead",
            "SDot",
            "UDot",
            "ReadClock",
            "MatrixLoad",
        ];
        if !parts.iter().any(|part| opcode.name().contains(part)) {
            return modifiers;
        }
        if opencl.is_none() && matches!(self.module.types[ty], TypeKind::Target { .. }) {
            return format!("_R{}{modifiers}", self.mangled_matrix(ty));
        }
        let gives_unsigned = matches!(
            opcode,
            Spv::ConvertFToU
                | Spv::ConvertPtrToU
                | Spv::SatConvertSToU
                | Spv::UConvert
                | Spv::UDot
                | Spv::UDotAccSat
                | Spv::ReadClockKHR
        );
        let sign = if gives_unsigned { Sign::Unsigned } else { texels };
        format!("_R{}{modifiers}", self.type_name(ty, sign))
    }

    /// The letters that mangle the function's parameters.
    fn friendly_shape(opcode: Spv, texels: Sign, argument_count: usize) -> &'static str {
        match opcode {
            Spv::ImageWrite if texels == Sign::Unsigned => "ssus",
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
            _ if opcode.name().starts_with("GroupNonUniform") && argument_count == 4 => "sssu",
            _ => "s",
        }
    }
}
