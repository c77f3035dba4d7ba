//! The rows of a root's holdings, as its list has them. Loads add rows, and of those for one holding the last counts.

use std::num::{NonZeroI64, NonZeroU32};

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;

use super::numbering::Numbering;
use crate::base::error::Result;
use crate::reconcile::{Fingerprint, Holding, Membership, SourceId};
use crate::rows::columnar::{Cells, Field, RowBuffer, TypedValue, arrow_schema};
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::StoredType;
use crate::store::catalog::RootId;
use crate::store::lake::files::{DataFile, Output, format_for};
use crate::store::lake::table_set::TableSet;

const FIELDS: [(&str, StoredType); 7] = [
    ("number", StoredType::Integer),
    ("source", StoredType::Integer),
    ("line", StoredType::Integer),
    ("fingerprint", StoredType::Binary),
    ("natural_hash", StoredType::Integer),
    ("left_load", StoredType::Integer),
    ("is_kept", StoredType::Boolean),
];

pub fn holdings_list(root: RootId) -> String {
    format!("_denest/holdings/{}", root.0)
}

pub fn holding_fields() -> Vec<Field> {
    Field::list(&FIELDS)
}

/// `number` is that of the document in the ledger.
pub fn push_holding(rows: &mut RowBuffer, number: i64, held: &Membership) {
    let holding = &held.holding;
    let fingerprint = holding.fingerprint.bytes();
    let natural = holding.natural.map(|natural| natural.0.get());
    let left_in = holding.left_in.map(|load| load.get().into());
    rows.push_row(&[
        TypedValue::Integer(number),
        TypedValue::Integer(held.source.0),
        TypedValue::Integer(held.line as i64),
        fingerprint.map_or(TypedValue::Null, |bytes| TypedValue::Binary(bytes)),
        natural.map_or(TypedValue::Null, TypedValue::Integer),
        left_in.map_or(TypedValue::Null, TypedValue::Integer),
        TypedValue::Boolean(holding.is_kept),
    ]);
}

/// Passes over the rows of documents that the numbering does not know.
pub fn each_holding(
    batch: &RecordBatch,
    numbering: &Numbering,
    mut visit: impl FnMut(Membership),
) -> Result<()> {
    let [number, source, line, fingerprint, natural, left, is_kept] =
        Cells::of_each(batch, FIELDS.map(|(name, _)| name))?;
    for row in 0..batch.num_rows() {
        let Some(document) = numbering.document(number.integer(row)) else {
            continue;
        };
        let holding = Holding {
            document,
            natural: NonZeroI64::new(natural.integer(row)).map(NaturalHash),
            fingerprint: Fingerprint(fingerprint.bytes(row).try_into().unwrap_or_default()),
            left_in: NonZeroU32::new(left.integer(row) as u32),
            is_kept: is_kept.integer(row) != 0,
        };
        visit(Membership {
            source: SourceId(source.integer(row)),
            line: line.integer(row) as u64,
            holding,
        });
    }
    Ok(())
}

/// Visits one column of a file, which has whole numbers.
pub fn each_integer(
    tables: &TableSet,
    list: &str,
    file: &DataFile,
    column: &str,
    mut visit: impl FnMut(i64),
) -> Result<()> {
    tables.scan(list, file)?.read_all(Some(&[column]), |batch| {
        let cells = Cells::of(&batch, column)?;
        (0..batch.num_rows()).for_each(|row| visit(cells.integer(row)));
        Ok(())
    })
}

/// Takes the rows of some documents out of the files that have any. `numbers` are sorted.
pub fn remove_holdings(tables: &TableSet, list: &str, numbers: &[i64]) -> Result<()> {
    let format = format_for(list, arrow_schema(&holding_fields()))?;
    let is_gone = |number| numbers.binary_search(&number).is_ok();
    let mut left = Vec::new();
    for file in tables.files(list) {
        let mut has_any = false;
        if file.may_have_number(numbers) {
            each_integer(tables, list, &file, "number", |own| has_any |= is_gone(own))?;
        }
        if !has_any {
            left.push(file);
            continue;
        }
        let mut output = Output::new(&tables.staging, list, &format);
        let scan = tables.scan(list, &file)?;
        for group in scan.groups() {
            let mut batches = Vec::new();
            scan.read(group, None, |batch| {
                let own = Cells::of(&batch, "number")?;
                let stays = (0..batch.num_rows()).map(|row| !is_gone(own.integer(row)));
                let stays = BooleanArray::new(stays.collect(), None);
                batches.push(filter_record_batch(&batch, &stays)?);
                Ok(())
            })?;
            if batches.iter().any(|batch| batch.num_rows() > 0) {
                output.append_batches(&batches)?;
            }
        }
        left.extend(output.finish()?);
    }
    tables.change(list, |files| {
        files.kept = left;
        files.edit.added.clear();
    });
    Ok(())
}
