//! Spellings of one number are one document, and so is its export.

#![no_main]

mod common;

use denest::{LoadOptions, Rules};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let number: String = data
        .iter()
        .map(|byte| char::from(b"0123456789-.e+E0"[usize::from(byte & 15)]))
        .collect();
    let Some((_, exported)) =
        common::round_trip(format!("[{number}]").as_bytes(), LoadOptions::default())
    else {
        return;
    };
    let [exported] = &exported[..] else { return };
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((&number, "0"));
    let mut spellings = vec![number.clone(), exported.clone()];
    if let Ok(exponent) = exponent.parse::<i64>() {
        let (sign, digits) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
        let whole = digits.find('.').unwrap_or(digits.len()) as i128;
        spellings.push(format!(
            "{sign}0.00{}00e{}",
            digits.replace('.', ""),
            i128::from(exponent) + whole + 2
        ));
    }
    let documents: String = spellings
        .iter()
        .map(|spelling| format!("{{\"n\":{spelling}}}\n"))
        .collect();
    let rules = Rules {
        key: vec!["n".parse().unwrap()],
        ..Rules::default()
    };
    let (report, _) = common::round_trip(
        documents.as_bytes(),
        LoadOptions {
            rules,
            ..LoadOptions::default()
        },
    )
    .unwrap();
    assert_eq!(report.counts.added, 1, "{documents}");
});
