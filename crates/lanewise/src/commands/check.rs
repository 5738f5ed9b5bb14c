//! `lanewise check`

use std::path::Path;

use clap::Args;
use lanewise_base::{Diagnostic, Kind, Result};
use lanewise_kernel::Bounds;
use lanewise_runtime::{checking_device, device_names, open_device, reference_device};

use super::run::Job;
use crate::actions::{Allocation, Outcome};
use crate::output;

/// Devices may round differently. This much of an allocation's largest value is let pass.
const FLOAT_TOLERANCE: f64 = 1e-4;

/// Look for accesses out of bounds, data races and missed barriers, then compare the devices with the interpreter
#[derive(Args)]
#[command(after_help = "Example:\n  lanewise check swirl.cl --in photo.png --out swirled.png")]
pub struct Check {
    /// Compare only this device; may be repeated
    #[arg(long)]
    device: Vec<String>,
    #[command(flatten)]
    job: Job,
}

/// How two results differ, and whether rounding can explain it.
fn difference(name: &str, right: &Allocation, got: &Allocation, uses_floats: bool) -> Option<(String, bool)> {
    let scalar = right.element.scalar;
    let components = right.element.components as usize;
    let right = right.numbers();
    let got = got.numbers();
    let differs =
        |&index: &usize| right[index].0 != got[index].0 && !(right[index].1.is_nan() && got[index].1.is_nan());
    let distance =
        |index: usize| Some((right[index].1 - got[index].1).abs()).filter(|x| !x.is_nan()).unwrap_or(f64::INFINITY);
    let worst = (0..right.len()).filter(differs).max_by(|&a, &b| distance(a).total_cmp(&distance(b)))?;
    let largest = right.iter().map(|number| number.1.abs()).filter(|x| x.is_finite()).fold(0.0, f64::max);
    let is_rounding = match scalar.is_float() {
        true => distance(worst) <= largest * if scalar.bits() == 16 { 20.0 * FLOAT_TOLERANCE } else { FLOAT_TOLERANCE },
        false => uses_floats && distance(worst) == 1.0,
    };
    let count = (0..right.len()).filter(differs).count();
    let total = right.len();
    let element = worst / components;
    let text = format!(
        "{count} of {total} numbers in `{name}` differ, most at element {element}: {} for {}",
        got[worst].1, right[worst].1
    );
    Some((text, is_rounding))
}

/// A line for the user, and whether the device agrees.
fn verdict(reference: &Outcome, outcome: &Outcome) -> (String, bool) {
    let pairs = reference.written.iter().zip(&outcome.written);
    let differences = pairs.filter_map(|((name, right), (_, got))| difference(name, right, got, reference.uses_floats));
    match differences.min_by_key(|&(_, is_rounding)| is_rounding) {
        None => ("the same results".into(), true),
        Some((text, true)) => (format!("the same within rounding; {text}"), true),
        Some((text, false)) => (format!("different results; {text}"), false),
    }
}

impl Check {
    pub fn run(self) -> Result<()> {
        let say = |line: String| output::write(Path::new("-"), format!("{line}\n").as_bytes());
        let devices = match &self.device[..] {
            [] => device_names()
                .iter()
                .filter(|&&name| name != "interp")
                .filter_map(|name| open_device(name).ok())
                .collect(),
            names => names.iter().map(|name| open_device(name)).collect::<Result<Vec<_>>>()?,
        };
        let loaded = self.job.load()?;
        // A script guards its own accesses, so the interpreter sees none that fails.
        let bounds = if loaded.is_script() { Bounds::Report } else { Bounds::Off };
        let checker = checking_device();
        let own_width = checker.info().subgroup_width;
        let reference = loaded.execute_aloud(checker, bounds)?;
        say("interp: no access out of bounds, no data race, no missed barrier".into())?;
        let mut disagreeing = Vec::new();
        for device in devices {
            let name = device.info().name.clone();
            let width = device.info().subgroup_width;
            let (line, agrees) = match loaded.execute(device, Bounds::Off, &mut Vec::new()) {
                Ok(outcome) => match verdict(&reference, &outcome) {
                    // The results may rightly depend on the width of sub-groups.
                    (_, false) if width != own_width => {
                        verdict(&loaded.execute(reference_device(width), bounds, &mut Vec::new())?, &outcome)
                    }
                    verdict => verdict,
                },
                Err(error) => (format!("not run: {}", error.message()), error.kind() != Kind::Invalid),
            };
            say(format!("{name}: {line}"))?;
            disagreeing.extend((!agrees).then_some(name));
        }
        if !disagreeing.is_empty() {
            return Err(Diagnostic::invalid(format!("the interpreter's results differ from those of {}", disagreeing.join(", ")))
                .help("look for memory that is read before it is written, overflow, and dependence on the order of atomics or on the size of groups"));
        }
        loaded.write_files(&reference)
    }
}
