//! What is in an input: its key paths, likely keys and record paths, and the tables it would make.

use std::collections::BTreeMap;

use serde::Serialize;

use super::paths::{PathStatistics, path_statistics};
use crate::base::error::Result;
use crate::commands::load::LoadOptions;
use crate::commands::no_database::{Streams, TrialLoad, each_root, number_duplicates};
use crate::input::Input;
use crate::passes::{Feed, Shredded, SurveyOptions, tidy_hint};
use crate::reconcile::{Incoming, IncomingId};
use crate::rows::destructurer::SharedRows;
use crate::rules::{Path, Rules};
use crate::schema::notes::{Note, TableCount, serialize_notes};
use crate::schema::plan::{Limits, Plan, TableId};
use crate::schema::survey::{Aim, FieldValues, KeyName, Survey};

const MOST_KEYS: usize = 3;
const KEY_DEPTH: usize = 4;
/// Among fewer documents any field may happen to be unique, so it must also be named like a key.
const TELLING_DOCUMENTS: usize = 20;

/// What some inputs hold.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// How many documents there are, without the skipped ones.
    pub documents: u64,
    /// By root table, and each before those inside it.
    pub paths: Vec<PathStatistics>,
    /// For each root table, a few fields that tell its documents apart, the likeliest key first.
    pub likely_keys: Vec<Path>,
    /// Where the documents look like wrappers, the paths that the `records` rule could have.
    pub record_paths: Vec<Path>,
    /// The tables that a load into an empty database would make. With a key, every version's rows count.
    pub tables: Vec<TableCount>,
    /// The rules of that load, with those that `tidy` has chosen. `None` if there is no `tidy`, and not just one root table.
    #[serde(skip)]
    pub rules: Option<Rules>,
    /// What that load would decide, and what reading came across.
    #[serde(flatten, serialize_with = "serialize_notes")]
    pub notes: Vec<Note>,
}

/// Surveys the inputs, and says what they hold and what a load would make of them.
///
/// ```
/// use denest::{Input, LoadOptions};
///
/// let json = r#"{"sku": "A1", "sizes": ["S", "M"]} {"sku": "B2"}"#;
/// let inspection = denest::inspect([Input::reader(json.as_bytes())], &LoadOptions::default())?;
/// assert_eq!(inspection.likely_keys, ["sku".parse()?]);
/// assert_eq!(inspection.paths[1].present, 0.5);
/// # Ok::<(), denest::Error>(())
/// ```
pub fn inspect<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<Inspection> {
    let mut inspection = Inspection::default();
    let mut rules = Vec::new();
    let limits = Limits::sqlite();
    let notes = each_root(limits, inputs, options, Streams::Spooled, |root, load| {
        inspection.notes.extend(root.notes);
        let plan = &root.inputs.plan;
        rules.push((plan.schema.root.clone(), plan.rules.clone()));
        inspection.add_root(&root.inputs.feed(), &root.inputs.plan, load)
    })?;
    inspection.notes.extend(notes);
    inspection.rules = match &rules[..] {
        [(_, only)] if only.family_name().is_none() => Some(only.clone()),
        _ if options.tidy => Some(with_rules_of_each(&options.rules, &rules)?),
        _ => None,
    };
    Ok(inspection)
}

/// The `given` rules, with those of each root table, and those that divide each family.
fn with_rules_of_each(given: &Rules, tables: &[(String, Rules)]) -> Result<Rules> {
    let mut all = given.clone();
    all.root.extend(tables.iter().cloned());
    for (_, own) in tables {
        if let Some(family) = own.family_name() {
            all.root.insert(family.to_owned(), own.of_family()?);
        }
    }
    Ok(all)
}

impl Inspection {
    fn add_root(&mut self, feed: &Feed, plan: &Plan, load: &mut TrialLoad) -> Result<()> {
        let how = SurveyOptions {
            start: Survey::new(plan).with_details(),
            key_depth: KEY_DEPTH,
            looks_past_ids: true,
            ..SurveyOptions::new(plan)
        };
        let (surveyed, inference) = load.survey(feed, plan, how, Plan::infer)?;
        let mut survey = surveyed.survey;
        load.add_tables(&inference, &survey.effects);
        load.notes.extend(tidy_hint(feed, &inference, &survey));

        let plan = inference.plan;
        let rows = if plan.schema.has_shared_table() {
            count_distinct_rows(feed, &plan, &surveyed.incoming)?
        } else {
            inference.rows
        };
        let mut counted = plan.schema.clone();
        for (table, count) in rows {
            counted.tables[table].row_count = count as i64;
        }
        self.tables.extend(TableCount::tree(&counted));

        // How many documents have a path below a map cannot be told from the counts of its keys.
        if survey.fold_maps(&plan) && survey.documents() > 1 {
            let again = SurveyOptions {
                start: survey.restarted(),
                aim: Aim::Survey,
                ..SurveyOptions::new(&plan)
            };
            survey = feed.survey(&plan, &again, |_| Ok(()))?.survey;
        }
        let paths = path_statistics(&plan.schema.root, &survey);
        self.documents += survey.documents();
        self.likely_keys
            .extend(likely_keys(surveyed.incoming, &paths));
        self.paths.extend(paths);
        if plan.rules.could_take_records() {
            self.record_paths.extend(survey.record_paths());
        }
        Ok(())
    }
}

/// A survey counts a shared object wherever it occurs. Only its id tells which are equal.
fn count_distinct_rows(
    feed: &Feed,
    plan: &Plan,
    incoming: &Incoming,
) -> Result<BTreeMap<TableId, u64>> {
    let repeats = number_duplicates(plan, incoming, None);
    let mut shared = SharedRows::default();
    let mut rows = BTreeMap::new();
    let count = |Shredded { batch, .. }: &Shredded, _: &mut ()| {
        for row in shared.rows_to_write(batch) {
            *rows.entry(batch.table(row)).or_default() += 1;
        }
        Ok(())
    };
    let repeat_of = |arrival: IncomingId| repeats[arrival];
    feed.shred(plan, incoming, repeat_of, |_, _| Ok(()), count)?;
    Ok(rows)
}

fn likely_keys(incoming: Incoming, paths: &[PathStatistics]) -> Vec<Path> {
    let mut values = FieldValues::default();
    for source in incoming.sources {
        values.append(source.values);
    }
    let mut keys = Vec::new();
    for (path, _) in values.unique() {
        let least_documents = if KeyName::of(path) == KeyName::Other {
            TELLING_DOCUMENTS
        } else {
            2
        };
        // A path through a map is not among those listed.
        if values.documents() >= least_documents && paths.iter().any(|listed| listed.path == *path)
        {
            keys.push(path.clone());
        }
        if keys.len() == MOST_KEYS {
            break;
        }
    }
    keys
}
