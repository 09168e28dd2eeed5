//! Resolves a client's launch to its pool, and follows the files that its lists depend on. All of it reads the
//! disk, so what is not async runs within [`Server::on_disk`].

use std::sync::Arc;

use yard_auth::{Principal, Variables};
use yard_catalog::digest;
use yard_config::Entry;

use crate::launch::{Inputs, Launch, LaunchBuilder, ListKey, Settings, WrittenFiles};
use crate::lifecycle::{Binding, Dormant, Event};
use crate::lists::{StoredLists, list_owner};
use crate::process::Process;
use crate::revision::{Pool, ServerRevision};
use crate::server::Server;
use crate::services::Services;

/// The error says why the client could not start the entry, whatever is installed.
pub(crate) fn check_launch(server: &Server, entry: &Entry, principal: &Principal) -> Result<(), String> {
    let (settings, host) = (&Settings::of(entry, None), &server.services.host);
    LaunchBuilder { server: &server.name, entry, settings, install: None, host }.resolve(principal).map(drop)
}

/// The error says why the client cannot have the server.
pub(crate) fn pool_for(
    server: &Server,
    revision: &Arc<ServerRevision>,
    principal: &Arc<Principal>,
) -> Result<Arc<Pool>, String> {
    Ok(pool_of(server, revision, builder(server, revision).resolve(principal)?, principal))
}

/// The same, but with no pool where the client needs none.
pub(crate) fn pool_or_dormant(
    server: &Server,
    revision: &Arc<ServerRevision>,
    principal: &Arc<Principal>,
) -> Result<Binding, String> {
    let launch = builder(server, revision).resolve(principal)?;
    if server.read(|it| it.may_be_dormant(revision, &launch, it.find_pool(revision, &launch).as_deref()))
        && let Some(dormant) =
            Dormant::new(revision, open_lists(server, revision, &launch, read_inputs(server, &launch)))
    {
        return Ok(Binding::Dormant(Arc::new(dormant)));
    }
    Ok(Binding::Pool(pool_of(server, revision, launch, principal)))
}

fn pool_of(
    server: &Server,
    revision: &Arc<ServerRevision>,
    launch: Launch,
    principal: &Arc<Principal>,
) -> Arc<Pool> {
    if let Some(pool) = server.read(|it| it.find_pool(revision, &launch)) {
        follow_inputs(server, &pool);
        return pool;
    }
    mask_secrets(server, &launch);
    let stored = open_lists(server, revision, &launch, read_inputs(server, &launch));
    server.update(|it, _| it.add_pool(revision.clone(), launch, principal.clone(), stored))
}

fn read_inputs(server: &Server, launch: &Launch) -> Inputs {
    Inputs { code: launch.code_digest(), data: data_digest(server, launch) }
}

fn builder<'a>(server: &'a Server, revision: &'a ServerRevision) -> LaunchBuilder<'a> {
    let (ServerRevision { entry, settings, install, .. }, host) = (revision, &server.services.host);
    LaunchBuilder { server: &server.name, entry, settings, install: install.as_ref(), host }
}

/// The journal forgets its oldest secrets past a bound, so each start tells it again.
pub(crate) fn mask_secrets(server: &Server, launch: &Launch) {
    let journal = server.journal();
    match launch.user_name().filter(|_| launch.has_user_credentials()) {
        // Only the operator's variables are for the whole hub. Anything else may have a user's value in it.
        user @ Some(_) => {
            launch.values.secret.iter().for_each(|secret| journal.add_secret(secret));
            launch.values.possibly_secret.iter().for_each(|value| journal.add_possible_secret(value));
            let secrets = launch.secrets();
            let all = launch.possible_secrets().chain(&secrets).chain(&launch.values.of_user);
            all.for_each(|value| journal.add_secret_of(user, value));
        }
        None => {
            launch.secrets().iter().for_each(|secret| journal.add_secret(secret));
            launch.possible_secrets().for_each(|value| journal.add_possible_secret(value));
        }
    }
}

