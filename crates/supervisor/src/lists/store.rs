//! `lists/`: catalogs on disk, as `<server>.<key>.json`. It is a cache, so each failure reads as a miss.
//! All access blocks.

use std::cell::OnceCell;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use yard_catalog::{Catalog, Omitted, Quirks};
use yard_wire::{Json, ListKind, ServerHello};

/// A file of format 1 may hold what one client's calls added, so it is never read.
const FORMAT: u32 = 2;
/// Each project and each edit of a script makes a new key.
const MAX_PER_SERVER: usize = 256;
/// A shorter value is found in any text by chance.
const MIN_VALUE_BYTES: usize = 6;

#[derive(Clone)]
pub struct ListStore(Arc<Folder>);

struct Folder {
    path: PathBuf,
    /// Each server's keys, oldest first.
    keys: OnceLock<Mutex<HashMap<String, Vec<String>>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    format: u32,
    hello: ServerHello,
    #[serde(rename = "habits")]
    quirks: Quirks,
    listed_at: Timestamp,
    #[serde(rename = "leftOut")]
    omitted: Omitted,
    lists: [Vec<Json>; 4],
}

/// A catalog as its file has it.
#[derive(Clone)]
pub(crate) struct EncodedCatalog {
    text: Json,
    /// Without the escapes of JSON and of URIs.
    plain: OnceCell<String>,
}

impl EncodedCatalog {
    pub fn new(catalog: &Catalog) -> EncodedCatalog {
        let definitions =
            |kind| catalog.list(kind).items.iter().map(|item| item.definition.clone()).collect();
        let text = Json::of(&Entry {
            format: FORMAT,
            hello: catalog.hello.clone(),
            quirks: catalog.quirks,
            listed_at: catalog.listed_at,
            omitted: catalog.omitted,
            lists: ListKind::ALL.map(definitions),
        });
        EncodedCatalog { text, plain: OnceCell::new() }
    }

    /// Whether the server has repeated `value` in its lists.
    pub fn repeats(&self, value: &str) -> bool {
        let plain = || {
            let usual = self.text.read::<serde_json::Value>().map(|lists| lists.to_string());
            percent_decode_str(usual.as_deref().unwrap_or_default()).decode_utf8_lossy().into_owned()
        };
        let quoted = Json::from(value);
        let spelt = &quoted.text()[1..quoted.bytes().len() - 1];
        let has_escapes = || ["%", "\\u", "\\/"].iter().any(|escape| self.text.mentions(escape));
        value.len() >= MIN_VALUE_BYTES
            && (self.text.mentions(spelt) || (has_escapes() && self.plain.get_or_init(plain).contains(spelt)))
    }
}

impl ListStore {
    pub fn open(data_dir: &Path) -> ListStore {
        ListStore(Arc::new(Folder { path: data_dir.join("lists"), keys: OnceLock::new() }))
    }

    fn path(&self, server: &str, key: &str) -> PathBuf {
        self.0.path.join(format!("{server}.{key}.json"))
    }

    fn keys(&self) -> &Mutex<HashMap<String, Vec<String>>> {
        self.0.keys.get_or_init(|| {
            let mut files: Vec<_> = self.0.path.read_dir().into_iter().flatten().flatten().collect();
            files.sort_by_cached_key(|file| file.metadata().and_then(|file| file.modified()).ok());
            let mut keys = HashMap::<String, Vec<String>>::default();
            for name in files.iter().filter_map(|file| file.file_name().into_string().ok()) {
                if let Some((server, key)) = name.strip_suffix(".json").and_then(|name| name.split_once('.'))
                {
                    keys.entry(server.into()).or_default().push(key.into());
                }
            }
            Mutex::new(keys)
        })
    }

    pub fn load(&self, server: &str, key: &str) -> Option<Catalog> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(self.path(server, key), flags, Mode::empty()).ok()?);
        let user = rustix::process::geteuid().as_raw();
        file.metadata()
            .ok()
            .filter(|file| file.is_file() && file.uid() == user && file.mode() & 0o077 == 0)?;
        let mut text = String::new();
        file.read_to_string(&mut text).ok()?;
        let entry = serde_json::from_str::<Entry>(&text).ok().filter(|entry| entry.format == FORMAT)?;
        let mut catalog = Catalog::new(entry.hello, entry.lists);
        (catalog.quirks, catalog.listed_at) = (entry.quirks, entry.listed_at);
        catalog.omitted = entry.omitted;
        Some(catalog)
    }

    pub fn forget_user(&self, id: &str) {
        let suffix = format!("+{id}");
        let of_user: Vec<_> = self.keys().lock().extract_if(|owner, _| owner.ends_with(&suffix)).collect();
        for (owner, keys) in of_user {
            keys.iter().for_each(|key| _ = fs_err::remove_file(self.path(&owner, key)));
        }
    }

    /// What the server last listed, under any key.
    pub fn latest(&self, server: &str) -> Option<Catalog> {
        let key = self.keys().lock().get(server)?.last()?.clone();
        Some(self.load(server, &key)?.for_others())
    }

    pub(crate) fn save(&self, server: &str, key: &str, EncodedCatalog { text, .. }: &EncodedCatalog) {
        _ = fs_err::set_permissions(&self.0.path, PermissionsExt::from_mode(0o700));
        if let Err(error) = yard_os::fs::write(&self.path(server, key), text.bytes()) {
            return tracing::warn!(server, "its lists are kept in memory only: {error}");
        }
        let mut keys = self.keys().lock();
        let own = keys.entry(server.into()).or_default();
        own.retain(|known| known != key);
        own.push(key.into());
        let surplus: Vec<_> = own.drain(..own.len().saturating_sub(MAX_PER_SERVER)).collect();
        drop(keys);
        for key in surplus {
            _ = fs_err::remove_file(self.path(server, &key));
        }
    }
}
