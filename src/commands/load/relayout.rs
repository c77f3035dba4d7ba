//! Takes a root's documents out of their tables, and stores them again under another plan.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use index_vec::IndexVec;

use super::deletions::guard_deletions;
use super::document_spool::DocumentSpool;
use super::rule_changes::added_rules;
use super::target::Target;
use crate::base::error::{Choice, Error, Question, Result};
use crate::input::ColumnRetyper;
use crate::json::Tree;
use crate::reconcile::{
    Action, Incoming, IncomingId, Renumbered, SourceId, Whereabouts, renumber, side_by_side,
};
use crate::schema::inferrer::Inference;
use crate::schema::notes::{Note, RuleOutcome};
use crate::schema::plan::{Plan, sample};
use crate::schema::survey::Survey;
use crate::store::catalog::RootTables;

/// `--tidy` may choose a rule for each of thousands of columns, and reviewing one takes a search of the schema.
const MOST_TIDY_RULES_REVIEWED: usize = 100;

#[derive(Clone, Copy, Default)]
pub struct RelayoutOptions {
    pub allows_removal: bool,
    /// Choose the kinds of the columns of CSV files afresh.
    pub retypes: bool,
}

struct Relayout<'a, 't, T> {
    target: &'a mut Target<'t, T>,
    spool: DocumentSpool<'t>,
    /// The documents whose content changes.
    changed: BTreeSet<IncomingId>,
}

/// `plan` has the new rules, and whatever is to stay of the old schema and map choices. No row may be damaged.
pub fn relayout(
    target: &mut Target<impl RootTables>,
    plan: Plan,
    options: RelayoutOptions,
) -> Result<Survey> {
    let db = target.db;
    let old_rules = target.root.rules.clone();
    guard_deletions(db, &target.root, &plan.rules, options.allows_removal)?;
    let mut work = Relayout {
        spool: DocumentSpool::new(db, target.threads)?,
        target,
        changed: BTreeSet::new(),
    };
    let plan = work.take_out(plan, options.retypes)?.for_stored(&old_rules);
    let surveyed = work.spool.survey(&plan)?;
    for &arrival in &surveyed.reshaped {
        work.end_version(arrival)?;
    }
    let outcome = match renumber(&surveyed.incoming, &work.spool.origins, plan.is_keyed()) {
        Ok(outcome) => outcome,
        Err((arrival, error)) => return Err(work.spool.explain(arrival, error)?),
    };
    if plan.is_keyed() && !options.allows_removal && plan.rules.newest.is_none() {
        work.refuse_namesakes(&surveyed.incoming, &outcome, &plan)?;
    }
    let has_lost_any = work.merge_equals(&outcome, &plan)?;

    work.target.tables.clear(&mut work.target.root)?;
    let limits = db.limits()?;
    let stays = |arrival: IncomingId| matches!(outcome[arrival], Renumbered::Stays(_));
    let inference = work.spool.feed().infer(
        &plan,
        (!has_lost_any).then_some(&surveyed.survey),
        &surveyed.incoming,
        &stays,
        &limits,
    )?;

    let mut new_rules = added_rules(&old_rules, &plan.rules);
    if !work.changed.is_empty()
        || old_rules.key != plan.rules.key
        || new_rules.iter().any(|(_, action)| action.reshapes())
    {
        db.forget_fingerprints(work.target.root.id.documents())?;
        for (arrival, origin) in work.spool.origins.iter_enumerated() {
            let natural = surveyed
                .incoming
                .identity(arrival)
                .filter(|_| !plan.is_keyed())
                .and_then(|identity| identity.natural());
            db.set_natural(origin.document, natural)?;
        }
    }
    work.put_back(&inference, &surveyed.incoming, &outcome)?;
    let outcome = RuleOutcome {
        effects: &surveyed.survey.effects,
        typed_unseen: &inference.typed_unseen,
        schema: &inference.plan.schema,
    };
    if plan.rules.marks.tidied && !old_rules.marks.tidied {
        new_rules.truncate(MOST_TIDY_RULES_REVIEWED);
    }
    if options.retypes {
        target.notes.extend(outcome.notes(&new_rules));
    }
    Ok(surveyed.survey)
}

impl<T: RootTables> Relayout<'_, '_, T> {
    fn take_out(&mut self, plan: Plan, retypes: bool) -> Result<Plan> {
        let Target {
            db, root, tables, ..
        } = &mut *self.target;
        let mut table_sources: HashSet<SourceId> = HashSet::default();
        if retypes {
            table_sources.extend(
                db.sources_holding(root.id)?
                    .iter()
                    .filter(|source| source.is_table)
                    .map(|source| source.id),
            );
        }
        let mut retyper = ColumnRetyper::new(&root.column_kinds, &plan.rules);
        db.monitor().begin(
            "collecting",
            tables
                .schema()
                .tables
                .first()
                .map(|table| table.row_count as u64),
        );
        tables.take_out(root, &mut |entry, reader| {
            if table_sources.contains(&entry.source)
                && let Some(tree) = reader.parsed()
            {
                retyper.observe(tree);
            }
            self.spool.push(&entry, &reader.text)
        })?;
        self.spool.flush()?;
        if table_sources.is_empty() {
            return Ok(plan);
        }
        let kinds = retyper.finish();
        let plan = plan.with_column_kinds(kinds);
        let old_kinds = root.column_kinds.clone();
        let mut tree = Tree::default();
        for arrival in self
            .spool
            .origins
            .indices()
            .filter(|_| plan.column_kinds != old_kinds)
        {
            if table_sources.contains(&self.spool.origins[arrival].source)
                && tree.parse(&self.spool.text(arrival)?).is_ok()
                && let Some(text) = plan.column_kinds.retype(&old_kinds, &tree)
            {
                self.end_version(arrival)?;
                self.spool.replace(arrival, &text)?;
            }
        }
        Ok(plan)
    }

