//! The two passes of `flatten`: one finds the columns, and the other writes the rows.

use std::collections::BTreeSet;
use std::io::Write;

use super::compose::Composer;
use super::lists::{ListHandling, unwind_flag};
use super::naming::FlatNaming;
use super::places::FlatPlace;
use super::spelling::{BlankLine, FlatFormat};
use crate::base::error::Result;
use crate::commands::load::LoadOptions;
use crate::commands::no_database::{
    InputRoot, Repeats, Streams, each_root, last_versions, number_duplicates, rule_notes,
};
use crate::input::Input;
use crate::input::csv_cell::csv_header;
use crate::passes::{Feed, SurveyOptions};
use crate::reconcile::{Incoming, IncomingId, Stored};
use crate::rules::Path;
use crate::schema::inferrer::NeedsEveryKey;
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Plan, Speller};
use crate::schema::survey::Survey;

/// Inputs whose columns are known, and whose rows can be written.
pub struct Flattened<'a> {
    columns: Vec<String>,
    notes: Vec<Note>,
    places: FlatPlace,
    lists: ListHandling,
    roots: Vec<SurveyedRoot<'a>>,
}

struct SurveyedRoot<'a> {
    root: InputRoot<'a>,
    incoming: Incoming,
    repeats: Repeats,
}

/// Reads the inputs to find a column for each leaf of any document. [`Flattened::write`] then gives a row a document,
/// or a row for each element under [`FlatNaming::unwind`].
///
/// Of the layout rules, `keep_json`, `max_depth`, `types`, `case` and `rename` apply. Every version of a key has
/// a row, unless `envelope`, `newest` or `deleted` makes the inputs a change feed.
///
/// ```
/// use denest::{FlatFormat, FlatNaming, Input, LoadOptions};
///
/// let json = r#"{"name": "Ada", "tags": ["math", "code"]}"#;
/// let flattened = denest::flatten([Input::reader(json.as_bytes())], &LoadOptions::default(), &FlatNaming::default())?;
/// assert_eq!(flattened.columns(), ["__id__", "name", "tags_0", "tags_1"]);
///
/// let mut csv = Vec::new();
/// flattened.write(FlatFormat::Csv, &mut csv)?;
/// assert!(csv.ends_with(b",Ada,math,code\n"));
/// # Ok::<(), denest::Error>(())
/// ```
pub fn flatten<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
    naming: &FlatNaming,
) -> Result<Flattened<'a>> {
    let lists = ListHandling::new(&naming.unwind, naming.join_lists.as_deref())?;
    let mut places = FlatPlace::default();
    let mut roots = Vec::new();
    let limits = Limits::sqlite();
    let mut notes = each_root(limits, inputs, options, Streams::Spooled, |root, load| {
        load.notes.extend(root.notes_without_tables());
        let plan = &root.inputs.plan;
        plan.rules.refuse_integer_ids("a flat table")?;
        let how = SurveyOptions {
            start: Survey::new(plan)
                .with_details()
                .with_positions(lists.unwound.clone()),
            ..SurveyOptions::new(plan)
        };
        let decide = |plan: &Plan, survey: &Survey, limits: &Limits| {
            let extended = places.extended(survey, roots.len(), plan, &lists)?;
            Ok((extended, idle_rules(plan, survey, limits)?))
        };
        let (mut surveyed, (extended, idle)) =
            load.survey(&root.inputs.feed(), plan, how, decide)?;
        places = extended;
        load.notes.extend(idle);
        roots.push(SurveyedRoot {
            repeats: documents_with_rows(&root.inputs.feed(), plan, &mut surveyed.incoming)?,
            incoming: surveyed.incoming,
            root,
        });
        Ok(())
    })?;
    let first = roots.first().map(|first| &first.root.inputs.plan.rules);
    let speller = Speller::new(first.unwrap_or(&options.rules));
    let has_lineage = roots.iter().any(|own| own.root.inputs.plan.rules.lineage);
    notes.extend(idle_unwinding(&places, &lists));
    let leaves = places.number_columns(naming.first_names().len());
    Ok(Flattened {
        columns: naming.names(&leaves, &speller, has_lineage),
        lists,
        notes,
        places,
        roots,
    })
}

/// A change feed gives its current state. With every version, it would show what has been deleted, and not the deletions.
fn documents_with_rows(feed: &Feed, plan: &Plan, incoming: &mut Incoming) -> Result<Repeats> {
    let rules = &plan.rules;
    let is_feed = rules.envelope.is_some() || rules.deleted.is_some() || rules.newest.is_some();
    if !(is_feed && plan.is_keyed()) {
        return Ok(number_duplicates(plan, incoming, None));
    }
    feed.complete(plan, &Stored::default(), incoming)?;
    last_versions(feed, plan, incoming)
}

fn idle_unwinding(places: &FlatPlace, lists: &ListHandling) -> Option<Note> {
    let path = lists.unwound.as_ref()?;
    let way = path.keys()?;
    let rule = unwind_flag(path);
    if places.below(&way).is_some() {
        let reason = "no list there has an element";
        return (!places.unwinds(&way)).then_some(Note::RuleIneffective { rule, reason });
    }
    let mut known = BTreeSet::new();
    places.add_list_paths(&Path::default(), &mut known);
    let nearest = path.nearest(&known).cloned();
    Some(Note::RuleUnmatched { rule, nearest })
}

/// The tables that a load would make are what shows whether a rule has matched.
fn idle_rules(plan: &Plan, survey: &Survey, limits: &Limits) -> Result<Vec<Note>, NeedsEveryKey> {
    if plan.rules.by_path().is_empty() && plan.rules.rename.is_empty() {
        return Ok(Vec::new());
    }
    let inference = plan.infer(&survey.without_positions(), limits)?;
    Ok(rule_notes(&inference, &survey.effects))
}

impl Flattened<'_> {
    /// `__id__`, which has the id that a load gives the document's own row, and then a name for each leaf.
    ///
    /// With `unwind`, the second is `__index__`: the element's position, or nothing in a row that has no element.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// What reading came across, and the rules that matched nothing.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Reads the inputs again, and writes their rows in order.
    pub fn write(&self, format: FlatFormat, mut out: impl Write) -> Result<()> {
        if format == FlatFormat::Csv {
            out.write_all(&csv_header(&self.columns))?;
        }
        let blank = BlankLine::new(format, &self.columns);
        // The sources of different roots may take turns.
        let mut sources = Vec::new();
        for (number, SurveyedRoot { root, incoming, .. }) in self.roots.iter().enumerate() {
            for (&position, source) in root.input_order.iter().zip(&incoming.sources) {
                sources.push((position, number, &source.arrivals));
            }
        }
        sources.sort_by_key(|&(position, ..)| position);
        for turn in sources.chunk_by(|a, b| a.1 == b.1) {
            let (_, number, first) = turn[0];
            let (.., last) = turn[turn.len() - 1];
            let SurveyedRoot {
                root,
                incoming,
                repeats,
            } = &self.roots[number];
            let is_due = |arrival: IncomingId| (first.start..last.end).contains(&arrival.index());
            let plan = &root.inputs.plan;
            let jobs = &root.inputs.jobs.raw;
            let Self { places, lists, .. } = self;
            root.inputs.feed().revisit(
                incoming,
                |arrival| repeats[arrival].filter(|_| is_due(arrival)),
                || Composer::new(plan, places, lists, &blank),
                |composer, chunk| composer.compose(chunk, jobs, incoming),
                |lines| lines.write(&blank, &mut out),
            )?;
        }
        Ok(())
    }
}
