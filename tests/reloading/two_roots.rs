//! One command that changes two root tables, on each of which the user has something.

use crate::support::Scratch;

#[test]
fn both_start_afresh_and_keep_the_columns_of_the_user() {
    let scratch = Scratch::new();
    scratch.write("a.json", r#"{"name":"a","rows":[{"n":1},{"n":2}]}"#);
    scratch.write("b.json", r#"{"name":"b","rows":[{"n":3}]}"#);
    scratch.ok("load db a.json b.json");
    scratch.execute("ALTER TABLE a ADD COLUMN note; ALTER TABLE b ADD COLUMN note");

    scratch.ok("load db a.json b.json --replace --records rows");

    assert_eq!(
        scratch.query("SELECT n FROM a WHERE note IS NULL"),
        ["1", "2"]
    );
    assert_eq!(scratch.query("SELECT n FROM b WHERE note IS NULL"), ["3"]);
    scratch.ok("verify db");
}
