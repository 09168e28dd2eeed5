//! `trust.json`: the project files that the user has trusted. The hub runs these texts, never the files themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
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
    /// The project's folder in the main worktree.
    main: PathBuf,
    /// Oldest first. There are several while worktrees disagree.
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
        self.projects
            .get(&project.id)
            .into_iter()
            .flat_map(|it| it.versions.iter().rev())
            .map(|version| &*version.text)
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

    /// Earlier texts stay trusted only while some worktree still has them. A project whose folder is gone, and that had
    /// this very text, is taken to have moved here.
    pub fn grant(&mut self, project: &Project, text: &str) {
        let has_moved = |_: &PathBuf, known: &mut TrustedProject| {
            !known.main.exists() && known.versions.iter().any(|it| it.text == text && !it.root.exists())
        };
        let moved = (!self.projects.contains_key(&project.id))
            .then(|| self.projects.extract_if(.., has_moved).next());
        let label = moved.flatten().map_or_else(|| self.label(project), |(_, known)| known.label);
        let (main, in_use) = (project.copies[0].clone(), project.texts());
        // The main worktree outlives the others.
        let root = if Project::at(&main).read().is_ok_and(|own| own == text) { &main } else { &project.root }
            .clone();
        let known = self.projects.entry(project.id.clone()).or_insert(TrustedProject {
            label,
            main,
            versions: Vec::new(),
        });
        known.versions.retain(|version| version.text != text && in_use.contains(&version.text));
        known.versions.push(Version { root, text: text.into() });
    }

    /// Says whether anything was trusted. The project's folder may be gone.
    pub fn revoke(&mut self, project: &Project) -> bool {
        let is_it = |(id, known): &(&PathBuf, &mut TrustedProject)| {
            **id == project.id
                || known.main == project.root
                || known.versions.iter().any(|it| it.root == project.root)
        };
        self.projects
            .iter_mut()
            .filter(is_it)
            .map(|(_, known)| std::mem::take(&mut known.versions).len())
            .sum::<usize>()
            > 0
    }

    /// The hub's name for each server of one of the project's trusted texts.
    pub fn names(self, project: &Project, text: &str) -> IndexMap<String, String> {
        let mut file = ServerFile::default();
        self.merge_into(&mut file);
        file.trusted
            .into_iter()
            .find(|it| it.id == project.id && it.text == text)
            .map(|it| it.names)
            .unwrap_or_default()
    }

    /// Whether a checkout has given some main worktree another of its trusted texts since `file` was merged.
    pub(crate) fn is_outdated(file: &ServerFile, data_dir: &Path) -> bool {
        let merged_again = |trust: Trust| {
            let mut again = ServerFile::default();
            trust.merge_into(&mut again);
            again.trusted
        };
        file.trusted.array_windows().any(|[one, next]| one.id == next.id)
            && Trust::load(data_dir).is_ok_and(|trust| merged_again(trust) != file.trusted)
    }

    /// Replaces the projects' entries in `file` with those that are trusted now.
    pub(crate) fn merge_into(self, file: &mut ServerFile) {
        file.servers.retain(|_, entry| entry.project.is_none());
        file.trusted.clear();
        for (id, TrustedProject { label, main, mut versions }) in self.projects {
            // The main worktree's entries go first, and so keep their names and their data whatever a branch does.
            let mains = (versions.len() > 1).then(|| Project::at(&main).read().ok()).flatten();
            let last_of_main =
                versions.iter().rfind(|version| version.root == main).map(|it| it.text.clone());
            let mains = mains.filter(|text| versions.iter().any(|it| it.text == *text)).or(last_of_main);
            versions.sort_by_key(|version| Some(&version.text) != mains.as_ref());
            let mut first = None;
            for Version { root, text } in versions {
                // The worktree in which it was trusted may be gone.
                let root = if first.is_none() && mains.is_some() { main.clone() } else { root };
                // A text that no longer parses counts as untrusted, and `trust` then names the fault.
                let Ok(entries) = parse_project_file(&text) else { continue };
                let (origin, first) =
                    (ProjectOrigin { id: id.clone(), root }, first.get_or_insert_with(|| entries.clone()));
                let mut names = IndexMap::new();
                for (own, entry) in &entries {
                    let is_renamed = |(name, it): &(&String, &Entry)| {
                        *it == entry
                            && !first.contains_key(own)
                            && !entries.contains_key(*name)
                            && !names.values().any(|taken| *taken == format!("{name}@{label}"))
                    };
                    let name = first.iter().find(is_renamed).map_or(own, |(name, _)| name);
                    let name = add_entry(file, &format!("{name}@{label}"), entry.clone(), &origin);
                    names.insert(own.clone(), name);
                }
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
