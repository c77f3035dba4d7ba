//! Keeps the times in `<table>_versions` from going back, so that at any time one version of a document is valid.

use crate::base::error::Result;
use crate::store::catalog::LoadRecord;
use crate::store::sqlite::transaction::Transaction;

/// The time from which the load `l` counts for a root. `root_table` is SQL too.
pub fn time_sql(root_table: &str) -> String {
    format!(
        "coalesce((SELECT b.as_of FROM _denest_backdated AS b WHERE b.root_table = {root_table} AND b.load = l.id), l.as_of, l.at)"
    )
}

/// Gives the time of a new load to the loads before it that have a later one: a rebuild or a restore by the clock, or
/// the snapshots that a restore has undone.
pub fn backdate(db: &Transaction, record: &LoadRecord) -> Result<()> {
    let is_earlier =
        "l.id < ?3 AND (l.tables = '[]' OR ?1 IN (SELECT value FROM json_each(l.tables)))";
    let time = time_sql("?1");
    let sql = format!(
        "INSERT OR REPLACE INTO main._denest_backdated
         SELECT ?1, l.id, ?2 FROM main._denest_loads AS l WHERE {is_earlier} AND l.id > coalesce((
           SELECT l.id FROM main._denest_loads AS l WHERE {is_earlier} AND {time} <= ?2 ORDER BY l.id DESC LIMIT 1), 0)"
    );
    for table in &record.tables {
        db.run(&sql, (table, &record.as_of, record.load))?;
    }
    Ok(())
}
