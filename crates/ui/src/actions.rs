//! The buttons that operate a server.

use axum::extract::Path;
use axum::{Extension, Form};
use serde::Deserialize;
use tokio::sync::mpsc;
use yard_admin::Admin;
use yard_api::Error;
use yard_api::words::Quantity;

use crate::auth::Auth;
use crate::jobs::{Reporter, Stage};
use crate::pages::{entry_of, server_path};
use crate::reply::{Fields, UiError, UiResult, done, notice, redirect};
use crate::text::DisplayText;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Enable,
    Disable,
    Approve,
    Restart,
    RestartProcess,
    Check,
    Update,
    Rollback,
    Login,
    FinishLogin,
    Logout,
    Dismiss,
    DismissFailure,
}

/// A slow action starts a job and redirects to the server's page, which shows its progress.
pub async fn on_server(
    Extension(user): Auth,
    Path((name, action)): Path<(String, Action)>,
    Form(fields): Form<Fields>,
) -> UiResult {
    let entry = entry_of(&user, &name)?;
    if !user.admin.oversees(&name) {
        return Err(user.forbid("Your roles do not let you operate this server"));
    }
    let (admin, jobs, server) = (user.admin.clone(), &user.ui.jobs, name.clone());
    match action {
        Action::Enable => return Ok(admin.enable(&name).await.map(|_| done())?),
        Action::Disable => return Ok(admin.disable(&name).await.map(|_| done())?),
        Action::RestartProcess => {
            let pid = fields.get("pid").parse()?;
            admin.restart_process(&name, pid).await?;
            return Ok(notice(&format!("Process {pid} has ended. The next call to it starts another.")));
        }
        Action::Approve => {
            return Ok(admin
                .approve(&name, fields.get("digest").into())
                .await
                .map(|()| notice("Approved."))?);
        }
        Action::Check => return check(&admin, Some(&name)).await,
        Action::Logout => {
            jobs.dismiss(&name);
            return Ok(notice(if admin.logout(&name).await? {
                "Signed out."
            } else {
                "It was not signed in."
            }));
        }
        Action::Restart => jobs.start(&user.admin, &name, "Restart", |_| async move {
            admin.restart(&server).await.map(|_| Stage::Done("It has been restarted."))
        })?,
        Action::Update => jobs.start(&user.admin, &name, "Update", |reporter| async move {
            admin.update(&server, fields.filled("version"), reporter.steps()).await.map(Stage::Updated)
        })?,
        Action::Rollback => jobs.start(&user.admin, &name, "Rollback", |reporter| async move {
            admin.rollback(&server, reporter.steps()).await.map(Stage::Updated)
        })?,
        // Any admin can finish a job, and their tokens would be stored for the one who began it.
        Action::Login | Action::FinishLogin
            if user.viewer.user.is_some() && entry.takes_user_credentials() =>
        {
            return Ok(redirect(&format!("/me/servers/{name}")));
        }
        Action::Login => {
            jobs.start(&user.admin, &name, "Sign-in", |reporter| log_in(admin, server, reporter))?
        }
        Action::FinishLogin => match jobs.latest(&name).map(|job| job.stage) {
            Some(Stage::SigningIn(_, pasted)) => _ = pasted.try_send(fields.get("address").into()),
            _ => return Err(UiError::invalid("No sign-in is waiting. Begin a new one")),
        },
        Action::Dismiss => {
            if jobs.latest(&name).is_some_and(|job| {
                matches!(job.stage, Stage::Failed(_)) && ["Update", "Rollback"].contains(&job.title)
            }) {
                admin.dismiss_failed_update(&name).await?;
            }
            jobs.dismiss(&name);
        }
        Action::DismissFailure => admin.dismiss_failed_update(&name).await?,
    }
    Ok(redirect(&server_path(&name)))
}

async fn log_in(admin: Admin, server: String, reporter: Reporter) -> Result<Stage, Error> {
    let (sign_in, (paste, mut pasted)) = (admin.begin_login(&server).await?, mpsc::channel(1));
    if !sign_in.url().is_web_address() {
        return Err(Error::new("its sign-in page is not a web address. Tell whoever runs the server"));
    }
    reporter.enter(Stage::SigningIn(sign_in.url().into(), paste));
    sign_in.finish(async move { pasted.recv().await.unwrap_or_default() }).await?;
    Ok(Stage::Done("The hub is signed in, for every client."))
}

pub async fn check_all(Extension(user): Auth) -> UiResult {
    check(&user.admin, None).await
}

async fn check(admin: &Admin, name: Option<&str>) -> UiResult {
    let checked = admin.outdated(name).await?;
    if let Some((name, error)) = checked.iter().find_map(|it| Some((&it.name, it.error.as_ref()?))) {
        return Err(UiError::invalid(format!("{name} could not be checked: {error}")));
    }
    Ok(notice(&match checked.iter().filter(|it| it.package.is_outdated).count() {
        0 => "There is no newer version.".into(),
        count => format!("Found {}.", count.counted("newer version")),
    }))
}
