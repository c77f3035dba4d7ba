//! Chooses the tables to convert, and finds what the catalog knows of their columns.

use foldhash::HashMap;

use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::rules::{ColumnType, Dates, Rules};
use crate::schema::inferrer::awaited_times;
use crate::schema::plan::{ColumnId, ColumnRole, Schema, StoredAs, TableId, TimeTypes, ValueTypes};
use crate::store::catalog::{Catalog, RootId, WholeTables};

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
    db: &dyn WholeTables,
    names: &[String],
    dates: Option<Dates>,
) -> Result<Vec<SourceTable>> {
    let mut ours = Vec::new();
    let catalog = Catalog::open(db)?;
    for root in &catalog.state.roots {
        let mut schema = catalog.whole_schema(root)?;
        let rules = Rules {
            dates: dates.or(root.rules.dates),
            ..root.rules.clone()
        };
        for ((table, column), time) in
            awaited_times(&schema, &root.column_kinds, &rules, TimeTypes::All)
        {
            schema.tables[table].columns[column].types = ValueTypes::default().with(time.into());
        }
        let asked_types = asked_types(&schema, &rules);
        // A lake has given columns of dates their type already, and that is undone only on request.
        let undoes_detection =
            dates == Some(Dates::Text) && catalog.state.time_types != TimeTypes::None;
        for (table, _) in schema.tree() {
            let name = &schema.tables[table].name;
            if names.is_empty() || names.iter().any(|asked| asked.eq_ignore_ascii_case(name)) {
                let may_be_times = |column: ColumnId| {
                    let planned = &schema.tables[table].columns[column];
                    let asked = match &planned.role {
                        ColumnRole::Carried(field) => rules.types.get(field).copied(),
                        ColumnRole::LoadedAt => Some(ColumnType::Timestamp),
                        _ => {
                            let own = StoredAs::Column { table, column };
                            let found = asked_types.iter().find(|(place, _)| *place == own);
                            found.map(|&(_, to)| to)
                        }
                    };
                    let keeps_times =
                        planned.types.has_times() && (asked.is_some() || !undoes_detection);
                    keeps_times || (rules.detects_times() && asked != Some(ColumnType::Text))
                };
                ours.push(planned_table(db, root.id, &schema, table, may_be_times)?);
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
    let known = db.table_names()?;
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

/// What each `type` rule applies to.
fn asked_types(schema: &Schema, rules: &Rules) -> Vec<(StoredAs, ColumnType)> {
    let mut asked = Vec::new();
    for (path, &to) in &rules.types {
        asked.extend(schema.matches(path).into_iter().map(|place| (place, to)));
    }
    asked
}

fn plain_table(db: &dyn WholeTables, name: &str, detects_times: bool) -> Result<SourceTable> {
    let mut columns = Vec::new();
    for (name, declared) in db.declared_columns(name)? {
        let types = ValueTypes::default().with(declared);
        columns.push(SourceColumn {
            name,
            types,
            may_be_times: detects_times || types.has_times(),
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
    db: &dyn WholeTables,
    root: RootId,
    schema: &Schema,
    number: TableId,
    may_be_times: impl Fn(ColumnId) -> bool,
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
                column.may_be_times = may_be_times(number);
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
