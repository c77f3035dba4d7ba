//! Reads and checkpoints the logs of a lake's tables with `delta_kernel`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use delta_kernel::expressions::ColumnName;
use delta_kernel::object_store::ObjectStore;
use delta_kernel::object_store::local::LocalFileSystem;
use delta_kernel::object_store::path::Path;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::schema::StructField;
use delta_kernel::{KernelError, KernelResult, Snapshot};
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use delta_kernel_default_engine::{DefaultEngine, DefaultEngineBuilder};
use serde_json::json;
use tokio::runtime::Runtime;
use url::Url;

use super::actions::{
    APPLICATION, AddedFile, Base, CommitFacts, added_files, commit_text, new_schema, outside_change,
};
use super::checkpoints::{delete_entries_before, entries_before, write_checkpoint};
use super::features::{FeatureRefusal, PLAIN_COPY, refusal_to_read, refusal_to_write};
use super::partitions::{partition_columns, partition_of, without_partition};
use super::remote::{Remote, start_runtime};
use super::row_tracking::RowTracking;
use super::statistics::{indexed_columns, statistics_text};
use crate::base::error::{Error, Result};
use crate::base::parallel::map_waiting;
use crate::store::lake::files::{DataFile, FileTable, Scan, Storage};
use crate::store::lake::log::{OutsideChange, TableLog, TableVersion};

/// As in Spark.
const CHECKPOINT_INTERVAL: u64 = 10;

pub struct DeltaLog {
    url: Url,
    storage: Arc<dyn Storage>,
    engine: DefaultEngine<TokioMultiThreadExecutor>,
    _runtime: Arc<Runtime>,
}

impl DeltaLog {
    pub fn in_folder(folder: &std::path::Path, storage: Arc<dyn Storage>) -> Result<Self> {
        // Delta's libraries take a path for an address, and would look for such a folder under another name.
        let has = |byte| folder.as_os_str().as_encoded_bytes().contains(&byte);
        if has(b'%') || (cfg!(unix) && has(b'\\')) {
            let error = Error::usage("the path of Delta tables cannot have % or \\ in it");
            return Err(error.about(folder.display()));
        }
        let url = Url::from_directory_path(folder)
            .map_err(|()| Error::usage("this path cannot be that of Delta tables"))?;
        let store = Arc::new(LocalFileSystem::new());
        Ok(Self::new(url, store, start_runtime()?, storage))
    }

    pub fn at(remote: Remote) -> Self {
        Self::new(
            remote.url.clone(),
            remote.store.clone(),
            remote.runtime.clone(),
            Arc::new(remote),
        )
    }

    fn new(
        url: Url,
        store: Arc<dyn ObjectStore>,
        runtime: Arc<Runtime>,
        storage: Arc<dyn Storage>,
    ) -> Self {
        let executor = Arc::new(TokioMultiThreadExecutor::new(runtime.handle().clone()));
        let engine = DefaultEngineBuilder::new(store)
            .with_task_executor(executor)
            .build();
        Self {
            url,
            storage,
            engine,
            _runtime: runtime,
        }
    }

