//! What the hub offers in `initialize`. A server should ignore what it does not know, but many refuse it.

use yard_wire::{Json, Object, Revision, era};

#[derive(Clone, Copy)]
enum Capabilities {
    Full,
    /// Only these, each with no members.
    Bare(&'static [&'static str]),
}

#[derive(Clone, Copy)]
struct Offer(Revision, Capabilities);

const WITH_ELICITATION: Capabilities = Capabilities::Bare(&["roots", "sampling", "elicitation"]);
const WITHOUT_ELICITATION: Capabilities = Capabilities::Bare(&["roots", "sampling"]);
const NONE: Capabilities = Capabilities::Bare(&[]);

/// In the order in which they are tried, so that a server gets the most that it takes.
const OFFERS: &[Offer] = &[
    Offer(Revision::NEWEST_LEGACY, Capabilities::Full),
    Offer(Revision::NEWEST_LEGACY, WITH_ELICITATION),
    Offer(Revision::V2025_06_18, WITH_ELICITATION),
    Offer(Revision::V2025_03_26, WITHOUT_ELICITATION),
    Offer(Revision::V2024_11_05, WITHOUT_ELICITATION),
    Offer(Revision::NEWEST_LEGACY, NONE),
    Offer(Revision::V2025_06_18, NONE),
];

/// An error that has one of these is about the offer.
const ABOUT_OFFER: [&str; 5] = ["protocol", "version", "capabilit", "elicitation", "field"];

/// How far one start of a server has got through the offers.
#[derive(Default)]
pub(crate) struct Offers {
    refused: usize,
    was_offer_blamed: bool,
}

impl Offers {
    pub fn params(&self, capabilities: &Json) -> Object {
        OFFERS[self.refused].params(capabilities)
    }

    /// Moves on to the next offer. Returns false if there is none.
    pub fn advance(&mut self, refusal: &str) -> bool {
        let has_next = self.refused + 1 < OFFERS.len();
        self.refused += usize::from(has_next);
        self.was_offer_blamed =
            has_next && ABOUT_OFFER.iter().any(|word| refusal.to_lowercase().contains(word));
        has_next
    }

    /// Whether the last refusal makes it worth starting the server again. True once for each.
    pub fn may_do_better(&mut self) -> bool {
        std::mem::take(&mut self.was_offer_blamed)
    }
}

impl Offer {
    /// `full` is all that the hub can do as a client.
    fn params(self, full: &Json) -> Object {
        let capabilities = match self.1 {
            Capabilities::Full => full.clone(),
            Capabilities::Bare(names) => {
                let declared = names.iter().filter(|name| full.at(&[name]).is_some());
                declared.fold(Object::new(), |bare, name| bare.with(name, Json::EMPTY_OBJECT)).into()
            }
        };
        Object::new()
            .with("protocolVersion", self.0.as_str())
            .with("capabilities", capabilities)
            .with("clientInfo", era::IMPLEMENTATION)
    }
}
