//! The formats of `schema`.

use std::io::Write;
use std::path::Path;

use console::style;
use denest::text::counted;
use denest::{Description, Monitor, MorePaths, Result, TableDescription};

use super::args::{SchemaFormat, ShowSchema};
use super::mermaid;
use super::progress::with_progress;
use super::rules_text::rules_text;
use super::terminal::{branches, clean, padded, print_data, print_json, widest};

const PARENT_TABLE: &str = "__parent_table__";

pub fn print(args: &ShowSchema, monitor: &Monitor, out: &mut dyn Write) -> Result<()> {
    let destination = args.database.destination();
    let database = &args.database.path;
    let table = args.table.as_deref();
    let describe = |with_profiles| {
        with_progress(monitor, true, || {
            destination.describe(table, with_profiles, monitor)
        })
    };
    match args.format {
        SchemaFormat::Text => print_text(&describe(false)?.tables, out),
        SchemaFormat::Json => print_json(&describe(true)?, out),
        SchemaFormat::Sql => {
            let definitions = describe(false)?.definitions;
            print_data(out, |out| print_sql(&definitions, database.is_file(), out))
        }
        SchemaFormat::Mermaid => {
            let tables = describe(false)?.tables;
            print_data(out, |out| mermaid::print(&tables, out))
        }
        SchemaFormat::Html => {
            let description = describe(true)?;
            print_data(out, |out| print_html(&description, database, out))
        }
        SchemaFormat::Rules => {
            let text = rules_text(&destination.pinned_rules(table, monitor)?);
            print_data(out, |out| Ok(out.write_all(text.as_bytes())?))
        }
    }
}

fn print_sql(definitions: &[String], is_sqlite: bool, out: &mut dyn Write) -> Result<()> {
    if is_sqlite {
        writeln!(
            out,
            "-- The tables' definitions in SQLite's dialect, with no rows.\n\
         -- For PostgreSQL, with the rows: denest convert DB OUT --to postgres"
        )?;
    }
    for sql in definitions {
        writeln!(out, "{sql};")?;
    }
    Ok(())
}

/// Where in the documents a child table's rows are.
fn origin(table: &TableDescription) -> String {
    if table.parent.is_none() || table.paths.is_empty() {
        return String::new();
    }
    let paths: Vec<String> = table.paths.iter().map(ToString::to_string).collect();
    let more = match table.more_paths {
        MorePaths::No => "",
        MorePaths::Maybe => " and maybe more",
        MorePaths::Yes => " and more",
    };
    format!("  from {}{more}", clean(&paths.join(", ")))
}

pub fn print_text(tables: &[TableDescription], out: &mut dyn Write) -> Result<()> {
    let branches = branches(tables.iter().map(|table| (&table.name, &table.parent)));
    for (position, (table, branch)) in tables.iter().zip(&branches).enumerate() {
        writeln!(
            out,
            "{branch}{}  {}{}",
            style(clean(&table.name)).bold(),
            counted(table.rows, "row", "rows"),
            style(origin(table)).dim()
        )?;
        let has_children = tables
            .get(position + 1)
            .is_some_and(|next| next.parent.as_ref() == Some(&table.name));
        let indent = branch.replace("├─ ", "│  ").replace("└─ ", "   ")
            + if has_children { "│  " } else { "   " };
        for join in &table.joins {
            writeln!(out, "{indent}{}", style(clean(&join.clause)).cyan())?;
        }
        let mut shown = Vec::new();
        for column in &table.columns {
            let is_telling = match column.name.as_str() {
                PARENT_TABLE => table.joins.len() > 1,
                name => matches!(name, "__key__" | "__spill__"),
            };
            if column.key.is_some() || is_telling {
                shown.push((clean(&column.name), column));
            }
        }
        let width = widest(shown.iter().map(|(name, _)| name));
        let type_width = shown
            .iter()
            .map(|(_, column)| column.declared.len())
            .fold(7, usize::max);
        for (name, column) in &shown {
            let path = column.path.as_ref().map(|path| clean(&path.to_string()));
            let path = match path {
                None if name == PARENT_TABLE => "filter by it to count one place's rows".into(),
                path => path.filter(|path| path != name).unwrap_or_default(),
            };
            let path = style(path).dim();
            let declared = match column.declared {
                "" => "any",
                declared => declared,
            };
            let line = format!(
                "{indent}{}  {declared:type_width$}  {path}",
                padded(name, width)
            );
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}

fn print_html(description: &Description, database: &Path, out: &mut dyn Write) -> Result<()> {
    let shown = denest::text::without_password(&database.to_string_lossy());
    let name = Path::new(&shown)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let data = serde_json::json!({ "database": name, "tables": description.tables });
    // With no `<` in it, nothing in the data can end its script element.
    let data = data
        .to_string()
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026");
    let script = concat!(
        include_str!("page/elements.js"),
        include_str!("page/diagrams.js"),
        include_str!("page/page.js")
    );
    let page = include_str!("page/page.html")
        .replace("/* style */", include_str!("page/page.css"))
        .replace("/* script */", script);
    Ok(out.write_all(page.replacen("/* data */", &data, 1).as_bytes())?)
}
