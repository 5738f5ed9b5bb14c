//! Facts about the machine, from Linux's `/proc`.

use std::io::{BufRead, BufReader};

/// The text after the colon in the first line that starts with `key`.
fn fact(file: &str, key: &str) -> Option<String> {
    let mut lines = BufReader::new(std::fs::File::open(file).ok()?).lines().map_while(Result::ok);
    Some(lines.find(|line| line.starts_with(key))?.split_once(':')?.1.trim().to_owned())
}

fn number(file: &str, key: &str) -> Option<u64> {
    fact(file, key)?.split([' ', '.']).next()?.parse().ok()
}

/// 1 GiB if the system does not say.
pub fn host_memory_bytes() -> u64 {
    number("/proc/meminfo", "MemTotal").unwrap_or(1 << 20) << 10
}

/// Zero if the system does not say.
pub fn host_megahertz() -> u32 {
    number("/proc/cpuinfo", "cpu MHz").unwrap_or(0) as u32
}

/// Zero if the system does not say.
pub fn host_cache_bytes() -> u64 {
    number("/proc/cpuinfo", "cache size").unwrap_or(0) << 10
}
