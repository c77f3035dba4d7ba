//! Pass 2 on one thread: from a document to its wide row, or to a row for each element of its unwound list.

use std::ops::Range;

use super::cells::{WideRow, unsurveyed};
use super::lists::ListHandling;
use super::places::FlatPlace;
use super::spelling::{BlankLine, LineMark, Lines};
use crate::base::error::Result;
use crate::json::{DocumentText, NodeId, ROOT, Tree, hash, write_canonical};
use crate::passes::{DocumentChunk, SourceJob, Wanted};
use crate::reconcile::Incoming;
use crate::rules::document::identity::{Key, write_repeat, write_root_tail};
use crate::schema::plan::{Plan, Preparer, ValueKind};

const ID_COLUMN: usize = 0;
const INDEX_COLUMN: usize = 1;

pub struct Composer<'p> {
    plan: &'p Plan,
    places: &'p FlatPlace,
    way: Option<Vec<&'p [u8]>>,
    blank: &'p BlankLine,
    preparer: Preparer<'p>,
    key: Option<Key>,
    row: WideRow<'p>,
    id_text: Vec<u8>,
}

impl<'p> Composer<'p> {
    pub fn new(
        plan: &'p Plan,
        places: &'p FlatPlace,
        lists: &'p ListHandling,
        blank: &'p BlankLine,
    ) -> Self {
        Self {
            plan,
            places,
            way: lists.way(),
            blank,
            preparer: Preparer::new(plan),
            key: Key::new(&plan.rules.key),
            row: WideRow::new(blank.format, plan, lists.separator.as_deref()),
            id_text: Vec::new(),
        }
    }

    pub fn compose(
        &mut self,
        chunk: &DocumentChunk<Wanted>,
        jobs: &[SourceJob],
        incoming: &Incoming,
    ) -> Result<Lines> {
        let mut lines = Lines::default();
        chunk.try_for_each(|json, wanted| {
            let job = &jobs[wanted.source.index()];
            let added = self
                .begin_document(json, job.seed.as_deref(), wanted, incoming)
                .and_then(|()| self.add_rows(&mut lines));
            added.map_err(|error| error.at(&job.label, incoming.lines[wanted.arrival], None))
        })?;
        Ok(lines)
    }

    /// Leaves the cells that are not the document's own: its id, and then its lineage.
    fn begin_document(
        &mut self,
        json: DocumentText,
        seed: Option<&str>,
        wanted: &Wanted,
        incoming: &Incoming,
    ) -> Result<()> {
        self.preparer.prepare(json)?;
        let id = self.root_id(seed, wanted.repeat)?;
        self.row.begin(&self.preparer.tree);
        self.row.add_text(ID_COLUMN, id.as_bytes());
        if let Some(stamp) = incoming.stamp(wanted.arrival) {
            let cells = stamp.cells(&mut self.row.value_text);
            for (column, cell) in (self.places.columns.end..).zip(cells) {
                self.row.add_own_cell(column, cell);
            }
        }
        Ok(())
    }

    fn add_rows(&mut self, lines: &mut Lines) -> Result<()> {
        let mut rows = DocumentRows {
            tree: &self.preparer.tree,
            blank: self.blank,
            data_columns: self.places.columns.clone(),
            lineage: 1..self.row.count(),
            row: &mut self.row,
            ancestors: Vec::new(),
            lines,
        };
        match &self.way {
            Some(way) => rows.unwind(ROOT, self.places, way),
            None => rows.add_row(Some(ROOT), self.places, None),
        }
    }

    /// The id of the document's own row in a load.
    fn root_id(&mut self, seed: Option<&str>, repeat: u32) -> Result<String> {
        let text = &mut self.id_text;
        text.clear();
        match &self.key {
            Some(key) => key.write(&self.preparer.tree, text)?,
            None => write_canonical(&self.preparer.tree, ROOT, text),
        }
        let keyed_table = self.key.as_ref().map(|_| self.plan.schema.root.as_str());
        write_root_tail(keyed_table, seed, text);
        write_repeat(repeat.into(), text);
        Ok(hex::encode(hash::digest(self.plan.hash(), &[text]).bytes()))
    }
}

