//! What a table may ask of its readers and writers that denest cannot do, and how the user gets past each.

use delta_kernel::expressions::ColumnName;
use delta_kernel::schema::{DataType, StructField, StructType};

use super::actions::{Base, data_type};
use crate::rows::columnar::{Field, Recast};
use crate::store::lake::files::FileTable;

/// Our commits honour these, or `refusal_to_write` finds the tables that make use of them.
const KNOWN_FEATURES: [&str; 21] = [
    "allowColumnDefaults",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "checkpointProtection",
    "clustering",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "inCommitTimestamp",
    "invariants",
    "rowTracking",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
];

/// The way out of any feature. It needs no engine that can drop the feature, and deletes nothing.
pub const PLAIN_COPY: &str = "move the table's folder out of the lake, write its rows to a new Delta table with no \
    features in its place, and run this again; its earlier versions stay in the old folder";

pub struct FeatureRefusal {
    pub what: String,
    pub way_out: String,
}

impl FeatureRefusal {
    pub fn needing_a_copy(what: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            way_out: PLAIN_COPY.to_owned(),
        }
    }

    pub fn of_deletion_vectors() -> Self {
        Self {
            what: "deletion vectors".to_owned(),
            way_out: format!("REORG TABLE … APPLY (PURGE) removes them; or {PLAIN_COPY}"),
        }
    }

    fn needing(what: String, step: &str) -> Self {
        let way_out = format!("{step}, and run this again");
        Self { what, way_out }
    }
}

pub fn refusal_to_read(base: &Base) -> Option<FeatureRefusal> {
    base.property("delta.columnMapping.mode")
        .filter(|mode| mode != "none")
        .map(|_| FeatureRefusal::needing_a_copy("column mapping"))
}

/// What the table has been given that our commit would break. `schema` is the one that it would leave.
pub fn refusal_to_write(
    base: &Base,
    change: &FileTable,
    schema: &StructType,
    clustering: &[ColumnName],
) -> Option<FeatureRefusal> {
    let is_unknown = |name: &String| !KNOWN_FEATURES.contains(&name.as_str());
    if let Some(feature) = base.writer_features().find(is_unknown) {
        let what = format!("the feature {feature}");
        return Some(FeatureRefusal::needing_a_copy(what));
    }
    let only_adds = change.found.iter().all(|file| change.kept.contains(file));
    for (property, condition) in [
        ("delta.appendOnly", "if its rows may be replaced"),
        ("delta.enableChangeDataFeed", "if nothing reads that feed"),
    ] {
        if !only_adds && base.is_set(property) {
            let step = format!("{condition}, set the property to false");
            let what = format!("the property {property}");
            return Some(FeatureRefusal::needing(what, &step));
        }
    }
    let mut properties = base.metadata().configuration().keys();
    if let Some(name) = properties.find_map(|name| name.strip_prefix("delta.constraints.")) {
        let step = "drop it (ALTER TABLE … DROP CONSTRAINT)";
        let what = format!("the constraint {name}");
        return Some(FeatureRefusal::needing(what, step));
    }
    for column in base.snapshot.schema().fields() {
        if let Some(rule) = rule_of(column, change) {
            let what = format!("{rule} for the column {}", column.name());
            return Some(FeatureRefusal::needing_a_copy(what));
        }
    }
    if change.edit.partition.is_some() && !clustering.is_empty() {
        let step = "leave out --partition-by, since a table cannot have both";
        return Some(FeatureRefusal::needing("clustering".to_owned(), step));
    }
    let mut clustered = clustering.iter().filter_map(|column| column.first());
    if let Some(lost) = clustered.find(|name| schema.field(name).is_none()) {
        let what = format!("clustering by {lost}, a column that would go");
        let step = "cluster it by others (ALTER TABLE … CLUSTER BY)";
        return Some(FeatureRefusal::needing(what, step));
    }
    let clash = column_of_another_type(base, change)?;
    let what = format!("a column {} of another type", clash.name);
    let step = format!("give it the type {} again", data_type(clash.kind));
    Some(FeatureRefusal::needing(what, &step))
}

/// What a column asks of whoever writes rows.
fn rule_of(column: &StructField, change: &FileTable) -> Option<&'static str> {
    let has = |start: &str| column.metadata().keys().any(|key| key.starts_with(start));
    let is_ours = change.edit.field(column.name()).is_some();
    let rules = [
        (!column.is_nullable(), "NOT NULL"),
        (has("delta.invariants"), "an invariant"),
        (has("delta.generationExpression"), "generated values"),
        (has("delta.identity."), "identity values"),
        (has("CURRENT_DEFAULT") && !is_ours, "a default"),
        (has_variant(column.data_type()), "the type variant"),
    ];
    let mut rules = rules.into_iter();
    rules.find_map(|(applies, rule)| applies.then_some(rule))
}

fn has_variant(data_type: &DataType) -> bool {
    match data_type {
        DataType::Variant(_) => true,
        DataType::Struct(inner) => inner.fields().any(|field| has_variant(field.data_type())),
        DataType::Array(array) => has_variant(array.element_type()),
        DataType::Map(map) => has_variant(map.value_type()),
        DataType::Primitive(_) => false,
    }
}

fn column_of_another_type<'c>(base: &Base, change: &'c FileTable) -> Option<&'c Field> {
    let edit = &change.edit;
    let schema = base.snapshot.schema();
    let is_retyped = |field: &Field| {
        edit.dropped.has(&field.name) || edit.recasts.iter().any(
            |recast| matches!(recast, Recast::Retype { field: retyped, .. } if retyped == field),
        )
    };
    let clashes = |field: &&Field| {
        schema
            .field(&field.name)
            .is_some_and(|old| *old.data_type() != data_type(field.kind) && !is_retyped(field))
    };
    edit.fields.iter().find(clashes).filter(|_| !edit.clears)
}
