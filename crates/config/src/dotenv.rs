//! The `.env` beside the server file.
//!
//! Values are taken as written. The dotenv crates substitute `$NAME` from the process's environment, which
//! silently changes a password that holds a `$`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::text::{self, is_blank_or_comment};

pub(crate) struct Assignment {
    pub name: String,
    pub value: String,
    /// The span of the assignment's lines, including the last line ending.
    pub bytes: Range<usize>,
}

pub fn dotenv_path(server_file: &Path) -> PathBuf {
    server_file.with_file_name(".env")
}

/// Loads the `.env` beside `server_file`. A missing file has no variables, and the last assignment to a name wins.
pub fn load_dotenv(server_file: &Path) -> Result<BTreeMap<String, String>, Error> {
    let path = dotenv_path(server_file);
    // A Python project's virtualenv often has this name.
    if path.is_dir() {
        return Ok(BTreeMap::new());
    }
    let text = text::read_if_present(&path)?.unwrap_or_default();
    let assignments = assignments(&text).map_err(|error| error.in_file(&path))?;
    Ok(assignments.into_iter().map(|assignment| (assignment.name, assignment.value)).collect())
}

/// Like [`load_dotenv`], but gives up after 5 seconds, so that a command does not hang on a named pipe that nothing
/// writes to.
pub fn load_dotenv_with_timeout(server_file: &Path) -> Result<BTreeMap<String, String>, Error> {
    let ((sender, loaded), path) = (std::sync::mpsc::sync_channel(1), dotenv_path(server_file));
    let read = path.clone();
    std::thread::spawn(move || sender.send(load_dotenv(&read)));
    loaded.recv_timeout(std::time::Duration::from_secs(5)).unwrap_or_else(|_| {
        Err(Error::new("gave nothing within 5 seconds. If it is a named pipe, unlock or start its program")
            .in_file(&path))
    })
}

/// Like [`load_dotenv`], but a named pipe counts as empty and is not read, because it cannot be edited.
pub fn load_editable_dotenv(server_file: &Path) -> Result<BTreeMap<String, String>, Error> {
    if text::is_pipe(&dotenv_path(server_file)) { Ok(BTreeMap::new()) } else { load_dotenv(server_file) }
}

/// Reads lines in the syntax of `.env` as the templates of an entry's `env`, in which `${VAR}` may expand.
pub fn parse_env_lines(text: &str) -> Result<Vec<(String, String)>, Error> {
    Ok(read_assignments(text, true)?.into_iter().map(|it| (it.name, it.value)).collect())
}

/// The line from which [`parse_env_lines`] reads this template.
pub fn env_line(name: &str, template: &str) -> String {
    let line = format!("{name}={template}");
    if parse_env_lines(&line).is_ok_and(|read| read == [(name.into(), template.into())]) {
        return line;
    }
    let escaped =
        template.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('\r', r"\r");
    format!("{name}=\"{escaped}\"")
}

pub(crate) fn assignments(text: &str) -> Result<Vec<Assignment>, Error> {
    read_assignments(text, false)
}

fn read_assignments(text: &str, as_templates: bool) -> Result<Vec<Assignment>, Error> {
    if !text.contains('\n') && text.trim_end().contains('\r') {
        return Err(Error::at(1, "its lines end in CR alone. Save the file with LF or CRLF line ends"));
    }
    let mut found = Vec::new();
    let mut rest = text::without_bom(text);
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let (line, after) = split_line(rest);
        if is_blank_or_comment(line) {
            rest = after;
            continue;
        }
        let refuse = |problem| Error::at(1 + text[..start].matches('\n').count(), problem);
        let (left, _) = line.split_once('=').ok_or_else(|| refuse("expected NAME=value"))?;
        let name = left.trim().strip_prefix("export ").unwrap_or(left).trim();
        if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it)) {
            return Err(refuse("expected NAME=value, with a name of letters, digits and `_`"));
        }
        let (value, after) = value(&rest[left.len() + 1..], as_templates).map_err(refuse)?;
        rest = after;
        found.push(Assignment { name: name.into(), value, bytes: start..text.len() - rest.len() });
    }
    Ok(found)
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// Parses the value at the start of `text`. Returns it with the text after its last line.
fn value(text: &str, as_template: bool) -> Result<(String, &str), &'static str> {
    const REFERENCE: &str = "variables do not expand in this file. Write the value out, \
                             or put it in single quotes if the ${ is part of it";
    let mut chars = text.trim_start_matches([' ', '\t']).chars();
    let Some(quote @ ('\'' | '"')) = chars.next() else {
        let (line, rest) = split_line(text);
        let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
        let value = line[..comment.unwrap_or(line.len())].trim();
        return if value.contains("${") && !as_template { Err(REFERENCE) } else { Ok((value.into(), rest)) };
    };
    let mut value = String::new();
    loop {
        match chars.next().ok_or("the quote is never closed")? {
            ch if ch == quote => break,
            '\r' if chars.as_str().starts_with('\n') => {}
            '$' if chars.as_str().starts_with('{') => match (quote, as_template) {
                ('"', false) => return Err(REFERENCE),
                ('\'', true) => value.push_str("$$"),
                _ => value.push('$'),
            },
            '\\' if quote == '"' => match chars.next() {
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('$') if as_template && chars.as_str().starts_with('{') => value.push_str("$$"),
                Some(escaped @ ('"' | '\\' | '$' | '`')) => value.push(escaped),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            ch => value.push(ch),
        }
    }
    match split_line(chars.as_str()) {
        (tail, rest) if is_blank_or_comment(tail) => Ok((value, rest)),
        _ => Err("text follows the closing quote. Put the whole value in one pair of quotes"),
    }
}
