//! How a log spells a table's partition column, and the files in its folders.

use delta_kernel::scan::state::ScanFile;
use delta_kernel::schema::StructType;
use serde_json::Value;
use url::Url;

use crate::store::lake::files::{DataFile, Edit};

/// The table's `partitionColumns`.
pub fn partition_columns(edit: &Edit) -> Vec<String> {
    Vec::from_iter(edit.partition.iter().map(|column| column.name.clone()))
}

/// A file's `partitionValues`, in a table that has at most one such column.
pub fn partition_values(columns: &[String], file: &DataFile) -> Value {
    let value_of = |name: &String| (name.clone(), file.partition.clone());
    columns.iter().map(value_of).collect()
}

/// The protocol takes an empty text for NULL.
pub fn partition_of(file: &ScanFile) -> Option<String> {
    let mut values = file.partition_values.values();
    values.find(|value| !value.is_empty()).cloned()
}

/// The columns that the files have. Statistics would say of any other that it is always NULL.
pub fn without_partition(schema: &StructType, edit: &Edit) -> StructType {
    let columns = partition_columns(edit);
    let in_files = schema.fields().filter(|own| !columns.contains(own.name()));
    StructType::new_unchecked(in_files.cloned())
}

/// A log has addresses, so the escapes in a folder's name are escaped once more.
pub fn logged_path(file: &DataFile) -> String {
    let mut url = Url::parse("file:///").expect("it is an address");
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(file.name.split('/'));
    }
    url.path()[1..].to_owned()
}
