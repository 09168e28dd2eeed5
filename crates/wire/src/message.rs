//! The JSON-RPC envelope.

use std::borrow::Cow;

use bytes::Bytes;
use serde::de::IgnoredAny;

use crate::json::on_one_line;
use crate::scanner::{ScanError, Scanner, scan};
use crate::{Json, MAX_BATCH_MESSAGES, MAX_DEPTH, Object, RpcError, Sink, code};

pub type Outcome = Result<Object, RpcError>;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    Request { id: Json, method: Cow<'static, str>, params: Object },
    Notification { method: Cow<'static, str>, params: Object },
    Response { id: Json, outcome: Outcome },
}

impl Message {
    pub fn notification(method: &'static str, params: Object) -> Message {
        Message::Notification { method: method.into(), params }
    }

    /// Reads a message in one pass over its bytes.
    pub fn parse(source: Bytes) -> Result<Message, Malformed> {
        let mut envelope = Envelope::default();
        scan(&source, |json| envelope.read(json)).map_err(|error| {
            let id = envelope.id.take().or_else(|| scan(&source, |json| json.object()).ok()?.remove("id"));
            Malformed { id: id.filter(is_id), error: explain(error, &source) }
        })?;
        // Line breaks can be flattened only after validation has shown that none is inside a string.
        match on_one_line(source.trim_ascii()) {
            Some(flat) => Message::parse(flat),
            None => envelope.into_message(),
        }
    }

    /// Like `parse`, but also refuses what the hub and a server might read differently.
    pub fn parse_from_client(source: Bytes) -> Result<Message, Malformed> {
        let too_deep = is_too_deep(&source);
        let message = Message::parse(source)?;
        let (id, repeated) = match &message {
            Message::Request { id, params, .. } => (Some(id), params.repeated_key()),
            Message::Notification { params, .. } => (None, params.repeated_key()),
            Message::Response { .. } => (None, None),
        };
        let problem = match repeated {
            Some(key) => format!("`{key:.100}` stands twice in `params`. Send it once."),
            None if too_deep => {
                format!("The message nests deeper than the limit of {MAX_DEPTH} levels.")
            }
            None => return Ok(message),
        };
        Err(Malformed { id: id.cloned(), error: RpcError::invalid_request(problem) })
    }

    /// The members of a batch, unread. `None` for anything but an array with members.
    pub fn split_batch(source: &Bytes) -> Option<Vec<Bytes>> {
        source.trim_ascii_start().starts_with(b"[").then_some(())?;
        let members =
            scan(source, |json| json.items(Scanner::value)).ok().filter(|members| !members.is_empty())?;
        Some(members.into_iter().map(|member| member.0).collect())
    }

    /// At least the length of what `write` writes, for names that need no escapes.
    pub fn size(&self) -> usize {
        56 + match self {
            Message::Request { id, method, params } => id.0.len() + method.len() + params.size(),
            Message::Notification { method, params } => method.len() + params.size(),
            Message::Response { id, outcome: Ok(body) | Err(RpcError(body)) } => id.0.len() + body.size(),
        }
    }

    /// Appends the message, on one line and without a line end.
    pub fn write(&self, out: &mut impl Sink) {
        out.put(br#"{"jsonrpc":"2.0""#);
        if let Message::Request { id, .. } | Message::Response { id, .. } = self {
            out.put(br#","id":"#);
            out.put(&id.0);
        }
        match self {
            Message::Request { method, params, .. } | Message::Notification { method, params } => {
                out.put(br#","method":"#);
                out.put_string(method);
                // Some servers reject a request without `params`.
                if !params.is_empty() || matches!(self, Message::Request { .. }) {
                    out.put(br#","params":"#);
                    params.write(out);
                }
            }
            Message::Response { outcome: Ok(result), .. } => {
                out.put(br#","result":"#);
                result.write(out);
            }
            Message::Response { outcome: Err(error), .. } => {
                out.put(br#","error":"#);
                error.0.write(out);
            }
        }
        out.put(b"}");
    }

    /// The id of a response that `write` wrote, found without reading the rest of it.
    pub fn id_of_written_response(line: &[u8]) -> Option<&[u8]> {
        let rest = line.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?;
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (id, rest) = rest.split_at(values.byte_offset());
        (!rest.starts_with(br#","method""#)).then_some(id)
    }

    pub fn to_bytes(&self) -> Bytes {
        let mut out = Vec::with_capacity(self.size());
        self.write(&mut out);
        out.into()
    }
}

/// Input that is not a message, with its id where one could be made out.
#[derive(Debug)]
pub struct Malformed {
    pub id: Option<Json>,
    pub error: RpcError,
}

impl Malformed {
    pub fn into_response(self) -> Message {
        Message::Response { id: self.id.unwrap_or(Json::NULL), outcome: Err(self.error) }
    }
}

fn is_id(id: &Json) -> bool {
    id.is_string() || id.is_number()
}

fn is_too_deep(text: &[u8]) -> bool {
    if memchr::memchr2_iter(b'[', b'{', text).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut bytes) = (0usize, text.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                    bytes.next();
                }
            }
            b'[' | b'{' if depth == MAX_DEPTH => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

fn explain(error: ScanError, source: &[u8]) -> RpcError {
    match error {
        ScanError::NotUtf8 => RpcError::new(code::PARSE_ERROR, "The message is not valid UTF-8."),
        _ if source.trim_ascii_start().starts_with(b"[") => RpcError::invalid_request(format!(
            "Batches are for revision 2025-03-26 only, with 1 to {MAX_BATCH_MESSAGES} messages. Send one message at a time."
        )),
        ScanError::Syntax(problem) => RpcError::new(code::PARSE_ERROR, format!("Not valid JSON: {problem}")),
        ScanError::Shape(problem) => RpcError::invalid_request(format!("Not a JSON-RPC message: {problem}")),
    }
}

#[derive(Default)]
struct Envelope {
    is_version_two: Option<bool>,
    id: Option<Json>,
    method: Option<Cow<'static, str>>,
    params: Option<Object>,
    result: Option<Object>,
    error: Option<Object>,
}

impl Envelope {
    fn read(&mut self, json: &mut Scanner) -> Result<(), ScanError> {
        json.members(|key, json| {
            let is_repeated = match &*key {
                "jsonrpc" => self.is_version_two.replace(json.name()? == "2.0").is_some(),
                "id" => self.id.replace(json.value()?).is_some(),
                "method" => self.method.replace(json.name()?).is_some(),
                "params" => self.params.replace(json.object()?).is_some(),
                "result" => self.result.replace(json.object()?).is_some(),
                "error" => self.error.replace(json.object()?).is_some(),
                _ => json.value().map(|_| false)?,
            };
            if is_repeated { Err(ScanError::Shape(format!("`{key}` stands twice"))) } else { Ok(()) }
        })
    }

    fn into_message(self) -> Result<Message, Malformed> {
        let params = self.params.unwrap_or_default();
        let error = self.error.filter(|error| !error.is_empty());
        let (id, problem) = match (self.id, self.method, self.result, error) {
            (id, Some(_), ..) if self.is_version_two != Some(true) => (id, "`jsonrpc` must be \"2.0\"."),
            (Some(id), Some(method), ..) if is_id(&id) => return Ok(Message::Request { id, method, params }),
            (Some(_), Some(_), ..) => (None, "`id` must be a string or a number."),
            (None, Some(method), ..) => return Ok(Message::Notification { method, params }),
            (id, None, _, Some(error)) => {
                return Ok(Message::Response { id: id.unwrap_or(Json::NULL), outcome: Err(RpcError(error)) });
            }
            (Some(id), None, Some(result), None) => return Ok(Message::Response { id, outcome: Ok(result) }),
            (id, ..) => (id, "A message needs a `method`, or an `id` with a `result` or an `error`."),
        };
        Err(Malformed { id: id.filter(is_id), error: RpcError::invalid_request(problem) })
    }
}
