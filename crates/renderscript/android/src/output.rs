//! Decides what an app gets, and puts the files together.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::BuildOptions;

use crate::archive::{self, Archive};
use crate::compile::{self, Checks, Compiled, Origin};
use crate::{ABIS, Gap, Naming, Package, Survey, field_class, library, runtime, script_class, seal, window};

const KEEP_RULES: &str = "keep-rules.pro";

/// All that the output takes from the app's Java and Kotlin.
pub struct Plan {
    /// The packages of the run time, in order.
    pub runtimes: Vec<Package>,
    /// The one that the classes of the app's own scripts use.
    pub(crate) runtime_of_scripts: Package,
    /// What `System.loadLibrary` takes.
    pub(crate) library: String,
    pub(crate) checks: Checks,
    pub(crate) has_window_library: bool,
    pub(crate) has_bitcode: bool,
}

impl Plan {
    pub fn new(survey: &Survey, naming: &Naming) -> Plan {
        let needs = survey.needs();
        let runtime_of_scripts = naming.package_for(survey.api_of_scripts());
        let mut runtimes: BTreeSet<Package> = needs.apis.iter().map(|&api| naming.package_for(api)).collect();
        if runtimes.is_empty() || !survey.scripts.is_empty() {
            runtimes.insert(runtime_of_scripts.clone());
        }
        Plan {
            runtimes: runtimes.into_iter().collect(),
            runtime_of_scripts,
            library: naming.library(),
            checks: if needs.has_debug_context { Checks::AlsoReported } else { Checks::Silent },
            has_window_library: needs.has_output_surface,
            has_bitcode: !survey.bitcode.is_empty() || survey.archives.iter().any(|x| !x.scripts.is_empty()),
        }
    }

    pub(crate) fn window_library(&self) -> String {
        format!("{}_window", self.library)
    }

    /// Within the output folder, that of a library which changes with every script.
    pub fn library_path(&self) -> PathBuf {
        native_path(ABIS[0].0, &self.library)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.runtimes.iter().try_for_each(|package| writeln!(f, "run time: {package}"))?;
        writeln!(f, "classes of scripts use: {}", self.runtime_of_scripts)?;
        writeln!(f, "checks for a DEBUG context: {}", self.checks == Checks::AlsoReported)?;
        writeln!(f, "library for output surfaces: {}", self.has_window_library)
    }
}

#[derive(Default)]
pub struct Output {
    /// By their paths in the output folder.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub gaps: Vec<Gap>,
    /// About the scripts' source.
    pub warnings: String,
    /// Without the intrinsics.
    pub script_count: usize,
}

fn native_path(abi: &str, library: &str) -> PathBuf {
    ["jniLibs", abi, &format!("lib{library}.so")].iter().collect()
}

/// Gives the copies of the app's libraries that it must use in their place.
pub fn rewrite_libraries(survey: &Survey, naming: &Naming) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut files = BTreeMap::new();
    let mut originals = BTreeMap::new();
    for archive in &survey.archives {
        let path = Path::new("libs").join(archive.input.path.file_name().unwrap_or_default());
        if let Some(first) = originals.insert(path.clone(), archive.input.name()) {
            let error = Diagnostic::invalid(format!("`{first}` has the same name")).in_file(&archive.input.name());
            return Err(error.help("rename one"));
        }
        let mut bytes = archive.rewritten(naming)?;
        bytes.truncate(bytes.len() - seal::SEAL_BYTES);
        seal::seal(&path, &mut bytes);
        files.insert(path, bytes);
    }
    Ok(files)
}

/// Gives the classes, the native libraries and the shrinker's rules, or an error for each script that has one.
/// `progress` hears how many scripts are done, and of how many.
pub fn build(
    survey: Survey,
    plan: &Plan,
    options: &BuildOptions,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> std::result::Result<Output, Vec<Diagnostic>> {
    let Survey { scripts, mut archives, mut bitcode, .. } = survey;
    archives.iter_mut().for_each(|archive| bitcode.append(&mut archive.scripts));
    let scripts = compile::all(scripts, archive::distinct(bitcode), plan.checks, options, progress)?;
    assemble(&scripts, &archives, plan).map_err(|error| vec![error])
}

fn assemble(scripts: &[Compiled], archives: &[Archive], plan: &Plan) -> Result<Output> {
    let mut output = Output {
        warnings: scripts.iter().map(|script| script.warnings.as_str()).collect(),
        script_count: scripts.iter().filter(|script| script.origin != Origin::Intrinsic).count(),
        ..Output::default()
    };
    let mut classes = runtime::classes(plan);
    let is_public = |(_, text): &&(String, String)| text.lines().any(|line| line.starts_with("public "));
    let public: Vec<String> = classes.iter().filter(is_public).map(|(name, _)| name.clone()).collect();
    let intrinsics = scripts.iter().filter(|script| script.origin == Origin::Intrinsic);
    classes.extend(intrinsics.map(|script| script_class::class(script, &mut output.gaps)));
    for package in &plan.runtimes {
        let in_package = |text: &str| text.replace("static lanewise.renderscript.", &format!("static {package}."));
        output.files.extend(classes.iter().map(|(name, text)| package.file(name, &in_package(text))));
    }
    add_script_classes(scripts, archives, &plan.runtime_of_scripts, &public, &mut output)?;

    for (index, (abi, processor)) in ABIS.into_iter().enumerate() {
        output.files.insert(native_path(abi, &plan.library), library::shared_object(scripts, index, processor, plan)?);
        if plan.has_window_library {
            let name = plan.window_library();
            let bytes = window::shared_object(processor, &plan.runtimes, &format!("lib{name}.so"))?;
            output.files.insert(native_path(abi, &name), bytes);
        }
    }
    output.files.insert(KEEP_RULES.into(), keep_rules(plan).into_bytes());
    output.files.iter_mut().for_each(|(path, bytes)| seal::seal(path, bytes));
    Ok(output)
}

/// `public` are the classes of the run time that they may import.
fn add_script_classes(
    scripts: &[Compiled],
    archives: &[Archive],
    runtime: &Package,
    public: &[String],
    output: &mut Output,
) -> Result<()> {
    let mut authors = BTreeMap::new();
    for archive in archives {
        authors.extend(archive.script_classes.iter().map(|class| (class.clone(), archive.input.name())));
    }
    for script in scripts {
        let Origin::Source(package) = &script.origin else { continue };
        let structs = script.reflection.structs().into_iter().filter_map(field_class::class);
        for (name, body) in structs.chain([script_class::class(script, &mut output.gaps)]) {
            let (path, bytes) = package.file(&name, &(runtime.imports(public, &body) + &body));
            let is_shared = name.starts_with("ScriptField_") && output.files.get(&path) == Some(&bytes);
            let class = format!("{package}.{name}");
            if let Some(first) = authors.insert(class.clone(), script.file.clone()).filter(|_| !is_shared) {
                let error = Diagnostic::invalid(format!("`{first}` gives another class {class}"));
                return Err(error.in_file(&script.file).help("rename one, or name the folders of one module only"));
            }
            output.files.insert(path, bytes);
        }
    }
    Ok(())
}

/// For R8 and ProGuard. The seal goes in the comment at the end.
fn keep_rules(plan: &Plan) -> String {
    let mut rules =
        "# The native libraries find methods by name, and the SDK's classes find this field so.\n".to_owned();
    for package in &plan.runtimes {
        rules += &format!("-keepclasseswithmembernames class {package}.* {{ native <methods>; }}\n");
        rules += &format!("-keepclassmembers class {package}.RenderScript {{ static int sPointerSize; }}\n");
    }
    rules + "# "
}
