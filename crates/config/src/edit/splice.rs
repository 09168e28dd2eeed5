//! Changes to one key of a YAML text, which leave every other byte alone.

use std::ops::Range;

use serde_json::{Value as Json, json};

use super::render;
use crate::Error;
use crate::text::is_blank_or_comment;
use crate::yaml::{self, Node, Value};

/// A new value. `json` is used inside a map in braces, and `lines` inside an indented one.
pub struct Content<'a> {
    pub json: &'a Json,
    /// The YAML to put under the key. If it is `None`, `json` is rendered instead.
    pub lines: Option<&'a str>,
}

/// Sets the value at `path`, creating the maps on the way to it. `None` removes the key.
pub fn set(text: &str, path: &[&str], content: Option<&Content>) -> Result<String, Error> {
    let root = yaml::parse(text)?;
    let (map, path) = descend(text, &root, path);
    let (bytes, new) = match &map.value {
        Value::Map { pairs, in_braces: true } => in_braces(map, pairs, path, content),
        Value::Map { pairs, .. } => in_block(text, pairs, path, content),
        _ => (text.len()..text.len(), content.map(|content| lines_for(path, content)).unwrap_or_default()),
    };
    let before = &text[..bytes.start];
    let missing_newline = bytes.start == text.len() && !before.is_empty() && !before.ends_with('\n');
    let new = format!("{}{new}", if missing_newline { "\n" } else { "" }).replace('\n', line_ending(text));
    Ok([before, &new, &text[bytes.end..]].concat())
}

/// The text under the key at `path`, without its indentation.
pub fn get(text: &str, path: &[&str]) -> Result<Option<String>, Error> {
    let root = yaml::parse(text)?;
    let (Node { value: Value::Map { pairs, in_braces }, .. }, [name]) = descend(text, &root, path) else {
        return Ok(None);
    };
    let Some((key, value)) = find(pairs, name).map(|index| &pairs[index]) else { return Ok(None) };
    let end = if *in_braces { value.bytes.end } else { block_end(text, key, value) };
    let start =
        if *in_braces || value.line == key.line { value.bytes.start } else { line_end(text, key.bytes.end) };
    let lines = || text[start..end].lines();
    let margin = lines().filter(|line| !is_blank_or_comment(line)).map(indentation).min().unwrap_or(0);
    Ok(Some(lines().map(|line| format!("{}\n", &line[margin.min(indentation(line))..])).collect()))
}

/// The node at `path`, if it is written there rather than inherited through `<<` or an alias.
pub fn written_at<'n>(text: &str, root: &'n Node, path: &[&str]) -> Option<&'n Node> {
    let (Node { value: Value::Map { pairs, .. }, .. }, [name]) = descend(text, root, path) else {
        return None;
    };
    find(pairs, name).map(|index| &pairs[index].1)
}

pub fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// The innermost map that is written out along `path`, and the keys that remain from there.
fn descend<'n, 'p>(text: &str, node: &'n Node, path: &'p [&'p str]) -> (&'n Node, &'p [&'p str]) {
    if let (Value::Map { pairs, .. }, [key, rest @ ..]) = (&node.value, path)
        && !rest.is_empty()
        && let Some((_, inner)) = find(pairs, key).map(|index| &pairs[index])
        && matches!(&inner.value, Value::Map { pairs, .. } if !pairs.is_empty())
        && !text[inner.bytes.start..].starts_with('*')
    {
        return descend(text, inner, rest);
    }
    (node, path)
}

fn find(pairs: &[(Node, Node)], name: &str) -> Option<usize> {
    pairs.iter().position(|(key, _)| key.text() == Some(name))
}

fn nested(path: &[&str], json: &Json) -> Json {
    path.iter().rfold(json.clone(), |inner, &key| json!({ key: inner }))
}

fn lines_for(path: &[&str], content: &Content) -> String {
    match content.lines {
        Some(lines) => path.iter().rfold(lines.into(), |inner: String, key| render::under(key, &inner)),
        None => render::block(path[0], &nested(&path[1..], content.json)),
    }
}

/// New values are written as JSON, so that a file which is JSON stays so.
fn in_braces(
    map: &Node,
    pairs: &[(Node, Node)],
    path: &[&str],
    content: Option<&Content>,
) -> (Range<usize>, String) {
    let value = content.map(|content| nested(&path[1..], content.json).to_string());
    let pair = |value| format!("{}: {value}", Json::from(path[0]));
    let inside = map.bytes.start + 1;
    let span = |index: usize| pairs[index].0.bytes.start..pairs[index].1.bytes.end;
    match (find(pairs, path[0]), value) {
        (Some(index), Some(value)) => (span(index), pair(value)),
        (None, Some(value)) => match pairs.last() {
            Some((_, last)) => (last.bytes.end..last.bytes.end, format!(", {}", pair(value))),
            None => (inside..inside, pair(value)),
        },
        (Some(_), None) if pairs.len() == 1 => (map.bytes.clone(), "{}".into()),
        (Some(0), None) => (span(0).start..span(1).start, String::new()),
        (Some(index), None) => (span(index - 1).end..span(index).end, String::new()),
        (None, None) => (0..0, String::new()),
    }
}

fn in_block(
    text: &str,
    pairs: &[(Node, Node)],
    path: &[&str],
    content: Option<&Content>,
) -> (Range<usize>, String) {
    let found = find(pairs, path[0]);
    let (key, value) = &pairs[found.unwrap_or(pairs.len() - 1)];
    let start = text[..key.bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
    let end = block_end(text, key, value);
    let Some(content) = content else {
        return (if found.is_some() { start..end } else { 0..0 }, String::new());
    };
    let new = render::indent(&lines_for(path, content), indentation(&text[start..]));
    let first_line = line_end(text, start);
    let (head, body) = new.split_at(line_end(&new, 0));
    match found {
        None => (end..end, new),
        // The remaining cases keep the comment or anchor on the key's line, where it still fits.
        Some(_) if body.is_empty() && first_line >= value.bytes.end && !value.bytes.is_empty() => {
            (value.bytes.clone(), render::inline(&nested(&path[1..], content.json)))
        }
        Some(_) if value.is_empty() && !body.is_empty() => {
            let rest = &text[if value.bytes.is_empty() { key.bytes.end } else { value.bytes.end }..end];
            let rest = rest.strip_prefix(':').unwrap_or(rest).replace("\r\n", "\n");
            (start..end, format!("{}{}\n{body}", head.trim_end(), rest.trim_end()))
        }
        Some(_) if value.line > key.line && !body.is_empty() => (first_line..end, body.into()),
        Some(_) => (start..end, new),
    }
}

/// The end of a pair's last line. Comments below it belong to it only if they are indented under its key.
fn block_end(text: &str, key: &Node, value: &Node) -> usize {
    let margin = indentation(text[..key.bytes.end].rsplit('\n').next().unwrap_or_default());
    let in_brackets = text[value.bytes.start..].starts_with(['[', '{']);
    let mut end = line_end(text, if in_brackets { value.bytes.end - 1 } else { key.bytes.end });
    let mut offset = end;
    for line in text[end..].split_inclusive('\n') {
        offset += line.len();
        let is_item = indentation(line) == margin && line.split_whitespace().next() == Some("-");
        if (indentation(line) > margin && !line.trim().is_empty()) || is_item {
            end = offset;
        } else if !is_blank_or_comment(line) {
            break;
        }
    }
    end
}

pub fn line_end(text: &str, from: usize) -> usize {
    text[from..].find('\n').map_or(text.len(), |newline| from + newline + 1)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
