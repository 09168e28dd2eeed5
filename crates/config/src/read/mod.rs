//! From the YAML tree to a checked [`ServerFile`].

mod auth;
mod entry;
mod field;
mod hints;
mod sandbox;
mod secrets;
mod source;
mod values;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;

use indexmap::IndexMap;

use crate::error::IMPORT_INSTEAD;
use crate::period::parse_duration;
use crate::yaml::Node;
use crate::{Activity, Entry, Error, Http, Limits, ServerFile, Updates, check_server_name, keys, text, yaml};
use field::Field;
use values::{http_url, nonzero_duration, nonzero_period, time_of_day};

impl ServerFile {
    pub fn parse(text: &str) -> Result<Self, Error> {
        yaml::read(text::without_bom(text), server_file)
    }

    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::parse(&text::read(path)?).map_err(|error| error.in_file(path))
    }
}

impl Entry {
    /// Parses the YAML or JSON that goes under a server's name in the file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        yaml::read(text::without_bom(text), |root| entry::read(&Field::root(root)))
    }
}

fn server_file(root: &Node) -> Result<ServerFile, Error> {
    let file = Field::root(root).section(keys::file::ALL)?;
    let http: Http = file.read(keys::file::HTTP, http)?.unwrap_or_default();
    Ok(ServerFile {
        auth: file.read(keys::file::AUTH, |it| auth::read(it, http.public_url.as_ref()))?.unwrap_or_default(),
        servers: file.read(keys::file::SERVERS, servers)?.unwrap_or_default(),
        secrets: file.read(keys::file::SECRETS, secrets::read)?.unwrap_or_default(),
        updates: file.read(keys::file::UPDATES, updates)?.unwrap_or_default(),
        http,
        limits: file.read(keys::file::LIMITS, limits)?.unwrap_or_default(),
        activity: file.read(keys::file::ACTIVITY, activity)?.unwrap_or_default(),
        trusted: Vec::new(),
    })
}

pub(crate) fn project_file(root: &Node) -> Result<IndexMap<String, Entry>, Error> {
    let file = Field::root(root).section(keys::file::ALL)?;
    let others = keys::file::ALL.iter().filter(|key| key.name != keys::file::SERVERS.name);
    if let Some(other) = others.filter_map(|key| file.get(*key)).next() {
        return Err(other.error("a project's file has only `servers`. Move this to your own server file"));
    }
    let Some(field) = file.get(keys::file::SERVERS) else { return Ok(IndexMap::new()) };
    let entries = servers(field)?;
    match entries.iter().find(|(_, entry)| !entry.projects.is_empty()) {
        Some((name, _)) => {
            Err(field.pairs()?[name.as_str()].error("is for this project alone. Remove its `projects`"))
        }
        None => Ok(entries),
    }
}

fn servers(field: &Field) -> Result<IndexMap<String, Entry>, Error> {
    let mut folders = HashSet::new();
    let server = |(name, field): (&str, Field)| {
        if name == "mcpServers" {
            return Err(field.error(IMPORT_INSTEAD));
        }
        check_server_name(name).map_err(|invalid| field.error(invalid))?;
        if !folders.insert(name.to_ascii_lowercase()) {
            let problem =
                "differs from another name only in case, so the two could share a folder. Rename one";
            return Err(field.error(problem));
        }
        Ok((name.into(), entry::read(&field)?))
    };
    field.pairs()?.into_iter().map(server).collect()
}

fn updates(field: &Field) -> Result<Updates, Error> {
    let (updates, default) = (field.section(keys::updates::ALL)?, Updates::default());
    Ok(Updates {
        check_every: updates
            .read(keys::updates::CHECK_EVERY, |it| it.parse(nonzero_period))?
            .unwrap_or(default.check_every),
        nightly: updates.read(keys::updates::NIGHTLY, |it| it.parse(time_of_day))?.flatten(),
        min_age: updates
            .read(keys::updates::MIN_AGE, |it| it.parse(parse_duration))?
            .unwrap_or(default.min_age),
    })
}

fn activity(field: &Field) -> Result<Activity, Error> {
    let (activity, default) = (field.section(keys::activity::ALL)?, Activity::default());
    let max_age = activity.read(keys::activity::MAX_AGE, |it| it.parse(nonzero_duration))?;
    let max_size = activity.read(keys::activity::MAX_SIZE, |it| it.parse(values::memory_size))?;
    Ok(Activity {
        max_age: max_age.unwrap_or(default.max_age),
        max_size: max_size.unwrap_or(default.max_size),
    })
}

fn http(field: &Field) -> Result<Http, Error> {
    let http = field.section(keys::http::ALL)?;
    Ok(Http { public_url: http.read(keys::http::PUBLIC_URL, |it| it.parse(http_url))? })
}

fn limits(field: &Field) -> Result<Limits, Error> {
    let limits = field.section(keys::limits::ALL)?;
    Ok(Limits {
        memory: limits.read(keys::limits::MEMORY, |it| it.parse(values::memory_size))?,
        processes: limits.read(keys::limits::PROCESSES, Field::number)?,
        processes_per_key: limits
            .read(keys::limits::PROCESSES_PER_KEY, Field::number)?
            .map_or(Limits::default().processes_per_key, NonZeroUsize::get),
        parallel_starts: limits.read(keys::limits::PARALLEL_STARTS, Field::number)?,
    })
}
