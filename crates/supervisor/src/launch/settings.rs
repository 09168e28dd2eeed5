//! An entry's settings with their defaults.

use std::time::Duration;

use yard_auth::{Owner, Principal};
use yard_config::{Entry, Period, Share};

use super::presets::Preset;

#[derive(Clone, Debug)]
pub struct Settings {
    pub share: Share,
    pub is_stateless: bool,
    /// Each call counts as a write.
    pub keeps_state: bool,
    /// A restart loses nothing, so a write does not delay an update or a takeover by `serve`.
    pub keeps_state_on_disk: bool,
    /// It gets the hub's PATH, as one process has to serve clients whose PATHs differ.
    pub has_hubs_environment: bool,
    pub ends_detached_children: bool,
    /// For a process whose folder's browser profile is in use by another.
    pub isolation_flag: Option<&'static str>,
    pub concurrency: Option<usize>,
    pub start_timeout: Duration,
    pub call_timeout: Option<Duration>,
    pub idle_after_reads: Option<Duration>,
    pub idle_after_write: Option<Duration>,
    /// Which built-in settings apply, for `status`.
    pub note: Option<String>,
}

impl Settings {
    pub fn of(entry: &Entry) -> Settings {
        let (preset, is_stateless) = (Preset::of(entry), entry.stateless == Some(true));
        let preset_share = preset.share.filter(|_| entry.share.is_none());
        let concurrency = preset.concurrency.filter(|_| entry.concurrency.is_none());
        let keeps_state = preset.keeps_state && !is_stateless;
        let applied = [
            preset_share.map(|share| format!("share: {share:?}").to_lowercase()),
            concurrency.map(|limit| format!("concurrency: {limit}")),
            keeps_state.then(|| "each call counts as a write".into()),
            preset.isolation_flag.map(|flag| format!("{flag} for a second session in a folder")),
        ];
        let applied = applied.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let period = |given: Option<Period>, usual| given.map_or(Some(usual), Period::duration);
        let share = entry.share.or(preset_share).unwrap_or(Share::Auto);
        Settings {
            share,
            is_stateless,
            keeps_state,
            keeps_state_on_disk: preset.keeps_state_on_disk,
            has_hubs_environment: share == Share::All || !entry.lazy,
            ends_detached_children: preset.starts_browser,
            isolation_flag: preset.isolation_flag,
            concurrency: entry.concurrency.map(usize::from).or(concurrency),
            start_timeout: entry.start_timeout.unwrap_or(Entry::DEFAULT_START_TIMEOUT),
            call_timeout: period(entry.call_timeout, Entry::DEFAULT_CALL_TIMEOUT),
            idle_after_reads: period(entry.idle_timeout, Duration::from_mins(5)),
            idle_after_write: period(entry.idle_timeout, Duration::from_hours(2)),
            note: (!applied.is_empty())
                .then(|| format!("built-in settings ({applied}), as {}", preset.reason)),
        }
    }

    /// Whether clients with identical launches use one process.
    pub fn is_shared(&self) -> bool {
        self.share == Share::All || (self.share == Share::Auto && self.is_stateless)
    }

    pub fn owner<'a>(&self, principal: &'a Principal) -> &'a Owner {
        if self.share == Share::Session { &principal.session } else { &principal.owner }
    }
}
