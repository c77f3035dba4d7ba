//! Where the versions came from that an older release has put in the history, with no word of that.

use foldhash::HashMap;

use crate::base::error::{Error, Result};
use crate::commands::load::target::Target;
use crate::reconcile::{Holding, Membership};
use crate::store::catalog::{Entry, SourceRecord};

/// For each load, those of a root's sources that it has read.
pub struct OriginGuesser<'a>(HashMap<i64, Vec<&'a SourceRecord>>);

impl<'a> OriginGuesser<'a> {
    pub fn new(target: &Target<'a>) -> Result<Self> {
        let db = target.stored.db;
        let all = Vec::from_iter(db.sources_of(target.root.id));
        let named = all.iter().map(|&own| (db.source_label(own.id), own));
        let named = HashMap::from_iter(named);
        let mut read_in = HashMap::default();
        for load in db.store.past_loads()? {
            let read = load
                .sources
                .iter()
                .filter_map(|name| named.get(name.as_str()));
            let mut read = Vec::from_iter(read.copied());
            // A rebuild reads none, and a file may have moved since.
            if read.is_empty() {
                read.clone_from(&all);
            }
            read_in.insert(load.load, read);
        }
        Ok(Self(read_in))
    }

    /// Gives the entry a source of the load that stored it, and returns that source's holding. Where there are
    /// several, the holding is out of reach of `--sync`, since a guess must not remove anything.
    pub fn complete(&self, entry: &mut Entry) -> Result<Membership> {
        let candidates = self
            .0
            .get(&entry.changed_load)
            .map_or(&[][..], Vec::as_slice);
        let agrees = |first: &&&SourceRecord| candidates.iter().all(|own| own.seed == first.seed);
        let Some(source) = candidates.first().filter(agrees) else {
            let message = format!(
                "an older release has kept the document {} without its seed, so it cannot get its id back",
                entry.id
            );
            return Err(
                Error::database(message).hint("`denest export --as-of` still gives the documents")
            );
        };
        entry.source = source.id;
        entry.seed.clone_from(&source.seed);
        Ok(Membership {
            source: source.id,
            line: entry.line,
            holding: Holding {
                document: entry.document,
                is_kept: candidates.len() > 1,
                ..Holding::default()
            },
        })
    }
}
