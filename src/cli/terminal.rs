//! Text for a terminal, where the user's data must stay text.

use std::io::{IsTerminal, Write};

use console::style;
use denest::Result;
use denest::text::acts_on_terminal;
use foldhash::HashMap;
use serde::Serialize;

/// Spells out the characters that a terminal would act on.
pub fn clean(text: &str) -> String {
    let mut cleaned = String::new();
    for c in text.chars() {
        if acts_on_terminal(c) {
            cleaned.extend(c.escape_default());
        } else {
            cleaned.push(c);
        }
    }
    cleaned
}

/// Runs `print`, whose output is meant for a program. It stays exact unless standard output is a terminal. There
/// the active characters but the line feed become `\u` escapes, which leaves JSON with the same values.
pub fn print_data<T>(
    out: &mut dyn Write,
    print: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if std::io::stdout().is_terminal() {
        print(&mut Escaping {
            out,
            pending: Vec::new(),
        })
    } else {
        print(out)
    }
}

/// What `print` writes, without colours.
pub fn plain_text(print: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<String> {
    let mut text = Vec::new();
    print(&mut text)?;
    Ok(console::strip_ansi_codes(String::from_utf8_lossy(&text).trim_end()).into_owned())
}

struct Escaping<'o> {
    out: &'o mut dyn Write,
    /// What came after the last ASCII byte, since a write may end inside a character. All formats end in a line feed.
    pending: Vec<u8>,
}

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let Some(last_ascii) = bytes.iter().rposition(u8::is_ascii) else {
            self.pending.extend_from_slice(bytes);
            return Ok(bytes.len());
        };
        self.pending.extend_from_slice(&bytes[..=last_ascii]);
        for c in String::from_utf8_lossy(&self.pending).chars() {
            if c != '\n' && acts_on_terminal(c) {
                write!(self.out, "\\u{:04x}", u32::from(c))?;
            } else {
                self.out.write_all(c.encode_utf8(&mut [0; 4]).as_bytes())?;
            }
        }
        self.pending = bytes[last_ascii + 1..].to_vec();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

pub fn warn(message: impl ToString) {
    let label = style("note:").yellow().for_stderr();
    // There is nowhere to report a failure to write to standard error.
    let _ = writeln!(std::io::stderr(), "{label} {}", clean(&message.to_string()));
}

pub fn print_json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    print_data(out, |out| {
        serde_json::to_writer_pretty(&mut *out, value).map_err(std::io::Error::from)?;
        Ok(writeln!(out)?)
    })
}

/// Pads to a width in terminal columns.
pub fn padded(text: &str, width: usize) -> String {
    console::pad_str(text, width, console::Alignment::Left, None).into_owned()
}

/// The width that fits all of these, as far as that leaves room for more on the line.
pub fn widest(texts: impl IntoIterator<Item: AsRef<str>>) -> usize {
    texts
        .into_iter()
        .map(|text| console::measure_text_width(text.as_ref()))
        .filter(|&width| width <= 56)
        .max()
        .unwrap_or(0)
}

/// The branches in front of each table of a tree, given in tree order as (name, parent).
pub fn branches<'a>(
    tables: impl Iterator<Item = (&'a String, &'a Option<String>)> + Clone,
) -> Vec<String> {
    let mut last_child = HashMap::default();
    for (name, parent) in tables.clone() {
        last_child.insert(parent, name);
    }
    let mut indents: HashMap<&String, String> = HashMap::default();
    let mut branches = Vec::new();
    for (name, parent) in tables {
        let Some(parent_name) = parent else {
            branches.push(String::new());
            continue;
        };
        let indent = indents.get(parent_name).cloned().unwrap_or_default();
        let is_last = last_child[parent] == name;
        branches.push(format!("{indent}{}", if is_last { "└─ " } else { "├─ " }));
        indents.insert(name, indent + if is_last { "   " } else { "│  " });
    }
    branches
}
