//! A masked value is a keyed digest, and neither it nor the key is anywhere: not in the files, and not in a message.

use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use sha2::Sha256;
use xxhash_rust::xxh3::xxh3_128;

use crate::exclusions::files_with;
use crate::support::{Arguments, Output, Scratch, assert_mentions, available};

const VARIABLE: &str = "DENEST_MASK_KEY";
/// It has the word that every clear value has, so one search finds both.
const KEY: &str = "the secret key";

const DESTINATIONS: &[&str] = &[
    "--history",
    "--history --ids integer",
    "--to parquet",
    "--history --to postgres",
    #[cfg(feature = "delta")]
    "--to delta",
];

fn digest(value: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(KEY.as_bytes()).unwrap();
    hex::encode(mac.chain_update(value).finalize().into_bytes())
}

fn run(scratch: &Scratch, key: Option<&str>, arguments: impl Arguments) -> Output {
    let mut command = scratch.command(arguments);
    command.env_remove(VARIABLE);
    command.envs(key.map(|key| (VARIABLE, key)));
    command.output().unwrap().into()
}

/// All that a run prints, which must end with this status.
#[track_caller]
fn ends(scratch: &Scratch, status: i32, key: Option<&str>, arguments: impl Arguments) -> String {
    let output = run(scratch, key, arguments);
    assert_eq!(output.status, Some(status), "{output:#?}");
    let printed = output.stdout + &output.stderr;
    assert!(
        !printed.replace("random secret", "").contains("secret"),
        "{printed}"
    );
    printed
}

#[track_caller]
fn keyed(scratch: &Scratch, arguments: impl Arguments) -> String {
    ends(scratch, 0, Some(KEY), arguments)
}

#[track_caller]
fn keyless(scratch: &Scratch, arguments: impl Arguments) -> String {
    ends(scratch, 0, None, arguments)
}

