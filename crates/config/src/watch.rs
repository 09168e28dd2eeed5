//! `watch`: the files whose change restarts a server.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::{Invalid, Template};

/// A path, or a folder followed by a glob. Variables expand only before the glob, so a value is never read as one.
#[derive(Clone, Debug)]
pub struct WatchPattern {
    written: String,
    /// The part before the glob.
    pub root: Template,
    glob: Option<GlobMatcher>,
}

impl WatchPattern {
    pub fn parse(written: &str) -> Result<Self, Invalid> {
        if written.trim().is_empty() || written.starts_with('!') {
            return Err(
                "expected files to watch, as in [server.py, \"src/**/*.ts\"]. Nothing can be excluded".into(),
            );
        }
        let is_wildcard = |&(at, sign): &(usize, &str)| sign != "{" || !written[..at].ends_with('$');
        let Some((first, _)) = written.match_indices(['*', '?', '[', '{']).find(is_wildcard) else {
            return Ok(Self {
                written: written.into(),
                root: Template::parse_with_home(written)?,
                glob: None,
            });
        };
        let (root, glob) = written.split_at(written[..first].rfind('/').map_or(0, |slash| slash + 1));
        if glob.contains("${") {
            return Err(
                "a variable can only name the folder before the glob, as in \"${workspace}/*.py\"".into()
            );
        }
        let glob = GlobBuilder::new(glob).literal_separator(true).build();
        let glob = glob.map_err(|error| {
            Invalid(format!("bad glob: {}. Write it as in \"src/**/*.ts\"", error.kind()))
        })?;
        Ok(Self {
            written: written.into(),
            root: Template::parse_with_home(root)?,
            glob: Some(glob.compile_matcher()),
        })
    }

    pub fn as_written(&self) -> &str {
        &self.written
    }

    /// Whether a file at this path below the root is watched. With no glob, every one is.
    pub fn matches(&self, below_root: &Path) -> bool {
        self.glob.as_ref().is_none_or(|glob| glob.is_match(below_root))
    }

    /// How many levels below the root a watched file can be.
    pub fn depth(&self) -> usize {
        let bounded = self.glob.as_ref().map(|glob| glob.glob().glob()).filter(|glob| !glob.contains("**"));
        bounded.map_or(usize::MAX, |glob| glob.split('/').count())
    }
}

impl PartialEq for WatchPattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_split_at_its_first_wildcard() {
        for (written, root, matched, unmatched) in [
            ("*.py", "", "a.py", "lib/a.py"),
            ("${workspace}/src/**/*.{js,ts}", "${workspace}/src/", "a/b/c.ts", "a.json"),
            ("~/code/tool_?/main.go", "~/code/", "tool_1/main.go", "tool_12/main.go"),
        ] {
            let pattern = WatchPattern::parse(written).unwrap();
            assert_eq!(pattern.root.as_written(), root);
            assert!(pattern.matches(matched.as_ref()) && !pattern.matches(unmatched.as_ref()), "{written}");
            assert!(pattern.depth() >= matched.split('/').count());
        }
        ["", "!*.log", "*/${NAME}", "src/[a"]
            .iter()
            .for_each(|bad| _ = WatchPattern::parse(bad).unwrap_err());
    }
}
