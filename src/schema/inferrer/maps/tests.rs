use super::decide::is_map;
use crate::rules::Rules;
use crate::schema::plan::Plan;
use crate::schema::survey::{Survey, Surveyor};

const BASE62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

fn object<K: AsRef<str>>(keys: impl IntoIterator<Item = K>, value: &str) -> String {
    let members: Vec<String> = keys
        .into_iter()
        .map(|key| format!(r#""{}":{value}"#, key.as_ref()))
        .collect();
    format!("{{{}}}", members.join(","))
}

/// What `copies` of an object are taken for: as documents, and inside them.
fn verdicts(object: &str, copies: usize) -> [bool; 2] {
    let plan = Plan::new("t", &Rules::default()).unwrap();
    let mut surveyor = Surveyor::new(&plan, Survey::new(&plan));
    for _ in 0..copies {
        surveyor.observe(object.as_bytes(), None).unwrap();
    }
    let survey = surveyor.finish();
    [true, false].map(|is_root| is_map(&[&survey.root], is_root))
}

fn is_inner_map(keys: &str, value: &str, copies: usize) -> bool {
    verdicts(&object(keys.split(' '), value), copies)[1]
}

fn random_keys(
    rng: &mut fastrand::Rng,
    count: usize,
    prefix: &str,
    alphabet: &str,
    length: usize,
) -> Vec<String> {
    let mut letter = || char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())]);
    (0..count)
        .map(|_| {
            prefix
                .chars()
                .chain((0..length).map(|_| letter()))
                .collect()
        })
        .collect()
}

#[test]
fn ten_generated_ids_make_a_map() {
    let mut rng = fastrand::Rng::with_seed(1);
    let lower = BASE62[..36].to_lowercase();
    let styles = [
        ("-Ox", BASE62, 17),
        ("", BASE62, 8),
        ("", BASE62, 28),
        ("rec", BASE62, 14),
        ("price_", BASE62, 24),
        ("T0", &BASE62[..36], 9),
        ("", &BASE62[10..], 12),
        ("c", &lower, 24),
    ];
    for (prefix, alphabet, length) in styles {
        for _ in 0..50 {
            let entries = object(random_keys(&mut rng, 10, prefix, alphabet, length), "1");
            assert_eq!(verdicts(&entries, 1), [true, true], "{entries}");
        }
    }
}

#[test]
fn a_few_long_ids_are_enough_unless_every_object_has_them() {
    assert!(is_inner_map("-Mz4kQ9xT0bLw7RfYc2J", "true", 1));
    assert!(is_inner_map(
        "hT4kQzrX0bLwaeRfYc2J pLo9WsnmK3vBuxE7dGtq",
        "true",
        1
    ));
    assert!(!is_inner_map(
        "fldT4kQ9xX0bLw7Rf fldL9WsN5K3vBxE7d fldZ2cV8mQ1hJ6pXw",
        "1",
        20
    ));
}

#[test]
fn cryptic_field_names_are_no_ids() {
    for keys in [
        "S1Q1R1C1 S1Q1R1C2 S1Q2R1C1 S2Q1R3C4 S2Q2R1C1 S3Q1R1C1",
        "ipV4AddrCIDRBlock ipV6AddrCIDRBlock",
        "x509CertSha256Hash",
        "isOkToGoOnAsIsNow",
        "PM25_AVG NO2_MEAN CO2_PPMV SO2_PEAK O3_8HOUR",
        "CSTMRNBR ORDRDATE SHPADDR1 SHPADDR2 PSTLCODE",
        "p50LatMs p90LatMs p99LatMs maxLatMs",
        "utf8Name md5Check sha1Hash base64Id",
    ] {
        assert_eq!(
            verdicts(&object(keys.split(' '), "1"), 1),
            [false, false],
            "{keys}"
        );
    }
}

#[test]
fn standard_codes_make_a_map_however_often_they_come() {
    for keys in [
        "en",
        "fi sv en",
        "en-GB pt_BR zh-Hant-TW es-419",
        "eng fin ger",
        "USD EUR SEK",
        "usd nok",
        "US CA MX",
        "application/json text/csv",
    ] {
        assert!(
            is_inner_map(keys, "\"x\"", 1) && is_inner_map(keys, "\"x\"", 50),
            "{keys}"
        );
    }
    let rates = object("AUD BRL BTC CAD CHF DKK EUR GBP INR".split(' '), "1.5");
    assert_eq!(
        [
            verdicts(&rates, 1),
            verdicts(&rates, 2),
            verdicts(&rates, 9)
        ],
        [[true; 2], [false, true], [false; 2]]
    );
}

#[test]
fn fields_that_are_codes_by_chance_or_stand_beside_codes_make_a_record() {
    for keys in [
        "lo hi",
        "ne sw",
        "id ts",
        "kg lb",
        "all top",
        "na mg ca cu co mn si cr ti",
        "id en de",
        "usd rate",
        "en_name de_name",
        "image/caption image/width",
        "label en de fr es it pt nl sv fi",
    ] {
        assert!(!is_inner_map(keys, "\"x\"", 5), "{keys}");
    }
    assert_eq!(verdicts(r#"{"en":true,"de":2.5}"#, 1), [false, false]);
}

#[test]
fn packages_are_known_by_their_scopes_or_their_version_ranges() {
    assert!(is_inner_map("left-pad chalk ms", "\"^1.3.0\"", 4));
    assert!(is_inner_map("left-pad chalk ms", "\"~1.3.0\"", 1));
    assert!(is_inner_map("@acme/tools left-pad chalk", "\"1.3.0\"", 4));
    assert!(!is_inner_map("from to", "\"^1.3.0\"", 1));
    assert!(!is_inner_map("client server agent", "\"1.3.0\"", 1));
    assert!(!is_inner_map("width height depth", "\"~1.5\"", 1));
    assert!(!is_inner_map("@id @type name", "\"x\"", 1));
}

#[test]
fn many_plain_words_make_a_map_sooner_than_compounds() {
    let words = random_keys(&mut fastrand::Rng::with_seed(2), 250, "", "aeioulmnrst", 7);
    let of = |count: usize, suffix: &str| {
        object(
            words[..count].iter().map(|word| format!("{word}{suffix}")),
            "\"x\"",
        )
    };
    assert_eq!(verdicts(&of(45, ""), 1), [false, true]);
    assert_eq!(verdicts(&of(45, ""), 2), [false, false]);
    assert_eq!(verdicts(&of(120, ""), 1), [true, true]);
    assert_eq!(verdicts(&of(120, "_text"), 1), [false, false]);
    assert_eq!(verdicts(&of(250, "_text"), 1), [true, true]);
    assert_eq!(verdicts(&of(250, "_text"), 3), [false, false]);
    assert_eq!(
        verdicts(&object((0..400).map(|n| format!("q{n}")), "1"), 1),
        [false, false]
    );
}

#[test]
fn eight_objects_with_the_same_fields_make_a_map() {
    let names = "ada grace linus edsger barbara alan donald niklaus";
    assert!(is_inner_map(names, r#"{"age":1,"city":"x"}"#, 1));
    assert!(!is_inner_map(names, r#"{"age":1,"city":"x"}"#, 2));
    assert!(!is_inner_map(names, r#"{"href":"x"}"#, 1));
    assert!(!is_inner_map(
        "home work billing shipping",
        r#"{"zip":1,"city":"x"}"#,
        1
    ));
}
