//! Which servers a client's `.mcpyard.yaml` gives it, and under which names.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use tokio::time::timeout;
use yard_auth::Principal;
use yard_config::{PROJECT_FILE, Project, ServerFile};
use yard_os::blocking;

use crate::supervisor::Supervisor;

/// The client's folder may be on a mount that does not answer.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Default, PartialEq)]
pub struct ProjectServers {
    /// Each name that the project takes, with the hub's name for that server. It is `None` while the file is not
    /// trusted, so that a call never goes to the user's server of that name instead.
    names: IndexMap<String, Option<String>>,
    is_untrusted: bool,
}

impl Supervisor {
    /// A client whose folder does not answer gets no server under a name that any project has.
    pub async fn project_servers(&self, principal: &Arc<Principal>) -> ProjectServers {
        if !principal.may_have_project() {
            return ProjectServers::default();
        }
        let (file, principal) = (self.file(), principal.clone());
        let read =
            timeout(READ_TIMEOUT, blocking(move || ProjectServers::of(&file, principal.project()))).await;
        read.unwrap_or_else(|_| {
            let names = self
                .file()
                .trusted
                .iter()
                .flat_map(|it| it.names.keys())
                .map(|own| (own.clone(), None))
                .collect();
            ProjectServers { names, is_untrusted: false }
        })
    }
}

impl ProjectServers {
    /// It reads the disk.
    pub fn of(file: &ServerFile, project: Option<Project>) -> ProjectServers {
        let Some(project) = project else { return ProjectServers::default() };
        let (text, versions) = (project.read().ok(), file.trusted.iter().filter(|it| it.id == project.id));
        let current = versions.clone().find(|version| Some(&version.text) == text.as_ref());
        let names = match current {
            Some(version) => {
                version.names.iter().map(|(own, hubs)| (own.clone(), Some(hubs.clone()))).collect()
            }
            None => {
                let written = text.and_then(|text| project.parse(&text).ok()).unwrap_or_default();
                let earlier = versions.flat_map(|version| version.names.keys().cloned());
                written.into_keys().chain(earlier).map(|own| (own, None)).collect()
            }
        };
        ProjectServers { names, is_untrusted: current.is_none() }
    }

    /// The hub's name for the server that this client calls `name`.
    pub fn resolve<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.names.get(name).map_or(Some(name), Option::as_deref)
    }

    /// This client's name for one of the hub's servers, unless it is another project's or its name is taken.
    pub fn name_of<'a>(&'a self, server: &'a str) -> Option<&'a str> {
        match server.contains('@') {
            true => {
                self.names.iter().find(|(_, hubs)| hubs.as_deref() == Some(server)).map(|(own, _)| &**own)
            }
            false => (!self.names.contains_key(server)).then_some(server),
        }
    }

    /// For a session whose project file is not trusted. Nothing in it comes from the project.
    pub fn notice(&self) -> Option<String> {
        self.is_untrusted.then(|| {
            format!(
                "This project's {PROJECT_FILE} is new or has changed, so its servers are not available. The user can \
                 review and allow them by running `mcpyard trust` in a terminal, in the project's folder."
            )
        })
    }
}
