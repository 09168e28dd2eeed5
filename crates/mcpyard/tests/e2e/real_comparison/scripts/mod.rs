//! One test for each server. Those that CI leaves out are `#[ignore]`d.

mod browsers;
mod code;
mod databases;
mod documents;
mod git;
mod memory;
mod services;
mod utilities;
