//! Users, credentials and grants: in `users.db`, or in the replicas' database. All of it blocks.

mod records;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, ReentrantMutex};
use serde::Serialize;
use serde::de::DeserializeOwned;
use yard_api::Error;
use yard_cluster::{Kind, SharedState};
use yard_sql::{Database, Param, Row, Schema, Sqlite, params};
use yard_store::{Cipher, SECRET_KEY_VARIABLE};

pub(crate) use records::{GrantRecord, Identity, UserRecord};

static SCHEMA: Schema = Schema { name: "users", migrations: &[include_str!("migrations/1_users.sql")] };
const KEY_FILE: &str = "secret-key.json";

pub(crate) struct Storage {
    database: Database,
    pub shared: Option<Arc<SharedState>>,
    key_path: PathBuf,
    /// The value of [`SECRET_KEY_VARIABLE`].
    given_key: Option<String>,
    cipher: Mutex<Option<Cipher>>,
    /// A single hub's turn to change something. Replicas take turns in the database.
    writing: ReentrantMutex<()>,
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

/// Copies a single hub's users into the replicas' database, and leaves its own files as they are. Returns how many.
pub fn copy_users(data_dir: &Path, secret_key: &str, to: &Arc<SharedState>) -> Result<usize, Error> {
    let own_key = (!data_dir.join(KEY_FILE).exists()).then(|| secret_key.to_owned());
    let Contents { users, credentials, grants } = Storage::new(data_dir, own_key, None).load()?;
    let target = Storage::new(data_dir, Some(secret_key.into()), Some(to.clone()));
    target.load()?;
    users.iter().try_for_each(|user| target.save_user(user))?;
    credentials.iter().try_for_each(|it| target.set_credential(&it.user_id, &it.name, Some(&it.value)))?;
    grants.iter().try_for_each(|grant| target.save_grant(grant))?;
    Ok(users.len())
}

impl Storage {
    pub fn new(data_dir: &Path, given_key: Option<String>, shared: Option<Arc<SharedState>>) -> Storage {
        let database = match &shared {
            Some(shared) => Database::Postgres(shared.database.clone()),
            None => Database::Sqlite(Sqlite { path: data_dir.join("users.db"), schema: &SCHEMA }),
        };
        let (cipher, writing) = Default::default();
        Storage { database, shared, key_path: data_dir.join(KEY_FILE), given_key, cipher, writing }
    }

    pub fn load(&self) -> Result<Contents, Error> {
        self.given_key.as_deref().map(Cipher::new).transpose().map_err(Error)?;
        match &self.database {
            Database::Postgres(server) => server.migrate(&SCHEMA).map_err(Error::new)?,
            Database::Sqlite(file) if !file.path.exists() => return Ok(Contents::default()),
            Database::Sqlite(_) => self.change_to_given_key()?,
        }
        self.exclusively(|| self.read(None))
    }

    /// What the hub's own key has encrypted is encrypted anew once a key is given.
    fn change_to_given_key(&self) -> Result<(), Error> {
        let earlier = self.given_key.as_ref().map(|_| Cipher::from_file(&self.key_path)).transpose();
        let Some(earlier) = earlier.map_err(Error)?.flatten() else { return Ok(()) };
        for row in self.query("SELECT user_id, name, encrypted FROM credentials", &[])? {
            match earlier.decrypt(&context(row.text(0), row.text(1)), row.text(2)) {
                Some(value) => self.set_credential(row.text(0), row.text(1), Some(&value))?,
                None => _ = self.decrypt(&row)?,
            }
        }
        std::fs::remove_file(&self.key_path).map_err(Error::new)
    }

    /// All that is stored of one user, or of all.
    pub fn read(&self, user_id: Option<&str>) -> Result<Contents, Error> {
        let rows = |columns_and_table: &str, owner: &str| match user_id {
            Some(id) => self.query(&format!("SELECT {columns_and_table} WHERE {owner} = ?1"), params![id]),
            None => self.query(&format!("SELECT {columns_and_table}"), &[]),
        };
        let credentials = rows("user_id, name, encrypted FROM credentials", "user_id")?;
        Ok(Contents {
            users: self.records(rows("record FROM users", "id")?)?,
            credentials: credentials.iter().map(|row| self.decrypt(row)).collect::<Result<_, _>>()?,
            grants: self.records(rows("record FROM grants", "user_id")?)?,
        })
    }

