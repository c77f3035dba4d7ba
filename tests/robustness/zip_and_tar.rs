//! Zip and tar archives are read as folders.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::checks::refusal;
use crate::support::{Scratch, assert_mentions};

pub fn zip_of(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(name.as_ref(), SimpleFileOptions::default())
            .unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn tar_of(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.as_ref().len() as u64);
        tar.append_data(&mut header, name.as_ref(), content.as_ref())
            .unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(content).unwrap();
    packed.finish().unwrap()
}

const NAMES: [&str; 4] = ["a.zip", "a.tar", "a.tar.gz", "a.TGZ"];

fn archive(name: &str, files: &[(&str, &str)]) -> Vec<u8> {
    match name {
        "a.zip" => zip_of(files),
        "a.tar" => tar_of(files),
        _ => gzip(&tar_of(files)),
    }
}

#[test]
fn the_cases_load_with_no_flag() {
    let scratch = Scratch::new();
    scratch
        .copy("cases/54-zip-archive.zip", "a.zip")
        .copy("cases/55-tar-archive.tar.gz", "b.tar.gz");
    assert_mentions(&scratch.notes("load db a.zip"), &["1 file", "README.txt"]);
    assert_eq!(scratch.row_counts(), ["boats 2", "sails 3", "trips 3"]);
    scratch.ok("load db b.tar.gz");
    assert_eq!(
        scratch.query("SELECT count(*), 1.0 * sum(kwh) FROM readings"),
        ["4|17.0"]
    );
    scratch.ok("verify db a.zip b.tar.gz");
    assert_mentions(&scratch.ok("inspect a.zip"), &["boats", "trips"]);
    assert_eq!(scratch.ok("flatten b.tar.gz").lines().count(), 5);
    assert_eq!(scratch.files(), ["a.zip", "b.tar.gz", "db"]);
}

