//! Gets a server's package onto the disk before its first start.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use yard_auth::Principal;
use yard_packages::{Deployment, Install};
use yard_telemetry::{Parent, install_span};

use crate::lifecycle::{Event, Failure, InstallJob, Remedy};
use crate::progress::Progress;
use crate::server::Server;
use crate::services::INTERNAL_ERROR;
use crate::upgrade::{Goal, can_verify, lock_versions, upgrade};

/// One attempt. A panic counts as a failure, so that the server does not stay `installing`.
pub(crate) async fn run_install(
    server: &Arc<Server>,
    job: InstallJob,
    requester: Arc<Principal>,
    parent: Parent,
) {
    let Some(deployment) = server.deployment() else { return };
    let mut span = install_span(&server.name, &deployment.package.name, &parent);
    let attempt = async {
        match &job {
            InstallJob::Prepare => prepare(server, &deployment, &requester).await,
            InstallJob::ResolveAgain { failed, resolve } => {
                let _turn = server.turn.lock().await;
                server.drained().await;
                let folder = deployment.on_disk(Deployment::install_dir).await?;
                server
                    .installer(&requester)
                    .install(&folder, &deployment.package, &failed.version, *resolve)
                    .await
            }
        }
    };
    let outcome = match AssertUnwindSafe(attempt).catch_unwind().await {
        Ok(outcome) => outcome.map_err(|error| Failure {
            cause: server.mask(&error.to_string()).into(),
            remedy: error.needs_scripts().then_some(Remedy::AllowScripts),
        }),
        Err(_) => Err(Failure { cause: INTERNAL_ERROR.into(), remedy: None }),
    };
    span.installed(outcome.as_ref().ok().map(|install| &*install.version));
    let install = match (outcome, job) {
        (Ok(install), _) => install,
        (Err(failure), InstallJob::Prepare) => return server.send(Event::InstallFailed(failure)),
        (Err(failure), InstallJob::ResolveAgain { failed, .. }) => {
            server.report(Progress::Problem(failure.cause));
            failed
        }
    };
    server.services.schedule_changed.send_replace(());
    server.send(Event::Installed { install, requester });
}

async fn prepare(
    server: &Arc<Server>,
    deployment: &Deployment,
    requester: &Arc<Principal>,
) -> Result<Install, yard_packages::Error> {
    let has_new_pin = deployment.on_disk(|it| it.current().is_some() && it.ready().is_none()).await;
    if has_new_pin && can_verify(server, requester).await {
        // An upgrade that succeeds makes the server serve, which cancels this task.
        _ = upgrade(server, Goal::Pin, requester).await;
        if let Some(earlier) = deployment.on_disk(Deployment::current).await {
            return Ok(earlier);
        }
    }
    let _turn = server.turn.lock().await;
    server.installs_released().await;
    // One replica chooses the version and its dependencies. The others then install those, all at once.
    let is_chosen = async || {
        let is_chosen = |it: &Deployment| {
            let current = it.record().ok().and_then(|record| record.current);
            current.is_some() && (it.package.version.is_none() || it.package.version == current)
        };
        deployment.on_disk(is_chosen).await
    };
    let mut _choosing = None;
    if yard_cluster::replica().is_some() && !is_chosen().await {
        let lock = lock_versions(server).await?;
        _choosing = if is_chosen().await { None } else { lock };
    }
    let install = deployment.prepare(&server.installer(requester)).await?;
    server.report(Progress::Installed { version: &install.version });
    Ok(install)
}
