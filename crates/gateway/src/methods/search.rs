//! Tool search: four fixed tools that stand in for all of the servers' tools.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Value, json};
use yard_catalog::{Item, Route};
use yard_supervisor::{Availability, Requirement};
use yard_upstream::Request;
use yard_wire::era::text_block;
use yard_wire::{Json, ListKind, Object, Outcome};

use super::tools::{call_server_tool, error_result, unknown, view_for_tool};
use crate::context::RequestContext;
use crate::pipeline::{Access, CallRecord};
use crate::session::{Row, Session, View, Work};

const DEFAULT_MATCHES: usize = 5;
const MAX_MATCHES: usize = 200;
const MAX_SUMMARY_CHARS: usize = 200;
const MISSING_NAME: &str = "Give the tool's `name`, as yard-search has it.";

pub(crate) struct SearchTool {
    pub name: &'static str,
    /// As `tools/list` has it.
    pub definition: Json,
    pub run: fn(RequestContext, Request) -> Work,
}

pub(crate) static SEARCH_TOOLS: LazyLock<[SearchTool; 4]> = LazyLock::new(|| {
    let query = json!({"type": "object", "properties": {
        "query": {"type": "string", "description": "What you want to do, in a few words"},
        "server": {"type": "string", "description": "Only this server's tools"},
        "limit": {"type": "integer", "description": "How many matches. Default: 5"},
    }});
    let name = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let mut call = name.clone();
    call["properties"]["arguments"] = json!({"type": "object", "additionalProperties": true});
    let tool = |name,
                description: &str,
                schema: &Value,
                is_read_only: bool,
                run: fn(RequestContext, Request) -> Work| SearchTool {
        name,
        definition: Json::of(&json!({
            "name": name,
            "description": description,
            "inputSchema": schema,
            "annotations": {"readOnlyHint": is_read_only},
        })),
        run,
    };
    [
        tool(
            "yard-search",
            "Find tools for a task. Many more tools are available than are listed, so search before you \
             conclude that something cannot be done. With no query, it lists the servers, or one server's tools.",
            &query,
            true,
            |context, request| {
                Box::pin(recorded("yard-search", context.session.clone(), search(context, request)))
            },
        ),
        tool(
            "yard-describe",
            "Get the full description and the parameters of a tool that yard-search found.",
            &name,
            true,
            |context, request| {
                Box::pin(recorded("yard-describe", context.session.clone(), describe(context, request)))
            },
        ),
        tool(
            "yard-read",
            "Call a read-only tool that yard-search found. It refuses any other.",
            &call,
            true,
            |context, request| Box::pin(call_found_tool(context, request, Access::ReadOnly)),
        ),
        tool(
            "yard-call",
            "Call a tool that yard-search found and that may change something.",
            &call,
            false,
            |context, request| Box::pin(call_found_tool(context, request, Access::Any)),
        ),
    ]
});

/// In place of the servers' own, which come with each tool's description.
pub(crate) fn search_instructions(view: &View) -> String {
    let up = view.rows.iter().filter(|row| row.snapshot.availability != Availability::Unavailable);
    let names: Vec<&str> = up.map(|row| &**row.name()).collect();
    format!(
        "Find a tool with yard-search, get its parameters with yard-describe, and call it with yard-read or \
         yard-call. The tools come from these servers: {:.1500}",
        names.join(", ")
    )
}

#[derive(Default, Deserialize)]
struct Query {
    query: Option<String>,
    server: Option<String>,
    limit: Option<usize>,
}

async fn search(context: RequestContext, request: Request) -> Outcome {
    let Some(query) = request.params.get("arguments").map_or(Some(Query::default()), Json::read) else {
        return Ok(error_result("`query` and `server` are text, and `limit` is a whole number."));
    };
    let view = context.session.complete_view(Requirement::AnyList).await;
    let found = yard_os::blocking(move || find(&view, &query)).await;
    Ok(text_result(&found.to_string()))
}

