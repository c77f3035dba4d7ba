//! `--answer`: which options hold for one source or root table, and which part of a load a question's choices name.

use std::borrow::Cow;
use std::path::Path;

use super::options::{LoadOptions, ScopedOptions};
use crate::base::error::{Choice, Error, Question, Result};
use crate::input::Source;
use crate::reconcile::Mode;
use crate::rules::Rules;

/// The positions in [`LoadOptions::answers`] of those that hold for one source.
#[derive(Clone, Debug, Default)]
pub struct SourceAnswers(Vec<usize>);

impl SourceAnswers {
    /// Those that name the source, its folder, or one of the `tables` that it could go to.
    pub fn of(source: &Source, tables: &[&str], options: &LoadOptions) -> Self {
        let names_it = |answer: &ScopedOptions| {
            answer.names_path(Path::new(&source.label))
                || source.folder.iter().any(|folder| answer.names_path(folder))
                || tables.iter().any(|table| answer.names_table(table))
        };
        let mut positions = Vec::from_iter(0..options.answers.len());
        positions.retain(|&position| names_it(&options.answers[position]));
        Self(positions)
    }

    fn among<'a>(&self, options: &'a LoadOptions) -> impl Iterator<Item = &'a ScopedOptions> {
        self.0.iter().map(|&position| &options.answers[position])
    }

    /// The table that one of them sends the source to.
    pub fn table<'a>(&self, options: &'a LoadOptions) -> Option<&'a str> {
        let tables = self.among(options);
        tables.filter_map(|answer| answer.table.as_deref()).last()
    }

    pub fn set_reading(&self, source: &mut Source, options: &LoadOptions) {
        for answer in self.among(options) {
            source.dialect = answer.dialect.clone().or(source.dialect.clone());
            source.skips_bad |= answer.skip_bad;
        }
    }

    /// The options that hold for the source.
    pub fn over<'a>(&self, options: &'a LoadOptions) -> Cow<'a, LoadOptions> {
        let mut own = Cow::Borrowed(options);
        for answer in self.among(options) {
            answer.lay_over(own.to_mut());
        }
        own
    }

    /// Whether this command says what becomes of the source's rows of totals.
    pub fn settle_totals(&self, options: &LoadOptions) -> bool {
        let has_totals = |answer: &ScopedOptions| answer.dialect.totals.is_some();
        options.read.dialect.totals.is_some() || self.among(options).any(has_totals)
    }
}

impl ScopedOptions {
    fn names_path(&self, path: &Path) -> bool {
        let plain = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
        plain(Path::new(&self.scope)) == plain(path)
    }

    fn names_table(&self, table: &str) -> bool {
        self.scope.eq_ignore_ascii_case(table)
    }

    fn lay_over(&self, options: &mut LoadOptions) {
        self.lay_rules_over(options);
        options.table_per_name |= self.table_per_name;
        options.moved = self.moved.or(options.moved);
        options.seed = self.seed.clone().or(options.seed.take());
        options.mode = self.mode.unwrap_or(options.mode);
        options.allow_removal |= self.allow_removal;
    }

    /// The part that cannot hold for less than a root table.
    fn lay_rules_over(&self, options: &mut LoadOptions) {
        options.rules = options.rules.clone().merged(&self.rules);
        options.rules.seed_filename = self.seed_filename.unwrap_or(options.rules.seed_filename);
        options.allow_unmatched |= self.allow_unmatched;
        if self.without_key {
            options.rules.key.clear();
        }
        options.tidy = self.tidy.unwrap_or(options.tidy);
        if self.mode == Some(Mode::Replace) {
            options.mode = Mode::Replace;
        }
    }
}

/// The options that hold for a root table, given the answers of its sources.
pub fn table_options<'a>(
    table: &str,
    sources: impl Iterator<Item = &'a SourceAnswers> + Clone,
    options: &LoadOptions,
) -> LoadOptions {
    let mut own = options.clone();
    own.rules = options.rules.for_root(table);
    for (position, answer) in options.answers.iter().enumerate() {
        if answer.names_table(table) {
            answer.lay_over(&mut own);
        } else if sources.clone().any(|source| source.0.contains(&position)) {
            answer.lay_rules_over(&mut own);
        }
    }
    own
}

/// Fails if an answer holds for none of the sources, and names none of the `tables` that have none.
pub fn refuse_idle_answers<'a>(
    sources: impl Iterator<Item = &'a SourceAnswers> + Clone,
    tables: &[&str],
    options: &LoadOptions,
) -> Result<()> {
    for (position, answer) in options.answers.iter().enumerate() {
        let is_used = sources.clone().any(|source| source.0.contains(&position))
            || tables.iter().any(|table| answer.names_table(table));
        if !is_used {
            let scope = &answer.scope;
            return Err(Error::usage(format!(
                "--answer names {scope}, which is no file, folder or root table of this command"
            )));
        }
    }
    Ok(())
}

/// One root table's part in a load, as far as it decides what the choices of a question must name.
#[derive(Clone, Default)]
pub struct QuestionScope {
    /// The root table, unless a flag for the whole command would reach no other.
    pub table: Option<String>,
    /// The family that it is in, which is what `--table` names.
    pub family: Option<String>,
    /// The labels of its sources, each with whether it is new; empty if a flag for the table would reach only one.
    pub sources: Vec<(String, bool)>,
}

impl QuestionScope {
    /// Says that `--replace` would remove the `stored` documents, and makes each choice hold only for the file in
    /// question, or where it cannot for that file's table.
    pub fn complete(&self, error: Error, stored: u64) -> Error {
        let mut error = error.losing("--replace", "removes", stored);
        // That question cites a stored source, and is about the key of the whole table.
        let is_about_key = matches!(error.question(), Some(Question::KeyRepeats { .. }));
        let subject = error.subject().filter(|_| !is_about_key);
        let is_subject = |(label, _): &(String, bool)| Some(label.as_str()) == subject;
        let from_subject = self.sources.iter().position(is_subject);
        let from_subject = from_subject.map_or(&[][..], |position| &self.sources[position..]);
        let are_all_new = self.sources.iter().all(|&(_, is_new)| is_new);
        // A slip in an exclusion would let the field into the family's other tables too.
        let is_slip = matches!(error.question(), Some(Question::ExclusionUnmatched { .. }));
        for choice in error.choices_mut() {
            // Where files only add documents, the later ones would ask the same, and have nothing to lose.
            let only_adds = choice.gives("--append");
            match from_subject {
                [] if (is_slip || choice.gives("--table")) && self.family.is_some() => {
                    choice.confine(self.family.as_slice());
                }
                [] => choice.confine(self.table.as_slice()),
                _ if is_about_table(choice) || (only_adds && are_all_new) => {
                    choice.confine(self.table.as_slice());
                }
                [(_, true), ..] if only_adds => {
                    let new = from_subject.iter().filter(|&&(_, is_new)| is_new);
                    choice.confine(&Vec::from_iter(new.map(|(label, _)| label)));
                }
                [(label, _), ..] => choice.confine(&[label]),
            }
        }
        error
    }
}

/// Whether the choice has a flag that holds for all of a root table, whichever of its files it is given for.
fn is_about_table(choice: &Choice) -> bool {
    let rule_flags = Rules::flag_names().into_iter();
    let mut flags = rule_flags.chain(["--replace", "--tidy"]);
    flags.any(|flag| choice.gives(flag) || choice.without.contains(&flag))
}
