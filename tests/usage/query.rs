//! `denest query`: its answers, its outputs, and what it must leave alone.

use std::fs;

use denest::{DatabaseFile, Input, LoadOptions, QueryFormat, Value};

use crate::support::{DATA_TABLES, Scratch, assert_mentions, fixture};

fn with_orders() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("orders.jsonl", "orders.jsonl");
    scratch
}

fn command(sql: &str, rest: &str) -> Vec<String> {
    let words = ["query", sql].into_iter().chain(rest.split_whitespace());
    words.map(str::to_owned).collect()
}

fn files_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|own| own.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

/// The same text from the input as from a whole load of it.
#[track_caller]
fn assert_same_answer(scratch: &Scratch, sql: &str, input: &str) {
    let stored = scratch.ok(command(sql, "db --format jsonl"));
    let direct = scratch.ok(command(sql, &format!("{input} --format jsonl")));
    assert_eq!(direct, stored, "{sql} over {input}");
}

#[test]
fn every_way_to_reach_a_value_gives_what_a_whole_load_does() {
    for rules in ["--ids integer", "--ids hash"] {
        let scratch = with_orders();
        scratch.ok(format!("load db orders.jsonl {rules}"));
        for sql in [
            "SELECT status, sum(price) FROM orders o JOIN items i ON i.__parent_id__ = o.__id__ GROUP BY 1",
            "SELECT * FROM address",
            "SELECT DISTINCT* FROM tags",
            "SELECT sku, i.* FROM items i",
            "SELECT \u{b}*, 2 * 3 FROM items",
            "SELECT count(*) FROM OPTIONS",
            "SELECT rowid, __id__, __parent_id__, [SKU], `price` FROM main.'items'",
            "SELECT \u{feff}city /* ' */ FROM -- \"\n address",
            "SELECT __shape__ FROM options",
            "SELECT oid FROM options",
            "SELECT t.value FROM tags t JOIN orders o ON t.__parent_id__ = o.__id__",
            "SELECT i.sku FROM orders o JOIN items i ON i.__id__ = o.__id__ + 3",
            "SELECT i.sku FROM orders o JOIN items i ON i.__id__ - 3 = o.__id__ OR 0",
            "SELECT max(o.__id__) FROM orders o JOIN tags t ON t.__parent_id__ = o.__id__",
            "SELECT sku, value FROM items JOIN tags USING (__parent_id__)",
            "SELECT count(*) FROM items NATURAL JOIN items AS same",
            "WITH cheap AS (SELECT * FROM items WHERE price < 5) SELECT count(*) FROM cheap",
            "WITH orders AS (SELECT city FROM address) SELECT city FROM orders",
            "SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM tags WHERE __parent_id__ = o.__id__)",
            "SELECT name, sql FROM sqlite_master",
            "SELECT * FROM sqlite_stat1",
            "SELECT hash, line FROM _denest_documents",
            "SELECT name FROM pragma_table_info('items')",
            "PRAGMA integrity_check",
            "EXPLAIN QUERY PLAN SELECT sku FROM items i JOIN options o ON o.__parent_id__ = i.__id__",
        ] {
            let whole = scratch.ok(command(sql, "db --format jsonl"));
            assert!(!whole.is_empty() || rules == "--ids hash", "{sql}");
            let direct = scratch.ok(command(
                sql,
                &format!("orders.jsonl {rules} --format jsonl"),
            ));
            assert_eq!(direct, whole, "{sql} with {rules}");
        }
    }
}

