//! An object that was only ever empty is stored as a record, with a row of its own. Once it turns out to be a map,
//! those rows go, since each would count as an entry.

use super::document_spool::DocumentSpool;
use super::target::Target;
use crate::error::Result;
use crate::passes::Shredded;
use crate::plan::{Limits, MapChoice, Plan};
use crate::sqlite::catalog::ledger;
use crate::sqlite::read::documents::DocumentReader;
use crate::sqlite::write::{EncodedRows, Version};

/// Rewrites the stored documents where `extended` has found such maps. Returns whether it did.
pub fn settle_late_maps(target: &mut Target, extended: &Plan, limits: &Limits) -> Result<bool> {
    let mut plan = target.plan();
    for (site, choice) in &mut plan.maps {
        if *choice == MapChoice::Open && extended.maps.get(site) == Some(&MapChoice::MapUnlessEmpty)
        {
            *choice = MapChoice::Map;
        }
    }
    // Writing an edited document again would make the edit look like the original.
    if plan.maps == target.root.maps || !target.audit()?.damaged.is_empty() {
        return Ok(false);
    }
    plan.stored_under = Some(plan.rules.clone());
    let mut spool = DocumentSpool::new(target.db, target.threads)?;
    let mut reader = DocumentReader::new(target.db, target.root.id, &plan.schema);
    ledger::each(target.db, target.root.id, |entry| {
        reader.next(&entry)?;
        if memchr::memmem::find(&reader.text, b"{}").is_some() {
            spool.push(&entry, &reader.text)
        } else {
            Ok(())
        }
    })?;
    spool.flush()?;
    let surveyed = spool.survey(&plan)?;
    let plan = spool
        .feed()
        .infer(
            &plan,
            Some(&surveyed.survey),
            &surveyed.incoming,
            &|_| true,
            limits,
        )?
        .plan;
    target.root.adopt(&plan);
    target.tables.grow(&plan.schema)?;
    let (mut writer, _) = target.writer();
    writer.make_room(&[], &[], spool.origins.len())?;
    let write = |Shredded { documents, batch }: &Shredded, _: &mut ()| {
        let versions: Vec<Version> = documents
            .iter()
            .map(|wanted| Version {
                is_update: true,
                ..spool.version(wanted.source, wanted.arrival)
            })
            .collect();
        writer.write(batch, &EncodedRows::default(), &versions)
    };
    spool.feed().shred(
        &plan,
        &surveyed.incoming,
        |arrival| Some(spool.origins[arrival].repeat),
        |_, ()| Ok(()),
        write,
    )?;
    writer.finish(spool.feed().threads).map(|()| true)
}
