//! Lakes as each format has stored them. The fixtures are never written again.

use crate::lake_partitions::FORMATS;
use crate::lake_rows::files_below;
use crate::support::{Scratch, fixture};

/// A copy of a stored lake as `db`, beside the file that was last loaded into it. The two must agree.
fn opened(lake: &str, input: &str, name: &str) -> Scratch {
    let scratch = Scratch::new();
    let stored = fixture(lake);
    for (path, content) in files_below(&stored) {
        let inner = path.strip_prefix(&stored).unwrap();
        scratch.write(&format!("db/{}", inner.display()), content);
    }
    scratch.copy(input, name);
    scratch.ok(format!("verify db {name}"));
    scratch
}

fn format_1(kind: &str) -> Scratch {
    let lake = format!("lake-format-1/{kind}");
    opened(&lake, "format-1/values.jsonl", "values.jsonl")
}

/// It has `--key id --partition-by status`. The Delta lake took `orders-before.jsonl` first, and then a `--sync`.
fn format_2(kind: &str) -> Scratch {
    let lake = format!("lake-format-2/{kind}");
    opened(&lake, "format-2/orders.jsonl", "orders.jsonl")
}

fn text_of(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path(name)).unwrap()
}

#[test]
fn format_1_opens_whole() {
    for kind in FORMATS {
        let scratch = format_1(kind);
        scratch.assert_exports(&text_of(&scratch, "values.jsonl"));
        let [added, ..] = scratch.counts("load db values.jsonl --replace");
        assert_eq!(added, 0);
    }
}

#[cfg(feature = "delta")]
#[test]
fn format_1_takes_small_loads_beside_its_old_files_and_can_be_restored() {
    let scratch = format_1("delta");
    let original = text_of(&scratch, "values.jsonl");
    // Enough for the old files of the catalog to be merged with new ones.
    for id in 10..19 {
        let document = format!(r#"{{"id":{id},"list":[1]}}"#);
        let counts = scratch.load(&format!("{id}.jsonl"), &document, "--table values");
        assert_eq!(counts, [1, 0, 0, 0]);
    }
    let edited = original.replace("[1,[2.0,[]],", "[");
    assert_eq!(scratch.load("values.jsonl", &edited, ""), [0, 1, 5, 0]);
    scratch.ok("verify db values.jsonl");
    scratch.ok("restore db --as-of 1");
    scratch.assert_holds(&original);
    scratch.ok("verify db");
}

#[test]
fn format_2_opens_whole() {
    for kind in FORMATS {
        let scratch = format_2(kind);
        scratch.assert_exports(&text_of(&scratch, "orders.jsonl"));
        let folders = ["status=open 2", "status=shipped 1"];
        assert_eq!(scratch.partitions("items"), folders);
    }
}

#[cfg(feature = "delta")]
#[test]
fn format_2_finds_its_documents_and_their_files() {
    let scratch = format_2("delta");
    assert_eq!(scratch.counts("load db orders.jsonl"), [0, 0, 3, 0]);
    for id in [1, 2] {
        let edit = format!(r#"{{"id":{id},"status":"lost","items":[{{"sku":"z"}}]}}"#);
        let counts = scratch.load(&format!("{id}.jsonl"), &edit, "--table orders");
        assert_eq!(counts, [0, 1, 0, 0]);
    }
    assert_eq!(scratch.partitions("items"), ["status=lost 2"]);
    scratch.ok("verify db");
    scratch.ok("restore db --as-of 1");
    scratch.copy("format-2/orders-before.jsonl", "before.jsonl");
    scratch.assert_holds(&text_of(&scratch, "before.jsonl"));
}
