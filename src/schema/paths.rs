//! The JSON paths behind the tables, read off their columns and links.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::{Link, Purpose, ROOT_TABLE, Schema};
use crate::destructure::Nesting;
use crate::rules::{Action, Matcher, Path, Progress, Step};

/// What the tables hold at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    Column { table: usize, column: usize },
    Inline,
    Rows(Nesting),
}

impl Link {
    /// The path of the linked rows, given that of the rows they are linked from.
    fn path_from(&self, parent: &Path) -> Path {
        let entry = (self.nesting == Nesting::Map).then_some(Step::AnyKey);
        Path { steps: parent.steps.iter().chain(&self.path.steps).cloned().chain(entry).collect() }
    }
}

impl Schema {
    /// For each table, up to `most` of the shortest paths that lead to its rows, passing no table twice.
    pub fn table_paths(&self, most: usize) -> Vec<Vec<Path>> {
        let mut paths = vec![Vec::new(); self.tables.len()];
        let mut queue = VecDeque::from_iter((!self.tables.is_empty()).then(|| (vec![ROOT_TABLE], Path::default())));
        while let Some((way, path)) = queue.pop_front() {
            let table = way[way.len() - 1];
            if paths[table].len() < most && !paths[table].contains(&path) {
                let onward = self.tables[table].links.iter().filter(|link| !way.contains(&link.table));
                queue.extend(onward.map(|link| ([&way[..], &[link.table]].concat(), link.path_from(&path))));
                paths[table].push(path);
            }
        }
        paths
    }

    /// The path of every table and field, by its shortest ways.
    pub fn known_paths(&self) -> Vec<Path> {
        let by_table = self.table_paths(3).into_iter().zip(&self.tables).flat_map(|(paths, table)| {
            let fields = table
                .columns
                .iter()
                .filter(|column| matches!(column.purpose, Purpose::Field(_)))
                .filter_map(|column| column.purpose.path());
            let inner: Vec<&Path> = fields.chain(table.links.iter().map(|link| &link.path)).collect();
            let prefixes =
                inner.into_iter().flat_map(|inner| (1..=inner.steps.len()).map(|length| &inner.steps[..length]));
            prefixes
                .flat_map(|inner| {
                    paths.iter().map(|path| Path { steps: [&path.steps, inner].concat() }).collect::<Vec<_>>()
                })
                .collect::<Vec<_>>()
        });
        by_table.collect()
    }

    /// Why a rule has made no difference to what is stored where it matches.
    pub fn why_ineffective(&self, pattern: &Path, action: Action) -> Option<&'static str> {
        let stored = self.matches(pattern);
        let has_rows = |nesting| stored.contains(&Stored::Rows(nesting));
        let is_root = pattern.steps.is_empty();
        match action {
            Action::Flatten if is_root => Some("it is the document itself; '**' flattens all that is in it"),
            Action::Flatten if stored.contains(&Stored::Inline) => None,
            Action::Flatten if has_rows(Nesting::Array) => Some("it is an array, whose elements stay rows"),
            Action::Flatten => Some("there is no object with fields there"),
            Action::Map if !has_rows(Nesting::Map) => Some("there is no object there, or --no-map overrules it"),
            Action::Share if !has_rows(Nesting::Shared) => Some("there is no object there"),
            Action::Type(_) if !stored.iter().any(|stored| matches!(stored, Stored::Column { .. })) => {
                Some("there is no scalar there")
            }
            _ => None,
        }
    }

    /// Everything stored at the places that a pattern matches.
    pub fn matches(&self, pattern: &Path) -> Vec<Stored> {
        let matcher = Matcher::new([(pattern.clone(), ())]);
        let is_match = |at: &Progress| matcher.matches(at).next().is_some();
        let mut found = Vec::new();
        let mut stack = Vec::from_iter((!self.tables.is_empty()).then(|| (ROOT_TABLE, matcher.start())));
        let mut visited = HashSet::default();
        while let Some((number, at)) = stack.pop() {
            if at.is_dead() || !visited.insert((number, at.clone())) {
                continue;
            }
            let follow = |path: &Path, found: &mut Vec<Stored>| {
                path.keys().unwrap_or_default().into_iter().enumerate().fold(at.clone(), |at, (depth, key)| {
                    found.extend((depth > 0 && is_match(&at)).then_some(Stored::Inline));
                    matcher.step(&at, key)
                })
            };
            let table = &self.tables[number];
            for (column, known) in table.columns.iter().enumerate() {
                let Purpose::Field(path) = &known.purpose else { continue };
                // Scalar elements have the path of their array.
                let is_own_value = is_match(&at) && *path == Path::of_keys(["value"]);
                if is_match(&follow(path, &mut found)) || is_own_value {
                    found.push(Stored::Column { table: number, column });
                }
            }
            for link in &table.links {
                let below = follow(&link.path, &mut found);
                found.extend(is_match(&below).then_some(Stored::Rows(link.nesting)));
                let rows_at = if link.nesting == Nesting::Map { matcher.step_any(&below) } else { below };
                found.extend(
                    (link.nesting == Nesting::Map && is_match(&rows_at)).then_some(Stored::Rows(Nesting::Object)),
                );
                stack.push((link.table, rows_at));
            }
        }
        found
    }
}
