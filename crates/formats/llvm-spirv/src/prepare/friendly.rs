//! Functions and variables that are named after SPIR-V's own: `__spirv_...`.
//!
//! Such a call is the instruction that it names. The rest of its name gives saturation, rounding and the sign of
//! texels.

use lanewise_builtins::Rounding;

use super::*;
use crate::table;

/// For `__spirv_BuiltInX`, `X`.
pub fn variable_name(global: &Global) -> Option<&'static str> {
    global.as_variable()?;
    Some(Family::Variable.entry(global.name.as_str().strip_prefix("__spirv_BuiltIn")?)?.name)
}

/// The texel's scalar type among the arguments of a template: the last for a write, and else the first that is no
/// image.
fn templated_texel(symbol: &str, opcode: Spv) -> Option<Scalar> {
    let list = symbol.split_once(opcode.name())?.1.strip_prefix('I')?;
    let letter = if opcode == Spv::ImageWrite {
        // A texel of the coordinate's type is a substitution, such as `S1_`.
        let types = list.split_once("Ev")?.0;
        types
            .rsplit_once('S')
            .filter(|(_, index)| index.ends_with('_'))
            .map_or(types, |(before, _)| before)
            .chars()
            .last()
    } else {
        let digits = list.find(|c: char| !c.is_ascii_digit())?;
        let list = list.get(digits..)?.get(list[..digits].parse().unwrap_or(0)..)?;
        list.strip_prefix("Dv").map_or(Some(list), |shape| Some(shape.split_once('_')?.1))?.chars().next()
    };
    // `Dh` is `half`, and `h` alone a byte.
    builtins::demangle(&format!("_Z1f{}", letter.filter(|_| !list.contains("DhE"))?))?.params.first()?.scalar()
}

impl Rewriter<'_, '_> {
    /// A load from a built-in variable, perhaps of one component.
    pub(super) fn variable_load(&mut self) -> Outcome {
        let mut pointer = self.uncast(self.old.operands[0]);
        let mut step = None;
        if let Some(Instruction { op: Op::GetElementPtr { source, .. }, operands, .. }) =
            pointer.as_inst().map(|inst| &self.b.function[inst])
        {
            pointer = self.uncast(operands[0]);
            step = Some((*source, operands[operands.len() - 1]));
        }
        let module = &*self.b.module;
        let Some(global) = pointer.as_const().and_then(|constant| module.global_behind(constant)).map(|id| &module[id])
        else {
            return Ok(None);
        };
        let Some(operation) = variable_name(global).and_then(|name| Family::Variable.operation(name)) else {
            return Ok(None);
        };
        let mut whole = global.value_type;
        let result = self.old.ty;
        if step.is_none() && whole == result {
            return Ok(Some(self.emit(operation, whole, &[])));
        }
        if self.types().lanes(whole).is_none() {
            whole = self.b.module.types.vector(result, 3);
        }
        let index = match step {
            Some((Type::I8, bytes)) => {
                self.b.module.as_int(bytes).map(|bytes| self.word(bytes as i64 * 8 / self.lane_bits(result).max(1)))
            }
            Some((_, index)) => Some(index),
            None => Some(self.word(0)),
        };
        let vector = self.emit(operation, whole, &[]);
        let index = index.ok_or_else(|| self.malformed())?;
        Ok(Some(self.b.op(Op::ExtractElement, &[vector, index])))
    }

