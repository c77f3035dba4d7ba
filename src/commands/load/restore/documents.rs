//! Which documents a restore removes, writes again and brings back.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use index_vec::IndexVec;

use super::layout::RestoredLayout;
use super::origins::OriginGuesser;
use crate::base::error::{Error, Result};
use crate::commands::load::lineage::{NamedSources, stamp_stored};
use crate::commands::load::preview::{PendingChanges, preview_changes};
use crate::commands::load::report::Report;
use crate::commands::load::target::Target;
use crate::passes::{BadDocument, SurveyOptions};
use crate::reconcile::{
    Action, Declared, DocumentId, DocumentSet, Evidence, Fate, Incoming, IncomingId, Membership,
    Mode, Origin, Removals, SourceId, renumber, warrant,
};
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::Plan;
use crate::schema::survey::Identity;
use crate::store::catalog::{
    CommitStep, DocumentSpool, Documents, Entry, Past, PastVersion, StoredRewrite,
};

const EVIDENCE: Evidence = Evidence::Declared(Declared::Restore);
const STILL_EXPORTS: &str = "`denest export --as-of` still gives the documents";

/// How the stored documents differ from the earlier ones.
pub struct ChangedDocuments {
    /// The earlier versions that are not the stored ones, and their texts.
    earlier: IndexVec<IncomingId, Entry>,
    texts: DocumentSpool,
    /// The stored documents that were not there.
    later: Vec<DocumentId>,
    restored: RestoredDocuments,
}

/// What the sources' records need to know of the documents.
#[derive(Default)]
pub struct RestoredDocuments {
    /// Those that are there in the end.
    pub standing: DocumentSet,
    /// Of those that are written, the hashes of their natural ids.
    pub written: BTreeMap<DocumentId, Option<NaturalHash>>,
    /// For the versions whose sources have not been kept.
    pub guessed_holdings: Vec<Membership>,
}

/// The documents to write, as they are gathered.
struct Rewriting {
    spool: DocumentSpool,
    replaced: BTreeMap<IncomingId, ReplacedVersion>,
    added: u64,
}

/// A stored version that an earlier one takes the place of.
struct ReplacedVersion {
    identity: Identity,
    repeat: u32,
    changed_load: i64,
}

impl ChangedDocuments {
    pub fn find(target: &Target, past: &dyn Past) -> Result<Self> {
        let monitor = target.stored.db.monitor();
        let mut unchanged = DocumentSet::default();
        let mut later = Vec::new();
        let mut outcome = Ok(());
        monitor.begin("comparing", Some(target.stored.count()));
        target
            .stored
            .each_entry(Documents::All, |entry| match past.is_unchanged(&entry) {
                Ok(true) => _ = unchanged.insert(entry.document),
                Ok(false) => later.push(entry.document),
                Err(error) => outcome = Err(error),
            })?;
        outcome?;
        let mut earlier = IndexVec::new();
        let mut texts = DocumentSpool::new(monitor, target.threads)?;
        let mut restored = RestoredDocuments {
            standing: unchanged.clone(),
            ..RestoredDocuments::default()
        };
        let mut guesser = None;
        past.versions(&unchanged, &mut |version, text| {
            let PastVersion {
                mut entry,
                lacks_origin,
            } = version;
            if lacks_origin {
                let guesser = match &guesser {
                    Some(guesser) => guesser,
                    None => &*guesser.insert(OriginGuesser::new(target)?),
                };
                let held = guesser.complete(&mut entry)?;
                restored.guessed_holdings.push(held);
            }
            entry.changed_load = target.load();
            restored.standing.insert(entry.document);
            texts.push(&entry, entry.repeat, text)?;
            earlier.push(entry);
            Ok(())
        })?;
        texts.flush()?;
        later.retain(|&document| !restored.standing.contains(document));
        Ok(Self {
            earlier,
            texts,
            later,
            restored,
        })
    }

