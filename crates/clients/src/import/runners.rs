//! What the user's own `npx` and `uvx` would run.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use yard_config::{Package, Registry};
use yard_os::process::SystemSpawner;
use yard_packages::{Installer, PassedOver};

use crate::UserEnv;

/// The user's own `npx` and `uvx`.
pub struct Runners<'a> {
    pub(super) machine: &'a UserEnv,
    npm_settings: OnceCell<String>,
    looked_up: RefCell<HashMap<(Registry, String), Option<PassedOver>>>,
}

impl<'a> Runners<'a> {
    pub fn new(machine: &'a UserEnv) -> Self {
        Self { machine, npm_settings: OnceCell::new(), looked_up: RefCell::default() }
    }

    pub(super) fn is_on_path(&self, registry: Registry) -> bool {
        let program = if registry == Registry::Npm { "npm" } else { "uv" };
        which::which_in(program, self.machine.variables.get("PATH"), "/").is_ok()
    }

    /// A newer release that the hub would skip, if any. A failed look-up is ignored here, since the install will
    /// report it.
    pub(super) fn passed_over(&self, package: &Package) -> Option<PassedOver> {
        let look_up = || {
            // The data directory is only for installing a missing uv.
            let (unused, env) = (tempfile::tempdir().ok()?, self.machine.variables.clone());
            let installer = Installer::new(unused.path(), env, Arc::new(|_| ()), Arc::new(SystemSpawner));
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(installer.choose(package, None)).ok()?.passed_over
        };
        let key = (package.registry, package.name.clone());
        self.is_on_path(package.registry)
            .then(|| self.looked_up.borrow_mut().entry(key).or_insert_with(look_up).clone())?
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
