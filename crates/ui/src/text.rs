//! Prepares messages and descriptions for display in a page.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html, HtmlSafe};
use yard_os::output::is_error_line;

const MAX_LINE_BYTES: usize = 240;

pub trait DisplayText {
    /// HTML-escaped, with text between backticks as `<code>`.
    fn prose(&self) -> Prose<'_>;
    /// Truncated to `bytes`, with an ellipsis if anything was cut.
    fn truncated(&self, bytes: usize) -> String;
    /// The first line that is not blank, truncated.
    fn first_line(&self) -> String;
    /// Capitalized, but only if it starts with a common word, since a name must keep its case.
    fn capitalized(&self) -> String;
    /// Whether it may become a link. Other schemes, such as `javascript:`, may not.
    fn is_web_address(&self) -> bool;
    /// A one-line summary of an error, and whether that is all of it. Of a server's stderr it has the line
    /// that names the error, or else the last.
    fn summary(&self) -> (String, bool);
}

impl DisplayText for str {
    fn prose(&self) -> Prose<'_> {
        Prose(self)
    }

    fn truncated(&self, bytes: usize) -> String {
        let mark = if self.len() > bytes { "…" } else { "" };
        format!("{}{mark}", &self[..self.floor_char_boundary(bytes)])
    }

    fn first_line(&self) -> String {
        self.trim().lines().next().unwrap_or_default().truncated(MAX_LINE_BYTES)
    }

    fn capitalized(&self) -> String {
        match self.split(' ').next() {
            Some("it" | "its" | "the" | "cannot" | "switched" | "hidden" | "built-in") => {
                self[..1].to_uppercase() + &self[1..]
            }
            _ => self.into(),
        }
    }

    fn is_web_address(&self) -> bool {
        ["https://", "http://"].iter().any(|scheme| self.starts_with(scheme))
    }

    fn summary(&self) -> (String, bool) {
        let whole = self.split_whitespace().collect::<Vec<_>>().join(" ");
        match self.trim().rsplit_once('\n') {
            _ if whole.len() <= MAX_LINE_BYTES => (whole, true),
            Some((_, last)) => {
                let cause = self.lines().skip(1).filter(|line| is_error_line(line)).last().unwrap_or(last);
                (format!("{} … {}", self.first_line(), cause.first_line()), false)
            }
            None => (self.first_line(), false),
        }
    }
}

pub struct Prose<'a>(&'a str);

impl HtmlSafe for Prose<'_> {}

impl fmt::Display for Prose<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((before, after)) = rest.split_once('`') {
            Html.write_escaped_str(&mut *out, before)?;
            rest = after;
            match after.split_once('`').filter(|(code, _)| !code.is_empty() && !code.contains('\n')) {
                Some((code, after)) => {
                    out.write_str("<code>")?;
                    Html.write_escaped_str(&mut *out, code)?;
                    out.write_str("</code>")?;
                    rest = after;
                }
                None => out.write_char('`')?,
            }
        }
        Html.write_escaped_str(out, rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_adds_no_markup_but_its_own() {
        let shown = "<b> `<i>` and ` alone".prose().to_string();
        assert_eq!(shown, "&#60;b&#62; <code>&#60;i&#62;</code> and ` alone");
    }
}
