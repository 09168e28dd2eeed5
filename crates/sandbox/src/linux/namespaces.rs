//! The user namespace, which lets any user mount, and keeps its processes out of all others' memory.

use std::fs::{self, File};
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, getegid, geteuid};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::thread::{CapabilitySet, capabilities, remove_capability_from_bounding_set};

const REFUSED: &str = "user namespaces are refused";

pub(super) fn enter_user_and_mounts() -> Result<()> {
    let enter = || unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS);
    let may_map_all = capabilities(None)?.effective.contains(CapabilitySet::SETUID | CapabilitySet::SETGID);
    if may_map_all {
        enter_with_all_ids(enter).context(REFUSED)?;
    } else {
        let (user, group) = (geteuid(), getegid());
        enter().context(REFUSED)?;
        let maps = [
            ("setgroups", "deny".into()),
            ("uid_map", format!("{user} {user} 1")),
            ("gid_map", format!("{group} {group} 1")),
        ];
        maps.iter()
            .try_for_each(|(file, text)| fs::write(format!("/proc/self/{file}"), text))
            .context(REFUSED)?;
    }
    // Disks that are mounted later still appear.
    let from_host = MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC;
    mount_change("/", from_host).context("mounts are refused in a user namespace")
}

/// Root keeps its rights over other users' files only if their ids are mapped. That takes a process outside the
/// namespace.
#[allow(unsafe_code)]
fn enter_with_all_ids(enter: impl FnOnce() -> nix::Result<()>) -> Result<()> {
    let (pid, (mut entered, mut signal)) = (std::process::id(), std::io::pipe()?);
    // SAFETY: the helper has one thread.
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        drop(signal);
        let map = |file: &str| {
            let own = fs::read_to_string(format!("/proc/self/{file}"))?;
            let range = |line: &str| {
                let numbers: Vec<_> = line.split_whitespace().collect();
                format!("{0} {0} {1}\n", numbers[0], numbers[2])
            };
            fs::write(format!("/proc/{pid}/{file}"), own.lines().map(range).collect::<String>())
        };
        let outcome =
            entered.read_exact(&mut [0]).and_then(|()| map("uid_map")).and_then(|()| map("gid_map"));
        std::process::exit(outcome.is_err().into());
    };
    enter()?;
    signal.write_all(&[0])?;
    ensure!(waitpid(child, None)? == WaitStatus::Exited(child, 0), "ids cannot be mapped");
    Ok(())
}

pub(super) fn join(pid: u32) -> Result<()> {
    let [user, mounts] = ["user", "mnt"].map(|kind| File::open(format!("/proc/{pid}/ns/{kind}")));
    setns(user?, CloneFlags::CLONE_NEWUSER)?;
    Ok(setns(mounts?, CloneFlags::CLONE_NEWNS)?)
}

/// An ordinary user loses all capabilities at `exec`. Root would keep them, and could take the covers off.
pub(super) fn drop_mount_capability() -> Result<()> {
    Ok(remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?)
}

/// Root keeps only its rights over the files that it is given.
pub(super) fn drop_capabilities() {
    let kept = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    // This fails only for a capability that the kernel does not have.
    (CapabilitySet::all() - kept).iter().for_each(|it| _ = remove_capability_from_bounding_set(it));
}
