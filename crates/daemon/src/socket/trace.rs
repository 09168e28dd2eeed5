//! Streams a trace to the CLI.

use yard_api::{Error, Note};
use yard_trace::Reader;
use yard_wire::Json;

use super::connection::{Close, Connection, send_note};

/// Beyond this, records wait in the reader's own queue, which drops what it cannot hold.
const MAX_UNREAD_BYTES: usize = 256 << 10;

pub(super) async fn stream(connection: &mut Connection, mut reader: Reader) -> Result<Close, Error> {
    let Connection { daemon, input, output } = connection;
    send_note(output, &Note::Step(String::new()));
    let sending = async {
        loop {
            for line in reader.next(|record| Json::of(record).text().into()).await {
                send_note(output, &Note::Step(line));
                output.until_unread_is_below(MAX_UNREAD_BYTES).await;
                tokio::task::coop::consume_budget().await;
            }
        }
    };
    tokio::select! {
        never = sending => never,
        _ = input.next() => Ok(Close::Now),
        () = daemon.stopping.cancelled() => Err(Error::new("the hub was stopped")),
    }
}
