//! What a server's sandbox has lately refused, and how a failure that follows a refusal says so.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use yard_api::RefusalView;
use yard_sandbox::{Refusal, guard_hint};
use yard_upstream::Target;

use crate::process::Process;
use crate::progress::Progress;
use crate::server::Server;

const MAX_KEPT: usize = 50;
const MAX_NAMED_IN_A_FAILURE: usize = 3;

/// Each refusal once, with when and to which process it last happened. The latest is first.
#[derive(Default)]
pub(crate) struct Refusals(Mutex<VecDeque<Recorded>>);

struct Recorded {
    refusal: Refusal,
    process: u64,
    at: Timestamp,
    instant: Instant,
}

impl Server {
    pub fn refusals(&self) -> Vec<RefusalView> {
        let view = |Recorded { refusal, at, .. }: &Recorded| RefusalView {
            at: *at,
            what: self.mask(&refusal.to_string()),
            allowed_by: self.mask(&refusal.allowing_line()),
        };
        self.refusals.0.lock().iter().map(view).collect()
    }

    pub(crate) fn record_refusal(&self, process: &Process, refusal: Refusal) {
        let mut kept = self.refusals.0.lock();
        let earlier = kept.iter().position(|it| it.refusal == refusal).and_then(|at| kept.remove(at));
        let news = earlier.is_none().then(|| format!("its sandbox refused {refusal}"));
        kept.push_front(Recorded {
            refusal,
            process: process.id,
            at: Timestamp::now(),
            instant: Instant::now(),
        });
        kept.truncate(MAX_KEPT);
        drop(kept);
        news.into_iter().for_each(|news| self.report(Progress::Problem(news.into())));
    }

    /// What to add to `failure` if the process's sandbox may have caused it. Only refusals after `since` count.
    pub(crate) async fn blame_sandbox(
        self: &Arc<Self>,
        process: &Process,
        failure: &str,
        since: Option<Instant>,
    ) -> Option<String> {
        let Target::Command(command) = &process.launch().target else { return None };
        let sandbox = command.sandbox.as_ref()?;
        if sandbox.rules.is_some() {
            let (sandbox, cwd, failure) = (sandbox.clone(), command.cwd.clone(), failure.to_owned());
            let files = self.on_disk(move |_| sandbox.refused_files(&failure, &cwd)).await;
            files.into_iter().for_each(|refusal| self.record_refusal(process, refusal));
        }
        let kept = self.refusals.0.lock();
        let own = kept.iter().filter(|it| it.process == process.id && Some(it.instant) >= since);
        let named = Vec::from_iter(own.take(MAX_NAMED_IN_A_FAILURE).map(|it| it.refusal.to_string()));
        let what = match &named[..] {
            [] => return guard_hint(failure).map(String::from),
            // The refusal may have been of another client's call.
            _ if process.has_several_users() => "a host or a file".into(),
            named => self.mask(&named.join(", and ")),
        };
        Some(format!(
            "The sandbox of {0} refused {what}. `mcpyard sandbox {0}` shows how to allow that.",
            self.name
        ))
    }
}
