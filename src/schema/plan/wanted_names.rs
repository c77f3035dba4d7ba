//! The names that the rules ask for. A `Namespace` then settles the clashes.

use std::borrow::Cow;

use foldhash::HashSet;
use index_vec::{IndexVec, index_vec};

use super::schema::{ROOT_TABLE, Schema, TableId};
use super::states::NO_KEY;
use super::table_key::{ColumnRole, Nesting, TableKey, TableRole};
use crate::json::string;
use crate::rules::{Case, Matcher, Name, Names, Path, Progress, Rules, Setting, Step};

/// The name of a table needs the flattened object that one of these is in.
const VAGUE: &str =
    "data items item values value list nodes edges results entries elements rows records content";

/// A `rename` rule, and how many keys of a column or a link its name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Renaming<'r> {
    pub rule: &'r Setting,
    pub keys: usize,
}

/// Spells keys as `case` and `rename` ask.
pub struct Speller<'r> {
    case: Option<Case>,
    pub matcher: Matcher<&'r Setting>,
}

impl<'r> Speller<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        Self {
            case: rules.case,
            matcher: Matcher::new(rules.rename.iter().map(|rule| (rule.path.clone(), rule))),
        }
    }

    pub fn spell<'k>(&self, key: &'k str) -> Cow<'k, str> {
        self.case
            .map_or(Cow::Borrowed(key), |case| case.spell(key).into())
    }

    /// The rules that match on the way along some keys, from any of these places.
    pub fn renamings(&self, from: &[Progress], keys: &Path) -> Vec<Renaming<'r>> {
        let mut found = Vec::new();
        for start in from {
            let mut at = start.clone();
            for (key, keys) in keys.keys().unwrap_or_default().into_iter().zip(1..) {
                at = self.matcher.step(&at, key);
                let rules = self.matcher.matches(&at);
                found.extend(rules.map(|&(_, rule)| Renaming { rule, keys }));
            }
        }
        by_precedence(found)
    }

    /// The words of a name. A given name takes the place of the keys that it stands for, and is not respelled.
    pub fn words(&self, keys: &Path, renaming: Option<&Renaming>) -> Path {
        let given = renaming.and_then(|renaming| renaming.rule.value.clone());
        let rest = keys.keys().unwrap_or_default().into_iter();
        let rest = rest.skip(renaming.map_or(0, |renaming| renaming.keys));
        let spelled = rest.map(|key| self.spell(&string::readable(key)).into_owned());
        Path::of_keys(given.into_iter().chain(spelled))
    }
}

/// The rule that names most of the keys wins, and then one with no wildcard.
fn by_precedence(mut renamings: Vec<Renaming>) -> Vec<Renaming> {
    renamings.sort_by_key(|&Renaming { rule, keys }| {
        (std::cmp::Reverse(keys), rule.path.keys().is_none(), rule)
    });
    renamings.dedup();
    renamings
}

/// What a table is to be called, in the terms of `Namespace::claim_table`.
pub struct WantedTable {
    pub root: String,
    pub key: TableKey,
    pub naming: Names,
    /// A rule gives all of the name.
    pub is_given: bool,
    /// Its root's name stands in front, since the other tables of the family have children of the same names.
    has_prefix: bool,
}

impl WantedTable {
    pub fn given(name: &str, root: &str, role: TableRole) -> Self {
        let is_root = role == TableRole::Root;
        Self {
            root: if is_root { name } else { root }.to_owned(),
            key: match is_root {
                true => TableKey::root(),
                false => {
                    TableKey::root().child(&Path::of_keys([name]), TableRole::Child, Names::Name)
                }
            },
            naming: Names::Name,
            is_given: true,
            has_prefix: false,
        }
    }

    pub fn name(&self) -> String {
        let name = self.key.wanted_name(&self.root, self.naming);
        match self.has_prefix && !self.is_given && self.naming != Names::Path {
            true => format!("{}_{name}", self.root),
            false => name,
        }
    }
}

#[derive(Default)]
pub struct WantedColumn {
    pub name: String,
    /// A rule gives all of the name.
    pub is_given: bool,
}

/// The wanted names in one schema. A table may hold the values of several paths, and a rule at any of them names it.
pub struct WantedNames<'r> {
    speller: Speller<'r>,
    naming: Names,
    is_in_family: bool,
    /// How far the rules' paths have come at the rows of each table.
    places: IndexVec<TableId, Vec<Progress>>,
    table_renamings: IndexVec<TableId, Vec<Renaming<'r>>>,
}

impl<'r> WantedNames<'r> {
    /// It goes by the schema's links alone, so columns may be added later.
    pub fn new(rules: &'r Rules, schema: &Schema) -> Self {
        let mut names = Self {
            speller: Speller::new(rules),
            naming: rules.names.unwrap_or_default(),
            is_in_family: rules.family_name().is_some(),
            places: index_vec![Vec::new(); schema.tables.len()],
            table_renamings: index_vec![Vec::new(); schema.tables.len()],
        };
        if !rules.rename.is_empty() && !schema.tables.is_empty() {
            names.follow_links(schema);
        }
        names
    }