    /// Takes the steps that put the documents back.
    pub fn decide(
        mut self,
        target: &mut Target,
        layout: RestoredLayout,
        report: &mut Report,
    ) -> Result<RestoredDocuments> {
        let plan = &layout.plan;
        let Rewriting {
            mut spool,
            replaced,
            added,
        } = self.gather(target, layout.is_new)?;
        let refuse = |BadDocument { error, .. }| {
            Err(error
                .about(format!("an earlier document of {}", target.root.name))
                .hint(STILL_EXPORTS))
        };
        let surveyed = spool
            .feed()
            .survey(plan, &SurveyOptions::new(plan), refuse)?;
        let mut incoming = surveyed.incoming;
        let mut fates = number(&incoming, &spool, plan, &target.root.name)?;
        if report.dry_run {
            let pending = PendingChanges {
                plan,
                feed: spool.feed(),
                incoming: &incoming,
                fates: &as_changes(fates.clone(), &spool, &replaced)?,
                removed: &self.later,
            };
            preview_changes(target, pending, report)?;
        }
        let mut in_the_way = Vec::new();
        if !layout.is_new {
            in_the_way = update_in_place(&mut fates, &mut spool, &incoming, &replaced)?;
        }
        let standing = self.restored.standing.count() as u64;
        let counts = &mut target.summary.counts;
        counts.added = added;
        counts.updated = replaced.len() as u64;
        counts.unchanged = standing - counts.added - counts.updated;
        counts.removed = self.later.len() as u64;
        self.later.extend(in_the_way);
        self.later.sort_unstable();
        if !self.later.is_empty() {
            let removals = Removals::of(self.later, EVIDENCE, Mode::Merge);
            target.stored.take(CommitStep::Remove(removals))?;
        }

        let limits = target.own_limits(&target.stored.db.store.limits()?);
        let survey = Some(&surveyed.survey);
        let inference = spool
            .feed()
            .infer(plan, survey, &incoming, &|_| true, &limits)?;
        target.adopt(&inference);
        stamp_stored(target.stored.db, plan, &spool, &mut incoming)?;
        let rewrite = StoredRewrite {
            spool,
            inference,
            incoming,
            fates,
            removed: Removals::default(),
            heirs: BTreeMap::new(),
            outdates_holdings: layout.is_new,
        };
        let origins = rewrite.spool.origins.iter_enumerated();
        let naturals = origins.map(|(arrival, origin)| (origin.document, rewrite.natural(arrival)));
        self.restored.written = naturals.collect();
        if layout.is_new {
            target.stored.take(CommitStep::LayOut(Rc::new(rewrite)))?;
        } else if !rewrite.fates.is_empty() {
            target.stored.take(CommitStep::Rewrite(Box::new(rewrite)))?;
        }
        Ok(self.restored)
    }

    /// Sets the earlier versions aside that differ from the stored ones, and `with_rest` all that stay too.
    fn gather(&self, target: &Target, with_rest: bool) -> Result<Rewriting> {
        let stored = &target.stored;
        let monitor = stored.db.monitor();
        let mut all = Rewriting {
            spool: DocumentSpool::new(monitor, target.threads)?,
            replaced: BTreeMap::new(),
            added: 0,
        };
        let changed = Vec::from_iter(self.earlier.iter().map(|entry| entry.document));
        let wanted = if with_rest {
            Documents::All
        } else {
            Documents::These(&changed)
        };
        let mut earlier = self.earlier.iter_enumerated().peekable();
        let mut sources = NamedSources::default();
        monitor.begin("collecting", None);
        stored.read(wanted, &mut |now, reader| {
            while let Some((at, then)) = earlier.next_if(|(_, then)| then.document < now.document) {
                all.bring_back(then, &self.texts.text(at)?)?;
            }
            if !self.restored.standing.contains(now.document) {
                return Ok(());
            }
            reader.next(&now)?;
            let named = sources.read(reader, &stored.schema);
            let Some((at, then)) = earlier.next_if(|(_, then)| then.document == now.document)
            else {
                return all.keep(&now, now.repeat, named, &reader.text);
            };
            let text = self.texts.text(at)?;
            let is_same = text == reader.text && then.seed == now.seed && !now.is_damaged;
            if is_same && with_rest {
                return all.keep(&now, then.repeat, named, &text);
            }
            if is_same && then.repeat == now.repeat {
                return Ok(());
            }
            let arrival = all.spool.origins.next_idx();
            let replaced = ReplacedVersion {
                identity: now.identity(),
                repeat: now.repeat,
                changed_load: now.changed_load,
            };
            all.replaced.insert(arrival, replaced);
            all.spool
                .root_rows
                .extend(now.root_row.map(|row| (now.document, row)));
            all.spool.push(then, then.repeat, &reader.text)?;
            all.spool.replace(arrival, &text)
        })?;
        for (at, then) in earlier {
            all.bring_back(then, &self.texts.text(at)?)?;
        }
        all.spool.flush()?;
        Ok(all)
    }
}

