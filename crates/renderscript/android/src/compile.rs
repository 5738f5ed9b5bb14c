//! Compiles the app's scripts and the intrinsics for each processor, on all cores.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::{BuildOptions, SCRIPT_ASSUMPTIONS, compile_for_cpu, lower_script, optimized, script_entry};
use lanewise_input::Input;
use lanewise_native::CpuCode;
use lanewise_renderscript::Reflection;
use lanewise_rs_entries::{Linkage, Part};

use crate::{ABIS, Package};

/// The compiler recurses on nested input. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

macro_rules! intrinsics {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../intrinsics/", $name, ".rscript")))),*] };
}
const INTRINSICS: [(&str, &str); 7] = intrinsics!("window" "resize" "color" "lookup" "histogram" "blend" "yuv");

pub struct Compiled {
    /// What messages call it.
    pub file: String,
    /// What follows `ScriptC_`.
    pub name: String,
    pub package: Package,
    pub is_intrinsic: bool,
    pub reflection: Reflection,
    pub entries: Vec<Entry>,
    pub warnings: String,
}

pub struct Entry {
    pub part: Part,
    pub name: String,
    pub call_bytes: u32,
    pub uses_log: bool,
    /// For each of [`ABIS`].
    pub code: Vec<CpuCode>,
}

impl Compiled {
    /// Changes with all that the script's class assumes of its code.
    pub fn fingerprint(&self) -> u64 {
        let facts = format!("{} {} {} {:?}", env!("CARGO_PKG_VERSION"), self.package, self.name, self.reflection);
        crate::seal::checksum(facts.bytes())
    }

    pub fn entry_of(&self, part: Part) -> usize {
        self.entries.iter().position(|entry| entry.part == part).expect("every part has an entry")
    }
}

pub fn all(
    inputs: Vec<Input>,
    runtime: &Package,
    options: &BuildOptions,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> std::result::Result<Vec<Compiled>, Vec<Diagnostic>> {
    let own_count = inputs.len();
    let plain = BuildOptions::default();
    // No such file exists, so that none can stand in for an intrinsic.
    let intrinsic = |(name, text): (&str, &str)| Input {
        path: PathBuf::from(format!("/<Lanewise>/{name}.rscript")),
        bytes: text.into(),
    };
    let inputs: Vec<Input> = inputs.into_iter().chain(INTRINSICS.map(intrinsic)).collect();
    let next = AtomicUsize::new(0);
    let done = AtomicUsize::new(0);
    let step = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let input = inputs.get(index)?;
        let package = (index >= own_count).then_some(runtime);
        let outcome = one(input, package, if package.is_some() { &plain } else { options });
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, inputs.len());
        Some((index, outcome.map_err(|error| error.in_file(&input.name()))))
    };
    let work = || std::iter::from_fn(step).collect::<Vec<_>>();
    let mut outcomes = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(inputs.len());
        let start = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..cores).filter_map(start).collect();
        let mut outcomes = work();
        for helper in helpers {
            outcomes.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcomes
    });
    outcomes.sort_by_key(|(index, _)| *index);
    let mut errors = Vec::new();
    let scripts = outcomes.into_iter().filter_map(|(_, outcome)| outcome.map_err(|x| errors.push(x)).ok()).collect();
    if errors.is_empty() { Ok(scripts) } else { Err(errors) }
}

/// An intrinsic comes with its package.
fn one(input: &Input, package: Option<&Package>, options: &BuildOptions) -> Result<Compiled> {
    let mut warnings = String::new();
    let module = input.load(&options.source, &mut warnings)?;
    let script = lower_script(&module, &input.name(), options)?;
    let is_intrinsic = package.is_some();
    let stated = script.reflection.java_package.as_deref();
    let missing = || Diagnostic::invalid("the script has no `#pragma rs java_package_name(...)`");
    let package = package.cloned().map_or_else(|| stated.ok_or_else(missing)?.parse(), Ok)?;
    let entry = |part| {
        let entry = script_entry(&script, part, Linkage::Table)?;
        let kernel = optimized(&entry.kernel);
        let code = ABIS.iter().map(|&(_, processor)| compile_for_cpu(&kernel, processor, &SCRIPT_ASSUMPTIONS));
        Ok(Entry {
            part,
            name: kernel.interface.name.clone(),
            call_bytes: entry.call_bytes,
            uses_log: entry.links.uses_log,
            code: code.collect::<Result<_>>()?,
        })
    };
    let entries = script.parts().into_iter().map(entry).collect::<Result<_>>()?;
    // As the SDK did, this drops what Java does not allow.
    let stem = input.path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.chars().filter(|&letter| letter.is_ascii_alphanumeric() || letter == '_').collect();
    Ok(Compiled { file: input.name(), name, package, is_intrinsic, reflection: script.reflection, entries, warnings })
}
