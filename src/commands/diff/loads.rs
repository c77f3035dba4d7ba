//! The diff of a destination between two loads.

use std::num::NonZeroUsize;

use super::outcome::{ComparedLoads, Diff};
use super::stored_side::StoredSide;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::words::counted;
use crate::diff::{NEW, OLD, PairedDocuments, Pairing};
use crate::store::catalog::{AsOf, Catalog, LoadRecord, Root, Store};
use crate::store::sqlite::{Connection, begin_reading};

/// Which loads to compare. Later versions add fields, so end a literal with `..DiffOptions::default()`.
///
/// With neither `from` nor `to`, the diff is that of the latest load that changed anything.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct DiffOptions {
    /// One root table; by default all of them.
    pub table: Option<String>,
    /// The load that left the old documents; 0 stands for none. By default it is the one before `to`.
    pub from: Option<AsOf>,
    /// The load that left the new documents; by default the last.
    pub to: Option<AsOf>,
    /// All cores by default. The result does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// For watching and cancelling from another thread.
    pub monitor: Monitor,
}

/// What changed between two loads. The tables must keep a history.
///
/// ```
/// use denest::{DiffFormat, DiffOptions, Input, LoadOptions, Rules, rusqlite::Connection};
/// use serde_json::json;
///
/// let connection = Connection::open_in_memory()?;
/// let rules = Rules { key: vec!["sku".parse()?], history: true, ..Rules::default() };
/// let options = LoadOptions { table: Some("stock".into()), rules, ..LoadOptions::default() };
/// for left in [7, 5] {
///     denest::load(&connection, [Input::values([json!({"sku": "INK", "left": left})])], &options)?;
/// }
///
/// let mut csv = Vec::new();
/// denest::diff(&connection, &DiffOptions::default())?.write(DiffFormat::Csv, &mut csv)?;
/// assert_eq!(csv, b"table,key,change,path,old,new\nstock,INK,changed,left,7,5\n");
/// # Ok::<(), denest::Error>(())
/// ```
pub fn diff(connection: &Connection, options: &DiffOptions) -> Result<Diff> {
    diff_history(&begin_reading(connection, &options.monitor)?, options)
}

/// For a store that keeps old versions under `--history`.
pub fn diff_history(store: &dyn Store, options: &DiffOptions) -> Result<Diff> {
    let db = Catalog::open(store)?;
    diff_loads(&db, &History(&db), options)
}

/// The old load and the new one.
pub type LoadPair = [i64; 2];

/// How a kind of destination gives its earlier documents.
pub trait EarlierStates {
    /// Fails if the root does not keep its documents of these loads.
    fn require(&self, root: &Root, loads: LoadPair) -> Result<()>;

    /// At least the documents that differ.
    fn sides(&self, root: &Root, loads: LoadPair) -> Result<[StoredSide; 2]>;
}

struct History<'a>(&'a Catalog<'a>);

impl EarlierStates for History<'_> {
    fn require(&self, root: &Root, loads: LoadPair) -> Result<()> {
        if root.history_since.is_none() {
            let error = root.lacks_history();
            return Err(error.hint("`denest diff OLD NEW` compares two files, and needs none"));
        }
        let is_known = |load| load == 0 || root.has_history_of(load);
        if !loads.into_iter().all(is_known) {
            return Err(root.lacks_history());
        }
        Ok(())
    }

    fn sides(&self, root: &Root, [from, to]: LoadPair) -> Result<[StoredSide; 2]> {
        let store = self.0.store;
        let documents = store.changed_between(root.id, from.min(to), from.max(to))?;
        let side = |load| StoredSide::read(self.0, root, &documents, load);
        Ok([side(from)?, side(to)?])
    }
}

pub fn diff_loads(db: &Catalog, past: &dyn EarlierStates, options: &DiffOptions) -> Result<Diff> {
    let comparison = LoadComparison {
        db,
        past,
        options,
        roots: db.select_roots(options.table.as_deref())?,
        log: db.store.past_loads()?,
    };
    let to = options.to.as_ref().map(|to| comparison.resolve(to));
    match (&options.from, to.transpose()?) {
        (None, None) => comparison.of_latest_change(),
        (None, Some(to)) => comparison.between(to.into_iter().map(around)),
        (Some(from), to) => {
            let none = || vec![0; comparison.roots.len()];
            let from = match from {
                AsOf::Load(0) => none(),
                // Before the first load there were no documents.
                AsOf::Time(_) => comparison.resolve(from).unwrap_or_else(|_| none()),
                _ => comparison.resolve(from)?,
            };
            let to = to.unwrap_or_else(|| vec![db.state.last_load; from.len()]);
            comparison.between(from.into_iter().zip(to).map(LoadPair::from))
        }
    }
}

