//! From a document's values to the cells of a wide row.

use std::ops::Range;

use super::lists::write_joined;
use super::places::FlatPlace;
use super::spelling::FlatFormat;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::input::csv_cell::write_csv_cell;
use crate::json::{NodeId, ROOT, Tree};
use crate::rows::shown::write_shown;
use crate::rules::Path;
use crate::schema::plan::{
    Conversion, Converter, Encoding, Plan, Scalar, StoredScalar, ValueKind, ValueType,
};

/// The cells of the row being made. They are a stack, on which an unwound element's follow those of its ancestors.
pub struct WideRow<'p> {
    format: FlatFormat,
    plan: &'p Plan,
    /// Of `--join-lists`.
    separator: Option<&'p str>,
    numeric_columns: foldhash::HashSet<Vec<u8>>,
    /// Each cell's column, and its place in `cell_text`.
    cells: Vec<(usize, Range<usize>)>,
    cell_text: Vec<u8>,
    /// The document's text, and what conversions have added.
    pub value_text: Vec<u8>,
    plain: Vec<u8>,
}

pub fn unsurveyed() -> Error {
    Error::input("this input has changed since it was first read")
}

impl<'p> WideRow<'p> {
    pub fn new(format: FlatFormat, plan: &'p Plan, separator: Option<&'p str>) -> Self {
        Self {
            format,
            plan,
            separator,
            numeric_columns: plan.column_kinds.columns_with_missing_marks(),
            cells: Vec::new(),
            cell_text: Vec::new(),
            value_text: Vec::new(),
            plain: Vec::new(),
        }
    }

    pub fn begin(&mut self, tree: &Tree) {
        self.cut_to(0);
        self.value_text.clear();
        self.value_text.extend_from_slice(tree.text());
    }

    pub fn count(&self) -> usize {
        self.cells.len()
    }

    /// Keeps only so many cells.
    pub fn cut_to(&mut self, count: usize) {
        let dropped = self.cells.drain(count..).map(|(_, text)| text.start);
        self.cell_text.truncate(dropped.min().unwrap_or(usize::MAX));
    }

    /// Puts the cells from this one on in the order of their columns.
    pub fn sort_from(&mut self, first: usize) {
        self.cells[first..].sort_unstable_by_key(|(column, _)| *column);
    }

    /// Some of the cells, each with its column.
    pub fn cells(&self, some: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
        let cells = self.cells[some].iter();
        cells.map(|(column, text)| (*column, &self.cell_text[text.clone()]))
    }

    pub fn kind(&self, tree: &Tree, node: NodeId) -> ValueKind {
        ValueKind::of(tree, node, self.plan.dates)
    }

    pub fn add_value(&mut self, tree: &Tree, node: NodeId, place: &FlatPlace) -> Result<()> {
        self.add_marked_value(tree, node, place, false)
    }

    /// Adds the members of an object, but for one.
    pub fn add_members(
        &mut self,
        tree: &Tree,
        node: NodeId,
        place: &FlatPlace,
        left_out: Option<NodeId>,
    ) -> Result<()> {
        for member in tree.children(node) {
            if Some(member) != left_out {
                let key = tree.key(member);
                let is_numeric = node == ROOT && self.numeric_columns.contains(key);
                let inner = place.members.get(key).ok_or_else(unsurveyed)?;
                self.add_marked_value(tree, member, inner, is_numeric)?;
            }
        }
        Ok(())
    }

    fn add_marked_value(
        &mut self,
        tree: &Tree,
        node: NodeId,
        place: &FlatPlace,
        has_missing_marks: bool,
    ) -> Result<()> {
        let kind = self.kind(tree, node);
        if kind == ValueKind::Object && !place.keeps_objects {
            return self.add_members(tree, node, place, None);
        }
        if kind == ValueKind::Array
            && !place.keeps_arrays
            && (self.separator.is_some() || tree.children(node).next().is_some())
        {
            return self.add_elements(tree, node, place);
        }
        let Some(column) = place.column.filter(|_| kind != ValueKind::Null) else {
            return Ok(());
        };
        if kind == ValueKind::Scalar && place.has_joined_lists {
            return self.add_joined(tree, std::iter::once(node), place);
        }
        let scalar = if kind == ValueKind::Scalar && !place.keeps_scalars {
            self.convert(tree, node, place, has_missing_marks)?
        } else {
            self.converter(tree).json(node)
        };
        self.add_cell(column, scalar, tree.raw(node));
        Ok(())
    }

