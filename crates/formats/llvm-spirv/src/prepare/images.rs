//! OpenCL's functions on images and samplers.
//!
//! Needs each image to have its own type, not that of a plain pointer. A call whose first argument is no image stays.

use super::*;
use crate::table::IMAGE_FORMATS;

impl Rewriter<'_, '_> {
    /// A sampler, from the bits of `sampler_t`.
    pub(super) fn literal_sampler(&mut self, bits: u64, ty: Type) -> Value {
        let fields =
            [(bits & 0xe) >> 1, bits & 1, ((bits & 0x30) >> 4).saturating_sub(1)].map(|field| self.word(field as i64));
        self.core(Spv::ConstantSampler, ty, &fields)
    }

    fn opaque_type(&mut self, ty: OpenClType) -> Type {
        ty.as_target(&mut self.b.module.types)
    }

    pub(super) fn image_function(
        &mut self,
        name: &str,
        signature: &builtins::Signature,
        arguments: &[Value],
    ) -> Option<Value> {
        let (&handle, rest) = arguments.split_first()?;
        // Old manglings do not give the access, which the kernel's parameter has.
        let is_image = |ty| matches!(OpenClType::of(self.types(), ty), Some(OpenClType::Image(_)));
        let handle = if is_image(self.b.type_of(self.uncast(handle))) { self.before_cast(handle) } else { handle };
        let OpenClType::Image(image) = OpenClType::of(self.types(), self.b.type_of(handle))? else { return None };
        let result = self.old.ty;
        if let Some(&(_, instruction, first)) = IMAGE_FORMATS.iter().find(|(known, ..)| *known == name) {
            let number = self.core(instruction, result, &[handle]);
            return Some(self.b.binary_with(BinaryOp::Add, number, first));
        }
        if let Some(query) = name.strip_prefix("get_image_") {
            return self.image_size(query, handle, &image);
        }
        let suffix = name.strip_prefix("read_image").or(name.strip_prefix("write_image"))?;
        let mut mask = match suffix {
            _ if self.has(Quirk::DropsTexelSigns) || self.options.minor_limit() < 4 => ImageOperands::NONE,
            "i" => ImageOperands::SIGN_EXTEND,
            "ui" => ImageOperands::ZERO_EXTEND,
            _ => ImageOperands::NONE,
        };
        let has_sampler =
            matches!(signature.params.get(1), Some(builtins::Type::Named(name)) if name.contains("sampler"));
        let (instruction, mut operands, mut extra) = match rest {
            [coordinate, level @ .., texel] if name.starts_with("write") => {
                (Spv::ImageWrite, vec![handle, *coordinate, *texel], level.to_vec())
            }
            [sampler, coordinate, level @ ..] if has_sampler => {
                let ty = self.opaque_type(OpenClType::SampledImage(image));
                let both = self.core(Spv::SampledImage, ty, &[handle, *sampler]);
                (Spv::ImageSampleExplicitLod, vec![self.b.name(both, "TempSampledImage"), *coordinate], level.to_vec())
            }
            [coordinate, sample @ ..] => (Spv::ImageRead, vec![handle, *coordinate], sample.to_vec()),
            _ => return None,
        };
        if has_sampler && extra.is_empty() {
            extra.push(self.b.module.zero(Type::FLOAT).into());
        }
        mask |= match extra.len() {
            0 => ImageOperands::NONE,
            1 if image.multisampled == 1 => ImageOperands::SAMPLE,
            1 => ImageOperands::LOD,
            2 => ImageOperands::GRAD,
            _ => return None,
        };
        if !mask.is_empty() {
            operands.push(self.word(mask.bits().into()));
        }
        operands.extend(extra);
        // A depth image gives one number in OpenCL, but sampling always gives four.
        if has_sampler && self.types().lanes(result).is_none() {
            let four = self.b.module.types.vector(result, 4);
            let texel = self.core(instruction, four, &operands);
            return Some(self.b.lane(texel, 0));
        }
        Some(self.core(instruction, result, &operands))
    }

    fn image_size(&mut self, query: &str, handle: Value, image: &Image) -> Option<Value> {
        let dimensions = if image.dim <= Dim::Dim3D as u32 { image.dim + 1 } else { 1 };
        let count = dimensions + image.arrayed.min(1);
        let result = self.old.ty;
        let lane = ["width", "height", "depth"].iter().position(|known| *known == query).map(|index| index as u32);
        let lane = lane.or((query == "array_size").then_some(dimensions)).filter(|&lane| lane < count);
        if lane.is_none() && query != "dim" {
            return None;
        }
        let scalar = self.types().scalar(result);
        let ty = if count == 1 { scalar } else { self.b.module.types.vector(scalar, count) };
        let zero = self.word(0);
        let sizes = match image.dim == Dim::DimBuffer as u32 || image.multisampled == 1 {
            true => self.core(Spv::ImageQuerySize, ty, &[handle]),
            false => self.core(Spv::ImageQuerySizeLod, ty, &[handle, zero]),
        };
        Some(match lane {
            _ if ty == result => sizes,
            Some(lane) => self.b.lane(sizes, lane),
            None => {
                let zeros = self.b.module.zero(ty).into();
                self.b.shuffle(sizes, zeros, &(0..self.types().lanes(result)?.min(4)).map(Some).collect::<Vec<_>>())
            }
        })
    }
}
