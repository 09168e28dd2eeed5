//! A call's result, block by block.

use std::time::Duration;

use askama::Template;
use yard_api::words::Quantity;
use yard_journal::Journal;
use yard_wire::Json;

use super::json::indented;
use crate::text::DisplayText;

const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_BLOCKS: usize = 200;

#[derive(Template)]
#[template(path = "outcome.html")]
pub struct Outcome {
    is_error: bool,
    micros: u64,
    blocks: Vec<Block>,
    structured: Option<String>,
    arguments: String,
    raw: String,
}

struct Block {
    caption: Option<String>,
    body: Body,
}

enum Body {
    Text(String),
    /// A `data:` address. In an `<img>`, even an SVG runs no script and loads nothing.
    Image(String),
    Audio(String),
}

impl Outcome {
    pub fn new(arguments: &Json, result: &Json, took: Duration, journal: &Journal) -> Outcome {
        let content = result.at(&["content"]).and_then(|content| content.items()).unwrap_or_default();
        Outcome {
            is_error: result.at(&["isError"]).is_some_and(|it| it.is_true()),
            micros: took.as_micros() as u64,
            blocks: content.iter().take(MAX_BLOCKS).map(|item| block(item, journal)).collect(),
            structured: result.at(&["structuredContent"]).map(|it| indented(&it, journal)),
            arguments: indented(arguments, journal),
            raw: indented(result, journal),
        }
    }
}

/// An embedded resource has the same members as text and media do, with `blob` for `data`.
fn block(item: &Json, journal: &Journal) -> Block {
    let inner = item.at(&["resource"]).unwrap_or(item.clone());
    let member = |key: &str| inner.at(&[key]).and_then(|value| value.read::<String>());
    let media = member("mimeType").zip(member("data").or_else(|| member("blob")));
    let body = match (member("text"), media) {
        (Some(text), _) => Body::Text(journal.mask_result(&text).truncated(MAX_TEXT_BYTES)),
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
