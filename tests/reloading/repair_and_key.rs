//! A load that repairs a table and gives it a key, in one commit.

use crate::support::Scratch;

const DOCUMENTS: &str = "{\"k\":1,\"tags\":[1]}\n{\"k\":2,\"tags\":[2]}\n";

#[test]
fn rows_that_the_repair_deletes_do_not_stop_a_new_key() {
    for stray in [
        "INSERT INTO tags (__id__, __parent_id__) VALUES ('ab', 'cd')",
        "INSERT INTO things (__id__, k) VALUES ('ab', 9)",
    ] {
        let scratch = Scratch::new();
        scratch.write("things.jsonl", DOCUMENTS);
        scratch.ok("load db things.jsonl");
        scratch.execute(stray);
        scratch.fails(1, "load db things.jsonl --key k");
        scratch.ok("load db things.jsonl --key k --repair");
        scratch.assert_sound();
        scratch.assert_exports(DOCUMENTS);
    }
}
