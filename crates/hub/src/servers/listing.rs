//! The stored lists that answer for one launch.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::{Edition, Process, Server};
use crate::launch::{Folders, Inputs, Launch, ListKey};
use crate::lists::{Catalog, Encoded};

/// Above this many, those that no pool uses are dropped from memory.
const KEPT_LISTINGS: usize = 32;

#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<String, Arc<Listing>>>);

/// One stored list, as all the launches that have its key see it.
struct Listing {
    catalog: Mutex<Option<Arc<Catalog>>>,
    /// The process that was started to fill it. Other launches wait for that one.
    lister: Mutex<Weak<Process>>,
}

pub(super) struct StoredLists {
    pub inputs: Inputs,
    /// The narrowest first.
    listings: Vec<(ListKey, Arc<Listing>)>,
}

impl Edition {
    pub(super) fn stored_lists(&self, launch: &Launch, inputs: Inputs) -> StoredLists {
        let Server { name, commons, .. } = &*self.server;
        let version = self.install.as_ref().map(|install| &*install.version);
        let mut known = self.listings.0.lock();
        if known.len() > KEPT_LISTINGS {
            known.retain(|_, listing| Arc::strong_count(listing) > 1);
        }
        let (mut listings, mut first) = (Vec::new(), None::<Arc<Catalog>>);
        for key in launch.list_keys(&self.entry, version, inputs, &commons.seal) {
            let open = |key: &String| {
                let mut catalog = commons.store.load(name, key);
                catalog.iter_mut().zip(&first).for_each(|(catalog, first)| catalog.share_lists_with(first));
                Arc::new(Listing { catalog: Mutex::new(catalog.map(Arc::new)), lister: Mutex::default() })
            };
            let listing = known.entry(key.name.clone()).or_insert_with_key(open).clone();
            first = first.or_else(|| listing.catalog());
            listings.push((key, listing));
        }
        StoredLists { inputs, listings }
    }
}

impl Listing {
    fn catalog(&self) -> Option<Arc<Catalog>> {
        self.catalog.lock().clone()
    }
}

impl StoredLists {
    fn for_sessions(&self) -> impl Iterator<Item = &(ListKey, Arc<Listing>)> {
        self.listings.iter().filter(|(key, _)| key.folders != Folders::Any)
    }

    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.for_sessions().find_map(|(_, listing)| listing.catalog())
    }

    /// The same, or else what the server listed in another folder.
    pub fn catalog_from_any_folder(&self) -> Option<Arc<Catalog>> {
        self.listings.iter().find_map(|(_, listing)| listing.catalog())
    }

    /// Whether a process is on its way whose lists should answer here. With `own_values`, only one of this account.
    pub fn is_being_listed(&self, own_values: bool) -> bool {
        let mut listings = self.for_sessions().filter(|(key, _)| !(own_values && key.is_for_all_values));
        listings
            .any(|(_, listing)| listing.lister.lock().upgrade().is_some_and(|lister| !lister.has_settled()))
    }

    pub fn set_lister(&self, process: &Arc<Process>) {
        self.for_sessions().for_each(|(_, listing)| *listing.lister.lock() = Arc::downgrade(process));
    }

    /// Takes what a process has listed before any call. The task that saves it is returned.
    pub fn keep(&self, own: &Arc<Catalog>, server: &Server, launch: &Launch) -> JoinHandle<()> {
        let common = Arc::new(own.for_others());
        let [own, common] = [own, &common].map(|it| (it, std::cell::LazyCell::new(move || Encoded::new(it))));
        let worktree = launch.workspace.as_ref().and_then(|folder| folder.worktree()?.root.to_str());
        let has_worktrees = self.listings.iter().any(|(key, _)| key.folders == Folders::Worktrees);
        let mut files = Vec::new();
        for (key, listing) in &self.listings {
            let (catalog, text) = if key.is_for_all_values { &common } else { &own };
            let has_value = launch.values.all.iter().any(|value| text.repeats(value));
            // In another worktree, a list that names this one would lead to the wrong project.
            let names_folder = worktree.is_some_and(|root| text.repeats(root));
            let is_due = match key.folders {
                _ if has_value && key.is_for_all_values => false,
                Folders::This => names_folder || !has_worktrees || listing.catalog().is_some(),
                Folders::Worktrees => !names_folder,
                Folders::Any => true,
            };
            if is_due {
                *listing.catalog.lock() = Some(Arc::clone(catalog));
                files.extend((!has_value).then(|| (key.name.clone(), Encoded::clone(text))));
            }
        }
        if !files.is_empty() {
            server.state.lock().last_catalog = Some(Some(common.0.clone()));
        }
        let (store, name) = (server.commons.store.clone(), server.name.clone());
        let save = move || files.iter().for_each(|(key, text)| store.save(&name, key, text));
        server.commons.tasks.spawn_blocking(save)
    }
}
