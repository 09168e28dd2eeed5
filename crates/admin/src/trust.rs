//! `trust.json`: the project files that the user has trusted. The hub runs these texts, never the files themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yard_api::Error;
use yard_config::{Entry, Project, ProjectOrigin, ServerFile, TrustedFile, parse_project_file};

const MAX_LABEL_CHARS: usize = 40;

#[derive(Default, Serialize, Deserialize)]
pub struct Trust {
    /// By [`Project::id`].
    projects: BTreeMap<PathBuf, TrustedProject>,
}

/// It outlasts its trust, so that no other project gets its label, and with that its servers' data.
#[derive(Serialize, Deserialize)]
struct TrustedProject {
    label: String,
    /// Newest first. There are several while worktrees disagree.
    versions: Vec<Version>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    root: PathBuf,
    text: String,
}

impl yard_os::fs::Document for Trust {
    const FORMAT: u32 = 1;
}

impl Trust {
    pub fn load(data_dir: &Path) -> Result<Trust, Error> {
        Ok(yard_os::fs::load(&data_dir.join("trust.json")).map_err(Error::new)?.unwrap_or_default())
    }

    pub fn update<T>(data_dir: &Path, change: impl FnOnce(&mut Trust) -> T) -> Result<T, Error> {
        yard_os::fs::update(&data_dir.join("trust.json"), change).map_err(Error::new)
    }

    /// The project's trusted texts, newest first.
    pub fn texts(&self, project: &Project) -> impl Iterator<Item = &str> {
        self.projects.get(&project.id).into_iter().flat_map(|it| &it.versions).map(|version| &*version.text)
    }

    /// What follows the `@` in the names of the project's servers.
    pub fn label(&self, project: &Project) -> String {
        if let Some(known) = self.projects.get(&project.id) {
            return known.label.clone();
        }
        let folder = project.copies[0].file_name().unwrap_or_default().to_string_lossy();
        let words =
            folder.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty());
        let stem: String = Vec::from_iter(words).join("-").chars().take(MAX_LABEL_CHARS).collect();
        let stem = if stem.is_empty() { "project".into() } else { stem };
        let is_free = |label: &String| !self.projects.values().any(|it| it.label.eq_ignore_ascii_case(label));
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        std::iter::once(stem.clone()).chain(numbered).find(is_free).expect("the numbers never end")
    }

    /// Earlier texts stay trusted only while some worktree still has them.
    pub fn grant(&mut self, project: &Project, text: &str) {
        let (label, in_use) = (self.label(project), project.texts());
        let known =
            self.projects.entry(project.id.clone()).or_insert(TrustedProject { label, versions: Vec::new() });
        known.versions.retain(|version| version.text != text && in_use.contains(&version.text));
        // The main worktree outlives the others.
        let has_text = |root: &&PathBuf| Project::at(root).read().is_ok_and(|own| own == text);
        let root = project.copies.first().filter(has_text).unwrap_or(&project.root).clone();
        known.versions.insert(0, Version { root, text: text.into() });
    }

    /// Says whether anything was trusted.
    pub fn revoke(&mut self, project: &Project) -> bool {
        self.projects
            .get_mut(&project.id)
            .is_some_and(|known| !std::mem::take(&mut known.versions).is_empty())
    }

    /// Replaces the projects' entries in `file` with those that are trusted now.
    pub(crate) fn merge_into(self, file: &mut ServerFile) {
        file.servers.retain(|_, entry| entry.project.is_none());
        file.trusted.clear();
        for (id, TrustedProject { label, versions }) in self.projects {
            for Version { root, text } in versions {
                // A text that no longer parses counts as untrusted, and `trust` then names the fault.
                let Ok(entries) = parse_project_file(&text) else { continue };
                let origin = ProjectOrigin { id: id.clone(), root };
                let add = |(own, entry): (String, Entry)| {
                    let name = add_entry(file, &format!("{own}@{label}"), entry, &origin);
                    (own, name)
                };
                let names = entries.into_iter().map(add).collect();
                file.trusted.push(TrustedFile { id: id.clone(), text, names });
            }
        }
    }
}

/// Returns the entry's name. Texts that agree on an entry have one server for it.
fn add_entry(file: &mut ServerFile, first: &str, entry: Entry, origin: &ProjectOrigin) -> String {
    let fits = |name: &String| {
        file.servers.get(name).is_none_or(|it| Entry { project: None, ..it.clone() } == entry)
    };
    let numbered = (2..).map(|number| format!("{first}~{number}"));
    let name = std::iter::once(first.to_owned()).chain(numbered).find(fits).expect("the numbers never end");
    file.servers.entry(name.clone()).or_insert(Entry { project: Some(origin.clone().into()), ..entry });
    name
}
