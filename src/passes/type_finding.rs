//! The part of `--tidy` that comes before the input is divided: what its documents are, and which field names their type.

use super::tidying::Tidying;
use super::whole_input::WholeInput;
use crate::base::error::{ErrorKind, Result};
use crate::input::{ColumnKinds, Reading, Source};
use crate::json::Tree;
use crate::rules::{Path, Rules};
use crate::schema::plan::TimeTypes;
use crate::schema::tidy::{TypeTally, bundle_rules, may_wrap_types, singer_rules};

const SAMPLE_SIZE: usize = 100;

impl Tidying<'_, '_> {
    /// The rules to add to the `given` ones for a table for each type. `None` if the types call for no such thing, or
    /// `given` has all that it takes. Each table's other rules are chosen from its own documents.
    pub fn choose_division(&self, given: &Rules) -> Result<Option<Rules>> {
        let keeps_one_table = given.table_by.is_some() && given.type_field().is_none();
        if keeps_one_table
            || given.record_lists().len() > 1
            || self.sources.iter().any(Source::is_table)
        {
            return Ok(None);
        }
        let mut undivided = given.clone();
        let asked = undivided.table_by.take();
        let sample = self.sample(&undivided);
        if undivided.document_flags().is_empty() {
            if let Some(rules) = singer_rules(&sample) {
                // The paths of such rules start at the message, and would miss once its record took its place.
                let names_message = asked.is_some() || names_field(given, b"record");
                return Ok((!names_message).then_some(rules));
            }
            let finding = self.find_documents(&undivided, &sample, asked.is_some())?;
            if let Some(mut rules) = finding {
                let unwrapped = undivided.clone().merged(&rules);
                let records = self.sample(&unwrapped);
                let has_it = |field: &&Path| records.iter().any(|own| field.find(own).is_some());
                rules.table_by = match &asked {
                    Some(_) => asked.as_ref().filter(has_it).cloned(),
                    None => self.find_field(&unwrapped, &records)?,
                };
                return Ok(rules.table_by.is_some().then_some(rules));
            }
        }
        if asked.is_some() {
            return Ok(None);
        }
        let field = self.find_field(&undivided, &sample)?;
        Ok(field.map(|field| Rules {
            table_by: Some(field),
            ..Rules::default()
        }))
    }

    /// The rules that take the documents out of a wrapper or an envelope. Looking for them takes passes over the
    /// input, so it is done only where the documents may be of several types.
    fn find_documents(
        &self,
        given: &Rules,
        sample: &[Tree],
        has_types: bool,
    ) -> Result<Option<Rules>> {
        if let Some(rules) = bundle_rules(sample) {
            let names_wrapper = names_field(given, b"entry") || names_field(given, b"resource");
            if !names_wrapper {
                return Ok(Some(rules));
            }
        }
        if !has_types && !sample.iter().any(may_wrap_types) {
            return Ok(None);
        }
        let tidied = self.choose(given.clone(), TimeTypes::None)?;
        let rules = tidied.rules.finding_documents();
        Ok((!rules.document_flags().is_empty()).then_some(rules))
    }

    fn with_input<T>(&self, rules: &Rules, read: impl FnOnce(WholeInput) -> T) -> T {
        let reading = Reading {
            options: self.read,
            rules,
            column_kinds: &ColumnKinds::default(),
            monitor: self.monitor,
        };
        read(WholeInput {
            sources: self.sources,
            reading,
            threads: self.threads,
        })
    }

    fn sample(&self, rules: &Rules) -> Vec<Tree> {
        self.with_input(rules, |input| input.first_documents(SAMPLE_SIZE))
    }

    fn find_field(&self, rules: &Rules, sample: &[Tree]) -> Result<Option<Path>> {
        let Some(mut tally) = TypeTally::for_fields_of(sample) else {
            return Ok(None);
        };
        let counted = self.with_input(rules, |input| {
            input.each_chunk(
                || (tally.clone(), Tree::default()),
                |(tally, tree), chunk| {
                    for (_, frame) in chunk.frames() {
                        if frame.fault.is_none() && tree.parse_document(frame.text).is_ok() {
                            tally.observe(tree);
                        }
                    }
                },
                Ok,
            )
        });
        let threads = match counted {
            Ok((threads, _)) => threads,
            // The load meets the same fault, and knows what to advise.
            Err(error) if error.kind() == ErrorKind::Input => return Ok(None),
            Err(error) => return Err(error),
        };
        threads.into_iter().for_each(|(own, _)| tally.merge(own));
        Ok(tally.choose())
    }
}

/// Whether a rule's path starts with this field, or with any.
fn names_field(rules: &Rules, name: &[u8]) -> bool {
    let by_path = rules.by_path().into_iter().map(|(path, _)| path);
    let mut paths = by_path.chain(rules.key.iter().cloned());
    paths.any(|path| path.starts_with_key(name) || path.to_string().starts_with("*."))
}
