//! Makes a test of each file under `tests/` for its passes, and one for each device if it runs.

use std::path::Path;
use std::sync::Arc;

use lanewise_filetests::{NamedDevice, Runs, TestFile, check_passes, devices};
use libtest_mimic::{Arguments, Trial};

const EXTENSIONS: [&str; 4] = ["kir", "cl", "ll", "rs"];

fn trials_of(path: &Path, name: &str, devices: &[NamedDevice]) -> Vec<Trial> {
    let runs = match TestFile::read(path) {
        Ok(file) => Arc::new(Runs::new(file)),
        Err(error) => {
            let message = error.to_string();
            return vec![Trial::test(name, || Err(message.into()))];
        }
    };
    let mut trials = Vec::new();
    if !runs.file().passes.is_empty() {
        let runs = runs.clone();
        trials.push(Trial::test(name, move || Ok(check_passes(runs.file())?)));
    }
    for NamedDevice { name: device_name, device } in devices.iter().filter(|_| !runs.file().steps.is_empty()) {
        let is_missing = device.is_err();
        let runs = runs.clone();
        let device_name = *device_name;
        let device = device.clone();
        let trial = Trial::test(format!("{name} on {device_name}"), move || Ok(runs.check(device_name, &device?)?));
        trials.push(trial.with_ignored_flag(is_missing));
    }
    trials
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    let devices = devices();
    let mut trials = Vec::new();
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry.expect("the folder of tests can be read").into_path();
        if path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known)) {
            let name = path.strip_prefix(&root).expect("it was found there").display().to_string();
            trials.extend(trials_of(&path, &name, &devices));
        }
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    for NamedDevice { name, device } in &devices {
        if let Err(why) = device {
            eprintln!("not run on {name}: {why}");
        }
    }
    conclusion.exit();
}
