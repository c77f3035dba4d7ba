//! Pass 2 for Arrow and Parquet: the rows of every table, as typed columns.

use index_vec::IndexSlice;

use super::feed::Feed;
use super::shredding::Shredded;
use crate::base::error::Result;
use crate::reconcile::{Incoming, IncomingId};
use crate::rows::columnar::{EncodedRows, Encoder, FieldLayout, Partitioner};
use crate::rows::destructurer::SharedRows;
use crate::schema::plan::{Plan, TableId};

pub struct ColumnarPass<'a> {
    pub feed: Feed<'a>,
    pub plan: &'a Plan,
    pub layouts: &'a IndexSlice<TableId, [FieldLayout]>,
    pub incoming: &'a Incoming,
}

impl ColumnarPass<'_> {
    /// Encodes the documents for which `repeat_of` gives a number. For each batch, in order, `consume` gets what the
    /// workers have made of its rows with `convert`, and of its documents with `describe`.
    pub fn run<R: Send, D: Send>(
        &self,
        repeat_of: impl Fn(IncomingId) -> Option<u32>,
        convert: impl Fn(EncodedRows) -> Result<R> + Sync,
        describe: impl Fn(&Shredded) -> D + Sync,
        mut consume: impl FnMut(R, D) -> Result<()>,
    ) -> Result<()> {
        let encoder = Encoder::new(&self.plan.schema, self.layouts);
        let root = self.layouts.first();
        let partitioner = root.and_then(|root| Partitioner::new(&self.plan.rules, root));
        let jobs = self.feed.jobs;
        let lines = &self.incoming.lines;
        let partitions_of = |Shredded { documents, batch }: &Shredded| -> Result<Vec<_>> {
            let Some(partitioner) = &partitioner else {
                return Ok(Vec::new());
            };
            let mut values = Vec::new();
            for (position, field) in batch.partition_fields.iter().enumerate() {
                let value = partitioner.value_of(field);
                values.push(value.map_err(|error| match documents.get(position) {
                    Some(own) => error.at(&jobs[own.source].label, lines[own.arrival], None),
                    None => error,
                })?);
            }
            Ok(values)
        };
        let encode = |shredded: &Shredded, shared: &mut SharedRows| {
            convert(encoder.encode(&shredded.batch, shared, partitions_of(shredded)?)?)
        };
        // Whether a shared row is new depends on all before it, so then the workers cannot encode.
        let shares = self.plan.schema.has_shared_table();
        let mut shared = SharedRows::default();
        let on_worker = |shredded: &Shredded, made: &mut Option<(Option<R>, D)>| {
            let rows = (!shares).then(|| encode(shredded, &mut SharedRows::default()));
            *made = Some((rows.transpose()?, describe(shredded)));
            Ok(())
        };
        let in_order = |shredded: &Shredded, made: &mut Option<(Option<R>, D)>| match made.take() {
            Some((Some(rows), description)) => consume(rows, description),
            Some((None, description)) => consume(encode(shredded, &mut shared)?, description),
            None => Ok(()),
        };
        let Self { feed, plan, .. } = self;
        feed.shred_in_parts(
            plan,
            self.incoming,
            repeat_of,
            |_| true,
            on_worker,
            in_order,
        )
    }
}
