//! Parses the command lines of the package runners, `npx` and `uvx`. An entry with an unknown option stays a
//! command.

use serde::{Deserialize, Serialize};
use yard_config::{Package, Registry, check_bin};

/// The package that a runner is asked to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RunSpec {
    pub registry: Registry,
    pub name: String,
    pub spec: String,
}

impl RunSpec {
    pub fn asks_for_latest(&self) -> bool {
        self.spec.ends_with("@latest")
    }

    /// Whether the runner looks for a new release at each launch. `npx` does for a bare name too.
    pub fn updates_at_launch(&self) -> bool {
        self.asks_for_latest() || (self.registry == Registry::Npm && self.spec == self.name)
    }
}

/// Returns the package, and the remaining words, which are its arguments.
pub(super) fn read<'a>(program: &str, words: &'a [&'a str]) -> Option<(RunSpec, Package, &'a [&'a str])> {
    let (registry, mut rest) = match (program, words) {
        ("npx", rest) | ("npm", ["exec" | "x", rest @ ..]) => (Registry::Npm, rest),
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) => (Registry::Pypi, rest),
        _ => return None,
    };
    let (harmless, naming): (&[&str], &[&str]) = match registry {
        Registry::Npm => (&["-y", "--yes", "-q", "--quiet", "-s", "--silent", "--"], &["-p", "--package"]),
        Registry::Pypi => (&["-q", "--quiet", "--no-progress", "--isolated", "--"], &["--from"]),
    };
    let mut named = None;
    let target = loop {
        let word = *rest.split_off_first()?;
        match word.split_once('=') {
            _ if harmless.contains(&word) => {}
            _ if naming.contains(&word) && named.is_none() => named = Some(*rest.split_off_first()?),
            Some((option, spec)) if naming.contains(&option) && named.is_none() => named = Some(spec),
            _ if word.starts_with('-') => return None,
            _ => break word,
        }
    };
    // `npm exec` reads options on either side of the package, up to a `--`.
    if program == "npm" && !words[..words.len() - rest.len()].contains(&"--") {
        rest = rest.strip_prefix(&["--"]).or(rest.is_empty().then_some(rest))?;
    }
    let spec = named.unwrap_or(target);
    let mut package = Package::from_spec(registry, spec).ok()?;
    if named.is_some() && target != package.name {
        // An interpreter or a path is not one of the package's programs.
        if ["node", "python", "python3"].contains(&target) || check_bin(target).is_err() {
            return None;
        }
        package.bin = Some(target.into());
    }
    Some((RunSpec { registry, name: package.name.clone(), spec: spec.into() }, package, rest))
}