    fn follow_links(&mut self, schema: &Schema) {
        let matcher = &self.speller.matcher;
        let mut waiting = vec![(ROOT_TABLE, matcher.start())];
        let mut visited = HashSet::default();
        while let Some((table, at)) = waiting.pop() {
            if at.is_dead() || !visited.insert((table, at.clone())) {
                continue;
            }
            for link in &schema.tables[table].links {
                let renamings = self
                    .speller
                    .renamings(std::slice::from_ref(&at), &link.path);
                self.table_renamings[link.table].extend(renamings);
                let mut keys = link.path.keys().unwrap_or_default();
                keys.extend((link.nesting == Nesting::Map).then_some(NO_KEY));
                let step = |at: Progress, key| matcher.step(&at, key);
                waiting.push((link.table, keys.into_iter().fold(at.clone(), step)));
            }
            self.places[table].push(at);
        }
        // Shared rows have the name of the table that links to them.
        for (id, table) in schema.tables.iter_enumerated() {
            if let Some(shared) = table.shared_table() {
                let renamings = self.table_renamings[id].clone();
                self.table_renamings[shared].extend(renamings);
            }
        }
        for renamings in &mut self.table_renamings {
            *renamings = by_precedence(std::mem::take(renamings));
        }
    }

    /// The first is the one that counts.
    pub fn table_renamings(&self, table: TableId) -> &[Renaming<'r>] {
        &self.table_renamings[table]
    }

    /// The first is the one that counts. A copy is named as its field is.
    pub fn column_renamings(&self, table: TableId, role: &ColumnRole) -> Vec<Renaming<'r>> {
        match role {
            ColumnRole::Field(keys) => self.speller.renamings(&self.places[table], keys),
            ColumnRole::Carried(path) => self
                .speller
                .renamings(&[self.speller.matcher.start()], path),
            _ => Vec::new(),
        }
    }

    pub fn table(&self, schema: &Schema, table: TableId) -> WantedTable {
        let key = &schema.tables[table].key;
        let spelled = key.steps.iter().map(|keys| self.speller.words(keys, None));
        let mut wanted = WantedTable {
            root: self.speller.spell(&schema.root).into_owned(),
            key: TableKey {
                role: key.role,
                steps: spelled.collect(),
                within: Vec::new(),
            },
            naming: self.naming,
            is_given: false,
            has_prefix: self.is_in_family && key.role != TableRole::Root,
        };
        if let (Some(renaming), Some(keys)) =
            (self.table_renamings[table].first(), key.steps.last())
        {
            wanted.key.steps.pop();
            wanted.is_given = renaming.keys == keys.steps.len();
            if wanted.is_given {
                wanted.key.steps.clear();
                wanted.naming = Names::Name;
            }
            let words = self.speller.words(keys, Some(renaming));
            wanted.key.steps.push(words);
        }
        if wanted.naming == Names::Place && key.role != TableRole::Root {
            let words = wanted.key.keys_upwards().take(telling_keys(schema, key));
            let mut steps = Vec::from_iter(words.cloned());
            steps.reverse();
            wanted.key.steps = vec![Path { steps }];
            wanted.naming = Names::Name;
        }
        wanted
    }

    /// What the columns of an object would start with, if it were flattened into a table's rows.
    pub fn prefix(&self, table: TableId, keys: &Path) -> String {
        let renamings = self.speller.renamings(&self.places[table], keys);
        self.speller.words(keys, renamings.first()).joined("_")
    }

    /// `None` for bookkeeping.
    pub fn column(&self, table: TableId, role: &ColumnRole) -> Option<WantedColumn> {
        let keys = role.path()?;
        let renamings = self.column_renamings(table, role);
        let renaming = renamings.first();
        Some(WantedColumn {
            name: self.speller.words(keys, renaming).joined("_"),
            is_given: renaming.is_some_and(|renaming| renaming.keys == keys.steps.len()),
        })
    }
}

/// How many of its last keys say what a table holds, and tell it from the others.
fn telling_keys(schema: &Schema, key: &TableKey) -> usize {
    let others = schema.tables.iter().map(|table| &table.key);
    let in_common = |other: &TableKey| {
        let pairs = key.keys_upwards().zip(other.keys_upwards());
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    };
    let rivals = others.filter(|other| other.role == key.role && other.steps != key.steps);
    let shared = rivals.map(in_common).max().unwrap_or(0);
    let flattened = key
        .steps
        .last()
        .map_or(0, |keys| keys.steps.len().saturating_sub(1));
    let is_vague = |step: &&Step| matches!(step, Step::Key(key) if Name::of(key).is(VAGUE));
    let vague = key
        .keys_upwards()
        .take(flattened)
        .take_while(is_vague)
        .count();
    shared.max(vague) + 1
}

/// The first `rename` rule of `new` under which a table or column would have another name than it got under `old`.
pub fn changed_name<'r>(old: &Rules, new: &'r Rules, schema: &Schema) -> Option<&'r Setting> {
    if old.rename == new.rename {
        return None;
    }
    let before = WantedNames::new(old, schema);
    let after = WantedNames::new(new, schema);
    for (id, table) in schema.tables.iter_enumerated() {
        let name = after.table(schema, id).name();
        if let Some(renaming) = after.table_renamings(id).first()
            && name != table.name
            && name != before.table(schema, id).name()
        {
            return Some(renaming.rule);
        }
        for column in &table.columns {
            let name = |names: &WantedNames| Some(names.column(id, &column.role)?.name);
            if let Some(renaming) = after.column_renamings(id, &column.role).first()
                && name(&after).as_ref() != Some(&column.name)
                && name(&after) != name(&before)
            {
                return Some(renaming.rule);
            }
        }
    }
    None
}
