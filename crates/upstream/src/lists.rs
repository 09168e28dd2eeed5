//! Reads every page of a server's lists.

use std::collections::HashSet;
use std::time::Duration;

use yard_wire::{Json, ListKind, MAX_MESSAGE_BYTES, Object, code};

use crate::Connection;

const MAX_PAGES: usize = 100_000;
/// Splitting a longer page takes over a millisecond, so it leaves the I/O thread.
const LONG_PAGE_BYTES: usize = 1 << 20;
const MAX_ITEMS: usize = 200_000;
const MAX_LIST_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
const EMPTY_CURSOR: Json = Json::literal(r#""""#);
const EMPTY_CURSOR_TIMEOUT: Duration = Duration::from_secs(5);

impl Connection {
    /// A server that does not know the method has an empty list.
    pub async fn list(&self, kind: ListKind) -> Result<Vec<Json>, String> {
        let method = kind.method();
        let (mut items, mut cursors, mut size) = (Vec::<Json>::new(), HashSet::new(), 0);
        let mut cursor: Option<Json> = None;
        loop {
            // An empty cursor is valid, but many servers use it to mark the last page. Following it then gives an
            // error or a repeated page, which ends the list.
            let may_be_past_end = cursor == Some(EMPTY_CURSOR);
            let request = self.request(
                method,
                cursor.iter().fold(Object::new(), |params, it| params.with("cursor", it.clone())),
            );
            let outcome = if may_be_past_end {
                let Ok(Ok(Ok(page))) = tokio::time::timeout(EMPTY_CURSOR_TIMEOUT, request).await else {
                    return Ok(items);
                };
                Ok(page)
            } else {
                request.await.map_err(|failure| failure.to_string())?
            };
            let page = match outcome {
                Ok(page) => page,
                Err(error) if error.code() == code::METHOD_NOT_FOUND && cursor.is_none() => return Ok(items),
                Err(error) => return Err(format!("{method} failed: {error}")),
            };
            let next = page.get("nextCursor").filter(|next| !next.is_null()).map(Json::detached);
            let list = page.get(kind.member()).filter(|list| !list.is_null());
            let more = match list.cloned() {
                Some(list) if list.bytes().len() > LONG_PAGE_BYTES => {
                    yard_os::compute(move || list.detached().items()).await
                }
                list => list.map_or(Some(Vec::new()), |list| list.detached().items()),
            };
            let more = more.ok_or_else(|| format!("{method} did not give an array"))?;
            let is_stuck = next == cursor && items.ends_with(&more);
            if is_stuck || (may_be_past_end && more.first().is_some_and(|first| items.contains(first))) {
                return Ok(items);
            }
            size += list.map_or(0, |list| list.bytes().len());
            items.extend(more);
            if items.len() > MAX_ITEMS {
                return Err(format!("{method} is over the limit of {MAX_ITEMS} entries"));
            }
            let Some(next) = next else { return Ok(items) };
            if !cursors.insert(next.clone()) {
                return match next == EMPTY_CURSOR {
                    true => Ok(items),
                    false => Err(format!("{method} gave the same cursor twice, so its list would never end")),
                };
            }
            size += next.bytes().len();
            if cursors.len() >= MAX_PAGES || size > MAX_LIST_BYTES {
                return Err(format!(
                    "{method} is over the limit of {MAX_PAGES} pages or {} MiB",
                    MAX_LIST_BYTES >> 20
                ));
            }
            cursor = Some(next);
        }
    }
}
