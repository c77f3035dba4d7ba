//! Puts values into statements as literals, so that any number of statements make one round trip.

use std::fmt::Write;

use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::base::words::excerpt;

/// The session has `standard_conforming_strings` on, and speaks UTF-8.
pub fn literal(text: &str) -> String {
    ["'", &text.replace('\'', "''"), "'"].concat()
}

pub fn write_literal(value: Value, out: &mut String) -> Result<()> {
    match value {
        Value::Null => out.push_str("NULL"),
        Value::Integer(integer) => out.push_str(itoa::Buffer::new().format(integer)),
        Value::Real(real) => _ = write!(out, "'{real}'::float8"),
        Value::Text(bytes) => {
            let text = str::from_utf8(bytes)
                .ok()
                .filter(|text| !text.contains('\0'));
            let text = text.ok_or_else(|| {
                let shown = excerpt(bytes);
                Error::input(format!(
                    "PostgreSQL's text cannot hold {}",
                    shown.escape_debug()
                ))
            })?;
            out.push_str(&literal(text));
        }
        Value::Blob(bytes) => {
            let mut digits = vec![0; 2 * bytes.len()];
            hex::encode_to_slice(bytes, &mut digits).expect("there is room for two digits a byte");
            out.extend(["'\\x", &String::from_utf8_lossy(&digits), "'::bytea"]);
        }
    }
    Ok(())
}

/// Writes a statement of the catalog, with its tables in `schema`. `parameter` writes the one at a position.
pub fn write_statement(
    template: &str,
    schema: &str,
    out: &mut String,
    mut parameter: impl FnMut(usize, &mut String) -> Result<()>,
) -> Result<()> {
    let mut highest = 0;
    for (position, mut piece) in template.split('?').enumerate() {
        if position > 0 {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = piece[..piece.len() - rest.len()]
                .parse()
                .unwrap_or(highest + 1);
            highest = highest.max(number);
            parameter(number - 1, out)?;
            piece = rest;
        }
        for (position, part) in piece.split("main._denest_").enumerate() {
            if position > 0 {
                out.extend([schema, "._denest_"]);
            }
            out.push_str(part);
        }
    }
    Ok(())
}

/// Statements whose results nobody needs, until they are sent together.
#[derive(Default)]
pub struct StatementQueue {
    statements: String,
    /// The plain inserts since the last other statement: each one's start up to `VALUES`, and its rows.
    inserts: Vec<(String, String)>,
}

impl StatementQueue {
    pub fn push(&mut self, sql: &str) {
        self.close_inserts();
        self.statements.extend([sql, ";\n"]);
    }

    /// Plain inserts into one table become one statement.
    pub fn push_template(&mut self, template: &str, schema: &str, values: &[Value]) -> Result<()> {
        let parameter = |position: usize, out: &mut String| write_literal(values[position], out);
        let insert = template.split_once(" VALUES ");
        let Some((start, row)) = insert.filter(|(_, row)| !row.contains("ON CONFLICT")) else {
            self.close_inserts();
            write_statement(template, schema, &mut self.statements, parameter)?;
            self.statements.push_str(";\n");
            return Ok(());
        };
        let mut own = String::new();
        write_statement(start, schema, &mut own, parameter)?;
        let known = self.inserts.iter().position(|(start, _)| *start == own);
        let position = known.unwrap_or(self.inserts.len());
        match known {
            Some(_) => self.inserts[position].1.push(','),
            None => self.inserts.push((own, String::new())),
        }
        write_statement(row, schema, &mut self.inserts[position].1, parameter)
    }

    fn close_inserts(&mut self) {
        for (start, rows) in self.inserts.drain(..) {
            self.statements.extend([&start, " VALUES ", &rows, ";\n"]);
        }
    }

    pub fn size(&self) -> usize {
        let rows = self.inserts.iter().map(|(_, rows)| rows.len());
        self.statements.len() + rows.sum::<usize>()
    }

    pub fn take(&mut self) -> String {
        self.close_inserts();
        std::mem::take(&mut self.statements)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_values_and_inserts_are_joined() {
        let mut queue = StatementQueue::default();
        for text in ["?1 main._denest_", "it's"] {
            let values = [Value::Text(text.as_bytes()), Value::Blob(b"\0")];
            let insert = "INSERT INTO main._denest_a VALUES (?, ?)";
            queue.push_template(insert, "s", &values).unwrap();
        }
        let values = [Value::Integer(-1), Value::Null];
        let update = "UPDATE main._denest_a SET x = ?2 WHERE y = ?1";
        queue.push_template(update, "s", &values).unwrap();
        let expected = "INSERT INTO s._denest_a VALUES ('?1 main._denest_', '\\x00'::bytea),('it''s', '\\x00'::bytea);\n\
                        UPDATE s._denest_a SET x = NULL WHERE y = -1;\n";
        assert_eq!(queue.take(), expected);
    }
}
