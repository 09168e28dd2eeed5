//! `projects:`, the folders whose clients have a server.

use std::path::{Path, PathBuf};

use yard_config::{Entry, Folder};

use super::host::Host;

pub struct Projects {
    /// `None` where the entry is for every client.
    folders: Option<Vec<Folder>>,
    home: Option<PathBuf>,
}

impl Projects {
    /// A folder whose variable is missing admits nobody.
    pub fn of(entry: &Entry, server_file: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Projects {
        let written = entry.projects.iter().filter_map(|project| project.expand(variable).ok());
        let beside = server_file.parent().unwrap_or(Path::new("/"));
        let folders = written.filter(|path| !path.is_empty()).map(|path| Folder::open(&beside.join(path)));
        let folders = (!entry.projects.is_empty()).then(|| folders.collect());
        Projects {
            home: folders.as_ref().and_then(|_| Path::new(&variable("HOME")?).canonicalize().ok()),
            folders,
        }
    }

    pub(crate) fn in_hub(entry: &Entry, host: &Host) -> Projects {
        Projects::of(entry, &host.config, &|name| host.variable(name))
    }

    /// Whether a client with these folders has the server.
    pub fn admit(&self, folders: &[Option<Folder>]) -> bool {
        // A client that was started in the home folder has a project there, which is not all the others.
        let is_in = |folder: &Folder, project: &Folder| match self.home.as_ref() == Some(&project.path) {
            true => folder.path == project.path,
            false => folder.is_within(project),
        };
        let has = |project: &Folder| folders.iter().flatten().any(|folder| is_in(folder, project));
        self.folders.as_ref().is_none_or(|projects| projects.iter().any(has))
    }

    pub fn first(self) -> Option<Folder> {
        self.folders?.into_iter().find(|project| project.path.is_dir())
    }
}
