//! Which of two files is the newer, by the dates and numbers in their names.

use std::cmp::{Ordering, Reverse};
use std::path::Path;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::counters::mark_unordered;
use super::parts::{DividedName, NamePart, Readings, parts_of, shape_of};
use super::paths::{LINE_FORMATS, without_compression, without_rotation};
use crate::base::error::Question;
use crate::rules::FileOrder;

/// A rotation's number from here on is a year or a timestamp, and so rises with time.
const LEAST_STAMP: u32 = 1900;

/// A file's place among those of one table.
#[derive(Clone, Debug, Default)]
pub struct FileAge {
    /// Between files of different batches, the order in which they were given counts.
    pub batch: usize,
    path: String,
    name: ParsedName,
    rotation: Rotation,
    /// What the user has said about names that tell nothing.
    fallback: Option<FileOrder>,
    /// Only under `FileOrder::Modified`.
    modified: Option<SystemTime>,
}

/// Why two names do not tell which file is the newer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unclear {
    Names,
    /// It depends on where their dates have the day.
    Dates,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ParsedName {
    /// Each by its three `Readings`, with a possible one in the place of any that is not.
    pub dates: Vec<[u32; 3]>,
    parts: Vec<NamePart>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rotation {
    Dated(ParsedName),
    Counted(Reverse<u32>),
    #[default]
    Current,
}

impl FileAge {
    /// One for each path. They are read together, since `31-01-2026` shows how to read `01-02-2026` beside it.
    pub fn of(paths: &[&Path], declared: &[FileOrder]) -> Vec<Self> {
        let texts: Vec<String> = paths.iter().map(|path| text_of(path)).collect();
        let logs: Vec<&str> = texts.iter().map(|text| log_of(text)).collect();
        let suffixes = texts.iter().zip(&logs);
        let suffixes = suffixes.map(|(text, log)| &without_compression(text)[log.len()..]);
        let suffixes: Vec<&str> = suffixes.collect();
        let names = read_names(&logs, declared);
        let stamps = read_names(&suffixes, declared);
        let all_logs: HashSet<&str> = logs.iter().copied().collect();
        let fallback = declared.iter().copied().rfind(|order| !order.is_of_dates());
        let mut ages = Vec::new();
        for (index, (mut name, stamp)) in names.into_iter().zip(stamps).enumerate() {
            if let [.., part, _] = &mut name.parts[..]
                && let NamePart::Number(number) = *part
                && is_numbered_copy(logs[index], &all_logs)
            {
                *part = NamePart::Unordered(number);
            }
            let rotation = match suffixes[index].get(1..).map(str::parse) {
                None => Rotation::Current,
                Some(Ok(count @ ..LEAST_STAMP)) => Rotation::Counted(Reverse(count)),
                Some(_) => Rotation::Dated(stamp),
            };
            let needs_time = fallback == Some(FileOrder::Modified);
            ages.push(Self {
                batch: 0,
                path: texts[index].clone(),
                name,
                rotation,
                fallback,
                modified: needs_time.then(|| modified(paths[index])).flatten(),
            });
        }
        ages
    }

    /// The positions of these files, from the oldest to the newest.
    pub fn oldest_first(ages: &[Self]) -> Vec<usize> {
        let mut positions = Vec::from_iter(0..ages.len());
        positions.sort_by(|&a, &b| ages[a].compare(&ages[b]));
        positions
    }

    fn compare(&self, other: &Self) -> Ordering {
        let by_parts = || match self.name.first_difference(&other.name) {
            Some(
                (a @ NamePart::Word(_), b @ NamePart::Word(_))
                | (a @ NamePart::Month(_), b @ NamePart::Month(_))
                | (a @ NamePart::Unordered(_), b @ NamePart::Unordered(_)),
            ) if self.fallback == Some(FileOrder::ReverseName) => b.cmp(a),
            _ => self.name.parts.cmp(&other.name.parts),
        };
        let by_path = || match self.fallback {
            Some(FileOrder::ReverseName) => other.path.cmp(&self.path),
            _ => self.path.cmp(&other.path),
        };
        (self.batch, self.modified, &self.name.dates)
            .cmp(&(other.batch, other.modified, &other.name.dates))
            .then_with(by_parts)
            .then_with(|| self.rotation.cmp(&other.rotation))
            .then_with(by_path)
    }

    /// `None` if the order of the two is more than a guess.
    pub fn unclear(&self, other: &Self) -> Option<Unclear> {
        // One path twice is two members of an archive, which lists them in the order they were added.
        if self.batch != other.batch || self.modified != other.modified || self.path == other.path {
            return None;
        }
        let unclear = match (&self.rotation, &other.rotation) {
            _ if self.name != other.name => self.name.unclear(&other.name),
            (Rotation::Dated(a), Rotation::Dated(b)) => a.unclear(b),
            (a, b) if a == b => Some(Unclear::Names),
            (Rotation::Current, _) | (_, Rotation::Current) => None,
            (Rotation::Counted(_), Rotation::Counted(_)) => None,
            _ => Some(Unclear::Names),
        };
        let is_by_name = matches!(
            self.fallback,
            Some(FileOrder::Name | FileOrder::ReverseName)
        );
        unclear.filter(|&unclear| unclear == Unclear::Dates || !is_by_name)
    }

    /// Asks whether this file is older than the one that comes `later`, with each answer that would settle it.
    pub fn question(&self, later: &Self) -> Question {
        let orders: &[FileOrder] = match self.unclear(later) {
            Some(Unclear::Dates) => &[
                FileOrder::DayFirst,
                FileOrder::MonthFirst,
                FileOrder::YearFirst,
            ],
            _ => &[FileOrder::Name, FileOrder::ReverseName, FileOrder::Modified],
        };
        let mut answers = Vec::new();
        for &order in orders {
            let mut ages = Self::of(&[self.path.as_ref(), later.path.as_ref()], &[order]);
            if !order.is_of_dates() {
                // Their neighbours have had a part in how these two were read.
                ages[0].name = self.name.clone();
                ages[1].name = later.name.clone();
            }
            if ages[0].unclear(&ages[1]).is_none() {
                let newer = if ages[0].compare(&ages[1]).is_le() {
                    later
                } else {
                    self
                };
                answers.push((order.to_string(), newer.path.clone()));
            }
        }
        Question::FileOrderUnclear {
            other: self.path.clone(),
            answers,
        }
    }
}

impl ParsedName {
    fn first_difference<'a>(&'a self, other: &'a Self) -> Option<(&'a NamePart, &'a NamePart)> {
        self.parts.iter().zip(&other.parts).find(|(a, b)| a != b)
    }

    fn unclear(&self, other: &Self) -> Option<Unclear> {
        if let Some((a, b)) = self.dates.iter().zip(&other.dates).find(|(a, b)| a != b) {
            if (1..3).any(|reading| a[reading].cmp(&b[reading]) != a[0].cmp(&b[0])) {
                return Some(Unclear::Dates);
            }
            let is_day_of_month = a[0] / 100 == b[0] / 100 && a[0].min(b[0]) % 100 == 0;
            return is_day_of_month.then_some(Unclear::Names);
        }
        let is_half_day =
            |part: &NamePart| matches!(part, NamePart::Word(word) if word == "am" || word == "pm");
        let is_year = |part: &NamePart| matches!(part, NamePart::Number(1900..2100));
        let is_clear = match self.first_difference(other) {
            _ if self.dates.len() != other.dates.len() => false,
            Some((NamePart::Number(_), NamePart::Number(_))) => !self.parts.iter().any(is_half_day),
            // Without a year, December may come before January.
            Some((NamePart::Month(a), NamePart::Month(b))) => {
                a.abs_diff(*b) < 6 || self.parts.iter().any(is_year)
            }
            _ => false,
        };
        (!is_clear).then_some(Unclear::Names)
    }
}

