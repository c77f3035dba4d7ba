//! Takes a root's documents out of their tables, and stores them again under other rules.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::target::Target;
use super::user_values::UserValues;
use crate::audit::audit;
use crate::destructure::Rows;
use crate::document::{Recency, Reshaper, canonical};
use crate::error::{Error, Question, Result};
use crate::json::{ROOT, Tree};
use crate::pipeline::{Lane, Stash, Ticket};
use crate::rules::Rules;
use crate::store::{DocumentNumber, Ending, Entry, Keepsakes, Tables, Version};
use crate::words::excerpt;

/// A root's documents while they are out of the tables.
struct Taken<'k> {
    stash: Stash,
    documents: Vec<(DocumentNumber, Ticket)>,
    user_values: UserValues<'k>,
    /// The documents whose content the new rules change.
    reshaped: HashSet<DocumentNumber>,
}

/// A stored document's claim to a key.
struct Claim {
    document: DocumentNumber,
    recency: Option<Recency>,
    load: i64,
}

impl Claim {
    /// The newest wins, or else the one that was loaded last.
    fn beats(&self, earlier: &Claim) -> Result<bool> {
        let by_recency = match (&self.recency, &earlier.recency) {
            (Some(ours), Some(theirs)) => ours.compare(theirs)?,
            (ours, theirs) => ours.is_some().cmp(&theirs.is_some()),
        };
        Ok(by_recency.then(self.load.cmp(&earlier.load)).is_ge())
    }
}

