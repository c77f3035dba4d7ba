//! Finds out whether a table's input is to be divided, and gives each table of its family a name, rules and sources.

use std::collections::BTreeSet;

use super::input::{FamilyInput, FamilyTable};
use super::naming::{claim_name, wanted_name};
use super::stored::StoredFamily;
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::base::parallel::thread_count;
use crate::commands::load::answers::SourceAnswers;
use crate::commands::load::options::LoadOptions;
use crate::input::{Reading, Source, choose_column_kinds};
use crate::passes::{DealtInput, WholeInput};
use crate::reconcile::Mode;
use crate::rules::{FamilyRole, Path};
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::Namespace;
use crate::store::catalog::{Root, State};

pub struct Divider<'a> {
    state: &'a State,
    /// The names that no new table may have.
    names: Namespace,
    pub notes: Vec<Note>,
}

impl<'a> Divider<'a> {
    /// `names` are those of the destination's tables, and `routed` the tables that the command's sources go to.
    pub fn new(state: &'a State, mut names: Namespace, routed: &[&str]) -> Self {
        for root in &state.roots {
            names.reserve(&root.name);
            names.reserve(root.rules.family_name().unwrap_or(&root.name));
        }
        for table in routed {
            names.reserve(table);
        }
        Self {
            state,
            names,
            notes: Vec::new(),
        }
    }

