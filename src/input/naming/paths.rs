//! Whether a path is that of a data file, and the root table that it names.

use std::path::{Component, Path};

use super::parts::without_front_date;
use crate::input::bytes::spelled_out;
use crate::rules::FilePattern;

const DATA: [&str; 15] = [
    "json",
    "jsonc",
    "jsonseq",
    "geojsons",
    "js",
    "jsonl",
    "ndjson",
    "jsonlines",
    "log",
    "geojson",
    "har",
    "csv",
    "tsv",
    "tab",
    "parquet",
];
/// The formats with a document a line, whose files get rotated.
pub const LINE_FORMATS: [&str; 4] = ["jsonl", "ndjson", "jsonlines", "log"];
/// Words whose digits tell one thing from another, and do not count the parts of one.
const KEEP_DIGITS: [&str; 9] = [
    "base", "covid", "http", "latin", "oauth", "python", "sheet", "sqlite", "table",
];
const ARCHIVES: [&str; 6] = ["gz", "gzip", "zst", "zstd", "bz2", "xz"];

/// What may stand before `.parquet`.
const PARQUET_CODECS: [&str; 8] = [
    "snappy", "gz", "gzip", "zstd", "lz4", "lz4raw", "br", "brotli",
];

/// The archives that hold files. `.tar` may have one of `ARCHIVES` after it.
const FOLDER_ARCHIVES: [&str; 7] = ["zip", "tar", "tgz", "tbz", "tbz2", "txz", "tzst"];

/// Takes one of the extensions off a name, in any letter case.
fn take_extension<'a>(
    name: &'a str,
    extensions: &[&'static str],
) -> (&'a str, Option<&'static str>) {
    if let Some((stem, extension)) = name.rsplit_once('.')
        && let Some(known) = extensions
            .iter()
            .find(|known| known.eq_ignore_ascii_case(extension))
    {
        return (stem, Some(known));
    }
    (name, None)
}

/// A file's name without the extension of an archive: `app.log.2.gz` gives `app.log.2`.
pub fn without_compression(file_name: &str) -> &str {
    take_extension(file_name, &ARCHIVES).0
}

/// The name of a zip or tar archive without its extensions.
fn archive_stem(name: &str) -> Option<&str> {
    let plain = without_compression(name);
    let (stem, extension) = take_extension(plain, &FOLDER_ARCHIVES);
    (extension? == "tar" || plain == name).then_some(stem)
}

/// Only its name shows an archive: opening a file that turns out to be a database would drop this process's locks.
pub fn is_archive(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    archive_stem(&name).is_some() && path.is_file()
}

/// A log's name without the number or date that rotation added: `app.log-20260101` gives `app.log`.
pub fn without_rotation(name: &str) -> &str {
    let base = name.trim_end_matches(|c: char| c.is_ascii_digit() || "-_.:TZ".contains(c));
    let is_rotated = name[base.len()..].starts_with(['.', '-', '_'])
        && name[base.len() + 1..].starts_with(|c: char| c.is_ascii_digit())
        && take_extension(base, &LINE_FORMATS).1.is_some();
    if is_rotated { base } else { name }
}

/// The extension that marks a data file, in lower case, looking past compression and rotation.
pub fn data_extension(path: &Path) -> Option<&'static str> {
    take_extension(
        without_rotation(without_compression(&path.file_name()?.to_string_lossy())),
        &DATA,
    )
    .1
}

pub fn is_parquet(path: &Path) -> bool {
    data_extension(path) == Some("parquet")
}

/// The root table that a file's name gives, if it has more to it than a date or a number.
pub fn table_of_file(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let plain = without_rotation(without_compression(&name));
    let stem = plain.rsplit_once('.').map_or(plain, |(stem, _)| stem);
    if take_extension(plain, &["parquet"]).1.is_some() {
        let stem = take_extension(stem, &PARQUET_CODECS).0;
        return table_of_name(stem).filter(|_| !is_part_of_data_set(stem));
    }
    // Twitter continues `tweets.js` in `tweets-part1.js`.
    let stem = match stem.rsplit_once("-part") {
        Some((first, number)) if plain.ends_with(".js") && is_date_or_number(number) => first,
        _ => stem,
    };
    let stem = take_extension(stem, &DATA).0;
    table_of_name(aws_service(stem).unwrap_or(stem))
}

