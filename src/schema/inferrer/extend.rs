//! Extending a plan by a survey.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::{SchemaChange, schema_changes};
use super::declared_times::awaited_times;
use super::grow::grow;
use super::needs::Needs;
use super::pinning::pinned_types;
use crate::rules::{Path, PinnedType, Rules};
use crate::schema::plan::{
    Census, ColumnId, ColumnRole, Limits, Plan, Schema, StoredType, TableId, TableKey,
};
use crate::schema::survey::Survey;

/// An object whose many keys were only sampled has turned out to be a record, and so needs them all. Survey the
/// documents again, starting from [`Survey::with_every_key`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the survey has only a sample of a wide record's keys")]
#[expect(clippy::exhaustive_structs, reason = "a signal, with no data")]
pub struct NeedsEveryKey;

/// An extended plan, and what was learnt on the way.
pub struct Inference {
    pub plan: Plan,
    /// The documents' rows in each table, counting a shared object wherever it occurs.
    pub rows: BTreeMap<TableId, u64>,
    /// The `type` rules whose column was made although no document has it.
    pub typed_unseen: BTreeSet<Path>,
    /// Where the earlier plan has records, and the documents show maps whose keys would each get a column or a table.
    pub mistaken_maps: Vec<Path>,
    /// What these documents have in each column of data.
    pub censuses: BTreeMap<(TableId, ColumnId), Census>,
    /// The types that the rules pin, in their order.
    pub pinned_types: BTreeMap<(TableId, ColumnId), Vec<PinnedType>>,
    /// The types that columns of dates and timestamps have until their first value.
    pub awaited_times: BTreeMap<(TableId, ColumnId), StoredType>,
}

/// Fewer do little harm, even if they are the keys of a map.
const MANY_NEW_KEYS: usize = 8;

fn width(schema: &Schema, key: &TableKey) -> usize {
    schema.table_of(key).map_or(0, |table| {
        schema.tables[table].data_columns().count() + schema.tables[table].links.len()
    })
}

fn censuses(
    schema: &Schema,
    rules: &Rules,
    needs: &Needs,
) -> BTreeMap<(TableId, ColumnId), Census> {
    let mut censuses: BTreeMap<_, Census> = BTreeMap::new();
    for (&key, table_needs) in &needs.tables {
        let Some(table) = schema.table_of(needs.states.table_key(key)) else {
            continue;
        };
        let fields = table_needs.fields.iter();
        let fields = fields.map(|(keys, need)| (ColumnRole::field(keys), &need.census));
        let copies = table_needs
            .carried
            .iter()
            .map(|(&rule, census)| (ColumnRole::Carried(rules.carry[rule].clone()), census));
        for (role, census) in fields.chain(copies) {
            // A row's own value and a member called `value` share a column.
            if let Some(column) = schema.tables[table].column(&role) {
                censuses.entry((table, column)).or_default().merge(census);
            }
        }
    }
    censuses
}

impl Plan {
    /// This plan with all that the surveyed documents need. It only adds: choices, names and positions stay.
    pub fn extend(
        &self,
        survey: &Survey,
        limits: &Limits,
    ) -> Result<(Plan, Vec<SchemaChange>), NeedsEveryKey> {
        let plan = self.infer(survey, limits)?.plan;
        let changes = schema_changes(&self.schema, &plan.schema, &|_, column| {
            column.reported_type()
        });
        Ok((plan, changes))
    }

    pub(crate) fn infer(
        &self,
        survey: &Survey,
        limits: &Limits,
    ) -> Result<Inference, NeedsEveryKey> {
        let needs = Needs::of(self, survey);
        if needs.lacks_keys {
            return Err(NeedsEveryKey);
        }
        let mut schema = self.schema.clone();
        let mut limits = limits.clone();
        limits.occupy(&schema);
        let rows = grow(&mut schema, &needs, &self.rules, &mut limits);
        let mut mistaken_maps = Vec::new();
        for (path, table) in &needs.mistaken_maps {
            let key = needs.states.table_key(*table);
            if width(&schema, key) >= width(&self.schema, key) + MANY_NEW_KEYS {
                mistaken_maps.push(path.clone());
            }
        }
        let censuses = censuses(&schema, &self.rules, &needs);
        let maps = needs.states.maps;

        let mut typed_unseen = BTreeSet::new();
        for path in self.rules.types.keys() {
            if path.keys().is_some() && schema.matches(path).is_empty() {
                // No document has been seen there, so the map choices of this walk are not kept.
                let open = self.extended(schema.clone(), maps.clone());
                let open = open.for_input(false, self.key_encodings.clone());
                let needs = Needs::of(&open, &Survey::of_null_at(&open, path));
                grow(&mut schema, &needs, &self.rules, &mut limits);
                typed_unseen.insert(path.clone());
            }
        }
        let awaited_times =
            awaited_times(&schema, &self.column_kinds, &self.rules, limits.time_types);
        Ok(Inference {
            pinned_types: pinned_types(&schema, &self.rules),
            awaited_times,
            plan: self.extended(schema, maps),
            rows,
            typed_unseen,
            mistaken_maps,
            censuses,
        })
    }
}
