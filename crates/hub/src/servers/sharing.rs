//! Which process a client gets, and when a process stops. It does no I/O, and is told the time.

use std::time::Duration;

use tokio::time::Instant;
use yard_wire::{Era, Json};

use crate::client::{Owner, OwnerId};

/// A call often follows a list, so the process that was started to be listed waits a moment for it.
pub(super) const LINGER: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Tenure {
    /// No client has used it.
    Fresh,
    Shared,
    Own(Owner),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hold {
    /// A retired process finishes these before it stops.
    Call,
    /// A subscription or a finished task. It keeps a process from idling only.
    Standing,
}

pub(crate) struct Want<'a> {
    pub owner: &'a Owner,
    /// Whether the process may serve other clients too.
    pub shares: bool,
    /// False where only a process that was started for this client will do.
    pub takes_fresh: bool,
    pub hold: Hold,
    /// `None` takes either.
    pub era: Option<Era>,
    /// `None` where the server is not known to ask for them.
    pub roots: Option<&'a Json>,
}

pub(crate) struct Slot<P> {
    pub process: P,
    pub tenure: Tenure,
    pub era: Era,
    /// The roots that it has been given, or will be when it asks.
    pub roots: Option<Json>,
    /// It takes no new work, and stops after its calls.
    pub is_retired: bool,
    pub has_written: bool,
    pub has_children: bool,
    /// The clients that are to be told when it is gone, and whether each has written.
    pub served: Vec<(Owner, bool)>,
    /// The session that would have launched it by itself, while it is fresh and that session lasts.
    pub listed_for: Option<OwnerId>,
    /// How long it stays while no client has used it.
    pub linger: Duration,
    /// It was started over the limit on processes, so no client may keep it.
    pub is_over_limit: bool,
    holds: Vec<(OwnerId, Hold, usize)>,
    idle_since: Instant,
}

#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub after_reads: Option<Duration>,
    pub after_write: Option<Duration>,
    pub is_stateless: bool,
    /// Whether the oldest process stays for good.
    pub keeps_one: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Busy,
    Kept,
    StopsAt(Instant),
}

impl Fate {
    pub fn is_due(self, now: Instant) -> bool {
        matches!(self, Fate::StopsAt(at) if at <= now)
    }
}

/// What it costs to stop a process for another, least first. Within a kind, the longest idle comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Eviction {
    Leaving,
    Unused(Instant),
    Stateless(Instant),
    ReadOnly(Instant),
}

pub(crate) struct Sharing<P> {
    pub slots: Vec<Slot<P>>,
    patience: Patience,
}

impl<P> Slot<P> {
    pub fn is_owned_by(&self, owner: OwnerId) -> bool {
        matches!(&self.tenure, Tenure::Own(own) if own.id == owner)
    }

    pub fn held(&self, hold: Hold) -> usize {
        self.holds.iter().filter(|held| held.1 == hold).map(|held| held.2).sum()
    }

