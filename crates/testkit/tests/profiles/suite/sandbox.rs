//! A profile's sandbox, as the block of an entry in a real hub.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use yard_testkit::Yard;

use super::world::World;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sandbox {
    network: Vec<String>,
    writes_arguments: bool,
}

impl Sandbox {
    /// A `connect` for the server that `direct` would start. The hub lasts as long as the returned yard.
    pub fn around(&self, world: &World, direct: &Command) -> (Yard, Command) {
        let text = |text: &std::ffi::OsStr| Value::from(text.to_str().unwrap());
        let variables = || direct.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let env =
            Map::from_iter(variables().map(|(name, value)| (name.to_str().unwrap().into(), text(value))));
        let folders =
            world.profile.test.args.iter().filter(|_| self.writes_arguments).map(|it| world.expand(it));
        // With a variable that names a file, the hub would give only the guard. Here the file's folder is granted.
        let files = world.profile.test.env.values().filter(|it| it.starts_with("$HOME/"));
        let folders = folders.chain(files.map(|_| world.expand("$HOME")));
        // The stand-in for the web is on loopback, where a wildcard never leads.
        let domains = self
            .network
            .iter()
            .filter_map(|it| it.strip_prefix("*.")?.trim_end_matches('}').rsplit(":-").next());
        let is_below = |host: &&String| domains.clone().any(|domain| host.ends_with(&format!(".{domain}")));
        let network =
            Vec::from_iter(self.network.iter().chain(world.profile.test.hosts.iter().filter(is_below)));
        let install = world.install.bin_folder.parent();
        let yard = Yard::new(std::env::var_os("MCPYARD").expect("scripts/test-profiles names the binary"));
        yard.servers(json!({"a": {
            "command": text(direct.get_program()),
            "args": Vec::from_iter(direct.get_args().map(text)),
            "cwd": direct.get_current_dir(),
            "env": env,
            "sandbox": {"read": [install], "write": Vec::from_iter(folders), "network": network},
        }}));
        // The block's variables are the server's own.
        let mut connect = yard.command(&["connect", "--server", "a"]);
        connect.envs(variables().filter(|(name, _)| *name != "HOME")).process_group(0);
        (yard, connect)
    }
}
