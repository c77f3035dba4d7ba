//! What only PostgreSQL has: types that widen, keys, statistics, row versions and the server's files.

use crate::checks::{lines, numbered};
use crate::exclusions::files_with;
use crate::support::{Scratch, assert_mentions, has_postgres};

const ORDER: &str = r#"{"id":#,"state":"new","items":[{"sku":"a#","tags":["x"]},{"sku":"b"}]}"#;

/// `None` where the tests of PostgreSQL cannot run.
fn empty_database() -> Option<Scratch> {
    has_postgres()
        .then(Scratch::new)
        .inspect(Scratch::move_to_postgres)
}

/// One of each kind that a column treats in its own way.
const VALUES: [&str; 24] = [
    "null",
    "true",
    "7",
    "9007199254740993",
    "-9223372036854775808",
    "1000000000000000000000000000001",
    "0.1",
    "2.0",
    "-0.0",
    "1e300",
    "0.12345678901234567890123",
    "1e400",
    r#""""#,
    r#""7""#,
    r#""true""#,
    r#""a\u0000b""#,
    r#""\ud800""#,
    r#""2026-03-01""#,
    r#""2026-03-01T10:00:00""#,
    r#""2026-03-01 10:00:00.50+01:00""#,
    r#""2026-03-01T10:00:00.123456789Z""#,
    r#"{"$date":"2026-03-01T10:00:00.001Z"}"#,
    r#"{"$numberLong":"9007199254740993"}"#,
    r#"{"$numberDecimal":"1.50"}"#,
];