    pub fn is_free(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn hold(&mut self, owner: OwnerId, hold: Hold) {
        match self.holds.iter_mut().find(|held| (held.0, held.1) == (owner, hold)) {
            Some(held) => held.2 += 1,
            None => self.holds.push((owner, hold, 1)),
        }
    }

    pub fn release(&mut self, owner: OwnerId, hold: Hold, now: Instant) {
        self.holds.retain_mut(|held| {
            held.2 -= usize::from((held.0, held.1) == (owner, hold));
            held.2 > 0
        });
        self.rest(now);
    }

    /// Returns whether that is news: this client's first call, or its first write.
    pub fn note_call(&mut self, owner: &Owner, writes: bool) -> bool {
        self.has_written |= writes;
        match self.served.iter_mut().find(|(served, _)| served.id == owner.id) {
            Some((_, has_written)) => writes && !std::mem::replace(has_written, true),
            None => {
                self.served.push((owner.clone(), writes));
                true
            }
        }
    }

    pub fn holds_state(&self) -> bool {
        self.has_written || self.has_children
    }

    pub fn state_holders(&self) -> impl Iterator<Item = &Owner> {
        self.served
            .iter()
            .filter(|(_, has_written)| *has_written || self.has_children)
            .map(|(owner, _)| owner)
    }

    pub fn idle_since(&self) -> Option<Instant> {
        self.is_free().then_some(self.idle_since)
    }

    /// Returns false if a client has claimed it already.
    pub fn exceed_limit(&mut self) -> bool {
        self.is_over_limit = self.tenure == Tenure::Fresh;
        self.is_over_limit
    }

    /// Puts a hold on it for the client, and returns whether it was fresh.
    pub fn assign(&mut self, want: &Want) -> bool {
        let was_fresh = self.tenure == Tenure::Fresh;
        if was_fresh {
            self.tenure = if want.shares { Tenure::Shared } else { Tenure::Own(want.owner.clone()) };
        }
        if self.roots.is_none() {
            self.roots = want.roots.map(Json::detached);
        }
        self.hold(want.owner.id, want.hold);
        was_fresh
    }

    /// Its idle time begins.
    pub fn rest(&mut self, now: Instant) {
        self.idle_since = now;
    }

    fn speaks(&self, want: &Want) -> bool {
        !self.is_retired && want.era.is_none_or(|era| era == self.era)
    }

    fn is_open_to(&self, want: &Want) -> bool {
        let is_available = match self.tenure {
            Tenure::Fresh => want.takes_fresh && !self.is_over_limit,
            Tenure::Shared => want.shares,
            Tenure::Own(_) => false,
        };
        is_available && self.speaks(want) && self.roots.as_ref().is_none_or(|roots| Some(roots) == want.roots)
    }
}

impl<P: PartialEq> Sharing<P> {
    pub fn new(patience: Patience) -> Self {
        Sharing { slots: Vec::new(), patience }
    }

    pub fn keep_one(&mut self) {
        self.patience.keeps_one = true;
    }

    pub fn keeps_one(&self) -> bool {
        self.patience.keeps_one
    }

    pub fn add(&mut self, process: P, era: Era, now: Instant) {
        self.slots.push(Slot {
            process,
            tenure: Tenure::Fresh,
            era,
            roots: None,
            is_retired: false,
            has_written: false,
            has_children: false,
            served: Vec::new(),
            listed_for: None,
            linger: LINGER,
            is_over_limit: false,
            holds: Vec::new(),
            idle_since: now,
        });
    }

    pub fn remove(&mut self, process: &P) -> Option<Slot<P>> {
        let at = self.slots.iter().position(|slot| slot.process == *process)?;
        Some(self.slots.remove(at))
    }

    pub fn slot(&mut self, process: &P) -> Option<&mut Slot<P>> {
        self.slots.iter_mut().find(|slot| slot.process == *process)
    }

    /// Those that take new work.
    pub fn active(&self) -> impl Iterator<Item = &Slot<P>> + Clone {
        self.slots.iter().filter(|slot| !slot.is_retired)
    }

    /// The client's process. `None` asks for a new one.
    pub fn find(&mut self, want: &Want) -> Option<&mut Slot<P>> {
        // A key may stand for programs of both eras, but a session is one program.
        let fits = |slot: &Slot<P>| slot.speaks(want) || (want.owner.is_session && !slot.is_retired);
        let own = self.slots.iter().position(|slot| slot.is_owned_by(want.owner.id) && fits(slot));
        let open = |tenure: Tenure| {
            self.slots.iter().position(|slot| slot.tenure == tenure && slot.is_open_to(want))
        };
        let at = own.or_else(|| open(Tenure::Shared)).or_else(|| open(Tenure::Fresh))?;
        Some(&mut self.slots[at])
    }

    /// The processes whose lists stand for this client's, best first.
    pub fn seen_by(&self, owner: OwnerId) -> impl Iterator<Item = &Slot<P>> {
        let own = self.active().filter(move |slot| slot.is_owned_by(owner));
        own.chain(self.active().filter(|slot| !matches!(slot.tenure, Tenure::Own(_))))
    }

    pub fn fate_of(&self, process: &P) -> Option<Fate> {
        self.slots.iter().find(|slot| slot.process == *process).map(|slot| self.fate(slot))
    }

    /// `None` where it has to stay.
    pub fn eviction_of(&self, process: &P) -> Option<Eviction> {
        let Some(slot) = self.slots.iter().find(|slot| slot.process == *process) else {
            return Some(Eviction::Leaving);
        };
        let since = slot.idle_since()?;
        match slot.tenure {
            _ if slot.is_retired => Some(Eviction::Leaving),
            _ if self.is_kept(slot) => None,
            Tenure::Fresh => Some(Eviction::Unused(since)),
            _ if self.patience.is_stateless => Some(Eviction::Stateless(since)),
            _ => (!slot.holds_state()).then_some(Eviction::ReadOnly(since)),
        }
    }

