//! What confines a server.

use std::path::PathBuf;

use yard_api::{Error, RulesView, SandboxView};
use yard_config::{Network, SandboxBlock, Source, Template};
use yard_os::blocking;
use yard_sandbox::{Level, Rules, Sandbox, unsupported};
use yard_supervisor::{Confinement, Server};
use yard_upstream::Target;

use super::Admin;

const GUARD: &str = "It cannot reach the hub's secrets or socket, other servers' files, or other processes' memory, and \
    sudo does not work in it. `sandbox: off` lifts that";

impl Admin {
    /// The paths are those of the caller's own launch, where that can be worked out.
    pub async fn sandbox(&self, name: &str) -> Result<SandboxView, Error> {
        let server = self.server(name)?;
        if matches!(server.entry().source, Source::Remote(_)) {
            return Ok(SandboxView {
                summary: "none, as it runs on another machine".into(),
                ..SandboxView::default()
            });
        }
        let handle = self.handle(&server);
        handle.refresh().await;
        let launched =
            if let Some(Target::Command(command)) = handle.target() { command.sandbox } else { None };
        let (summary, block) = describe(&server.settings().confinement, launched.as_ref()).await;
        let rules = match launched.and_then(|sandbox| sandbox.rules).filter(|_| block.is_some()) {
            Some(rules) => Some(blocking(move || expanded(&rules)).await),
            None => block.as_ref().map(as_written),
        };
        let mask =
            |texts: Vec<String>| texts.iter().map(|text| self.hub.journal().mask_result(text)).collect();
        let rules = rules.map(|it| RulesView {
            read: mask(it.read),
            write: mask(it.write),
            network: mask(it.network),
        });
        Ok(SandboxView { summary, rules, refusals: server.refusals() })
    }
}

/// What the machine cannot enforce of what these servers get by default.
pub(super) async fn sandbox_warning(servers: &[std::sync::Arc<Server>]) -> Option<String> {
    let local = servers.iter().filter(|server| !matches!(server.entry().source, Source::Remote(_)));
    let settings = Vec::from_iter(local.map(|server| server.settings()));
    let has = |wanted: fn(&Confinement) -> bool| settings.iter().any(|it| wanted(&it.confinement));
    if has(|it| matches!(it, Confinement::Guard(_) | Confinement::OfProfile { .. }))
        && let Some(cause) = unsupported(Level::Guard, false).await
    {
        return Some(format!("Servers run without the guard, as {cause}. They can read the hub's secrets."));
    }
    let cause = has(|it| matches!(it, Confinement::OfProfile { .. }))
        .then(|| unsupported(Level::Rules, false))?
        .await?;
    Some(format!("Servers get only the guard, and not their profiles' sandboxes, as {cause}."))
}

/// With the block, if one is enforced.
async fn describe(confinement: &Confinement, launched: Option<&Sandbox>) -> (String, Option<SandboxBlock>) {
    let level = launched.map_or(Level::Rules, Sandbox::level);
    let unsuited = match confinement {
        Confinement::Off(None) => return ("off, as its entry says".into(), None),
        Confinement::Off(Some(reason)) => {
            return (format!("off by its profile, as {reason}. `sandbox: guard` overrides that"), None);
        }
        Confinement::Own(block) => {
            let summary = match unsupported(level, true).await {
                Some(cause) => format!("its entry's block, which keeps it from starting, as {cause}"),
                None => "its entry's block".into(),
            };
            return (summary, Some(block.clone()));
        }
        Confinement::OfProfile { .. } if level == Level::Guard => {
            Some("its address, its proxy or a link among its folders cannot be checked".into())
        }
        Confinement::OfProfile { block, .. } => match unsupported(level, false).await {
            None => {
                let summary = "its profile's block. A block in its entry replaces that, and `sandbox: guard` or `sandbox: off` lifts it";
                return (summary.into(), Some(block.clone()));
            }
            cause => cause,
        },
        Confinement::Guard(unsuited) => unsuited.clone(),
    };
    let summary = match (unsupported(Level::Guard, false).await, unsuited) {
        (Some(cause), _) => format!("none, as {cause}"),
        (None, Some(cause)) => format!("the guard, and not its profile's block, as {cause}. {GUARD}"),
        (None, None) => format!("the guard. {GUARD}"),
    };
    (summary, None)
}

/// It reads the disk.
fn expanded(rules: &Rules) -> RulesView {
    let show =
        |path: &PathBuf| format!("{}{}", path.display(), if path.exists() { "" } else { " (missing)" });
    let [read, write] = [&rules.read, &rules.write].map(|paths| paths.iter().map(show).collect());
    RulesView { read, write, network: hosts(&rules.network, ToString::to_string) }
}

fn as_written(block: &SandboxBlock) -> RulesView {
    let show = |template: &Template| template.as_written().to_owned();
    let [read, write] = [&block.read, &block.write].map(|paths| paths.iter().map(show).collect());
    RulesView { read, write, network: hosts(&block.network, show) }
}

fn hosts<Host>(network: &Network<Host>, show: impl Fn(&Host) -> String) -> Vec<String> {
    if let Network::Any = network { vec!["any".into()] } else { network.hosts().iter().map(show).collect() }
}
