//! What a key would reach, from the server file and the stored lists. It needs no running hub, and starts nothing.

use std::path::Path;

use yard_config::{Filter, Folder, ServerFile, split_globs};
use yard_keys::Scope;

use super::permissions::{denies, entry_permits, scope_permits};
use crate::launch::Projects;
use crate::lists::Store;
use crate::session::admin_tool_names;

pub struct KeyReach {
    /// A line for each server.
    pub servers: Vec<String>,
    pub warnings: Vec<String>,
}

impl KeyReach {
    pub fn of(scope: &Scope, file: &ServerFile, server_file: &Path, data_dir: &Path) -> KeyReach {
        let (store, folder) = (Store::open(data_dir), [scope.workspace.as_deref().map(Folder::open)]);
        let unknown = scope.servers.iter().flatten().filter(|name| !file.servers.contains_key(*name));
        let mut warnings: Vec<_> =
            unknown.map(|name| format!("the server file has no server named {name}")).collect();
        let (mut servers, mut tools, mut unlisted) = (Vec::new(), Vec::new(), Vec::new());
        for (name, entry) in file.servers.iter().filter(|(name, _)| scope.has_server(name)) {
            let needs_workspace = |template: &yard_config::Template| {
                template.expand(&|name| (name != "workspace").then(String::new)).is_err()
            };
            let is_in_project =
                Projects::of(entry, server_file, &|name| std::env::var(name).ok()).admit(&folder);
            let catalog = store.latest(name);
            let listed = catalog.iter().flat_map(|catalog| &catalog.tools().items);
            let exposed =
                listed.filter(|tool| tool.fault.is_none() && entry_permits(&entry.tools, name, &tool.name));
            let exposed: Vec<_> = exposed.map(|tool| (name.as_str(), tool.name.to_string())).collect();
            let permitted = exposed.iter().filter(|(_, tool)| scope_permits(scope, name, tool));
            let permitted: Vec<_> = permitted.map(|(_, tool)| tool.as_str()).collect();
            let reached = match (permitted.len(), exposed.len()) {
                _ if !is_in_project => "nothing, as the key has no workspace in its projects".into(),
                _ if scope.workspace.is_none() && entry.templates().any(needs_workspace) => {
                    "nothing, as it needs a key with a workspace".into()
                }
                _ if catalog.is_none() => "its tools are not known yet".into(),
                (some, all) if some == all => format!("all tools ({all})"),
                (0, all) => format!("no tools (of {all})"),
                (some, all) => format!("{some} of {all} tools: {:.300}", permitted.join(", ")),
            };
            servers.push(format!("{name}: {reached}"));
            unlisted.extend(catalog.is_none().then_some(name.as_str()));
            tools.extend(exposed);
        }
        tools.extend(admin_tool_names().filter(|_| scope.admin).map(|tool| ("yard", tool.to_owned())));

        let matches_none = |allow: &[String], deny: &[String]| {
            let Ok(filter) = Filter::new(allow, deny) else { return true };
            !tools.iter().any(|(server, tool)| match deny {
                [] => filter.allows(&format!("{server}-{tool}")),
                _ => denies(&filter, server, tool),
            })
        };
        let known = match &unlisted[..] {
            [] => String::new(),
            names => format!(" so far ({} not listed yet)", names.join(", ")),
        };
        for glob in scope.tools.allow().iter().filter(|&glob| matches_none(std::slice::from_ref(glob), &[])) {
            warnings
                .push(format!("allow {glob} matches no tool{known}. It is matched against <server>-<tool>"));
        }
        for glob in scope.tools.deny().iter().flat_map(|globs| split_globs(globs)) {
            if matches_none(&[], std::slice::from_ref(&glob)) {
                warnings
                    .push(format!("deny {glob} matches no tool{known}. `mcpyard tools` lists their names"));
            }
        }
        KeyReach { servers, warnings }
    }
}
