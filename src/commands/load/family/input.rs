//! The rules of a family in one command, and those of each of its tables.

use super::naming::wanted_name;
use super::stored::StoredFamily;
use crate::base::advice::shell_words;
use crate::base::error::{Error, Question, Result};
use crate::commands::load::answers::{SourceAnswers, table_options};
use crate::commands::load::options::LoadOptions;
use crate::input::Source;
use crate::passes::DealtInput;
use crate::reconcile::Mode;
use crate::rules::{Envelope, FamilyRole, Path, Rules, SchemaMode};
use crate::schema::notes::Note;
use crate::schema::plan::Namespace;
use crate::store::catalog::{Root, State};

/// One table of a family, as a load is to fill it.
pub struct FamilyTable<'s> {
    pub name: String,
    pub(super) role: FamilyRole,
    pub(super) withholds_values: bool,
    /// Those that hold for it. Their rules have the family's mark.
    pub options: LoadOptions,
    /// Each with the position of its whole source.
    pub shares: Vec<(usize, Source<'s>)>,
}

/// The sources that have been routed to one table, with what the command says of them.
pub struct FamilyInput<'a, 's> {
    pub family: StoredFamily<'a>,
    pub sources: &'a [Source<'s>],
    answers: &'a [&'a SourceAnswers],
    /// Those of the whole command, which may have some for single tables.
    command_rules: &'a Rules,
    /// Those that hold for the whole family. Their rules are the command's and those of `--tidy`.
    pub options: LoadOptions,
    stored_rules: Rules,
    /// The stored ones, with those of `options` on top.
    pub rules: Rules,
    pub has_documents: bool,
}

