//! A shape, prepared for writing JSON, and the values that a row keeps outside its own columns.

use std::collections::VecDeque;

use crate::destructure::{Body, Holds, Nesting};
use crate::json::{Kind, ROOT, Tree, strict, string};
use crate::rules::{Path, Step};
use crate::schema::{Part, Purpose, Schema, Shape, Table};

/// The positions of a table's bookkeeping columns.
#[derive(Clone, Copy)]
pub struct Bookkeeping {
    pub id: Option<usize>,
    pub parent: Option<usize>,
    pub index: Option<usize>,
    pub child_id: Option<usize>,
    pub shape: Option<usize>,
    pub exact: Option<usize>,
    pub spill: Option<usize>,
}

impl Bookkeeping {
    pub fn of(table: &Table) -> Self {
        let purposes = [
            Purpose::Id,
            Purpose::ParentId,
            Purpose::Index,
            Purpose::ChildId,
            Purpose::Shape,
            Purpose::Exact,
            Purpose::Spill,
        ];
        let [id, parent, index, child_id, shape, exact, spill] = purposes.map(|purpose| table.column(&purpose));
        Self { id, parent, index, child_id, shape, exact, spill }
    }
}

#[derive(Clone, Copy)]
pub enum What {
    Column(Holds, usize),
    Rows(Nesting, usize),
    Inline,
    Spilled(usize),
}

pub struct Piece {
    pub path: Path,
    /// A comma, the last key, and a colon.
    pub key: Vec<u8>,
    pub what: What,
}

pub struct Layout {
    pub body: Body,
    /// The first piece is the key of a map entry.
    pub is_entry: bool,
    pub pieces: Vec<Piece>,
}

fn member_key(step: Option<&Step>) -> Vec<u8> {
    let mut key = vec![b','];
    if let Some(Step::Key(text)) = step {
        string::write_quoted(text, &mut key);
    }
    key.push(b':');
    key
}

impl Layout {
    /// `None` if the shape speaks of a column or table that the schema does not have.
    pub fn new(schema: &Schema, table: usize, Shape(body, parts): Shape) -> Option<Self> {
        let mut layout = Self { body, is_entry: false, pieces: Vec::new() };
        for part in parts {
            let (path, what) = match part {
                Part::Column(holds, column) => match &schema.tables[table].columns.get(column)?.purpose {
                    Purpose::Field(path) => (path.clone(), What::Column(holds, column)),
                    Purpose::Key => {
                        layout.is_entry = true;
                        (Path::default(), What::Column(holds, column))
                    }
                    _ => continue,
                },
                Part::Rows(nesting, path, child) => {
                    schema.tables.get(child).map(|_| (path, What::Rows(nesting, child)))?
                }
                Part::Inline(path) => (path, What::Inline),
                Part::Spilled(count) => (Path::default(), What::Spilled(count)),
            };
            layout.pieces.push(Piece { key: member_key(path.steps.last()), path, what });
        }
        Some(layout)
    }
}

/// A row's `__exact__` and `__spill__`. Most rows have neither.
pub struct Extras(Option<Box<Parsed>>);

struct Parsed {
    exact: std::vec::IntoIter<Vec<u8>>,
    /// The members not yet written: the flattened object that each is in, and its text led by a comma.
    spilled: VecDeque<(Path, Vec<u8>)>,
}

fn each_member(text: &[u8], mut visit: impl FnMut(&[u8], &[u8])) {
    let mut tree = Tree::default();
    if !text.is_empty() && tree.parse(&strict::decode(text)).is_ok() && tree.kind(ROOT) == Kind::Object {
        tree.written_children(ROOT).for_each(|member| visit(tree.key(member), tree.raw(member)));
    }
}

impl Extras {
    #[inline]
    pub fn read(exact: &[u8], spill: &[u8]) -> Self {
        if exact.is_empty() && spill.is_empty() {
            return Self(None);
        }
        let mut values = Vec::new();
        each_member(exact, |_, value| values.push(value.to_vec()));
        let mut spilled = VecDeque::new();
        each_member(spill, |name, value| {
            let mut path = string::readable(name).parse().unwrap_or_else(|_| Path::of_keys([name]));
            let key = member_key(path.steps.pop().as_ref());
            spilled.push_back((path, [&key[..], value].concat()));
        });
        Self(Some(Box::new(Parsed { exact: values.into_iter(), spilled })))
    }

    /// Exact values are listed in the order of the row's pieces.
    pub fn write_next_exact(&mut self, out: &mut Vec<u8>) -> bool {
        self.0.as_mut().and_then(|parsed| parsed.exact.next()).map(|value| out.extend(value)).is_some()
    }

    pub fn next_spilled(&mut self) -> Option<(Path, Vec<u8>)> {
        self.0.as_mut()?.spilled.pop_front()
    }

    /// The members of a flattened object, or with `None` of the row's own, whose place the shape does not give.
    pub fn write_unplaced(&self, inline: Option<&Piece>, out: &mut Vec<u8>) {
        let own = Path::default();
        let object = inline.map_or(&own, |piece| &piece.path);
        for (_, member) in self.0.iter().flat_map(|parsed| &parsed.spilled).filter(|(path, _)| path == object) {
            out.extend_from_slice(&member[usize::from(out.last() == Some(&b'{'))..]);
        }
    }
}
