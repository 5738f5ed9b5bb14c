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

/// Returns the trace of its submissions to Vulkan.
fn scenario(device: &str, name: &str) -> String {
    let driver = std::env::current_exe().unwrap().with_file_name("liblanewise_opencl.so");
    let mut command = Command::new("timeout");
    command.arg("300").arg(&*HOST).arg(name).env("OCL_ICD_VENDORS", driver);
    let done = command.env("LANEWISE_DEVICE", device).env("LANEWISE_TRACE", "print=submit").output().unwrap();
    let trace = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success(), "{}: {trace}", done.status);
    trace.into_owned()
}

macro_rules! scenarios {
    ($device:literal: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            scenario($device, stringify!($name));
        }
    )*};
}

scenarios!("cpu": buffers images events unordered programs spirv children printing rebuilds faults threads leaks);
scenarios!("cpu": batches late_faults);

mod vulkan {
    use super::scenario;

    scenarios!("vulkan": buffers images events unordered printing late_faults);

    #[test]
    fn cut_loops() {
        // No other driver cuts them.
        if lanewise_runtime::open_device("vulkan").unwrap().info().description.contains("llvmpipe") {
            scenario("vulkan", "cut_loops");
        }
    }

    #[test]
    fn commands_share_submissions_and_small_buffers_stay_on_the_device() {
        let trace = scenario("vulkan", "batches");
        let numbers = |line: &str| line.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<u64>>();
        let submissions: Vec<_> = trace.lines().filter(|line| line.starts_with("; submitted")).map(numbers).collect();
        let totals = [0, 1, 2].map(|column| submissions.iter().map(|numbers| numbers[column]).sum::<u64>());
        // 200 launches, a copy, a fill, a write and two reads. One buffer and the written word go up, and both come down.
        assert_eq!(totals, [205, 64 + 4, 2 * 64], "{trace}");
        assert!(submissions.len() <= 6, "{trace}");
    }
}
