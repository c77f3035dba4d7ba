//! Chooses the tables to convert, and finds what the catalog knows of their columns.

use foldhash::HashMap;

use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::rules::{ColumnType, Dates, Rules};
use crate::schema::plan::{ColumnId, ColumnRole, Schema, StoredAs, TableId, ValueType, ValueTypes};
use crate::store::catalog::{Catalog, RootId};
use crate::store::sqlite::Transaction;
use crate::store::sqlite::read::whole_tables;

pub struct SourceColumn {
    pub name: String,
    /// The kinds of value that it has been given, or is declared to hold.
    pub types: ValueTypes,
    /// It becomes a column of dates or timestamps if all its values are such.
    pub may_be_times: bool,
    /// Its number and role, if denest made it.
    pub planned: Option<(ColumnId, ColumnRole)>,
    /// The one table whose ids it holds.
    pub references: Option<String>,
}

impl SourceColumn {
    pub fn has_role(&self, role: &ColumnRole) -> bool {
        self.planned.as_ref().is_some_and(|(_, own)| own == role)
    }
}

/// A table or a view.
pub struct SourceTable {
    pub name: String,
    /// Without `__shape__`, whose numbers mean nothing outside the database.
    pub columns: Vec<SourceColumn>,
    /// Its place in the catalog, if denest made it.
    pub planned: Option<(RootId, TableId)>,
    pub shape_column: Option<String>,
    /// As the catalog has it, for showing progress.
    pub expected_rows: u64,
}

impl SourceTable {
    /// A column, as a message names it.
    pub fn place(&self, column: usize) -> String {
        format!("{}.{}", self.name, self.columns[column].name)
    }
}

/// The named tables and views, each once; or with no names, all the tables that denest has made. `dates`
/// overrules the rule of that name.
pub fn select(
    db: &Transaction,
    names: &[String],
    dates: Option<Dates>,
) -> Result<Vec<SourceTable>> {
    let mut ours = Vec::new();
    let catalog = Catalog::open(db)?;
    for root in &catalog.state.roots {
        let schema = catalog.whole_schema(root)?;
        let rules = Rules {
            dates: dates.or(root.rules.dates),
            ..root.rules.clone()
        };
        let kept_as_text = kept_as_text(&schema, &rules);
        for (table, _) in schema.tree() {
            let name = &schema.tables[table].name;
            if names.is_empty() || names.iter().any(|asked| asked.eq_ignore_ascii_case(name)) {
                let detects = |column: ColumnId| {
                    let is_text = match &schema.tables[table].columns[column].role {
                        ColumnRole::Carried(field) => {
                            rules.types.get(field) == Some(&ColumnType::Text)
                        }
                        _ => kept_as_text.contains(&StoredAs::Column { table, column }),
                    };
                    rules.detects_times() && !is_text
                };
                ours.push(planned_table(db, root.id, &schema, table, detects)?);
            }
        }
    }
    if names.is_empty() {
        if ours.is_empty() {
            return Err(Error::database("nothing has been loaded into it"));
        }
        return Ok(ours);
    }
    let all_detect = catalog
        .state
        .roots
        .iter()
        .all(|root| root.rules.detects_times());
    let known = whole_tables::names(db)?;
    let mut chosen: Vec<SourceTable> = Vec::new();
    for asked in names {
        let Some(name) = known.iter().find(|name| name.eq_ignore_ascii_case(asked)) else {
            return Err(Error::database(format!("there is no table {asked}"))
                .hint(format!("it has: {}", some_of(&known))));
        };
        let is_it = |table: &SourceTable| table.name.eq_ignore_ascii_case(name);
        if let Some(position) = ours.iter().position(is_it) {
            chosen.push(ours.swap_remove(position));
        } else if !chosen.iter().any(is_it) {
            chosen.push(plain_table(
                db,
                name,
                dates.map_or(all_detect, |dates| dates == Dates::Detect),
            )?);
        }
    }
    Ok(chosen)
}

fn kept_as_text(schema: &Schema, rules: &Rules) -> Vec<StoredAs> {
    let texts = rules
        .types
        .iter()
        .filter(|&(_, &to)| to == ColumnType::Text);
    texts.flat_map(|(path, _)| schema.matches(path)).collect()
}

fn plain_table(db: &Transaction, name: &str, may_be_times: bool) -> Result<SourceTable> {
    let mut columns = Vec::new();
    for (name, declared) in whole_tables::columns(db, name)? {
        let value_type = match declared.to_ascii_uppercase().as_str() {
            "BOOLEAN" | "BOOL" => ValueType::Boolean,
            "INTEGER" | "INT" => ValueType::Integer,
            "REAL" => ValueType::Real,
            _ => ValueType::Nothing,
        };
        columns.push(SourceColumn {
            name,
            types: ValueTypes::default().with(value_type),
            may_be_times,
            planned: None,
            references: None,
        });
    }
    Ok(SourceTable {
        name: name.to_owned(),
        columns,
        planned: None,
        shape_column: None,
        expected_rows: 0,
    })
}

fn planned_table(
    db: &Transaction,
    root: RootId,
    schema: &Schema,
    number: TableId,
    detects_times: impl Fn(ColumnId) -> bool,
) -> Result<SourceTable> {
    let planned = &schema.tables[number];
    let mut numbers = HashMap::default();
    for (number, column) in planned.columns.iter_enumerated() {
        numbers.insert(column.name.to_ascii_lowercase(), number);
    }
    let mut table = plain_table(db, &planned.name, false)?;
    table.planned = Some((root, number));
    table.expected_rows = planned.row_count.max(0) as u64;
    for mut column in std::mem::take(&mut table.columns) {
        if let Some(&number) = numbers.get(&column.name.to_ascii_lowercase()) {
            let role = &planned.columns[number].role;
            if *role == ColumnRole::Shape {
                table.shape_column = Some(column.name);
                continue;
            }
            if role.path().is_some() || *role == ColumnRole::LoadedAt {
                column.types = planned.columns[number].types;
                column.may_be_times = column.types.has_times() || detects_times(number);
            }
            column.planned = Some((number, role.clone()));
            column.references = planned
                .referenced_table(role)
                .map(|target| schema.tables[target].name.clone());
        }
        table.columns.push(column);
    }
    Ok(table)
}
