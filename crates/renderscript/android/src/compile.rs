//! Compiles the app's scripts and the intrinsics for each processor, on all cores.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use lanewise_base::{Diagnostic, Log, Result};
use lanewise_driver::{BuildOptions, SCRIPT_ASSUMPTIONS, compile_for_cpu, lower_script, optimized, script_entry};
use lanewise_input::Input;
use lanewise_kernel::Bounds;
use lanewise_native::CpuCode;
use lanewise_renderscript::Reflection;
use lanewise_rs_entries::{self as entries, Linkage, Part, Script};

use crate::seal::checksum;
use crate::{ABIS, Package};

/// The compiler recurses on nested input. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

macro_rules! intrinsics {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../intrinsics/", $name, ".rscript")))),*] };
}
const INTRINSICS: [(&str, &str); 8] = intrinsics!("blas" "window" "resize" "color" "lookup" "histogram" "blend" "yuv");

/// What becomes of an access that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    /// It reads zero or writes nothing.
    Silent,
    /// Each entry that can have one also gets a twin that logs it, for a `DEBUG` context.
    AlsoReported,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It gets a class in this package.
    Source(Package),
    /// The SDK has written its class.
    Bitcode,
    Intrinsic,
}

pub struct Compiled {
    /// What messages call it.
    pub file: String,
    /// What follows `ScriptC_`.
    pub name: String,
    pub origin: Origin,
    /// By which its class finds it. It changes with all that the class assumes of the code.
    pub fingerprint: u64,
    pub reflection: Reflection,
    /// One for each part, and then the twins.
    pub entries: Vec<Entry>,
    pub warnings: String,
}

pub struct Entry {
    pub part: Part,
    pub name: String,
    pub call_bytes: u32,
    pub uses_log: bool,
    /// The index of the entry that a `DEBUG` context runs, which may be this one.
    pub checked_twin: usize,
    /// What each number of a fault in the log means.
    pub faults: Vec<String>,
    /// For each of [`ABIS`].
    pub code: Vec<CpuCode>,
}

impl Compiled {
    pub fn entry_of(&self, part: Part) -> usize {
        self.entries.iter().position(|entry| entry.part == part).expect("every part has an entry")
    }
}

enum Job {
    Source(Input),
    Bitcode(Input),
    Intrinsic(Input),
}

pub fn all(
    sources: Vec<Input>,
    bitcode: Vec<Input>,
    checks: Checks,
    options: &BuildOptions,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> std::result::Result<Vec<Compiled>, Vec<Diagnostic>> {
    // No such file exists, so that none can stand in for an intrinsic.
    let intrinsic = |(name, text): (&str, &str)| {
        Job::Intrinsic(Input { path: PathBuf::from(format!("/<Lanewise>/{name}.rscript")), bytes: text.into() })
    };
    let own = sources.into_iter().map(Job::Source).chain(bitcode.into_iter().map(Job::Bitcode));
    let inputs: Vec<Job> = own.chain(INTRINSICS.map(intrinsic)).collect();
    let next = AtomicUsize::new(0);
    let done = AtomicUsize::new(0);
    let step = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let outcome = inputs.get(index)?.run(checks, options);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, inputs.len());
        Some((index, outcome))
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

impl Job {
    fn run(&self, checks: Checks, options: &BuildOptions) -> Result<Compiled> {
        let (Job::Source(input) | Job::Bitcode(input) | Job::Intrinsic(input)) = self;
        let outcome = match self {
            Job::Intrinsic(_) => self.compile(input, Checks::Silent, &BuildOptions::default()),
            _ => self.compile(input, checks, options),
        };
        outcome.map_err(|error| error.in_file(&input.name()))
    }

    fn origin(&self, reflection: &Reflection) -> Result<Origin> {
        let missing = || Diagnostic::invalid("the script has no `#pragma rs java_package_name(...)`");
        Ok(match self {
            Job::Source(_) => Origin::Source(reflection.java_package.as_deref().ok_or_else(missing)?.parse()?),
            Job::Bitcode(_) => Origin::Bitcode,
            Job::Intrinsic(_) => Origin::Intrinsic,
        })
    }

    fn compile(&self, input: &Input, checks: Checks, options: &BuildOptions) -> Result<Compiled> {
        let mut log = Log::default();
        let module = input.load(&options.source, &mut log)?;
        let script = lower_script(&module, &input.name(), options)?;
        let origin = self.origin(&script.reflection)?;
        let mut entries = Vec::new();
        for part in script.parts() {
            entries.push(compiled_entry(&script_entry(&script, part, Linkage::Table)?, part, entries.len())?);
        }
        if checks == Checks::AlsoReported {
            let reporting = BuildOptions { bounds: Bounds::Report, ..options.clone() };
            add_twins(&mut entries, &lower_script(&module, &input.name(), &reporting)?)?;
        }
        // As the SDK did, this drops what Java does not allow.
        let stem = input.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.chars().filter(|&letter| letter.is_ascii_alphanumeric() || letter == '_').collect();
        let reflection = script.reflection;
        let fingerprint = match origin {
            Origin::Bitcode => checksum(input.bytes.iter().copied()),
            _ => checksum(format!("{} {name} {reflection:?}", env!("CARGO_PKG_VERSION")).bytes()),
        };
        Ok(Compiled { file: input.name(), name, origin, fingerprint, reflection, entries, warnings: log.text })
    }
}

fn add_twins(entries: &mut Vec<Entry>, reporting: &Script) -> Result<()> {
    for (index, part) in reporting.parts().into_iter().enumerate() {
        let twin = script_entry(reporting, part, Linkage::Table)?;
        if twin.fault_sites.len() > entries[index].faults.len() {
            entries[index].checked_twin = entries.len();
            entries.push(compiled_entry(&twin, part, entries.len())?);
        }
    }
    Ok(())
}

/// `index` is its own among the script's entries.
fn compiled_entry(entry: &entries::Entry, part: Part, index: usize) -> Result<Entry> {
    let kernel = optimized(&entry.kernel);
    let code = ABIS.iter().map(|&(_, processor)| compile_for_cpu(&kernel, processor, &SCRIPT_ASSUMPTIONS));
    // The app does not carry the folders of the machine that built it.
    let message = |fault: Diagnostic| {
        let mut place = fault.place().clone();
        place.file = place.file.and_then(|file| Some(Path::new(&file).file_name()?.to_string_lossy().into_owned()));
        format!("{place}: {}", fault.message()).replace('\n', " ")
    };
    Ok(Entry {
        part,
        name: kernel.interface.name.clone(),
        call_bytes: entry.call_bytes,
        uses_log: entry.links.uses_log,
        checked_twin: index,
        faults: entry.possible_faults().map(message).collect(),
        code: code.collect::<Result<_>>()?,
    })
}