impl Rewriting {
    /// `named` is the source that its row names under `--lineage`.
    fn keep(
        &mut self,
        entry: &Entry,
        repeat: u32,
        named: Option<Arc<str>>,
        text: &[u8],
    ) -> Result<()> {
        let named_sources = &mut self.spool.named_sources;
        named_sources.resize(self.spool.origins.len(), None);
        named_sources.push(named);
        self.spool.push(entry, repeat, text)
    }

    fn bring_back(&mut self, entry: &Entry, text: &[u8]) -> Result<()> {
        self.added += 1;
        let root_row = entry.root_row.unwrap_or_default();
        self.spool.root_rows.insert(entry.document, root_row);
        self.spool.push(entry, entry.repeat, text)
    }
}

/// Each document is added. Those that a purge has made equal all stay, whatever their sources.
fn number(
    incoming: &Incoming,
    spool: &DocumentSpool,
    plan: &Plan,
    table: &str,
) -> Result<IndexVec<IncomingId, Fate>> {
    let source = SourceId::default();
    let origins = spool
        .origins
        .iter()
        .map(|&origin| Origin { source, ..origin });
    match renumber(incoming, &origins.collect(), plan.is_keyed()) {
        Ok(renumbering) if renumbering.losers.is_empty() => Ok(renumbering.fates),
        _ => {
            let message = format!(
                "{table} has been given a key since, which some of the earlier documents share"
            );
            Err(Error::database(message).hint(STILL_EXPORTS))
        }
    }
}

fn update() -> Result<Action> {
    let action = warrant(EVIDENCE, Mode::Merge).map(Action::Update);
    action.ok_or_else(|| Error::internal("a restore may replace any document"))
}

/// What becomes of the documents themselves, whichever of them are written.
fn as_changes(
    mut fates: IndexVec<IncomingId, Fate>,
    spool: &DocumentSpool,
    replaced: &BTreeMap<IncomingId, ReplacedVersion>,
) -> Result<IndexVec<IncomingId, Fate>> {
    for (arrival, fate) in fates.iter_mut_enumerated() {
        if replaced.contains_key(&arrival) {
            fate.action = update()?;
        } else if !spool.root_rows.contains_key(&fate.document) {
            fate.action = Action::Nothing;
        }
    }
    Ok(fates)
}

/// Makes updates of the documents that are stored. Returns those that have to be removed first and then added, since
/// another is to get the id that they have.
fn update_in_place(
    fates: &mut IndexVec<IncomingId, Fate>,
    spool: &mut DocumentSpool,
    incoming: &Incoming,
    replaced: &BTreeMap<IncomingId, ReplacedVersion>,
) -> Result<Vec<DocumentId>> {
    let mut takers = HashMap::default();
    for (arrival, fate) in fates.iter_enumerated() {
        takers.extend(
            incoming
                .identity(arrival)
                .map(|own| ((own.id, fate.repeat), arrival)),
        );
    }
    let mut in_the_way = Vec::new();
    for (&arrival, stored) in replaced {
        let taker = takers.get(&(stored.identity.id, stored.repeat));
        if taker.is_some_and(|&taker| taker != arrival) {
            in_the_way.push(fates[arrival].document);
            continue;
        }
        fates[arrival].action = update()?;
        // The same content, mended or with its keys in another order, is no new version.
        if taker.is_some() && incoming.identity(arrival) == Some(&stored.identity) {
            spool.origins[arrival].changed_load = stored.changed_load;
        }
    }
    Ok(in_the_way)
}