    fn snapshot(&self, table: &str, version: Option<u64>) -> KernelResult<Arc<Snapshot>> {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend([table, ""]);
        }
        let builder = Snapshot::builder_for(url);
        match version {
            Some(version) => builder.at_version(version).build(&self.engine),
            None => builder.build(&self.engine),
        }
    }

    fn files(&self, snapshot: &Arc<Snapshot>) -> KernelResult<Vec<ScanFile>> {
        let mut files = Vec::new();
        let scan = snapshot.clone().scan_builder().build()?;
        for found in scan.scan_metadata(&self.engine)? {
            files = found?
                .visit_scan_files(files, |files: &mut Vec<ScanFile>, file| files.push(file))?;
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn failure(&self, table: &str, error: KernelError) -> Error {
        let failure = Error::database(error.to_string()).about(self.storage.label(table));
        match error {
            // The kernel names the feature that it cannot read.
            KernelError::Unsupported(_) => failure.hint(PLAIN_COPY).caused_by(error),
            _ => failure.caused_by(error),
        }
    }

    fn refuse(&self, table: &str, refusal: FeatureRefusal) -> Error {
        let FeatureRefusal { what, way_out } = refusal;
        Error::database(format!(
            "this Delta table has been given {what}, which denest cannot work with"
        ))
        .about(self.storage.label(table))
        .hint(way_out)
    }

    fn clustering(&self, table: &str, base: &Base) -> Result<Vec<ColumnName>> {
        let columns = base.snapshot.get_physical_clustering_columns(&self.engine);
        let columns = columns.map_err(|error| self.failure(table, error))?;
        Ok(columns.unwrap_or_default())
    }

    fn commit_facts<'c>(
        &self,
        table: &str,
        base: Option<&Base>,
        change: &'c FileTable,
        load: i64,
    ) -> Result<CommitFacts<'c>> {
        let mut facts = CommitFacts {
            load,
            schema: new_schema(base, change)?,
            added: Vec::new(),
            last_timestamp: None,
            row_tracking: None,
        };
        let in_files = without_partition(&facts.schema, &change.edit);
        let mut indexed = indexed_columns(&in_files, &Default::default(), &[]);
        if let Some(base) = base {
            let failure = |error| self.failure(table, error);
            let (snapshot, engine) = (&base.snapshot, &self.engine);
            let clustering = self.clustering(table, base)?;
            indexed = indexed_columns(&in_files, snapshot.table_properties(), &clustering);
            facts.last_timestamp = snapshot.get_in_commit_timestamp(engine).map_err(failure)?;
            if base.tracks_rows() {
                facts.row_tracking = Some(RowTracking::after(snapshot, engine).map_err(failure)?);
            }
        }
        // Footers serve for the files of other machines and of a stopped load too, and put no values in `_denest`.
        facts.added = map_waiting(added_files(change), |file| {
            let scan = Scan::open(&*self.storage, table, file)?;
            Ok(AddedFile {
                file,
                rows: scan.footer().file_metadata().num_rows(),
                statistics: statistics_text(scan.footer(), &indexed),
            })
        })?;
        Ok(facts)
    }

    fn checkpoint(&self, table: &str, version: u64) -> Result<()> {
        self.snapshot(table, Some(version))
            .and_then(|snapshot| write_checkpoint(&snapshot, &self.engine))
            .map_err(|error| self.failure(table, error))
    }
}

fn commit_path(table: &str, version: u64) -> String {
    format!("{table}/_delta_log/{version:020}.json")
}

fn base_of(version: &TableVersion) -> Result<&Base> {
    version
        .snapshot
        .downcast_ref()
        .ok_or_else(|| Error::internal("a version is of another log"))
}

