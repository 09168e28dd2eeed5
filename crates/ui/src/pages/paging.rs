//! Long lists, a page at a time.

use askama::Template;

use crate::reply::Fields;

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    page: usize,
    pages: usize,
    /// The rest of the query string.
    filters: String,
}

/// The items on the page that `query` asks for.
pub fn paged<T>(items: Vec<T>, per_page: usize, query: &Fields) -> (Vec<T>, Pager) {
    let pages = items.len().div_ceil(per_page).max(1);
    let page = query.get("page").parse().unwrap_or(1).clamp(1, pages);
    let filters = query_without("page", query);
    (items.into_iter().skip((page - 1) * per_page).take(per_page).collect(), Pager { page, pages, filters })
}

pub fn query_without(name: &str, query: &Fields) -> String {
    let others = query.0.iter().filter(|(other, _)| other != name);
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(others).finish()
}
