//! Exports from a lake. An earlier state of a Delta lake is read from the tables' own versions.

use super::store_commands::DocumentSink;
use crate::base::error::Result;
use crate::commands::export::{ExportOptions, Exported, export_from};
use crate::store::catalog::{Catalog, Store};
use crate::store::lake::Lake;

pub fn export_lake(lake: &Lake, options: &ExportOptions, each: DocumentSink) -> Result<Exported> {
    let Some(as_of) = &options.as_of else {
        return export_state(lake, options, each);
    };
    let roots = Catalog::open(lake)?.select_roots(options.table.as_deref())?;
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
            table: Some(root.name),
            as_of: None,
            ..options.clone()
        };
        let exported = export_state(past.as_ref().unwrap_or(lake), &options, each)?;
        all.documents += exported.documents;
        all.incomplete += exported.incomplete;
        all.missing += exported.missing;
    }
    Ok(all)
}

fn export_state(lake: &Lake, options: &ExportOptions, each: DocumentSink) -> Result<Exported> {
    let db = Catalog::open(lake)?;
    let roots = db.select_roots(options.table.as_deref())?;
    lake.audit_changed(&roots, options.salvage)?;
    export_from(&db, options, each)
}
