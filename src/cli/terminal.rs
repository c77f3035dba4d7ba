//! Text for a terminal, where the user's data must stay text.

use std::io::Write;

use console::style;
use serde::Serialize;

use crate::error::Result;

/// Spells out the characters that a terminal would act on, or that would reorder the line.
pub fn clean(text: &str) -> String {
    let is_active = |c: char| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
    };
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// An argument as it is typed into a shell.
pub fn shell_word(word: &str) -> String {
    if clean(word) != word {
        let escaped: String = word.bytes().map(|byte| byte.escape_ascii().to_string()).collect();
        return format!("$'{escaped}'");
    }
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=,:+@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn warn(message: &str) {
    // There is nowhere to report a failure to write to standard error.
    let _ = writeln!(std::io::stderr(), "{} {}", style("note:").yellow().for_stderr(), clean(message));
}

pub fn print_json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value).map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}

/// Pads to a width in terminal columns.
pub fn padded(text: &str, width: usize) -> String {
    console::pad_str(text, width, console::Alignment::Left, None).into_owned()
}

/// The width that fits all of these, as far as that leaves room for more on the line.
pub fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts.map(console::measure_text_width).filter(|&width| width <= 56).max().unwrap_or(0)
}

/// The branches in front of each table of a tree, given in tree order as (name, parent).
pub fn branches(tables: &[(&str, Option<&str>)]) -> Vec<String> {
    let last_child: foldhash::HashMap<&str, &str> =
        tables.iter().filter_map(|&(name, parent)| Some((parent?, name))).collect();
    let mut indents: foldhash::HashMap<&str, String> = Default::default();
    let branches = tables.iter().map(|&(name, parent)| {
        let Some(parent) = parent else { return String::new() };
        let (indent, is_last) = (indents.get(parent).cloned().unwrap_or_default(), last_child[parent] == name);
        indents.insert(name, format!("{indent}{}", if is_last { "   " } else { "│  " }));
        format!("{indent}{}", if is_last { "└─ " } else { "├─ " })
    });
    branches.collect()
}