    /// Notes that a document will not be what it was, and keeps that in the history.
    fn end_version(&mut self, arrival: IncomingId) -> Result<()> {
        let Target { root, tables, .. } = &mut *self.target;
        if self.changed.insert(arrival) && root.rules.history {
            tables.end_version(
                root,
                self.spool.origins[arrival].document,
                &self.spool.text(arrival)?,
            )?;
        }
        Ok(())
    }

    /// Removes the documents that give way to others, and returns whether there are any.
    fn merge_equals(
        &mut self,
        outcome: &IndexVec<IncomingId, Renumbered>,
        plan: &Plan,
    ) -> Result<bool> {
        let db = self.target.db;
        let mut count = 0;
        let mut first = None;
        for (arrival, renumbered) in outcome.iter_enumerated() {
            let Renumbered::GivesWayTo(winner) = *renumbered else {
                continue;
            };
            self.end_version(arrival)?;
            self.changed.remove(&arrival);
            let document = self.spool.origins[arrival].document;
            db.transfer_holdings(document, self.spool.origins[winner].document)?;
            self.target.tables.abandon(document)?;
            first.get_or_insert(arrival);
            count += 1;
        }
        match first {
            Some(first) if plan.is_keyed() => {
                self.target.counts.superseded += count;
                self.target.notes.push(Note::SupersededByKey {
                    count,
                    first: sample(&plan.rules, &self.spool.text(first)?),
                });
            }
            _ => self.target.counts.removed += count,
        }
        Ok(count > 0)
    }

    /// Asks if a key would merge two documents that one source has held side by side.
    fn refuse_namesakes(
        &self,
        incoming: &Incoming,
        outcome: &IndexVec<IncomingId, Renumbered>,
        plan: &Plan,
    ) -> Result<()> {
        let mut losers: BTreeMap<IncomingId, Vec<IncomingId>> = BTreeMap::new();
        for (arrival, renumbered) in outcome.iter_enumerated() {
            if let Renumbered::GivesWayTo(winner) = *renumbered {
                losers.entry(winner).or_default().push(arrival);
            }
        }
        let lost = losers.values().map(Vec::len).sum::<usize>() as u64;
        for (winner, losers) in losers {
            let mut held = Vec::new();
            for arrival in losers.into_iter().chain([winner]) {
                let whereabouts = self.whereabouts(arrival)?;
                held.extend(whereabouts.into_iter().map(|at| (arrival, at)));
            }
            if let Some(mut pair) = side_by_side(incoming, &self.spool.origins, held) {
                pair.sort_by_key(|&(arrival, _)| arrival == winner);
                let mut error = self.key_repeats(pair, plan)?;
                if plan.rules.key != self.target.root.rules.key {
                    let effect = "they are different things: do without this key";
                    error = error.with_choice(Choice::without("--key", effect));
                }
                return Err(error.losing("--allow-removal", "removes", lost));
            }
        }
        Ok(())
    }

    /// A Parquet snapshot keeps no holdings, so there the ledger says it.
    fn whereabouts(&self, arrival: IncomingId) -> Result<Vec<Whereabouts>> {
        let document = self.spool.origins[arrival].document;
        let mut whereabouts = self.target.db.whereabouts(document)?;
        if whereabouts.is_empty() {
            let entry = self.target.db.entry(document)?;
            whereabouts.push(Whereabouts {
                source: entry.source,
                line: entry.line,
                left_in: None,
            });
        }
        Ok(whereabouts)
    }

    fn key_repeats(&self, pair: [(IncomingId, Whereabouts); 2], plan: &Plan) -> Result<Error> {
        let [(loser, at), (_, other)] = pair;
        let text = self.spool.text(loser)?;
        let source = self.target.db.source_label(at.source)?;
        let key = plan
            .rules
            .key
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" and ");
        Ok(Error::from(Question::KeyRepeats { key })
            .at(&source, at.line, None)
            .hint(format!("it would drop {}", sample(&plan.rules, &text)))
            .hint(format!("the other is at {source}:{}", other.line))
            .hint("if another field tells them apart, repeat --key for it"))
    }

    fn put_back(
        &mut self,
        inference: &Inference,
        incoming: &Incoming,
        outcome: &IndexVec<IncomingId, Renumbered>,
    ) -> Result<()> {
        let target = &mut *self.target;
        target.adopt(inference)?;
        target.counts.updated += self.changed.len() as u64;
        for &arrival in &self.changed {
            self.spool.origins[arrival].changed_load = target.load;
        }
        let repeat_of = |arrival: IncomingId| match outcome[arrival] {
            Renumbered::Stays(repeat) => Some(repeat),
            Renumbered::GivesWayTo(_) => None,
        };
        let fates = self.spool.fates(repeat_of, Action::Add);
        self.spool
            .with_documents(&inference.plan, incoming, &fates, |feed, to_write| {
                target.tables.put_back(&target.root, feed, to_write)
            })
    }
}
