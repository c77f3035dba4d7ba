//! The ways of reading that a file takes over from known ones.

use foldhash::HashMap;

use super::folders::FolderFacts;
use super::patterns::{Precedent, latest};
use crate::input::{Source, naming};
use crate::reconcile::records::{Root, SourceRecord, table_of};
use crate::rules::FilePattern;

/// What the files of a folder take over from the earlier ones.
pub struct FolderHeritage<'a> {
    latest: Vec<Precedent<'a>>,
    line_prefix: Option<&'a String>,
    by_name: HashMap<&'a str, &'a SourceRecord>,
}

impl<'a> FolderHeritage<'a> {
    /// `None` if that is nothing. `is_eligible` tells the known files that are in the table asked for.
    pub fn of(
        folder: &'a FolderFacts,
        earlier: &[&'a SourceRecord],
        is_eligible: impl Fn(&SourceRecord) -> bool,
    ) -> Option<Self> {
        let all = || earlier.iter().copied();
        let line_prefix = all().find_map(|known| known.dialect.line_prefix.as_ref());
        let latest = latest(all().filter(|known| is_eligible(known)));
        let named = folder.known.iter().map(|known| (known.file_name(), known));
        (!latest.is_empty() || line_prefix.is_some()).then(|| {
            let mut by_name: HashMap<_, _> = named.collect();
            by_name.retain(|_, known| is_eligible(known));
            Self {
                latest,
                line_prefix,
                by_name,
            }
        })
    }

    pub fn patterns(&self) -> Vec<FilePattern> {
        Vec::from_iter(self.latest.iter().map(|file| file.pattern.clone()))
    }

    /// Returns whether the file is to be read. Where the patterns `select`, a known file stays so, in its own way.
    pub fn pass_on(&self, source: &mut Source, name: &str, select: bool, roots: &[Root]) -> bool {
        let own = self.by_name.get(name);
        let dialect = &mut source.dialect;
        if source.needs_line_prefix && dialect.line_prefix.is_none() {
            let own_prefix = own.and_then(|own| own.dialect.line_prefix.as_ref());
            dialect.line_prefix = own_prefix.or(self.line_prefix).cloned();
        }
        if select && let Some(own) = own {
            dialect.from_path.clone_from(&own.dialect.from_path);
        }
        let pattern = dialect.from_path.as_ref();
        if let Some(file) = self
            .latest
            .iter()
            .find(|file| Some(file.pattern) == pattern)
        {
            source.followed_table = table_of(roots, file.known).map(str::to_owned);
        }
        !select || own.is_some() || pattern.is_some()
    }
}

/// A root table's latest answer about a row of totals holds for its files that have none. `tables` has one for each source.
pub fn inherit_totals(
    sources: &mut [Source],
    tables: &[&str],
    known: &[SourceRecord],
    roots: &[Root],
) {
    let answered = known.iter().filter(|known| known.dialect.totals.is_some());
    let mut earlier = Vec::from_iter(answered.filter(|known| known.name.is_some()));
    earlier.sort_by_key(|known| (known.last_load, known.file_name()));
    let answer_of = |known: &SourceRecord| {
        let table = table_of(roots, known)?.to_ascii_lowercase();
        Some((table, known.dialect.totals?))
    };
    let mut answers: HashMap<_, _> = earlier.into_iter().filter_map(answer_of).collect();
    for (source, table) in sources.iter().zip(tables) {
        if let Some(totals) = source.dialect.totals {
            answers.insert(table.to_ascii_lowercase(), totals);
        }
    }
    for (source, table) in sources.iter_mut().zip(tables) {
        if source.is_table() && source.dialect.totals.is_none() {
            source.dialect.totals = answers.get(&table.to_ascii_lowercase()).copied();
        }
    }
}

/// A file's own name, without what compression and rotation have added.
pub fn log_name(name: &str) -> &str {
    let log = naming::without_rotation(naming::without_compression(name));
    log.rsplit('/').next().unwrap_or(log)
}
