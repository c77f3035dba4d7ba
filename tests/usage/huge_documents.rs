//! A document with very many values is written and checked in parts.

use crate::support::{Scratch, assert_mentions};

#[test]
fn a_document_in_parts_gives_the_rows_that_it_gives_whole() {
    let numbers: Vec<usize> = (0..50_000).map(|number| number % 49_000).collect();
    let days: serde_json::Map<_, _> = (0..9000)
        .map(|day| (format!("{}", 100_000 + day), day.into()))
        .collect();
    let series = serde_json::json!([{"v": numbers, "r": 1.5}, {"v": [1], "r": 2}, {"v": numbers, "days": days}, {"v": numbers}]);
    let text =
        format!("{{\"id\":0}}\n{{\"id\":1,\"series\":{series},\"last\":{{}}}}\n{{\"id\":2}}\n");
    let rows = |scratch: &Scratch| {
        ["t", "series", "v", "days", "last"]
            .map(|table| scratch.query(&format!("SELECT rowid, * FROM {table}")))
    };
    let (new, existing) = (Scratch::new(), Scratch::new());
    existing.write("db", "");
    for scratch in [&new, &existing] {
        scratch
            .write("t.jsonl", &text)
            .ok("load db t.jsonl --key id");
    }
    let in_parts = rows(&new);
    assert!(in_parts == rows(&existing));
    existing.ok("rebuild db t");
    assert!(in_parts == rows(&existing));

    assert_eq!(new.ok("export db"), text);
    new.assert_sound();
    new.execute("UPDATE v SET value = -1 WHERE rowid = 77777");
    let id = &new.query("SELECT __id__ FROM v WHERE rowid = 77777")[0];
    assert_mentions(&new.run("verify db").stdout, &[id, "has been edited"]);
}
