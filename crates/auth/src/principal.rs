//! The identity behind a request: a `connect` session, a key, the owner at a console, or the hub itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use yard_config::{Folder, Project, WORKSPACE_FOLDER};
use yard_store::stable_id;

use crate::{Key, User, key_label};

const MAX_CLIENT_NAME_CHARS: usize = 60;

pub type Variables = BTreeMap<String, String>;
pub type OwnerId = u64;

/// The party that a server process belongs to.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub id: OwnerId,
    pub label: Arc<str>,
    /// Whether it ends with its connection.
    pub is_session: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PrincipalKind {
    Connect,
    Key,
    /// The CLI and the web UI.
    Console,
    /// The hub itself, when it starts a server unasked.
    Hub,
}

pub struct Principal {
    pub kind: PrincipalKind,
    /// Its name in the journal, until a `connect` client has given its own.
    pub label: Arc<str>,
    client: OnceLock<Client>,
    pub user: Option<Arc<User>>,
    /// It tries a new version with its user's credentials, and has none of that user's files.
    pub is_trial: bool,
    /// See [`Key::is_relayed`].
    pub is_relayed: bool,
    pub owner: Owner,
    /// The owner under `share: session`.
    pub session: Owner,
    pub env: Variables,
    pub workspace: Option<PathBuf>,
    /// The web UI is in no project, wherever its link was made.
    pub has_project: bool,
    folders: OnceLock<[Option<Folder>; 2]>,
    pub since: Timestamp,
    /// Whether the client has declared any capability. If not, a process of either era can serve it.
    pub has_capabilities: AtomicBool,
}

/// The program behind a session.
struct Client {
    name: Box<str>,
    /// The name with the last part of the workspace: `claude-code (shop)`.
    with_folder: Box<str>,
}

impl Principal {
    fn new(kind: PrincipalKind, identity: &str, label: &str) -> Principal {
        let label: Arc<str> = label.into();
        let owner = Owner {
            id: stable_id(identity),
            label: label.clone(),
            is_session: kind == PrincipalKind::Connect,
        };
        Principal {
            kind,
            label,
            client: OnceLock::new(),
            user: None,
            is_trial: false,
            is_relayed: false,
            session: owner.clone(),
            owner,
            env: Variables::new(),
            workspace: None,
            has_project: true,
            folders: OnceLock::new(),
            since: Timestamp::now(),
            has_capabilities: false.into(),
        }
    }

    pub fn connect(env: Variables, workspace: Option<PathBuf>) -> Principal {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let name = format!("session {}", COUNT.fetch_add(1, Ordering::Relaxed));
        let label = match workspace.as_ref().and_then(|folder| folder.file_name()) {
            Some(folder) => format!("{name} ({})", folder.display()),
            None => name.clone(),
        };
        Principal { env, workspace, ..Principal::new(PrincipalKind::Connect, &name, &label) }
    }

    /// `session` is the id of an HTTP session of the `initialize` era.
    pub fn key(key: &Key, session: Option<&str>) -> Principal {
        let name = key_label(key.user_name.as_deref(), &key.name);
        let mut principal = Principal::new(PrincipalKind::Key, &format!("key {}", key.id), &name);
        principal.user.clone_from(&key.user);
        principal.is_relayed = key.is_relayed;
        if key.user.is_none() {
            principal.owner.label = format!("key {name}").into();
        }
        principal.session = principal.owner.clone();
        principal.workspace.clone_from(&key.policy.workspace);
        if let Some(session) = session {
            let id = stable_id(session);
            let label = format!("{}, session {:04x}", principal.owner.label, id as u16).into();
            principal.session = Owner { id, label, is_session: true };
        }
        principal
    }

    /// All consoles share their processes. `label` tells them apart in the journal.
    pub fn console(label: &str, env: Variables, workspace: Option<PathBuf>) -> Principal {
        Principal {
            label: label.into(),
            env,
            workspace,
            ..Principal::new(PrincipalKind::Console, "console", "CLI and web UI")
        }
    }

    pub fn hub() -> Principal {
        Principal::new(PrincipalKind::Hub, "hub", "mcpyard")
    }

    pub fn for_trial(&self) -> Principal {
        Principal {
            user: self.user.clone(),
            is_trial: true,
            workspace: self.workspace.clone(),
            ..Principal::hub()
        }
    }

    pub fn user_name(&self) -> Option<&str> {
        self.user.as_ref().map(|user| &*user.name)
    }

    /// Takes the name from the client's `clientInfo`. Only the first one counts.
    pub fn set_client_name(&self, name: &str) {
        let name: String =
            name.trim().chars().filter(|it| !it.is_control()).take(MAX_CLIENT_NAME_CHARS).collect();
        let with_folder = match self.workspace.as_ref().and_then(|folder| folder.file_name()) {
            Some(folder) => format!("{name} ({})", folder.display()),
            None => name.clone(),
        };
        // One key may serve several programs at once, outside any session.
        if !name.is_empty() && self.session.is_session {
            _ = self.client.set(Client { name: name.into(), with_folder: with_folder.into() });
        }
    }

    /// What the client calls itself.
    pub fn client_name(&self) -> Option<&str> {
        self.client.get().map(|client| &*client.name)
    }

    /// Its name in the journal. That of a key is the key's, whatever its client claims.
    pub fn name(&self) -> &str {
        let client = self.client.get().filter(|_| self.kind == PrincipalKind::Connect);
        client.map_or(&self.label, |client| &client.with_folder)
    }

    /// Whether [`Self::project`] has any folder to look in.
    pub fn may_have_project(&self) -> bool {
        self.has_project && (self.workspace.is_some() || self.env.contains_key(WORKSPACE_FOLDER))
    }

    /// The project whose `.mcpyard.yaml` applies to it. It reads the disk.
    pub fn project(&self) -> Option<Project> {
        self.folders()
            .iter()
            .rev()
            .flatten()
            .filter(|_| self.has_project)
            .find_map(|it| Project::find(&it.path))
    }

    /// Its workspace, and the folder that an editor has open. The first call reads the disk.
    pub fn folders(&self) -> &[Option<Folder>; 2] {
        self.folders.get_or_init(|| {
            let open = self.env.get(WORKSPACE_FOLDER).map(Path::new).filter(|path| path.is_absolute());
            [self.workspace.as_deref(), open].map(|path| path.map(Folder::open))
        })
    }
}
