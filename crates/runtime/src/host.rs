//! Facts about the machine, from Linux's `/proc` and `/sys`.

use std::io::{BufRead, BufReader};

/// The text after the colon in the first line that starts with `key`.
fn fact(file: &str, key: &str) -> Option<String> {
    let mut lines = BufReader::new(std::fs::File::open(file).ok()?).lines().map_while(Result::ok);
    Some(lines.find(|line| line.starts_with(key))?.split_once(':')?.1.trim().to_owned())
}

fn number(file: &str, key: &str) -> Option<u64> {
    fact(file, key)?.split([' ', '.']).next()?.parse().ok()
}

/// 1 GiB if the system does not say. A container's limit counts, since programs size their buffers by this.
pub fn host_memory_bytes() -> u64 {
    let installed = number("/proc/meminfo", "MemTotal").unwrap_or(1 << 20) << 10;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    installed.min(limit.unwrap_or(u64::MAX))
}

/// Zero if the system does not say.
pub fn host_megahertz() -> u32 {
    number("/proc/cpuinfo", "cpu MHz").unwrap_or(0) as u32
}

/// Zero if the system does not say.
pub fn host_cache_bytes() -> u64 {
    number("/proc/cpuinfo", "cache size").unwrap_or(0) << 10
}

/// The size of the third-level cache.
pub fn last_cache_bytes() -> Option<u64> {
    let text = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size").ok()?;
    Some(text.trim().strip_suffix('K')?.parse::<u64>().ok()? << 10)
}
