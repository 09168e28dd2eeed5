//! Which process a client gets, and when a process stops. It does no I/O, and is told the time.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::Instant;
use yard_auth::{Owner, OwnerId};
use yard_wire::{Era, Json};

use crate::launch::{Inputs, Settings};

/// A call often follows a list, so the process that was started to be listed waits a moment for it.
pub(super) const UNUSED_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ownership {
    /// No client has used it.
    Unused,
    Shared,
    Exclusive(Owner),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HoldKind {
    /// A retired process finishes these before it stops.
    Call,
    /// A subscription or a finished task. It keeps a process from idling only.
    Standing,
}

pub(crate) struct Claim<'a> {
    pub owner: &'a Owner,
    /// Whether the process may serve other clients too.
    pub shares: bool,
    /// Whether it must not share a process that is working for another client.
    pub takes_turns: bool,
    /// False where only a process that was started for this client will do.
    pub takes_unused: bool,
    pub hold: HoldKind,
    /// `None` takes either.
    pub era: Option<Era>,
    /// `None` where the server is not known to ask for them.
    pub roots: Option<&'a Json>,
}

pub(crate) struct Slot<P> {
    pub process: P,
    pub ownership: Ownership,
    pub era: Era,
    /// The roots that it has been given, or will be when it asks.
    pub roots: Option<Json>,
    /// How many changes of roots its client had announced at its last call.
    pub roots_changes: Option<u64>,
    /// The clients whose last claim with roots went to it.
    claimants: Vec<OwnerId>,
    /// The client that gave up a call, on which the process may still be working.
    abandoned_by: Option<OwnerId>,
    /// It takes no new work, and stops after its calls.
    pub is_retired: bool,
    pub has_written: bool,
    pub has_children: bool,
    /// The clients that are to be told when it is gone, and whether each has written.
    pub served: Vec<(Owner, bool)>,
    /// The session that would have launched it by itself, while it is unused and that session lasts.
    pub listed_for: Option<OwnerId>,
    /// How long it stays while no client has used it.
    pub unused_timeout: Duration,
    /// It was started over the limit on processes, so no client may keep it.
    pub is_over_limit: bool,
    /// When it is stopped even if it has calls open.
    pub deadline: Option<Instant>,
    /// Its server was disabled or removed, so no later process may start until it has saved its files and exited.
    pub blocks_successors: bool,
    /// The server's files as they were at its start.
    pub inputs: Inputs,
    /// The folder whose browser profile it uses.
    pub browser_profile: Option<PathBuf>,
    /// It was last seen idle with no browser running.
    pub has_closed_browser: bool,
    holds: Vec<(OwnerId, HoldKind, usize)>,
    idle_since: Instant,
}

#[derive(Clone, Copy)]
pub(crate) struct IdleTimeouts {
    pub after_reads: Option<Duration>,
    pub after_write: Option<Duration>,
    pub is_stateless: bool,
    /// Whether the oldest process stays for good.
    pub keeps_one: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IdleState {
    Busy,
    /// It never stops for idleness.
    Pinned,
    StopsAt(Instant),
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
    timeouts: IdleTimeouts,
}

impl<P> Slot<P> {
    pub fn is_owned_by(&self, owner: OwnerId) -> bool {
        matches!(&self.ownership, Ownership::Exclusive(own) if own.id == owner)
    }

    pub fn held(&self, hold: HoldKind) -> usize {
        self.holds.iter().filter(|held| held.1 == hold).map(|held| held.2).sum()
    }

