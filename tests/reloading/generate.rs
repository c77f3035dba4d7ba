//! Seeded documents and rules, chosen to be awkward.

use fastrand::Rng;

use crate::support::json;

/// Runs a case for each of the usual seeds, or for as many as `DENEST_TEST_SEEDS` says if that is more.
pub fn for_each_seed(usual: u64, mut case: impl FnMut(&mut Rng)) {
    let asked = std::env::var("DENEST_TEST_SEEDS")
        .map_or(0, |text| text.parse().expect("a number of seeds"));
    for seed in 0..usual.max(asked) {
        // Shown only on failure, where the last one is the culprit.
        println!("seed {seed}");
        case(&mut Rng::with_seed(seed));
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// The names that rules refer to. They are frequent, so that the rules match.
const PLAIN_KEYS: &[&str] = &["a", "b", "c", "d", "e", "f"];

/// As written between the quotes. None is a natural id, so that content alone identifies a document.
#[rustfmt::skip]
const AWKWARD_KEYS: &[&str] = &[
    "A", "a_2", "a_b", "a.b", "a__b", "docs", "DOCS", "docs_a", "value", "Value", "__id__", "__ID__", "__parent_id__",
    "__child_id__", "__index__", "__key__", "__shape__", "rowid", "_rowid_", "oid", "sqlite_master", "_denest_tables",
    "select", "", " ", "*", "'", r#"q\"q"#, r"\\", "[x]", r"\u0000", r"a\u0000b", r"\n", r"\ud800", r"\udc00", "\u{fffd}",
    "é", "É", "😀", "\u{ff5e}", "0", "$oid", "$date",
];

/// No two are equal as JSON values: an equal value is not written again, so its spelling would depend on history.
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "-0", "1", "-7", "2.0", "3e0", "0.1", "1.50", "1e21", "1E-7", "9007199254740992", "9007199254740993",
    "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
    "123456789012345678901234567890", "0.1234567890123456789012345678901", "9007199254740995.0", "5e-324", "1e400",
    "-1e400", "1e-400", "1.7976931348623157e308", "NaN", "Infinity", "-Infinity",
];

#[rustfmt::skip]
const OTHER_SCALARS: &[&str] = &[
    "null", "true", "false", r#""""#, r#""1""#, r#""007""#, r#""1e3""#, r#""true""#, r#""null""#, r#""NaN""#, r#""[]""#,
    r#""9223372036854775808""#, r#""text""#, r#""a\u0000b""#, r#""\ud83d""#, r#""\ufffd""#, r#""\ud83d\ude00 é""#,
    r#""'\"\\\/\n\u007f""#, r#""2026-01-02T03:04:05Z""#,
];

/// Some only look like MongoDB's.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    r#"{"$oid":"507f1f77bcf86cd799439011"}"#, r#"{"$date":"2026-01-02T03:04:05.678Z"}"#, r#"{"$date":1767323045678}"#,
    r#"{"$date":{"$numberLong":"-1"}}"#, r#"{"$date":{"$numberLong":"9223372036854775807"}}"#, r#"{"$date":"soon"}"#,
    r#"{"$numberLong":"9007199254740993"}"#, r#"{"$numberLong":"007"}"#, r#"{"$numberInt":"5"}"#, r#"{"$numberInt":5}"#,
    r#"{"$numberDouble":"1.50"}"#, r#"{"$numberDouble":"-Infinity"}"#, r#"{"$numberDouble":"NaN"}"#,
    r#"{"$numberDecimal":"0.10000000000000000000001"}"#, r#"{"$oid":null}"#, r#"{"$oid":"x","a":1}"#,
];

#[derive(Clone, Debug)]
pub enum Value {
    /// JSON text, written as it is.
    Literal(String),
    Array(Vec<Value>),
    Object(Vec<(String, Value)>),
    /// A string that holds this value as JSON.
    Embedded(Box<Value>),
}

fn literal(rng: &mut Rng, choices: &[&str]) -> Value {
    Value::Literal(pick(rng, choices).to_owned())
}

fn key(rng: &mut Rng) -> String {
    let keys = if rng.u8(..10) < 7 {
        PLAIN_KEYS
    } else {
        AWKWARD_KEYS
    };
    pick(rng, keys).to_owned()
}

