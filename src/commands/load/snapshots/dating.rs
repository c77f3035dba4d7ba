//! The time of each snapshot, and their order.

use std::path::Path;

use crate::base::error::{Choice, Error, ErrorKind, Result};
use crate::input::Source;
use crate::input::naming::{FileAge, NameTime, shape_of};
use crate::rules::FileOrder;
use crate::store::catalog::LoadTime;

/// The positions of one table's files from the oldest to the newest, each with its time.
pub fn oldest_first(sources: &[&Source], declared: &[FileOrder]) -> Result<Vec<(usize, LoadTime)>> {
    let paths = sources.iter().map(|source| source.path.as_deref());
    let paths = Vec::from_iter(paths.map(|path| path.unwrap_or(Path::new(""))));
    let times = NameTime::of(&paths, declared);
    let ages = FileAge::of(&paths, declared);
    let mut dated = Vec::new();
    for position in FileAge::oldest_first(&ages) {
        let time = load_time(&times[position]);
        dated.push((
            position,
            time.map_err(|error| error.about(&sources[position].label))?,
        ));
    }
    dated.sort_by(|a, b| a.1.cmp(&b.1));
    for pair in dated.windows(2).filter(|pair| pair[0].1 == pair[1].1) {
        let [first, second] = [pair[0].0, pair[1].0];
        let label = &sources[second].label;
        let message = format!("{} is dated {} too", sources[first].label, pair[0].1);
        if is_named_as_part(label) {
            return Err(Error::input(format!(
                "{message}, and they are named like parts of one dump"
            ))
            .about(label)
            .hint("each snapshot is one whole file, so join the parts first"));
        }
        if ages[first].unclear(&ages[second]).is_some() {
            let question = Error::from(ages[first].question(&ages[second]));
            let message = format!("{message}, and the names do not tell which is the newer");
            return Err(question.with_message(message).about(label));
        }
    }
    Ok(dated)
}

/// A path without the hashes in its last name, such as that of a commit after the date. They tell no table.
pub fn without_hashes(path: &str) -> String {
    let (folder, name) = path.split_at(path.rfind(std::path::is_separator).map_or(0, |at| at + 1));
    let is_gap = |c: char| !c.is_alphanumeric();
    let mut plain = folder.to_owned();
    for (position, piece) in name.split_inclusive(is_gap).enumerate() {
        let word = piece.trim_end_matches(is_gap);
        let is_hash = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash && position > 0 {
            plain.pop();
            plain += &piece[word.len()..];
        } else {
            plain += piece;
        }
    }
    plain
}

fn is_named_as_part(path: &str) -> bool {
    let shape = shape_of(path)
        .to_lowercase()
        .replace(['-', '_', '.', '=', ' '], "");
    let words = ["part#", "page#", "chunk#", "shard#"];
    words.iter().any(|word| shape.contains(word))
}

fn load_time(time: &NameTime) -> Result<LoadTime> {
    let undated = || {
        Error::input("the name has no date, which --snapshots needs")
            .hint("name it like dump-2026-05-12.json, or leave it out of the command")
    };
    match time {
        NameTime::Absent => Err(undated()),
        NameTime::At(date, None) => Ok(LoadTime::of_date(*date)),
        NameTime::At(date, Some((time, offset))) => {
            LoadTime::of_time(date.to_datetime(*time), *offset).ok_or_else(undated)
        }
        NameTime::Ambiguous(readings) => {
            let message = "the date in this name can be read in more than one way";
            let mut error = Error::new(ErrorKind::Decision, message);
            for (order, date) in readings {
                let flags = ["--file-order".to_owned(), order.to_string()];
                error = error.with_choice(Choice::new(&flags, format!("it is {date}")));
            }
            Err(error)
        }
    }
}
