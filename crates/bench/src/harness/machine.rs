//! The machine's cores, memory and name.

use std::fs;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use crate::process::kilobytes_in;

static ALLOWED: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let allowed = sched_getaffinity(Pid::this()).expect("a process may read its own affinity");
    (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect()
});

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Cores {
    One,
    All,
}

impl Cores {
    /// Sets the CPU affinity of the load generator, and of each process that it starts from now on.
    pub fn pin(self) -> Result<()> {
        let mut set = CpuSet::new();
        let count = if self == Cores::One { 1 } else { ALLOWED.len() };
        ALLOWED.iter().rev().take(count).try_for_each(|&core| set.set(core))?;
        Ok(sched_setaffinity(Pid::this(), &set)?)
    }

    pub fn label(self) -> &'static str {
        if self == Cores::One { "one core" } else { "unpinned" }
    }
}

pub fn available_bytes() -> Result<f64> {
    Ok(kilobytes_in("/proc/meminfo", "MemAvailable:")? * 1024.0)
}

pub fn describe_machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: "));
    let gibibytes = kilobytes_in("/proc/meminfo", "MemTotal:")? / f64::from(1 << 20);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let load = fs::read_to_string("/proc/loadavg")?;
    Ok(format!(
        "{} cores of {}, {gibibytes:.0} GiB, Linux {}; load average {} at the start.",
        ALLOWED.len(),
        model.unwrap_or(std::env::consts::ARCH),
        kernel.trim(),
        load.split(' ').next().context("no load average")?
    ))
}
