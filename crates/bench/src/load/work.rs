//! Requests, each with the check of its reply.

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use memchr::memmem;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::echo::content::{self, GENERATED, Shape};

pub struct Workload {
    pub method: &'static str,
    /// For the `Mcp-Name` header.
    pub name: Option<String>,
    /// The members of `params`, each followed by a comma.
    pub members: Bytes,
    /// How many progress notifications must come first.
    pub steps: usize,
    pub expected: Expected,
}

#[derive(Clone, Copy)]
pub enum Expected {
    AnyResult,
    /// A result that may have `isError`.
    AnyOutcome,
    Value(Shape),
    /// This many of the echo server's generated items, whole, under this key.
    Generated(&'static str, usize),
    Mentions(&'static [&'static str]),
}

impl Workload {
    pub fn new(method: &'static str, members: String, expected: Expected) -> Workload {
        Workload { method, name: None, members: members.into(), steps: 0, expected }
    }

    pub fn named(method: &'static str, name: String, arguments: &str, expected: Expected) -> Workload {
        let members = format!(r#""name":"{name}","arguments":{arguments},"#);
        Workload { name: Some(name), ..Workload::new(method, members, expected) }
    }

    fn call(prefix: &str, tool: &str, arguments: &str, result: Shape) -> Workload {
        Workload::named("tools/call", format!("{prefix}{tool}"), arguments, Expected::Value(result))
    }

    pub fn echo(prefix: &str) -> Workload {
        Workload::call(prefix, "echo", &format!(r#"{{"value":{}}}"#, Shape::Small.json()), Shape::Small)
    }

    pub fn large_result(prefix: &str, shape: Shape) -> Workload {
        Workload::call(prefix, "produce", &format!(r#"{{"shape":"{}"}}"#, shape.name()), shape)
    }

    /// The server answers only if the argument arrived whole.
    pub fn large_argument(prefix: &str, shape: Shape) -> Workload {
        let arguments = format!(r#"{{"shape":"{}","value":{}}}"#, shape.name(), shape.json());
        Workload::call(prefix, "consume", &arguments, Shape::Small)
    }

    pub fn progress(prefix: &str, steps: usize) -> Workload {
        Workload {
            steps,
            ..Workload::call(prefix, "count", &format!(r#"{{"steps":{steps}}}"#), Shape::Small)
        }
    }

    pub fn change_list(prefix: &str) -> Workload {
        Workload::call(prefix, "change", "{}", Shape::Small)
    }

    pub fn prompt(prefix: &str, shape: Shape) -> Workload {
        let arguments = format!(r#"{{"shape":"{}"}}"#, shape.name());
        Workload::named("prompts/get", format!("{prefix}p0"), &arguments, Expected::Value(shape))
    }

    pub fn resource(shape: Shape) -> Workload {
        let uri = content::resource_uri(shape as usize);
        let work = Workload::new("resources/read", format!(r#""uri":"{uri}","#), Expected::Value(shape));
        Workload { name: Some(uri), ..work }
    }

    pub fn list(method: &'static str, count: usize) -> Workload {
        Workload::new(method, String::new(), Expected::Generated(method.trim_end_matches("/list"), count))
    }
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<u64>,
    method: Option<String>,
    result: Option<Outcome>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(default, rename = "isError")]
    is_error: bool,
}

pub enum Received {
    Answer { id: u64 },
    Notification { method: String },
}

impl Expected {
    pub fn check(self, message: &[u8]) -> Result<Received> {
        let shown = || format!("wrong reply: {:.400}", String::from_utf8_lossy(message));
        // Comparing a large value is as strict as parsing it, and leaves the core to the hub.
        let remainder = match self {
            Expected::Value(shape) => without(message, shape.json().as_bytes()),
            _ => None,
        };
        let id = match serde_json::from_slice(remainder.as_deref().unwrap_or(message)).with_context(shown)? {
            Envelope { method: Some(method), .. } => return Ok(Received::Notification { method }),
            Envelope { id: Some(id), result: Some(Outcome { is_error }), error: None, .. }
                if !is_error || matches!(self, Expected::AnyOutcome) =>
            {
                id
            }
            _ => bail!(shown()),
        };
        let is_right = match self {
            Expected::AnyResult | Expected::AnyOutcome => true,
            Expected::Value(_) => remainder.is_some(),
            Expected::Generated(key, count) => count_generated(message, key)? == count,
            Expected::Mentions(texts) => {
                texts.iter().all(|text| memmem::find(message, text.as_bytes()).is_some())
            }
        };
        ensure!(is_right, shown());
        Ok(Received::Answer { id })
    }
}

fn without(message: &[u8], value: &[u8]) -> Option<Vec<u8>> {
    let (before, rest) = message.split_at(memmem::find(message, &value[..16])?);
    Some([before, b"0", rest.strip_prefix(value)?].concat())
}

fn count_generated(message: &[u8], key: &str) -> Result<usize> {
    let reply: Value = serde_json::from_slice(message)?;
    let is_whole = |item: &&Value| {
        item["description"].as_str().is_some_and(|text| text.contains(GENERATED))
            && (key != "tools" || item["inputSchema"]["properties"]["region"]["description"].is_string())
    };
    Ok(reply["result"][key].as_array().into_iter().flatten().filter(is_whole).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_expected_reply_passes() {
        let reply = |members: &str, text: &str| {
            format!(r#"{{"id":7,"result":{{{members}"content":[{{"type":"text","text":{text}}}]}}}}"#)
        };
        let check = |reply: String| Expected::Value(Shape::Code).check(reply.as_bytes());
        let value = Shape::Code.json();
        assert!(matches!(check(reply("", value)), Ok(Received::Answer { id: 7 })));
        assert!(check(reply("", &value.replace("rows[9000]", "rows[9001]"))).is_err());
        assert!(check(reply(r#""isError":true,"#, value)).is_err());
        assert!(check(reply("", value).replace("]}}", "]}")).is_err());
        assert!(Expected::Generated("tools", 1).check(br#"{"id":1,"result":{"tools":[]}}"#).is_err());
    }
}