    /// The sign of an image's texels is in the function's name, and SPIR-V 1.4 has an operand for it.
    fn state_texel_sign(
        &mut self,
        opcode: Spv,
        suffixes: &str,
        signature: &builtins::Signature,
        arguments: &mut Vec<Value>,
    ) {
        let symbol = self.b.module.callee_name(&self.old).unwrap_or("");
        let named = suffixes.strip_prefix("_R").map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()));
        let (texel, at) = match opcode {
            Spv::ImageRead | Spv::ImageSampleExplicitLod => (named.and_then(Scalar::from_name), 2),
            Spv::ImageWrite => (signature.params.get(2).and_then(builtins::Type::scalar), 3),
            _ => return,
        };
        let texel = templated_texel(symbol, opcode).or(texel);
        let Some(texel) = texel.filter(|texel| !texel.is_float() && arguments.len() >= at) else { return };
        let mask = arguments.get(at).and_then(|&mask| self.b.module.as_int(mask)).unwrap_or(0);
        let mask = ImageOperands::from_bits_retain(mask as u32);
        if !mask.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND) {
            let sign = if texel.is_signed() { ImageOperands::SIGN_EXTEND } else { ImageOperands::ZERO_EXTEND };
            arguments.splice(at..arguments.len().min(at + 1), [self.word((mask | sign).bits().into())]);
        }
    }

    /// An instruction whose result, a `ty`, is returned through the first argument. C++ passes an operand of that type
    /// in memory too, and wraps a number in a class, which no instruction on groups takes.
    fn by_value(&mut self, operation: Operation, ty: Type, arguments: &[Value]) -> Value {
        let only_member = self.types().as_struct(ty).filter(|body| body.fields.len() == 1).map(|body| body.fields[0]);
        let wrapped = only_member.filter(|_| operation.entry().name.starts_with("Group"));
        let attributes = self.old.op.as_call().map(|call| call.attributes).unwrap_or_default();
        let mut whole = self.b.module.undef(ty).into();
        let mut operands = arguments[1..].to_vec();
        for (index, operand) in (1..).zip(&mut operands) {
            if self.b.module.attributes[attributes].parameter(index).ty("byval") == Some(ty) {
                whole = self.b.load(ty, *operand, Align::NONE);
                *operand = wrapped.map_or(whole, |_| self.b.op(Op::ExtractValue([0].into()), &[whole]));
            }
        }
        let value = self.emit(operation, wrapped.unwrap_or(ty), &operands);
        wrapped.map_or(value, |_| self.b.op(Op::InsertValue([0].into()), &[whole, value]))
    }

    /// `name` follows `__spirv_`.
    pub(super) fn friendly(&mut self, name: &str, signature: &builtins::Signature, arguments: &[Value]) -> Outcome {
        if let Some(variable) = name.strip_prefix("BuiltIn") {
            return Ok(self.variable(variable, arguments.first().copied()));
        }
        let (family, name) = name.strip_prefix("ocl_").map_or((Family::Core, name), |name| (Family::Extended, name));
        let stem = if family == Family::Core {
            name.split(['_', '.']).next()
        } else {
            name.split("_R").next().map(|stem| stem.trim_end_matches('_'))
        }
        .unwrap_or(name);
        let Some(mut operation) = family.operation(stem) else { return Ok(None) };
        let opcode = operation.opcode();
        if stem == "printf" {
            return self.printf(arguments);
        }
        if stem == "fma" && self.options.allows("SPV_KHR_fma") && !self.has(Quirk::IgnoresNewerExtensions) {
            return Ok(Some(self.core(Spv::FmaKHR, self.old.ty, arguments)));
        }
        if opcode == Some(Spv::AccessChain)
            && let [matrix, ..] = arguments
            && let Some(held) = self.held_type(*matrix)
            && let TypeKind::Target { types, .. } = &self.types()[held]
            && let [element] = types[..]
        {
            let space = self.types().address_space(self.old.ty).unwrap_or(0);
            let pointer = self.b.module.pointer_to(element, space);
            return Ok(Some(self.emit(operation, pointer, arguments)));
        }
        if opcode == Some(Spv::LessOrGreater) && !self.has(Quirk::KeepsDeprecatedInstructions) {
            operation = Operation::core(Spv::FOrdNotEqual);
        }
        let suffixes = &name[stem.len()..];
        operation.saturates = suffixes.contains("_sat");
        operation.rounding =
            Rounding::ALL.into_iter().find(|mode| suffixes.contains(mode.suffix())).map(|mode| mode as u32);
        let mut arguments = arguments.to_vec();
        let result = self.old.ty;

        // The function has the storage class as an argument, and the instruction only as its type.
        if opcode == Some(Spv::GenericCastToPtr) {
            arguments.truncate(1);
        }
        if self.options.minor_limit() >= 4
            && !self.has(Quirk::DropsTexelSigns)
            && let Some(opcode) = opcode
        {
            self.state_texel_sign(opcode, suffixes, signature, &mut arguments);
        }
        if matches!(opcode, Some(Spv::Any | Spv::All | Spv::Select)) && !arguments.is_empty() {
            arguments[0] = self.as_truth(arguments[0]);
        }
        if result == Type::VOID
            && let Some(ty) = self.returned_type()
        {
            let value = self.by_value(operation, ty, &arguments);
            let place = self.b.pointing_to(arguments[0], ty);
            return Ok(Some(self.b.store(value, place, Align::NONE)));
        }
        // C has no vectors of truth values, so these give bytes.
        let is_relation = opcode.and_then(|opcode| table::left(&table::RELATIONS, opcode)).is_some();
        if is_relation || matches!(opcode, Some(Spv::Any | Spv::All)) {
            let ty = self.truth_like(result);
            let truth = self.emit(operation, ty, &arguments);
            return Ok(Some(self.widen_truth(
                truth,
                result,
                if self.types().lanes(result).is_some() { -1 } else { 1 },
            )));
        }
        Ok(Some(self.emit(operation, result, &arguments)))
    }
}
