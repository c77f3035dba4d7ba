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

use crate::base::error::{Error, Result};
use crate::rows::columnar::{Field, Recast};
use crate::schema::plan::{StoredType, TimeKind};
use crate::store::lake::files::FileTable;
use crate::store::lake::log::OutsideChange;

/// Each commit says under this name which load it is, so that none is made twice.
pub const APPLICATION: &str = "denest";

/// What a table feature may be enabled without asking anything of a writer that uses none of it.
const HARMLESS_FEATURES: [&str; 10] = [
    "appendOnly",
    "invariants",
    "checkConstraints",
    "changeDataFeed",
    "generatedColumns",
    "deletionVectors",
    "columnMapping",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
];

/// The version that a commit follows.
pub struct Base {
    metadata: Metadata,
    schema: Arc<StructType>,
    writer_features: Vec<String>,
    /// For each file, its path as the log spells it.
    pub logged_paths: HashMap<String, String>,
}

fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::database(error.to_string()).caused_by(error)
}

impl Base {
    pub fn of(snapshot: &Snapshot) -> Self {
        let configuration = snapshot.table_configuration();
        let protocol = configuration.protocol();
        let features = protocol.writer_features().unwrap_or_default();
        Self {
            metadata: configuration.metadata().clone(),
            schema: snapshot.schema(),
            writer_features: features.iter().map(ToString::to_string).collect(),
            logged_paths: HashMap::default(),
        }
    }

    /// In lower case, since writers take any.
    fn property(&self, name: &str) -> Option<String> {
        let mut properties = self.metadata.configuration().iter();
        let (_, value) = properties.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim().to_ascii_lowercase())
    }

    pub fn refusal_to_read(&self) -> Option<&'static str> {
        if !self.metadata.partition_columns().is_empty() {
            return Some("partitions");
        }
        self.property("delta.columnMapping.mode")
            .filter(|mode| mode != "none")
            .map(|_| "column mapping")
    }
}

/// What the table has been given that our commit would break.
pub fn refusal_to_write(base: &Base, change: &FileTable) -> Option<String> {
    let mut features = base.writer_features.iter();
    if let Some(feature) = features.find(|name| !HARMLESS_FEATURES.contains(&name.as_str())) {
        return Some(format!("the feature {feature}"));
    }
    let only_adds = change.found.iter().all(|file| change.kept.contains(file));
    for property in ["delta.appendOnly", "delta.enableChangeDataFeed"] {
        if !only_adds && base.property(property).as_deref() == Some("true") {
            return Some(format!("the property {property}"));
        }
    }
    let mut properties = base.metadata.configuration().keys();
    if let Some(constraint) = properties.find(|name| name.starts_with("delta.constraints.")) {
        return Some(constraint.clone());
    }
    let has_rule = |column: &&StructField| {
        let mut keys = column.metadata().keys();
        !column.is_nullable() || keys.any(|key| key.starts_with("delta."))
    };
    if let Some(column) = base.schema.fields().find(has_rule) {
        return Some(format!("a constraint on {}", column.name()));
    }
    let is_retyped = |field: &Field| {
        change.edit.dropped.has(&field.name) || change.edit.recasts.iter().any(
            |recast| matches!(recast, Recast::Retype { field: retyped, .. } if retyped == field),
        )
    };
    let clashes = |field: &&Field| {
        base.schema
            .field(&field.name)
            .is_some_and(|old| *old.data_type() != data_type(field.kind) && !is_retyped(field))
    };
    let edit = &change.edit;
    let clash = edit.fields.iter().find(clashes).filter(|_| !edit.clears)?;
    Some(format!("a column {} of another type", clash.name))
}

fn data_type(kind: StoredType) -> DataType {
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
    let found = || base.into_iter().flat_map(|base| base.schema.fields());
    let named = |column: &StructField| (column.name().clone(), column.clone());
    let staying = found().filter(|column| !edit.clears && !edit.dropped.has(column.name()));
    let mut columns: indexmap::IndexMap<_, _> = staying.map(named).collect();
    for field in &edit.fields {
        let new = || StructField::nullable(&field.name, data_type(field.kind));
        let column = columns.entry(field.name.clone()).or_insert_with(new);
        column.data_type = data_type(field.kind);
    }
    let users = found().filter(|column| edit.user_types.contains_key(column.name()));
    columns.extend(users.map(named));
    StructType::try_new(columns.into_values()).map_err(unwritable)
}

fn metadata_actions(base: Option<&Base>, schema: StructType, now: i64) -> Result<Vec<Value>> {
    let Some(base) = base else {
        let schema = Arc::new(schema);
        let metadata = Metadata::try_new(None, None, schema, Vec::new(), now, Default::default())
            .map_err(unwritable)?;
        let protocol = json!({"minReaderVersion": 1, "minWriterVersion": 2});
        return Ok(vec![
            json!({"protocol": protocol}),
            json!({"metaData": metadata}),
        ]);
    };
    if *base.schema == schema {
        return Ok(Vec::new());
    }
    let mut metadata = json!(base.metadata);
    metadata["schemaString"] = json!(schema).to_string().into();
    Ok(vec![json!({"metaData": metadata})])
}

pub fn commit_text(base: Option<&Base>, change: &FileTable, load: i64) -> Result<String> {
    let now = jiff::Timestamp::now().as_millisecond();
    let engine = concat!("denest ", env!("CARGO_PKG_VERSION"));
    let mut actions = vec![
        json!({"commitInfo": {"timestamp": now, "operation": "WRITE", "operationParameters": {"load": load.to_string()}, "engineInfo": engine}}),
        json!({"txn": {"appId": APPLICATION, "version": load, "lastUpdated": now}}),
    ];
    actions.extend(metadata_actions(base, new_schema(base, change)?, now)?);
    let present: HashSet<&String> = change.files().map(|file| &file.name).collect();
    let found: HashSet<&String> = change.found.iter().map(|file| &file.name).collect();
    let removed = change
        .found
        .iter()
        .filter(|file| !present.contains(&file.name));
    for file in removed {
        let path = base.and_then(|base| base.logged_paths.get(&file.name));
        actions.push(json!({"remove": {"path": path, "deletionTimestamp": now, "dataChange": true, "extendedFileMetadata": true, "partitionValues": {}, "size": file.size}}));
    }
    for file in change.files().filter(|file| !found.contains(&file.name)) {
        let stats =
            json!({"numRecords": file.rows, "minValues": {}, "maxValues": {}, "nullCount": {}})
                .to_string();
        actions.push(json!({"add": {"path": file.name, "partitionValues": {}, "size": file.size, "modificationTime": now, "dataChange": true, "stats": stats}}));
    }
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
