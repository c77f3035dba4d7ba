//! What a document would add to a schema, for `--schema freeze` and `--schema ignore`.

use super::{Classes, Link, Purpose, Schema, Table};
use crate::destructure::{Class, Content, Rows, Slot, SlotRole};
use crate::json::{NodeId, Tree};
use crate::rules::Path;

/// A field or a type that the schema does not have.
#[derive(Debug)]
pub struct Novelty {
    pub node: NodeId,
    pub table: String,
    pub path: Path,
    pub is_new_type: bool,
}

impl Schema {
    /// The outermost new values of a document, whose tree is `tree`.
    pub fn novelties(&self, rows: &Rows, document: usize, tree: &Tree) -> Vec<Novelty> {
        let mut found: Vec<Novelty> = Vec::new();
        for row in rows.range(document).map(|row| rows.row(row)) {
            let form = rows.form(row.form());
            let Some(table) = self.table_of(rows.nest(form.nest)).map(|table| &self.tables[table]) else { continue };
            for slot in form.slots.iter().filter(|slot| slot.role == SlotRole::Field && self.is_new(table, slot, rows))
            {
                let keys = slot.path.keys().unwrap_or_default();
                let Some(node) = keys.iter().try_fold(row.node(), |node, key| tree.get(node, key)) else { continue };
                let is_new_type =
                    table.column(&slot.purpose()).is_some() || table.links.iter().any(|link| link.path == slot.path);
                found.push(Novelty {
                    node,
                    table: table.name.clone(),
                    path: slot.purpose().path().cloned().unwrap_or_default(),
                    is_new_type,
                });
            }
        }
        found.sort_by_key(|novelty| novelty.node);
        found.dedup_by(|inner, outer| tree.subtree(outer.node).contains(&inner.node));
        found
    }

    fn is_new(&self, table: &Table, slot: &Slot, rows: &Rows) -> bool {
        match slot.content {
            Content::Column(_, class) => match table.column(&slot.purpose()) {
                Some(column) => is_new_type(table.columns[column].classes, class),
                None => !(table.is_full && slot.can_spill()),
            },
            Content::Rows(nesting, nest) => match self.table_of(rows.nest(nest)) {
                Some(child) => !table.known_links.contains(&Link { path: slot.path.clone(), nesting, table: child }),
                None => !(self.is_full && slot.can_spill()),
            },
            Content::Inline => {
                let columns = table
                    .columns
                    .iter()
                    .filter(|column| matches!(column.purpose, Purpose::Field(_)))
                    .filter_map(|column| column.purpose.path());
                let mut paths = columns.chain(table.links.iter().map(|link| &link.path));
                !table.is_full && !paths.any(|path| path.steps.starts_with(&slot.path.steps))
            }
        }
    }
}

/// Whole numbers and fractions are one type here, as they are in JSON.
fn is_new_type(known: Classes, class: Class) -> bool {
    let alike: &[Class] = match class {
        Class::Nothing => return false,
        Class::Text | Class::Boolean => &[class],
        _ => &[Class::Integer, Class::WideInteger, Class::Digits, Class::Real],
    };
    !alike.iter().any(|&class| known.has(class))
}
