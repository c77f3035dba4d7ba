//! Cases that random sequences do not reach, on a cluster and on one machine. `conformance.rs` has the sequences.

use denest::{Error, ErrorKind};

use crate::in_process::load_on_cluster;
use crate::support::{Scratch, assert_mentions};

/// The lakes `many` and `one`, which get the same loads.
struct Lakes(Scratch);

impl Lakes {
    fn new() -> Self {
        Self(Scratch::new())
    }

    fn write(&self, name: &str, documents: impl IntoIterator<Item = impl AsRef<str>>) {
        let lines = documents
            .into_iter()
            .map(|text| format!("{}\n", text.as_ref()));
        self.0.write(name, String::from_iter(lines));
    }

    /// `command` is files and flags. Returns the documents added, updated and unchanged.
    fn on_cluster(&self, command: &str) -> Result<[u64; 3], Error> {
        let counts = load_on_cluster(&self.0, "many", &format!("{command} --table=t"))?.counts;
        Ok([counts.added, counts.updated, counts.unchanged])
    }

    /// Both take the load, and end with the same documents.
    #[track_caller]
    fn load(&self, command: &str) -> [u64; 3] {
        let counts = self.on_cluster(command).unwrap();
        self.0
            .ok(format!("load one {command} --table t --to delta"));
        self.assert_same();
        counts
    }

    /// Both refuse the load in the same way. Returns what the cluster says.
    #[track_caller]
    fn refuse(&self, kind: ErrorKind, command: &str) -> String {
        let status = if kind == ErrorKind::Decision { 3 } else { 1 };
        self.0
            .fails(status, format!("load one {command} --table t --to delta"));
        let error = self.on_cluster(command).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        error.to_string()
    }

    /// Runs a `--sync` on one machine in both, and returns how many documents it removes.
    #[track_caller]
    fn sync(&self, file: &str) -> u64 {
        let counts =
            ["one", "many"].map(|lake| self.0.counts(format!("load {lake} {file} --sync")));
        self.assert_same();
        counts[1][3]
    }

    #[track_caller]
    fn assert_same(&self) {
        let [one, many] = ["one", "many"].map(|lake| {
            let text = self.0.ok(format!("export {lake}"));
            let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
            lines.sort();
            lines
        });
        assert_eq!(many, one);
        self.0.ok("verify many");
    }
}

fn sales(numbers: impl IntoIterator<Item = u32>) -> Vec<String> {
    let sale = |number| format!(r#"{{"item":"coffee","sold":{number},"shop":"a"}}"#);
    numbers.into_iter().map(sale).collect()
}

fn orders(ids: impl IntoIterator<Item = u32>) -> Vec<String> {
    let order = |id| format!(r#"{{"id":{id},"state":"new"}}"#);
    ids.into_iter().map(order).collect()
}

#[test]
fn replace_refuses_one_file_that_looks_like_a_failed_download() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", sales(0..4));
    lakes.write("2.jsonl", sales(4..8));
    lakes.load("1.jsonl 2.jsonl");
    for text in ["", " \n", r#"{"message":"rate limit exceeded"}"#, "null"] {
        lakes.0.write("2.jsonl", text);
        let message = lakes.refuse(ErrorKind::Input, "1.jsonl 2.jsonl --replace");
        assert_mentions(&message, &["2.jsonl", "failed download"]);
    }
    lakes.write("2.jsonl", sales([9]));
    lakes.load("1.jsonl 2.jsonl --replace");
    lakes.0.write("2.jsonl", "[]");
    assert_eq!(lakes.load("1.jsonl 2.jsonl --replace"), [4, 0, 0]);
}

#[test]
fn append_keeps_an_equal_document_of_a_new_file_and_not_a_copy_of_a_file() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", sales(0..4));
    lakes.write("2.jsonl", sales([2]));
    lakes.write("3.jsonl", sales([1, 1, 7]));
    lakes.write("4.jsonl", sales(20..24));
    lakes.write("5.jsonl", sales(20..24));
    lakes.load("1.jsonl --append");
    assert_eq!(lakes.load("2.jsonl --append"), [1, 0, 0]);
    assert_eq!(lakes.load("1.jsonl 3.jsonl 4.jsonl --append"), [7, 0, 4]);
    assert_eq!(lakes.load("5.jsonl --append"), [0, 0, 4]);
    assert_eq!(
        lakes.load("1.jsonl 2.jsonl 3.jsonl 5.jsonl --append"),
        [0, 0, 12]
    );
}

#[test]
fn equal_documents_of_two_files_ask_and_each_answer_works() {
    for (answer, added) in [("keep", 2), ("merge", 0)] {
        let lakes = Lakes::new();
        lakes.write("1.jsonl", sales(0..4));
        lakes.write("2.jsonl", sales([3, 1]));
        lakes.load("1.jsonl");
        lakes.refuse(ErrorKind::Decision, "2.jsonl");
        assert_eq!(
            lakes.load(&format!("2.jsonl --duplicates={answer}"))[0],
            added
        );
        assert_eq!(lakes.load("1.jsonl 2.jsonl"), [0, 0, 6]);
    }
}

