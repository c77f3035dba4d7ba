//! A later file whose cells may not mean the numbers that their stored column would make of them.

use index_vec::IndexSlice;

use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::Result;
use crate::input::{Decimal, OtherMeaning, ReadSummary};
use crate::reconcile::SourceIndex;
use crate::rules::Path;
use crate::schema::plan::{Plan, Schema, StoredAs, ValueType};
use crate::store::catalog::RootTables;

/// Asks, unless the file brings nothing new or the table has had an answer. A new column was asked about when it
/// got its kind, as every column is under `--replace`.
pub fn review_numbers(
    target: &Target<impl RootTables>,
    inputs: &TableInputs,
    summaries: &IndexSlice<SourceIndex, [ReadSummary]>,
    brings_news: impl Fn(SourceIndex) -> bool,
    plan: &mut Plan,
) -> Result<()> {
    let Target { db, root, .. } = target;
    for ((index, summary), source) in summaries.iter_enumerated().zip(inputs.sources) {
        for unclear in &summary.unclear_numbers {
            if !root.column_kinds.has_kind(&unclear.column) || !brings_news(index) {
                continue;
            }
            if unclear.meaning != OtherMeaning::MaybeThousands {
                let rebuild = (root.name.clone(), root.rules.rebuild_flags());
                return Err(unclear.question(Some(rebuild)));
            }
            match source.dialect.decimal {
                // The stored rows are the same with either mark.
                Some(Decimal::Comma) if !has_fractions(&plan.schema, &unclear.column) => {
                    plan.column_kinds.settle_comma(&unclear.column)
                }
                Some(_) => {}
                None => {
                    let earlier = db.sources_holding(root.id)?;
                    let mut marks = earlier.iter().map(|known| known.dialect.decimal);
                    if !marks.any(|mark| mark == Some(Decimal::Point)) {
                        return Err(unclear.question(None));
                    }
                }
            }
        }
    }
    Ok(())
}

fn has_fractions(schema: &Schema, column: &str) -> bool {
    let stored = schema.matches(&Path::of_keys([column]));
    stored.into_iter().any(|stored| match stored {
        StoredAs::Column { table, column } => {
            let types = schema.tables[table].columns[column].types;
            types.with(ValueType::Real) == types
        }
        _ => false,
    })
}
