//! Reads the tables of a Parquet or Delta folder, with none of denest's code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;

use crate::support::Scratch;

/// A row's values that are not NULL.
pub type Row = BTreeMap<String, Field>;

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let names: BTreeSet<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.into_iter().collect()
}

/// Every file below a folder, with its content.
pub fn files_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in names_in(folder).iter().map(|name| folder.join(name)) {
        match std::fs::read(&path) {
            Ok(content) => _ = files.insert(path, content),
            Err(_) => files.extend(files_below(&path)),
        }
    }
    files
}

/// A Delta log has addresses.
fn decoded(address: &str) -> String {
    let mut pieces = address.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

impl Scratch {
    /// The actions of each commit of a Delta table.
    pub fn commits(&self, table: &str) -> Vec<Vec<serde_json::Value>> {
        let log = self.path(&format!("db/{table}/_delta_log"));
        let names = names_in(&log)
            .into_iter()
            .filter(|name| name.ends_with(".json"));
        let texts = names.map(|name| std::fs::read_to_string(log.join(name)).unwrap());
        texts
            .map(|text| {
                text.lines()
                    .map(|line| serde_json::from_str(line).unwrap())
                    .collect()
            })
            .collect()
    }

    pub fn table_files(&self, table: &str) -> Vec<PathBuf> {
        let folder = self.path(&format!("db/{table}"));
        let commits = self.commits(table);
        let mut names = BTreeSet::new();
        if commits.is_empty() {
            return files_below(&folder).into_keys().collect();
        }
        for action in commits.iter().flatten() {
            names.extend(action["add"]["path"].as_str().map(str::to_owned));
            names.remove(action["remove"]["path"].as_str().unwrap_or_default());
        }
        names
            .iter()
            .map(|name| folder.join(decoded(name)))
            .collect()
    }

    pub fn lake_rows(&self, table: &str) -> Vec<Row> {
        let mut rows = Vec::new();
        for file in self.table_files(table) {
            for row in SerializedFileReader::new(std::fs::File::open(file).unwrap()).unwrap() {
                rows.push(
                    row.unwrap()
                        .into_columns()
                        .into_iter()
                        .filter(|(_, value)| *value != Field::Null)
                        .collect(),
                );
            }
        }
        rows
    }

    /// The values of a column that are not NULL.
    pub fn lake_column(&self, table: &str, column: &str) -> Vec<Field> {
        self.lake_rows(table)
            .iter()
            .filter_map(|row| row.get(column).cloned())
            .collect()
    }

    /// Each table has the rows that a report says, and each child row has its parent and its root.
    #[track_caller]
    pub fn assert_lake_matches(&self, report: &serde_json::Value) {
        let mut rows = Vec::new();
        for table in report["tables"].as_array().unwrap() {
            let of_table = self.lake_rows(table["name"].as_str().unwrap());
            assert_eq!(table["rows"], of_table.len(), "{table}");
            rows.extend(of_table);
        }
        let by_id: BTreeMap<String, &Row> = rows
            .iter()
            .map(|row| (row["__id__"].to_string(), row))
            .collect();
        for row in rows.iter().filter(|row| row.contains_key("__root_id__")) {
            let parent = by_id[&row["__parent_id__"].to_string()];
            assert_eq!(
                &row["__root_id__"],
                parent.get("__root_id__").unwrap_or(&parent["__id__"])
            );
        }
    }
}
