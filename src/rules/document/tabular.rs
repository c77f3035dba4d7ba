//! `--header` and `--transpose`: tables that are written as rows of arrays or as columns become lists of objects.

use foldhash::{HashMap, HashSet};

use super::writing::{close, copy_member, repeats_a_key, write_member};
use crate::json::{Kind, NodeId, Tree};
use crate::rules::name::free_name;
use crate::rules::path::{Path, Step};

/// Where a description of a column has its name. Socrata's `name` is a caption, so `fieldName` comes first.
const NAME_KEYS: [&[u8]; 7] = [
    b"fieldName",
    b"name",
    b"Name",
    b"ColumnName",
    b"id",
    b"text",
    b"label",
];

/// The name that pandas gives the labels of its rows.
const INDEX: &[u8] = b"index";

/// The names of a table's columns. A repeated one is numbered, unless an exclusion would then miss it.
pub struct Header {
    names: Vec<Vec<u8>>,
    /// A spreadsheet leaves out the empty cells at the end of a row.
    allows_short_rows: bool,
}

impl Header {
    /// From a list of names, or of objects that each describe a column.
    pub fn listed(tree: &Tree, list: NodeId, exclusions: &[Path]) -> Option<Self> {
        if tree.kind(list) != Kind::Array {
            return None;
        }
        let mut names = Vec::new();
        for column in tree.children(list) {
            let described = NAME_KEYS.iter().find_map(|key| tree.get(column, key));
            let name = described.unwrap_or(column);
            names.push(match tree.kind(name) {
                Kind::String => tree.string(name),
                Kind::Integer => tree.raw(name),
                _ => return None,
            });
        }
        Some(Self::new(&names, false, exclusions))
    }

    /// From a first row, which has nothing but strings.
    pub fn in_row(tree: &Tree, row: NodeId, exclusions: &[Path]) -> Option<Self> {
        let mut names = Vec::new();
        for cell in tree.children(row) {
            names.push((tree.kind(cell) == Kind::String).then(|| tree.string(cell))?);
        }
        (tree.kind(row) == Kind::Array && !names.is_empty())
            .then(|| Self::new(&names, true, exclusions))
    }

    fn new(wanted: &[&[u8]], allows_short_rows: bool, exclusions: &[Path]) -> Self {
        let is_excluded = |name: &[u8]| {
            let mut last_steps = exclusions.iter().filter_map(|path| path.steps.last());
            last_steps.any(|step| matches!(step, Step::Key(key) if key[..] == *name))
        };
        let mut taken: HashSet<Vec<u8>> = wanted.iter().map(|name| name.to_vec()).collect();
        let mut seen = HashSet::default();
        let mut names = Vec::new();
        for &name in wanted {
            if seen.insert(name) || is_excluded(name) {
                names.push(name.to_vec());
                continue;
            }
            let substitute = free_name(name, |name| taken.contains(name));
            taken.insert(substitute.clone());
            names.push(substitute);
        }
        Self {
            names,
            allows_short_rows,
        }
    }

    /// Writes a row as an object that starts with the `lead` members. Returns false if it does not fit the
    /// names, and then writes it as it is.
    pub fn write_row(&self, tree: &Tree, row: NodeId, lead: &[u8], out: &mut Vec<u8>) -> bool {
        let cells = tree.children(row).count();
        let fits =
            cells == self.names.len() || (self.allows_short_rows && cells < self.names.len());
        if tree.kind(row) != Kind::Array || !fits {
            out.extend_from_slice(tree.raw(row));
            return false;
        }
        out.push(b'{');
        out.extend_from_slice(lead);
        for (name, cell) in self.names.iter().zip(tree.children(row)) {
            write_member(name, tree.raw(cell), out);
        }
        close(b'}', out);
        true
    }
}

/// Two or more different strings that each start as a word does.
pub fn is_name_list(tree: &Tree, array: NodeId) -> bool {
    let is_name = |cell| {
        let is_word_start =
            |&byte: &u8| byte.is_ascii_alphabetic() || b"_#@".contains(&byte) || byte >= 0x80;
        tree.kind(cell) == Kind::String && tree.string(cell).first().is_some_and(is_word_start)
    };
    let mut seen = HashSet::default();
    tree.children(array).all(is_name)
        && tree
            .children(array)
            .all(|cell| seen.insert(tree.string(cell)))
        && seen.len() >= 2
}

