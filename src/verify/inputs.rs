//! Checks that each document of some inputs is stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use crate::assemble::Assembler;
use crate::audit::Verdict;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Sources;
use crate::load::{LoadOptions, route};
use crate::pipeline::{Job, Lane, Pipeline, Twins, What, thread_count};
use crate::rules::SchemaMode;
use crate::store::{DocumentNumber, Ledger, Root, Store};
use crate::words::excerpt;

struct Checked<'s> {
    root: Root,
    lane: Arc<Lane>,
    ledger: Ledger<'s>,
    assembler: Assembler<'s>,
}

impl<'s> Checked<'s> {
    fn open(store: &'s Store<'s>, root: Root) -> Result<Self> {
        let schema = store.schema(&root)?;
        let lane = Arc::new(Lane::of(&root, (root.rules.schema == Some(SchemaMode::Ignore)).then_some(&schema)));
        Ok(Self {
            lane,
            ledger: Ledger::open(store, root.id)?,
            assembler: Assembler::new(store, root.id, &schema),
            root,
        })
    }
}

pub fn check(
    store: &Store,
    mut found: Sources,
    unsound: &HashSet<DocumentNumber>,
    options: &LoadOptions,
    verdict: &mut Verdict,
) -> Result<()> {
    let (mut checked, mut jobs, mut checked_of): (Vec<Checked>, Vec<Job>, Vec<usize>) = Default::default();
    let sole_root = Some(store.roots()?).filter(|roots| roots.len() == 1).and_then(|mut roots| roots.pop());
    let routing = LoadOptions { table: options.table.clone().or(sole_root.map(|root| root.name)), ..options.clone() };
    for (route, source) in route(store, &found, &routing)?.into_iter().zip(&mut found.sources) {
        let root = store
            .select_roots(Some(&route.root))
            .map_err(|error| error.hint("--table names the table that an input is checked against"))?
            .remove(0);
        let (_, seed) = route.recall(store, &root, source, options)?;
        let position = checked.iter().position(|checked| checked.root.id == root.id).unwrap_or(checked.len());
        if position == checked.len() {
            checked.push(Checked::open(store, root)?);
        }
        jobs.push(Job { label: source.label.clone(), lane: Arc::clone(&checked[position].lane), seed, known: None });
        checked_of.push(position);
    }
    // Of the versions of a key, the last must be the stored one.
    let mut other_versions: BTreeMap<DocumentNumber, (String, String)> = BTreeMap::new();
    let mut twins = Twins::default();
    Pipeline { jobs: &jobs, options: &options.read, threads: thread_count(options.threads), monitor: &options.monitor }
        .run(found.sources, |batch| {
            for item in std::mem::take(&mut batch.items) {
                let (checked, place) =
                    (&mut checked[checked_of[item.job]], || format!("{}:{}", jobs[item.job].label, item.line));
                let number = match &item.what {
                    What::Document(number) => *number,
                    What::Bad(error) if error.kind() == ErrorKind::Input && options.read.skip_bad => continue,
                    What::Bad(error) => return Err(Error::clone(error)),
                    What::Known(_) | What::End(_) => {
                        twins = Twins::default();
                        continue;
                    }
                };
                verdict.input_documents += 1;
                twins.number(&mut batch.rows, number);
                let (document, text) = (batch.rows.document(number), || excerpt(batch.text(&item)));
                match checked.ledger.find(batch.rows.id(document.root))? {
                    None => verdict.find(place(), format!("this document is not stored: {}", text())),
                    Some(entry) if unsound.contains(&entry.document) => {
                        verdict.find(place(), format!("this document is not stored whole: {}", text()))
                    }
                    Some(entry) if entry.digest.as_deref() == document.digest.as_ref().map(|digest| digest.bytes()) => {
                        drop(other_versions.remove(&entry.document))
                    }
                    Some(entry)
                        if checked.assembler.is_newer(&entry, &checked.root.rules, document.recency.as_ref())? => {}
                    Some(entry) => drop(other_versions.insert(entry.document, (place(), text()))),
                }
            }
            Ok(())
        })?;
    other_versions
        .into_values()
        .for_each(|(place, text)| verdict.find(place, format!("another version of this document is stored: {text}")));
    Ok(())
}