/// AWS delivers logs as `ACCOUNT_SERVICE_REGION_TIME_RANDOM`, and those of all accounts and regions are of one kind.
fn aws_service(stem: &str) -> Option<&str> {
    let [account, service, _region, .., time, random] = Vec::from_iter(stem.split('_'))[..] else {
        return None;
    };
    let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
    let is_time = time.ends_with('Z') && is_date_or_number(time);
    (is_account && is_time && random.len() >= 8).then_some(service)
}

/// Whether a writer has made the name up, as Spark's `part-00000-<uuid>`, DuckDB's `data_0` or pyarrow's `<uuid>-0`.
fn is_part_of_data_set(stem: &str) -> bool {
    let is_hex = |word: &&str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
    match words(stem)[..] {
        ["part" | "data", number, ..] if is_date_or_number(number) => true,
        ["part", "denest", ..] => true,
        ref all => all.iter().all(is_hex) && stem.len() >= 32,
    }
}

/// The root table of a file, in a folder `top` that was given for it if any: by its own name, or else by that of
/// the nearest folder in its path that is more than a date, a number or a partition such as `day=31`.
pub fn table_of_path(path: &Path, top: Option<&Path>) -> Option<String> {
    let by_folder = || {
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| Some(*folder) != top);
        let names = folders
            .map_while(Path::file_name)
            .map(|name| name.to_string_lossy());
        names
            .filter(|name| !name.contains('='))
            .find_map(|name| table_of_name(&name))
    };
    table_of_file(path)
        .or_else(by_folder)
        .or_else(|| table_of_folder(top?))
}

fn table_of_name(name: &str) -> Option<String> {
    let mut words = words(without_front_date(name));
    while words.last().is_some_and(|word| is_date_or_number(word)) {
        words.pop();
    }
    let last = words.pop()?;
    words.push(without_counter(last));
    Some(words.join("_"))
}

/// `History0` gives `History`. The digits of a short word, such as `mp3` or `sha256`, are part of it.
fn without_counter(word: &str) -> &str {
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_date = word.len() - letters.len() >= 6;
    let is_word = letters.chars().count() >= 4 && !letters.contains(|c: char| c.is_ascii_digit());
    let keeps_digits = KEEP_DIGITS
        .iter()
        .any(|kept| kept.eq_ignore_ascii_case(letters));
    if is_date || (is_word && !keeps_digits) {
        letters
    } else {
        word
    }
}

/// The root table that a folder's name gives.
pub fn table_of_folder(path: &Path) -> Option<String> {
    if is_archive(path) {
        // Tonight's archive is for the same table as last night's.
        return series_of_folder(&path.file_name()?.to_string_lossy());
    }
    let path = path.canonicalize().ok()?;
    Some(words(&path.file_name()?.to_string_lossy()).join("_")).filter(|name| !name.is_empty())
}

/// The name of a folder or an archive, without a date in front, or a date or a number at its end.
pub fn series_of_folder(name: &str) -> Option<String> {
    table_of_name(archive_stem(name).unwrap_or(name))
}

/// The folders of a path from the root on, and its file. An archive has the name of the folder that it stands for.
pub fn names_in(path: &Path) -> Vec<String> {
    let mut names = Vec::new();
    let path = std::path::absolute(path).unwrap_or(path.to_owned());
    for component in path.components() {
        match component {
            Component::Normal(name) => {
                let name = spelled_out(name.as_encoded_bytes());
                let stem = archive_stem(&name).map(str::to_owned);
                names.push(stem.unwrap_or(name));
            }
            Component::ParentDir => _ = names.pop(),
            _ => {}
        }
    }
    names
}

/// The fields that a pattern takes from `names_in` a path. Compressing a file does not change them.
pub fn path_values(pattern: &FilePattern, names: &[String]) -> Option<Vec<(String, String)>> {
    let (file, folders) = names.split_last()?;
    let mut plain: Vec<&str> = folders.iter().map(String::as_str).collect();
    plain.push(without_compression(file));
    pattern.values(&plain).or_else(|| pattern.values(names))
}

/// Like `table_of_path`, for a file that a pattern may have selected. No value of a field has a part in the name.
pub fn table_of_source(
    path: &Path,
    top: Option<&Path>,
    pattern: Option<&FilePattern>,
) -> Option<String> {
    let Some(pattern) = pattern else {
        return table_of_path(path, top);
    };
    if pattern.table.is_some() {
        return pattern.table.clone();
    }
    if pattern.fields().next().is_none() {
        return table_of_path(path, top);
    }
    let names = names_in(path);
    let above = &names[..names.len().saturating_sub(pattern.depth())];
    let by_folder = || match top {
        Some(top) if names_in(top).len() <= above.len() => table_of_folder(top),
        _ => above.iter().rev().find_map(|name| table_of_name(name)),
    };
    table_of_path(Path::new(&pattern.fixed_text()), None).or_else(by_folder)
}

