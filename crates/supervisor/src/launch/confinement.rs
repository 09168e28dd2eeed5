//! Which sandbox an entry gets, and its rules for one launch.

use std::path::{Path, PathBuf};

use yard_config::{Entry, HostPattern, Network, SandboxBlock, Source, Template};
use yard_packages::Install;
use yard_profiles::Profile;
use yard_sandbox::{Guard, Rules, Sandbox, UserFiles, has_unsupported_proxy};
use yard_upstream::Command;

use super::LaunchBuilder;
use super::expander::Expander;

#[derive(Clone, Debug)]
pub enum Confinement {
    /// With the profile's reason, unless the entry says so itself.
    Off(Option<&'static str>),
    /// With the reason why the profile's block does not apply, if it has one.
    Guard(Option<String>),
    Own(SandboxBlock),
    OfProfile {
        block: SandboxBlock,
        writes_arguments: bool,
    },
}

impl Confinement {
    pub(super) fn of(entry: &Entry, profile: &'static Profile, install: Option<&Install>) -> Confinement {
        match (&entry.sandbox, &profile.unguarded) {
            (Some(yard_config::Sandbox::Off), _) => Confinement::Off(None),
            (Some(yard_config::Sandbox::Guard), _) => Confinement::Guard(None),
            (Some(yard_config::Sandbox::Block(block)), _) => Confinement::Own(block.clone()),
            (None, Some(reason)) if matches!(entry.source, Source::Package(_)) => {
                Confinement::Off(Some(reason))
            }
            (None, _) => match install.and_then(|install| profile.sandbox_for(entry, &install.version)) {
                Some(Ok(it)) => {
                    Confinement::OfProfile { block: it.block(), writes_arguments: it.writes_arguments }
                }
                unsuited => Confinement::Guard(unsuited.and_then(Result::err)),
            },
        }
    }
}

impl LaunchBuilder<'_> {
    /// `args` are the entry's own, expanded.
    pub(super) fn sandbox(
        &self,
        command: &Command,
        args: &[String],
        expander: &Expander,
    ) -> Result<Option<Sandbox>, String> {
        let install = self.install.map(|install| install.dir.clone());
        let rules = match &self.settings.confinement {
            Confinement::Off(_) => return Ok(None),
            Confinement::Guard(_) => None,
            Confinement::Own(block) => {
                let beside = expander.file_folder();
                let paths = |templates| -> Result<_, String> {
                    Ok(expand_all(templates, &|it| expander.expand(it))?
                        .iter()
                        .map(|it| beside.join(it))
                        .collect())
                };
                let network = network(&block.network, &|it| expander.expand(it))?;
                let (read, write) = (paths(&block.read)?, paths(&block.write)?);
                Some(Rules { read, write, install, network, is_required: true, allows_renames: false })
            }
            Confinement::OfProfile { block, writes_arguments } => {
                let expand = |it: &Template| {
                    it.expand(&|name| command.env.get(name).cloned()).map_err(|it| it.to_string())
                };
                let write: Vec<_> = args
                    .iter()
                    .filter(|_| *writes_arguments)
                    .map(|arg| argument_path(arg, command))
                    .collect();
                // Where the block might break what works without it, the guard is all.
                let network = network(&block.network, &expand).ok().filter(|_| !has_link_out(&write));
                let network =
                    network.filter(|it| *it == Network::None || !has_unsupported_proxy(&command.env));
                network.map(|network| Rules {
                    write,
                    install,
                    network,
                    allows_renames: true,
                    ..Rules::default()
                })
            }
        };
        Ok(Some(Sandbox { guard: self.guard(command, expander), rules }))
    }

    fn guard(&self, command: &Command, expander: &Expander) -> Guard {
        let (host, install) = (self.host, self.install.map(|install| &install.dir));
        let mut own = vec![self.work_folder(expander)];
        own.extend(match expander.own_folder {
            Some(folder) => Some(folder.home()),
            None => install.and_then(|dir| dir.parent()).map(PathBuf::from),
        });
        // An entry may name another server's work folder as its own.
        let is_a_work_folder = command.cwd.ancestors().skip(1).any(|it| it == host.data_dir.join("work"));
        own.extend((is_a_work_folder && !own.contains(&command.cwd)).then(|| command.cwd.clone()));
        Guard {
            server_file: host.config.clone(),
            data_dir: host.data_dir.clone(),
            own,
            is_required: (expander.principal.user.is_some() && !host.accepts_shared_files())
                || (install.is_some() && self.needs_volume()),
            user: expander.own_folder.map(|_| UserFiles {
                install: install.cloned(),
                copies: Vec::new(),
                without_user_values: expander.without_user_values(),
            }),
        }
    }
}

/// Whether one of the paths is a link out of another. A block follows no link that its server could have made.
fn has_link_out(paths: &[PathBuf]) -> bool {
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let leaves = |inner: &PathBuf, outer: &PathBuf| {
        inner != outer && inner.starts_with(outer) && inner.exists() && !real(inner).starts_with(real(outer))
    };
    paths.iter().any(|inner| paths.iter().any(|outer| leaves(inner, outer)))
}

/// A server that takes folders may expand `~` itself.
fn argument_path(argument: &str, command: &Command) -> PathBuf {
    match (Path::new(argument).strip_prefix("~"), command.env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => command.cwd.join(argument),
    }
}

type Expand<'a> = &'a dyn Fn(&Template) -> Result<String, String>;

/// Leaves out what comes out empty, which as a path would be the server file's folder.
fn expand_all(templates: &[Template], expand: Expand) -> Result<Vec<String>, String> {
    templates.iter().map(expand).filter(|value| value.as_deref() != Ok("")).collect()
}

fn network(written: &Network<Template>, expand: Expand) -> Result<Network<HostPattern>, String> {
    let parse = |host: &String| {
        host.parse().map_err(|invalid| format!("a variable in its `sandbox.network`: {invalid}"))
    };
    Ok(match written {
        Network::None => Network::None,
        Network::Any => Network::Any,
        Network::Hosts(hosts) => {
            Network::Hosts(expand_all(hosts, expand)?.iter().map(parse).collect::<Result<_, _>>()?)
        }
    })
}
