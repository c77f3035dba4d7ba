//! Assembles what a shredder gave, with no database.

use index_vec::IndexVec;

use super::{Assembler, Completeness, RowBlock, RowSource, StoredRow};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::schema::plan::{ColumnId, ColumnRole, Schema, Shape, TableId};
use crate::{Limits, Plan, Rules, Shredder, Survey, Surveyor};

/// A row's position is also the number of its shape.
struct InMemory {
    schema: Schema,
    rows: Vec<(TableId, StoredRow)>,
    shapes: Vec<Shape>,
}

impl InMemory {
    fn matching(&self, table: TableId, role: &ColumnRole, id: Value) -> Vec<StoredRow> {
        let column = self.schema.tables[table].column(role);
        self.rows
            .iter()
            .filter(|(known, row)| *known == table && row.id(column) == id)
            .map(|(_, row)| row.clone())
            .collect()
    }
}

impl RowSource for InMemory {
    fn shape(&mut self, _: TableId, number: i64) -> Result<Option<Shape>> {
        Ok(self.shapes.get(number as usize).cloned())
    }

    fn by_id(&mut self, table: TableId, id: Value) -> Result<Option<StoredRow>> {
        Ok(self.matching(table, &ColumnRole::Id, id).pop())
    }

    fn children(&mut self, table: TableId, parent_id: Value) -> Result<Vec<StoredRow>> {
        Ok(self.matching(table, &ColumnRole::ParentId, parent_id))
    }

    fn next_if(&mut self, _: TableId, _: Option<ColumnId>, _: Value) -> Result<Option<StoredRow>> {
        Ok(None)
    }

    fn continue_after(&mut self, _: TableId, _: &StoredRow) {}
}

/// The document as it comes back, if the row at position `lost` is left out.
fn round_trip(json: &str, lost: Option<usize>) -> (String, Completeness) {
    let plan = Plan::new("t", &Rules::default()).unwrap();
    let mut surveyor = Surveyor::new(&plan, Survey::new(&plan));
    surveyor.observe(json.as_bytes(), None).unwrap();
    let (plan, _) = plan.extend(&surveyor.finish(), &Limits::sqlite()).unwrap();
    let mut shredder = Shredder::new(&plan);
    shredder.push(json.as_bytes(), None, 0).unwrap();
    let batch = shredder.finish();
    let document = &batch.documents[0];
    let mut source = InMemory {
        schema: plan.schema.clone(),
        rows: Vec::new(),
        shapes: Vec::new(),
    };
    let mut values = IndexVec::new();
    let copy_row = |row| {
        let width = plan.schema.tables[batch.table(row)].columns.len();
        batch.fill(row, source.shapes.len() as i64, width, &mut values);
        let mut block = RowBlock::new(width);
        block.push_row(0, values.iter().copied());
        if lost != Some(source.shapes.len()) {
            source
                .rows
                .push((batch.table(row), block.into_rows().remove(0)));
        }
        source.shapes.push(batch.row_type(row).shape.clone());
        Ok(true)
    };
    batch.walk(document.root, copy_row).unwrap();
    let mut out = Vec::new();
    let state = Assembler::new(source, &plan.schema)
        .next(
            batch.link_to(document.root).value(),
            document.own_rows,
            &mut out,
        )
        .unwrap();
    (String::from_utf8(out).unwrap(), state)
}

#[test]
fn rows_give_their_document_back() {
    for json in [
        r#"{"b":null,"a":[[1,2],[],{"x":true}],"c":{},"n":0.10000000000000000001}"#,
        "[1,\"a\"]",
        "7",
    ] {
        assert_eq!(
            round_trip(json, None),
            (json.to_owned(), Completeness::Whole)
        );
    }
}

#[test]
fn a_lost_row_shows() {
    let json = r#"{"a":[1,2],"b":{"c":3}}"#;
    assert_eq!(
        round_trip(json, Some(0)),
        (String::new(), Completeness::Missing)
    );
    assert_eq!(
        round_trip(json, Some(2)),
        (r#"{"a":[1],"b":{"c":3}}"#.into(), Completeness::Incomplete)
    );
    assert_eq!(
        round_trip(json, Some(3)),
        (r#"{"a":[1,2]}"#.into(), Completeness::Incomplete)
    );
}
