//! An object that was only ever empty is stored as a record, with a row of its own. Once it turns out to be a map,
//! those rows go, since each would count as an entry.

use super::document_spool::DocumentSpool;
use super::target::Target;
use crate::base::error::Result;
use crate::reconcile::Action;
use crate::schema::plan::{Limits, MapChoice, Plan};
use crate::store::catalog::{Documents, RootTables};

/// Rewrites the stored documents where `extended` has found such maps. Returns whether it did.
pub fn settle_late_maps(
    target: &mut Target<impl RootTables>,
    extended: &Plan,
    limits: &Limits,
) -> Result<bool> {
    let mut root = target.root.clone();
    for (site, choice) in &mut root.maps {
        if *choice == MapChoice::Open && extended.maps.get(site) == Some(&MapChoice::MapUnlessEmpty)
        {
            *choice = MapChoice::Map;
        }
    }
    // Writing an edited document again would make the edit look like the original.
    if root.maps == target.root.maps || !target.audit()?.damaged.is_empty() {
        return Ok(false);
    }
    let plan = root.plan(target.tables.schema()).for_stored(&root.rules);
    let mut spool = DocumentSpool::new(target.db, target.threads)?;
    target.db.read(
        target.root.id,
        &plan.schema,
        Documents::All,
        &mut |entry, reader| {
            reader.next(&entry)?;
            if memchr::memmem::find(&reader.text, b"{}").is_some() {
                spool.push(&entry, &reader.text)
            } else {
                Ok(())
            }
        },
    )?;
    spool.flush()?;
    let surveyed = spool.survey(&plan)?;
    let inference = spool.feed().infer(
        &plan,
        Some(&surveyed.survey),
        &surveyed.incoming,
        &|_| true,
        limits,
    )?;
    target.adopt(&inference)?;
    let fates = spool.fates(
        |arrival| Some(spool.origins[arrival].repeat),
        Action::Update,
    );
    spool.with_documents(
        &inference.plan,
        &surveyed.incoming,
        &fates,
        |feed, to_write| target.tables.write_again(&target.root, feed, to_write),
    )?;
    Ok(true)
}
