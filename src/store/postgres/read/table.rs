//! Selects the rows of one table, and gives them the values that were written.

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};

use crate::base::value::Value;
use crate::json::{ROOT, Tree};
use crate::rows::assembler::{RowBlock, StoredRow};
use crate::schema::plan::{ColumnId, ColumnRole, Encoding, Part, Shape, Table};
use crate::store::postgres::cells::{CellReader, VERBATIM};
use crate::store::postgres::relations::Relations;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sqlite::quote;

/// What follows `FROM` to read one of our tables, with its `ctid`. What the user has dropped reads as empty.
pub fn rows_of(db: &PostgresTransaction, relations: &Relations, table: &Table) -> String {
    if !relations.is_lost(table) {
        return db.table(&table.name);
    }
    let relation = relations.of(table);
    let mut columns = Vec::new();
    for column in &table.columns {
        let name = quote(&column.name);
        columns.push(match relation {
            Some(left) if left.attributes.contains_key(&column.name) => name,
            _ => format!("NULL::{} AS {name}", relations.type_of(table, column)),
        });
    }
    let siblings = relation.map(|own| own.sibling_names(table));
    columns.extend(siblings.iter().flatten().map(|name| quote(name)));
    columns.extend(relations.has_verbatim(table).then(|| VERBATIM.to_owned()));
    let columns = columns.join(", ");
    match relation {
        Some(_) => format!("(SELECT ctid, {columns} FROM {})", db.table(&table.name)),
        None => format!("(SELECT NULL::tid AS ctid, {columns} WHERE false)"),
    }
}

pub struct TableReader {
    pub cells: IndexVec<ColumnId, CellReader>,
    has_verbatim: bool,
    /// It gives the `ctid`, the columns in the schema's order, and `__verbatim__`. The table is called `this`.
    pub select: String,
}

impl TableReader {
    pub fn new(db: &PostgresTransaction, relations: &Relations, table: &Table) -> Self {
        let mut cells = IndexVec::new();
        let mut select = String::from("SELECT this.ctid");
        for column in &table.columns {
            let kind = relations.type_of(table, column);
            cells.push(CellReader::new(column, kind));
            select += &format!(", {}", relations.selected(table, column));
        }
        let has_verbatim = relations.has_verbatim(table);
        let verbatim = if has_verbatim { VERBATIM } else { "NULL" };
        select += &format!(
            ", {verbatim}::text FROM {} AS this",
            rows_of(db, relations, table)
        );
        Self {
            cells,
            has_verbatim,
            select,
        }
    }

    /// Takes rows as `select` gives them. A row whose shape is not among `shapes` keeps the texts of its mixed columns.
    pub fn decode<'s>(
        &self,
        table: &Table,
        selected: Vec<StoredRow>,
        shape_of: impl Fn(i64) -> Option<&'s Shape>,
    ) -> Vec<StoredRow> {
        if !self.has_verbatim && self.cells.iter().all(|cell| cell.is_plain()) {
            return selected;
        }
        let needs_shape = self.cells.iter().any(|cell| cell.needs_shape);
        let shape_column = table.column(&ColumnRole::Shape).filter(|_| needs_shape);
        let names = table.columns.iter_enumerated();
        let by_name = HashMap::from_iter(names.map(|(id, column)| (column.name.as_bytes(), id)));
        let mut block = RowBlock::new(self.cells.len());
        let mut buffers: IndexVec<ColumnId, Vec<u8>> = index_vec![Vec::new(); self.cells.len()];
        let mut encodings: IndexVec<ColumnId, _> = index_vec![Encoding::Text; self.cells.len()];
        let mut tree = Tree::default();
        for row in selected {
            encodings.raw.fill(Encoding::Text);
            let shape = row.id(shape_column).integer().and_then(&shape_of);
            for part in shape.iter().flat_map(|shape| &shape.1) {
                if let Part::Column(encoding, column) = *part
                    && let Some(own) = encodings.get_mut(column)
                {
                    *own = encoding;
                }
            }
            let mut verbatim = HashMap::default();
            let kept = row.get(self.cells.next_idx()).text();
            if kept.starts_with(b"{") && tree.parse(kept).is_ok() {
                for member in tree
                    .children(ROOT)
                    .filter(|&member| tree.raw(member).starts_with(b"\""))
                {
                    verbatim.extend(
                        by_name
                            .get(tree.key(member))
                            .map(|&id| (id, tree.string(member))),
                    );
                }
            }
            let values = buffers
                .iter_mut_enumerated()
                .map(|(id, buffer)| match row.get(id) {
                    Value::Null => Value::Null,
                    value => self.cells[id].read(
                        value,
                        verbatim.get(&id).copied(),
                        encodings[id],
                        buffer,
                    ),
                });
            block.push_row(row.rowid(), values);
        }
        block.into_rows()
    }
}
