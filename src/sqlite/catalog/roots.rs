//! What the database remembers of each root table.

use rusqlite::params;

use crate::error::{Error, Result};
use crate::input::ColumnKinds;
use crate::plan::{MapChoices, Plan, Schema};
use crate::rules::Rules;
use crate::sqlite::sql::{RootId, from_json, json_in, to_json};
use crate::sqlite::transaction::Transaction;

#[derive(Clone, Debug)]
pub struct Root {
    pub id: RootId,
    pub name: String,
    pub rules: Rules,
    pub maps: MapChoices,
    pub column_kinds: ColumnKinds,
    pub history_since: Option<i64>,
    /// The wide views, once they have been asked for.
    pub views: Option<Vec<String>>,
}

impl Root {
    pub fn plan(&self, schema: &Schema) -> Plan {
        Plan {
            maps: self.maps.clone(),
            column_kinds: self.column_kinds.clone(),
            ..Plan::with_schema(schema.clone(), self.rules.clone())
        }
    }

    /// Takes what a plan has decided, but for its schema.
    pub fn adopt(&mut self, plan: &Plan) {
        self.rules.clone_from(&plan.rules);
        self.maps.clone_from(&plan.maps);
        self.column_kinds.clone_from(&plan.column_kinds);
    }
}

pub fn all(db: &Transaction) -> Result<Vec<Root>> {
    if db.format == 0 {
        return Ok(Vec::new());
    }
    let sql = "SELECT id, name, rules, maps, column_kinds, history_since, views FROM main._denest_roots ORDER BY id";
    db.all(sql, [], |row| {
        Ok(Root {
            id: row.get(0)?,
            name: row.get(1)?,
            rules: json_in(row, 2)?,
            maps: json_in(row, 3)?,
            column_kinds: json_in(row, 4)?,
            history_since: row.get(5)?,
            views: row
                .get::<_, Option<String>>(6)?
                .as_deref()
                .map(from_json)
                .transpose()?,
        })
    })
}

/// The root that was asked for by this name, or else the one whose table has it.
pub fn find(db: &Transaction, name: &str) -> Result<Option<Root>> {
    let mut roots = all(db)?;
    if let Some(position) = roots
        .iter()
        .position(|root| root.name.eq_ignore_ascii_case(name))
    {
        return Ok(Some(roots.swap_remove(position)));
    }
    if roots.is_empty() {
        return Ok(None);
    }
    let ids: Vec<RootId> = db.column(
        "SELECT root FROM main._denest_tables WHERE number = 0 AND name = ? COLLATE NOCASE",
        [name],
    )?;
    Ok(roots.into_iter().find(|root| ids.contains(&root.id)))
}

pub fn require(db: &Transaction, name: &str) -> Result<Root> {
    if let Some(root) = find(db, name)? {
        return Ok(root);
    }
    let names: Vec<String> = all(db)?.into_iter().map(|root| root.name).collect();
    let known = if names.is_empty() {
        "nothing has been loaded into it".to_owned()
    } else {
        format!("its root tables are: {}", names.join(", "))
    };
    Err(Error::database(format!("there is no root table {name}")).hint(known))
}

/// The root of this name, or every root if there is no name.
pub fn select(db: &Transaction, name: Option<&str>) -> Result<Vec<Root>> {
    match name {
        Some(name) => Ok(vec![require(db, name)?]),
        None => all(db),
    }
}

/// The name of the root that has a child table of this name.
pub fn owner_of_child(db: &Transaction, table: &str) -> Result<Option<String>> {
    let sql = "SELECT r.name FROM main._denest_tables t JOIN main._denest_roots r ON r.id = t.root
               WHERE t.number > 0 AND t.name = ? COLLATE NOCASE";
    Ok(db.column(sql, [table])?.pop())
}

pub fn create(db: &Transaction, name: &str) -> Result<Root> {
    db.run(
        "INSERT INTO main._denest_roots (name, rules, maps, column_kinds, is_full) VALUES (?, '{}', '{}', '{}', 0)",
        [name],
    )?;
    require(db, name)
}

pub fn save(db: &Transaction, root: &Root) -> Result<()> {
    let sql = "UPDATE main._denest_roots SET (rules, maps, column_kinds, history_since, views) = (?2, ?3, ?4, ?5, ?6)
               WHERE id = ?1 AND (rules, maps, column_kinds, history_since, views) IS NOT (?2, ?3, ?4, ?5, ?6)";
    let views = root.views.as_ref().map(to_json).transpose()?;
    db.run(
        sql,
        params![
            root.id,
            to_json(&root.rules)?,
            to_json(&root.maps)?,
            to_json(&root.column_kinds)?,
            root.history_since,
            views
        ],
    )?;
    Ok(())
}
