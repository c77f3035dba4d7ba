//! The batches of a Parquet file or of a table in memory.

use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::thread;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Fields};

use super::parquet_input::ParquetInput;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::input::body::SourceBody;
use crate::input::bytes::{PARQUET_MAGIC, peek};
use crate::input::held_batches::unreadable;
use crate::input::row_sizes::SizedBatch;

/// A source whose documents are the rows of Arrow batches.
pub struct ArrowRows<'s, 'a> {
    pub label: &'s str,
    pub path: Option<&'s Path>,
    pub body: &'s SourceBody<'a>,
    pub threads: usize,
}

pub type Batches<'a> = Box<dyn Iterator<Item = Result<SizedBatch>> + Send + 'a>;

/// Starts the batches of some fields, given by their positions in ascending order.
pub type StartBatches<'a> = Box<dyn FnOnce(Vec<usize>) -> Result<Batches<'a>> + 'a>;

/// Decodes the batches on another thread if there may be one, since the caller's also writes the destination.
pub fn for_each_ahead(
    mut batches: Batches,
    threads: usize,
    mut consume: impl FnMut(SizedBatch) -> Result<()>,
) -> Result<()> {
    if threads == 1 {
        return batches.try_for_each(|batch| consume(batch?));
    }
    thread::scope(|scope| {
        let (sender, decoded) = sync_channel(1);
        scope.spawn(move || {
            for batch in batches {
                let has_failed = batch.is_err();
                if sender.send(batch).is_err() || has_failed {
                    break;
                }
            }
        });
        decoded.into_iter().try_for_each(|batch| consume(batch?))
    })
}

impl ArrowRows<'_, '_> {
    pub(super) fn with_batches<T>(
        &self,
        monitor: &Monitor,
        consume: impl FnOnce(&Fields, StartBatches) -> Result<T>,
    ) -> Result<T> {
        let SourceBody::Batches(held) = self.body else {
            return self.with_parquet(monitor, consume);
        };
        let start: StartBatches = Box::new(|fields| {
            Ok(Box::new(held.batches.iter().map(move |whole| {
                monitor.check()?;
                let batch = whole.batch.project(&fields);
                Ok(SizedBatch {
                    batch: batch.map_err(|error| Error::internal(&error.to_string()))?,
                    stretches: whole.stretches.clone(),
                })
            })))
        });
        consume(&held.fields, start)
    }

    pub(super) fn is_parquet(&self) -> bool {
        !matches!(self.body, SourceBody::Batches(_))
    }

    fn with_parquet<T>(
        &self,
        monitor: &Monitor,
        consume: impl FnOnce(&Fields, StartBatches) -> Result<T>,
    ) -> Result<T> {
        self.body.with_seekable_bytes(self.label, |bytes| {
            let refusal = |cause| Err(Error::input(cause).about(self.label));
            let size = bytes.size();
            let (first, _) = peek(bytes.clone(), 4)?;
            let (last, _) = peek(bytes.starting_at(size.saturating_sub(4)), 4)?;
            match &first[..] {
                b"PARE" => return refusal("this Parquet file is encrypted"),
                PARQUET_MAGIC if last == PARQUET_MAGIC => {}
                PARQUET_MAGIC => return refusal("this Parquet file is cut off"),
                _ => return refusal("this is not a Parquet file"),
            }
            let file = ParquetInput::open(bytes).map_err(|error| self.unreadable(error.into()))?;
            let rows = u128::from(file.rows());
            let start: StartBatches = Box::new(|fields| {
                let reader = file.batches(&fields);
                let mut reader = reader.map_err(|error| self.unreadable(error.into()))?;
                let mut rows_read = 0;
                let mut next = move || {
                    monitor.check()?;
                    let batch = reader.next().transpose();
                    let batch = batch.map_err(|error| self.unreadable(error))?;
                    let more = batch.as_ref().map_or(0, RecordBatch::num_rows) as u128;
                    rows_read += more;
                    if batch.is_none() && rows_read < rows {
                        let cause = format!("it gives {rows_read} of its {rows} rows");
                        return Err(self.unreadable(ArrowError::ParquetError(cause)));
                    }
                    monitor.advance((u128::from(size) * more / rows.max(1)) as u64);
                    batch.map(|batch| SizedBatch::of(batch, 1)).transpose()
                };
                Ok(Box::new(std::iter::from_fn(move || next().transpose())))
            });
            consume(&file.fields, start)
        })
    }

    fn unreadable(&self, error: ArrowError) -> Error {
        unreadable("Parquet file", error).about(self.label)
    }
}
