//! A call's result, block by block.

use std::time::Duration;

use askama::Template;
use yard_api::words::Quantity;
use yard_journal::Journal;
use yard_wire::{Json, RpcError};

use super::json::{indented, whole};
use crate::text::DisplayText;

const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_BLOCKS: usize = 200;

#[derive(Template)]
#[template(path = "outcome.html")]
pub struct Outcome {
    is_error: bool,
    /// In place of a result.
    rpc_error: Option<ShownError>,
    micros: u64,
    blocks: Vec<Block>,
    structured: Option<String>,
    arguments: String,
    raw: String,
    /// The whole answer, where the page shows only a part.
    uncut: Option<String>,
}

struct ShownError {
    code: i64,
    message: String,
    data: Option<String>,
}

struct Block {
    caption: Option<String>,
    body: Body,
}

enum Body {
    Text(String),
    /// Its start, and all of it.
    LongText(String, String),
    /// A `data:` address. In an `<img>`, even an SVG runs no script and loads nothing.
    Image(String),
    Audio(String),
}

impl Outcome {
    pub fn new(arguments: &Json, answer: yard_wire::Outcome, took: Duration, journal: &Journal) -> Outcome {
        let rpc_error = answer.as_ref().err().map(|error| ShownError::new(error, journal));
        let result = &Json::from(answer.unwrap_or_else(|error| error.0));
        // An error is masked as logs are, which hides more.
        let masked = |text: String| if rpc_error.is_some() { journal.mask(&text) } else { text };
        let (raw, whole) = (masked(indented(result, journal)), masked(whole(result, journal)));
        let content = result.at(&["content"]).and_then(|content| content.items()).unwrap_or_default();
        Outcome {
            is_error: result.at(&["isError"]).is_some_and(|it| it.is_true()),
            rpc_error,
            micros: took.as_micros() as u64,
            blocks: content.iter().take(MAX_BLOCKS).map(|item| block(item, journal)).collect(),
            structured: result.at(&["structuredContent"]).map(|it| indented(&it, journal)),
            arguments: indented(arguments, journal),
            uncut: (whole != raw || content.len() > MAX_BLOCKS).then_some(whole),
            raw,
        }
    }
}

impl ShownError {
    fn new(error: &RpcError, journal: &Journal) -> ShownError {
        ShownError {
            code: error.code(),
            message: journal.mask(&error.0.text("message").unwrap_or_default()).truncated(MAX_TEXT_BYTES),
            data: error.0.get("data").map(|data| journal.mask(&indented(data, journal))),
        }
    }
}

/// An embedded resource has the same members as text and media do, with `blob` for `data`.
fn block(item: &Json, journal: &Journal) -> Block {
    let inner = item.at(&["resource"]).unwrap_or(item.clone());
    let member = |key: &str| inner.at(&[key]).and_then(|value| value.read::<String>());
    let media = member("mimeType").zip(member("data").or_else(|| member("blob")));
    let body = match (member("text"), media) {
        (Some(text), _) => match journal.mask_result(&text) {
            text if text.len() > MAX_TEXT_BYTES => Body::LongText(text.truncated(MAX_TEXT_BYTES), text),
            text => Body::Text(text),
        },
        (_, Some((kind, data))) if kind.starts_with("image/") => {
            Body::Image(format!("data:{kind};base64,{data}"))
        }
        (_, Some((kind, data))) if kind.starts_with("audio/") => {
            Body::Audio(format!("data:{kind};base64,{data}"))
        }
        _ => Body::Text(indented(item, journal)),
    };
    Block { caption: member("uri").map(|uri| journal.mask_result(&uri).first_line()), body }
}