fn person(id: u32, version: u32) -> String {
    format!(r#"{{"id":{id},"u":{{"email":"secret{id}.{version}@x.org"}},"v":{version}}}"#)
}

/// Under `--key id`, a document with repeated keys and three bad ones.
const ODD_LINES: &str = r#"{"id":900,"u":{"email":"secretA"},"u":{"email":"secretB","email":"secretC"}}
{"note":"kept","u":{"email":"secretD"}}
{"id":901,"u":{"email":secretE}}
{"id":902,"u":"{\"email\":\"secretF"
"#;

fn write_people(scratch: &Scratch, version: u32, more: &str) {
    let people: String = (0..50).map(|id| person(id, version) + "\n").collect();
    scratch.write("t.jsonl", people + more);
}

/// The plain hashes of a line and of a reject, by which a guess could be confirmed.
fn plain_hashes(line: &str, bad_line: &str) -> Vec<Vec<u8>> {
    let md5 = Md5::digest(line);
    let text_hash = xxh3_128(bad_line.as_bytes()).to_le_bytes();
    let reject = xxh3_128(&[&text_hash[..], &[0; 8], b"t.jsonl"].concat());
    vec![
        xxh3_128(line.as_bytes()).to_le_bytes().to_vec(),
        md5.to_vec(),
        hex::encode(md5).into_bytes(),
        reject.to_le_bytes().to_vec(),
        format!("{reject:032x}").into_bytes(),
    ]
}

fn count_traces(scratch: &Scratch, version: u32) -> usize {
    let bad_line = ODD_LINES.lines().nth(2).unwrap();
    let hashes = plain_hashes(&person(7, version), bad_line);
    let is_stored = |hash: &&Vec<u8>| !files_with(scratch, hash).is_empty();
    hashes.iter().filter(is_stored).count()
}

#[track_caller]
fn assert_no_trace(scratch: &Scratch) {
    assert_eq!(files_with(scratch, b"secret"), [""; 0]);
    assert_eq!([1, 2].map(|version| count_traces(scratch, version)), [0, 0]);
}

#[test]
fn equal_values_have_one_digest_and_null_stays() {
    let scratch = Scratch::new();
    scratch.copy("cases/89-mask-fields.jsonl", "t.jsonl");
    keyed(&scratch, "load db t.jsonl --mask email --mask visits.ip");
    let email = digest("a@example.org");
    assert_eq!(
        scratch.query("SELECT email FROM t"),
        [&email, &email, "NULL"]
    );
    assert_eq!(
        scratch.query("SELECT ip FROM visits")[1],
        digest("192.0.2.9")
    );
    assert_eq!(files_with(&scratch, b"example.org"), [""; 0]);
    assert_mentions(&keyed(&scratch, "load db t.jsonl"), &["3 unchanged"]);
    keyless(&scratch, "verify db");
    keyed(&scratch, "verify db t.jsonl");
    for command in ["rows t.jsonl", "flatten t.jsonl"] {
        assert_mentions(
            &keyed(&scratch, format!("{command} --mask email")),
            &[&email],
        );
    }
    assert!(!keyed(&scratch, "inspect t.jsonl --mask email").contains("example.org"));
}

#[test]
fn every_kind_of_value_is_masked() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        r#"{"a":["42",42,4.2e1,null,true,""],"o":{"secret@x":1}}"#,
    );
    keyed(&scratch, "load db t.jsonl --mask a --mask o");
    let [number, yes, empty] = ["42", "true", ""].map(digest);
    let object = digest(&format!(r#"{{"secret@x":"{}"}}"#, digest("1")));
    scratch.assert_exports(&format!(
        r#"{{"a":["{number}","{number}","{number}",null,"{yes}","{empty}"],"o":"{object}"}}"#
    ));
}

#[test]
fn a_load_leaves_no_trace() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        write_people(&scratch, 1, ODD_LINES);
        let load = format!("load db t.jsonl --key id --mask u.email {flags}");
        ends(&scratch, 1, Some(KEY), load.clone());
        keyed(&scratch, format!("{load} --skip-bad"));
        assert_no_trace(&scratch);
        write_people(&scratch, 2, "");
        assert_mentions(
            &keyed(&scratch, format!("{load} --replace")),
            &["50 updated"],
        );
        assert_no_trace(&scratch);
        keyless(&scratch, "verify db");
        assert_mentions(
            &keyless(&scratch, "export db"),
            &[&digest("secret7.2@x.org")],
        );
    }
}

#[test]
fn a_rebuild_masks_all_that_is_stored() {
    for flags in available(&DESTINATIONS[..4]) {
        let scratch = Scratch::new();
        write_people(&scratch, 1, ODD_LINES);
        scratch.ok(format!("load db t.jsonl --skip-bad {flags}"));
        assert!(count_traces(&scratch, 1) >= 2, "{flags}");
        let asked = ends(&scratch, 2, None, "rebuild db t --mask u.email");
        assert_mentions(&asked, &[VARIABLE]);
        keyed(&scratch, "rebuild db t --mask u.email");
        assert_no_trace(&scratch);
        keyless(&scratch, "verify db");
        if flags.contains("--history") {
            let old = keyless(&scratch, "export db --as-of 1");
            assert_mentions(&old, &[&digest("secret7.1@x.org")]);
            let again = keyed(&scratch, "load db t.jsonl --skip-bad");
            assert_mentions(&again, &["0 added, 0 updated, 52 unchanged"]);
            assert_eq!(scratch.query("SELECT count(*) FROM _denest_rejects"), ["2"]);
        }
    }
}

#[cfg(feature = "delta")]
#[test]
fn a_rebuild_leaves_nothing_in_the_catalog_of_a_delta_lake() {
    let scratch = Scratch::new();
    write_people(&scratch, 1, ODD_LINES);
    scratch.ok("load db t.jsonl --skip-bad --to delta");
    assert_mentions(&keyed(&scratch, "rebuild db t --mask u.email"), &["VACUUM"]);
    let mut traces = plain_hashes(&person(7, 1), "");
    traces.push(b"secret".to_vec());
    for trace in traces {
        let mut files = files_with(&scratch, &trace);
        files.retain(|name| name.starts_with("db/_denest/"));
        assert_eq!(files, [""; 0]);
    }
    let again = keyed(&scratch, "load db t.jsonl --skip-bad");
    assert_mentions(&again, &["0 added, 0 updated, 52 unchanged"]);
}