#[test]
fn each_column_alone_is_that_of_a_whole_load_under_any_rules() {
    let orders = [
        "--tidy",
        "--share customer --carry status",
        "--flatten customer --keep-json tags --rename items.sku=code --case snake",
        "--as-list status --exclude customer.name --type items.price=decimal(9,2) --key id",
    ];
    let cases = [
        "01-case-only-keys",
        "06-same-name-many-paths",
        "09-scalar-type-drift",
        "12-huge-integers",
    ];
    let orders = orders.map(|rules| ("orders.jsonl".to_owned(), rules));
    let cases = cases.map(|name| (format!("cases/{name}.jsonl"), ""));
    for (file, rules) in orders.into_iter().chain(cases) {
        let scratch = Scratch::new();
        scratch.copy(&file, "in.jsonl");
        scratch.ok(format!("load db in.jsonl --ids integer {rules}"));
        for table in scratch.query(DATA_TABLES) {
            for column in scratch.query(&format!("SELECT name FROM pragma_table_info('{table}')")) {
                let sql = format!("SELECT \"{column}\" FROM \"{table}\"");
                assert_same_answer(&scratch, &sql, &format!("in.jsonl {rules}"));
            }
        }
    }
}

#[test]
fn a_column_with_few_values_is_grouped_without_a_sort() {
    let scratch = Scratch::new();
    let few = [
        "null", "-70000", "0", "1", "300", r#""""#, r#""b""#, r#""B""#, r#""é""#,
    ];
    let line = |number: usize| {
        let (few, many, real) = (few[number * 7 % few.len()], number % 13, number % 3);
        let long = "x".repeat(99 + number % 3);
        let items = format!(r#"[{{"n": {number}, "few": {few}}}, {{"n": 1}}]"#);
        format!(
            r#"{{"many": {many}, "real": {real}.5, "long": "{long}", "items": {items}, "few": {few}}}"#
        ) + "\n"
    };
    scratch.write("o.jsonl", String::from_iter((0..4000).map(line)));
    scratch.ok(["load", "db", "o.jsonl"]);
    for (column, is_sorted) in [
        ("o.few", false),
        ("i.few", false),
        ("many", true),
        ("real", true),
        ("long", true),
    ] {
        let join = "FROM o JOIN items i ON i.__parent_id__ = o.__id__";
        let grouped = |by: &str| format!("SELECT {column}, count(*), sum(n) {join} GROUP BY {by}");
        for input in ["o.jsonl", "o.jsonl --ids hash"] {
            assert_same_answer(&scratch, &grouped("1 ORDER BY 1 DESC"), input);
        }
        let with_filter = format!("SELECT {column}, sum(n) {join} WHERE {column} > 0 GROUP BY 1");
        assert_same_answer(&scratch, &with_filter, "o.jsonl");
        let explain = format!("EXPLAIN QUERY PLAN {}", grouped(column));
        let plan = scratch.ok(command(&explain, "o.jsonl"));
        assert_eq!(plan.contains("TEMP B-TREE"), is_sorted, "{plan}");
    }
}

#[test]
fn groups_and_their_rows_come_in_the_order_that_a_load_gives() {
    let scratch = Scratch::new();
    let values = [r#""b""#, r#""a""#, "null", "7"];
    let line = |n: usize| format!("{{\"desc\": {}, \"n\": {n}}}\n", values[n % values.len()]);
    scratch.write("t.jsonl", String::from_iter((0..12).map(line)));
    scratch.ok(["load", "db", "t.jsonl"]);
    for ending in [
        "",
        "ORDER BY desc",
        "ORDER BY t.desc DESC",
        "ORDER BY 1 DESC NULLS FIRST",
        "ORDER BY 1 NULLS LAST",
        "ORDER BY 1 DESC, 2",
        "ORDER BY count(*) DESC, count(n) DESC",
        "ORDER BY max(count(*), 1) DESC LIMIT 1, 2",
        "ORDER BY length(group_concat(1 ORDER BY n DESC))",
        "HAVING count(*) IN (1, 3) ORDER BY count(*) DESC",
    ] {
        for more in ["n", "rank() OVER (ORDER BY count(*) DESC)"] {
            let sql = format!("SELECT t.desc, group_concat(n), {more} FROM t GROUP BY 1 {ending}");
            assert_same_answer(&scratch, &sql, "t.jsonl");
        }
    }
}

#[test]
fn a_field_beside_a_list_that_is_not_read_keeps_its_column() {
    let scratch = Scratch::new();
    let document =
        r#"{"one":[{"x":[1],"y":2}],"n":3,"by":{"a":[],"b":[4]},"m":5,"only":[[6]],"z":7}"#;
    scratch.write("t.json", document);
    let input = "t.json --flatten-list one --flatten-list only --map-of-lists by";
    assert_eq!(
        scratch.ok(command("SELECT n, m, z FROM t", input)),
        "n,m,z\n3,5,7\n"
    );
}

#[test]
fn views_are_read_in_a_database_and_under_a_history() {
    let scratch = with_orders();
    scratch.write("rules.toml", "history = true\nkey = [\"id\"]\n");
    scratch.ok("load db orders.jsonl --rules rules.toml --ids integer");
    let [view] = &scratch
        .query("SELECT name FROM sqlite_schema WHERE type = 'view' AND name GLOB 'orders*'")[..]
    else {
        panic!("not one view");
    };
    let sql = format!("SELECT id, status FROM {view}");
    assert_eq!(scratch.ok(command(&sql, "db")).lines().count(), 4);
    assert_same_answer(&scratch, &sql, "orders.jsonl --rules rules.toml");
    scratch.ok("views db");
    let sql = "SELECT customer_address_city AS city FROM orders_flat";
    assert_eq!(scratch.ok(command(sql, "db")), "city\nOslo\nTurku\nOslo\n");
}

#[test]
fn where_a_load_would_ask_a_note_says_what_counts() {
    let scratch = Scratch::new();
    let count = |inputs: &str| {
        let output = scratch.run(command(
            "SELECT count(*) FROM t",
            &format!("{inputs} --table t"),
        ));
        assert_eq!(output.status, Some(0), "{output:#?}");
        (
            output.stdout.lines().last().unwrap().to_owned(),
            output.stderr,
        )
    };
    scratch.write("old.jsonl", "{\"id\":1,\"n\":1}\n{\"id\":2,\"n\":2}\n");
    scratch.write("new.jsonl", "{\"id\":2,\"n\":3}");
    scratch.write("page.jsonl", "{\"id\":2,\"n\":2}\n{\"id\":3,\"n\":3}\n");
    scratch.write("east.csv", "item,sold\ncoffee,3\ntea,1\n");
    scratch.write("west.csv", "item,sold\ncake,2\ncoffee,3");
    scratch.write("twice.jsonl", "{\"id\":1}\n{\"id\":1}\n");
    for (inputs, expected, note) in [
        (
            "old.jsonl new.jsonl",
            "3",
            "both count, unless you add --key id",
        ),
        ("old.jsonl new.jsonl --key id", "2", "1 document gave way"),
        (
            "new.jsonl old.jsonl --key id",
            "2",
            "the file that is read later wins",
        ),
        (
            "old.jsonl page.jsonl",
            "3",
            "1 document found in two inputs",
        ),
        (
            "east.csv west.csv",
            "4",
            "both count, unless you add --duplicates merge",
        ),
        ("east.csv west.csv --duplicates merge", "3", "counted once"),
        ("twice.jsonl", "2", ""),
    ] {
        let (found, notes) = count(inputs);
        assert_eq!(found, expected, "{inputs}");
        assert_mentions(&notes, &[note]);
    }

    scratch.copy("recipes/refunds.json", "refunds.json");
    let mixed = scratch.run(command("SELECT sum(price) FROM items", "refunds.json"));
    assert_mentions(&mixed.stderr, &["items has rows from several tables"]);
}

#[test]
fn a_join_of_the_parent_id_to_a_field_gets_a_note() {
    let scratch = with_orders();
    let notes = |condition: &str| {
        let sql = format!("SELECT sku FROM orders o JOIN items i ON {condition}");
        scratch.run(command(&sql, "orders.jsonl")).stderr
    };
    for wrong in [
        "i.__parent_id__ = o.id",
        "o.\"id\"=__parent_id__",
        "i.__parent_id__ = o.id ORDER BY o.__id__",
    ] {
        assert_mentions(&notes(wrong), &["not its id; join on __id__"]);
    }
    for right in ["i.__parent_id__ = o.__id__", "i.__parent_id__ = 1"] {
        assert_eq!(notes(right), "");
    }
}

#[test]
fn an_answer_that_may_only_look_right_gets_a_note() {
    let scratch = Scratch::new();
    scratch.write(
        "a.jsonl",
        r#"{"env":"x","at":"2026-03-01T10:00:00Z"} {"env":["x"],"at":"2026-03-01T11:00:00.5Z"}"#,
    );
    scratch.write("b.jsonl", r#"{"n":1}"#);
    let at_ten = "SELECT 1 FROM a WHERE at = '2026-03-01T10:00:00Z'";
    for (sql, rest, note) in [
        ("SELECT at FROM a", "a.jsonl b.jsonl", "reads nothing of b"),
        ("SELECT env FROM a", "a.jsonl", "in the table env"),
        (at_ten, "a.jsonl --tidy", "'2026-03-01T10:00:00+00:00'"),
    ] {
        assert_mentions(&scratch.run(command(sql, rest)).stderr, &[note]);
    }
    assert_eq!(scratch.run(command(at_ten, "a.jsonl")).stderr, "");
    let refusal = scratch.fails(2, command("SELECT group FROM a", "a.jsonl"));
    assert_mentions(&refusal, &["write it as \"group\""]);
}

#[test]
fn it_has_the_shells_commonest_functions() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", r#"{"n":9} {"n":1} {"n":null} {"n":4} {"n":100}"#);
    let sql = "SELECT median(n) a, sqrt(max(n)) b, floor(7) c, ceil(-2.5) d, pow('2', 3) e, ln(0) f, sqrt(-1) g FROM t";
    let answer = scratch.ok(command(sql, "t.jsonl"));
    assert_eq!(answer, "a,b,c,d,e,f,g\n6.5,10.0,7,-2.0,8.0,,\n");
    let refusal = scratch.fails(1, command("SELECT median('x') FROM t", "t.jsonl"));
    assert_mentions(&refusal, &["only numbers"]);
}

#[test]
fn the_sql_may_start_with_a_comment_but_is_no_flag() {
    let scratch = with_orders();
    let sql = "-- How many?\nSELECT count(*) n FROM t";
    let flags_first = ["query", "--table", "t", sql, "orders.jsonl", "--verbatim"];
    assert_eq!(scratch.ok(flags_first), "n\n3\n");
    let misspelled = scratch.fails(2, ["query", "--tdy", "SELECT 1", "orders.jsonl"]);
    assert_mentions(&misspelled, &["--tdy", "no such flag"]);
}

#[test]
fn other_destinations_are_left_to_their_own_programs() {
    let scratch = with_orders();
    scratch.ok("load lake orders.jsonl --to parquet");
    let refusal = scratch.fails(1, command("SELECT 1", "lake"));
    assert_mentions(&refusal, &["DuckDB", "denest export"]);
    let refusal = scratch.fails(
        2,
        command("SELECT 1", "postgres://me:secret@localhost/shop"),
    );
    assert_mentions(&refusal, &["psql", "denest export"]);
    assert!(!refusal.contains("secret"));
}

#[test]
fn an_interrupted_write_is_not_rolled_back() {
    let scratch = Scratch::new();
    let writer = rusqlite::Connection::open(scratch.path("live.db")).unwrap();
    let unfinished =
        "CREATE TABLE t (a); PRAGMA cache_size = 1; BEGIN; INSERT INTO t VALUES (zeroblob(500000))";
    writer.execute_batch(unfinished).unwrap();
    fs::copy(scratch.path("live.db"), scratch.path("db")).unwrap();
    fs::copy(scratch.path("live.db-journal"), scratch.path("db-journal")).unwrap();
    let before = fs::read(scratch.path("db")).unwrap();
    let refusal = scratch.fails(1, command("SELECT * FROM t", "db"));
    assert_mentions(&refusal, &["a write was interrupted"]);
    assert!(fs::read(scratch.path("db")).unwrap() == before);
    assert!(scratch.path("db-journal").exists());
}

#[test]
fn a_misspelled_exclusion_prints_nothing() {
    let scratch = with_orders();
    let rest = "orders.jsonl --exclude customer.nmae";
    let asked = scratch.run(command("SELECT * FROM customer", rest));
    assert_eq!((asked.status, &*asked.stdout), (Some(3), ""));
    assert!(
        !scratch
            .paste(&asked.stderr, "customer.name")
            .contains("Ada")
    );
    assert!(
        scratch
            .paste(&asked.stderr, "--allow-unmatched")
            .contains("Ada")
    );
}

#[test]
fn a_database_is_never_written() {
    for mode in ["delete", "wal"] {
        let scratch = with_orders();
        scratch.ok("load db orders.jsonl");
        scratch.query(&format!("PRAGMA journal_mode = {mode}"));
        let before = fs::read(scratch.path("db")).unwrap();
        for sql in [
            "DELETE FROM orders",
            "UPDATE orders SET id = 0 RETURNING id",
            "WITH x AS (SELECT 1) INSERT INTO tags (value) SELECT * FROM x RETURNING 1",
            "SELECT 1; DROP TABLE orders",
            "CREATE TEMP TABLE t (a)",
            "ATTACH 'other.db' AS other",
            "VACUUM INTO 'copy.db'",
            "VACUUM",
            "ANALYZE",
            "BEGIN IMMEDIATE",
            "PRAGMA user_version = 5",
            "PRAGMA journal_mode = truncate",
            "PRAGMA query_only = 0",
            "PRAGMA optimize",
            "PRAGMA wal_checkpoint",
            "",
        ] {
            for input in ["db", "orders.jsonl"] {
                assert_mentions(&scratch.fails(2, command(sql, input)), &["only reads"]);
            }
        }
        scratch.fails(1, command("SELECT * FROM pragma_optimize(-1)", "db"));
        assert_eq!(
            scratch.ok(command("SELECT count(*) n FROM orders", "db")),
            "n\n3\n"
        );
        assert!(fs::read(scratch.path("db")).unwrap() == before);
        assert_eq!(files_in(&scratch, "."), ["db", "orders.jsonl"]);
    }
}

#[test]
fn a_database_takes_no_rules_and_no_other_input() {
    let scratch = Scratch::new();
    scratch.write("a.json", "{}");
    scratch.execute(r#"CREATE TABLE raw (body); INSERT INTO raw VALUES ('{"tags":["x"]}')"#);
    let sql = "SELECT value FROM tags";
    assert_mentions(
        &scratch.fails(2, command(sql, "db --tidy")),
        &["--from-table"],
    );
    assert_mentions(
        &scratch.fails(2, command(sql, "a.json db")),
        &["only input"],
    );
    let unpacked = scratch.ok(command(sql, "db --from-table raw --parse body"));
    assert_eq!(unpacked, "value\nx\n");
}

#[test]
fn an_unknown_name_gets_the_nearest_and_a_join_that_runs() {
    let scratch = with_orders();
    scratch.ok("load db orders.jsonl");
    for input in ["orders.jsonl", "db"] {
        for (sql, expected) in [
            ("SELECT * FROM ordres", "the table orders?"),
            ("SELECT * FROM zzz", "the tables are: orders, "),
            (
                "SELECT \"stauts\" FROM orders",
                "the column status of orders?",
            ),
            (
                "SELECT customer.name FROM orders",
                "the column name of customer?",
            ),
            (
                "SELECT customer_address_city FROM orders",
                "the column city of address?",
            ),
            ("SELECT status FROM items", "FROM orders JOIN items ON"),
            ("SELECT tags FROM orders", "the table tags?"),
            ("SELECT zzz FROM items", "sku"),
        ] {
            assert_mentions(&scratch.fails(1, command(sql, input)), &[expected]);
        }
        let message = scratch.fails(1, command("SELECT city FROM orders", input));
        let mut lines = message.lines().map(str::trim);
        let join = lines.find(|line| line.starts_with("SELECT")).unwrap();
        assert_mentions(&scratch.ok(command(join, input)), &["status", "Turku"]);
    }
    let tidied = scratch.fails(
        1,
        command("SELECT city FROM orders", "orders.jsonl --flatten customer"),
    );
    assert_mentions(&tidied, &["the column customer_address_city of orders?"]);
    let swapped = scratch.fails(2, ["query", "orders.jsonl", "SELECT 1"]);
    assert_mentions(&swapped, &["SQL:1:1: ", "swapped"]);
}

#[test]
fn each_format_keeps_text_as_text() {
    let scratch = Scratch::new();
    let documents = r#"{"n":1,"ok":true,"s":"=a|<b>\n\u001b"} {"n":20,"ok":null,"s":""}"#;
    scratch.write("t.json", documents);
    let printed = |flags: &str| {
        scratch.ok(command(
            "SELECT s, ok, n, n FROM t",
            &format!("t.json {flags}"),
        ))
    };
    let csv = "s,ok,n,n_2\n\"'=a|<b>\n\u{1b}\",true,1,1\n\"\",,20,20\n";
    assert_eq!(printed(""), csv);
    assert_eq!(printed("--verbatim"), csv.replace('\'', ""));
    assert_eq!(
        printed("--format jsonl"),
        "{\"s\":\"=a|<b>\\n\\u001b\",\"ok\":true,\"n\":1,\"n_2\":1}\n{\"s\":\"\",\"ok\":null,\"n\":20,\"n_2\":20}\n"
    );
    assert_eq!(
        printed("--format markdown"),
        "| s | ok | n | n_2 |\n| --- | --- | --- | --- |\n| =a\\|\\<b\\><br>\\u{1b} | true | 1 | 1 |\n|  |  | 20 | 20 |\n"
    );
    let table = [
        "s               ok     n  n_2",
        "──────────────  ────  ──  ───",
        "=a|<b>\\n\\u{1b}  true   1    1",
        "                NULL  20   20\n",
    ];
    assert_eq!(printed("--format table"), table.join("\n"));
    for (name, format) in [("r.csv", "csv"), ("r.jsonl", "jsonl"), ("r.md", "markdown")] {
        assert_eq!(printed(&format!("--out {name}")), "2 rows\n");
        let saved = fs::read_to_string(scratch.path(name)).unwrap();
        assert_eq!(saved, printed(&format!("--format {format}")));
    }
    for (name, start) in [("r.xlsx", &b"PK"[..]), ("r.parquet", b"PAR1")] {
        assert_eq!(printed(&format!("--out {name}")), "2 rows\n");
        assert!(fs::read(scratch.path(name)).unwrap().starts_with(start));
        let nothing = command(
            "SELECT n FROM t WHERE 0",
            &format!("t.json --out {name} --replace"),
        );
        assert_eq!(scratch.ok(nothing), "0 rows\n");
    }
    let mixed = "SELECT ok FROM t WHERE ok UNION ALL SELECT 1";
    assert_eq!(scratch.ok(command(mixed, "t.json")), "ok\n1\n1\n");
}

#[test]
fn an_output_replaces_no_input_and_appears_whole() {
    let scratch = Scratch::new();
    scratch.write("in/t.csv", "n\n1\n").write("old.csv", "old");
    fs::hard_link(scratch.path("in/t.csv"), scratch.path("link.csv")).unwrap();
    for rest in [
        "in/t.csv --out in/../in/t.csv",
        "in --out in/t.csv",
        "in --out link.csv",
    ] {
        let refusal = scratch.fails(1, command("SELECT 2", &format!("{rest} --replace")));
        assert_mentions(&refusal, &["this is an input"]);
    }
    #[cfg(target_os = "linux")]
    {
        let rest = "- --input-format csv --out in/t.csv --replace";
        let mut redirected = scratch.command(command("SELECT 2", rest));
        redirected.stdin(fs::File::open(scratch.path("in/t.csv")).unwrap());
        assert_eq!(redirected.output().unwrap().status.code(), Some(1));
    }
    scratch.fails(2, command("SELECT 2", "in --out t.txt"));
    scratch.fails(1, command("SELECT json('{')", "in --out old.csv --replace"));
    let question = scratch.fails(3, command("SELECT 2 AS n", "in --out old.csv"));
    assert_eq!(fs::read(scratch.path("old.csv")).unwrap(), b"old");
    scratch.paste(&question, "--replace");
    assert_eq!(fs::read(scratch.path("old.csv")).unwrap(), b"n\n2\n");
    assert_eq!(fs::read(scratch.path("in/t.csv")).unwrap(), b"n\n1\n");
    assert_eq!(files_in(&scratch, "."), ["in", "link.csv", "old.csv"]);
}

#[cfg(unix)]
#[test]
fn nothing_is_left_after_an_error_or_a_signal() {
    use std::io::Read;
    use std::os::unix::process::ExitStatusExt;

    let scratch = with_orders();
    scratch.write("bad.jsonl", "{}\n{");
    fs::create_dir(scratch.path("tmp")).unwrap();
    let before = files_in(&scratch, ".");
    let start = |sql: &str, rest: &str| {
        let mut command = scratch.command(command(sql, rest));
        command.env("TMPDIR", scratch.path("tmp")).spawn().unwrap()
    };
    for (sql, input) in [("SELECT 1", "bad.jsonl"), ("SELECT zzz", "orders.jsonl")] {
        assert_eq!(start(sql, input).wait().unwrap().code(), Some(1));
    }
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    for (signal, out) in [
        (libc::SIGINT, ""),
        (libc::SIGKILL, ""),
        (libc::SIGINT, "--out r.csv"),
        (libc::SIGTERM, "--out r.parquet"),
    ] {
        let mut child = start(endless, &format!("orders.jsonl {out}"));
        if out.is_empty() {
            child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        }
        while !out.is_empty() && files_in(&scratch, ".") == before {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(files_in(&scratch, "."), before);
        assert_eq!(files_in(&scratch, "tmp"), [""; 0]);
    }
}

#[test]
fn the_library_gives_values_text_and_arrow() -> denest::Result<()> {
    let options = LoadOptions::default();
    let values = [serde_json::json!({"at": "2026-01-02", "ok": true, "n": 1.5})];
    let options_named = LoadOptions {
        table: Some("t".into()),
        ..options.clone()
    };
    let query = denest::query(
        "SELECT at, ok, n, count(*) FROM t",
        [Input::values(values)],
        &options_named,
    )?;
    let (table, _) = query.to_arrow()?;
    let types = table
        .schema
        .fields()
        .iter()
        .map(|field| field.data_type().to_string());
    assert_eq!(
        Vec::from_iter(types),
        ["Date32", "Boolean", "Float64", "Int64"]
    );
    let mut csv = Vec::new();
    query.write(QueryFormat::Csv, &mut csv)?;
    assert_eq!(csv, b"at,ok,n,count(*)\n2026-01-02,true,1.5,1\n");

    let scratch = Scratch::new();
    DatabaseFile::new(scratch.path("db")).load([Input::path(fixture("orders.jsonl"))], &options)?;
    let query = denest::query(
        "SELECT count(*) FROM items",
        [Input::path(scratch.path("db"))],
        &options,
    )?;
    let mut counts = Vec::new();
    query.each_row(|row| {
        counts.push(row[0].stored() == Value::Integer(4));
        Ok(())
    })?;
    assert_eq!(counts, [true]);
    Ok(())
}
