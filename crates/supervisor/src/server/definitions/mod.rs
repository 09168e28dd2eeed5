//! Records each change of a server's tools, prompts and instructions, and withholds those that await approval.

mod diff;
mod ledger;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use yard_api::{Changes, Error};
use yard_catalog::{Catalog, Definition, INSTRUCTIONS, digest};
use yard_config::{Approve, Entry};
use yard_os::blocking;
use yard_os::secrets::{MIN_SECRET_BYTES, mask};
use yard_wire::ListKind;

use crate::progress::Progress;
use crate::revision::Pool;
use crate::server::Server;
use ledger::{Change, Ledger, Version};

/// The part of a ledger that stays in memory.
#[derive(Default)]
pub(crate) struct Definitions {
    /// Held from the reading of the file until it is saved.
    file: Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Of the catalog that was recorded last.
    recorded: Option<u64>,
    approved: Arc<BTreeSet<String>>,
    pending: usize,
    /// Each catalog in use, with what is left of it under `approved`.
    reviewed: Vec<(Weak<Catalog>, Arc<Catalog>)>,
}

pub fn definitions_path(data_dir: &Path, server: &str) -> PathBuf {
    data_dir.join("definitions").join(format!("{server}.json"))
}

impl Server {
    /// What clients may be shown of `catalog`. Until the approvals have been read, that is nothing.
    pub(crate) fn reviewed(&self, entry: &Entry, catalog: Arc<Catalog>) -> Arc<Catalog> {
        if entry.approve == Approve::None {
            return catalog;
        }
        let mut state = self.definitions.state.lock();
        if let Some((_, rest)) =
            state.reviewed.iter().find(|(whole, _)| whole.as_ptr() == Arc::as_ptr(&catalog))
        {
            return rest.clone();
        }
        let rest = Arc::new(catalog.withholding(|it| state.approved.contains(&it.sha256())));
        state.reviewed.retain(|(whole, _)| whole.strong_count() > 0);
        state.reviewed.push((Arc::downgrade(&catalog), rest.clone()));
        rest
    }

    /// How many definitions await approval.
    pub fn unapproved(&self) -> usize {
        if self.entry().approve == Approve::None { 0 } else { self.definitions.state.lock().pending }
    }

    /// For what a process has just listed. It waits only where approvals are asked for.
    pub(crate) async fn record_listed(self: &Arc<Self>, pool: &Arc<Pool>, catalog: &Catalog) {
        let (server, own, catalog) = (self.clone(), pool.clone(), catalog.clone());
        let record = move || server.record(&own, &catalog, false);
        match pool.revision.entry.approve {
            Approve::Changes => blocking(record).await,
            // What a user's own process lists may tell of that user's account, and differs from the next user's.
            Approve::None if pool.launch.personal.is_some() => {}
            Approve::None => self.write_in_background(yard_os::compute(record)),
        }
    }

    /// For a stored list that a client is about to be shown. It blocks.
    pub(crate) fn record_stored(&self, pool: &Pool, catalog: &Catalog) {
        if pool.revision.entry.approve == Approve::Changes {
            self.record(pool, catalog, true);
        }
    }

    fn record(&self, pool: &Pool, catalog: &Catalog, is_stored: bool) {
        let requires_approval = pool.revision.entry.approve == Approve::Changes;
        let (_file, lists) = (
            self.definitions.file.lock(),
            [ListKind::Tools, ListKind::Prompts].map(|it| catalog.list(it).digest),
        );
        let recorded = Some(digest(&(lists, &catalog.hello.instructions, requires_approval, is_stored)));
        if self.definitions.state.lock().recorded == recorded {
            return;
        }
        let values = pool.launch.values.all();
        let version = |definition: Definition| {
            let hide = |text: &str| self.journal().mask_result(&mask(text, &values, MIN_SECRET_BYTES));
            (hide(&definition.subject), Version { sha256: definition.sha256(), text: hide(&definition.text) })
        };
        let is_covered = |subject: &str| match subject {
            _ if is_stored => false,
            INSTRUCTIONS => true,
            _ => subject.starts_with("prompt ") || !catalog.awaits_tools(),
        };
        let outcome = self.edit_ledger(|ledger| {
            ledger.require_approvals(requires_approval);
            // A stored list may be older than the ledger, so it only adds what could not be approved otherwise.
            let is_news = |it: &Version| {
                !is_stored || ledger.is_blank() || !ledger.approved.iter().any(|all| all.contains(&it.sha256))
            };
            let listed = catalog.definitions().map(version).filter(|(_, it)| is_news(it)).collect();
            ledger.observe(listed, is_covered, Timestamp::now());
            ledger.require_approvals(requires_approval);
            Ok(())
        });
        self.definitions.state.lock().recorded = recorded.filter(|_| outcome.is_ok() || !requires_approval);
        if let Err(Error(cause)) = outcome {
            self.report(Progress::Problem(
                format!("the changes of its tools cannot be recorded: {cause}").into(),
            ));
        }
    }

