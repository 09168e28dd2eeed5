//! The data for `layout.html`, which surrounds every page.

pub struct Layout {
    pub title: String,
    /// The path of the navigation's current link.
    pub section: &'static str,
    /// For a live page, the URL that it polls to learn that it is out of date.
    pub watch: Option<String>,
    pub viewer: Viewer,
}

/// Who looks at a page, and what they may do.
#[derive(Clone, Default)]
pub struct Viewer {
    /// `None` for the machine's owner.
    pub user: Option<String>,
    /// They have signed in at the identity provider.
    pub has_identity: bool,
    pub can_operate: bool,
    /// They may operate every server, and so have the keys, the users and all activity.
    pub oversees_all: bool,
    pub can_edit: bool,
    /// Whether the hub has any.
    pub has_users: bool,
}

impl Layout {
    pub fn new(title: &str, section: &'static str, viewer: &Viewer) -> Layout {
        Layout { title: title.into(), section, watch: None, viewer: viewer.clone() }
    }

    /// Each path with its label.
    pub fn navigation(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let Viewer { user, can_operate, oversees_all, can_edit, has_users, .. } = &self.viewer;
        let links = [
            (*can_operate, "/", "Overview"),
            (*oversees_all, "/activity", "Activity"),
            (*oversees_all, "/keys", "Keys"),
            (*oversees_all && *has_users, "/users", "Users"),
            (*can_edit, "/add", "Add server"),
            (user.is_some(), "/me", "Your page"),
        ];
        links.into_iter().filter(|(is_shown, ..)| *is_shown).map(|(_, path, label)| (path, label))
    }
}
