//! What a recogniser makes of some data.

use crate::base::advice::shell_words;
use crate::rules::Rules;

pub struct Proposal {
    pub rules: Rules,
    /// What they do, in words that follow "--tidy would".
    pub gain: &'static str,
    /// The wrapper has a field, such as the name of a shop, within which alone the records' ids may be unique.
    pub has_scope: bool,
}

impl Proposal {
    pub fn new(gain: &'static str, set: impl FnOnce(&mut Rules)) -> Self {
        let mut rules = Rules::default();
        set(&mut rules);
        Self {
            rules,
            gain,
            has_scope: false,
        }
    }

    pub fn flags(&self) -> Vec<String> {
        typed_flags(&self.rules)
    }
}

/// Each rule as it is typed.
pub fn typed_flags(rules: &Rules) -> Vec<String> {
    rules.flags().iter().map(|flag| shell_words(flag)).collect()
}
