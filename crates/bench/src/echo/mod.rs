//! An MCP server that does almost no work. Reached directly, it is the floor: the baseline that no hub can beat.

pub mod content;
pub mod transports;

use std::cell::{Cell, OnceCell};

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use content::Shape;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Options {
    /// Generated tools, beside the working ones
    #[arg(long, default_value_t = 0)]
    pub tools: usize,
    /// Give the generated tools no parameters, which makes them a quarter of the size
    #[arg(long)]
    pub short: bool,
    /// Generated prompts, and as many resources
    #[arg(long, default_value_t = 0)]
    pub others: usize,
    /// Speak 2026-07-28 instead of the `initialize` era
    #[arg(long)]
    pub modern: bool,
}

impl Options {
    pub fn with_tools(tools: usize) -> Options {
        Options { tools, ..Options::default() }
    }

    pub fn arguments(self, subcommand: &str) -> Vec<String> {
        let mut arguments =
            vec![subcommand.into(), format!("--tools={}", self.tools), format!("--others={}", self.others)];
        arguments.extend(self.short.then(|| "--short".into()));
        arguments.extend(self.modern.then(|| "--modern".into()));
        arguments
    }
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(default)]
    method: &'a str,
    #[serde(default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params<'a> {
    name: &'a str,
    uri: &'a str,
    protocol_version: &'a str,
    arguments: Arguments<'a>,
    #[serde(rename = "_meta")]
    meta: Meta<'a>,
}

#[derive(Default, Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    shape: Option<Shape>,
    steps: Option<usize>,
}

#[derive(Default, Deserialize)]
struct Meta<'a> {
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
}

/// Lines in three parts, so that the large one in the middle is never copied.
pub type Reply = Chain<Chain<Bytes, &'static [u8]>, Bytes>;

#[derive(Default)]
pub struct Echo {
    options: Options,
    generated_tools: OnceCell<&'static str>,
    changes: Cell<usize>,
}

impl Echo {
    pub fn new(options: Options) -> Echo {
        Echo { options, ..Echo::default() }
    }

    pub fn answer(&self, message: &[u8]) -> Option<Reply> {
        let Request { id, method, params } = serde_json::from_str(str::from_utf8(message).ok()?).ok()?;
        let id = id?.get();
        let mut notifications = String::new();
        let (head, middle, tail) = match self.result(method, &params, &mut notifications) {
            Some((before, value, after)) => {
                let era_fields = match (self.options.modern, method) {
                    (false, _) => "",
                    (true, "tools/call" | "prompts/get") => r#","resultType":"complete""#,
                    (true, _) => r#","resultType":"complete","ttlMs":0,"cacheScope":"public""#,
                };
                (format!(r#""result":{{{before}"#), value, format!("{after}{era_fields}}}}}\n"))
            }
            None => (r#""error":{"code":-32601,"message":"Method not found"}"#.into(), "", "}\n".into()),
        };
        let head = format!(r#"{notifications}{{"jsonrpc":"2.0","id":{id},{head}"#);
        Some(Bytes::from(head).chain(middle.as_bytes()).chain(Bytes::from(tail)))
    }

    /// The members of a result: the text before a ready value, the value, and the text after it.
    fn result(
        &self,
        method: &str,
        params: &Params,
        notifications: &mut String,
    ) -> Option<(String, &'static str, &'static str)> {
        let Options { tools, short, others, modern } = self.options;
        let whole = |members: String| Some((members, "", ""));
        let text = |text: &str| whole(format!(r#""content":[{{"type":"text","text":{text}}}]"#));
        let list = |key: &str, item: fn(usize) -> Value| {
            whole(format!(r#""{key}":{}"#, Value::from_iter((0..others).map(item))))
        };
        let capabilities = || match others {
            0 => json!({"tools": {"listChanged": !modern}}),
            _ => json!({"tools": {"listChanged": !modern}, "prompts": {}, "resources": {}}),
        };
        let shape = params.arguments.shape.unwrap_or(Shape::Small);
        match (method, params.name) {
            ("tools/call", "echo") => text(params.arguments.value?.get()),
            ("tools/call", "produce") if shape == Shape::Rows => {
                Some((r#""content":[],"structuredContent":"#.into(), shape.json(), ""))
            }
            ("tools/call", "produce") => {
                Some((r#""content":[{"type":"text","text":"#.into(), shape.json(), "}]"))
            }
            ("tools/call", "consume") if params.arguments.value?.get() == shape.json() => {
                text(Shape::Small.json())
            }
            ("tools/call", "count") => {
                let token = params.meta.progress_token?;
                notifications.extend((1..=params.arguments.steps?).map(|step| {
                    let params = format!(r#"{{"progressToken":{token},"progress":{step}}}"#);
                    format!(
                        "{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{params}}}\n"
                    )
                }));
                text(Shape::Small.json())
            }
            ("tools/call", "change") => {
                self.changes.update(|changes| changes + 1);
                notifications
                    .push_str("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n");
                text(Shape::Small.json())
            }
            ("tools/list", _) => {
                let tool = if short { content::short_tool } else { content::tool };
                let generate = || &*String::from_iter((0..tools).map(|n| format!(",{}", tool(n)))).leak();
                let changing =
                    json!({"name": format!("v{}", self.changes.get()), "inputSchema": {"type": "object"}});
                let working = Value::from_iter(content::working_tools().chain([changing])).to_string();
                let before = format!(r#""tools":{}"#, working.trim_end_matches(']'));
                Some((before, self.generated_tools.get_or_init(generate), "]"))
            }
            ("prompts/list", _) => list("prompts", content::prompt),
            ("resources/list", _) => list("resources", content::resource),
            ("resources/templates/list", _) => whole(r#""resourceTemplates":[]"#.into()),
            ("prompts/get", _) => Some((
                r#""messages":[{"role":"user","content":{"type":"text","text":"#.into(),
                shape.json(),
                "}}]",
            )),
            ("resources/read", _) => {
                let shape = if params.uri.ends_with("/1") { Shape::Plain } else { Shape::Small };
                Some((format!(r#""contents":[{{"uri":"{}","text":"#, params.uri), shape.json(), "}]"))
            }
            ("initialize", _) if !modern => whole(format!(
                r#""protocolVersion":"{}","capabilities":{},"serverInfo":{{"name":"echo","version":"1"}}"#,
                params.protocol_version,
                capabilities()
            )),
            ("server/discover", _) if modern => {
                whole(format!(r#""supportedVersions":["2026-07-28"],"capabilities":{}"#, capabilities()))
            }
            ("ping", _) if !modern => whole(String::new()),
            _ => None,
        }
    }
}
