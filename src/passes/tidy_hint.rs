//! Whether `--tidy` would make a real difference to a load that has not asked for it. This must cost next to nothing.

use std::ops::ControlFlow;

use super::feed::Feed;
use crate::base::words::{counted, grouped};
use crate::input::{Sink, read_until};
use crate::reconcile::SourceIndex;
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::Plan;
use crate::schema::survey::{Node, Survey, Surveyor};
use crate::schema::tidy::{Look, choose_layout, recognise_documents, recognise_values};

/// A survey with more paths takes too long to go through again.
const MOST_PATHS: usize = 5000;
/// How much of the first source is looked into for what a plain survey does not show.
const SAMPLE_BYTES: usize = 64 << 10;

/// The inference is from the survey, which is of all that the feed gives.
pub fn tidy_hint(feed: &Feed, inference: &Inference, survey: &Survey) -> Option<Note> {
    let plan = &inference.plan;
    let rules = &plan.rules;
    let has_own_layout = !rules.by_path().is_empty()
        || rules.max_depth.is_some()
        || rules.names.is_some()
        || rules.pinned.is_some();
    if rules.marks.tidied || has_own_layout || !has_at_most(&survey.root, &mut { MOST_PATHS }) {
        return None;
    }
    let look = Look::of(survey.clone(), plan.clone(), feed.jobs.len() as u64);
    let gain = reshaping_gain(&look)
        .or_else(|| reshaping_gain(&sample(feed, plan, survey)?))
        .or_else(|| layout_gain(&look, inference))?;
    Some(Note::TidyWouldHelp(gain))
}

fn has_at_most(node: &Node, paths: &mut usize) -> bool {
    *paths = paths.saturating_sub(1);
    *paths > 0 && node.children().all(|child| has_at_most(child, paths))
}

fn reshaping_gain(look: &Look) -> Option<String> {
    let rules = &look.plan.rules;
    let mut proposals = Vec::new();
    if look.plan.column_kinds.names().next().is_none() {
        proposals = recognise_documents(look, rules);
    }
    proposals.extend(recognise_values(look, rules, |_| true));
    Some(proposals.first()?.gain.to_owned())
}

/// A look at the first documents, unless they are so large that even finding the end of one would take a while.
fn sample(feed: &Feed, plan: &Plan, survey: &Survey) -> Option<Look> {
    if survey.root.bytes > survey.documents() * SAMPLE_BYTES as u64 {
        return None;
    }
    let mut surveyor = Surveyor::new(plan, Survey::new(plan).with_details());
    let mut bytes = 0;
    let progress = feed.monitor.progress();
    let read = |sink: &mut Sink| feed.reader.read(SourceIndex::new(0), sink);
    // The load has met any fault of this source.
    let _ = read_until(read, |frame| {
        bytes += frame.text.len();
        if bytes > SAMPLE_BYTES {
            return ControlFlow::Break(());
        }
        let _ = surveyor.observe(frame.text, None);
        ControlFlow::Continue(())
    });
    feed.monitor.resume(progress);
    // With several sources, the first alone does not show whether each is one value.
    let sources = u64::from(feed.jobs.len() == 1 || survey.root.counts.arrays > 0);
    let sample = surveyor.finish();
    let is_lone_record = sample.documents() == 1 && survey.documents() > 1;
    let sources = if is_lone_record { 0 } else { sources };
    Some(Look::of(sample, plan.clone(), sources))
}

/// A third fewer tables, or a third of the rows, where that is more than a handful.
fn layout_gain(look: &Look, inference: &Inference) -> Option<String> {
    let size = |inference: &Inference| {
        let rows: u64 = inference.rows.values().sum();
        (inference.plan.schema.tables.len() as u64, rows)
    };
    let (tables, rows) = size(inference);
    let (tidy_tables, tidy_rows) = size(&choose_layout(look, look.plan.rules.clone()).outcome?);
    if tables >= tidy_tables + 6 && tables * 2 >= tidy_tables * 3 {
        let tidy_tables = counted(tidy_tables, "table", "tables");
        return Some(format!("make {tidy_tables} in place of {tables}"));
    }
    (rows >= tidy_rows + 100 && rows >= tidy_rows * 3).then(|| {
        format!(
            "make {} in place of {}",
            counted(tidy_rows, "row", "rows"),
            grouped(rows)
        )
    })
}
