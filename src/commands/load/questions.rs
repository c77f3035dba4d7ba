//! Turns an ambiguity that `reconcile` has found into a question, with the documents that it is about.

use super::key_choice::{key_choice, listed, spelled};
use super::lists::WrappedLists;
use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::advice::flag_with;
use crate::base::error::{Choice, Error, Question, Result};
use crate::base::words::{excerpt, some_of};
use crate::json::Tree;
use crate::reconcile::routing::other_table;
use crate::reconcile::{
    Ambiguity, DocumentId, Example, Incoming, IncomingId, Seen, SourceId, Stored,
};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;
use crate::schema::plan::sample;

pub const EMPTY_ON_PURPOSE: &str =
    "--sync and --replace would remove what it held; an input that is empty on purpose holds []";

const CUT_OFF: &str =
    "the file has shrunk and lost its final line end, as a download that was cut off would";
const SKIPPED_IS_GONE: &str =
    "a document that was skipped as bad counts as gone; --sync needs it mended first";

pub struct Questioner<'a> {
    pub target: &'a Target<'a>,
    pub inputs: &'a TableInputs<'a>,
    pub incoming: &'a Incoming,
    pub stored: &'a Stored,
    pub lists: &'a WrappedLists,
}

impl Questioner<'_> {
    pub fn ask(&self, ambiguity: Ambiguity) -> Result<Error> {
        let table = self.target.root.name.clone();
        Ok(match ambiguity {
            Ambiguity::EditsOrBatch {
                gone,
                missing,
                new,
                ids_repeat,
                first_gone,
                first_new,
            } => {
                let source = self.stored.sources[self.incoming.source_of(first_new)].id;
                let question = Question::EditsOrBatch {
                    gone,
                    new,
                    ids_repeat,
                };
                let old = self.show_stored(first_gone, Some(source))?;
                let mut error = self.about(first_new, question).hint(format!("gone: {old}"));
                error = error.hint(format!("new:  {}", self.show(first_new)?));
                if self.incoming.seen.iter().any(|&seen| seen == Seen::Bad) {
                    error = error.hint(SKIPPED_IS_GONE);
                }
                error = error.losing("--sync", "removes", self.held_alone(source, &missing)?);
                self.offer_list(error, gone == 1 && new == 1)
            }
            Ambiguity::SameId {
                count,
                pairs,
                could_be_key,
            } => {
                let key = self.identifying_fields(pairs[0].1)?;
                let question = Question::SameId {
                    count,
                    field: listed(&key),
                    could_be_key,
                };
                let mut error = self.about(pairs[0].1, question);
                if could_be_key {
                    error = self.offer_keys(error, pairs[0].1, &key)?;
                }
                for (earlier, arrival) in pairs {
                    error = self.show_pair(error, earlier, arrival)?;
                }
                self.offer_list(error, self.incoming.seen.len() == 1)
            }
            Ambiguity::SameKey {
                field,
                count,
                first,
            } => {
                let key = [field];
                let field = listed(&key);
                let error = self.about(first, Question::SameKey { count, field });
                self.offer_keys(error, first, &key)?
                    .hint(format!("new: {}", self.show(first)?))
            }
            Ambiguity::EqualDocuments {
                count,
                earlier,
                first,
            } => {
                let error = self.about(first, Question::EqualDocuments { count });
                self.show_pair(error, earlier, first)?
            }
            Ambiguity::GuessedKeyRepeats { first, second } => {
                let key = &self.inputs.plan.rules.key;
                let question = Question::GuessedKeyRepeats { key: spelled(key) };
                let effect = "they are versions of one document: keep the last, from now on";
                let choice = self.by_key(key, effect.into())?;
                let error = self.about(second, question).with_choice(choice);
                self.show_both(error, first, second)?
            }
            Ambiguity::SnapshotKeyRepeats { earlier, second } => {
                self.snapshot_key_repeats(earlier, second)?
            }
            Ambiguity::SameList { arrival, list } => {
                self.same_list(arrival, &self.lists.paths[list])
            }
            Ambiguity::OtherFields {
                source,
                earlier,
                lost,
            } => {
                let question = Question::OtherFields {
                    other_table: self.second_table(),
                    table,
                };
                let first = self.incoming.good(source).next().unwrap_or(0.into());
                let error = self.about(first, question);
                self.show_pair(error, Example::Stored(earlier), first)?
                    .losing("--allow-removal", "replaces", lost)
            }
            Ambiguity::FailedDownload { arrival } => self.failed_download(arrival)?,
            Ambiguity::MassRemoval { removed, stored } => {
                let question = Question::MassRemoval {
                    table,
                    removed,
                    stored,
                };
                Error::from(question).losing("--allow-removal", "removes", removed)
            }
            Ambiguity::CutOff { source } => Error::input(CUT_OFF)
                .about(&self.inputs.jobs[source].label)
                .hint("if it is whole, end its last line"),
            Ambiguity::EndMissing { source, gone, held } => {
                Error::from(Question::EndMissing { gone, held })
                    .about(&self.inputs.jobs[source].label)
                    .losing("--allow-removal", "removes", gone)
            }
            Ambiguity::IdsRestart { count, pair } => self.ids_restart(count, pair)?,
            Ambiguity::GuessedKeyFails => {
                Error::internal("a guessed key is neither kept nor dropped")
            }
            Ambiguity::OtherHoldersMatter => Error::internal("holdings were not fetched"),
            Ambiguity::Erasure { arrival, path } => {
                let path = path.to_string();
                self.at(arrival, Question::IgnoredValueErases { path }.into())
            }
            Ambiguity::FileOrder { earlier, later } => {
                let [first, second] = [earlier, later]
                    .map(|arrival| &self.inputs.sources[self.incoming.source_of(arrival).index()]);
                let error = self.about(later, first.age.question(&second.age));
                self.show_both(error, earlier, later)?
                    .hint("if a field tells which version is the newer, name it with --newest")
            }
            Ambiguity::Unordered { arrival, error } => self.at(arrival, error),
        })
    }

    fn about(&self, arrival: IncomingId, question: Question) -> Error {
        Error::from(question).about(&self.inputs.jobs[self.incoming.source_of(arrival)].label)
    }

    fn at(&self, arrival: IncomingId, error: Error) -> Error {
        self.inputs.feed().locate(self.incoming, arrival, error)
    }

    fn sample(&self, arrival: IncomingId) -> Result<String> {
        let text = self.inputs.feed().text_of(self.incoming, arrival)?;
        Ok(sample(&self.inputs.plan.rules, &text))
    }

    /// A document in one line: where it came from, and how it starts.
    fn show(&self, arrival: IncomingId) -> Result<String> {
        let place = self.inputs.feed().place_of(self.incoming, arrival);
        Ok(format!("{place}: {}", self.sample(arrival)?))
    }

    fn show_both(&self, error: Error, one: IncomingId, other: IncomingId) -> Result<Error> {
        let error = error.hint(format!("one:   {}", self.show(one)?));
        Ok(error.hint(format!("other: {}", self.show(other)?)))
    }

    /// Cites the source `within` if that holds the document, or else the oldest that does.
    fn show_stored(&self, document: DocumentId, within: Option<SourceId>) -> Result<String> {
        let view = &self.target.stored;
        let entry = view.entry(document)?;
        // The holders of a key may have other versions than the stored one.
        let holders = view.memberships(document)?.into_iter();
        let (source, line) = holders
            .filter(|_| !self.inputs.plan.is_keyed())
            .min_by_key(|held| (Some(held.source) != within, held.source))
            .map_or((entry.source, entry.line), |held| (held.source, held.line));
        let text = excerpt(&view.text_of(document)?);
        Ok(format!("{}:{line}: {text}", view.db.source_label(source)))
    }

    fn show_pair(&self, error: Error, earlier: Example, arrival: IncomingId) -> Result<Error> {
        let earlier = match earlier {
            Example::Incoming(arrival) => self.show(arrival)?,
            Example::Stored(document) => self.show_stored(document, None)?,
        };
        let error = error.hint(format!("stored: {earlier}"));
        Ok(error.hint(format!("new:    {}", self.show(arrival)?)))
    }

    /// The key that `--tidy` guessed, or else the natural id's field as the document spells it.
    fn identifying_fields(&self, arrival: IncomingId) -> Result<Vec<Path>> {
        if self.inputs.plan.is_keyed() {
            return Ok(self.inputs.plan.rules.key.clone());
        }
        let mut tree = Tree::default();
        let parsed = tree.parse_document(&self.inputs.feed().text_of(self.incoming, arrival)?);
        let field = parsed.ok().and_then(|()| natural_id(&tree));
        let name = field.map_or(&b"id"[..], |(_, member)| tree.key(member));
        Ok(vec![Path::of_keys([name])])
    }

    /// How many of these documents no other source holds.
    fn held_alone(&self, source: SourceId, documents: &[DocumentId]) -> Result<u64> {
        let (snapshots, mut holders) = self.target.stored.holders(documents, |_| true)?;
        holders.retain(|&(_, snapshot)| snapshots[snapshot].source != source);
        holders.dedup_by_key(|&mut (document, _)| document);
        Ok((documents.len() - holders.len()) as u64)
    }

    fn failed_download(&self, arrival: IncomingId) -> Result<Error> {
        let text = self.sample(arrival)?;
        let message = "the input is one value, unlike what it held, as a failed download would be";
        let error = self.at(arrival, Error::input(format!("{message}: {text}")));
        Ok(error
            .hint(EMPTY_ON_PURPOSE)
            .hint("if it is the only document that is left, add --allow-removal"))
    }

    fn ids_restart(&self, count: u64, (old, new): (DocumentId, IncomingId)) -> Result<Error> {
        let key = self.identifying_fields(new)?;
        let field = listed(&key);
        let mut updates = self.by_key(&key, updates_by(&key))?;
        // A key would also replace the documents of other sources that have these ids.
        if updates.documents_lost > count {
            updates =
                Choice::new(&["--allow-removal"], "they are updates").losing("replaces", count);
        }
        let error = self.about(new, Question::IdsRestart { count, field });
        self.show_pair(error.with_choice(updates), Example::Stored(old), new)
    }

    fn snapshot_key_repeats(&self, earlier: Example, second: IncomingId) -> Result<Error> {
        let key = &self.inputs.plan.rules.key;
        let question = Question::SnapshotKeyRepeats { key: spelled(key) };
        let effect = "they are different rows: store the events as they are";
        let mut as_events = Choice::without("--tidy", effect);
        if !self.target.is_new() {
            as_events.flags = flag_with("--table", self.second_table());
        }
        let effect = "they are versions of one row: that is the whole key";
        let error = self.about(second, question).with_choice(as_events);
        let error = error.with_choice(self.by_key(key, effect.into())?);
        let error = self.show_pair(error, earlier, second)?;
        Ok(error.hint("if the primary key has more fields, give each with --key"))
    }

    fn same_list(&self, arrival: IncomingId, list: &Path) -> Error {
        let path = list.to_string();
        let mut error = self.about(arrival, Question::SameList { path });
        for list in &self.lists.paths {
            error = error.with_choice(self.unwrap_list(list));
        }
        if self.lists.paths.len() > 1 && self.stored.count > 0 && self.incoming.sources.len() == 1 {
            let effect = "this file takes the place of the earlier ones";
            error = error.with_choice(Choice::new(&["--replace"], effect));
        }
        error
    }

    fn unwrap_list(&self, list: &Path) -> Choice {
        // A table that has wrappers already cannot take the values of their list.
        let table = (!self.target.is_new()).then(|| other_table(&self.target.root.name, list));
        let mut choice = Choice::unwrap_list(&list.to_string(), table.as_deref());
        let others = self.lists.paths.iter().filter(|other| *other != list);
        let others = Vec::from_iter(others.map(Path::to_string));
        if !others.is_empty() {
            choice.effect += &format!(", and leave out {}", some_of(&others));
        }
        choice
    }

    fn second_table(&self) -> String {
        let db = self.target.stored.db;
        db.free_table_name(&self.target.root.name)
    }

    fn by_key(&self, key: &[Path], effect: String) -> Result<Choice> {
        key_choice(self.target, self.inputs, self.incoming, key, effect)
    }

    /// An id may be unique only under its path or in its wrapper, as an order's number is in its store.
    fn offer_keys(&self, mut error: Error, arrival: IncomingId, key: &[Path]) -> Result<Error> {
        let source = &self.inputs.sources[self.incoming.source_of(arrival).index()];
        let mut scope = source.path_fields();
        let of_wrapper = self.inputs.plan.rules.wrapper_field.iter();
        scope.extend(of_wrapper.map(Path::last));
        scope.retain(|field| !key.contains(field));
        if !scope.is_empty() {
            let others = listed(&scope);
            let effect = format!(
                "{} identifies a document only with its {others}",
                listed(key)
            );
            error = error.with_choice(self.by_key(&[&scope, key].concat(), effect)?);
        }
        Ok(error.with_choice(self.by_key(key, updates_by(key))?))
    }

    fn offer_list(&self, error: Error, is_one_document: bool) -> Error {
        match self.lists.main.as_ref().filter(|_| is_one_document) {
            Some(list) => error.with_choice(self.unwrap_list(list)),
            None => error,
        }
    }
}

fn updates_by(key: &[Path]) -> String {
    let key = listed(key);
    format!("they are updates: {key} identifies a document from now on")
}
