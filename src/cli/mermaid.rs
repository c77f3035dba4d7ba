//! `schema` as a Mermaid entity-relationship diagram.

use std::io::Write;

use denest::{Result, TableDescription, TableRole};
use foldhash::{HashMap, HashSet};

use super::terminal::clean;

/// Mermaid reads a name as Markdown, HTML and its own syntax. A character given by its code is none of these.
fn escaped(name: &str) -> String {
    let characters: Vec<char> = name.chars().collect();
    let mut text = String::new();
    for (position, &c) in characters.iter().enumerate() {
        let is_inside_word = || {
            let before = characters[..position].iter().rfind(|&&c| c != '_');
            let after = characters[position..].iter().find(|&&c| c != '_');
            [before, after]
                .iter()
                .all(|c| c.is_some_and(char::is_ascii_alphanumeric))
        };
        if c.is_alphanumeric() || c == '_' && is_inside_word() {
            text.push(c);
        } else {
            text += &format!("#{};", u32::from(c));
        }
    }
    text
}

fn attribute(name: &str) -> String {
    let text = escaped(&clean(name));
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["pk", "fk", "uk"].contains(&text.to_ascii_lowercase().as_str());
    if is_word { text } else { format!("`{text}`") }
}

/// The diagram's name for each table.
fn entities(tables: &[TableDescription]) -> HashMap<&str, String> {
    let mut taken = HashSet::default();
    let mut entities = HashMap::default();
    for table in tables {
        let mut name = clean(&table.name);
        let mut number = 1;
        // Spelling out a control character could give the name of another table.
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{}_{number}", clean(&table.name));
        }
        // In quotes, a table may be called `class` or `end`.
        entities.insert(table.name.as_str(), format!("\"{}\"", escaped(&name)));
    }
    entities
}

pub fn print(tables: &[TableDescription], out: &mut dyn Write) -> Result<()> {
    let entities = entities(tables);
    writeln!(out, "erDiagram")?;
    for table in tables {
        let entity = &entities[table.name.as_str()];
        writeln!(out, "    {entity} {{")?;
        for column in &table.columns {
            let role = match column.name.as_str() {
                "__shape__" | "__exact__" => continue,
                "__id__" => " PK",
                "__parent_id__" | "__child_id__" => " FK",
                _ => "",
            };
            let declared = match column.declared {
                "" => "ANY",
                // A decimal's size has a comma, which is syntax to Mermaid.
                declared => declared.split('(').next().unwrap_or(declared),
            };
            writeln!(out, "        {declared} {}{role}", attribute(&column.name))?;
        }
        writeln!(out, "    }}")?;
        let mut parents: Vec<_> = table
            .joins
            .iter()
            .map(|join| (join.parent.as_str(), join.is_many))
            .collect();
        // An empty table has no joins, but still hangs in the tree.
        if parents.is_empty() {
            parents.extend(table.parent.as_deref().map(|parent| (parent, true)));
        }
        for (parent, is_many) in parents {
            let ends = match table.role {
                TableRole::Shared => "}|--o|",
                _ if is_many => "||--o{",
                _ => "||--o|",
            };
            writeln!(out, "    {} {ends} {entity} : has", entities[parent])?;
        }
    }
    Ok(())
}
