//! The checks and the nightly updates that nobody asks for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use jiff::{Timestamp, ZonedDateTime};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use yard_packages::{Deployment, Error, Nightly, Record, Versions, cutoff, until_check};

use super::{Goal, check};
use crate::Hub;
use crate::servers::{Server, find_children};

/// Timers stand still while the machine sleeps, so the wall clock is read again this often.
const LONGEST_NAP: Duration = Duration::from_mins(5);
const SHORTEST_PERIOD: Duration = Duration::from_secs(1);
const AFTER_FAILED_CHECK: Duration = Duration::from_mins(30);
/// A machine that has just woken may have no network yet.
const NIGHTLY_RETRIES: [Duration; 3] =
    [Duration::from_mins(1), Duration::from_mins(5), Duration::from_mins(15)];

/// Runs until the hub stops.
pub(crate) async fn keep_schedules(hub: Arc<Hub>) {
    let checks = async {
        let (mut news, mut failed_at) = (hub.commons.plans.subscribe(), BTreeMap::new());
        loop {
            nap(check_if_due(&hub, &mut failed_at).await, &mut news).await;
        }
    };
    let nights = async {
        let mut news = hub.commons.plans.subscribe();
        loop {
            let wait = run_nightly_if_due(&hub).await;
            nap(
                wait.inspect_err(|error| tracing::warn!("no nightly updates: {error}")).ok().flatten(),
                &mut news,
            )
            .await;
        }
    };
    hub.stopping.run_until_cancelled(join(checks, nights)).await;
}

/// A reload or an install ends it early.
async fn nap(wait: Option<Duration>, news: &mut watch::Receiver<()>) {
    match wait {
        Some(wait) => _ = timeout(wait.min(LONGEST_NAP), news.changed()).await,
        None => _ = news.changed().await,
    }
}

/// Gives the time until it should look again.
async fn check_if_due(hub: &Hub, failed_at: &mut BTreeMap<Arc<str>, Instant>) -> Option<Duration> {
    let every = hub.file().updates.check_every.duration()?.max(SHORTEST_PERIOD);
    let (mut due, mut waits) = (Vec::new(), Vec::new());
    for (server, record) in installed(hub) {
        let pause =
            failed_at.get(&server.name).map(|at| every.min(AFTER_FAILED_CHECK).saturating_sub(at.elapsed()));
        let wait = until_check(every, record.checked, Timestamp::now()).max(pause.unwrap_or_default());
        due.extend(wait.is_zero().then_some(server));
        waits.push(wait);
    }
    for (server, cause) in check(&due, &hub.commons.home).await {
        tracing::warn!(server = &*server, "{cause}");
        failed_at.insert(server, Instant::now());
    }
    waits.into_iter().min()
}

/// Gives the time until it should look again.
async fn run_nightly_if_due(hub: &Hub) -> Result<Option<Duration>, Error> {
    let (versions, now) = (Versions::new(&hub.commons.data_dir), ZonedDateTime::now());
    let stored = versions.nightly()?;
    let nightly = hub.file().updates.nightly.map(|at| Nightly::resume(stored, at, now.timestamp()));
    if nightly != stored {
        versions.set_nightly(nightly).await?;
    }
    let wait = nightly.map(|nightly| nightly.until_run(&now));
    if wait == Some(Duration::ZERO) {
        run_nightly(hub).await;
        versions.set_nightly(nightly.map(|nightly| nightly.ran(Timestamp::now()))).await?;
    }
    Ok(wait)
}

/// The packages that are switched on, and have been installed.
fn installed(hub: &Hub) -> Vec<(Arc<Server>, Record)> {
    let (servers, records) = (hub.servers.load(), Versions::new(&hub.commons.data_dir).records().ok());
    let recorded = |server: &Arc<Server>| {
        Some((server.clone(), records.as_ref()?.of(&server.name, &server.deployment()?.package)))
    };
    let on = servers.values().filter(|server| !server.is_off());
    on.filter_map(recorded).filter(|(_, record)| record.current.is_some()).collect()
}

async fn run_nightly(hub: &Hub) {
    let mut servers: Vec<_> = installed(hub).into_iter().map(|(server, _)| server).collect();
    for pause in [Duration::ZERO].into_iter().chain(NIGHTLY_RETRIES) {
        if servers.is_empty() {
            return;
        }
        sleep(pause).await;
        for server in std::mem::take(&mut servers) {
            if let Err(error) = update_unasked(hub, &server).await {
                server.report(&format!("no nightly update: {error}"));
                servers.extend(error.is_unreachable().then_some(server));
            }
        }
    }
}

/// An error is one of the check. One of the update stays on the server.
async fn update_unasked(hub: &Hub, server: &Arc<Server>) -> Result<(), Error> {
    let (updates, home) = (hub.file().updates.clone(), &hub.commons.home);
    let Some(deployment) = updates.nightly.and(server.own_deployment().ok()) else { return Ok(()) };
    // A mirror that lists no release dates is of use only with no cutoff at all.
    let cutoff = (!updates.min_age.is_zero()).then(|| cutoff(updates.min_age, Timestamp::now()));
    let version = server.installer(home).latest(&deployment.package, cutoff).await?;
    if !deployment.on_disk(Deployment::record).await?.takes_unasked(deployment.package.registry, &version) {
        return Ok(());
    }
    find_children(server.processes()).await;
    match server.state_holders().first() {
        Some(owner) => server.report(&format!("{version} has to wait, as {} has state here", owner.label)),
        None => _ = server.move_to(Goal::Nightly { version, cutoff }, home).await,
    }
    Ok(())
}
