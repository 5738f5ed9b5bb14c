//! What OpenCL 3.0 adds, as a C program sees it. The scenarios are in `version3.c`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

static HOST: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("opencl-version3");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version3.c");
    let built = Command::new("clang-22").args([source, "-Werror", "-lOpenCL", "-o"]).arg(&program).status();
    assert!(built.unwrap().success());
    program
});

macro_rules! scenarios {
    ($($name:ident $device:literal $kind:literal,)*) => {$(
        #[test]
        fn $name() {
            let driver = std::env::current_exe().unwrap().with_file_name("liblanewise_opencl.so");
            let mut command = Command::new("timeout");
            command.arg("300").arg(&*HOST).arg(stringify!($name)).env("OCL_ICD_VENDORS", driver);
            let done = command.env("LANEWISE_DEVICE", $device).env("LANEWISE_DEVICE_TYPE", $kind).output().unwrap();
            assert!(done.status.success(), "{}: {}", done.status, String::from_utf8_lossy(&done.stderr));
        }
    )*};
}

scenarios! {
    objects "cpu" "",
    short_groups "cpu" "",
    assumptions "cpu" "",
    unified_memory "cpu" "",
    variables "cpu" "",
    specialization "cpu" "",
    subgroup_queries "cpu" "",
    as_gpu "cpu" "gpu",
    without_shared_memory "interp" "",
}