    /// The caller holds the file's lock. What cannot be saved is not approved.
    fn edit_ledger(&self, edit: impl Fn(&mut Ledger) -> Result<(), Error>) -> Result<(), Error> {
        let before = self.load_ledger()?;
        let mut ledger = before.clone();
        edit(&mut ledger)?;
        if ledger != before {
            let save = |stored: &mut Ledger| {
                // Another replica may have changed it meanwhile.
                if *stored != before {
                    ledger = stored.clone();
                    edit(&mut ledger)?;
                }
                stored.clone_from(&ledger);
                Ok::<_, Error>(())
            };
            let path = definitions_path(&self.services.host.data_dir, &self.name);
            match yard_os::fs::shares_documents() {
                true => yard_os::fs::update(&path, save).map_err(Error::new)??,
                false => yard_os::fs::save(&path, &ledger).map_err(Error::new)?,
            }
        }
        let (pending, approved) = (ledger.pending().len(), ledger.approved.unwrap_or_default());
        let mut state = self.definitions.state.lock();
        let has_changed =
            std::mem::replace(&mut state.pending, pending) != pending || *state.approved != approved;
        if has_changed {
            (state.approved, state.reviewed) = (Arc::new(approved), Vec::new());
            drop(state);
            self.routes_changed();
        }
        Ok(())
    }

    fn load_ledger(&self) -> Result<Ledger, Error> {
        let path = definitions_path(&self.services.host.data_dir, &self.name);
        Ok(yard_os::fs::load(&path).map_err(Error::new)?.unwrap_or_default())
    }

    /// After another replica has changed the ledger.
    pub async fn reload_approvals(self: &Arc<Self>) {
        let server = self.clone();
        let reload = move || {
            let _file = server.definitions.file.lock();
            server.edit_ledger(|_| Ok(()))
        };
        _ = blocking(reload).await;
    }

    pub async fn definition_changes(self: &Arc<Self>) -> Result<Changes, Error> {
        let server = self.clone();
        self.flushed().await;
        blocking(move || {
            let ledger = server.load_ledger()?;
            let pending = if server.entry().approve == Approve::None { Vec::new() } else { ledger.pending() };
            Ok(Changes {
                digest: digest_of(&pending),
                pending: pending.iter().map(diff::view).collect(),
                history: ledger.changes.iter().map(diff::view).collect(),
            })
        })
        .await
    }

    /// Approves what is pending, if that is still what `shown` is the digest of.
    pub async fn approve(self: &Arc<Self>, shown: String) -> Result<(), Error> {
        let server = self.clone();
        blocking(move || {
            let _file = server.definitions.file.lock();
            server.edit_ledger(|ledger| {
                let pending = ledger.pending();
                if digest_of(&pending) != shown {
                    return Err(Error(format!(
                        "{} has changed again since that was shown, so nothing was approved. Look again",
                        server.name
                    )));
                }
                let texts = pending.into_iter().filter_map(|change| Some(change.after?.sha256));
                ledger.approved.iter_mut().zip([texts]).for_each(|(approved, texts)| approved.extend(texts));
                Ok(())
            })
        })
        .await
    }
}

fn digest_of(pending: &[Change]) -> String {
    hex::encode(Sha256::digest(String::from_iter(
        pending.iter().flat_map(|it| &it.after).map(|it| &*it.sha256),
    )))
}
