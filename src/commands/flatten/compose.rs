//! Pass 2 on one thread: from a document to its wide row.

use std::ops::Range;

use super::places::FlatPlace;
use super::spelling::{BlankLine, FlatFormat, Lines};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::input::csv_cell::write_csv_cell;
use crate::json::{NodeId, ROOT, Tree, hash, write_canonical};
use crate::passes::{SourceJob, TextChunk, Wanted};
use crate::reconcile::Incoming;
use crate::rows::destructurer::LineageStamp;
use crate::rows::shown::write_shown;
use crate::rules::Path;
use crate::rules::document::identity::{Key, write_repeat, write_root_tail};
use crate::schema::plan::{
    Conversion, Converter, Encoding, Plan, Preparer, Scalar, StoredScalar, ValueKind, ValueType,
};

pub struct Composer<'p> {
    places: &'p FlatPlace,
    blank: &'p BlankLine,
    preparer: Preparer<'p>,
    key: Option<Key>,
    row: WideRow<'p>,
}

/// The row being made.
struct WideRow<'p> {
    format: FlatFormat,
    plan: &'p Plan,
    numeric_columns: foldhash::HashSet<Vec<u8>>,
    /// Each cell's column, and its place in `cell_text`.
    cells: Vec<(usize, Range<usize>)>,
    cell_text: Vec<u8>,
    /// The document's text, and what conversions have added.
    value_text: Vec<u8>,
    json: Vec<u8>,
}

impl<'p> Composer<'p> {
    pub fn new(plan: &'p Plan, places: &'p FlatPlace, blank: &'p BlankLine) -> Self {
        let row = WideRow {
            format: blank.format,
            plan,
            numeric_columns: plan.column_kinds.columns_with_missing_marks(),
            cells: Vec::new(),
            cell_text: Vec::new(),
            value_text: Vec::new(),
            json: Vec::new(),
        };
        Self {
            places,
            blank,
            preparer: Preparer::new(plan),
            key: Key::new(&plan.rules.key),
            row,
        }
    }

    pub fn compose(
        &mut self,
        chunk: &TextChunk<Wanted>,
        jobs: &[SourceJob],
        incoming: &Incoming,
    ) -> Result<Lines> {
        let mut lines = Lines::default();
        for (text, wanted) in chunk.documents() {
            let job = &jobs[wanted.source.index()];
            let stamp = incoming.stamp(wanted.arrival);
            let added = self.add_row(text, job.seed.as_deref(), wanted.repeat, stamp, &mut lines);
            added.map_err(|error| error.at(&job.label, incoming.lines[wanted.arrival], None))?;
        }
        Ok(lines)
    }

    fn add_row(
        &mut self,
        json: &[u8],
        seed: Option<&str>,
        repeat: u32,
        stamp: Option<&LineageStamp>,
        lines: &mut Lines,
    ) -> Result<()> {
        self.preparer.prepare(json)?;
        let id = self.root_id(seed, repeat)?;
        let row = &mut self.row;
        row.cells.clear();
        row.cell_text.clear();
        row.value_text.clear();
        row.value_text.extend_from_slice(id.as_bytes());
        row.add_own_cell(0, StoredScalar::text(0..id.len()));
        if let Some(stamp) = stamp {
            let cells = stamp.cells(&mut row.value_text);
            for (column, cell) in (self.blank.width() - cells.len()..).zip(cells) {
                row.add_own_cell(column, cell);
            }
        }

        let tree = &self.preparer.tree;
        row.value_text.clear();
        row.value_text.extend_from_slice(tree.text());
        row.add_value(tree, ROOT, self.places, false)?;
        row.cells.sort_unstable_by_key(|(column, _)| *column);
        lines.push(
            self.blank,
            row.cells
                .iter()
                .map(|(column, text)| (*column, &row.cell_text[text.clone()])),
        );
        Ok(())
    }

    /// The id of the document's own row in a load.
    fn root_id(&mut self, seed: Option<&str>, repeat: u32) -> Result<String> {
        let plan = self.row.plan;
        let text = &mut self.row.json;
        text.clear();
        match &self.key {
            Some(key) => key.write(&self.preparer.tree, text)?,
            None => write_canonical(&self.preparer.tree, ROOT, text),
        }
        let keyed_table = self.key.as_ref().map(|_| plan.schema.root.as_str());
        write_root_tail(keyed_table, seed, text);
        write_repeat(repeat.into(), text);
        Ok(hex::encode(hash::digest(plan.hash(), &[text]).bytes()))
    }
}

impl WideRow<'_> {
    fn add_value(
        &mut self,
        tree: &Tree,
        node: NodeId,
        place: &FlatPlace,
        has_missing_marks: bool,
    ) -> Result<()> {
        let unsurveyed = || Error::input("this input has changed since it was first read");
        let kind = ValueKind::of(tree, node, self.plan.dates);
        if kind == ValueKind::Object && !place.keeps_objects {
            for member in tree.children(node) {
                let key = tree.key(member);
                let is_numeric = node == ROOT && self.numeric_columns.contains(key);
                let inner = place.members.get(key).ok_or_else(unsurveyed)?;
                self.add_value(tree, member, inner, is_numeric)?;
            }
            return Ok(());
        }
        if kind == ValueKind::Array && !place.keeps_arrays && tree.children(node).next().is_some() {
            for (position, element) in tree.children(node).enumerate() {
                let inner = place.elements.get(position).ok_or_else(unsurveyed)?;
                self.add_value(tree, element, inner, false)?;
            }
            return Ok(());
        }
        let Some(column) = place.column.filter(|_| kind != ValueKind::Null) else {
            return Ok(());
        };
        let mut converter = Converter {
            tree,
            base: 0,
            dates: self.plan.dates,
            text: &mut self.value_text,
        };
        let scalar = if kind == ValueKind::Scalar && !place.keeps_scalars {
            let converted = converter.convert(
                node,
                Conversion {
                    to: place.converts_to,
                    has_missing_marks,
                },
            );
            converted.map_err(|error| error.about(Path::of_node(tree, node)))?
        } else {
            converter.json(node)
        };
        self.add_cell(column, scalar, tree.raw(node));
        Ok(())
    }

    /// For a value that is not the document's.
    fn add_own_cell(&mut self, column: usize, cell: StoredScalar) {
        let scalar = Scalar {
            cell,
            encoding: Encoding::Text,
            value_type: ValueType::Text,
        };
        self.add_cell(column, scalar, &[]);
    }

    fn add_cell(&mut self, column: usize, scalar: Scalar, exact: &[u8]) {
        let start = self.cell_text.len();
        let value = scalar.cell.value(&self.value_text);
        let show =
            |out: &mut Vec<u8>| write_shown(scalar.encoding, scalar.value_type, value, exact, out);
        match (self.format, value) {
            (FlatFormat::Jsonl, _) => show(&mut self.cell_text),
            (FlatFormat::Csv, Value::Text(text)) => write_csv_cell(text, &mut self.cell_text),
            (FlatFormat::Csv, _) => {
                self.json.clear();
                show(&mut self.json);
                if self.json != b"null" {
                    write_csv_cell(&self.json, &mut self.cell_text);
                }
            }
        }
        self.cells.push((column, start..self.cell_text.len()));
    }
}
