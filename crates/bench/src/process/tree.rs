//! Whole process trees, with the processes that detached themselves.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::kilobytes;

/// From now on, a descendant whose parent has ended becomes a child of the benchmark, and so can still be found.
pub fn adopt_orphans() -> Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// The benchmark's children that were given this home.
pub fn children_with_home(home: &Path) -> Vec<Pid> {
    let wanted = [b"HOME=", home.as_os_str().as_bytes()].concat();
    let has_home = |pid: &Pid| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|variable| variable == wanted)
    };
    children(Pid::this()).into_iter().filter(has_home).collect()
}

pub(super) fn children(pid: Pid) -> Vec<Pid> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let text =
        String::from_iter(tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()));
    text.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect()
}

/// Some processes and all their descendants, at one moment.
pub struct Tree(Vec<Pid>);

impl Tree {
    pub fn of(roots: impl IntoIterator<Item = Pid>) -> Tree {
        let (mut unvisited, mut all) = (Vec::from_iter(roots), Vec::new());
        while let Some(pid) = unvisited.pop() {
            if !all.contains(&pid) {
                all.push(pid);
                unvisited.extend(children(pid));
            }
        }
        Tree(all)
    }

    /// The file name of each live process's program, and its PSS in bytes.
    pub fn memory(&self) -> Result<Vec<(String, f64)>> {
        let mut found = Vec::new();
        for pid in &self.0 {
            let program = fs::read_link(format!("/proc/{pid}/exe"));
            match program
                .and_then(|program| Ok((program, fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?)))
            {
                Ok((program, rollup)) => {
                    let name = program.file_name().unwrap_or_default().display().to_string();
                    found.push((name, kilobytes(&rollup, "Pss:")? * 1024.0));
                }
                // It has ended.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) if error.raw_os_error() == Some(Errno::ESRCH as i32) => {}
                Err(error) => {
                    return Err(error).with_context(|| format!("reading the memory of process {pid}"));
                }
            }
        }
        Ok(found)
    }

    pub fn kill(self) {
        for pid in self.0 {
            _ = kill(pid, Signal::SIGKILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_detached_grandchild_counts_and_another_home_does_not() {
        adopt_orphans().unwrap();
        let detach = |home: &Path| {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", "(setsid sh -c 'echo up; exec >&-; while :; do sleep 1; done' &)"])
                .env("HOME", home);
            assert_eq!(shell.stderr(Stdio::null()).output().unwrap().stdout, b"up\n");
        };
        let homes = [tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap()];
        homes.iter().for_each(|home| detach(home.path()));
        let roots = homes.each_ref().map(|home| children_with_home(home.path()));
        let memory = Tree::of(roots[0].clone()).memory();
        Tree::of(roots.concat()).kill();
        assert_eq!((roots[0].len(), roots[1].len()), (1, 1));
        assert_ne!(roots[0], roots[1]);
        assert!(memory.unwrap()[0].1 > 0.0);
    }
}
