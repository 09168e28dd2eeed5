//! `secrets:`, the variables whose values come from a command. A value is fetched when a process first needs it,
//! and is only ever in memory.

mod command;

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use jiff::Timestamp;
use parking_lot::Mutex;
use yard_auth::{Principal, Variables};
use yard_config::SecretCommand;

use crate::launch::{Launch, LaunchBuilder};
use crate::revision::Pool;
use crate::server::Server;
use crate::services::{INTERNAL_ERROR, Services};

/// The value, and when it was read. The wall clock also counts the time that a laptop sleeps.
type Fetch = Shared<BoxFuture<'static, Result<(Arc<str>, Timestamp), String>>>;

/// The latest run of each secret's command. All who need the value meanwhile wait for that one run.
#[derive(Default)]
pub(crate) struct SecretCache(Mutex<HashMap<String, (SecretCommand, Fetch)>>);

impl SecretCache {
    /// The next process that needs one of these runs its command again.
    pub fn forget<'a>(&self, names: impl Iterator<Item = &'a str>) {
        let mut runs = self.0.lock();
        names.for_each(|name| _ = runs.remove(name));
    }
}

fn fetch(services: &Arc<Services>, name: &str, secret: &SecretCommand, requester: &Principal) -> Fetch {
    let is_usable = |fetch: &Fetch| match fetch.peek() {
        None => true,
        Some(Ok((_, at))) => {
            secret.ttl.is_none_or(|ttl| Timestamp::now().duration_since(*at).unsigned_abs() < ttl)
        }
        Some(Err(_)) => false,
    };
    let mut runs = services.secrets.0.lock();
    if let Some((_, fetch)) = runs.get(name).filter(|(command, fetch)| command == secret && is_usable(fetch))
    {
        return fetch.clone();
    }
    let env = command::environment(&services.host, requester);
    let (services, words) = (services.clone(), secret.command.clone());
    let run = tokio::spawn(async move {
        let value = command::run(&services, &words, env).await?;
        services.host.journal.add_secret(&value);
        Ok((value.into(), Timestamp::now()))
    });
    let fetch = run.map(|ended| ended.unwrap_or(Err(INTERNAL_ERROR.into()))).boxed().shared();
    // It ends by itself, even if all who asked have left.
    tokio::spawn(fetch.clone());
    runs.insert(name.into(), (secret.clone(), fetch.clone()));
    fetch
}

/// The pool's launch with its secrets filled in, if it has any. The error is for the client.
pub(crate) async fn launch_with_secrets(
    server: &Arc<Server>,
    pool: &Arc<Pool>,
    requester: &Principal,
) -> Result<Option<Launch>, String> {
    let mut secrets = Variables::new();
    // One at a time, so that the first command's unlock prompt serves the others.
    for (name, secret) in &pool.launch.values.deferred {
        let (value, _) = fetch(&server.services, name, secret, requester).await.map_err(|cause| {
            format!("the command of the secret {name} {cause}. Run it in a terminal to see why")
        })?;
        secrets.insert(name.clone(), value.to_string());
    }
    if secrets.is_empty() {
        return Ok(None);
    }
    pool.launch.values.add_fetched(secrets.values());
    let pool = pool.clone();
    let resolve = move |server: &Server| {
        let (revision, host) = (&pool.revision, &server.services.host);
        let (entry, settings, install) = (&*revision.entry, &*revision.settings, revision.install.as_ref());
        let builder = LaunchBuilder { server: &server.name, entry, settings, install, host };
        let launch = builder.resolve_with(&pool.first_principal, &secrets)?;
        launch.secrets().iter().for_each(|secret| host.journal.add_secret(secret));
        Ok(Some(launch))
    };
    server.on_disk(resolve).await
}