#[test]
fn a_log_grows_and_is_rotated_under_append() {
    let lakes = Lakes::new();
    let states = [
        vec![0, 1, 2],
        vec![0, 1, 2, 1],
        vec![0],
        vec![0, 2],
        vec![0, 2],
    ];
    for (lines, added) in states.into_iter().zip([3, 1, 1, 1, 0]) {
        lakes.write("log.jsonl", sales(lines));
        assert_eq!(lakes.load("log.jsonl --append")[0], added);
    }
}

#[test]
fn a_sync_leaves_what_was_loaded_before_an_append() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", orders(0..3));
    lakes.load("1.jsonl");
    lakes.write("1.jsonl", orders(3..6));
    lakes.load("1.jsonl --append");
    lakes.write("1.jsonl", orders(4..6));
    assert_eq!(lakes.sync("1.jsonl"), 1);
}

#[test]
fn a_document_of_two_files_goes_when_both_are_synced_without_it() {
    for loads in [&["1.jsonl 2.jsonl"][..], &["1.jsonl", "2.jsonl"]] {
        for key in ["", " --key=id"] {
            let lakes = Lakes::new();
            lakes.write("1.jsonl", orders(0..4));
            lakes.write("2.jsonl", orders([2, 3]));
            for files in loads {
                lakes.load(&format!("{files}{key}"));
            }
            lakes.write("1.jsonl", orders(0..2));
            assert_eq!(lakes.sync("1.jsonl"), 0);
            lakes.write("2.jsonl", orders([2]));
            assert_eq!(lakes.sync("2.jsonl"), 1);
        }
    }
}

#[test]
fn an_update_from_another_file_leaves_both_holding_the_key() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", orders(0..3));
    lakes.write(
        "2.jsonl",
        [
            r#"{"id":1,"state":"paid"}"#,
            r#"{"id":2,"gone":true}"#,
            r#"{"id":7,"state":"new"}"#,
        ],
    );
    lakes.load("1.jsonl --key=id --deleted=gone");
    lakes.load("2.jsonl");
    lakes.write("2.jsonl", orders([7]));
    assert_eq!(lakes.sync("2.jsonl"), 0);
}

