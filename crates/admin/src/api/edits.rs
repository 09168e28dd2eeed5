//! Runs the [`Editor`] off the I/O thread, and applies what it has written.

use yard_api::Error;
use yard_auth::{KeyView, NewKey, key_label};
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

    /// Returns the token, and what the key reaches. A user's key is always their own, since any other would outlast
    /// their access or use someone else's credentials.
    pub async fn create_key(&self, mut key: NewKey) -> Result<(String, KeyReach), Error> {
        if let Some(own) = self.principal.user_name() {
            (key.user, key.policy.roles) = (Some(own.into()), self.policy.roles.clone());
        }
        let (admin, name, user) =
            (self.clone(), key.name.clone(), key.user.as_deref().map(str::to_lowercase));
        let created = blocking(move || {
            let hub = &admin.hub;
            let reach = KeyReach::of(&key, &hub.file(), hub.config_path(), hub.data_dir());
            admin.editor().create_key(key).map(|token| (token, reach))
        });
        let created = created.await?;
        match &self.principal.user {
            None => self.hub.team().add_users(user.iter().cloned().collect()).await?,
            Some(own) if self.hub.team().rights(own).is_some() => {}
            // They may have been removed meanwhile, and this key would bring them back.
            Some(own) => {
                self.revoke_key(&name, Some(&own.name)).await?;
                return Err(Error::new(
                    "your access has ended, so no key was made. Ask whoever runs the hub",
                ));
            }
        }
        self.record_about(user.as_deref(), &format!("create key {}", key_label(user.as_deref(), &name)));
        Ok(created)
    }

    pub async fn revoke_key(&self, name: &str, user: Option<&str>) -> Result<(), Error> {
        let (editor, own_name, user) = (self.editor(), name.to_owned(), user.map(String::from));
        let user = blocking(move || editor.revoke_key(&own_name, user.as_deref())).await?;
        self.record_about(user.as_deref(), &format!("revoke key {}", key_label(user.as_deref(), name)));
        Ok(())
    }
}
