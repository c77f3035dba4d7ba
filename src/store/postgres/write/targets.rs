//! The statements that carry a write's streams out. Each changes one table as a set.

use std::cmp::Reverse;

use index_vec::IndexVec;

use super::encoding::CopyLayout;
use super::entries::ENTRY_COLUMNS;
use super::rows::PendingRows;
use super::streams::{CopyTarget, explain_overflow};
use super::tables::DataTables;
use crate::base::error::{Error, Result};
use crate::schema::plan::{ROWID, TableId};
use crate::store::postgres::cells::VERBATIM;
use crate::store::sql::ledger::OR_UPDATE;

const STAGED: &str = "pg_temp._denest_staged";

pub struct TargetWriter<'a, 't> {
    pub tables: &'a DataTables<'t>,
    pub layouts: &'a IndexVec<TableId, CopyLayout>,
}

fn copy_sql(table: &str, columns: &[&str], options: &str) -> String {
    format!(
        "COPY {table} ({}) FROM STDIN (FORMAT binary{options})",
        columns.join(", ")
    )
}

impl TargetWriter<'_, '_> {
    /// The rows of a new table are written as visible to all, which spares its first readers writing each page again.
    pub fn insert_sql(&self, table: TableId, with_verbatim: bool) -> String {
        let name = &self.tables.schema.tables[table].name;
        let options = if self.tables.fresh.contains(name) {
            ", FREEZE"
        } else {
            ""
        };
        copy_sql(
            &self.tables.db.table(name),
            &self.layouts[table].names(with_verbatim),
            options,
        )
    }

    pub fn write_all(&self, pending: &mut PendingRows) -> Result<()> {
        let db = self.tables.db;
        let relations = db.relations()?;
        for (table, &is_verbatim) in pending.schema.tables.iter().zip(&pending.are_verbatim) {
            if is_verbatim && !relations.has_verbatim(table) {
                db.define(&format!(
                    "ALTER TABLE {} ADD {VERBATIM} text",
                    db.table(&table.name)
                ));
            }
        }
        // Rows come table by table, and a parent's id may change.
        db.queue("SET CONSTRAINTS ALL DEFERRED");
        db.monitor
            .begin_reading("sending", Some(pending.streams.spooled_bytes()));
        for target in pending.streams.targets() {
            // A table that has just been made has nothing to delete, and no key to delete by.
            if let CopyTarget::Deletions(Reverse(table)) = target
                && self.tables.is_blank(table)
            {
                continue;
            }
            let written = self.write(target, pending);
            written.map_err(|error| match target {
                CopyTarget::Updates(table) | CopyTarget::Rows(table, _) => {
                    self.explain(table, error)
                }
                _ => error,
            })?;
        }
        db.queue("SET CONSTRAINTS ALL IMMEDIATE");
        Ok(())
    }

    fn explain(&self, table: TableId, error: Error) -> Error {
        let error = explain_overflow(self.tables.db, error);
        if !self.tables.db.has_overflowed.get() {
            return error;
        }
        error.about(&self.tables.schema.tables[table].name).hint(
            "a row must fit a page, long texts aside; a new table that is loaded with this row gets fewer columns",
        )
    }

    fn write(&self, target: CopyTarget, pending: &mut PendingRows) -> Result<()> {
        let db = self.tables.db;
        let name_of = |table: TableId| db.table(&self.tables.schema.tables[table].name);
        let ledger = db.table("_denest_ledger");
        // What the rows are selected as, and the statement that takes them.
        let (select, statement) = match target {
            CopyTarget::Rows(table, with_verbatim) => {
                return pending
                    .streams
                    .send(db, target, &self.insert_sql(table, with_verbatim));
            }
            CopyTarget::NewEntries => {
                return pending
                    .streams
                    .send(db, target, &copy_sql(&ledger, &ENTRY_COLUMNS, ""));
            }
            CopyTarget::Shapes => {
                let columns = ["id", "root", "table_number", "hash", "shape"];
                return pending.streams.send(
                    db,
                    target,
                    &copy_sql(&db.table("_denest_shapes"), &columns, ""),
                );
            }
            CopyTarget::SharedRows => {
                let columns = ["root", "\"row\"", "hash"];
                return pending.streams.send(
                    db,
                    target,
                    &copy_sql(&db.table("_denest_shared"), &columns, ""),
                );
            }
            CopyTarget::Deletions(Reverse(table)) => {
                let name = name_of(table);
                (
                    format!("__id__ FROM {name}"),
                    format!(
                        "DELETE FROM {name} AS this USING {STAGED} AS staged WHERE this.__id__ = staged.__id__"
                    ),
                )
            }
            CopyTarget::Updates(table) => {
                let name = name_of(table);
                let layout = &self.layouts[table];
                let setting = |column: &&str| format!("{column} = staged.{column}");
                let settings = Vec::from_iter(
                    layout
                        .names(pending.are_verbatim[table])
                        .iter()
                        .map(setting),
                );
                (
                    format!(
                        "{}, NULL::text AS {VERBATIM}, __id__ AS {ROWID} FROM {name}",
                        layout.names(false).join(", ")
                    ),
                    format!(
                        "UPDATE {name} AS this SET {} FROM {STAGED} AS staged WHERE this.__id__ = staged.{ROWID}",
                        settings.join(", ")
                    ),
                )
            }
            CopyTarget::Entries => {
                let columns = ENTRY_COLUMNS.join(", ");
                (
                    format!("{columns} FROM {ledger}"),
                    format!(
                        "INSERT INTO {ledger} ({columns}) SELECT * FROM {STAGED} {OR_UPDATE},
                         id_key = excluded.id_key, natural_key = excluded.natural_key"
                    ),
                )
            }
        };
        db.queue(&format!(
            "CREATE TEMP TABLE {STAGED} AS SELECT {select} WITH NO DATA"
        ));
        pending.streams.send(
            db,
            target,
            &format!("COPY {STAGED} FROM STDIN (FORMAT binary)"),
        )?;
        db.queue(&format!("{statement}; DROP TABLE {STAGED}"));
        db.session().map(drop)
    }
}