impl Target<'_> {
    pub fn relayout(&mut self, rules: Rules) -> Result<()> {
        self.refuse_damage()?;
        self.is_laid_out_again = true;
        let reshaper = Reshaper::after(&self.root.rules, &rules);
        let keepsakes = Keepsakes::collect(self.store, &self.tables.schema)?;
        let mut taken = self.take_out(&reshaper, &keepsakes)?;
        self.ledger.forget_ids()?;
        keepsakes.drop_tables(&mut self.root)?;
        self.root.rules = rules;
        self.tables = Tables::open(self.store, &self.root)?;
        // Stored documents need not have the `newest` field.
        let lane = Arc::new(Lane {
            reshaper,
            ..Lane::new(&self.root.name, &Rules { newest: None, ..self.root.rules.clone() })
        });
        lane.set_maps(self.root.maps.for_rebuild());
        if lane.plan.is_keyed() {
            self.drop_superseded(&lane, &mut taken)?;
        }
        self.put_back(&lane, &mut taken)?;
        self.root.maps = Arc::unwrap_or_clone(lane.maps());
        self.ledger.finish()?;
        self.ledger.restore_natural_ids()?;
        if taken.documents.is_empty() {
            self.keepsakes = Some(keepsakes);
        } else {
            self.tables.finish()?;
            keepsakes.restore(&self.tables.schema)?;
            self.tables = Tables::open(self.store, &self.root)?;
        }
        self.renew_lane()
    }

    /// New ids would make an edit look like the original.
    fn refuse_damage(&mut self) -> Result<()> {
        self.tables.settle()?;
        let Some(finding) = audit(self.store, &self.root, &self.tables.schema)?.verdict.findings.into_iter().next()
        else {
            return Ok(());
        };
        Err(Error::database(format!(
            "rows of {} are missing or edited; in {}, {}",
            self.root.name, finding.place, finding.problem
        ))
        .hint("`denest verify` names them all, and a `load --repair` under the present rules mends them"))
    }

    fn take_out<'k>(&mut self, reshaper: &Reshaper, keepsakes: &'k Keepsakes) -> Result<Taken<'k>> {
        let (mut assembler, mut text, mut tree) = (self.assembler()?, Vec::new(), Tree::default());
        let schema = &self.tables.schema;
        let mut taken = Taken {
            stash: Stash::default(),
            documents: Vec::new(),
            user_values: UserValues::new(keepsakes, schema),
            reshaped: HashSet::default(),
        };
        self.store.monitor.begin("collecting", Some(schema.tables[0].row_count as u64));
        self.store.each_entry(self.root.id, |entry| {
            text.clear();
            assembler.next(&entry, &mut text)?;
            taken.documents.push((entry.document, taken.stash.put(&text, entry.seed.as_deref())?));
            taken.user_values.note_rows(entry.document, &assembler.trail);
            if reshaper.is_idle() || tree.parse(&text).is_err() {
                return Ok(());
            }
            let before = canonical(&tree, ROOT);
            if reshaper.apply(&mut tree, &mut self.findings.effects.matched).is_ok() && canonical(&tree, ROOT) != before
            {
                taken.reshaped.insert(entry.document);
                if self.root.rules.history {
                    self.store.keep_version(&self.root, &entry, &text, self.load, Ending::Replaced)?;
                }
            }
            Ok(())
        })?;
        Ok(taken)
    }

    /// The ledger's entry and the number among the rows of a document that has been destructured again.
    fn stored(&mut self, document: DocumentNumber, number: Result<usize>) -> Result<(Entry, usize)> {
        let entry = self.ledger.entry(document)?.ok_or_else(|| Error::database("a document has left the ledger"))?;
        match number {
            Ok(number) => Ok((entry, number)),
            Err(error) => {
                let source = self.store.source_name(entry.source)?.unwrap_or("-".into());
                let origin =
                    format!("this is a stored document, {}, which load {} brought", entry.id, entry.changed_load);
                Err(error.at(&source, entry.line, None).hint(origin))
            }
        }
    }

    /// Keeps one of the documents that share a key.
    fn drop_superseded(&mut self, lane: &Arc<Lane>, taken: &mut Taken) -> Result<()> {
        let (mut winners, mut losers) = (HashMap::<Box<[u8]>, Claim>::default(), HashSet::default());
        let (documents, monitor) = (&taken.documents, &self.store.monitor);
        monitor.begin("finding keys", Some(documents.len() as u64));
        taken.stash.replay(lane, documents.iter().map(|&(_, ticket)| ticket), monitor, |batch, numbers| {
            for (position, number) in numbers {
                let (entry, number) = self.stored(documents[position].0, number)?;
                let recency = Recency::in_text(batch.rows.canonical_text(number), &self.root.rules);
                let (id, claim) =
                    (batch.rows.root_id(number), Claim { document: entry.document, recency, load: entry.changed_load });
                match winners.get_mut(id) {
                    None => _ = winners.insert(id.into(), claim),
                    Some(winner) if claim.beats(winner)? => {
                        _ = losers.insert(std::mem::replace(winner, claim).document)
                    }
                    Some(_) => _ = losers.insert(claim.document),
                }
            }
            Ok(())
        })?;
        let lost: Vec<_> = taken.documents.extract_if(.., |(document, _)| losers.contains(document)).collect();
        taken.stash.replay(lane, lost.iter().map(|&(_, ticket)| ticket), monitor, |batch, numbers| {
            for (position, number) in numbers {
                let (entry, number) = self.stored(lost[position].0, number)?;
                let text = batch.rows.canonical_text(number);
                if self.root.rules.history && !taken.reshaped.contains(&entry.document) {
                    self.store.keep_version(&self.root, &entry, text, self.load, Ending::Replaced)?;
                }
                self.refuse_namesakes(&entry, winners[batch.rows.root_id(number)].document, text)?;
                self.findings.rekeyed_away.add(|| excerpt(text));
                self.counts.superseded += 1;
                self.merge(&entry, winners[batch.rows.root_id(number)].document, &taken.user_values)?;
            }
            Ok(())
        })
    }

    /// Two documents that one source holds side by side are no versions of each other, unless the user says so.
    fn refuse_namesakes(&mut self, loser: &Entry, winner: DocumentNumber, text: &[u8]) -> Result<()> {
        if self.allows_removal || self.root.rules.newest.is_some() {
            return Ok(());
        }
        let Some((source, lines)) = self.store.held_side_by_side(loser.document, winner)? else { return Ok(()) };
        let key = self.root.rules.key.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        Err(Error::from(Question::KeyRepeats { key })
            .at(&source, lines[0], None)
            .hint(format!("it would drop {}", excerpt(text)))
            .hint(format!("in favour of {source}:{}", lines[1]))
            .hint("if they are different things, leave --key out, or repeat it for a field that tells them apart"))
    }

    fn merge(&mut self, entry: &Entry, into: DocumentNumber, user_values: &UserValues) -> Result<()> {
        user_values.abandon(entry.document)?;
        self.ledger.transfer(entry.document, into)?;
        self.ledger.remove(entry)
    }

    fn put_back(&mut self, lane: &Arc<Lane>, taken: &mut Taken) -> Result<()> {
        let Taken { stash, documents, user_values, reshaped } = taken;
        let (monitor, mut twins) = (&self.store.monitor, HashMap::default());
        monitor.begin("writing", Some(documents.len() as u64));
        stash.replay(lane, documents.iter().map(|&(_, ticket)| ticket), monitor, |batch, numbers| {
            let rows = &mut batch.rows;
            for (position, number) in numbers {
                let (entry, number) = self.stored(documents[position].0, number)?;
                if !lane.plan.is_keyed()
                    && let Some(equal) = self.number_twin(&entry, rows, number, &mut twins)?
                {
                    self.counts.removed += 1;
                    self.merge(&entry, equal, user_values)?;
                    continue;
                }
                let is_reshaped = reshaped.contains(&entry.document);
                self.counts.updated += u64::from(is_reshaped);
                let load = if is_reshaped { self.load } else { entry.changed_load };
                let version =
                    Version { rows, number, seed: entry.seed.as_deref(), source: entry.source, line: entry.line, load };
                let row_count = self.tables.add(rows, version.root())?;
                self.ledger.relabel(entry.document, version, row_count)?;
                user_values.follow(entry.document, version, &self.tables.schema)?;
            }
            self.tables.flush(rows)
        })
    }

    /// Gives a document its repeat. `exclude` can make documents equal: they are twins if one source
    /// brought them, and else one document, which is then returned. `last_repeats` is by source and content.
    fn number_twin(
        &mut self,
        entry: &Entry,
        rows: &mut Rows,
        number: usize,
        last_repeats: &mut HashMap<(i64, Box<[u8]>), u64>,
    ) -> Result<Option<DocumentNumber>> {
        let content = (entry.source, rows.root_id(number).into());
        let mut repeat = last_repeats.get(&content).map_or(entry.repeat, |last| entry.repeat.max(last + 1));
        loop {
            if repeat > 0 {
                rows.set_repeat(number, repeat);
            }
            let equal = self.ledger.find(rows.root_id(number))?;
            if equal.as_ref().is_some_and(|equal| equal.source == entry.source) {
                repeat += 1;
                continue;
            }
            if equal.is_some() || repeat > entry.repeat {
                last_repeats.insert(content, repeat);
            }
            return Ok(equal.map(|equal| equal.document));
        }
    }
}
