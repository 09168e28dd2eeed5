//! `mcp-remote URL`, which relays a remote server for clients that speak only stdio.

use std::collections::BTreeSet;

use yard_config::{Entry, OAuth, Remote, Resource, Source, Template, Transport};

/// Translates the arguments into a `url` entry. Returns `None` if there is an option or a variable that such an
/// entry cannot express.
pub(super) fn read(relay: &Entry, words: &[&str]) -> Option<Entry> {
    let (mut url, mut headers, mut transport) = (None, Vec::new(), None);
    let mut oauth = None;
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        match word {
            "--header" => headers.push(words.next()?.split_once(':')?),
            "--transport" => {
                transport = match words.next()? {
                    "sse-only" => Some(Transport::Sse),
                    "http-only" => Some(Transport::StreamableHttp),
                    _ => None,
                }
            }
            "--resource" => {
                let resource = words.next().filter(|it| !it.contains("${"))?;
                oauth = Some(OAuth { resource: Some(Resource::Fixed(resource.into())), ..OAuth::default() });
            }
            "--allow-http" | "--debug" | "--silent" => {}
            _ if word.starts_with('-') => return None,
            // A second operand is the port of its OAuth callback.
            _ if url.is_some() => drop(word.parse::<u16>().ok()?),
            _ => url = Some(word),
        }
    }
    let mut remote = Remote { transport, oauth, ..Remote::new(Template::parse(url?).ok()?) };
    let mut used = BTreeSet::new();
    for (header, value) in headers {
        // The relay fills in `${NAME}` from its own environment, whether or not the client knows that syntax.
        let mut value = value.trim_start().replace("$${", "${");
        for (name, filling) in &relay.env {
            let reference = format!("${{{name}}}");
            if value.contains(&reference) {
                value = value.replace(&reference, filling.as_written());
                used.insert(name);
            }
        }
        remote.headers.insert(header.into(), Template::parse(&value).ok()?);
    }
    let entry = Entry { call_timeout: relay.call_timeout, ..Entry::new(Source::Remote(remote)) };
    Entry::parse(&entry.to_yaml()).ok().filter(|_| used.len() == relay.env.len())
}
