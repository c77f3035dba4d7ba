//! Flags and commands for the user to paste. All advice is built here, so that all of it is quoted.

/// A flag with its value, as arguments. A value that looks like a flag is joined to its own.
pub fn flag_with(flag: &str, value: impl ToString) -> Vec<String> {
    let value = value.to_string();
    if value.starts_with('-') {
        vec![format!("{flag}={value}")]
    } else {
        vec![flag.to_owned(), value]
    }
}

/// Arguments as they are typed into a POSIX shell, with nothing in them that a terminal would act on.
pub fn shell_words(arguments: &[String]) -> String {
    arguments
        .iter()
        .map(|argument| shell_word(argument))
        .collect::<Vec<_>>()
        .join(" ")
}

fn shell_word(word: &str) -> String {
    if word.contains(acts_on_terminal) {
        return format!("$'{}'", word.as_bytes().escape_ascii());
    }
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./=,:+@%".contains(c));
    if is_plain {
        word.to_owned()
    } else if word.contains('\'') && !word.contains(['"', '$', '`', '\\', '!']) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Whether a terminal would act on a character, or reorder the line around it.
pub fn acts_on_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}
