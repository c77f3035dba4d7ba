//! From flags and a rules file to the library's rules.

use std::collections::BTreeMap;

use denest::{ColumnType, Error, ErrorKind, Path, Result, Rules};
use serde_json::{Value, json};

use super::args::AllRules;
use super::options::{DocumentArgs, IdArgs, LeafArgs, MemoryArgs};

/// The rules of the file, if there is one, with these flags on top.
pub fn value_rules(ids: &IdArgs, document: &DocumentArgs, leaves: &LeafArgs) -> Result<Rules> {
    let from_file = document
        .file
        .as_deref()
        .map(read_rules)
        .transpose()?
        .unwrap_or_default();
    let flags = Rules {
        key: ids.key.clone(),
        hash: ids.hash,
        from_path: document.from_path.clone(),
        records: document.records.clone(),
        wrapper_field: document.wrapper_field.clone(),
        parse: document.parse.clone(),
        envelope: document.envelope,
        try_parse: document.try_parse.clone(),
        unwrap: document.unwrap.clone(),
        header: document.header.clone(),
        transpose: document.transpose.clone(),
        as_number: document.as_number.clone(),
        as_object: document.as_object.clone(),
        exclude: document.exclude.clone(),
        keep_json: leaves.keep_json.clone(),
        max_depth: leaves.max_depth,
        types: one_type_each(&leaves.types)?,
        ..Rules::default()
    };
    with_flags(from_file, &flags)
}

fn one_type_each(given: &[(Path, ColumnType)]) -> Result<BTreeMap<Path, ColumnType>> {
    let mut types = BTreeMap::new();
    for (path, to) in given {
        if let Some(earlier) = types.insert(path.clone(), *to)
            && earlier != *to
        {
            let message = format!("--type {path}={to} contradicts --type {path}={earlier}");
            return Err(Error::new(ErrorKind::Usage, message));
        }
    }
    Ok(types)
}

/// Adds flags to the rules of a file, and fails if that would drop one of those.
fn with_flags(from_file: Rules, flags: &Rules) -> Result<Rules> {
    // Of `map` and `no-map` the newer counts, and `--schema` answers the question that a frozen schema raises.
    const OVERRULED: [&str; 3] = ["map", "no-map", "schema"];
    let before = json!(from_file);
    let merged = from_file.merged(flags);
    let after = json!(merged);
    for (name, value) in before.as_object().into_iter().flatten() {
        if !OVERRULED.contains(&name.as_str()) && !is_kept(value, &after[name]) {
            let message = format!("--{name} contradicts the rules file, where {name} is {value}");
            return Err(Error::new(ErrorKind::Usage, message)
                .hint("leave out the flag, or change the file"));
        }
    }
    Ok(merged)
}

fn is_kept(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Null | Value::Bool(_), _) => true,
        (Value::Array(before), Value::Array(after)) => {
            before.iter().all(|rule| after.contains(rule))
        }
        (Value::Object(before), _) => before.iter().all(|(path, value)| after[path] == *value),
        _ => before == after,
    }
}

fn read_rules(path: &std::path::Path) -> Result<Rules> {
    let bytes = std::fs::read(path).map_err(|error| Error::from(error).about(path.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(
            Error::new(ErrorKind::Usage, "a rules file must be UTF-8").about(path.display())
        );
    }
    toml::from_str(&text).map_err(|error: toml::de::Error| {
        let (line, column) = denest::text::position_after(
            &text.as_bytes()[..error.span().map_or(0, |span| span.start)],
            1,
            1,
        );
        Error::new(ErrorKind::Usage, error.message()).at(
            &path.display().to_string(),
            line,
            Some(column),
        )
    })
}

impl AllRules {
    pub fn rules(&self) -> Result<Rules> {
        let layout = &self.layout;
        let flags = Rules {
            flatten: layout.flatten.clone(),
            no_flatten: layout.no_flatten.clone(),
            spread: layout.spread.clone(),
            as_list: layout.as_list.clone(),
            map: layout.map.clone(),
            no_map: layout.no_map.clone(),
            share: layout.share.clone(),
            carry: layout.carry.clone(),
            names: layout.names,
            ..Rules::default()
        };
        with_flags(
            value_rules(&self.ids, &self.document, &self.leaves)?,
            &flags,
        )
    }
}

impl MemoryArgs {
    pub fn add_to(&self, rules: Rules) -> Result<Rules> {
        let flags = Rules {
            newest: self.newest.clone(),
            deleted: self.deleted.clone(),
            duplicates: self.duplicates,
            file_order: self.file_order.clone(),
            history: self.history,
            schema: self.schema,
            ..Rules::default()
        };
        with_flags(rules, &flags)
    }
}
