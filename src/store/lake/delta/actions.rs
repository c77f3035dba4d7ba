//! The actions of one commit.
//!
//! The kernel's own transactions cannot make them: they create tables at protocol 3 and 7, which older readers
//! refuse, and they cannot give a column another type.

use std::sync::Arc;

use delta_kernel::Snapshot;
use delta_kernel::actions::Metadata;
use delta_kernel::schema::{DataType, StructField, StructType};
use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::partitions::{logged_path, partition_columns, partition_values};
use super::row_tracking::RowTracking;
use crate::base::error::{Error, Result};
use crate::schema::plan::{StoredType, TimeKind};
use crate::store::lake::files::{DataFile, Edit, FileTable};
use crate::store::lake::log::OutsideChange;

/// Each commit says under this name which load it is, so that none is made twice.
pub const APPLICATION: &str = "denest";

/// The version that a commit follows.
pub struct Base {
    pub snapshot: Arc<Snapshot>,
    /// For each file, its path as the log spells it.
    pub logged_paths: HashMap<String, String>,
}

fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::database(error.to_string()).caused_by(error)
}

impl Base {
    pub fn of(snapshot: Arc<Snapshot>) -> Self {
        Self {
            snapshot,
            logged_paths: HashMap::default(),
        }
    }

    pub fn metadata(&self) -> &Metadata {
        self.snapshot.table_configuration().metadata()
    }

    pub fn writer_features(&self) -> impl Iterator<Item = String> {
        let protocol = self.snapshot.table_configuration().protocol();
        let features = protocol.writer_features().unwrap_or_default();
        features.iter().map(ToString::to_string)
    }

    /// In lower case, since writers take any.
    pub fn property(&self, name: &str) -> Option<String> {
        let mut properties = self.metadata().configuration().iter();
        let (_, value) = properties.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim().to_ascii_lowercase())
    }

    pub fn is_set(&self, property: &str) -> bool {
        self.property(property).as_deref() == Some("true")
    }

    pub fn tracks_rows(&self) -> bool {
        self.writer_features().any(|name| name == "rowTracking")
            && !self.is_set("delta.rowTrackingSuspended")
    }

    /// Whether a column goes, or gets another type.
    pub fn loses_a_type(&self, schema: &StructType) -> bool {
        self.snapshot.schema().fields().any(|old| {
            let new = schema.field(old.name());
            new.is_none_or(|new| new.data_type() != old.data_type())
        })
    }
}

/// A file that a commit adds.
pub struct AddedFile<'c> {
    pub file: &'c DataFile,
    pub rows: i64,
    pub statistics: String,
}

/// What a commit needs to know beyond the change itself.
pub struct CommitFacts<'c> {
    pub load: i64,
    pub schema: StructType,
    pub added: Vec<AddedFile<'c>>,
    /// That of the commit before, if the table has in-commit timestamps.
    pub last_timestamp: Option<i64>,
    pub row_tracking: Option<RowTracking>,
}

pub fn data_type(kind: StoredType) -> DataType {
    match kind {
        StoredType::Boolean => DataType::BOOLEAN,
        StoredType::Integer => DataType::LONG,
        StoredType::Real => DataType::DOUBLE,
        StoredType::Text | StoredType::Numeric => DataType::STRING,
        StoredType::Binary => DataType::BINARY,
        StoredType::Time(TimeKind::Date) => DataType::DATE,
        StoredType::Time(TimeKind::Utc) => DataType::TIMESTAMP,
        StoredType::Time(TimeKind::Local) => DataType::TIMESTAMP_NTZ,
        StoredType::Decimal(size) => {
            DataType::decimal(size.precision(), size.scale()).expect("Delta has every size of ours")
        }
    }
}

/// Columns keep their place and their comments while their rows stay.
pub fn new_schema(base: Option<&Base>, change: &FileTable) -> Result<StructType> {
    let edit = &change.edit;
    let old = base.map(|base| base.snapshot.schema());
    let found = || old.iter().flat_map(|old| old.fields());
    let named = |column: &StructField| (column.name().clone(), column.clone());
    let staying = found().filter(|column| !edit.clears && !edit.dropped.has(column.name()));
    let mut columns: indexmap::IndexMap<_, _> = staying.map(named).collect();
    for field in edit.fields.iter().chain(&edit.partition) {
        let new = || StructField::nullable(&field.name, data_type(field.kind));
        let column = columns.entry(field.name.clone()).or_insert_with(new);
        if column.data_type != data_type(field.kind) {
            column.data_type = data_type(field.kind);
            // Every file is written again, so none has a type that the column was widened from.
            column.metadata.remove("delta.typeChanges");
        }
    }
    let users = found().filter(|column| edit.user_types.contains_key(column.name()));
    columns.extend(users.map(named));
    StructType::try_new(columns.into_values()).map_err(unwritable)
}

