//! Reads and checkpoints the logs of a lake's tables with `delta_kernel`.

use std::ops::RangeInclusive;
use std::sync::Arc;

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
    APPLICATION, Base, commit_text, new_schema, outside_change, refusal_to_write,
};
use super::remote::{Remote, start_runtime};
use crate::base::error::{Error, Result};
use crate::store::lake::files::{DataFile, FileTable, Storage};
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
        Error::database(error.to_string())
            .about(self.storage.label(table))
            .caused_by(error)
    }

    fn refuse(&self, table: &str, what: &str) -> Error {
        Error::database(format!(
            "this Delta table has been given {what}, which denest cannot work with"
        ))
        .about(self.storage.label(table))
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
        let mut base = Base::of(&snapshot);
        if let Some(what) = base.refusal_to_read() {
            return Err(self.refuse(table, what));
        }
        let mut files = Vec::new();
        for file in self.files(&snapshot).map_err(failure)? {
            if file.dv_info.has_vector() {
                let error = self.refuse(table, "deletion vectors");
                return Err(error.hint("REORG TABLE … APPLY (PURGE) removes them"));
            }
            let name = match Path::from_url_path(&file.path) {
                Ok(name) if !file.path.starts_with('/') => name.to_string(),
                _ => return Err(self.refuse(table, "files outside its folder")),
            };
            base.logged_paths.insert(name.clone(), file.path);
            files.push(DataFile {
                name,
                size: file.size as u64,
                rows: file.stats.map(|stats| stats.num_records),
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
        match refusal_to_write(base, change) {
            Some(what) => Err(self
                .refuse(table, &what)
                .hint("undo that, and run this again")),
            None => new_schema(Some(base), change).map(drop),
        }
    }

    fn commit(
        &self,
        table: &str,
        base: Option<&TableVersion>,
        change: &FileTable,
        load: i64,
    ) -> Result<Option<u64>> {
        let version = base.map_or(0, |base| base.number + 1);
        let text = commit_text(base.map(base_of).transpose()?, change, load)?;
        let path = commit_path(table, version);
        if !self.storage.create(&path, text.as_bytes())? {
            return Ok(None);
        }
        if version > 0 && version.is_multiple_of(CHECKPOINT_INTERVAL) {
            // It only spares readers time, and the next one will be tried.
            let _ = self
                .snapshot(table, Some(version))
                .and_then(|snapshot| snapshot.checkpoint(&self.engine, None));
        }
        Ok(Some(version))
    }
}
