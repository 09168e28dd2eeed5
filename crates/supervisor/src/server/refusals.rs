//! What a server's sandbox has lately refused, and how a failure that follows a refusal says so.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use yard_api::RefusalView;
use yard_config::Entry;
use yard_sandbox::{Invocation, Refusal, guard_hint};
use yard_upstream::{Command, Target};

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
    user: Option<String>,
    /// The entry that the process ran.
    entry: Arc<Entry>,
    at: Timestamp,
    instant: Instant,
}

impl Recorded {
    /// A block in the entry would replace that of its profile, so one more line would not do there.
    fn allowing_line(&self) -> String {
        if self.entry.sandbox.is_some() { self.refusal.allowing_line() } else { "sandbox: guard".into() }
    }
}

impl Server {
    pub fn refusals(&self) -> Vec<RefusalView> {
        let view = |it: &Recorded| RefusalView {
            at: it.at,
            what: self.journal().mask_for(it.user.as_deref(), &it.refusal.to_string()),
            allowed_by: self.journal().mask_for(it.user.as_deref(), &it.allowing_line()),
        };
        let entry = self.entry();
        self.refusals.0.lock().iter().filter(|it| it.entry.sandbox == entry.sandbox).map(view).collect()
    }

    pub(crate) fn record_refusal(&self, process: &Process, refusal: Refusal) {
        let mut kept = self.refusals.0.lock();
        let earlier = kept.iter().position(|it| it.refusal == refusal).and_then(|at| kept.remove(at));
        let news =
            earlier.is_none().then(|| self.mask_for(process, &format!("its sandbox refused {refusal}")));
        kept.push_front(Recorded {
            refusal,
            process: process.id,
            user: process.user_name().map(String::from),
            entry: process.pool.revision.entry.clone(),
            at: Timestamp::now(),
            instant: Instant::now(),
        });
        kept.truncate(MAX_KEPT);
        drop(kept);
        news.into_iter().for_each(|news| self.report_of(process.user_name(), Progress::Problem(news.into())));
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
            let (sandbox, failure, Command { program, args, cwd, env, .. }) =
                (sandbox.clone(), failure.to_owned(), command.clone());
            let find = move |_: &Server| {
                let invocation = Invocation { program, args, cwd, env };
                let named = sandbox.refused_files(&failure, &invocation);
                if named.is_empty() && since.is_none() {
                    sandbox.hidden_arguments(&invocation)
                } else {
                    named
                }
            };
            self.on_disk(find).await.into_iter().for_each(|refusal| self.record_refusal(process, refusal));
        }
        let kept = self.refusals.0.lock();
        let own = kept.iter().filter(|it| it.process == process.id && Some(it.instant) >= since);
        let named = Vec::from_iter(own.take(MAX_NAMED_IN_A_FAILURE));
        let (name, has_block) = (&self.name, sandbox.rules.as_ref().is_some_and(|rules| rules.is_required));
        match &named[..] {
            [] => guard_hint(failure).map(String::from).or_else(|| {
                (has_block && since.is_none()).then(|| {
                    "It has only the files and hosts that its `sandbox` block names, and may need others."
                        .into()
                })
            }),
            // The refusal may have been of another client's call.
            _ if process.has_several_users() => Some(format!(
                "The sandbox of {name} refused a host or a file. `mcpyard sandbox {name}` shows how to allow that."
            )),
            named => {
                let describe =
                    |it: &&Recorded| format!("{} (to allow it, add `{}`)", it.refusal, it.allowing_line());
                let what = self.mask_for(process, &Vec::from_iter(named.iter().map(describe)).join(", and "));
                Some(format!(
                    "The sandbox of {name} refused {what}. `mcpyard sandbox {name}` shows what applies."
                ))
            }
        }
    }

    /// Ends a process whose sandbox has a file or folder that has since been replaced, and says whether it did.
    pub(crate) async fn end_if_files_replaced(self: &Arc<Self>, process: &Arc<Process>) -> bool {
        let own = process.clone();
        let is_replaced =
            self.on_disk(move |_| own.sandbox_files.get() != own.launch().sandbox_files().as_ref()).await;
        if is_replaced {
            self.end_process(process);
        }
        is_replaced
    }
}
