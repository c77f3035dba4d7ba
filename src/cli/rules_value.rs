//! Rules that a function call gives as a value, where the command would name a file.
//!
//! They travel in `--rules`, as JSON after a NUL. No file's name and no command line can have that character.

use std::ffi::{OsStr, OsString};

use denest::{Error, ErrorKind, Result, Rules};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::flag_sets::is_repeatable;

const MARK: char = '\0';

/// Stands for the file's name in errors and advice.
pub const LABEL: &str = "<rules>";

pub fn word_of(json: &str) -> OsString {
    // Escaped, no path in it can pass for an address with a password.
    format!("{MARK}{}", json.replace("://", r":\/\/")).into()
}

pub fn json_in(word: &OsStr) -> Option<&str> {
    word.to_str()?.strip_prefix(MARK)
}

pub fn read(json: &str) -> Result<Rules> {
    let refuse = |error: serde_json::Error| Error::new(ErrorKind::Usage, error.to_string());
    let given = serde_json::from_str(json).map_err(|error| refuse(error).about(LABEL))?;
    let given = as_in_a_file(given);
    // Each by itself first, since the error does not say which rule is at fault.
    for (name, value) in &given {
        let alone = Rules::deserialize(json!({ name: value }));
        alone.map_err(|error| refuse(error).about(name).about(LABEL))?;
    }
    let rules = Rules::deserialize(Value::Object(given));
    Ok(rules
        .map_err(|error| refuse(error).about(LABEL))?
        .of_file(LABEL))
}

/// A rule may be given as its keyword would be: with one value for a list, with pairs as an object, or as null.
fn as_in_a_file(mut rules: Map<String, Value>) -> Map<String, Value> {
    rules.retain(|_, value| !value.is_null());
    let flags = Rules::all_flags();
    for (name, value) in &mut rules {
        let long = name.replace('_', "-");
        let flag = flags.iter().find(|flag| flag.get_id() == long.as_str());
        let is_list = flag.is_some_and(is_repeatable) && name != "type";
        match value {
            Value::String(_) if is_list => *value = json!([value]),
            Value::Object(pairs) if is_list => {
                let setting = |(path, to): (&String, &Value)| match to {
                    Value::String(to) => json!(format!("{path}={to}")),
                    other => other.clone(),
                };
                *value = pairs.iter().map(setting).collect();
            }
            Value::Object(roots) if name == "root" => {
                for own in roots.values_mut().filter_map(Value::as_object_mut) {
                    *own = as_in_a_file(std::mem::take(own));
                }
            }
            _ => {}
        }
    }
    rules
}
