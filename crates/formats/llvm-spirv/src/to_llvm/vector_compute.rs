//! Reads Intel's vector-compute attributes.

use super::*;
use crate::vector_compute::*;

fn attribute(name: &str, value: Option<u32>) -> Attribute {
    Attribute::String(name.into(), value.map(|value| value.to_string()).unwrap_or_default().into())
}

impl Reader<'_> {
    /// Of a function, a parameter or a variable.
    pub(super) fn vector_compute_attributes(&self, id: u32) -> Vec<Attribute> {
        if !self.uses_vector_compute {
            return Vec::new();
        }
        let is_variable = self.is_decorated(id, Decoration::VectorComputeVariableINTEL);
        let decorations =
            DECORATIONS.into_iter().filter(|&(_, decoration)| is_variable || decoration != Decoration::Volatile);
        let decorated =
            |(name, decoration)| Some(attribute(name, self.decorated(id, decoration).next()?.first().copied()));
        let mut attributes: Vec<Attribute> = decorations.filter_map(decorated).collect();
        let modes = self.modes.get(&id).map_or(&[][..], Vec::as_slice);
        for (name, mode) in MODES {
            attributes.extend(
                modes.iter().find(|words| words[0] == mode as u32).map(|words| attribute(name, words.get(1).copied())),
            );
        }
        let is_chosen = |FloatSetting { width, mode, decoration: (name, choice), .. }: &FloatSetting| {
            modes.contains(&&[*mode as u32, *width][..])
                || self.decorated(id, *name).any(|words| words == [*width, *choice])
        };
        let control = float_settings().filter(is_chosen).map(|setting| setting.bits).reduce(|all, bits| all | bits);
        attributes.extend(control.map(|control| attribute(FLOAT_CONTROL, Some(control))));
        attributes
    }

    pub(super) fn surface_type(&mut self, access: u32) -> Option<Type> {
        let name = *SURFACES.get(access as usize)?;
        let types = &mut self.module.types;
        let surface = types.find_struct(name).unwrap_or_else(|| types.declare_struct(name.into()));
        Some(self.module.pointer_to(surface, space::GLOBAL))
    }
}
