//! A path prints as it parses, and no layout rule changes what is exported.

#![no_main]

mod common;

use denest::{LoadOptions, Path};

const DOCUMENT: &str =
    r#"{"a":{"b":[{"a":1},[{"b":{"":"[2]"}}]],"a.b":{"*":null}},"b":[{"a":{"a":{}}},"x"]}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut options, mut is_lossless) = (LoadOptions::default(), true);
    for line in text.lines().take(4) {
        let mut characters = line.chars();
        let (Some(rule), Ok(path)) = (characters.next(), characters.as_str().parse::<Path>())
        else {
            return;
        };
        assert_eq!(path.to_string().parse::<Path>().unwrap(), path);
        let rules = &mut options.rules;
        is_lossless &= rule as u32 % 9 < 6;
        match rule as u32 % 9 {
            0 => rules.flatten.push(path),
            1 => rules.keep_json.push(path),
            2 => rules.map.push(path),
            3 => rules.no_map.push(path),
            4 => rules.share.push(path),
            5 => rules.carry.push(path),
            6 => rules.exclude.push(path),
            7 => rules.parse.push(path),
            _ => rules.records = Some(path),
        }
    }
    if let Some((_, exported)) =
        common::round_trip(DOCUMENT.as_bytes(), options).filter(|_| is_lossless)
    {
        assert_eq!(exported, [DOCUMENT]);
    }
});
