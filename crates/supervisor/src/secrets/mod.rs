//! `secrets:`, the variables whose values come from a command. A value is fetched when a process first needs it,
//! and is only ever in memory.

mod command;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use jiff::Timestamp;
use parking_lot::Mutex;
use yard_auth::Principal;
use yard_config::SecretCommand;
use yard_os::process::Spawner;

use crate::launch::Host;

/// The value, and when it was read. The wall clock also counts the time that a laptop sleeps.
type Fetch = Shared<BoxFuture<'static, Result<(Arc<str>, Timestamp), String>>>;

pub(crate) struct SecretCache {
    spawner: Arc<dyn Spawner>,
    timeout: Duration,
    /// The latest run of each secret's command. All who need the value meanwhile wait for that one run.
    runs: Mutex<HashMap<String, (SecretCommand, Fetch)>>,
}

impl SecretCache {
    pub fn new(spawner: Arc<dyn Spawner>, timeout: Duration) -> SecretCache {
        SecretCache { spawner, timeout, runs: Mutex::default() }
    }

    /// The next process that needs one of these runs its command again.
    pub fn forget<'a>(&self, names: impl Iterator<Item = &'a str>) {
        let mut runs = self.runs.lock();
        names.for_each(|name| _ = runs.remove(name));
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.runs.lock().get(name).is_some_and(|(_, fetch)| fetch.peek().is_none())
    }

    pub fn fetch(&self, name: &str, secret: &SecretCommand, host: &Host, requester: &Principal) -> Fetch {
        let is_usable = |fetch: &Fetch| match fetch.peek() {
            None => true,
            Some(Ok((_, at))) => {
                secret.ttl.is_none_or(|ttl| Timestamp::now().duration_since(*at).unsigned_abs() < ttl)
            }
            Some(Err(_)) => false,
        };
        let mut runs = self.runs.lock();
        if let Some((_, fetch)) =
            runs.get(name).filter(|(command, fetch)| command == secret && is_usable(fetch))
        {
            return fetch.clone();
        }
        let command = command::prepare(&secret.command, host, requester);
        let (spawner, timeout, journal) = (self.spawner.clone(), self.timeout, host.journal.clone());
        let run = async move {
            let value = command::run(&*spawner, command, timeout).await?;
            journal.add_secret(&value);
            Ok((value.into(), Timestamp::now()))
        };
        let fetch = run.boxed().shared();
        // It ends by itself, even if all who asked have left.
        tokio::spawn(fetch.clone());
        runs.insert(name.into(), (secret.clone(), fetch.clone()));
        fetch
    }
}
