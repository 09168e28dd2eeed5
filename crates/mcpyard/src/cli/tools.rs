//! `tools` and `call`: looking at tools, and trying one.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use yard_api::words::Quantity;
use yard_api::{Command, ToolView};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;
use yard_wire::Json;

use super::terminal::{first_line, print_json, print_line, print_stderr, print_table};

pub fn list(locations: &Locations, name: Option<String>, json: bool) -> Result<()> {
    let tools: Vec<ToolView> = ask(locations, Command::Tools { name })?;
    match json {
        true => print_json(&tools),
        false => print_tools(&tools),
    }
    Ok(())
}

pub fn print_tools(tools: &[ToolView]) {
    if tools.is_empty() {
        return print_stderr("No tools. `mcpyard status` shows the servers.");
    }
    let rows = tools.iter().map(|tool| {
        let about = match &tool.withheld {
            Some(cause) => format!("withheld: {cause}"),
            None => first_line(tool.description.as_deref().unwrap_or_default(), 70),
        };
        [first_line(&tool.name, 80), if tool.is_read_only { "read" } else { "write" }.into(), about]
    });
    print_table(["TOOL", "KIND", "DESCRIPTION"], rows);
    let mut costs = IndexMap::<&str, (usize, usize)>::new();
    for tool in tools.iter().filter(|tool| tool.withheld.is_none()) {
        let cost = costs.entry(&tool.server).or_default();
        *cost = (cost.0 + 1, cost.1 + tool.tokens);
    }
    print_line("");
    for (server, (count, tokens)) in costs {
        print_line(format!("{server}: {}, about {tokens} tokens", count.counted("tool")));
    }
}

pub fn call(locations: &Locations, tool: String, arguments: Option<String>, json: bool) -> Result<()> {
    let mut text = arguments.unwrap_or_else(|| "{}".into());
    if text == "-" {
        text.clear();
        io::stdin().read_to_string(&mut text).context("cannot read the arguments from stdin")?;
    }
    const EXAMPLE: &str = r#"Give a JSON object in single quotes, such as '{"name": "value"}'"#;
    let arguments = match Json::parse(text.trim_start_matches('\u{feff}')) {
        Ok(arguments) if arguments.is_object() => arguments,
        Ok(_) => bail!("the arguments are not an object. {EXAMPLE}"),
        Err(error) => bail!("the arguments are not JSON: {error}. {EXAMPLE}"),
    };
    let result: Json = ask(locations, Command::Call { tool: tool.clone(), arguments })?;
    let blocks = result.at(&["content"]).and_then(|content| content.items()).unwrap_or_default();
    match result.at(&["structuredContent"]) {
        _ if json => print_json(&result),
        Some(structured) if blocks.is_empty() => print_json(&structured),
        // The hub's own notice is kept out of a pipe.
        _ => blocks.iter().map(describe).for_each(|text| {
            if text.starts_with("[mcpyard] ") { print_stderr(text) } else { print_line(text) }
        }),
    }
    ensure!(!result.at(&["isError"]).is_some_and(|flag| flag.is_true()), "{tool} reported a failure");
    Ok(())
}

fn describe(block: &Json) -> String {
    let text = |path: &[&str]| block.at(path).and_then(|value| value.read::<String>());
    text(&["text"]).or_else(|| text(&["resource", "text"])).unwrap_or_else(|| {
        let detail = text(&["uri"]).or_else(|| text(&["resource", "uri"])).or_else(|| text(&["mimeType"]));
        format!(
            "[{} {}; --json shows it whole]",
            text(&["type"]).unwrap_or_default(),
            detail.unwrap_or_default()
        )
    })
}
