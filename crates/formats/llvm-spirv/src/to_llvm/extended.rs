//! The instructions of `OpenCL.std` as calls.

use lanewise_builtins::Rounding;

use super::function::Outcome;
use super::*;
use crate::prepare::Family;

impl Reader<'_> {
    pub(super) fn extended(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let set = self.binary.imports.get(&instruction.operands[0]).map_or("", String::as_str);
        if set != "OpenCL.std" {
            return self.debug_call(instruction, set);
        }
        let Some(entry) = Family::Extended.table().get(instruction.operands[1]).filter(|entry| {
            instruction.operands.len() >= 2 + entry.operands().len().min(if entry.name == "printf" { 1 } else { 9 })
        }) else {
            return invalid("unknown instruction of OpenCL.std, or too few operands");
        };
        let name = entry.name;
        let mut arguments = self.arguments(instruction, 2)?;
        let shape = match name {
            "nan" => "u",
            "shuffle" => "su",
            "shuffle2" => "ssu",
            "s_upsample" => "su",
            "prefetch" => "ku",
            _ if name.starts_with("vload") => "uks",
            _ if name.starts_with("vstore") => "sus",
            _ if name.starts_with("u_") => "u",
            _ => "s",
        };
        // An untyped pointer's pointee follows from the instruction.
        let value = self.type_of(arguments[0]);
        let types = &mut self.module.types;
        let pointee = match name {
            _ if name.starts_with('v') && name.contains("_half") => Some(Type::HALF),
            "vloadn" => Some(types.scalar(ty)),
            "vstoren" => Some(types.scalar(value)),
            "fract" | "modf" | "sincos" => Some(value),
            "frexp" | "lgamma_r" | "remquo" => Some(types.shaped_like(value, Type::I32)),
            _ => None,
        };
        if let Some(pointee) = pointee {
            for argument in &mut arguments {
                *argument = self.seen_as(*argument, pointee);
            }
        }
        if self.environment == Environment::Friendly
            || (name == "printf" && self.module.types.address_space(value) != Some(space::CONSTANT))
        {
            let suffix = if name.starts_with("vload")
                || (name == "nan" && self.type_name(ty, Sign::Signed).starts_with("bfloat"))
            {
                format!("_R{}", self.type_name(ty, Sign::Signed).replace("bfloat16", "DF16b"))
            } else {
                String::new()
            };
            return Ok(Some(self.builtin(&format!("__spirv_ocl_{name}{suffix}"), ty, &arguments, shape, &[])));
        }
        let renamed = table::right(&[("fclamp", "clamp"), ("fmax_common", "max"), ("fmin_common", "min")], name);
        let mut function = renamed.unwrap_or(name.trim_start_matches("s_").trim_start_matches("u_")).to_owned();
        if name.starts_with('v') {
            let stem = name.trim_end_matches("_r");
            let rounds = name.ends_with("_r");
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
