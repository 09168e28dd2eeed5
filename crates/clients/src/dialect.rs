//! Each client's way of writing a variable.

use yard_config::{Template, WORKSPACE_FOLDER, is_variable_name, user_secret};

use crate::Error;
use crate::naming::upper_snake_case;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Literal,
    /// `${NAME}` and `${NAME:-default}`.
    Braces,
    /// Like `Braces`, and also `$NAME`.
    Shell,
    /// Reads like `Shell`, but writes braces, because VS Code reads the same file.
    Copilot,
    /// `${env:NAME}`, `${workspaceFolder}` and similar.
    Editor,
    /// `{env:NAME}`.
    OpenCode,
    /// Any of the forms with braces, since a README does not say which client it is for.
    Pasted,
}

impl Dialect {
    /// Rewrites the variables in `text` in the server file's syntax.
    pub fn translate(self, text: &str) -> Result<String, Error> {
        let (mut written, mut literal, mut rest) = (String::new(), String::new(), text);
        while let Some(ch) = rest.chars().next() {
            let Some((translated, length)) = self.reference(rest)? else {
                literal.push(ch);
                rest = &rest[ch.len_utf8()..];
                continue;
            };
            if literal.ends_with('$') {
                return Err(Error::new(
                    "a `$` stands just before a variable, which the server file cannot write",
                ));
            }
            written.extend([Template::escape(&std::mem::take(&mut literal)), translated]);
            rest = &rest[length..];
        }
        Ok(written + &Template::escape(&literal))
    }

    /// What an entry's `env` needs so that `connect` gets the client's value of `name`.
    pub fn forward(self, name: &str) -> Option<String> {
        match self {
            Self::Editor if name == WORKSPACE_FOLDER => Some("${workspaceFolder}".into()),
            _ if name == WORKSPACE_FOLDER => None,
            Self::Editor => Some(format!("${{env:{name}}}")),
            // Gemini CLI withholds names that look secret unless the entry asks for them.
            Self::Shell => Some(format!("${name}")),
            Self::Copilot => Some(format!("${{{name}:-}}")),
            Self::OpenCode => Some(format!("{{env:{name}}}")),
            Self::Literal | Self::Braces | Self::Pasted => None,
        }
    }

    /// The translation and the length of the reference that `text` starts with.
    fn reference(self, text: &str) -> Result<Option<(String, usize)>, Error> {
        let opening = if self == Self::OpenCode || text.starts_with("{env:") { "{" } else { "${" };
        if let Some((inner, _)) = text.strip_prefix(opening).and_then(|rest| rest.split_once('}')) {
            let translated = match (self, opening) {
                (Self::OpenCode | Self::Pasted, "{") => self.prefixed(inner)?,
                (Self::Braces | Self::Shell | Self::Copilot, "${") => plain(inner),
                (Self::Editor | Self::Pasted, "${") => self.editor(inner)?,
                _ => None,
            };
            return Ok(translated.map(|it| (it, opening.len() + inner.len() + 1)));
        }
        let bare = text.strip_prefix('$').filter(|_| matches!(self, Self::Shell | Self::Copilot));
        let name =
            bare.and_then(|rest| rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next());
        Ok(name.and_then(|name| Some((plain(name)?, 1 + name.len()))))
    }

    fn editor(self, inner: &str) -> Result<Option<String>, Error> {
        Ok(match inner {
            "userHome" => plain("HOME"),
            "pathSeparator" | "/" => Some("/".into()),
            "workspaceFolder" | "workspaceRoot" if self == Self::Pasted => plain("workspace"),
            "workspaceFolder" | "workspaceRoot" => Some(format!("${{{WORKSPACE_FOLDER}:-${{workspace}}}}")),
            _ if self == Self::Pasted && plain(inner).is_some() => plain(inner),
            _ if self == Self::Pasted && inner.split(":-").next().and_then(user_secret).is_some() => {
                Some(format!("${{{}}}", Template::escape(inner)))
            }
            _ if inner.starts_with(|first: char| first.is_ascii_lowercase()) && !inner.contains(':') => {
                return Err(Error::new("it uses a variable that only the editor knows"));
            }
            _ => self.prefixed(inner)?,
        })
    }

    fn prefixed(self, inner: &str) -> Result<Option<String>, Error> {
        match inner.split_once(':') {
            Some(("env", name)) => Ok(plain(name)),
            Some(("input", id)) if self == Self::Pasted => Ok(plain(&upper_snake_case(id))),
            Some((kind @ ("input" | "file" | "command" | "config" | "workspaceFolder"), _)) => {
                Err(Error(format!("it takes a value from `{kind}:`, which only the client can read")))
            }
            _ => Ok(None),
        }
    }
}

/// Wraps `NAME` or `NAME:-default` in `${…}`, if the name is valid.
fn plain(inner: &str) -> Option<String> {
    let name = inner.split_once(":-").map_or(inner, |(name, _)| name);
    is_variable_name(name).then(|| format!("${{{}}}", Template::escape(inner)))
}
