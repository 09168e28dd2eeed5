//! One version of a generated package.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Default)]
pub struct Release {
    pub(crate) is_npm: bool,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) published: Option<Timestamp>,
    pub(crate) is_yanked: bool,
    pub(crate) is_source_only: bool,
    pub(crate) requires_python: Option<String>,
    pub(crate) requires_node: Option<String>,
    pub(crate) is_deprecated: bool,
    pub(crate) install_script: Option<String>,
    pub(crate) dependencies: BTreeMap<String, String>,
    pub(crate) programs: BTreeMap<String, String>,
    pub(crate) files: BTreeMap<String, String>,
}

impl Release {
    pub fn npm(name: &str, version: &str) -> Self {
        Self { is_npm: true, ..Self::pypi(name, version) }
    }

    /// A PyPI release. Its import package has the same name, with `_` for `-`.
    pub fn pypi(name: &str, version: &str) -> Self {
        Self { name: name.into(), version: version.into(), ..Self::default() }.days_old(30)
    }

    /// Adds a program, from JavaScript or Python source. It lies at the top of the package's folder.
    pub fn program(mut self, name: &str, source: &str) -> Self {
        self.programs.insert(name.into(), source.into());
        self
    }

    /// Adds a file, by its path in the npm package or under `site-packages`.
    pub fn file(mut self, path: &str, content: &str) -> Self {
        self.files.insert(path.into(), content.into());
        self
    }

    /// `range` is in the registry's own syntax. `>=1` suits both.
    pub fn depends_on(mut self, name: &str, range: &str) -> Self {
        self.dependencies.insert(name.into(), range.into());
        self
    }

    pub fn days_old(self, days: i64) -> Self {
        Self { published: Some(Timestamp::now() - SignedDuration::from_hours(24 * days)), ..self }
    }

    /// Omits the publish time, as some mirrors do.
    pub fn undated(self) -> Self {
        Self { published: None, ..self }
    }

    /// Marks the release as yanked on PyPI. On npm, the `latest` tag skips it.
    pub fn yanked(self) -> Self {
        Self { is_yanked: true, ..self }
    }

    /// A `postinstall` shell command, for npm.
    pub fn install_script(self, command: &str) -> Self {
        Self { install_script: Some(command.into()), ..self }
    }

    /// A source distribution and no wheel, for PyPI.
    pub fn source_only(self) -> Self {
        Self { is_source_only: true, ..self }
    }

    /// Marks an npm release as deprecated.
    pub fn deprecated(self) -> Self {
        Self { is_deprecated: true, ..self }
    }

    pub fn requires_node(self, range: &str) -> Self {
        Self { requires_node: Some(range.into()), ..self }
    }

    pub fn requires_python(self, range: &str) -> Self {
        Self { requires_python: Some(range.into()), ..self }
    }
}
