//! Loads that could mean two things stop before they write, and each offered line does what it says.

use crate::checks::numbered;
use crate::support::{Scratch, assert_mentions, available};

const PERSON: &str = r##"{"id":#,"name":"n#","email":"#@x"}"##;
const PRODUCT: &str = r#"{"id":#,"name":"p#","price":#}"#;
const ERRORS: [&str; 3] = [
    r#"{"message":"rate limit exceeded"}"#,
    "null",
    r#"{"id":"limit","message":"wait"}"#,
];

#[test]
fn documents_of_another_kind_do_not_overwrite() {
    for (flags, second) in [
        ("", "export.json"),
        ("--sync", "export.json"),
        ("--key id", "export-2.json"),
    ] {
        for (answer, names) in [("--table", ["n1", "n2"]), ("--allow-removal", ["p1", "p2"])] {
            let scratch = Scratch::new();
            scratch.load("export.json", &numbered(1..3, PERSON), flags);
            scratch.write(second, numbered(1..3, PRODUCT));
            let command = format!("load db {second} {flags}");
            scratch.paste(&scratch.refuses(3, &*command), answer);
            assert_eq!(scratch.query("SELECT name FROM export ORDER BY id"), names);
            assert_eq!(scratch.counts(command), [0, 0, 2, 0]);
        }
    }
}