fn set(members: &mut Vec<(String, Value)>, key: String, value: Value) {
    match members.iter_mut().find(|member| member.0 == key) {
        Some(member) => member.1 = value,
        None => members.push((key, value)),
    }
}

fn members(rng: &mut Rng, depth: u32) -> Vec<(String, Value)> {
    let mut members = Vec::new();
    for _ in 0..rng.usize(..5) {
        set(&mut members, key(rng), value(rng, depth));
    }
    if depth > 0 && rng.u8(..8) == 0 {
        let entries = (0..rng.usize(..4)).map(|n| {
            (
                format!("2026-0{}-1{n}", rng.u8(1..10)),
                value(rng, depth - 1),
            )
        });
        members.push(("by_day".into(), Value::Object(entries.collect())));
    }
    members
}

fn value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 7 } else { 14 }) {
        0..3 => literal(rng, NUMBERS),
        3..6 => literal(rng, OTHER_SCALARS),
        6 => literal(rng, WRAPPERS),
        7..10 => {
            let mut elements: Vec<_> = (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect();
            if !elements.is_empty() && rng.u8(..3) == 0 {
                elements.push(elements[0].clone());
            }
            Value::Array(elements)
        }
        _ => Value::Object(members(rng, depth - 1)),
    }
}

/// An object, with the field `k` if there is a key.
pub fn record(rng: &mut Rng, key: Option<usize>) -> Value {
    let mut members = members(rng, 3);
    let extras = [
        (
            "quantity",
            literal(rng, &["4", r#""12""#, r#""-3""#, "null", "6.0"]),
        ),
        (
            "label",
            literal(
                rng,
                &[
                    "4",
                    "1.5",
                    "true",
                    r#""x""#,
                    "null",
                    "123456789012345678901234567890",
                ],
            ),
        ),
        ("fetched", value(rng, 1)),
        (
            "payload",
            Value::Embedded(Box::new(Value::Object(self::members(rng, 1)))),
        ),
        // Few kinds, so that documents share them.
        (
            "owner",
            literal(
                rng,
                &[
                    r#"{"n":1,"a":{"b":[1,1]}}"#,
                    r#"{"n":2}"#,
                    r#"[{"n":2},{"n":2},{"n":3}]"#,
                    "{}",
                ],
            ),
        ),
    ];
    members.extend(
        extras
            .into_iter()
            .filter(|_| rng.bool())
            .map(|(key, value)| (key.to_owned(), value)),
    );
    members.extend(key.map(|key| ("k".to_owned(), Value::Literal(key.to_string()))));
    rng.shuffle(&mut members);
    Value::Object(members)
}

/// Documents of any type, with some twins.
pub fn documents(rng: &mut Rng) -> Vec<Value> {
    let count = rng.usize(4..16);
    let mut documents: Vec<_> = (0..count)
        .map(|_| {
            if rng.u8(..5) == 0 {
                value(rng, 3)
            } else {
                record(rng, None)
            }
        })
        .collect();
    documents.push(documents[rng.usize(..count)].clone());
    documents
}

/// Those that differ once the rules have had their effect.
pub fn distinct(mut documents: Vec<Value>, rules: &Rules) -> Vec<Value> {
    let mut seen = std::collections::BTreeSet::new();
    documents.retain(|document| seen.insert(json::values(&rules.applied(document).text())));
    documents
}

impl Value {
    pub fn text(&self) -> String {
        self.written(&mut None)
    }

    /// The same value with its keys in another order and white space between its tokens.
    pub fn scrambled(&self, rng: &mut Rng) -> String {
        self.written(&mut Some(rng))
    }

    fn written(&self, rng: &mut Option<&mut Rng>) -> String {
        let gap = rng
            .as_mut()
            .map_or("", |rng| pick(rng, &["", " ", "\t", "\n  ", "\r\n"]));
        let (open, parts, close) = match self {
            Self::Literal(text) => return text.clone(),
            Self::Embedded(value) => return serde_json::to_string(&value.text()).unwrap(),
            Self::Array(elements) => (
                '[',
                elements
                    .iter()
                    .map(|element| element.written(rng))
                    .collect(),
                ']',
            ),
            Self::Object(members) => {
                let mut parts: Vec<_> = members
                    .iter()
                    .map(|(key, value)| format!("\"{key}\"{gap}:{gap}{}", value.written(rng)))
                    .collect();
                if let Some(rng) = rng {
                    rng.shuffle(&mut parts);
                }
                ('{', parts, '}')
            }
        };
        format!(
            "{open}{gap}{}{gap}{close}",
            parts.join(&format!("{gap},{gap}"))
        )
    }

    /// Changes one place, at any depth. The key `k` stays, and typed fields stay convertible.
    pub fn edit(&mut self, rng: &mut Rng) {
        match self {
            Self::Object(members) => {
                let is_free = |index: &usize| {
                    !["k", "quantity", "label", "payload"].contains(&&*members[*index].0)
                };
                let free: Vec<_> = (0..members.len()).filter(is_free).collect();
                match (rng.choice(free), rng.u8(..6)) {
                    (Some(index), 0) => drop(members.remove(index)),
                    (Some(index), 1..5) => members[index].1.edit(rng),
                    _ => set(members, key(rng), value(rng, 2)),
                }
            }
            Self::Array(elements) if !elements.is_empty() => {
                let index = rng.usize(..elements.len());
                match rng.u8(..7) {
                    0 => drop(elements.remove(index)),
                    1 => elements.insert(index, value(rng, 1)),
                    2 => elements.insert(0, elements[index].clone()),
                    3 => elements.reverse(),
                    4 => *self = elements[index].clone(),
                    _ => elements[index].edit(rng),
                }
            }
            _ => *self = value(rng, 2),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    layout: Vec<String>,
    parses: bool,
    excludes: bool,
}

impl Rules {
    pub fn random(rng: &mut Rng) -> Self {
        let mut layout = Vec::new();
        let mut keys = PLAIN_KEYS.to_vec();
        rng.shuffle(&mut keys);
        // A key has one rule, so that the rules do not contradict each other.
        for (key, flag) in
            keys.iter()
                .zip(["flatten", "flatten", "keep-json", "map", "no-map", "share"])
        {
            if rng.bool() {
                layout.push(format!(
                    "--{flag}={}{key}",
                    pick(rng, &["", "**.", "**.", "*."])
                ));
            }
        }
        let depth = format!("--max-depth={}", rng.u8(..4));
        let carry = format!("--carry={}", pick(rng, &["label", "quantity", "a", "a.b"]));
        let quantity = format!(
            "--type=quantity={}",
            pick(rng, &["text", "integer", "real"])
        );
        #[rustfmt::skip]
        let others = [
            (6, "--flatten=**"), (6, &depth), (2, &carry), (2, &quantity), (3, "--type=label=text"), (3, "--names=path"),
            (2, "--share=owner"), (2, "--map=**.by_day"),
        ];
        layout.extend(
            others
                .iter()
                .filter(|(odds, _)| rng.u8(..*odds) == 0)
                .map(|(_, flag)| flag.to_string()),
        );
        Self {
            layout,
            parses: rng.bool(),
            excludes: rng.bool(),
        }
    }

    /// None for a third of the seeds.
    pub fn often(rng: &mut Rng) -> Self {
        if rng.u8(..3) == 0 {
            Self::default()
        } else {
            Self::random(rng)
        }
    }

    /// What `rebuild` leaves: it replaces the layout and adds to the rest.
    pub fn after(&self, earlier: &Self) -> Self {
        let (parses, excludes) = (
            self.parses || earlier.parses,
            self.excludes || earlier.excludes,
        );
        Self {
            layout: self.layout.clone(),
            parses,
            excludes,
        }
    }

    pub fn flags(&self) -> String {
        let parse = if self.parses { "--parse=payload" } else { "" };
        let exclude = if self.excludes {
            "--exclude=fetched"
        } else {
            ""
        };
        format!("{} {parse} {exclude}", self.layout.join(" "))
    }

    /// The document as it is stored and exported.
    pub fn applied(&self, document: &Value) -> Value {
        let Value::Object(members) = document else {
            return document.clone();
        };
        let kept = members
            .iter()
            .filter(|(key, _)| !(self.excludes && key == "fetched"));
        let parsed = kept.map(|(key, value)| match value {
            Value::Embedded(inner) if self.parses => (key.clone(), (**inner).clone()),
            _ => (key.clone(), value.clone()),
        });
        Value::Object(parsed.collect())
    }
}
