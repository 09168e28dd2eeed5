//! The test of each claim. Each compares a run with what the sessions get alone, on a fresh process.

use std::process::Command;

use serde_json::Value;
use yard_testkit::normalize;

use super::profile::Step;
use super::server::Server;
use super::tripwires::{DecoyPath, WatchedFolder};
use super::world::World;

/// Why a claim does not hold.
type Outcome<T = ()> = Result<T, String>;

/// The replies that sessions a and b got.
type Replies = [Vec<Value>; 2];

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
const SESSIONS: [&str; 2] = ["a", "b"];

/// Returns a line on what was shown.
pub fn check(world: &World) -> Outcome<String> {
    let (profile, baseline) = (world.profile, Baseline::record(world)?);
    let claims: [(&str, bool, &dyn Fn() -> Outcome); 6] = [
        ("stateless", profile.stateless, &|| baseline.stateless()),
        ("usesFolder", profile.uses_folder == Some(false), &|| baseline.ignores_folder()),
        ("runsPrograms", profile.runs_programs == Some(false), &|| baseline.runs_no_programs()),
        ("sameLists", profile.same_lists, &|| baseline.same_lists()),
        ("sandbox", profile.sandbox.is_some(), &|| baseline.works_in_sandbox()),
        ("readOnly", !profile.read_only.is_empty(), &|| baseline.read_only()),
    ];
    let steps = baseline.alone.iter().flatten().count();
    let mut shown = vec![format!("{} tools", baseline.tools().len()), format!("{steps} steps")];
    for (claim, _, test) in claims.into_iter().filter(|(_, is_made, _)| *is_made) {
        test().map_err(|why| format!("`{claim}` does not hold: {why}"))?;
        shown.push(match &profile.test.not_shown {
            Some(why) if claim == "stateless" => format!("stateless NOT SHOWN ({why})"),
            _ => claim.into(),
        });
    }
    Ok(shown.join(", "))
}

struct Baseline<'a> {
    world: &'a World<'a>,
    lists: Value,
    alone: Replies,
}

impl<'a> Baseline<'a> {
    fn record(world: &'a World) -> Outcome<Self> {
        let mut baseline = Self { world, lists: Value::Null, alone: Replies::default() };
        for (session, steps) in baseline.scripts().into_iter().enumerate() {
            if session > 0 && steps.is_empty() {
                break;
            }
            let server = Server::start(world, world.fresh_command());
            if session == 0 {
                baseline.lists = server.lists();
            }
            for step in steps {
                let reply = server.reply(&server.send(step));
                check_step(world, step, &reply)?;
                baseline.alone[session].push(reply);
            }
        }
        ensure(!baseline.tools().is_empty(), || "it lists no tools".into())?;
        Ok(baseline)
    }

    fn scripts(&self) -> [&'a [Step]; 2] {
        [&self.world.profile.test.a, &self.world.profile.test.b]
    }

    fn tools(&self) -> &[Value] {
        self.lists["tools"].as_array().unwrap()
    }

    fn stateless(&self) -> Outcome {
        for (manner, overlap) in [("in turns", false), ("with overlapping calls", true)] {
            let server = Server::start(self.world, self.world.fresh_command());
            let mut shared = Replies::default();
            for turn in 0..self.alone[0].len().max(self.alone[1].len()) {
                let steps = [0, 1].into_iter().filter_map(|it| Some((it, self.scripts()[it].get(turn)?)));
                for batch in Vec::from_iter(steps).chunks(if overlap { 2 } else { 1 }) {
                    let sent =
                        Vec::from_iter(batch.iter().map(|(session, step)| (*session, server.send(step))));
                    sent.iter().for_each(|(session, id)| shared[*session].push(server.reply(id)));
                }
            }
            for (session, replies) in shared.iter().enumerate() {
                self.same_replies(session, replies).map_err(|why| format!("{manner}, {why}"))?;
            }
            // A session that comes later must not find another's traces in the lists.
            self.same(&self.lists, &server.lists())
                .map_err(|why| format!("after the calls, the lists {why}"))?;
        }
        Ok(())
    }

    fn ignores_folder(&self) -> Outcome {
        self.each_session(|session, mut command| {
            let folder = WatchedFolder::new(self.world);
            command.current_dir(&folder.path);
            let outcome = self.replay(session, command);
            let touched = folder.touched();
            ensure(touched.is_empty(), || format!("it opened or made {touched:?}")).and(outcome)
        })
    }

    fn runs_no_programs(&self) -> Outcome {
        let decoys = DecoyPath::new(self.world);
        self.each_session(|session, mut command| {
            command
                .env("PATH", std::env::join_paths([&self.world.install.bin_folder, &decoys.path]).unwrap());
            let outcome = self.replay(session, command);
            let programs = decoys.programs_run();
            ensure(programs.is_empty(), || format!("it ran {programs:?}")).and(outcome)
        })
    }

