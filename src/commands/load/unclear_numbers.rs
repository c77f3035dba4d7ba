//! A later file whose cells may not mean the numbers that their stored column would make of them.

use index_vec::IndexSlice;

use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::Result;
use crate::input::{ColumnKinds, Decimal, OtherMeaning, ReadSummary, naming};
use crate::reconcile::SourceIndex;
use crate::rules::Path;
use crate::schema::plan::{Schema, StoredAs, ValueType};
use crate::store::catalog::SourceRecord;

/// Asks, unless the file brings nothing new or the table has had an answer. A new column was asked about when it
/// got its kind, as every column is under `--replace`. Returns the kinds with what the answers have settled.
pub fn review_numbers(
    target: &Target,
    inputs: &TableInputs,
    summaries: &IndexSlice<SourceIndex, [ReadSummary]>,
    brings_news: impl Fn(SourceIndex) -> bool,
    schema: &Schema,
) -> Result<ColumnKinds> {
    let mut settled = inputs.plan.column_kinds.clone();
    let root = &target.root;
    let is_stored = |column: &str| root.column_kinds.has_kind(column);
    if root.column_kinds.names().len() == 0 {
        return Ok(settled);
    }
    let earlier = target.stored.sources_holding()?;
    let kinds = &inputs.plan.column_kinds;
    let unanswered = summaries.iter().map(|summary| &summary.numbers);
    let unanswered = unanswered.filter(|numbers| numbers.notation.decimal.is_none());
    let arriving = Vec::from_iter(unanswered.filter_map(|numbers| numbers.style(kinds, None)));
    let stored = earlier.iter().flat_map(|known| &known.dialect.number_style);
    // A table that is older than the record of styles has none.
    let has_stored_marks = stored.clone().any(|style| style.has_mark());
    let mut styles = Vec::from_iter(stored.chain(&arriving));
    styles.dedup();
    let rebuild = || Some((root.name.clone(), root.rules.rebuild_flags()));
    for ((index, summary), source) in summaries.iter_enumerated().zip(inputs.sources) {
        let borrowed = summary.numbers.borrowed_marks(kinds);
        let mixed = summary.numbers.mixed_places(&styles);
        let is_clear = borrowed.is_empty() && mixed.is_none() && summary.unclear_numbers.is_empty();
        if is_clear || !brings_news(index) {
            continue;
        }
        let series = series_of(source.path.as_deref());
        // An answer holds for the later files of its series, and for no others.
        let (heard, unheard): (Vec<_>, Vec<_>) = earlier.iter().copied().partition(|known| {
            known.dialect.decimal.is_none() || series_of(file_of(known)) == series
        });
        for unclear in summary.unclear_numbers.iter().chain(mixed) {
            if !is_stored(&unclear.column) {
                continue;
            }
            if unclear.meaning != OtherMeaning::MaybeThousands {
                return Err(unclear.question(rebuild()));
            }
            let says_point = |known: &&SourceRecord| known.dialect.decimal == Some(Decimal::Point);
            match source.dialect.decimal {
                // The stored rows are the same with either mark.
                Some(Decimal::Comma) if !has_fractions(schema, &unclear.column) => {
                    settled.settle_comma(&unclear.column)
                }
                None if !heard.iter().any(says_point) => {
                    return Err(source.confine(unclear.question(None)));
                }
                _ => {}
            }
        }
        for mark in borrowed.iter().filter(|own| is_stored(&own.unclear.column)) {
            let heard = heard.iter().flat_map(|known| &known.dialect.number_style);
            let is_backed = heard.chain(&arriving).any(|style| mark.is_backed_by(style))
                || (!has_stored_marks && unheard.is_empty() && mark.is_usual());
            if !is_backed {
                return Err(source.confine(mark.unclear.question(None)));
            }
        }
    }
    Ok(settled)
}

fn file_of(known: &SourceRecord) -> Option<&std::path::Path> {
    let name = known.name.as_ref().filter(|_| known.is_file)?;
    Some(name.as_ref())
}

/// What the names of files have in common that differ only by dates and numbers.
fn series_of(file: Option<&std::path::Path>) -> Option<String> {
    let name = file?.file_name()?.to_str()?;
    Some(naming::shape_of(naming::without_compression(name)))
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
