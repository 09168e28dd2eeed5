//! The task that owns one process, from its start to its end.

mod listing;
mod observer;
mod own_files;
mod side_effects;

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::time::{sleep, timeout};
use yard_auth::Principal;
use yard_catalog::Catalog;
use yard_config::Period;
use yard_packages::{Deployment, Hint, PackageCopy};
use yard_telemetry::{Parent, Span, start_span};
use yard_upstream::{Cause, Closed, Command, Connection, Opening, Target, Upstream};

use crate::admission::Admission;
use crate::lifecycle::{Ending, Event, Failure, Remedy};
use crate::pools::{launch_with_secrets, mask_secrets};
use crate::process::{Process, all_gone};
use crate::progress::Progress;
use crate::server::Server;
use crate::services::INTERNAL_ERROR;
use listing::{first_catalog, follow_list_changes};
use observer::{ProcessObserver, declared_capabilities};
use own_files::prepare_own_files;
use side_effects::SideEffectScanner;

/// A start that takes longer than this is mostly waiting, so it gives its start permit to the next.
const MAX_PERMIT_HOLD: Duration = Duration::from_secs(2);

struct Run {
    server: Arc<Server>,
    process: Arc<Process>,
    requester: Arc<Principal>,
    admission: Arc<Admission>,
    upstream: Upstream,
    side_effects: SideEffectScanner,
    package_copy: Option<PackageCopy>,
}

enum Exit {
    Stopped,
    Refused(String),
    NoSecret(String),
    NeverReady(Closed),
    Crashed(Closed),
}

pub(crate) async fn run_process(
    server: Arc<Server>,
    process: Arc<Process>,
    requester: Arc<Principal>,
    admission: Arc<Admission>,
    parent: Parent,
) {
    let span = start_span(&server.name, &parent);
    let upstream = new_upstream(&server, &process, |_| {});
    let side_effects = SideEffectScanner::new(server.clone(), process.clone());
    let stop = process.stop.clone();
    let mut run = Run { server, process, requester, admission, upstream, side_effects, package_copy: None };
    let exit = match stop.run_until_cancelled(AssertUnwindSafe(run.serve(span)).catch_unwind()).await {
        None => Exit::Stopped,
        Some(exit) => exit.unwrap_or(Exit::Crashed(Closed::Lost(INTERNAL_ERROR.into()))),
    };
    run.finish(exit).await;
}

fn new_upstream(server: &Arc<Server>, process: &Arc<Process>, adjust: impl FnOnce(&mut Command)) -> Upstream {
    let mut target = process.launch().target.clone();
    if let Target::Command(command) = &mut target {
        command
            .args
            .extend(process.pool.settings().isolation_flag.filter(|_| process.is_isolated).map(String::from));
        adjust(command);
    }
    let observer = Arc::new(ProcessObserver::new(server, process));
    let capabilities = declared_capabilities(process.pool.revision.entry.roots);
    Upstream::new(target, capabilities, observer, server.services.spawner.clone())
}

impl Run {
    async fn serve(&mut self, mut span: Span) -> Exit {
        let started = self.start().await;
        span.end(started.is_err().then_some("start_failed"));
        let (connection, catalog) = match started {
            Ok(ready) => ready,
            Err(exit) => return exit,
        };
        let Run { server, process, side_effects, .. } = self;
        if let Some((deployment, install)) = server.deployment().zip(process.pool.revision.install.clone()) {
            server.write_in_background(async move { _ = deployment.came_up(&install.version).await });
        }
        server.report_of(process.user_name(), Progress::Ready { tools: catalog.tools().items.len() });
        _ = process.outcome.set(Ok(connection.clone()));
        server.send(Event::Ready { process, catalog });
        process.settled.cancel();
        self.admission.reconsider();
        server.services.memory_may_grow.notify_one();
        tokio::select! {
            cause = connection.closed() => match cause.is_session_expiry() && !process.is_unused() {
                // The server is well, so the next call need not wait for a retry.
                true => Exit::Stopped,
                false => Exit::Crashed(cause),
            },
            never = follow_list_changes(server, process, &connection) => never,
            never = side_effects.scan_after_calls() => never,
        }
    }

    async fn start(&mut self) -> Result<(Connection, Catalog), Exit> {
        let Run { server, process, requester, admission, upstream, .. } = self;
        mask_secrets(server, &process.pool.launch);
        let with_secrets = Box::pin(launch_with_secrets(server, &process.pool, requester)).await;
        if let Some(launch) = with_secrets.map_err(Exit::NoSecret)? {
            _ = process.launch_with_secrets.set(launch.into());
            *upstream = new_upstream(server, process, |_| {});
        }
        let predecessors = server.update(|lifecycle, now| lifecycle.predecessors(process, requester, now));
        all_gone(&[server.inherited_processes(), predecessors].concat()).await;
        let mut permit = None;
        if !process.pool.launch.is_remote() {
            let of_user = requester.user.as_ref().map(|user| user.start_permits.clone().acquire_owned());
            let of_user = OptionFuture::from(of_user).await;
            permit = Some((of_user, admission.enter(server, process).await.map_err(Exit::Refused)?));
        }
        let give_permit_back = async {
            sleep(MAX_PERMIT_HOLD).await;
            drop(permit);
            pending().await
        };
        let limit = process.pool.settings().start_timeout;
        let opened = tokio::select! {
            opened = timeout(limit, self.open()) => opened,
            never = give_permit_back => never,
        };
        let Ok(opened) = opened else {
            let cause = format!("it was not ready within its startTimeout of {}", Period::After(limit));
            return Err(Exit::NeverReady(self.upstream.explain(cause).await));
        };
        opened.map_err(Exit::NeverReady)
    }

