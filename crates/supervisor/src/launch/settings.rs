//! An entry's settings, with the defaults and what its package's profile adds.

use std::sync::LazyLock;
use std::time::Duration;

use yard_auth::{Owner, Principal};
use yard_catalog::Item;
use yard_config::{Entry, Globs, Period, Share, Source};
use yard_packages::Install;
use yard_profiles::{Profile, profile_of};

use super::Confinement;

static NO_PROFILE: LazyLock<Profile> = LazyLock::new(Profile::default);

#[derive(Clone, Debug)]
pub struct Settings {
    pub share: Share,
    pub is_stateless: bool,
    pub may_keep_files: bool,
    /// One launch serves all users of a team.
    pub is_shared_by_users: bool,
    /// One call holds up all others, so clients share a process only in turns.
    pub takes_turns: bool,
    /// Each call counts as a write.
    pub keeps_state: bool,
    /// A restart loses nothing, so a write does not delay an update or a takeover by `serve`.
    pub keeps_state_on_disk: bool,
    /// The same, checked on its version, so a write does not keep its process longer either.
    pub ignores_writes: bool,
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
    /// It runs in its work folder, so that sessions in different folders can share it.
    pub ignores_folder: bool,
    /// It gets the hub's PATH, for the same reason.
    pub ignores_path: bool,
    /// One stored list answers, whatever the launch's values and folder.
    pub has_same_lists: bool,
    pub confinement: Confinement,
    read_only_by_profile: Globs,
    /// What its profile contributes, for `status`.
    pub notes: Vec<String>,
}

impl Settings {
    /// Without an install, only the profile's protections apply.
    pub fn of(entry: &Entry, install: Option<&Install>) -> Settings {
        let profile = profile_of(entry).unwrap_or(&NO_PROFILE);
        let verdict = install.map(|install| profile.check_claims(entry, &install.version));
        let claims = if verdict == Some(Ok(())) { profile } else { &NO_PROFILE };
        let is_stateless =
            entry.stateless.unwrap_or(claims.stateless && !(entry.roots && profile.keeps_roots));
        let share = entry.share.or(profile.share).unwrap_or(Share::Auto);
        let is_shared = is_shared(share, is_stateless);
        // Only the operator may put users into the same folders. A profile's word is about one person's sessions.
        let reaches_folders =
            claims.uses_folder != Some(false) || entry.variables().any(|name| name == "HOME");
        let may_keep_files = !entry.stateless.unwrap_or(is_stateless && !reaches_folders);
        let is_shared_by_users =
            matches!(entry.source, Source::Remote(_)) || entry.share == Some(Share::All) || !may_keep_files;
        let period = |given: Option<Period>, usual| given.map_or(Some(usual), Period::duration);
        let mut settings = Settings {
            share,
            is_stateless,
            may_keep_files,
            is_shared_by_users: is_shared_by_users && !entry.takes_user_credentials(),
            takes_turns: profile.blocks && is_stateless && share == Share::Auto,
            keeps_state: profile.keeps_state && !is_stateless,
            keeps_state_on_disk: profile.state_on_disk,
            ignores_writes: claims.state_on_disk,
            has_hubs_environment: share == Share::All || !entry.lazy,
            ends_detached_children: profile.browser.as_ref().is_some_and(|browser| browser.hold_for(entry)),
            isolation_flag: profile.isolation.as_ref().and_then(|isolation| isolation.flag_for(entry)),
            concurrency: entry.concurrency.or(profile.concurrency).map(usize::from),
            start_timeout: entry.start_timeout.unwrap_or(Entry::DEFAULT_START_TIMEOUT),
            call_timeout: period(entry.call_timeout, Entry::DEFAULT_CALL_TIMEOUT),
            idle_after_reads: period(entry.idle_timeout, Duration::from_mins(5)),
            idle_after_write: period(entry.idle_timeout, Duration::from_hours(2)),
            ignores_folder: is_shared && claims.uses_folder == Some(false),
            ignores_path: is_shared && claims.runs_programs == Some(false),
            has_same_lists: claims.same_lists,
            read_only_by_profile: Globs::new(&claims.read_only)
                .expect("a test compiles every profile's globs"),
            confinement: Confinement::of(entry, profile, install),
            notes: Vec::new(),
        };
        settings.notes.extend(settings.describe(entry, profile));
        if let Some(Err(cause)) = verdict.filter(|_| profile.has_claims()) {
            settings.notes.push(format!("its profile saves no process or start, as {cause}"));
        }
        settings
    }

    /// The settings that come from the profile, and not from the entry.
    fn describe(&self, entry: &Entry, profile: &Profile) -> Option<String> {
        let read_only = self.read_only_by_profile.as_written();
        let applied = [
            (self.is_stateless && entry.stateless.is_none()).then(|| "stateless".into()),
            self.takes_turns.then(|| "a further process while one is busy".into()),
            self.ignores_folder.then(|| "shared across folders".into()),
            self.ignores_path.then(|| "the hub's PATH".into()),
            self.has_same_lists.then(|| "one stored list for all clients".into()),
            (!read_only.is_empty() && entry.read_only_tools.as_written().is_empty())
                .then(|| format!("read-only tools: {}", read_only.join(" "))),
            profile.share.filter(|_| entry.share.is_none()).map(|it| format!("share: {it:?}").to_lowercase()),
            profile
                .concurrency
                .filter(|_| entry.concurrency.is_none())
                .map(|it| format!("concurrency: {it}")),
            self.ignores_writes.then(|| "a restart loses nothing".into()),
            self.keeps_state.then(|| "each call counts as a write".into()),
            self.isolation_flag.map(|flag| format!("{flag} for a second session in a folder")),
        ];
        let applied = Vec::from_iter(applied.into_iter().flatten()).join(", ");
        let reason = profile.reason.as_ref().map(|reason| format!(", as {reason}")).unwrap_or_default();
        (!applied.is_empty()).then(|| format!("from its profile ({applied}){reason}"))
    }

    /// `entry` is the current one, since a change of its `tools` replaces no process.
    pub fn is_read_only(&self, entry: &Entry, tool: &Item) -> bool {
        let own = Some(&entry.read_only_tools).filter(|globs| !globs.as_written().is_empty());
        tool.is_read_only || own.unwrap_or(&self.read_only_by_profile).matches(&tool.name)
    }

    /// Whether clients with identical launches use one process.
    pub fn is_shared(&self) -> bool {
        is_shared(self.share, self.is_stateless)
    }

    pub fn owner<'a>(&self, principal: &'a Principal) -> &'a Owner {
        if self.share == Share::Session { &principal.session } else { &principal.owner }
    }
}

fn is_shared(share: Share, is_stateless: bool) -> bool {
    share == Share::All || (share == Share::Auto && is_stateless)
}
