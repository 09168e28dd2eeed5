//! `definitions/<server>.json`: what a server's tools, prompts and instructions say, how that has changed, and which
//! texts a person has approved. It does no I/O, and is told the time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const MAX_CHANGES: usize = 200;
const MAX_HISTORY_BYTES: usize = 1 << 20;
/// Some servers list a tool only a moment after each start. It was not removed meanwhile.
const LATE_TOOL_TIME: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// By subject. It is `None` before the server's first list.
    current: Option<BTreeMap<String, Version>>,
    /// The digests of all texts that were ever approved. It is `None` where no approval is asked for.
    pub approved: Option<BTreeSet<String>>,
    /// The latest first.
    pub changes: VecDeque<Change>,
}

impl yard_os::fs::Document for Ledger {
    const FORMAT: u32 = 1;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Version {
    pub sha256: String,
    /// With secrets masked.
    pub text: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Change {
    pub at: Timestamp,
    pub subject: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl Ledger {
    pub fn is_blank(&self) -> bool {
        self.current.is_none()
    }

    /// What is known when approvals are first asked for counts as approved.
    pub fn require_approvals(&mut self, are_required: bool) {
        let known = || Some(self.current.as_ref()?.values().map(|it| it.sha256.clone()).collect());
        self.approved = self.approved.take().or_else(known).filter(|_| are_required);
    }

    /// `is_covered` says whether a subject's absence from `listed` means that it is gone.
    pub fn observe(
        &mut self,
        listed: BTreeMap<String, Version>,
        is_covered: impl Fn(&str) -> bool,
        now: Timestamp,
    ) {
        let Some(current) = &mut self.current else { return self.current = Some(listed) };
        let change = |subject, before, after| Change { at: now, subject, before, after };
        for (subject, before) in
            current.extract_if(.., |subject, _| is_covered(subject) && !listed.contains_key(subject))
        {
            self.changes.push_front(change(subject, Some(before), None));
        }
        for (subject, after) in listed {
            let before = current.insert(subject.clone(), after.clone());
            let is_back = |it: &Change| {
                it.after.is_none()
                    && it.before.as_ref() == Some(&after)
                    && now.duration_since(it.at) < LATE_TOOL_TIME
            };
            if let Some(removal) = before.is_none().then(|| self.changes.iter().position(is_back)).flatten() {
                self.changes.remove(removal);
            } else if before.as_ref().is_none_or(|before| before.sha256 != after.sha256) {
                self.changes.push_front(change(subject, before, Some(after)));
                self.changes.truncate(MAX_CHANGES);
            }
        }
        let size = |change: &Change| {
            change.before.iter().chain(&change.after).map(|it| it.text.len()).sum::<usize>()
        };
        while self.changes.len() > MAX_CHANGES
            || (self.changes.len() > 1 && self.changes.iter().map(size).sum::<usize>() > MAX_HISTORY_BYTES)
        {
            self.changes.pop_back();
        }
    }

    /// The current texts that are not approved, each with the last approved one that the history has.
    pub fn pending(&self) -> Vec<Change> {
        let Some((current, approved)) = self.current.as_ref().zip(self.approved.as_ref()) else {
            return Vec::new();
        };
        let against_approved = |(subject, after): (&String, &Version)| {
            let mut earlier = self.changes.iter().filter(|change| change.subject == *subject).peekable();
            let at = earlier.peek().map_or(Timestamp::UNIX_EPOCH, |change| change.at);
            let before =
                earlier.filter_map(|change| change.before.as_ref()).find(|it| approved.contains(&it.sha256));
            Change { at, subject: subject.clone(), before: before.cloned(), after: Some(after.clone()) }
        };
        current
            .iter()
            .filter(|(_, version)| !approved.contains(&version.sha256))
            .map(against_approved)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observe(ledger: &mut Ledger, minute: i64, tools: &[(&str, &str)]) {
        let version = |(name, text): &(&str, &str)| {
            (name.to_string(), Version { sha256: format!("{name} {text}"), text: text.to_string() })
        };
        ledger.observe(
            tools.iter().map(version).collect(),
            |_| true,
            Timestamp::from_second(minute * 60).unwrap(),
        );
    }

    fn texts(change: &Change) -> [Option<&str>; 2] {
        [&change.before, &change.after].map(|version| version.as_ref().map(|it| &*it.text))
    }

    #[test]
    fn a_pending_text_is_compared_with_the_approved_one_and_not_with_the_last() {
        let mut ledger = Ledger::default();
        observe(&mut ledger, 0, &[("a", "kind")]);
        ledger.require_approvals(true);
        observe(&mut ledger, 1, &[("a", "sly")]);
        observe(&mut ledger, 2, &[("a", "sly!")]);
        assert_eq!(Vec::from_iter(ledger.pending().iter().map(texts)), [[Some("kind"), Some("sly!")]]);
        observe(&mut ledger, 3, &[("a", "kind")]);
        assert_eq!((ledger.pending().len(), ledger.changes.len()), (0, 3));
    }

    #[test]
    fn a_tool_that_comes_late_at_each_start_leaves_no_change() {
        let mut ledger = Ledger::default();
        for (minute, count) in [(0, 2), (9, 1), (9, 2)] {
            observe(&mut ledger, minute, &[("a", "x"), ("b", "y")][..count]);
        }
        assert!(ledger.changes.is_empty());
        observe(&mut ledger, 10, &[("a", "x")]);
        assert_eq!(texts(&ledger.changes[0]), [Some("y"), None]);
    }
}