    pub fn is_free(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn hold(&mut self, owner: OwnerId, hold: HoldKind) {
        match self.holds.iter_mut().find(|held| (held.0, held.1) == (owner, hold)) {
            Some(held) => held.2 += 1,
            None => self.holds.push((owner, hold, 1)),
        }
    }

    pub fn release(&mut self, owner: OwnerId, hold: HoldKind, now: Instant) {
        self.holds.retain_mut(|held| {
            held.2 -= usize::from((held.0, held.1) == (owner, hold));
            held.2 > 0
        });
        self.reset_idle_time(now);
    }

    /// Returns true for this client's first call, and for its first write.
    pub fn record_call(&mut self, owner: &Owner, writes: bool) -> bool {
        self.has_written |= writes;
        match self.served.iter_mut().find(|(served, _)| served.id == owner.id) {
            Some((_, has_written)) => writes && !std::mem::replace(has_written, true),
            None => {
                self.served.push((owner.clone(), writes));
                true
            }
        }
    }

    /// Whether it is worth scanning for its children, which count as state or are its browser.
    pub fn is_affected_by_children(&self, settings: &Settings) -> bool {
        let could_gain_state = !(self.has_written || settings.is_stateless);
        self.ownership != Ownership::Unused && (could_gain_state || settings.isolation_flag.is_some())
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
        self.is_over_limit = self.ownership == Ownership::Unused;
        self.is_over_limit
    }

    /// Puts a hold on it for the client, and returns whether it was unused.
    pub fn assign(&mut self, claim: &Claim) -> bool {
        let was_unused = self.ownership == Ownership::Unused;
        if was_unused {
            self.ownership =
                if claim.shares { Ownership::Shared } else { Ownership::Exclusive(claim.owner.clone()) };
        }
        if self.roots.is_none() {
            self.roots = claim.roots.map(Json::detached);
        }
        self.hold(claim.owner.id, claim.hold);
        was_unused
    }

    pub fn reset_idle_time(&mut self, now: Instant) {
        self.idle_since = now;
    }

    fn speaks(&self, claim: &Claim) -> bool {
        !self.is_retired && claim.era.is_none_or(|era| era == self.era)
    }

    fn callers(&self) -> impl Iterator<Item = OwnerId> {
        self.holds.iter().filter(|held| held.1 == HoldKind::Call).map(|held| held.0)
    }

    fn works_for_other_than(&self, owner: OwnerId) -> bool {
        self.callers().chain(self.abandoned_by).any(|caller| caller != owner)
    }

    /// Call it while the abandoned call still has its hold.
    pub fn note_abandoned_call(&mut self) {
        let caller = self.callers().next();
        self.abandoned_by = caller;
    }

    fn is_open_to(&self, claim: &Claim) -> bool {
        let is_available = match self.ownership {
            Ownership::Unused => claim.takes_unused && !self.is_over_limit,
            Ownership::Shared => {
                claim.shares && !(claim.takes_turns && self.works_for_other_than(claim.owner.id))
            }
            Ownership::Exclusive(_) => false,
        };
        let fits_roots = match &self.roots {
            Some(roots) => Some(roots) == claim.roots,
            // Another client's open call may be about to give it that client's roots.
            None => claim.roots.is_none() || self.holds.iter().all(|held| held.0 == claim.owner.id),
        };
        is_available && self.speaks(claim) && fits_roots
    }

    /// Returns the roots to answer its `roots/list` with. It gets none while it works for several clients whose
    /// roots were never compared.
    pub fn settle_roots(&mut self, offered: &Json) -> Json {
        let has_one_holder = self.holds.iter().all(|held| held.0 == self.holds[0].0);
        self.roots.get_or_insert_with(|| if has_one_holder { offered.detached() } else { Json::NULL }).clone()
    }
}

impl<P: PartialEq> Sharing<P> {
    pub fn new(timeouts: IdleTimeouts) -> Self {
        Sharing { slots: Vec::new(), timeouts }
    }

    pub fn keep_one(&mut self) {
        self.timeouts.keeps_one = true;
    }

    pub fn keeps_one(&self) -> bool {
        self.timeouts.keeps_one
    }

    pub fn add(&mut self, process: P, era: Era, now: Instant) -> &mut Slot<P> {
        self.slots.push_mut(Slot {
            process,
            ownership: Ownership::Unused,
            era,
            roots: None,
            roots_changes: None,
            claimants: Vec::new(),
            abandoned_by: None,
            is_retired: false,
            has_written: false,
            has_children: false,
            served: Vec::new(),
            listed_for: None,
            unused_timeout: UNUSED_TIMEOUT,
            is_over_limit: false,
            deadline: None,
            blocks_successors: false,
            inputs: Inputs::default(),
            browser_profile: None,
            has_closed_browser: false,
            holds: Vec::new(),
            idle_since: now,
        })
    }

    pub fn remove(&mut self, process: &P) -> Option<Slot<P>> {
        let at = self.slots.iter().position(|slot| slot.process == *process)?;
        Some(self.slots.remove(at))
    }

    /// Those that take new work.
    pub fn active(&self) -> impl Iterator<Item = &Slot<P>> + Clone {
        self.slots.iter().filter(|slot| !slot.is_retired)
    }

