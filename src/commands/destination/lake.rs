//! The commands on Parquet and Delta tables.

use std::num::NonZeroUsize;
use std::path::Path;

use super::lake_export::export_lake;
use super::store_commands::{DocumentSink, StoreCommands};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::parallel::thread_count;
use crate::commands::convert::{ConvertOptions, ConvertOutput, Converted, convert_from};
use crate::commands::describe::{Description, describe_with};
use crate::commands::diff::{Diff, DiffOptions, diff_lake};
use crate::commands::export::{ExportOptions, Exported};
use crate::commands::load::{
    Format, LoadOptions, Report, RestoreOptions, gather_for_lake, load_lake, rebuild_lake,
    restore_lake,
};
use crate::commands::pinned_rules::pinned_rules_in;
use crate::commands::places::walk_places;
use crate::commands::verify::verify_in;
use crate::input::Input;
use crate::rules::Rules;
use crate::schema::plan::Schema;
use crate::store::catalog::{AsOf, LoadRecord, RootId, Store, StoredColumn};
use crate::store::lake::{LakeFormat, Location, Opening, begin_reading};
use crate::store::sqlite::quote;
use crate::store::verify::Verdict;

pub fn opening(
    path: &Path,
    to: Option<Format>,
    monitor: &Monitor,
    threads: Option<NonZeroUsize>,
) -> Opening {
    Opening {
        location: Location::of(path),
        format: to.and_then(|to| match to {
            Format::Sqlite | Format::Postgres => None,
            Format::Parquet => Some(LakeFormat::Parquet),
            Format::Delta => Some(LakeFormat::Delta),
        }),
        monitor: monitor.clone(),
        threads: thread_count(threads),
        is_dry_run: false,
    }
}

impl StoreCommands for Opening {
    fn load(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Report> {
        load_lake(self, inputs, options)
    }

    fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        rebuild_lake(self, table, options)
    }

    fn restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
        restore_lake(self, as_of, options)
    }

    fn export(&self, options: &ExportOptions, each: DocumentSink) -> Result<Exported> {
        let lake = begin_reading(self)?;
        export_lake(&lake, options, each).map_err(|error| lake.explain(error))
    }

    fn diff(&self, options: &DiffOptions) -> Result<Diff> {
        diff_lake(&begin_reading(self)?, options)
    }

    fn verify(&self, inputs: Vec<Input>, options: &LoadOptions) -> Result<Verdict> {
        let lake = begin_reading(self)?;
        let mut verdict = verify_in(&lake, gather_for_lake(inputs, self, options)?, options)
            .map_err(|error| lake.explain(error))?;
        verdict.is_of_snapshot = lake.format == LakeFormat::Parquet;
        lake.find_copies(&mut verdict)?;
        if lake.has_unfinished_load {
            let problem = format!(
                "load {} is running or was stopped, and is not in all tables; the next load finishes it",
                lake.last_load + 1
            );
            verdict.find(self.location.label(), problem);
        }
        Ok(verdict)
    }

    fn describe(&self, table: Option<&str>, with_profiles: bool) -> Result<Description> {
        let lake = begin_reading(self)?;
        let definitions = |root: RootId, schema: &Schema| {
            let mut statements = Vec::new();
            for (id, table) in schema.tables.iter_enumerated() {
                let columns = lake.columns(root, schema, id, false)?;
                let define =
                    |one: &StoredColumn| format!("\n  {} {}", quote(&one.name), one.declared);
                let columns = Vec::from_iter(columns.iter().map(define)).join(",");
                statements.push(format!("CREATE TABLE {} ({columns}\n)", quote(&table.name)));
            }
            Ok(statements)
        };
        describe_with(
            &lake,
            table,
            with_profiles,
            &|root, schema| walk_places(&lake, root, schema),
            &definitions,
        )
    }

    fn pinned_rules(&self, table: Option<&str>) -> Result<Rules> {
        pinned_rules_in(&begin_reading(self)?, table)
    }

    fn past_loads(&self) -> Result<Vec<LoadRecord>> {
        begin_reading(self)?.past_loads()
    }

    fn convert(&self, output: ConvertOutput, options: &ConvertOptions) -> Result<Converted> {
        let lake = begin_reading(self)?;
        convert_from(&lake, output, options).map_err(|error| lake.explain(error))
    }
}
