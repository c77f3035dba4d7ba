//! Rules that were given for a whole command: those of each root table, and the file that they came from.

use std::collections::BTreeMap;

use super::pinned::PinOrigin;
use super::set::Rules;
use crate::base::error::{Error, Result};

impl Rules {
    /// Those that hold for one root table: its own, with those for all on top.
    pub(crate) fn for_root(&self, name: &str) -> Rules {
        let for_all = Rules {
            root: BTreeMap::new(),
            ..self.clone()
        };
        match self.own_rules(name) {
            Some(own) => own.clone().merged(&for_all),
            None => for_all,
        }
    }

    fn own_rules(&self, name: &str) -> Option<&Rules> {
        let mut roots = self.root.iter();
        let named = roots.find(|(root, _)| root.eq_ignore_ascii_case(name));
        let is_pinned_as = |own: &&Rules| own.pinned.as_ref().is_some_and(|pin| pin.is_for(name));
        let own = named.map(|(_, own)| own);
        own.or_else(|| self.root.values().find(is_pinned_as))
    }

    /// The root tables that have a pinned schema of their own.
    pub(crate) fn pinned_roots(&self) -> impl Iterator<Item = &str> {
        let pinned = self.root.iter().filter(|(_, own)| own.pinned.is_some());
        pinned.map(|(name, _)| name.as_str())
    }

    /// Where root tables are pinned, fails for any other.
    pub(crate) fn require_root(&self, name: &str) -> Result<()> {
        let pinned = Vec::from_iter(self.pinned_roots());
        if pinned.is_empty() || self.own_rules(name).is_some() {
            return Ok(());
        }
        let message = format!("the rules pin no root table {name}");
        Err(Error::usage(message)
            .hint(format!("they have: {}", pinned.join(", ")))
            .hint("name one of those with --table, or load this input without the rules file"))
    }

    /// Fails if the root tables' own rules cannot all hold.
    pub(crate) fn check_roots(&self) -> Result<()> {
        if self.pinned.is_some() && !self.root.is_empty() {
            let message =
                "with several root tables, each has its own `pinned`, as in [root.orders.pinned]";
            return Err(Error::usage(message));
        }
        let mut owners = BTreeMap::new();
        for (name, own) in &self.root {
            if name.is_empty() || !own.root.is_empty() {
                let message =
                    format!("[root.{name}]: a root table needs a name, and has no `root` in it");
                return Err(Error::usage(message));
            }
            for table in own.pinned.iter().flat_map(|pinned| &pinned.tables) {
                let other = owners.insert(table.name.to_ascii_lowercase(), name);
                if let Some(other) = other.filter(|other| *other != name) {
                    let table = &table.name;
                    let message =
                        format!("the root tables {other} and {name} both pin a table {table}");
                    return Err(Error::usage(message));
                }
            }
        }
        Ok(())
    }

    /// Says that these rules are all that a file has. Errors and advice about their pinned schemas then name it.
    pub fn of_file(mut self, file: &str) -> Rules {
        self.set_origin(file, &[]);
        let for_all = self.flags();
        for own in self.root.values_mut() {
            own.set_origin(file, &for_all);
        }
        self
    }

    fn set_origin(&mut self, file: &str, other_flags: &[Vec<String>]) {
        let flags = [&self.flags(), other_flags].concat();
        if let Some(pinned) = &mut self.pinned {
            let file = file.to_owned();
            pinned.origin = Some(PinOrigin { file, flags });
        }
    }
}
