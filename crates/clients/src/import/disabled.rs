//! Finds out whether a client has disabled a server. Several record that outside its entry.

use std::path::{Path, PathBuf};

use serde_json::Value;
use yard_config::Folder;

use super::projects::project_of;
use crate::document::json;
use crate::{Client, ClientFile, EntryLocation, Error, JsonObject, UserEnv};

pub(super) fn is_disabled(
    file: &ClientFile,
    place: &EntryLocation,
    entry: &JsonObject,
    machine: &UserEnv,
) -> Result<bool, Error> {
    if crate::translate::is_disabled(entry) {
        return Ok(true);
    }
    let user_file = machine.main_file_of(place.client);
    match place.client {
        Client::ClaudeCode => in_claude_code(file, place, machine),
        Client::Gemini => {
            let id = place.name().trim().to_lowercase();
            let is_it = |name: &Value| name.as_str().is_some_and(|name| name.trim().to_lowercase() == id);
            let blocks = |settings: &Value| {
                let lists_it = |key| Some(settings["mcp"][key].as_array()?.iter().any(is_it));
                lists_it("excluded") == Some(true) || lists_it("allowed") == Some(false)
            };
            let switches = read(&user_file.with_file_name("mcp-server-enablement.json"))?;
            Ok(switches[&id]["enabled"] == false || blocks(file.document()) || blocks(&read(&user_file)?))
        }
        Client::Copilot => {
            Ok(lists(&read(&user_file.with_file_name("settings.json"))?["disabledMcpServers"], place))
        }
        _ => Ok(false),
    }
}

/// A project in which Claude Code has disabled this user-level entry.
pub(super) fn disabling_project<'a>(file: &'a ClientFile, place: &EntryLocation) -> Option<&'a str> {
    let is_user_level = place.client == Client::ClaudeCode && place.project().is_none();
    let mut projects = file.document()["projects"].as_object().filter(|_| is_user_level)?.iter();
    let found =
        projects.find(|(folder, it)| lists(&it["disabledMcpServers"], place) && Path::new(folder).is_dir());
    found.map(|(folder, _)| folder.as_str())
}

fn in_claude_code(file: &ClientFile, place: &EntryLocation, machine: &UserEnv) -> Result<bool, Error> {
    let Some(project) = project_of(place, machine) else { return Ok(false) };
    if place.project().is_some() {
        return Ok(lists(&file.document()["projects"][&place.keys[1]]["disabledMcpServers"], place));
    }
    // Claude Code keys a project by the root of its repository.
    let folder = Folder::open(&project);
    let mut keys: Vec<PathBuf> = vec![project.clone(), folder.path.clone(), folder.in_main_worktree()];
    keys.extend(folder.worktree().map(|worktree| worktree.root.clone()));
    let state = read(&machine.main_file_of(Client::ClaudeCode))?;
    let mut settings: Vec<_> =
        keys.iter().map(|key| state["projects"][&*key.to_string_lossy()].clone()).collect();
    settings.push(read(&machine.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"))?);
    for name in ["settings.json", "settings.local.json"] {
        settings.push(read(&project.join(".claude").join(name))?);
    }
    Ok(settings
        .iter()
        .any(|it| lists(&it["disabledMcpServers"], place) || lists(&it["disabledMcpjsonServers"], place)))
}

fn lists(names: &Value, place: &EntryLocation) -> bool {
    names.as_array().is_some_and(|names| names.iter().any(|name| name == place.name()))
}

/// Reads a settings file. A missing one disables nothing, but an unreadable one might, so it is an error.
fn read(path: &Path) -> Result<Value, Error> {
    if !path.is_file() {
        return Ok(Value::Null);
    }
    let parsed = json::parse(fs_err::read_to_string(path)?.trim_start_matches('\u{feff}'));
    parsed.map_err(|error| Error(format!("it may be switched off in {}, {error}", path.display())))
}
