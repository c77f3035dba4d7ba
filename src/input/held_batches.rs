//! The Arrow batches of a table in memory, kept so that they can be read again.

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Fields};

use super::row_sizes::SizedBatch;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;

#[derive(Default)]
pub struct HeldBatches {
    pub fields: Fields,
    pub batches: Vec<SizedBatch>,
    /// About how long the text of their rows is.
    pub bytes: u64,
}

impl HeldBatches {
    pub fn collect(
        batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut held = Self::default();
        for batch in batches {
            monitor.check()?;
            let batch = batch.map_err(|error| unreadable("Arrow stream", error))?;
            let fields = batch.schema_ref().fields();
            if held.batches.is_empty() {
                held.fields = fields.clone();
            } else if *fields != held.fields {
                let number = held.batches.len() + 1;
                let cause = format!("batch {number} has other columns than the first");
                return Err(Error::input(cause));
            }
            let batch = SizedBatch::of(batch, threads)?;
            held.bytes += batch
                .stretches
                .iter()
                .map(|own| own.bytes as u64)
                .sum::<u64>();
            held.batches.push(batch);
        }
        Ok(held)
    }
}

pub fn unreadable(what: &str, error: ArrowError) -> Error {
    match error {
        // It may be one of ours, such as an interruption.
        ArrowError::IoError(_, error) => Error::from(error),
        ArrowError::ParquetError(cause) => {
            let cause = cause.trim_start_matches("Parquet error: ");
            Error::input(format!("this {what} cannot be read: {cause}"))
        }
        error => Error::input(format!("this {what} cannot be read: {error}")).caused_by(error),
    }
}
