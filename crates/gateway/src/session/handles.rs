//! Which of the hub's servers a session has, and what it calls them.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use indexmap::IndexMap;
use yard_auth::PrincipalKind;
use yard_supervisor::{ProjectServers, Server, ServerHandle};

use super::{Endpoint, Session};

#[derive(Default)]
pub(super) struct Handles {
    /// The supervisor's list from which they were picked.
    picked_from: Weak<IndexMap<String, Arc<Server>>>,
    pub project: ProjectServers,
    /// Each with the session's name for its server.
    pub all: Vec<(Arc<str>, Arc<ServerHandle>)>,
}

impl Session {
    /// The hub's name for the server that this session calls `name`.
    pub(crate) fn hub_name(&self, name: &str) -> Arc<str> {
        let view = self.last_view();
        let row = view.iter().flat_map(|view| &view.rows).find(|row| **row.name() == *name);
        row.map_or_else(|| name.into(), |row| row.handle.server.name.clone())
    }

    /// With `rescans`, it reads the project file even if the hub's servers are the same.
    pub(super) async fn pick_servers(&self, handles: &mut Handles, rescans: bool) {
        let (supervisor, servers) = (&self.shared.supervisor, self.shared.supervisor.servers());
        let is_current = handles.picked_from.as_ptr() == Arc::as_ptr(&servers);
        if is_current && !rescans {
            return;
        }
        let project = supervisor.project_servers(&self.principal).await;
        if is_current && project == handles.project {
            return;
        }
        handles.project = project;
        let Handles { picked_from, project, all } = handles;
        let mut old: HashMap<_, _> = all.drain(..).map(|(_, it)| (Arc::as_ptr(&it.server), it)).collect();
        let candidates: Vec<_> = match &self.endpoint {
            Endpoint::Merged => servers.values().collect(),
            Endpoint::Single(name) => {
                project.resolve(name).and_then(|name| servers.get(name)).into_iter().collect()
            }
        };
        let is_console = self.principal.kind == PrincipalKind::Console;
        for server in candidates {
            // The machine's owner sees other projects' servers too, under the hub's names.
            let hubs = Some(&*server.name).filter(|name| is_console && name.contains('@'));
            let Some(name) = project.name_of(&server.name).or(hubs) else { continue };
            if self.policy.has_server(name) || (is_console && self.policy.has_server(&server.name)) {
                let handle = old.remove(&Arc::as_ptr(server)).unwrap_or_else(|| {
                    server.subscribe(&self.changes);
                    supervisor.session_handle(server, &self.principal)
                });
                all.push((if name == &*server.name { server.name.clone() } else { name.into() }, handle));
            }
        }
        *picked_from = Arc::downgrade(&servers);
    }
}
