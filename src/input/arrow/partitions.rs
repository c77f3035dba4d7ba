//! The columns that a writer of Parquet has left out of its files, and put in the names of folders such as `day=31`.

use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::input::naming;

/// What Hive, Spark and pyarrow write for null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each column's name and value, from the folders right above the file. They do not depend on how the file was named.
pub fn partitions_of(file: &Path) -> Vec<(String, Option<String>)> {
    let decoded = |text: &str| {
        let plain = percent_decode_str(text).decode_utf8();
        plain.as_deref().unwrap_or(text).to_owned()
    };
    let names = naming::names_in(file);
    let folders = names.iter().rev().skip(1);
    let pairs =
        folders.map_while(|folder| folder.split_once('=').filter(|(name, _)| !name.is_empty()));
    let mut partitions = Vec::from_iter(
        pairs.map(|(name, value)| (decoded(name), (value != NULL).then(|| decoded(value)))),
    );
    partitions.reverse();
    partitions
}
