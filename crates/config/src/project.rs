//! A project's `.mcpyard.yaml`: where it is, which project it belongs to, and its servers.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::{Entry, Error, Folder, read, text};

pub const PROJECT_FILE: &str = ".mcpyard.yaml";
/// In a project's entries, the variable for the folder of the session's `.mcpyard.yaml`.
pub const PROJECT_VARIABLE: &str = "project";

/// A folder that has, or is to have, a project file.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub root: PathBuf,
    /// The same in all worktrees of a repository: its git directory, and the way to `root` within a worktree.
    pub id: PathBuf,
    /// `root`, and its counterparts in the other worktrees. That of the main worktree is first.
    pub copies: Vec<PathBuf>,
}

impl Project {
    /// The nearest project at or above `folder`.
    pub fn find(folder: &Path) -> Option<Project> {
        folder.ancestors().find(|folder| folder.join(PROJECT_FILE).is_file()).map(Project::at)
    }

    pub fn at(root: &Path) -> Project {
        let folder = Folder::open(root);
        let in_repository = folder.worktree().and_then(|own| {
            let (roots, way) = (own.all_roots(), folder.path.strip_prefix(&own.root).ok()?);
            // Any download can hold a `.git` that names a trusted repository, so that has to name this folder too.
            let copies = roots.iter().map(|root| root.join(way).components().collect()).collect();
            roots.contains(&own.root).then(|| (own.repository.join(way).components().collect(), copies))
        });
        let (id, copies) = in_repository.unwrap_or_else(|| (folder.path.clone(), vec![folder.path.clone()]));
        Project { root: folder.path, id, copies }
    }

    pub fn file(&self) -> PathBuf {
        self.root.join(PROJECT_FILE)
    }

    pub fn read(&self) -> Result<String, Error> {
        text::read(&self.file())
    }

    /// The file's text in each worktree that has it.
    pub fn texts(&self) -> Vec<String> {
        let files = self.copies.iter().map(|root| root.join(PROJECT_FILE)).filter(|file| file.is_file());
        files.filter_map(|file| text::read(&file).ok()).collect()
    }

    pub fn parse(&self, text: &str) -> Result<IndexMap<String, Entry>, Error> {
        parse_project_file(text).map_err(|error| error.in_file(&self.file()))
    }
}

pub fn parse_project_file(text: &str) -> Result<IndexMap<String, Entry>, Error> {
    crate::yaml::read(text::without_bom(text), read::project_file)
}

/// A project's server is `db@shop` in the hub. While worktrees disagree on its entry, that of a branch is `db@shop~2`.
/// Those have one work folder and one sign-in, under the name that this returns.
pub fn storage_name(server: &str) -> &str {
    server.split_once('~').map_or(server, |(name, _)| name)
}
