//! What turns the documents of one root table into rows.

use std::sync::{Arc, Mutex, PoisonError};

use super::Effects;
use crate::destructure::{MapChoices, Plan, Rows};
use crate::document::{Reshaper, write_without};
use crate::error::{Error, Result};
use crate::input::ColumnKinds;
use crate::json::{ROOT, Tree};
use crate::rules::{Path, Rules, SchemaMode};
use crate::schema::{Novelty, Schema};
use crate::store::Root;
use crate::words::excerpt;

pub struct Lane {
    pub plan: Arc<Plan>,
    pub reshaper: Reshaper,
    /// The schema that documents must keep to, under `freeze` or `ignore`.
    pub fixed: Option<Schema>,
    pub maps: Mutex<Arc<MapChoices>>,
    pub column_kinds: Mutex<ColumnKinds>,
}

impl Lane {
    pub fn new(table: &str, rules: &Rules) -> Self {
        Self {
            plan: Arc::new(Plan::new(table, rules)),
            reshaper: Reshaper::new(rules),
            fixed: None,
            maps: Mutex::default(),
            column_kinds: Mutex::default(),
        }
    }

    /// The lane of a stored root, with all that it remembers.
    pub fn of(root: &Root, fixed: Option<&Schema>) -> Self {
        let (maps, column_kinds) = (Mutex::new(Arc::new(root.maps.clone())), Mutex::new(root.column_kinds.clone()));
        Self { fixed: fixed.cloned(), maps, column_kinds, ..Self::new(&root.name, &root.rules) }
    }

    pub fn maps(&self) -> Arc<MapChoices> {
        Arc::clone(&self.maps.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn set_maps(&self, maps: MapChoices) {
        *self.maps.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(maps);
    }

    pub fn rows(&self) -> Rows {
        Rows::new(Arc::clone(&self.plan), self.maps())
    }

    /// Applies the rules to a parsed document, and adds its rows.
    pub(super) fn add(
        &self,
        tree: &mut Tree,
        seed: Option<&str>,
        rows: &mut Rows,
        effects: &mut Effects,
    ) -> Result<usize> {
        self.reshaper.apply(tree, &mut effects.matched)?;
        let document = rows.add(tree, seed)?;
        let novelties = self.fixed.as_ref().map(|schema| schema.novelties(rows, document, tree)).unwrap_or_default();
        if novelties.is_empty() {
            return Ok(document);
        }
        rows.remove_last();
        if self.plan.rules.schema == Some(SchemaMode::Freeze) {
            return Err(frozen(&novelties, tree));
        }
        if novelties[0].node == ROOT {
            return Err(Error::input(
                "under --schema ignore nothing is left of this document, since its own type is new",
            ));
        }
        for Novelty { table, path, .. } in &novelties {
            *effects.ignored.entry(format!("{table}.{path}")).or_default() += 1;
        }
        let retyped = novelties.iter().filter(|novelty| novelty.is_new_type);
        let ignored = retyped.map(|novelty| Path::of_node(tree, novelty.node)).collect();
        let mut text = Vec::new();
        write_without(tree, ROOT, &novelties.iter().map(|novelty| novelty.node).collect(), &mut text);
        tree.parse(&text).map_err(|error| Error::input(error.cause))?;
        let document = rows.add(tree, seed)?;
        rows.note_ignored(document, ignored);
        Ok(document)
    }
}

fn frozen(novelties: &[Novelty], tree: &Tree) -> Error {
    let samples = novelties.iter().take(5).map(|Novelty { node, table, path, is_new_type }| {
        format!(
            "{} {table}.{path}: {}",
            if *is_new_type { "new type in" } else { "new field" },
            excerpt(tree.raw(*node))
        )
    });
    samples
        .fold(Error::decision("this document does not fit the schema, which is frozen"), Error::hint)
        .choice(&["--schema", "evolve"], "add new fields and types from now on")
        .choice(&["--schema", "ignore"], "drop them from now on")
}
