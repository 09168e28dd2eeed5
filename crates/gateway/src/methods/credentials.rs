//! A call to a server that lacks the user's own credentials: the user is sent to their page.

use std::time::Duration;

use tokio::time::timeout;
use yard_catalog::{CONNECT_TOOL, could_name};
use yard_supervisor::{MissingCredentials, Requirement};
use yard_wire::era::text_block;
use yard_wire::{Json, ListKind, Object};

use super::tools::error_result;
use crate::context::RequestContext;
use crate::pipeline::CallRecord;
use crate::session::{Row, Session};

/// Clients give up on a call after a minute, and the link must reach the model before that.
const MAX_WAIT: Duration = Duration::from_secs(45);

/// The result of a call of `name` that ends here. Any other call can go on to its server.
pub(super) async fn connect_account(
    context: &RequestContext,
    name: &str,
    record: &mut CallRecord<'_>,
) -> Option<Object> {
    let view = context.session.view().await;
    let found = view.table.find(ListKind::Tools, name);
    let row = match found {
        Some((_, tool)) if !tool.is_placeholder => return None,
        Some((row, _)) => &view.rows[row],
        // A client may still have the list from before its credentials were given or removed.
        None => {
            let named = view.rows.iter().filter(|row| !view.table.is_merged || could_name(row.name(), name));
            named
                .max_by_key(|row| row.name().len())
                .filter(|row| row.snapshot.entry.takes_user_credentials())?
        }
    };
    let own = match view.table.is_merged {
        true => name.strip_prefix(&**row.name()).and_then(|rest| rest.strip_prefix('-')),
        false => Some(name),
    };
    let given = match &row.snapshot.missing {
        Some(missing) => Box::pin(ask_for_credentials(context, row, missing)).await,
        None => Ok(()),
    };
    if own != Some(CONNECT_TOOL) {
        let cause = given.err()?;
        record.failed("it lacks the user's own credentials");
        return Some(error_result(&cause));
    }
    let listed = match given {
        Ok(()) => Box::pin(wait_for_list(&context.session, row)).await,
        lacking => lacking,
    };
    // Saying what is in the way is this tool's job, and no error of the server's.
    record.answered(&Ok(Object::new()));
    let text = format!("{} has the user's credentials. Its tools are in the tool list now.", row.name());
    let done = |()| Object::new().with("content", Json::array([&text_block(&text).into()]));
    Some(listed.map_or_else(|cause| error_result(&cause), done))
}

/// The error says why the server has no list with the user's credentials, and has the link.
async fn wait_for_list(session: &Session, row: &Row) -> Result<(), String> {
    let listed = timeout(MAX_WAIT, row.handle.ensure(Requirement::AnyList)).await;
    let listed = listed.map_err(|_| format!("{} is still starting. Call again in a moment.", row.name()))?;
    listed.map_err(|cause| format!("{cause}\nOpen {} to give other credentials.", link(session, row)))
}

/// Returns once the server has them. Otherwise the error says what is missing, and has the link.
async fn ask_for_credentials(
    context: &RequestContext,
    row: &Row,
    missing: &MissingCredentials,
) -> Result<(), String> {
    let (session, link) = (&context.session, link(&context.session, row));
    let need = format!("{} needs {missing}", row.name());
    let mut page = Object::new()
        .with("mode", "url")
        .with("url", link.as_str())
        .with("message", format!("{need}.").as_str());
    if context.era.has_sessions() {
        page.set("elicitationId", format!("{:016x}", yard_store::random_id()).as_str());
    }
    if context.may_ask && context.open_pages([Json::from(page)]).await {
        let given = async {
            loop {
                let version = session.changes.version();
                row.handle.refresh().await;
                if row.handle.missing_credentials().is_none() {
                    return;
                }
                session.changes.changed_since(version).await;
            }
        };
        if timeout(MAX_WAIT.min(session.shared.input_timeout), given).await.is_ok() {
            return Ok(());
        }
    }
    Err(instructions(session, row, missing))
}

pub(super) fn instructions(session: &Session, row: &Row, missing: &MissingCredentials) -> String {
    let (name, link) = (row.name(), link(session, row));
    format!(
        "{name} needs {missing}. Open {link} to give that, and then call again. No secret belongs in this conversation."
    )
}

/// It is no credential. The page asks who is there, and refuses anyone but the user that it names.
fn link(session: &Session, row: &Row) -> String {
    let shared = &session.shared;
    let public =
        shared.supervisor.file().http.public_url.as_ref().map(|url| url.origin().ascii_serialization());
    let origin = public.or_else(|| shared.url.get().cloned()).unwrap_or_default();
    let user = session.principal.user.as_ref().map_or("", |user| &user.id);
    format!("{origin}/me/servers/{}?user={user}", row.handle.server.name)
}
