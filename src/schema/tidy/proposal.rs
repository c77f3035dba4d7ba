//! What a recogniser makes of some data.

use crate::base::advice::shell_words;
use crate::rules::Rules;

pub struct Proposal {
    pub rules: Rules,
    /// What they do, in words that follow "--tidy would".
    pub gain: &'static str,
    /// The wrapper has a field, such as the name of a shop, within which alone the records' ids may be unique.
    pub has_scope: bool,
    /// A rule of the user's needs it, so it stands even if some value does not fit.
    pub is_asked_for: bool,
}

impl Proposal {
    pub fn new(gain: &'static str, set: impl FnOnce(&mut Rules)) -> Self {
        let mut rules = Rules::default();
        set(&mut rules);
        Self {
            rules,
            gain,
            has_scope: false,
            is_asked_for: false,
        }
    }

    /// Whether what is inside its value will have other paths, or none.
    pub fn moves_paths(&self) -> bool {
        let rules = &self.rules;
        let changing = rules.unwrap.len() + rules.header.len() + rules.pivot.len();
        changing + rules.keep_json.len() + rules.map_of_lists.len() > 0
    }

    pub fn flags(&self) -> Vec<String> {
        typed_flags(&self.rules)
    }
}

/// Each rule as it is typed.
pub fn typed_flags(rules: &Rules) -> Vec<String> {
    rules.flags().iter().map(|flag| shell_words(flag)).collect()
}
