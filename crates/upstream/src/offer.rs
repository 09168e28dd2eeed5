//! The revisions and capabilities that the hub offers in `initialize`. A server should ignore what it does not know,
//! but many reject it, so the hub falls back to simpler offers.

use yard_wire::{Json, Object, Revision, era};

#[derive(Clone, Copy)]
enum Capabilities {
    Full,
    /// Only the named capabilities, each as an empty object.
    Bare(&'static [&'static str]),
}

#[derive(Clone, Copy)]
struct Offer(Revision, Capabilities);

const WITH_ELICITATION: Capabilities = Capabilities::Bare(&["roots", "sampling", "elicitation"]);
const WITHOUT_ELICITATION: Capabilities = Capabilities::Bare(&["roots", "sampling"]);
const NONE: Capabilities = Capabilities::Bare(&[]);

/// Richest first, so that a server gets the best offer that it accepts.
const OFFERS: &[Offer] = &[
    Offer(Revision::NEWEST_LEGACY, Capabilities::Full),
    Offer(Revision::NEWEST_LEGACY, WITH_ELICITATION),
    Offer(Revision::V2025_06_18, WITH_ELICITATION),
    Offer(Revision::V2025_03_26, WITHOUT_ELICITATION),
    Offer(Revision::V2024_11_05, WITHOUT_ELICITATION),
    Offer(Revision::NEWEST_LEGACY, NONE),
    Offer(Revision::V2025_06_18, NONE),
];

/// A handshake error with one of these words is taken to be about the offer.
const OFFER_KEYWORDS: [&str; 5] = ["protocol", "version", "capabilit", "elicitation", "field"];

/// Which offer comes next, across the restarts of one start attempt.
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
            has_next && OFFER_KEYWORDS.iter().any(|word| refusal.to_lowercase().contains(word));
        has_next
    }

    /// Whether the last rejection was about the offer, so that a restart with the next one may work. It resets the
    /// flag.
    pub fn take_restart_hint(&mut self) -> bool {
        std::mem::take(&mut self.was_offer_blamed)
    }
}

impl Offer {
    /// The `initialize` parameters. `full` is the hub's whole set of client capabilities.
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
