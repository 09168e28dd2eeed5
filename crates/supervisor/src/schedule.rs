//! The periodic checks for new versions, and the nightly updates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use jiff::{Timestamp, ZonedDateTime};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use yard_os::blocking;
use yard_packages::{Deployment, Error, Nightly, Record, Versions, until_check};

use crate::children::scan_children;
use crate::progress::Progress;
use crate::server::Server;
use crate::supervisor::Supervisor;
use crate::upgrade::{Goal, check_for_updates, upgrade};

/// Timers stand still while the machine sleeps, so the wall clock is read again this often.
const MAX_SLEEP: Duration = Duration::from_mins(5);
const MIN_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const AFTER_FAILED_CHECK: Duration = Duration::from_mins(30);
/// A machine that has just woken may have no network yet.
const NIGHTLY_RETRIES: [Duration; 3] =
    [Duration::from_mins(1), Duration::from_mins(5), Duration::from_mins(15)];

/// Runs until the hub stops.
pub async fn run_schedules(supervisor: Arc<Supervisor>) {
    let checks = async {
        let (mut changes, mut failed_at) =
            (supervisor.services().schedule_changed.subscribe(), BTreeMap::new());
        loop {
            sleep_or_change(check_if_due(&supervisor, &mut failed_at).await, &mut changes).await;
        }
    };
    let nights = async {
        let mut changes = supervisor.services().schedule_changed.subscribe();
        loop {
            let wait = run_nightly_if_due(&supervisor).await;
            sleep_or_change(
                wait.inspect_err(|error| tracing::warn!("no nightly updates: {error}")).ok().flatten(),
                &mut changes,
            )
            .await;
        }
    };
    supervisor.stopping().run_until_cancelled(join(checks, nights)).await;
}

/// A reload or an install ends it early.
async fn sleep_or_change(wait: Option<Duration>, changes: &mut watch::Receiver<()>) {
    match wait {
        Some(wait) => _ = timeout(wait.min(MAX_SLEEP), changes.changed()).await,
        None => _ = changes.changed().await,
    }
}

/// Returns how long to sleep before the next run.
async fn check_if_due(
    supervisor: &Supervisor,
    failed_at: &mut BTreeMap<Arc<str>, Instant>,
) -> Option<Duration> {
    let every = supervisor.file().updates.check_every.duration()?.max(MIN_CHECK_INTERVAL);
    let (mut due, mut waits) = (Vec::new(), Vec::new());
    for (server, record) in installed(supervisor).await {
        let pause =
            failed_at.get(&server.name).map(|at| every.min(AFTER_FAILED_CHECK).saturating_sub(at.elapsed()));
        let wait = until_check(every, record.checked, Timestamp::now()).max(pause.unwrap_or_default());
        due.extend(wait.is_zero().then_some(server));
        waits.push(wait);
    }
    for (server, cause) in check_for_updates(&due, &supervisor.services().hub_principal).await {
        tracing::warn!(server = &*server, "{cause}");
        failed_at.insert(server, Instant::now());
    }
    waits.into_iter().min()
}

/// Returns how long to sleep before the next run.
async fn run_nightly_if_due(supervisor: &Supervisor) -> Result<Option<Duration>, Error> {
    let (versions, now) = (Versions::new(&supervisor.services().host.data_dir), ZonedDateTime::now());
    let reader = versions.clone();
    let stored = blocking(move || reader.nightly()).await?;
    let nightly = supervisor.file().updates.nightly.map(|at| Nightly::resume(stored, at, now.timestamp()));
    if nightly != stored {
        versions.set_nightly(nightly).await?;
    }
    let wait = nightly.map(|nightly| nightly.until_run(&now));
    if wait == Some(Duration::ZERO) {
        let Ok(among_replicas) = yard_cluster::lock("nightly").await else { return Ok(Some(MAX_SLEEP)) };
        let reader = versions.clone();
        if among_replicas.is_some() && blocking(move || reader.nightly()).await? != nightly {
            return Ok(wait);
        }
        run_nightly(supervisor).await;
        versions.set_nightly(nightly.map(|nightly| nightly.ran(Timestamp::now()))).await?;
    }
    Ok(wait)
}

/// The packages that are switched on, and have been installed.
async fn installed(supervisor: &Supervisor) -> Vec<(Arc<Server>, Record)> {
    let (servers, versions) = (supervisor.servers(), Versions::new(&supervisor.services().host.data_dir));
    let records = blocking(move || versions.records().ok()).await;
    let recorded = |server: &Arc<Server>| {
        Some((server.clone(), records.as_ref()?.of(&server.name, &server.deployment()?.package)))
    };
    let on = servers.values().filter(|server| !server.is_disabled());
    on.filter_map(recorded).filter(|(_, record)| record.current.is_some()).collect()
}

async fn run_nightly(supervisor: &Supervisor) {
    let mut servers: Vec<_> = installed(supervisor).await.into_iter().map(|(server, _)| server).collect();
    for pause in [Duration::ZERO].into_iter().chain(NIGHTLY_RETRIES) {
        if servers.is_empty() {
            return;
        }
        sleep(pause).await;
        for server in std::mem::take(&mut servers) {
            if let Err(error) = update_nightly(supervisor, &server).await {
                server.report(Progress::Problem(format!("no nightly update: {error}").into()));
                servers.extend(error.is_unreachable().then_some(server));
            }
        }
    }
}

/// Returns an error only for the check. A failed upgrade is recorded on the server.
async fn update_nightly(supervisor: &Supervisor, server: &Arc<Server>) -> Result<(), Error> {
    let (updates, requester) = (supervisor.file().updates.clone(), &supervisor.services().hub_principal);
    let Some(deployment) = updates.nightly.and(server.own_deployment().ok()) else { return Ok(()) };
    // A mirror that lists no release dates is of use only with no cutoff at all.
    let cutoff =
        (!updates.min_age.is_zero()).then(|| yard_packages::cutoff(updates.min_age, Timestamp::now()));
    let version = server.installer(requester).latest(&deployment.package, cutoff).await?;
    if !deployment.on_disk(Deployment::record).await?.takes_unasked(deployment.package.registry, &version) {
        return Ok(());
    }
    scan_children(std::slice::from_ref(server)).await;
    match server.state_holders().first() {
        Some(owner) => server.report(Progress::Problem(
            format!("{version} has to wait, as {} has state here", owner.label).into(),
        )),
        None => _ = upgrade(server, Goal::Nightly { version, cutoff }, requester).await,
    }
    Ok(())
}
