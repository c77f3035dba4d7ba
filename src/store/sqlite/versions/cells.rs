//! The values that a version would have in the columns of its root table.

use serde::Serialize;

use crate::base::value::Value;
use crate::json::{Kind, NodeId, ROOT, Tree, strict};
use crate::rules::Path;
use crate::rules::document::identity::NATURAL_NAMES;
use crate::schema::plan::{
    ColumnId, ColumnRole, Converter, Encoding, PathStates, Plan, ROOT_STATE, ROOT_TABLE, Scalar,
    Treatment,
};

/// The catalog has so many columns for the values of a key.
pub const MOST_KEYS: usize = 3;

/// A column of the root table's own data.
#[derive(Serialize)]
pub struct VersionColumn<'p> {
    pub name: &'p str,
    path: &'p Path,
    /// Its place among the key's columns, from 0.
    pub key: Option<usize>,
}

impl VersionColumn<'_> {
    /// Its path for SQLite's JSON functions. The older ones cannot name a key that has an escape.
    pub fn json_path(&self) -> Option<String> {
        let mut path = "$".to_owned();
        for key in self.path.keys()? {
            let key = str::from_utf8(key).ok()?;
            if key.is_empty() || key.contains(|c: char| c == '"' || c == '\\' || c.is_control()) {
                return None;
            }
            path += &format!(".\"{key}\"");
        }
        Some(path)
    }
}

/// In the order in which they were added.
pub fn version_columns(plan: &Plan) -> Vec<VersionColumn<'_>> {
    let table = &plan.schema.tables[ROOT_TABLE];
    let column_of = |path| table.column(&ColumnRole::field(path));
    let mut keys = Vec::from_iter(plan.rules.key.iter().filter_map(column_of).take(MOST_KEYS));
    if !plan.is_keyed() {
        let named = |name: &&str| {
            let is_it = |path: &Path| {
                let keys = path.keys().unwrap_or_default();
                keys.len() == 1 && keys[0].eq_ignore_ascii_case(name.as_bytes())
            };
            table.fields().find(|(_, path)| is_it(path))
        };
        keys.extend(NATURAL_NAMES.iter().find_map(named).map(|(id, _)| id));
    }
    let column = |(id, path): (ColumnId, _)| VersionColumn {
        key: keys.iter().position(|&key| key == id),
        name: &table.columns[id].name,
        path,
    };
    table.fields().map(column).collect()
}

/// The member of `cells` for the column at this position.
pub fn cell_name(position: usize) -> String {
    format!("c{position}")
}

pub struct CellFinder<'p> {
    plan: &'p Plan,
    columns: &'p [VersionColumn<'p>],
    has_json_path: Vec<bool>,
    states: PathStates,
    tree: Tree,
    text: Vec<u8>,
}

/// What the catalog keeps beside a version's JSON.
pub struct VersionCells<'a> {
    pub keys: [Value<'a>; MOST_KEYS],
    /// A JSON object, unless it would be empty.
    pub others: Option<String>,
}

impl<'p> CellFinder<'p> {
    pub fn new(plan: &'p Plan, columns: &'p [VersionColumn<'p>]) -> Self {
        Self {
            plan,
            columns,
            has_json_path: columns
                .iter()
                .map(|own| own.json_path().is_some())
                .collect(),
            states: PathStates::new(plan),
            tree: Tree::default(),
            text: Vec::new(),
        }
    }

    /// `json` is as the catalog keeps it.
    pub fn find(&mut self, json: &[u8]) -> VersionCells<'_> {
        let mut keys = [None; MOST_KEYS];
        let mut others = Vec::new();
        let is_parsed = self.tree.parse(&strict::decode(json)).is_ok();
        self.text.clear();
        self.text.extend_from_slice(self.tree.text());
        for (position, column) in self.columns.iter().enumerate().filter(|_| is_parsed) {
            let Some((node, treatment, is_by_keys)) = self.locate(column.path) else {
                continue;
            };
            let scalar = self.scalar(node, treatment);
            if let Some(key) = column.key {
                keys[key] = scalar;
            } else if !(is_by_keys && self.has_json_path[position] && self.is_plain(node, scalar)) {
                let value = scalar.map_or(Value::Null, |own| own.cell.value(&self.text));
                others.push(format!("\"{}\":{}", cell_name(position), as_json(value)));
            }
        }
        VersionCells {
            keys: keys.map(|key| key.map_or(Value::Null, |own| own.cell.value(&self.text))),
            others: (!others.is_empty()).then(|| format!("{{{}}}", others.join(","))),
        }
    }

    /// The value of a column, what becomes of it, and whether nothing but the keys of objects lead to it.
    fn locate(&mut self, path: &Path) -> Option<(NodeId, Treatment, bool)> {
        let tree = &self.tree;
        let mut keys = path.keys()?.into_iter();
        let is_by_keys = tree.kind(ROOT) == Kind::Object;
        // A document that is no object is in `value`.
        if !is_by_keys && keys.next()? != b"value" {
            return None;
        }
        let mut found = (
            ROOT,
            self.states.treatment_of(ROOT_STATE, tree, ROOT),
            is_by_keys,
        );
        let mut state = ROOT_STATE;
        for key in keys {
            let (mut node, treatment, mut is_by_keys) = found;
            if treatment == Treatment::Spread {
                node = tree
                    .children(node)
                    .nth(str::from_utf8(key).ok()?.parse().ok()?)?;
                state = self.states.element(state);
                is_by_keys = false;
            } else if tree.kind(node) == Kind::Object {
                node = tree.get(node, key)?;
                state = self.states.member(state, key);
            } else {
                return None;
            }
            if self.states.treatment_of(state, tree, node) == Treatment::FlattenedList
                && tree.children(node).count() == 1
            {
                node += 1;
                state = self.states.element(state);
                is_by_keys = false;
            }
            found = (
                node,
                self.states.treatment_of(state, tree, node),
                is_by_keys,
            );
        }
        Some(found)
    }

    /// `None` for a value that has rows of its own. An old value that a `type` rule would refuse stays as it is.
    fn scalar(&mut self, node: NodeId, treatment: Treatment) -> Option<Scalar> {
        let mut converter = Converter::new(&self.tree, self.plan.dates, &mut self.text);
        match treatment {
            Treatment::Json => Some(converter.json(node)),
            Treatment::Column(conversion) => {
                let converted = converter.convert(node, conversion);
                Some(converted.unwrap_or_else(|_| converter.scalar(node)))
            }
            _ => None,
        }
    }

    /// Whether SQLite's `json_extract` gives the column's value.
    fn is_plain(&self, node: NodeId, scalar: Option<Scalar>) -> bool {
        let Some(scalar) = scalar else {
            return false;
        };
        match (self.tree.kind(node), scalar.encoding) {
            (Kind::String, Encoding::Text) => !self.tree.string(node).contains(&0),
            (Kind::Null, Encoding::Null)
            | (Kind::Integer, Encoding::Int)
            | (Kind::Decimal, Encoding::Real)
            | (Kind::True | Kind::False, Encoding::Bool)
            | (Kind::Object | Kind::Array, Encoding::Json) => true,
            _ => false,
        }
    }
}

fn as_json(value: Value) -> String {
    match value {
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) if real.is_finite() => format!("{real:?}"),
        Value::Real(real) => if real > 0.0 { "9e999" } else { "-9e999" }.into(),
        Value::Text(text) => serde_json::Value::from(String::from_utf8_lossy(text)).to_string(),
        Value::Null | Value::Blob(_) => "null".into(),
    }
}
