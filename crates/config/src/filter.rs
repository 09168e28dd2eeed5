//! Which tools are exposed.

use globset::{Glob, GlobBuilder, GlobSet};

use crate::Invalid;

/// A tool passes if it matches no `deny` glob, and either `allow` is empty or it matches an `allow` glob.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    allow: Globs,
    deny: Globs,
    /// Every prefix of every `allow` glob, for [`Self::may_allow`].
    allowed_prefixes: Globs,
}

#[derive(Clone, Debug, Default)]
pub struct Globs {
    written: Vec<String>,
    compiled: GlobSet,
}

impl Filter {
    pub fn new(allow: &[String], deny: &[String]) -> Result<Self, Invalid> {
        // A deny that matches nothing would let the tool run, so comma-separated lists and the clients' `mcp__`
        // names are accepted too.
        let parts = deny.iter().flat_map(|globs| split_globs(globs)).map(without_client_prefix);
        let meant: Vec<_> = parts.chain(deny.iter().cloned()).collect();
        let prefixes: Vec<_> = allow.iter().flat_map(|glob| prefixes(glob)).collect();
        Ok(Self {
            allow: Globs::new(allow)?,
            deny: Globs { written: deny.to_vec(), ..Globs::new(&meant)? },
            allowed_prefixes: Globs::new(&prefixes)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.allow().is_empty() && self.deny().is_empty()
    }

    pub fn allows(&self, name: &str) -> bool {
        self.allow().is_empty() || self.allow.matches(name)
    }

    /// Returns true if the filter could allow some name that starts with `prefix`.
    pub fn may_allow(&self, prefix: &str) -> bool {
        self.allow().is_empty() || self.allowed_prefixes.matches(prefix)
    }

    pub fn denies(&self, name: &str) -> bool {
        self.deny.matches(name)
    }

    pub fn allow(&self) -> &[String] {
        &self.allow.written
    }

    pub fn deny(&self) -> &[String] {
        &self.deny.written
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Globs {
    pub fn new(written: &[String]) -> Result<Self, Invalid> {
        let refuse = |error: globset::Error| {
            Invalid(format!("bad glob: {}. Use * for any text, as in \"delete_*\"", error.kind()))
        };
        let globs = written.iter().map(|glob| parse(glob)).collect::<Result<Vec<_>, _>>().map_err(refuse)?;
        Ok(Self { written: written.to_vec(), compiled: GlobSet::new(globs).map_err(refuse)? })
    }

    pub fn as_written(&self) -> &[String] {
        &self.written
    }

    pub fn matches(&self, name: &str) -> bool {
        !self.written.is_empty() && self.compiled.is_match(name)
    }
}

fn parse(glob: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(glob).backslash_escape(true).build()
}

/// Splits globs at commas and line breaks. `{a,b}` stays one glob.
pub fn split_globs(text: &str) -> Vec<String> {
    let (mut globs, mut glob) = (Vec::new(), String::new());
    for ch in text.chars().chain([',']) {
        match matches!(ch, ',' | '\n') && parse(&glob).is_ok() {
            true => globs.push(std::mem::take(&mut glob).trim().to_owned()),
            false => glob.push(ch),
        }
    }
    globs.extend(glob.strip_suffix(',').map(String::from));
    globs.retain(|glob| !glob.is_empty());
    globs
}

/// Clients show a tool as `mcp__ENTRY__TOOL`, where the entry is `mcpyard` or an imported server. This widens a
/// glob in that form to match the hub's own name for the tool too.
fn without_client_prefix(glob: String) -> String {
    match glob.strip_prefix("mcp__").map(|rest| rest.split_once("__").unwrap_or((rest, "*"))) {
        Some(("mcpyard", tool)) => format!("{{{glob},{tool}}}"),
        Some((server, tool)) => format!("{{{glob},{server}-{tool}}}"),
        None => glob,
    }
}

/// Returns each prefix of `glob` as a valid glob. A name can be extended to match `glob` exactly if it matches one
/// of them.
fn prefixes(glob: &str) -> impl Iterator<Item = String> {
    let closed = |prefix: &str| {
        let mut attempts =
            (0..=prefix.matches('{').count()).map(|braces| format!("{prefix}{}", "}".repeat(braces)));
        attempts.find(|attempt| parse(attempt).is_ok())
    };
    glob.char_indices().filter_map(move |(at, ch)| closed(&glob[..at + ch.len_utf8()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allow_glob_reaches_only_the_prefixes_that_it_can_complete() {
        let reached = |glob: &str| {
            let filter = Filter::new(&[glob.into()], &[]).unwrap();
            ["a-", "b-", "ab-"].into_iter().filter(|prefix| filter.may_allow(prefix)).collect::<String>()
        };
        let globs = ["a-look", "a*", "*-look", "?-x", "{a-look,b-x}", "[b]-*", "look"];
        assert_eq!(globs.map(reached), ["a-", "a-ab-", "a-b-ab-", "a-b-", "a-b-", "b-", ""]);
    }

    #[test]
    fn a_deny_is_read_as_people_write_it() {
        for glob in ["x,a-drop", "x, a-d*", "a-{x,drop}", "mcp__a__drop", "mcp__a", "mcp__mcpyard__a-*"] {
            let filter = Filter::new(&[], &[glob.into()]).unwrap();
            assert!(filter.denies("a-drop") && !filter.denies("b-look"), "{glob}");
        }
        assert!(Filter::new(&[], &["a-[x".into()]).is_err());
    }
}
