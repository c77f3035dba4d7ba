//! From the flags of `flag_sets` and a rules file to the library's options.

use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use denest::{Error, ErrorKind, LoadOptions, Path, Result, Rules};
use serde_json::{Value, json};

use super::{rules_file, rules_value};

/// Adds no flag to a command, and reads those that it has from `flag_sets`.
pub struct GivenFlags(ArgMatches);

impl GivenFlags {
    pub fn options(&self) -> Result<LoadOptions> {
        Ok(LoadOptions {
            table_per_name: self.value("table-per-name").unwrap_or_default(),
            moved: self.value("moved"),
            source: self.value("source"),
            seed: self.value("seed"),
            tidy: self.value("tidy").unwrap_or_default(),
            rules: self.rules()?,
            ..LoadOptions::default()
        })
    }

    /// `None` also if the command does not have the flag.
    fn value<T: Clone + Send + Sync + 'static>(&self, flag: &str) -> Option<T> {
        self.0.try_get_one(flag).ok().flatten().cloned()
    }

    /// The rules of the file, if there is one, with the flags on top.
    fn rules(&self) -> Result<Rules> {
        let from_file = match self.value::<PathBuf>("rules") {
            Some(file) => match rules_value::json_in(file.as_os_str()) {
                Some(json) => rules_value::read(json)?,
                None => rules_file::read(&file)?,
            },
            None => Rules::default(),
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

impl FromArgMatches for GivenFlags {
    fn from_arg_matches(given: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(given.clone()))
    }

    fn update_from_arg_matches(&mut self, given: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(given);
        Ok(())
    }
}

impl Args for GivenFlags {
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
