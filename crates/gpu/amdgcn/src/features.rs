//! The target features that `-mattr` and a function's attributes name.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Traits};

use crate::Target;
use crate::hardware::Hardware;

/// The names that releases of LLVM have for this target.
const KNOWN: &str = include_str!("features.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Applied,
    /// The feature only tunes or permits something, or the processor decides.
    None,
}

impl Target {
    /// `feature` is a name, after `-` to turn it off and perhaps after `+` to turn it on.
    pub fn set_feature(&mut self, feature: &str) -> Result<Effect> {
        let on = !feature.starts_with('-');
        let name = feature.strip_prefix(['+', '-']).unwrap_or(feature);
        match name {
            "flat-for-global" if self.isa.has(Feature::FlatAddresses) || !on => self.flat_for_global = on,
            "xnack" if self.processor.is(Traits::XNACK) => self.xnack = Some(on),
            "sramecc" if self.processor.is(Traits::SRAMECC) => self.sramecc = Some(on),
            "wavefrontsize32" | "wavefrontsize64" => {
                let wave32 = name.ends_with("32") == on;
                if wave32 != self.isa.wave32 && !self.isa.has(Hardware::ChoiceOfWaveSize) {
                    return Err(Diagnostic::unsupported(format!("{feature} on {}", self.processor.names[0])));
                }
                self.isa.wave32 = wave32;
            }
            _ if KNOWN.split_whitespace().any(|known| known == name) => return Ok(Effect::None),
            _ => return Err(unknown(name)),
        }
        Ok(Effect::Applied)
    }
}

fn unknown(name: &str) -> Diagnostic {
    let error = Diagnostic::unknown("target feature", name, KNOWN.split_whitespace());
    // Without a near miss, the help would list hundreds.
    if error.to_string().contains("did you mean") {
        return error;
    }
    Diagnostic::invalid(error.message())
        .help("flat-for-global, sramecc, xnack, wavefrontsize32 and wavefrontsize64 have an effect")
}
