//! A command that another language calls as a function, with keywords for its flags.

use std::ffi::OsString;

use denest::{
    AsOf, Choice, Converted, Description, Destination, Diff, Error, ExportOptions, Input,
    Inspection, LoadOptions, Monitor, Query, RestoreOptions, Result,
};

use super::args::Command;
use super::invocation::Invocation;
use super::keywords::{self, Keyword, usage};
use super::next_command::choice_words;
use super::terminal::plain_text;
use super::{convert, inspection, report, rules_value, schema_output};

/// A command whose options have been checked. The caller runs it, and brings the inputs.
///
/// ```
/// use denest::cli::{Call, Keyword};
///
/// let keywords = [("dry_run".into(), Keyword::Switch(true)), ("key".into(), Keyword::One("id".into()))];
/// let call = Call::new("load", &["shop.db".into(), "-".into()], &keywords)?;
/// let options = call.load_options(&denest::Monitor::default())?;
///
/// assert!(options.dry_run);
/// assert_eq!(options.rules.key, ["id".parse()?]);
/// # Ok::<(), denest::Error>(())
/// ```
pub struct Call(Invocation);

/// The call that makes a [`Choice`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Answer {
    /// All its keywords.
    pub keywords: Vec<(String, Keyword)>,
    /// Whether the call that asked is to be repeated after it.
    pub is_repeated: bool,
}

impl Call {
    /// `arguments` are the command's positional ones.
    pub fn new(
        command: &str,
        arguments: &[OsString],
        keywords: &[(String, Keyword)],
    ) -> Result<Self> {
        let mut words = vec![command.into()];
        words.extend(keywords::to_flags(command, keywords)?);
        words.push("--".into());
        words.extend_from_slice(arguments);
        Invocation::parse(&words)
            .map(Self)
            .map_err(keywords::refusal)
    }

    /// Of `load`, `rebuild`, `restore`, `verify`, `export`, `schema` or `log`.
    pub fn destination(&self) -> Result<Destination> {
        Ok(match &self.0.command {
            Command::Load(args) => args.destination(),
            Command::Rebuild(args) => args.database.destination(),
            Command::Restore(args) => args.database.destination(),
            Command::Verify(args) => args.database.destination(),
            Command::Export(args) => args.database.destination(),
            Command::Schema(args) => args.database.destination(),
            Command::Log(args) => args.database.destination(),
            _ => return Err(lacks("destination")),
        })
    }

    /// Of `load`, `rebuild`, `verify`, `inspect` or `rows`. A rules file is read now.
    pub fn load_options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        match &self.0.command {
            Command::Load(args) => args.options(monitor),
            Command::Rebuild(args) => args.options(monitor),
            Command::Verify(args) => args.options(monitor),
            Command::Inspect(args) => args.no_database.options(monitor),
            Command::Rows(args) => args.no_database.options(monitor),
            _ => Err(lacks("options of a load")),
        }
    }

    /// Of `restore`, with the load to go back to.
    pub fn restore_options(&self, monitor: &Monitor) -> Result<(AsOf, RestoreOptions)> {
        match &self.0.command {
            Command::Restore(args) => Ok((args.as_of.clone(), args.options(monitor))),
            _ => Err(lacks("options of a restore")),
        }
    }

    /// Of `export`.
    pub fn export_options(&self, monitor: &Monitor) -> Result<ExportOptions> {
        match &self.0.command {
            Command::Export(args) => Ok(args.options(monitor)),
            _ => Err(lacks("options of an export")),
        }
    }

    /// Runs `diff`, on these two inputs or else on what its arguments name.
    pub fn diff(&self, inputs: Option<[Input; 2]>, monitor: &Monitor) -> Result<Diff> {
        match &self.0.command {
            Command::Diff(args) => args.compare(inputs, monitor),
            _ => Err(lacks("two sides")),
        }
    }

    /// Of `query`: its statement, ready to run on these inputs.
    pub fn query(&self, inputs: Vec<Input>, monitor: &Monitor) -> Result<Query> {
        match &self.0.command {
            Command::Query(args) => args.prepare_for_call(inputs, monitor),
            _ => Err(lacks("SQL")),
        }
    }

    /// Runs `convert` into the file or folder that it names, and gives the text that it prints.
    pub fn convert(&self, monitor: &Monitor) -> Result<(Converted, String)> {
        let Command::Convert(args) = &self.0.command else {
            return Err(lacks("output"));
        };
        let converted = args.write_to_path(monitor)?;
        let text = plain_text(|out| convert::print_tables(&converted, out))?;
        Ok((converted, text))
    }

    /// Writes the rules file that `inspect` was asked for, and gives the text that it prints.
    pub fn finish_inspection(&self, found: &Inspection, options: &LoadOptions) -> Result<String> {
        if let Command::Inspect(args) = &self.0.command {
            args.write_rules(found, options)?;
        }
        plain_text(|out| {
            inspection::print_contents(found, out)?;
            report::print_list("note:", &found.notes, usize::MAX, out)
        })
    }

    /// How to make one of the choices of the question that this call has met.
    pub fn answer(&self, choice: &Choice) -> Result<Answer> {
        let (words, is_repeated) = choice_words(choice, &self.0);
        let mut keywords = keywords::from_words(&words)?;
        // A rebuild is told to take a pinned schema from where this call has it.
        let label = ("rules".to_owned(), Keyword::One(rules_value::LABEL.into()));
        if let Some(named) = keywords.iter_mut().find(|keyword| **keyword == label) {
            let mut own = keywords::from_words(&self.0.words)?.into_iter();
            *named = own.find(|(name, _)| name == "rules").unwrap_or(label);
        }
        Ok(Answer {
            keywords,
            is_repeated,
        })
    }
}

/// What `denest schema` prints.
pub fn schema_text(description: &Description) -> Result<String> {
    plain_text(|out| schema_output::print_text(&description.tables, out))
}

fn lacks(what: &str) -> Error {
    usage(format!("this command has no {what}"))
}