    fn add_elements(&mut self, tree: &Tree, list: NodeId, place: &FlatPlace) -> Result<()> {
        if place.has_joined_lists {
            self.add_joined(tree, tree.children(list), place)?;
        }
        for (position, element) in tree.children(list).enumerate() {
            let is_joined = self.separator.is_some()
                && matches!(
                    self.kind(tree, element),
                    ValueKind::Scalar | ValueKind::Null
                );
            if !is_joined {
                let inner = place.elements.get(position).ok_or_else(unsurveyed)?;
                self.add_value(tree, element, inner)?;
            }
        }
        Ok(())
    }

    /// One cell for the scalars among the elements. Any other element leaves its place in the cell empty.
    fn add_joined(
        &mut self,
        tree: &Tree,
        elements: impl Iterator<Item = NodeId>,
        place: &FlatPlace,
    ) -> Result<()> {
        let separator = self.separator.unwrap_or_default().as_bytes();
        let mut joined = Vec::new();
        let mut has_scalar = false;
        for (position, element) in elements.enumerate() {
            if position > 0 {
                joined.extend_from_slice(separator);
            }
            if self.kind(tree, element) == ValueKind::Scalar {
                has_scalar = true;
                let scalar = self.convert(tree, element, place, false)?;
                let text = plain_text(scalar, &self.value_text, tree.raw(element), &mut self.plain);
                write_joined(text, separator, &mut joined);
            }
        }
        if let Some(column) = place.column.filter(|_| has_scalar) {
            self.add_text(column, &joined);
        }
        Ok(())
    }

    fn converter<'c>(&'c mut self, tree: &'c Tree) -> Converter<'c> {
        Converter {
            tree,
            base: 0,
            dates: self.plan.dates,
            text: &mut self.value_text,
        }
    }

    fn convert(
        &mut self,
        tree: &Tree,
        node: NodeId,
        place: &FlatPlace,
        has_missing_marks: bool,
    ) -> Result<Scalar> {
        let conversion = Conversion {
            to: place.converts_to,
            has_missing_marks,
        };
        let converted = self.converter(tree).convert(node, conversion);
        converted.map_err(|error| error.about(Path::of_node(tree, node)))
    }

    pub fn add_text(&mut self, column: usize, text: &[u8]) {
        let start = self.value_text.len();
        self.value_text.extend_from_slice(text);
        self.add_own_cell(column, StoredScalar::text(start..self.value_text.len()));
        self.value_text.truncate(start);
    }

    /// Both formats spell it alike.
    pub fn add_number(&mut self, column: usize, number: usize) {
        let start = self.cell_text.len();
        self.cell_text.extend(number.to_string().bytes());
        self.cells.push((column, start..self.cell_text.len()));
    }

    /// For a value that is not the document's.
    pub fn add_own_cell(&mut self, column: usize, cell: StoredScalar) {
        let scalar = Scalar {
            cell,
            encoding: Encoding::Text,
            value_type: ValueType::Text,
        };
        self.add_cell(column, scalar, &[]);
    }

    fn add_cell(&mut self, column: usize, scalar: Scalar, exact: &[u8]) {
        let start = self.cell_text.len();
        let out = &mut self.cell_text;
        match self.format {
            FlatFormat::Jsonl => {
                let value = scalar.cell.value(&self.value_text);
                write_shown(scalar.encoding, scalar.value_type, value, exact, out);
            }
            FlatFormat::Csv => {
                let text = plain_text(scalar, &self.value_text, exact, &mut self.plain);
                write_csv_cell(text, out);
            }
        }
        self.cells.push((column, start..self.cell_text.len()));
    }
}

/// A text without its quotes, a null as nothing, and any other value as JSON, which is made in `scratch`.
fn plain_text<'t>(
    scalar: Scalar,
    value_text: &'t [u8],
    exact: &[u8],
    scratch: &'t mut Vec<u8>,
) -> &'t [u8] {
    let value = scalar.cell.value(value_text);
    if let Value::Text(text) = value {
        return text;
    }
    scratch.clear();
    write_shown(scalar.encoding, scalar.value_type, value, exact, scratch);
    if scratch == b"null" { b"" } else { scratch }
}
