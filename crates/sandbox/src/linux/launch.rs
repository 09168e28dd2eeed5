//! The hub's side of a helper: starting one, and serving its requests.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd, ioctl_fionbio};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use yard_os::blocking;
use yard_os::process::{Child, Purpose, Spawner, SystemSpawner, platform};

use super::channel::{self, Report, Task};
use super::helper::ARGUMENT;
use crate::network::{Gate, serve_dns, serve_listener};
use crate::plan::{FileCovers, Invocation, Plan, RulesPlan};
use crate::policy::{Level, Sandbox};
use crate::request::{Error, Request, with_companion};

/// The addresses that one process may connect to. Each takes one of the hub's descriptors.
const MAX_LISTENERS: usize = 1024;
const PARALLEL_HELPERS: usize = 4;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
/// For each [`Level`], once that is known: why the machine cannot enforce it.
static UNSUPPORTED: [OnceLock<Option<String>>; 3] = [const { OnceLock::new() }; 3];
/// The running processes for which single files are covered, by their ids.
static COVERED: Mutex<BTreeMap<u32, FileCovers>> = Mutex::new(BTreeMap::new());

/// Declares that this program calls `run_helper` when given [`ARGUMENT`]. Until then nothing is confined.
pub fn enable() {
    IS_ENABLED.store(true, Relaxed);
}

/// Why this machine cannot enforce `level`, if it cannot. The first call for a level tries it.
pub async fn unsupported(level: Level, _is_required: bool) -> Option<String> {
    if let Some(known) = known_support(level) {
        return known;
    }
    let rename_scope = (level == Level::RulesWithRenames).then(|| "/".into());
    let rules = (level != Level::Guard).then(|| RulesPlan { rename_scope, ..RulesPlan::default() });
    // A failure to start the helper at all may pass, so it settles nothing.
    let cause = run_task(&Task::Confine(Plan { rules, ..Plan::default() }.into())).await.ok()?;
    UNSUPPORTED[level as usize].get_or_init(|| cause).clone()
}

fn known_support(level: Level) -> Option<Option<String>> {
    match IS_ENABLED.load(Relaxed) {
        true => UNSUPPORTED[level as usize].get().cloned(),
        false => Some(Some("this program has no sandbox helper".into())),
    }
}

/// Call it when the server file or `.env` may have been replaced, since that removes their covers.
pub async fn cover_replaced_files() {
    let processes = COVERED.lock().clone();
    let cover = |(pid, files)| async move {
        if let Ok(Some(cause)) = run_task(&Task::Cover { pid, files }).await
            && COVERED.lock().contains_key(&pid)
        {
            tracing::warn!("the guard of process {pid} could not be renewed: {cause}");
        }
    };
    stream::iter(processes).for_each_concurrent(PARALLEL_HELPERS, cover).await;
}

struct Covered(u32);

impl Drop for Covered {
    fn drop(&mut self) {
        COVERED.lock().remove(&self.0);
    }
}

pub(crate) async fn spawn_confined(sandbox: &Sandbox, request: &Request<'_>) -> Result<Child, Error> {
    let level = sandbox.level();
    if let Some(Some(cause)) = known_support(level) {
        return Err(Error::Unsupported(cause));
    }
    let (invocation, own) = (Invocation::of(&request.command), sandbox.clone());
    let gate =
        sandbox.rules.as_ref().map(|it| Gate::new(&it.network, &invocation.env, request.on_refusal.clone()));
    let plan = blocking(move || Plan::new(&own, &invocation)).await;
    let files = plan.guard.files.clone();
    let (helper, channel) = helper_for(&Task::Confine(plan.into()))?;
    let child = request.spawner.spawn(request.wrapped_in(helper)?, request.purpose).await?;
    let covered = (files.hidden.is_some() || files.read_only.is_some()).then(|| {
        COVERED.lock().insert(child.pid, files);
        Covered(child.pid)
    });
    let mut tasks = JoinSet::new();
    loop {
        match (next_report(&channel).await?, &gate) {
            (Some((Report::Resolver, Some(socket))), Some(gate)) => {
                tasks.spawn(serve_dns(gate.clone(), tokio::net::UdpSocket::from_std(socket.into())?));
            }
            (Some((Report::NotExecuted(code), _)), _) => {
                return Err(io::Error::from_raw_os_error(code).into());
            }
            (Some((Report::Failed(cause), _)), _) => {
                // Only a failure of the bare level may lift the sandbox, as a server could bring about others.
                return Err(unsupported(level, false).await.map(Error::Unsupported).unwrap_or_else(|| {
                    let advice = "`sandbox: off` runs it without one";
                    io::Error::other(format!("its sandbox could not be set up: {cause}. {advice}")).into()
                }));
            }
            _ => break,
        }
    }
    let serving = gate.map(|gate| AbortOnDropHandle::new(tokio::spawn(serve(channel, gate, tasks))));
    Ok(with_companion(child, (serving, covered)))
}

async fn serve(channel: AsyncFd<OwnedFd>, gate: Arc<Gate>, mut tasks: JoinSet<()>) -> io::Result<()> {
    let mut listeners = VecDeque::new();
    while let Some(report) = next_report(&channel).await? {
        match report {
            (Report::Connecting(target), _) => {
                channel::send(&channel, &gate.allows(target), None)?;
            }
            (Report::Listener, Some(socket)) => {
                let (listener, close) =
                    (tokio::net::TcpListener::from_std(socket.into())?, CancellationToken::new());
                tasks.spawn(serve_listener(gate.clone(), listener, close.clone()));
                // A host's addresses may rotate for ever. One that is used again gets a new listener.
                listeners.push_back(close.drop_guard());
                listeners.drain(..listeners.len().saturating_sub(MAX_LISTENERS));
                while tasks.try_join_next().is_some() {}
            }
            _ => {}
        }
    }
    Ok(())
}

/// Runs a helper that starts no server, and returns why it failed.
async fn run_task(task: &Task) -> io::Result<Option<String>> {
    let (mut helper, channel) = helper_for(task)?;
    helper.env_clear().current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = SystemSpawner.spawn(helper, Purpose::Installer).await?;
    let mut failure = None;
    while let Some((report, _)) = next_report(&channel).await? {
        if let Report::Failed(cause) = report {
            failure = Some(cause);
        }
    }
    child.group.wait().await.map(|_| failure)
}

#[allow(unsafe_code)]
fn helper_for(task: &Task) -> io::Result<(Command, AsyncFd<OwnedFd>)> {
    let (ours, theirs) = channel::pair()?;
    ioctl_fionbio(&ours, true)?;
    channel::send(&ours, task, None)?;
    let mut helper = Command::new(platform::own_executable()?);
    helper.arg0("mcpyard").arg(ARGUMENT).arg(theirs.as_raw_fd().to_string());
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { helper.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
    // SAFETY: an `OwnedFd` keeps one open descriptor for as long as it lives.
    Ok((helper, unsafe { AsyncFd::register(ours) }?))
}

async fn next_report(channel: &AsyncFd<OwnedFd>) -> io::Result<Option<(Report, Option<OwnedFd>)>> {
    channel.async_io(Interest::READABLE, |channel| channel::receive(channel)).await
}
