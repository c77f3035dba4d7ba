//! The parts of a Delta lake's state that grow with its loads: the records of the sources, and the spans of the files.
//!
//! The state of every load stays until a `VACUUM`, so it must not repeat them. They are rows of a list instead, each
//! with a name, to which a load adds only what it has changed. Of the rows of one name the last counts.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use crate::base::error::{Error, Result};
use crate::rows::columnar::{Field, RowBuffer, TypedValue};
use crate::schema::plan::StoredType;
use crate::store::lake::state::{LakeState, to_json};
use crate::store::lake::table_set::TableSet;

pub const LIST: &str = "_denest/journal";

/// A value is JSON, or NULL where the name has gone.
const FIELDS: [(&str, StoredType); 2] = [("name", StoredType::Text), ("value", StoredType::Text)];

type JournalValues = BTreeMap<String, Vec<u8>>;

const SOURCE: &str = "source/";

fn span_name(table: &str, file: &str) -> String {
    format!("span/{table}/{file}")
}

fn values(tables: &TableSet) -> Result<JournalValues> {
    let mut found = JournalValues::new();
    tables.each_row(
        LIST,
        FIELDS.map(|(name, _)| name),
        |[names, values], row| {
            let name = names.string(row).unwrap_or_default();
            match values.get(row).bytes() {
                Some(value) => found.insert(name, value.to_vec()),
                None => found.remove(&name),
            };
        },
    )?;
    Ok(found)
}

fn parse<T: DeserializeOwned>(tables: &TableSet, json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        let message =
            format!("this list of the catalog has been changed by something else: {error}");
        Error::database(message).about(tables.staging.storage.label(LIST))
    })
}

/// Gives a state that has just been read its sources, and the files their spans.
pub fn read(tables: &TableSet, state: &mut LakeState) -> Result<()> {
    let values = values(tables)?;
    for (_, json) in values.iter().filter(|(name, _)| name.starts_with(SOURCE)) {
        state.sources.push(parse(tables, json)?);
    }
    let mut spans = foldhash::HashMap::default();
    for (name, json) in values.iter().filter(|(name, _)| !name.starts_with(SOURCE)) {
        spans.insert(name, parse(tables, json)?);
    }
    for (table, open) in tables.open.borrow_mut().iter_mut() {
        if open.version.is_some() {
            for file in open.files.found.iter_mut().chain(&mut open.files.kept) {
                file.span = spans.get(&span_name(table, &file.name)).copied();
            }
        }
    }
    Ok(())
}

/// Takes the sources out of a state that is about to be written. `is_purge` leaves no earlier value in the list.
///
/// Only the files that the tables have now keep a span. So one that a RESTORE brings back, with old rows, has none.
pub fn write(tables: &TableSet, state: &mut LakeState, is_purge: bool) -> Result<()> {
    let mut present = JournalValues::new();
    for (position, source) in state.sources.drain(..).enumerate() {
        present.insert(format!("{SOURCE}{position:010}"), to_json(&source)?);
    }
    for table in state.tables.keys() {
        for file in tables.files(table) {
            if let Some(span) = file.span {
                present.insert(span_name(table, &file.name), to_json(&span)?);
            }
        }
    }
    let fields = Field::list(&FIELDS);
    if is_purge || tables.count_rows(LIST)? > 2 * present.len() as u64 + 1000 {
        tables.clear(LIST, fields.clone());
    }
    let mut earlier = values(tables)?;
    let mut rows = RowBuffer::new(&fields);
    for (name, value) in &present {
        if earlier.remove(name).as_ref() != Some(value) {
            rows.push_row(&[TypedValue::Text(name.as_bytes()), TypedValue::Text(value)]);
        }
    }
    for name in earlier.keys() {
        rows.push_row(&[TypedValue::Text(name.as_bytes()), TypedValue::Null]);
    }
    tables.add_rows(LIST, fields, rows)
}
