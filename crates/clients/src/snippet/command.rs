//! Parses `claude mcp add …`, and its equivalents for Codex and Gemini CLI, into the entries that they would write.

use serde_json::{Value, json};
use yard_config::is_variable_name;

use crate::document::json;
use crate::{Error, JsonObject};

pub fn is_add_command(line: &str) -> bool {
    let words: Vec<_> = without_prompt(line).split_whitespace().take(3).collect();
    matches!(words[..], ["claude" | "codex" | "gemini", "mcp", "add" | "add-json"])
}

/// Parses one or more commands into a document with `mcpServers`.
pub(super) fn parse(text: &str) -> Result<Value, Error> {
    let (mut servers, mut command) = (JsonObject::new(), String::new());
    for line in text.replace("\\\n", "").lines() {
        if command.is_empty() && !is_add_command(line) {
            continue;
        }
        command.extend([if command.is_empty() { without_prompt(line) } else { line }, "\n"]);
        // Splitting fails while a quote is open, in which case the command continues on the next line.
        if let Some(words) = shlex::split(&with_braced_variables(&command)?) {
            servers.extend([entry_of(&words[2], &words[3..])?]);
            command.clear();
        }
    }
    match command.is_empty() {
        true => Ok(json!({ "mcpServers": servers })),
        false => Err(Error::new("a quote in the command is never closed. Paste the whole command")),
    }
}

fn without_prompt(line: &str) -> &str {
    line.trim_start().trim_start_matches(['$', '%', '>'])
}

/// Rewrites `$NAME` as `${NAME}` wherever a shell would expand it. This must come before splitting, which removes
/// the quotes.
fn with_braced_variables(command: &str) -> Result<String, Error> {
    let (mut written, mut quote, mut rest) = (String::new(), None, command);
    while let Some(ch) = rest.chars().next() {
        let mut length = ch.len_utf8();
        let after = &rest[length..];
        let name =
            after.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default();
        match (ch, quote) {
            (_, Some(open)) if ch == open => quote = None,
            (_, Some('\'')) => {}
            ('\'' | '"', None) => quote = Some(ch),
            ('\\', _) => length += after.chars().next().map_or(0, char::len_utf8),
            ('#', None) if written.ends_with(' ') => break,
            ('$', _) if is_variable_name(name) => {
                written.extend(["${", name, "}"]);
                rest = &after[name.len()..];
                continue;
            }
            ('`', _) | ('|' | ';', None) => return Err(needs_shell()),
            ('$', _) if after.starts_with('(') => return Err(needs_shell()),
            ('&', None) if after.starts_with('&') => return Err(needs_shell()),
            _ => {}
        }
        written.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Ok(written)
}

fn needs_shell() -> Error {
    Error::new(
        "the command runs other commands, which only a shell can. Paste it alone, with their output written in",
    )
}

fn entry_of(verb: &str, words: &[String]) -> Result<(String, Value), Error> {
    let (mut entry, mut operands) = (json!({}), Vec::new());
    let mut words = words.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        let (option, attached) = match word.split_once('=') {
            Some((option, value)) if word.starts_with("--") => (option, Some(value)),
            _ => (word, None),
        };
        let mut value = || {
            attached
                .or_else(|| words.next())
                .ok_or_else(|| Error(format!("{option} lacks its value. Add it")))
        };
        match option {
            "--" => operands.extend(words.by_ref()),
            "-s" | "--scope" | "--description" => _ = value()?,
            "-t" | "--transport" => entry["type"] = value()?.into(),
            "--url" => entry["url"] = value()?.into(),
            "--bearer-token-env-var" => entry["bearer_token_env_var"] = value()?.into(),
            "--oauth-resource" => entry["oauth_resource"] = value()?.into(),
            "--client-id" | "--oauth-client-id" => entry["oauth"]["clientId"] = value()?.into(),
            "--callback-port" => {
                let port =
                    value()?.parse::<u16>().map_err(|_| Error::new("--callback-port takes a port's number"));
                entry["oauth"]["callbackPort"] = port?.into();
            }
            // Claude Code prompts for the value, so leave a placeholder.
            "--client-secret" => entry["oauth"]["clientSecret"] = "<client secret>".into(),
            "-e" | "--env" | "-H" | "--header" => {
                let (key, separator) =
                    if matches!(option, "-e" | "--env") { ("env", '=') } else { ("headers", ':') };
                let is_pair = |word: &&str| {
                    let (name, value) = word.split_once(separator).unwrap_or_default();
                    is_variable_name(&name.replace('-', "_"))
                        && !word.starts_with('-')
                        && !value.starts_with("//")
                };
                // One option takes several pairs.
                let first = value()?;
                for pair in [first].into_iter().chain(std::iter::from_fn(|| words.next_if(is_pair))) {
                    let malformed = || Error(format!("{option} takes NAME{separator}VALUE"));
                    let (name, value) = pair.split_once(separator).ok_or_else(malformed)?;
                    entry[key][name.trim()] = value.trim_start().into();
                }
            }
            _ if word.starts_with('-') && operands.len() < 2 => {
                return Err(Error(format!(
                    "the hub has no counterpart for the option {option}. Leave it out"
                )));
            }
            _ => operands.push(word),
        }
    }
    match operands[..] {
        [name, text] if verb == "add-json" => return Ok((name.into(), json::parse(text)?)),
        [_] if entry["url"].is_string() => {}
        [_, url] if url.starts_with("https://") || url.starts_with("http://") => entry["url"] = url.into(),
        [_, program, ref args @ ..] => {
            entry["command"] = program.into();
            entry["args"] = args.into();
        }
        _ => {
            return Err(Error::new(
                "the command needs a name, and then a command or a URL. Paste the whole of it",
            ));
        }
    }
    Ok((operands[0].into(), entry))
}
