//! The live trace on a server's page. It is recorded for as long as the browser reads this response.

use std::convert::Infallible;

use axum::Extension;
use axum::body::Body;
use axum::extract::Path;
use axum::response::IntoResponse;
use futures_util::stream::{self, StreamExt};
use serde_json::json;
use yard_trace::Record;

use crate::auth::Auth;
use crate::reply::UiResult;

/// It is a POST, so that the cookie alone does not show other clients' messages.
pub async fn stream(Extension(user): Auth, Path(name): Path<String>) -> UiResult {
    let reader = user.admin.trace(Some(&name))?;
    let batches = stream::unfold((reader, user), |(mut reader, user)| async move {
        let lines = reader.next(line).await.concat();
        user.is_still_signed_in().then_some((lines, (reader, user)))
    });
    // A proxy may hold the headers back until the body begins.
    let body = stream::iter(["\n".to_owned()]).chain(batches).map(Ok::<_, Infallible>);
    let headers = [("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(body)).into_response())
}

fn line(record: &Record) -> String {
    format!(
        "{}\n",
        json!({ "kind": record.kind, "headline": record.headline(), "content": record.content() })
    )
}