    /// The client's process. `None` asks for a new one.
    pub fn find(&mut self, claim: &Claim) -> Option<&mut Slot<P>> {
        // A key may stand for programs of both eras, but a session is one program.
        let fits = |slot: &Slot<P>| slot.speaks(claim) || (claim.owner.is_session && !slot.is_retired);
        let own = self.slots.iter().position(|slot| slot.is_owned_by(claim.owner.id) && fits(slot));
        let open = |ownership: Ownership| {
            self.slots.iter().position(|slot| slot.ownership == ownership && slot.is_open_to(claim))
        };
        let at = own.or_else(|| open(Ownership::Shared)).or_else(|| open(Ownership::Unused))?;
        Some(&mut self.slots[at])
    }

    /// The processes whose lists stand for this client's, best first.
    pub fn seen_by(&self, owner: OwnerId) -> impl Iterator<Item = &Slot<P>> {
        let own = self.active().filter(move |slot| slot.is_owned_by(owner));
        own.chain(self.active().filter(move |slot| self.is_common_to(slot, owner)))
    }

    /// A stateless server has a process for each set of roots, whose lists and resources may name them.
    pub fn is_common_to(&self, slot: &Slot<P>, owner: OwnerId) -> bool {
        let has_roots = self.timeouts.is_stateless && slot.roots.as_ref().is_some_and(|it| !it.is_null());
        !matches!(slot.ownership, Ownership::Exclusive(_)) && (!has_roots || slot.claimants.contains(&owner))
    }

    /// Notes which process has the owner's roots now, if any. Returns whether that is another than before.
    pub fn move_claimant(&mut self, owner: OwnerId, process: Option<&P>) -> bool {
        let mut has_moved = false;
        for slot in &mut self.slots {
            match (Some(&slot.process) == process, slot.claimants.contains(&owner)) {
                (true, false) => slot.claimants.push(owner),
                (false, true) => slot.claimants.retain(|other| *other != owner),
                _ => continue,
            }
            has_moved = true;
        }
        has_moved
    }

    /// `None` where it has to stay.
    pub fn eviction_of(&self, process: &P) -> Option<Eviction> {
        let Some(slot) = self.slots.iter().find(|slot| slot.process == *process) else {
            return Some(Eviction::Leaving);
        };
        let since = slot.idle_since()?;
        match slot.ownership {
            _ if slot.is_retired => Some(Eviction::Leaving),
            _ if self.is_kept(slot) => None,
            Ownership::Unused => Some(Eviction::Unused(since)),
            _ if self.timeouts.is_stateless => Some(Eviction::Stateless(since)),
            _ => (!slot.holds_state()).then_some(Eviction::ReadOnly(since)),
        }
    }

    fn is_kept(&self, slot: &Slot<P>) -> bool {
        self.timeouts.keeps_one
            && !slot.is_over_limit
            && self.active().next().is_some_and(|oldest| oldest.process == slot.process)
    }

    pub fn idle_state(&self, slot: &Slot<P>) -> IdleState {
        let timeouts = match slot {
            Slot { is_retired: true, .. } if slot.held(HoldKind::Call) == 0 => Some(Duration::ZERO),
            _ if !slot.is_free() => return IdleState::Busy,
            _ if self.is_kept(slot) => None,
            Slot { ownership: Ownership::Unused, .. } => Some(slot.unused_timeout),
            _ if slot.holds_state() => self.timeouts.after_write,
            _ => self.timeouts.after_reads,
        };
        timeouts.map_or(IdleState::Pinned, |timeouts| IdleState::StopsAt(slot.idle_since + timeouts))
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
        let timeouts = IdleTimeouts {
            after_reads: Some(READS),
            after_write: Some(WRITE),
            is_stateless: false,
            keeps_one,
        };
        let mut sharing = Sharing::new(timeouts);
        sharing.add(0, Era::PREFERRED, now);
        sharing
    }

    fn claim(sharing: &mut Sharing<u32>, id: OwnerId, shares: bool) -> Option<u32> {
        let claim = Claim {
            owner: &owner(id),
            shares,
            takes_turns: false,
            takes_unused: true,
            hold: HoldKind::Call,
            era: None,
            roots: None,
        };
        let slot = sharing.find(&claim)?;
        slot.assign(&claim);
        Some(slot.process)
    }

    #[test]
    fn the_first_client_keeps_a_fresh_process_unless_the_server_is_shared() {
        let now = Instant::now();
        for (shares, others) in [(false, None), (true, Some(0))] {
            let mut sharing = one_process(false, now);
            assert_eq!(claim(&mut sharing, 1, shares), Some(0));
            sharing.slots[0].release(1, HoldKind::Call, now);
            assert_eq!([2, 1].map(|id| claim(&mut sharing, id, shares)), [others, Some(0)]);
        }
    }

