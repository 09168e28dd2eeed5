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
    /// Held during a change, so that memory and disk end up with the same value. No reader waits for it.
    writing: Mutex<()>,
}

impl StoredCredentials {
    pub fn new(
        storage: &Arc<Storage>,
        user_id: &str,
        values: HashMap<String, String>,
    ) -> Arc<StoredCredentials> {
        let (storage, user_id) = (storage.clone(), user_id.into());
        Arc::new(StoredCredentials { storage, user_id, values: values.into(), writing: Mutex::default() })
    }

    pub fn names(&self) -> Vec<String> {
        self.values.lock().keys().cloned().collect()
    }
}

impl Credentials for StoredCredentials {
    fn get(&self, name: &str) -> Option<String> {
        self.values.lock().get(name).cloned()
    }

    fn set(&self, name: &str, value: Option<&str>) -> Result<(), String> {
        let _writing = self.writing.lock();
        self.storage.set_credential(&self.user_id, name, value).map_err(|error| error.0)?;
        match value {
            Some(value) => self.values.lock().insert(name.into(), value.into()),
            None => self.values.lock().remove(name),
        };
        Ok(())
    }
}
