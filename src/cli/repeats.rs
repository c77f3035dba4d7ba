//! Refuses a flag that takes one value and is given two, since one would be dropped.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};

fn takes_one_value(flag: &Arg) -> bool {
    !flag.is_positional() && matches!(flag.get_action(), ArgAction::Set)
}

/// `parser` has accepted the arguments. The same value twice is no contradiction, and nor is a repeated switch.
pub fn refuse_second_values(parser: Command, arguments: &[OsString]) -> Result<(), clap::Error> {
    let keep_every_value = |flag: Arg| {
        if takes_one_value(&flag) {
            flag.action(ArgAction::Append)
        } else {
            flag
        }
    };
    let matches = parser
        .clone()
        .mut_subcommands(|command| command.mut_args(keep_every_value))
        .try_get_matches_from(arguments)?;
    for command in parser.get_subcommands() {
        let Some(given) = matches.subcommand_matches(command.get_name()) else {
            continue;
        };
        for flag in command.get_arguments().filter(|flag| takes_one_value(flag)) {
            let mut values = given.get_raw(flag.get_id().as_str()).into_iter().flatten();
            if let Some(first) = values.next()
                && let Some(second) = values.find(|value| *value != first)
            {
                let name = flag.get_long().unwrap_or_default();
                let message = format!(
                    "--{name} takes one value, and is given both {first:?} and {second:?}\n"
                );
                return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
            }
        }
    }
    Ok(())
}
