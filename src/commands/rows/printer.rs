//! Runs both passes over each root table, and prints its rows.

use std::io::Write;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::row_lines::RowLines;
use super::stream::each_stretch;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::commands::load::LoadOptions;
use crate::commands::no_database::{Streams, TrialLoad, each_root, number_duplicates, rule_notes};
use crate::input::{Input, Source};
use crate::json::DuplicateCounter;
use crate::passes::{Feed, Shredded, SurveyOptions, TableSources};
use crate::rows::destructurer::SharedRows;
use crate::rules::Rules;
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::{Limits, Plan, RuleEffects};

/// One level of a document: an object, or an element of an array, or an entry of a map.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The name of its table.
    #[serde(rename = "__name__")]
    pub name: String,
    /// Its scalar fields, by column name.
    #[serde(rename = "__table__")]
    pub fields: Map<String, Value>,
    /// The id that a load would give it.
    #[serde(rename = "__id__")]
    pub id: String,
    /// `None` for the document's own row, and for a shared one.
    #[serde(rename = "__parent_id__")]
    pub parent_id: Option<String>,
    /// Its position in an array, from 0.
    #[serde(rename = "__index__")]
    pub index: Option<u64>,
    /// Its key in a map.
    #[serde(rename = "__key__")]
    pub key: Option<String>,
    /// The shared row that it links to.
    #[serde(rename = "__child_id__")]
    pub child_id: Option<String>,
}

/// Destructures a document into the rows that loading it alone into `table` would write.
///
/// ```
/// let document = serde_json::json!({"name": "Ada", "id": 1.0, "team": {"name": "Core", "sites": ["Oslo", "Oslo"]}});
/// let rows = denest::rows(&document, "people", &denest::Rules::default())?;
///
/// let names: Vec<&str> = rows.iter().map(|row| row.name.as_str()).collect();
/// assert_eq!(names, ["people", "team", "sites", "sites"]);
/// assert_eq!(rows[0].id, "a9c4b55684897ad0f82b5d033190c380");
/// assert_eq!(rows[3].parent_id.as_ref(), Some(&rows[1].id));
/// assert_eq!(rows[3].fields["value"], "Oslo");
/// # Ok::<(), denest::Error>(())
/// ```
pub fn rows(document: &Value, table: &str, rules: &Rules) -> Result<Vec<Row>> {
    let options = LoadOptions {
        table: Some(table.to_owned()),
        rules: rules.clone(),
        threads: Some(std::num::NonZeroUsize::MIN),
        ..LoadOptions::default()
    };
    let mut lines = Vec::new();
    write_rows([Input::values([document.clone()])], &options, &mut lines)?;
    let rows: serde_json::Result<Vec<Row>> = serde_json::Deserializer::from_slice(&lines)
        .into_iter()
        .collect();
    rows.map_err(|error| {
        Error::input(format!("a row does not fit serde_json's values: {error}")).caused_by(error)
    })
}

/// Writes the rows that a load into an empty database would, as JSON Lines, and returns notes.
///
/// Each line is a [`Row`]. The rows of a stream are written as it comes, so its maps and the kinds of its
/// columns are chosen from the stretch in which they first occur. Files are surveyed whole, as in a load.
///
/// ```
/// use denest::{Input, LoadOptions};
///
/// let mut lines = Vec::new();
/// let json = r#"{"name": "Ada", "tags": ["math", "code"]}"#;
/// denest::write_rows([Input::reader(json.as_bytes())], &LoadOptions::default(), &mut lines)?;
/// assert_eq!(String::from_utf8_lossy(&lines).lines().count(), 3);
/// # Ok::<(), denest::Error>(())
/// ```
pub fn write_rows<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
    mut out: impl Write,
) -> Result<Vec<Note>> {
    let streams = Streams::ReadAsTheyCome;
    each_root(Limits::sqlite(), inputs, options, streams, |root, load| {
        root.inputs.plan.rules.refuse_integer_ids("printed rows")?;
        load.notes.extend(root.notes);
        let printer = RowPrinter {
            load,
            out: &mut out,
            inference: None,
            effects: RuleEffects::default(),
            shared: SharedRows::default(),
        };
        printer.write_root(root.inputs)
    })
}

/// Writes the rows of one root table.
struct RowPrinter<'w> {
    load: &'w mut TrialLoad,
    out: &'w mut dyn Write,
    /// From the documents so far.
    inference: Option<Inference>,
    effects: RuleEffects,
    shared: SharedRows,
}

impl RowPrinter<'_> {
    /// Files that stand together are surveyed together.
    fn write_root(mut self, all: TableSources<Vec<Source>>) -> Result<()> {
        let mut jobs = all.jobs.into_iter();
        let are_files = |a: &Source, b: &Source| !a.is_stream() && !b.is_stream();
        for sources in all.sources.chunk_by(are_files) {
            let part = TableSources {
                sources,
                jobs: jobs.by_ref().take(sources.len()).collect(),
                plan: all.plan.clone(),
                read: all.read.clone(),
                threads: all.threads,
                monitor: all.monitor.clone(),
            };
            if sources[0].is_stream() {
                self.write_stream(&part.feed(), &all.plan)?;
            } else {
                self.write_part(&part.feed(), &all.plan, None)?;
            }
        }
        if let Some(inference) = &self.inference {
            self.load.notes.extend(rule_notes(inference, &self.effects));
            self.load.limits.occupy(&inference.plan.schema);
        }
        Ok(())
    }

    fn write_stream(&mut self, stream: &Feed, first_plan: &Plan) -> Result<()> {
        stream.monitor.begin_reading("reading", None);
        let mut counter = DuplicateCounter::default();
        each_stretch(stream.reader, |stretch| {
            // The progress is that of the stream.
            let feed = Feed {
                reader: stretch,
                monitor: &Monitor::default(),
                ..*stream
            };
            stream.monitor.check()?;
            self.write_part(&feed, first_plan, Some(&mut counter))?;
            Ok(self.out.flush()?)
        })
    }

    /// Both passes, over some files or over a stretch of a stream, whose stretches share a `counter`.
    fn write_part(
        &mut self,
        feed: &Feed,
        first_plan: &Plan,
        counter: Option<&mut DuplicateCounter<[u8; 16]>>,
    ) -> Result<()> {
        let plan = match &self.inference {
            Some(earlier) => &earlier.plan,
            None => first_plan,
        };
        let how = SurveyOptions::new(plan);
        let (surveyed, inference) = self.load.survey(feed, plan, how, Plan::infer)?;
        self.effects.merge(surveyed.survey.effects);

        let plan = &self.inference.insert(inference).plan;
        let incoming = &surveyed.incoming;
        let repeats = number_duplicates(plan, incoming, counter);
        let has_shared = plan.schema.has_shared_table();
        let compose = |shredded: &Shredded, lines: &mut RowLines| {
            lines.compose(plan, &shredded.batch);
            Ok(())
        };
        let write = |shredded: &Shredded, lines: &mut RowLines| {
            if !has_shared {
                return Ok(self.out.write_all(lines.text())?);
            }
            for row in self.shared.rows_to_write(&shredded.batch) {
                self.out.write_all(lines.line(row))?;
            }
            Ok(())
        };
        feed.shred(plan, incoming, |arrival| repeats[arrival], compose, write)
    }
}