/// Before a load and after it.
fn around(load: i64) -> LoadPair {
    [(load - 1).max(0), load]
}

struct LoadComparison<'a> {
    db: &'a Catalog<'a>,
    past: &'a dyn EarlierStates,
    options: &'a DiffOptions,
    roots: Vec<Root>,
    log: Vec<LoadRecord>,
}

impl LoadComparison<'_> {
    fn resolve(&self, load: &AsOf) -> Result<Vec<i64>> {
        load.resolve(&self.log, self.roots.iter().map(|root| root.name.as_str()))
    }

    /// The log's counts are of all tables, and of mended documents too, so only a diff can tell.
    fn of_latest_change(&self) -> Result<Diff> {
        for record in self.log.iter().rev() {
            if record.may_have_changed_documents() {
                let diff = self.of_load(record.load)?;
                if !diff.is_empty() || !diff.notes.is_empty() {
                    return Ok(diff);
                }
            }
        }
        self.of_load(self.db.state.last_load)
    }

    fn of_load(&self, load: i64) -> Result<Diff> {
        self.between(std::iter::repeat(around(load)))
    }

    /// Takes the loads for each root. One that no load between them went into is not compared, unless it was named.
    fn between(&self, loads: impl Iterator<Item = LoadPair>) -> Result<Diff> {
        let mut diff = Diff::new(self.options.threads, &self.options.monitor);
        let mut refusals = Vec::new();
        for (root, loads) in self.roots.iter().zip(loads) {
            let [from, to] = loads;
            let is_between = |load: i64| from.min(to) < load && load <= from.max(to);
            let touches =
                |record: &LoadRecord| is_between(record.load) && record.went_into(&root.name);
            if self.roots.len() > 1 && !self.log.iter().any(touches) {
                continue;
            }
            match self.past.require(root, loads) {
                Ok(()) => self.add_root(root, loads, &mut diff)?,
                Err(refusal) => refusals.push(refusal),
            }
        }
        for refusal in refusals {
            if diff.tables.is_empty() {
                return Err(refusal);
            }
            let remedy = "a load with --history keeps old versions from then on";
            diff.notes
                .push(format!("{refusal}, so it is left out; {remedy}"));
        }
        Ok(diff)
    }

    fn add_root(&self, root: &Root, loads: LoadPair, diff: &mut Diff) -> Result<()> {
        let table = &root.name;
        let mut sides = self.past.sides(root, loads)?;
        let damaged = &sides[OLD].damaged | &sides[NEW].damaged;
        if !damaged.is_empty() {
            let documents = counted(damaged.len() as u64, "document", "documents");
            diff.notes.push(format!(
                "{documents} of {table} left out as damaged or deleted; `denest verify` names the rows"
            ));
        }
        let candidates = sides.each_mut().map(|side| {
            let mut whole = std::mem::take(&mut side.candidates);
            whole.retain(|candidate| !damaged.contains(&candidate.position));
            whole
        });
        let schema = self.db.schema(root);
        let has_one_document = schema.tables.first().is_some_and(|own| own.row_count == 1);
        let has_one_each = has_one_document && candidates.iter().all(|side| side.len() == 1);
        let mut pairing = Pairing::new(candidates);
        pairing.pair_by(|_, candidate| Some(candidate.position));
        // A document that was removed and came back has another number.
        pairing.pair_by(|side, candidate| {
            let is_seeded = sides[side].seeded.contains(&candidate.position);
            candidate.name.filter(|_| !is_seeded)
        });
        if has_one_each {
            pairing.pair_only_documents();
        }
        diff.note_hidden_edits(table, &pairing, "a load with --key FIELD gives them a key");
        diff.add(PairedDocuments {
            table: table.clone(),
            key: root.rules.key.clone(),
            texts: sides.map(|side| side.texts),
            pairs: pairing.finish(),
        });
        let time_of = |load| {
            let record = self.log.iter().find(|record| record.load == load)?;
            Some(record.as_of.clone())
        };
        diff.loads.push(ComparedLoads {
            table: table.clone(),
            from_load: loads[OLD],
            from_time: time_of(loads[OLD]),
            to_load: loads[NEW],
            to_time: time_of(loads[NEW]),
        });
        Ok(())
    }
}
