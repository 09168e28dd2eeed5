//! All output of the commands. Control characters are escaped, so text from servers cannot steer the terminal.

use std::io::{self, IsTerminal, Write};

use comfy_table::Table;
use serde::Serialize;

/// Escapes control characters, except line ends and tabs, and those that reorder text.
pub fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match reorders || (character.is_control() && !matches!(character, '\n' | '\t')) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// Prints to stdout. The program exits quietly if the reader has gone, as `head` does.
pub fn print_line(text: impl AsRef<str>) {
    write(&escape_controls(text.as_ref()));
}

fn write(text: &str) {
    match writeln!(io::stdout(), "{text}") {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            print_stderr(format!("error: cannot write the output: {error}"));
            std::process::exit(1);
        }
    }
}

/// Prints to stderr, for messages that should stay out of a pipe.
pub fn print_stderr(text: impl AsRef<str>) {
    _ = writeln!(io::stderr(), "{}", escape_controls(text.as_ref()));
}

/// Asks on stderr. Anything but a yes, the end of input included, is a no.
pub fn confirm(question: &str) -> bool {
    _ = write!(io::stderr(), "{} [y/N] ", escape_controls(question));
    let mut answer = String::new();
    _ = io::stdin().read_line(&mut answer);
    // A terminal has echoed the line's end.
    if !(io::stdin().is_terminal() && answer.ends_with('\n')) {
        print_stderr("");
    }
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

pub fn print_json(value: &impl Serialize) {
    write(&serde_json::to_string_pretty(value).expect("plain data"));
}

/// Aligned columns, with no borders.
pub fn print_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| escape_controls(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    write(&table.trim_fmt());
}

/// The first line of `text`, truncated to `max_chars`.
pub fn first_line(text: &str, max_chars: usize) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    match line.chars().count() > max_chars {
        true => line.chars().take(max_chars - 1).chain(['…']).collect(),
        false => line.into(),
    }
}
