//! TOML, changed line by line: printing a whole document again would alter its line endings and order.

use std::ops::Range;

use serde_json::Value as Json;
use toml_edit::{Document, Item, Key, TableLike, Value};
use toml_parser::lexer::TokenKind;

use super::{JsonObject, is_launch_key, line_ending, line_start};
use crate::Error;

pub fn parse(text: &str) -> Result<Json, Error> {
    let document = Document::parse(text).map_err(|error| {
        let line =
            1 + text.bytes().take(error.span().unwrap_or_default().start).filter(|it| *it == b'\n').count();
        Error(format!("line {line}: not valid TOML: {}. Correct that line", error.message().trim_end()))
    })?;
    Ok(table_json(document.as_table()))
}

/// Renders the table `[keys]` with its members.
pub fn table(keys: &[String], members: &JsonObject, ending: &str) -> String {
    let keys: Vec<_> = keys.iter().map(|key| Key::new(key).to_string()).collect();
    format!("[{}]{ending}{}", keys.join("."), lines(members, "", ending))
}

pub fn set_launch(text: &str, keys: &[String], launch: &JsonObject) -> Option<String> {
    let (document, ending) = (Document::parse(text).ok()?, line_ending(text));
    let Some(item) = keys.iter().try_fold(document.as_item(), |inner, key| inner.get(key)) else {
        let gap = ending
            .repeat(usize::from(!text.is_empty()) + usize::from(line_start(text, text.len()) < text.len()));
        return Some(format!("{text}{gap}{}", table(keys, launch, ending)));
    };
    let entry = item.as_table_like()?;
    if item.is_inline_table() {
        let mut members = launch.clone();
        members.extend(
            entry.iter().filter(|(key, _)| !is_launch_key(key)).map(|(key, it)| (key.into(), json(it))),
        );
        let (span, inline) = (item.span()?, value(&members.into()).to_string());
        let line = line_start(text, span.start);
        let comments = comments(&text[span.clone()], ending);
        return Some(
            [&text[..line], &comments, &text[line..span.start], &inline, &text[span.end..]].concat(),
        );
    }

    // The new lines replace the line of `command` or `url`, and copy its prefix, which may be dotted keys.
    let anchor = ["command", "url"].into_iter().find_map(|key| entry.key(key))?.span()?.start;
    let anchor_line = line_start(text, anchor);
    let mut cuts = Vec::new();
    entry
        .iter()
        .filter(|(key, _)| is_launch_key(key))
        .try_for_each(|(_, it)| collect_lines(text, it, &mut cuts))?;
    cuts.sort_by_key(|cut| cut.start);
    let mut edited = text.to_owned();
    for cut in cuts.into_iter().rev() {
        let mut new = comments(&text[cut.clone()], ending);
        if cut.start == anchor_line {
            new += &lines(launch, &text[anchor_line..anchor], ending);
        }
        edited.replace_range(cut, &new);
    }
    Some(edited)
}

/// The whole lines that define `item`.
fn collect_lines(text: &str, item: &Item, found: &mut Vec<Range<usize>>) -> Option<()> {
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1);
    let Some(table) = item.as_table() else {
        let span = item.span()?;
        found.push(line_start(text, span.start)..line_end(span.end));
        return Some(());
    };
    if !table.is_dotted() && !table.is_implicit() {
        let header = line_start(text, table.span()?.start);
        let above = line_start(text, header.saturating_sub(1));
        found.push(if text[above..header].trim().is_empty() { above } else { header }..line_end(header));
    }
    table.iter().try_for_each(|(_, inner)| collect_lines(text, inner, found))
}

/// The comments in `text`, each on a line of its own.
fn comments(text: &str, ending: &str) -> String {
    let tokens = toml_parser::Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    tokens.map(|token| format!("{}{ending}", &text[token.span().start()..token.span().end()])).collect()
}

fn lines(members: &JsonObject, start: &str, ending: &str) -> String {
    members.iter().map(|(key, it)| format!("{start}{} = {}{ending}", Key::new(key), value(it))).collect()
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => "".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Value::from)
        }
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(members) => members.iter().map(|(key, it)| (key, value(it))).collect(),
    }
}

fn json(item: &Item) -> Json {
    match item {
        Item::None => Json::Null,
        Item::Value(value) => value_json(value),
        Item::Table(table) => table_json(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_json(table)).collect(),
    }
}

fn table_json(table: &dyn TableLike) -> Json {
    table.iter().map(|(key, item)| (key, json(item))).collect()
}

fn value_json(value: &Value) -> Json {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(items) => items.iter().map(value_json).collect(),
        Value::InlineTable(table) => table_json(table),
    }
}
