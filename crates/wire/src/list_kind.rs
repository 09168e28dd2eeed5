//! The four lists that a server can offer, and the protocol's names for each.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl ListKind {
    pub const ALL: [ListKind; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];
    /// The lists that have their own `list_changed` notification. Templates share that of resources.
    pub const ANNOUNCED: [ListKind; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    fn names(self) -> [&'static str; 5] {
        const RESOURCES: &str = "notifications/resources/list_changed";
        match self {
            Self::Tools => {
                ["tools/list", "tools", "tools", "notifications/tools/list_changed", "toolsListChanged"]
            }
            Self::Prompts => [
                "prompts/list",
                "prompts",
                "prompts",
                "notifications/prompts/list_changed",
                "promptsListChanged",
            ],
            Self::Resources => {
                ["resources/list", "resources", "resources", RESOURCES, "resourcesListChanged"]
            }
            Self::Templates => [
                "resources/templates/list",
                "resourceTemplates",
                "resources",
                RESOURCES,
                "resourcesListChanged",
            ],
        }
    }

    pub fn method(self) -> &'static str {
        self.names()[0]
    }

    /// The member of the result that holds the items.
    pub fn member(self) -> &'static str {
        self.names()[1]
    }

    pub fn capability(self) -> &'static str {
        self.names()[2]
    }

    pub fn notification(self) -> &'static str {
        self.names()[3]
    }

    /// The key that requests this list's changes in `subscriptions/listen`.
    pub fn filter_key(self) -> &'static str {
        self.names()[4]
    }
}
