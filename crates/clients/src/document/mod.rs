//! A client's file. Only the keys that say how a server is reached ever change, and each change is checked
//! by reading the text back.

mod hunk;
pub(crate) mod json;
pub(crate) mod toml;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use yard_config::edit::UserFile;

use crate::{Client, Error};
pub(crate) use hunk::Hunk;

pub type JsonObject = Map<String, Value>;

/// The keys, in any client, that start or reach a server. The others, such as approvals and tool filters,
/// are the client's own.
const LAUNCH_KEYS: &str = "type command args env environment env_vars cwd url httpUrl serverUrl headers \
    http_headers env_http_headers bearer_token_env_var oauth auth scopes transport oauth_resource \
    oauthResource oauthClientId oauthClientSecret oauthScopes oauthGrantType oauthPublicClient";

fn is_launch_key(key: &str) -> bool {
    LAUNCH_KEYS.split(' ').any(|known| known == key)
}

pub(crate) fn launch_of(entry: &JsonObject) -> JsonObject {
    entry.clone().into_iter().filter(|(key, _)| is_launch_key(key)).collect()
}

/// The location of an entry in a client's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryLocation {
    pub client: Client,
    pub file: PathBuf,
    /// The path of keys from the top of the file, ending with the entry's name.
    pub keys: Vec<String>,
}

impl EntryLocation {
    pub fn name(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// The project that the entry is limited to. Only Claude Code keeps such entries in the user's file.
    pub(crate) fn project(&self) -> Option<&Path> {
        (self.keys.first()? == "projects").then(|| Path::new(&self.keys[1]))
    }

    pub(crate) fn is_in_same_list(&self, other: &Self) -> bool {
        self.file == other.file && self.project() == other.project()
    }
}

impl fmt::Display for EntryLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.name(), self.client)?;
        self.project().map_or(Ok(()), |project| write!(f, " for {}", project.display()))
    }
}

/// A client's configuration file, with any changes that are not saved yet.
pub struct ClientFile {
    client: Client,
    file: UserFile,
    text: String,
    document: Value,
}

impl ClientFile {
    /// A missing file is empty.
    pub fn open(client: Client, path: &Path) -> Result<Self, Error> {
        let file = UserFile::open(path)?;
        let text = file.text().trim_start_matches('\u{feff}').to_owned();
        let document = parse(client, &text).map_err(|error| Error(format!("{}, {error}", path.display())))?;
        Ok(Self { client, file, text, document })
    }

    pub fn client(&self) -> Client {
        self.client
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub(crate) fn read_only(&self) -> Option<String> {
        self.file.read_only()
    }

    pub fn entries(&self) -> Vec<(EntryLocation, &JsonObject)> {
        let projects = self.document["projects"].as_object().filter(|_| self.client == Client::ClaudeCode);
        let of_projects =
            projects.into_iter().flatten().map(|(path, _)| vec!["projects", path, "mcpServers"]);
        let mut entries = Vec::new();
        for section in [self.client.section(&self.document).to_vec()].into_iter().chain(of_projects) {
            let servers = section.iter().fold(&self.document, |inner, key| &inner[key]);
            for (name, entry) in servers.as_object().into_iter().flatten() {
                entries.extend(entry.as_object().map(|entry| (self.place(&section, name), entry)));
            }
        }
        entries
    }

    pub fn entry(&self, place: &EntryLocation) -> Option<&JsonObject> {
        place.keys.iter().fold(&self.document, |inner, key| &inner[key]).as_object()
    }

    /// The location that a user-level entry of this name has, or would have.
    pub fn place_for(&self, name: &str) -> EntryLocation {
        self.place(self.client.section(&self.document), name)
    }

    pub(crate) fn document(&self) -> &Value {
        &self.document
    }

    /// Replaces the entry's launch keys, and creates the entry if it is missing.
    pub fn set_launch(&mut self, place: &EntryLocation, launch: &JsonObject) -> Result<(), Error> {
        let intended = self.with_launch(place, launch)?;
        let edited = match self.client {
            _ if intended == self.document => return Ok(()),
            Client::Codex => toml::set_launch(&self.text, &place.keys, launch),
            _ => json::set_launch(&self.text, &place.keys, launch),
        };
        self.accept(edited, intended).ok_or_else(|| self.unsafe_edit_error(place))
    }

    /// Like [`Self::set_launch`], and returns the change to the text.
    pub(crate) fn rewrite(&mut self, place: &EntryLocation, launch: &JsonObject) -> Result<Hunk, Error> {
        let before = self.text.clone();
        self.set_launch(place, launch)?;
        Ok(Hunk::between(&before, &self.text))
    }

    /// Like [`Self::set_launch`], but restores the original bytes if the text that `hunk` wrote is unchanged.
    pub(crate) fn restore(
        &mut self,
        place: &EntryLocation,
        launch: &JsonObject,
        hunk: &Hunk,
    ) -> Result<(), Error> {
        let (intended, text) = (self.with_launch(place, launch)?, self.text.clone());
        self.accept(hunk.reverted(&text), intended).map_or_else(|| self.set_launch(place, launch), Ok)
    }

    pub fn save(&mut self) -> Result<(), Error> {
        let bom = if self.file.text().starts_with('\u{feff}') { "\u{feff}" } else { "" };
        Ok(self.file.save(&format!("{bom}{}", self.text))?)
    }

    fn place(&self, section: &[&str], name: &str) -> EntryLocation {
        let keys = section.iter().chain([&name]).map(|key| key.to_string()).collect();
        EntryLocation { client: self.client, file: self.path().into(), keys }
    }

    fn with_launch(&self, place: &EntryLocation, launch: &JsonObject) -> Result<Value, Error> {
        let mut document = self.document.clone();
        let entry = place.keys.iter().try_fold(&mut document, |inner, key| {
            Some(inner.as_object_mut()?.entry(key).or_insert(JsonObject::new().into()))
        });
        let entry = entry.and_then(Value::as_object_mut).ok_or_else(|| self.unsafe_edit_error(place))?;
        entry.retain(|key, _| !is_launch_key(key));
        entry.extend(launch.clone());
        Ok(document)
    }

    /// Adopts the first of `texts` that parses to `intended`.
    fn accept(&mut self, texts: impl IntoIterator<Item = String>, intended: Value) -> Option<()> {
        self.text = texts.into_iter().find(|text| parse(self.client, text).as_ref() == Ok(&intended))?;
        self.document = intended;
        Some(())
    }

    fn unsafe_edit_error(&self, place: &EntryLocation) -> Error {
        Error(format!(
            "{}: `{}` cannot be changed safely, perhaps because a key appears twice. Edit it by hand",
            self.path().display(),
            place.keys.join(".")
        ))
    }
}

fn parse(client: Client, text: &str) -> Result<Value, Error> {
    if client == Client::Codex { toml::parse(text) } else { json::parse(text) }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
