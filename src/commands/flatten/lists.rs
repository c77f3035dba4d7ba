//! What becomes of a list other than a column for each position: rows under `--unwind`, a cell under `--join-lists`.

use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::rules::Path;

#[derive(Default)]
pub struct ListHandling {
    /// The innermost list that gives rows. Those on the way to it do too.
    pub unwound: Option<Path>,
    pub separator: Option<String>,
}

impl ListHandling {
    pub fn new(unwind: &[Path], separator: Option<&str>) -> Result<Self> {
        let unwound = unwind.iter().max_by_key(|path| path.steps.len());
        for (path, innermost) in unwind.iter().zip(unwound.into_iter().cycle()) {
            if path.keys().is_none() {
                let message = format!("{} must name one list, with no *", unwind_flag(path));
                return Err(Error::usage(message));
            }
            if !innermost.steps.starts_with(&path.steps) {
                let message = format!(
                    "{} and {} are lists side by side, and a row for each pair would count their elements many times",
                    unwind_flag(path),
                    unwind_flag(innermost)
                );
                return Err(
                    Error::usage(message).hint("flatten once for each; __id__ joins the rows")
                );
            }
        }
        if separator.is_some_and(|separator| separator.is_empty() || separator.contains('"')) {
            return Err(Error::usage(
                "--join-lists needs a separator that is not empty, and has no double quote",
            ));
        }
        Ok(Self {
            unwound: unwound.cloned(),
            separator: separator.map(str::to_owned),
        })
    }

    /// The names on the way to the unwound list.
    pub fn way(&self) -> Option<Vec<&[u8]>> {
        self.unwound.as_ref()?.keys()
    }
}

pub fn unwind_flag(path: &Path) -> String {
    shell_words(&flag_with("--unwind", path))
}

/// Adds a value to a joined cell. One that would not split off again is quoted, as in CSV.
pub fn write_joined(value: &[u8], separator: &[u8], out: &mut Vec<u8>) {
    // A separator of several characters could also start in the value's last ones.
    let splits_at = |start: usize| {
        let rest = value[start..].iter().chain(separator);
        rest.take(separator.len()).eq(separator)
    };
    if !value.starts_with(b"\"") && !(0..value.len()).any(splits_at) {
        return out.extend_from_slice(value);
    }
    out.push(b'"');
    for &byte in value {
        out.push(byte);
        if byte == b'"' {
            out.push(byte);
        }
    }
    out.push(b'"');
}
