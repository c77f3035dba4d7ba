//! A shape, prepared for writing JSON, and the values that a row keeps outside its own columns.

use std::collections::VecDeque;

use crate::json::{Kind, ROOT, Tree, strict, string};
use crate::rules::{Path, Step};
use crate::schema::plan::{
    ColumnId, ColumnRole, Encoding, Nesting, Part, RowBody, Schema, Shape, Table, TableId,
};

/// The positions of a table's bookkeeping columns.
#[derive(Clone, Copy)]
pub struct Bookkeeping {
    pub id: Option<ColumnId>,
    pub parent: Option<ColumnId>,
    pub index: Option<ColumnId>,
    pub child_id: Option<ColumnId>,
    pub shape: Option<ColumnId>,
    pub exact: Option<ColumnId>,
    pub spill: Option<ColumnId>,
}

impl Bookkeeping {
    pub fn of(table: &Table) -> Self {
        Self {
            id: table.column(&ColumnRole::Id),
            parent: table.column(&ColumnRole::ParentId),
            index: table.column(&ColumnRole::Index),
            child_id: table.column(&ColumnRole::ChildId),
            shape: table.column(&ColumnRole::Shape),
            exact: table.column(&ColumnRole::Exact),
            spill: table.column(&ColumnRole::Spill),
        }
    }
}

#[derive(Clone, Copy)]
pub enum PieceContent {
    Column(Encoding, ColumnId),
    /// A number that was a string, with the digits after its point.
    Numeral(ColumnId, u8),
    Rows(Nesting, TableId),
    Inline,
    Spilled(usize),
    /// An array of the piece's `elements`.
    Spread,
}

pub struct Piece {
    pub path: Path,
    /// A comma, the last key, and a colon.
    pub key: Vec<u8>,
    pub content: PieceContent,
    /// Those of a spread array, or the empty lists of a map.
    pub elements: Vec<Piece>,
    /// It is the one element of an array.
    pub is_listed: bool,
}

pub struct RowLayout {
    pub body: RowBody,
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

/// Appends a text that is led by a comma, which the first member of an object goes without.
#[inline]
pub fn write_member(text: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&text[usize::from(out.last() == Some(&b'{'))..]);
}

impl RowLayout {
    /// `None` if the shape speaks of a column or table that the schema does not have.
    pub fn new(schema: &Schema, table: TableId, Shape(body, parts): Shape) -> Option<Self> {
        let mut layout = Self {
            body,
            is_entry: false,
            pieces: Vec::new(),
        };
        let columns = &schema.tables[table].columns;
        let mut elements_to_come = 0usize;
        let mut is_listed = false;
        for part in parts {
            let is_element = elements_to_come > 0 || matches!(part, Part::EmptyEntry { .. });
            elements_to_come = elements_to_come.saturating_sub(1);
            let (path, content) = match part {
                Part::Column(encoding, column) => {
                    let path = match &columns.get(column)?.role {
                        ColumnRole::Field(path) => path.clone(),
                        ColumnRole::Key => {
                            layout.is_entry = true;
                            Path::default()
                        }
                        _ => continue,
                    };
                    (path, PieceContent::Column(encoding, column))
                }
                Part::Numeral { column, places } => match &columns.get(column)?.role {
                    ColumnRole::Field(path) => {
                        (path.clone(), PieceContent::Numeral(column, places))
                    }
                    _ => continue,
                },
                Part::Rows(nesting, path, child) => schema
                    .tables
                    .get(child)
                    .map(|_| (path, PieceContent::Rows(nesting, child)))?,
                Part::Inline(path) => (path, PieceContent::Inline),
                Part::Spilled(count) => (Path::default(), PieceContent::Spilled(count)),
                Part::List { .. } => {
                    is_listed = true;
                    continue;
                }
                Part::EmptyEntry { empty } => (empty, PieceContent::Spread),
                Part::Spread { keys, length } => {
                    elements_to_come = length;
                    (keys, PieceContent::Spread)
                }
            };
            let pieces = if is_element {
                &mut layout.pieces.last_mut()?.elements
            } else {
                &mut layout.pieces
            };
            pieces.push(Piece {
                key: member_key(path.steps.last()),
                path,
                content,
                elements: Vec::new(),
                is_listed: std::mem::take(&mut is_listed),
            });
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
    if !text.is_empty()
        && tree.parse(&strict::decode(text)).is_ok()
        && tree.kind(ROOT) == Kind::Object
    {
        for member in tree.written_children(ROOT) {
            visit(tree.key(member), tree.raw(member));
        }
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
            let mut path = string::readable(name)
                .parse()
                .unwrap_or_else(|_| Path::of_keys([name]));
            let key = member_key(path.steps.pop().as_ref());
            spilled.push_back((path, [&key[..], value].concat()));
        });
        Self(Some(Box::new(Parsed {
            exact: values.into_iter(),
            spilled,
        })))
    }

    /// Exact values are listed in the order of the row's pieces.
    pub fn write_next_exact(&mut self, out: &mut Vec<u8>) -> bool {
        self.0
            .as_mut()
            .and_then(|parsed| parsed.exact.next())
            .map(|value| out.extend(value))
            .is_some()
    }

    pub fn next_spilled(&mut self) -> Option<(Path, Vec<u8>)> {
        self.0.as_mut()?.spilled.pop_front()
    }

    /// The members of a flattened object, or with `None` of the row's own, whose place the shape does not give.
    pub fn write_unplaced(&self, inline: Option<&Piece>, out: &mut Vec<u8>) {
        let own = Path::default();
        let object = inline.map_or(&own, |piece| &piece.path);
        for (path, member) in self.0.iter().flat_map(|parsed| &parsed.spilled) {
            if path == object {
                write_member(member, out);
            }
        }
    }
}
