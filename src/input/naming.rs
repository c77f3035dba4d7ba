//! What a file's name says: whether it holds data, and the root table it fills.

use std::path::Path;

const DATA: [&str; 8] = ["json", "jsonl", "ndjson", "jsonlines", "geojson", "csv", "tsv", "tab"];
const ARCHIVES: [&str; 6] = ["gz", "gzip", "zst", "zstd", "bz2", "xz"];

/// Takes one of the extensions off a name, in any letter case.
fn take_extension<'a>(name: &'a str, extensions: &[&'static str]) -> (&'a str, Option<&'static str>) {
    let found = name.rsplit_once('.').and_then(|(stem, extension)| {
        Some((stem, Some(*extensions.iter().find(|known| known.eq_ignore_ascii_case(extension))?)))
    });
    found.unwrap_or((name, None))
}

/// The extension that marks a data file, in lower case, looking past that of an archive.
pub fn data_extension(path: &Path) -> Option<&'static str> {
    take_extension(take_extension(&path.file_name()?.to_string_lossy(), &ARCHIVES).0, &DATA).1
}

/// The root table that a file's name gives, if it has more to it than a date or a number.
pub fn table_of_file(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let unpacked = take_extension(&name, &ARCHIVES).0;
    let stem = match take_extension(unpacked, &DATA) {
        (stem, Some(_)) => stem,
        (_, None) => unpacked.rsplit_once('.').map_or(unpacked, |(stem, _)| stem),
    };
    let mut words = words(take_extension(stem, &DATA).0);
    while words.last().is_some_and(|word| is_date_or_number(word)) {
        words.pop();
    }
    (!words.is_empty()).then(|| words.join("_"))
}

/// The root table that a folder's name gives.
pub fn table_of_folder(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    Some(words(&path.file_name()?.to_string_lossy()).join("_")).filter(|name| !name.is_empty())
}

fn words(name: &str) -> Vec<&str> {
    // Combining accents are no letters to `is_alphanumeric`, and macOS writes names with them.
    let in_word = |c: char| c.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&c);
    name.split(|c| !in_word(c)).filter(|word| !word.is_empty()).collect()
}

/// Digits, or a piece of a timestamp such as `01T10` or `00Z`.
fn is_date_or_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_digit() || c == 'T' || c == 'Z')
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
        ] {
            assert_eq!(table_of_file(Path::new(file)).as_deref(), table, "{file}");
        }
    }
}
