//! Inputs that a first command must get right, or answer with the one that does.

use crate::support::Scratch;

#[test]
fn a_key_of_a_wrappers_records_offers_them() {
    let scratch = Scratch::new();
    scratch.write(
        "stock.json",
        r#"{"tags":[{"a":1}],"shop":{"items":[{"sku":"A"},{"sku":"B"}]}}"#,
    );
    scratch.fails(1, "load db stock.json --key ean");
    let question = scratch.fails(3, "load db stock.json --key sku");
    scratch.paste(&question, "--records shop.items");
    assert_eq!(scratch.query("SELECT sku FROM stock"), ["A", "B"]);
}

#[test]
fn exports_that_overlap_newest_first_need_no_question() {
    let export = |oldest: usize, count: usize, values: usize| {
        let times = (oldest..oldest + count).rev();
        String::from_iter(times.map(|time| format!("{{\"at\":{}}}\n", time % values)))
    };
    let scratch = Scratch::new();
    for (day, added) in [(0, 3000), (1, 1000), (2, 1000)] {
        let file = format!("watched-{day}.jsonl");
        scratch.write(&file, export(day * 1000, 3000, usize::MAX));
        assert_eq!(scratch.counts(format!("load db {file}"))[0], added);
    }
    scratch.ok("load other watched-0.jsonl watched-1.jsonl watched-2.jsonl");
    assert_eq!(scratch.ok("export other").lines().count(), 5000);

    // Documents that repeat are equal by chance.
    scratch
        .write("sales-1.jsonl", export(0, 3000, 150))
        .ok("load db sales-1.jsonl");
    scratch.write("sales-2.jsonl", export(70, 2000, 151));
    scratch.fails(3, "load db sales-2.jsonl");
}

#[test]
fn a_har_file_in_a_folder_is_data() {
    let scratch = Scratch::new();
    scratch.write(
        "in/site.har",
        r#"{"log":{"entries":[{"time":1},{"time":2}]}}"#,
    );
    scratch.ok("load db in --records log.entries");
    assert_eq!(scratch.query("SELECT time FROM site"), ["1", "2"]);
}

#[test]
fn the_files_that_cloudtrail_delivers_fill_one_table() {
    let scratch = Scratch::new();
    let deliver = |region: &str, random: &str| {
        let file = format!("logs/111122223333_CloudTrail_{region}_20260301T0210Z_{random}.json");
        scratch.write(
            &file,
            format!(r#"{{"Records":[{{"eventID":"{random}"}}]}}"#),
        );
    };
    deliver("us-east-1", "Mu0KsOhtH1ar15ZZ");
    deliver("eu-west-2", "7xgocspSowgK0Gto");
    scratch.ok("load db logs --records Records");
    deliver("us-east-1", "s7dpHbl38neqZbm2");
    assert_eq!(scratch.counts("load db logs"), [1, 0, 2, 0]);
    assert_eq!(scratch.query("SELECT count(*) FROM CloudTrail"), ["3"]);
}
