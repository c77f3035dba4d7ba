//! The passes of `--tidy`: over the sources of a load, and over the stored documents of a rebuild.

use super::feed::{Feed, SourceJob, TableSources};
use super::inferring::retry_with_every_key;
use super::survey_worker::SurveyOptions;
use crate::base::error::{Error, ErrorKind, InputQuestion, Question, Result};
use crate::base::monitor::Monitor;
use crate::input::{ReadOptions, Source, choose_column_kinds};
use crate::reconcile::Mode;
use crate::rules::{Arrays, Path, Rules};
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Plan, TimeTypes};
use crate::schema::survey::{Aim, FieldValues, Survey};
use crate::schema::tidy::{Look, Reach, Search, Tidied, plan_for_looking, recognise_documents};

/// The sources of one root table. Each must be fit to be read again and again.
pub struct Tidying<'a, 's> {
    pub table: &'a str,
    pub sources: &'a [Source<'s>],
    pub read: &'a ReadOptions,
    pub mode: Mode,
    pub has_documents: bool,
    pub threads: usize,
    pub monitor: &'a Monitor,
}

impl Tidying<'_, '_> {
    /// Adds to `rules`, which are the stored ones with the user's on top. Under documents that stay, nothing changes.
    pub fn choose(&self, rules: Rules, time_types: TimeTypes) -> Result<Tidied> {
        let unchanged = |notes| Tidied {
            rules: rules.clone(),
            notes,
        };
        if rules.pinned.is_some() {
            return Ok(with_nothing_to_choose(rules.clone()));
        }
        if self.has_documents && rules.marks.tidied {
            return Ok(unchanged(Vec::new()));
        }
        if self.has_documents && self.mode != Mode::Replace {
            return Ok(unchanged(vec![Note::TidyTooLate(self.table.to_owned())]));
        }
        rules.check()?;
        let sources: Vec<&Source> = self.sources.iter().collect();
        let kinds = choose_column_kinds(
            &sources,
            &Default::default(),
            self.read,
            &rules,
            self.monitor,
        )?;
        let plan_under =
            |rules: &Rules| plan_for_looking(self.table, rules, &kinds).with_time_types(time_types);
        let take_look = |rules: &Rules| self.look(plan_under(rules), self.read);
        let first = take_look(&rules).or_else(|error| self.look_at_rows(plan_under(&rules), error));
        let first = match first {
            Ok(look) if look.survey.documents() > 0 => look,
            Err(error) if error.kind() != ErrorKind::Input => return Err(error),
            // The load meets the same fault, and knows what to advise.
            _ => return Ok(unchanged(Vec::new())),
        };
        let mut fields_of_each = self.sources.iter().map(Source::path_fields);
        let path_fields = fields_of_each.next().unwrap_or_default();
        let have_same_fields = fields_of_each.all(|fields| fields == path_fields);
        let search = Search {
            path_fields: &path_fields,
            table: self.table,
            given: &rules,
            take_look: &take_look,
            reach: if self.sources.iter().any(Source::is_table) {
                Reach::Values
            } else {
                Reach::Documents
            },
            guesses_key: self.mode != Mode::Append && !rules.seed_filename && have_same_fields,
        };
        search.run(first)
    }

    /// Arrays that follow one another are rows if the first has their names. Otherwise the `question` stands.
    fn look_at_rows(&self, plan: Plan, question: Error) -> Result<Look> {
        if question.question() != Some(&Question::Input(InputQuestion::ArraysUnclear)) {
            return Err(question);
        }
        let mut read = self.read.clone();
        read.dialect.arrays = Some(Arrays::Documents);
        let look = self.look(plan, &read)?;
        let proposals = recognise_documents(&look, &look.plan.rules);
        match proposals.first() {
            Some(proposal) if !proposal.rules.header.is_empty() => Ok(look),
            _ => Err(question),
        }
    }

