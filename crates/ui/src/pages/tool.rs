//! Trying a tool.

use std::time::{Duration, Instant};

use askama::Template;
use axum::extract::{Path, Query};
use axum::{Extension, Form};
use yard_admin::CallStep;
use yard_api::ToolView;
use yard_api::words::Quantity;
use yard_store::random_id;
use yard_wire::Object;

use super::entry_of;
use crate::auth::{Auth, SignedIn};
use crate::layout::Layout;
use crate::reply::{Fields, UiError, UiResult, html, notice};
use crate::text::DisplayText;
use crate::tool_view::{
    InputForm, Outcome, Parameter, Tool, arguments, check_fields_are_known, draft_arguments,
    indented_as_typed, parameters, raw_arguments,
};
use crate::waiting_calls::PageCall;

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

fn parameters_of(tool: &ToolView, user: &SignedIn) -> Vec<Parameter> {
    parameters(tool.definition.at(&["inputSchema"]), "", user.journal())
}

pub async fn show(
    Extension(user): Auth,
    Path(server): Path<String>,
    Query(query): Query<Fields>,
) -> UiResult {
    let view = find(&user, &server, &query).await?;
    let (tool, parameters) = (Tool::new(&view, user.journal()), parameters_of(&view, &user));
    Ok(html(&ToolPage { layout: Layout::new(&tool.name, "/", &user.viewer), server, tool, parameters }))
}

pub async fn call(
    Extension(user): Auth,
    Path(server): Path<String>,
    Query(query): Query<Fields>,
    Form(fields): Form<Fields>,
) -> UiResult {
    let tool = find(&user, &server, &query).await?;
    if let Some(reason) = &tool.withheld {
        return Err(UiError::invalid(format!("This tool cannot be called: {reason}")));
    }
    let arguments = match fields.get("mode") {
        "json" => raw_arguments(fields.get("json"))?,
        _ => {
            let parameters = parameters_of(&tool, &user);
            check_fields_are_known(&parameters, &fields)?;
            arguments(&parameters, &fields)?
        }
    };
    user.ui.waiting_calls.cancel(&server);
    let call = user.admin.interactive_call(&tool.name, arguments.clone());
    advance(&user, PageCall { server, call, arguments, took: Duration::ZERO }, None).await
}

/// The form's values as JSON, for the user to go on from.
pub async fn draft(
    Extension(user): Auth,
    Path(server): Path<String>,
    Query(query): Query<Fields>,
    Form(fields): Form<Fields>,
) -> UiResult {
    let parameters = parameters_of(&find(&user, &server, &query).await?, &user);
    check_fields_are_known(&parameters, &fields)?;
    Ok(notice(&indented_as_typed(&draft_arguments(&parameters, &fields)?)))
}

/// Answers the server's requests for input.
pub async fn answer(Extension(user): Auth, Path(id): Path<u64>, Form(fields): Form<Fields>) -> UiResult {
    let (call, responses) = user.ui.waiting_calls.answer(id, &fields)?;
    advance(&user, call, Some(responses)).await
}

async fn advance(user: &SignedIn, mut call: PageCall, responses: Option<Object>) -> UiResult {
    let began = Instant::now();
    let step = call.call.advance(responses).await?;
    call.took += began.elapsed();
    match step {
        CallStep::Done(answer) => Ok(html(&Outcome::new(&call.arguments, answer, call.took, user.journal()))),
        CallStep::NeedsInput(requests) => {
            let form = InputForm::new(random_id(), &requests, user.journal());
            let page = html(&form);
            user.ui.waiting_calls.add(form, call);
            Ok(page)
        }
    }
}
