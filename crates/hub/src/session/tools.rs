//! `tools/call`.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use yard_journal::Outcome as Verdict;
use yard_upstream::Request;
use yard_wire::era::text_block;
use yard_wire::{Json, ListKind, Object, Outcome, RpcError, code};

use super::Session;
use super::dispatch::{Asked, missing_param};
use super::relay::Trouble;
use crate::lists::Item;
use crate::routing::{Row, View, could_name, entry_permits, scope_permits};
use crate::servers::{Lease, Presence, Wanted};

/// How long after its start a server may still add a stored tool, if it was never seen to add any late.
const LATE_TOOL_GRACE: Duration = Duration::from_secs(2);

/// What the client has let a call do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    ReadOnly,
    Any,
}

/// Records a call however it ends.
struct Record<'a> {
    session: &'a Session,
    server: &'a Arc<str>,
    tool: &'a Arc<str>,
    began: Instant,
    verdict: Verdict,
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let Record { session, server, tool, began, verdict } = self;
        if tokio::runtime::Handle::try_current().is_ok() {
            session.hub.journal().record_call(&session.client.label, server, tool, *verdict, began.elapsed());
        }
    }
}

/// A model reads a result, where many clients show it no protocol error.
pub(super) fn failed_result(cause: &str) -> Object {
    Object::new().with("content", Json::array([&text_block(cause).into()])).with("isError", Json::TRUE)
}

pub(super) fn unknown(kind: ListKind, name: &str) -> RpcError {
    let noun = if kind == ListKind::Tools { "tool" } else { "prompt" };
    RpcError::invalid_params(format!(
        "Unknown {noun}: {name:.200}. `{}` has the current ones.",
        kind.method()
    ))
}

impl Session {
    /// The view in which to look a tool or a prompt up. Where `name` is not known, it waits for the servers that
    /// may have it. The error says why such a server is unavailable.
    pub(super) async fn view_for(&self, kind: ListKind, name: &str) -> Result<Arc<View>, String> {
        let view = self.view();
        if view
            .table
            .find(kind, name)
            .is_some_and(|route| view.rows[route.row].seen.presence != Presence::Coming)
        {
            return Ok(view);
        }
        let may_have_it = |row: &Row| !view.table.is_merged || could_name(&row.server.name, name);
        let wanted = if kind == ListKind::Tools { Wanted::Anything } else { Wanted::List(kind) };
        let view = Box::pin(self.view_with(wanted, may_have_it)).await;
        let absent = view.rows.iter().find(|row| row.seen.presence != Presence::Up && may_have_it(row));
        match absent.filter(|_| view.table.find(kind, name).is_none()) {
            None => Ok(view),
            Some(Row { server, seat, .. }) => {
                Err(server.refusal(seat, &self.client).unwrap_or_else(|| server.still_installing()))
            }
        }
    }

    /// A server under its own names answers for those that it does not list, as after a direct launch. Not where a
    /// filter applies, since the server might take the name for that of a denied tool.
    fn judge_of_unlisted_tools<'a>(&self, view: &'a View) -> Option<&'a Row> {
        let is_unfiltered = |row: &&Row| row.server.entry().tools.is_empty() && self.scope.tools.is_empty();
        view.rows.first().filter(|_| !view.table.is_merged).filter(is_unfiltered)
    }
}

impl Asked {
    /// A stored list may lack a tool that the server has by now, so each server is asked once for such a name.
    pub(super) async fn view_for_tool(&self, name: &str) -> Result<Arc<View>, String> {
        let view = self.session.view_for(ListKind::Tools, name).await?;
        if view.table.find(ListKind::Tools, name).is_some() {
            return Ok(view);
        }
        for row in &view.rows {
            let server = &row.server.name;
            let own =
                if view.table.is_merged { name.strip_prefix(&format!("{server}-")) } else { Some(name) };
            let Some((own, catalog)) = own.zip(row.seen.catalog.as_ref()) else { continue };
            let is_lacking = catalog.tools().items.iter().all(|tool| *tool.name != *own)
                && entry_permits(&row.server.entry().tools, server, own)
                && scope_permits(&self.session.scope, server, own);
            if is_lacking && self.session.state.lock().asked_for_tool.insert(server.clone()) {
                let lease = Box::pin(self.lease(row)).await.map_err(Trouble::into_cause)?;
                let is_worth_waiting = catalog.awaits_tools() || lease.process.pool.adds_tools_late();
                let patience = if is_worth_waiting { lease.settings().start_timeout } else { Duration::ZERO };
                Box::pin(lease.process.wait_for_tool(own, patience)).await;
            }
        }
        Ok(self.session.view())
    }