    fn same_lists(&self) -> Outcome {
        let (world, test) = (self.world, &self.world.profile.test);
        let mut command = world.fresh_command();
        for (name, _) in world.profile.variables.iter().filter(|(_, variable)| variable.secret) {
            if let Some(value) = test.env.get(name) {
                command.env(name, world.expand(value) + "2");
            }
        }
        command.envs(test.other_env.iter().map(|(name, value)| (name, world.expand(value))));
        command.current_dir(world.path("elsewhere"));
        self.same(&self.lists, &Server::start(world, command).lists())
            .map_err(|why| format!("the lists {why}"))
    }

    fn works_in_sandbox(&self) -> Outcome {
        let sandbox = self.world.profile.sandbox.as_ref().unwrap();
        self.each_session(|session, command| {
            let (yard, connect) = sandbox.around(self.world, &command);
            let server = Server::start(self.world, connect);
            let mut replies =
                Vec::from_iter(self.scripts()[session].iter().map(|step| server.reply(&server.send(step))));
            // The hub may speak the newer era to the server, which then names itself in each result.
            for result in replies.iter_mut().filter_map(|reply| reply.get_mut("result")?.as_object_mut()) {
                let is_name = |meta: &Value| meta.as_object().is_some_and(|it| it.keys().eq([SERVER_INFO]));
                result.retain(|key, value| key != "_meta" || !is_name(value));
            }
            let refusals = yard.run(&["sandbox", "a", "--json"]).json()["refusals"].take();
            ensure(refusals == Value::Array(Vec::new()), || format!("it was refused {refusals}"))?;
            self.same_replies(session, &replies)
        })
    }

    fn read_only(&self) -> Outcome {
        self.world.profile.read_only.iter().try_for_each(|glob| {
            let matcher = globset::Glob::new(glob).unwrap().compile_matcher();
            let tools = Vec::from_iter(
                self.tools().iter().filter(|it| matcher.is_match(it["name"].as_str().unwrap())),
            );
            ensure(!tools.is_empty(), || format!("{glob} matches no tool"))?;
            let hinted = tools.iter().find(|tool| tool["annotations"]["readOnlyHint"].is_boolean());
            hinted.map_or(Ok(()), |tool| Err(format!("{} has a readOnlyHint", tool["name"])))
        })
    }

    /// Runs `test` for session a, which covers the server's start, and for b if it has steps.
    fn each_session(&self, test: impl Fn(usize, Command) -> Outcome) -> Outcome {
        let count = if self.alone[1].is_empty() { 1 } else { 2 };
        (0..count).try_for_each(|session| test(session, self.world.fresh_command()))
    }

    fn replay(&self, session: usize, command: Command) -> Outcome {
        let server = Server::start(self.world, command);
        self.same(&self.lists, &server.lists()).map_err(|why| format!("the lists {why}"))?;
        let replies =
            Vec::from_iter(self.scripts()[session].iter().map(|step| server.reply(&server.send(step))));
        self.same_replies(session, &replies)
    }

    fn same_replies(&self, session: usize, replies: &[Value]) -> Outcome {
        self.scripts()[session].iter().enumerate().try_for_each(|(at, step)| {
            // The hub writes a JSON-RPC envelope in an order of its own.
            let outcome = |reply: &Value| Value::from([reply["result"].clone(), reply["error"].clone()]);
            self.same(&outcome(&self.alone[session][at]), &outcome(&replies[at])).map_err(|why| {
                format!("{}'s answers to step {} ({}) {why}", SESSIONS[session], at + 1, step.name())
            })
        })
    }

    fn same(&self, expected: &Value, actual: &Value) -> Outcome {
        let varying = Vec::from_iter(self.world.profile.test.varying.iter().map(String::as_str));
        let [expected, actual] = [expected, actual].map(|it| normalize(&text_of(it), &varying));
        let common = expected.chars().zip(actual.chars()).take_while(|(one, other)| one == other).count();
        let excerpt = |text: &str| String::from_iter(text.chars().skip(common.saturating_sub(80)).take(300));
        ensure(expected == actual, || {
            format!("differ\n  first: {:?}\n  now:   {:?}", excerpt(&expected), excerpt(&actual))
        })
    }
}

fn check_step(world: &World, step: &Step, reply: &Value) -> Outcome {
    let (name, text) = (step.name(), text_of(reply));
    let failed = reply["error"].is_object() || reply["result"]["isError"] == true;
    ensure(failed == step.fails, || {
        format!("{name} {}: {text:.1500}", if failed { "failed" } else { "succeeded" })
    })?;
    step.expect.iter().try_for_each(|part| {
        ensure(text.contains(&world.expand(part)), || {
            format!("{name} answered without {part:?}: {text:.1500}")
        })
    })
}

/// A value with its strings unescaped, so that a profile's texts and patterns match what a user reads.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("\"{text}\""),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(text_of)).join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(name, member)| format!("{name}: {}", text_of(member)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        other => other.to_string(),
    }
}

fn ensure(holds: bool, why_not: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(why_not()) }
}
