//! Runs the [`Editor`] off the I/O thread, and applies what it has written.

use yard_api::Error;
use yard_auth::{KeyView, Policy};
use yard_os::blocking;

use super::Admin;
use crate::editor::Editor;
use crate::key_reach::KeyReach;

impl Admin {
    fn editor(&self) -> Editor {
        Editor::new(self.hub.config_path(), self.hub.data_dir()).with_keyring(self.hub.keyring().clone())
    }

    /// Why the server file cannot be edited, if it cannot.
    pub async fn read_only_reason(&self) -> Option<Error> {
        let editor = self.editor();
        blocking(move || editor.file().err()).await
    }

    /// The hub applies each entry that `write` has changed, even if `write` goes on to fail or the caller leaves.
    pub async fn edit_servers<E: From<Error> + Send + 'static>(
        &self,
        action: &'static str,
        write: impl FnOnce(&mut Editor) -> Result<(), E> + Send + 'static,
    ) -> Result<(), E> {
        let (admin, mut editor) = (self.clone(), self.editor());
        let task = tokio::spawn(async move {
            let _editing = admin.hub.editing.lock().await;
            let (outcome, changed) = blocking(move || (write(&mut editor), editor.changed)).await;
            _ = admin.apply_edits().await;
            for name in &changed {
                _ = admin.record(action, Some(name), Ok(()));
                admin.begin_listing(name).await;
            }
            outcome
        });
        task.await.map_err(Error::new)?
    }

    pub async fn keys(&self) -> Result<Vec<KeyView>, Error> {
        let editor = self.editor();
        blocking(move || editor.keys()).await
    }

    /// Returns the token, and what the key reaches.
    pub async fn create_key(&self, name: &str, policy: Policy) -> Result<(String, KeyReach), Error> {
        let (admin, name) = (self.clone(), name.to_owned());
        blocking(move || {
            let hub = &admin.hub;
            let reach = KeyReach::of(&policy, &hub.file(), hub.config_path(), hub.data_dir());
            let token = admin.editor().create_key(&name, policy)?;
            admin.record(&format!("create key {name}"), None, Ok((token, reach)))
        })
        .await
    }

    pub async fn revoke_key(&self, name: &str) -> Result<(), Error> {
        let (admin, name) = (self.clone(), name.to_owned());
        blocking(move || {
            admin.editor().revoke_key(&name)?;
            admin.record(&format!("revoke key {name}"), None, Ok(()))
        })
        .await
    }
}
