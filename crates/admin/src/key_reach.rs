//! What a key would reach, from the server file and the stored lists. It blocks, needs no running hub, and starts
//! nothing.

use std::path::Path;

use yard_auth::{NewKey, Policy};
use yard_catalog::{Item, ToolAccess, denies};
use yard_config::{Filter, Folder, Project, ServerFile, split_globs};
use yard_supervisor::{ListStore, ProjectServers, Projects};

use crate::tool_definitions::admin_tool_names;
use crate::trust::Trust;

pub struct KeyReach {
    /// A line for each server.
    pub servers: Vec<String>,
    pub warnings: Vec<String>,
}

impl KeyReach {
    pub fn of(key: &NewKey, file: &ServerFile, server_file: &Path, data_dir: &Path) -> KeyReach {
        let (policy, about_roles) = &within_roles(key, file);
        let (store, folder) = (ListStore::open(data_dir), [policy.workspace.as_deref().map(Folder::open)]);
        let mut file = file.clone();
        Trust::load(data_dir).unwrap_or_default().merge_into(&mut file);
        let project = ProjectServers::of(&file, folder[0].as_ref().and_then(|it| Project::find(&it.path)));
        let named =
            file.servers.iter().filter_map(|(hubs, entry)| Some((project.name_of(hubs)?, hubs, entry)));
        let unknown =
            policy.servers.iter().flatten().filter(|name| !named.clone().any(|(own, ..)| own == *name));
        let mut warnings: Vec<_> =
            unknown.map(|name| format!("the server file has no server named {name}")).collect();
        warnings.extend(about_roles.clone());
        let everything = Policy::default();
        let (mut servers, mut tools, mut unlisted) = (Vec::new(), Vec::new(), Vec::new());
        for (name, hubs, entry) in named.filter(|(name, ..)| policy.has_server(name)) {
            let needs_workspace = |template: &yard_config::Template| {
                template.expand(&|name| (name != "workspace").then(String::new)).is_err()
            };
            let is_in_project =
                Projects::of(entry, server_file, &|name| std::env::var(name).ok()).admit(&folder);
            let catalog = store.latest(hubs);
            let listed = catalog.iter().flat_map(|catalog| &catalog.tools().items);
            let sees = |policy| {
                move |tool: &&Item| ToolAccess { policy, server: name, entry: Some(entry) }.shows(tool)
            };
            let exposed: Vec<_> = listed.filter(sees(&everything)).collect();
            let permitted: Vec<_> =
                exposed.iter().copied().filter(sees(policy)).map(|tool| &*tool.name).collect();
            let reached = match (permitted.len(), exposed.len()) {
                _ if !is_in_project => "nothing, as the key has no workspace in its projects".into(),
                _ if policy.workspace.is_none() && entry.templates().any(needs_workspace) => {
                    "nothing, as it needs a key with a workspace".into()
                }
                _ if entry.takes_user_credentials() => match key.user {
                    Some(_) => "its tools, with the user's own credentials".into(),
                    None if entry.signs_in_per_user()
                        || !entry.missing_user_secrets(|_| false).is_empty() =>
                    {
                        "nothing, as it needs a key with a user".into()
                    }
                    None => "its tools, with no user's credentials".into(),
                },
                _ if catalog.is_none() => "its tools are not known yet".into(),
                (some, all) if some == all => format!("all tools ({all})"),
                (0, all) => format!("no tools (of {all})"),
                (some, all) => format!("{some} of {all} tools: {:.300}", permitted.join(", ")),
            };
            servers.push(format!("{name}: {reached}"));
            unlisted.extend(catalog.is_none().then_some(name));
            tools.extend(exposed.iter().map(|tool| (name, tool.name.to_string())));
        }
        tools.extend(admin_tool_names().filter(|_| policy.admin).map(|tool| ("yard", tool.to_owned())));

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
        for glob in policy.tools.allow().iter().filter(|&glob| matches_none(std::slice::from_ref(glob), &[]))
        {
            warnings
                .push(format!("allow {glob} matches no tool{known}. It is matched against <server>-<tool>"));
        }
        for glob in policy.tools.deny().iter().flat_map(|globs| split_globs(globs)) {
            if matches_none(&[], std::slice::from_ref(&glob)) {
                warnings
                    .push(format!("deny {glob} matches no tool{known}. `mcpyard tools` lists their names"));
            }
        }
        KeyReach { servers, warnings }
    }
}

/// The key's policy with its user's roles, as far as the file tells them, and a warning about those.
fn within_roles(key: &NewKey, file: &ServerFile) -> (Policy, Option<String>) {
    let (mut policy, auth) = (key.policy.clone(), &file.auth);
    let Some(user) = key.user.as_deref().filter(|_| policy.roles.is_none() && !auth.roles.is_empty()) else {
        return (policy, None);
    };
    if auth.oidc.is_some() {
        return (
            policy,
            Some(format!("it gets only what the roles of {user} allow. `mcpyard user list` shows them")),
        );
    }
    let own = auth.roles.values().filter(|role| role.includes(&user.to_lowercase(), None, &[]));
    let own = policy.roles.insert(own.map(|role| Policy::from(role).into()).collect());
    let warning = own.is_empty().then(|| format!("{user} has no role. Add the name to the `users` of one"));
    (policy, warning)
}
