//! Numbers, lists and data as they appear in a message.

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// A number with its noun, such as `1 row` or `1,200 rows`.
pub fn counted(count: u64, one: &str, several: &str) -> String {
    let noun = if count == 1 { one } else { several };
    format!("{} {noun}", grouped(count))
}

/// The first few of a list, and how many more there are.
pub fn some_of(items: &[String]) -> String {
    const SHOWN: usize = 6;
    let (shown, rest) = items.split_at(items.len().min(SHOWN));
    let list = Vec::from_iter(shown.iter().map(|item| excerpt(item.as_bytes()))).join(", ");
    if rest.is_empty() {
        return list;
    }
    format!("{list} and {} more", grouped(rest.len() as u64))
}

/// The start of a text, for a message.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 120;
    let head = String::from_utf8_lossy(&text[..text.len().min(LONGEST * 8)]);
    let words = head.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &words[..end]),
        None => words,
    }
}
