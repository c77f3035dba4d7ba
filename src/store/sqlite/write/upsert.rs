//! Carries a load's decision out through SQL, with or without the indexes in place.

use super::data_pages::EncodedRecords;
use super::documents::DocumentWriter;
use crate::base::error::Result;
use crate::passes::{Feed, Shredded};
use crate::reconcile::{Action, DocumentId};
use crate::store::catalog::{DocumentsToWrite, Outcome, new_holdings, record_holdings};
use crate::store::sqlite::catalog::lookup;

pub fn upsert(
    mut writer: DocumentWriter,
    feed: Feed,
    to_write: DocumentsToWrite,
    outcome: Outcome,
) -> Result<()> {
    let changes = outcome.changes;
    let updated = changes
        .fates
        .iter()
        .filter(|fate| fate.action == Action::Update)
        .map(|fate| fate.document);
    let replaced: Vec<DocumentId> = updated
        .clone()
        .filter(|&document| changes.replaced.contains(document))
        .collect();
    let needs_indexes = writer.make_room(&changes.removed, &replaced, updated.count())?;
    let fates = &changes.fates;
    let table_count = to_write.plan.schema.tables.len();
    let write = |writer: &mut DocumentWriter, actions: &[Action], wants_records: bool| {
        feed.shred_in_parts(
            to_write.plan,
            to_write.incoming,
            |arrival| to_write.repeat_of(arrival, actions),
            |arrival| fates[arrival].action == Action::Add,
            |shredded, encoded: &mut EncodedRecords| {
                if wants_records {
                    encoded.encode(&shredded.batch, table_count);
                }
                Ok(())
            },
            |Shredded { documents, batch }, encoded| {
                writer.write(batch, encoded, &to_write.versions(documents))
            },
        )
    };
    let added = changes.counts.added;
    let is_cleared = !needs_indexes && !replaced.is_empty();
    if !is_cleared && !writer.favours_dropping_indexes(added) {
        write(&mut writer, &[Action::Update, Action::Add], false)?;
    } else if needs_indexes {
        write(&mut writer, &[Action::Update], false)?;
        let wants_records = writer.drop_indexes(added)?;
        write(&mut writer, &[Action::Add], wants_records)?;
    } else {
        let wants_records = writer.drop_indexes(added + replaced.len() as u64)?;
        write(&mut writer, &[Action::Update, Action::Add], wants_records)?;
    }
    record_holdings(writer.tables.db, outcome, writer.load)?;
    list_natural_ids(&mut writer, outcome)?;
    writer.finish(feed.threads)
}

/// Makes the documents of each source whose natural ids are unique known by them.
fn list_natural_ids(writer: &mut DocumentWriter, outcome: Outcome) -> Result<()> {
    for (source, changes) in outcome.changes.sources.iter_enumerated() {
        if !changes.has_unique_ids || outcome.incoming.sources[source].arrivals.is_empty() {
            continue;
        }
        for holding in new_holdings(outcome, source) {
            if let Some(natural) = holding.natural {
                writer.lookup.add(natural.0.get(), holding.document);
            }
        }
        let stored = &outcome.stored.sources[source];
        if !stored.had_unique_ids {
            lookup::add_natural_ids(writer.tables.db, stored.id)?;
        }
    }
    Ok(())
}
