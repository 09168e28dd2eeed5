//! The style sheet, scripts and icon, which are part of the binary.

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};

const STYLE: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/layout.css"),
    include_str!("../assets/controls.css"),
    include_str!("../assets/data.css"),
    include_str!("../assets/gallery.css"),
    include_str!("../assets/trace.css"),
);

pub async fn serve(Path(file): Path<String>) -> Response {
    let script = |source| ("text/javascript; charset=utf-8", source);
    let (kind, content) = match file.as_str() {
        "style.css" => ("text/css; charset=utf-8", STYLE),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        "forms.js" => script(include_str!("../assets/forms.js")),
        "live.js" => script(include_str!("../assets/live.js")),
        "main.js" => script(include_str!("../assets/main.js")),
        "morph.js" => script(include_str!("../assets/morph.js")),
        "session.js" => script(include_str!("../assets/session.js")),
        "theme.js" => script(include_str!("../assets/theme.js")),
        "trace.js" => script(include_str!("../assets/trace.js")),
        _ => return crate::reply::not_found().await,
    };
    ([(header::CONTENT_TYPE, kind)], content).into_response()
}