    fn decrypt(&self, row: &Row) -> Result<Credential, Error> {
        let (user_id, name) = (row.text(0), row.text(1));
        let decrypt = |cipher: &Cipher| cipher.decrypt(&context(user_id, name), row.text(2));
        let has_key = self.given_key.is_some() || self.cipher.lock().is_some() || self.key_path.exists();
        let value = has_key.then(|| self.with_cipher(decrypt)).transpose()?.flatten().ok_or_else(|| {
            Error(format!(
                "the users' credentials were encrypted with another key. Set {SECRET_KEY_VARIABLE} to that key, or put {} back",
                self.key_path.display()
            ))
        })?;
        Ok(Credential { user_id: user_id.into(), name: name.into(), value })
    }

    fn records<T: DeserializeOwned>(&self, rows: Vec<Row>) -> Result<Vec<T>, Error> {
        rows.iter().map(|row| serde_json::from_str(row.text(0)).map_err(|it| self.unusable(it))).collect()
    }

    pub fn save_user(&self, user: &UserRecord) -> Result<(), Error> {
        let save = "INSERT INTO users VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2";
        self.change(&user.id, save, params![&user.id, &json(user)])
    }

    /// With their credentials and grants.
    pub fn delete_user(&self, id: &str) -> Result<(), Error> {
        self.change(id, "DELETE FROM users WHERE id = ?1", params![id])
    }

    pub fn set_credential(&self, user_id: &str, name: &str, value: Option<&str>) -> Result<(), Error> {
        let Some(value) = value else {
            let delete = "DELETE FROM credentials WHERE user_id = ?1 AND name = ?2";
            return self.change(user_id, delete, params![user_id, name]);
        };
        let encrypted = self.with_cipher(|cipher| cipher.encrypt(&context(user_id, name), value))?;
        let save = "INSERT INTO credentials VALUES (?1, ?2, ?3) ON CONFLICT (user_id, name) DO UPDATE SET encrypted = ?3";
        self.change(user_id, save, params![user_id, name, &encrypted])
    }

    pub fn save_grant(&self, grant: &GrantRecord) -> Result<(), Error> {
        let save = "INSERT INTO grants VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET record = ?3";
        self.change(&grant.user_id, save, params![&grant.id, &grant.user_id, &json(grant)])
    }

    pub fn delete_grant(&self, grant: &GrantRecord) -> Result<(), Error> {
        self.change(&grant.user_id, "DELETE FROM grants WHERE id = ?1", params![&grant.id])
    }

    /// No other change comes between the parts of `work`, on any replica. It may be nested.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let Some(shared) = &self.shared else {
            let _writing = self.writing.lock();
            return work();
        };
        let mut failure = None;
        let committed = shared.write(|_| Ok(work().map_err(|error| failure = Some(error)).ok()));
        failure.map_or(Ok(()), Err)?;
        Ok(committed.map_err(Error::new)?.expect("it has not failed"))
    }

    /// The other replicas then read that user again.
    fn change(&self, user_id: &str, statement: &str, params: &[Param]) -> Result<(), Error> {
        self.exclusively(|| {
            self.query(statement, params)?;
            let announced = self.shared.as_ref().map(|shared| shared.set(Kind::User, user_id, None));
            announced.transpose().map(drop).map_err(Error::new)
        })
    }

    fn query(&self, statement: &str, params: &[Param]) -> Result<Vec<Row>, Error> {
        let rows = self.database.transact(|transaction| {
            if self.shared.is_none() {
                transaction.execute("PRAGMA secure_delete = ON", &[])?;
            }
            transaction.query(statement, params)
        });
        rows.map_err(|cause| self.unusable(cause))
    }

    /// The given key, or else the hub's own, which is made at the first need.
    fn with_cipher<T>(&self, work: impl FnOnce(&Cipher) -> T) -> Result<T, Error> {
        let open = || match &self.given_key {
            Some(key) => Cipher::new(key),
            None => {
                Cipher::from_file(&self.key_path)?.map_or_else(|| Cipher::create_file(&self.key_path), Ok)
            }
        };
        Ok(work(match &mut *self.cipher.lock() {
            Some(cipher) => cipher,
            none => none.insert(open().map_err(Error)?),
        }))
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        let advice =
            if self.shared.is_none() { ". Check the disk, or restore the file from a backup" } else { "" };
        Error(self.database.explain(cause) + advice)
    }
}

fn context(user_id: &str, name: &str) -> String {
    format!("{user_id} {name}")
}

fn json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("plain data")
}
