//! Names that a format can take, with a substitute for each that it cannot.

use foldhash::HashSet;

use super::tables::SourceTable;
use crate::base::advice::acts_on_terminal;
use crate::schema::plan::{Namespace, Spelling};

/// What a format allows in a name. Control characters are never allowed.
pub struct NameRules {
    pub longest: usize,
    /// How much a character counts towards `longest`.
    pub length_of: fn(char) -> usize,
    pub forbidden: &'static str,
    /// Characters that cannot be first or last.
    pub forbidden_at_ends: &'static str,
    pub ignores_case: bool,
    /// Whether the format gives a name a meaning of its own. With `_` in front, it must have none.
    pub is_reserved: fn(&str) -> bool,
}

/// A name for each table's file or folder, as a load into a folder would spell it.
pub fn file_names(tables: &[SourceTable]) -> Vec<String> {
    let mut taken = Namespace::new(Spelling {
        is_folder: true,
        ..Spelling::default()
    });
    taken.claim_all(tables.iter().map(|table| table.name.as_str()))
}

/// The names in one workbook.
pub struct NameSet {
    rules: &'static NameRules,
    taken: HashSet<String>,
}

impl NameSet {
    pub fn new(rules: &'static NameRules) -> Self {
        Self {
            rules,
            taken: HashSet::default(),
        }
    }

    /// Those that are fine as they are go first, so that no substitute takes another's name.
    pub fn claim_all<'n>(&mut self, wanted: impl IntoIterator<Item = &'n str>) -> Vec<String> {
        let mut names = Vec::from_iter(wanted.into_iter().map(str::to_owned));
        let mut unfit = Vec::from_iter(&mut names);
        unfit.retain(|name| !(self.fitted(name, "") == **name && self.take(name)));
        for name in unfit {
            *name = self.claim(name);
        }
        names
    }

    /// The nearest name that the rules allow, with `_2`, `_3` and so on if that is taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = self.fitted(wanted, "");
        let mut number = 1;
        while !self.take(&name) {
            number += 1;
            name = self.fitted(wanted, &format!("_{number}"));
        }
        name
    }

    fn take(&mut self, name: &str) -> bool {
        self.taken.insert(if self.rules.ignores_case {
            name.to_uppercase().to_lowercase()
        } else {
            name.to_owned()
        })
    }

    fn fitted(&self, wanted: &str, suffix: &str) -> String {
        let rules = self.rules;
        let mut characters = Vec::new();
        if wanted.is_empty() || (rules.is_reserved)(wanted) {
            characters.push('_');
        }
        let mut length = characters.len() + suffix.len();
        for c in wanted.chars() {
            length += (rules.length_of)(c);
            if length > rules.longest {
                break;
            }
            let is_allowed = !acts_on_terminal(c) && !rules.forbidden.contains(c);
            characters.push(if is_allowed { c } else { '_' });
        }
        for end in [0, characters.len() - 1] {
            if rules.forbidden_at_ends.contains(characters[end]) {
                characters[end] = '_';
            }
        }
        String::from_iter(characters) + suffix
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: NameRules = NameRules {
        longest: 200,
        length_of: char::len_utf8,
        forbidden: "/",
        forbidden_at_ends: ".",
        ignores_case: true,
        is_reserved: |name| name == "ours",
    };

    #[test]
    fn a_substitute_takes_no_name_that_another_has_by_right() {
        let names = NameSet::new(&RULES).claim_all(["a/b", "a_b", "É", "é", "é_2", "..", "ours"]);
        assert_eq!(names, ["a_b_2", "a_b", "É", "é_3", "é_2", "__", "_ours"]);
    }

    #[test]
    fn a_long_name_is_cut_between_characters_with_room_for_its_number() {
        let long = "é".repeat(100);
        let names = NameSet::new(&RULES).claim_all([&*format!("{long}a"), &format!("{long}b")]);
        assert_eq!(names, [long, "é".repeat(99) + "_2"]);
    }
}