    /// `None` if the sources all go to `table` itself. `is_known_in` tells whether a stored table has had the source at
    /// a position, and so must hear of it even if it brings nothing.
    pub fn divide<'s>(
        &mut self,
        table: &str,
        sources: &[Source<'s>],
        answers: &[&SourceAnswers],
        options: &LoadOptions,
        is_known_in: impl Fn(usize, &Root) -> bool,
    ) -> Result<Option<Vec<FamilyTable<'s>>>> {
        let family = StoredFamily::named(table, &self.state.roots);
        if family.tables.is_empty() {
            self.refuse_table_of_family(table)?;
        }
        let mut input = FamilyInput::new(family, sources, answers, options, self.state)?;
        self.notes.extend(input.tidy()?);
        let mut stored = input.family.tables.iter();
        if !input.rules.divides() && stored.all(|root| root.rules.family_name().is_none()) {
            return Ok(None);
        }
        input.check(self.state, &self.names)?;
        input.rules.pinned = None;
        self.deal(&input, is_known_in).map(Some)
    }

    fn refuse_table_of_family(&self, table: &str) -> Result<()> {
        let root = self.state.roots.iter().find(|root| root.is_named(table));
        let Some(family) = root.and_then(|root| root.rules.family_name()) else {
            return Ok(());
        };
        let flag = shell_words(&flag_with("--table", family));
        let message = format!("{table} is one of the tables that {family} is divided into");
        Err(Error::usage(message).hint(format!(
            "{flag} divides these documents in the same way; another --table keeps them apart"
        )))
    }

    fn deal<'s>(
        &mut self,
        input: &FamilyInput<'_, 's>,
        is_known_in: impl Fn(usize, &Root) -> bool,
    ) -> Result<Vec<FamilyTable<'s>>> {
        let FamilyInput { family, rules, .. } = input;
        let options = &input.options;
        let mut read = options.read.clone();
        read.waits_for_last_line |= options.mode == Mode::Append;
        let mut known_kinds = Default::default();
        if let Some(oldest) = family
            .tables
            .first()
            .filter(|_| options.mode != Mode::Replace)
        {
            known_kinds = oldest.column_kinds.clone();
        }
        let all = Vec::from_iter(input.sources);
        let kinds = choose_column_kinds(&all, &known_kinds, &read, rules, &options.monitor)?;
        let whole = WholeInput {
            sources: input.sources,
            reading: Reading {
                options: &read,
                rules,
                column_kinds: &kinds,
                monitor: &options.monitor,
            },
            threads: thread_count(options.threads),
        };
        let dealt = DealtInput::of(&whole, &family.roles(rules), input.may_move(self.state))?;
        self.add_notes(input, &dealt, &whole);
        self.make_tables(input, dealt, is_known_in)
    }

    fn make_tables<'s>(
        &mut self,
        input: &FamilyInput<'_, 's>,
        mut dealt: DealtInput<'_, 's>,
        is_known_in: impl Fn(usize, &Root) -> bool,
    ) -> Result<Vec<FamilyTable<'s>>> {
        let family = &input.family;
        let mut roles = family.roles(&input.rules);
        let mut tables = Vec::new();
        let mut sources = Vec::new();
        for (root, role) in family.tables.iter().zip(&roles) {
            tables.push(input.table(root.name.clone(), role, Some(root), &dealt)?);
            let known = (0..input.sources.len()).filter(|&source| is_known_in(source, root));
            sources.push(BTreeSet::from_iter(known.chain(dealt.sources_for(role))));
        }
        for (name, role) in input.pinned_tables() {
            if !roles.contains(role) {
                self.names.reserve(name);
                roles.push(role.clone());
                tables.push(input.table(name.to_owned(), role, None, &dealt)?);
                sources.push(dealt.sources_for(role).collect());
            }
        }
        for role in input.new_roles(&dealt, &roles)? {
            let is_own = |table: &FamilyTable| table.name.eq_ignore_ascii_case(family.name);
            let is_own_taken = tables.iter().any(is_own);
            let name = self.name_for(input, &role, is_own_taken);
            tables.push(input.table(name, &role, None, &dealt)?);
            sources.push(dealt.sources_for(&role).collect());
        }
        // A reject keeps the text of a bad document unless its table withholds values, and it could be of any type.
        let home_of_strays = tables.iter().position(|table| table.withholds_values);
        let home_of_strays = home_of_strays.unwrap_or(0);
        sources[home_of_strays].extend(dealt.sources_with_strays());
        // Some table must remember each source, and each table must take the command's rules and mode.
        let heard = BTreeSet::from_iter(sources.iter().flatten().copied());
        sources[0].extend((0..input.sources.len()).filter(|source| !heard.contains(source)));
        for (position, (table, mut sources)) in tables.iter_mut().zip(sources).enumerate() {
            sources.extend(sources.is_empty().then_some(0));
            for source in sources {
                let share = dealt.take_share(source, &table.role, position == home_of_strays);
                table.shares.push((source, share));
            }
        }
        Ok(tables)
    }

    /// A type or a list may have the family's own name, as long as no document needs a plain table.
    fn name_for(&mut self, input: &FamilyInput, role: &FamilyRole, is_own_taken: bool) -> String {
        let family = input.family.name;
        let wanted = wanted_name(family, role, input.rules.table_by.as_ref());
        if wanted.eq_ignore_ascii_case(family) && !is_own_taken {
            return family.to_owned();
        }
        claim_name(&wanted, family, &mut self.names)
    }

    fn add_notes(&mut self, input: &FamilyInput, dealt: &DealtInput, whole: &WholeInput) {
        self.notes.add_count(dealt.superseded, Note::TypeSuperseded);
        self.notes
            .extend(dealt.repeats_keys.then_some(Note::TypesRepeatKeys));
        for (list, nearest) in dealt.unmatched_lists() {
            self.notes.push(Note::RuleUnmatched {
                rule: shell_words(&flag_with("--records", list)),
                nearest: nearest.cloned(),
            });
        }
        if let Some(field) = input.rules.type_field()
            && dealt.roles() == [FamilyRole::Plain]
            && !input.has_documents
        {
            let first = whole.first_documents(1).pop().unwrap_or_default();
            let nodes = 0..first.node_count().min(200) as _;
            let paths = Vec::from_iter(nodes.map(|node| Path::of_node(&first, node)));
            self.notes.push(Note::RuleUnmatched {
                rule: shell_words(&flag_with("--table-by", field)),
                nearest: field
                    .nearest(paths.iter().filter(|own| *own != field))
                    .cloned(),
            });
        }
    }
}
