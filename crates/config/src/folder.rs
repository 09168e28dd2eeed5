//! A client's folder, and its place in a git repository, which is the same in each worktree.

use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    /// Innermost first. A submodule lies in two.
    worktrees: Vec<Worktree>,
}

#[derive(Clone)]
pub struct Worktree {
    pub root: PathBuf,
    /// The git directory that all worktrees of the repository share.
    pub repository: PathBuf,
}

impl Folder {
    pub fn open(path: &Path) -> Folder {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        Folder { worktrees: path.ancestors().filter_map(Worktree::at).collect(), path }
    }

    pub fn worktree(&self) -> Option<&Worktree> {
        self.worktrees.first()
    }

    /// The same place in the repository's first worktree, which outlasts the linked ones.
    pub fn in_main_worktree(&self) -> PathBuf {
        let in_main = |own: &Worktree| {
            let main = own.repository.parent().filter(|_| own.repository.ends_with(".git"))?;
            Some(main.join(self.path.strip_prefix(&own.root).ok()?).components().collect())
        };
        self.worktree()
            .and_then(in_main)
            .filter(|place: &PathBuf| place.is_dir())
            .unwrap_or_else(|| self.path.clone())
    }

    /// Whether it is at or below `project`, or below the same place in another worktree.
    pub fn is_within(&self, project: &Folder) -> bool {
        let project_in = |own: &Worktree| {
            let theirs = project.worktree().filter(|theirs| theirs.repository == own.repository)?;
            Some(own.root.join(project.path.strip_prefix(&theirs.root).ok()?))
        };
        self.path.starts_with(&project.path)
            || self.worktrees.iter().filter_map(project_in).any(|place| self.path.starts_with(place))
    }
}

impl Worktree {
    /// In a linked worktree, `.git` is a file that leads to a folder whose `commondir` leads to the repository.
    fn at(root: &Path) -> Option<Worktree> {
        let line_of = |file: PathBuf| file.is_file().then(|| std::fs::read_to_string(file).ok())?;
        let own = match line_of(root.join(".git")) {
            Some(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
            None => root.join(".git"),
        };
        let common = line_of(own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim()));
        Some(Worktree { root: root.into(), repository: common.canonicalize().ok()? })
    }
}
