//! Writes a table's checkpoints, and clears the entries before one out of its log.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StructArray, new_null_array};
use delta_kernel::actions::Protocol;
use delta_kernel::checkpoint::LastCheckpointHintStats;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::table_configuration::TableConfiguration;
use delta_kernel::{Engine, EngineData, KernelError, KernelResult, Snapshot};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::rows::columnar::Cells;
use crate::store::lake::files::Storage;

/// The kernel writes no checkpoint for a table with one of these, though they change nothing in a checkpoint.
/// `checkpointProtection` forbids only those of versions whose features the writer does not know.
const NOT_IN_CHECKPOINTS: [&str; 5] = [
    "allowColumnDefaults",
    "checkConstraints",
    "checkpointProtection",
    "generatedColumns",
    "identityColumns",
];

/// The checkpoint gets the protocol that the log has, and not the shorter one that the kernel is shown.
pub fn write_checkpoint(snapshot: &Snapshot, engine: &dyn Engine) -> KernelResult<()> {
    if snapshot.log_segment().checkpoint_version == Some(snapshot.version()) {
        return Ok(());
    }
    let configuration = snapshot.table_configuration();
    let protocol = configuration.protocol();
    let shown = match protocol.writer_features() {
        Some(features) => {
            let mut features = features.to_vec();
            features.retain(|feature| !NOT_IN_CHECKPOINTS.contains(&&*feature.to_string()));
            let reader_features = protocol.reader_features().map(<[_]>::to_vec);
            let versions = (protocol.min_reader_version(), protocol.min_writer_version());
            Protocol::try_new(versions.0, versions.1, reader_features, Some(features))?
        }
        // The versions from 3 to 6 stand for such features.
        None => Protocol::try_new(1, 2, None::<[&str; 0]>, None::<[&str; 0]>)?,
    };
    let configuration = TableConfiguration::try_new(
        configuration.metadata().clone(),
        shown,
        snapshot.table_root().clone(),
        snapshot.version(),
    )?;
    let snapshot = Snapshot::new(snapshot.log_segment().clone(), configuration)?;
    let writer = Arc::new(snapshot).create_checkpoint_writer(engine)?;
    let actions = writer.checkpoint_data(engine)?;
    let state = actions.state();
    let actions = actions.map(|some| without_old_statistics(some?.apply_selection_vector()?));
    let parquet = engine.parquet_handler();
    let size = parquet.write_parquet_file(writer.checkpoint_path()?, Box::new(actions))?;
    let state = Arc::into_inner(state)
        .ok_or_else(|| KernelError::generic("a checkpoint is still being written"))?;
    let hint = LastCheckpointHintStats::from_reconciliation_state(state, size, 0)?;
    writer.finalize(engine, &hint)
}

/// Spark repeats a file's statistics when it removes the file. In a checkpoint they would outlive a purge.
fn without_old_statistics(actions: Box<dyn EngineData>) -> KernelResult<Box<dyn EngineData>> {
    let actions = RecordBatch::from(ArrowEngineData::try_from_engine_data(actions)?);
    let (schema, mut columns, _) = actions.into_parts();
    let removes = &mut columns[schema.index_of("remove")?];
    let (fields, mut parts, nulls) = removes.as_struct().clone().into_parts();
    if let Some((position, field)) = fields.find("stats") {
        parts[position] = new_null_array(field.data_type(), removes.len());
    }
    *removes = Arc::new(StructArray::try_new(fields, parts, nulls)?);
    let actions = RecordBatch::try_new(schema, columns)?;
    Ok(Box::new(ArrowEngineData::new(actions)))
}

/// The paths of all that only the versions before one need, in the order in which to delete them. Commits come first,
/// as `checkpointProtection` asks, and a checkpoint after its sidecars, which nothing else leads to.
pub fn entries_before(storage: &dyn Storage, table: &str, version: u64) -> Result<Vec<String>> {
    let folder = format!("{table}/_delta_log");
    let mut paths = Vec::new();
    let mut old_checkpoints = Vec::new();
    let mut later_checkpoints = Vec::new();
    for entry in storage.list(&folder)? {
        let Some(Ok(own)) = entry.name.split('.').next().map(str::parse::<u64>) else {
            continue;
        };
        let path = format!("{folder}/{}", entry.name);
        match (entry.name.contains(".checkpoint."), own < version) {
            (false, true) => paths.push(path),
            (true, true) => old_checkpoints.push(path),
            (true, false) => later_checkpoints.push(path),
            (false, false) => {}
        }
    }
    let sidecars = format!("{folder}/_sidecars");
    if !storage.list(&sidecars)?.is_empty() {
        let old = sidecar_names(storage, &old_checkpoints)?;
        let kept = sidecar_names(storage, &later_checkpoints)?;
        paths.extend(
            old.difference(&kept)
                .map(|name| format!("{sidecars}/{name}")),
        );
    }
    paths.extend(old_checkpoints);
    Ok(paths)
}

/// The files in which the checkpoints of `v2Checkpoint` keep their lists of data files, with the statistics.
fn sidecar_names(storage: &dyn Storage, checkpoints: &[String]) -> Result<BTreeSet<String>> {
    let mut paths = Vec::new();
    for checkpoint in checkpoints {
        let Some(content) = storage.read(checkpoint)? else {
            continue;
        };
        if checkpoint.ends_with(".json") {
            for action in serde_json::Deserializer::from_slice(&content).into_iter::<Value>() {
                let action = action.map_err(|error| {
                    Error::database(error.to_string()).about(storage.label(checkpoint))
                })?;
                paths.extend(action["sidecar"]["path"].as_str().map(str::to_owned));
            }
            continue;
        }
        let reader = ParquetRecordBatchReaderBuilder::try_new(content)?;
        let column = ProjectionMask::columns(reader.parquet_schema(), ["sidecar.path"]);
        for batch in reader.with_projection(column).build()? {
            if let Some(sidecars) = batch?.column_by_name("sidecar") {
                let cells = Cells::new(sidecars.as_struct().column(0), "sidecar")?;
                paths.extend((0..sidecars.len()).filter_map(|row| cells.string(row)));
            }
        }
    }
    // A path may be a whole address, but the file is always in the table's own `_sidecars`.
    let names = paths.iter().filter_map(|path| path.rsplit('/').next());
    Ok(names
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect())
}

/// `version` must have a checkpoint.
pub fn delete_entries_before(storage: &dyn Storage, table: &str, version: u64) -> Result<()> {
    for path in entries_before(storage, table, version)? {
        storage.discard(&path);
        if storage.read(&path)?.is_some() {
            let error = Error::database("this entry of the log cannot be deleted");
            return Err(error.about(storage.label(&path)));
        }
    }
    Ok(())
}