#[test]
fn a_nightly_archive_is_synced_as_a_folder_is() {
    for name in NAMES {
        for top in ["dump", "dump-2"] {
            let scratch = Scratch::new();
            let first = [
                ("dump/users.json", r#"[{"id":1},{"id":2}]"#),
                ("dump/log/1.jsonl", r#"{"n":1}"#),
                ("dump/log/2.jsonl", r#"{"n":2}"#),
            ];
            scratch
                .write(name, archive(name, &first))
                .ok(format!("load db {name}"));
            assert_eq!(
                scratch.counts(format!("load db ./{name} --sync")),
                [0, 0, 4, 0]
            );
            let names =
                ["users.json", "log/2.jsonl", "log/3.jsonl"].map(|file| format!("{top}/{file}"));
            let next = [
                (&*names[0], r#"[{"id":1},{"id":2,"a":1}]"#),
                (&*names[1], r#"{"n":2}"#),
                (&*names[2], r#"{"n":333}"#),
            ];
            scratch.write(name, archive(name, &next));
            scratch.ok(format!("load db {name} --sync"));
            assert_eq!(scratch.query("SELECT n FROM log ORDER BY n"), ["2", "333"]);
            assert_eq!(
                scratch.query("SELECT id, a FROM users ORDER BY id"),
                ["1|NULL", "2|1"]
            );
            scratch.assert_sound();
        }
    }
}

#[test]
fn syncing_a_folder_leaves_the_archive_in_it_alone() {
    let scratch = Scratch::new();
    scratch
        .write("d/a.zip", zip_of(&[("t.json", "1")]))
        .write("d/t.json", "2");
    scratch.ok("load db d/a.zip");
    assert_eq!(scratch.counts("load db d --sync"), [1, 0, 0, 0]);
}

#[test]
fn what_windows_and_macos_add_is_passed_over() {
    let files: [(&str, &[u8]); 6] = [
        ("Données\\", b""),
        ("Données\\1.JSON", b"\xef\xbb\xbf1"),
        ("../Données/2.json.gz", &gzip(b"2")),
        ("__MACOSX/Données/._1.JSON", b"\0\x05\x16\x07"),
        ("Données/._2.json", b"\0\x05\x16\x07"),
        ("Données/.DS_Store", b"\0"),
    ];
    let scratch = Scratch::new();
    assert_mentions(
        &scratch
            .write("a.zip", zip_of(&files))
            .notes("load db a.zip"),
        &["3 files"],
    );
    assert_eq!(scratch.row_counts(), ["Données 2"]);
    assert_eq!(
        scratch.query("SELECT name FROM _denest_sources ORDER BY name"),
        ["a.zip/Données/1.JSON", "a.zip/Données/2.json.gz"]
    );
}

#[test]
fn a_damaged_archive_loads_nothing() {
    let files = [
        ("1.json", "[1]"),
        ("2.json", "[2]"),
        ("notes.txt", "some words"),
    ];
    for name in NAMES {
        let whole = archive(name, &files);
        let end = if name == "a.tar" {
            whole.len() - 1024
        } else {
            whole.len() - 1
        };
        for length in [0, end / 6, end / 3, end / 2, 2 * end / 3, end] {
            assert_mentions(
                &refusal(1, name, &whole[..length], "--skip-bad"),
                &[name, "cut off or damaged"],
            );
        }
    }
    for (member, _) in files {
        let mut flipped = zip_of(&files);
        let content = memchr::memmem::find(&flipped, member.as_bytes()).unwrap() + member.len();
        flipped[content + 2] ^= 1;
        assert_mentions(&refusal(1, "a.zip", flipped, ""), &[member, "damaged"]);
    }
    let mut renamed = zip_of(&files);
    let listed = memchr::memmem::rfind(&renamed, b"2.json").unwrap();
    renamed[listed + 5] ^= 1;
    assert_mentions(&refusal(1, "a.zip", renamed, ""), &["damaged"]);
    let bad = zip_of(&[("1.json", "[1]"), ("d/2.json", "[\n2,?]")]);
    assert_mentions(&refusal(1, "a.zip", bad, ""), &["a.zip/d/2.json:2:3:"]);
}

#[test]
fn an_encrypted_archive_is_refused_by_name() {
    let mut zip = zip_of(&[("t.json", "[1, 2, 3, 4, 5, 6, 7, 8]")]);
    let directory = memchr::memmem::find(&zip, b"PK\x01\x02").unwrap();
    zip[6] |= 1;
    zip[directory + 8] |= 1;
    assert_mentions(
        &refusal(1, "a.zip", zip, ""),
        &["t.json", "encrypted", "password"],
    );
}

#[test]
fn a_tar_may_have_links_and_be_joined_from_two() {
    let mut tar = tar::Builder::new(tar_of(&[("./1.json", "1"), ("2.json", "0")]));
    let mut link = tar::Header::new_gnu();
    link.set_entry_type(tar::EntryType::Link);
    link.set_size(0);
    tar.append_link(&mut link, "copy.json", "1.json").unwrap();
    tar.append_link(&mut link, "1.json", "1.json").unwrap();
    let joined = [tar.into_inner().unwrap(), tar_of(&[("2.json", "2")])].concat();
    let scratch = Scratch::new();
    scratch
        .write("day-2026-01.tar", joined)
        .ok("load db day-2026-01.tar");
    assert_eq!(scratch.query("SELECT value FROM day"), ["1", "0", "2"]);
    assert_eq!(scratch.query("SELECT value FROM copy"), ["1"]);
}

#[test]
fn two_members_with_one_name_are_two_sources() {
    for name in NAMES {
        // The zip crate writes no name twice.
        let twins = |first, second| {
            let other = if name == "a.zip" {
                "d/T.json"
            } else {
                "d/t.json"
            };
            let mut bytes = archive(name, &[("d/t.json", first), (other, second)]);
            while let Some(at) = memchr::memmem::find(&bytes, b"d/T.json") {
                bytes[at + 2] = b't';
            }
            bytes
        };
        let scratch = Scratch::new();
        scratch.write(name, twins("[1,2]", "[3]"));
        assert_eq!(scratch.counts(format!("load db {name}")), [3, 0, 0, 0]);
        assert_eq!(
            scratch.counts(format!("load db {name} --sync")),
            [0, 0, 3, 0]
        );
        assert_eq!(
            scratch.query("SELECT name FROM _denest_sources ORDER BY id"),
            [format!("{name}/d/t.json"), format!("{name}/d/#2/t.json")]
        );
        scratch.write(name, archive(name, &[("d/t.json", "[1,2]")]));
        assert_eq!(
            scratch.counts(format!("load db {name} --sync")),
            [0, 0, 2, 1]
        );

        let scratch = Scratch::new();
        scratch.write(
            name,
            twins(r#"{"id":1,"v":"old"}"#, r#"{"id":1,"v":"new"}"#),
        );
        let question = scratch.fails(3, format!("load db {name}"));
        scratch.paste(&question, "--key id");
        assert_eq!(scratch.query("SELECT v FROM t"), ["new"]);
    }
}

#[test]
fn an_archive_is_read_oldest_first_and_its_known_scripts_always() {
    for name in NAMES {
        let scratch = Scratch::new();
        let mut files = [
            ("t-10.js", r#"t = [{"id":1,"v":"new"},{"id":2}]"#),
            ("t-9.js", r#"t = [{"id":1,"v":"old"}]"#),
        ];
        scratch
            .write(name, archive(name, &files))
            .ok(format!("load db {name} --key id"));
        assert_eq!(scratch.query("SELECT v FROM t WHERE id = 1"), ["new"]);
        files[0].1 = "<html>503</html>";
        scratch.write(name, archive(name, &files));
        let error = scratch.fails_untouched(1, &format!("load db {name} --replace"));
        assert_mentions(&error, &["t-10.js:1"]);
    }
}

#[test]
fn thousands_of_members_load_and_many_names_are_asked_about() {
    let files: Vec<_> = (0..3000)
        .map(|n| (format!("e/{n}.json"), format!("{{\"id\":{n}}}")))
        .collect();
    let scratch = Scratch::new();
    scratch
        .write("a.tgz", gzip(&tar_of(&files)))
        .ok("load db a.tgz");
    assert_eq!(scratch.row_counts(), ["e 3000"]);
    let files: Vec<_> = ('a'..='k')
        .map(|name| (format!("{name}x.json"), format!("\"{name}\"")))
        .collect();
    let question = scratch
        .write("b.zip", zip_of(&files))
        .fails_untouched(3, "load db b.zip");
    scratch.paste(&question, "--table-per-name");
}
