//! The formats of `schema`.

use std::io::Write;
use std::path::Path;

use console::style;
use foldhash::HashMap;

use super::args::SchemaFormat;
use super::terminal::{branches, clean, padded, print_data, print_json, widest};
use crate::describe::{Description, TableDescription};
use crate::error::Result;
use crate::schema::Namespace;
use crate::words::counted;

pub fn print(description: &Description, database: &Path, format: SchemaFormat, out: &mut dyn Write) -> Result<()> {
    match format {
        SchemaFormat::Text => print_text(&description.tables, out),
        SchemaFormat::Json => print_json(description, out),
        SchemaFormat::Sql => print_data(out, |out| print_sql(&description.definitions, out)),
        SchemaFormat::Mermaid => print_data(out, |out| print_mermaid(&description.tables, out)),
        SchemaFormat::Html => print_data(out, |out| print_html(description, database, out)),
    }
}

fn print_sql(definitions: &[String], out: &mut dyn Write) -> Result<()> {
    for sql in definitions {
        writeln!(out, "{sql};")?;
    }
    Ok(())
}

fn print_text(tables: &[TableDescription], out: &mut dyn Write) -> Result<()> {
    let branches =
        branches(&tables.iter().map(|table| (table.name.as_str(), table.parent.as_deref())).collect::<Vec<_>>());
    for (position, (table, branch)) in tables.iter().zip(&branches).enumerate() {
        let paths: Vec<String> = table.paths.iter().map(ToString::to_string).collect();
        let from = if table.parent.is_some() { format!("  from {}", clean(&paths.join(", "))) } else { String::new() };
        writeln!(
            out,
            "{branch}{}  {}{}",
            style(clean(&table.name)).bold(),
            counted(table.rows, "row", "rows"),
            style(from).dim()
        )?;
        let has_children = tables.get(position + 1).is_some_and(|next| next.parent.as_ref() == Some(&table.name));
        let indent = branch.replace("├─ ", "│  ").replace("└─ ", "   ") + if has_children { "│  " } else { "   " };
        for join in &table.joins {
            let alias = if join.parent == table.name { " AS parent" } else { "" };
            writeln!(out, "{indent}{}", style(clean(&format!("JOIN {}{alias} ON {}", join.parent, join.on))).cyan())?;
        }
        let is_shown = |column: &&crate::describe::ColumnDescription| {
            column.key.is_some() || matches!(column.name.as_str(), "__key__" | "__spill__")
        };
        let names: Vec<_> = table.columns.iter().filter(is_shown).map(|column| (clean(&column.name), column)).collect();
        let width = widest(names.iter().map(|(name, _)| name.as_str()));
        for (name, column) in &names {
            let path = column
                .path
                .as_ref()
                .map(|path| clean(&path.to_string()))
                .filter(|path| path != name)
                .unwrap_or_default();
            let line = format!(
                "{indent}{}  {:7}  {}",
                padded(name, width),
                if column.declared.is_empty() { "any" } else { column.declared },
                style(path).dim()
            );
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}

/// Mermaid takes only plain words as names, and has no escapes that every version reads.
fn mermaid_word(name: &str, taken: &mut Namespace) -> String {
    let word: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let is_keyword = ["pk", "fk", "uk"].contains(&word.to_ascii_lowercase().as_str());
    taken.claim(&if is_keyword || word.starts_with(|c: char| c.is_ascii_digit()) { format!("_{word}") } else { word })
}

fn print_mermaid(tables: &[TableDescription], out: &mut dyn Write) -> Result<()> {
    let mut taken = Namespace::default();
    // In quotes, a table may be called `class` or `end`.
    let entities: HashMap<&str, String> = tables
        .iter()
        .map(|table| (table.name.as_str(), format!("\"{}\"", mermaid_word(&table.name, &mut taken))))
        .collect();
    writeln!(out, "erDiagram")?;
    for table in tables {
        let (entity, mut taken) = (&entities[table.name.as_str()], Namespace::default());
        writeln!(out, "    {entity} {{")?;
        for column in table
            .columns
            .iter()
            .filter(|column| column.key.is_some() || !matches!(column.name.as_str(), "__shape__" | "__exact__"))
        {
            let role = match column.name.as_str() {
                "__id__" => " PK",
                "__parent_id__" | "__child_id__" => " FK",
                _ => "",
            };
            writeln!(
                out,
                "        {} {}{role}",
                if column.declared.is_empty() { "ANY" } else { column.declared },
                mermaid_word(&column.name, &mut taken)
            )?;
        }
        writeln!(out, "    }}")?;
        for join in &table.joins {
            let ends = match table.role {
                crate::destructure::NestRole::Shared => "}|--o|",
                _ if join.is_many => "||--o{",
                _ => "||--o|",
            };
            writeln!(out, "    {} {ends} {entity} : has", entities[join.parent.as_str()])?;
        }
    }
    Ok(())
}

fn print_html(description: &Description, database: &Path, out: &mut dyn Write) -> Result<()> {
    let name = database.file_name().unwrap_or_default().to_string_lossy();
    let data = serde_json::json!({ "database": name, "tables": description.tables });
    // With no `<` in it, nothing in the data can end its script element.
    let data = data.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let page = include_str!("page/page.html")
        .replace("/* style */", include_str!("page/page.css"))
        .replace("/* script */", include_str!("page/page.js"));
    Ok(out.write_all(page.replacen("/* data */", &data, 1).as_bytes())?)
}
