//! An entry's `sandbox`.

use crate::Template;

#[derive(Clone, Debug, PartialEq)]
pub enum Sandbox {
    Off,
    /// Only the guard, whatever the package's profile has.
    Guard,
    Block(SandboxBlock),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SandboxBlock {
    pub read: Vec<Template>,
    pub write: Vec<Template>,
    pub network: Network<Template>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Network<Host> {
    #[default]
    None,
    Any,
    Hosts(Vec<Host>),
}

impl Sandbox {
    pub fn block(&self) -> Option<&SandboxBlock> {
        if let Sandbox::Block(block) = self { Some(block) } else { None }
    }
}

impl SandboxBlock {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.read.iter().chain(&self.write).chain(self.network.hosts())
    }
}

impl<Host> Network<Host> {
    pub fn hosts(&self) -> &[Host] {
        if let Network::Hosts(hosts) = self { hosts } else { &[] }
    }
}
