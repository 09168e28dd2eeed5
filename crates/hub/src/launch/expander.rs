//! Fills in an entry's variables for one client, and remembers what it gave out.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use yard_config::{Entry, PassEnv, Template, WORKSPACE_FOLDER, looks_secret};
use yard_packages::is_base_variable;

use super::Projects;
use crate::client::{Client, Kind, Variables};
use crate::commons::Commons;
use crate::folder::Folder;

pub(super) struct Expander<'a> {
    pub client: &'a Client,
    commons: &'a Commons,
    /// Where the CLI or the web UI runs a server from outside its projects: in the first of them.
    project: Option<Folder>,
    values: RefCell<Vec<String>>,
    uses_workspace: Cell<bool>,
}

pub(super) fn is_folder_variable(name: &str) -> bool {
    name == "workspace" || name == WORKSPACE_FOLDER
}

impl<'a> Expander<'a> {
    pub fn new(client: &'a Client, entry: &Entry, commons: &'a Commons) -> Expander<'a> {
        let projects = (client.kind == Kind::Console).then(|| Projects::in_hub(entry, commons));
        let project = projects.filter(|it| !it.admit(client.folders())).and_then(Projects::first);
        Expander { client, commons, project, values: RefCell::default(), uses_workspace: false.into() }
    }

    /// The values, and the folder if any template asked for it.
    pub fn finish(self) -> (Vec<String>, Option<Folder>) {
        let own = || self.client.folders().iter().flatten().next_back().cloned();
        let folder = self.uses_workspace.get().then(|| self.project.clone().or_else(own)).flatten();
        (self.values.into_inner(), folder)
    }

    fn given(&self, name: &str) -> Option<String> {
        self.client.env.get(name).cloned().or_else(|| self.commons.variable(name))
    }

    fn look_up(&self, name: &str) -> Option<String> {
        let is_folder = is_folder_variable(name);
        self.uses_workspace.update(|uses| uses || is_folder);
        if name == "workspace" {
            let project = self.project.as_ref().map(|project| &project.path);
            return Some(project.or(self.client.workspace.as_ref())?.to_str()?.into());
        }
        let value = self.given(name)?;
        if !is_base_variable(name) && !is_folder {
            self.values.borrow_mut().push(value.clone());
        }
        Some(value)
    }

    pub fn expand(&self, template: &Template) -> Result<String, String> {
        template.expand(&|name| self.look_up(name)).map_err(|missing| match missing.variable.as_str() {
            "workspace" => {
                "it needs ${workspace}, which only a `connect` session or a key made with --workspace has"
                    .into()
            }
            _ => format!("{missing}. Set it for the client, or in the .env beside the server file"),
        })
    }

    /// Leaves out an optional value that comes out empty.
    pub fn expand_all(&self, templates: &BTreeMap<String, Template>) -> Result<Variables, String> {
        let mut expanded = Variables::new();
        for (name, template) in templates {
            let value = self.expand(template)?;
            if !(value.is_empty() && template.is_optional()) {
                expanded.insert(name.clone(), value);
            }
        }
        Ok(expanded)
    }

    /// Some clients forward a variable that is not set as an empty one, so that counts as none.
    pub fn passed(&self, wanted: &PassEnv) -> Variables {
        let matching = self.client.env.keys().map(String::as_str).filter(|name| wanted.covers(name));
        let set = |name: &str| Some((name.to_owned(), self.given(name).filter(|value| !value.is_empty())?));
        let passed: Variables = wanted.names().chain(matching).filter_map(set).collect();
        // Masking a region or `localhost` would blot out ordinary words.
        let has_password = |value: &str| url::Url::parse(value).is_ok_and(|url| url.password().is_some());
        let secrets = passed.iter().filter(|(name, value)| looks_secret(name) || has_password(value));
        self.values.borrow_mut().extend(secrets.map(|(_, value)| value.clone()));
        passed
    }
}
