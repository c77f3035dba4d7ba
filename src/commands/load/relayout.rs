//! Decides how a root's stored documents are written again under another plan.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::key_choice::listed;
use super::lineage::{NamedSources, stamp_stored};
use super::lost_deletions::guard_deletions;
use super::rule_changes::added_rules;
use super::target::Target;
use crate::base::error::{Choice, Error, Question, Result};
use crate::input::ColumnRetyper;
use crate::json::Tree;
use crate::passes::{BadDocument, SurveyOptions, Surveyed};
use crate::reconcile::{
    Declared, DocumentId, Evidence, Holding, Incoming, IncomingId, KeyKind, Membership, Mode,
    Origin, Removals, Renumbering, SourceId, Warrant, renumber, side_by_side, warrant,
};
use crate::schema::notes::{Note, RuleOutcome};
use crate::schema::plan::{Plan, sample};
use crate::schema::survey::Survey;
use crate::store::catalog::{CommitStep, DocumentSpool, Documents, Entry, StoredRewrite};

/// `--tidy` may choose a rule for each of thousands of columns, and reviewing one takes a search of the schema.
const MOST_TIDY_RULES_REVIEWED: usize = 100;

#[derive(Clone, Copy, Default)]
pub struct RelayoutOptions {
    pub allows_removal: bool,
    /// Choose the kinds of the columns of CSV files afresh.
    pub retypes: bool,
}

/// Sets the stored documents aside that `is_wanted` picks by their entry and text.
pub fn spool_documents(
    target: &Target,
    mut is_wanted: impl FnMut(&Entry, &[u8]) -> bool,
) -> Result<DocumentSpool> {
    let stored = &target.stored;
    let monitor = stored.db.monitor();
    let mut spool = DocumentSpool::new(monitor, target.threads)?;
    let mut sources = NamedSources::default();
    monitor.begin("collecting", Some(stored.count()));
    stored.read(Documents::All, &mut |entry, reader| {
        reader.next(&entry)?;
        if is_wanted(&entry, &reader.text) {
            spool.push(&entry, stored.document(&entry).repeat, &reader.text)?;
            if stored.root.rules.lineage {
                spool
                    .named_sources
                    .push(sources.read(reader, &stored.schema));
            }
        }
        Ok(())
    })?;
    spool.flush()?;
    Ok(spool)
}

pub fn survey_spool(target: &Target, spool: &DocumentSpool, plan: &Plan) -> Result<Surveyed> {
    let refuse = |BadDocument { line, error, .. }| {
        let document = spool.origins[line as usize].document;
        Err(explain(target, document, error)?)
    };
    spool.feed().survey(plan, &SurveyOptions::new(plan), refuse)
}

/// Places an error at the line that a stored document came from.
fn explain(target: &Target, document: DocumentId, error: Error) -> Result<Error> {
    let entry = target.stored.entry(document)?;
    let origin = format!(
        "this is a stored document, {}, which load {} brought",
        entry.label(),
        entry.changed_load
    );
    Ok(target.stored.cite(&entry, error).hint(origin))
}

