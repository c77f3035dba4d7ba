//! What one key looks like.

pub fn digits(key: &[u8]) -> usize {
    key.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// A number, date, version, hash or UUID: nobody names a field so.
pub fn is_number_or_hash(key: &[u8]) -> bool {
    let is_numeric = key
        .iter()
        .all(|byte| byte.is_ascii_digit() || b"-+.:_ TZ".contains(byte));
    let is_hash = key.len() >= 12
        && key
            .iter()
            .all(|byte| byte.is_ascii_hexdigit() || b"-:".contains(byte));
    digits(key) > 0 && (is_numeric || is_hash)
}

/// A path, URL, address or long code.
pub fn is_name_of_a_thing(key: &[u8]) -> bool {
    let is_email = key.iter().skip(1).any(|&byte| byte == b'@') && key.contains(&b'.');
    (!key.contains(&b' ') && (key.contains(&b'/') || is_email))
        || (digits(key) >= 6 && !is_camel_case(key))
}

/// Whether a key has two capitalised words, as in `x509CertSha256`.
fn is_camel_case(key: &[u8]) -> bool {
    key.windows(3)
        .filter(|word| matches!(word, [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z']))
        .count()
        >= 2
}

/// `@scope/name`.
pub fn is_scoped_package(key: &[u8]) -> bool {
    key.starts_with(b"@") && key.contains(&b'/') && !key.contains(&b' ')
}

/// One word in lower case, as most user names are. A record with many fields needs compounds to name them all.
pub fn is_plain_word(key: &[u8]) -> bool {
    key.len() >= 3
        && key
            .iter()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}
