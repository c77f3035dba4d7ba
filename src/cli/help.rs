//! The short help: `-h` shows the flags that most uses of a command need, and `--help` all of them.

use clap::{Arg, Command};

/// In the order in which they are shown. A command with few flags is not listed, and shows all.
const COMMON_FLAGS: &[(&str, &str)] = &[
    (
        "load",
        "tidy table key sync append replace history records exclude rules to skip-bad dry-run",
    ),
    (
        "query",
        "tidy table key records rules skip-bad format out replace",
    ),
    ("verify", "table source patch skip-bad format"),
    ("diff", "from to key tidy records exclude only rules format"),
    (
        "inspect",
        "tidy records parse flatten keep-json rules rules-out skip-bad format",
    ),
    (
        "rows",
        "tidy table key records parse flatten keep-json exclude only rules skip-bad",
    ),
    (
        "flatten",
        "tidy unwind join-lists records only exclude keep-json leaf-names separator skip-bad format",
    ),
    (
        "rebuild",
        "tidy key flatten keep-json map type rename exclude mask rules dry-run",
    ),
];

const PATHS: &str =
    "A PATH is dotted names: items.sku, *.name, **.url, \"a.b\", or . for all of it.";

/// Puts a command's common flags first, and leaves the others to `--help`.
pub fn with_short_help(command: Command) -> Command {
    let name = command.get_name().to_owned();
    let Some((_, common)) = COMMON_FLAGS.iter().find(|(listed, _)| *listed == name) else {
        return command;
    };
    let mut ending = command
        .get_after_help()
        .map_or(String::new(), ToString::to_string);
    if command.get_arguments().any(|flag| flag.get_id() == "rules") {
        ending = format!("{PATHS}\n\n{ending}");
    }
    let arrange = |flag: Arg| {
        let Some(long) = flag.get_long() else {
            return flag;
        };
        match common.split(' ').position(|name| name == long) {
            Some(position) => flag.help_heading(None).display_order(position),
            None => {
                let position = common.len() + flag.get_display_order();
                flag.hide_short_help(true).display_order(position)
            }
        }
    };
    command
        .mut_args(arrange)
        .after_help(format!(
            "{ending}\n\n`denest {name} --help` lists all the flags."
        ))
        .after_long_help(ending)
}
