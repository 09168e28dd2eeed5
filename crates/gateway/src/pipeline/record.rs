//! Puts each tool call in the journal, however early it fails.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::time::Instant;
use yard_api::Outcome as Verdict;
use yard_catalog::{Item, ToolAccess, Visibility, could_name};
use yard_journal::Call;
use yard_upstream::without_server_text;
use yard_wire::{Json, Outcome, code};

use super::error::ForwardError;
use crate::session::{Endpoint, Session};

/// The server under which the hub's own tools are recorded.
const HUB: &str = "yard";

/// The call is recorded when this is dropped, so that a cancelled one is too.
pub(crate) struct CallRecord<'a> {
    session: &'a Session,
    called_as: &'a str,
    /// The server and its own name for the tool, once the name is resolved.
    target: Option<(Arc<str>, Arc<str>)>,
    began: Instant,
    verdict: Verdict,
    cause: Option<String>,
}

impl<'a> CallRecord<'a> {
    pub fn begin(session: &'a Session, called_as: &'a str) -> CallRecord<'a> {
        let (began, verdict) = (Instant::now(), Verdict::Cancelled);
        CallRecord { session, called_as, target: None, began, verdict, cause: None }
    }

    /// For one of the hub's own tools.
    pub fn of_hub(session: &'a Session, called_as: &'a str) -> CallRecord<'a> {
        let mut record = CallRecord::begin(session, called_as);
        record.target = Some((HUB.into(), called_as.trim_start_matches("yard-").into()));
        record
    }

    pub fn resolved(&mut self, server: &Arc<str>, tool: &Item) {
        self.target = Some((server.clone(), tool.name.clone()));
    }

    pub fn ended(&mut self, outcome: &Result<Outcome, ForwardError>) {
        match outcome {
            Ok(answer) => self.answered(answer),
            Err(ForwardError::NotSent(cause) | ForwardError::Final(cause)) => self.failed(cause),
        }
    }

    /// Of an error, only its code is kept: its message may quote the arguments.
    pub fn answered(&mut self, outcome: &Outcome) {
        match outcome {
            Ok(result) if result.get("isError").is_some_and(Json::is_true) => {
                self.verdict = Verdict::ToolError
            }
            Ok(_) => self.verdict = Verdict::Ok,
            Err(error) => {
                let meaning = match error.code() {
                    code::INVALID_PARAMS => " (invalid params)",
                    code::METHOD_NOT_FOUND => " (method not found)",
                    code::INTERNAL_ERROR => " (internal error)",
                    _ => "",
                };
                self.failed(&format!("JSON-RPC error {}{meaning}", error.code()));
            }
        }
    }

    /// `cause` is the hub's message for the client.
    pub fn failed(&mut self, cause: &str) {
        (self.verdict, self.cause) = (Verdict::Failed, Some(without_server_text(cause).into()));
    }

    /// The client is told only that the tool is unknown. The machine's owner may know why.
    pub fn not_found(&mut self) {
        let policy = &self.session.policy;
        let denial = self.guess_target().and_then(|(name, tool)| {
            let entry = self.session.shared.supervisor.server(&self.session.hub_name(&name))?.entry();
            match (ToolAccess { policy, server: &name, entry: Some(&entry) }).visibility_of_name(&tool) {
                _ if !policy.has_server(&name) => Some("denied: the server is not among this client's"),
                Visibility::DeniedByPolicy => Some("denied by this client's allow and deny globs"),
                Visibility::FilteredByEntry => Some("denied by the entry's `tools` filter"),
                Visibility::Visible | Visibility::Invalid => None,
            }
        });
        self.failed(denial.unwrap_or("unknown tool"));
    }

    /// Whose tool the client meant, going by the name alone.
    fn guess_target(&self) -> Option<(Arc<str>, Arc<str>)> {
        if let Endpoint::Single(server) = &self.session.endpoint {
            return Some((server.as_str().into(), self.called_as.into()));
        }
        let servers = self.session.shared.supervisor.servers();
        let view = self.session.last_view();
        let own = view.iter().flat_map(|view| &view.rows).map(|row| row.name());
        let named = servers
            .values()
            .map(|server| &server.name)
            .chain(own)
            .filter(|it| could_name(it, self.called_as));
        let server = named.max_by_key(|name| name.len())?;
        let tool = self.called_as.strip_prefix(&format!("{server}-")).unwrap_or(self.called_as);
        Some((server.clone(), tool.into()))
    }
}

impl Drop for CallRecord<'_> {
    fn drop(&mut self) {
        if self.session.principal.is_relayed {
            return;
        }
        if tokio::runtime::Handle::try_current().is_err() {
            return;
        }
        let target = self
            .target
            .take()
            .or_else(|| self.guess_target().map(|(server, tool)| (self.session.hub_name(&server), tool)));
        self.session.shared.journal.record_call(Call {
            user: self.session.principal.user_name(),
            client: self.session.principal.name(),
            server: target.as_ref().map(|(server, _)| &**server),
            tool: target.as_ref().map_or(self.called_as, |(_, tool)| tool),
            called_as: self.called_as,
            outcome: self.verdict,
            cause: self.cause.as_deref(),
            ended_at: Timestamp::now(),
            duration: self.began.elapsed(),
        });
    }
}
