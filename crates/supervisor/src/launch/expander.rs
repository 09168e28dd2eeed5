//! Fills in an entry's variables for one client, and remembers what it gave out.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use yard_auth::{Principal, PrincipalKind, Variables};
use yard_config::{
    Entry, Folder, PROJECT_VARIABLE, PassEnv, SecretCommand, Template, WORKSPACE_FOLDER, is_credential,
    is_proxy_variable, looks_secret, user_secret,
};
use yard_packages::is_base_variable;
use yard_store::stable_id;

use super::host::Host;
use super::personal::{FOR_USERS_ONLY, Personal};
use super::projects::Projects;

const RESERVED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What an entry's variables stood for.
#[derive(Default)]
pub(crate) struct Values {
    given: Vec<String>,
    /// The secrets whose commands have to run before a process starts. Until then each has a placeholder.
    pub deferred: BTreeMap<String, SecretCommand>,
    /// What those commands have printed so far.
    fetched: Mutex<Vec<String>>,
    /// Those to mask everywhere.
    pub secret: Vec<String>,
    /// Those to mask in logs and errors only.
    pub possibly_secret: Vec<String>,
    /// Those from `${user.NAME}`, to mask in what is that user's.
    pub of_user: Vec<String>,
}

impl Values {
    /// None of these may be written to the store, or shown to a launch with others.
    pub fn all(&self) -> Vec<String> {
        [&self.given[..], &self.fetched.lock()].concat()
    }

    pub fn add_fetched<'a>(&self, values: impl Iterator<Item = &'a String>) {
        let mut fetched = self.fetched.lock();
        let new: Vec<_> = values.filter(|value| !fetched.contains(value)).cloned().collect();
        fetched.extend(new);
    }

    pub fn awaits_secrets(&self) -> bool {
        !self.deferred.is_empty() && self.fetched.lock().is_empty()
    }

    fn add_of_user(&mut self, value: &str) {
        self.of_user.push(value.into());
        self.given.push(value.into());
    }

    fn add(&mut self, name: &str, value: &str) {
        // `import` and `add` move values to such variables on mere suspicion. A person has a reason.
        let was_moved = name.starts_with("MCPYARD_");
        let is_word = value.chars().all(char::is_alphabetic);
        let is_secret = is_credential(name, value) || !(was_moved || is_word);
        if is_secret { &mut self.secret } else { &mut self.possibly_secret }.push(value.into());
        // A list may well have a word like `postgres`, and must still be stored.
        self.given.extend((is_secret || !(was_moved && is_word)).then(|| value.into()));
    }
}

pub(super) struct Expander<'a> {
    pub principal: &'a Principal,
    pub personal: Option<&'a Personal>,
    pub own_folder: Option<&'a super::OwnFolder>,
    host: &'a Host,
    /// The values of the secrets whose commands have run.
    secrets: &'a Variables,
    /// Where the CLI or the web UI runs a server from outside its projects: in the first of them.
    project: Option<Folder>,
    /// For an entry of a project file: the folder of the client's copy of it.
    pub project_root: Option<PathBuf>,
    values: RefCell<Values>,
    uses_workspace: Cell<bool>,
    without_user_values: RefCell<BTreeMap<String, String>>,
}

pub(crate) fn is_folder_variable(name: &str) -> bool {
    name == "workspace" || name == WORKSPACE_FOLDER
}

