//! A working day: ten sessions in five git worktrees, with real servers behind the hub and launched directly.

mod cache;
mod mixes;
mod project;
mod services;
mod side;
mod steps;

use std::io::{Write, stderr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::harness::{Harness, Subject};
use crate::process::tree;
use crate::report::Target::TimesLess;
use crate::report::{MCPYARD, Table};
use cache::Cache;
use mixes::{Mix, MixName, SESSIONS};
use services::Services;
use side::Side;
use steps::{DIRECT, Record};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of `day`")]
#[group(id = "day")]
pub struct Options {
    /// The sets of servers
    #[arg(long = "mix", value_delimiter = ',', value_name = "NAME", default_value = "coding,data")]
    mixes: Vec<MixName>,
    /// Open only the first sessions
    #[arg(long, default_value_t = SESSIONS as u8, value_parser = clap::value_parser!(u8).range(1..=SESSIONS as i64))]
    sessions: u8,
    /// The wait before the last reading; 0 leaves it out
    #[arg(long, default_value_t = 360)]
    idle_seconds: u64,
}

pub fn download(harness: &Harness, options: &Options) -> Result<()> {
    for mix in options.mixes.iter().map(|name| name.mix()) {
        let cache = Cache::of(harness, mix)?;
        mix.servers.iter().try_for_each(|server| cache.download(server))?;
        cache.copy_node()?;
    }
    Ok(())
}

struct Day<'a> {
    mix: &'static Mix,
    record: Record,
    hub: Side<'a>,
    /// Until it has been measured.
    direct: Option<Side<'a>>,
    direct_megabytes: Option<f64>,
    last_call: Option<Instant>,
}

/// Two sides never work at once, and all hubs idle together. A direct side that runs beside its idle hub shares file
/// pages with it and so looks a little smaller, which is why the first mix's has ended before its hub starts.
pub async fn measure(harness: &Harness, options: &Options) -> Result<Vec<Table>> {
    tree::adopt_orphans()?;
    let (start, services) = (Instant::now(), Services::start(harness).await?);
    let step = |mix: &Mix, what: &str| -> Result<String> {
        let step = format!("the {} mix, {what}", mix.name);
        writeln!(stderr(), "{:>4} s: {step}", start.elapsed().as_secs())?;
        Ok(step)
    };
    let mut days = Vec::new();
    for mix in options.mixes.iter().map(|name| name.mix()) {
        let step = step(mix, "import and warm-up")?;
        days.push(Day::prepare(harness, options, mix, &services).await.context(step)?);
    }
    let has_direct = !harness.is_left_out(DIRECT);
    if let Some(first) = days.first_mut().filter(|_| has_direct) {
        let step = step(first.mix, DIRECT)?;
        first.work_directly().await.context(step)?;
    }
    for day in &mut days {
        let step = step(day.mix, MCPYARD)?;
        day.last_call = Some(day.record.work(&mut day.hub).await.context(step)?.0);
    }
    for day in days.iter_mut().skip(1).filter(|_| has_direct) {
        let step = step(day.mix, DIRECT)?;
        day.work_directly().await.context(step)?;
    }
    for day in days.iter_mut().filter(|_| options.idle_seconds > 0) {
        let step = step(day.mix, "idle")?;
        day.idle(Duration::from_secs(options.idle_seconds)).await.context(step)?;
    }
    Ok(days.into_iter().flat_map(|day| [day.record.summary, day.record.by_server]).collect())
}

impl<'a> Day<'a> {
    /// Each side launches each server once, which fills the runners' and Python's caches.
    async fn prepare(
        harness: &Harness,
        options: &Options,
        mix: &'static Mix,
        services: &'a Services,
    ) -> Result<Day<'a>> {
        let cache = Cache::of(harness, mix)?;
        let mut yard = harness.new_mcpyard()?;
        yard.environment.push(("MCPYARD_DATA_DIR", cache.data_directory()?));
        let mut hub = Side::new(yard, mix, &cache, services).await?;
        hub.import().await?;
        let direct = Side::new(Subject::new(harness, DIRECT)?, mix, &cache, services).await?;
        let lists = direct.open(&direct.checkout, &[]).await?.lists.clone();
        let (name, count) = (mix.name, options.sessions);
        let record = Record {
            sessions: &mix.sessions[..count.into()],
            lists,
            summary: Table::new(format!(
                "A day of {count} sessions with the {} servers of the {name} mix",
                mix.servers.len()
            )),
            by_server: Table::new(format!("The {name} mix, by server")),
        };
        Ok(Day { mix, record, hub, direct: Some(direct), direct_megabytes: None, last_call: None })
    }

    async fn work_directly(&mut self) -> Result<()> {
        let mut direct = self.direct.take().context("it has been measured")?;
        self.direct_megabytes = Some(self.record.work(&mut direct).await?.1.others);
        Ok(())
    }

    /// Nothing stops a direct side's processes, so it keeps its last reading, and leaves the machine to the next.
    async fn idle(&mut self, time: Duration) -> Result<()> {
        let last_call = self.last_call.context("the hub has not worked")?;
        tokio::time::sleep_until((last_call + time).into()).await;
        let label = format!(
            "Memory {} idle seconds later; direct: as after the calls (MB)",
            last_call.elapsed().as_secs()
        );
        let row = self.record.summary.row(&label).target(TimesLess(15.0, DIRECT));
        row.add(MCPYARD, self.hub.memory().await?.others);
        if let Some(megabytes) = self.direct_megabytes {
            row.add(DIRECT, megabytes);
        }
        self.record.count_processes(&self.hub, "processes after idling").await
    }
}