    async fn open(&mut self) -> Result<(Connection, Catalog), Closed> {
        let Run { server, process, upstream, side_effects, package_copy, .. } = self;
        if let Some(folder) = side_effects.before_start().await {
            *upstream = new_upstream(server, process, |command| command.cwd = folder);
        }
        if process.pool.launch.own_folder().is_some() && !process.pool.launch.is_remote() {
            *package_copy =
                prepare_own_files(server, process).await.map_err(|cause| Closed::Lost(cause.into()))?;
            let copies = package_copy.as_ref().map(|it| it.folders.clone()).unwrap_or_default();
            *upstream = new_upstream(server, process, |command| {
                command
                    .sandbox
                    .as_mut()
                    .and_then(|it| it.guard.user.as_mut())
                    .into_iter()
                    .for_each(|it| it.copies.clone_from(&copies));
            });
        }
        if process.launch().file_rules().is_some() {
            let own = process.clone();
            server
                .on_disk(move |_| own.launch().sandbox_files().map(|files| own.sandbox_files.set(files)))
                .await;
        }
        let opening =
            if process.opening_era.has_sessions() { Opening::Initialize } else { Opening::Discover };
        let (connection, hello) = upstream.open(opening).await?;
        match first_catalog(server, process, &connection, &hello).await {
            Ok(catalog) => {
                side_effects.after_start().await;
                server.record_listed(&process.pool, &catalog).await;
                Ok((connection, catalog))
            }
            Err(cause) => Err(upstream.explain(cause).await),
        }
    }

    async fn finish(mut self, exit: Exit) {
        let ending = match exit {
            Exit::Stopped => Ending::Stopped,
            Exit::Refused(cause) => Ending::Refused(cause),
            Exit::NoSecret(cause) => Ending::NeverReady(Failure {
                cause: self.server.mask_for(&self.process, &cause).into(),
                remedy: Some(Remedy::Unlock),
            }),
            Exit::NeverReady(Closed::Lost(cause)) if self.falls_back(&cause).await => Ending::Stopped,
            Exit::NeverReady(cause) => {
                let mut failure = self.explain(&cause);
                let blame = self.server.blame_sandbox(&self.process, &cause.to_string(), None).await;
                blame.iter().for_each(|blame| failure.cause.push_line(blame));
                if failure.remedy != Some(Remedy::Login)
                    && self.server.read(|it| it.has_ready_sibling(&self.process))
                {
                    failure.cause.push_line(
                        "Another of its processes is running. If it cannot run twice, set `share: all`.",
                    );
                }
                Ending::NeverReady(failure)
            }
            Exit::Crashed(cause) => Ending::Crashed(self.explain(&cause)),
        };
        let (server, process) = (&self.server, &self.process);
        _ = process.outcome.set(Err(match &ending {
            Ending::Stopped => None,
            Ending::Refused(cause) => Some(cause.clone()),
            Ending::NeverReady(failure) | Ending::Crashed(failure) => Some(failure.cause.to_string()),
        }));
        server.send(Event::Ended { process, ending });
        process.ended.cancel();
        process.settled.cancel();
        self.side_effects.around_stop(self.upstream.stop()).await;
        server.send(Event::Gone(process));
        self.admission.leave(process);
        process.gone.cancel();
    }

    /// Returns whether the install is being resolved again, as it may do if it has never come up.
    async fn falls_back(&self, cause: &Cause) -> bool {
        let Run { server, process, requester, .. } = self;
        // One user's wrong token must not have the server installed again for all.
        let Some(deployment) = server.deployment().filter(|_| !process.pool.launch.has_user_credentials())
        else {
            return false;
        };
        server.flushed().await;
        let is_unproven = deployment.on_disk(Deployment::record).await.is_ok_and(|record| !record.came_up);
        let cause = self.mask(cause);
        is_unproven && server.update(|it, now| it.fall_back(&process.pool.revision, requester, &cause, now))
    }

    fn explain(&self, closed: &Closed) -> Failure {
        let Run { server, process, .. } = self;
        if *closed == Closed::NeedsLogin {
            let cause = match process.pool.launch.personal {
                Some(_) => "its user has to sign in, on their page of the hub".into(),
                None => format!("it needs a sign-in. Run `mcpyard login {}`", server.name).into(),
            };
            return Failure { cause, remedy: Some(Remedy::Login) };
        }
        let mut cause = self.mask(&closed.cause());
        let installed = server.deployment().zip(process.pool.revision.install.as_ref());
        let hint = installed
            .and_then(|(it, install)| yard_packages::failure_hint(&it.package, install, &closed.to_string()));
        hint.iter().for_each(|hint| cause.push_line(hint));
        Failure { cause, remedy: (hint == Some(Hint::NeedsScripts)).then_some(Remedy::AllowScripts) }
    }

    fn mask(&self, Cause { message, stderr }: &Cause) -> Cause {
        let mask = |text: &String| self.server.mask_for(&self.process, text);
        Cause { message: mask(message), stderr: stderr.as_ref().map(mask) }
    }
}
