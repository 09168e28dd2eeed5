//! The steps of a day, which are the same for both sides, and the rows that they fill.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use super::mixes::Call;
use super::project::Worktree;
use super::side::{Lists, Memory, Session, Side};
use crate::report::Target::{AtMost, TimesLess};
use crate::report::{MCPYARD, Table};
use crate::scenarios::{SETTLE_TIME, millis};

pub const DIRECT: &str = "direct";
/// The hub keeps a process that it only listed for five seconds, and Node shrinks its heap after eight.
const AFTER_LISTING: Duration = Duration::from_secs(10);
const NEW_WORKTREES: usize = 3;

/// One mix's results.
pub struct Record {
    pub sessions: &'static [[Call; 3]],
    /// What the servers list when they are launched directly.
    pub lists: Lists,
    pub summary: Table,
    pub by_server: Table,
}

impl Record {
    /// Opens the sessions and makes their calls. Returns when the last was answered, and the memory after it.
    pub async fn work(&mut self, side: &mut Side<'_>) -> Result<(Instant, Memory)> {
        let column = side.subject.name;
        side.subject.start().await?;
        if column == MCPYARD {
            side.subject.wait_for_lists().await?;
        }
        let mut worktree = side.checkout.clone();
        for (n, calls) in self.sessions.iter().enumerate() {
            if n > 0 && n % 2 == 0 {
                worktree = Worktree::add(&side.subject, &format!("task-{}", n / 2)).await?;
            }
            let session = side.open(&worktree, calls).await?;
            self.check_lists(&session)?;
            side.sessions.push(session);
        }
        sleep(AFTER_LISTING).await;
        let row = self.summary.row("Memory after listing (MB)").target(TimesLess(100.0, DIRECT));
        row.add(column, side.memory().await?.others);

        self.new_worktrees(side).await?;
        self.make_calls(side).await?;
        let last_call = Instant::now();
        sleep(SETTLE_TIME).await;
        let memory = side.memory().await?;
        let row = self.summary.row("Memory just after the calls (MB)").target(TimesLess(9.0, DIRECT));
        row.add(column, memory.others);
        if memory.browsers > 0.0 {
            self.summary.row("The browsers, which no other row counts (MB)").add(column, memory.browsers);
        }
        self.count_processes(side, "processes after the calls").await?;
        Ok((last_call, memory))
    }

    fn check_lists(&self, session: &Session) -> Result<()> {
        for (server, names) in &self.lists {
            ensure!(
                session.lists[server] == *names,
                "{server} lists {:?}, not {names:?}",
                session.lists[server]
            );
        }
        Ok(())
    }

    async fn new_worktrees(&mut self, side: &Side<'_>) -> Result<()> {
        let (column, earlier) = (side.subject.name, running(side).await?);
        let (mut seen, mut launched) = (earlier.clone(), 0);
        for n in 0..NEW_WORKTREES {
            let worktree = Worktree::add(&side.subject, &format!("new-{n}")).await?;
            let start = Instant::now();
            let session = tokio::select! {
                session = side.open(&worktree, &[]) => session?,
                Err(error) = watch(side, &mut seen) => return Err(error),
            };
            let row = self.summary.row("A new worktree has every list (ms)");
            row.target(TimesLess(50.0, DIRECT)).add(column, millis(start.elapsed()));
            self.check_lists(&session)?;
            launched += session.lists.len();
            seen.extend(running(side).await?);
            // A server might also be started behind the answer.
            sleep(Duration::from_secs(1)).await;
            seen.extend(running(side).await?);
        }
        let started = if column == MCPYARD { seen.len() - earlier.len() } else { launched };
        let row = self.summary.row("Servers started for it").target(AtMost(0.0));
        row.add(column, started as f64 / NEW_WORKTREES as f64);
        if column == MCPYARD && started > 0 {
            // A first call must not be handed one of them.
            sleep(AFTER_LISTING).await;
        }
        Ok(())
    }

    async fn make_calls(&mut self, side: &mut Side<'_>) -> Result<()> {
        let mut times = Vec::new();
        for (n, calls) in self.sessions.iter().enumerate() {
            for call in calls {
                let time = side.first_answer(n, call).await;
                let time =
                    time.with_context(|| format!("session {}, {} of {}", n + 1, call.tool, call.server))?;
                times.push((call.server, millis(time)));
            }
        }
        let column = side.subject.name;
        let row = self.summary.row(&format!("The {} first answers, summed (ms)", times.len()));
        row.target(TimesLess(2.0, DIRECT)).add(column, times.iter().map(|(_, time)| time).sum());
        for (server, time) in times {
            self.by_server.row(server).add(&format!("{column}: a first answer (ms)"), time);
        }
        Ok(())
    }

    pub async fn count_processes(&mut self, side: &Side<'_>, label: &str) -> Result<()> {
        let running = running(side).await?;
        for name in HashSet::<&String>::from_iter(running.iter().map(|(name, _)| name)) {
            let count = running.iter().filter(|(each, _)| each == name).count();
            self.by_server.row(name).add(&format!("{MCPYARD}: {label}"), count as f64);
        }
        Ok(())
    }
}

/// The server and id of each process behind the side's hub, if it has one.
async fn running(side: &Side<'_>) -> Result<HashSet<(String, u64)>> {
    let statuses = if side.subject.hub.is_some() { side.subject.statuses().await? } else { Vec::new() };
    let mut running = HashSet::new();
    for server in &statuses {
        let name = server["name"].as_str().context("a server has no name")?;
        let processes = server["processes"].as_array().context("the status lacks processes")?;
        running.extend(processes.iter().filter_map(|process| Some((name.into(), process["pid"].as_u64()?))));
    }
    Ok(running)
}

/// Notes the processes that come and go during a long wait.
async fn watch(side: &Side<'_>, seen: &mut HashSet<(String, u64)>) -> Result<Infallible> {
    loop {
        sleep(Duration::from_secs(1)).await;
        seen.extend(running(side).await?);
    }
}
