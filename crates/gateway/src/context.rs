//! What a handler knows of its request, and how it asks the client for input.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::timeout;
use yard_wire::{Era, Json, Object, RpcError};

use crate::reply::{Recipient, ReplyChannel};
use crate::session::Session;

pub(crate) struct RequestContext {
    pub session: Arc<Session>,
    pub reply: Arc<ReplyChannel>,
    /// The client's.
    pub era: Era,
    /// The newer era lets only some requests ask for input.
    pub may_ask: bool,
}

impl RequestContext {
    /// Puts a server's `inputRequests` to the client, and gives the `inputResponses`.
    pub(crate) async fn request_inputs(
        &self,
        requests: &Object,
        takes_roots: bool,
    ) -> Result<Object, RpcError> {
        let profile = self.reply.profile();
        for (_, request) in requests.iter() {
            let request = request.object().unwrap_or_default();
            let method = request.text("method").unwrap_or_default();
            if method == "roots/list" && !takes_roots {
                return Err(RpcError::internal(
                    "The server asked for roots. To pass them, set `roots: true` in its entry.",
                ));
            }
            profile.check_answers(&method, &request.object("params").unwrap_or_default())?;
        }
        let answers = requests
            .iter()
            .map(|(key, request)| (self.request_input(Some(key), request.object().unwrap_or_default()), key));
        let mut responses = Object::new();
        for (answer, key) in answers.collect::<Vec<_>>() {
            // The server asks again for what a client has left out.
            if let Some(response) = answer.await? {
                responses.insert(key, response);
            }
        }
        Ok(responses)
    }

    /// A server of the older era may refuse a request until the user has visited some pages. The newer era has
    /// no such error, so its client is asked to open them. Returns whether the user agreed to all.
    pub(crate) async fn request_page_visits(&self, refusal: &RpcError) -> bool {
        let pages = refusal.0.get("data").and_then(|data| data.at(&["elicitations"])?.items());
        self.open_pages(pages.into_iter().flatten()).await
    }

    /// Each of `pages` is the `params` of a URL elicitation. Returns whether the user agreed to all.
    pub(crate) async fn open_pages(&self, pages: impl IntoIterator<Item = Json>) -> bool {
        let mut requests = Object::new();
        for (at, page) in pages.into_iter().enumerate() {
            let request = Object::new().with("method", "elicitation/create").with("params", page);
            requests.insert(&format!("page-{at}"), request.into());
        }
        let Ok(answers) = self.request_inputs(&requests, false).await else { return false };
        let is_accepted =
            |key: &str| answers.object(key).is_some_and(|it| it.text("action").as_deref() == Some("accept"));
        !requests.is_empty() && requests.iter().all(|(key, _)| is_accepted(key))
    }

    pub(crate) fn request_input(
        &self,
        key: Option<&str>,
        request: Object,
    ) -> impl Future<Output = Result<Option<Json>, RpcError>> + use<> {
        let (sender, answer) = oneshot::channel();
        self.reply.request_input(key, request, Recipient::Hub(sender));
        let limit = self.session.shared.input_timeout;
        async move {
            let answer = timeout(limit, answer).await;
            answer
                .map_err(|_| RpcError::internal("The client did not answer the server's request."))?
                .ok()
                .transpose()
        }
    }
}

pub(crate) fn text_param(params: &Object, key: &str) -> Result<String, RpcError> {
    params.text(key).map(String::from).ok_or_else(|| missing_param(key))
}

pub(crate) fn missing_param(key: &str) -> RpcError {
    RpcError::invalid_params(format!("The request needs `{key}`, as text."))
}
