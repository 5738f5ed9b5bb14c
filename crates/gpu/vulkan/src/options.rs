//! What a module asks of its driver, and which of a driver's limits it heeds.

use lanewise_kir::{Cfg, Flags, Function, InstData, Op};

use crate::Features;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub features: Features,
    pub special_values: SpecialValues,
    pub driver: Driver,
}

/// What becomes of NaNs, infinities and the sign of zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpecialValues {
    /// The module declares float controls for each width that it uses.
    #[default]
    Preserved,
    /// The driver may assume that there are none.
    DriversChoice,
}

impl SpecialValues {
    /// For functions whose math is not expanded yet, since that drops the flags.
    pub fn needed_by<'a>(functions: impl IntoIterator<Item = &'a Function>) -> SpecialValues {
        let needs = |func: &Function| func.insts_in(&Cfg::new(func).order).any(|data| minds_special_values(func, data));
        if functions.into_iter().any(needs) { SpecialValues::Preserved } else { SpecialValues::DriversChoice }
    }
}

pub(crate) fn is_fast_math(data: &InstData) -> bool {
    data.flags.has(Flags::NO_NAN | Flags::NO_INF | Flags::NO_SIGNED_ZERO)
}

fn minds_special_values(func: &Function, data: &InstData) -> bool {
    // These never carry the flags, and either pass a value on or are undefined for special ones.
    let is_indifferent = matches!(data.op, Op::Bitcast | Op::FConvert | Op::FToS | Op::FToU);
    let takes_floats = data.args.first().is_some_and(|&first| func.ty(first).is_float());
    takes_floats && !is_indifferent && !is_fast_math(data)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Driver {
    /// One that follows the specification.
    #[default]
    Any,
    /// Mesa's driver for CPUs, which silently cuts long loops short, ignores deeply nested branches and folds
    /// arithmetic with zeros.
    Lavapipe,
}

impl Driver {
    /// How deep selections and loops may nest, and who says so.
    pub(crate) fn nesting_limit(self) -> (u32, &'static str) {
        match self {
            Driver::Any => (1023, "SPIR-V"),
            // Its stacks of masks have 80 entries, and a loop's exit takes one more.
            Driver::Lavapipe => (78, "lavapipe"),
        }
    }
}
