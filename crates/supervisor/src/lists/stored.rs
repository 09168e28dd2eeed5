//! The stored lists that answer for one launch, in memory.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use yard_auth::{Principal, PrincipalKind};
use yard_catalog::Catalog;

use super::store::EncodedCatalog;
use crate::launch::{Inputs, KeyScope, Launch, ListKey};

/// Above this many, the listings that no pool uses are dropped from memory.
const MAX_CACHED: usize = 32;

/// Lists to save, each under its key.
pub(crate) type ListFiles = Vec<(String, EncodedCatalog)>;

/// One revision's listings by key, so that launches with the same key share one.
#[derive(Default)]
pub(crate) struct ListCache {
    listings: Mutex<HashMap<String, Arc<Listing>>>,
    /// The last catalog that was read or listed. Most users' lists are equal, and so take memory once.
    latest: Mutex<Option<Catalog>>,
}

struct Listing {
    catalog: Mutex<Option<Arc<Catalog>>>,
    /// What users are shown of `catalog`, once one has asked.
    borrowed: Mutex<Option<Arc<Catalog>>>,
    /// The id of the process that was started to fill it. Other launches wait for that one.
    lister: Mutex<Option<u64>>,
}

#[derive(Default)]
pub(crate) struct StoredLists {
    /// The state of the server's files that these lists are for.
    pub inputs: Inputs,
    /// The narrowest key first.
    listings: Vec<(ListKey, Arc<Listing>)>,
}

impl ListCache {
    /// `load` reads a list that is not in memory yet.
    pub fn open(
        &self,
        inputs: Inputs,
        keys: Vec<ListKey>,
        load: impl Fn(&ListKey) -> Option<Catalog>,
    ) -> StoredLists {
        let mut cached = self.listings.lock();
        // Only when the map would have to grow, as a team's users may keep thousands in use.
        if cached.len() > MAX_CACHED && cached.len() + keys.len() > cached.capacity() {
            cached.retain(|_, listing| Arc::strong_count(listing) > 1);
        }
        let (mut listings, mut first) = (Vec::with_capacity(keys.len()), None::<Arc<Catalog>>);
        for key in keys {
            let open = || {
                let mut catalog = load(&key);
                catalog.iter_mut().zip(&first).for_each(|(catalog, first)| catalog.share_lists_with(first));
                catalog.iter_mut().for_each(|catalog| self.share_lists(catalog));
                let (borrowed, lister) = Default::default();
                Arc::new(Listing { catalog: Mutex::new(catalog.map(Arc::new)), borrowed, lister })
            };
            let listing = cached.entry(key.name.clone()).or_insert_with(open).clone();
            first = first.or_else(|| listing.catalog());
            listings.push((key, listing));
        }
        StoredLists { inputs, listings }
    }

    pub fn share_lists(&self, catalog: &mut Catalog) {
        let mut latest = self.latest.lock();
        latest.iter().for_each(|latest| catalog.share_lists_with(latest));
        *latest = Some(catalog.clone());
    }
}

/// The name under which a launch's lists are stored: its server's, with its user's id if it has one.
pub(crate) fn list_owner(server: &str, launch: &Launch) -> String {
    launch
        .personal
        .as_ref()
        .map_or_else(|| server.into(), |personal| format!("{server}+{}", personal.user.id))
}

impl Listing {
    fn catalog(&self) -> Option<Arc<Catalog>> {
        self.catalog.lock().clone()
    }

    fn borrowed(&self) -> Option<Arc<Catalog>> {
        let catalog = self.catalog.lock();
        let whole = catalog.as_ref()?;
        Some(self.borrowed.lock().get_or_insert_with(|| Arc::new(whole.for_others())).clone())
    }

    fn set_catalog(&self, new: &Arc<Catalog>) {
        let mut catalog = self.catalog.lock();
        (*catalog, *self.borrowed.lock()) = (Some(new.clone()), None);
    }
}

impl StoredLists {
    fn for_sessions(&self) -> impl Iterator<Item = &(ListKey, Arc<Listing>)> {
        self.listings.iter().filter(|(key, _)| key.folders != KeyScope::Any)
    }

    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.for_sessions().find_map(|(key, listing)| {
            match key.is_borrowed && key.folders != KeyScope::EveryLaunch {
                true => listing.borrowed(),
                false => listing.catalog(),
            }
        })
    }

    /// The same, or else what the server listed in another folder.
    pub fn catalog_from_any_folder(&self) -> Option<Arc<Catalog>> {
        self.listings.iter().find_map(|(_, listing)| listing.catalog())
    }

    /// A console takes any folder's list, so that looking at a server starts nothing in a new folder.
    pub fn catalog_for(&self, principal: &Principal) -> Option<Arc<Catalog>> {
        if principal.kind == PrincipalKind::Console { self.catalog_from_any_folder() } else { self.catalog() }
    }

    /// The ids of the processes that were last started to fill these lists. With `own_values`, only those of this account.
    pub fn listers(&self, own_values: bool) -> impl Iterator<Item = u64> {
        let listings = self
            .for_sessions()
            .filter(move |(key, _)| !(own_values && (key.is_for_all_values || key.is_borrowed)));
        listings.filter_map(|(_, listing)| *listing.lister.lock())
    }

    pub fn set_lister(&self, process: u64) {
        let own = self.for_sessions().filter(|(key, _)| !key.is_borrowed);
        own.for_each(|(_, listing)| *listing.lister.lock() = Some(process));
    }

    /// Takes what a process listed before any call: `own` as it is, and `common` without what may be its
    /// account's. Returns the lists that may go to disk.
    pub fn update(&self, own: &Arc<Catalog>, common: &Arc<Catalog>, launch: &Launch) -> ListFiles {
        let [own, common] = [own, common].map(|it| (it, LazyCell::new(move || EncodedCatalog::new(it))));
        let worktree = launch.workspace.as_ref().and_then(|folder| folder.worktree()?.root.to_str());
        let folder = worktree.or_else(|| launch.workspace.as_ref()?.path.to_str());
        let has_worktrees =
            self.listings.iter().any(|(key, _)| key.folders == KeyScope::Worktrees && !key.is_borrowed);
        let (values, mut files) = (launch.values.all(), Vec::new());
        for (key, listing) in self.listings.iter().filter(|(key, _)| !key.is_borrowed) {
            let (catalog, text) = if key.is_for_all_values { &common } else { &own };
            let has_value = values.iter().any(|value| text.repeats(value));
            // In another worktree, a list that names this one would lead to the wrong project.
            let names_folder = worktree.is_some_and(|root| text.repeats(root));
            let is_due = match key.folders {
                _ if has_value && key.is_for_all_values => false,
                KeyScope::This => names_folder || !has_worktrees || listing.catalog().is_some(),
                KeyScope::Worktrees => !names_folder,
                KeyScope::Any => true,
                // A list that belies its profile is kept from other clients all the same.
                KeyScope::EveryLaunch => !has_value && !folder.is_some_and(|folder| text.repeats(folder)),
            };
            if is_due {
                listing.set_catalog(catalog);
                files.extend((!has_value).then(|| (key.name.clone(), EncodedCatalog::clone(text))));
            }
        }
        files
    }
}
