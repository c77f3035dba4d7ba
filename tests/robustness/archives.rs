//! Compressed input is the same input, and a damaged archive is never a short load.

use std::io::Read;

use crate::checks::{assert_reads, lines, loaded, refusal, utf16};
use crate::support::{Scratch, assert_mentions};

const KINDS: [&str; 4] = ["gz", "zst", "bz2", "xz"];

fn pack(kind: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let (content, mut packed) = (content.as_ref(), Vec::new());
    let mut encoder: Box<dyn Read> = match kind {
        "gz" => Box::new(flate2::read::GzEncoder::new(
            content,
            flate2::Compression::fast(),
        )),
        "bz2" => Box::new(bzip2::read::BzEncoder::new(
            content,
            bzip2::Compression::fast(),
        )),
        "xz" => Box::new(liblzma::read::XzEncoder::new(content, 0)),
        _ => {
            let mut encoder = zstd::stream::read::Encoder::new(content, 1).unwrap();
            encoder.include_checksum(true).unwrap();
            Box::new(encoder)
        }
    };
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

fn documents(numbers: std::ops::Range<usize>) -> String {
    lines(numbers, |n| {
        format!(r#"{{"id":{n},"name":"né {}"}}"#, n * 7919)
    })
}

#[test]
fn every_kind_loads_from_a_file_of_any_name_and_from_standard_input() {
    let text = documents(0..50);
    for kind in KINDS {
        assert_reads(&format!("t.jsonl.{kind}"), pack(kind, &text), "", &text);
        assert_reads("t.json", pack(kind, &text), "", &text);
        let scratch = Scratch::new();
        assert_eq!(scratch.pipe(pack(kind, &text), "load db -").status, Some(0));
        scratch.assert_exports(&text);
    }
}

#[test]
fn a_download_that_was_unpacked_but_not_renamed_loads() {
    assert_reads("t.json.gz", documents(0..2), "", &documents(0..2));
}

#[test]
fn every_member_is_read_wherever_the_text_is_divided() {
    let text = documents(0..50);
    let (first, second) = text.as_bytes().split_at(text.find('é').unwrap() + 1);
    for kind in KINDS {
        let members = [pack(kind, first), pack(kind, ""), pack(kind, second)].concat();
        assert_reads(&format!("t.jsonl.{kind}"), members, "", &text);
    }
}

#[test]
fn a_zstd_file_may_open_with_a_skippable_frame() {
    // As pzstd writes it.
    let packed = [
        b"\x50\x2a\x4d\x18\x04\0\0\0abcd".to_vec(),
        pack("zst", "[1]"),
    ]
    .concat();
    assert_reads("t.json.zst", packed, "", "1");
}

#[test]
fn tiny_inputs_load() {
    for (text, expected) in [("", ""), ("[]", ""), ("1", "1"), ("{}", "{}")] {
        assert_reads("t.json", text, "", expected);
        for kind in KINDS {
            loaded(&format!("t.json.{kind}"), pack(kind, text), "").assert_exports(expected);
        }
    }
}

#[test]
fn an_archive_may_hold_a_table_or_utf_16() {
    assert_reads(
        "t.CSV.GZ",
        pack("gz", "id,name\n1,a\n"),
        "",
        r#"{"id":1,"name":"a"}"#,
    );
    assert_reads(
        "t.json.xz",
        pack("xz", utf16(r#"["é"]"#, u16::to_le_bytes)),
        "",
        r#""é""#,
    );
}

#[test]
fn a_cut_off_archive_fails_even_with_skip_bad() {
    for kind in KINDS {
        let (name, packed) = (format!("t.jsonl.{kind}"), pack(kind, documents(0..500)));
        // The last cuts leave all of the text and take only the checksum.
        for length in [10, packed.len() / 2, packed.len() - 4, packed.len() - 1] {
            for flags in ["", "--skip-bad"] {
                assert_mentions(
                    &refusal(1, &name, &packed[..length], flags),
                    &[&name, "cut off"],
                );
            }
        }
    }
}

#[test]
fn a_cut_in_a_later_member_fails() {
    for kind in KINDS {
        for length in [1, 3, 12] {
            let packed = [
                &pack(kind, documents(0..5)),
                &pack(kind, documents(5..10))[..length],
            ]
            .concat();
            assert_mentions(&refusal(1, "t.jsonl", &packed, "--skip-bad"), &["t.jsonl"]);
            assert_eq!(Scratch::new().pipe(&packed, "load db -").status, Some(1));
        }
    }
}

#[test]
fn a_cut_off_table_fails() {
    let packed = pack(
        "gz",
        format!("id,n\n{}", lines(0..3000, |n| format!("{n},{n}"))),
    );
    assert_mentions(
        &refusal(1, "t.csv.gz", &packed[..packed.len() - 20], "--skip-bad"),
        &["t.csv.gz", "cut off"],
    );
}

#[test]
fn a_flipped_bit_fails() {
    for kind in KINDS {
        let mut packed = pack(kind, documents(0..500));
        let middle = packed.len() / 2;
        packed[middle] ^= 4;
        assert_mentions(&refusal(1, "t.jsonl", packed, "--skip-bad"), &["t.jsonl"]);
    }
}

#[test]
fn a_place_is_counted_in_the_unpacked_text() {
    let packed = pack("gz", documents(0..40) + "{\"id\":?}\n");
    assert_mentions(&refusal(1, "t.jsonl.gz", packed, ""), &["t.jsonl.gz:41:7:"]);
}

#[test]
fn zeros_after_a_gzip_member_are_padding() {
    let padded = [
        pack("gz", documents(0..5)),
        vec![0; 70_000],
        pack("gz", documents(5..9)),
        vec![0; 3],
    ]
    .concat();
    assert_reads("t.jsonl.gz", &padded, "", &documents(0..9));
    assert_mentions(
        &refusal(1, "t.jsonl.gz", [padded, b"more".to_vec()].concat(), ""),
        &["damaged"],
    );
}

#[test]
fn a_zstd_file_may_have_a_long_window() {
    let text = documents(0..50);
    let mut encoder = zstd::stream::read::Encoder::new(text.as_bytes(), 1).unwrap();
    encoder.window_log(28).unwrap();
    let mut packed = Vec::new();
    encoder.read_to_end(&mut packed).unwrap();
    assert_reads("t.jsonl.zst", packed, "", &text);
}
