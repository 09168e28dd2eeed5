//! From the YAML tree to a checked [`ServerFile`].

mod entry;
mod field;
mod hints;
mod source;

use std::collections::HashSet;
use std::num::NonZeroUsize;

use indexmap::IndexMap;
use jiff::civil::Time;

use crate::period::parse_duration;
use crate::yaml::Node;
use crate::{Entry, Error, Http, Invalid, Limits, Period, ServerFile, Updates, check_server_name};
use entry::ENTRY_KEYS;
use field::Field;
pub use hints::IMPORT_INSTEAD;

const FILE_KEYS: &[&str] = &["servers", "updates", "http", "limits"];

pub fn server_file(root: &Node) -> Result<ServerFile, Error> {
    let file = Field::root(root).section(FILE_KEYS)?;
    Ok(ServerFile {
        servers: file.read("servers", servers)?.unwrap_or_default(),
        updates: file.read("updates", updates)?.unwrap_or_default(),
        http: file.read("http", http)?.unwrap_or_default(),
        limits: file.read("limits", limits)?.unwrap_or_default(),
    })
}

pub fn lone_entry(root: &Node) -> Result<Entry, Error> {
    entry::read(&Field::root(root))
}

fn servers(field: &Field) -> Result<IndexMap<String, Entry>, Error> {
    let mut folders = HashSet::new();
    let server = |(name, field): (&str, Field)| {
        if name == "mcpServers" {
            return Err(field.refuse(IMPORT_INSTEAD));
        }
        check_server_name(name).map_err(|invalid| field.refuse(invalid))?;
        if !folders.insert(name.to_ascii_lowercase()) {
            let problem =
                "differs from another name only in case, so the two could share a folder. Rename one";
            return Err(field.refuse(problem));
        }
        Ok((name.into(), entry::read(&field)?))
    };
    field.pairs()?.into_iter().map(server).collect()
}

fn updates(field: &Field) -> Result<Updates, Error> {
    let (updates, default) = (field.section(&["checkEvery", "nightly", "minAge"])?, Updates::default());
    Ok(Updates {
        check_every: updates
            .read("checkEvery", |it| it.parse(nonzero_period))?
            .unwrap_or(default.check_every),
        nightly: updates.read("nightly", |it| it.parse(time_of_day))?.flatten(),
        min_age: updates.read("minAge", |it| it.parse(parse_duration))?.unwrap_or(default.min_age),
    })
}

fn http(field: &Field) -> Result<Http, Error> {
    Ok(Http { public_url: field.section(&["publicUrl"])?.read("publicUrl", |it| it.parse(web_address))? })
}

fn limits(field: &Field) -> Result<Limits, Error> {
    let limits = field.section(&["processes", "processesPerKey", "parallelStarts"])?;
    Ok(Limits {
        processes: limits.read("processes", Field::number)?,
        processes_per_key: limits
            .read("processesPerKey", Field::number)?
            .map_or(Limits::default().processes_per_key, NonZeroUsize::get),
        parallel_starts: limits.read("parallelStarts", Field::number)?,
    })
}

fn nonzero_period(text: &str) -> Result<Period, Invalid> {
    match text.parse()? {
        Period::After(duration) if duration.is_zero() => {
            Err("must be above 0. To switch it off, write never".into())
        }
        period => Ok(period),
    }
}

fn time_of_day(text: &str) -> Result<Option<Time>, Invalid> {
    if matches!(text, "off" | "never" | "false") {
        return Ok(None);
    }
    let time = Time::strptime("%H:%M", text).or_else(|_| Time::strptime("%H:%M:%S", text));
    time.map(Some).map_err(|_| "expected a time on the 24-hour clock, such as \"02:00\"".into())
}

fn web_address(text: &str) -> Result<url::Url, Invalid> {
    let address = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    address.ok_or("expected an address that starts with https:// or http://".into())
}
