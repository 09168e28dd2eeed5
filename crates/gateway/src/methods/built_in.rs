//! The tools that the hub answers itself, on the merged endpoint. Their names begin with `yard-`.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use yard_catalog::{ToolAccess, Visibility};
use yard_upstream::Request;
use yard_wire::{Json, Object, Outcome};

use super::search::{SEARCH_TOOLS, SearchTool};
use super::tools::call_server_tool;
use crate::context::{RequestContext, missing_param};
use crate::pipeline::{Access, CallRecord};
use crate::session::{Endpoint, OnStep, Session};

/// The admin tools that the session may list and call.
fn admin_tools(session: &Session) -> impl Iterator<Item = &'static (&'static str, Json)> {
    let tools = session.admin_tools.iter().filter(|_| session.endpoint == Endpoint::Merged);
    tools.flat_map(|tools| tools.definitions()).filter(|(name, definition)| {
        let is_read_only = || definition.at(&["annotations", "readOnlyHint"]).is_some_and(|it| it.is_true());
        let access = ToolAccess { policy: &session.policy, server: "yard", entry: None };
        access.visibility_of_name(name.trim_start_matches("yard-")) == Visibility::Visible
            && (!session.policy.read_only || is_read_only())
    })
}

fn search_tools(session: &Session) -> &'static [SearchTool] {
    if session.is_searching() { &SEARCH_TOOLS[..] } else { &[] }
}

pub(crate) fn built_in_definitions(session: &Session) -> Json {
    let search = search_tools(session).iter().map(|tool| &tool.definition);
    Json::array(search.chain(admin_tools(session).map(|(_, definition)| definition)))
}

/// `tools/call`, for the hub's own tools and for the servers'.
pub(crate) async fn call_tool(
    context: RequestContext,
    mut request: Request,
    mirrored: Option<Vec<(String, String)>>,
) -> Outcome {
    let name = request.params.get("name").cloned().unwrap_or(Json::NULL);
    let (name, session) = (name.as_str().ok_or_else(|| missing_param("name"))?, &context.session);
    if let Some(tool) = search_tools(session).iter().find(|tool| tool.name == name) {
        return (tool.run)(context, request).await;
    }
    let admin_tool = admin_tools(session).find(|(own, _)| *own == name);
    let Some(((tool, _), tools)) = admin_tool.zip(session.admin_tools.clone()) else {
        return call_server_tool(&context, &name, request, mirrored, Access::Any).await;
    };
    let (reply, count) = (context.reply.clone(), AtomicU64::new(1));
    let on_step: OnStep = Arc::new(move |step| {
        reply.progress(Object::new().with("progress", count.fetch_add(1, Relaxed)).with("message", step));
    });
    let arguments = request.params.remove("arguments").unwrap_or(Json::EMPTY_OBJECT);
    let mut record = CallRecord::of_hub(session, tool);
    let outcome =
        Ok(tools.call(tool, arguments, session.principal.clone(), session.policy.clone(), on_step).await);
    record.answered(&outcome);
    outcome
}
