//! The text of a `CREATE TABLE`, as a list of column definitions that can be changed one by one.

use super::quote;
use crate::schema::{Column, Purpose, Schema, Table};

/// Marks a table as ours. A comment in the definition survives `VACUUM` and `.dump`, and is not
/// copied by `CREATE TABLE AS`.
pub const MARK: &str = "/* made by denest */";

pub struct TableSql {
    head: String,
    /// Each column's name and whole definition.
    pub columns: Vec<(String, String)>,
    foot: String,
}

pub fn definition(schema: &Schema, table: &Table, column: &Column) -> String {
    let target = match column.purpose {
        Purpose::ParentId if table.parents.len() == 1 => table.parents.first().copied(),
        Purpose::ChildId => table.shared_table(),
        _ => None,
    };
    let constraint = match target {
        Some(target) => format!("REFERENCES {} (\"__id__\")", quote(&schema.tables[target].name)),
        None if column.purpose == Purpose::Id => MARK.to_owned(),
        None => String::new(),
    };
    format!("{} {} {constraint}", quote(&column.name), column.declared().sql()).trim_end().to_owned()
}

impl TableSql {
    pub fn new(schema: &Schema, table: &Table) -> Self {
        let mut columns: Vec<&Column> = table.columns.iter().collect();
        columns.sort_by_key(|column| column.purpose.rank());
        let columns =
            columns.into_iter().map(|column| (column.name.clone(), definition(schema, table, column))).collect();
        Self { head: format!("CREATE TABLE {} (", quote(&table.name)), columns, foot: ")".into() }
    }

    /// Splits at the commas that are outside quotes, comments and inner parentheses.
    pub fn parse(sql: &str) -> Self {
        let mut parsed = Self { head: sql.to_owned(), columns: Vec::new(), foot: String::new() };
        let (mut at, mut start, mut depth) = (0, 0, 0);
        while at < sql.len() {
            let token = first_token(&sql[at..]);
            match (token, depth) {
                ("(", 0) => (parsed.head, start) = (sql[..=at].to_owned(), at + 1),
                ("," | ")", 1) => {
                    let definition = sql[start..at].trim_ascii();
                    parsed.columns.push((unquote(first_token(definition)), definition.to_owned()));
                    (parsed.foot, start) = (sql[at..].to_owned(), at + 1);
                }
                _ => {}
            }
            depth += i32::from(token == "(") - i32::from(token == ")");
            at += token.len();
        }
        parsed
    }

    pub fn text(&self) -> String {
        // The comma of a definition that may end in a line comment goes on the next line.
        let separator = |definition: &str| if definition.contains("--") { "\n  ,\n  " } else { ",\n  " };
        let mut text = format!("{}\n  ", self.head);
        for (position, (_, definition)) in self.columns.iter().enumerate() {
            text += definition;
            text += if position + 1 < self.columns.len() { separator(definition) } else { "\n" };
        }
        text + &self.foot
    }
}

fn first_token(sql: &str) -> &str {
    let through = |closer: &str, from: usize| sql[from..].find(closer).map_or(sql.len(), |at| from + at + closer.len());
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
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte) || !byte.is_ascii())
            .count()
            .max(1),
    };
    &sql[..length]
}

fn unquote(name: &str) -> String {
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
        let names = |sql: &str| TableSql::parse(sql).columns.into_iter().map(|(name, _)| name).collect::<Vec<_>>();
        assert_eq!(names(sql), ["x,\")", "b c", "né"]);
        assert_eq!(names(&TableSql::parse(sql).text()), names(sql));
    }
}
