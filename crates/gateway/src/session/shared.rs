//! What all sessions of a hub have in common.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use yard_auth::{Policy, Principal};
use yard_catalog::RouteTables;
use yard_journal::Journal;
use yard_store::{TokenSigner, WriteBehind};
use yard_supervisor::Supervisor;
use yard_wire::{Json, Object};

use super::link_origins::LinkOrigins;
use super::prefs::SessionPrefs;

pub(crate) struct SharedState {
    pub supervisor: Arc<Supervisor>,
    pub journal: Arc<Journal>,
    pub signer: Arc<TokenSigner>,
    /// How long a person has to answer a server's request for input.
    pub input_timeout: Duration,
    /// Where the hub listens on HTTP.
    pub url: OnceLock<String>,
    pub tables: RouteTables,
    pub origins: WriteBehind<LinkOrigins>,
    pub prefs: WriteBehind<SessionPrefs>,
    /// By their numbers.
    pub sessions: Mutex<BTreeMap<u64, SessionInfo>>,
}

#[derive(Clone)]
pub struct SessionInfo {
    pub principal: Arc<Principal>,
    pub since: Timestamp,
}

/// Takes a line of text for each step of work that takes a while.
pub type OnStep = Arc<dyn Fn(&str) + Send + Sync>;

/// The `yard-*` tools of administrators, which a layer above this one provides.
pub trait AdminTools: Send + Sync {
    /// Each tool's name, with its definition as `tools/list` has it.
    fn definitions(&self) -> &'static [(&'static str, Json)];

    /// Returns the result of the call.
    fn call(
        self: Arc<Self>,
        tool: &'static str,
        arguments: Json,
        principal: Arc<Principal>,
        policy: Policy,
        on_step: OnStep,
    ) -> BoxFuture<'static, Object>;
}
