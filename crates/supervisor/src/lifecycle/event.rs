//! The inputs and outputs of a server's state machine.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use yard_auth::{OwnerId, Principal};
use yard_catalog::Catalog;
use yard_config::Entry;
use yard_packages::{Install, Resolve};
use yard_upstream::Cause;

use super::Binding;
use super::lists::Requirement;
use super::sharing::HoldKind;
use crate::launch::Inputs;
use crate::lists::{ListFiles, StoredLists};
use crate::process::Process;
use crate::revision::{Pool, ServerRevision};

pub(crate) enum Event<'a> {
    /// The server file has been applied. `has_new_values` is whether a variable of the entry's changed in `.env`.
    Configure {
        entry: Arc<Entry>,
        is_enabled: bool,
        has_new_values: bool,
        found: FoundInstall,
    },
    Enable(FoundInstall),
    /// Replaces the serving revision. Its processes get `grace` to finish their calls.
    Reopen {
        found: FoundInstall,
        grace: Duration,
    },
    Disable {
        grace: Duration,
    },
    InstallFailed(Failure),
    Installed {
        install: Install,
        requester: Arc<Principal>,
    },
    /// New calls wait, tools stay listed, and processes stop once their calls have ended.
    Hold,
    /// Ends a hold. The install of the revision that was held, if one is given, serves again.
    Resume(Option<&'a ServerRevision>),
    /// Ends a hold in favour of a revision that an upgrade has verified and recorded.
    Promote(Arc<ServerRevision>),
    /// Stops a revision that an upgrade was verifying, unless it has been promoted.
    CloseTrial(Arc<ServerRevision>),

    /// A client's launch has been resolved.
    Bound {
        binding: Binding,
        principal: &'a Principal,
    },
    /// Installs or starts the server, if that is what it takes to meet the requirement.
    Wake {
        binding: Binding,
        principal: &'a Arc<Principal>,
        requirement: Requirement,
    },
    /// The server's files have been read. `stored` is given if they call for other stored lists.
    InputsRead {
        pool: &'a Arc<Pool>,
        inputs: Inputs,
        stored: Option<StoredLists>,
    },
    LastCatalogLoaded(Arc<Catalog>),
    LateToolsSeen(&'a Pool),
    RootsRequested(&'a Arc<Pool>),

    Ready {
        process: &'a Arc<Process>,
        catalog: Catalog,
    },
    Relisted {
        process: &'a Arc<Process>,
        catalog: Catalog,
    },
    /// A lease has been dropped.
    Released {
        process: &'a Arc<Process>,
        owner: OwnerId,
        hold: HoldKind,
    },
    /// A session has ended, or a key has been revoked.
    OwnerLeft(OwnerId),
    /// The owner had state in a process of an earlier hub.
    StateLost(OwnerId),
    /// A call was given up before its answer came.
    CallAbandoned(&'a Arc<Process>),
    /// The process takes no new work, and stops after its calls.
    Retire(&'a Arc<Process>),
    ChildrenScanned {
        process: &'a Arc<Process>,
        has_children: bool,
    },
    /// The scan that [`Job::ConfirmIdle`] asked for is done.
    IdleConfirmed(&'a Arc<Process>),
    /// The process has failed, or is about to be stopped.
    Ended {
        process: &'a Arc<Process>,
        ending: Ending,
    },
    Gone(&'a Arc<Process>),
    Timer,
}

/// The install that was ready on disk during `epoch`.
pub(crate) struct FoundInstall {
    pub epoch: u64,
    pub install: Option<Install>,
}

pub(crate) enum Ending {
    /// The hub stopped it.
    Stopped,
    /// A limit kept it from starting, through no fault of the server.
    Refused(String),
    NeverReady(Failure),
    Crashed(Failure),
}

pub(crate) struct Failure {
    /// Masked, and in words for a client.
    pub cause: Cause,
    pub remedy: Option<Remedy>,
}

/// What a person has to do, where a retry alone would not help.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Remedy {
    Login,
    AllowScripts,
    /// A secret's command failed.
    Unlock,
}

pub(crate) enum Action {
    /// What clients can see or reach has changed.
    RoutesChanged,
    /// The same, within one pool.
    PoolChanged(Arc<Pool>),
    /// Something has changed that only `status` shows.
    StatusChanged,
    TimerChanged,
    Stop(Arc<Process>),
    SaveLists(Arc<Pool>, ListFiles),
    Log(Cause),
    LogFailure(Arc<Process>, Cause),
    Run(Job),
}

/// Work that takes time. The server's driver starts a task for each.
pub(crate) enum Job {
    Start {
        process: Arc<Process>,
        requester: Arc<Principal>,
    },
    Install {
        job: InstallJob,
        requester: Arc<Principal>,
        cancel: CancellationToken,
    },
    /// Lists the server before any request asks for that: for this principal, or else for the hub.
    Prestart(Option<Arc<Principal>>),
    /// Reads the install on disk, and sends [`Event::Reopen`].
    Reopen,
    /// Upgrades to the version that the entry now pins.
    FollowPin,
    /// Looks for children of a process whose idle time is up, as those would be state.
    ConfirmIdle(Arc<Process>),
    /// Finds out whether the process still answers.
    Probe(Arc<Process>),
    /// Follows the files that the entry's `watch` names, for as long as the pool lasts.
    Watch(Arc<Pool>),
}

pub(crate) enum InstallJob {
    Prepare,
    /// Resolves the dependencies of an install that did not come up for another date.
    ResolveAgain {
        failed: Install,
        resolve: Resolve,
    },
}