    pub(super) async fn call_tool(
        self,
        request: Request,
        mirrored: Option<Vec<(String, String)>>,
    ) -> Outcome {
        let name = request.params.get("name").cloned().unwrap_or(Json::NULL);
        let name = name.as_str().ok_or_else(|| missing_param("name"))?;
        match self.session.find_built_in(&name) {
            Some(tool) => (tool.run)(self, request).await,
            None => self.call_server_tool(&name, request, mirrored, Access::Any).await,
        }
    }

    pub(super) async fn call_server_tool(
        &self,
        name: &str,
        mut request: Request,
        mirrored: Option<Vec<(String, String)>>,
        access: Access,
    ) -> Outcome {
        let (session, began) = (&*self.session, Instant::now());
        let view = match self.view_for_tool(name).await {
            Ok(view) => view,
            Err(cause) => return Ok(failed_result(&cause)),
        };
        let Some(route) = view.table.find(ListKind::Tools, name) else {
            return match session.judge_of_unlisted_tools(&view).filter(|_| access == Access::Any) {
                Some(row) => Box::pin(self.forward(row, request, true)).await,
                None => Err(unknown(ListKind::Tools, name)),
            };
        };
        let (row, tool) = (&view.rows[route.row], view.table.item(ListKind::Tools, route));
        if let Some(headers) = mirrored {
            check_mirrors(tool, &request.params, &headers)?;
        }
        request.params.set("name", tool.spelling().clone());
        let mut record = Record {
            session,
            server: &row.server.name,
            tool: &tool.name,
            began,
            verdict: Verdict::Cancelled,
        };
        let mut outcome = match self.deliver(row, tool, &request, access).await {
            Err(Trouble::NotSent(_)) => Box::pin(self.deliver(row, tool, &request, access)).await,
            outcome => outcome,
        };
        record.verdict = match &mut outcome {
            Ok(Ok(result)) => {
                session.hand_out_links(&view, route.row, result);
                if result.get("isError").is_some_and(Json::is_true) {
                    Verdict::ToolError
                } else {
                    Verdict::Ok
                }
            }
            Ok(Err(_)) | Err(_) => Verdict::Failed,
        };
        outcome.unwrap_or_else(|trouble| Ok(failed_result(&trouble.into_cause())))
    }

    /// A stored list may be out of date, so the process's own list has the last word on the tool.
    async fn deliver(
        &self,
        row: &Row,
        listed: &Item,
        request: &Request,
        access: Access,
    ) -> Result<Outcome, Trouble> {
        let check_access = |tool: &Item| match tool.is_read_only || access == Access::Any {
            true => Ok(()),
            false => {
                Err(Trouble::Final(format!("{} is not read-only. Call it with yard-call.", listed.name)))
            }
        };
        check_access(listed)?;
        let lease = self.lease(row).await?;
        let mut catalog = lease.process.catalog();
        if catalog.as_ref().is_some_and(|catalog| catalog.tools().get(&listed.name).is_none()) {
            let is_late = lease.process.pool.adds_tools_late();
            let patience = if is_late { lease.settings().start_timeout } else { LATE_TOOL_GRACE };
            Box::pin(lease.process.wait_for_tool(&listed.name, patience)).await;
            catalog = lease.process.catalog();
        }
        let Some(tool) = catalog.as_ref().and_then(|catalog| catalog.tools().get(&listed.name)) else {
            return Err(Trouble::Final(format!(
                "{} no longer has the tool {}.",
                row.server.name, listed.name
            )));
        };
        check_access(tool)?;
        self.session.note_call(&lease, !tool.is_read_only);
        let mut outcome = self.relay_call(&lease, request, tool).await?;
        if let Ok(result) = &mut outcome {
            self.session.adopt_task(&lease, result);
            self.tell_of_loss(&lease, result);
        }
        Ok(outcome)
    }

    fn tell_of_loss(&self, lease: &Lease, result: &mut Object) {
        if result.get("content").is_some() && lease.take_loss() {
            let mut content = result.get("content").and_then(Json::items).unwrap_or_default();
            let name = &lease.server().name;
            let notice = format!(
                "[mcpyard] {name} was restarted. Anything that it kept in memory from your earlier calls is gone."
            );
            content.push(text_block(&notice).into());
            result.set("content", Json::array(&content));
        }
    }
}

fn check_mirrors(tool: &Item, params: &Object, headers: &[(String, String)]) -> Result<(), RpcError> {
    let sent = |name: &str| headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str());
    match tool.mirrors.iter().find(|mirror| !mirror.agrees(params, sent(&mirror.header))) {
        Some(mirror) => Err(RpcError::new(
            code::HEADER_MISMATCH,
            format!("The header {} does not match its argument.", mirror.header),
        )),
        None => Ok(()),
    }
}
