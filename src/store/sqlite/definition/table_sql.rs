//! The text of a `CREATE TABLE`, as a list of column definitions that can be changed one by one.

use foldhash::HashMap;

use crate::schema::plan::{Column, ColumnId, ColumnRole, Schema, StoredType, Table};
use crate::store::sqlite::sql::quote;

/// Marks a table as ours. A comment in the definition survives `VACUUM` and `.dump`, and is not
/// copied by `CREATE TABLE AS`.
pub const MARK: &str = "/* made by denest */";

/// What follows the type of `__id__`, where it is the primary key.
pub const KEY: &str = "PRIMARY KEY /* made by denest */";
/// The same until the end of a commit, while the key has an ordinary index or none.
pub const SUSPENDED_KEY: &str = "/* PRIMARY KEY */ /* made by denest */";

/// What follows the key of integers, so that `reserve_user_range` has an effect.
pub const OWN_SEQUENCE: &str = " AUTOINCREMENT";

const CONSTRAINT_WORDS: [&str; 5] = ["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"];

pub struct TableSql {
    head: String,
    /// Each column's name and whole definition.
    pub columns: Vec<(String, String)>,
    /// The table's constraints, the closing parenthesis, and its options.
    foot: String,
}

pub fn id_definition(is_integer: bool, constraint: &str) -> String {
    if is_integer {
        format!("\"__id__\" INTEGER {constraint}{OWN_SEQUENCE}")
    } else {
        format!("\"__id__\" TEXT {constraint}")
    }
}

/// The definition with which a column can be added to a table that exists.
pub fn definition(schema: &Schema, table: &Table, column: &Column) -> String {
    let constraint = match table.referenced_table(&column.role) {
        Some(target) => format!(
            "REFERENCES {} (\"__id__\")",
            quote(&schema.tables[target].name)
        ),
        None if column.role == ColumnRole::Id => MARK.to_owned(),
        None => String::new(),
    };
    let name = quote(&column.name);
    let definition = format!("{name} {} {constraint}", column.sqlite_type());
    definition.trim_end().to_owned()
}

/// Whether denest could have written this definition for a column of this type, white space aside.
pub fn is_our_definition(definition: &str, column: &Column) -> bool {
    if column.role == ColumnRole::Id {
        let is_integer = column.holds_row_numbers();
        let is_key = definition == id_definition(is_integer, KEY);
        // Only hashes have ever been written without the key.
        if is_key || is_integer {
            return is_key;
        }
    }
    let words = words(definition);
    let declared = column.sqlite_type();
    let constraint = match words.get(1..).unwrap_or_default() {
        rest if declared.is_empty() => rest,
        [first, rest @ ..] if *first == declared => rest,
        _ => return false,
    };
    match constraint {
        [] => true,
        ["REFERENCES", _, "(", _, ")"] => column.role.path().is_none(),
        _ => false,
    }
}

/// Whether a column of the user's type gives back unchanged what our type would. The rules are
/// SQLite's, from "Determination Of Column Affinity".
pub fn keeps_values(user_type: &str, is_strict: bool, ours: Option<StoredType>) -> bool {
    let user_type = user_type.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| user_type.contains(part));
    let affinity = if has(&["INT"]) {
        StoredType::Integer
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        StoredType::Text
    } else if user_type.is_empty() || has(&[if is_strict { "ANY" } else { "BLOB" }]) {
        return true;
    } else if has(&["REAL", "FLOA", "DOUB"]) {
        StoredType::Real
    } else {
        StoredType::Integer
    };
    ours.is_some_and(|ours| match ours {
        StoredType::Boolean | StoredType::Integer => affinity == StoredType::Integer,
        StoredType::Real | StoredType::Decimal(_) => affinity == StoredType::Real,
        StoredType::Text | StoredType::Numeric | StoredType::Time(_) => {
            affinity == StoredType::Text
        }
        StoredType::Binary => false,
    })
}

impl TableSql {
    /// A key of hashes starts out suspended, so that its index can be built once the rows are there.
    pub fn new(schema: &Schema, table: &Table) -> Self {
        let mut columns = Vec::new();
        for column in table.ranked_columns() {
            let column = &table.columns[column];
            let definition = match column.role {
                ColumnRole::Id if table.has_integer_ids() => id_definition(true, KEY),
                ColumnRole::Id => id_definition(false, SUSPENDED_KEY),
                _ => definition(schema, table, column),
            };
            columns.push((column.name.clone(), definition));
        }
        Self {
            head: format!("CREATE TABLE main.{} (", quote(&table.name)),
            columns,
            foot: ")".into(),
        }
    }