/// `plan` has the new rules, and whatever is to stay of the old schema and map choices. No row may be damaged.
pub fn relayout(target: &mut Target, plan: Plan, options: RelayoutOptions) -> Result<Survey> {
    let old_rules = target.root.rules.clone();
    guard_deletions(target, &plan.rules, options.allows_removal)?;
    let plan = target.for_destination(plan).for_stored(&old_rules);
    let (mut spool, plan) = take_out(target, plan, options.retypes)?;
    let mut surveyed = survey_spool(target, &spool, &plan)?;
    for &arrival in &surveyed.reshaped {
        spool.end_version(arrival);
    }
    let as_loaded = spool.origins.iter().map(|origin| as_loaded(target, origin));
    let Renumbering { fates, losers } =
        match renumber(&surveyed.incoming, &as_loaded.collect(), plan.is_keyed()) {
            Ok(renumbering) => renumbering,
            Err((arrival, error)) => {
                return Err(explain(target, spool.origins[arrival].document, error)?);
            }
        };
    let merging = Merging {
        target,
        spool: &spool,
        incoming: &surveyed.incoming,
        plan: &plan,
        losers: &losers,
    };
    let removed = merging.removals(options.allows_removal)?;
    let mut changed = 0;
    for arrival in Vec::from_iter(spool.ended()) {
        if fates[arrival].is_added() {
            spool.origins[arrival].changed_load = target.load();
            changed += 1;
        }
    }
    let mut heirs = BTreeMap::new();
    for (&winner, arrivals) in &losers {
        for &loser in arrivals {
            spool.end_version(loser);
            heirs.insert(fates[loser].document, fates[winner].document);
        }
    }
    let summary = &mut target.summary;
    let count = removed.len() as u64;
    summary.counts.updated += changed;
    match losers.values().flatten().min() {
        Some(&first) if plan.is_keyed() => {
            summary.counts.superseded += count;
            let first = sample(&plan.rules, &spool.text(first)?);
            summary.notes.push(Note::SupersededByKey { count, first });
        }
        _ => summary.counts.removed += count,
    }

    let limits = target.own_limits(&target.stored.db.store.limits()?);
    let survey = losers.is_empty().then_some(&surveyed.survey);
    let stays = |arrival: IncomingId| fates[arrival].is_added();
    let inference = spool
        .feed()
        .infer(&plan, survey, &surveyed.incoming, &stays, &limits)?;
    target.adopt(&inference);

    let mut new_rules = added_rules(&old_rules, &plan.rules);
    let outdates_holdings = changed > 0
        || old_rules.key != plan.rules.key
        || new_rules.iter().any(|(_, action)| action.reshapes());
    if plan.rules.marks.tidied && !old_rules.marks.tidied {
        new_rules.truncate(MOST_TIDY_RULES_REVIEWED);
    }
    if options.retypes {
        let outcome = RuleOutcome {
            effects: &surveyed.survey.effects,
            typed_unseen: &inference.typed_unseen,
            schema: &inference.plan.schema,
        };
        target.summary.notes.extend(outcome.notes(&new_rules));
    }
    stamp_stored(target.stored.db, &plan, &spool, &mut surveyed.incoming)?;
    let layout = StoredRewrite {
        spool,
        inference,
        incoming: surveyed.incoming,
        fates,
        removed,
        heirs,
        outdates_holdings,
    };
    target.stored.take(CommitStep::LayOut(Rc::new(layout)))?;
    Ok(surveyed.survey)
}

/// A version that a restore or a rebuild has written is no newer than the last load of its source.
fn as_loaded(target: &Target, origin: &Origin) -> Origin {
    let source = target.stored.db.source(origin.source);
    let last_load = source.map_or(i64::MAX, |source| source.last_load);
    Origin {
        changed_load: origin.changed_load.min(last_load),
        ..*origin
    }
}

/// Sets the documents aside. With `retypes`, the rows of tables and the plan get the kinds that suit them now.
fn take_out(target: &Target, plan: Plan, retypes: bool) -> Result<(DocumentSpool, Plan)> {
    let old_kinds = &target.root.column_kinds;
    let mut table_sources: HashSet<SourceId> = HashSet::default();
    if retypes && plan.rules.pinned.is_none() {
        let holding = target.stored.sources_holding()?.into_iter();
        table_sources.extend(holding.filter(|own| own.is_table).map(|own| own.id));
    }
    let mut retyper = ColumnRetyper::new(old_kinds, &plan.rules);
    let mut tree = Tree::default();
    let mut spool = spool_documents(target, |entry, text| {
        if table_sources.contains(&entry.source) && tree.parse(text).is_ok() {
            retyper.observe(&tree);
        }
        true
    })?;
    if table_sources.is_empty() {
        return Ok((spool, plan));
    }
    let kinds = retyper.finish();
    for arrival in spool.origins.indices().filter(|_| kinds != *old_kinds) {
        if table_sources.contains(&spool.origins[arrival].source)
            && tree.parse(&spool.text(arrival)?).is_ok()
            && let Some(text) = kinds.retype(old_kinds, &tree)
        {
            spool.replace(arrival, &text)?;
        }
    }
    Ok((spool, plan.with_column_kinds(kinds)))
}

