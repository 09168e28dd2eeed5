//! A profile's sandbox, and the entries that it is known to suit.

use serde::Deserialize;
use yard_config::{Entry, Network, SandboxBlock, Template, is_proxy_variable, is_variable_name};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct SandboxProfile {
    /// Variables in these are the server's own.
    network: Vec<String>,
    /// Its arguments are the folders that it works in.
    pub writes_arguments: bool,
    /// The options and variables that change nothing about what it needs.
    allows: Vec<String>,
}

impl SandboxProfile {
    pub fn block(&self) -> SandboxBlock {
        let hosts = self.network.iter().map(|host| Template::parse(host).expect("a test reads every block"));
        let network = if self.network.is_empty() { Network::None } else { Network::Hosts(hosts.collect()) };
        SandboxBlock { network, ..SandboxBlock::default() }
    }

    /// The first thing that `entry` sets and that might need more than the block. `is_secret` says which variables
    /// only hold a credential.
    pub(crate) fn unknown_setting(&self, entry: &Entry, is_secret: impl Fn(&str) -> bool) -> Option<String> {
        let (block, is_allowed) = (self.block(), |name: &str| self.allows.iter().any(|it| it == name));
        let is_known = |name: &&String| {
            let is_address = block.templates().flat_map(Template::variables).any(|it| it == *name);
            is_variable_name(name)
                && (is_secret(name) || is_allowed(name) || is_address || is_proxy_variable(name))
        };
        let mut arguments = entry.args.iter().map(Template::as_written);
        while let Some(argument) = arguments.next() {
            match argument.split_once('=') {
                Some((option, _)) if is_allowed(option) => {}
                _ if is_allowed(argument) => _ = arguments.next(),
                _ if self.writes_arguments && !argument.starts_with('-') => {}
                // The argument itself may be a secret.
                _ => return Some("other arguments".into()),
            }
        }
        let variable = entry.env.keys().chain(entry.pass_env.as_written()).find(|name| !is_known(name));
        variable.cloned().or((self.writes_arguments && entry.roots).then(|| "`roots: true`".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_suits_only_an_entry_whose_settings_are_all_known() {
        let profile: SandboxProfile =
            serde_saphyr::from_str("{network: ['${A_URL:-a.test}'], allows: [--zone, A_MODE]}").unwrap();
        let unknown = |keys: &str| {
            profile.unknown_setting(&Entry::parse(&format!("{{command: a, {keys}}}")).unwrap(), |it| {
                it == "A_KEY"
            })
        };
        assert_eq!(
            unknown(
                "args: [--zone, UTC, --zone=UTC], env: {A_URL: a, A_KEY: b, A_MODE: c}, passEnv: [HTTPS_PROXY]"
            ),
            None
        );
        for keys in
            ["args: [--log]", "args: [--zone=UTC, file]", "env: {NODE_OPTIONS: a}", "passEnv: ['A_*']"]
        {
            assert!(unknown(keys).is_some(), "{keys}");
        }
    }
}
