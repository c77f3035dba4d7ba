//! A workbook is for people: which tables get a sheet, and the order of their columns.

use crate::base::error::Result;
use crate::commands::convert::job::ConvertJob;
use crate::commands::convert::summary::TableSummary;
use crate::commands::convert::tables::{SourceColumn, SourceTable};
use crate::schema::plan::ColumnRole;
use crate::store::catalog::Catalog;

const NO_DATA: &str = "tables that hold no data have no sheet";

/// By name, since a wide view has them too. A map's `__key__` is data.
const JOINING: [&str; 5] = [
    "__id__",
    "__parent_id__",
    "__parent_table__",
    "__index__",
    "__child_id__",
];

fn only_joins(column: &SourceColumn) -> bool {
    // A lake adds this one. In SQLite, a document's own field may have the name.
    let is_root_id = column.name == "__root_id__" && column.planned.is_none();
    is_root_id || JOINING.contains(&column.name.as_str())
}

pub fn data_first(mut table: SourceTable) -> SourceTable {
    table
        .columns
        .sort_by_key(|column| (column.has_role(&ColumnRole::Exact), only_joins(column)));
    table
}

/// Leaves out the tables that have nothing to show. If that is all of them the first stays, as a workbook needs a sheet.
pub fn with_data<'j>(
    job: &mut ConvertJob,
    summaries: Vec<TableSummary<'j>>,
) -> Result<Vec<TableSummary<'j>>> {
    let mut shown = Vec::new();
    let mut empty = Vec::new();
    for summary in summaries {
        if summary.rows == 0 || is_idle_leaf(job, summary.table)? {
            empty.push(summary);
        } else {
            shown.push(summary);
        }
    }
    if shown.is_empty() && !empty.is_empty() {
        shown.push(empty.remove(0));
    }
    for summary in empty {
        job.note(NO_DATA, summary.table.name.clone());
    }
    Ok(shown)
}

/// Whether its rows have only ids, as those of `{}` do, and no other table is joined through them.
fn is_idle_leaf(job: &ConvertJob, table: &SourceTable) -> Result<bool> {
    let is_idle =
        |column: &SourceColumn| only_joins(column) && !column.has_role(&ColumnRole::ChildId);
    let Some((root, number)) = table.planned.filter(|_| table.columns.iter().all(is_idle)) else {
        return Ok(false);
    };
    let catalog = Catalog::open(job.db)?;
    let Some(root) = catalog.state.roots.iter().find(|known| known.id == root) else {
        return Ok(false);
    };
    let planned = &catalog.whole_schema(root)?.tables[number];
    Ok(planned.links.is_empty() && !planned.is_shared())
}
