//! The one task of each server. It fires the lifecycle's timer, and starts a task for each job that it asks for.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use tokio::time::sleep_until;
use yard_telemetry::Parent;

use crate::admission::Admission;
use crate::children::scan_children;
use crate::handle::ServerHandle;
use crate::install::run_install;
use crate::lifecycle::{Event, Job, Lifecycle, UPGRADE_GRACE};
use crate::liveness::probe;
use crate::run::run_process;
use crate::server::Server;
use crate::upgrade::{Goal, can_verify, upgrade};

pub(crate) async fn drive(server: Arc<Server>, admission: Arc<Admission>) {
    loop {
        let timer = OptionFuture::from(server.read(Lifecycle::timer).map(sleep_until));
        tokio::select! {
            jobs = server.next_jobs() => jobs.into_iter().for_each(|(job, parent)| start(&server, job, parent, &admission)),
            Some(()) = timer => server.send(Event::Timer),
            () = server.dropped.cancelled() => return,
        }
    }
}

fn start(server: &Arc<Server>, job: Job, parent: Parent, admission: &Arc<Admission>) {
    let (tasks, hub) = (server.services.tasks.clone(), server.services.hub_principal.clone());
    let (server, admission) = (server.clone(), admission.clone());
    match job {
        Job::Start { process, requester } => {
            _ = tasks.spawn(Box::pin(run_process(server, process, requester, admission, parent)))
        }
        Job::Install { job, requester, cancel } => {
            _ = tokio::spawn(cancel.run_until_cancelled_owned(async move {
                run_install(&server, job, requester, parent).await
            }));
        }
        // A hub on demand leaves a lazy server alone until a client wants it, and so does any hub a project's.
        Job::Prestart(None)
            if (server.services.host.is_on_demand || server.entry().project.is_some())
                && server.entry().lazy => {}
        Job::Prestart(principal) => {
            let handle = ServerHandle::new(server, principal.unwrap_or(hub), admission, false);
            _ = tokio::spawn(async move { handle.prestart().await });
        }
        Job::Reopen => _ = tokio::spawn(async move { server.restart(UPGRADE_GRACE).await }),
        Job::FollowPin => {
            _ = tokio::spawn(async move {
                match can_verify(&server, &hub).await {
                    true => _ = upgrade(&server, Goal::Pin, &hub).await,
                    false => server.restart(server.settings().call_timeout.unwrap_or(UPGRADE_GRACE)).await,
                }
            });
        }
        Job::ConfirmIdle(process) => {
            _ = tokio::spawn(async move {
                scan_children(std::slice::from_ref(&server)).await;
                server.send(Event::IdleConfirmed(&process));
            });
        }
        Job::Probe(process) => _ = tokio::spawn(async move { probe(&server, &process).await }),
        Job::Watch(pool) => _ = tokio::spawn(crate::watch::restart_on_changes(server, pool)),
    }
}
