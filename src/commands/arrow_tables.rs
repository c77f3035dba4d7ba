//! The tables in memory, as Arrow record batches.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use index_vec::IndexVec;

use super::no_database::{
    InputRoot, Repeats, Streams, TrialLoad, each_root, last_versions, number_duplicates,
};
use crate::base::error::Result;
use crate::commands::load::LoadOptions;
use crate::input::Input;
use crate::json::DuplicateCounter;
use crate::passes::{ColumnarPass, Feed, SurveyOptions};
use crate::reconcile::{Incoming, IncomingId, Stored};
use crate::rows::columnar::{EncodedRows, FieldLayout, arrow_schema};
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Spelling, TableId};

/// A table with the columns that a Parquet load gives it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ArrowTable {
    /// Its name.
    pub name: String,
    /// The table that it hangs under in the tree; `None` for a root table.
    pub parent: Option<String>,
    /// That of every batch.
    pub schema: SchemaRef,
    /// Its rows, in the order of the documents.
    pub batches: Vec<RecordBatch>,
}

/// The outcome of [`arrow_tables`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ArrowTables {
    /// Each root table, followed by its descendants.
    pub tables: Vec<ArrowTable>,
    /// What was decided for the user, and what reading came across.
    pub notes: Vec<Note>,
}

/// Makes the tables of a first Parquet load, in memory.
///
/// Under a key, only the last version of a document has rows. Without one every document has, also where a
/// load would take those of two inputs for the same.
///
/// ```
/// use denest::{Input, LoadOptions};
///
/// let json = r#"{"name": "Ada", "tags": ["math", "code"]}"#;
/// let made = denest::arrow_tables([Input::reader(json.as_bytes())], &LoadOptions::default())?;
///
/// assert_eq!(made.tables[1].name, "tags");
/// assert_eq!(made.tables[1].batches[0].num_rows(), 2);
/// # Ok::<(), denest::Error>(())
/// ```
pub fn arrow_tables<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<ArrowTables> {
    let limits = Limits::columnar(Spelling {
        is_folder: true,
        ..Spelling::default()
    });
    let mut tables = Vec::new();
    let mut notes = each_root(limits, inputs, options, Streams::Spooled, |root, load| {
        root.inputs.plan.rules.refuse_integer_ids("Arrow tables")?;
        tables.extend(tables_of(root, load)?);
        Ok(())
    })?;
    notes.retain(|note| !matches!(note, Note::LongDecimals(_)));
    Ok(ArrowTables { tables, notes })
}

fn tables_of(root: InputRoot, load: &mut TrialLoad) -> Result<Vec<ArrowTable>> {
    let feed = &root.inputs.feed();
    let plan = &root.inputs.plan;
    let (mut surveyed, ()) = load.survey(feed, plan, SurveyOptions::new(plan), |_, _, _| Ok(()))?;
    feed.complete(plan, &Stored::default(), &mut surveyed.incoming)?;
    let incoming = &surveyed.incoming;
    let repeats = if plan.is_keyed() {
        last_versions(feed, plan, incoming)?
    } else {
        // Equal documents are numbered across the sources, so that no two have one id.
        number_duplicates(plan, incoming, Some(&mut DuplicateCounter::default()))
    };
    // A version that has given way must not add columns.
    let is_whole = repeats.iter().flatten().count() as u64 == surveyed.survey.documents();
    let survey = is_whole.then_some(&surveyed.survey);
    let has_rows = |arrival: IncomingId| repeats[arrival].is_some();
    let inference = feed.infer(plan, survey, incoming, &has_rows, &load.limits)?;
    load.notes.extend(root.notes);
    load.add_tables(&inference, &surveyed.survey.effects);
    shred(feed, &inference, incoming, &repeats, &load.limits)
}

fn shred(
    feed: &Feed,
    inference: &Inference,
    incoming: &Incoming,
    repeats: &Repeats,
    limits: &Limits,
) -> Result<Vec<ArrowTable>> {
    let schema = &inference.plan.schema;
    let mut layouts: IndexVec<TableId, FieldLayout> = IndexVec::new();
    for table in schema.tables.indices() {
        let mut layout = FieldLayout::default();
        layout.grow(table, inference, None, &[], limits);
        layouts.push(layout);
    }
    let schemas: IndexVec<TableId, SchemaRef> = layouts
        .iter()
        .map(|layout| arrow_schema(&layout.fields))
        .collect();
    let to_batches = |encoded: EncodedRows| -> Result<Vec<(TableId, RecordBatch)>> {
        let mut batches = Vec::new();
        for (table, rows) in encoded.tables.into_iter_enumerated() {
            if let Some(rows) = rows {
                batches.push((table, rows.into_batch(schemas[table].clone())?));
            }
        }
        Ok(batches)
    };

    let mut batches: IndexVec<TableId, Vec<RecordBatch>> =
        layouts.iter().map(|_| Vec::new()).collect();
    let keep = |made: Vec<(TableId, RecordBatch)>, ()| {
        for (table, batch) in made {
            batches[table].push(batch);
        }
        Ok(())
    };
    let pass = ColumnarPass {
        feed: *feed,
        plan: &inference.plan,
        layouts: &layouts,
        incoming,
    };
    pass.run(|arrival| repeats[arrival], to_batches, |_| (), keep)?;

    let mut tables = Vec::new();
    for (table, parent) in schema.tree() {
        tables.push(ArrowTable {
            name: schema.tables[table].name.clone(),
            parent: parent.map(|parent| schema.tables[parent].name.clone()),
            schema: schemas[table].clone(),
            batches: std::mem::take(&mut batches[table]),
        });
    }
    Ok(tables)
}