#[test]
fn a_digest_is_never_masked_again() {
    let scratch = Scratch::new();
    let first =
        r#"{"id":1,"email":"secret1","c":{"who":"secret2","n":1},"w":{"S":"secret3"},"m":{}}"#;
    scratch.write("t.jsonl", first.replace("secret1", "secret0"));
    keyed(
        &scratch,
        "load db t.jsonl --key id --history --mask email --mask c.who --mask w.S",
    );
    scratch.write("t.jsonl", first);
    keyed(&scratch, "load db t.jsonl");
    let exported = keyless(&scratch, "export db");
    for rules in ["", "--flatten **", "--exclude unseen", "--hash sha256"] {
        keyless(&scratch, format!("rebuild db t {rules}"));
        assert_eq!(keyless(&scratch, "export db"), exported);
    }
    scratch.execute("UPDATE t SET email = 'edited'");
    keyed(&scratch, "load db t.jsonl --repair");
    assert_eq!(keyless(&scratch, "export db"), exported);

    let more = "--mask **.email --mask c --unwrap w --mask w";
    keyed(&scratch, format!("rebuild db t {more}"));
    assert_mentions(
        &keyed(&scratch, "load db t.jsonl"),
        &["0 updated, 1 unchanged"],
    );
    assert_eq!(
        scratch.query("SELECT email, w FROM t"),
        [digest("secret1") + "|" + &digest("secret3")]
    );
    assert_mentions(
        &keyless(&scratch, "export db --as-of 1"),
        &[&digest("secret0")],
    );
    assert_no_trace(&scratch);
}

#[test]
fn a_rule_that_uncovers_a_masked_field_has_it_masked() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        r#"{"d":[["email","email"],["secret1","secret2"]]}"#,
    );
    keyed(&scratch, "load db t.jsonl --history --mask d.email");
    ends(&scratch, 2, None, "rebuild db t --header d");
    keyed(&scratch, "rebuild db t --header d");
    assert_eq!(scratch.query("SELECT email FROM d"), [digest("secret2")]);
    assert_no_trace(&scratch);
}

#[test]
fn the_key_must_be_there_and_stay_the_same() {
    for flags in available(DESTINATIONS) {
        let scratch = Scratch::new();
        write_people(&scratch, 1, "");
        let load = format!("load db t.jsonl --mask u.email {flags}");
        for key in [None, Some("")] {
            assert_mentions(
                &ends(&scratch, 2, key, load.clone()),
                &[VARIABLE, "not set"],
            );
        }
        keyed(&scratch, load);
        ends(&scratch, 2, None, "load db t.jsonl --replace");
        ends(&scratch, 2, None, "verify db t.jsonl");
        for command in [
            "load db t.jsonl --replace",
            "load db t.jsonl --replace --table other --mask id",
            "rebuild db t --mask v",
            "verify db t.jsonl",
        ] {
            let printed = ends(&scratch, 2, Some("another secret"), command);
            assert_mentions(&printed, &["is not the key"]);
        }
        for command in ["schema db", "log db", "export db", "rebuild db t"] {
            keyless(&scratch, command);
        }
        ends(
            &scratch,
            2,
            Some("another secret"),
            "load db t.jsonl --replace",
        );
    }
    let scratch = Scratch::new();
    write_people(&scratch, 1, "");
    ends(&scratch, 2, None, "flatten t.jsonl --mask unseen");
}

