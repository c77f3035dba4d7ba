//! The numbers that the feature `rowTracking` gives to the rows of each file.

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::{Engine, KernelError, KernelResult, Snapshot};
use foldhash::HashMap;
use serde_json::{Value, json};

/// The fields of a file's action that number its rows.
const NUMBERS: [&str; 2] = ["baseRowId", "defaultRowCommitVersion"];

/// The row ids of one commit. The rows of a file that is written again get new ones.
pub struct RowTracking {
    version: u64,
    highest_id: i64,
    /// Of the table's files, by their logged paths.
    numbers: HashMap<String, [Option<i64>; 2]>,
}

impl RowTracking {
    /// For the commit that follows a snapshot.
    pub fn after(snapshot: &Arc<Snapshot>, engine: &dyn Engine) -> KernelResult<Self> {
        let mut numbers = HashMap::default();
        let scan = snapshot.clone().scan_builder().build()?;
        for found in scan.scan_metadata(engine)? {
            let files = found?.scan_files.apply_selection_vector()?;
            let files = ArrowEngineData::try_from_engine_data(files)?;
            let columns = || {
                let paths = files.record_batch().column_by_name("path")?;
                let rest = files.record_batch().column_by_name("fileConstantValues")?;
                let number = |name| {
                    let column = rest.as_struct_opt()?.column_by_name(name)?;
                    column.as_primitive_opt::<Int64Type>()
                };
                let [ids, versions] = NUMBERS.map(number);
                Some((paths.as_string_opt::<i32>()?, [ids?, versions?]))
            };
            let (paths, columns) =
                columns().ok_or_else(|| KernelError::generic("a scan lists no row ids"))?;
            for row in 0..paths.len() {
                let own = columns.map(|column| column.is_valid(row).then(|| column.value(row)));
                numbers.insert(paths.value(row).to_owned(), own);
            }
        }
        let highest_id = snapshot.get_row_tracking_high_water_mark(engine)?;
        Ok(Self {
            version: snapshot.version() + 1,
            highest_id: highest_id.unwrap_or(-1),
            numbers,
        })
    }

    pub fn number_added(&mut self, add: &mut Value, rows: i64) {
        let [id, version] = NUMBERS;
        add[id] = json!(self.highest_id + 1);
        add[version] = json!(self.version);
        self.highest_id += rows;
    }

    pub fn number_removed(&self, remove: &mut Value) {
        let found = remove["path"]
            .as_str()
            .and_then(|path| self.numbers.get(path));
        for (name, number) in NUMBERS.iter().zip(found.into_iter().flatten()) {
            remove[name] = json!(number);
        }
    }

    pub fn high_water_mark(&self) -> Value {
        let configuration = json!({"rowIdHighWaterMark": self.highest_id}).to_string();
        json!({"domainMetadata": {"domain": "delta.rowTracking", "configuration": configuration, "removed": false}})
    }
}
