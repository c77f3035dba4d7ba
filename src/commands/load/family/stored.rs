//! The families that a destination has.

use indexmap::IndexMap;

use crate::base::error::Result;
use crate::rules::{FamilyRole, Path, Rules};
use crate::store::catalog::{Root, State};

pub struct StoredFamily<'a> {
    pub name: &'a str,
    /// Oldest first. A table of the family's name is among them even if no load has divided its input yet.
    pub tables: Vec<&'a Root>,
}

impl<'a> StoredFamily<'a> {
    pub fn named(name: &'a str, roots: &'a [Root]) -> Self {
        let name_of = |root: &'a Root| root.rules.family_name().unwrap_or(&root.name);
        let is_in_it = |root: &&'a Root| name_of(root).eq_ignore_ascii_case(name);
        let tables = Vec::from_iter(roots.iter().filter(is_in_it));
        Self {
            name: tables.first().copied().map_or(name, name_of),
            tables,
        }
    }

    /// Those that hold for all its tables. The oldest has them, since a restore takes that one back furthest.
    pub fn rules(&self) -> Result<Rules> {
        let Some(oldest) = self.tables.first() else {
            return Ok(Rules::default());
        };
        // What rebuilds have excluded or masked in every table must not come back with a new type.
        let in_every_table = |paths_of: fn(&Rules) -> &Vec<Path>| {
            let mut paths = paths_of(&oldest.rules).clone();
            paths.retain(|path| {
                self.tables
                    .iter()
                    .all(|root| paths_of(&root.rules).contains(path))
            });
            paths
        };
        Ok(oldest.rules.of_family()?.merged(&Rules {
            exclude: in_every_table(|rules| &rules.exclude),
            mask: in_every_table(|rules| &rules.mask),
            ..Rules::default()
        }))
    }

    /// What each table is for under the family's new `rules`.
    pub fn roles(&self, rules: &Rules) -> Vec<FamilyRole> {
        let lists = rules.record_lists();
        let first_role = |root: &Root| {
            let own = root.rules.records.iter().find(|own| lists.contains(own));
            match own.or(lists.first()).filter(|_| rules.table_by.is_none()) {
                Some(list) => FamilyRole::List(list.clone()),
                None => FamilyRole::Plain,
            }
        };
        let role = |root: &&Root| {
            let marked = root.rules.family_role().cloned();
            marked.unwrap_or_else(|| first_role(root))
        };
        self.tables.iter().map(role).collect()
    }

    pub fn count_documents(&self, state: &State) -> u64 {
        let schemas = self
            .tables
            .iter()
            .filter_map(|root| state.schemas.get(&root.id));
        let root_tables = schemas.filter_map(|schema| schema.tables.first());
        root_tables.map(|table| table.row_count.max(0) as u64).sum()
    }

    /// Whether documents of two types have been seen with one id.
    pub fn shares_ids(&self) -> bool {
        let mut marks = self.tables.iter().flat_map(|root| &root.rules.marks.family);
        marks.any(|mark| mark.shares_ids)
    }
}

pub fn stored_families(roots: &[Root]) -> Vec<StoredFamily<'_>> {
    let mut families = IndexMap::new();
    for name in roots.iter().filter_map(|root| root.rules.family_name()) {
        let family = families.entry(name.to_ascii_lowercase());
        family.or_insert_with(|| StoredFamily::named(name, roots));
    }
    families.into_values().collect()
}
