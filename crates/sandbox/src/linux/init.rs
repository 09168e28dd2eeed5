//! The two processes above a server that has rules. The helper is the one that the hub knows. `init` is the first in
//! the new PID namespace, so the kernel ends all others with it. Both pass signals down, and the exit status up.

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, exit};

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigSet, Signal, kill, killpg, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, setsid};
use rustix::event::{PollFd, PollFlags, poll};

use super::channel::{self, Report};
use super::{landlock, namespaces, network, root, seccomp};
use crate::plan::RulesPlan;

const SIGNALS: [Signal; 6] =
    [Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGUSR1, Signal::SIGUSR2];

/// It returns only in `init`, and there only if no server was started.
#[allow(unsafe_code)]
pub(super) fn run(channel: &OwnedFd, rules: &RulesPlan, cwd: &Path, command: Option<Command>) -> Result<()> {
    let network = if rules.has_any_network { CloneFlags::empty() } else { CloneFlags::CLONE_NEWNET };
    unshare(CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC | network)
        .context("namespaces are refused")?;
    let (helper, (ending, report_ending)) = (std::process::id(), std::io::pipe()?);
    SigSet::from_iter(SIGNALS).thread_block()?;
    // SAFETY: the helper has one thread.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        drop(report_ending);
        wait_for_init(child, ending);
    }
    drop(ending);
    set_pdeathsig(Signal::SIGKILL)?;
    // A terminal would take keystrokes from the server.
    setsid()?;
    // The server gets the helper's id: that which `status` shows, and which no other server has in a lock file.
    _ = std::fs::write("/proc/sys/kernel/ns_last_pid", (helper - 1).to_string());
    if !rules.has_any_network {
        network::set_up(channel)?;
    }
    let temporary = root::enter(rules)?;
    std::env::set_current_dir(cwd).context("its working directory is out of reach")?;
    namespaces::drop_capabilities();
    let connects = seccomp::apply(landlock::apply(rules, temporary)?, !rules.has_any_network)?;
    let Some(mut command) = command else { return Ok(()) };
    command.env_remove("TMP").env_remove("TEMP").env("TMPDIR", temporary).process_group(0);
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(SigSet::from_iter(SIGNALS).thread_unblock()?)) };
    match command.spawn() {
        Ok(server) => {
            channel::send(channel, &Report::Started, None)?;
            supervise(channel, Pid::from_raw(server.id().cast_signed()), connects, report_ending)
        }
        Err(error) => Ok(channel::send(
            channel,
            &Report::NotExecuted(error.raw_os_error().unwrap_or(libc::EINVAL)),
            None,
        )?),
    }
}

/// The hub learns of a server that closes its output only if no other process has it open.
fn release_stdout() {
    _ = std::fs::File::open("/dev/null").map(rustix::stdio::dup2_stdout);
}

fn wait_for_init(init: Pid, mut ending: PipeReader) -> ! {
    release_stdout();
    while waitpid(init, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive) {
        if let Ok(signal) = SigSet::from_iter(SIGNALS).wait() {
            _ = kill(init, signal);
        }
    }
    let mut status = [0, 1];
    _ = ending.read_exact(&mut status);
    if let Ok(signal) = Signal::try_from(i32::from(status[0])) {
        end_by(signal);
    }
    exit(status[1].into())
}

#[allow(unsafe_code)]
fn end_by(signal: Signal) {
    _ = nix::sys::prctl::set_dumpable(false);
    // SAFETY: restoring the default action installs no handler.
    _ = unsafe { nix::sys::signal::signal(signal, nix::sys::signal::SigHandler::SigDfl) };
    _ = SigSet::from(signal).thread_unblock().and_then(|()| raise(signal));
}

fn supervise(
    channel: &OwnedFd,
    server: Pid,
    connects: Option<seccomp::Connects>,
    mut ending: PipeWriter,
) -> Result<()> {
    release_stdout();
    let signals = SignalFd::with_flags(&SigSet::from_iter(SIGNALS), SfdFlags::SFD_NONBLOCK)?;
    loop {
        // The pipe reports an error once the helper is gone, which covers a death before `set_pdeathsig`.
        let sources = [Some(ending.as_fd()), Some(signals.as_fd()), connects.as_ref().map(|it| it.0.as_fd())];
        let mut sources = Vec::from_iter(sources.iter().flatten().map(|it| PollFd::new(it, PollFlags::IN)));
        _ = poll(&mut sources, None);
        let is_ready = |at: usize| sources.get(at).is_some_and(|it| !it.revents().is_empty());
        if is_ready(0) {
            exit(1);
        }
        if let Some(connects) = connects.as_ref().filter(|_| is_ready(2)) {
            connects.pass_next(|thread, arguments| _ = network::prepare_connect(channel, thread, arguments));
        }
        let signal = signals.read_signal()?.and_then(|it| Signal::try_from(it.ssi_signo.cast_signed()).ok());
        signal.filter(|it| *it != Signal::SIGCHLD).into_iter().for_each(|signal| _ = killpg(server, signal));
        while let Some(status) =
            waitpid(None, Some(WaitPidFlag::WNOHANG)).ok().filter(|it| it.pid().is_some())
        {
            let status = match status {
                WaitStatus::Exited(pid, code) if pid == server => [0, code as u8],
                WaitStatus::Signaled(pid, signal, _) if pid == server => [signal as u8, 1],
                _ => continue,
            };
            _ = ending.write_all(&status);
            exit(0);
        }
    }
}
