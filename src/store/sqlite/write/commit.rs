//! Carries a commit out: through SQL, or in a new file as pages.

use std::fs::File;

use super::first_load::FirstLoad;
use super::grouping;
use super::root_tables::RootWriter;
use crate::base::error::Result;
use crate::store::catalog::{Applied, Catalog, Commit, Purge};
use crate::store::sql::undo;
use crate::store::sqlite::definition::primary_key;
use crate::store::sqlite::transaction::Transaction;

pub fn apply(db: &Transaction, commit: &Commit) -> Result<Vec<Applied>> {
    undo::begin(db, commit);
    let mut writers = Vec::new();
    for part in &commit.roots {
        writers.push(RootWriter::prepare(db, part, commit.load)?);
    }
    match db.new_file.take() {
        Some(file) => write_pages(db, file, &mut writers)?,
        None => writers.iter_mut().try_for_each(RootWriter::write_inputs)?,
    }
    let schemas = writers.iter().map(|writer| &writer.tables.schema);
    primary_key::declare(db, schemas.flat_map(|schema| &schema.tables))?;
    let mut all = Vec::new();
    for writer in &mut writers {
        all.push(writer.finish()?);
    }
    for (writer, applied) in writers.iter().zip(&mut all) {
        if writer.commit.purges
            && let Some(mut purge) = Purge::new(&Catalog::open(db)?, writer.commit)?
        {
            applied.notes.extend(writer.purge(&mut purge)?);
        }
    }
    writers.iter().try_for_each(RootWriter::keep_versions)?;
    Ok(all)
}

fn write_pages(db: &Transaction, file: File, writers: &mut [RootWriter]) -> Result<()> {
    for writer in writers.iter() {
        writer.tables.create_indexes()?;
    }
    // The view of a history is made from the stored documents.
    let has_history = writers.iter().any(|own| own.commit.root.rules.history);
    let projection = db.projection.as_ref().filter(|_| !has_history);
    if let Some(projection) = projection {
        let loaded = writers.iter().filter(|own| own.commit.inputs.is_some());
        for table in loaded.flat_map(|own| &own.tables.schema.tables) {
            grouping::create_index(db, projection, table)?;
        }
    }
    let mut pages = FirstLoad::begin(db, file, projection)?;
    let mut outcomes = Vec::new();
    for writer in writers {
        if let Some(inputs) = &writer.commit.inputs {
            pages.write_root(&mut writer.tables, inputs, writer.load)?;
            outcomes.push((writer.commit.root.id, inputs.outcome()));
        }
    }
    pages.finish(&outcomes)
}
