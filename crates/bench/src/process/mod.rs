//! A process that the benchmark started, and what it costs.

pub mod tree;

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

/// Dropping it ends its process group.
pub struct Process {
    pub child: Child,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Process> {
        let child = command.process_group(0).spawn();
        Ok(Process { child: child.with_context(|| format!("cannot start {:?}", command.get_program()))? })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// User and system time of all its threads.
    pub fn cpu_time(&self) -> Result<Duration> {
        Ok(clock_getcpuclockid(self.pid())?.now()?.into())
    }

    /// The part of [`Self::cpu_time`] on its first thread, which is mcpyard's I/O thread.
    pub fn main_thread_time(&self) -> Result<Duration> {
        let figures = fs::read_to_string(format!("/proc/{0}/task/{0}/schedstat", self.pid()))?;
        Ok(Duration::from_nanos(figures.split(' ').next().unwrap_or_default().parse()?))
    }

    /// Proportional set size, with children that run the same program, such as mcpyard's guardian.
    pub fn pss_bytes(&self) -> Result<f64> {
        self.memory_bytes("Pss:")
    }

    /// The anonymous part of the PSS: heap and stacks, which the system cannot drop as it can file pages.
    pub fn anonymous_bytes(&self) -> Result<f64> {
        self.memory_bytes("Pss_Anon:")
    }

    fn memory_bytes(&self, label: &str) -> Result<f64> {
        let program = |pid: Pid| fs::read_link(format!("/proc/{pid}/exe")).ok();
        let alike =
            tree::children(self.pid()).into_iter().filter(|&child| program(child) == program(self.pid()));
        let bytes = |pid| Ok(kilobytes_in(&format!("/proc/{pid}/smaps_rollup"), label)? * 1024.0);
        alike.chain([self.pid()]).map(bytes).sum()
    }
}

pub fn kilobytes_in(path: &str, label: &str) -> Result<f64> {
    kilobytes(&fs::read_to_string(path)?, label).with_context(|| format!("reading {path}"))
}

fn kilobytes(text: &str, label: &str) -> Result<f64> {
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    Ok(line.with_context(|| format!("no line starts with {label}"))?.trim_end_matches("kB").trim().parse()?)
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = killpg(self.pid(), Signal::SIGTERM);
        let end = Instant::now() + Duration::from_secs(3);
        while matches!(self.child.try_wait(), Ok(None)) {
            if Instant::now() > end {
                _ = killpg(self.pid(), Signal::SIGKILL);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
