//! What is valid in `auth`, but can hardly be meant.

use crate::{Filter, ServerFile, split_globs};

impl ServerFile {
    pub fn auth_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.auth.oidc.is_some() && self.auth.roles.is_empty() {
            warnings.push("auth has `oidc` and no `roles`, so nobody can sign in. Add a role".into());
        }
        let fits_no_server = |glob: &String| {
            let mut servers = self.servers.keys().map(String::as_str).chain(["yard"]);
            Filter::new(std::slice::from_ref(glob), &[])
                .is_ok_and(|filter| !servers.any(|server| filter.may_allow(&format!("{server}-"))))
        };
        for (name, role) in &self.auth.roles {
            let mut warn = |problem: String| warnings.push(format!("auth.roles.{name}: {problem}"));
            for server in role.servers.iter().flatten().filter(|it| !self.servers.contains_key(*it)) {
                warn(format!("the file has no server named {server}. Correct or remove it"));
            }
            for glob in role.tools.allow().iter().filter(|glob| fits_no_server(glob)) {
                warn(format!("allow {glob} begins with no server's name. Write it as SERVER-TOOL"));
            }
            // A deny may also be a tool's own name, or the one that a client shows.
            let denied = role.tools.deny().iter().flat_map(|globs| split_globs(globs));
            for glob in denied.filter(|it| it.contains('-') && !it.starts_with("mcp__") && fits_no_server(it))
            {
                warn(format!(
                    "deny {glob} begins with no server's name, so it may deny nothing. Write it as SERVER-TOOL"
                ));
            }
        }
        warnings
    }
}