#[test]
fn ids_of_which_a_fifth_repeat_identify_nothing() {
    let lakes = Lakes::new();
    let mut documents = orders(0..8);
    documents.extend([0, 1].map(|id| format!(r#"{{"id":{id},"state":"paid"}}"#)));
    lakes.write("1.jsonl", &documents);
    lakes.load("1.jsonl");
    lakes.write("2.jsonl", [&documents[0], &documents[8]]);
    assert_eq!(lakes.load("2.jsonl --append"), [2, 0, 0]);

    lakes.write(
        "1.jsonl",
        orders(0..7).into_iter().chain([r#"{"id":7}"#.into()]),
    );
    for lake in ["one", "many"] {
        lakes.0.fails(3, format!("load {lake} 1.jsonl"));
    }
}

#[test]
fn a_key_in_another_wrapper_is_an_update() {
    let lakes = Lakes::new();
    let long = |id| format!(r#"{{"id":{{"$numberLong":"{id}"}},"state":"old","tags":[1,2]}}"#);
    lakes.write("1.jsonl", (0..9).map(long));
    lakes.load("1.jsonl --key=id");
    assert_eq!(lakes.load("1.jsonl"), [0, 0, 9]);
    lakes.write("1.jsonl", orders(0..4));
    assert_eq!(lakes.load("1.jsonl"), [0, 4, 0]);
    let refusal = lakes.on_cluster("1.jsonl").unwrap_err().to_string();
    assert_mentions(&refusal, &["only in a load on one machine"]);
}

#[test]
fn a_placeholder_is_refused_with_its_place() {
    let lakes = Lakes::new();
    lakes.write(
        "1.jsonl",
        [r#"{"id":1,"text":"__debezium_unavailable_value"}"#],
    );
    let refusal = lakes
        .on_cluster("1.jsonl --key=id --deleted=gone")
        .unwrap_err();
    assert_mentions(&refusal.to_string(), &["1.jsonl:1", "one machine"]);
}

#[test]
fn a_replacement_chooses_types_afresh_and_numerals_join_the_numbers() {
    let lakes = Lakes::new();
    lakes.write(
        "1.jsonl",
        [r#"{"id":1,"x":"n/a"}"#, r#"{"id":2,"x":"n/a"}"#],
    );
    lakes.load("1.jsonl --key=id");
    lakes.write("1.jsonl", [r#"{"id":1,"x":5}"#, r#"{"id":2,"x":"6"}"#]);
    lakes.load("1.jsonl --replace");
    let schema = lakes.0.ok("schema many");
    assert!(
        !schema.contains("STRING") && !schema.contains("x__"),
        "{schema}"
    );
}

#[test]
fn a_misspelled_exclusion_asks() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", [r#"{"id":1,"email":"a@b.c"}"#]);
    lakes.refuse(ErrorKind::Decision, "1.jsonl --exclude=emial");
}

#[test]
fn a_rotated_log_goes_where_the_log_went() {
    let lakes = Lakes::new();
    lakes.write("app.log", sales(0..2));
    lakes.load("app.log");
    lakes.write("app.log.1", sales(2..5));
    let report = load_on_cluster(&lakes.0, "many", "app.log.1 --append").unwrap();
    assert_eq!(report.tables[0].name, "t");
    lakes.0.ok("load one app.log.1 --append");
    lakes.assert_same();
}

#[test]
fn a_file_without_documents_is_remembered() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", orders(0..2));
    lakes.load("1.jsonl");
    lakes.0.write("later.json", "[]");
    lakes.load("later.json");
    lakes.write("later.json", orders([5]));
    for lake in ["one", "many"] {
        let report = lakes.0.report(format!("load {lake} later.json"));
        assert_eq!(report["tables"][0]["name"], "t");
    }
}

#[test]
fn a_file_that_gains_a_document_and_loses_one_to_another_file_asks() {
    let lakes = Lakes::new();
    lakes.write("1.jsonl", sales(0..3));
    lakes.write("2.jsonl", sales(3..6));
    lakes.load("1.jsonl 2.jsonl --duplicates=merge");
    lakes.write("1.jsonl", sales([0, 1, 9]));
    lakes.write("2.jsonl", sales(2..6));
    lakes.refuse(ErrorKind::Decision, "1.jsonl 2.jsonl");
}

#[test]
fn ids_that_repeated_in_the_last_load_do_not_rule_out_an_edit() {
    let lakes = Lakes::new();
    lakes.write(
        "1.jsonl",
        [r#"{"id":1,"state":"new"}"#, r#"{"id":1,"state":"paid"}"#],
    );
    lakes.load("1.jsonl");
    lakes.write("1.jsonl", orders(1..3));
    lakes.refuse(ErrorKind::Decision, "1.jsonl");
}

#[test]
fn a_key_that_tidy_guessed_replaces_no_document_of_another_file() {
    let lakes = Lakes::new();
    let product = |(sku, price)| format!(r#"{{"id":"A{sku}","price":{price}}}"#);
    let wrapped = |price| {
        format!(
            r#"{{"products":[{}]}}"#,
            Vec::from_iter((0..30).map(|sku| product((sku, price)))).join(",")
        )
    };
    lakes.write("1.json", [wrapped(1)]);
    lakes.write("2.json", [wrapped(2)]);
    let notes = lakes
        .0
        .report("load many 1.json --table t --to delta --tidy")
        .to_string();
    assert_mentions(&notes, &["--key id"]);
    let refusal = lakes.on_cluster("2.json").unwrap_err().to_string();
    assert_mentions(&refusal, &["2.json", "key that --tidy chose"]);
    assert_eq!(lakes.on_cluster("2.json --key=id").unwrap(), [0, 30, 0]);
}

#[test]
fn a_document_that_leaves_its_file_and_comes_back_is_current_again() {
    let lakes = Lakes::new();
    for ids in [0..4, 0..3, 0..4] {
        lakes.write("1.jsonl", orders(ids));
        lakes.load("1.jsonl");
    }
    // Only a load that changes nothing makes no commit.
    let log = lakes.0.ok("log many");
    assert_eq!(lakes.on_cluster("1.jsonl").unwrap(), [0, 0, 4]);
    assert_eq!(lakes.0.ok("log many"), log);
    assert_eq!(
        log.lines().filter(|line| line.contains("1.jsonl")).count(),
        3
    );
}

#[test]
fn a_pinned_schema_is_made_whole_and_judges_the_first_load() {
    let scratch = Scratch::new();
    scratch
        .write(
            "t.jsonl",
            r#"{"id":1,"at":"2026-03-01","Tags":["a"],"by":{"7":1,"8":2}}"#,
        )
        .write("u.jsonl", r#"{"n":1,"parts":[{"kg":1.5}]}"#)
        .write("few.jsonl", r#"{"id":2}"#)
        .write("new.jsonl", r#"{"id":3,"other":1}"#)
        .ok("load one t.jsonl u.jsonl --to delta --case snake --schema freeze");
    let pinned = scratch.ok("schema one --format rules");
    scratch.write("r.toml", &pinned);
    let load = |file| {
        load_on_cluster(
            &scratch,
            "many",
            &format!("{file} --table=t --rules=r.toml"),
        )
    };
    assert_mentions(&load("new.jsonl").unwrap_err().to_string(), &["frozen"]);
    assert_eq!(load("few.jsonl").unwrap().counts.added, 1);
    assert_eq!(scratch.ok("schema many --format rules"), pinned);
    assert_eq!(load("t.jsonl").unwrap().counts.added, 1);
    load("t.jsonl few.jsonl --replace").unwrap();
    let definitions = |lake| scratch.ok(format!("schema {lake} --format sql"));
    assert_eq!(definitions("many"), definitions("one"));
    scratch.ok("load many u.jsonl --rules r.toml");
    scratch.ok("verify many");
}
