//! What the supervisor does when a user's credentials or access change.

use std::sync::Arc;

use yard_auth::User;
use yard_config::Entry;

use crate::launch::user_folder;
use crate::lifecycle::Event;
use crate::process::{Process, all_gone};
use crate::server::Server;
use crate::supervisor::Supervisor;

impl Supervisor {
    /// The user's sessions resolve their launches again. Their processes of each server that `is_affected` stop once
    /// their calls have ended.
    pub fn credentials_changed(&self, user: &User, is_affected: impl Fn(&str, &Entry) -> bool) {
        user.note_credentials_changed();
        for server in self.servers().values().filter(|server| is_affected(&server.name, &server.entry())) {
            processes_of(server, user).iter().for_each(|process| server.send(Event::Retire(process)));
            // A request that waits for this server looks again.
            server.changes().raise();
        }
        self.services().user_subscribers.notify(user);
    }

    /// Returns once none of the user's own processes is left.
    pub async fn stop_user(&self, user: &User) {
        let mut all = Vec::new();
        for server in self.servers().values() {
            let own = processes_of(server, user);
            own.iter().for_each(|process| server.end_process(process));
            all.extend(own);
        }
        all_gone(&all).await;
    }

    /// Deletes the user's stored lists, and moves their files to `kept/`. Returns that folder, if they had any.
    pub async fn forget_user(&self, user: &Arc<User>) -> std::io::Result<Option<std::path::PathBuf>> {
        self.stop_user(user).await;
        self.services().user_subscribers.forget(user);
        let (user, lists, files_dir) =
            (user.clone(), self.services().lists.clone(), self.files_dir().to_owned());
        yard_os::blocking(move || {
            lists.forget_user(&user.id);
            let (folder, kept) =
                (user_folder(&files_dir, &user), files_dir.join("kept").join(format!("user.{}", user.id)));
            if !folder.exists() {
                return Ok(None);
            }
            yard_os::fs::create_dir(&files_dir.join("kept"))?;
            fs_err::rename(folder, &kept).map(|()| Some(kept))
        })
        .await
    }

    /// Why no local server starts for users, if none does.
    pub async fn isolation_fault(&self) -> Option<&str> {
        let host = &self.services().host;
        if host.accepts_shared_files() { None } else { host.check_guard().await }
    }
}

fn processes_of(server: &Server, user: &User) -> Vec<Arc<Process>> {
    let mut all = server.processes();
    all.retain(|process| process.pool.launch.is_of(user));
    all
}
