//! Reads and writes what the database remembers of each root table and its schema.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Store, damaged_catalog, from_json, to_json};
use crate::destructure::{MapChoices, Nest};
use crate::error::{Error, Result};
use crate::input::ColumnKinds;
use crate::rules::Rules;
use crate::schema::{Classes, Column, Link, Schema, Table};

#[derive(Clone, Debug)]
pub struct Root {
    pub id: i64,
    pub name: String,
    pub rules: Rules,
    pub maps: MapChoices,
    pub column_kinds: ColumnKinds,
    pub history_since: Option<i64>,
    /// The wide views, once they have been asked for.
    pub views: Option<Vec<String>>,
}

/// An enum as its word in the catalog.
fn word(value: &impl Serialize) -> Result<String> {
    Ok(match from_json(&to_json(value)?)? {
        Value::Object(tagged) => tagged.into_iter().next().map(|(tag, _)| tag).unwrap_or_default(),
        plain => plain.as_str().unwrap_or_default().to_owned(),
    })
}

fn from_word<T: DeserializeOwned>(word: String, content: Option<String>) -> Result<T> {
    serde_json::from_value(content.map_or(json!(word), |content| json!({ word: content }))).map_err(damaged_catalog)
}

impl Store<'_> {
    pub fn roots(&self) -> Result<Vec<Root>> {
        if !self.has_catalog {
            return Ok(Vec::new());
        }
        self.all(
            "SELECT id, name, rules, maps, column_kinds, history_since, views FROM main._denest_roots ORDER BY id",
            [],
            |row| {
                Ok(Root {
                    id: row.get(0)?,
                    name: row.get(1)?,
                    rules: from_json(&row.get::<_, String>(2)?)?,
                    maps: MapChoices(from_json(&row.get::<_, String>(3)?)?),
                    column_kinds: from_json(&row.get::<_, String>(4)?)?,
                    history_since: row.get(5)?,
                    views: row.get::<_, Option<String>>(6)?.as_deref().map(from_json).transpose()?,
                })
            },
        )
    }

    /// The root that was asked for by this name, or else the one whose table has it.
    pub fn find_root(&self, name: &str) -> Result<Option<Root>> {
        let mut roots = self.roots()?;
        if let Some(position) =
            roots.iter().position(|root| root.name.eq_ignore_ascii_case(name)).or(roots.is_empty().then_some(0))
        {
            return Ok(roots.drain(position..).next());
        }
        let ids: Vec<i64> =
            self.column("SELECT root FROM main._denest_tables WHERE number = 0 AND name = ? COLLATE NOCASE", [name])?;
        Ok(roots.into_iter().find(|root| ids.contains(&root.id)))
    }

    /// The root of this name, or every root if there is no name.
    pub fn select_roots(&self, name: Option<&str>) -> Result<Vec<Root>> {
        let Some(name) = name else { return self.roots() };
        if let Some(root) = self.find_root(name)? {
            return Ok(vec![root]);
        }
        let names: Vec<String> = self.roots()?.into_iter().map(|root| root.name).collect();
        let known = if names.is_empty() {
            "nothing has been loaded into it".to_owned()
        } else {
            format!("its root tables are: {}", names.join(", "))
        };
        Err(Error::database(format!("there is no root table {name}")).hint(known))
    }

    pub fn create_root(&self, name: &str) -> Result<Root> {
        self.run(
            "INSERT INTO main._denest_roots (name, rules, maps, column_kinds, is_full) VALUES (?, '{}', '{}', '{}', 0)",
            [name],
        )?;
        self.roots()?.pop().ok_or_else(|| damaged_catalog("a new root is missing"))
    }

    pub fn save_root(&self, root: &Root) -> Result<()> {
        let sql =
            "UPDATE main._denest_roots SET (rules, maps, column_kinds, history_since, views) = (?2, ?3, ?4, ?5, ?6)
                   WHERE id = ?1 AND (rules, maps, column_kinds, history_since, views) IS NOT (?2, ?3, ?4, ?5, ?6)";
        let (rules, maps, kinds) = (to_json(&root.rules)?, to_json(&root.maps.0)?, to_json(&root.column_kinds)?);
        self.run(
            sql,
            params![root.id, rules, maps, kinds, root.history_since, root.views.as_ref().map(to_json).transpose()?],
        )?;
        Ok(())
    }

    pub fn schema(&self, root: &Root) -> Result<Schema> {
        let mut schema = Schema::new(&root.name);
        schema.is_full = self.one("SELECT is_full FROM main._denest_roots WHERE id = ?", [root.id])?;
        self.all(
            "SELECT name, role, keys, is_full, row_count, shared_keys FROM main._denest_tables WHERE root = ?
             ORDER BY number",
            [root.id],
            |row| {
                let nest = Nest {
                    role: from_word(row.get(1)?, None)?,
                    steps: from_json(&row.get::<_, String>(2)?)?,
                    within: from_json(&row.get::<_, String>(5)?)?,
                };
                let mut table = Table::new(row.get(0)?, nest);
                (table.is_full, table.row_count) = (row.get(3)?, row.get(4)?);
                Ok(schema.push_table(table))
            },
        )?;
        let table_count = schema.tables.len();
        let number = |value: u32| {
            Some(value as usize)
                .filter(|&number| number < table_count)
                .ok_or_else(|| damaged_catalog("a table is not listed"))
        };
        let sql = "SELECT table_number, name, purpose, path, classes FROM main._denest_columns WHERE root = ?
                   ORDER BY table_number, position";
        self.all(sql, [root.id], |row| {
            let column = Column {
                name: row.get(1)?,
                purpose: from_word(row.get(2)?, row.get(3)?)?,
                classes: Classes(row.get(4)?),
            };
            Ok(schema.tables[number(row.get(0)?)?].push_column(column))
        })?;
        let sql = "SELECT table_number, path, nesting, child_number FROM main._denest_links WHERE root = ?
                   ORDER BY table_number, position";
        self.all(sql, [root.id], |row| {
            let link = Link {
                path: row.get::<_, String>(1)?.parse()?,
                nesting: from_word(row.get(2)?, None)?,
                table: number(row.get(3)?)?,
            };
            schema.add_link(number(row.get(0)?)?, link);
            Ok(())
        })?;
        Ok(schema)
    }

    /// Writes what differs between a schema and the one that was read.
    pub(super) fn save_schema(&self, root: i64, schema: &Schema, saved: &Schema) -> Result<()> {
        self.run(
            "UPDATE main._denest_roots SET is_full = ?2 WHERE id = ?1 AND is_full != ?2",
            params![root, schema.is_full],
        )?;
        for (table, number) in schema.tables.iter().zip(0u32..) {
            let before = saved.tables.get(number as usize);
            if before.is_none_or(|before| {
                (&before.name, before.is_full, before.row_count) != (&table.name, table.is_full, table.row_count)
            }) {
                let values = params![
                    root,
                    number,
                    table.name,
                    word(&table.nest.role)?,
                    to_json(&table.nest.steps)?,
                    to_json(&table.nest.within)?,
                    table.is_full,
                    table.row_count
                ];
                self.run("INSERT OR REPLACE INTO main._denest_tables VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
            }
            for (column, position) in table.columns.iter().zip(0u32..) {
                if before.and_then(|before| before.columns.get(position as usize)) != Some(column) {
                    let path = column.purpose.path().map(ToString::to_string);
                    let values =
                        params![root, number, position, column.name, word(&column.purpose)?, path, column.classes.0];
                    self.run("INSERT OR REPLACE INTO main._denest_columns VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
                }
            }
            for (link, position) in table.links.iter().zip(0u32..).skip(before.map_or(0, |before| before.links.len())) {
                let values =
                    params![root, number, position, link.path.to_string(), word(&link.nesting)?, link.table as u32];
                self.run("INSERT INTO main._denest_links VALUES (?, ?, ?, ?, ?, ?)", values)?;
            }
        }
        Ok(())
    }

    pub(super) fn forget_schema(&self, root: i64) -> Result<()> {
        for table in ["_denest_tables", "_denest_columns", "_denest_links", "_denest_shapes"] {
            self.run(&format!("DELETE FROM main.{table} WHERE root = ?"), [root])?;
        }
        self.run("UPDATE main._denest_roots SET is_full = 0 WHERE id = ?", [root]).map(drop)
    }
}
