//! Adding, changing and removing a server.

use askama::Template;
use axum::extract::Path;
use axum::{Extension, Form};
use yard_clients::{PastedServer, parse_snippet, refuse_placeholders, run_in_workspace};
use yard_config::{Entry, PassEnv, Source};

use super::{Frame, entry_of, server_path};
use crate::entry::{EntryForm, Shape, file};
use crate::guard::{Owner, Signed};
use crate::reply::{Answer, Fields, Refusal, go_to, html};
use crate::words::Wording;

#[derive(Template)]
#[template(path = "edit.html")]
struct EditPage {
    frame: Frame,
    /// The server and its entry's revision, unless it is new.
    existing: Option<(String, String)>,
    form: EntryForm,
    file: String,
    /// Why nothing can be saved.
    lock: Option<String>,
}

fn page(owner: &Owner, frame: Frame, name: Option<&str>) -> Answer {
    owner.hub().follow_files();
    let entry = name.map(|name| entry_of(owner, name)).transpose()?;
    Ok(html(&EditPage {
        frame,
        existing: name.zip(entry.as_ref()).map(|(name, entry)| (name.into(), file::revision(owner, entry))),
        form: entry.map(|entry| EntryForm::of(&entry, owner.journal())).unwrap_or_default(),
        file: owner.hub().config_path().display().to_string(),
        lock: file::open(owner).err().map(|refusal| refusal.advice),
    }))
}

pub async fn show_new(Extension(owner): Signed) -> Answer {
    page(&owner, Frame::new("Add a server", "/add"), None)
}

pub async fn show(Extension(owner): Signed, Path(name): Path<String>) -> Answer {
    page(&owner, Frame::new(&format!("Edit {name}"), "/"), Some(&name))
}

pub async fn add(Extension(owner): Signed, Form(fields): Form<Fields>) -> Answer {
    let name = fields.get("name").trim();
    file::add(&owner, &[(name, EntryForm::default().apply(&fields)?)])?;
    Ok(go_to(&server_path(name)))
}

pub async fn add_snippet(Extension(owner): Signed, Form(fields): Form<Fields>) -> Answer {
    let mut pasted = parse_snippet(fields.get("snippet"))?;
    pasted.iter_mut().try_for_each(|pasted| run_in_workspace(&mut pasted.entry))?;
    if pasted.len() > 1 && fields.filled("name").is_some() {
        return Err(Refusal::invalid(
            "The snippet has several servers, which keep their names. Empty the name",
        ));
    }
    let named =
        pasted.iter().map(|it| Some((fields.filled("name").or(it.name.as_deref())?, it.entry.clone())));
    let servers: Vec<_> = named
        .collect::<Option<_>>()
        .ok_or_else(|| Refusal::invalid("The snippet does not name its server. Give it a name"))?;
    file::add(&owner, &servers)?;
    Ok(go_to(&if let [(name, _)] = servers[..] { server_path(name) } else { "/".into() }))
}

pub async fn save(Extension(owner): Signed, Path(name): Path<String>, Form(fields): Form<Fields>) -> Answer {
    file::replace(&owner, &name, fields.get("revision"), |old| {
        EntryForm::of(old, owner.journal()).apply(&fields)
    })?;
    Ok(go_to(&server_path(&name)))
}

/// A snippet says what to run. The hub's own settings for the server stay.
pub async fn save_snippet(
    Extension(owner): Signed,
    Path(name): Path<String>,
    Form(fields): Form<Fields>,
) -> Answer {
    let Ok([PastedServer { entry, .. }]) = <[_; 1]>::try_from(parse_snippet(fields.get("snippet"))?) else {
        return Err(Refusal::invalid(
            "The snippet has several servers. Paste only the one that replaces this",
        ));
    };
    refuse_placeholders(&entry)?;
    let Entry { source, args, cwd, env, enabled, .. } = entry;
    file::replace(&owner, &name, fields.get("revision"), |old| {
        let mut entry = Entry { source, args, cwd, env, enabled: enabled && old.enabled, ..old.clone() };
        match entry.source {
            Source::Remote(_) => entry.pass_env = PassEnv::default(),
            _ => entry.cwd = entry.cwd.or(old.cwd.clone()),
        }
        Ok(entry)
    })?;
    Ok(go_to(&server_path(&name)))
}

pub async fn remove(
    Extension(owner): Signed,
    Path(name): Path<String>,
    Form(fields): Form<Fields>,
) -> Answer {
    file::remove(&owner, &name, fields.get("revision"))?;
    owner.ui.jobs.dismiss(&name);
    Ok(go_to("/"))
}
