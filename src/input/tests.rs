//! Sources are read twice, so each read must give the same frames or fail.

use std::io::Write;
use std::path::Path;

use super::choose_kinds::choose_column_kinds;
use super::columns::ColumnKinds;
use super::discover::discover;
use super::options::{Input, ReadOptions};
use super::reading::Reading;
use super::source::Source;
use crate::base::error::{ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::rules::Rules;

fn source_of(input: Input) -> Source {
    discover(vec![input], &ReadOptions::default(), &Monitor::default())
        .unwrap()
        .sources
        .remove(0)
}

fn file_with(path: &Path, content: impl AsRef<[u8]>) -> Source<'static> {
    std::fs::write(path, content).unwrap();
    source_of(Input::path(path))
}

fn kinds_of(sources: &[&Source], known: &ColumnKinds) -> Result<ColumnKinds> {
    choose_column_kinds(
        sources,
        known,
        &ReadOptions::default(),
        &Rules::default(),
        &Monitor::default(),
    )
}

fn frames_with(
    source: &Source,
    column_kinds: &ColumnKinds,
    mut on_frame: impl FnMut(),
) -> Result<Vec<String>> {
    let reading = Reading {
        options: &ReadOptions::default(),
        rules: &Rules::default(),
        column_kinds,
        monitor: &Monitor::default(),
    };
    let mut frames = Vec::new();
    source.read(&reading, &mut |frame| {
        on_frame();
        frames.push(String::from_utf8_lossy(frame.text).into_owned());
        Ok(())
    })?;
    Ok(frames)
}

fn frames(source: &Source) -> Result<Vec<String>> {
    frames_with(source, &ColumnKinds::default(), || ())
}

#[test]
fn a_stream_is_read_once_unless_it_is_spooled() {
    let inputs = || {
        [
            Input::reader(&b"{\"a\":1}\n2"[..]),
            Input::values([serde_json::json!({"a": 1}), 2.into()]),
        ]
    };
    for input in inputs() {
        let source = source_of(input);
        assert!(source.is_stream());
        assert_eq!(frames(&source).unwrap(), ["{\"a\":1}", "2"]);
        assert!(frames(&source).is_err());
    }
    for input in inputs() {
        let mut source = source_of(input);
        source
            .spool(&ReadOptions::default(), &Monitor::default())
            .unwrap();
        assert!(!source.is_stream() && source.size.is_some());
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| assert_eq!(frames(&source).unwrap(), ["{\"a\":1}", "2"]));
            }
        });
    }
}

#[test]
fn spooling_an_endless_iterator_can_be_cancelled() {
    let monitor = Monitor::default();
    let flag = monitor.cancel_flag();
    let values = (0u64..).map(move |number| {
        flag.store(number > 1000, std::sync::atomic::Ordering::Relaxed);
        number.into()
    });
    assert_eq!(
        source_of(Input::values(values))
            .spool(&ReadOptions::default(), &monitor)
            .unwrap_err()
            .kind(),
        ErrorKind::Interrupted
    );
}

#[test]
fn archives_share_one_spool_and_outlive_their_files() {
    let folder = tempfile::tempdir().unwrap();
    let text = |number: usize| format!("\"{}\"", number.to_string().repeat(400_000));
    for number in 0..4 {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text(number).as_bytes()).unwrap();
        std::fs::write(
            folder.path().join(format!("{number}.json.gz")),
            packed.finish().unwrap(),
        )
        .unwrap();
    }
    let mut sources = discover(
        vec![Input::path(folder.path())],
        &ReadOptions::default(),
        &Monitor::default(),
    )
    .unwrap()
    .sources;
    for source in &mut sources {
        source
            .spool(&ReadOptions::default(), &Monitor::default())
            .unwrap();
    }
    drop(folder);
    for (number, source) in sources.iter().enumerate() {
        assert_eq!(source.size, Some(400_002));
        assert!(frames(source).unwrap() == [text(number)]);
    }
}

#[test]
fn a_file_may_grow_but_not_shrink_or_change() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.jsonl");
    for (later, is_fine) in [
        ("1\n2\n3\n", true),
        ("1\n2\n", true),
        ("1\n", false),
        ("1\n7\n", false),
        ("7\n2\n3\n", false),
    ] {
        let source = file_with(&path, "1\n2\n");
        // Two writes within one tick of the clock would have the same time.
        std::fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        assert_eq!(frames(&source).unwrap(), ["1", "2"]);
        std::fs::write(&path, later).unwrap();
        assert_eq!(source.confirm_unchanged().is_ok(), is_fine, "{later:?}");
        assert_eq!(
            frames(&source).ok(),
            is_fine.then(|| vec!["1".to_owned(), "2".to_owned()]),
            "{later:?}"
        );
    }
}

#[test]
fn a_file_that_is_cut_during_its_first_read_fails() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.jsonl");
    let source = file_with(&path, "{\"a\":1}\n".repeat(100_000));
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    let error = frames_with(&source, &ColumnKinds::default(), || {
        file.set_len(400_000).unwrap()
    })
    .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("t.jsonl: the file shrank or changed"),
        "{error}"
    );
}

#[test]
fn kinds_come_from_every_row_of_every_file_in_any_order() {
    let folder = tempfile::tempdir().unwrap();
    let first = file_with(&folder.path().join("a.csv"), "zip,N\n12345,1\n");
    let second = file_with(
        &folder.path().join("b.csv"),
        format!("Zip,n\n{}01234,2\n", "5,2\n".repeat(3000)),
    );
    let kinds = kinds_of(&[&first, &second], &ColumnKinds::default()).unwrap();
    assert_eq!(
        kinds,
        kinds_of(&[&second, &first], &ColumnKinds::default()).unwrap()
    );
    assert_eq!(
        frames_with(&first, &kinds, || ()).unwrap(),
        [r#"{"Zip":"12345","n":1}"#]
    );
}

#[test]
fn settled_columns_are_not_counted_again() {
    let folder = tempfile::tempdir().unwrap();
    let first = file_with(&folder.path().join("a.csv"), "n,m\n1,2\n");
    let kinds = kinds_of(&[&first], &ColumnKinds::default()).unwrap();
    let broken_far_down = file_with(
        &folder.path().join("b.csv"),
        format!("n,m\n{}\"", "x,2\n".repeat(100_000)),
    );
    assert_eq!(kinds_of(&[&broken_far_down], &kinds).unwrap(), kinds);
    assert!(kinds_of(&[&broken_far_down], &ColumnKinds::default()).is_err());
}
