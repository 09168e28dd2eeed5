//! The helper's main function. It has one thread, which `unshare` and `fork` need.

use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rustix::io::{FdFlags, fcntl_setfd};

use super::channel::{self, Report, Task};
use super::{guard, init, namespaces};
use crate::plan::Plan;

/// The argument for which the program must call [`run_helper`]. The channel's descriptor and the command follow it.
pub const ARGUMENT: &str = "confine";

#[allow(unsafe_code)]
pub fn run_helper() -> ExitCode {
    let mut arguments = std::env::args_os().skip(2);
    let Some(descriptor) = arguments.next().and_then(|it| it.to_str()?.parse().ok()).filter(|it| *it > 2)
    else {
        return ExitCode::FAILURE;
    };
    // SAFETY: the hub has left this descriptor open for the helper, and nothing else here owns it.
    let channel = unsafe { OwnedFd::from_raw_fd(descriptor) };
    let command = arguments.next().map(|program| {
        let mut command = Command::new(program);
        command.args(arguments);
        command
    });
    if let Err(error) = perform(&channel, command) {
        _ = channel::send(&channel, &Report::Failed(format!("{error:#}")), None);
    }
    // The hub goes by the channel, and not by this.
    ExitCode::FAILURE
}

fn perform(channel: &OwnedFd, command: Option<Command>) -> Result<()> {
    fcntl_setfd(channel, FdFlags::CLOEXEC)?;
    let Plan { guard, rules } = match channel::receive(channel)?.context("the hub has gone")?.0 {
        Task::Confine(plan) => *plan,
        Task::Cover { pid, files } => return namespaces::join(pid).and_then(|()| guard::cover_files(&files)),
    };
    let cwd = std::env::current_dir().context("its working directory is gone")?;
    namespaces::enter_user_and_mounts()?;
    guard::apply(&guard, rules.is_none())?;
    if let Some(rules) = rules {
        return init::run(channel, &rules, &cwd, command);
    }
    // The old working directory is beneath the covers.
    std::env::set_current_dir(&cwd).context("its working directory is one of the hub's own")?;
    namespaces::drop_mount_capability()?;
    let Some(mut command) = command else { return Ok(()) };
    let code = command.exec().raw_os_error().unwrap_or(libc::EINVAL);
    Ok(channel::send(channel, &Report::NotExecuted(code), None)?)
}
