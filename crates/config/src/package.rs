//! Packages, checked so that an installer can never take a name or version for a path, URL, range or flag.

use serde::{Deserialize, Serialize};

use crate::Invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    Npm,
    Pypi,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub registry: Registry,
    /// A PyPI name may end in `[extras]`.
    pub name: String,
    pub version: Option<String>,
    pub bin: Option<String>,
    pub allow_scripts: bool,
}

impl Package {
    /// Reads `NAME`, `NAME@VERSION` or, for PyPI, `NAME==VERSION`. `latest` is the same as no version.
    pub fn from_spec(registry: Registry, spec: &str) -> Result<Self, Invalid> {
        let pinned = spec.split_once("==").filter(|_| registry == Registry::Pypi);
        let (name, version) = match pinned.or(spec.rsplit_once('@').filter(|(name, _)| !name.is_empty())) {
            Some((name, "latest")) => (name, None),
            Some((name, version)) => (name, Some(version)),
            None => (spec, None),
        };
        registry.check_name(name)?;
        version.map(|version| registry.check_version(version)).transpose()?;
        let version = version.map(String::from);
        Ok(Self { registry, name: name.into(), version, bin: None, allow_scripts: false })
    }
}

impl Registry {
    pub fn check_name(self, name: &str) -> Result<(), Invalid> {
        let archives = [".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".zip", ".whl"];
        let is_archive = archives.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending));
        let is_name = match self {
            Self::Npm => match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
                Some((scope, name)) => is_word(scope.trim_start_matches('_'), "._-") && is_word(name, "._-"),
                None => is_word(name, "._-"),
            },
            Self::Pypi => match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
                Some((name, extras)) => {
                    self.check_name(name).is_ok() && extras.split(',').all(|extra| is_word(extra, "._-"))
                }
                None => is_word(name, "._-"),
            },
        };
        if is_name && !is_archive && name.len() <= 214 {
            return Ok(());
        }
        Err("not a package name. Give the name alone, with an exact version under `version`. \
             For a path, an archive or a git URL, use `command`"
            .into())
    }

    pub fn check_version(self, version: &str) -> Result<(), Invalid> {
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let exact = match self {
            Self::Npm => {
                let release: Vec<_> =
                    version.split(['-', '+']).take(1).flat_map(|it| it.split('.')).collect();
                is_word(version, ".+-") && release.len() == 3 && release.into_iter().all(is_number)
            }
            Self::Pypi => {
                is_word(version, ".+-_!") && version.starts_with(|first: char| first.is_ascii_digit())
            }
        };
        if exact && version.len() <= 128 && self.check_name(&version.replace(['+', '!'], ".")).is_ok() {
            return Ok(());
        }
        Err("not an exact version, such as 1.2.3. Leave the version out to get the latest".into())
    }
}

pub fn check_bin(bin: &str) -> Result<(), Invalid> {
    match is_word(bin.trim_start_matches('_'), "._-+") {
        true => Ok(()),
        false => {
            Err("not the name of one of the package's programs. Give it without a path or arguments".into())
        }
    }
}

/// Returns true if `text` is a letter or digit, followed by letters, digits or characters of `others`.
fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|ch| ch.is_ascii_alphanumeric() || others.contains(ch))
}
