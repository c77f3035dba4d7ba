//! Runs the stages from input to rows, and owns the threads.
//!
//! One thread reads and splits, workers parse and hash, and the caller's thread takes the batches
//! in input order. Where a batch ends depends on the input alone, so no result depends on the threads.

mod batch;
mod effects;
mod known;
mod lane;
mod stash;
mod twins;

use std::num::NonZeroUsize;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::sync::{Arc, PoisonError};
use std::thread;

pub use batch::{Batch, Item, What};
pub use effects::{Effects, add_source_notes, unmatched_records};
pub use known::Known;
pub use lane::Lane;
pub use stash::{Stash, Ticket};
pub use twins::Twins;

use crate::error::{Error, Result};
use crate::input::{ReadOptions, Reading, Sink, Source, Stop, choose_column_kinds, refuse_idle_flags};
use crate::monitor::Monitor;

/// Past this, the one thread that writes to SQLite is the limit, and more would only hold memory.
const MOST_WORKERS: usize = 3;

/// What the workers need to know of a source.
pub struct Job {
    pub label: String,
    pub lane: Arc<Lane>,
    pub seed: Option<String>,
    /// Set if documents are to get fingerprints; those found here are not parsed.
    pub known: Option<Known>,
}

pub struct Pipeline<'a> {
    /// One a source.
    pub jobs: &'a [Job],
    pub options: &'a ReadOptions,
    pub threads: usize,
    pub monitor: &'a Monitor,
}

/// The number of threads to use when the caller names none.
pub fn thread_count(asked: Option<NonZeroUsize>) -> usize {
    asked.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

impl Pipeline<'_> {
    pub fn run(&self, mut sources: Vec<Source>, mut consume: impl FnMut(&mut Batch) -> Result<()>) -> Result<()> {
        refuse_idle_flags(&sources, self.options)?;
        self.choose_kinds(&mut sources)?;
        self.monitor.begin_reading("reading", sources.iter().map(|source| source.size).sum());
        let stop = Stop::default();
        let mut finish = |batch: &mut Batch| {
            self.monitor.check()?;
            batch.settle_maps(self.jobs);
            consume(batch)
        };
        if self.threads == 1 {
            return self.read(sources, &stop, &mut |mut batch| {
                batch.process(self.jobs);
                finish(&mut batch).map(|()| Some(batch))
            });
        }
        thread::scope(|scope| {
            let (inboxes, outboxes): (Vec<_>, Vec<_>) =
                (0..(self.threads - 1).min(MOST_WORKERS)).map(|_| self.spawn_worker(scope)).unzip();
            let (give_back, spares) = channel();
            let stop = &stop;
            let reader = scope.spawn(move || {
                let mut turns = inboxes.iter().cycle();
                self.read(sources, stop, &mut |batch| {
                    turns.next().and_then(|inbox| inbox.send(batch).ok()).ok_or_else(Error::interrupted)?;
                    Ok(spares.try_recv().ok())
                })
            });
            let consumed = outboxes.iter().cycle().map_while(|outbox| outbox.recv().ok()).try_for_each(|mut batch| {
                finish(&mut batch)?;
                // A batch that held a huge document is not worth keeping.
                if batch.is_ordinary() {
                    let _ = give_back.send(batch);
                }
                Ok(())
            });
            stop.set();
            drop(outboxes);
            let read = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            consumed.and(read)
        })
    }

    fn choose_kinds(&self, sources: &mut [Source]) -> Result<()> {
        let mut lanes: Vec<&Arc<Lane>> = Vec::new();
        for (source, job) in sources.iter_mut().zip(self.jobs).filter(|(source, _)| source.is_table()) {
            source.spool(self.monitor)?;
            if !lanes.iter().any(|lane| Arc::ptr_eq(lane, &job.lane)) {
                lanes.push(&job.lane);
            }
        }
        for lane in lanes {
            let of_lane = sources.iter().zip(self.jobs).filter(|(_, job)| Arc::ptr_eq(lane, &job.lane));
            let of_lane: Vec<&Source> = of_lane.map(|(source, _)| source).collect();
            let mut kinds = lane.column_kinds.lock().unwrap_or_else(PoisonError::into_inner);
            *kinds = choose_column_kinds(&of_lane, &kinds, self.options, &lane.plan.rules, self.monitor)?;
        }
        Ok(())
    }

    fn spawn_worker<'scope>(
        &'scope self,
        scope: &'scope thread::Scope<'scope, '_>,
    ) -> (SyncSender<Batch>, Receiver<Batch>) {
        let ((inbox, work), (done, outbox)) = (sync_channel::<Batch>(1), sync_channel(2));
        scope.spawn(move || {
            work.into_iter().try_for_each(|mut batch| {
                batch.process(self.jobs);
                done.send(batch).ok()
            })
        });
        (inbox, outbox)
    }

    /// Reads every source into batches. `send` may give back a batch to fill again.
    fn read(
        &self,
        sources: Vec<Source>,
        stop: &Stop,
        send: &mut dyn FnMut(Batch) -> Result<Option<Batch>>,
    ) -> Result<()> {
        let (mut filling, mut spare): (Option<Batch>, Option<Batch>) = (None, None);
        let mut is_first = true;
        for (number, (source, job)) in sources.into_iter().zip(self.jobs).enumerate() {
            if let Some(batch) = filling.take_if(|batch| batch.is_full() || !Arc::ptr_eq(&batch.lane, &job.lane)) {
                is_first = !Arc::ptr_eq(&batch.lane, &job.lane);
                spare = send(batch)?;
            }
            let column_kinds = job.lane.column_kinds.lock().unwrap_or_else(PoisonError::into_inner);
            let reading = Reading {
                options: self.options,
                rules: &job.lane.plan.rules,
                column_kinds: &column_kinds,
                monitor: self.monitor,
                stop,
            };
            let sink: &mut Sink = &mut |frame| {
                filling
                    .get_or_insert_with(|| Batch::for_lane(&job.lane, spare.take(), std::mem::take(&mut is_first)))
                    .push_frame(number, frame);
                if let Some(batch) = filling.take_if(|batch| batch.is_full()) {
                    spare = send(batch)?;
                }
                Ok(())
            };
            let outcome = source.confirm_unchanged().and_then(|()| source.read(&reading, sink));
            match outcome {
                Ok(outcome) => filling
                    .get_or_insert_with(|| Batch::for_lane(&job.lane, spare.take(), std::mem::take(&mut is_first)))
                    .push_end(number, outcome),
                // A bad document before the place where reading failed is the one to report.
                Err(error) => return filling.map(|batch| send(batch.cut_short())).transpose().and(Err(error)),
            }
        }
        filling.map(send).transpose().map(drop)
    }
}
