//! The commands that need no database: `rows`, `flatten` and `inspect`.

mod flatten;
mod inspect;
mod rows;

use std::sync::Arc;

use foldhash::HashSet;
use rusqlite::types::ValueRef;

pub use flatten::{FlatNaming, Flattened, Leaf};
pub use inspect::{Inspection, PathStatistics, inspect};
pub use rows::{Row, rows, stream_rows};

use crate::destructure::{Class, Holds, Rows};
use crate::error::{ErrorKind, Result};
use crate::input::Sources;
use crate::json::number;
use crate::load::{LoadOptions, Namer, default_table};
use crate::pipeline::{Batch, Effects, Item, Job, Lane, Pipeline, Twins, What, add_source_notes, thread_count};
use crate::rules::Rules;
use crate::schema::{Namespace, Placement, Placements, Schema};
use crate::words::counted;

/// The tables that a load into an empty database would make.
#[derive(Default)]
struct Imagined {
    schemas: Vec<Schema>,
    names: Namespace,
    placements: Placements,
    shared: HashSet<(usize, usize, Box<[u8]>)>,
}

/// A document on its way through a preview.
struct Visit<'a> {
    batch: &'a Batch,
    item: &'a Item,
    number: usize,
    /// Its root's position among the schemas.
    root: usize,
    imagined: &'a mut Imagined,
}

impl Visit<'_> {
    /// Calls `each` with the rows that a load would write, and counts them.
    fn place_rows(&mut self, mut each: impl FnMut(&Schema, &Placement, &Rows, usize) -> Result<()>) -> Result<()> {
        let (rows, Imagined { schemas, names, placements, shared }) = (&self.batch.rows, &mut *self.imagined);
        let (schema, naming) = (&mut schemas[self.root], self.batch.lane.plan.rules.names.unwrap_or_default());
        let std::ops::Range { start: mut row, end } = rows.range(self.number);
        while row < end {
            let placement = placements.of(rows, row, |form| Ok(schema.place(rows, form, naming, names)))?;
            let is_new = |placement: &&Placement| {
                !schema.tables[placement.table].is_shared()
                    || shared.insert((self.root, placement.table, rows.id(row).into()))
            };
            let Some(placement) = placement.filter(is_new) else {
                row = rows.row(row).end();
                continue;
            };
            schema.tables[placement.table].row_count += 1;
            each(schema, placement, rows, row)?;
            row += 1;
        }
        Ok(())
    }
}

/// Gives every document its ids, and visits it. Returns the schemas that the visits grew, and notes.
fn each_document(
    found: Sources,
    options: &LoadOptions,
    mut visit: impl FnMut(Visit) -> Result<()>,
) -> Result<(Vec<Schema>, Vec<String>)> {
    let rules = Rules::default().merged(&options.rules);
    rules.check()?;
    let (mut imagined, mut lanes, mut jobs, mut root_of) = (Imagined::default(), Vec::new(), Vec::new(), Vec::new());
    let namer = Namer::new(None)?;
    for source in &found.sources {
        let table = default_table(source, options);
        let root =
            imagined.schemas.iter().position(|schema| schema.root.eq_ignore_ascii_case(&table)).unwrap_or_else(|| {
                imagined.schemas.push(Schema::with_root_table(&table, &mut imagined.names));
                lanes.push(Arc::new(Lane::new(&table, &rules)));
                lanes.len() - 1
            });
        let by_name = rules.seed_filename.then(|| namer.source(source, options)).transpose()?.flatten();
        jobs.push(Job {
            label: source.label.clone(),
            lane: Arc::clone(&lanes[root]),
            seed: options.seed.clone().or(by_name),
            known: None,
        });
        root_of.push(root);
    }
    let (mut twins, mut effects, mut notes) = (Twins::default(), Effects::default(), Vec::new());
    let (mut skipped, mut first_skipped, mut with_repeated_keys) = (0, None, 0);
    Pipeline { jobs: &jobs, options: &options.read, threads: thread_count(options.threads), monitor: &options.monitor }
        .run(found.sources, |batch| {
            effects.absorb(std::mem::take(&mut batch.effects));
            for item in &std::mem::take(&mut batch.items) {
                match &item.what {
                    &What::Document(number) => {
                        twins.number(&mut batch.rows, number);
                        with_repeated_keys += u64::from(!batch.rows.document(number).overruled.is_empty());
                        visit(Visit { batch, item, number, root: root_of[item.job], imagined: &mut imagined })?;
                    }
                    What::Bad(error) if error.kind() == ErrorKind::Input && options.read.skip_bad => {
                        skipped += 1;
                        first_skipped.get_or_insert_with(|| error.to_string());
                    }
                    What::Bad(error) => return Err(error.clone().hint("--skip-bad goes on past bad documents")),
                    What::End(outcome) => {
                        twins = Twins::default();
                        add_source_notes(&jobs[item.job].label, &rules, outcome, &mut notes);
                    }
                    What::Known(_) => {}
                }
            }
            Ok(())
        })?;
    notes.extend(
        first_skipped
            .map(|first| format!("{} skipped as bad; the first: {first}", counted(skipped, "document", "documents"))),
    );
    if with_repeated_keys > 0 {
        notes.push(format!(
            "{} with a repeated key; the last value counts",
            counted(with_repeated_keys, "document", "documents")
        ));
    }
    for schema in &imagined.schemas {
        notes.extend(effects.notes(&rules.by_path(), schema));
    }
    Ok((imagined.schemas, notes))
}

/// Writes a column's value as JSON, as a query would see it, but with booleans and every digit of a number.
fn write_shown(holds: Holds, class: Class, value: ValueRef, exact: &[u8], out: &mut Vec<u8>) {
    match holds {
        Holds::Exact if class == Class::Real && number::kind_of(exact).is_some() => out.extend_from_slice(exact),
        Holds::Json if class == Class::Digits => holds.write(value, out),
        Holds::Bool | Holds::NaN => holds.write(value, out),
        _ => Holds::Text.write(value, out),
    }
}
