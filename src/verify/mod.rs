//! Checks the tables against the ids, and inputs against the tables.

mod inputs;

use rusqlite::Connection;

use crate::audit::{Verdict, audit};
use crate::error::Result;
use crate::input::Sources;
use crate::load::LoadOptions;
use crate::store::Store;

pub fn verify(connection: &Connection, found: Sources, options: &LoadOptions) -> Result<Verdict> {
    let store = Store::read(connection, &options.monitor)?;
    let mut verdict = Verdict::default();
    let mut unsound = foldhash::HashSet::default();
    for root in store.select_roots(options.table.as_deref())? {
        let schema = store.schema(&root)?;
        let lost = store.lost_tables(&schema)?;
        lost.iter().for_each(|table| verdict.find(table, "the table, or a column of it, has been dropped".into()));
        if lost.is_empty() {
            let audit = audit(&store, &root, &schema)?;
            unsound.extend(audit.damaged);
            verdict.documents += audit.verdict.documents;
            verdict.rows += audit.verdict.rows;
            verdict.finding_count += audit.verdict.finding_count;
            verdict.findings.extend(audit.verdict.findings);
        }
    }
    inputs::check(&store, found, &unsound, options, &mut verdict)?;
    Ok(verdict)
}
