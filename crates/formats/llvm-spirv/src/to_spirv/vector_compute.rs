//! Writes Intel's vector-compute attributes, where their extension is allowed.

use super::*;
use crate::vector_compute::*;

fn number(set: &AttributeSet, name: &str) -> Option<u32> {
    set.string(name)?.parse().ok()
}

impl Writer<'_> {
    fn float_settings(&self, set: &AttributeSet) -> impl Iterator<Item = FloatSetting> + use<> {
        let control = number(set, FLOAT_CONTROL).filter(|_| self.options.allows(FLOAT_CONTROL_EXTENSION));
        float_settings().filter(move |setting| control.is_some_and(|control| control & setting.mask == setting.bits))
    }

    pub(super) fn vector_compute_decorations(&mut self, id: u32, set: &AttributeSet) {
        for (attribute, decoration) in DECORATIONS.into_iter().filter(|_| self.options.allows(EXTENSION)) {
            if set.string(attribute).is_some() {
                let operands = vec![number(set, attribute).unwrap_or(0); decoration.entry().operands().len()];
                self.out.decorate(id, decoration, &operands);
            }
        }
    }

    pub(super) fn float_control_decorations(&mut self, function: u32, set: &AttributeSet) {
        for FloatSetting { width, decoration: (name, choice), .. } in self.float_settings(set) {
            self.out.decorate(function, name, &[width, choice]);
        }
    }

    /// Each mode's number and operand.
    pub(super) fn vector_compute_modes(&self, set: &AttributeSet) -> Vec<Vec<u32>> {
        let plain = MODES.into_iter().filter_map(|(attribute, mode)| Some(vec![mode as u32, number(set, attribute)?]));
        plain.chain(self.float_settings(set).map(|setting| vec![setting.mode as u32, setting.width])).collect()
    }

    pub(super) fn surface_type(&mut self, ty: Type) -> Option<u32> {
        let name = self.module.types.struct_name(self.module.types.pointee(ty)?)?;
        let access = SURFACES.iter().position(|&known| known == name).filter(|_| self.options.allows(EXTENSION))?;
        Some(self.simple_type(Spv::TypeBufferSurfaceINTEL, &[access as u32]))
    }
}
