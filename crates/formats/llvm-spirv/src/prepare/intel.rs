//! Intel's block accesses and motion estimation. Without its extension, such a function stays a call.

use super::*;
use crate::{motion, table};

impl Rewriter<'_, '_> {
    pub(super) fn is_available(&self, opcode: Spv) -> bool {
        let name = opcode.name();
        let extension = if name.contains("Media") { "SPV_INTEL_media_block_io" } else { "SPV_INTEL_subgroups" };
        !name.ends_with("INTEL") || self.options.allows(extension)
    }

    pub(super) fn block_access(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let name = name.strip_prefix("intel_sub_group_")?;
        let mut operands = arguments.to_vec();
        if name.starts_with("media") && !operands.is_empty() {
            operands.rotate_right(1);
        }
        let is_image = OpenClType::of(self.types(), self.b.type_of(*operands.first()?)).is_some();
        let storage = if is_image { table::Storage::Image } else { table::Storage::Buffer };
        let &(.., instruction) =
            table::BLOCK_ACCESSES.iter().find(|&&(stem, own, _)| name.starts_with(stem) && own == storage)?;
        self.is_available(instruction).then(|| self.core(instruction, self.old.ty, &operands))
    }

    pub(super) fn motion_estimation(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let name = name.strip_prefix(motion::PREFIX).filter(|_| self.options.allows(motion::EXTENSION))?;
        let Some(operation) = Family::Core.operation(&motion::instruction(name, arguments.len())) else {
            return self.shared_motion_operation(name, arguments);
        };
        // The sampler joins each image.
        let kinds: Vec<_> =
            arguments.iter().map(|&own| (own, OpenClType::of(self.types(), self.b.type_of(own)))).collect();
        let sampler = table::left(&kinds, Some(OpenClType::Sampler));
        let join = |(value, kind)| match (kind, sampler) {
            (Some(OpenClType::Sampler), _) => None,
            (Some(OpenClType::Image(image)), Some(sampler)) => {
                let ty = OpenClType::VmeImage(image).as_target(&mut self.b.module.types);
                Some(self.core(Spv::VmeImageINTEL, ty, &[value, sampler]))
            }
            _ => Some(value),
        };
        let operands: Vec<Value> = kinds.into_iter().filter_map(join).collect();
        Some(self.emit(operation, self.old.ty, &operands))
    }

    /// The stages `ime`, `ref` and `sic` share operations, for which their payload or result is converted to `mce`.
    fn shared_motion_operation(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (stage, action) = name.split_once('_')?;
        let (&own, others) = arguments.split_last()?;
        let kind = if action.starts_with("set") { "payload" } else { "result" };
        let named = |name: String| Family::Core.operation(&motion::instruction(&name, 0));
        let shared = named(format!("mce_{action}"))?;
        let to_shared = named(format!("{stage}_convert_to_mce_{kind}"))?;
        let from_shared = named(format!("mce_convert_to_{stage}_{kind}"))?;
        let ty = OpenClType::of_opencl(&format!("{}mce_{kind}", motion::PREFIX))?.as_target(&mut self.b.module.types);
        let operands = [others, &[self.emit(to_shared, ty, &[own])]].concat();
        if kind == "result" {
            return Some(self.emit(shared, self.old.ty, &operands));
        }
        let changed = self.emit(shared, ty, &operands);
        Some(self.emit(from_shared, self.old.ty, &[changed]))
    }
}