/// The documents that the new rules make one.
struct Merging<'a> {
    target: &'a Target<'a>,
    spool: &'a DocumentSpool,
    incoming: &'a Incoming,
    plan: &'a Plan,
    losers: &'a BTreeMap<IncomingId, Vec<IncomingId>>,
}

impl Merging<'_> {
    /// Asks where a key is not evidence enough: if it is a guess, or one source has held two such documents side by side.
    fn removals(&self, is_allowed: bool) -> Result<Removals> {
        let rules = &self.plan.rules;
        let warrant = match KeyKind::of(rules) {
            None => Some(Warrant::NOTHING_LOST),
            Some(_) if is_allowed => warrant(Evidence::Declared(Declared::Removal), Mode::Merge),
            Some(kind) => warrant(Evidence::of_key(kind, true), Mode::Merge),
        };
        let may_be_namesakes = self.plan.is_keyed() && !is_allowed && rules.newest.is_none();
        let mut removals = Removals::default();
        for (&winner, losers) in self.losers {
            let mut held = Vec::new();
            for &arrival in losers.iter().chain([&winner]).filter(|_| may_be_namesakes) {
                let memberships = self.memberships(arrival)?;
                held.extend(memberships.into_iter().map(|at| (arrival, at)));
            }
            if let Some(mut pair) = side_by_side(self.incoming, &self.spool.origins, held) {
                pair.sort_by_key(|&(arrival, _)| arrival == winner);
                return Err(self.key_repeats(pair)?);
            }
            for &loser in losers {
                let is_copy = self.incoming.identity(loser) == self.incoming.identity(winner);
                let Some(warrant) = warrant.or(is_copy.then_some(Warrant::NOTHING_LOST)) else {
                    let pair = [loser, winner].map(|arrival| (arrival, self.origin(arrival)));
                    return Err(self.key_repeats(pair)?);
                };
                removals.push(self.spool.origins[loser].document, warrant);
            }
        }
        Ok(removals)
    }

    /// A Parquet snapshot keeps no holdings, so there the ledger says it.
    fn memberships(&self, arrival: IncomingId) -> Result<Vec<Membership>> {
        let document = self.spool.origins[arrival].document;
        let mut held = self.target.stored.memberships(document)?;
        if held.is_empty() {
            held.push(self.origin(arrival));
        }
        Ok(held)
    }

    fn origin(&self, arrival: IncomingId) -> Membership {
        let origin = self.spool.origins[arrival];
        Membership {
            source: origin.source,
            line: origin.line,
            holding: Holding::default(),
        }
    }

    fn key_repeats(&self, pair: [(IncomingId, Membership); 2]) -> Result<Error> {
        let [(loser, at), (_, other)] = pair;
        let rules = &self.plan.rules;
        let [source, other_source] =
            [at, other].map(|held| self.target.stored.db.source_label(held.source));
        let key = listed(&rules.key);
        let dropped = sample(rules, &self.spool.text(loser)?);
        let mut error = Error::from(Question::KeyRepeats { key })
            .at(source, at.line, None)
            .hint(format!("it would drop {dropped}"))
            .hint(format!("the other is at {other_source}:{}", other.line))
            .hint("if another field tells them apart, repeat --key for it");
        if rules.key != self.target.root.rules.key {
            let effect = "they are different things: do without this key";
            error = error.with_choice(Choice::without("--key", effect));
        }
        let lost = self.losers.values().map(Vec::len).sum::<usize>() as u64;
        Ok(error.losing("--allow-removal", "removes", lost))
    }
}
