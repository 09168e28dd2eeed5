//! The launch of a local server: its program, folder and environment.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use yard_auth::{Principal, Variables};
use yard_config::{Share, Source, Template};
use yard_packages::{Install, is_base_variable};
use yard_upstream::{Command, Target};

use super::expander::Expander;
use super::inputs::is_source;
use super::{Identity, LaunchBuilder};

impl LaunchBuilder<'_> {
    pub(super) fn command(&self, expander: &Expander) -> Result<(Target, Identity), String> {
        let entry = self.entry;
        let is_script = |arg: &Template| self.install.is_none() && is_source(arg.as_written().as_ref());
        let expand = |arg| if is_script(arg) { expander.expand_code(arg) } else { expander.expand(arg) };
        let mut args = entry.args.iter().map(expand).collect::<Result<Vec<_>, _>>()?;
        let mut private = expander.passed(&entry.pass_env, self.settings.has_hubs_environment);
        // A package's own folder is put before the client's PATH in any case.
        private.remove("PATH");
        private.extend(expander.expand_all(&entry.env)?);
        let mut base = self.base_variables(expander.principal);
        if let Some(folder) = expander.own_folder {
            base.retain(|name, _| !is_temporary_folder(name));
            base.insert("HOME".into(), folder.home().to_string_lossy().into_owned());
        }
        let env: Variables = base.clone().into_iter().chain(private.clone()).collect();

        let config_folder = expander.file_folder();
        let cwd = entry.cwd.as_ref().map(|cwd| expander.expand(cwd)).transpose()?;
        let cwd = cwd.filter(|cwd| !cwd.is_empty()).map(|cwd| config_folder.join(cwd));
        // One process for all of a project's worktrees cannot run in any one of them.
        let cwd = cwd.or_else(|| expander.project_root.clone().filter(|_| self.settings.share != Share::All));
        let program = match (&entry.source, self.install) {
            (Source::Command(command), _) => {
                // A server that has the hub's PATH may still be one that only its client can find.
                let clients = expander.principal.env.get("PATH").filter(|_| !private.contains_key("PATH"));
                let path = join_paths([env.get("PATH"), clients]);
                locate(&expander.expand_code(command)?, &path, cwd.as_deref().unwrap_or(config_folder))
            }
            (_, Some(install)) => self.interpreted(install, expander.principal, &mut args),
            (_, None) => PathBuf::new(),
        };
        let cwd = cwd.filter(|_| !self.settings.ignores_folder).unwrap_or_else(|| self.work_folder(expander));
        let places = [&program, &cwd].map(|path| path.to_string_lossy().into_owned());
        let command_line = [&places, &args[..]].concat();
        let mut command = Command { program, args, cwd, env, sandbox: None };
        // A sandbox may grant the folders that the arguments name, and a user must not choose those.
        let without_user_values = expander.without_user_values();
        let own_args = command.args[command.args.len() - entry.args.len()..].iter();
        let own_args =
            Vec::from_iter(own_args.map(|arg| without_user_values.get(arg).unwrap_or(arg).clone()));
        command.sandbox = self.sandbox(&command, &own_args, expander)?;
        let rules = command.sandbox.as_ref().and_then(|sandbox| sandbox.rules.clone());
        Ok((Target::Command(command), Identity { command_line, private, base, rules, ..Identity::default() }))
    }

    pub(super) fn work_folder(&self, expander: &Expander) -> PathBuf {
        expander
            .own_folder
            .map_or_else(|| self.host.work_folder(self.server), |it| it.work_folder(self.server))
    }

    /// The client's, as in a direct launch, and the hub's where the client has none.
    fn base_variables(&self, principal: &Principal) -> Variables {
        let (hubs, clients) =
            (&self.host.env, (!self.settings.has_hubs_environment).then_some(&principal.env));
        let base =
            hubs.iter().chain(clients.into_iter().flatten()).filter(|(name, _)| is_base_variable(name));
        let mut base: Variables = base.map(|(name, value)| (name.clone(), value.clone())).collect();
        if self.host.is_on_demand && clients.is_some_and(|env| !env.is_empty()) {
            base.retain(|name, _| principal.env.contains_key(name) || !is_preference(name));
        }
        let own = self.install.and_then(|install| install.bin.parent()?.to_str().map(String::from));
        let clients_path = clients.filter(|_| !self.settings.ignores_path).and_then(|env| env.get("PATH"));
        let path = join_paths([own.as_ref(), clients_path, hubs.get("PATH")]);
        base.extend((!path.is_empty()).then(|| ("PATH".into(), path)));
        base
    }

    /// The program that runs a package. Its native modules need the Node that it was installed for, whichever
    /// the client's PATH has.
    fn interpreted(&self, install: &Install, principal: &Principal, args: &mut Vec<String>) -> PathBuf {
        let Some(node) = &install.node else { return install.bin.clone() };
        args.splice(..0, node.flags.iter().cloned().chain([install.bin.to_string_lossy().into_owned()]));
        let path = || join_paths([self.host.env.get("PATH"), principal.env.get("PATH")]);
        node.program.clone().unwrap_or_else(|| locate("node", &path(), Path::new("/")))
    }
}

/// A hub on demand has these from whichever session started it, and they are no other session's.
fn is_preference(name: &str) -> bool {
    ["LANG", "LC_", "TZ"].iter().any(|start| name.starts_with(start)) || is_temporary_folder(name)
}

fn is_temporary_folder(name: &str) -> bool {
    name.starts_with("TMP") || name.starts_with("TEMP")
}

fn join_paths<const COUNT: usize>(paths: [Option<&String>; COUNT]) -> String {
    let folders: IndexSet<_> = paths.into_iter().flatten().flat_map(|path| path.split(':')).collect();
    Vec::from_iter(folders).join(":")
}

/// A program that is not found keeps its name, so that the failure to start it can say so.
fn locate(command: &str, path: &str, folder: &Path) -> PathBuf {
    match command.contains('/') {
        true => folder.join(command),
        false => which::which_in(command, Some(path), folder).unwrap_or_else(|_| command.into()),
    }
}
