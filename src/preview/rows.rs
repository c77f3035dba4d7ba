//! The destructured rows themselves.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{each_document, write_shown};
use crate::destructure::{Content, Holds, Nesting, Rows, SlotRole};
use crate::error::{Error, Result};
use crate::input::{Input, Sources};
use crate::json::string;
use crate::load::{LoadOptions, gather};
use crate::rules::Rules;
use crate::schema::{Placement, Schema};

/// One level of a document: an object, or an element of an array, or an entry of a map.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The name of its table.
    #[serde(rename = "__name__")]
    pub name: String,
    /// Its scalar fields, by column name.
    #[serde(rename = "__table__")]
    pub fields: Map<String, Value>,
    /// The id that a load would give it.
    #[serde(rename = "__id__")]
    pub id: String,
    /// `None` for the document's own row, and for a shared one.
    #[serde(rename = "__parent_id__")]
    pub parent_id: Option<String>,
    /// Its position in an array, from 0.
    #[serde(rename = "__index__")]
    pub index: Option<u64>,
    /// Its key in a map.
    #[serde(rename = "__key__")]
    pub key: Option<String>,
    /// The shared row that it links to.
    #[serde(rename = "__child_id__")]
    pub child_id: Option<String>,
}

/// Destructures a document into the rows that loading it alone into `table` would write.
///
/// ```
/// let document = serde_json::json!({"name": "Ada", "id": 1.0, "team": {"name": "Core", "sites": ["Oslo", "Oslo"]}});
/// let rows = denest::rows(&document, "people", &denest::Rules::default())?;
///
/// let names: Vec<&str> = rows.iter().map(|row| row.name.as_str()).collect();
/// assert_eq!(names, ["people", "team", "sites", "sites"]);
/// assert_eq!(rows[0].id, "a9c4b55684897ad0f82b5d033190c380");
/// assert_eq!(rows[3].parent_id.as_ref(), Some(&rows[1].id));
/// assert_eq!(rows[3].fields["value"], "Oslo");
/// # Ok::<(), denest::Error>(())
/// ```
pub fn rows(document: &Value, table: &str, rules: &Rules) -> Result<Vec<Row>> {
    let options = LoadOptions {
        table: Some(table.to_owned()),
        rules: rules.clone(),
        threads: Some(std::num::NonZeroUsize::MIN),
        ..LoadOptions::default()
    };
    let mut rows = Vec::new();
    stream_rows(gather([Input::values([document.clone()])], &options)?, &options, |line| {
        rows.push(
            serde_json::from_slice(line)
                .map_err(|error| Error::input(format!("a row does not fit serde_json's values: {error}")))?,
        );
        Ok(())
    })?;
    Ok(rows)
}

/// Calls `each` with every row as a line of JSON, and returns notes.
pub fn stream_rows(
    found: Sources,
    options: &LoadOptions,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Vec<String>> {
    let mut line = Vec::new();
    let (_, notes) = each_document(found, options, |mut visit| {
        visit.place_rows(|schema, placement, rows, row| {
            line.clear();
            write_row(schema, placement, rows, row, &mut line);
            each(&line)
        })
    })?;
    Ok(notes)
}

fn write_row(schema: &Schema, placement: &Placement, rows: &Rows, row: usize, out: &mut Vec<u8>) {
    let (table, slots) = (&schema.tables[placement.table], &rows.form(rows.row(row).form()).slots);
    let member = |name: &str, out: &mut Vec<u8>| {
        out.extend((out.last() != Some(&b'{')).then_some(b','));
        string::write_quoted(name.as_bytes(), out);
        out.push(b':');
    };
    out.extend_from_slice(b"{\"__name__\":");
    string::write_quoted(table.name.as_bytes(), out);
    out.extend_from_slice(b",\"__table__\":{");
    for (slot, column) in slots.iter().zip(&placement.columns).filter(|(slot, _)| slot.role != SlotRole::EntryKey) {
        if let (Content::Column(holds, class), Some(column)) = (slot.content, column) {
            member(&table.columns[*column].name, out);
            let exact =
                if holds == Holds::Exact { rows.cell(row, slot.cell + 1).as_bytes().unwrap_or_default() } else { &[] };
            write_shown(holds, class, rows.cell(row, slot.cell), exact, out);
        }
    }
    if placement.columns.contains(&None)
        && let [_, spill] = placement.composed(rows, row)
        && !spill.is_empty()
    {
        member("__spill__", out);
        string::write_quoted(&spill, out);
    }
    out.extend_from_slice(b"},\"__id__\":");
    string::write_quoted(rows.id(row), out);
    out.extend_from_slice(b",\"__parent_id__\":");
    Holds::Text
        .write(rows.row(row).parent().map(|parent| str::from_utf8(rows.id(parent)).unwrap_or_default()).into(), out);
    out.extend_from_slice(b",\"__index__\":");
    out.extend(rows.row(row).index().map_or("null".into(), |index| index.to_string()).bytes());
    for slot in slots {
        match (slot.role, slot.content) {
            (SlotRole::EntryKey, _) => member("__key__", out),
            (_, Content::Rows(Nesting::Shared, _)) => member("__child_id__", out),
            _ => continue,
        }
        Holds::Text.write(rows.cell(row, slot.cell), out);
    }
    out.extend_from_slice(b"}\n");
}
