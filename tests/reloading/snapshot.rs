//! The content of a database, free of what the order of arrival decides: substitute names and shape numbers.

use std::collections::BTreeMap;

use denest::rusqlite::types::Value;

use crate::support::{Scratch, json, query};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Ids,
    /// A column stays as wide as values that are gone made it, so 1 and 1.0 count as one.
    Values,
    ValuesAndTypes,
}

/// One line a row, and with types one a column, sorted.
pub fn snapshot(scratch: &Scratch, detail: Detail) -> Vec<String> {
    let (connection, schema) = (scratch.connection(), scratch.report("schema db"));
    let identities: BTreeMap<_, _> = query(
        &connection,
        "SELECT name FROM _denest_tables ORDER BY root, number",
    )
    .into_iter()
    .zip(query(
        &connection,
        "SELECT role, keys FROM _denest_tables ORDER BY root, number",
    ))
    .collect();
    let carried = query(
        &connection,
        "SELECT role, keys, c.name FROM _denest_columns c JOIN _denest_tables t ON number = table_number
         WHERE purpose = 'carried'",
    );
    let mut lines = Vec::new();
    for table in schema["tables"].as_array().unwrap() {
        let name = table["name"].as_str().unwrap();
        let (identity, columns) = (&identities[name], table["columns"].as_array().unwrap());
        let mut statement = connection
            .prepare(&format!("SELECT * FROM \"{}\"", name.replace('"', "\"\"")))
            .unwrap();
        let mut labels = Vec::new();
        for (position, name) in statement.column_names().enumerate() {
            let column = columns
                .iter()
                .find(|column| column["name"] == name)
                .expect("a column of the schema");
            let label = column["key"]
                .as_str()
                .map_or(name.to_owned(), |key| format!("{key:?}"));
            // A table has the carried columns of the loads that wrote to it.
            let is_carried = carried.contains(&format!("{identity}|{name}"));
            if detail == Detail::ValuesAndTypes && !is_carried {
                lines.push(format!("{identity} column {label} {}", column["type"]));
            }
            let is_id = ["__id__", "__parent_id__", "__child_id__"].contains(&&*label);
            if is_id || (detail != Detail::Ids && label != "__shape__") {
                labels.push((position, label));
            }
        }
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().unwrap() {
            let cell = |(position, label): &(usize, String)| match row.get_unwrap(*position) {
                Value::Null => None,
                Value::Real(real) if detail == Detail::Values && real as i64 as f64 == real => {
                    Some(format!("{label}={:?}", Value::Integer(real as i64)))
                }
                // It is keyed by column names, which may be substitutes. The export shows that it is right.
                _ if label == "__exact__" => Some(label.clone()),
                Value::Text(parent) if label == "__parent_table__" => {
                    let holder = format!(
                        "SELECT 1 FROM \"{}\" WHERE __id__ = '{}'",
                        parent.replace('"', "\"\""),
                        row.get_unwrap::<_, String>("__parent_id__")
                    );
                    assert_eq!(
                        query(&connection, &holder),
                        ["1"],
                        "{name} names the wrong parent table"
                    );
                    None
                }
                // JSON text spells a number as the input did, or after a rebuild as the export does.
                Value::Text(text) if label != "__key__" && text.starts_with(['[', '{']) => {
                    Some(format!("{label}={:?}", json::values(&text)))
                }
                value => Some(format!("{label}={value:?}")),
            };
            let mut cells: Vec<_> = labels.iter().filter_map(cell).collect();
            cells.sort();
            lines.push(format!("{identity} row {}", cells.join(" ")));
        }
    }
    lines.sort();
    lines
}

#[track_caller]
pub fn assert_same(left: &[String], right: &[String]) {
    let only = |these: &[String], those: &[String]| {
        let missing = these
            .iter()
            .filter(|line| those.binary_search(line).is_err());
        missing.take(6).cloned().collect::<Vec<_>>().join("\n")
    };
    assert!(!left.is_empty(), "there is nothing to compare");
    assert!(
        left == right,
        "only on the left:\n{}\nonly on the right:\n{}",
        only(left, right),
        only(right, left)
    );
}

/// Every definition and data row exactly as stored, in order.
pub fn dump(scratch: &Scratch) -> Vec<String> {
    let mut lines = scratch.query("SELECT sql FROM sqlite_master ORDER BY name");
    let connection = scratch.connection();
    for name in scratch.query("SELECT name FROM _denest_tables ORDER BY name") {
        lines.extend(query(
            &connection,
            &format!("SELECT * FROM \"{}\"", name.replace('"', "\"\"")),
        ));
    }
    lines
}
