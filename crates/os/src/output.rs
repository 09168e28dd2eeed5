//! Reading what another program has printed.

use std::borrow::Cow;

/// Without colours and other escape sequences, which are meant for a terminal.
pub fn without_escapes(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') { anstream::adapter::strip_str(line).to_string().into() } else { line.into() }
}

/// Whether the line names an error as Node, Python and most other programs do: `TypeError: …`, `Error [CODE]: …`.
pub fn is_error_line(line: &str) -> bool {
    let Some((head, _)) = line.trim_start().split_once(": ") else { return false };
    let name = head.split_once(" [").map_or(head, |(name, _)| name).to_lowercase();
    name.chars().all(|it| it.is_alphanumeric() || "._".contains(it))
        && ["error", "exception", "fatal", "panic"].iter().any(|ending| name.ends_with(ending))
}

#[test]
fn an_error_line_is_told_from_the_code_and_the_trace_around_it() {
    let errors = ["Error: boom", "Error [ERR_MODULE_NOT_FOUND]: no x", "sqlite3.OperationalError: locked"];
    assert_eq!(errors.map(is_error_line), [true; 3]);
    let others =
        ["throw new Error('a: b')", "    at Error.x (node:fs:1)", "  code: 'EIO'", "Node.js v26.1.0"];
    assert_eq!(others.map(is_error_line), [false; 4]);
}
