//! The driver as a C program sees it, through the system's loader. The scenarios are in `host.c`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

static HOST: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("opencl-host");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/host.c");
    let built = Command::new("clang-22").args([source, "-Werror", "-pthread", "-lOpenCL", "-o"]).arg(&program).status();
    assert!(built.unwrap().success());
    program
});

fn scenario(name: &str) {
    let driver = std::env::current_exe().unwrap().with_file_name("liblanewise_opencl.so");
    let mut command = Command::new("timeout");
    command.arg("300").arg(&*HOST).arg(name).env("OCL_ICD_VENDORS", driver);
    let done = command.env_remove("LANEWISE_DEVICE").output().unwrap();
    assert!(done.status.success(), "{}: {}", done.status, String::from_utf8_lossy(&done.stderr));
}

macro_rules! scenarios {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            scenario(stringify!($name));
        }
    )*};
}

scenarios!(buffers images events unordered programs spirv children printing rebuilds faults threads leaks);
