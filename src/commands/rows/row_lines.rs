//! The rows of a batch as JSON Lines.

use crate::json::{ROOT, Tree, strict, string};
use crate::rows::destructurer::{Batch, ColumnSource, RowId};
use crate::rows::shown::{is_rounded, write_shown};
use crate::schema::plan::{ColumnRole, Encoding, Plan, Table};

#[derive(Default)]
pub struct RowLines {
    text: Vec<u8>,
    /// Where each row's line starts, and where the last one ends.
    bounds: Vec<usize>,
    /// The `__exact__` of the row being written.
    exact: Tree,
}

impl RowLines {
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn line(&self, row: RowId) -> &[u8] {
        &self.text[self.bounds[row.index()]..self.bounds[row.index() + 1]]
    }

    pub fn compose(&mut self, plan: &Plan, batch: &Batch) {
        self.text.clear();
        self.bounds.clear();
        self.bounds.push(0);
        let row_count = batch
            .documents
            .last()
            .map_or(0, |last| batch.end(last.root).index());
        for row in (0..row_count).map(RowId::new) {
            self.write_row(&plan.schema.tables[batch.table(row)], batch, row);
            self.bounds.push(self.text.len());
        }
    }

    fn write_row(&mut self, table: &Table, batch: &Batch, row: RowId) {
        self.text.extend_from_slice(b"{\"__name__\":");
        string::write_quoted(table.name.as_bytes(), &mut self.text);
        self.text.extend_from_slice(b",\"__table__\":{");
        self.write_fields(table, batch, row);
        let out = &mut self.text;
        out.extend_from_slice(b"},\"__id__\":");
        Encoding::Text.write(batch.value(row, ColumnSource::Id, 0), out);
        out.extend_from_slice(b",\"__parent_id__\":");
        Encoding::Text.write(batch.value(row, ColumnSource::ParentId, 0), out);
        out.extend_from_slice(b",\"__index__\":");
        Encoding::Int.write(batch.value(row, ColumnSource::Index, 0), out);
        for &(column, source) in &batch.row_type(row).sources {
            let column = &table.columns[column];
            if matches!(column.role, ColumnRole::Key | ColumnRole::ChildId)
                || column.role.is_lineage()
            {
                write_name(&column.name, out);
                Encoding::Text.write(batch.value(row, source, 0), out);
            }
        }
        out.extend_from_slice(b"}\n");
    }

    fn write_fields(&mut self, table: &Table, batch: &Batch, row: RowId) {
        let row_type = batch.row_type(row);
        let mut has_exact = false;
        for &(column, source) in &row_type.sources {
            let column = &table.columns[column];
            let ColumnSource::Cell(cell) = source else {
                continue;
            };
            if column.role.path().is_none() && column.role != ColumnRole::Spill {
                continue;
            }
            write_name(&column.name, &mut self.text);
            let value = batch.value(row, source, 0);
            let Some((encoding, value_type)) = row_type.column_content(cell) else {
                Encoding::Text.write(value, &mut self.text);
                continue;
            };
            let mut exact: &[u8] = &[];
            if is_rounded(encoding, value_type) {
                has_exact = has_exact || self.parse_exact(table, batch, row);
                if has_exact && let Some(member) = self.exact.get(ROOT, column.name.as_bytes()) {
                    exact = self.exact.raw(member);
                }
            }
            write_shown(encoding, value_type, value, exact, &mut self.text);
        }
    }

    fn parse_exact(&mut self, table: &Table, batch: &Batch, row: RowId) -> bool {
        let source = table
            .column(&ColumnRole::Exact)
            .and_then(|column| batch.row_type(row).source_of(column));
        source.is_some_and(|source| {
            self.exact
                .parse(&strict::decode(batch.value(row, source, 0).text()))
                .is_ok()
        })
    }
}

fn write_name(name: &str, out: &mut Vec<u8>) {
    if out.last() != Some(&b'{') {
        out.push(b',');
    }
    string::write_quoted(name.as_bytes(), out);
    out.push(b':');
}
