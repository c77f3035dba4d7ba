//! The TOML file that `--rules` reads and `--rules-out` writes.

use std::path::Path;

use clap::{Arg, ArgAction};
use denest::text::position_after;
use denest::{Error, ErrorKind, Inspection, PathStatistics, Result, Rules};
use toml::Value;

use super::rules_text::{assignment, sections, set_rules};

const HEADING: &str = "\
# Rules for `denest load --rules`. Remove the # from those you want.
# A path is dotted keys; * is any one key, and ** any depth.
";

pub fn read(file: &Path) -> Result<Rules> {
    let usage = |message: &str| Error::new(ErrorKind::Usage, message);
    let bytes = std::fs::read(file).map_err(|error| Error::from(error).about(file.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(usage("a rules file must be UTF-8").about(file.display()));
    }
    let rules: Rules = toml::from_str(&text).map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let (line, column) = position_after(&text.as_bytes()[..offset], 1, 1);
        usage(error.message()).at(&file.display().to_string(), line, Some(column))
    })?;
    Ok(rules.of_file(&file.display().to_string()))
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
    let given = set_rules(rules);
    let mut text = HEADING.to_owned();
    for flag in Rules::all_flags() {
        let name = flag.get_id().as_str();
        text += &format!(
            "
# {}
",
            explanation(&flag)
        );
        text += &match given.get(name) {
            Some(value) => assignment(name, value),
            None => {
                let value = suggested_by_data(name, inspection).unwrap_or_else(|| example(&flag));
                format!(
                    "# {name} = {value}
"
                )
            }
        };
    }
    text + &sections(rules)
}

/// The words that a rule can have, if they are few.
fn choices(flag: &Arg) -> Vec<String> {
    let values = flag.get_possible_values().into_iter();
    values
        .map(|value| Value::from(value.get_name()).to_string())
        .collect()
}

fn explanation(flag: &Arg) -> String {
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    match &choices(flag)[..] {
        [] | [_] => format!("{help}."),
        several => format!("{help}. One of {}.", several.join(", ")),
    }
}

/// A value of the right form, as TOML.
fn example(flag: &Arg) -> String {
    let form = flag.get_value_names().and_then(<[_]>::first);
    let one = match (choices(flag).pop(), form.map(|form| form.as_str())) {
        _ if !flag.get_action().takes_values() => return "true".into(),
        (Some(choice), _) => choice,
        (None, Some("N")) => "2".into(),
        (None, form) => Value::from(form.unwrap_or_default()).to_string(),
    };
    match flag.get_action() {
        ArgAction::Append => format!("[{one}]"),
        _ => one,
    }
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
            let path = Value::from(field("integer").unwrap_or("PATH".into()));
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
