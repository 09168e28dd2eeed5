//! The files that a process with rules can reach, and the symbolic links that lead to them.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Grants {
    /// Real paths, each before those within it.
    pub paths: BTreeMap<PathBuf, Access>,
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl Grants {
    pub fn with_writable<'a>(paths: impl Iterator<Item = &'a PathBuf> + Clone) -> Grants {
        // Which links can be trusted depends on all that is writable, so that is found first.
        let real = paths.clone().filter_map(|path| Some((path.canonicalize().ok()?, Access::Write)));
        let mut all = Grants { paths: real.collect(), links: BTreeMap::new() };
        let trusted: Vec<_> = paths.filter_map(|path| all.follow(path)).collect();
        // A folder within a writable one needs no grant, and one of its own would keep it from being renamed.
        let is_outermost = |path: &&PathBuf| !trusted.iter().any(|it| it != *path && path.starts_with(it));
        all.paths = trusted.iter().filter(is_outermost).map(|path| (path.clone(), Access::Write)).collect();
        all
    }

    /// A path that does not exist is left out.
    pub fn add(&mut self, path: &Path, access: Access) {
        if let Some(real) = self.follow(path) {
            self.paths.entry(real).or_insert(access);
        }
    }

    /// Like [`Self::add`] for reading, but it leaves writable what is so already.
    pub fn add_if_unreachable(&mut self, path: &Path) {
        if let Some(real) = self.follow(path).filter(|real| self.access_to(real).is_none()) {
            self.paths.insert(real, Access::Read);
        }
    }

    pub fn access_to(&self, real: &Path) -> Option<Access> {
        real.ancestors().find_map(|folder| self.paths.get(folder).copied())
    }

    /// Returns the real path, and records the links on the way. It follows no link that the server could have made,
    /// since that would let it choose what it is given at its next start.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let (mut real, mut rest, mut links) = (PathBuf::from("/"), path.to_owned(), Vec::new());
        loop {
            let mut components = rest.components();
            match components.next() {
                None => break,
                Some(Component::ParentDir) => _ = real.pop(),
                Some(Component::CurDir) => {}
                Some(component) => real.push(component),
            }
            rest = components.as_path().into();
            if real.symlink_metadata().ok()?.is_symlink() {
                let (link, target) = (real.clone(), real.read_link().ok()?);
                real.pop();
                if links.len() == MAX_LINKS || self.access_to(&real) == Some(Access::Write) {
                    return None;
                }
                rest = target.join(rest);
                links.push((link, target));
            }
        }
        self.links.extend(links);
        Some(real)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_is_followed_unless_the_server_could_have_made_it() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().canonicalize().unwrap().join(name);
        ["project", "docs", "private"].iter().for_each(|name| std::fs::create_dir(at(name)).unwrap());
        symlink("./docs", at("shortcut")).unwrap();
        symlink("../private", at("project/out")).unwrap();
        let mut grants = Grants::with_writable([at("project/out"), at("project")].iter());
        ["shortcut", "project/out", "missing"].iter().for_each(|name| grants.add(&at(name), Access::Read));
        assert_eq!(grants.paths, [(at("docs"), Access::Read), (at("project"), Access::Write)].into());
        assert_eq!(grants.links, [(at("shortcut"), "./docs".into())].into());
    }
}
