//! Who asks: a `connect` session, a key, or a person at the CLI or the web UI.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use yard_config::{Folder, WORKSPACE_FOLDER};
use yard_keys::Key;

use crate::stable_id::stable_id;

pub type Variables = BTreeMap<String, String>;
pub(crate) type OwnerId = u64;

/// Whom a process can belong to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Owner {
    pub id: OwnerId,
    pub label: Arc<str>,
    /// Whether it ends with its connection.
    pub is_session: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Connect,
    Key,
    Console,
    /// The hub itself, when it starts a server unasked.
    Hub,
}

pub struct Client {
    pub(crate) kind: Kind,
    /// Its name in the journal.
    pub(crate) label: Arc<str>,
    pub(crate) owner: Owner,
    /// The owner under `share: session`.
    pub(crate) session: Owner,
    pub(crate) env: Variables,
    pub(crate) workspace: Option<PathBuf>,
    folders: OnceLock<[Option<Folder>; 2]>,
    pub(crate) since: Timestamp,
    /// Whether it has declared any. What servers do with them differs between the eras.
    pub(crate) has_capabilities: AtomicBool,
}

impl Client {
    fn new(kind: Kind, identity: &str, label: &str) -> Client {
        let label: Arc<str> = label.into();
        let owner =
            Owner { id: stable_id(identity), label: label.clone(), is_session: kind == Kind::Connect };
        Client {
            kind,
            label,
            session: owner.clone(),
            owner,
            env: Variables::new(),
            workspace: None,
            folders: OnceLock::new(),
            since: Timestamp::now(),
            has_capabilities: false.into(),
        }
    }

    pub fn connect(env: Variables, workspace: Option<PathBuf>) -> Client {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let name = format!("session {}", COUNT.fetch_add(1, Ordering::Relaxed));
        let label = match workspace.as_ref().and_then(|folder| folder.file_name()) {
            Some(folder) => format!("{name} ({})", folder.display()),
            None => name.clone(),
        };
        Client { env, workspace, ..Client::new(Kind::Connect, &name, &label) }
    }

    /// `session` is the id of an HTTP session of the `initialize` era.
    pub fn key(key: &Key, session: Option<&str>) -> Client {
        let mut client = Client::new(Kind::Key, &format!("key {}", key.id), &key.name);
        client.owner.label = format!("key {}", key.name).into();
        client.session = client.owner.clone();
        client.workspace.clone_from(&key.scope.workspace);
        if let Some(session) = session {
            let id = stable_id(session);
            let label = format!("key {}, session {:04x}", key.name, id as u16).into();
            client.session = Owner { id, label, is_session: true };
        }
        client
    }

    /// All consoles share their processes. `label` tells them apart in the journal.
    pub fn console(label: &str, env: Variables, workspace: Option<PathBuf>) -> Client {
        Client {
            label: label.into(),
            env,
            workspace,
            ..Client::new(Kind::Console, "console", "CLI and web UI")
        }
    }

    pub(crate) fn hub() -> Client {
        Client::new(Kind::Hub, "hub", "mcpyard")
    }

    /// Its workspace, and the folder that an editor has open.
    pub(crate) fn folders(&self) -> &[Option<Folder>; 2] {
        self.folders.get_or_init(|| {
            let open = self.env.get(WORKSPACE_FOLDER).map(Path::new).filter(|path| path.is_absolute());
            [self.workspace.as_deref(), open].map(|path| path.map(Folder::open))
        })
    }
}
