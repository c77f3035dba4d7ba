//! Reads a table's rows as cells. A row's shape tells `true` from `1`, and `5` from `5.0`.

use foldhash::HashMap;

use super::cell::OutputCell;
use super::tables::{SourceColumn, SourceTable};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::base::words::grouped;
use crate::json::{Kind, number};
use crate::schema::plan::{ColumnId, Encoding, ExactNumber, Part, Shape, StoredType, ValueType};
use crate::store::catalog::WholeTables;

/// Sparse rows can each have a shape of their own.
const MOST_KEPT_SHAPES: usize = 4096;
const ROWS_BETWEEN_CHECKS: u64 = 1024;

/// The columns in which the rows of one shape have booleans and integers, sorted.
type Encodings = Vec<(ColumnId, Encoding)>;

/// Calls `visit` with the cells of each row, and returns the number of rows.
pub fn each_row(
    db: &dyn WholeTables,
    table: &SourceTable,
    mut visit: impl FnMut(&[OutputCell]) -> Result<()>,
) -> Result<u64> {
    let mut names: Vec<&str> = Vec::new();
    names.extend(table.columns.iter().map(|column| column.name.as_str()));
    let mut find_shape = None;
    if table.columns.iter().any(needs_shape)
        && let Some(((root, number), name)) = table.planned.zip(table.shape_column.as_deref())
    {
        names.push(name);
        find_shape = Some(db.shape_finder(root, number)?);
    }
    let mut shapes: HashMap<i64, Encodings> = HashMap::default();
    let mut rows = 0;
    db.each_row(&table.name, table.planned.is_some(), &names, &mut |row| {
        rows += 1;
        let mut encodings: &[_] = &[];
        if let Some(find_shape) = &find_shape
            && let Value::Integer(shape) = row[table.columns.len()]
        {
            if !shapes.contains_key(&shape) {
                if shapes.len() == MOST_KEPT_SHAPES {
                    shapes.clear();
                }
                shapes.insert(shape, find_shape(shape)?.map_or(Vec::new(), encodings_of));
            }
            encodings = &shapes[&shape];
        }
        let mut cells = Vec::with_capacity(table.columns.len());
        for (position, column) in table.columns.iter().enumerate() {
            let Some(cell) = cell_of(row[position], column, encodings) else {
                return Err(Error::database(format!(
                    "{} holds text that is not UTF-8, in row {}",
                    table.place(position),
                    grouped(rows)
                )));
            };
            cells.push(cell);
        }
        if rows % ROWS_BETWEEN_CHECKS == 0 {
            db.monitor().check()?;
            db.monitor().advance(ROWS_BETWEEN_CHECKS);
        }
        visit(&cells)
    })?;
    db.monitor().advance(rows % ROWS_BETWEEN_CHECKS);
    Ok(rows)
}

fn has_integers(column: &SourceColumn) -> bool {
    column.types.has(ValueType::Integer) || column.types.has(ValueType::WideInteger)
}

/// Beside other values, an integer may be taken for a boolean, or be stored as a double.
fn needs_shape(column: &SourceColumn) -> bool {
    has_integers(column) && !column.types.fit(StoredType::Integer)
}

fn encodings_of(shape: Shape) -> Encodings {
    let mut encodings = Vec::new();
    for part in shape.1 {
        match part {
            Part::Column(Encoding::Bool, column) => encodings.push((column, Encoding::Bool)),
            Part::Column(Encoding::Int | Encoding::MongoInt | Encoding::MongoLong, column) => {
                encodings.push((column, Encoding::Int));
            }
            _ => {}
        }
    }
    encodings.sort_by_key(|&(column, _)| column);
    encodings
}

/// `None` for text that is not UTF-8.
pub fn cell_of<'v>(
    value: Value<'v>,
    column: &SourceColumn,
    encodings: &[(ColumnId, Encoding)],
) -> Option<OutputCell<'v>> {
    let is_encoded_as = |encoding: Encoding| {
        column.planned.as_ref().is_some_and(|(number, _)| {
            encodings
                .binary_search_by_key(number, |&(column, _)| column)
                .is_ok_and(|found| encodings[found].1 == encoding)
        })
    };
    if let Some(size) = column.types.decimal()
        && column.types.fit(StoredType::Decimal(size))
        && let Some(number) =
            ExactNumber::of(value).filter(|number| number.units_in(size).is_some())
    {
        return Some(OutputCell::Decimal(number, size));
    }
    Some(match value {
        Value::Null => OutputCell::Null,
        Value::Integer(bit @ (0 | 1))
            if column.types.has(ValueType::Boolean)
                && (!has_integers(column) || is_encoded_as(Encoding::Bool)) =>
        {
            OutputCell::Boolean(bit == 1)
        }
        Value::Integer(integer) => OutputCell::Integer(integer),
        Value::Real(real)
            if is_encoded_as(Encoding::Int)
                && (real as i64) as f64 == real
                && real < i64::MAX as f64 =>
        {
            OutputCell::Integer(real as i64)
        }
        Value::Real(real) => OutputCell::Real(real),
        Value::Text(bytes) => {
            let text = simdutf8::basic::from_utf8(bytes).ok()?;
            let is_digits = column.types.has(ValueType::Digits)
                && !column.types.has(ValueType::Text)
                && number::kind_of(bytes) == Some(Kind::Integer);
            if is_digits {
                OutputCell::Digits(text)
            } else {
                OutputCell::Text(text)
            }
        }
        Value::Blob(bytes) => OutputCell::Blob(bytes),
    })
}
