//! A sandbox as real paths on this machine. Making a plan reads the disk.

mod grants;
mod guard;
mod runtime;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use yard_config::Network;

use crate::policy::{Guard, Level, Rules, Sandbox};
pub(crate) use grants::{Access, Grants};
pub(crate) use guard::GuardPlan;
#[cfg(target_os = "linux")]
pub(crate) use guard::{CoveredFolder, FileCovers};
pub(crate) use runtime::is_system_path;

/// The parts of an install that say which programs it is given, and that a server therefore must not change.
const SEALED_IN_INSTALL: [&str; 3] = [".mcpyard", "bin", "pyvenv.cfg"];

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub guard: GuardPlan,
    pub rules: Option<RulesPlan>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RulesPlan {
    pub grants: Grants,
    /// Folders that have to exist, though nothing in them is granted.
    pub empty_folders: Vec<PathBuf>,
    /// The folder above all `write` folders, where renames among them must work.
    pub rename_scope: Option<PathBuf>,
    pub has_any_network: bool,
    /// The process is one user's own.
    pub is_of_user: bool,
    /// Those of [`GuardPlan::pinned`] that it could otherwise rename.
    pub pinned: BTreeSet<PathBuf>,
}

/// What a plan needs of a [`Command`], which cannot be sent to another thread by reference.
pub struct Invocation {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Invocation {
    pub fn of(command: &Command) -> Invocation {
        let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
        Invocation {
            program: command.get_program().into(),
            args: command.get_args().map(text).collect(),
            cwd: command.get_current_dir().unwrap_or(Path::new("/")).into(),
            env: command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?)))).collect(),
        }
    }

    /// What a launch names decides which files it gets, and a user must have no say in that.
    fn without_user_values(&self, guard: &Guard) -> Invocation {
        let operators = |text: &String| {
            guard.user.as_ref().and_then(|user| user.without_user_values.get(text)).unwrap_or(text).clone()
        };
        Invocation {
            program: self.program.clone(),
            args: self.args.iter().map(operators).collect(),
            cwd: self.cwd.clone(),
            env: self.env.iter().map(|(name, value)| (name.clone(), operators(value))).collect(),
        }
    }
}

impl Plan {
    pub fn new(sandbox: &Sandbox, invocation: &Invocation) -> Plan {
        let invocation = &invocation.without_user_values(&sandbox.guard);
        let guard = GuardPlan::new(&sandbox.guard, invocation);
        let mut rules = sandbox.rules.as_ref().map(|rules| RulesPlan::new(sandbox, rules, invocation));
        if let Some(RulesPlan { grants, pinned, .. }) = &mut rules {
            let is_writable =
                |path: &&PathBuf| path.parent().and_then(|it| grants.access_to(it)) == Some(Access::Write);
            pinned.extend(guard.pinned.iter().filter(is_writable).cloned());
        }
        Plan { guard, rules }
    }
}

impl RulesPlan {
    pub fn new(sandbox: &Sandbox, rules: &Rules, invocation: &Invocation) -> RulesPlan {
        let is_of_install = |own: &&PathBuf| rules.install.as_ref().is_some_and(|it| it.starts_with(own));
        let own = sandbox.guard.own.iter().filter(|own| !is_of_install(own)).chain(&rules.install);
        let mut grants = Grants::with_writable(rules.write.iter().chain(own));
        let sealed =
            rules.install.iter().flat_map(|install| SEALED_IN_INSTALL.map(|part| install.join(part)));
        sealed.chain(rules.read.iter().cloned()).for_each(|path| grants.add(&path, Access::Read));
        let has_any_network = rules.network == Network::Any;
        runtime::grant(&mut grants, invocation, has_any_network);

        let places = [Some(invocation.cwd.clone()), invocation.env.get("HOME").map(PathBuf::from)];
        let empty_folders = places.iter().flatten().filter_map(|folder| grants.follow(folder)).collect();
        let writable: Vec<_> = rules.write.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_above_all = |folder: &&Path| writable.iter().all(|path| path.starts_with(folder));
        let scope = writable.first().filter(|_| sandbox.level() == Level::RulesWithRenames);
        let rename_scope = scope.and_then(|first| first.ancestors().find(is_above_all)).map(PathBuf::from);
        RulesPlan {
            grants,
            is_of_user: sandbox.guard.user.is_some(),
            empty_folders,
            rename_scope,
            has_any_network,
            pinned: BTreeSet::new(),
        }
    }
}
