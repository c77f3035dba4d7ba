//! Tries what the recognisers propose until they propose nothing new, and then chooses the key and the layout.

use std::collections::BTreeSet;

use super::debezium::{lacks_key, names_the_envelope};
use super::key::{choose_identity, is_applied};
use super::layout::choose_layout;
use super::look::Look;
use super::proposal::{Proposal, typed_flags};
use super::recognise::{Reach, recognise_documents, recognise_values};
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::rules::{Envelope, Path, Rules};
use crate::schema::notes::Note;

/// Each round reads all the input, and sees one level further into strings within strings.
const MOST_ROUNDS: usize = 8;

/// All the rules of a table, and what there is to say about the choice.
pub struct Tidied {
    pub rules: Rules,
    pub notes: Vec<Note>,
}

pub struct Search<'a> {
    pub table: &'a str,
    pub given: &'a Rules,
    pub take_look: &'a dyn Fn(&Rules) -> Result<Look>,
    pub reach: Reach,
    /// Whether a field that only looks like the key may become it. That of a change feed always does.
    pub guesses_key: bool,
    /// What `--from-path` adds to each document. No look has these.
    pub path_fields: &'a [Path],
}

impl Search<'_> {
    /// `look` is of the documents under the given rules.
    pub fn run(&self, mut look: Look) -> Result<Tidied> {
        let mut rules = self.given.clone();
        let mut notes = Vec::new();
        let mut reach = self.reach;
        let given = BTreeSet::from_iter(typed_flags(self.given));
        let mut known = given.clone();
        let mut guesses_key = self.guesses_key;
        let mut is_feed = false;
        let has_raw_events = reach == Reach::Documents && rules.envelope.is_none();
        if has_raw_events && names_the_envelope(&look, &rules) {
            notes.push(Note::FeedNamedByRule(self.table.to_owned()));
        } else if reach == Reach::Documents && lacks_key(&look, &rules) {
            notes.push(Note::FeedNeedsKey(self.table.to_owned()));
        }
        for _ in 0..MOST_ROUNDS {
            let is_new =
                |proposal: &Proposal| proposal.flags().iter().any(|flag| !known.contains(flag));
            let mut proposals = Vec::new();
            if reach == Reach::Documents {
                let unselected = self.look_past_selection(&rules)?;
                let found = recognise_documents(unselected.as_ref().unwrap_or(&look), &rules);
                proposals.extend(found.into_iter().find(is_new));
            }
            // Other documents would move the paths that the next rules name.
            if proposals.is_empty() {
                reach = Reach::Values;
                proposals = self.pivots_for_selection(&look, &rules, is_new)?;
            }
            if proposals.is_empty() {
                proposals = recognise_values(&look, &rules, is_new);
            }
            if proposals.is_empty() {
                break;
            }
            known.extend(proposals.iter().flat_map(Proposal::flags));
            is_feed |= proposals
                .iter()
                .any(|proposal| proposal.rules.envelope.is_some());
            let has_scope = proposals.iter().any(|proposal| proposal.has_scope);
            if let Some(outcome) = self.try_out(&rules, proposals)? {
                (rules, look) = outcome;
                guesses_key &= !has_scope;
            }
        }
        if rules.envelope.is_none() && rules.document_flags() != self.given.document_flags() {
            rules.marks.guessed_documents = true;
        }
        if guesses_key || (rules.envelope.is_some() && self.reach == Reach::Documents) {
            rules = choose_identity(&look, rules, self.table)?;
            self.refuse_unclear_feed(&rules)?;
            // The next folder may use the same ids for other things.
            if rules.marks.guessed_key && !rules.key.is_empty() {
                rules.key.extend_from_slice(self.path_fields);
                rules.key.sort();
                rules.key.dedup();
            }
            // With a key, the fields of an `update` are those of the document.
            if rules.envelope == Some(Envelope::Elasticsearch) && rules.key != self.given.key {
                look = (self.take_look)(&rules)?;
            }
        }
        rules = choose_layout(&look, rules).rules;
        rules.marks.tidied = true;
        let mut chosen = typed_flags(&rules);
        chosen.retain(|flag| !given.contains(flag));
        let note = Note::Tidied {
            table: self.table.to_owned(),
            flags: chosen.join(" "),
        };
        notes.insert(0, note);
        if rules.envelope == Some(Envelope::Debezium) && self.given.envelope.is_none() {
            notes.push(Note::EnvelopeLeftOut);
        }
        if is_feed && !is_applied(&look, &rules) {
            notes.push(Note::FeedNotApplied(self.table.to_owned()));
        }
        Ok(Tidied { rules, notes })
    }

    /// The paths of `--only` may start inside records that are yet to be found, and so drop their wrapper.
    fn look_past_selection(&self, rules: &Rules) -> Result<Option<Look>> {
        if rules.only.is_empty() || !rules.document_flags().is_empty() {
            return Ok(None);
        }
        self.look_at_all_fields(rules).map(Some)
    }

    /// A path of `--only` may also end in the name of a pair, and so drop the fields that show the pairs.
    fn pivots_for_selection(
        &self,
        look: &Look,
        rules: &Rules,
        is_new: impl Fn(&Proposal) -> bool,
    ) -> Result<Vec<Proposal>> {
        let matched = &look.survey.effects.hits.matched;
        if rules
            .only
            .iter()
            .all(|path| path.steps.len() < 2 || matched.contains(path))
        {
            return Ok(Vec::new());
        }
        let is_wanted = |proposal: &Proposal| proposal.is_asked_for && is_new(proposal);
        Ok(recognise_values(
            &self.look_at_all_fields(rules)?,
            rules,
            is_wanted,
        ))
    }

    fn look_at_all_fields(&self, rules: &Rules) -> Result<Look> {
        let mut all_fields = rules.clone();
        all_fields.only.clear();
        (self.take_look)(&all_fields)
    }

    /// A field of the path may tell one feed from another, or only one day of a feed from the next.
    fn refuse_unclear_feed(&self, rules: &Rules) -> Result<()> {
        let is_guessed = rules.envelope.is_some() && rules.key != self.given.key;
        if !is_guessed || self.path_fields.is_empty() {
            return Ok(());
        }
        let flags = |key: &[Path]| {
            let flags = key.iter().flat_map(|path| flag_with("--key", path));
            shell_words(&Vec::from_iter(flags))
        };
        Err(Error::usage(
            "this is a change feed, and a field of --from-path could be a part of its key",
        )
        .hint(format!(
            "add {}, and of {} each that tells rows apart, as a shop does and a day does not",
            flags(&rules.key),
            flags(self.path_fields)
        )))
    }

    /// The rules with those proposals that every value fits, if there are any, and the look under them.
    fn try_out(
        &self,
        rules: &Rules,
        mut proposals: Vec<Proposal>,
    ) -> Result<Option<(Rules, Look)>> {
        while !proposals.is_empty() {
            let extended = rules.clone().merged(&rules_of(&proposals));
            let look = (self.take_look)(&extended)?;
            let count = proposals.len();
            proposals.retain(|proposal| {
                let expects_unfit = proposal.is_asked_for || !proposal.rules.try_parse.is_empty();
                expects_unfit
                    || !proposal
                        .flags()
                        .iter()
                        .any(|flag| look.unfit.contains(flag))
            });
            if proposals.len() == count {
                return Ok(Some((extended, look)));
            }
        }
        Ok(None)
    }
}

/// Merged by halves, since there may be one for each of thousands of columns.
fn rules_of(proposals: &[Proposal]) -> Rules {
    match proposals {
        [] => Rules::default(),
        [only] => only.rules.clone(),
        _ => {
            let (first, second) = proposals.split_at(proposals.len() / 2);
            rules_of(first).merged(&rules_of(second))
        }
    }
}
