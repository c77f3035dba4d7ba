//! Where the rules' flags stand in a command, and from those flags and a rules file to the library's rules.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use denest::{Error, ErrorKind, Path, Result, RuleGroup, Rules};
use serde_json::{Value, json};

use super::rules_file;

const RULES: &str =
    "Rules (a PATH is dotted keys: items.options, *.name, **.url, \"a.b\", or . for the document)";

#[derive(Args)]
#[command(next_help_heading = "Re-loads", args = Rules::flags_of(RuleGroup::Reloads))]
pub struct ReloadRules {}

#[derive(Args)]
#[command(args = seed_flags())]
pub struct SeedRules {}

#[derive(Args)]
#[command(args = value_flags(), args = under(RULES, RuleGroup::Tables))]
pub struct AllRules {
    /// Choose rules from the data, for the tables that a person would design, and print them as flags
    #[arg(long)]
    pub tidy: bool,
}

fn seed_flags() -> impl Iterator<Item = Arg> {
    let flags = Rules::flags_of(RuleGroup::Seed).into_iter();
    flags.map(|flag| flag.conflicts_with("seed"))
}

/// The flags that apply even where there are no child tables.
pub fn value_flags() -> impl Iterator<Item = Arg> {
    let file = Arg::new("rules")
        .long("rules")
        .value_name("FILE")
        .value_parser(clap::value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath)
        .help("Read rules from a TOML file; flags are added to them")
        .help_heading(RULES);
    under("Ids", RuleGroup::Ids)
        .chain([file])
        .chain(under(RULES, RuleGroup::Document))
        .chain(under(RULES, RuleGroup::Leaves))
}

fn under(heading: &'static str, group: RuleGroup) -> impl Iterator<Item = Arg> {
    let flags = Rules::flags_of(group).into_iter();
    flags.map(move |flag| flag.help_heading(heading))
}

/// Adds no flag to a command, and reads those of every group that the command has.
pub struct GivenRules(ArgMatches);

impl GivenRules {
    /// The rules of the file, if there is one, with the flags on top.
    pub fn read(&self) -> Result<Rules> {
        let from_file = match self.0.try_get_one::<PathBuf>("rules") {
            Ok(Some(file)) => rules_file::read(file)?,
            _ => Rules::default(),
        };
        let mut flags = Rules::from_flags(&self.0)?;
        // Where `--map` and `--no-map` name one path, the later one counts.
        flags
            .map
            .retain(|path| self.last_use("map", path) > self.last_use("no-map", path));
        flags.no_map.retain(|path| !flags.map.contains(path));
        with_flags(from_file, &flags)
    }

    fn last_use(&self, flag: &str, path: &Path) -> Option<usize> {
        let uses = self.0.get_many::<Path>(flag)?.zip(self.0.indices_of(flag)?);
        uses.filter(|(given, _)| *given == path)
            .map(|(_, index)| index)
            .max()
    }
}

impl FromArgMatches for GivenRules {
    fn from_arg_matches(given: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(given.clone()))
    }

    fn update_from_arg_matches(&mut self, given: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(given);
        Ok(())
    }
}

impl Args for GivenRules {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// Adds flags to the rules of a file, and fails if that would drop one of those.
fn with_flags(from_file: Rules, flags: &Rules) -> Result<Rules> {
    // Of `map` and `no-map` the newer counts, and `--schema` answers the question that a frozen schema raises.
    const OVERRULED: [&str; 3] = ["map", "no-map", "schema"];
    for own in from_file.root.values() {
        with_flags(own.clone(), flags)?;
    }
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