/// Whether a table's name is some adjacent words of a path.
pub fn spells_table(path: &str, table: &str) -> bool {
    let spelled = |text| format!("_{}_", words(text).join("_").to_ascii_lowercase());
    spelled(path).contains(&spelled(table))
}

fn words(name: &str) -> Vec<&str> {
    // Combining accents are no letters to `is_alphanumeric`, and macOS writes names with them.
    let in_word = |c: char| c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c);
    name.split(|c| !in_word(c))
        .filter(|word| !word.is_empty())
        .collect()
}

/// Digits, or a piece of a timestamp such as `01T10` or `00Z`.
fn is_date_or_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        && word
            .chars()
            .all(|c| c.is_ascii_digit() || c == 'T' || c == 'Z')
}

/// Spark and Hive keep unfinished Parquet files, and their own records, in folders whose names start with `_`.
/// What `convert` has written inside the folder is likely a copy of its data.
pub fn is_writers_own(file: &Path, folder: &Path) -> bool {
    let mut subfolders = file.ancestors().skip(1).take_while(|&path| path != folder);
    subfolders.any(|path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        (name.starts_with(b"_") && !name.contains(&b'=')) || path.join(".denest-convert").exists()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_names_its_table() {
        for (file, table) in [
            ("new-users-2026-01.json.gz", Some("new_users")),
            ("dumps/Orders.JSONL", Some("Orders")),
            ("part-00017.json", Some("part")),
            ("log_2026-01-31T10:00:00Z.ndjson", Some("log")),
            ("users (1).json", Some("users")),
            ("api.users.json", Some("api_users")),
            ("mp3.txt", Some("mp3")),
            ("2026-01-31.json", None),
            ("History0.json", Some("History")),
            ("StreamingHistory12.json.gz", Some("StreamingHistory")),
            ("log20260101.csv", Some("log")),
            ("utf8.json", Some("utf8")),
            ("covid19.csv", Some("covid19")),
            ("Sheet2.csv", Some("Sheet2")),
            ("2018-11-01-events.json", Some("events")),
            ("2018-11-01T10:00:00Z_new-users-2.json", Some("new_users")),
            ("20181101events.csv", Some("events")),
            ("01.11.2018 events.csv", Some("events")),
            ("1-Nov-2018-events.csv", Some("events")),
            ("1541030400-events.csv", Some("events")),
            ("2018-11-01-3d-prints.csv", Some("3d_prints")),
            ("2018-11-01-Trips.csv", Some("Trips")),
            ("311-calls.csv", Some("311_calls")),
            ("3fa85f64.json", Some("3fa85f64")),
            (
                "111122223333_CloudTrail_us-east-2_20150801T0210Z_Mu0KsOhtH1ar15ZZ.json.gz",
                Some("CloudTrail"),
            ),
        ] {
            assert_eq!(table_of_file(Path::new(file)).as_deref(), table, "{file}");
        }
    }

    #[test]
    fn a_file_with_no_name_of_its_own_takes_its_folders() {
        for (path, table) in [
            ("events/7.json", Some("events")),
            ("dumps/users-2026/01/2026-01-01.json", Some("users")),
            ("sales/day=31/0001.json", Some("sales")),
            ("events/lineups.json", Some("lineups")),
            ("2026/7.json", None),
        ] {
            assert_eq!(
                table_of_path(Path::new(path), None).as_deref(),
                table,
                "{path}"
            );
        }
    }

    #[test]
    fn a_rotated_log_is_data_for_the_same_table() {
        for file in [
            "app.log",
            "app.log.1",
            "app.log.2.gz",
            "app.log-20260101",
            "app.LOG.2026-01-01.xz",
            "app.jsonl.1",
        ] {
            assert_eq!(
                table_of_file(Path::new(file)).as_deref(),
                Some("app"),
                "{file}"
            );
            assert!(data_extension(Path::new(file)).is_some(), "{file}");
        }
        for file in ["app.log.bak", "app.log4", "catalog.1", "users.json.1"] {
            assert_eq!(data_extension(Path::new(file)), None, "{file}");
        }
        assert_eq!(without_compression("app.log.2.GZ"), "app.log.2");
    }
}