/// It has a field for each pair of `VALUES`, with the value that `choose` picks for their positions.
fn with_pairs(id: usize, choose: impl Fn(usize, usize) -> usize) -> String {
    let object = |first| {
        let field = |second| {
            format!(
                r#""f{second}":{}"#,
                VALUES[choose(first, second) % VALUES.len()]
            )
        };
        let fields = Vec::from_iter((0..VALUES.len()).map(field));
        format!(r#""o{first}":{{{}}}"#, fields.join(","))
    };
    let objects = Vec::from_iter((0..VALUES.len()).map(object));
    format!(r#"{{"id":{id},{}}}"#, objects.join(","))
}

#[test]
fn any_value_may_follow_any_other_in_a_column() {
    let documents = [
        with_pairs(1, |first, _| first),
        with_pairs(2, |_, second| second),
        with_pairs(3, |first, second| first + second + 1),
        with_pairs(4, |_, _| 13),
    ];
    for flags in ["", "--ids integer", "--keep-json *.*"] {
        let Some(scratch) = empty_database() else {
            return;
        };
        for count in 1..=documents.len() {
            let all = lines(&documents[..count]);
            let flags = format!("--key id --no-map ** {flags}");
            assert_eq!(
                scratch.load("t.jsonl", &all, &flags),
                [1, 0, count as u64 - 1, 0]
            );
            scratch.assert_exports(&all);
            scratch.ok("verify db t.jsonl");
        }
    }
}

#[test]
fn a_first_load_has_real_types_keys_and_statistics() {
    let Some(scratch) = empty_database() else {
        return;
    };
    let document = r#"{"i":1,"r":0.5,"n":100000000000000000000,"b":true,"t":"a","d":"2026-03-01",
        "z":"2026-03-01T10:00:00Z","l":"2026-03-01T10:00:00","j":{"a":[1]},"items":[1]}"#;
    scratch.load("docs.json", document, "--keep-json j");
    let types =
        ["i", "r", "n", "b", "t", "d", "z", "l", "j"].map(|name| format!("pg_typeof({name})"));
    assert_eq!(
        scratch.query(&format!("SELECT {} FROM docs", types.join(", "))),
        [
            "bigint|double precision|numeric|boolean|text|date|timestamp with time zone|timestamp without time zone|jsonb"
        ]
    );
    let keys = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'items'::regclass ORDER BY 1";
    assert_eq!(
        scratch.query(keys),
        [
            "FOREIGN KEY (__parent_id__) REFERENCES docs(__id__) ON DELETE CASCADE DEFERRABLE",
            "PRIMARY KEY (__id__)"
        ]
    );
    let analysed =
        "SELECT DISTINCT tablename FROM pg_stats WHERE tablename IN ('docs', 'items') ORDER BY 1";
    assert_eq!(scratch.query(analysed), ["docs", "items"]);
}

#[test]
fn a_later_load_writes_only_the_rows_that_have_changed() {
    for flags in ["--key id", "--key id --ids integer", "--key id --replace"] {
        let Some(scratch) = empty_database() else {
            return;
        };
        let written = || {
            let by_last_load = "xmin = (SELECT xmin FROM _denest_loads ORDER BY id DESC LIMIT 1)";
            ["docs", "items", "tags", "_denest_ledger"]
                .map(|table| scratch.rows(&format!("{table} WHERE {by_last_load}")))
        };
        let orders = numbered(0..50, ORDER);
        scratch.load("docs.jsonl", &orders, flags);
        assert_eq!(written(), [50, 100, 50, 50]);
        scratch.load("docs.jsonl", &orders, flags);
        assert_eq!(written(), [0; 4]);
        scratch.load("docs.jsonl", &orders.replacen("new", "paid", 1), flags);
        assert_eq!(written(), [1, 0, 0, 1]);
    }
}

#[test]
fn a_family_of_tables_is_loaded_again_and_restored() {
    for ids in ["hash", "integer"] {
        let Some(scratch) = empty_database() else {
            return;
        };
        let event = |id: u32, kind: &str| {
            format!(r#"{{"id":{id},"type":"{kind}","items":[{{"n":{id}}}]}}"#)
        };
        let long = "é".repeat(40);
        let kinds = [
            "user",
            "pg_class",
            "User",
            r"a\u0000b",
            &format!("{long}a"),
            &format!("{long}b"),
        ];
        let first = lines((0..).zip(kinds).map(|(id, kind)| event(id, kind)));
        let flags = format!("--table-by type --key id --history --ids {ids}");
        assert_eq!(scratch.load("events.jsonl", &first, &flags), [6, 0, 0, 0]);
        assert_eq!(scratch.rows("_denest_roots"), 6);
        scratch.assert_holds(&first);
        let second = lines([event(0, "user"), event(1, "order"), event(9, "user")]);
        scratch.load("events.jsonl", &second, "--sync --allow-removal");
        scratch.assert_holds(&second);
        scratch.ok("verify db events.jsonl");
        scratch.ok("restore db --as-of 1");
        scratch.assert_holds(&first);
        scratch.ok("verify db");
    }
}

#[test]
fn an_excluded_value_leaves_the_files_and_the_statistics() {
    let Some(scratch) = empty_database() else {
        return;
    };
    for version in ["secret1", "secret2"] {
        let person = format!(r#"{{"id":#,"u":{{"email":"secret0","email":"{version}","n":1}}}}"#);
        let people = numbered(0..50, &person) + "{\"u\":{\"email\":\"secret3\"}}\n";
        scratch.load("t.jsonl", &people, "--key id --history --skip-bad");
    }
    // As autovacuum would.
    scratch.execute("ANALYZE");
    assert_mentions(
        &files_with(&scratch, b"secret").concat(),
        &["_denest_history"],
    );
    scratch.ok("rebuild db t --exclude u.email");
    assert_eq!(files_with(&scratch, b"secret"), [""; 0]);
    assert_eq!(
        scratch.rows("pg_stats AS s WHERE s::text LIKE '%secret%'"),
        0
    );
}

#[test]
fn an_exclusion_says_so_if_an_older_transaction_keeps_the_values() {
    let Some(scratch) = empty_database() else {
        return;
    };
    for version in ["secret1", "secret2"] {
        let person = format!(r#"{{"id":1,"email":"{version}"}}"#);
        scratch.load("t.jsonl", &person, "--key id --history");
    }
    // It holds no lock on any table, and no number that other databases would wait for.
    scratch.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let stopped = scratch.run("rebuild db t --exclude email --wait 1");
    scratch.execute("COMMIT");
    assert_ne!(stopped.status, Some(0));
    assert_mentions(
        &stopped.stderr,
        &["still have", "older transaction", "a rebuild"],
    );
    assert_mentions(
        &files_with(&scratch, b"secret").concat(),
        &["_denest_history"],
    );
    scratch.ok("rebuild db t");
    assert_eq!(files_with(&scratch, b"secret"), [""; 0]);
}

#[test]
fn a_report_names_the_types_that_the_columns_have() {
    let Some(scratch) = empty_database() else {
        return;
    };
    scratch.load("t.json", r#"{"id":1,"n":1}"#, "--key id --keep-json j");
    scratch.load("t.json", r#"{"id":2,"n":0.5,"b":true,"j":{"a":1}}"#, "");
    assert_mentions(
        &scratch.ok("log db"),
        &[
            "t.n: bigint → double precision",
            "t.b (boolean)",
            "t.j (jsonb)",
        ],
    );
}
