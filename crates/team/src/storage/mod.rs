//! `users.db`, in SQLite. All of it blocks.

mod cipher;
mod records;

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use yard_api::Error;

use cipher::Cipher;
pub use cipher::SECRET_KEY_VARIABLE;
pub(crate) use records::{GrantRecord, Identity, UserRecord};

const SCHEMA_VERSION: i32 = 1;

pub(crate) struct Storage {
    path: PathBuf,
    key_path: PathBuf,
    /// The value of [`SECRET_KEY_VARIABLE`].
    given_key: Option<String>,
    /// Opened at the first need.
    database: Mutex<Option<Connection>>,
    cipher: Mutex<Option<Cipher>>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub users: Vec<UserRecord>,
    pub credentials: Vec<Credential>,
    pub grants: Vec<GrantRecord>,
}

pub(crate) struct Credential {
    pub user_id: String,
    pub name: String,
    pub value: String,
}

impl Storage {
    pub fn new(data_dir: &Path, given_key: Option<String>) -> Storage {
        let (path, key_path) = (data_dir.join("users.db"), data_dir.join("secret-key.json"));
        Storage { path, key_path, given_key, database: Mutex::default(), cipher: Mutex::default() }
    }

    /// What the hub's own key has encrypted is encrypted anew once a key is given.
    pub fn load(&self) -> Result<Contents, Error> {
        self.given_key.as_deref().map(Cipher::new).transpose()?;
        if !self.path.exists() {
            return Ok(Contents::default());
        }
        let earlier =
            self.given_key.as_ref().map(|_| Cipher::from_file(&self.key_path)).transpose()?.flatten();
        let had_key = self.given_key.is_some() || self.key_path.exists();
        let rows: Vec<(String, String, String)> = self.with_database(|database| {
            database
                .prepare("SELECT user_id, name, encrypted FROM credentials")?
                .query_map([], |row| row.try_into())?
                .collect()
        })?;
        let mut credentials = Vec::new();
        for (user_id, name, encrypted) in rows {
            let decrypt = |cipher: &Cipher| cipher.decrypt(&context(&user_id, &name), &encrypted);
            let current = had_key.then(|| self.with_cipher(decrypt)).transpose()?.flatten();
            let value = match (current, earlier.as_ref().and_then(decrypt)) {
                (Some(value), _) => value,
                (None, Some(value)) => self.set_credential(&user_id, &name, Some(&value)).map(|()| value)?,
                (None, None) => return Err(self.wrong_key()),
            };
            credentials.push(Credential { user_id, name, value });
        }
        if earlier.is_some() {
            std::fs::remove_file(&self.key_path).map_err(Error::new)?;
        }
        Ok(Contents { users: self.records("users")?, credentials, grants: self.records("grants")? })
    }

    fn wrong_key(&self) -> Error {
        Error(format!(
            "the credentials in {} were encrypted with another key. Set {SECRET_KEY_VARIABLE} to that key, or put {} back",
            self.path.display(),
            self.key_path.display()
        ))
    }

    fn records<T: DeserializeOwned>(&self, table: &str) -> Result<Vec<T>, Error> {
        let texts: Vec<String> = self.with_database(|database| {
            database
                .prepare(&format!("SELECT record FROM {table}"))?
                .query_map([], |row| row.get(0))?
                .collect()
        })?;
        texts.iter().map(|text| serde_json::from_str(text).map_err(|cause| self.unusable(cause))).collect()
    }

    pub fn save_user(&self, user: &UserRecord) -> Result<(), Error> {
        self.execute(
            "INSERT INTO users VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET record = excluded.record",
            [&user.id, &json(user)],
        )
    }

    /// With their credentials and grants.
    pub fn delete_user(&self, id: &str) -> Result<(), Error> {
        self.execute("DELETE FROM users WHERE id = ?", [id])
    }

    pub fn set_credential(&self, user_id: &str, name: &str, value: Option<&str>) -> Result<(), Error> {
        let Some(value) = value else {
            return self.execute("DELETE FROM credentials WHERE user_id = ? AND name = ?", [user_id, name]);
        };
        let encrypted = self.with_cipher(|cipher| cipher.encrypt(&context(user_id, name), value))?;
        self.execute(
            "INSERT INTO credentials VALUES (?, ?, ?) ON CONFLICT (user_id, name) DO UPDATE SET encrypted = excluded.encrypted",
            [user_id, name, &encrypted],
        )
    }

    pub fn save_grant(&self, grant: &GrantRecord) -> Result<(), Error> {
        self.execute(
            "INSERT INTO grants VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET record = excluded.record",
            [&grant.id, &grant.user_id, &json(grant)],
        )
    }

    pub fn delete_grant(&self, id: &str) -> Result<(), Error> {
        self.execute("DELETE FROM grants WHERE id = ?", [id])
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<(), Error> {
        self.with_database(|database| database.prepare_cached(statement)?.execute(values).map(drop))
    }

    fn with_database<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        let mut database = self.database.lock();
        let database = match &mut *database {
            Some(open) => open,
            closed => closed.insert(self.connect()?),
        };
        work(database).map_err(|cause| self.unusable(cause))
    }

    fn connect(&self) -> Result<Connection, Error> {
        // SQLite would let others read a file that it creates.
        yard_os::fs::open_private(&self.path).map_err(Error::new)?;
        let open = || -> rusqlite::Result<_> {
            let mut database = Connection::open(&self.path)?;
            database.execute_batch(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
            )?;
            let transaction = database.transaction()?;
            let version: i32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version == 0 {
                transaction.execute_batch(include_str!("schema.sql"))?;
            }
            transaction.commit()?;
            Ok((version <= SCHEMA_VERSION).then_some(database))
        };
        let database = open().map_err(|cause| self.unusable(cause))?;
        database.ok_or_else(|| self.unusable("a newer mcpyard wrote it"))
    }

    /// The given key, or else the hub's own, which is made at the first need.
    fn with_cipher<T>(&self, work: impl FnOnce(&Cipher) -> T) -> Result<T, Error> {
        let open = || match (&self.given_key, Cipher::from_file(&self.key_path)?) {
            (Some(key), _) => Cipher::new(key),
            (None, Some(own)) => Ok(own),
            (None, None) => Cipher::create_file(&self.key_path),
        };
        Ok(work(match &mut *self.cipher.lock() {
            Some(cipher) => cipher,
            none => none.insert(open()?),
        }))
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        Error(format!(
            "cannot use {}: {cause}. Check the disk, or restore the file from a backup",
            self.path.display()
        ))
    }
}

fn context(user_id: &str, name: &str) -> String {
    format!("{user_id} {name}")
}

fn json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("plain data")
}