    fn look(&self, plan: Plan, read: &ReadOptions) -> Result<Look> {
        let job = |source: &Source| SourceJob {
            label: source.label.clone(),
            ..SourceJob::default()
        };
        let mut read = read.clone();
        // Those join a document last, so no rule that finds the documents ever sees them.
        read.omits_path_fields = true;
        read.waits_for_last_line |= self.mode == Mode::Append;
        let inputs = TableSources {
            sources: self.sources,
            jobs: self.sources.iter().map(job).collect(),
            plan,
            read,
            threads: self.threads,
            monitor: self.monitor.clone(),
        };
        look_through(&inputs.feed(), &inputs.plan)
    }
}

/// Adds to the rules of a rebuild. `feed` gives the documents as they are stored under the plan.
pub fn tidy_stored(feed: &Feed, stored: &Plan, rules: &Rules) -> Result<Tidied> {
    if rules.pinned.is_some() {
        return Ok(with_nothing_to_choose(rules.clone()));
    }
    let table = &stored.schema.root;
    let rules = &with_protecting_rules(rules, &stored.rules);
    let take_look = |rules: &Rules| {
        let plan = plan_for_looking(table, rules, &stored.column_kinds);
        let plan = plan.with_time_types(stored.time_types);
        look_through(feed, &plan.for_stored(&stored.rules))
    };
    let first = take_look(rules)?;
    let needs_files = !recognise_documents(&first, rules).is_empty();
    let search = Search {
        table,
        given: rules,
        take_look: &take_look,
        reach: Reach::Values,
        guesses_key: false,
        path_fields: &[],
    };
    let mut tidied = search.run(first)?;
    if needs_files {
        tidied.notes.push(Note::TidyNeedsFiles(table.clone()));
    }
    Ok(tidied)
}

fn with_nothing_to_choose(rules: Rules) -> Tidied {
    let notes = vec![Note::RuleIneffective {
        rule: "--tidy".into(),
        reason: "the schema is pinned",
    }];
    Tidied { rules, notes }
}

/// Keeps the stored rules by which the user has told `--tidy` to leave a value alone, unless its path has a new one.
/// Unlike a layout, a parsed or converted value cannot be taken back.
fn with_protecting_rules(rules: &Rules, stored: &Rules) -> Rules {
    let by_path = rules.by_path();
    let is_free = |path: &Path| by_path.iter().all(|(ruled, _)| ruled != path);
    let mut kept = Rules {
        types: stored.types.clone(),
        keep_json: stored.keep_json.clone(),
        ..Rules::default()
    };
    kept.types.retain(|path, _| is_free(path));
    kept.keep_json.retain(is_free);
    rules.clone().merged(&kept)
}

/// Passes over bad documents. What becomes of those is the load's business.
fn look_through(feed: &Feed, plan: &Plan) -> Result<Look> {
    let start = Survey::new(plan).with_details();
    let (surveyed, inference) = retry_with_every_key(start, |start| {
        let options = SurveyOptions {
            start,
            key_depth: usize::from(plan.rules.records.is_some()),
            looks_past_ids: true,
            aim: Aim::Survey,
        };
        let surveyed = feed.survey(plan, &options, |bad| match bad.error.kind() {
            ErrorKind::Input => Ok(()),
            _ => Err(bad.error),
        })?;
        let inferred = plan.infer(&surveyed.survey, &Limits::sqlite());
        Ok(inferred.map(|inference| (surveyed, inference)))
    })?;
    let mut look = Look::of(surveyed.survey, inference.plan, 0);
    for summary in surveyed.summaries {
        look.unfit
            .extend(summary.unfit.into_iter().map(|(rule, _)| rule));
    }
    let mut values = FieldValues::default();
    for source in surveyed.incoming.sources {
        look.sources += u64::from(!source.arrivals.is_empty());
        values.append(source.values);
    }
    look.unique_fields = values.unique().map(|(path, _)| path.clone()).collect();
    Ok(look)
}
