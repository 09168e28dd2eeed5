//! The data for `layout.html`, which surrounds every page.

pub struct Layout {
    pub title: String,
    /// The path of the navigation's current link.
    pub section: &'static str,
    /// For a live page, the URL that it polls to learn that it is out of date.
    pub watch: Option<String>,
}

impl Layout {
    pub fn new(title: &str, section: &'static str) -> Layout {
        Layout { title: title.into(), section, watch: None }
    }
}
