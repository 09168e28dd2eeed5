//! The user's `uv.toml` as `uvx` reads it. The hub installs with `uv pip`, which reads more of that file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use tempfile::NamedTempFile;
use toml_edit::{DocumentMut, InlineTable, Value};

use crate::Error;
use crate::environment::{Environment, config_home, is_on};

/// Keys that `uv pip` reads and `uvx` ignores, in addition to the `[pip]` table.
const IGNORED_BY_UVX: [&str; 4] = [
    "constraint-dependencies",
    "override-dependencies",
    "exclude-dependencies",
    "build-constraint-dependencies",
];
const INDEX_KEYS: [&str; 5] = ["index", "index-url", "extra-index-url", "find-links", "no-index"];
/// Kept in `[pip]`: without them, a private package's name would be looked up on the public index.
const ACCESS_KEYS: [&str; 3] = ["proxy-index", "index-strategy", "keyring-provider"];
const PATH_KEYS: [&str; 5] = ["url", "index-url", "extra-index-url", "find-links", "cache-dir"];

pub(crate) struct UvSettings {
    /// The user's file merged over the system's.
    merged: InlineTable,
    exclude_newer: Option<String>,
    /// From `uv python pin --global`.
    pub python_pin: Option<String>,
}

impl UvSettings {
    /// A file that cannot be parsed is left for uv to report.
    pub fn read(env: &Environment) -> Self {
        let parsed: Option<Vec<_>> =
            files(env).iter().filter(|it| it.is_file()).map(|it| parse(it)).collect();
        let mut merged = InlineTable::new();
        parsed.into_iter().flatten().for_each(|lower| merge(&mut merged, lower));
        let variable = env.get("UV_EXCLUDE_NEWER").filter(|limit| !limit.is_empty()).cloned();
        let pins =
            config_home(env).and_then(|it| std::fs::read_to_string(it.join("uv/.python-version")).ok());
        let mut pins = pins.iter().flat_map(|pins| pins.lines()).map(str::trim);
        Self {
            exclude_newer: variable.or_else(|| merged.get("exclude-newer").map(text)),
            python_pin: pins.find(|pin| !pin.is_empty() && !pin.starts_with('#')).map(String::from),
            merged,
        }
    }

    pub fn names_index(&self) -> bool {
        let mut tables = [&self.merged].into_iter().chain(self.pip());
        tables.any(|table| table.contains_key("index") || table.contains_key("index-url"))
    }

    pub fn has_default_index(&self, url: &str) -> bool {
        let indexes = self.merged.get("index").and_then(Value::as_array).into_iter().flatten();
        let mut indexes = indexes.filter_map(Value::as_inline_table);
        let default = indexes.find(|index| index.get("default").and_then(Value::as_bool) == Some(true));
        let own = default.and_then(|index| index.get("url")).or(self.merged.get("index-url"));
        own.is_some_and(|own| text(own).trim_end_matches('/') == url.trim_end_matches('/'))
    }

    /// Whether `[pip]` sends `uv pip` somewhere else than `uvx` goes.
    pub fn pip_has_own_index(&self) -> bool {
        let differs = |pip: &InlineTable, key| {
            pip.get(key).is_some_and(|own| Some(text(own)) != self.merged.get(key).map(text))
        };
        self.pip().is_some_and(|pip| INDEX_KEYS.into_iter().any(|key| differs(pip, key)))
    }

    /// A copy without what `uvx` ignores, such as `generate-hashes` or `target`. None if there is nothing to drop.
    pub fn file_for_uv_pip(&self) -> io::Result<Option<NamedTempFile>> {
        let mut kept = self.merged.clone();
        kept.retain(|key, _| !IGNORED_BY_UVX.contains(&key));
        if self.pip().is_none() && kept.len() == self.merged.len() {
            return Ok(None);
        }
        if let Some(pip) = kept.get_mut("pip").and_then(Value::as_inline_table_mut) {
            pip.retain(|key, _| INDEX_KEYS.contains(&key) || ACCESS_KEYS.contains(&key));
        }
        let mut file = tempfile::Builder::new().suffix(".toml").tempfile()?;
        write!(file, "{}", DocumentMut::from(kept.into_table()))?;
        Ok(Some(file))
    }

    pub fn has_age_limit(&self) -> bool {
        self.exclude_newer.as_ref().is_some_and(|limit| limit != "false")
    }

