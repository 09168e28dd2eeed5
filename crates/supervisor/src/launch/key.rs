//! The names under which a launch's lists are stored. They change with whatever may change those lists.

use std::path::Path;

use sha2::{Digest, Sha256};
use yard_config::{Entry, Network, Sandbox, SandboxBlock, Source, Template};
use yard_store::TokenSigner;
use yard_upstream::{Remote, Target};

use super::expander::is_folder_variable;
use super::inputs::Inputs;
use super::{Identity, Launch, Settings};

pub(crate) struct ListKey {
    pub name: String,
    /// Whether launches with other values of their variables have it too.
    pub is_for_all_values: bool,
    pub folders: KeyScope,
    /// It is the key of a launch that is no user's. A user's launch is shown those tools, and stores nothing there.
    pub is_borrowed: bool,
}

/// The folders whose launches have a key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum KeyScope {
    This,
    /// The same place in each worktree of a repository.
    Worktrees,
    /// Only for a person who looks from a folder where the server has never run.
    Any,
    /// Every folder and all values of `env`, as the profile says that those change no list.
    EveryLaunch,
}

impl Launch {
    /// The narrowest first, and each name once.
    pub fn list_keys(
        &self,
        entry: &Entry,
        settings: &Settings,
        version: Option<&str>,
        inputs: Inputs,
        signer: &TokenSigner,
    ) -> Vec<ListKey> {
        let headers = match &entry.source {
            Source::Remote(remote) => Some(&remote.headers),
            _ => None,
        };
        let written = entry.env.iter().chain(headers.into_iter().flatten());
        let values_may_differ = written.clone().any(|(_, template)| template.variables().next().is_some())
            || !entry.pass_env.as_written().is_empty()
            || matches!(self.target, Target::Remote(Remote { account: Some(_), .. }));
        let written: Vec<_> = written.map(|(name, template)| (name, template.as_written())).collect();
        // Each with the template that it came from. Sessions may reach one executable through different links.
        let (program, command_line): (_, Vec<_>) = match (&self.target, &entry.source) {
            (Target::Command(command), _) => {
                let templates = entry.args.iter().rev().map(Some).chain(std::iter::repeat(None));
                let cwd = (&self.identity.command_line[1], entry.cwd.as_ref());
                (command.program.file_name(), command.args.iter().rev().zip(templates).chain([cwd]).collect())
            }
            (_, Source::Remote(remote)) => (None, vec![(&self.identity.command_line[0], Some(&remote.url))]),
            _ => Default::default(),
        };
        let fixed = (
            env!("CARGO_PKG_VERSION"),
            program,
            written,
            entry.pass_env.as_written(),
            entry.roots,
            entry.sandbox.iter().flat_map(Sandbox::block).map(written_block).next(),
            version,
            inputs,
        );
        let mut keys = Vec::<ListKey>::new();
        for (is_for_all_values, folders) in [
            (false, KeyScope::This),
            (false, KeyScope::Worktrees),
            (true, KeyScope::This),
            (true, KeyScope::Worktrees),
            (true, KeyScope::Any),
        ] {
            let portable = |(text, template): (&String, _)| self.without_folder(text, template, folders);
            let command_line: Vec<_> = command_line.iter().copied().map(portable).collect();
            let mut name = hex::encode(&Sha256::digest(format!("{fixed:?}{command_line:?}"))[..16]);
            if values_may_differ && !is_for_all_values {
                let values: Vec<_> = self
                    .identity
                    .private
                    .iter()
                    .map(|(name, it)| (name, portable((it, entry.env.get(name)))))
                    .collect();
                name = signer.fingerprint(&(name, values));
            }
            if keys.iter().all(|key| key.name != name) {
                keys.push(ListKey { name, is_for_all_values, folders, is_borrowed: false });
            }
        }
        if settings.has_same_lists {
            let portable =
                |(text, template): (&String, _)| self.without_folder(text, template, KeyScope::Any);
            let args: Vec<_> = command_line.into_iter().map(portable).collect();
            let name = hex::encode(&Sha256::digest(format!("{fixed:?}{args:?} in every launch"))[..16]);
            // It goes before the keys whose lists have parts left out.
            let at = keys.iter().take_while(|key| !key.is_for_all_values).count();
            keys.insert(
                at,
                ListKey {
                    name,
                    is_for_all_values: false,
                    folders: KeyScope::EveryLaunch,
                    is_borrowed: false,
                },
            );
        }
        keys
    }

    /// The one key of a user's own launch. It changes with that user's credentials.
    pub fn personal_key(&self, narrowest: &ListKey, signer: &TokenSigner) -> ListKey {
        let Identity { own_folder, command_line, private, .. } = &self.identity;
        let name = signer.fingerprint(&(
            &narrowest.name,
            own_folder.as_ref().map(|it| &it.0),
            command_line,
            private,
        ));
        ListKey { name, is_for_all_values: false, folders: KeyScope::This, is_borrowed: false }
    }

    fn without_folder(&self, text: &str, template: Option<&Template>, folders: KeyScope) -> String {
        if !self.is_of_project
            && !template.is_some_and(|template| template.variables().any(is_folder_variable))
        {
            return text.into();
        }
        let replace = |path: &Path, by: &Path| text.replace(&*path.to_string_lossy(), &by.to_string_lossy());
        match (&self.workspace, self.workspace.as_ref().and_then(|folder| folder.worktree()), folders) {
            (_, Some(worktree), KeyScope::Worktrees) => replace(&worktree.root, &worktree.repository),
            (Some(folder), _, KeyScope::Any) => replace(&folder.path, "${workspace}".as_ref()),
            _ => text.into(),
        }
    }
}

/// What a server cannot reach may keep tools out of its list.
fn written_block(block: &SandboxBlock) -> (Vec<&str>, usize, bool) {
    (block.templates().map(Template::as_written).collect(), block.read.len(), block.network == Network::Any)
}
