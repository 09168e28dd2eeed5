//! `projects:`, the folders whose clients have a server.

use std::path::Path;

use yard_config::Entry;

use crate::commons::Commons;
use crate::folder::Folder;

/// `None` where the entry is for every client.
pub(crate) struct Projects(Option<Vec<Folder>>);

impl Projects {
    /// A folder whose variable is missing admits nobody.
    pub fn of(entry: &Entry, server_file: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Projects {
        let written = entry.projects.iter().filter_map(|project| project.expand(variable).ok());
        let beside = server_file.parent().unwrap_or(Path::new("/"));
        let folders = written.filter(|path| !path.is_empty()).map(|path| Folder::open(&beside.join(path)));
        Projects((!entry.projects.is_empty()).then(|| folders.collect()))
    }

    pub fn in_hub(entry: &Entry, commons: &Commons) -> Projects {
        Projects::of(entry, &commons.config, &|name| commons.variable(name))
    }

    /// Whether a client with these folders has the server.
    pub fn admit(&self, folders: &[Option<Folder>]) -> bool {
        let has = |project: &Folder| folders.iter().flatten().any(|folder| folder.is_within(project));
        self.0.as_ref().is_none_or(|projects| projects.iter().any(has))
    }

    pub fn first(self) -> Option<Folder> {
        self.0?.into_iter().find(|project| project.path.is_dir())
    }
}
