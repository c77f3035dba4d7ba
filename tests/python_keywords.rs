//! `python/denest/_options.py` gives Python's keywords their types and help. It is made here, from the flags.
//!
//! After a change to a flag or a rule, run `DENEST_TEST_UPDATE=1 cargo test --test python_keywords`.

#![cfg(feature = "cli")]

use std::any::TypeId;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Arg, ArgAction};
use indexmap::IndexMap;

const UPDATE: &str = "DENEST_TEST_UPDATE=1 cargo test --test python_keywords";

/// Each function, its command, and the keywords that it declares itself or has no use for.
const FUNCTIONS: [(&str, &str, &[&str]); 13] = [
    ("Load", "load", &[]),
    ("Spark", "load", &["to"]),
    ("Query", "query", &["out", "replace", "verbatim"]),
    ("Tables", "rows", &[]),
    ("Inspect", "inspect", &[]),
    ("Diff", "diff", &["from", "to"]),
    ("Verify", "verify", &[]),
    ("Rebuild", "rebuild", &[]),
    ("Restore", "restore", &["as_of"]),
    ("Export", "export", &[]),
    ("Schema", "schema", &[]),
    ("Log", "log", &[]),
    ("Convert", "convert", &[]),
];

const IMPORTS: &str = "\
# fmt: off
# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Literal, TypedDict
";

fn type_of_one(flag: &Arg) -> String {
    if !flag.get_action().takes_values() {
        return "bool".to_owned();
    }
    let parsed = flag.get_value_parser().type_id();
    let words = flag.get_possible_values();
    let words = words.iter().filter(|word| !word.is_hide_set());
    let words = Vec::from_iter(words.map(|word| format!("{:?}", word.get_name())));
    let known = [
        (TypeId::of::<bool>(), "bool"),
        (TypeId::of::<usize>(), "int"),
        (TypeId::of::<NonZeroUsize>(), "int"),
        (TypeId::of::<Duration>(), "float"),
        (TypeId::of::<PathBuf>(), "str | PathLike[str]"),
        (TypeId::of::<denest::AsOf>(), "int | str | date"),
        (TypeId::of::<denest::LoadTime>(), "str | date"),
    ];
    match known.iter().find(|(id, _)| parsed == *id) {
        Some((_, name)) => (*name).to_owned(),
        None if words.is_empty() => "str".to_owned(),
        None => format!("Literal[{}]", words.join(", ")),
    }
}

/// Such as `PATH=TYPE`. A switch has none.
fn form(flag: &Arg) -> &str {
    let name = flag.get_value_names().and_then(<[_]>::first);
    name.map_or("", |name| name.as_str())
}

fn annotation(name: &str, flag: &Arg) -> String {
    let one = type_of_one(flag);
    let mut types = vec![one.clone()];
    if matches!(flag.get_action(), ArgAction::Append) {
        types.push(format!("Sequence[{one}]"));
        types.extend(form(flag).contains('=').then(|| "Mapping[str, str]".into()));
    }
    types.extend((name == "rules").then(|| "Mapping[str, object]".into()));
    types.extend((!flag.is_required_set()).then(|| "None".into()));
    types.join(" | ")
}

/// The flag's help, which names other flags as keywords.
fn docstring(name: &str, flag: &Arg) -> String {
    let help = flag.get_long_help().or(flag.get_help());
    let help = help.unwrap_or_else(|| panic!("{name} has no help"));
    let help = help.to_string().replace("\n\n", ". ").replace('\\', r"\\");
    let as_keyword = |word: &str| match word.strip_prefix("--") {
        Some(rest) => {
            let long = rest.trim_end_matches([',', '.', ';', ':']);
            format!("`{}`{}", long.replace('-', "_"), &rest[long.len()..])
        }
        None => word.to_owned(),
    };
    // An example in quotes stays as it is typed.
    let (prose, example) = help.split_at(help.find(" '").unwrap_or(help.len()));
    let prose = Vec::from_iter(prose.split(' ').map(as_keyword)).join(" ");
    let text = format!("{prose}{example}").replace("repeat it", "give a list");
    let text = text.trim_end_matches('.');
    match form(flag) {
        _ if name == "rules" => format!("{text}. A dict can stand for the file."),
        _ if name == "arrays" => format!("{text}, and the lists that an iterable gives."),
        form if form.contains("PATH") => format!("{form}: {text}."),
        _ => format!("{text}."),
    }
}

/// A keyword that several functions have is declared once, in a base class that is named for those functions.
fn module() -> String {
    let mut takers: IndexMap<(String, bool), Vec<&str>> = IndexMap::new();
    for (function, command, own) in FUNCTIONS {
        for (name, flag) in denest::cli::keywords_of(command) {
            if !own.contains(&name.as_str()) && !flag.is_hide_set() {
                let (types, help) = (annotation(&name, &flag), docstring(&name, &flag));
                let field = format!("    {name}: {types}\n    \"\"\"{help}\"\"\"\n");
                let key = (field, flag.is_required_set());
                takers.entry(key).or_default().push(function);
            }
        }
    }
    let mut bases: IndexMap<(Vec<&str>, bool), String> = IndexMap::new();
    for ((field, is_required), functions) in takers {
        *bases.entry((functions, is_required)).or_default() += &field;
    }
    let base_name = |(functions, is_required): &(Vec<&str>, bool)| {
        let relation = if *is_required { "RequiredBy" } else { "Of" };
        format!("_{relation}{}", functions.concat())
    };
    let mut text = format!(
        "\"\"\"The keywords of each function. Do not edit: `{UPDATE}` writes this.\"\"\"\n\n{IMPORTS}"
    );
    for (base, fields) in &bases {
        let total = if base.1 { "" } else { ", total=False" };
        text += &format!("\n\nclass {}(TypedDict{total}):\n{fields}", base_name(base));
    }
    for (function, command, _) in FUNCTIONS {
        text += &format!("\n\nclass {function}Options(\n");
        for base in bases.keys().filter(|base| base.0.contains(&function)) {
            text += &format!("    {},\n", base_name(base));
        }
        text += &format!("):\n    \"\"\"The flags of `denest {command}`, as keywords.\"\"\"\n");
    }
    text
}

#[test]
fn the_keywords_are_those_of_the_flags() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("python/denest/_options.py");
    let expected = module();
    if std::env::var_os("DENEST_TEST_UPDATE").is_some() {
        std::fs::write(&file, &expected).unwrap();
    }
    let found = std::fs::read_to_string(&file).unwrap();
    assert!(
        found.lines().eq(expected.lines()),
        "python/denest/_options.py is stale; run `{UPDATE}`"
    );
}
