//! Writes entries to a project's `.mcpyard.yaml` in a form that can be committed: with no secret and no local path.

use std::collections::BTreeMap;
use std::path::Path;

use yard_config::edit::{Draft, EditLock, set_variables};
use yard_config::{Entry, PROJECT_VARIABLE, Project, Source, Template, load_editable_dotenv};

use crate::naming::upper_snake_case;
use crate::secrets::Extractor;
use crate::{Error, UserEnv};

pub struct ProjectDraft<'a> {
    project: &'a Project,
    label: String,
    machine: &'a UserEnv,
    server_file: &'a Path,
    pub draft: Draft,
    /// What goes to the user's own `.env`.
    pub secrets: BTreeMap<String, String>,
}

impl<'a> ProjectDraft<'a> {
    /// `label` begins the names of the variables for its secrets.
    pub fn open(
        project: &'a Project,
        label: String,
        machine: &'a UserEnv,
        server_file: &'a Path,
    ) -> Result<Self, Error> {
        let draft = Draft::open(&project.file())?;
        Ok(Self { project, label, machine, server_file, draft, secrets: BTreeMap::new() })
    }

    /// Values in `known` are secrets whatever they look like.
    pub fn add(&mut self, name: &str, mut entry: Entry, known: &[String]) -> Result<(), Error> {
        self.make_portable(&mut entry);
        let mut taken = load_editable_dotenv(self.server_file)?;
        taken.extend(self.secrets.clone());
        let prefix = upper_snake_case(&format!("{}-{name}", self.label));
        let prefix = if prefix.starts_with(char::is_numeric) { format!("_{prefix}_") } else { prefix + "_" };
        let secrets = Extractor::for_shared_file(prefix, &taken).with_known(known).run(&mut entry);
        // Several clients' files may have the same server.
        if self.draft.parsed().servers.get(name) != Some(&Entry::parse(&entry.to_yaml())?) {
            self.draft.add(name, &entry)?;
        }
        self.secrets.extend(secrets);
        Ok(())
    }

    fn make_portable(&self, entry: &mut Entry) {
        let path = self.machine.variables.get("PATH");
        if let Source::Command(command) = &mut entry.source
            && let program = Path::new(command.as_written())
            && (program.is_absolute() && !program.starts_with(&self.project.root))
            && let Some(name) = program.file_name().and_then(|name| name.to_str())
            && let mut on_path = path.into_iter().flat_map(|path| path.split(':')).map(|it| Path::new(it).join(name))
            && on_path.find(|it| it.is_file()).is_some_and(|found| found == program)
            // A virtual environment is on PATH only in the shell that has activated it.
            && !program.with_file_name("../pyvenv.cfg").exists()
            && let Ok(bare) = Template::parse(name)
        {
            *command = bare;
        }
        let folders = self
            .project
            .copies
            .iter()
            .map(|root| (root, PROJECT_VARIABLE))
            .chain([(&self.machine.home, "HOME")]);
        let mut folders: Vec<_> =
            folders.filter_map(|(folder, name)| Some((folder.to_str()?, name))).collect();
        // One worktree may lie within another, and all within the home folder.
        folders.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        for (folder, variable) in folders.into_iter().filter(|(folder, _)| folder.len() > 1) {
            entry
                .paths_mut()
                .for_each(|it| it.replace_text(&mut |text, _| replace_folder(text, folder, variable)));
        }
    }

    /// Returns the file's new text.
    pub fn save(&mut self) -> Result<String, Error> {
        self.project.parse(self.draft.text())?;
        let _lock = EditLock::for_server_file(self.server_file);
        set_variables(self.server_file, &self.secrets)?;
        self.draft.save()?;
        let saved = self.project.read()?;
        match saved.trim_start_matches('\u{feff}') == self.draft.text() {
            true => Ok(saved),
            false => Err(Error::new(
                "something else has changed the project's file. Review it with `mcpyard trust`",
            )),
        }
    }
}

/// Template text for `text`, if that has `folder` as a whole path or as the start of one.
fn replace_folder(text: &str, folder: &str, variable: &str) -> Option<String> {
    let is_in_name = |it: char| it.is_alphanumeric() || "_-.".contains(it);
    let (mut written, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(folder) {
        if !text[..at].ends_with(is_in_name) && !text[at + folder.len()..].starts_with(is_in_name) {
            written += &format!("{}${{{variable}}}", Template::escape(&text[done..at]));
            done = at + folder.len();
        }
    }
    (done > 0).then(|| written + &Template::escape(&text[done..]))
}

#[test]
fn only_a_whole_folder_is_replaced() {
    let replaced = |text| replace_folder(text, "/code/shop", "project");
    assert_eq!(replaced("sqlite:///code/shop/a.db").unwrap(), "sqlite://${project}/a.db");
    assert_eq!(replaced("/code/shop:/code/shop/lib").unwrap(), "${project}:${project}/lib");
    assert_eq!([replaced("/code/shopping"), replaced("/old/code/shop")], [None, None]);
}
