//! Edits to the server file. Comments, `${VAR}` and layout stay, and each edit is checked by reading it back.

mod items;
mod lock;
mod nightly;
mod patch;
mod render;
mod secrets;
mod splice;
mod user_file;
mod variables;

use std::path::Path;

use crate::keys::file::SERVERS;
use crate::{Entry, Error, PROJECT_FILE, ServerFile, check_server_name, text};
pub use lock::EditLock;
use splice::Content;
pub use user_file::UserFile;
pub use variables::{remove_variables, set_variables};

/// The server file with edits that are not saved yet. An edit that fails changes nothing.
pub struct Draft {
    file: UserFile,
    text: String,
    parsed: ServerFile,
}

impl Draft {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = UserFile::open(path)?;
        let text = text::without_bom(file.text()).to_owned();
        let parsed = ServerFile::parse(&text).map_err(|error| error.in_file(path))?;
        Ok(Self { file, text, parsed })
    }

    /// Opens the file only if it is still at the revision that a form was made from.
    pub fn open_at(path: &Path, revision: &str) -> Result<Self, Error> {
        let draft = Self::open(path)?;
        if draft.revision() == revision { Ok(draft) } else { Err(draft.file.conflict()) }
    }

    /// A hash of the file as it was opened or last saved.
    pub fn revision(&self) -> String {
        self.file.revision()
    }

    /// Why the file cannot be saved, if it cannot.
    pub fn read_only(&self) -> Option<String> {
        self.file.read_only()
    }

    /// Returns true if the file names `variable` anywhere, even in a comment.
    pub fn mentions(&self, variable: &str) -> bool {
        self.text.split(|ch: char| !ch.is_ascii_alphanumeric() && ch != '_').any(|word| word == variable)
    }

    pub fn parsed(&self) -> &ServerFile {
        &self.parsed
    }

    /// The text that `save` would write, without a byte order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The YAML under the server's name, with its comments. It is not redacted, so it may hold a secret.
    pub fn entry_text(&self, name: &str) -> Option<String> {
        splice::get(&self.text, &[SERVERS.name, name]).ok().flatten()
    }

    pub fn add(&mut self, name: &str, entry: &Entry) -> Result<(), Error> {
        self.add_text(name, &entry.to_yaml())
    }

    /// Adds a server from the YAML that goes under its name. Line numbers in errors are relative to `yaml`.
    pub fn add_text(&mut self, name: &str, yaml: &str) -> Result<(), Error> {
        check_server_name(name)?;
        if self.parsed.servers.keys().any(|taken| taken.eq_ignore_ascii_case(name)) {
            return Err(Error::new(format!(
                "a server named {name} exists. Choose another name, or remove it first"
            )));
        }
        self.put_text(name, yaml)
    }

    pub fn replace_text(&mut self, name: &str, yaml: &str) -> Result<(), Error> {
        self.entry(name)?;
        if self.entry_text(name).is_some_and(|old| old.trim_end().lines().eq(yaml.trim_end().lines())) {
            return Ok(());
        }
        self.put_text(name, yaml)
    }

    /// Changes only the settings that differ, so the comments on the others stay.
    pub fn replace(&mut self, name: &str, entry: &Entry) -> Result<(), Error> {
        let (old, entry) = (self.entry(name)?.to_json(), Entry::parse(&entry.to_yaml())?);
        let patched = patch::entry(self.text.clone(), name, &old, &entry.to_json())?;
        self.commit(patched, name, Some(&entry))
    }

    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        self.entry(name)?;
        self.commit(splice::set(&self.text, &[SERVERS.name, name], None)?, name, None)
    }

    /// Fails with [`Error::is_conflict`] if the file changed after it was opened.
    pub fn save(&mut self) -> Result<(), Error> {
        let old = self.file.text();
        let bom = &old[..old.len() - text::without_bom(old).len()];
        self.file.save(&format!("{bom}{}", self.text))
    }

    fn entry(&self, name: &str) -> Result<&Entry, Error> {
        if name.contains('@') {
            return Err(Error::new(format!(
                "{name:.100} belongs to a project. Edit that project's {PROJECT_FILE}, and run `mcpyard trust` there. \
                 `mcpyard trust --revoke FOLDER` drops all of its servers"
            )));
        }
        check_server_name(name)?;
        let unknown = || Error::new(format!("has no server named {name}. `mcpyard status` lists them"));
        self.parsed.servers.get(name).ok_or_else(|| unknown().in_file(self.file.path()))
    }

    fn put_text(&mut self, name: &str, yaml: &str) -> Result<(), Error> {
        let entry = Entry::parse(yaml)?;
        let content = Content { json: &entry.to_json(), lines: Some(text::without_bom(yaml).trim_end()) };
        self.commit(splice::set(&self.text, &[SERVERS.name, name], Some(&content))?, name, Some(&entry))
    }

    /// Adopts the edited text, after checking that it changes this server and nothing else.
    fn commit(&mut self, text: String, name: &str, entry: Option<&Entry>) -> Result<(), Error> {
        let mut intended = self.parsed.clone();
        match entry {
            Some(entry) => intended.servers.insert(name.into(), entry.clone()),
            None => intended.servers.shift_remove(name),
        };
        if !ServerFile::parse(&text).is_ok_and(|parsed| parsed == intended) {
            let message = format!(
                "changing {name} cannot be done in place, as a YAML anchor or `<<` ties it to other entries. Edit the file by hand"
            );
            return Err(Error::new(message).in_file(self.file.path()));
        }
        (self.text, self.parsed) = (text, intended);
        Ok(())
    }
}