impl<'a> Expander<'a> {
    pub fn new(
        principal: &'a Principal,
        personal: Option<&'a Personal>,
        own_folder: Option<&'a super::OwnFolder>,
        entry: &Entry,
        host: &'a Host,
        secrets: &'a Variables,
    ) -> Expander<'a> {
        let projects = (principal.kind == PrincipalKind::Console).then(|| Projects::in_hub(entry, host));
        let project = projects.filter(|it| !it.admit(principal.folders())).and_then(Projects::first);
        let (mut project, mut project_root) = (project, None);
        if let Some(origin) = &entry.project {
            let own = principal.project().filter(|own| own.id == origin.id).map(|own| own.root);
            project = own.is_none().then(|| Folder::open(&origin.root));
            project_root = Some(own.unwrap_or_else(|| origin.root.clone()));
        }
        let (values, uses_workspace, without_user_values) = Default::default();
        Expander {
            principal,
            personal,
            own_folder,
            host,
            secrets,
            project,
            project_root,
            values,
            uses_workspace,
            without_user_values,
        }
    }

    /// Where the entry's relative paths start: beside the file that has it.
    pub fn file_folder(&self) -> &Path {
        self.project_root.as_deref().or(self.host.config.parent()).unwrap_or(Path::new("/"))
    }

    /// The values, and the folder if the launch depends on it.
    pub fn finish(self) -> (Values, Option<Folder>) {
        let own = || self.principal.folders().iter().flatten().next_back().cloned();
        let folder = self.uses_workspace.get().then(|| self.project.clone().or_else(own)).flatten();
        (self.values.into_inner(), folder.or_else(|| self.project_root.as_deref().map(Folder::open)))
    }

    fn given(&self, name: &str) -> Option<String> {
        let (own, hubs) = (self.principal.env.get(name).cloned(), || self.host.variable(name));
        let commands = self.host.secrets.load();
        let Some(secret) = commands.get(name) else { return own.or_else(hubs) };
        // Some clients forward a variable that is not set as an empty one.
        let is_set = |value: &String| !value.is_empty();
        own.filter(is_set)
            .or_else(|| hubs().filter(is_set))
            .or_else(|| self.secrets.get(name).cloned())
            .or_else(|| {
                self.values.borrow_mut().deferred.insert(name.into(), secret.clone());
                // It has the form of a host, which is valid wherever a variable may stand, and differs by command.
                Some(format!("secret-{:x}.invalid", stable_id(&format!("{name} {:?}", secret.command))))
            })
    }

    pub fn has_placeholders(&self) -> bool {
        !self.values.borrow().deferred.is_empty()
    }

    fn look_up(&self, name: &str) -> Option<String> {
        if let Some(root) = self.project_root.as_ref().filter(|_| name == PROJECT_VARIABLE) {
            return root.to_str().map(String::from);
        }
        if let Some(secret) = user_secret(name) {
            let value = self.personal?.user.credentials.get(secret)?;
            self.values.borrow_mut().add_of_user(&value);
            return Some(value);
        }
        if let Some(folder) = self.own_folder.filter(|_| name == "HOME") {
            return folder.home().to_str().map(String::from);
        }
        let is_folder = is_folder_variable(name);
        self.uses_workspace.update(|uses| uses || is_folder);
        if name == "workspace" {
            let project = self.project.as_ref().map(|project| &project.path);
            return Some(project.or(self.principal.workspace.as_ref())?.to_str()?.into());
        }
        let value = self.given(name)?;
        if !is_base_variable(name) && !is_folder {
            self.values.borrow_mut().add(name, &value);
        }
        Some(value)
    }

    pub fn expand(&self, template: &Template) -> Result<String, String> {
        self.expand_with(template, &|name| self.look_up(name))
    }

    /// For the path of a program or a script, where `~` is never a user's own home.
    pub fn expand_code(&self, template: &Template) -> Result<String, String> {
        self.expand_with(template, &|name| if name == "HOME" { self.given(name) } else { self.look_up(name) })
    }

    /// A user's value stays within its one path segment or query value, as the entry's headers go along.
    pub fn expand_url(&self, template: &Template) -> Result<String, String> {
        let is_dots = |name: &&str| self.look_up(name).is_some_and(|value| value == "." || value == "..");
        if let Some(name) = template.variables().filter(|name| user_secret(name).is_some()).find(is_dots) {
            return Err(format!(
                "${{{name}}} is only dots, which cannot stand in its `url`. Give another value"
            ));
        }
        self.expand_with(template, &|name| {
            let value = self.look_up(name)?;
            if user_secret(name).is_none() {
                return Some(value);
            }
            let encoded = utf8_percent_encode(&value, RESERVED_IN_URL).to_string();
            self.values.borrow_mut().add_of_user(&encoded);
            Some(encoded)
        })
    }

    /// Each expanded text that has a user's value in it, with what it would be without.
    pub fn without_user_values(&self) -> BTreeMap<String, String> {
        self.without_user_values.borrow().clone()
    }

    fn expand_with(
        &self,
        template: &Template,
        look_up: &dyn Fn(&str) -> Option<String>,
    ) -> Result<String, String> {
        let expanded = template.expand(look_up);
        if let Ok(text) = &expanded
            && template.variables().any(|name| user_secret(name).is_some())
        {
            let blank = |name: &str| user_secret(name).map(|_| String::new()).or_else(|| look_up(name));
            let rest = template.expand(&blank).unwrap_or_default();
            self.without_user_values.borrow_mut().insert(text.clone(), rest);
        }
        expanded.map_err(|missing| match missing.variable.as_str() {
            name if user_secret(name).is_some() => FOR_USERS_ONLY.into(),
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
    /// With `has_hubs_proxies`, a session's own proxy settings do not split a process that all share.
    pub fn passed(&self, wanted: &PassEnv, has_hubs_proxies: bool) -> Variables {
        let matching = self.principal.env.keys().map(String::as_str).filter(|name| wanted.covers(name));
        let value_of = |name: &str| match has_hubs_proxies && is_proxy_variable(name) {
            true => self.host.env.get(name).cloned().or_else(|| self.host.variable(name)),
            false => self.given(name),
        };
        let set = |name: &str| Some((name.to_owned(), value_of(name).filter(|value| !value.is_empty())?));
        let passed: Variables = wanted.names().chain(matching).filter_map(set).collect();
        let mut values = self.values.borrow_mut();
        for (name, value) in &passed {
            // Masking a region would blot out ordinary words, and `localhost` is in many a description.
            let is_secret =
                looks_secret(name) || url::Url::parse(value).is_ok_and(|url| url.password().is_some());
            values.secret.extend(is_secret.then(|| value.clone()));
            values.given.extend((is_secret || !is_proxy_variable(name)).then(|| value.clone()));
        }
        passed
    }
}
