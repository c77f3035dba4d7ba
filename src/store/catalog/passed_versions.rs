//! The versions that one file of a load brings and another replaces. They never get rows, but a history keeps them.

use foldhash::{HashMap, HashSet};

use super::commit::InputChanges;
use crate::base::error::Result;
use crate::json::{ROOT, Tree};
use crate::reconcile::{DocumentId, IncomingId, SourceIndex};
use crate::schema::plan::Preparer;
use crate::schema::survey::Identity;

pub struct PassedVersion<'a> {
    pub document: DocumentId,
    /// As the rules leave it.
    pub tree: &'a Tree,
    /// Its file has had the document before, so the history may have this version.
    pub may_be_kept: bool,
}

impl PassedVersion<'_> {
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        self.tree.write_compact(ROOT, &mut text);
        text
    }
}

impl InputChanges<'_> {
    /// Visits them in the order of their files. They are those that loading the files one by one would have stored.
    pub fn each_passed_version(
        &self,
        visit: &mut dyn FnMut(PassedVersion) -> Result<()>,
    ) -> Result<()> {
        let incoming = &self.incoming;
        if !self.policy.is_keyed()
            || self.changes.counts.superseded == 0
            || incoming.sources.len() < 2
        {
            return Ok(());
        }
        let passed = self.passed_arrivals();
        let mut preparer = Preparer::new(&self.sources.plan);
        let feed = self.sources.feed();
        let is_wanted = |arrival| passed.contains(&arrival).then_some(0);
        for source in incoming.sources.indices() {
            if !incoming
                .good(source)
                .any(|arrival| passed.contains(&arrival))
            {
                continue;
            }
            feed.read_again(incoming, source, &is_wanted, &mut |text, wanted| {
                preparer.prepare(text)?;
                let document = self.changes.fates[wanted.arrival].document;
                visit(PassedVersion {
                    document,
                    tree: &preparer.tree,
                    may_be_kept: self.was_held(source, document),
                })
            })?;
        }
        Ok(())
    }

    fn was_held(&self, source: SourceIndex, document: DocumentId) -> bool {
        self.stored.sources[source].position(document).is_some()
    }

    fn passed_arrivals(&self) -> HashSet<IncomingId> {
        let incoming = &self.incoming;
        let fates = &self.changes.fates;
        // Of each document, the last version in each file.
        let mut by_document: HashMap<DocumentId, Vec<(SourceIndex, IncomingId)>> =
            HashMap::default();
        for (source, arrival) in incoming.all_good() {
            let document = fates[arrival].document;
            if document == DocumentId::default() || incoming.is_deletion(arrival) {
                continue;
            }
            let versions = by_document.entry(document).or_default();
            versions.pop_if(|(other, earlier)| *other == source && !fates[*earlier].is_written());
            versions.push((source, arrival));
        }
        let is_same = |a: Option<&Identity>, b: Option<&Identity>| {
            a.zip(b).is_some_and(|(a, b)| a.is_same_version(b, true))
        };
        let mut passed = HashSet::default();
        for (document, mut versions) in by_document {
            let stored = self.stored.document(document).map(|own| &own.identity);
            // A text that was not parsed is the stored one.
            let version = |arrival| incoming.identity(arrival).or(stored);
            let mut arrivals = versions.iter().map(|&(_, arrival)| arrival);
            let written = arrivals.find(|&arrival| fates[arrival].is_written());
            let lasting = written.map_or(stored, version);
            while versions
                .pop_if(|last| is_same(version(last.1), lasting))
                .is_some()
            {}
            let mut before = stored;
            for (source, arrival) in versions {
                let is_news = written.is_some() || !self.was_held(source, document);
                let is_other = !is_same(version(arrival), before) && Some(arrival) != written;
                if is_news && is_other && incoming.identity(arrival).is_some() {
                    passed.insert(arrival);
                }
                before = version(arrival);
            }
        }
        passed
    }
}