/// Adjacent columns of an ancestor, which are the same in all the rows below it.
struct SharedColumns {
    columns: Range<usize>,
    /// The ancestor's cells, of which those in `columns` count.
    cells: Range<usize>,
    /// Where the first of those rows has them.
    written: Option<Range<LineMark>>,
}

impl SharedColumns {
    fn write(&mut self, row: &WideRow, blank: &BlankLine, lines: &mut Lines) {
        if let Some(written) = &self.written {
            return lines.repeat(written.clone());
        }
        let start = lines.mark();
        let cells = row.cells(self.cells.clone());
        let cells = cells.filter(|(column, _)| self.columns.contains(column));
        lines.push(blank, self.columns.clone(), cells);
        self.written = Some(start..lines.mark());
    }
}

/// Makes the rows of one document.
struct DocumentRows<'a, 'p> {
    tree: &'a Tree,
    blank: &'a BlankLine,
    data_columns: Range<usize>,
    /// Among the row's cells.
    lineage: Range<usize>,
    row: &'a mut WideRow<'p>,
    /// For each object on the way, outermost first: its columns before and after those of the member that leads on.
    ancestors: Vec<[SharedColumns; 2]>,
    lines: &'a mut Lines,
}

impl DocumentRows<'_, '_> {
    /// Every value gives at least one row, so that no ancestor is lost. A single value counts as a list of one.
    fn unwind(&mut self, node: NodeId, place: &FlatPlace, way: &[&[u8]]) -> Result<()> {
        let tree = self.tree;
        match (self.row.kind(tree, node), way) {
            (ValueKind::Null, _) => self.add_row(None, place, None),
            (ValueKind::Array, _) if tree.children(node).next().is_none() => {
                self.add_row(None, place, None)
            }
            (ValueKind::Array, []) => {
                let mut elements = tree.children(node).enumerate();
                elements.try_for_each(|(index, one)| self.add_row(Some(one), place, Some(index)))
            }
            (ValueKind::Array, _) => {
                let mut elements = tree.children(node);
                elements.try_for_each(|element| self.unwind(element, place, way))
            }
            (_, []) => self.add_row(Some(node), place, Some(0)),
            (ValueKind::Object, [name, rest @ ..]) => {
                let Some(member) = tree.get(node, name) else {
                    return self.add_row(Some(node), place, None);
                };
                let inner = place.members.get(*name).ok_or_else(unsurveyed)?;
                let first = self.row.count();
                self.row.add_members(tree, node, place, Some(member))?;
                self.row.sort_from(first);
                let before = place.columns.start..inner.columns.start;
                let after = inner.columns.end..place.columns.end;
                self.ancestors
                    .push([before, after].map(|columns| SharedColumns {
                        columns,
                        cells: first..self.row.count(),
                        written: None,
                    }));
                self.unwind(member, inner, rest)?;
                self.ancestors.pop();
                self.row.cut_to(first);
                Ok(())
            }
            _ => self.add_row(Some(node), place, None),
        }
    }

    /// A row of the ancestors, with this value at its place.
    fn add_row(
        &mut self,
        value: Option<NodeId>,
        place: &FlatPlace,
        index: Option<usize>,
    ) -> Result<()> {
        let Self {
            row, blank, lines, ..
        } = self;
        let first = row.count();
        if let Some(index) = index {
            row.add_number(INDEX_COLUMN, index);
        }
        let data = row.count();
        if let Some(value) = value {
            row.add_value(self.tree, value, place)?;
        }
        row.sort_from(data);

        let own = row.cells(0..1).chain(row.cells(first..data));
        lines.push(blank, 0..self.data_columns.start, own);
        for [before, _] in &mut self.ancestors {
            before.write(row, blank, lines);
        }
        lines.push(blank, place.columns.clone(), row.cells(data..row.count()));
        for [_, after] in self.ancestors.iter_mut().rev() {
            after.write(row, blank, lines);
        }
        let lineage = row.cells(self.lineage.clone());
        lines.push(blank, self.data_columns.end..blank.width(), lineage);
        lines.end(blank);
        row.cut_to(first);
        Ok(())
    }
}
