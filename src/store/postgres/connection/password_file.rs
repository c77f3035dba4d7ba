//! The password file, `~/.pgpass`.

use std::path::Path;

/// The password on the first line that matches the host, the port, the database and the user.
///
/// A file that others may read is not used. The error says so, for when the server turns out to want a password.
pub fn look_up(file: &Path, wanted: [&str; 4]) -> Result<Option<String>, String> {
    let Ok(text) = std::fs::read(file) else {
        return Ok(None);
    };
    if is_open_to_others(file, 0o077) {
        return Err(format!(
            "{} is ignored, since others may read it; chmod 600 mends that",
            file.display()
        ));
    }
    let text = String::from_utf8_lossy(&text);
    Ok(text.lines().find_map(|line| password_in(line, wanted)))
}

/// Whether a file has any of these permission bits.
#[cfg(unix)]
pub fn is_open_to_others(file: &Path, bits: u32) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|file| file.mode() & bits != 0)
}

#[cfg(not(unix))]
pub fn is_open_to_others(_: &Path, _: u32) -> bool {
    false
}

fn password_in(mut line: &str, wanted: [&str; 4]) -> Option<String> {
    for wanted in wanted {
        let (field, rest) = first_field(line);
        if field != wanted && !line.starts_with("*:") {
            return None;
        }
        line = rest?;
    }
    Some(first_field(line).0)
}

/// The text up to a colon that no backslash escapes, and what follows that colon.
fn first_field(line: &str) -> (String, Option<&str>) {
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => return (field, Some(characters.as_str())),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    (field, None)
}
