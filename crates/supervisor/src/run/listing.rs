//! Reads a process's lists, at its start and after each change that it announces.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use yard_catalog::{Catalog, List};
use yard_upstream::Connection;
use yard_wire::{Json, ListKind, ServerHello};

use crate::lifecycle::Event;
use crate::process::Process;
use crate::progress::Progress;
use crate::server::Server;

/// For each list but that of the tools.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_RELIST_INTERVAL: Duration = Duration::from_millis(50);
/// Checking a longer list takes over a millisecond, so it leaves the I/O thread.
const LONG_LIST_BYTES: usize = 256 << 10;

pub(super) async fn first_catalog(
    server: &Server,
    process: &Process,
    connection: &Connection,
    hello: &ServerHello,
) -> Result<Catalog, String> {
    let first = read_catalog(server, process, connection, hello, None).await?;
    // Some servers add tools just after the handshake. Lists that equal the stored ones already have those.
    let stored = server.read(|lifecycle| lifecycle.stored_lists(&process.pool).catalog());
    if !process.list_changes.is_pending() || stored.is_some_and(|stored| stored.digests() == first.digests())
    {
        return Ok(first);
    }
    let second = read_catalog(server, process, connection, hello, Some(&first)).await?;
    if second.has_tool_beyond(&first) {
        server.send(Event::LateToolsSeen(&process.pool));
    }
    Ok(second)
}

/// Never ends.
pub(super) async fn follow_list_changes<T>(
    server: &Arc<Server>,
    process: &Arc<Process>,
    connection: &Connection,
) -> T {
    let limit = process.pool.settings().start_timeout;
    // The call that the process was started for goes first.
    tokio::task::yield_now().await;
    loop {
        process.list_changes.until_pending().await;
        let (began, count) = (Instant::now(), process.list_changes.count());
        let earlier = process.catalog().expect("a ready process has been listed");
        match timeout(limit, read_catalog(server, process, connection, &earlier.hello, Some(&earlier))).await
        {
            Ok(Ok(catalog)) => {
                server.send(Event::Relisted { process, catalog: catalog.clone() });
                server.record_listed(&process.pool, &catalog).await;
            }
            Ok(Err(cause)) => {
                let cause =
                    server.mask_for(process, &format!("its changed lists could not be read: {cause}"));
                server.report_of(process.user_name(), Progress::Problem(cause.into()));
            }
            Err(_) => process.list_changes.finish(count, false),
        }
        server.pool_changed(&process.pool);
        sleep(MIN_RELIST_INTERVAL.max(began.elapsed())).await;
    }
}

/// Of an `earlier` catalog, it reads again only the lists that have changed, or that may have failed.
async fn read_catalog(
    server: &Server,
    process: &Process,
    connection: &Connection,
    hello: &ServerHello,
    earlier: Option<&Catalog>,
) -> Result<Catalog, String> {
    let (changes, count) = (&process.list_changes, process.list_changes.count());
    let kept = |kind| {
        Some(earlier?.list(kind)).filter(|list| changes.is_current(kind) && !list.items.is_empty()).cloned()
    };
    let lists = read_lists(server, process, connection, hello, kept).await;
    changes.finish(count, lists.is_ok());
    let mut catalog = Catalog::of_lists(hello.clone(), lists?);
    // A catalog is as old as its tools.
    if let Some(earlier) = earlier.filter(|earlier| std::ptr::eq(earlier.tools(), catalog.tools())) {
        catalog.listed_at = earlier.listed_at;
    }
    Ok(catalog)
}

/// Only a failure to list the tools is an error. Any other is logged, and gives an empty list.
async fn read_lists(
    server: &Server,
    process: &Process,
    connection: &Connection,
    hello: &ServerHello,
    kept: impl Fn(ListKind) -> Option<Arc<List>>,
) -> Result<[Arc<List>; 4], String> {
    let optional = async |kind: ListKind| match kept(kind) {
        Some(list) => list,
        None if !hello.offers(&[kind.capability()]) => Arc::default(),
        None => {
            let listed = timeout(LIST_TIMEOUT, connection.list(kind)).await;
            let listed = listed.unwrap_or_else(|_| Err(format!("{} got no answer", kind.method())));
            let listed = listed
                .inspect_err(|cause| {
                    server.report_of(
                        process.user_name(),
                        Progress::Problem(server.mask_for(process, cause).into()),
                    )
                })
                .unwrap_or_default();
            index(kind, listed).await
        }
    };
    let tools = match kept(ListKind::Tools) {
        Some(list) => list,
        // Some servers have tools and forget to declare them.
        None => match connection.list(ListKind::Tools).await {
            Err(_) if !hello.offers(&["tools"]) && !connection.is_closed() => Arc::default(),
            tools => index(ListKind::Tools, tools?).await,
        },
    };
    let (prompts, resources, templates) = tokio::join!(
        optional(ListKind::Prompts),
        optional(ListKind::Resources),
        optional(ListKind::Templates)
    );
    match connection.is_closed() {
        true => Err("it ended while it was being listed".into()),
        false => Ok([tools, prompts, resources, templates]),
    }
}

async fn index(kind: ListKind, definitions: Vec<Json>) -> Arc<List> {
    match definitions.iter().map(|it| it.bytes().len()).sum::<usize>() > LONG_LIST_BYTES {
        true => yard_os::compute(move || List::new(kind, definitions)).await,
        false => List::new(kind, definitions),
    }
}
