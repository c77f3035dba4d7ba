//! `--lineage`: which load, time and source each root row is to name.
//!
//! The ledger and the log give the load and its time. A stored row gives its source, since a file that has moved has
//! only its new name in the catalog.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::base::error::Result;
use crate::reconcile::{DocumentId, Fate, Incoming, IncomingId, SourceId};
use crate::rows::destructurer::LineageStamp;
use crate::schema::plan::{ColumnRole, Plan, Schema};
use crate::store::catalog::{
    Catalog, DocumentReader, DocumentSpool, Documents, RootCommit, RootId,
};

/// Reads the sources that stored rows name, and keeps each name once.
#[derive(Default)]
pub struct NamedSources(HashSet<Arc<str>>);

impl NamedSources {
    /// Of the document that was read last.
    pub fn read(&mut self, reader: &DocumentReader, schema: &Schema) -> Option<Arc<str>> {
        let (table, row) = reader.assembler.trail.first()?;
        let name = row.text(schema.tables[*table].column(&ColumnRole::Source));
        let name = str::from_utf8(name).ok().filter(|name| !name.is_empty())?;
        if !self.0.contains(name) {
            self.0.insert(name.into());
        }
        self.0.get(name).cloned()
    }
}

type StampKey = (i64, SourceId, Option<Arc<str>>);

/// Makes the stamps of stored versions, each distinct one once.
struct Stamper<'a> {
    db: &'a Catalog<'a>,
    times: HashMap<i64, Timestamp>,
    made: HashMap<StampKey, Arc<LineageStamp>>,
}

impl<'a> Stamper<'a> {
    fn new(db: &'a Catalog<'a>) -> Result<Self> {
        let past = db.store.past_loads()?.into_iter();
        let past = past.filter_map(|record| Some((record.load, record.at.parse().ok()?)));
        Ok(Self {
            db,
            times: past.chain([(db.state.last_load + 1, db.began)]).collect(),
            made: HashMap::default(),
        })
    }

    fn stamp(&mut self, load: i64, source: SourceId, named: Option<Arc<str>>) -> Arc<LineageStamp> {
        let new = |(.., named): &(i64, SourceId, Option<Arc<str>>)| {
            let listed = || self.db.source(source)?.name.as_deref();
            let at = self.times.get(&load).copied();
            Arc::new(LineageStamp::new(
                load,
                at,
                named.as_deref().or_else(listed),
            ))
        };
        let made = self.made.entry((load, source, named));
        Arc::clone(made.or_insert_with_key(new))
    }
}

/// For stored documents that are written again. Call it once their origins are final.
pub fn stamp_stored(
    db: &Catalog,
    plan: &Plan,
    spool: &DocumentSpool,
    incoming: &mut Incoming,
) -> Result<()> {
    if !plan.rules.lineage {
        return Ok(());
    }
    let mut stamper = Stamper::new(db)?;
    for (arrival, origin) in spool.origins.iter_enumerated() {
        let named = spool.named_sources.get(arrival).cloned().flatten();
        let stamp = stamper.stamp(origin.changed_load, origin.source, named);
        incoming.stamps.push(stamp);
    }
    Ok(())
}

/// For the documents of a load. One that is only mended keeps its stamp.
pub fn stamp_inputs(db: &Catalog, commit: &mut RootCommit) -> Result<()> {
    let mended = kept_stamps(db, commit, Fate::is_update)?;
    let Some(inputs) = commit.inputs.as_mut().filter(|_| commit.root.rules.lineage) else {
        return Ok(());
    };
    inputs.incoming.stamp_sources(|source| {
        let name = inputs.records.get(source.index());
        let name = name.and_then(|record| record.name.as_deref());
        LineageStamp::new(db.state.last_load + 1, Some(db.began), name)
    });
    mended.put_on(commit);
    Ok(())
}

/// The stamps of the incoming documents whose very version is stored.
#[derive(Default)]
pub struct KeptStamps {
    root: RootId,
    arrivals: usize,
    stamps: Vec<(IncomingId, Arc<LineageStamp>)>,
}

impl KeptStamps {
    /// Does nothing unless the commit brings the same documents to the same table.
    pub fn put_on(&self, commit: &mut RootCommit) {
        let Some(inputs) = &mut commit.inputs else {
            return;
        };
        if commit.root.id == self.root && inputs.incoming.stamps.len() == self.arrivals {
            for (arrival, kept) in &self.stamps {
                inputs.incoming.stamps[*arrival] = Arc::clone(kept);
            }
        }
    }
}

pub fn kept_stamps(
    db: &Catalog,
    commit: &RootCommit,
    is_wanted: fn(&Fate) -> bool,
) -> Result<KeptStamps> {
    let Some(inputs) = commit.inputs.as_ref().filter(|_| commit.root.rules.lineage) else {
        return Ok(KeptStamps::default());
    };
    let stored = &inputs.stored;
    let is_same_version = |&(arrival, fate): &(IncomingId, &Fate)| {
        let old = stored.position(fate.document);
        let old = old.map(|position| &stored.documents[position].identity);
        // One that has no identity is known by its text.
        let new = inputs.incoming.identity(arrival).or(old);
        let is_keyed = inputs.policy.is_keyed();
        old.zip(new)
            .is_some_and(|(old, new)| old.is_same_version(new, is_keyed))
    };
    let fates = inputs.changes.fates.iter_enumerated();
    let same = Vec::from_iter(
        fates
            .filter(|(_, fate)| is_wanted(fate))
            .filter(is_same_version),
    );
    let documents = same.iter().map(|(_, fate)| fate.document).collect();
    let stamps = stored_stamps(db, commit, documents)?;
    let kept =
        |(arrival, fate): (IncomingId, &Fate)| Some((arrival, stamps.get(&fate.document)?.clone()));
    Ok(KeptStamps {
        root: commit.root.id,
        arrivals: inputs.incoming.seen.len(),
        stamps: same.into_iter().filter_map(kept).collect(),
    })
}

fn stored_stamps(
    db: &Catalog,
    commit: &RootCommit,
    mut documents: Vec<DocumentId>,
) -> Result<HashMap<DocumentId, Arc<LineageStamp>>> {
    let mut stamps = HashMap::default();
    if documents.is_empty() {
        return Ok(stamps);
    }
    documents.sort_unstable();
    documents.dedup();
    let mut stamper = Stamper::new(db)?;
    let mut sources = NamedSources::default();
    let wanted = Documents::These(&documents);
    db.store.read(
        commit.root.id,
        &commit.schema,
        wanted,
        &mut |entry, reader| {
            reader.next(&entry)?;
            let named = sources.read(reader, &commit.schema);
            let stamp = stamper.stamp(entry.changed_load, entry.source, named);
            stamps.insert(entry.document, stamp);
            Ok(())
        },
    )?;
    Ok(stamps)
}
