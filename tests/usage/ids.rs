//! Row ids are part of the format: these values never change.

use crate::support::Scratch;

const ADA: &str = r#"{"name":"Ada","id":1.0,"team":{"name":"Core","sites":["Oslo","Oslo"]}}"#;

fn loaded(document: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("people.json", document)
        .ok(format!("load db people.json {flags}"));
    scratch.assert_sound();
    scratch
}

#[test]
fn every_level_has_the_id_of_its_content_and_parent() {
    let scratch = loaded(ADA, "");
    assert_eq!(
        scratch.query("SELECT __id__ FROM people"),
        ["a9c4b55684897ad0f82b5d033190c380"]
    );
    assert_eq!(
        scratch.query("SELECT __id__ FROM team"),
        ["d78cf1521702fda7f8a136abbf566f3f"]
    );
    assert_eq!(
        scratch.query("SELECT __id__ FROM sites ORDER BY __index__"),
        [
            "233a0618431cd828cc76283643985ebd",
            "111eee17b3a3b3268ba013b9c9e3a2a4"
        ]
    );
}

#[test]
fn a_key_or_a_seed_changes_the_root_id() {
    for (flags, id) in [
        ("--key id", "6e7db80975320be9c430336d96f71a82"),
        ("--seed eu", "bab14c73d589580321eb58c6dbc7d1dc"),
        ("--seed-filename", "d0c5856c3527e56b8e3ceda3fb53a1b0"),
        ("--key id --seed eu", "21cf1c7c25e6dc3f7a3008638ccd84d9"),
        (
            "--key team.name --key id",
            "694c087fbcf44c8e7ee71bba0377a2e5",
        ),
        (
            "--hash sha256",
            "80beef17e41d3f100e5bc6c45dc2f638c8ec450aff8257fd040e69171415f9ba",
        ),
    ] {
        assert_eq!(
            loaded(ADA, flags).query("SELECT __id__ FROM people"),
            [id],
            "{flags}"
        );
    }
}

#[test]
fn a_map_entry_ends_its_key_list_with_its_key() {
    let scratch = loaded(r#"{"m":{"a":1,"b":1}}"#, "--map m");
    assert_eq!(
        scratch.query("SELECT __id__ FROM m WHERE __key__ = 'b'"),
        ["fa508e927b0c89b8e0d8b5d851a57c9a"]
    );
}

#[test]
fn twins_inner_arrays_flattened_keys_and_shared_rows_have_their_ids() {
    assert_eq!(
        loaded("{} {}", "").query("SELECT __id__ FROM people ORDER BY rowid"),
        [
            "99914b932bd37a50b983c5e7c90ae93b",
            "4f46922fc5e241d9872ca5618ee72c1b"
        ]
    );
    assert_eq!(
        loaded(r#"{"g":[[7]]}"#, "").query("SELECT __id__ FROM g WHERE value = 7"),
        ["0b0d31e2e5b7702199b84654874ec13d"]
    );
    assert_eq!(
        loaded(r#"{"a":{"b":[7]}}"#, "--flatten a").query("SELECT __id__ FROM a_b"),
        ["07591797c6527dfa593c60a572d89ae9"]
    );
    assert_eq!(
        loaded(r#"{"a":{"b":1}}"#, "--share a").query("SELECT __id__ FROM a"),
        ["e17d0ee99013e5ee01d0b073ed2bab2c"]
    );
}