fn find(view: &View, Query { query, server, limit }: &Query) -> Value {
    let words = query.as_deref().filter(|words| !words.trim().is_empty());
    let server = server.as_deref().filter(|name| !name.is_empty());
    let is_wanted =
        |(route, _): &(&Route, &Item)| server.is_none_or(|name| **view.rows[route.row].name() == *name);
    let limit = |usual| limit.unwrap_or(usual).clamp(1, MAX_MATCHES);
    let tools: Vec<_> = match (words, server) {
        (Some(words), _) => view
            .table
            .search(words)
            .filter(is_wanted)
            .take(limit(DEFAULT_MATCHES))
            .map(|(route, tool)| summary(view, route, tool))
            .collect(),
        (None, Some(_)) => view
            .table
            .listed(ListKind::Tools)
            .filter(is_wanted)
            .take(limit(MAX_MATCHES))
            .map(|(route, tool)| summary(view, route, tool))
            .collect(),
        (None, None) => Vec::new(),
    };
    let mut found = json!({ "tools": tools });
    if tools.is_empty() {
        let mut counts = vec![0; view.rows.len()];
        view.table.listed(ListKind::Tools).for_each(|(route, _)| counts[route.row] += 1);
        let with_tools = view.rows.iter().zip(counts).filter(|(_, count)| *count > 0);
        found["toolsByServer"] = with_tools.map(|(row, count)| (&**row.name(), count)).collect();
    }
    let coming = view.rows.iter().filter(|row| row.snapshot.availability == Availability::Starting);
    let coming: Vec<&str> = coming.map(|row| &**row.name()).collect();
    if !coming.is_empty() {
        found["serversStillStarting"] = coming.into();
    }
    found
}

fn summary(view: &View, route: &Route, tool: &Item) -> Value {
    let description =
        tool.definition.at(&["description"]).and_then(|text| text.read::<String>()).unwrap_or_default();
    let words = description.split_whitespace().collect::<Vec<_>>().join(" ");
    json!({"name": &*route.name, "description": format!("{words:.MAX_SUMMARY_CHARS$}"), "callWith": caller_of(&view.rows[route.row], tool)})
}

fn caller_of(row: &Row, tool: &Item) -> &'static str {
    if row.is_read_only(tool) { "yard-read" } else { "yard-call" }
}

async fn describe(context: RequestContext, request: Request) -> Outcome {
    let (name, view) = match look_up(&context, &request).await {
        Ok(found) => found,
        Err(cause) => return Ok(error_result(&cause)),
    };
    let (row, tool) = view.table.find(ListKind::Tools, &name).expect("it was looked up");
    let mut described =
        tool.renamed(&name).object().unwrap_or_default().with("callWith", caller_of(&view.rows[row], tool));
    let catalog = view.rows[row].snapshot.catalog.as_ref();
    if let Some(instructions) = catalog.and_then(|catalog| catalog.hello.instructions.as_deref()) {
        described.set("serverInstructions", instructions);
    }
    Ok(text_result(described.to_json().text()))
}

/// The request keeps its progress token and the rest of its `_meta`.
async fn call_found_tool(context: RequestContext, mut request: Request, access: Access) -> Outcome {
    let refuse = |name: &str, cause: &str| {
        CallRecord::begin(&context.session, name).failed(cause);
        Ok(error_result(cause))
    };
    let Some(name) = tool_name(&request) else {
        return refuse(if access == Access::Any { "yard-call" } else { "yard-read" }, MISSING_NAME);
    };
    let given = request.params.get("arguments").and_then(|outer| outer.at(&["arguments"]));
    let arguments = given.filter(|given| !given.is_null()).unwrap_or(Json::EMPTY_OBJECT);
    // Some models write an object of no fixed shape as a string.
    let arguments = arguments.as_str().and_then(|text| Json::parse(&text).ok()).unwrap_or(arguments);
    if !arguments.is_object() {
        return refuse(&name, "`arguments` must be an object. yard-describe gives the tool's parameters.");
    }
    request.params = Object::new().with("name", name.as_str()).with("arguments", arguments);
    match call_server_tool(&context, &name, request, None, access).await {
        Err(error) if error == unknown(ListKind::Tools, &name) => Ok(error_result(&unknown_tool(&name))),
        outcome => outcome,
    }
}

/// Runs a tool that the hub answers by itself.
async fn recorded(name: &'static str, session: Arc<Session>, work: impl Future<Output = Outcome>) -> Outcome {
    let mut record = CallRecord::of_hub(&session, name);
    let outcome = work.await;
    record.answered(&outcome);
    outcome
}

fn tool_name(request: &Request) -> Option<String> {
    request.params.get("arguments").and_then(|arguments| arguments.at(&["name"])?.read())
}

fn unknown_tool(name: &str) -> String {
    format!("Unknown tool: {name:.200}. yard-search finds the current ones.")
}

/// The name of the tool that the call is about, with a view that has it.
async fn look_up(context: &RequestContext, request: &Request) -> Result<(String, Arc<View>), String> {
    let name = tool_name(request).ok_or(MISSING_NAME)?;
    let view = view_for_tool(context, &name).await?;
    match view.table.find(ListKind::Tools, &name) {
        Some(_) => Ok((name, view)),
        None => Err(unknown_tool(&name)),
    }
}

fn text_result(text: &str) -> Object {
    Object::new().with("content", Json::array([&text_block(text).into()]))
}
