//! Brings the columns of Delta tables that a RESTORE has taken back in line with the layout.

use super::transaction::Lake;
use crate::rows::columnar::{Field, Recast};
use crate::schema::plan::StoredType;
use crate::store::catalog::RootId;

impl Lake {
    /// Gives the restored tables of a root the recasts that they need. The next removal carries those out.
    pub(super) fn update_restored_columns(&self, root: RootId) {
        let root = self.root(root).clone();
        for (table, layout) in root.schema.tables.iter().zip(&root.layouts) {
            if !self.state.borrow_mut().restored.remove(&table.name) {
                continue;
            }
            let mut recasts = Vec::new();
            for set in &layout.columns {
                let holders = set.siblings().chain([set.main]);
                let fields = holders.map(|field| &layout.fields[field]);
                for field in fields.filter(|field| self.has_other_type(&table.name, field)) {
                    recasts.push(Recast::Retype {
                        field: field.clone(),
                        exact: set.exact.map(|exact| layout.fields[exact].name.clone()),
                    });
                }
            }
            let is_outdated = self.tables.change(&table.name, |files| {
                files.edit.recasts.extend(recasts);
                files.needs_recasting()
            });
            if is_outdated {
                // The fields that are on record are not the table's, so it needs a commit even if it has no rows.
                self.state.borrow_mut().tables.remove(&table.name);
            }
        }
    }

    fn has_other_type(&self, table: &str, field: &Field) -> bool {
        let open = self.tables.open.borrow();
        let version = open.get(table).and_then(|open| open.version.as_ref());
        let found = version.and_then(|version| version.types.get(&field.name)?.as_str());
        let kind = match found {
            Some("boolean") => StoredType::Boolean,
            Some("long") => StoredType::Integer,
            Some("double") => StoredType::Real,
            Some("string") => StoredType::Text,
            Some(other) => match other.parse::<StoredType>() {
                Ok(kind) if kind.is_rich() => kind,
                _ => return false,
            },
            None => return false,
        };
        kind != field.kind
    }
}
