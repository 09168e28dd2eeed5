//! JSON with comments and trailing commas.

use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstInputValue, CstObjectProp, CstRootNode};
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, parse_to_ast};
use serde_json::Value;

use super::{JsonObject, is_launch_key, line_ending, line_start};
use crate::Error;

pub fn parse(text: &str) -> Result<Value, Error> {
    let parsed = parse_to_ast(text, &Default::default(), &options()).map_err(|error| {
        let (line, cause) = (error.line_display(), error.kind());
        Error(format!("line {line}: not valid JSON: {cause}. Check the commas, quotes and brackets there"))
    })?;
    Ok(parsed.value.map_or(JsonObject::new().into(), Value::from))
}

pub fn set_launch(text: &str, keys: &[String], launch: &JsonObject) -> Option<String> {
    let root = CstRootNode::parse(text, &options()).ok()?;
    let top = root.object_value_or_create()?;
    let entry = keys.iter().try_fold(top, |inner, key| inner.object_value_or_create(key))?;
    let name =
        |member: &CstObjectProp| member.name().and_then(|it| it.decoded_value().ok()).unwrap_or_default();
    let mut next = entry.properties().iter().position(|it| is_launch_key(&name(it))).unwrap_or(0);
    for (key, value) in launch {
        match entry.get(key) {
            Some(member) => member.set_value(input(value)),
            None => drop(entry.insert(next, key, input(value))),
        }
        next = 1 + entry.properties().iter().position(|member| name(member) == *key)?;
    }
    for member in entry.properties() {
        if is_launch_key(&name(&member)) && !launch.contains_key(&name(&member)) {
            member.remove();
        }
    }
    with_comments_of(text, root.to_string(), keys)
}

/// Restores the comments that were lost with replaced values, at the top of the entry.
fn with_comments_of(old: &str, mut new: String, keys: &[String]) -> Option<String> {
    let mut lost = comments(old);
    for kept in comments(&new) {
        lost.iter().position(|comment| *comment == kept).map(|index| lost.remove(index));
    }
    let root = parse_to_ast(&new, &Default::default(), &options()).ok()?.value?;
    let entry = keys.iter().try_fold(root.as_object()?, |inner, key| inner.get_object(key))?;
    let first = entry.properties.first()?.name.start();
    let indent: String =
        new[line_start(&new, first)..].chars().take_while(|it| " \t".contains(*it)).collect();
    let ending = line_ending(old);
    new.insert_str(first, &lost.iter().map(|it| format!("{it}{ending}{indent}")).collect::<String>());
    Some(new)
}

fn comments(text: &str) -> Vec<String> {
    let (mut scanner, mut found) = (Scanner::new(text, &Default::default()), Vec::new());
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            found.push(text[scanner.token_start()..scanner.token_end()].trim_end().to_owned());
        }
    }
    found
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

fn options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}
