//! What a user is shown of a server until it has listed with their credentials. Its real lists may be another account's.

use std::sync::{Arc, LazyLock};

use yard_wire::{Json, ListKind, Object, Revision, ServerHello};

use crate::catalog::{Catalog, List};

pub const CONNECT_TOOL: &str = "connect_account";

const DEFINITION: &str = r#"{"name":"connect_account","description":"This server needs the user's own credentials, and lists its tools once it runs with them. Call this when the user wants to use it. It says what is in the way, and gives a link for the user to open.","inputSchema":{"type":"object","properties":{}},"annotations":{"readOnlyHint":true}}"#;
/// A client learns capabilities once, so these are all that the real server may turn out to have.
const CAPABILITIES: &str = r#"{"tools":{},"prompts":{},"resources":{"subscribe":true},"completions":{}}"#;

pub fn placeholder_catalog() -> Arc<Catalog> {
    static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
        let greeting = Object::new().with("capabilities", Json::literal(CAPABILITIES));
        let mut tools = List::new(ListKind::Tools, vec![Json::literal(DEFINITION)]);
        Arc::make_mut(&mut tools).items[0].is_placeholder = true;
        let lists = [tools, Arc::default(), Arc::default(), Arc::default()];
        Arc::new(Catalog::of_lists(ServerHello::new(Revision::NEWEST, &greeting, None), lists))
    });
    CATALOG.clone()
}