#[test]
fn a_masked_key_updates_and_deletes() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        "{\"who\":\"secret1\",\"v\":1}\n{\"who\":\"secret2\",\"v\":1}\n",
    );
    keyed(
        &scratch,
        "load db t.jsonl --key who --mask who --newest v --deleted gone",
    );
    scratch.write(
        "t.jsonl",
        "{\"who\":\"secret1\",\"v\":2}\n{\"who\":\"secret2\",\"v\":2,\"gone\":true}\n",
    );
    keyed(&scratch, "load db t.jsonl");
    scratch.assert_exports(&format!(r#"{{"who":"{}","v":2}}"#, digest("secret1")));
    assert_no_trace(&scratch);
    for field in ["v", "gone"] {
        let refused = ends(
            &scratch,
            2,
            Some(KEY),
            format!("rebuild db t --mask {field}"),
        );
        assert_mentions(&refused, &["would hide"]);
    }
    let from_path = "load other t.jsonl --from-path {name}.jsonl --mask name";
    assert_mentions(
        &ends(&scratch, 2, Some(KEY), from_path),
        &["names of files"],
    );
}

#[test]
fn a_completed_event_is_masked_once() {
    let scratch = Scratch::new();
    let event = |time: u32, bio: &str| {
        format!(
            r#"{{"op":"u","ts_ms":{time},"after":{{"id":1,"email":"secret{time}","bio":"{bio}"}}}}"#
        )
    };
    scratch.write("t.jsonl", event(1, "secret bio"));
    keyed(
        &scratch,
        "load db t.jsonl --envelope debezium --key id --newest ts_ms --history --mask email --mask bio",
    );
    scratch.write("t.jsonl", event(2, "__debezium_unavailable_value"));
    keyed(&scratch, "load db t.jsonl");
    let expected = digest("secret2") + "|" + &digest("secret bio");
    assert_eq!(scratch.query("SELECT email, bio FROM t"), [expected]);
    keyed(&scratch, "verify db t.jsonl");
    keyed(&scratch, "rebuild db t --mask id");
    assert_mentions(
        &keyless(&scratch, "export db --as-of 1"),
        &[&digest("secret1"), &digest("1")],
    );
}

#[test]
fn a_slip_a_stored_table_and_an_unopened_string_stop_the_load() {
    let scratch = Scratch::new();
    write_people(&scratch, 1, "");
    let asked = ends(&scratch, 3, Some(KEY), "load db t.jsonl --mask u.emial");
    assert_mentions(
        &asked,
        &["--mask u.emial matches nothing", "--mask u.email"],
    );
    keyed(&scratch, "load db t.jsonl --mask u.emial --mask u.email");
    let asked = ends(&scratch, 3, Some(KEY), "load db t.jsonl --mask v");
    assert_mentions(&asked, &["denest rebuild db t", "--mask v"]);

    scratch.write("s.jsonl", r#"{"u":"{\"email\":\"secret\"}"}"#);
    let refused = ends(&scratch, 1, Some(KEY), "load db s.jsonl --mask u.email");
    assert_mentions(&refused, &["--mask u.email cannot reach"]);
    keyed(&scratch, "load db s.jsonl --mask u.email --parse u");
    assert_no_trace(&scratch);
}

#[test]
fn cells_and_fields_that_are_renamed_are_not_missed() {
    let scratch = Scratch::new();
    scratch.write(
        "t.csv",
        "id,pin,pin\n1,secret1,\"1,234\"\n2,secret2,007\n3,secret3,4,5\n",
    );
    keyed(&scratch, "load db t.csv --mask pin --skip-bad");
    assert_eq!(
        scratch.query("SELECT pin FROM t"),
        ["1,234", "007"].map(digest)
    );
    scratch.write(
        "w.json",
        r#"{"who":"secret1","rows":[{"who":"secret2"},{"n":1}]}"#,
    );
    keyed(
        &scratch,
        "load db w.json --table w --records rows --wrapper-field who --mask who",
    );
    assert_eq!(
        scratch.query("SELECT who FROM w"),
        ["secret2", "secret1"].map(digest)
    );
    assert_no_trace(&scratch);
}

#[test]
fn a_field_that_gives_way_to_another_of_its_name_stays_masked() {
    let scratch = Scratch::new();
    scratch.write(
        "t.jsonl",
        r#"{"op":"c","source":{"db":"x"},"after":{"id":1,"source":"secret1"}}"#,
    );
    keyed(
        &scratch,
        "load db t.jsonl --envelope debezium --mask source",
    );
    keyed(&scratch, "rebuild db t --mask id");
    assert_eq!(
        scratch.query("SELECT source FROM after"),
        [digest("secret1")]
    );

    scratch.write(
        "u.json",
        r#"{"users":{"secret2":{"n":1},"secret3":{"_key":2}}}"#,
    );
    let load = "load db u.json --table u --records users.* --mask _key";
    assert_mentions(&ends(&scratch, 1, Some(KEY), load), &["goes into _key_2"]);
    keyed(&scratch, format!("{load} --mask _key_2"));
    assert_no_trace(&scratch);
}

/// The tasks run in this process, so the test starts itself again with the key in its environment.
#[cfg(feature = "delta")]
#[test]
fn a_cluster_masks_as_one_machine_does() {
    if std::env::var(VARIABLE).as_deref() != Ok(KEY) {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", "masks::a_cluster_masks_as_one_machine_does"]);
        let output = Output::from(again.env(VARIABLE, KEY).output().unwrap());
        return assert_mentions(&output.stdout, &["ok. 1 passed"]);
    }
    let scratch = Scratch::new();
    write_people(&scratch, 1, ODD_LINES);
    let load = "t.jsonl --table=t --key=id --mask=u.email --skip-bad";
    crate::in_process::load_on_cluster(&scratch, "db", load).unwrap();
    assert_no_trace(&scratch);
    assert_mentions(
        &keyless(&scratch, "export db"),
        &[&digest("secret7.1@x.org")],
    );
    assert_mentions(
        &keyed(&scratch, "load db t.jsonl --table t --skip-bad"),
        &["51 unchanged"],
    );
}

#[test]
fn a_patch_masks_its_own_values_and_not_the_stored_digests() {
    let scratch = Scratch::new();
    scratch.write("1.jsonl", r#"{"id":1,"a":"secret a","b":"secret b"}"#);
    scratch.write("2.jsonl", r#"{"id":1,"b":"secret c"}"#);
    keyed(
        &scratch,
        "load db 1.jsonl --table t --key id --mask a --mask b",
    );
    keyed(&scratch, "load db 2.jsonl --table t --patch");
    let [a, b] = ["secret a", "secret c"].map(digest);
    scratch.assert_exports(&format!(r#"{{"id":1,"a":"{a}","b":"{b}"}}"#));
}

#[test]
fn a_mask_of_a_new_name_asks_for_the_key_and_one_under_a_type_is_refused() {
    let scratch = Scratch::new();
    scratch.write("1.jsonl", r#"{"id":1,"userEmail":"secret"}"#);
    let load = "load db 1.jsonl --rename userEmail=contact --mask contact";
    assert_mentions(&ends(&scratch, 3, Some(KEY), load), &["--mask userEmail"]);
    let load = "load db 1.jsonl --mask id --type id=date";
    assert_mentions(
        &ends(&scratch, 2, Some(KEY), load),
        &["leave the --type out"],
    );
}

#[test]
fn the_body_of_a_bulk_update_that_is_stored_whole_hides_its_values_too() {
    for rule in ["--mask", "--exclude"] {
        let scratch = Scratch::new();
        let body = r#"{"doc":{"email":"secret"},"upsert":{"email":"secret","n":1}}"#;
        scratch.write("1.json", format!("{{\"update\":{{\"_id\":1}}}}\n{body}\n"));
        keyed(
            &scratch,
            format!("load db 1.json --envelope elasticsearch {rule} email"),
        );
        assert_mentions(&keyed(&scratch, "export db"), &[r#""n":1"#]);
    }
}