fn metadata_actions(
    base: Option<&Base>,
    schema: StructType,
    edit: &Edit,
    now: i64,
) -> Result<Vec<Value>> {
    let partitions = partition_columns(edit);
    let Some(base) = base else {
        let schema = Arc::new(schema);
        let metadata = Metadata::try_new(None, None, schema, partitions, now, Default::default())
            .map_err(unwritable)?;
        let protocol = json!({"minReaderVersion": 1, "minWriterVersion": 2});
        return Ok(vec![
            json!({"protocol": protocol}),
            json!({"metaData": metadata}),
        ]);
    };
    if *base.snapshot.schema() == schema && base.metadata().partition_columns() == partitions {
        return Ok(Vec::new());
    }
    let mut metadata = json!(base.metadata());
    metadata["schemaString"] = json!(schema).to_string().into();
    metadata["partitionColumns"] = json!(partitions);
    Ok(vec![json!({"metaData": metadata})])
}

pub fn added_files(change: &FileTable) -> Vec<&DataFile> {
    let found: HashSet<&String> = change.found.iter().map(|file| &file.name).collect();
    let added = change.files().filter(|file| !found.contains(&file.name));
    added.collect()
}

fn removed_files(change: &FileTable) -> Vec<&DataFile> {
    let present: HashSet<&String> = change.files().map(|file| &file.name).collect();
    let found = change.found.iter();
    found.filter(|file| !present.contains(&file.name)).collect()
}

pub fn commit_text(base: Option<&Base>, change: &FileTable, facts: CommitFacts) -> Result<String> {
    let CommitFacts {
        load,
        mut row_tracking,
        ..
    } = facts;
    let now = jiff::Timestamp::now().as_millisecond();
    let removed = removed_files(change);
    let engine = concat!("denest ", env!("CARGO_PKG_VERSION"));
    let mut info = json!({"timestamp": now, "operation": "WRITE", "operationParameters": {"load": load.to_string()}, "engineInfo": engine});
    if let Some(last) = facts.last_timestamp {
        info["inCommitTimestamp"] = json!(now.max(last + 1));
    }
    if row_tracking.is_some() {
        info["tags"] = json!({"delta.rowTracking.preserved": removed.is_empty().to_string()});
    }
    // With in-commit timestamps, `commitInfo` must come first.
    let mut actions = vec![
        json!({"commitInfo": info}),
        json!({"txn": {"appId": APPLICATION, "version": load, "lastUpdated": now}}),
    ];
    actions.extend(metadata_actions(base, facts.schema, &change.edit, now)?);
    for file in removed {
        let path = base.and_then(|base| base.logged_paths.get(&file.name));
        let columns = base.map_or(&[][..], |base| base.metadata().partition_columns());
        let mut remove = json!({"path": path, "deletionTimestamp": now, "dataChange": true, "extendedFileMetadata": true, "partitionValues": partition_values(columns, file), "size": file.size});
        if let Some(tracking) = &row_tracking {
            tracking.number_removed(&mut remove);
        }
        actions.push(json!({"remove": remove}));
    }
    let columns = partition_columns(&change.edit);
    for added in facts.added {
        let file = added.file;
        let mut add = json!({"path": logged_path(file), "partitionValues": partition_values(&columns, file), "size": file.size, "modificationTime": now, "dataChange": true, "stats": added.statistics});
        if let Some(tracking) = &mut row_tracking {
            tracking.number_added(&mut add, added.rows);
        }
        actions.push(json!({"add": add}));
    }
    actions.extend(row_tracking.map(|tracking| tracking.high_water_mark()));
    Ok(actions.iter().map(|action| format!("{action}\n")).collect())
}

/// Our own commits count as nothing, and so do those that only move rows between files.
pub fn outside_change(commit: &[u8]) -> OutsideChange {
    let mut change = OutsideChange::Nothing;
    for action in serde_json::Deserializer::from_slice(commit).into_iter::<Value>() {
        let Ok(action) = action else {
            return OutsideChange::Restore;
        };
        if action["commitInfo"]["operation"] == "RESTORE" {
            return OutsideChange::Restore;
        }
        if action["txn"]["appId"] == APPLICATION {
            return OutsideChange::Nothing;
        }
        let mut files = ["add", "remove"].iter().filter_map(|kind| action.get(kind));
        if files.any(|file| file["dataChange"] != false) {
            change = OutsideChange::Edit;
        }
    }
    change
}
