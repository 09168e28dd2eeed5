//! What the hub knows about well-known packages.

use yard_config::{Entry, Share, Source, Template};

#[derive(Default)]
pub(super) struct Preset {
    package: &'static str,
    pub share: Option<Share>,
    pub concurrency: Option<usize>,
    /// It keeps state behind tools that are marked read-only.
    pub keeps_state: bool,
    pub keeps_state_on_disk: bool,
    /// It starts a browser outside its process group.
    pub starts_browser: bool,
    /// It keeps a browser profile for each folder. This flag makes it use none.
    pub isolation_flag: Option<&'static str>,
    pub reason: &'static str,
}

impl Preset {
    pub fn of(entry: &Entry) -> Preset {
        // Playwright takes each option from a variable too.
        let has_option = |option: &str| {
            let variable = format!("PLAYWRIGHT_MCP_{}", option[2..].to_uppercase().replace('-', "_"));
            entry.args.iter().any(|arg| arg.as_written().starts_with(option))
                || entry.env.contains_key(&variable)
        };
        let chooses_profile = ["--isolated", "--user-data-dir", "--config", "--cdp-endpoint", "--extension"];
        let presets = [
            Preset {
                package: "@modelcontextprotocol/server-memory",
                share: Some(Share::All),
                concurrency: Some(1),
                keeps_state_on_disk: true,
                reason: "it rewrites one file with no lock",
                ..Preset::default()
            },
            Preset {
                package: "@modelcontextprotocol/server-sequential-thinking",
                share: Some(Share::Session),
                keeps_state: true,
                reason: "it keeps state behind a read-only tool",
                ..Preset::default()
            },
            Preset {
                package: "@wonderwhy-er/desktop-commander",
                keeps_state: true,
                reason: "it keeps searches behind read-only tools",
                ..Preset::default()
            },
            Preset {
                package: "chrome-devtools-mcp",
                keeps_state: true,
                starts_browser: true,
                reason: "a read-only tool starts its browser",
                ..Preset::default()
            },
            Preset {
                package: "@playwright/mcp",
                share: Some(Share::Session),
                keeps_state: true,
                // With the extension, the browser that it opens is the user's own.
                starts_browser: !has_option("--extension"),
                isolation_flag: (!chooses_profile.into_iter().any(has_option)).then_some("--isolated"),
                reason: "each client needs a browser of its own",
                ..Preset::default()
            },
        ];
        presets.into_iter().find(|preset| preset.covers(entry)).unwrap_or_default()
    }

    /// A package is also recognised in a command such as `npx -y PACKAGE@VERSION`.
    fn covers(&self, entry: &Entry) -> bool {
        let names_it = |text: &str| {
            text.strip_prefix(self.package).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'))
        };
        match &entry.source {
            Source::Package(package) => names_it(&package.name),
            Source::Command(_) => entry.args.iter().map(Template::as_written).any(names_it),
            Source::Remote(_) => false,
        }
    }
}
