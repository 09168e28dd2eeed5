//! The responses of handlers, and the form fields that they read.
//!
//! `forms.js` understands these responses to a form: 204 with a `Location` navigates, and without one refreshes
//! the page; HTML is shown in the page; and plain text is shown as a notice or an error.

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

use crate::layout::{Layout, Viewer};
use crate::text::DisplayText;

pub type UiResult = Result<Response, UiError>;

#[derive(Clone, Debug)]
pub struct UiError {
    status: StatusCode,
    pub message: String,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    layout: Layout,
    message: String,
}

impl UiError {
    pub fn new(status: StatusCode, message: impl ToString) -> UiError {
        UiError { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> UiError {
        UiError::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn missing(message: impl ToString) -> UiError {
        UiError::new(StatusCode::NOT_FOUND, message)
    }

    pub fn into_page(self, viewer: Viewer) -> Response {
        let title =
            if self.status == StatusCode::NOT_FOUND { "Not found" } else { "This page cannot be shown" };
        // It is live, so that it gives way to the real page once the cause is gone.
        let layout = Layout {
            watch: (self.status != StatusCode::FORBIDDEN).then(|| "/changes".into()),
            ..Layout::new(title, "", &viewer)
        };
        (self.status, html(&ErrorPage { layout, message: self.message })).into_response()
    }
}

impl<E: std::error::Error> From<E> for UiError {
    fn from(error: E) -> UiError {
        UiError::invalid(error)
    }
}

impl IntoResponse for UiError {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self.clone()), self.message).into_response()
    }
}

pub fn html(page: &impl Template) -> Response {
    Html(page.render().expect("writing to a string cannot fail")).into_response()
}

pub fn done() -> Response {
    StatusCode::NO_CONTENT.into_response()
}

pub fn notice(text: &str) -> Response {
    text.to_owned().into_response()
}

pub fn redirect(path: &str) -> Response {
    (StatusCode::NO_CONTENT, [(header::LOCATION, path)]).into_response()
}

pub async fn not_found() -> Response {
    (StatusCode::NOT_FOUND, "Not found. MCP is at /mcp.\n").into_response()
}

/// A form's fields, in which a name may repeat.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The first value, or an empty string if the field is missing.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// The trimmed value, or `None` if it is blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|value| !value.is_empty())
    }
}
