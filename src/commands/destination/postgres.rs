//! The commands on a schema of a PostgreSQL database.

use super::store_commands::{DocumentSink, StoreCommands};
use crate::base::error::Result;
use crate::commands::describe::{Description, describe_with};
use crate::commands::diff::{Diff, DiffOptions, diff_history};
use crate::commands::export::{ExportOptions, Exported, export_from};
use crate::commands::load::{LoadOptions, PostgresDatabase, Report, RestoreOptions};
use crate::commands::pinned_rules::pinned_rules_in;
use crate::commands::places::walk_places;
use crate::commands::verify::verify_in;
use crate::input::Input;
use crate::rules::Rules;
use crate::store::catalog::{AsOf, Catalog, LoadRecord, Store};
use crate::store::postgres::{QueryRespeller, definitions};
use crate::store::verify::Verdict;

impl StoreCommands for PostgresDatabase {
    fn load(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Report> {
        self.run_load(inputs, options)
    }

    fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        self.run_rebuild(table, options)
    }

    fn restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
        self.run_restore(as_of, options)
    }

    fn export(&self, options: &ExportOptions, each: DocumentSink) -> Result<Exported> {
        export_from(&Catalog::open(&self.begin_reading()?)?, options, each)
    }

    fn diff(&self, options: &DiffOptions) -> Result<Diff> {
        diff_history(&self.begin_reading()?, options)
    }

    fn verify(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Verdict> {
        let found = self.gather(inputs, options)?;
        verify_in(&self.begin_reading()?, found, options)
    }

    fn describe(&self, table: Option<&str>, with_profiles: bool) -> Result<Description> {
        let db = self.begin_reading()?;
        let mut description = describe_with(
            &db,
            table,
            with_profiles,
            &|root, schema| walk_places(&db, root, schema),
            &|_, schema| definitions(&db, schema),
        )?;
        let respeller = QueryRespeller::new(&db)?;
        for table in &mut description.tables {
            let joins = table
                .joins
                .iter_mut()
                .flat_map(|join| [&mut join.on, &mut join.clause]);
            for query in joins.chain(&mut table.join_to_root) {
                *query = respeller.respell(query, None);
            }
        }
        Ok(description)
    }

    fn pinned_rules(&self, table: Option<&str>) -> Result<Rules> {
        pinned_rules_in(&self.begin_reading()?, table)
    }

    fn past_loads(&self) -> Result<Vec<LoadRecord>> {
        self.begin_reading()?.past_loads()
    }
}
