//! Tells maps, whose keys are data, from records, whose keys are field names.
//!
//! A record taken for a map is the worse mistake, so each rule asks for evidence that field names seldom give.

mod codes;
mod decide;
mod evidence;
mod generated;
mod keys;
#[cfg(test)]
mod tests;

pub use decide::is_map;
