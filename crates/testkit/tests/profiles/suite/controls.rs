//! False claims about real servers, which their tests must refute.

use yard_testkit::assert_mentions;

use super::profile::Profile;
use super::{claims, in_each_world};

pub struct Control {
    claim: &'static str,
    profile: &'static str,
    falsify: fn(&mut Profile),
    refutation: &'static str,
}

pub static ALL: [Control; 5] = [
    Control {
        claim: "stateless",
        profile: "npm/@modelcontextprotocol/server-sequential-thinking",
        falsify: |profile| profile.stateless = true,
        refutation: "in turns, a's answers to step 2",
    },
    Control {
        claim: "usesFolder",
        profile: "npm/tavily-mcp",
        falsify: |profile| profile.uses_folder = Some(false),
        refutation: ".env",
    },
    Control {
        claim: "runsPrograms",
        profile: "npm/@cyanheads/git-mcp-server",
        falsify: |profile| profile.runs_programs = Some(false),
        refutation: "\"git\"",
    },
    Control {
        claim: "sameLists",
        profile: "npm/@antv/mcp-server-chart",
        falsify: |profile| {
            drop(profile.test.other_env.insert("DISABLED_TOOLS".into(), "generate_pie_chart".into()))
        },
        refutation: "the lists differ",
    },
    Control {
        claim: "readOnly",
        profile: "npm/@modelcontextprotocol/server-filesystem",
        falsify: |profile| profile.read_only = vec!["write_*".into()],
        refutation: "write_file",
    },
];

impl Control {
    pub fn name(&self) -> String {
        format!("controls/{}", self.claim)
    }

    pub fn run(&self) {
        let mut profile = Profile::load(self.profile);
        (self.falsify)(&mut profile);
        in_each_world(&self.name(), &profile, |world| {
            let why = claims::check(world).expect_err("the false claim passed its test");
            assert_mentions(why, &[&format!("`{}` does not hold", self.claim), self.refutation]);
        });
    }
}
