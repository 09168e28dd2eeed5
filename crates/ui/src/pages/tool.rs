//! Trying a tool.

use std::time::Instant;

use askama::Template;
use axum::extract::{Path, Query};
use axum::{Extension, Form};
use yard_api::ToolView;
use yard_api::words::Quantity;

use super::entry_of;
use crate::auth::{Auth, SignedIn};
use crate::layout::Layout;
use crate::reply::{Fields, UiError, UiResult, html};
use crate::text::DisplayText;
use crate::tool_view::{Control, Outcome, Parameter, Tool, arguments, parameters, raw_arguments};

#[derive(Template)]
#[template(path = "tool.html")]
struct ToolPage {
    layout: Layout,
    server: String,
    tool: Tool,
    parameters: Vec<Parameter>,
}

async fn find(user: &SignedIn, server: &str, query: &Fields) -> Result<ToolView, UiError> {
    entry_of(user, server)?;
    let name = query.get("name");
    user.admin.known_tools(Some(server)).await.into_iter().find(|tool| tool.own_name == name).ok_or_else(
        || {
            UiError::missing(format!(
                "{server} lists no tool named {name:.100} now. Its page shows its state and tools"
            ))
        },
    )
}

pub async fn show(
    Extension(user): Auth,
    Path(server): Path<String>,
    Query(query): Query<Fields>,
) -> UiResult {
    let view = find(&user, &server, &query).await?;
    let (tool, parameters) = (Tool::new(&view, user.journal()), parameters(&view.definition, user.journal()));
    Ok(html(&ToolPage { layout: Layout::new(&tool.name, "/"), server, tool, parameters }))
}

pub async fn call(
    Extension(user): Auth,
    Path(server): Path<String>,
    Query(query): Query<Fields>,
    Form(fields): Form<Fields>,
) -> UiResult {
    let tool = find(&user, &server, &query).await?;
    if let Some(reason) = tool.withheld {
        return Err(UiError::invalid(format!("This tool cannot be called: {reason}")));
    }
    let arguments = match fields.get("mode") {
        "json" => raw_arguments(fields.get("json"))?,
        _ => arguments(&parameters(&tool.definition, user.journal()), &fields)?,
    };
    let began = Instant::now();
    let result = user.admin.call(&tool.name, arguments.clone()).await?;
    Ok(html(&Outcome::new(&arguments, &result, began.elapsed(), user.journal())))
}
