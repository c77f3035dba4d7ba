//! Names for tables and columns, with substitutes where SQLite cannot take the key as written.

use foldhash::HashSet;

use super::Purpose;
use crate::destructure::{Nest, NestRole};
use crate::rules::Names;

/// The alias of the rowid that is kept free of the user's keys.
pub const ROWID: &str = "_rowid_";

const BOOKKEEPING: [(Purpose, &str); 8] = [
    (Purpose::Id, "__id__"),
    (Purpose::ParentId, "__parent_id__"),
    (Purpose::Index, "__index__"),
    (Purpose::Key, "__key__"),
    (Purpose::ChildId, "__child_id__"),
    (Purpose::Shape, "__shape__"),
    (Purpose::Exact, "__exact__"),
    (Purpose::Spill, "__spill__"),
];

/// The names in use in a database or a table, compared as SQLite does: folding ASCII case.
#[derive(Clone, Debug, Default)]
pub struct Namespace {
    taken: HashSet<String>,
    /// How many of them are tables.
    pub table_count: usize,
}

impl Namespace {
    pub(super) fn for_columns() -> Self {
        let mut names = Self::default();
        BOOKKEEPING.iter().map(|(_, name)| *name).chain([ROWID]).for_each(|name| _ = names.reserve(name));
        names
    }

    /// Returns whether the name was free.
    pub fn reserve(&mut self, name: &str) -> bool {
        self.taken.insert(name.to_ascii_lowercase())
    }

    pub fn release(&mut self, name: &str) {
        self.taken.remove(&name.to_ascii_lowercase());
    }

    fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(&name.to_ascii_lowercase())
    }

    /// Takes `wanted`, or else the first free one of `wanted_2`, `wanted_3` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        let wanted = if wanted.is_empty() { "_".to_owned() } else { wanted.replace('\0', "_") };
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let name = std::iter::once(wanted.clone()).chain(numbered).find(|name| self.is_free(name)).unwrap_or_default();
        self.reserve(&name);
        name
    }

    pub(super) fn claim_column(&mut self, purpose: &Purpose) -> String {
        match (purpose.path(), BOOKKEEPING.iter().find(|(known, _)| known == purpose)) {
            (Some(path), _) => self.claim(&path.joined("_")),
            (None, found) => found.map_or("", |(_, name)| name).to_owned(),
        }
    }

    pub fn claim_table(&mut self, root: &str, nest: &Nest, naming: Names) -> String {
        let wanted = nest.wanted_name(root, naming);
        let is_usable =
            !is_reserved(&wanted) && !wanted.is_empty() && (nest.role == NestRole::Root || self.is_free(&wanted));
        let name = match nest.role {
            _ if is_usable => wanted,
            NestRole::Root => format!("root_{wanted}"),
            _ => format!("{root}_{wanted}"),
        };
        self.table_count += 1;
        self.claim(&if is_reserved(&name) { format!("root_{name}") } else { name })
    }
}

fn is_reserved(name: &str) -> bool {
    ["sqlite_", "_denest_"]
        .iter()
        .any(|prefix| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
}

impl Nest {
    /// The name of the nest's table, if nothing is in the way.
    pub fn wanted_name(&self, root: &str, naming: Names) -> String {
        let steps =
            self.steps.iter().map(|keys| if keys.steps.is_empty() { "items".to_owned() } else { keys.joined("_") });
        let name = match (naming, self.steps.as_slice()) {
            (Names::Name, [keys]) if keys.steps.is_empty() => format!("{root}_items"),
            (Names::Name, [keys]) => keys.joined("_"),
            _ => std::iter::once(root.to_owned()).chain(steps).collect::<Vec<_>>().join("__"),
        };
        if self.role == NestRole::Link { format!("{name}_links") } else { name }
    }
}
