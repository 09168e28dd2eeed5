//! What the user's own `npx` and `uvx` would run.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use yard_config::Registry;

use crate::UserEnv;

/// The user's own `npx` and `uvx`.
pub struct Runners<'a> {
    pub(super) machine: &'a UserEnv,
    pub(super) npm_settings: OnceLock<String>,
}

impl<'a> Runners<'a> {
    pub fn new(machine: &'a UserEnv) -> Self {
        Self { machine, npm_settings: OnceLock::new() }
    }

    pub(super) fn is_on_path(&self, registry: Registry) -> bool {
        let program = if registry == Registry::Npm { "npm" } else { "uv" };
        which::which_in(program, self.machine.variables.get("PATH"), "/").is_ok()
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