impl TableLog for DeltaLog {
    fn read(&self, table: &str, version: Option<u64>) -> Result<Option<TableVersion>> {
        // The kernel takes a local folder that is not there for a wrong address.
        let is_absent = |folder: std::path::PathBuf| !folder.join(table).exists();
        if self.url.scheme() == "file" && self.url.to_file_path().is_ok_and(is_absent) {
            return Ok(None);
        }
        let failure = |error| self.failure(table, error);
        let snapshot = match self.snapshot(table, version) {
            Ok(snapshot) => snapshot,
            Err(KernelError::EmptyLog) => return Ok(None),
            Err(error) => return Err(failure(error)),
        };
        let mut base = Base::of(snapshot.clone());
        if let Some(refusal) = refusal_to_read(&base) {
            return Err(self.refuse(table, refusal));
        }
        let mut files = Vec::new();
        for file in self.files(&snapshot).map_err(failure)? {
            if file.dv_info.has_vector() {
                return Err(self.refuse(table, FeatureRefusal::of_deletion_vectors()));
            }
            let name = match Path::from_url_path(&file.path) {
                Ok(name) if !file.path.starts_with('/') => name.to_string(),
                _ => {
                    let refusal = FeatureRefusal::needing_a_copy("files outside its folder");
                    return Err(self.refuse(table, refusal));
                }
            };
            let partition = partition_of(&file);
            base.logged_paths.insert(name.clone(), file.path);
            files.push(DataFile {
                name,
                size: file.size as u64,
                rows: file.stats.map(|stats| stats.num_records),
                partition,
                ..DataFile::default()
            });
        }
        let load = snapshot.get_app_id_version(APPLICATION, &self.engine);
        let typed = |field: &StructField| (field.name().clone(), json!(field.data_type()));
        Ok(Some(TableVersion {
            table_id: snapshot.table_configuration().metadata().id().to_owned(),
            number: snapshot.version(),
            load: load.map_err(failure)?.unwrap_or(0),
            files,
            types: snapshot.schema().fields().map(typed).collect(),
            partition_columns: base.metadata().partition_columns().to_vec(),
            snapshot: Box::new(base),
        }))
    }

    fn is_cleaned(&self, table: &str) -> Result<bool> {
        Ok(self.storage.read(&commit_path(table, 0))?.is_none())
    }

    fn outside_change(&self, table: &str, versions: RangeInclusive<u64>) -> Result<OutsideChange> {
        let mut most = OutsideChange::Nothing;
        for version in versions {
            // One that has been cleared from the log may have done anything.
            let commit = self.storage.read(&commit_path(table, version))?;
            most =
                most.max(commit.map_or(OutsideChange::Restore, |commit| outside_change(&commit)));
            if most == OutsideChange::Restore {
                break;
            }
        }
        Ok(most)
    }

    fn check(&self, table: &str, base: &TableVersion, change: &FileTable) -> Result<()> {
        let base = base_of(base)?;
        let schema = new_schema(Some(base), change)?;
        let refusal = refusal_to_write(base, change, &schema, &self.clustering(table, base)?);
        refusal.map_or(Ok(()), |refusal| Err(self.refuse(table, refusal)))
    }

    fn commit(
        &self,
        table: &str,
        base: Option<&TableVersion>,
        change: &FileTable,
        load: i64,
    ) -> Result<Option<u64>> {
        let version = base.map_or(0, |base| base.number + 1);
        let base = base.map(base_of).transpose()?;
        let facts = self.commit_facts(table, base, change, load)?;
        // Readers parse the statistics of all commits since the last checkpoint with the present types.
        let outdates_statistics = base.is_some_and(|base| {
            base.loses_a_type(&facts.schema)
                || base.metadata().partition_columns() != partition_columns(&change.edit)
        });
        let text = commit_text(base, change, facts)?;
        let path = commit_path(table, version);
        if !self.storage.create(&path, text.as_bytes())? {
            return Ok(None);
        }
        if outdates_statistics || (version > 0 && version.is_multiple_of(CHECKPOINT_INTERVAL)) {
            // The table is whole without it, and the next one will be tried.
            let _ = self.checkpoint(table, version);
        }
        Ok(Some(version))
    }

    fn forget_before(&self, table: &str, version: u64) -> Result<()> {
        if entries_before(&*self.storage, table, version)?.is_empty() {
            return Ok(());
        }
        let latest = self.snapshot(table, None);
        let latest = Base::of(latest.map_err(|error| self.failure(table, error))?);
        // The versions that `checkpointProtection` guards go all at once, or not at all.
        let protected = latest.property("delta.requireCheckpointProtectionBeforeVersion");
        let version = version.max(protected.and_then(|text| text.parse().ok()).unwrap_or(0));
        // A copy that has taken the table's place counts its versions afresh.
        let version = version.min(latest.snapshot.version());
        self.checkpoint(table, version)?;
        delete_entries_before(&*self.storage, table, version)
    }
}
