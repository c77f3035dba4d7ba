//! Which of a load's flags each command takes: only those that affect it. A rules file may hold any rule.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ValueHint};
use denest::{RuleGroup, Rules};

pub const SOURCES: &str = "Sources";
pub const RELOADS: &str = "Re-loads";
const IDS: &str = "Ids";
const RULES: &str = "Rules";

/// With nothing stored there is no question where a file belongs, and no counter for ids.
const OF_A_DATABASE: [&str; 3] = ["table-per-name", "moved", "ids"];
const OF_LATER_LOADS: [&str; 4] = ["duplicates", "history", "schema", "partition-by"];

pub fn of_load() -> Vec<Arg> {
    all_but(&[], &[])
}

/// It reads no file, and so cannot change what the documents of one are.
pub fn of_rebuild() -> Vec<Arg> {
    let mut flags = all_but(&[], &["records", "wrapper-field", "envelope", "table-by"]);
    flags.retain(|flag| flag.get_help_heading() != Some(SOURCES));
    flags
}

/// The stored rules hold, so it needs only what says which source an input is.
pub fn of_verify() -> Vec<Arg> {
    let mut flags = all_but(&[], &["table-per-name"]);
    flags.retain(|flag| flag.get_help_heading() == Some(SOURCES));
    flags
}

/// It compares the documents that two first loads would store, and makes no rows or ids.
pub fn of_diff() -> Vec<Arg> {
    let of_sources = ["moved", "source", "seed", "seed-filename"];
    let of_ids = ["hash", "ids"];
    let of_columns = ["max-depth", "dates", "lineage", "case", "rename"];
    let names = [&of_sources[..], &OF_LATER_LOADS, &of_ids, &of_columns];
    all_but(&[RuleGroup::Tables], &names.concat())
}

/// It is a first load with none after it.
pub fn of_query() -> Vec<Arg> {
    all_but(&[], &["moved", "history", "schema", "partition-by"])
}

pub fn of_inspect() -> Vec<Arg> {
    let of_ids = ["source", "seed", "hash", "lineage"];
    all_but(
        &[RuleGroup::Reloads],
        &[&OF_A_DATABASE[..], &of_ids].concat(),
    )
}

pub fn of_rows() -> Vec<Arg> {
    all_but(&[RuleGroup::Reloads], &OF_A_DATABASE)
}

pub fn of_flatten() -> Vec<Arg> {
    let names = [&OF_A_DATABASE[..], &OF_LATER_LOADS];
    all_but(&[RuleGroup::Tables], &names.concat())
}

fn all_but(groups: &[RuleGroup], names: &[&str]) -> Vec<Arg> {
    let mut flags = own_flags();
    for (group, heading) in [
        (RuleGroup::Seed, SOURCES),
        (RuleGroup::Reloads, RELOADS),
        (RuleGroup::Ids, IDS),
        (RuleGroup::Document, RULES),
        (RuleGroup::Leaves, RULES),
        (RuleGroup::Tables, RULES),
    ] {
        if !groups.contains(&group) {
            let rules = Rules::flags_of(group).into_iter();
            flags.extend(rules.map(|flag| flag.help_heading(heading)));
        }
    }
    flags.retain(|flag| !names.contains(&flag.get_id().as_str()));
    flags
}

/// Those that are not rules. `GivenFlags` reads them by their names.
fn own_flags() -> Vec<Arg> {
    let flag = |heading, name| Arg::new(name).long(name).help_heading(heading);
    vec![
        flag(SOURCES, "table-per-name")
            .action(ArgAction::SetTrue)
            .conflicts_with("table")
            .help("Give each name among the files a root table, where denest would stop to ask"),
        flag(SOURCES, "moved")
            .value_name("yes|no")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
            .help("Whether a new file is a known one that has moved, where denest would stop to ask"),
        flag(SOURCES, "source")
            .value_name("NAME")
            .help("Know the one input by this name in place of its path, so that a pipe or a dated file is the same source each time"),
        flag(SOURCES, "seed")
            .value_name("TEXT")
            .conflicts_with("seed-filename")
            .help("Mix this into the ids, so that equal documents from different sources stay apart"),
        flag(RULES, "tidy")
            .action(ArgAction::SetTrue)
            .help("Choose rules from the data, and print them as flags"),
        flag(RULES, "rules")
            .value_name("FILE")
            .value_parser(clap::value_parser!(PathBuf))
            .value_hint(ValueHint::FilePath)
            .help("Read rules from a TOML file; flags are added to them"),
    ]
}

pub fn is_repeatable(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}
