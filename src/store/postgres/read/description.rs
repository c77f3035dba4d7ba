//! What `schema` and a report show of the tables: their columns, their definitions, and queries to copy.

use foldhash::HashSet;

use super::damage::root_id_sql;
use super::table::{TableReader, rows_of};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::schema::plan::{ColumnId, Encoding, Schema, StoredType, Table};
use crate::store::catalog::{ColumnProfile, RootId, StoredColumn, example};
use crate::store::postgres::cells::{CellReader, PostgresType};
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sqlite::{is_keyword, quote};

const MOST_SAMPLED_VALUES: usize = 100;

pub fn columns(
    db: &PostgresTransaction,
    table: &Table,
    with_profiles: bool,
) -> Result<Vec<StoredColumn>> {
    let relations = db.relations()?;
    let cells = TableReader::new(db, &relations, table).cells;
    let mut profiles = Vec::new();
    if with_profiles {
        profiles = profile(db, table, &cells.raw)?;
    }
    let mut stored = Vec::new();
    for id in table.ranked_columns() {
        let column = &table.columns[id];
        stored.push(StoredColumn {
            name: column.name.clone(),
            declared: relations.declared_type_of(table, column).label(),
            column: Some(id),
            field_types: None,
            profile: profiles.get(id.index()).cloned(),
        });
        stored.extend(
            relations
                .sibling_of(table, column)
                .map(|sibling| StoredColumn {
                    name: sibling.name,
                    declared: "text",
                    column: Some(id),
                    field_types: None,
                    profile: None,
                }),
        );
    }
    Ok(stored)
}

/// The examples are the most common of a column's first values.
fn profile(
    db: &PostgresTransaction,
    table: &Table,
    cells: &[CellReader],
) -> Result<Vec<ColumnProfile>> {
    let from = db.table(&table.name);
    let names = Vec::from_iter(table.columns.iter().map(|column| quote(&column.name)));
    let counts = Vec::from_iter(names.iter().map(|name| format!("count({name})")));
    let mut filled = Vec::new();
    db.each_row(
        &format!("SELECT {} FROM {from}", counts.join(", ")),
        |row| {
            filled.extend(
                row.0
                    .iter()
                    .map(|count| count.integer().unwrap_or_default()),
            );
            Ok(())
        },
    )?;
    let mut profiles = Vec::new();
    let mut buffer = Vec::new();
    for ((name, cell), filled) in names.iter().zip(cells).zip(filled) {
        let mut values = Vec::new();
        let sql = format!(
            "SELECT {name}::{} FROM {from} WHERE {name} IS NOT NULL LIMIT {}",
            cell.kind.selected(),
            MOST_SAMPLED_VALUES.min(filled as usize)
        );
        let is_boolean = cell.kind == PostgresType::Plain(StoredType::Boolean);
        db.each_row(&sql, |row| {
            values.extend(example(
                cell.read(row.0[0], None, Encoding::Text, &mut buffer),
                is_boolean,
            ));
            Ok(())
        })?;
        profiles.push(ColumnProfile::new(filled, &values));
    }
    Ok(profiles)
}

/// Visits a column of the root rows of the latest documents.
pub fn latest_values(
    db: &PostgresTransaction,
    (root, table): (RootId, &Table),
    column: ColumnId,
    limit: usize,
    skips_repeats: bool,
    visit: &mut dyn FnMut(Value),
) -> Result<()> {
    let relations = db.relations()?;
    let column = &table.columns[column];
    let cell = CellReader::new(column, relations.type_of(table, column));
    let [first, last] = root.documents().map(|document| document.0);
    let only_first_copies = if skips_repeats { "AND repeat = 0" } else { "" };
    let sql = format!(
        "SELECT {} FROM (SELECT {} AS id FROM {} WHERE document BETWEEN {first} AND {last} {only_first_copies}
           ORDER BY document DESC LIMIT {limit}) AS entry JOIN {} AS this ON this.__id__ = entry.id",
        relations.selected(table, column),
        root_id_sql(table),
        db.table("_denest_ledger"),
        rows_of(db, &relations, table)
    );
    let mut buffer = Vec::new();
    db.each_row(&sql, |row| {
        visit(cell.read(row.0[0], None, Encoding::Exact, &mut buffer));
        Ok(())
    })
}

/// The statements that make a schema's tables, and then their constraints and indexes.
pub fn definitions(db: &PostgresTransaction, schema: &Schema) -> Result<Vec<String>> {
    let tables = schema
        .tree()
        .into_iter()
        .map(|(table, _)| &schema.tables[table].name);
    let names = Vec::from_iter(tables.map(|name| literal(&db.table(name))));
    db.first_column(&format!(
        "WITH t AS (SELECT id, place FROM unnest(ARRAY[{}]::regclass[]) WITH ORDINALITY AS t (id, place))
         SELECT sql FROM (
           SELECT 0 AS stage, place, format(E'CREATE TABLE %s (\\n%s\\n)', id, string_agg(
             format('  %I %s', attname, format_type(atttypid, atttypmod)) || coalesce(
               (SELECT format(' COLLATE %I', collname) FROM pg_collation WHERE oid = attcollation AND collname <> 'default'), ''),
             E',\\n' ORDER BY attnum)) AS sql
           FROM t JOIN pg_attribute ON attrelid = id AND attnum > 0 AND NOT attisdropped GROUP BY id, place
           UNION ALL SELECT CASE contype WHEN 'f' THEN 2 ELSE 1 END, place,
             format('ALTER TABLE %s ADD %s', id, pg_get_constraintdef(oid))
           FROM t JOIN pg_constraint ON conrelid = id AND contype IN ('p', 'u', 'f', 'c', 'x')
           UNION ALL SELECT 1, place, pg_get_indexdef(indexrelid, 0, true) FROM t JOIN pg_index ON indrelid = id
           WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = id AND contype <> 'f')
         ) AS statements ORDER BY stage, place, sql",
        names.join(", ")
    ))
}

/// Turns the queries that are composed for SQLite into PostgreSQL's, which folds a bare name to lower case and has
/// keywords of its own.
pub struct QueryRespeller {
    keywords: HashSet<String>,
}

impl QueryRespeller {
    pub fn new(db: &PostgresTransaction) -> Result<Self> {
        let keywords =
            db.first_column("SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')")?;
        Ok(Self {
            keywords: keywords.into_iter().collect(),
        })
    }

    /// With a `schema`, which is SQL, the tables are named with that.
    pub fn respell(&self, mut query: &str, schema: Option<&str>) -> String {
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut out = String::new();
        while let Some(first) = query.chars().next() {
            let length = match first {
                '"' | '\'' => query[1..].find(first).map(|end| end + 2),
                _ if is_in_word(first) => query.find(|c| !is_in_word(c)),
                _ => Some(first.len_utf8()),
            };
            let token;
            (token, query) = query.split_at(length.unwrap_or(query.len()));
            if let Some(schema) =
                schema.filter(|_| out.ends_with(" FROM ") || out.ends_with(" JOIN "))
            {
                out.extend([schema, "."]);
            }
            // A name that is one of SQLite's keywords has its quotes already.
            let is_name = is_in_word(first) && !is_keyword(token);
            if is_name && (token.contains(char::is_uppercase) || self.keywords.contains(token)) {
                out.push_str(&quote(token));
            } else {
                out.push_str(token);
            }
        }
        out
    }
}
