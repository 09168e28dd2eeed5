//! What the user's own `npx` and `uvx` would run.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use yard_config::Registry;

use crate::Machine;
use crate::translate::Run;

/// The user's own `npx` and `uvx`.
pub struct Runners<'a> {
    machine: &'a Machine,
    npm_settings: OnceCell<String>,
}

impl<'a> Runners<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, npm_settings: OnceCell::new() }
    }

    /// Whether `npx` would run a copy that the user installed, which need not be the registry's package.
    pub(super) fn has_own_copy(&self, run: &Run, workspace: &Path) -> bool {
        let global = || self.npm_folder("prefix").map(|prefix| prefix.join("lib"));
        let has_it = |root: &Path| {
            ["node_modules", "node_modules/.bin"].iter().any(|it| root.join(it).join(&run.name).exists())
        };
        run.registry == Registry::Npm
            && run.spec == run.name
            && (workspace.ancestors().any(has_it)
                || global()
                    .is_some_and(|root| has_it(&root) || root.with_file_name("bin").join(&run.name).exists()))
    }

    /// Whether the registry's runner lets a package run its own code while it is installed.
    pub fn runs_scripts(&self, registry: Registry) -> bool {
        registry == Registry::Pypi || self.npm_setting("ignore-scripts") == Some("false")
    }

    pub(super) fn npm_folder(&self, setting: &str) -> Option<PathBuf> {
        self.npm_setting(setting).map(PathBuf::from)
    }

    fn npm_setting(&self, name: &str) -> Option<&str> {
        let ask =
            || self.output("npm", ["config", "get", "cache", "prefix", "ignore-scripts"]).unwrap_or_default();
        self.npm_settings.get_or_init(ask).lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
    }

    pub(super) fn output<'w>(
        &self,
        program: &str,
        args: impl IntoIterator<Item = &'w str>,
    ) -> Option<String> {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&self.machine.variables).current_dir(&self.machine.home);
        let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
        String::from_utf8(output.stdout).ok()
    }
}
