//! The queue between the task that produces server-sent events and the response body that carries them.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Body;
use bytes::Bytes;
use tokio::sync::mpsc;

use crate::backpressure::DROP_NOTIFICATIONS_BYTES;

const MAX_CHUNKS: usize = 1 << 17;

pub struct EventQueue {
    sender: mpsc::Sender<Bytes>,
    queued_bytes: Arc<AtomicUsize>,
}

impl EventQueue {
    pub fn new() -> (EventQueue, Body) {
        let (sender, mut receiver) = mpsc::channel::<Bytes>(MAX_CHUNKS);
        let queue = EventQueue { sender, queued_bytes: Arc::default() };
        let queued_bytes = queue.queued_bytes.clone();
        let chunks = futures_util::stream::poll_fn(move |context| {
            let chunk = std::task::ready!(receiver.poll_recv(context));
            queued_bytes.fetch_sub(chunk.as_ref().map_or(0, Bytes::len), Relaxed);
            chunk.map(Ok::<_, Infallible>).into()
        });
        (queue, Body::from_stream(chunks))
    }

    pub fn push(&self, chunk: Bytes) {
        self.queued_bytes.fetch_add(chunk.len(), Relaxed);
        _ = self.sender.try_send(chunk);
    }

    /// Whether notifications are to be dropped. Half of the queue is kept for requests and responses.
    pub fn is_behind(&self) -> bool {
        self.queued_bytes.load(Relaxed) >= DROP_NOTIFICATIONS_BYTES || self.sender.capacity() < MAX_CHUNKS / 2
    }

    /// Returns once the client has disconnected.
    pub async fn closed(&self) {
        self.sender.closed().await;
    }
}
