//! Which known files a new folder or file follows in its `--from-path` pattern, and so in its table.

use std::cmp::Reverse;
use std::path::Path;

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::input::{Dialect, naming};
use crate::reconcile::records::{RootId, SourceRecord};
use crate::reconcile::stored::SourceId;
use crate::rules::FilePattern;

/// A known file that a pattern has selected.
#[derive(Clone, Copy)]
pub struct Precedent<'a> {
    pub pattern: &'a FilePattern,
    pub known: &'a SourceRecord,
}

/// What the name of a file that is given by itself says of whether it follows a precedent.
pub enum Follows {
    Yes,
    No,
    /// Any file matches `{city}.json`, so its documents must show that it is one of these.
    IfFieldsMatch,
}

/// A new file that is given by itself.
pub struct NamedFile<'a> {
    pub name: &'a str,
    /// The table that its path gives.
    pub own_table: Option<String>,
    /// The pattern of the command that has selected it.
    pub pattern: Option<&'a FilePattern>,
    pub command_has_patterns: bool,
    pub command_has_table: bool,
}

impl<'a> Precedent<'a> {
    pub fn of(known: &'a SourceRecord) -> Option<Self> {
        let pattern = known.dialect.from_path.as_ref()?;
        Some(Self { pattern, known })
    }

    /// For a file that the pattern matches. `table` is that of the known file.
    pub fn is_followed_by(self, file: &NamedFile, table: Option<&str>) -> Follows {
        let is_beside = self.is_beside(file.name);
        let is_followed = match file.pattern {
            Some(given) => given == self.pattern && is_beside,
            None if file.command_has_patterns => false,
            None if file.command_has_table || self.precedes(file.name) => true,
            None if is_beside && stem(&self.pattern.fixed_text()).is_some() => true,
            None if (self.is_near(file.name) || file.own_table.as_deref() == table)
                && stem(file.name).is_some() == stem(self.known.file_name()).is_some() =>
            {
                return Follows::IfFieldsMatch;
            }
            None => false,
        };
        if is_followed {
            Follows::Yes
        } else {
            Follows::No
        }
    }

    /// The folders of a name above what the pattern matches, and that part.
    fn split(self, name: &str) -> (&str, &str) {
        let top = name.rmatch_indices('/').nth(self.pattern.depth() - 1);
        name.split_at(top.map_or(0, |(slash, _)| slash + 1))
    }

    fn top(self) -> &'a str {
        self.split(self.known.file_name()).0
    }

    /// Whether the pattern would count from the same folder for this name.
    fn is_beside(self, name: &str) -> bool {
        self.split(name).0 == self.top()
    }

    /// Like `is_beside`, and also in the next folder of a series, or deeper if the pattern allows that.
    fn is_near(self, name: &str) -> bool {
        let (top, known_top) = (self.split(name).0, self.top());
        let has_first_folder = top.split('/').next() == known_top.split('/').next();
        top == known_top
            || is_same_series(top, known_top)
            || (self.pattern.is_at_any_depth && has_first_folder)
    }

    fn precedes(self, name: &str) -> bool {
        self.is_beside(name) && stem(name) == stem(self.known.file_name())
    }
}

/// One of each kind. As in a folder, the pattern with the most fixed text comes first.
pub fn kinds<'a>(selected: impl Iterator<Item = Precedent<'a>>) -> Vec<Precedent<'a>> {
    let mut seen = HashSet::default();
    let mut kinds = Vec::from_iter(selected.filter(|file| {
        let stem = stem(file.known.file_name());
        seen.insert((file.known.root, file.pattern.to_string(), file.top(), stem))
    }));
    kinds.sort_by_key(|file| Reverse(file.pattern.fixed_text().replace('/', "").len()));
    kinds
}

/// The last loaded file of each pattern.
pub fn latest<'a>(files: impl Iterator<Item = &'a SourceRecord>) -> Vec<Precedent<'a>> {
    let mut selected = Vec::from_iter(files.filter_map(Precedent::of));
    selected.sort_by_key(|file| -file.known.last_load);
    let mut seen = HashSet::default();
    selected.retain(|file| seen.insert(file.pattern.to_string()));
    selected
}

/// The selected files of the folder that a new one follows: it has that one's name but for a date, or most of its
/// files, or is a part of it, or `--table` names their table. `gone` are those that are no longer on disk.
pub fn earlier_export<'a>(
    prefix: &str,
    names: &[String],
    selected: &[Precedent<'a>],
    gone: &HashSet<SourceId>,
    asked: Option<RootId>,
) -> Vec<&'a SourceRecord> {
    let endings: HashSet<&str> = names
        .iter()
        .flat_map(|name| name.match_indices('/').map(|(slash, _)| &name[slash + 1..]))
        .collect();
    let mut by_top: IndexMap<&str, Vec<Precedent>> = IndexMap::new();
    for &file in selected {
        by_top.entry(file.top()).or_default().push(file);
    }
    for (top, files) in by_top {
        let is_shared = |file: &&Precedent| endings.contains(file.split(file.known.file_name()).1);
        // `events/7.json` and `lineups/7.json` have the same names, and no more in common.
        let is_one_kind = files.iter().any(|Precedent { pattern, known }| {
            (pattern.table.is_some() && pattern.depth() > 1) || gone.contains(&known.id)
        });
        let has_most_files =
            is_one_kind && files.iter().filter(is_shared).count() * 2 > files.len();
        let is_next = |name: &String| files.iter().any(|file| file.precedes(name));
        let is_part = names.first().is_some_and(is_next);
        let is_asked = files.iter().any(|file| Some(file.known.root) == asked);
        if has_most_files || is_part || is_asked || is_same_series(prefix, top) {
            return files.iter().map(|file| file.known).collect();
        }
    }
    Vec::new()
}

/// The flag that gives a known source's documents other fields than they had.
pub fn flag_of_other_fields(new: &Dialect, old: &Dialect) -> Option<&'static str> {
    let fields = |dialect: &Dialect| {
        let fields = dialect.from_path.iter().flat_map(FilePattern::fields);
        let mut fields: Vec<String> = fields.map(Into::into).collect();
        fields.sort();
        fields
    };
    match (&new.line_prefix, &old.line_prefix) {
        _ if new.from_path.is_some() && fields(new) != fields(old) => Some("--from-path"),
        (Some(new), Some(old)) if new != old => Some("--line-prefix"),
        _ => None,
    }
}

fn stem(name: &str) -> Option<String> {
    naming::table_of_file(Path::new(name))
}

/// Whether `top` is, or is in, a folder whose name is that of `prefix` but for a date or a number.
fn is_same_series(prefix: &str, top: &str) -> bool {
    let prefix = prefix.trim_end_matches('/');
    let (parent, name) = prefix.split_at(prefix.rfind('/').map_or(0, |slash| slash + 1));
    let inner = top.strip_prefix(parent);
    let other = inner.and_then(|inner| inner.split_once('/'));
    other
        .is_some_and(|(other, _)| naming::series_of_folder(other) == naming::series_of_folder(name))
}
