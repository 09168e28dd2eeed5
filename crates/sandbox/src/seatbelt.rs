//! A plan as a Seatbelt profile, for macOS. Of the rules that match, the last one counts.

use std::fmt::Write;
use std::path::Path;

use crate::plan::{Access, GuardPlan, RulesPlan};

const PREAMBLE: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.trustd.agent"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write-data (literal "/dev/null"))
"#;
const ANY_NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
"#;

/// `ports` are those on loopback that the process may reach: its proxy's, and any that its hosts name.
pub(crate) fn profile(guard: &GuardPlan, rules: &RulesPlan, temporary: &Path, ports: &[u16]) -> String {
    let mut text = String::from(PREAMBLE);
    let mut rule = |effect: &str, path: &Path| {
        let path = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        _ = writeln!(text, "({effect} (subpath \"{path}\"))");
    };
    let grant = |rule: &mut dyn FnMut(&str, &Path), path: &Path, access| match access {
        Access::Write => rule("allow file-read* file-write*", path),
        Access::Read => ["allow file-read*", "deny file-write*"].iter().for_each(|it| rule(it, path)),
    };
    rules.grants.paths.iter().for_each(|(path, access)| grant(&mut rule, path, *access));
    grant(&mut rule, temporary, Access::Write);
    for folder in &guard.folders {
        rule("deny file-read-data file-write*", &folder.path);
        for (kept, most) in &folder.kept {
            let above = rules.grants.access_to(kept).map(|access| (kept, access));
            let within =
                rules.grants.paths.iter().filter(|(path, _)| path.starts_with(kept) && *path != kept);
            for (path, access) in above.into_iter().chain(within.map(|(path, access)| (path, *access))) {
                // A rule for one operation outranks one for `file-read*`, wherever it stands.
                rule("allow file-read-data", path);
                grant(&mut rule, path, if *most == Access::Read { Access::Read } else { access });
            }
        }
    }
    guard.files.hidden.iter().for_each(|file| rule("deny file-read-data file-write*", file));
    guard.files.read_only.iter().for_each(|file| rule("deny file-write*", file));
    if rules.has_any_network {
        text += ANY_NETWORK;
    }
    ports
        .iter()
        .for_each(|port| _ = writeln!(text, "(allow network-outbound (remote ip \"localhost:{port}\"))"));
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Invocation, Plan};
    use crate::{Guard, Rules, Sandbox};

    #[test]
    fn a_profile_grants_the_block_and_then_applies_the_guard() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for folder in [".config/mcpyard", "data/work/a", "data/work/b", "my \"notes\""] {
            std::fs::create_dir_all(home.join(folder)).unwrap();
        }
        let server_file = home.join(".config/mcpyard/mcpyard.yaml");
        std::fs::write(&server_file, "").unwrap();
        let sandbox = Sandbox {
            guard: Guard {
                server_file,
                data_dir: home.join("data"),
                own: vec![home.join("data/work/a")],
                ..Guard::default()
            },
            rules: Some(Rules {
                read: vec![home.clone()],
                write: vec![home.join("my \"notes\"")],
                ..Rules::default()
            }),
        };
        let Plan { guard, rules } =
            Plan::new(&sandbox, &Invocation::of(&std::process::Command::new("/bin/sh")));
        let text =
            profile(&guard, &rules.unwrap(), &home.join("tmp"), &[4000]).replace(home.to_str().unwrap(), "~");
        assert!(text.starts_with(PREAMBLE) && text.contains(r#"(allow file-read* (subpath "/usr"))"#));
        // The system's folders differ from one machine to the next.
        let own = text.lines().filter(|line| line.contains('~') || line.contains("network"));
        insta::assert_snapshot!(Vec::from_iter(own).join("\n"));
    }
}
