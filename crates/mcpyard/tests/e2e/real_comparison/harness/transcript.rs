//! What a run saw, step by step, and where that differs from the first run.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use yard_testkit::Value;

const MAX_LINES_SHOWN: usize = 12;

#[derive(PartialEq)]
pub struct Step {
    pub label: String,
    pub text: String,
}

pub struct Transcript {
    pub is_paused: bool,
    steps: Vec<Step>,
    expected: Option<Vec<Step>>,
    differences: usize,
    log: fs::File,
    started: Instant,
}

impl Transcript {
    /// It is also written to `target/tmp/comparison/<test>.<first or second>.txt`.
    pub fn new(expected: Option<Vec<Step>>) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("comparison");
        fs::create_dir_all(&folder).unwrap();
        let test = std::thread::current().name().unwrap().rsplit("::").next().unwrap().to_owned();
        let run = if expected.is_some() { "second" } else { "first" };
        let log = fs::File::create(folder.join(format!("{test}.{run}.txt"))).unwrap();
        Self { is_paused: false, steps: Vec::new(), expected, differences: 0, log, started: Instant::now() }
    }

    pub fn is_comparing(&self) -> bool {
        self.expected.is_some() && !self.is_paused
    }

    /// A difference is printed at once, since it may be why the script cannot go on.
    pub fn record(&mut self, step: Step) {
        writeln!(self.log, "## {} ({:.1?})\n{}", step.label, self.started.elapsed(), step.text).unwrap();
        if self.is_paused {
            return;
        }
        if let Some(expected) = self.expected.as_ref().map(|steps| &steps[self.steps.len()])
            && *expected != step
        {
            self.differences += 1;
            eprintln!("Step {} differs. {}", self.steps.len() + 1, step.label);
            print_difference(&expected.text, &step.text);
        }
        self.steps.push(step);
    }

    pub fn finish(self) -> Vec<Step> {
        assert!(self.differences == 0, "{} steps differ from the direct run", self.differences);
        assert!(self.expected.is_none_or(|expected| expected == self.steps), "the second run ended early");
        self.steps
    }
}

fn print_difference(first: &str, second: &str) {
    let mut shown = 0;
    for (mark, own, other) in [("first ", first, second), ("second", second, first)] {
        let missing = own.lines().filter(|line| !other.lines().any(|it| it == *line));
        for line in missing.take(MAX_LINES_SHOWN) {
            eprintln!("  {mark} | {line:.400}");
            shown += 1;
        }
    }
    if shown == 0 {
        eprintln!("  The same lines, in another order or number.");
    }
}

/// A `path: value` line for each leaf, with members in order of name. Strings are not escaped, so that patterns
/// match them as a user reads them.
pub fn render(value: &Value) -> String {
    fn leaves(path: &str, value: &Value) -> String {
        match value {
            Value::Object(members) if !members.is_empty() => {
                let mut members: Vec<_> = members.iter().collect();
                members.sort_by_key(|(name, _)| *name);
                members.into_iter().map(|(name, it)| leaves(&format!("{path}.{name}"), it)).collect()
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().enumerate().map(|(index, it)| leaves(&format!("{path}[{index}]"), it)).collect()
            }
            Value::String(text) => format!("{path}: \"{text}\"\n"),
            other => format!("{path}: {other}\n"),
        }
    }
    leaves("", value)
}

#[test]
#[should_panic(expected = "1 steps differ")]
fn a_step_that_differs_fails_the_run() {
    let step = |reply| Step { label: "call".into(), text: render(&reply) };
    let first = [serde_json::json!({"a": 1, "b": []}), serde_json::json!({"a": 1})];
    let mut second = Transcript::new(Some(first.map(step).into()));
    second.record(step(serde_json::json!({"b": [], "a": 1})));
    second.record(step(serde_json::json!({"a": "1"})));
    second.finish();
}
