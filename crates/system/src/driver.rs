//! Where the OpenCL driver's file is.

use std::path::{Path, PathBuf};

pub const DRIVER: &str = if cfg!(windows) {
    "lanewise_opencl.dll"
} else if cfg!(target_os = "macos") {
    "liblanewise_opencl.dylib"
} else {
    "liblanewise_opencl.so"
};

/// It is beside the command, or in the Python package of the wheel that installed the command.
pub fn find_driver(command: &Path) -> Option<PathBuf> {
    let beside = command.parent()?;
    let prefix = beside.parent().unwrap_or(beside);
    let within = |folder: &Path| Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|x| x.path()));
    // Windows has no folder for each version of Python.
    let libraries = [within(&prefix.join("lib")), vec![prefix.join("Lib"), prefix.to_owned()]].concat();
    let packages = libraries.iter().flat_map(|folder| ["site-packages", "dist-packages"].map(|name| folder.join(name)));
    let folders = [beside.to_owned()].into_iter().chain(packages.map(|folder| folder.join("lanewise")));
    folders.map(|folder| folder.join(DRIVER)).find(|driver| driver.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_beside_the_command_comes_before_a_wheels() {
        let prefix = tempfile::tempdir().unwrap();
        let command = prefix.path().join("bin").join("lanewise");
        assert_eq!(find_driver(&command), None);
        for folder in ["lib/python3.11/site-packages/lanewise", "bin"].map(|folder| prefix.path().join(folder)) {
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(DRIVER), "").unwrap();
            assert_eq!(find_driver(&command), Some(folder.join(DRIVER)));
        }
    }
}
