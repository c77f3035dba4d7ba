//! Writes a table's checkpoints, and clears the entries before one out of its log.

use std::sync::Arc;

use delta_kernel::actions::Protocol;
use delta_kernel::table_configuration::TableConfiguration;
use delta_kernel::{Engine, KernelResult, Snapshot};

use crate::base::error::{Error, Result};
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
    Arc::new(snapshot).checkpoint(engine, None).map(drop)
}

/// The paths of the commits, checkpoints and checksums of the versions before one. Commits come first, as
/// `checkpointProtection` asks of whoever deletes them.
pub fn entries_before(storage: &dyn Storage, table: &str, version: u64) -> Result<Vec<String>> {
    let folder = format!("{table}/_delta_log");
    let version_of = |name: &str| name.split_once('.')?.0.parse::<u64>().ok();
    let mut entries = storage.list(&folder)?;
    entries.retain(|entry| version_of(&entry.name).is_some_and(|own| own < version));
    entries.sort_by_key(|entry| entry.name.contains(".checkpoint."));
    let paths = entries
        .iter()
        .map(|entry| format!("{folder}/{}", entry.name));
    Ok(paths.collect())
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
