//! Adds to the list of past loads.

use super::backdating::backdate;
use crate::base::error::Result;
use crate::store::catalog::LoadRecord;
use crate::store::sql::log;
use crate::store::sqlite::transaction::Transaction;

pub fn add(db: &Transaction, record: &LoadRecord) -> Result<()> {
    log::add(db, record)?;
    if record.is_dated() {
        backdate(db, record)?;
    }
    Ok(())
}
