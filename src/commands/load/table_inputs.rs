//! The sources of one root table, ready for the passes.

use index_vec::IndexVec;

use super::options::LoadOptions;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::parallel::thread_count;
use crate::input::{ReadOptions, ReadSummary, Sink, Source, choose_column_kinds};
use crate::passes::{Feed, ReadJob, SourceJob, SourceReader};
use crate::reconcile::{Mode, SourceIndex};
use crate::schema::plan::Plan;

pub struct TableInputs<'a> {
    pub sources: &'a [Source<'static>],
    /// One for each source, and then one for each file that has been deleted from a folder.
    pub jobs: IndexVec<SourceIndex, SourceJob>,
    /// With the rules of this load, and the schema as it is stored.
    pub plan: Plan,
    read: ReadOptions,
    threads: usize,
    monitor: Monitor,
}

impl<'a> TableInputs<'a> {
    /// Chooses the kinds of the columns that have none; under `--replace`, of all.
    pub fn new(
        sources: &'a [Source<'static>],
        mut plan: Plan,
        options: &LoadOptions,
    ) -> Result<Self> {
        let mut read = options.read.clone();
        read.waits_for_last_line |= options.mode == Mode::Append;
        let old_kinds = std::mem::take(&mut plan.column_kinds);
        let known = if options.mode == Mode::Replace {
            &old_kinds.unsettled()
        } else {
            &old_kinds
        };
        plan.column_kinds = choose_column_kinds(
            &sources.iter().collect::<Vec<_>>(),
            known,
            &read,
            &plan.rules,
            &options.monitor,
        )?;
        plan.column_kinds.fill_from(&old_kinds);
        Ok(Self {
            sources,
            jobs: IndexVec::new(),
            plan,
            read,
            threads: thread_count(options.threads),
            monitor: options.monitor.clone(),
        })
    }

    pub fn feed(&self) -> Feed<'_> {
        Feed {
            jobs: &self.jobs,
            reader: self,
            threads: self.threads,
            monitor: &self.monitor,
        }
    }

    fn reader(&self) -> SourceReader<'_, 'static> {
        SourceReader {
            sources: self.sources,
            options: &self.read,
            plan: &self.plan,
            monitor: &self.monitor,
        }
    }
}

impl ReadJob for TableInputs<'_> {
    fn read(&self, source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary> {
        self.reader().read(source, sink)
    }

    fn confirm_unchanged(&self, source: SourceIndex) -> Result<()> {
        self.reader().confirm_unchanged(source)
    }

    fn skips_bad(&self, source: SourceIndex) -> bool {
        self.reader().skips_bad(source)
    }

    fn size(&self, source: SourceIndex) -> Option<u64> {
        self.reader().size(source)
    }
}
