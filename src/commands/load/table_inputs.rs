//! The sources of one root table, ready for the passes.

use std::ops::Deref;

use index_vec::IndexVec;

use super::options::LoadOptions;
use crate::base::error::Result;
use crate::base::parallel::thread_count;
use crate::input::{Source, choose_column_kinds};
use crate::passes::TableSources;
use crate::reconcile::Mode;
use crate::schema::plan::Plan;

pub type TableInputs<'a> = TableSources<&'a [Source<'static>]>;

impl<'s, S: Deref<Target = [Source<'s>]>> TableSources<S> {
    /// Chooses the kinds of the columns that have none; under `--replace`, of all.
    pub fn new(sources: S, plan: Plan, options: &LoadOptions) -> Result<Self> {
        let mut read = options.read.clone();
        read.waits_for_last_line |= options.mode == Mode::Append;
        let old_kinds = &plan.column_kinds;
        let known = if options.mode == Mode::Replace {
            old_kinds.unsettled()
        } else {
            old_kinds.clone()
        };
        let mut kinds = choose_column_kinds(
            &sources.iter().collect::<Vec<_>>(),
            &known.with_pinned(&plan.rules)?,
            &read,
            &plan.rules,
            &options.monitor,
        )?;
        kinds.fill_from(old_kinds);
        let has_values = |path: &_| plan.schema.has_other_than_decimals(path);
        kinds
            .declared
            .yield_to_stored(&old_kinds.declared, has_values);
        Ok(Self {
            sources,
            jobs: IndexVec::new(),
            plan: plan.with_column_kinds(kinds),
            read,
            threads: thread_count(options.threads),
            monitor: options.monitor.clone(),
        })
    }
}