    /// The flags replace the user's own limits, so each carries the stricter of the two.
    pub fn age_flags(&self, package: &str, cutoff: Timestamp) -> Result<Vec<String>, Error> {
        let stricter = |limit: &str| match limit {
            "false" => Ok(cutoff),
            _ => {
                parse_limit(limit, Timestamp::now()).map(|limit| limit.min(cutoff)).ok_or(Error::BadAgeLimit)
            }
        };
        let mut flags =
            vec![format!("--exclude-newer={}", stricter(self.exclude_newer.as_deref().unwrap_or("false"))?)];
        let by_package = self.merged.get("exclude-newer-package").and_then(Value::as_inline_table);
        if let Some((_, limit)) =
            by_package.into_iter().flatten().find(|(name, _)| crate::name::normalized(name) == package)
        {
            flags.push(format!("--exclude-newer-package={package}={}", stricter(&text(limit))?));
        }
        Ok(flags)
    }

    fn pip(&self) -> Option<&InlineTable> {
        self.merged.get("pip")?.as_inline_table()
    }
}

/// uv's settings files, highest precedence first.
fn files(env: &Environment) -> Vec<PathBuf> {
    if let Some(named) = env.get("UV_CONFIG_FILE") {
        return vec![named.into()];
    }
    if is_on(env.get("UV_NO_CONFIG")) {
        return Vec::new();
    }
    let shared = env.get("XDG_CONFIG_DIRS").filter(|it| !it.is_empty()).map_or("/etc/xdg", String::as_str);
    let mut system = shared.split(':').chain(["/etc"]).map(|folder| Path::new(folder).join("uv/uv.toml"));
    let system = system.find(|file| file.is_file()).filter(|_| !is_on(env.get("UV_NO_SYSTEM_CONFIG")));
    config_home(env).map(|folder| folder.join("uv/uv.toml")).into_iter().chain(system).collect()
}

fn parse(file: &Path) -> Option<InlineTable> {
    let document: DocumentMut = std::fs::read_to_string(file).ok()?.parse().ok()?;
    let (mut table, folder) = (document.into_table().into_inline_table(), file.parent()?);
    table.iter_mut().for_each(|(key, value)| make_absolute(&key, value, folder));
    Some(table)
}

/// Relative paths are resolved against the file's folder, because the filtered copy is stored elsewhere.
fn make_absolute(key: &str, value: &mut Value, folder: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| make_absolute(key, item, folder)),
        Value::InlineTable(table) => table.iter_mut().for_each(|(key, it)| make_absolute(&key, it, folder)),
        Value::String(path) if PATH_KEYS.contains(&key) && !path.value().contains([':', '$']) => {
            *value = folder.join(path.value()).to_string_lossy().as_ref().into();
        }
        _ => {}
    }
}

/// As uv does it: lists are joined, and otherwise the higher file wins.
fn merge(higher: &mut InlineTable, lower: InlineTable) {
    for (key, value) in lower {
        match (higher.get_mut(&key), value) {
            (None, value) => _ = higher.insert(key, value),
            (Some(Value::Array(first)), Value::Array(rest)) => first.extend(rest),
            (Some(Value::InlineTable(inner)), Value::InlineTable(rest)) => merge(inner, rest),
            _ => {}
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.clone().decorated("", "").to_string(), String::from)
}

/// A time, a local date that counts to its end, or an age.
fn parse_limit(limit: &str, now: Timestamp) -> Option<Timestamp> {
    let end_of_day = || {
        let midnight = limit.parse::<Date>().ok()?.tomorrow().ok()?.at(0, 0, 0, 0);
        TimeZone::system().to_timestamp(midnight).ok()
    };
    let age = || limit.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    limit.parse().ok().or_else(end_of_day).or_else(|| Some(crate::cutoff(age()?.unsigned_abs(), now)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_an_age_limit_is_read() {
        let now: Timestamp = "2027-01-15T12:00:00Z".parse().unwrap();
        for limit in ["1 week", "7 days", "P7D", "168h", "2027-01-08T13:00:00+01:00"] {
            assert_eq!(parse_limit(limit, now).unwrap().to_string(), "2027-01-08T12:00:00Z", "{limit}");
        }
        let local = TimeZone::system().to_datetime(parse_limit("2027-01-08", now).unwrap());
        assert_eq!(local.to_string(), "2027-01-09T00:00:00");
        assert_eq!(parse_limit("soon", now), None);
    }
}
