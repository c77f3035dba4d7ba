//! What a load on many machines refuses.

use crate::base::error::{Error, Result};
use crate::commands::load::LoadOptions;
use crate::input::InputFormat;
use crate::reconcile::Mode;
use crate::rules::{Rules, SchemaMode};

/// `rules` are the stored ones with those of the load.
pub fn refuse_options(options: &LoadOptions, rules: &Rules, has_documents: bool) -> Result<()> {
    let read = &options.read;
    let is_table = read.selection.is_some()
        || read.dialect.delimiter.is_some()
        || !matches!(read.dialect.format, None | Some(InputFormat::Json));
    let refused = [
        (options.mode == Mode::Sync, "--sync"),
        (options.patch, "--patch"),
        (options.snapshots, "--snapshots"),
        (options.repair, "--repair"),
        (!options.answers.is_empty(), "--answer"),
        (options.tidy, "--tidy"),
        (rules.type_field().is_some(), "--table-by"),
        (
            rules.divides() || rules.family_name().is_some(),
            "a second --records",
        ),
        (!rules.share.is_empty(), "--share"),
        (!rules.from_path.is_empty(), "--from-path"),
        (rules.seed_filename, "--seed-filename"),
        (is_table, "reading anything but JSON"),
        (rules.schema == Some(SchemaMode::Ignore), "--schema ignore"),
        (
            rules.newest.is_some() && (has_documents || rules.deleted.is_some()),
            "--newest, with stored or deleted documents,",
        ),
    ];
    match refused.into_iter().find(|&(is_given, _)| is_given) {
        Some((_, what)) => Err(Error::usage(needs_one_machine(what))),
        None => Ok(()),
    }
}

pub fn needs_one_machine(what: &str) -> String {
    format!("{what} works only in a load on one machine")
}
