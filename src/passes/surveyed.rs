//! What pass 1 finds, put together in input order.

use index_vec::IndexVec;

use crate::base::error::{Error, Question, Result};
use crate::input::ReadSummary;
use crate::json::{Kind, ROOT, Tree};
use crate::reconcile::{Fingerprint, Incoming, IncomingId, IncomingSource, Seen, SourceIndex};
use crate::rules::document::Overruled;
use crate::rules::{Path, Rules};
use crate::schema::plan::Plan;
use crate::schema::survey::{FieldSet, FieldValues, Identity, Remarks, Survey};

pub struct BadDocument {
    pub source: SourceIndex,
    pub line: u64,
    pub error: Error,
    pub text: Vec<u8>,
    /// Some other document is good, and reading did not fail soon after it.
    pub could_be_skipped: bool,
}

impl BadDocument {
    /// The error that stops a command. Where the document is a wrapper whose records have the key, it offers those.
    pub fn to_error(&self, rules: &Rules) -> Error {
        let mut tree = Tree::default();
        let may_be_wrapper = !self.could_be_skipped
            && rules.could_take_records()
            && tree.parse_document(&self.text).is_ok();
        let list = may_be_wrapper.then(|| list_with_key(&tree, &rules.key));
        let (Some(Some(list)), Some(place)) = (list, self.error.place()) else {
            return self.error.clone();
        };
        let question = Question::KeyInList {
            key: rules.key.iter().map(Path::to_string).collect(),
            path: list.to_string(),
        };
        Error::from(question).at(&place.source, place.line, place.column)
    }
}

/// The largest list whose elements all have a key that the document lacks.
fn list_with_key(tree: &Tree, key: &[Path]) -> Option<Path> {
    let has_key = |node| {
        key.iter()
            .all(|field| field.find_below(tree, node).is_some())
    };
    if has_key(ROOT) {
        return None;
    }
    let mut values = vec![ROOT];
    let mut lists = Vec::new();
    while let Some(value) = values.pop() {
        let mut inside = tree.children(value).peekable();
        match tree.kind(value) {
            Kind::Object => values.extend(inside),
            Kind::Array if inside.peek().is_some() && inside.all(has_key) => lists.push(value),
            _ => {}
        }
    }
    let largest = lists.into_iter().max_by_key(|&list| tree.raw(list).len());
    let list = largest.filter(|&list| list != ROOT)?;
    Some(Path::of_node(tree, list))
}

pub struct Surveyed {
    pub survey: Survey,
    pub incoming: Incoming,
    pub summaries: IndexVec<SourceIndex, ReadSummary>,
    /// The documents with repeated keys, each with the values that those overrule.
    pub overruled: Vec<(IncomingId, Overruled)>,
    /// The stored documents that new rules have changed.
    pub reshaped: Vec<IncomingId>,
}

pub enum DocumentOutcome {
    Known(usize),
    Parsed(Fingerprint, Option<Box<Remarks>>),
    Bad(Box<BadDocument>),
}

/// The documents of one source in one chunk.
pub struct Stretch {
    pub source: SourceIndex,
    /// Each document's outcome, with its line, and whether it continues a frame.
    pub outcomes: Vec<(u64, bool, DocumentOutcome)>,
    pub identities: Vec<Identity>,
    pub fields: FieldSet,
    pub values: FieldValues,
}

impl Stretch {
    /// Adds a document that begins a frame.
    #[inline]
    pub fn add(&mut self, line: u64, outcome: DocumentOutcome) {
        self.outcomes.push((line, false, outcome));
    }

    pub fn has_good(&self) -> bool {
        self.outcomes
            .iter()
            .any(|(.., outcome)| !matches!(outcome, DocumentOutcome::Bad(_)))
    }
}

impl Surveyed {
    pub(super) fn new(survey: Survey) -> Self {
        Self {
            survey,
            incoming: Incoming::default(),
            summaries: IndexVec::new(),
            overruled: Vec::new(),
            reshaped: Vec::new(),
        }
    }

    /// Adds sources, empty as yet, until there are `count`.
    pub(super) fn begin_sources(&mut self, count: usize) {
        let end = self.incoming.seen.len();
        let empty = IncomingSource {
            arrivals: end..end,
            ..IncomingSource::default()
        };
        self.incoming.sources.resize(count, empty);
    }

    pub(super) fn append(
        &mut self,
        stretch: Stretch,
        plan: &Plan,
        on_bad: &mut dyn FnMut(BadDocument) -> Result<()>,
    ) -> Result<()> {
        self.begin_sources(stretch.source.index() + 1);
        let incoming = &mut self.incoming;
        if incoming.seen.len() + stretch.outcomes.len() >= u32::MAX as usize {
            return Err(Error::input(
                "one load takes at most 4 billion documents for a table",
            ));
        }
        for (line, is_continuation, outcome) in stretch.outcomes {
            let arrival = incoming.lines.push(line);
            if is_continuation {
                incoming.continuations.grow_and_insert(arrival.index());
            }
            let seen = match outcome {
                DocumentOutcome::Known(position) => Seen::Known(position as u32),
                DocumentOutcome::Bad(bad) => on_bad(*bad).map(|()| Seen::Bad)?,
                DocumentOutcome::Parsed(fingerprint, remarks) => {
                    incoming.fingerprints.push(fingerprint);
                    let Remarks {
                        prepared,
                        recency,
                        other_ids,
                        is_incomplete,
                        overruled,
                    } = remarks.map_or_else(Remarks::default, |remarks| *remarks);
                    let position = incoming.fingerprints.len() - 1;
                    if plan.is_keyed() && recency.is_some() {
                        incoming.recencies.resize(position, None);
                        incoming.recencies.push(recency);
                    }
                    let aliases = other_ids.aliases.into_iter().map(|alias| (alias, arrival));
                    incoming.aliases.extend(aliases);
                    incoming
                        .own_ids
                        .extend(other_ids.own.map(|id| (arrival, id)));
                    if is_incomplete {
                        incoming.incomplete.push(arrival);
                    }
                    if !prepared.retyped.is_empty() {
                        incoming.retyped.push((arrival, prepared.retyped));
                    }
                    if prepared.is_deletion {
                        incoming.deletions.grow_and_insert(arrival.index());
                    }
                    if prepared.is_reshaped {
                        self.reshaped.push(arrival);
                    }
                    if !overruled.is_empty() {
                        self.overruled.push((arrival, overruled));
                    }
                    Seen::Parsed(position as u32)
                }
            };
            incoming.seen.push(seen);
        }
        incoming.identities.extend(stretch.identities);
        let source = &mut incoming.sources[stretch.source];
        source.arrivals.end = incoming.seen.len();
        source.fields.merge(&stretch.fields);
        source.values.append(stretch.values);
        Ok(())
    }
}
