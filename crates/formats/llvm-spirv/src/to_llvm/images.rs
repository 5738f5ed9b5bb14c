//! Instructions on images as OpenCL's functions.

use super::function::Outcome;
use super::*;

impl Reader<'_> {
    pub(super) fn image_instruction(&mut self, instruction: &Words, ty: Type) -> Outcome {
        let opcode = instruction.opcode;
        let ids = instruction.operands;
        let sampled = if let Some(&Meaning::Sampled(image, sampler)) = self.meanings.get(ids[0] as usize) {
            Some([image, sampler])
        } else {
            None
        };
        // OpenCL's functions have no place for offsets and the like, nor for the size of a later level.
        let known = ImageOperands::LOD
            | ImageOperands::GRAD
            | ImageOperands::SAMPLE
            | ImageOperands::SIGN_EXTEND
            | ImageOperands::ZERO_EXTEND
            | ImageOperands::NONTEMPORAL;
        let has_function = match (opcode, ids) {
            (Spv::ImageQuerySizeLod, &[_, level]) => {
                self.value(level).map(|level| self.module.as_int(level) == Some(0))?
            }
            (Spv::ImageWrite, &[_, _, _, mask, ..])
            | (Spv::ImageRead | Spv::ImageSampleExplicitLod, &[_, _, mask, ..]) => {
                known.contains(ImageOperands::from_bits_retain(mask))
            }
            _ => true,
        };
        if !has_function {
            return Ok(None);
        }
        Ok(Some(match (opcode, ids, sampled) {
            (Spv::Image, _, Some([image, _])) => image,
            (Spv::ImageSampleExplicitLod, &[_, coordinate, ref rest @ ..], Some(both)) => {
                let head = [&both[..], &[self.value(coordinate)?]].concat();
                self.read_image(head, rest, ty)?
            }
            (Spv::ImageRead, [_, _, rest @ ..], _) => {
                self.values(&ids[..2]).and_then(|head| self.read_image(head.to_vec(), rest, ty))?
            }
            (Spv::ImageWrite, [_, _, _, rest @ ..], _) => {
                let head = self.values(&ids[..3])?;
                let level = self.values(rest.get(1..).unwrap_or_default())?;
                let suffix = self.texel_suffix(self.type_of(head[2]), rest);
                let shape = "s".repeat(2 + level.len()) + if suffix == "ui" { "u" } else { "s" };
                self.builtin(
                    &format!("write_image{suffix}"),
                    ty,
                    &[&head[..2], &level, &head[2..]].concat(),
                    &shape,
                    &[],
                )
            }
            (Spv::ImageQuerySize | Spv::ImageQuerySizeLod, &[image, ..], _) => {
                self.value(image).and_then(|image| self.image_size(image, ty))?
            }
            _ => {
                let Some((function, _, first)) = table::IMAGE_FORMATS.iter().find(|(_, known, _)| *known == opcode)
                else {
                    return Ok(None);
                };
                let number = self.values(ids).map(|image| self.builtin(function, Type::I32, &image, "s", &[]))?;
                self.b().binary_with(BinaryOp::Sub, number, *first)
            }
        }))
    }

    fn texel_suffix(&self, texel: Type, operands: &[u32]) -> &'static str {
        match self.module.types.scalar(texel) {
            Type::HALF => "h",
            Type::FLOAT => "f",
            _ if operands.first().is_some_and(|mask| mask & ImageOperands::ZERO_EXTEND.bits() != 0) => "ui",
            _ => "i",
        }
    }

    fn image(&self, value: Value) -> Result<Image> {
        if let Some(OpenClType::Image(image)) = OpenClType::of(&self.module.types, self.type_of(value)) {
            Ok(image)
        } else {
            invalid("expected an image")
        }
    }

    fn read_image(&mut self, mut arguments: Vec<Value>, operands: &[u32], ty: Type) -> Result<Value> {
        let extra = self.values(operands.get(1..).unwrap_or_default())?;
        let is_base_level = operands.first().is_some_and(|mask| mask & ImageOperands::LOD.bits() != 0)
            && extra
                .first()
                .and_then(|level| level.as_const())
                .is_some_and(|level| self.module.constants.is_zero(level));
        arguments.extend(extra.into_iter().filter(|_| !is_base_level));
        let name = format!("read_image{}", self.texel_suffix(ty, operands));
        if self.image(arguments[0])?.depth != 1 || self.module.types.lanes(ty).is_none() {
            return Ok(self.builtin(&name, ty, &arguments, "s", &[]));
        }
        let depth = self.builtin(&name, self.module.types.scalar(ty), &arguments, "s", &[]);
        let empty = self.module.undef(ty).into();
        Ok(self.b().with_lane(empty, 0, depth))
    }

    fn image_size(&mut self, handle: Value, ty: Type) -> Result<Value> {
        let image = self.image(handle)?;
        let lane = self.module.types.scalar(ty);
        let lanes = self.module.types.lanes(ty);
        let dimensions = if image.dim <= Dim::Dim3D as u32 { image.dim + 1 } else { 1 };
        let (name, natural) = match dimensions {
            1 => ("get_image_width", Type::I32),
            _ => ("get_image_dim", self.module.types.vector(Type::I32, 2 * dimensions - 2)),
        };
        let sizes = self.builtin(name, natural, &[handle], "s", &[]);
        let widened = self.module.types.shaped_like(natural, lane);
        let mut sizes = self.b().resize(sizes, widened, false);
        if let Some(lanes) = lanes.filter(|_| widened != ty) {
            let whole = self.module.undef(ty).into();
            let part = self.module.undef(widened).into();
            sizes = if dimensions == 1 {
                self.b().with_lane(whole, 0, sizes)
            } else {
                self.b().shuffle(sizes, part, &(0..lanes.min(4)).map(Some).collect::<Vec<_>>())
            };
        }
        if image.arrayed != 1 {
            return Ok(sizes);
        }
        let layers = self.builtin("get_image_array_size", self.size_type, &[handle], "s", &[]);
        let layers = self.b().resize(layers, lane, false);
        Ok(self.b().with_lane(sizes, dimensions, layers))
    }
}
