//! The TOML file that `--rules` reads and `--rules-out` writes.

use std::path::Path;

use denest::text::position_after;
use denest::{Error, ErrorKind, Inspection, PathStatistics, Result, Rules};
use toml::{Table, Value};

const HEADING: &str = "\
# Rules for `denest load --rules`. Remove the # from those you want.
# A path is dotted keys; * is any one key, and ** any depth.
";

/// The rules that a new file suggests: a line that explains each, and one with its value unless the data gives a better.
const SUGGESTIONS: &str = r#"
The documents are the values at this path.
records = "items"
Strings here hold JSON.
parse = []
Dropped before hashing, so that a volatile field makes no new version.
exclude = []
The fields that identify a document, so that a changed one is updated in place.
key = []
With a key, a document replaces the stored one only if this field is not lower.
newest = "updated_at"
These objects become columns of their parent; "**" for all.
flatten = []
These stay one column of JSON text.
keep-json = []
Everything below this many levels stays JSON text.
max-depth = 2
Objects whose keys are data: a row an entry. Those listed were detected.
map = []
Objects that are records, whatever detection says.
no-map = []
Equal objects here are stored once, with a link table.
share = []
These fields of the document are copied onto its child rows.
carry = []
Converted for querying: "text", "integer" or "real".
type = { "zip" = "text" }
One table per "name" or per "path".
names = "path"
What a new field or type does: "evolve", "freeze" or "ignore".
schema = "freeze"
"md5", or "sha256" for input from someone who might craft a collision.
hash = "sha256"
Equal documents from different files stay apart.
seed-filename = true
Equal documents in two sources are separate things ("keep") or one ("merge").
duplicates = "keep"
With a key, which of two files is the newer, where their names leave that open.
file-order = ["name"]
Replaced and removed versions are kept.
history = true
"#;

pub fn read(file: &Path) -> Result<Rules> {
    let usage = |message: &str| Error::new(ErrorKind::Usage, message);
    let bytes = std::fs::read(file).map_err(|error| Error::from(error).about(file.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(usage("a rules file must be UTF-8").about(file.display()));
    }
    toml::from_str(&text).map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let (line, column) = position_after(&text.as_bytes()[..offset], 1, 1);
        usage(error.message()).at(&file.display().to_string(), line, Some(column))
    })
}

/// Replaces no file that has anything in it.
pub fn write(file: &Path, inspection: &Inspection, rules: &Rules) -> Result<()> {
    if let Ok(existing) = file.metadata()
        && existing.is_file()
        && existing.len() > 0
    {
        let message = "this file exists, and may hold your edits; remove it, or name another";
        return Err(Error::new(ErrorKind::Io, message).about(file.display()));
    }
    let text = file_text(inspection, rules);
    std::fs::write(file, text).map_err(|error| Error::from(error).about(file.display()))
}

/// The rules that were given are in force in the file; the rest are suggestions, commented out.
fn file_text(inspection: &Inspection, rules: &Rules) -> String {
    let mut given = Table::try_from(rules).unwrap_or_default();
    let unset = Table::try_from(Rules::default()).unwrap_or_default();
    let mut text = HEADING.to_owned();
    let mut lines = SUGGESTIONS.trim().lines();
    while let Some(comment) = lines.next()
        && let Some((name, usual)) = lines.next().and_then(|line| line.split_once(" = "))
    {
        let value = given.remove(name);
        if let Some(value) = value.filter(|value| Some(value) != unset.get(name)) {
            text += &format!("\n# {comment}\n{name} = {value}\n");
        } else {
            let value = suggested_by_data(name, inspection).unwrap_or(usual.into());
            text += &format!("\n# {comment}\n# {name} = {value}\n");
        }
    }
    if !given.is_empty() {
        text += &format!("\n# The other rules in force.\n{given}");
    }
    text
}

/// A value for the rule with this name, as TOML.
fn suggested_by_data(name: &str, inspection: &Inspection) -> Option<String> {
    let paths = inspection.paths.iter();
    let field = |wanted: &str| Some(first_field(inspection, wanted)?.path.to_string());
    let listed: Vec<String> = match name {
        "records" => {
            return Some(Value::from(inspection.record_paths.first()?.to_string()).to_string());
        }
        "type" => {
            let path = Value::from(field("integer")?);
            return Some(format!("{{ {path} = \"text\" }}"));
        }
        "parse" => {
            let embedded = paths.filter(|found| holds_json(found));
            embedded.map(|found| found.path.to_string()).collect()
        }
        "map" => {
            let maps = paths.filter_map(PathStatistics::map).take(20);
            maps.map(|path| path.to_string()).collect()
        }
        "key" | "carry" => vec![inspection.likely_keys.first()?.to_string()],
        "flatten" | "share" => vec![field("object")?],
        "keep-json" => vec![field("array")?],
        _ => return None,
    };
    Some(Value::from(listed).to_string())
}

/// The first field with values of this type. Unless that is "array", the field has no arrays.
fn first_field<'i>(inspection: &'i Inspection, wanted: &str) -> Option<&'i PathStatistics> {
    inspection.paths.iter().find(|found| {
        let has = |name: &str| found.types.contains_key(name);
        found.is_field() && has(wanted) && (wanted == "array" || !has("array"))
    })
}

fn holds_json(found: &PathStatistics) -> bool {
    let example = found.example.as_deref().unwrap_or_default();
    example.starts_with("\"{\\\"") || example.starts_with("\"[{")
}
