//! One user's secrets and sign-ins.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use yard_auth::Credentials;

use crate::storage::Storage;

pub(crate) struct StoredCredentials {
    storage: Arc<Storage>,
    user_id: String,
    values: Mutex<HashMap<String, String>>,
}

impl StoredCredentials {
    pub fn new(
        storage: &Arc<Storage>,
        user_id: &str,
        values: HashMap<String, String>,
    ) -> Arc<StoredCredentials> {
        let (storage, user_id) = (storage.clone(), user_id.into());
        Arc::new(StoredCredentials { storage, user_id, values: values.into() })
    }

    /// Returns the names whose values have changed.
    pub fn replace(&self, new: HashMap<String, String>) -> Vec<String> {
        let mut values = self.values.lock();
        let names = values.keys().chain(new.keys().filter(|name| !values.contains_key(*name)));
        let changed = names.filter(|name| values.get(*name) != new.get(*name)).cloned().collect();
        *values = new;
        changed
    }

    pub fn names(&self) -> Vec<String> {
        self.values.lock().keys().cloned().collect()
    }
}

impl Credentials for StoredCredentials {
    fn get(&self, name: &str) -> Option<String> {
        self.values.lock().get(name).cloned()
    }

    fn get_stored(&self, name: &str) -> Result<Option<String>, String> {
        let stored = self.storage.read(Some(&self.user_id))?.credentials;
        Ok(stored.into_iter().find(|it| it.name == name).map(|it| it.value))
    }

    fn set(&self, name: &str, value: Option<&str>) -> Result<(), String> {
        Ok(self.storage.exclusively(|| {
            self.storage.set_credential(&self.user_id, name, value)?;
            match value {
                Some(value) => self.values.lock().insert(name.into(), value.into()),
                None => self.values.lock().remove(name),
            };
            Ok(())
        })?)
    }
}