#[test]
fn an_error_saved_as_the_dump_removes_nothing() {
    for (held, flags) in [
        (PERSON, ""),
        (PERSON, "--key id"),
        (r#"{"n":#,"text":"t"}"#, ""),
    ] {
        let scratch = Scratch::new();
        scratch.load("users.json", &numbered(0..10, held), flags);
        for error in ERRORS {
            scratch
                .write("users.json", error)
                .write("users-2.json", error);
            for rest in [
                "users.json --sync",
                "users.json --replace",
                "users-2.json --replace",
            ] {
                scratch.refuses(1, format!("load db {rest}"));
            }
        }
    }
    let scratch = Scratch::new();
    scratch.load(
        "log.json",
        &numbered(0..10, r#"{"at":#,"message":"m"}"#),
        "",
    );
    scratch
        .write("log.json", ERRORS[0])
        .refuses(1, "load db log.json --sync");
}

#[test]
fn an_error_saved_as_one_page_removes_nothing() {
    for error in ERRORS {
        let scratch = Scratch::new();
        for folder in ["old", "new"] {
            scratch.write(&format!("{folder}/page-1.json"), numbered(0..200, PERSON));
            scratch.write(&format!("{folder}/page-2.json"), numbered(200..210, PERSON));
        }
        scratch.ok("load db old");
        scratch
            .write("old/page-2.json", error)
            .write("new/page-2.json", error);
        for rest in ["old --sync", "old --replace", "new --replace"] {
            scratch.refuses(1, format!("load db {rest}"));
        }
        // Nor once a plain load has stored the error.
        scratch.ok("load db old");
        scratch.refuses(1, "load db old --sync");
        assert_eq!(scratch.counts("load db old --sync --allow-removal")[3], 10);
    }
}

#[test]
fn a_sync_that_would_halve_a_table_asks() {
    for (answer, left) in [("--allow-removal", 9), ("", 20)] {
        let scratch = Scratch::new();
        scratch.load("users.json", &numbered(0..20, PERSON), "");
        let message = scratch
            .write("users.json", numbered(0..9, PERSON))
            .refuses(3, "load db users.json --sync");
        let mut lines = message.lines().filter(|line| line.contains("denest load"));
        let line = lines.find(|line| line.contains(answer)).unwrap();
        scratch.paste(line, answer);
        assert_eq!(scratch.rows("users"), left);
    }
}

#[test]
fn equal_rows_of_two_shops_ask_once() {
    // Even where all of one file is the start of the other.
    for (oslo, others) in [("coffee,3\ntea,1\n", 3), ("coffee,3\n", 2)] {
        for (answer, coffees) in [("keep", 3), ("merge", 1)] {
            let scratch = Scratch::new();
            scratch.write("oslo/sales.csv", format!("item,n\n{oslo}"));
            scratch.write("turku/sales.csv", "item,n\ncoffee,3\nbun,2\n");
            scratch.paste(&scratch.refuses(3, "load db oslo turku"), answer);
            scratch.load("pori/sales.csv", "item,n\ncake,1\ncoffee,3\n", "");
            scratch.ok("load db oslo turku pori --sync");
            assert_eq!(scratch.rows("sales"), others + coffees);
        }
    }
}

/// At first a load looks only at the latest source that holds its documents.
#[test]
fn a_new_source_may_come_from_an_older_one_than_the_latest() {
    let (short, long) = ("[{\"n\":1},{\"n\":2}]", "[{\"n\":1},{\"n\":2},{\"n\":3}]");
    for flags in available(&["", "--append", "--to postgres"]) {
        let scratch = Scratch::new();
        let load = |name, text| scratch.load(name, text, &format!("--table docs {flags}"));
        assert_eq!(load("a.json", short), [2, 0, 0, 0]);
        assert_eq!(load("b.json", long), [1, 0, 2, 0]);
        assert_eq!(load("c.json", long), [0, 0, 3, 0]);
        assert_eq!(load("d.json", short), [0, 0, 2, 0]);
    }
}

#[test]
fn a_copy_of_a_file_keeps_the_documents_of_that_file_and_not_their_equals() {
    let scratch = Scratch::new();
    let documents = |numbers: &[u32]| {
        String::from_iter(numbers.iter().map(|number| format!("{{\"n\":{number}}}\n")))
    };
    scratch.load("a.jsonl", &documents(&[1, 2, 3]), "--table docs");
    scratch.load(
        "b.jsonl",
        &documents(&[9, 8, 1, 2, 3]),
        "--table docs --append",
    );
    scratch.load("c.jsonl", &documents(&[1, 2, 3]), "--table docs");
    scratch.load("a.jsonl", "[]", "--sync");
    assert_eq!(scratch.rows("docs"), 8);
}

#[test]
fn an_id_of_an_older_source_than_the_latest_still_asks() {
    let scratch = Scratch::new();
    scratch.load("a.json", r#"{"id":1,"v":1}"#, "--table docs");
    scratch.load("b.json", r#"{"id":2,"v":1}"#, "--table docs");
    scratch.write("c.json", r#"[{"id":1,"v":2},{"id":2,"v":2}]"#);
    let question = scratch.refuses(3, "load db c.json --table docs");
    assert_mentions(&question, &["2 documents have the id"]);
}

#[test]
fn kept_duplicates_include_files_of_one_line_and_a_copied_folder() {
    let scratch = Scratch::new();
    for file in [
        "export/chat-1.json",
        "export/chat-2.json",
        "copy/chat-1.json",
        "copy/chat-2.json",
    ] {
        scratch.write(file, r#"[{"text":"Ada has joined"}]"#);
    }
    assert_eq!(
        scratch.counts("load db export --duplicates keep"),
        [2, 0, 0, 0]
    );
    assert_eq!(scratch.counts("load db copy"), [2, 0, 0, 0]);
}

#[test]
fn dated_dumps_ask_about_their_key_even_with_a_repeated_line() {
    for key in ["id", "order_id", "sku", "email"] {
        for [old_repeats, new_repeats] in [[0, 0], [0, 1], [1, 0]] {
            for inputs in ["dump-2.json", "dump-1.json dump-2.json"] {
                let scratch = Scratch::new();
                let dump = |repeats, status| {
                    numbered(
                        (0..30).chain(0..repeats),
                        &format!(r#"{{"{key}":"k#","status":"{status}"}}"#),
                    )
                };
                scratch.write("dump-1.json", dump(old_repeats, "new"));
                if inputs == "dump-2.json" {
                    scratch.ok("load db dump-1.json");
                }
                let message = scratch
                    .write("dump-2.json", dump(new_repeats, "paid"))
                    .refuses(3, format!("load db {inputs}"));
                assert_mentions(&message, &["--append"]);
                scratch.paste(&message, &format!("--key {key}"));
                assert_eq!(
                    scratch.load("dump-3.json", &dump(0, "sent"), ""),
                    [0, 30, 0, 0]
                );
                assert_eq!(scratch.rows("dump"), 30);
            }
        }
    }
}

#[test]
fn dated_wrappers_are_offered_their_list() {
    for key in ["id", "order_id"] {
        let scratch = Scratch::new();
        let wrapper = |night: u32| {
            let list = numbered(0..10, &format!(r#"{{"{key}":#,"seen":{night}}}"#));
            format!(
                r#"{{"generated":{night},"data":[{}]}}"#,
                list.trim().replace('\n', ",")
            )
        };
        scratch.load("dump-1.json", &wrapper(1), "");
        let message = scratch
            .write("dump-2.json", wrapper(2))
            .refuses(3, "load db dump-2.json");
        scratch.paste(&message, "--records data");
        assert_eq!(scratch.load("dump-3.json", &wrapper(2), ""), [0, 0, 10, 0]);
        assert_eq!([scratch.rows("data"), scratch.rows("dump_data")], [10, 10]);
    }
}

#[test]
fn no_advice_keeps_the_descriptions_and_drops_the_rows() {
    let scratch = Scratch::new();
    let columns = numbered(
        0..3,
        &format!(r#"{{"name":"c#","about":"{}"}}"#, "long ".repeat(40)),
    );
    let [columns, rows] =
        [columns, numbered(0..10, "[#,#,#]")].map(|list| list.trim().replace('\n', ","));
    scratch.write(
        "view.json",
        format!(r#"{{"columns":[{columns}],"data":[{rows}]}}"#),
    );
    assert!(!scratch.ok("inspect view.json").contains("--records"));
    assert!(!scratch.ok("load db view.json").contains("--records"));
}

#[test]
fn a_seed_is_not_advised_and_asks_before_it_doubles_a_table() {
    let scratch = Scratch::new();
    scratch.load("monday/users.json", &numbered(0..5, PERSON), "--key id");
    for day in ["tuesday", "friday"] {
        scratch.write(&format!("{day}/users.json"), numbered(0..6, PERSON));
    }
    assert!(!scratch.notes("load db tuesday").contains("--seed"));
    scratch.refuses(3, "load db friday --seed-filename");
}

#[test]
fn a_file_that_is_renamed_and_changed_asks() {
    for (answer, left) in [("yes", 9), ("no", 10)] {
        let scratch = Scratch::new();
        scratch.load("users.json", &numbered(0..10, PERSON), "--table people");
        scratch.rename("users.json", "staff.json");
        let message = scratch
            .write("staff.json", numbered(0..9, PERSON))
            .refuses(3, "load db staff.json --sync");
        scratch.paste(&message, &format!("--moved {answer}"));
        assert_eq!(scratch.rows("people"), left);
        assert_eq!(scratch.counts("load db staff.json --sync"), [0, 0, 9, 0]);
    }
}

#[test]
fn skipping_every_document_fails_and_is_not_offered() {
    let scratch = Scratch::new();
    scratch.write("bad.jsonl", "oops\nnope\n");
    assert!(
        !scratch
            .refuses(1, "load db bad.jsonl")
            .contains("--skip-bad")
    );
    scratch.refuses(1, "load db bad.jsonl --skip-bad");
}
