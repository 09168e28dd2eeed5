//! A client's folder and its position in a git repository, so that worktrees of one repository count as one
//! project.

use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    /// The worktrees that contain the folder, innermost first. Inside a submodule there are two.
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

    /// The corresponding folder in the repository's main worktree, which outlives the linked ones.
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

    /// Returns true if this folder is inside `project`, or inside its counterpart in another worktree.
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
    /// The worktrees that the repository itself knows of, the main one first.
    pub(crate) fn all_roots(&self) -> Vec<PathBuf> {
        let main = self.repository.parent().filter(|_| self.repository.ends_with(".git")).map(PathBuf::from);
        let linked =
            self.repository.join("worktrees").read_dir().into_iter().flatten().flatten().filter_map(|it| {
                let link = std::fs::read_to_string(it.path().join("gitdir")).ok()?;
                it.path().join(link.trim()).parent()?.canonicalize().ok()
            });
        main.into_iter().chain(linked).collect()
    }

    /// Returns the worktree at `root`, if any. In a linked worktree, `.git` is a file that names a git directory,
    /// whose `commondir` file names the repository.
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