pub(super) fn text_of(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

fn log_of(path: &str) -> &str {
    without_rotation(without_compression(path))
}

/// That of a file in an archive is the archive's.
fn modified(path: &Path) -> Option<SystemTime> {
    let metadata = path.ancestors().find_map(|path| path.metadata().ok())?;
    metadata.modified().ok()
}

/// Whether it is named like `app.1.log`, and `app.log` is there too. Some loggers count those up, and others down.
fn is_numbered_copy(path: &str, all: &HashSet<&str>) -> bool {
    let mut pieces = path.rsplitn(3, '.');
    let (Some(extension), Some(number), Some(stem)) = (pieces.next(), pieces.next(), pieces.next())
    else {
        return false;
    };
    LINE_FORMATS.contains(&extension)
        && matches!(number.parse(), Ok(..LEAST_STAMP))
        && all.contains(format!("{stem}.{extension}").as_str())
}

pub(super) fn read_names(paths: &[&str], declared: &[FileOrder]) -> Vec<ParsedName> {
    let mut by_shape: HashMap<String, Vec<usize>> = HashMap::default();
    for (index, path) in paths.iter().enumerate() {
        by_shape.entry(shape_of(path)).or_default().push(index);
    }
    let preferred = declared.iter().rev().find_map(|order| match order {
        FileOrder::YearFirst => Some(0),
        FileOrder::DayFirst => Some(1),
        FileOrder::MonthFirst => Some(2),
        _ => None,
    });
    let mut names = vec![ParsedName::default(); paths.len()];
    for series in by_shape.into_values() {
        let read = |takes_possible_dates| -> Vec<DividedName> {
            let paths = series.iter().map(|&index| paths[index]);
            paths
                .map(|path| parts_of(path, takes_possible_dates))
                .collect()
        };
        let mut all = read(true);
        // A counter looks like a date only now and then.
        if all
            .iter()
            .any(|name| name.dates.len() != all[0].dates.len())
        {
            all = read(false);
        }
        mark_unordered(&mut all);
        let mut fit_all: Vec<[bool; 3]> = Vec::new();
        for DividedName { dates, .. } in &all {
            fit_all.resize(fit_all.len().max(dates.len()), [true; 3]);
            for (fits, date) in fit_all.iter_mut().zip(dates) {
                *fits = [0, 1, 2].map(|reading| fits[reading] && date[reading].is_some());
            }
        }
        for (index, DividedName { parts, dates, .. }) in series.iter().zip(all) {
            let dates = dates.into_iter().zip(&fit_all);
            let dates = dates.map(|(date, fits)| narrowed(date, fits, preferred));
            names[*index] = ParsedName {
                dates: dates.collect(),
                parts,
            };
        }
    }
    names
}

/// Keeps the readings that fit a whole series, and of those the preferred one.
fn narrowed(mut date: Readings, fits: &[bool; 3], preferred: Option<usize>) -> [u32; 3] {
    if fits.contains(&true) {
        date = [0, 1, 2].map(|reading| date[reading].filter(|_| fits[reading]));
    }
    if let Some(day) = preferred.and_then(|reading| date[reading]) {
        return [day; 3];
    }
    let possible = date.into_iter().flatten().next().unwrap_or_default();
    date.map(|reading| reading.unwrap_or(possible))
}

/// For each of a command's inputs, the number of its batch: the stretch of them that one glob could have given.
pub fn batches(inputs: &[Option<&Path>]) -> Vec<usize> {
    let texts: Vec<Option<String>> = inputs.iter().map(|input| input.map(text_of)).collect();
    let mut lengths = Vec::new();
    for stretch in texts.chunk_by(|a, b| a.is_some() && b.is_some()) {
        let paths: Vec<&str> = stretch
            .iter()
            .map(|path| path.as_deref().unwrap_or_default())
            .collect();
        divide(&paths, &SHARED_BY_A_GLOB, &mut lengths);
    }
    let numbered = lengths.into_iter().enumerate();
    numbered
        .flat_map(|(batch, length)| std::iter::repeat_n(batch, length))
        .collect()
}

/// Where a command has several globs, the files of each have one of these in common.
const SHARED_BY_A_GLOB: [fn(&str) -> String; 3] = [
    |path| shape_of(folder_of(path)),
    |path| folder_of(path).to_owned(),
    |path| shape_of(log_of(path)),
];

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn divide(paths: &[&str], traits: &[fn(&str) -> String], lengths: &mut Vec<usize>) {
    match traits.split_first() {
        _ if is_in_glob_order(paths) => lengths.push(paths.len()),
        Some((of, finer)) => {
            for stretch in paths.chunk_by(|a, b| of(a) == of(b)) {
                divide(stretch, finer, lengths);
            }
        }
        None => lengths.extend(std::iter::repeat_n(1, paths.len())),
    }
}

/// A shell sorts by bytes, or by a locale that ignores letter case, and ignores punctuation or puts it first.
fn is_in_glob_order(paths: &[&str]) -> bool {
    let is_sorted_with = |punctuation: &str| {
        paths.is_sorted_by_key(|path| {
            let lower = path.to_lowercase();
            lower.replace(|c: char| !c.is_alphanumeric(), punctuation)
        })
    };
    paths.is_sorted() || is_sorted_with("") || is_sorted_with(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ages(names: &str) -> Vec<FileAge> {
        FileAge::of(&Vec::from_iter(names.split(' ').map(Path::new)), &[])
    }

    #[test]
    fn names_tell_the_order() {
        for names in [
            "dump-9.json dump-10.json.gz dump-0011.json",
            "app.log.10.gz app.log.2.gz app.log.1 app.log",
            "app.log-20251231.gz app.log-20260101 app.log",
            "app.log.31-12-2025 app.log.01-01-2026 app.log",
            "d-31.12.2025.csv d-02.01.2026.csv d-01.02.2026.csv",
            "d-12-31-2025.csv d-01-02-2026.csv d-02-01-2026.csv",
            "d-01-01-2026.csv d-02-01-2026.csv",
            "d31122025.csv d01012026.csv",
            "d-31dec2025.csv d-2nd-Jan-2026.csv d-February-1-2026.csv",
            "Dec-2025.csv Jan-2026.csv Feb-2026.csv",
            "2025/Jan/31.csv 2025/Dec/1.csv 2026/Jan/1.csv",
            "Q4-2025.csv Q1-2026.csv",
            "west/full-2026-1-9.json east/delta-2026-1-10.json",
            "shop-2-2026-01-01.json shop-1-2026-01-02.json",
            "2026-01-01T9.00.json 2026-01-01T10.00.json",
            "d-202601312359.json d-20260201.json",
            "201112.json 201201.json",
            "100099.json 100100.json 100101.json 100200.json",
            "part-0001.json part-0131.json part-0201.json part-1231.json",
            "d-0131.json d-0132.json d-0201.json",
            "d-1001.json d-1002.json",
            "app-1.9.json app-1.10.json app-2.1.json app-10.0.json",
            "v1_10_3.json v2_1_0.json",
            "2025/12/31.json 2026/01/31.json 2026/02/01.json",
            "year=2026/month=1/day=31/d.json year=2026/month=2/day=1/d.json",
            "dump-9/part-3.json dump-10/part-1.json",
            "d-2026-01-01T09-30.json d-2026-01-01T10-15.json",
            "store1/d-9.json store1/d-10.json",
            "day-9/part-2-3fa85f64.json day-10/part-1-0bc85f64.json",
        ] {
            let mut ages = ages(names);
            ages.reverse();
            let expected = Vec::from_iter((0..ages.len()).rev());
            assert_eq!(FileAge::oldest_first(&ages), expected, "{names}");
            for age in &ages {
                assert!(
                    ages.iter().all(|other| age.unclear(other).is_none()),
                    "{names}"
                );
            }
        }
    }

    #[test]
    fn names_do_not_tell_the_order() {
        for (names, why) in [
            ("east.json west.json", Unclear::Names),
            ("a-1.json b-2.json", Unclear::Names),
            ("d.json d-1.json", Unclear::Names),
            ("d.json d.json.gz", Unclear::Names),
            ("3fa85f64.json 9bc85f64.json", Unclear::Names),
            ("d-jan.json d-dec.json", Unclear::Names),
            ("d-2026-01.json d-2026-01-15.json", Unclear::Names),
            ("d_12_24.json d_01_25.json", Unclear::Names),
            ("d_12_31.json d_01_01.json", Unclear::Names),
            ("d-1231.json d-0101.json", Unclear::Names),
            ("d-3101.json d-0102.json", Unclear::Names),
            ("store2/d-3.json store1/d-5.json", Unclear::Names),
            ("store2/d.json store1/d.json", Unclear::Names),
            ("lab2/d-3.json lab1/d-5.json", Unclear::Names),
            ("d-9f3a.json d-10bc.json", Unclear::Names),
            ("d-9f3.json d-9f4.json", Unclear::Names),
            ("d-7xk2.json d-10pq.json", Unclear::Names),
            ("app.1.log app.2.log app.log", Unclear::Names),
            ("app.log.1 app.log-20260101", Unclear::Names),
            ("d-01-02-2026.csv d-02-01-2026.csv", Unclear::Dates),
            ("d-31-01-26.csv d-01-02-26.csv", Unclear::Dates),
        ] {
            let ages = ages(names);
            assert_eq!(ages[0].unclear(&ages[1]), Some(why), "{names}");
            let question = crate::base::error::Error::from(ages[0].question(&ages[1]));
            assert!(question.choices().len() > 1, "{names}");
        }
    }

    #[test]
    fn a_batch_is_what_one_glob_could_give() {
        for (names, expected) in [
            ("a.json B.json c.json", [0, 0, 0]),
            ("app.log app.log.1 app.log.2", [0, 0, 0]),
            ("full.json d-10.json d-9.json", [0, 1, 1]),
            ("z/a.json y/a.json y/b.json", [0, 1, 1]),
            ("c.json a.json b.json", [0, 1, 2]),
            ("d-3.json d-1.json d-2.json", [0, 1, 2]),
        ] {
            let inputs = Vec::from_iter(names.split(' ').map(|name| Some(Path::new(name))));
            assert_eq!(batches(&inputs), expected, "{names}");
        }
    }
}
