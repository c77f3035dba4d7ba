//! Stage 3: from a document to a row for each level, with its id.
//!
//! Rows depend on the rules and on the choice of maps alone, never on the tables that exist.

mod cell;
mod form;
mod maps;
mod rows;
mod spots;
mod walk;

pub use crate::document::hash::{digest, hex_digits};
pub use cell::{Cell, Class, DateForm, Holds};
pub use form::{Body, Content, Form, Nest, NestRole, Nesting, Slot, SlotRole};
pub use maps::{MapChoice, MapChoices, detect_maps};
pub use rows::Rows;

use crate::document::identity::Key;
use crate::json::string;
use crate::rules::{Action, HashKind, Matcher, Names, Rules};

/// The rules of one root table, ready to apply.
#[derive(Clone, Debug)]
pub struct Plan {
    pub rules: Rules,
    pub hash: HashKind,
    pub dates: DateForm,
    key: Option<Key>,
    /// The line that follows a key in a root's hashed text.
    table_line: Vec<u8>,
    layout: Matcher<Action>,
    names: Names,
}

impl Plan {
    pub fn new(table: &str, rules: &Rules) -> Self {
        Self {
            rules: rules.clone(),
            hash: rules.hash.unwrap_or_default(),
            dates: DateForm::default(),
            key: Key::new(&rules.key),
            table_line: format!("\n{}", string::quoted(table.as_bytes())).into_bytes(),
            layout: rules.matcher(|action| !action.reshapes() && action != Action::Carry),
            names: rules.names.unwrap_or_default(),
        }
    }

    pub fn is_keyed(&self) -> bool {
        self.key.is_some()
    }
}
