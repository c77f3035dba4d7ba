//! The catalog as routing sees it, in which each family is one root table.

use foldhash::{HashMap, HashSet};

use super::stored::stored_families;
use crate::base::error::Result;
use crate::store::catalog::{Catalog, Root};

/// Each family is a root with its name, its rules and the number of its oldest table, and has each source once.
/// `None` if there is no family.
pub fn united<'s>(db: &Catalog<'s>) -> Result<Option<Catalog<'s>>> {
    let families = stored_families(&db.state.roots);
    if families.is_empty() {
        return Ok(None);
    }
    let mut state = db.store.state()?;
    let mut united_ids = HashMap::default();
    for family in families {
        let oldest = family.tables[0];
        united_ids.extend(family.tables.iter().map(|root| (root.id, oldest.id)));
        if let Some(root) = state.roots.iter_mut().find(|root| root.id == oldest.id) {
            *root = Root {
                name: family.name.to_owned(),
                rules: family.rules()?,
                ..oldest.clone()
            };
        }
    }
    let united_id = |id| united_ids.get(&id).copied().unwrap_or(id);
    state.roots.retain(|root| united_id(root.id) == root.id);
    let mut seen = HashSet::default();
    state.sources.retain_mut(|source| {
        source.root = united_id(source.root);
        source.name.is_none() || seen.insert((source.root, source.name.clone()))
    });
    Ok(Some(Catalog::of(db.store, state)))
}
