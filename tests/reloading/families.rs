//! `--table-by` on every destination: each must divide, move, guard and remove as the others do.

use serde_json::json;

use crate::checks::lines;
use crate::destinations::{DESTINATIONS, Reply};

/// A document for each id, whose type is the letter at that position. A space leaves the id out.
fn documents(types: &str) -> Vec<String> {
    let present = types.chars().enumerate().filter(|&(_, kind)| kind != ' ');
    let text = |(id, kind)| json!({"id": id, "tags": [id], "type": kind, "version": 1}).to_string();
    present.map(text).collect()
}

#[test]
fn a_divided_input_means_the_same_everywhere() {
    // `None` for a question.
    let steps = [
        ("abcabcab", "--table-by type --key id", Some([8, 0, 0])),
        ("bbcabcabd", "", Some([2, 7, 1])),
        ("bb ab abd", "", Some([0, 7, 0])),
        ("bb ab abd", "--sync", Some([0, 7, 2])),
        ("bb ab abd", "--table-by id", None),
        ("e b", "--replace", Some([2, 0, 7])),
    ];
    let available = DESTINATIONS.iter().filter(|own| own.is_available());
    for destination in available.filter(|own| !own.has_cluster()) {
        println!("on {}", destination.name);
        let scratch = destination.set_up();
        for (types, flags, expected) in steps {
            scratch.write("docs.json", lines(documents(types)));
            let reply = destination.load(&scratch, format!("docs.json {flags}").trim_end());
            let Reply::Loaded(report) = reply else {
                assert_eq!(expected, None, "{types} {flags}");
                continue;
            };
            let counts =
                ["added", "unchanged", "removed"].map(|name| report[name].as_u64().unwrap());
            assert_eq!(Some(counts), expected, "{types} {flags}");
            (destination.assert_tables)(&scratch, &report);
            scratch.ok("verify db docs.json");
        }
        assert_eq!(scratch.ok("export db b"), lines(documents("  b")));
        assert_eq!(scratch.ok("export db a"), "");
    }
}
