//! JSON equality that shares no code with the crate: exact decimals, `NaN`, and lone surrogates.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Json {
    /// `null`, `true`, `false`, `NaN` or an infinity.
    Word(String),
    /// Signed digits with no zero at either end, times ten to a power.
    Number(String, i128),
    /// UTF-16 code units.
    Text(Vec<u16>),
    Array(Vec<Json>),
    Object(BTreeMap<Vec<u16>, Json>),
}

/// The values of a text, back to back.
#[track_caller]
pub fn values(text: &str) -> Vec<Json> {
    let (mut rest, mut values) = (text.trim_start(), Vec::new());
    while !rest.is_empty() {
        values.push(value(&mut rest));
        rest = rest.trim_start();
    }
    values
}

/// The same, in an order that does not depend on the text's.
#[track_caller]
pub fn sorted_values(text: &str) -> Vec<Json> {
    let mut values = values(text);
    values.sort();
    values
}

fn take(rest: &mut &str, mark: char) -> bool {
    rest.trim_start()
        .strip_prefix(mark)
        .map(|after| *rest = after)
        .is_some()
}

fn items(rest: &mut &str, closer: char, mut item: impl FnMut(&mut &str)) {
    let mut is_first = true;
    while !take(rest, closer) {
        assert!(
            std::mem::take(&mut is_first) || take(rest, ','),
            "expected a comma at {rest:.40}"
        );
        item(rest);
    }
}

fn value(rest: &mut &str) -> Json {
    if take(rest, '[') {
        let mut elements = Vec::new();
        items(rest, ']', |rest| elements.push(value(rest)));
        return Json::Array(elements);
    }
    if take(rest, '{') {
        let mut members = BTreeMap::new();
        items(rest, '}', |rest| {
            let Json::Text(key) = value(rest) else {
                panic!("expected a key before {rest:.40}")
            };
            assert!(take(rest, ':'), "expected a colon at {rest:.40}");
            members.insert(key, value(rest));
        });
        return Json::Object(members);
    }
    if take(rest, '"') {
        return Json::Text(text(rest));
    }
    let start = rest.trim_start();
    let (word, after) = start.split_at(
        start
            .find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
            .unwrap_or(start.len()),
    );
    *rest = after;
    if ["null", "true", "false", "NaN", "Infinity", "-Infinity"].contains(&word) {
        Json::Word(word.into())
    } else {
        number(word)
    }
}

fn number(word: &str) -> Json {
    assert!(word.parse::<f64>().is_ok(), "{word:?} is no number");
    let (mantissa, exponent) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
    let (sign, mantissa) = mantissa
        .strip_prefix('-')
        .map_or(("", mantissa), |mantissa| ("-", mantissa));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    match digits.trim_matches('0') {
        "" => Json::Number("0".into(), 0),
        digits => Json::Number(
            format!("{sign}{digits}"),
            exponent.parse::<i128>().unwrap() + zeros as i128 - fraction.len() as i128,
        ),
    }
}

fn text(rest: &mut &str) -> Vec<u16> {
    let (mut units, mut characters) = (Vec::new(), rest.chars());
    loop {
        match characters.next().expect("the text ends inside a string") {
            '"' => break,
            '\\' => units.push(match characters.next().unwrap() {
                'u' => u16::from_str_radix(&characters.by_ref().take(4).collect::<String>(), 16)
                    .unwrap(),
                letter => [8, 12, 10, 13, 9, 34, 92, 47]
                    ["bfnrt\"\\/".find(letter).expect("an unknown escape")],
            }),
            character => {
                assert!(character >= ' ', "a raw control character in a string");
                units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
            }
        }
    }
    *rest = characters.as_str();
    units
}
