//! Keeps a database's password from all of the command line but the code that connects.
//!
//! The arguments are parsed without it, so that no error or advice can repeat it, whichever argument it came in.

use std::ffi::OsString;
use std::path::PathBuf;

use denest::text::{resembles_postgres_address, without_password};

use super::args::Command;

pub fn without_passwords(arguments: &[OsString]) -> Vec<OsString> {
    let hidden = |argument: &OsString| {
        let word = argument.to_string_lossy();
        let start = word
            .find('=')
            .filter(|_| word.starts_with("--"))
            .map_or(0, |at| at + 1);
        let (flag, value) = word.split_at(start);
        match resembles_postgres_address(value) {
            true => format!("{flag}{}", without_password(value)).into(),
            false => argument.clone(),
        }
    };
    arguments.iter().map(hidden).collect()
}

/// Gives the command's destination its password back.
pub fn restore_password(command: &mut Command, given: &[OsString], hidden: &[OsString]) {
    if let Some(path) = destination_of(command)
        && let Some(position) = hidden.iter().position(|word| word == path.as_os_str())
    {
        *path = given[position].clone().into();
    }
}

fn destination_of(command: &mut Command) -> Option<&mut PathBuf> {
    Some(match command {
        Command::Load(args) => &mut args.database.path,
        Command::Export(args) => &mut args.database.path,
        Command::Verify(args) => &mut args.database.path,
        Command::Log(args) => &mut args.database.path,
        Command::Rebuild(args) => &mut args.database.path,
        Command::Restore(args) => &mut args.database.path,
        Command::Schema(args) => &mut args.database.path,
        Command::Diff(args) => &mut args.first,
        _ => return None,
    })
}
