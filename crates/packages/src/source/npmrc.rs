//! Reads the parts of npm's settings files that matter before npm runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::environment::{Environment, is_base_variable, is_npm_setting};

type Settings = BTreeMap<String, String>;

/// The variables that the user's npm settings refer to as `${NAME}`, which is how they usually get a token.
pub fn npmrc_variables(env: &Environment) -> BTreeSet<String> {
    let [user, global] = user_and_global(env);
    let texts = user.iter().chain(&global).flat_map(|(key, value)| [key, value]);
    let names = texts.flat_map(|text| text.split("${").skip(1)).filter_map(|rest| rest.split_once('}'));
    names
        .map(|(name, _)| name.trim_end_matches('?').to_owned())
        .filter(|name| !is_base_variable(name))
        .collect()
}

/// A project's `.npmrc` that may change what `npx` installs in `folder`. The hub's installs do not read it.
pub fn project_npmrc(folder: &Path, env: &Environment) -> Option<PathBuf> {
    let user = user_file(env).map(|file| read(&file)).unwrap_or_default();
    let affects_install = |(key, value): (&String, &String)| {
        let is_policy = key.ends_with("-scripts") || key.starts_with("allow-") || key == "prefix";
        (is_policy || is_npm_setting(key)) && user.get(key) != Some(value)
    };
    // npm reads the nearest project's, or that of the monorepo around it.
    let is_project =
        |it: &&Path| *it == folder || it.join("package.json").exists() || it.join("node_modules").exists();
    folder
        .ancestors()
        .filter(is_project)
        .map(|it| it.join(".npmrc"))
        .find(|file| read(file).iter().any(affects_install))
}

/// Whether one of `keys` is set, in a variable or a settings file.
pub(super) fn sets_any(env: &Environment, keys: &[&str]) -> bool {
    let variables = env
        .keys()
        .filter_map(|name| Some(name.to_ascii_lowercase().strip_prefix("npm_config_")?.replace('_', "-")));
    let mut set = user_and_global(env).into_iter().flat_map(Settings::into_keys).chain(variables);
    set.any(|key| keys.contains(&key.as_str()))
}

fn user_and_global(env: &Environment) -> [Settings; 2] {
    let user = user_file(env).map(|file| read(&file)).unwrap_or_default();
    let global = global_file(env, &user).map(|file| read(&file)).unwrap_or_default();
    [user, global]
}

fn user_file(env: &Environment) -> Option<PathBuf> {
    path_setting("userconfig", env, &Settings::new())
        .or_else(|| Some(Path::new(env.get("HOME")?).join(".npmrc")))
}

fn global_file(env: &Environment, user: &Settings) -> Option<PathBuf> {
    let beside_node = || {
        let node = which::which_in("node", env.get("PATH"), "/").ok()?.canonicalize().ok()?;
        Some(node.parent()?.parent()?.to_owned())
    };
    path_setting("globalconfig", env, user)
        .or_else(|| Some(path_setting("prefix", env, user).or_else(beside_node)?.join("etc/npmrc")))
}

fn path_setting(key: &str, env: &Environment, file: &Settings) -> Option<PathBuf> {
    let variable = env.iter().find(|(name, _)| name.eq_ignore_ascii_case(&format!("npm_config_{key}")));
    let path = variable.map(|(_, path)| path).or(file.get(key))?;
    match path.strip_prefix("~/").or(path.strip_prefix("${HOME}/")) {
        Some(rest) => Some(Path::new(env.get("HOME")?).join(rest)),
        None => Some(path.into()),
    }
}

/// The values of a list, written as `key[]`, are joined.
fn read(file: &Path) -> Settings {
    let (bytes, mut settings) = (std::fs::read(file).unwrap_or_default(), Settings::new());
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    for line in lines.filter(|line| !line.starts_with(['#', ';'])) {
        let (key, value) = line.split_once('=').unwrap_or((line, "true"));
        let [key, value] = [key, value].map(|part| part.trim().trim_matches(['"', '\'']));
        match key.strip_suffix("[]") {
            Some(list) => settings.entry(list.into()).or_default().extend([value, ","]),
            None => _ = settings.insert(key.into(), value.into()),
        }
    }
    settings
}