impl<'a, 's> FamilyInput<'a, 's> {
    pub fn new(
        family: StoredFamily<'a>,
        sources: &'a [Source<'s>],
        answers: &'a [&'a SourceAnswers],
        command: &'a LoadOptions,
        state: &State,
    ) -> Result<Self> {
        let stored_rules = family.rules()?;
        let mut options = table_options(family.name, answers.iter().copied(), command);
        keep_stored_lists(&stored_rules, &mut options.rules);
        let is_filled = |root: &&Root| state.filled.contains(&root.id);
        Ok(Self {
            has_documents: family.tables.iter().any(is_filled),
            rules: stored_rules.clone().merged(&options.rules),
            stored_rules,
            family,
            sources,
            answers,
            command_rules: &command.rules,
            options,
        })
    }

    /// Adds the rules by which `--tidy` divides the input, if it does, and returns the notes on them.
    pub fn tidy(&mut self) -> Result<Vec<Note>> {
        let Self { options, rules, .. } = self;
        let starts_afresh = options.mode == Mode::Replace && !rules.marks.tidied;
        let is_open = !options.patch && rules.pinned.is_none();
        if !(options.tidy && is_open && (starts_afresh || !self.has_documents)) {
            return Ok(Vec::new());
        }
        rules.check()?;
        let tidying = options.tidying(self.family.name, self.sources, false);
        let chosen = tidying.choose_division(rules)?.unwrap_or_default();
        let extended = rules.clone().merged(&chosen);
        let mut notes = Vec::new();
        // The field may be one that a rule withholds.
        if chosen.divides() && extended.check().is_ok() {
            let mut flags = chosen.flags();
            flags.retain(|flag| !rules.flags().contains(flag));
            notes.push(Note::Tidied {
                table: self.family.name.to_owned(),
                flags: shell_words(&flags.concat()),
            });
            if chosen.envelope == Some(Envelope::Singer) {
                notes.push(Note::MessagesLeftOut);
            }
            *rules = extended;
            options.rules = options.rules.clone().merged(&chosen);
        }
        rules.marks.tidied |= rules.divides();
        Ok(notes)
    }

    /// Fails if the rules cannot hold. `names` are those that are taken.
    pub fn check(&self, state: &State, names: &Namespace) -> Result<()> {
        let (stored, rules) = (&self.stored_rules, &self.rules);
        rules.check()?;
        if self.options.patch && rules.table_by.is_some() {
            let message = "--patch does not work with --table-by, since a patch need not tell which table has its document";
            return Err(Error::usage(message));
        }
        // One more list is one more table, and no other kind of document in those that are there.
        let mut grown = stored.clone();
        if rules.table_by.is_none() && stored.records.is_some() && stored.records == rules.records {
            grown.set_record_lists(rules.record_lists());
        }
        let keeps_documents = self.has_documents && self.options.mode != Mode::Replace;
        if !keeps_documents || grown.document_flags() == rules.document_flags() {
            return Ok(());
        }
        let table = self.family.name.to_owned();
        let other_table = names.clone().claim(&table);
        let question = if stored.table_by == rules.table_by {
            Question::OtherRecords {
                table,
                was: stored.records.as_ref().map(Path::to_string),
                other_table,
            }
        } else {
            Question::OtherTypeField {
                table,
                was: stored.table_by.as_ref().map(Path::to_string),
                other_table,
            }
        };
        let count = self.family.count_documents(state);
        Err(Error::from(question).losing("--replace", "removes", count))
    }

    /// Whether a key that the input has under two types could be one document.
    pub fn may_move(&self, state: &State) -> bool {
        let Self { family, rules, .. } = self;
        let is_ours = |root| family.tables.iter().any(|table| table.id == root);
        let mut stored_sources = state.sources.iter().filter(|source| is_ours(source.root));
        let has_seeds = rules.seed_filename
            || stored_sources.any(|source| source.seed.is_some())
            || self.options.answers.iter().any(|own| own.seed.is_some());
        !rules.key.is_empty()
            && !has_seeds
            && !family.shares_ids()
            && rules.envelope != Some(Envelope::Singer)
            && self.options.mode != Mode::Append
    }

    /// Those of the family's tables that the command's rules pin. They are made whatever the documents.
    pub fn pinned_tables(&self) -> impl Iterator<Item = (&str, &FamilyRole)> {
        self.command_rules.root.iter().filter_map(|(name, own)| {
            let pinned = own.pinned.as_ref()?.family.as_ref()?;
            let is_ours = pinned.name.eq_ignore_ascii_case(self.family.name);
            is_ours.then_some((name.as_str(), &pinned.holds))
        })
    }

    /// The tables that the family lacks. It has at least one in the end, which remembers its rules.
    pub fn new_roles(&self, dealt: &DealtInput, stored: &[FamilyRole]) -> Result<Vec<FamilyRole>> {
        let lists = self.rules.record_lists().into_iter();
        let mut roles = match self.rules.table_by {
            Some(_) => dealt.roles(),
            None => lists.map(FamilyRole::List).collect(),
        };
        if roles.is_empty() && stored.is_empty() {
            roles.push(FamilyRole::Plain);
        }
        roles.retain(|role| !stored.contains(role));
        let is_frozen = self.has_documents && self.rules.schema == Some(SchemaMode::Freeze);
        if let Some(role) = roles.first().filter(|_| is_frozen) {
            let table = wanted_name(self.family.name, role, self.rules.table_by.as_ref());
            let mut error = Error::from(Question::SchemaFrozen).hint(format!("new table {table}"));
            if let Some(source) = dealt.sources_for(role).next() {
                error = error.about(&self.sources[source].label);
            }
            return Err(error);
        }
        Ok(roles)
    }

    /// A new table starts with the family's rules, and a stored one gets the command's. Its own come on top.
    pub fn table(
        &self,
        name: String,
        role: &FamilyRole,
        stored: Option<&Root>,
        dealt: &DealtInput,
    ) -> Result<FamilyTable<'s>> {
        let mut own = self.command_rules.for_root(&name);
        own.set_record_lists(Vec::new());
        let mut options = self.options.clone();
        options.rules.pinned = None;
        options.rules = match stored {
            _ if own.pinned.is_some() => self.rules.finding_documents().merged(&own),
            Some(_) => options.rules.merged(&own),
            None => self.rules.clone().merged(&own),
        };
        options.rules.marks.tidied = false;
        options.tidy |= self.rules.marks.tidied && stored.is_none();
        let mut options = table_options(&name, self.answers.iter().copied(), &options);
        let rules = &mut options.rules;
        rules.table_by.clone_from(&self.rules.table_by);
        rules.marks.guessed_documents = self.rules.marks.guessed_documents;
        rules.set_record_lists(match role {
            FamilyRole::List(list) if rules.table_by.is_none() => vec![list.clone()],
            _ => self.rules.record_lists(),
        });
        if let (FamilyRole::Type(stream), None, []) = (role, stored, &rules.key[..]) {
            rules.key = dealt.declared_key(stream).cloned().unwrap_or_default();
        }
        let mut mark = self.rules.mark_for(self.family.name, role.clone())?;
        mark.shares_ids = dealt.shares_ids || self.family.shares_ids();
        rules.marks.family = Some(Box::new(mark));
        let has_withheld = stored.is_some_and(|root| root.rules.withholds_values());
        Ok(FamilyTable {
            name,
            role: role.clone(),
            withholds_values: has_withheld || rules.withholds_values(),
            options,
            shares: Vec::new(),
        })
    }
}

/// A family keeps its lists, and their order, when a command names only some or others.
fn keep_stored_lists(stored: &Rules, given: &mut Rules) {
    let lists = given.record_lists();
    let earlier = stored.record_lists();
    let is_among_them = earlier.iter().any(|list| lists.contains(list));
    if is_among_them || (earlier.len() > 1 && !lists.is_empty()) {
        given.set_record_lists([earlier, lists].concat());
    }
}
