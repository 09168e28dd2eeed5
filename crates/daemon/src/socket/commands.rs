//! Runs one of the CLI's commands on the administration API.

use std::sync::Arc;

use serde::Serialize;
use tokio::sync::oneshot;
use yard_admin::{Admin, Hub, OnStep};
use yard_api::{Command, Error, Note};
use yard_auth::Principal;
use yard_wire::{Frame, Json};

use super::connection::{Close, Connection, send_note};
use crate::daemon::Daemon;

pub(super) async fn run(
    connection: &mut Connection,
    console: Principal,
    mut command: Command,
) -> Result<Close, Error> {
    let Connection { daemon, input, output } = connection;
    if let Command::Stop { spare_state } = command {
        if spare_state {
            check_takeover(&daemon.hub).await?;
        }
        daemon.hub.journal().record_action("CLI", "stop", None, None);
        daemon.stopping.cancel();
        send_note(output, &Note::Answer(Json::NULL));
        return Ok(Close::AtExit);
    }
    // The command before this one may have run at another replica.
    daemon.hub.catch_up().await;
    if !matches!(command, Command::Reload) {
        daemon.hub.follow_files().await;
    }
    let progress = output.clone();
    let steps: OnStep = Arc::new(move |step| send_note(&progress, &Note::Step(step.into())));
    let admin = daemon.hub.admin(console);
    if let Some(name) = command.typed_name() {
        admin.qualify(name).await?;
    }
    if let Command::Trace { name } = command {
        return super::trace::stream(connection, admin.trace(name.as_deref())?).await;
    }
    let (paste, pasted) = oneshot::channel();
    // A further line from the client is the redirect URL that `login` lets the user paste.
    let disconnected = async {
        if let Some(Frame::Line(line)) = input.next().await {
            _ = paste.send(String::from_utf8_lossy(&line).into_owned());
            input.next().await;
        }
    };
    tokio::select! {
        answer = answer(daemon, &admin, command, steps, pasted) => send_note(output, &Note::Answer(answer?)),
        // The client has disconnected. Work that must not be cancelled runs in a task of its own.
        () = disconnected => {}
    }
    Ok(Close::Now)
}

async fn answer(
    daemon: &Arc<Daemon>,
    admin: &Admin,
    command: Command,
    steps: OnStep,
    pasted: oneshot::Receiver<String>,
) -> Result<Json, Error> {
    let hub = &daemon.hub;
    match command {
        Command::Status { name } => json(admin.status(name.as_deref()).await),
        Command::Tools { name } => json(admin.tools(name.as_deref()).await),
        Command::Sandbox { name } => json(admin.sandbox(&name).await),
        Command::Changes { name } => json(admin.changes_once_listed(&name).await),
        Command::Approve { name, digest } => json(admin.approve(&name, digest).await),
        Command::Call { tool, arguments } => admin.call(&tool, arguments).await,
        Command::Logs { name, lines, follow } => {
            let (query, show) =
                (admin.log_query(name.as_deref(), lines)?, |line| steps(Json::of(&line).text()));
            hub.journal().logs(&query).into_iter().for_each(show);
            if follow {
                daemon.stopping.run_until_cancelled(admin.follow_logs(query, show)).await;
            }
            Ok(Json::NULL)
        }
        Command::Activity(query) => json(hub.journal().activity(query).await),
        Command::Ready { name } => json(admin.ready(&name, steps).await),
        Command::Enable { name } => json(admin.enable(&name).await),
        Command::Disable { name } => json(admin.disable(&name).await),
        Command::Restart { name } => json(admin.restart(&name).await),
        Command::RestartProcess { name, pid } => json(admin.restart_process(&name, pid).await),
        Command::Login { name } => {
            let sign_in = admin.begin_login(&name).await?;
            steps(sign_in.url());
            let finished = sign_in.finish(async { pasted.await.unwrap_or_default() });
            let finished = daemon.stopping.run_until_cancelled(finished).await;
            json(finished.unwrap_or_else(|| Err(Error::new("the hub was stopped. Sign in again"))))
        }
        Command::Logout { name } => json(admin.logout(&name).await),
        Command::Ui => json(crate::http::ui_link(daemon, admin).await.map_err(Error::new)),
        Command::Outdated { name } => json(admin.outdated(name.as_deref()).await),
        Command::Update { name, version } => json(admin.update(&name, version.as_deref(), steps).await),
        Command::UpdateAll => json(admin.update_all(steps).await),
        Command::Rollback { name } => json(admin.rollback(&name, steps).await),
        Command::Prune { delete } => json(admin.prune(delete).await),
        Command::Hold { name } => {
            daemon.stopping.run_until_cancelled(admin.hold::<()>(&name, || steps("held"))).await;
            Err(Error::new("the hub was stopped"))
        }
        Command::Discard { name, package } => json(admin.discard(&name, package).await),
        Command::ApplyEdits => json(admin.apply_edits().await),
        Command::Reload => json(admin.reload().await),
        Command::CheckProvider => json(admin.check_provider().await),
        Command::Users => json(Ok(admin.users())),
        Command::BlockUser { user, is_blocked } => json(admin.set_blocked(&user, is_blocked).await),
        Command::RemoveUser { user } => json(admin.remove_user(&user).await),
        Command::SetSecret { user, name, value } => {
            json(admin.set_secret(&user, &name, value.as_ref().map(|value| &*value.0)).await)
        }
        Command::ReloadKeys { action, user } => {
            admin.record_about(user.as_deref(), &action);
            json(hub.reload_keys().await)
        }
        Command::Stop { .. } | Command::Trace { .. } => unreachable!("`run` handles it"),
    }
}

fn json(answer: Result<impl Serialize, Error>) -> Result<Json, Error> {
    Ok(Json::of(&answer?))
}

/// `serve` may replace only a hub on demand, and only if no session would lose state.
async fn check_takeover(hub: &Hub) -> Result<(), Error> {
    if !hub.is_on_demand() {
        return Err(Error(format!(
            "a hub is already serving this data directory, at {}. Run `mcpyard stop` first, or choose another --data-dir",
            hub.url().unwrap_or_default()
        )));
    }
    match &hub.held_state().await[..] {
        [] => Ok(()),
        held => Err(Error(format!(
            "a hub is running on demand, and its processes hold sessions' state: {}. To give that up, run `mcpyard stop` first",
            held.join(", ")
        ))),
    }
}