    /// Splits at the commas that are outside quotes, comments and inner parentheses.
    pub fn parse(sql: &str) -> Self {
        let mut parsed = Self {
            head: sql.to_owned(),
            columns: Vec::new(),
            foot: String::new(),
        };
        let mut at = 0;
        let mut start = 0;
        let mut depth = 0;
        while at < sql.len() {
            let token = first_token(&sql[at..]);
            if token == "(" && depth == 0 {
                parsed.head = sql[..=at].to_owned();
                start = at + 1;
            } else if matches!(token, "," | ")") && depth == 1 {
                let definition = sql[start..at].trim_ascii();
                let name = words(definition).first().copied().unwrap_or_default();
                if CONSTRAINT_WORDS.contains(&name.to_ascii_uppercase().as_str()) {
                    break;
                }
                parsed.columns.push((unquote(name), definition.to_owned()));
                parsed.foot = sql[at..].to_owned();
                start = at + 1;
            }
            depth += i32::from(token == "(") - i32::from(token == ")");
            at += token.len();
        }
        parsed
    }

    /// The columns that the user added, with their definitions.
    pub fn user_columns(&self, table: &Table) -> Vec<(String, String)> {
        let defined = self.columns.iter().zip(self.positions(table));
        let theirs = defined.filter(|(_, position)| position.is_none());
        theirs.map(|(column, _)| column.clone()).collect()
    }

    /// For each column that is defined, its position in the schema, if it is ours.
    pub fn positions(&self, table: &Table) -> Vec<Option<ColumnId>> {
        let positions: HashMap<String, ColumnId> = table
            .columns
            .iter()
            .map(|column| column.name.to_ascii_lowercase())
            .zip(table.columns.indices())
            .collect();
        self.columns
            .iter()
            .map(|(name, _)| positions.get(&name.to_ascii_lowercase()).copied())
            .collect()
    }

    /// The positions in the schema of our columns, in the order that they are defined.
    pub fn order(&self, table: &Table) -> Vec<ColumnId> {
        self.positions(table).into_iter().flatten().collect()
    }

    /// Whether the user has given the table a constraint or an option.
    pub fn has_additions(&self) -> bool {
        words(&self.foot) != [")"]
    }

    /// Whether this word stands after the closing parenthesis, as `STRICT` does.
    pub fn has_option(&self, option: &str) -> bool {
        let words = words(&self.foot);
        let mut options = words.iter().rev().take_while(|word| **word != ")");
        options.any(|word| word.eq_ignore_ascii_case(option))
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}\n  ", self.head);
        for (position, (_, definition)) in self.columns.iter().enumerate() {
            text += definition;
            text += if position + 1 == self.columns.len() {
                "\n"
            } else if definition.contains("--") {
                // The comma of a definition that may end in a line comment goes on the next line.
                "\n  ,\n  "
            } else {
                ",\n  "
            };
        }
        text + &self.foot
    }
}

/// The value of `name = value` among the arguments of a virtual table.
pub fn option_value(sql: &str, name: &str) -> Option<String> {
    let words = words(sql);
    let option = words
        .windows(3)
        .find(|option| option[0].eq_ignore_ascii_case(name) && option[1] == "=")?;
    Some(unquote(option[2]))
}

/// The tokens that are neither white space nor comments.
pub fn words(mut sql: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !sql.is_empty() {
        let token = first_token(sql);
        sql = &sql[token.len()..];
        if !(token.trim_ascii().is_empty() || token.starts_with("--") || token.starts_with("/*")) {
            words.push(token);
        }
    }
    words
}

fn first_token(sql: &str) -> &str {
    let through = |closer: &str, from: usize| {
        sql[from..]
            .find(closer)
            .map_or(sql.len(), |at| from + at + closer.len())
    };
    let length = match sql.as_bytes() {
        [] => 0,
        [b'-', b'-', ..] => through("\n", 2),
        [b'/', b'*', ..] => through("*/", 2),
        [b'[', ..] => through("]", 1),
        [b'"' | b'\'' | b'`', ..] => {
            let mark = &sql[..1];
            let mut end = through(mark, 1);
            while sql[end..].starts_with(mark) {
                end = through(mark, end + 1);
            }
            end
        }
        bytes => bytes
            .iter()
            .take_while(|&&byte| {
                byte.is_ascii_alphanumeric() || b"_$".contains(&byte) || !byte.is_ascii()
            })
            .count()
            .max(1),
    };
    &sql[..length]
}

pub fn unquote(name: &str) -> String {
    match name.as_bytes() {
        [b'[', .., b']'] => name[1..name.len() - 1].to_owned(),
        [b'"', .., b'"'] | [b'\'', .., b'\''] | [b'`', .., b'`'] => {
            name[1..name.len() - 1].replace(&name[..1].repeat(2), &name[..1])
        }
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_split_only_at_their_own_commas() {
        let sql = "CREATE TABLE \"a(\" (\"x,\"\")\" TEXT /* , */, [b c] DECIMAL(1,2) DEFAULT ',', né -- a, b\n)";
        let names = |sql: &str| {
            TableSql::parse(sql)
                .columns
                .into_iter()
                .map(|(name, _)| name)
                .collect::<Vec<_>>()
        };
        assert_eq!(names(sql), ["x,\")", "b c", "né"]);
        assert_eq!(names(&TableSql::parse(sql).text()), names(sql));
    }
}