    #[test]
    fn clients_that_take_turns_share_only_a_process_that_is_free() {
        let (now, owners) = (Instant::now(), [owner(1), owner(2)]);
        let claim = |at: usize| Claim {
            owner: &owners[at],
            shares: true,
            takes_turns: true,
            takes_unused: true,
            hold: HoldKind::Call,
            era: None,
            roots: None,
        };
        let open_to = |sharing: &mut Sharing<u32>| [0, 1].map(|at| sharing.find(&claim(at)).is_some());
        let mut sharing = one_process(false, now);
        sharing.slots[0].assign(&claim(0));
        assert_eq!(open_to(&mut sharing), [true, false]);
        sharing.slots[0].release(1, HoldKind::Call, now);
        assert_eq!(open_to(&mut sharing), [true, true]);

        sharing.slots[0].assign(&claim(1));
        sharing.slots[0].note_abandoned_call();
        sharing.slots[0].release(2, HoldKind::Call, now);
        assert_eq!(open_to(&mut sharing), [false, true]);
    }

    #[test]
    fn a_process_stays_longer_and_makes_way_later_the_more_it_holds() {
        let now = Instant::now();
        let mut sharing = one_process(false, now);
        let outlook =
            |sharing: &Sharing<u32>| (sharing.idle_state(&sharing.slots[0]), sharing.eviction_of(&0));
        assert_eq!(
            outlook(&sharing),
            (IdleState::StopsAt(now + UNUSED_TIMEOUT), Some(Eviction::Unused(now)))
        );
        claim(&mut sharing, 1, false);
        assert_eq!(outlook(&sharing), (IdleState::Busy, None));
        let later = now + Duration::from_hours(9);
        sharing.slots[0].release(1, HoldKind::Call, later);
        assert_eq!(outlook(&sharing), (IdleState::StopsAt(later + READS), Some(Eviction::ReadOnly(later))));
        sharing.slots[0].has_children = true;
        assert_eq!(outlook(&sharing), (IdleState::StopsAt(later + WRITE), None));
        sharing.slots[0].has_children = false;
        sharing.slots[0].record_call(&owner(1), true);
        assert_eq!(outlook(&sharing), (IdleState::StopsAt(later + WRITE), None));
    }

    #[test]
    fn a_retired_process_waits_for_calls_but_not_for_subscriptions() {
        let now = Instant::now();
        let mut sharing = one_process(true, now);
        assert_eq!(sharing.idle_state(&sharing.slots[0]), IdleState::Pinned);
        claim(&mut sharing, 1, true);
        sharing.slots[0].hold(1, HoldKind::Standing);
        sharing.slots[0].is_retired = true;
        assert_eq!(
            (claim(&mut sharing, 1, true), sharing.idle_state(&sharing.slots[0])),
            (None, IdleState::Busy)
        );
        sharing.slots[0].release(1, HoldKind::Call, now);
        assert_eq!(sharing.idle_state(&sharing.slots[0]), IdleState::StopsAt(now));
    }

    #[test]
    fn a_shared_process_never_mixes_two_clients_roots() {
        let timeouts =
            IdleTimeouts { after_reads: None, after_write: None, is_stateless: true, keeps_one: false };
        let (mut sharing, roots) = (Sharing::new(timeouts), [Json::from("shop"), Json::from("blog")]);
        let owners = [1, 2].map(|id| Owner { id, label: "".into(), is_session: true });
        let claim = |at: usize, has_roots: bool| Claim {
            owner: &owners[at],
            shares: true,
            takes_turns: false,
            takes_unused: true,
            hold: HoldKind::Call,
            era: None,
            roots: has_roots.then_some(&roots[at]),
        };
        sharing.add("first", Era::PREFERRED, Instant::now()).assign(&claim(0, false));
        assert!(sharing.find(&claim(1, true)).is_none(), "its roots are still to come");
        assert_eq!(sharing.slots[0].settle_roots(&roots[0]), roots[0]);
        sharing.move_claimant(1, Some(&"first"));
        assert_eq!([1, 2].map(|owner| sharing.seen_by(owner).count()), [1, 0]);

        let second = sharing.add("second", Era::PREFERRED, Instant::now());
        (0..2).for_each(|at| _ = second.assign(&claim(at, false)));
        assert_eq!(second.settle_roots(&roots[0]), Json::NULL);
        assert!(sharing.move_claimant(1, Some(&"second")));
        assert_eq!(Vec::from_iter(sharing.seen_by(1).map(|slot| slot.process)), ["second"]);
    }
}
