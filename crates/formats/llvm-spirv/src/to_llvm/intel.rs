//! Intel's block accesses and motion estimation as its OpenCL functions.

use super::function::Outcome;
use super::*;
use crate::motion;

impl Reader<'_> {
    pub(super) fn block_access(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        let &(stem, storage, _) = table::BLOCK_ACCESSES.iter().find(|(.., known)| *known == opcode)?;
        let mut arguments = arguments.to_vec();
        let is_media = stem.starts_with("media");
        let data = if ty == Type::VOID { self.type_of(*arguments.last()?) } else { ty };
        let lane = self.module.types.scalar(data);
        let word = if is_media { "_ui" } else { "" };
        let suffix =
            table::right(&[(Type::I8, "_uc"), (Type::I16, "_us"), (Type::I32, word), (Type::I64, "_ul")], lane)?;
        let lanes = self.module.types.lanes(data).map(|lanes| lanes.to_string()).unwrap_or_default();
        let shape = match storage {
            _ if is_media => {
                arguments.rotate_left(1);
                "sssu"
            }
            table::Storage::Image => "ssu",
            table::Storage::Buffer => {
                arguments[0] = self.seen_as(arguments[0], lane);
                if ty == Type::VOID { "u" } else { "K" }
            }
        };
        Some(self.builtin(
            &format!("intel_sub_group_{stem}{suffix}{lanes}"),
            ty,
            &arguments,
            shape,
            Self::marks(opcode.name()),
        ))
    }

    pub(super) fn motion_estimation(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let Some(function) = motion::function(instruction.entry.name) else { return Ok(None) };
        let mut arguments = Vec::new();
        let mut sampler = None;
        for &id in instruction.operands {
            arguments.push(match self.meanings.get(id as usize) {
                Some(&Meaning::Sampled(image, own)) => {
                    sampler = Some(own);
                    image
                }
                _ => self.value(id)?,
            });
        }
        // The sampler stands before the payload, which only streamed-in results follow.
        let payload = arguments.len().saturating_sub(1 + usize::from(function.contains("streamin")));
        arguments.splice(payload..payload, sampler);
        // Of the numbers, only the offsets into reference images have a sign.
        let signed = [("set_single_reference", 1), ("set_dual_reference", 2), ("adjust_ref_offset", 1)];
        let offsets = signed.into_iter().find(|(end, _)| function.ends_with(end)).map_or(0, |(_, count)| count);
        Ok(Some(self.builtin(&function, ty, &arguments, &("s".repeat(offsets) + "u"), &["convergent"])))
    }
}