/// Whether the labels of some rows only count them from 0, and so say nothing.
fn are_positions<'t>(labels: impl Iterator<Item = &'t [u8]>) -> bool {
    let mut digits = itoa::Buffer::new();
    labels
        .enumerate()
        .all(|(position, label)| label == digits.format(position).as_bytes())
}

/// Writes a list of rows without its first, which names the cells. Returns how many do not fit.
pub fn write_under_first_row(
    tree: &Tree,
    list: NodeId,
    exclusions: &[Path],
    out: &mut Vec<u8>,
) -> Option<u64> {
    let mut rows = tree.children(list);
    let mut unfit = 0;
    out.push(b'[');
    if let Some(first) = rows.next() {
        let header = Header::in_row(tree, first, exclusions)?;
        for row in rows {
            unfit += u64::from(!header.write_row(tree, row, &[], out));
            out.push(b',');
        }
    }
    close(b']', out);
    Some(unfit)
}

/// Writes a list of rows, each with its label if the holder has an `index` of them. Returns how many do not fit.
pub fn write_beside_names(
    tree: &Tree,
    holder: NodeId,
    list: NodeId,
    header: &Header,
    out: &mut Vec<u8>,
) -> u64 {
    let index = tree.get(holder, INDEX).filter(|&index| {
        index != list
            && tree.kind(index) == Kind::Array
            && tree.children(index).count() == tree.children(list).count()
            && !are_positions(tree.children(index).map(|label| tree.raw(label)))
    });
    let mut labels = index.into_iter().flat_map(|index| tree.children(index));
    let label_name = free_name(INDEX, |name| header.names.iter().any(|own| own == name));
    let mut unfit = 0;
    let mut lead = Vec::new();
    out.push(b'[');
    for row in tree.children(list) {
        lead.clear();
        if let Some(label) = labels.next() {
            write_member(&label_name, tree.raw(label), &mut lead);
        }
        unfit += u64::from(!header.write_row(tree, row, &lead, out));
        out.push(b',');
    }
    close(b']', out);
    unfit
}

/// Writes an object of columns as a list of rows. The columns are arrays of one length, or else objects with the
/// same keys. Any other member is repeated in every row.
pub fn write_transposed(tree: &Tree, object: NodeId, out: &mut Vec<u8>) -> Option<()> {
    if repeats_a_key(tree, object) {
        return None;
    }
    let first_of = |kind| tree.children(object).find(|&node| tree.kind(node) == kind);
    let model = first_of(Kind::Array).or_else(|| first_of(Kind::Object))?;
    let mut columns = Vec::new();
    for member in tree.children(object) {
        let cells = if tree.kind(member) == tree.kind(model) {
            Some(cells_in_order(tree, member, model)?)
        } else {
            None
        };
        columns.push((member, cells));
    }
    let rows: Vec<NodeId> = tree.children(model).collect();
    // With no row to be repeated in, the other members would be lost.
    if rows.is_empty() && columns.iter().any(|(_, cells)| cells.is_none()) {
        return None;
    }
    let has_labels =
        tree.kind(model) == Kind::Object && !are_positions(rows.iter().map(|&row| tree.key(row)));
    let label_name = free_name(INDEX, |name| tree.get(object, name).is_some());
    let mut label = Vec::new();
    out.push(b'[');
    for (position, &row) in rows.iter().enumerate() {
        out.push(b'{');
        if has_labels {
            label.clear();
            tree.write_key(row, &mut label);
            write_member(&label_name, &label, out);
        }
        for (member, cells) in &columns {
            match cells {
                Some(cells) => write_member(tree.key(*member), tree.raw(cells[position]), out),
                None => copy_member(tree, *member, out),
            }
        }
        close(b'}', out);
        out.push(b',');
    }
    close(b']', out);
    Some(())
}

/// A column's cells in the order of the model's, if it has the same rows.
fn cells_in_order(tree: &Tree, column: NodeId, model: NodeId) -> Option<Vec<NodeId>> {
    let cells: Vec<NodeId> = tree.children(column).collect();
    if cells.len() != tree.children(model).count() {
        return None;
    }
    if tree.kind(column) == Kind::Array {
        return Some(cells);
    }
    if repeats_a_key(tree, column) {
        return None;
    }
    let by_label: HashMap<&[u8], NodeId> =
        cells.iter().map(|&cell| (tree.key(cell), cell)).collect();
    tree.children(model)
        .map(|row| by_label.get(tree.key(row)).copied())
        .collect()
}
