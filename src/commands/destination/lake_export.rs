//! Exports from a lake. An earlier state of a Delta lake is read from the tables' own versions.

use super::store_commands::DocumentSink;
use crate::base::error::Result;
use crate::commands::export::{ExportOptions, Exported, export_roots};
use crate::store::catalog::{Catalog, Store};
use crate::store::lake::Lake;

pub fn export_lake(lake: &Lake, options: &ExportOptions, each: DocumentSink) -> Result<Exported> {
    let db = Catalog::open(lake)?;
    let roots = db.select_roots(options.table.as_deref())?;
    let Some(as_of) = &options.as_of else {
        lake.audit_changed(&roots, options.salvage)?;
        return export_roots(&db, &roots, options, each);
    };
    let names = roots.iter().map(|root| root.name.as_str());
    let loads = as_of.resolve(&lake.past_loads()?, names)?;
    // All are opened first, so that nothing is printed if one is gone.
    let mut states = Vec::new();
    for (root, load) in roots.iter().zip(loads) {
        let past = (load < lake.last_load).then(|| lake.as_of(load, std::slice::from_ref(root)));
        states.push(past.transpose()?);
    }
    let mut all = Exported::default();
    for (root, past) in roots.into_iter().zip(states) {
        let options = ExportOptions {
            as_of: None,
            ..options.clone()
        };
        let state = past.as_ref().unwrap_or(lake);
        let db = Catalog::open(state)?;
        let roots = [db.require_root(&root.name)?];
        state.audit_changed(&roots, options.salvage)?;
        let exported = export_roots(&db, &roots, &options, &mut *each)?;
        all.documents += exported.documents;
        all.incomplete += exported.incomplete;
        all.missing += exported.missing;
    }
    Ok(all)
}