/// Reads the server's code and data files again, and returns their state.
pub(crate) fn follow_inputs(server: &Server, pool: &Arc<Pool>) -> Inputs {
    let inputs = read_inputs(server, &pool.launch);
    use_inputs(server, pool, inputs);
    inputs
}

/// After a start, which may have shown that the server writes some of its data files. Those are no inputs.
pub(crate) fn drop_written_inputs(server: &Server, process: &Process) {
    let data = data_digest(server, &process.pool.launch);
    let code = server.update(|lifecycle, _| {
        lifecycle.slot_mut(process).into_iter().for_each(|slot| slot.inputs.data = data);
        lifecycle.stored_lists(&process.pool).inputs.code
    });
    use_inputs(server, &process.pool, Inputs { code, data });
}

fn use_inputs(server: &Server, pool: &Arc<Pool>, inputs: Inputs) {
    let has_changed = server.read(|lifecycle| lifecycle.stored_lists(pool).inputs != inputs);
    let stored = has_changed.then(|| open_lists(server, &pool.revision, &pool.launch, inputs));
    server.send(Event::InputsRead { pool, inputs, stored });
}

fn data_digest(server: &Server, launch: &Launch) -> u64 {
    let mut files = launch.data_files();
    server.services.written_files.read(|written| {
        let counts = written.servers.get(&server.name);
        files.retain(|file| counts.and_then(|counts| counts.get(&file.id)) != Some(&WrittenFiles::CONFIRMED));
    });
    digest(&files)
}

fn open_lists(server: &Server, revision: &ServerRevision, launch: &Launch, inputs: Inputs) -> StoredLists {
    let (Services { signer, lists, hub_principal, .. }, version) =
        (&*server.services, revision.install.as_ref().map(|install| &*install.version));
    let keys_of =
        |launch: &Launch| launch.list_keys(&revision.entry, &revision.settings, version, inputs, signer);
    let mut keys = keys_of(launch);
    if let Some(personal) = &launch.personal {
        // What a user's process lists may come from that user's files, so it answers for nobody else.
        let hubs = (!personal.has_credentials).then(|| builder(server, revision).resolve(hub_principal).ok());
        let borrowed = hubs.flatten().into_iter().flat_map(|launch| keys_of(&launch));
        let own = launch.personal_key(&keys[0], signer);
        keys = std::iter::once(own).chain(borrowed.map(|key| ListKey { is_borrowed: true, ..key })).collect();
    }
    let owner = list_owner(&server.name, launch);
    let load = |key: &ListKey| lists.load(if key.is_borrowed { &server.name } else { &owner }, &key.name);
    revision.lists.open(inputs, keys, load)
}

/// Loads what the server last listed, unless that is in memory.
pub(crate) fn load_last_catalog(server: &Server) {
    if server.read(|lifecycle| lifecycle.last_catalog().is_none())
        && let Some(catalog) = server.services.lists.latest(&server.name)
    {
        server.send(Event::LastCatalogLoaded(Arc::new(catalog)));
    }
}

/// The pool's launch with its secrets filled in, if it has any. The error is for the client.
pub(crate) async fn launch_with_secrets(
    server: &Arc<Server>,
    pool: &Arc<Pool>,
    requester: &Principal,
) -> Result<Option<Launch>, String> {
    let (cache, host, mut secrets) = (&server.services.secrets, &server.services.host, Variables::new());
    // One at a time, so that the first command's unlock prompt serves the others.
    for (name, secret) in &pool.launch.values.deferred {
        let (value, _) = cache.fetch(name, secret, host, requester).await.map_err(|cause| {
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
        let launch = builder(server, &pool.revision).resolve_with(&pool.first_principal, &secrets)?;
        mask_secrets(server, &launch);
        Ok(Some(launch))
    };
    server.on_disk(resolve).await
}
