//! An app's scripts as native libraries and Java classes. Internal to Lanewise: no stable interface.
//!
//! A library holds every script's entries, a table that describes them, and five small JNI functions. It imports
//! nothing. The host of `lanewise_renderscript::abi` is the Java in `java/`, and the intrinsics are the scripts in
//! `intrinsics/`.
#![forbid(unsafe_code)]

mod compile;
mod field_class;
mod jni;
mod library;
mod names;
mod runtime;
mod script_class;
mod seal;
mod survey;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanewise_base::{Diagnostic, Place, Result};
use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_native::Processor;

pub use names::Package;
pub use seal::{Author, author, consents};
pub use survey::{Survey, survey};

pub const DEFAULT_PACKAGE: &str = "lanewise.renderscript";

/// Android's name for each processor. Its x86-64 promises no more than the second level.
const ABIS: [(&str, Processor); 2] = [("arm64-v8a", Processor::AArch64), ("x86_64", Processor::X86V2)];

/// Something in the app that the output does not serve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub place: Place,
    pub text: String,
}

pub struct Output {
    /// By their paths in the output folder.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub gaps: Vec<Gap>,
    /// About the scripts' source.
    pub warnings: String,
}

/// `runtime` is the package of the run time's classes. `progress` hears how many scripts are done, and of how many.
/// Gives an error for each script that has one.
pub fn build(
    scripts: Vec<Input>,
    runtime: &Package,
    options: &BuildOptions,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> std::result::Result<Output, Vec<Diagnostic>> {
    let scripts = compile::all(scripts, runtime, options, progress)?;
    assemble(&scripts, runtime).map_err(|error| vec![error])
}

fn assemble(scripts: &[compile::Compiled], runtime: &Package) -> Result<Output> {
    let classes = runtime::classes(runtime);
    let files = classes.iter().map(|(name, text)| runtime.file(name, text)).collect();
    let is_public = |(_, text): &(String, String)| text.lines().any(|line| line.starts_with("public "));
    let public: Vec<String> = classes.into_iter().filter(is_public).map(|(name, _)| name).collect();
    let warnings = scripts.iter().map(|script| script.warnings.as_str()).collect();
    let mut output = Output { files, gaps: Vec::new(), warnings };
    let mut authors = BTreeMap::new();
    for script in scripts {
        let structs = script.reflection.structs().into_iter().filter_map(field_class::class);
        for (name, body) in structs.chain([script_class::class(script, &mut output.gaps)]) {
            let (path, bytes) = script.package.file(&name, &(runtime.imports(&public, &body) + &body));
            let is_shared = name.starts_with("ScriptField_") && output.files.get(&path) == Some(&bytes);
            if let Some(first) = authors.insert(path.clone(), &script.file).filter(|_| !is_shared) {
                let error = Diagnostic::invalid(format!("`{first}` gives another class {}.{name}", script.package));
                return Err(error.in_file(&script.file).help("rename one, or name the folders of one module only"));
            }
            output.files.insert(path, bytes);
        }
    }
    for (index, (abi, processor)) in ABIS.into_iter().enumerate() {
        let path = ["jniLibs", abi, &format!("lib{}.so", runtime.library())].iter().collect();
        output.files.insert(path, library::shared_object(scripts, index, processor, runtime)?);
    }
    for (path, bytes) in &mut output.files {
        bytes.extend(seal::seal_of(path, bytes).into_bytes());
    }
    Ok(output)
}