    fn is_kept(&self, slot: &Slot<P>) -> bool {
        self.patience.keeps_one
            && !slot.is_over_limit
            && self.active().next().is_some_and(|oldest| oldest.process == slot.process)
    }

    fn fate(&self, slot: &Slot<P>) -> Fate {
        let patience = match slot {
            Slot { is_retired: true, .. } if slot.held(Hold::Call) == 0 => Some(Duration::ZERO),
            _ if !slot.is_free() => return Fate::Busy,
            _ if self.is_kept(slot) => None,
            Slot { tenure: Tenure::Fresh, .. } => Some(slot.linger),
            _ if slot.holds_state() => self.patience.after_write,
            _ => self.patience.after_reads,
        };
        patience.map_or(Fate::Kept, |patience| Fate::StopsAt(slot.idle_since + patience))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const READS: Duration = Duration::from_mins(5);
    const WRITE: Duration = Duration::from_hours(2);

    fn owner(id: OwnerId) -> Owner {
        Owner { id, label: "".into(), is_session: true }
    }

    fn one_process(keeps_one: bool, now: Instant) -> Sharing<u32> {
        let patience =
            Patience { after_reads: Some(READS), after_write: Some(WRITE), is_stateless: false, keeps_one };
        let mut sharing = Sharing::new(patience);
        sharing.add(0, Era::Legacy, now);
        sharing
    }

    fn claim(sharing: &mut Sharing<u32>, id: OwnerId, shares: bool) -> Option<u32> {
        let want =
            Want { owner: &owner(id), shares, takes_fresh: true, hold: Hold::Call, era: None, roots: None };
        let slot = sharing.find(&want)?;
        slot.assign(&want);
        Some(slot.process)
    }

    #[test]
    fn the_first_client_keeps_a_fresh_process_unless_the_server_is_shared() {
        let now = Instant::now();
        for (shares, others) in [(false, None), (true, Some(0))] {
            let mut sharing = one_process(false, now);
            assert_eq!(claim(&mut sharing, 1, shares), Some(0));
            sharing.slots[0].release(1, Hold::Call, now);
            assert_eq!([2, 1].map(|id| claim(&mut sharing, id, shares)), [others, Some(0)]);
        }
    }

    #[test]
    fn a_process_stays_longer_and_makes_way_later_the_more_it_holds() {
        let now = Instant::now();
        let mut sharing = one_process(false, now);
        let outlook = |sharing: &Sharing<u32>| (sharing.fate(&sharing.slots[0]), sharing.eviction_of(&0));
        assert_eq!(outlook(&sharing), (Fate::StopsAt(now + LINGER), Some(Eviction::Unused(now))));
        claim(&mut sharing, 1, false);
        assert_eq!(outlook(&sharing), (Fate::Busy, None));
        let later = now + Duration::from_hours(9);
        sharing.slots[0].release(1, Hold::Call, later);
        assert_eq!(outlook(&sharing), (Fate::StopsAt(later + READS), Some(Eviction::ReadOnly(later))));
        sharing.slots[0].has_children = true;
        assert_eq!(outlook(&sharing), (Fate::StopsAt(later + WRITE), None));
        sharing.slots[0].has_children = false;
        sharing.slots[0].note_call(&owner(1), true);
        assert_eq!(outlook(&sharing), (Fate::StopsAt(later + WRITE), None));
    }

    #[test]
    fn a_retired_process_waits_for_calls_but_not_for_subscriptions() {
        let now = Instant::now();
        let mut sharing = one_process(true, now);
        assert_eq!(sharing.fate(&sharing.slots[0]), Fate::Kept);
        claim(&mut sharing, 1, true);
        sharing.slots[0].hold(1, Hold::Standing);
        sharing.slots[0].is_retired = true;
        assert_eq!((claim(&mut sharing, 1, true), sharing.fate(&sharing.slots[0])), (None, Fate::Busy));
        sharing.slots[0].release(1, Hold::Call, now);
        assert_eq!(sharing.fate(&sharing.slots[0]), Fate::StopsAt(now));
    }
}
