//! The JSON paths behind the tables, read off their columns and links.

use std::collections::VecDeque;

use foldhash::HashSet;
use index_vec::{IndexVec, index_vec};

use super::schema::{ColumnId, ROOT_TABLE, Schema, TableId};
use super::table_key::{ColumnRole, Nesting};
use super::types::ValueType;
use crate::rules::{Matcher, Path, PathRule, Progress};

/// What the tables hold at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredAs {
    Column { table: TableId, column: ColumnId },
    Inline,
    Rows(Nesting),
}

impl StoredAs {
    fn is_column(&self) -> bool {
        matches!(self, Self::Column { .. })
    }
}

impl Schema {
    pub fn has_other_than_decimals(&self, path: &Path) -> bool {
        self.matches(path).into_iter().any(|stored| {
            let StoredAs::Column { table, column } = stored else {
                return false;
            };
            let mut types = self.tables[table].columns[column].types.iter();
            types.any(|held| !matches!(held, ValueType::Decimal(_)))
        })
    }

    /// For each table, up to `most` of the shortest paths that lead to its rows, passing no table twice.
    pub fn table_paths(&self, most: usize) -> IndexVec<TableId, Vec<Path>> {
        let mut paths = index_vec![Vec::new(); self.tables.len()];
        if self.tables.is_empty() {
            return paths;
        }
        let mut queue = VecDeque::from([(vec![ROOT_TABLE], Path::default())]);
        while let Some((way, path)) = queue.pop_front() {
            let table = way[way.len() - 1];
            if paths[table].len() == most || paths[table].contains(&path) {
                continue;
            }
            for link in self.tables[table]
                .links
                .iter()
                .filter(|link| !way.contains(&link.table))
            {
                queue.push_back(([&way[..], &[link.table]].concat(), link.path_from(&path)));
            }
            paths[table].push(path);
        }
        paths
    }

    /// The path of every table and field, by its shortest ways.
    pub fn known_paths(&self) -> Vec<Path> {
        let mut known = Vec::new();
        for (paths, table) in self.table_paths(3).iter().zip(&self.tables) {
            let fields = table.fields().map(|(_, keys)| keys);
            for keys in fields.chain(table.links.iter().map(|link| &link.path)) {
                for length in 1..=keys.steps.len() {
                    known.extend(paths.iter().map(|path| Path {
                        steps: [&path.steps, &keys.steps[..length]].concat(),
                    }));
                }
            }
        }
        known
    }

    /// Why a rule has made no difference to what is stored where it matches.
    pub fn why_ineffective(&self, pattern: &Path, action: PathRule) -> Option<&'static str> {
        let stored = self.matches(pattern);
        let has_rows = |nesting| stored.contains(&StoredAs::Rows(nesting));
        let is_root = pattern.steps.is_empty();
        match action {
            PathRule::Flatten if is_root => {
                Some("it is the document itself; '**' flattens all that is in it")
            }
            PathRule::Flatten if stored.contains(&StoredAs::Inline) => None,
            PathRule::Flatten if has_rows(Nesting::Array) => {
                Some("it is an array, whose elements stay rows")
            }
            PathRule::Flatten => Some("there is no object with fields there"),
            PathRule::FlattenList if has_rows(Nesting::Array) => {
                Some("its lists are in a list or a map, and stay rows")
            }
            PathRule::Spread
                if !stored.contains(&StoredAs::Inline) && !has_rows(Nesting::Array) =>
            {
                Some("there is no array there")
            }
            PathRule::Map | PathRule::MapOfLists if !has_rows(Nesting::Map) => {
                Some("there is no object there, or --no-map overrules it")
            }
            PathRule::Share if !has_rows(Nesting::Shared) => Some("there is no object there"),
            PathRule::Carry if !self.has_copies_of(pattern) => {
                Some("there are no child rows to copy it onto")
            }
            PathRule::Type(_) if !stored.iter().any(StoredAs::is_column) => {
                Some("there is no scalar there")
            }
            _ => None,
        }
    }

    /// Whether something is stored at a path, or could be: inside JSON text, or spilled.
    pub fn may_hold(&self, path: &Path) -> bool {
        let mut above = (1..path.steps.len()).map(|length| Path {
            steps: path.steps[..length].to_vec(),
        });
        !self.matches(path).is_empty()
            || above.any(|above| self.matches(&above).iter().any(StoredAs::is_column))
            || self.is_full
            || self.tables.iter().any(|table| table.is_full)
    }

    pub fn has_map_at(&self, path: &Path) -> bool {
        self.matches(path).contains(&StoredAs::Rows(Nesting::Map))
    }

    fn has_copies_of(&self, field: &Path) -> bool {
        let role = ColumnRole::Carried(field.clone());
        self.tables
            .iter()
            .any(|table| table.column(&role).is_some())
    }

    /// Everything stored at the places that a pattern matches.
    pub fn matches(&self, pattern: &Path) -> Vec<StoredAs> {
        let matcher = Matcher::new([(pattern.clone(), ())]);
        let is_match = |at: &Progress| matcher.matches(at).next().is_some();
        let mut found = Vec::new();
        if self.tables.is_empty() {
            return found;
        }
        let mut stack = vec![(ROOT_TABLE, matcher.start())];
        let mut visited = HashSet::default();
        while let Some((number, at)) = stack.pop() {
            if at.is_dead() || !visited.insert((number, at.clone())) {
                continue;
            }
            let follow = |path: &Path, found: &mut Vec<StoredAs>| {
                let mut at = at.clone();
                for (depth, key) in path.keys().unwrap_or_default().into_iter().enumerate() {
                    if depth > 0 && is_match(&at) {
                        found.push(StoredAs::Inline);
                    }
                    at = matcher.step(&at, key);
                }
                at
            };
            let table = &self.tables[number];
            for (column, path) in table.fields() {
                // Scalar elements have the path of their array.
                let is_own_value = is_match(&at) && *path == Path::of_keys(["value"]);
                if is_match(&follow(path, &mut found)) || is_own_value {
                    found.push(StoredAs::Column {
                        table: number,
                        column,
                    });
                }
            }
            for link in &table.links {
                let below = follow(&link.path, &mut found);
                if is_match(&below) {
                    found.push(StoredAs::Rows(link.nesting));
                }
                if link.nesting != Nesting::Map {
                    stack.push((link.table, below));
                    continue;
                }
                let entries = matcher.step_any(&below);
                if is_match(&entries) {
                    found.push(StoredAs::Rows(Nesting::Object));
                }
                stack.push((link.table, entries));
            }
        }
        found
    }
}
