//! YAML as a tree that keeps each scalar's text (`1.10` stays `1.10`) and each node's place in the file.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput, StructureStyle};

use crate::Error;
use crate::error::IMPORT_INSTEAD;

const MAX_DEPTH: usize = 32;
/// Limits the document's size with its aliases expanded, which guards against a "billion laughs" file.
const MAX_EXPANDED_BYTES: usize = 64 << 20;
const BYTES_PER_NODE: usize = 32;

pub struct Node {
    pub line: usize,
    /// The node's span in the text. Its end is exact only for scalars, and for lists and maps in brackets.
    pub bytes: Range<usize>,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    /// Nothing is written, as after the colon of `env:`.
    Empty,
    Scalar {
        text: Rc<str>,
        plain: bool,
    },
    List(Rc<[Node]>),
    Map {
        pairs: Rc<[(Node, Node)]>,
        in_braces: bool,
    },
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        match &self.value {
            Value::List(items) => items.is_empty(),
            Value::Map { pairs, .. } => pairs.is_empty(),
            _ => self.is_null(),
        }
    }

    pub fn is_null(&self) -> bool {
        match &self.value {
            Value::Scalar { text, plain } => *plain && matches!(&**text, "~" | "null" | "Null" | "NULL"),
            value => matches!(value, Value::Empty),
        }
    }
}

/// Parses `text` and passes its root to `reader`. If either fails and the text has a non-ASCII space where YAML
/// needs a plain one, the error names that space as the cause.
pub fn read<T>(text: &str, reader: impl FnOnce(&Node) -> Result<T, Error>) -> Result<T, Error> {
    parse(text).and_then(|root| reader(&root)).map_err(|error| non_ascii_space_error(text).unwrap_or(error))
}

/// Finds a no-break or similar space in indentation or after a colon. Text copied from a web page often has them.
fn non_ascii_space_error(text: &str) -> Option<Error> {
    text.lines().zip(1..).find_map(|(line, number)| {
        let content = line.trim_start_matches(|it: char| it.is_whitespace() || it == '-');
        let after_key =
            content.split_once(':').filter(|_| !content.starts_with(['#', '"', '\''])).unwrap_or_default().1;
        let mut gaps = line[..line.len() - content.len()].chars().chain(after_key.chars().take(1));
        let space = gaps.find(|it| it.is_whitespace() && !it.is_ascii())?;
        let kind =
            if matches!(space, '\u{a0}' | '\u{202f}') { "a no-break space" } else { "an unusual space" };
        let code = u32::from(space);
        Some(Error::at(
            number,
            format!("has {kind} (U+{code:04X}), which YAML reads as text. Replace each with a plain space"),
        ))
    })
}

pub fn parse(text: &str) -> Result<Node, Error> {
    if text.contains('\0') {
        return Err(Error::new("contains NUL bytes. Save the file with the UTF-8 encoding"));
    }
    let mut tree =
        Builder { text, events: Parser::new_from_str(text), anchors: HashMap::new(), expanded_bytes: 0 };
    let mut root = Node { line: 1, bytes: text.len()..text.len(), value: Value::Empty };
    loop {
        match tree.next()?.0 {
            Event::StreamEnd { .. } => return Ok(root),
            Event::DocumentStart { .. } => match tree.node(0)?.filter(|node| !node.is_null()) {
                Some(node) if root.is_null() => root = node,
                Some(node) => return Err(Error::at(node.line, "a second YAML document. Remove the `---`")),
                None => {}
            },
            _ => {}
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Value, usize)>,
    expanded_bytes: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Error> {
        let event = self.events.next().ok_or_else(|| Error::new("the file ends too early"))?;
        event.map_err(|error| explain(&error, self.text))
    }

    fn node(&mut self, depth: usize) -> Result<Option<Node>, Error> {
        Ok(self.node_or_end(depth)?.ok())
    }

    /// The next node, or else the offset at which the enclosing list or map ends.
    fn node_or_end(&mut self, depth: usize) -> Result<Result<Node, usize>, Error> {
        let (event, span) = self.next()?;
        let (line, mut bytes) = (span.start.line(), span.byte_range().unwrap_or_default());
        if depth > MAX_DEPTH || self.expanded_bytes > MAX_EXPANDED_BYTES {
            return Err(Error::at(line, "nested too deeply, or repeated too often through aliases"));
        }
        let bytes_before = self.expanded_bytes;
        self.expanded_bytes += BYTES_PER_NODE;
        let (value, anchor) = match event {
            Event::Scalar { tag: Some(tag), .. } if !tag.is_yaml_core_schema() => {
                return Err(Error::at(line, "YAML reads a leading `!` as a tag. Put the value in quotes"));
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                self.expanded_bytes += value.len();
                let value = match style {
                    ScalarStyle::Plain { implicit: true, .. } => Value::Empty,
                    _ => Value::Scalar {
                        text: value.into(),
                        plain: matches!(style, ScalarStyle::Plain { .. }),
                    },
                };
                (value, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                (Value::List(self.children(depth, &mut bytes.end)?.into()), anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                let mut children = self.children(depth, &mut bytes.end)?.into_iter();
                let pairs = std::iter::from_fn(|| children.next().zip(children.next())).collect();
                (Value::Map { pairs, in_braces: style == StructureStyle::Flow }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let circular = || Error::at(line, "an alias inside the value that it stands for");
                let (value, expanded_bytes) = self.anchors.get(&anchor_id).ok_or_else(circular)?;
                self.expanded_bytes += expanded_bytes;
                (value.clone(), 0)
            }
            _ => return Ok(Err(bytes.end)),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.expanded_bytes - bytes_before));
        }
        Ok(Ok(Node { line, bytes, value }))
    }

    fn children(&mut self, depth: usize, end: &mut usize) -> Result<Vec<Node>, Error> {
        let mut children = Vec::new();
        *end = loop {
            match self.node_or_end(depth + 1)? {
                Ok(child) => children.push(child),
                Err(end) => break end,
            }
        };
        Ok(children)
    }
}

/// Guesses the fix from the faulty line, which is never shown because it may hold a secret.
fn explain(error: &ScanError, text: &str) -> Error {
    let number = error.marker().line();
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    let indentation = &line[..line.len() - line.trim_start().len()];
    let starts_a_value =
        |start: &str| [" ", "[", ","].iter().any(|before| line.contains(&format!("{before}{start}")));
    let fix = if error.info().to_string().contains("found a tab") || indentation.contains('\t') {
        "Indent with spaces, not tabs"
    } else if text.contains("\"mcpServers\"") {
        IMPORT_INSTEAD
    } else if starts_a_value("${") {
        "Inside [ ] or { }, put a value with ${…} in quotes"
    } else if ["@", "*", "`", "%"].into_iter().any(starts_a_value) {
        "Put a value that starts with @, *, ` or % in quotes"
    } else if line.contains('\\') {
        "Put a value with backslashes in single quotes"
    } else {
        "Check the indentation, brackets and quotes here and on the line above"
    };
    Error::at(number, format!("not valid YAML: {}. {fix}", error.info()))
}
